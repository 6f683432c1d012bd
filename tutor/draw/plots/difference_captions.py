"""What finite differences get right and wrong, in sentences. Each claim is measured."""

import math

from tutor.draw.plots.plot import Caption
from tutor.draw.plots.slope_captions import (
    autograd_says,
    autograd_without_slope,
    digits_of,
    no_slope,
    raised,
)
from tutor.explain.measure.differences import METHODS, Sweep
from tutor.explain.measure.sampling import rounded
from tutor.explain.numerals import numeral

FORMULAS = {"forward": "(f({0} + h) − f({0})) / h", "central": "(f({0} + h) − f({0} − h)) / (2h)"}
MOST_DIGITS = 9  # that are written out


def difference_captions(sweep: Sweep, h: float, name: str) -> list[Caption]:
    estimates = sweep.estimates(h)
    captions = [
        Caption(f"{method.title()}.", _difference(sweep, method, estimates[method], h, name))
        for method in METHODS
    ]
    return [*captions, Caption("Autograd.", _autograd(sweep, name))]


def _difference(sweep: Sweep, method: str, estimate: float, h: float, name: str) -> str:
    formula = FORMULAS[method].format(name)
    if not math.isfinite(estimate):
        now = f"{formula} has no finite value: {_failure(sweep, h)}."
    elif sweep.has_slope:
        now = f"{formula} = {_judged(sweep, estimate)}."
    else:
        now = f"{formula} = {numeral(estimate)}."
    if math.isfinite(estimate) and sweep.landing(h) == sweep.landing(-h):
        now += f" In {sweep.dtype}, {name} ± h rounds to {name}."
    return f"{now}\n{_best(sweep, method)}" if sweep.has_slope else now


def _failure(sweep: Sweep, h: float) -> str:
    if rounded(h, sweep.dtype) == 0:
        return f"h itself rounds to 0 in {sweep.dtype}"
    return "f is undefined at one of its points, or a number overflows"


def _judged(sweep: Sweep, estimate: float) -> str:
    truth = sweep.truth
    if estimate == truth.slope:
        return f"{numeral(estimate)}, which equals the reference"
    # Enough digits to show the first wrong one.
    text = numeral(estimate, min(max(truth.correct_digits(estimate) + 2, 4), MOST_DIGITS))
    error = f", error {numeral(abs(estimate - truth.slope), 2)}" * (not truth.is_zero)
    return f"{text}: {digits_of(estimate, truth)}{error}"


def _best(sweep: Sweep, method: str) -> str:
    valley, slope = sweep.valley(method), sweep.truth.slope
    if valley is None:
        return "No range of h gives a finite result."
    if not sweep.truth.is_zero and valley.error >= abs(slope) / 2:
        return f"No range of h comes close to the slope in {sweep.dtype}."
    error = f"errors up to {numeral(valley.error, 2)}" if valley.error else "no error"
    if not (valley.rounding_side or valley.truncation_side):
        return f"Here h makes little difference. The best has {error}."
    best = f"The best h is near {numeral(valley.h)}, with {error}."
    smaller = " Below it, rounding takes over." * valley.rounding_side
    if valley.truncation_side:
        return f"{best}{smaller} Above it, the secant is too wide."
    return f"{best}{smaller} No truncation error shows."


def _autograd(sweep: Sweep, name: str) -> str:
    reading, truth, dtype = sweep.reading, sweep.truth, sweep.dtype
    if not math.isfinite(sweep.x):
        return f"{name} is beyond the range of {dtype}."
    at = f"{name} = {numeral(sweep.given)}"
    if truth.limit.shape != "smooth":
        why = no_slope(truth.limit, at) + autograd_without_slope(truth.limit, reading)
        return why + raised(sweep.exact) * (truth.limit.shape == "no value")
    if not sweep.has_slope:
        return f"In {dtype}, f has no finite value at {at}.{raised(sweep.curve)}"
    if not truth.is_autograds:
        missed = f"gives {autograd_says(reading)}, and misses the slope"
        return (
            f"It {missed if reading.tracked else 'has no graph to follow here'}.\nThe reference is "
            f"therefore a central difference in float64, {numeral(truth.slope)}, and errors under "
            f"{numeral(truth.doubt, 1)} mean nothing."
        )
    if sweep.judges_itself:
        limit = (
            f"Its own error cannot be measured: the line shows its rounding, about "
            f"{numeral(truth.doubt, 1)}, and smaller errors mean nothing."
            if truth.doubt > 1e-100
            else "Its own error cannot be measured."
        )
        return (
            f"It gives {numeral(reading.slope, MOST_DIGITS)}, and needs no h.\nNothing here is "
            f"more exact, so this is the reference, confirmed by secants. {limit}"
        )
    cast = f" Here f returns {sweep.curve.result_dtype}." * (sweep.curve.result_dtype != dtype)
    is_finite = math.isfinite(reading.slope)
    gives = _judged(sweep, reading.slope) if is_finite else autograd_says(reading)
    return (
        f"It needs no h, and in {dtype} gives {gives}.{cast}\nThe reference is autograd in "
        f"float64, confirmed by secants, at {name} as {dtype} stores it."
    )
