"""Measuring a function of one number: its values, its secants, and what autograd says."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from tutor.compiler.compiled import compile
from tutor.core.factories import tensor
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.measure.sampling import Function, Sampler, of_one_variable
from tutor.func import grad_and_value, vmap
from tutor.kernels.jit import Array

SAMPLES = 601
WORTH_A_TRACE = 20  # points
DESCENT_STEPS = 12
WIDEST_SPAN = 100
REMEMBERED = 500  # points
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


class Curve(Sampler):
    """A function of one real number."""

    def __init__(self, function: Function, dtype: str = "float64", engine: Any = None) -> None:
        super().__init__(function, dtype, engine)
        # A frame's figure and captions ask about the same few points again and again.
        self._value = lru_cache(REMEMBERED)(super().value)
        self._value_and_gradient = lru_cache(REMEMBERED)(self.value_and_gradient)

    def value(self, x: complex) -> float:
        return self._value(float(x.real))

    def read(self, x: float) -> Reading:
        value, slope = self._value_and_gradient(float(x))
        return Reading(value, math.nan if slope is None else slope, slope is not None)

    def sample(self, xs: Iterable[float]) -> tuple[Array, Array]:
        """Values, and autograd's slopes where f exists: the rule for log gives one at −1 too."""
        points = np.fromiter(xs, float)
        readings = None
        if len(points) >= WORTH_A_TRACE and self.engine.__name__ == "tutor":
            with suppress(Exception):  # it may branch on its input, or raise at some points
                readings = self._all_at_once(points)
        values, slopes = readings or np.array([self.read(x) for x in points]).T[:2]
        return values, np.where(np.isfinite(values), slopes, np.nan)

    def _all_at_once(self, points: Array) -> tuple[Array, Array]:
        def value(x: Tensor) -> tuple[Tensor, bool]:
            result = self(x)
            return result, result._level is x._level and result.requires_grad

        def reading(x: Tensor) -> tuple[Tensor, Tensor]:
            slope, (result, is_tracked) = grad_and_value(value, has_aux=True)(x)
            return result.double(), slope if is_tracked else slope * math.nan

        with switched(grad_enabled=False, observer=None):
            values, slopes = compile(vmap(reading), fullgraph=True)(tensor(points))
        return values.numpy(), slopes.numpy()

    def rounded(self) -> "Curve":
        return Curve(lambda x: self(x).round(), self.dtype, self.engine)

    def with_wiggle(self) -> "Curve":
        return Curve(lambda x: self(x) + (math.pi * x).sin(), self.dtype, self.engine)

    def in_dtype(self, dtype: str) -> "Curve":
        return self if dtype == self.dtype else Curve(self.function, dtype, self.engine)

    def secant(self, x: float, h: float) -> float:
        """The slope from x to x + h. A negative h gives the secant on the left."""
        run = (x + h) - x  # not quite h, if x is large
        slope = (self.value(x + h) - self.value(x)) / run if run else math.nan
        return slope if math.isfinite(slope) else math.nan

    def side(self, x: float, direction: float) -> Side:
        """`direction` is −1 or 1, or a fraction of that to look more closely."""
        fine, finest = (self.secant(x, direction * h) for h in (FINE, FINEST))
        # Across a jump the rise stays the same while the run shrinks.
        jumps = abs(finest) * FINEST > max(0.95 * abs(fine) * FINE, 1e-5 / abs(direction))
        settled = self.same_slope(x, fine, finest, abs(direction))
        return Side(math.isfinite(finest), jumps, settled, finest)

    def same_slope(self, x: float, a: float, b: float, scale: float = 1) -> bool:
        rounding = 8 * math.ulp(self.value(x)) / (FINEST * scale)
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


def ends_of(span: tuple[float, float]) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        low, high = map(float, span)
        if 1 <= high - low <= WIDEST_SPAN:
            return low, high
    raise InputError(f"The span must run upwards and be 1 to {WIDEST_SPAN} wide, as (-3, 3) is.")


class Study:
    """One function seen three ways: as it is, with its output rounded, and on whole numbers."""

    def __init__(self, function: str | Function, span: tuple[float, float]) -> None:
        self.low, self.high = ends_of(span)
        self.typed = " ".join(function.split()) if isinstance(function, str) else ""
        function, engine, self.variable = of_one_variable(function)
        self.real = Curve(function, engine=engine)
        self.stairs = self.real.rounded()
        self.wiggly = self.real.with_wiggle()
        self.xs = np.linspace(self.low, self.high, SAMPLES).round(10)
        self.whole = range(math.ceil(self.low), math.floor(self.high) + 1)
        self.samples = {curve: curve.sample(self.xs) for curve in (self.real, self.stairs)}
        if not np.isfinite(self.samples[self.real][0]).any():
            raise self.real.no_value(f"from {self.low:g} to {self.high:g}")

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
