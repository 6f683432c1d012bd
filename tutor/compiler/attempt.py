"""Tracing one call. It ends with a Program, or with the eager result and the reason for it."""

from __future__ import annotations

import gc
import operator
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from tutor.compiler.arguments import Call, contents, tensor_names
from tutor.compiler.guards import Guards
from tutor.compiler.program import Program
from tutor.compiler.tracer import AssumptionFailed, Tracer
from tutor.compiler.values import CannotHold
from tutor.core.callsite import site_text
from tutor.core.tensor import Tensor
from tutor.func import trees
from tutor.func.trees import Tree

LEAKS = "it stores one of its tensors outside itself; return the tensor, or make it before the call"
DRAWS = "it draws random numbers from Python or NumPy; draw them outside, and pass them in"


class Attempt(NamedTuple):
    program: Program | None
    guards: Guards
    reason: str = ""  # why later calls must run eagerly
    where: str = ""
    output: tuple[Any] | None = None  # of this call, if it has run eagerly to its end


@contextmanager
def _no_collection() -> Iterator[None]:
    """A long trace makes millions of objects, and searching them for cycles doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collection()
def attempt(
    function: Callable[..., Any],
    name: str,
    call: Call,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Attempt:
    roots = [function, *call.others]
    guards, tracer, draws = Guards(roots), Tracer(), _random_state()
    try:
        call.check()
    except CannotHold as refusal:
        return Attempt(None, guards, str(refusal))
    names = tensor_names(function, args, kwargs)
    given = args, kwargs
    copies = trees.mapped(
        lambda x: tracer.twin(x, next(names)) if isinstance(x, Tensor) else x, given
    )
    containers = _Containers(given, copies, tracer)

    try:
        with tracer:
            output = function(*copies[0], **copies[1])
            if containers.have_changed():
                reason = "it changes a list or dict among its arguments; return a new one"
            elif not guards.hold():
                reason, roots = f"it rebinds or changes {guards.first_changed()}", []
            else:
                reason = DRAWS if draws != _random_state() else ""
            if not (reason or tracer.reason):
                try:
                    program = Program(name, tracer, output)
                except CannotHold as refusal:
                    reason = str(refusal)
    except Exception:
        with suppress(AssumptionFailed):
            tracer.give_up("it has raised an error")
        containers.hand_back()
        raise
    guards = Guards(roots, tracer.tensors)
    if reason or tracer.reason:
        tracer.give_up(reason)
        containers.hand_back()
        where = site_text(tracer.site) if tracer.site else ""
        return Attempt(None, guards, tracer.reason, where, (containers.original(output),))

    for tensor, entry in zip(tracer.tensors, tracer.inputs, strict=True):
        entry.value.detail = entry.value.detail or guards.names.get(id(tensor), "")
    del output, copies, containers
    if tracer.has_leaked():
        tracer.give_up(LEAKS)
        return Attempt(None, guards, LEAKS, "", program(call.tensors))
    return Attempt(program, guards)


class _Containers:
    """The function gets copies of its lists and dicts. What it does to them must not be lost."""

    def __init__(self, given: Tree, copies: Tree, tracer: Tracer) -> None:
        self._before = contents(copies)
        self._originals = {
            id(copy): original
            for (copy, _), (original, _) in zip(self._before, contents(given), strict=True)
        }
        self._originals |= {id(x()): y for x, y in zip(tracer.twins, tracer.tensors, strict=True)}

    def _changed(self) -> list[Any]:
        pairs = ((copy, held, contents(copy)[0][1]) for copy, held in self._before)
        return [
            copy
            for copy, held, now in pairs
            if len(held) != len(now) or not all(map(operator.is_, held, now))
        ]

    def have_changed(self) -> bool:
        return bool(self._changed())

    def original(self, tree: Tree) -> Tree:
        if id(tree) in self._originals:
            return self._originals[id(tree)]
        return tuple(map(self.original, tree)) if type(tree) is tuple else tree

    def hand_back(self) -> None:
        for copy in self._changed():
            original = self._originals[id(copy)]
            if isinstance(copy, dict):
                original.clear()
                original.update({key: self.original(item) for key, item in copy.items()})
            else:
                original[:] = map(self.original, copy)


def _random_state() -> tuple[Any, ...]:
    _, keys, *rest = np.random.get_state()
    return random.getstate(), np.asarray(keys).tobytes(), *rest
