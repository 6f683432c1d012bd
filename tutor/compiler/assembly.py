"""From values in order to the machine's instructions, with a place in memory for each.

A value that is used only inside its own loop gets one block. Any other gets room in the arena.
Either is handed on to a later value as soon as the last user has run.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tutor.compiler.graph import LARGEST_INTEGER
from tutor.compiler.schedule import Group, extent
from tutor.compiler.values import Value, Window
from tutor.kernels.elementwise import Code
from tutor.kernels.instructions import BLOCK, BLOCKS, REGION_BIT, Step
from tutor.kernels.lanes import WIDTH
from tutor.ops.dtypes import bool_, float16, float32, float64

SHARED_FROM = 1_000_000  # entries times instructions: a loop this long is worth waking threads for
BLAS_FROM = 2_000_000  # multiplications: from here on NumPy's matrix product is the faster one

# Their results need no rounding to a narrower dtype, as their operands have had it.
CHOICES = {Code.EQ, Code.NE, Code.LT, Code.LE, Code.RELU, Code.SIGN, Step.WHERE, Step.REQUIRE}
CHOICES |= {Step.MAX, Step.MIN, Step.ARGMAX, Step.ARGMIN, Step.GATHER, Step.PUT}
EXACT_ON_FLOATS = {Code.NEG, Code.ABS, Code.ROUND, Code.FLOOR, Code.CEIL, Code.TRUNC}

Row = tuple[int, int, int, int, int]


class Stretch(NamedTuple):
    """Rows that one call of the machine runs, or a product for NumPy."""

    rows: list[Row]
    is_shared: bool = False
    product: Value | None = None


class Pool:
    """Hands out room in one region, and takes it back."""

    def __init__(self, region: int) -> None:
        self.start, self.size = region << REGION_BIT, 0
        self._free: dict[int, list[int]] = defaultdict(list)

    def fresh(self, size: int) -> int:
        if size >= WIDTH:  # a register loads fastest from a multiple of its own size
            self.size += -self.size % WIDTH
        self.size += size
        return self.start + self.size - size

    def take(self, size: int) -> int:
        return free.pop() if (free := self._free[size]) else self.fresh(size)

    def give_back(self, place: int, size: int) -> None:
        self._free[size].append(place)


class Assembler:
    def __init__(self, arena: Pool, places: dict[Value, int], results: set[Value]) -> None:
        """`places` has those of the inputs, the constants and the large results."""
        self.arena, self.blocks, self.places = arena, Pool(BLOCKS), places
        self.kept = results | set(places)
        self.stretches = [Stretch([])]
        self.details: list[int] = []

    def assemble(self, groups: list[Group]) -> None:
        self.last_group = {
            operand.value: group
            for group in groups
            for value in group
            for operand in value.operands
        }
        for group in groups:
            value = group[0]
            if not value.is_elementwise:
                self._on_arrays(value, group)
            elif value.size == 1 and value.code != Step.BLOCK_SUM:
                self._on_numbers(value)
            else:
                self._loop(group)
            for value in group:
                for operand in value.operands:
                    self._release(operand.value, group)

    def _release(self, value: Value, group: Group) -> None:
        if self.last_group.get(value) is group and value not in self.kept:
            del self.last_group[value]
            if value in self.places:
                self.arena.give_back(self.places[value], value.size)

    def _stored(self, value: Value) -> int:
        if value not in self.places:
            self.places[value] = self.arena.take(value.size)
        return self.places[value]

    def _at(self, window: Window) -> int:
        return self.places[window.value] + window.offset

    def _noted(self, *details: int) -> int:
        self.details += details
        return len(self.details) - len(details)

    def _rounding(self, value: Value, place: int) -> list[Row]:
        dtype, code = value.dtype, value.code
        if dtype is float64 or dtype is bool_ or code in CHOICES:
            return []
        if code in (Step.COPY, Code.MAXIMUM, Code.MINIMUM) or (
            code in EXACT_ON_FLOATS and dtype.is_continuous
        ):
            if all(operand.dtype is dtype for operand in value.operands):
                return []
        if dtype is float32 or dtype is float16:
            return [(Step.TO_FLOAT32 if dtype is float32 else Step.TO_FLOAT16, place, 0, 0, 0)]
        limits = np.iinfo(dtype.stored)
        lowest, highest = max(limits.min, -LARGEST_INTEGER), min(limits.max, LARGEST_INTEGER)
        return [(Step.TO_INTEGER, place, 0, 0, self._noted(lowest, highest))]

    def _on_numbers(self, value: Value) -> None:
        out, rows = self._stored(value), self.stretches[-1].rows
        x, y, z, *_ = *map(self._at, value.operands), 0, 0
        rows.append((value.code, out, x, y, z))
        rows += self._rounding(value, out)

    def _load(self, out: int, window: Window) -> Row:
        dims = [*window.merged_dims()[::-1], (1, 0), (1, 0)]
        layout = self._noted(len(dims), *(number for dim in dims for number in dim))
        return Step.LOAD, out, self._at(window), 0, layout

    def _loop(self, group: Group) -> None:
        size, members = int(extent(group[0])), set(group)
        rows: list[Row] = []
        # Room past its end keeps neighbouring blocks from competing for one line of the cache.
        room, is_one_round = BLOCK + WIDTH, size <= BLOCK
        blocks: dict[object, int] = {}
        held: list[int] = []  # filled in the first round for all the others

        def source(window: Window) -> object:
            """Equal for windows that one block can serve."""
            if window.value in members:
                return window.value
            return window.value, window.offset, *window.merged_dims()

        def operand_place(window: Window) -> int:
            key = source(window)
            if key not in blocks:
                if window.is_contiguous:
                    return self._at(window)
                if any(window.strides):
                    blocks[key] = self.blocks.take(room)
                    rows.append(self._load(blocks[key], window))
                else:
                    blocks[key] = (self.blocks.take if is_one_round else self.blocks.fresh)(room)
                    rows.append((Step.FILL, blocks[key], self._at(window), 0, 0))
                    if not is_one_round:
                        last_user.pop(key)
                        held.append(blocks[key])
            return blocks[key]

        last_user = {source(x): value for value in group for x in value.operands}
        for value in group:
            if value.code == Step.COPY and value.operands[0].value not in members:
                is_load = not value.operands[0].is_contiguous
            else:
                is_load = False
            x, y, z, *_ = *(() if is_load else map(operand_place, value.operands)), 0, 0, 0
            # Taken before the operands are given back: LLVM does not vectorise a loop in place.
            if value.code == Step.REQUIRE:
                out = 0
            elif value in self.kept or self.last_group[value] is not group:
                out = self._stored(value)
            else:
                out = blocks[value] = self.blocks.take(room)
            rows.append(
                self._load(out, value.operands[0]) if is_load else (value.code, out, x, y, z)
            )
            rows += self._rounding(value, out)
            for key in map(source, value.operands):
                if last_user.get(key) is value and key in blocks:
                    self.blocks.give_back(blocks.pop(key), room)
        for place in held:
            self.blocks.give_back(place, room)
        self._add_loop(size, rows)

    def _add_loop(self, size: int, rows: list[Row]) -> None:
        loop = [(Step.LOOP, size, len(rows), 0, 0), *rows]
        if size * len(rows) >= SHARED_FROM and size > 4 * BLOCK:
            self.stretches += [Stretch(loop, is_shared=True), Stretch([])]
        elif rows:
            self.stretches[-1].rows.extend(loop)

    def _on_arrays(self, value: Value, group: Group) -> None:
        x, y = value.operands[0], value.operands[-1]
        if value.code in (Step.PUT, Step.ADD_AT):
            out = self._scatter_target(value, group)
            x, details = value.operands[1], (y.size, value.size)
        elif value.code == Step.GATHER:
            out, details = self._stored(value), (y.size, x.size)
        elif value.code == Step.MATMUL:
            out, details = self._stored(value), _product_layout(x, y)
        else:
            out, details = self._stored(value), _three_dims(x, value.detail)
        if value.code == Step.MATMUL and math.prod(details[1:4]) >= BLAS_FROM:
            self.stretches += [Stretch([], product=value), Stretch([])]
        else:
            row = value.code, out, self._at(x), self._at(y), self._noted(*details)
            self.stretches[-1].rows.append(row)
        self._add_loop(value.size, self._rounding(value, out))

    def _scatter_target(self, value: Value, group: Group) -> int:
        """Memory that holds the entries that are to be changed: their own, if it is free."""
        before, *others = value.operands
        old = before.value
        is_spent = self.last_group[old] is group and all(x.value is not old for x in others)
        if is_spent and before.is_whole and old not in self.kept and value not in self.places:
            del self.last_group[old]
            self.places[value] = self.places[old]
        else:
            self._add_loop(value.size, [self._load(self._stored(value), before)])
        return self.places[value]


def _product_layout(x: Window, y: Window) -> tuple[int, ...]:
    count, rows, inner = (1, *x.shape)[-3:]
    return count, rows, inner, y.shape[-1], *(0, *x.strides)[-3:], *(0, *y.strides)[-3:-1]


def _three_dims(x: Window, dims: tuple[int, ...]) -> tuple[int, ...]:
    first, end = len(x.shape) + dims[0], len(x.shape) + dims[-1] + 1
    return math.prod(x.shape[:first]), math.prod(x.shape[first:end]), math.prod(x.shape[end:])
