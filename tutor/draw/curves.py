"""Preparing sampled curves for a plot: their range, and the gaps at their jumps."""

import numpy as np

from tutor.kernels.jit import Array


def y_limits(ys: Array, room: float) -> tuple[float, float]:
    """A range that holds the curve, though not all of a pole."""
    ys = np.clip(ys[np.isfinite(ys)], -1e150, 1e150)
    low, high = np.percentile(ys, [8, 92]) if ys.size else (0, 0)
    bulk = high - low
    if ys.size:
        low, high = max(ys.min(), low - 1.5 * bulk - 1), min(ys.max(), high + 1.5 * bulk + 1)
    height = max(high - low + 2 * room, 1, abs(high) * 1e-6)
    return float(low - room - 0.1 * height), float(
        max(high + room, low - room + height) + 0.1 * height
    )


def broken(xs: Array, ys: Array) -> tuple[Array, Array]:
    """The curve with a gap at each jump, where a line would suggest values that are not there."""
    ys = np.where(np.isfinite(ys), ys, np.nan)
    rises = np.diff(ys)
    before, after = np.append(np.nan, rises[:-1]), np.append(rises[1:], np.nan)
    sudden = np.abs(rises) > 8 * np.fmin(np.abs(before), np.abs(after))
    pole = (np.sign(rises) * before < 0) & (np.sign(rises) * after < 0)
    low, high = y_limits(ys, 0)
    return cut(xs, ys, np.flatnonzero((sudden | pole) & (np.abs(rises) > 0.03 * (high - low))))


def cut(xs: Array, ys: Array, after: Array) -> tuple[Array, Array]:
    return np.insert(xs, after + 1, np.nan), np.insert(ys, after + 1, np.nan)
