"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    NumPy's error model makes 1/0 infinity instead of an exception. `fastmath` stays off because it
    assumes that NaN and infinity never occur. The cache does not notice edits to a function called
    from another file, so a kernel calls only kernels of its own file.
    """
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
