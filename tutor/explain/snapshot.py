"""A tensor's numbers at one moment: all of them, or a summary when there are too many."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tutor.kernels.jit import Array

KEPT_WHOLE = 4096  # entries
THUMBNAIL_SIDE = 48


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
        summarised = array.size > KEPT_WHOLE and not whole
        finite = array[np.isfinite(array)]
        finite = abs(finite) if array.dtype.kind == "c" else finite
        return cls(
            dtype=array.dtype.name,
            shape=array.shape,
            entries=thumbnail(array) if summarised else array.copy(),
            summarised=summarised,
            low=float(finite.min()) if finite.size else math.nan,
            high=float(finite.max()) if finite.size else math.nan,
            zeros=array.size - int(np.count_nonzero(array)),
            not_finite=array.size - finite.size,
        )

    def matches(self, array: Array) -> bool:
        now = Snapshot.of(array)
        totals = [[each.low, each.high, each.zeros] for each in (self, now)]
        return np.array_equal(totals[0], totals[1], equal_nan=True) and np.array_equal(
            self.entries, now.entries, equal_nan=True
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_complex(self) -> bool:
        return self.entries.dtype.kind == "c"

    @property
    def is_zero(self) -> bool:
        return 0 < self.size == self.zeros


def thumbnail(array: Array) -> Array:
    """A matrix of true entries, spread evenly over the array. Leading dims are stacked as rows."""
    matrix = array.reshape(-1, array.shape[-1])
    picks = (
        np.linspace(0, n - 1, min(n, THUMBNAIL_SIDE)).round().astype(int) for n in matrix.shape
    )
    return np.asarray(matrix[np.ix_(*picks)])
