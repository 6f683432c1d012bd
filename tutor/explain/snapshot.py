"""A tensor's numbers at one moment: all of them, or a summary when there are too many."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from tutor.kernels.jit import Array

KEPT_WHOLE = 4096  # entries
ALWAYS_WHOLE = 128  # even in a trace that is short of room; no picture writes out more
THUMBNAIL_SIDE = 48


class Unknown(np.ndarray[Any, Any]):
    """Holds the place of numbers that PyTorch did not keep: only its shape and dtype are true."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    dtype: str
    shape: tuple[int, ...]
    entries: Array  # everything, or if `summarised`, evenly spaced rows and columns
    summarised: bool
    low: float  # of the finite entries, or if complex their magnitudes; NaN if there are none
    high: float
    zeros: int
    not_finite: int

    def __post_init__(self) -> None:
        if not self.summarised and self.entries.shape != self.shape:
            raise ValueError("the entries do not have the stated shape")
        self.entries.flags.writeable = False

    @classmethod
    def of(cls, array: Array, *, whole: bool = False) -> Snapshot:
        if isinstance(array, Unknown):
            nothing = np.empty(0, array.dtype)
            return cls(array.dtype.name, array.shape, nothing, True, math.nan, math.nan, 0, 0)
        if array.size == 1 and array.dtype.kind != "c":  # the usual case, and NumPy is slow at it
            x = float(array.item())
            bound, flaws = (x, 0) if math.isfinite(x) else (math.nan, 1)
            name = _name(array.dtype)
            return cls(name, array.shape, np.array(array), False, bound, bound, int(x == 0), flaws)
        summarised = array.size > KEPT_WHOLE and not whole
        is_finite = np.isfinite(array)
        finite = array if is_finite.all() else array[is_finite]
        finite = abs(finite) if array.dtype.kind == "c" else finite
        return cls(
            dtype=_name(array.dtype),
            shape=array.shape,
            entries=thumbnail(array) if summarised else array.copy(),
            summarised=summarised,
            low=float(finite.min()) if finite.size else math.nan,
            high=float(finite.max()) if finite.size else math.nan,
            zeros=array.size - int(np.count_nonzero(array)),
            not_finite=array.size - finite.size,
        )

    def reduced(self, most_whole: int, side: int) -> Snapshot:
        """With more than `most_whole` entries, a summary that samples `side` × `side` of them."""
        if self.size <= most_whole or not self.is_known:
            return self
        # By way of the usual sample, so that equal tensors give equal ones.
        return replace(self, entries=thumbnail(thumbnail(self.entries), side), summarised=True)

    def fingerprint(self) -> Hashable:
        """Equal for snapshots that hold the same, to the last bit."""
        summary = (
            (self.entries.shape, repr((self.low, self.high)), self.zeros, self.not_finite)
            if self.summarised
            else None
        )
        return self.dtype, self.shape, self.entries.tobytes(), summary

    def matches(self, array: Array) -> bool:
        if not self.summarised and self.entries.tobytes() == array.tobytes():
            return self.shape == array.shape
        now = Snapshot.of(array)
        totals = [[each.low, each.high, each.zeros] for each in (self, now)]
        return np.array_equal(totals[0], totals[1], equal_nan=True) and np.array_equal(
            self.entries, now.entries, equal_nan=True
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_known(self) -> bool:
        return not self.summarised or self.entries.size > 0

    @property
    def is_continuous(self) -> bool:
        return self.entries.dtype.kind in "fc"

    @property
    def is_complex(self) -> bool:
        return self.entries.dtype.kind == "c"

    @property
    def is_zero(self) -> bool:
        return 0 < self.size == self.zeros


@cache
def _name(dtype: np.dtype[Any]) -> str:
    return dtype.name  # which NumPy works out afresh each time


def thumbnail(array: Array, side: int = THUMBNAIL_SIDE) -> Array:
    """A matrix of true entries, spread evenly over the array. Leading dims are stacked as rows."""
    matrix = array.reshape(-1, array.shape[-1])
    # Where one dim is short, the other gets the room that is left.
    longest = min(THUMBNAIL_SIDE, side * side // max(1, min(side, *matrix.shape)))
    rows, columns = (_evenly(n, min(n, longest)) for n in matrix.shape)
    return np.asarray(matrix[rows[:, None], columns])


@lru_cache(256)
def _evenly(length: int, count: int) -> Array:
    return np.linspace(0, length - 1, count).round().astype(int)
