"""Calling a user's function of one number, in its own engine and in a chosen dtype."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from tutor.core import passes
from tutor.core.state import switched
from tutor.errors import InputError
from tutor.explain import engines
from tutor.explain.formula import Formula
from tutor.kernels.jit import Array

FLOATS = ("float16", "float32", "float64")

Function = Callable[[Any], Any]


class Sampler:
    """A function from a 0-d tensor to one real number. Where it raises, its value is NaN."""

    if_complex = "The function must give a real number. Take .real or .abs() of it."

    def __init__(self, function: Function, dtype: str = "float64", engine: Any = None) -> None:
        self.function, self.dtype = function, dtype
        self.engine = engine or engines.engine_for(function, ())
        self.last_error: Exception | None = None
        self.result_dtype = dtype  # of the latest result in floats; the function may cast

    def __call__(self, point: Any) -> Any:
        result = self.function(point)
        if not engines.is_tensor(result):
            if not isinstance(result, int | float | complex | np.number | np.bool | np.ndarray):
                raise InputError(
                    f"The function must return a number or a tensor, not {type(result).__name__}."
                )
            result = self.engine.tensor(np.asarray(result))
        elif result.is_floating_point():
            self.result_dtype = str(result.dtype).rpartition(".")[2]
        if result.numel() != 1:
            raise InputError(f"The function must give one number, and it gave {result.numel()}.")
        if result.is_complex():
            raise InputError(self.if_complex)
        return result.reshape(()) if result.is_floating_point() else result.reshape(()).double()

    def value(self, x: complex) -> float:
        with self._trying():
            return float(self(self._leaf(x)).detach())
        return math.nan

    def value_and_gradient(self, x: complex) -> tuple[float, Any]:
        """The gradient is None if no graph leads from the input to the result."""
        with self._trying():
            point = self._leaf(x)
            result = self(point)
            return float(result.detach()), self._gradient(result, point)
        return math.nan, None

    def values(self, points: Array) -> Array:
        """In float64, which holds any result exactly."""
        with suppress(Exception), self._unobserved():  # it may branch, or raise at some points
            batch = self.engine.tensor(rounded(points, self.dtype))
            return engines.numbers(self.engine.func.vmap(self)(batch).detach().double())
        return np.array([self.value(x) for x in points.tolist()])

    def no_value(self, where: str) -> InputError:
        """What to raise when the function has been tried everywhere in vain."""
        if isinstance(error := self.last_error, InputError):
            return error
        reason = f" It raised {type(error).__name__}: {error}" if error else ""
        refusal = InputError(f"The function has no finite value {where}.{reason}")
        refusal.__cause__ = error
        return refusal

    def _leaf(self, x: complex) -> Any:
        return self.engine.tensor(x, dtype=getattr(self.engine, self.dtype), requires_grad=True)

    def _gradient(self, result: Any, point: Any) -> Any:
        """Stores and frees nothing, as the function may use the user's own tensors."""
        if not result.requires_grad:
            return None
        grad = passes.grad if self.engine.__name__ == "tutor" else self.engine.autograd.grad
        (gradient,) = grad(result, point, retain_graph=True, allow_unused=True)
        return None if gradient is None else gradient.item()

    @contextmanager
    def _unobserved(self) -> Iterator[None]:
        # A warning would be given again for each point of each frame.
        with switched(observer=None), self.engine.enable_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            with self._unobserved():
                yield
        except Exception as error:  # a user's function may refuse part of the range
            self.last_error = error


def rounded(numbers: Any, dtype: str) -> Array:
    """As the dtype stores them. What is too large becomes infinite."""
    with np.errstate(over="ignore"):
        return np.asarray(numbers).astype(dtype)


def of_one_variable(function: str | Function) -> tuple[Function, Any, str]:
    """A typed formula or a Python function as a function, its engine and its variable's name."""
    if callable(function):
        return function, engines.engine_for(function, ()), "x"
    if not isinstance(function, str):
        raise InputError("Pass a formula such as 'x^2', or a function of one tensor.")
    formula = Formula(function)
    if len(formula.variables) > 1:
        names = " and ".join(formula.variables)
        raise formula.text.error(f"Use one variable. This formula has {names}.")
    name = next(iter(formula.variables), "x")
    return lambda x: formula.evaluate({name: x}, x.dtype), sys.modules["tutor"], name
