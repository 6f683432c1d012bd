"""A finished tape, and running it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tutor.compiler import workers
from tutor.compiler.assembly import Assembler, Pool
from tutor.compiler.listing import listing
from tutor.compiler.schedule import in_order, needed
from tutor.compiler.values import CONSTANT, LARGE, Input, Value, Window, without_repeats
from tutor.kernels import machine
from tutor.kernels.instructions import ARENA, BLOCKS, FIRST_ARRAY, REGION_BIT, Step
from tutor.kernels.jit import Array
from tutor.kernels.lanes import WIDTH
from tutor.ops.dtypes import convert


class Tape:
    """The instructions that a compiled function runs. Print it to read them."""

    def __init__(
        self, inputs: Sequence[Input], results: Sequence[Window], checks: Iterable[Value]
    ) -> None:
        self._results, self._outputs = results, _own_values(results)
        wanted = {*self._outputs, *checks}
        values = needed(wanted)
        self._groups = in_order(values, wanted)

        arena, used = Pool(ARENA), set(values)
        self._inputs = [(at, x.value) for at, x in enumerate(inputs) if x.value in used]
        self._repeated = [at for at, _ in self._inputs if inputs[at].is_expanded]
        self._constants = [value for value in values if value.code == CONSTANT]
        self._large_inputs = [(at, x) for at, x in self._inputs if _is_large(x)]
        large = [*(x for _, x in self._large_inputs), *filter(_is_large, self._outputs)]
        self._places = {x: region << REGION_BIT for region, x in enumerate(large, FIRST_ARRAY)}
        self._regions = FIRST_ARRAY + len(large)
        for value in values:
            if not value.operands and value not in self._places:
                self._places[value] = arena.fresh(value.size)

        assembler = Assembler(arena, self._places, wanted)
        assembler.assemble(self._groups)
        self._arena_size, self._blocks_size = arena.size, assembler.blocks.size
        self._details = np.array([*assembler.details, 0], np.int64)
        self._stretches = [
            (np.array(rows, np.int64), is_shared, product)
            for rows, is_shared, product in assembler.stretches
            if rows or product
        ]
        self._spare: list[_Workspace] = []

    def __repr__(self) -> str:
        return listing([value for _, value in self._inputs], self._groups, self._results)

    def _run(self, arrays: Sequence[Array]) -> list[Array] | None:
        """The results, or None if a check has failed."""
        try:
            space = self._spare.pop()
        except IndexError:  # the first call, or one that overlaps with another thread's
            space = _Workspace(self)
        if self._repeated:
            arrays = [
                without_repeats(x) if at in self._repeated else x for at, x in enumerate(arrays)
            ]
        for at, entries in space.inputs:
            entries[...] = arrays[at]
        memory = space.attach(self._large_arrays(arrays)) if self._regions > FIRST_ARRAY else None

        for rows, is_shared, product in self._stretches:
            if product is not None:
                self._multiply(product, memory or [space.arena])
            elif not (
                self._share(rows, space)
                if is_shared
                else machine.run(rows, self._details, space.regions[0], 0, 1)
            ):
                return None

        results = [
            entries.copy() if dtype is None else entries.astype(dtype)
            for entries, dtype in space.outputs
        ]
        if memory is not None:
            self._insert_large(results, memory)
        self._spare.append(space)
        return results

    def _large_arrays(self, arrays: Sequence[Array]) -> list[Array]:
        given = (np.require(arrays[at], float, "CA") for at, _ in self._large_inputs)
        return [*given, *(np.empty(x.size) for x in self._outputs if _is_large(x))]

    def _insert_large(self, results: list[Array], memory: list[Array]) -> None:
        for at, (value, result) in enumerate(zip(self._outputs, self._results, strict=True)):
            if _is_large(value):
                entries = memory[self._places[value] >> REGION_BIT].reshape(result.shape)
                results.insert(at, convert(entries, result.dtype.stored))

    def _share(self, rows: Array, space: _Workspace) -> bool:
        details, parts = self._details, workers.COUNT
        return workers.all_succeed(
            lambda part: machine.run(rows, details, space.regions[part], part, parts)
        )

    def _multiply(self, product: Value, memory: list[Array]) -> None:
        def entries(window: Window) -> Array:
            region, offset = divmod(self._places[window.value], 1 << REGION_BIT)
            return window.over(memory[region].reshape(-1)[offset:])

        x, y = map(entries, product.operands)
        with np.errstate(all="ignore"):
            np.matmul(x, y, out=entries(product.window()))


class _Workspace:
    """The memory of one run, which the next run uses again."""

    def __init__(self, tape: Tape) -> None:
        self.arena = _aligned(tape._arena_size)
        threads = workers.COUNT if any(is_shared for _, is_shared, _ in tape._stretches) else 1
        self.blocks = [_aligned(tape._blocks_size) for _ in range(threads)]
        self.regions = [np.zeros(tape._regions, np.int64) for _ in range(threads)]
        for regions, blocks in zip(self.regions, self.blocks, strict=True):
            regions[ARENA], regions[BLOCKS] = self.arena.ctypes.data, blocks.ctypes.data

        def entries(value: Value) -> Array:
            return self.arena[tape._places[value] :][: value.size]

        for value in tape._constants:
            entries(value)[:] = value.detail
        self.inputs = [
            (at, entries(x).reshape(x.shape)) for at, x in tape._inputs if not _is_large(x)
        ]
        self.outputs: list[tuple[Array, Any]] = [
            (
                entries(x).reshape(result.shape),
                None if result.dtype.stored == float else result.dtype.stored,
            )
            for x, result in zip(tape._outputs, tape._results, strict=True)
            if not _is_large(x)
        ]

    def attach(self, arrays: list[Array]) -> list[Array]:
        """Every region as an array, by its number. The caller keeps them alive during the run."""
        addresses = [array.ctypes.data for array in arrays]
        for regions in self.regions:
            regions[FIRST_ARRAY:] = addresses
        return [self.arena, self.blocks[0], *arrays]


def _is_large(value: Value) -> bool:
    return value.size >= LARGE


def _aligned(size: int) -> Array:
    spacious = np.empty(size + WIDTH)
    return spacious[-spacious.ctypes.data % (8 * WIDTH) // 8 :][:size]


def _own_values(results: Sequence[Window]) -> list[Value]:
    """For each result, a value with just its entries. A large one is handed out, so is not shared."""
    values: dict[int, Value] = {}
    taken: set[Value] = set()
    for at, result in enumerate(results):
        value = result.value
        if not result.size:
            value = Value(CONSTANT, (), result.shape, result.dtype, np.empty(0))
        elif not result.is_whole or (_is_large(value) and (value in taken or not value.operands)):
            value = Value(Step.COPY, (result,), result.shape, result.dtype)
        values[at] = value
        taken.add(value)
    return list(values.values())
