"""What the three float grids show, in sentences. Each claim is measured."""

import math
from collections.abc import Sequence

from tutor.draw.plots.plot import Caption
from tutor.draw.plots.slope_captions import autograd_says, digits_of, no_slope, raised
from tutor.explain.measure.grids import Window
from tutor.explain.measure.limits import true_slope
from tutor.explain.measure.slopes import Curve
from tutor.explain.numerals import numeral

MORAL = Caption(
    "Floats are discrete too.",
    "But each one stands for the real numbers that round to it, and autograd takes no secant: it "
    "applies the derivative rules of the real function, so the gaps cost it only rounding. "
    "Integers are exact, and stand for nothing in between.",
    wide=True,
)


def float_captions(windows: Sequence[Window], exact: Curve, name: str, x: float) -> list[Caption]:
    said = [Caption(f"{each.curve.dtype}.", _grid(each, exact, name, x)) for each in windows]
    return [*said, MORAL]


def _grid(window: Window, exact: Curve, name: str, x: float) -> str:
    curve = window.curve
    if not math.isfinite(window.next):
        return f"{name} = {numeral(x)} is at or beyond the end of its range."
    gap = f"The next float is {numeral(window.spacing, 2)} away."
    if window.x != x:
        gap = f"Storing {name} moves it by {numeral(abs(window.x - x), 2)}. {gap}"
    if not math.isfinite(window.value):
        return f"{gap}\nIn {curve.dtype}, f has no finite value here.{raised(curve)}"
    reading, truth = curve.read(window.x), true_slope(exact, x, window.x)
    secant = (
        f"The secant to it has slope {numeral(window.secant)}"
        if math.isfinite(window.secant)
        else "The secant to it has no finite slope"
    )
    autograd = f"Autograd gives {autograd_says(reading)}"
    if truth.limit.shape != "smooth":
        verdict = no_slope(truth.limit, f"{name} = {numeral(x)}")
        return f"{gap}\n{secant}. {autograd}.\n{verdict}"
    if math.isfinite(window.secant):
        secant += f" ({digits_of(window.secant, truth)})"
    if not reading.tracked:
        autograd = "Autograd has no graph to follow here"
    elif not truth.is_autograds:
        autograd += f", and misses the slope of {numeral(truth.slope)} that wider secants find"
    elif curve.dtype == "float64":
        autograd += ", which wider secants confirm. Digits are counted against it"
    else:
        autograd += f" ({digits_of(reading.slope, truth)})"
    cast = f" Here f returns {curve.result_dtype}." * (curve.result_dtype != curve.dtype)
    return f"{gap}{cast}\n{secant}.\n{autograd}."
