"""What the three columns show, in sentences. Each claim is measured on the user's function."""

import math
from dataclasses import dataclass

from tutor.draw.plots.plot import Caption
from tutor.explain.measure.limits import Limit, TrueSlope, limit_at
from tutor.explain.measure.sampling import Sampler
from tutor.explain.measure.slopes import DESCENT_STEPS, Curve, Probe, Reading, Study, refusal
from tutor.explain.numerals import numeral

NOISE = 1e-12


@dataclass(frozen=True)
class Column:
    slope: str
    descent: str
    error: str = ""
    wiggle: str = ""


def columns(study: Study, probe: Probe) -> list[Column]:
    n = study.nearest_whole(probe.x)
    return [
        Column(_real(study, probe), _descent(study.real, study, probe)),
        Column(_stairs(study, probe), _descent(study.stairs, study, probe)),
        Column(_dots(study, probe), _whole_descent(study, probe), refusal(n), _wiggle(study, n)),
    ]


def slope_captions(study: Study, probe: Probe, *, wiggle: bool, descent: bool) -> list[Caption]:
    said = columns(study, probe)
    captions = [
        Caption(f"({number})", each.slope + f"\n{each.descent}" * descent, each.error)
        for number, each in enumerate(said, 1)
    ]
    return captions + [Caption("", said[-1].wiggle, wide=True)] * wiggle


def say(number: float) -> str:
    if math.isnan(number):
        return "undefined"
    # A secant carries rounding error, and would otherwise show 0 as 4e−16 and 2 as 2.000.
    return "≈0" if 0 < abs(number) < NOISE else numeral(float(f"{number:.9g}"))


def autograd_says(reading: Reading) -> str:
    if not reading.tracked:
        return "none"
    return "NaN" if math.isnan(reading.slope) else say(reading.slope)


def _autograd(reading: Reading) -> str:
    if not reading.tracked:
        return "Autograd has no graph to follow here, and gives no gradient."
    return f"Autograd gives {autograd_says(reading)}."


def no_slope(limit: Limit, at: str, name: str = "f") -> str:
    """Why no slope was found."""
    return {
        "no value": f"{name} has no finite value at {at}, so it has no slope there.",
        "coarse": f"{name} rounds its result to less than float64, too coarsely for secants to "
        "find its slope. Remove the cast, or call .double() on the tensors that it uses.",
        "edge": f"{name} is undefined just beside {at}, so secants cannot close in from both "
        "sides.",
        "jump": f"{name} jumps at {at}. A secant across the jump steepens without end: no slope "
        "exists.",
        "unsettled": f"The secants at {at} have not settled even at h = 0.0000001.",
        "kink": f"{name} has a kink at {at}: secants settle on {_limit(limit.left)} from the left "
        f"and {_limit(limit.right)} from the right, so no slope exists.",
    }[limit.shape]


def autograd_without_slope(limit: Limit, reading: Reading) -> str:
    if limit.shape == "no value":
        return ""
    is_convention = math.isfinite(reading.slope) and limit.shape != "coarse"
    return f" {_autograd(reading)}" + " That comes from its rules, not a limit." * is_convention


def _real(study: Study, probe: Probe) -> str:
    curve, at = study.real, f"{study.variable} = {say(probe.x)}"
    limit = limit_at(curve, probe.x)
    if limit.shape == "smooth":
        return _smooth(curve, probe, (limit.left + limit.right) / 2, at)
    return no_slope(limit, at) + autograd_without_slope(limit, curve.read(probe.x))


def _limit(slope: float) -> str:
    return say(round(slope, 4))


def _smooth(curve: Curve, probe: Probe, limit: float, at: str) -> str:
    reading = curve.read(probe.x)
    agrees = curve.same_slope(probe.x, limit, reading.slope)
    slope = say(reading.slope) if agrees else _limit(limit)
    left, right = (say(curve.secant(probe.x, h)) for h in (-probe.h, probe.h))
    if left == right == slope:
        finding = f"At {at} both secants already have the tangent's slope, {slope}."
    else:
        finding = (
            f"At {at} the secant slopes are {left} (left) and {right} (right). As h shrinks, "
            f"both settle on the tangent's slope, {slope}."
        )
    if agrees:
        return f"{finding} Autograd agrees."
    return f"{finding} {_autograd(reading)} It follows the ops one by one, and misses this slope."


