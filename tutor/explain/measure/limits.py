"""Whether a function has a slope at a point, and what it is, judged by secants in float64."""

import math
from typing import Literal, NamedTuple

import numpy as np

from tutor.explain.measure.slopes import Curve

WIDTHS = (1e-4, 1e-5, 1e-6)  # of the central secants; the middle one is the most accurate

Shape = Literal["smooth", "no value", "coarse", "edge", "jump", "unsettled", "kink"]


class Limit(NamedTuple):
    shape: Shape
    left: float = math.nan  # what the secants on each side settle on
    right: float = math.nan
    measured: float = math.nan  # the slope, found without autograd
    doubt: float = math.nan  # how far that may be off

    def confirms(self, slope: float) -> bool:
        return abs(slope - self.measured) <= 10 * self.doubt


def limit_at(curve: Curve, x: float) -> Limit:
    limit = _limit(curve, x, 1)
    # At 1e−9, log and abs are smooth, but only to secants that stay clear of 0.
    if limit.shape != "smooth" and 1e-100 < abs(x) < 0.1:
        closer = _limit(curve, x, abs(x))
        return closer if closer.shape == "smooth" else limit
    return limit


def _limit(curve: Curve, x: float, scale: float) -> Limit:
    if not math.isfinite(curve.value(x)):
        return Limit("no value")
    if curve.result_dtype != "float64":
        return Limit("coarse")
    left, right = curve.side(x, -scale), curve.side(x, scale)
    if not (left.defined and right.defined):
        return Limit("edge")
    if left.jumps or right.jumps:
        return Limit("jump")
    if not (left.settled and right.settled):
        return Limit("unsettled")
    if not curve.same_slope(x, left.slope, right.slope, scale):
        return Limit("kink", left.slope, right.slope)
    widths = [h * scale for h in WIDTHS]
    wide, middle, narrow = (curve.secant(x, h) / 2 + curve.secant(x, -h) / 2 for h in widths)
    if not math.isfinite(wide - middle):  # they reach past the end of f's domain
        return Limit("smooth", left.slope, right.slope, narrow, abs(left.slope - right.slope))
    rounding = 8 * math.ulp(max(abs(curve.value(x + h)) for h in (0, widths[1]))) / widths[1]
    doubt = abs(wide - middle) + abs(middle - narrow) + rounding
    return Limit("smooth", left.slope, right.slope, middle, doubt)


class TrueSlope(NamedTuple):
    """The best slope that float64 has to offer, to judge others by."""

    limit: Limit
    slope: float  # NaN if there is none
    doubt: float
    is_autograds: bool

    @property
    def is_zero(self) -> bool:
        """As far as secants can tell. Such a slope has no digits to get right."""
        return abs(self.slope) <= self.limit.doubt

    def correct_digits(self, estimate: float) -> int:
        """Significant ones, and no more than this slope has itself."""
        error = max(abs(estimate - self.slope), self.doubt)
        if self.is_zero or not error < abs(self.slope):
            return 0
        return math.floor(-math.log10(max(error / abs(self.slope), 1e-16)))


def true_slope(curve: Curve, x: float, stored: float) -> TrueSlope:
    """Autograd's, which is the more exact, if the secants confirm it. Otherwise theirs.

    It is taken at x as it is `stored`, unless that rounding has only just missed a kink.
    """
    limit, slope = limit_at(curve, x), curve.read(stored).slope
    if limit.shape == "smooth" and stored != x:
        limit = limit_at(curve, stored)
    if limit.confirms(slope):
        return TrueSlope(limit, slope, math.ulp(slope) / 2, True)
    return TrueSlope(limit, limit.measured, limit.doubt, False)


def rounding_in_slope(curve: Curve, x: float) -> float:
    """How much autograd's slopes scatter near x. So close together, true ones lie on a quartic."""
    step = (x + 1.37e-6 * min(abs(x) or 1e-100, 1)) - x
    slopes = [curve.read(x + n * step).slope for n in range(-3, 4)]
    with np.errstate(all="ignore"):
        scatter = float(np.abs(np.diff(slopes, 5)).max()) / 10
    return scatter if math.isfinite(scatter) else 0
