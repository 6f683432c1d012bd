"""What each thread is doing: whether ops are recorded for backward, and who is watching."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from tutor import errors

if TYPE_CHECKING:
    from tutor.core.backward import Step
    from tutor.core.nodes import Node
    from tutor.core.tensor import Tensor
    from tutor.ops.dtypes import Number
    from tutor.ops.op import Op

P = ParamSpec("P")
T = TypeVar("T")


class Observer:
    """The engine's one hook. Everything that draws or explains is built on these events."""

    def op_ran(
        self, op: Op, args: tuple[Tensor | Number, ...], params: dict[str, Any], result: Tensor
    ) -> None:
        """Called for every op, whether or not it carries a gradient."""

    def stands_for(self, tensor: Tensor, source: Tensor) -> None:
        """An in-place edit made `tensor` hold what `source` holds."""

    def grad_touched(self, tensor: Any) -> None:
        """The program is about to read or set `tensor.grad`."""

    def pass_began(self, output: Tensor, root: Node, seed: Tensor) -> None:
        """A backward pass starts from `output`."""

    def node_ran(self, step: Step) -> None:
        """Called before the step's gradient is stored or its saved values are freed."""


class ThreadState(threading.local):
    grad_enabled: bool = True
    observer: Observer | None = None


state = ThreadState()


@contextmanager
def switched(*, grad_enabled: bool, observer: Observer | None) -> Iterator[None]:
    before = state.grad_enabled, state.observer
    state.grad_enabled, state.observer = grad_enabled, observer
    try:
        yield
    finally:
        state.grad_enabled, state.observer = before


def is_grad_enabled() -> bool:
    return state.grad_enabled


class no_grad:
    """Inside this block or decorated function, ops compute their values but build no graph."""

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        """`@no_grad` works without its brackets too."""
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self) -> None:
        self._outside: list[bool] = []

    def __enter__(self) -> None:
        self._outside.append(state.grad_enabled)
        state.grad_enabled = False

    def __exit__(self, *exception: object) -> None:
        state.grad_enabled = self._outside.pop()

    def __call__(self, function: Callable[P, T]) -> Callable[P, T]:
        if inspect.isgeneratorfunction(function):
            raise errors.outside_engine(
                "Decorating a generator with no_grad", "Put `with torch.no_grad():` around its ops."
            )

        @functools.wraps(function)
        def without_grad(*args: P.args, **kwargs: P.kwargs) -> T:
            with no_grad():
                return function(*args, **kwargs)

        return without_grad