def _stairs(study: Study, probe: Probe) -> str:
    curve, x = study.stairs, probe.x
    reading, at = curve.read(x), f"{study.variable} = {say(x)}"
    if not math.isfinite(reading.value):
        return f"round(f) has no finite value at {at}, so it has no slope there."
    left, right = curve.side(x, -1), curve.side(x, 1)
    if not (left.defined and right.defined):
        finding = f"round(f) is undefined just beside {at}."
    elif left.jumps or right.jumps:
        finding = (
            f"{at} is at a jump, where the slope is undefined: a secant across it only steepens."
        )
    elif left.slope or right.slope:
        finding = f"Near {at} the treads are too narrow to measure."
    else:
        finding = f"{at} is on a flat tread, so the slope is 0."
        if any(abs(curve.secant(x, h)) > 0 for h in (-probe.h, probe.h)):
            finding += " At this h a secant still reaches another tread; shrink h and it lies flat."
    return f"{finding} {_autograd(reading)}"


def _dots(study: Study, probe: Probe) -> str:
    n, h = study.nearest_whole(probe.x), probe.whole_h
    left, right = study.real.secant(n, -h), study.real.secant(n, h)
    opening = f"Whole numbers are 1 apart, so h cannot go below 1. At n = {say(n)}"
    if not math.isfinite(left - right):
        return (
            f"{opening} or next to it a dot is missing, so the two sides cannot even be compared."
        )
    if math.isclose(left, right, rel_tol=1e-9, abs_tol=NOISE):
        return (
            f"{opening} the left and right differences are both {say(left)}, but with no smaller "
            "h there is no limit to take."
        )
    if say(left) == say(right):
        gap = numeral(abs(left - right), 3)
        return f"{opening} the left and right differences disagree, by {gap}."
    return f"{opening} the left and right differences disagree: {say(left)} and {say(right)}."


def _wiggle(study: Study, n: int) -> str:
    opening = (
        f"Adding sin(π{study.variable}) moves no dot in (3), yet changes the slope at each by ±π"
    )
    ending = "So the dots cannot determine a derivative."
    left, right = study.real.side(n, -1), study.real.side(n, 1)
    before, after = study.real.read(n).slope, study.wiggly.read(n).slope
    if all(study.real.same_slope(n, side.slope, before) for side in (left, right)):
        return f"{opening}: here from {say(before)} to {say(after)}. {ending}"
    return f"{opening}, wherever the curve through them has one. {ending}"


def _descent(curve: Curve, study: Study, probe: Probe) -> str:
    path, name = curve.descend(probe.x, probe.rate), study.variable
    if len(path) == 1:
        return "Descent cannot start: there is no finite gradient here."
    if curve.read(probe.x).slope == 0:
        return f"Descent stalls: the gradient is 0, so {name} stays at {say(probe.x)}."
    moved = f"Descent moves {name} from {say(path[0])} to {say(path[-1])}"
    before, after = (curve.read(x).value for x in (path[0], path[-1]))
    overshoots = after >= before and len(set(path)) > 1
    advice = " The steps do not bring f down: try a smaller rate." * overshoots
    if len(path) <= DESCENT_STEPS:
        return f"{moved}, and stops there for want of a finite gradient.{advice}"
    return f"{moved}, and f from {say(before)} to {say(after)}.{advice}"


def _whole_descent(study: Study, probe: Probe) -> str:
    path = study.real.descend(study.nearest_whole(probe.x), probe.rate, whole=True)
    start, end = say(path[0]), say(path[-1])
    opening = "Descent with the gradient of (1), rounding each new n,"
    if len(path) <= DESCENT_STEPS:
        return f"{opening} finds no finite gradient at n = {end}."
    if path[-1] != path[-2]:
        return (
            f"{opening} keeps moving, since no step here is under ½. Any such step would be lost."
        )
    stop = (
        f"never leaves {end}" if len(set(path)) == 1 else f"goes from {start} to {end} and sticks"
    )
    step = -probe.rate * study.real.read(path[-1]).slope
    if step == 0:
        return f"{opening} {stop}: the gradient there is 0."
    return f"{opening} {stop}: the step of {numeral(step)} is lost in the rounding."


def digits_of(estimate: float, truth: TrueSlope) -> str:
    """How right an estimate is, such as "3 correct digits"."""
    if truth.is_zero:
        error = abs(estimate - truth.slope)
        return f"off by {numeral(error, 2)}" if error else "no error"
    if estimate == truth.slope:
        return "every digit correct"
    digits = truth.correct_digits(estimate)
    return f"{digits or 'no'} correct digit{'s' * (digits > 1)}"


def raised(sampler: Sampler) -> str:
    """A sentence on the function's latest exception, if it has raised one."""
    if (error := sampler.last_error) is None:
        return ""
    return f" It raised {type(error).__name__}: {error}".partition("\n")[0]
