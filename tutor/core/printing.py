"""Printing a tensor, character for character as PyTorch does with its default options."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tutor.kernels.jit import Array
from tutor.ops.dtypes import DEFAULTS, Number, float32

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

LINE_WIDTH = 80
SHORTEN_ABOVE = 1000  # entries
KEPT_AT_EACH_END = 3
OPENING = "tensor("


def tensor_repr(tensor: Tensor) -> str:
    array = tensor._array
    notes = []
    if array.size == 0 and array.ndim != 1:
        notes.append(f"size={array.shape}")
    # A dtype goes unsaid when the printed entries imply it, and no entries imply float32.
    if tensor.dtype not in (DEFAULTS.values() if array.size else [float32]):
        notes.append(f"dtype={tensor.dtype}")
    if tensor.grad_fn is not None:
        notes.append(f"grad_fn=<{type(tensor.grad_fn).__name__}>")
    elif tensor.requires_grad:
        notes.append("requires_grad=True")

    text = OPENING + (_Entries(array).text(array, len(OPENING)) if array.size else "[]")
    used = len(text) - text.rfind("\n") + 1
    for note in notes:
        if used + len(note) + 2 > LINE_WIDTH:
            text, used = f"{text},\n{' ' * len(OPENING)}{note}", len(OPENING) + len(note)
        else:
            text, used = f"{text}, {note}", used + len(note) + 2
    return text + ")"


class _Entries:
    """Prints all entries of one array in one style and one width."""

    def __init__(self, array: Array) -> None:
        self.shorten = array.size > SHORTEN_ABOVE
        for axis, size in enumerate(array.shape):
            array = array.take([i for i in self.positions(size) if i is not None], axis)
        shown = array.ravel().tolist()
        self.style: Callable[[Number], str] = str
        if array.dtype.kind == "f":
            shown = [x for x in shown if x != 0 and math.isfinite(x)]
            self.style = _float_style(np.abs(shown))
        self.width = max(map(len, map(self.style, shown)), default=1)

    def positions(self, size: int) -> list[int | None]:
        """The indices to print along one axis, with None for the gap."""
        if self.shorten and size > 2 * KEPT_AT_EACH_END:
            return [*range(KEPT_AT_EACH_END), None, *range(size - KEPT_AT_EACH_END, size)]
        return list(range(size))

    def text(self, array: Array, indent: int) -> str:
        if array.ndim == 0:
            return self.style(array.item()).rjust(self.width)
        gap = " ..." if array.ndim == 1 else "..."
        parts = [
            gap if i is None else self.text(array[i, ...], indent + 1)
            for i in self.positions(len(array))
        ]
        if array.ndim == 1:
            per_line = max(1, (LINE_WIDTH - indent) // (self.width + 2))
            parts = [", ".join(parts[i : i + per_line]) for i in range(0, len(parts), per_line)]
        separator = "," + "\n" * max(1, array.ndim - 1) + " " * (indent + 1)
        return f"[{separator.join(parts)}]"


def _float_style(sizes: Array) -> Callable[[Number], str]:
    if sizes.size and (sizes.max() > min(1e8, 1000 * sizes.min()) or sizes.min() < 1e-4):
        return "{:.4e}".format
    if (sizes == np.ceil(sizes)).all():
        return lambda x: f"{x:.0f}." if math.isfinite(x) else str(x)
    return "{:.4f}".format
