"""The one graph node of a compiled call, and its compiled backward.

The backward tape computes again whatever it needs of the forward pass, so the node keeps only the
inputs. It is made on first use, for just the results that have a gradient: zeros for the others
would turn an infinite slope into NaN.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from tutor import errors
from tutor.compiler.history import History
from tutor.compiler.tape import Tape
from tutor.compiler.tracer import Tracer
from tutor.compiler.values import LARGE, CannotHold, Input
from tutor.core import anomaly
from tutor.core.nodes import Grads, Node, OpNode, keep
from tutor.core.state import state
from tutor.core.tensor import Tensor
from tutor.kernels.jit import Array
from tutor.ops.op import Op

NAME = "CompiledFunctionBackward"


@cache
def op_for(name: str) -> Op:
    return Op(
        name=name,
        operands=(),
        rest="inputs",
        node=NAME,
        rules=(lambda grad: grad,),  # gives each input an edge; the node never runs it
        template="{name}({inputs})",
        symbol="{name}",
        sentence="a compiled function is one node, which runs the rules of all its ops at once",
    )


class BackwardTape(NamedTuple):
    tape: Tape
    receivers: list[int]  # the input that each result is the share of
    read: set[int]  # the inputs that it computes from


class Backward:
    """What all the nodes of one traced function share."""

    def __init__(self, history: History, inputs: list[Input]) -> None:
        self.history, self.inputs = history, inputs
        self._tapes: dict[tuple[Any, ...], BackwardTape | None] = {}

    def tape(self, grads: Grads, due: tuple[bool, ...]) -> BackwardTape | None:
        """None if a rule needs something that a tape cannot hold."""
        key = due, *(None if grad is None else grad._array.strides for grad in grads)
        if key not in self._tapes:
            try:
                self._tapes[key] = self._traced(grads, due)
            except CannotHold:
                self._tapes[key] = None
        return self._tapes[key]

    def _traced(self, grads: Grads, due: tuple[bool, ...]) -> BackwardTape:
        windows = self.history.windows
        tracer = Tracer(self.inputs, can_resume=False)
        seeds = [None if x is None else tracer.twin(Tensor._wrap(x._array), "grad") for x in grads]
        with tracer:
            shares = self.history.pull_back(lambda at: tracer.placeholder(windows[at]), seeds, due)
            results = {at: tracer.window(x) for at, x in enumerate(shares) if x is not None}
        tape = Tape(tracer.inputs, list(results.values()), tracer.graph.checks)
        return BackwardTape(tape, list(results), {at for at, _ in tape._inputs})

    @cached_property
    def saved_values(self) -> Tape:
        return Tape(self.inputs, self.history.windows, ())


class CompiledNode(OpNode):
    __slots__ = ("arrays", "backward", "call", "large")

    backward: Backward
    call: Callable[[Sequence[Tensor]], tuple[Tensor, ...]]

    def keep_inputs(self, inputs: Sequence[Tensor]) -> None:
        """A small one is copied. A large one must stay as it is, like any saved tensor."""
        self.saved = {str(at): keep(inputs[at]) for at in self.backward.history.saved_inputs}
        self.arrays: list[Array] = []
        self.large: dict[int, tuple[Tensor, int]] = {}
        for at, tensor in enumerate(inputs):
            if tensor._array.size < LARGE:
                self.arrays.append(tensor._array.copy())
            else:
                self.arrays.append(tensor._array)
                self.large[at] = tensor, tensor._memory.version

    def shares(self, grads: Grads, wanted: Container[Node]) -> Grads:
        if self.saved is None:
            raise errors.graph_freed(NAME)
        for name in self.saved:
            self.recall(name)
        due = tuple([edge is not None and edge[0] in wanted for edge in self.edges])
        given = [grad for grad in grads if grad is not None]
        is_plain = not (state.grad_enabled or anomaly.settings.enabled)
        if is_plain and all(grad._level is None for grad in given):
            compiled = self.backward.tape(grads, due)
            if compiled is not None:
                self._check_unedited(compiled.read)
                results = compiled.tape._run([*self.arrays, *(grad._array for grad in given)])
                if results is not None:
                    shares: Grads = [None] * len(due)
                    for at, result in zip(compiled.receivers, results, strict=True):
                        shares[at] = Tensor._wrap(result)
                    return shares
        return self._eager_shares(grads, due)

    def _eager_shares(self, grads: Grads, due: tuple[bool, ...]) -> Grads:
        """Op by op, as a second derivative or a transform needs it."""
        tape = self.backward.saved_values
        self._check_unedited({at for at, _ in tape._inputs})
        saved = tape._run(self.arrays)
        assert saved is not None  # the forward tape has passed the same checks
        edges = self.edges if state.grad_enabled else None
        return self.backward.history.pull_back(saved.__getitem__, grads, due, edges)

    def _check_unedited(self, read: set[int]) -> None:
        for at, (tensor, version) in self.large.items():
            if at in read and tensor._memory.version != version:
                raise self.edited(tensor, version)

    def finish(self, grads: Grads, retain_graph: bool) -> None:
        super().finish(grads, retain_graph)
        if not retain_graph and self.backward.history.saves:
            self.saved, self.arrays, self.large = None, [], {}

    def again(self, args: tuple[Any, ...]) -> tuple[Tensor, ...]:
        return self.call(args)
