"""Measuring a function of one number: its values, its secants, and what autograd says."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tutor.compiler.compiled import compile
from tutor.core import passes
from tutor.core.calls.arguments import as_operand
from tutor.core.factories import tensor
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.formula import Formula
from tutor.func import grad_and_value, vmap
from tutor.kernels.jit import Array
from tutor.ops.dtypes import float64

SAMPLES = 601
WORTH_A_TRACE = 20  # points
DESCENT_STEPS = 12
WIDEST_SPAN = 100
FINE, FINEST = 1e-6, 1e-7  # secant widths that stand in for the limit


class Reading(NamedTuple):
    value: float  # NaN where the function is undefined or raises
    slope: float  # autograd's; NaN if it has none
    tracked: bool  # whether a graph leads from the input to the result


class Side(NamedTuple):
    """What the secants on one side of a point do as they shrink."""

    defined: bool
    jumps: bool
    settled: bool
    slope: float


class Curve:
    """A function of one number."""

    def __init__(self, function: Callable[[Tensor], Any]) -> None:
        self.function = function
        self.last_error: Exception | None = None

    def read(self, x: float) -> Reading:
        point = tensor(float(x), dtype=float64, requires_grad=True)
        try:
            with switched(grad_enabled=True, observer=None):
                result = _one_number(self.function(point))
            slope = _slope(result, point)
        except Exception as error:  # a user's function may refuse part of the range
            self.last_error = error
            return Reading(math.nan, math.nan, False)
        return Reading(
            float(result.detach()), math.nan if slope is None else slope, slope is not None
        )

    def sample(self, xs: Iterable[float]) -> tuple[Array, Array]:
        """Values, and autograd's slopes where f exists: the rule for log gives one at −1 too."""
        points = np.fromiter(xs, float)
        readings = None
        if len(points) >= WORTH_A_TRACE:
            with suppress(Exception):  # it may branch on its input, or raise at some points
                readings = self._all_at_once(points)
        values, slopes = readings or np.array([self.read(x) for x in points]).T[:2]
        return values, np.where(np.isfinite(values), slopes, np.nan)

    def _all_at_once(self, points: Array) -> tuple[Array, Array]:
        def value(x: Tensor) -> tuple[Tensor, bool]:
            result = _one_number(self.function(x)).reshape(())
            return result, result._level is x._level and result.requires_grad

        def reading(x: Tensor) -> tuple[Tensor, Tensor]:
            slope, (result, is_tracked) = grad_and_value(value, has_aux=True)(x)
            return result.double(), slope if is_tracked else slope * math.nan

        with switched(grad_enabled=False, observer=None):
            values, slopes = compile(vmap(reading), fullgraph=True)(tensor(points))
        return values.numpy(), slopes.numpy()

    def rounded(self) -> "Curve":
        return Curve(lambda x: _one_number(self.function(x)).round())

    def with_wiggle(self) -> "Curve":
        return Curve(lambda x: _one_number(self.function(x)) + (math.pi * x).sin())

    def secant(self, x: float, h: float) -> float:
        """The slope from x to x + h. A negative h gives the secant on the left."""
        slope = (self.read(x + h).value - self.read(x).value) / h
        return slope if math.isfinite(slope) else math.nan

    def side(self, x: float, direction: int) -> Side:
        fine, finest = (self.secant(x, direction * h) for h in (FINE, FINEST))
        # Across a jump the rise stays the same while the run shrinks.
        jumps = abs(finest) * FINEST > max(0.95 * abs(fine) * FINE, 1e-5)
        return Side(math.isfinite(finest), jumps, self.same_slope(x, fine, finest), finest)

    def same_slope(self, x: float, a: float, b: float) -> bool:
        rounding = 8 * math.ulp(self.read(x).value) / FINEST
        return math.isfinite(a - b) and abs(a - b) <= 1e-3 * max(1, abs(a), abs(b)) + rounding

    def descend(self, x: float, rate: float, whole: bool = False) -> list[float]:
        """The points that gradient descent visits, up to the first with no finite gradient."""
        path = [x]
        while len(path) <= DESCENT_STEPS:
            value, slope, _ = self.read(x)
            x -= rate * slope
            if not (math.isfinite(value) and math.isfinite(x)):
                break
            x = float(round(x)) if whole else x
            path.append(x)
        return path


def _one_number(result: object) -> Tensor:
    operand = as_operand(result)
    result = operand if isinstance(operand, Tensor) else tensor(operand, dtype=float64)
    if result.numel() != 1:
        raise InputError(f"The function must give one number, and it gave {result.numel()}.")
    if result.is_complex():
        raise InputError("The function must give a real number. Take .real or .abs() of it.")
    return result if result.is_floating_point() else result.double()


def _slope(result: Tensor, point: Tensor) -> float | None:
    """Stores and frees nothing, as the function may use the user's own tensors."""
    if not result.requires_grad:
        return None
    with switched(observer=None):
        (slope,) = passes.grad(result, point, retain_graph=True, allow_unused=True)
    return None if slope is None else float(slope)


class Study:
    """One function seen three ways: as it is, with its output rounded, and on whole numbers."""

    def __init__(self, function: str | Callable[[Tensor], Any], span: tuple[float, float]) -> None:
        self.low, self.high = map(float, span)
        if not 1 <= self.high - self.low <= WIDEST_SPAN:
            raise InputError(
                f"The span must run upwards and be 1 to {WIDEST_SPAN} wide, as (-3, 3) is."
            )
        self.variable = "x"
        self.typed = " ".join(function.split()) if isinstance(function, str) else ""
        if isinstance(function, str):
            function = self._from_formula(Formula(function))
        elif not callable(function):
            raise InputError("Pass a formula such as 'x^2', or a function of one tensor.")
        self.real = Curve(function)
        self.stairs = self.real.rounded()
        self.wiggly = self.real.with_wiggle()
        self.xs = np.linspace(self.low, self.high, SAMPLES).round(10)
        self.whole = range(math.ceil(self.low), math.floor(self.high) + 1)
        self.samples = {curve: curve.sample(self.xs) for curve in (self.real, self.stairs)}
        if not np.isfinite(self.samples[self.real][0]).any():
            error = self.real.last_error
            if isinstance(error, InputError):
                raise error
            reason = f" It raised {type(error).__name__}: {error}" if error else ""
            raise InputError(
                f"The function has no finite value from {self.low:g} to {self.high:g}.{reason}"
            ) from error

    def _from_formula(self, formula: Formula) -> Callable[[Tensor], Any]:
        if len(formula.variables) > 1:
            names = " and ".join(formula.variables)
            raise formula.text.error(f"Use one variable. This formula has {names}.")
        self.variable = name = next(iter(formula.variables), "x")
        return lambda x: formula.evaluate({name: x})

    def nearest_whole(self, x: float) -> int:
        return min(max(round(x), self.whole[0]), self.whole[-1])


@dataclass(frozen=True)
class Probe:
    """Where the learner is looking."""

    x: float
    h: float
    rate: float

    @property
    def whole_h(self) -> int:
        return max(1, round(self.h))


def refusal(n: int) -> str:
    """What the engine says when asked for a gradient at a whole number."""
    try:
        tensor(n, requires_grad=True)
    except RuntimeError as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError("an integer tensor was allowed to require grad")
