"""A complex gradient and its descent, in sentences. Each claim is measured on the user's loss."""

import cmath
import math
from collections.abc import Mapping

from tutor.draw.plots.plot import Caption
from tutor.draw.plots.slope_captions import no_slope, raised
from tutor.explain.measure.landscape import STEPS, Landscape, Spot
from tutor.explain.measure.limits import Limit
from tutor.explain.numerals import numeral


def plane_captions(landscape: Landscape, paths: Mapping[bool, list[Spot]]) -> list[Caption]:
    gradient = Caption("Gradient.", _gradient(landscape, paths[True][0]))
    if False not in paths:
        return [gradient, Caption("Descent.", _descent(paths[True]))]
    return [gradient, Caption("Without the conjugate.", _unconjugated(paths[False], paths[True]))]


def short(z: complex) -> str:
    """Without the rounding that would show 2 as 2.000, or 3 as 3+4e−16j."""
    if not cmath.isfinite(z):
        return numeral(z)
    size = max(abs(z.real), abs(z.imag))
    real, imag = (float(f"{part:.9g}") * (abs(part) > 1e-12 * size) for part in (z.real, z.imag))
    return numeral(complex(real, imag)) if imag else numeral(real)


def _gradient(landscape: Landscape, spot: Spot) -> str:
    at = f"z = {short(spot.z)}"
    if not math.isfinite(spot.loss):
        return (
            f"L has no finite value at {at}, so it has no gradient there.{raised(landscape.loss)}"
        )
    opening = f"At {at} the loss is {short(spot.loss)}."
    autograd = (
        f"Autograd gives z.grad = {short(spot.grad) if cmath.isfinite(spot.grad) else 'NaN'}"
        if spot.tracked
        else "Autograd has no graph to follow here, and gives no gradient"
    )
    across, upward = landscape.slopes(spot.z)
    for limit, part in ((across, "x"), (upward, "y")):
        if limit.shape != "smooth":
            return f"{opening} Along {part}: {no_slope(limit, at, 'L')}\n{autograd}."
    agrees = across.confirms(spot.grad.real) and upward.confirms(spot.grad.imag)
    measured = f"Nudging z measures ∂L/∂x = {_measured(across)} and ∂L/∂y = {_measured(upward)}."
    if not agrees:
        verdict = ". That is not ∂L/∂x + j ∂L/∂y: its rules miss this slope." * spot.tracked or "."
    elif spot.grad == 0:
        verdict = ", which is ∂L/∂x + j ∂L/∂y. The loss is level here."
    else:
        verdict = ", which is ∂L/∂x + j ∂L/∂y. It points straight uphill."
    return f"{opening} {measured}\n{autograd}{verdict}"


def _measured(limit: Limit) -> str:
    """With no more digits than the secants can vouch for."""
    places = math.floor(-math.log10(max(limit.doubt, 1e-300)))
    return short(round(limit.measured, places))


def _descent(path: list[Spot]) -> str:
    start, end = path[0], path[-1]
    if len(path) == 1:
        return "It cannot start: there is no finite gradient here."
    if start.grad == 0:
        return f"The gradient is 0, so z stays at {short(start.z)}."
    if end.loss < start.loss:
        return _journey(path)
    if end.z == start.z == path[1].z:
        return f"The steps are too small to move z from {short(start.z)}."
    return f"{_journey(path)} The steps do not bring the loss down: try a smaller rate."


def _journey(path: list[Spot]) -> str:
    start, end, steps = path[0], path[-1], len(path) - 1
    moved = f"In {steps} step{'s' * (steps > 1)} z goes from {short(start.z)} to {short(end.z)}"
    if not math.isfinite(end.loss):
        return f"{moved}, where the loss has no finite value."
    stop = " There it finds no finite gradient." * (steps < STEPS)
    return f"{moved}, and the loss from {short(start.loss)} to {short(end.loss)}.{stop}"


def _unconjugated(path: list[Spot], right: list[Spot]) -> str:
    if len(path) == 1 or path[0].grad == 0:
        return _descent(path)
    if len(path) == len(right) and all(
        cmath.isclose(ours.z, theirs.z, abs_tol=1e-9)
        for ours, theirs in zip(path, right, strict=True)
    ):
        return (
            "Along this path z.grad is real, so conjugating it changes nothing. Move z to where "
            f"∂L/∂y is not 0.\n{_descent(path)}"
        )
    best = right[-1].loss
    compared = f" With the conjugate it ends at {short(best)}." * math.isfinite(best)
    return (
        "That leaves conj(z.grad) = ∂L/∂x − j ∂L/∂y. A step against it goes downhill "
        f"in x but uphill in y.\n{_journey(path)}{compared}"
    )
