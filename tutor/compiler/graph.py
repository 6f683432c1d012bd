"""Building a tape's values. Work that is asked for twice, or that changes nothing, is left out."""

import math
from functools import reduce
from typing import Any

import numpy as np

from tutor.compiler.values import CONSTANT, INPUT, CannotHold, Input, Value, Window, without_repeats
from tutor.kernels.elementwise import Code
from tutor.kernels.instructions import BLOCK, Step
from tutor.kernels.jit import Array
from tutor.ops.broadcast import broadcast_shape
from tutor.ops.dtypes import DTYPES, DType, bool_, float64, int64
from tutor.ops.operand import Shape

LARGEST_INTEGER = 2**53 - 1  # the tape holds every number as a float64


class Graph:
    def __init__(self) -> None:
        self.checks: list[Value] = []  # wanted, although no result depends on them
        self._known: dict[Any, Window] = {}

    def _value(
        self, code: int, operands: tuple[Window, ...], shape: Shape, dtype: DType, dims: Shape = ()
    ) -> Window:
        key = code, operands, dtype, dims
        found = self._known.get(key)
        if found is None and code in (Code.ADD, Code.MUL):
            found = self._known.get((code, operands[::-1], dtype, dims))
        if found is None:
            if 0 in shape:
                return self.number(0, dtype).expanded(shape)
            found = self._known[key] = Value(code, operands, shape, dtype, dims).window()
        return found

    # Where values start

    def input(self, array: Array, name: str = "") -> tuple[Input, Window]:
        shape, dtype = without_repeats(array).shape, DTYPES[array.dtype]
        value = Value(INPUT, (), shape, dtype, name)
        window = value.window() if array.size else self.number(0)._replace(dtype=dtype)
        if dtype is int64:  # the copy checks that no digit was lost on the way in
            window = self._value(Step.COPY, (window._replace(dtype=float64),), window.shape, dtype)
        return Input(value, shape != array.shape), window.expanded(array.shape)

    def number(self, number: float, dtype: DType = float64) -> Window:
        key = float(number).hex(), dtype
        if key not in self._known:
            if not dtype.is_continuous and abs(number) > LARGEST_INTEGER:
                raise CannotHold("it uses an integer beyond 2⁵³")
            entries = np.array([number], float)
            self._known[key] = Value(CONSTANT, (), (), real(dtype), entries).window()
        return self._known[key]

    def constant(self, array: Array) -> Window:
        dtype, entries = real(DTYPES[array.dtype]), without_repeats(array)
        bits = entries.view(f"u{entries.itemsize}")
        if not entries.size or bits.min() == bits.max():
            return self.number(entries.item(0) if entries.size else 0, dtype).expanded(array.shape)
        if not dtype.is_continuous:
            self.number(max(-int(entries.min()), int(entries.max())), dtype)
        key = entries.tobytes(), entries.shape, dtype
        if key not in self._known:
            flat = entries.astype(float).ravel()
            self._known[key] = Value(CONSTANT, (), entries.shape, dtype, flat).window()
        return self._known[key].expanded(array.shape)

    def positions(self, shape: Shape) -> Window:
        """0, 1, 2 and so on. A view of it says where that view's entries lie."""
        key = "positions", shape
        if key not in self._known:
            self._known[key] = self.constant(
                np.arange(math.prod(shape), dtype=float).reshape(shape)
            )
        return self._known[key]

    # Entry by entry

    def each(self, code: int, dtype: DType, *operands: Window) -> Window:
        shape = operands[0].shape
        if shape or operands[-1].shape or len(operands) > 2:
            shape = reduce(broadcast_shape, (x.shape for x in operands))
            operands = tuple(x.expanded(shape) for x in operands)
        if (simpler := self._simpler(code, dtype, operands)) is not None:
            return simpler
        # Along a dim where every operand only repeats itself, so does the result.
        needed = tuple(
            size if any(x.strides[dim] for x in operands) else min(size, 1)
            for dim, size in enumerate(shape)
        )
        if needed != shape:
            operands = tuple(x._replace(shape=needed) for x in operands)
        return self._value(code, operands, needed, dtype).expanded(shape)

    def _simpler(self, code: int, dtype: DType, operands: tuple[Window, ...]) -> Window | None:
        """Only what gives the same bits. x + 0 is not x if x is −0, nor is x · 0 always 0."""
        x, y = operands[0], operands[-1]
        if code == Code.MUL:
            if y.number() == 1 or x.number() == 1:
                return self.cast(x if y.number() == 1 else y, dtype)
        elif code == Code.DIV:
            divisor = y.number()
            if divisor and abs(math.frexp(divisor)[0]) == 0.5 and abs(divisor) > 1e-300:
                return self.each(Code.MUL, dtype, x, self.number(1 / divisor))
        elif code == Code.ADD:
            if dtype is bool_:
                return self.each(Code.MAXIMUM, dtype, x, y)
            for total, part in ((x, y), (y, x)) if x.shape else ():
                if part.value.code == Step.ADD_AT and part.is_whole and part.value.dtype is dtype:
                    zeros, entries, positions = part.value.operands
                    if zeros.number() == 0:  # the gradient of x[i]: add it where it belongs
                        return self.scatter(Step.ADD_AT, total, entries, positions)
        return None

    def cast(self, x: Window, dtype: DType) -> Window:
        if x.dtype is dtype:
            return x
        if _holds(real(dtype), x.dtype) or _holds(dtype, x.value.dtype):
            return x._replace(dtype=dtype)
        if dtype is bool_:
            return self.each(Code.NE, dtype, x, self.number(0))
        truncates = x.dtype.is_continuous and not dtype.is_continuous
        return self.each(Code.TRUNC if truncates else Step.COPY, dtype, x)

    def require(self, mask: Window) -> None:
        """If an entry is false when the tape runs, that call is left to the eager engine."""
        self.checks.append(self.each(Step.REQUIRE, bool_, mask).value)

    # Whole arrays

    def contiguous(self, x: Window) -> Window:
        return x if x.is_contiguous else self._value(Step.COPY, (x,), x.shape, x.dtype)

    def reshape(self, x: Window, shape: Shape) -> Window:
        return x.reshaped(shape) or self.reshape(self.contiguous(x), shape)

    def reduce(self, code: Step, dtype: DType, x: Window, dims: Shape) -> Window:
        """The result lacks `dims`, except for a running total."""
        others = tuple(dim for dim in range(-len(x.shape), 0) if dim not in dims)
        shape = x.shape if code == Step.CUMSUM else tuple(x.shape[dim] for dim in others)
        count = math.prod(x.shape[dim] for dim in dims)
        if count == 0 and code in (Step.SUM, Step.PROD, Step.CUMSUM):
            return self.number(code == Step.PROD, dtype).expanded(shape)
        if count == 0:
            raise CannotHold("it looks for the largest or smallest of no entries")
        if count == 1:
            if code == Step.SUM:  # a sum starts from 0, and so is never −0
                x = self.each(Code.ADD, dtype, x, self.number(0))
            is_position = code in (Step.ARGMAX, Step.ARGMIN)
            return self.number(0, dtype).expanded(shape) if is_position else self.reshape(x, shape)
        if dims != tuple(range(dims[0], dims[-1] + 1)):
            x, dims = x.permuted((*others, *dims)), tuple(range(-len(dims), 0))
        if code == Step.SUM and count == x.size > BLOCK:
            # Each block is summed while it is in cache, so the terms are never stored.
            x = self._value(Step.BLOCK_SUM, (x,), (-(-count // BLOCK),), float64)
            dims = (-1,)
        return self.reshape(self._value(code, (self.contiguous(x),), shape, dtype, dims), shape)

    def matmul(self, dtype: DType, x: Window, y: Window) -> Window:
        (rows, inner), (same, columns) = x.shape[-2:], y.shape[-2:]
        if inner != same:
            raise ValueError("the sizes that meet differ")
        batch = broadcast_shape(x.shape[:-2], y.shape[:-2])
        shape = (*batch, rows, columns)
        if not inner:
            return self.number(0, dtype).expanded(shape)
        if columns > 1 and y.strides[-1] != 1:  # the machine reads y along its rows
            y = self.contiguous(y)
        is_y_shared = x.shape[:-2] == batch and not any(y.strides[:-2])
        if is_y_shared and (tall := x.reshaped((x.size // inner, inner))):  # a single product
            x, y, batch = tall, y.with_dims(y.dims()[-2:]), ()
        stack = (math.prod(batch),) if batch else ()
        x, y = (
            self.reshape(z.expanded(batch + z.shape[-2:]), stack + z.shape[-2:]) for z in (x, y)
        )
        product = self._value(Step.MATMUL, (x, y), (*x.shape[:-1], columns), dtype)
        return self.reshape(product, shape)

    def gather(self, x: Window, positions: Window) -> Window:
        operands = self.contiguous(x), self.contiguous(positions)
        return self._value(Step.GATHER, operands, positions.shape, x.dtype)

    def scatter(self, code: Step, x: Window, entries: Window, positions: Window) -> Window:
        """`x` with the entries put in, or added, at the positions."""
        if not positions.size:
            return x
        entries = self.contiguous(self.cast(entries, x.dtype).expanded(positions.shape))
        return self._value(code, (x, entries, self.contiguous(positions)), x.shape, x.dtype)


def real(dtype: DType) -> DType:
    if dtype.is_complex:
        raise CannotHold("it uses complex numbers, which are left to NumPy")
    return dtype


def _holds(wide: DType, narrow: DType) -> bool:
    return bool(np.can_cast(narrow.stored, wide.stored))
