"""The observer that turns the engine's events into a Trace."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tutor.core import backward
from tutor.core.callsite import user_site
from tutor.core.nodes import AccumulateGrad, Node, OpNode
from tutor.core.state import Observer
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain import notation
from tutor.explain.builder import TraceBuilder
from tutor.explain.replay import Replayer
from tutor.explain.snapshot import Snapshot
from tutor.explain.trace import Operation, Place, Share, Step, Trace, Untracked, Value
from tutor.explain.undo import Undo
from tutor.explain.usercode import UserCode
from tutor.ops import copies
from tutor.ops.op import Kind, Op


class _Recorded(NamedTuple):
    op: int
    values: dict[str, int]  # by operand name, and "result"
    at_corner: int


class Recorder(Observer):
    def __init__(self, *, leave_no_mark: bool) -> None:
        """With `leave_no_mark`, `finish` puts back every `.grad` and everything that was freed."""
        self.builder = TraceBuilder()
        self._code = UserCode(self.builder, self._known_value)
        self._replayer = Replayer()
        self._undo = Undo() if leave_no_mark else None
        # A typed formula is not Python code, and says for itself where it has got to.
        self.formula_place: Callable[[], Place] | None = None
        self._values: dict[Tensor, int] = {}
        self._recorded: dict[Node | None, _Recorded] = {}
        self._receivers: dict[Node, int] = {}  # the value whose gradient each node collects

    def finish(self) -> Trace:
        if self._undo:
            self._undo.restore()
        if self.formula_place is None:
            self._code.last_look()
        # Both point back at the recorder, which would keep the user's tensors and frames alive.
        del self._code, self.formula_place
        return self.builder.finish()

    # Values

    def value_of(self, tensor: Tensor) -> int:
        """The tensor's value in the trace. One from before the recording brings its history."""
        if tensor._grad_fn is not None and self._known_value(tensor) is None:
            # If the history is lost, the watched program must go on: the tensor is then an input.
            with suppress(InputError):
                self.adopt_history(tensor)
        value = self._known_value(tensor)
        # Compare numbers, not versions: an edit through .data or NumPy leaves no other sign.
        if value is None or not self.builder.values[value].numbers.matches(tensor._array):
            return self._new_value(tensor, replaces=value)
        if tensor._requires_grad:  # which may have been asked for after it was made
            self.builder.amend(value, requires_grad=True)
        self._values[tensor] = value
        return value

    def _known_value(self, tensor: Tensor) -> int | None:
        if tensor not in self._values and tensor._grad_fn in self._recorded:
            return self.builder.ops[self._recorded[tensor._grad_fn].op].output
        return self._values.get(tensor)

    def _new_value(self, tensor: Tensor, replaces: int | None = None) -> int:
        numbers, version = Snapshot.of(tensor._array), tensor._memory.version
        value = Value("", numbers, tensor.requires_grad, tensor.is_leaf, version, replaces)
        self._values[tensor] = self.builder.add_value(value)
        return self._values[tensor]

    def stands_for(self, tensor: Tensor, source: Tensor) -> None:
        before, value = self._values.get(tensor), self.value_of(source)
        self._values[tensor] = value
        if before is not None:
            self.builder.amend(
                value,
                numbers=Snapshot.of(tensor._array),
                is_leaf=tensor.is_leaf,
                version=tensor._memory.version,
                replaces=before,
            )

    def adopt_history(self, tensor: Tensor) -> Tensor:
        """Record the ops behind a finished tensor, and return a twin with a graph of its own."""
        history = self._replayer.replay(tensor)
        for position, (node, args, twin) in enumerate(history, 1):
            place = self._code.place(node.site)
            self._add_op(node.op, args, self._inputs(args), node.params, twin, place)
            self._recorded[node] = self._recorded[twin._grad_fn]
            # When one expression takes several ops, only the last result is assigned.
            if position == len(history) or history[position].node.site != node.site:
                self._code.name_from_assignment(self._values[twin], node.site)
        return self._replayer.twin(tensor)

    # The forward pass

    def op_ran(self, op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor) -> None:
        inputs = self._inputs(args)  # before the look for names, so that new ones can be named
        if self.formula_place is not None:
            self._add_op(op, args, inputs, params, result, self.formula_place())
            return
        self._code.look_for_names()
        place = self._code.place(user_site())
        self._add_op(op, args, inputs, params, result, place, self._code.scope())

    def _inputs(self, args: tuple[Any, ...]) -> dict[int, int]:
        """The value of each tensor among an op's arguments, by position."""
        return {i: self.value_of(arg) for i, arg in enumerate(args) if isinstance(arg, Tensor)}

    def _add_op(
        self,
        op: Op,
        args: tuple[Any, ...],
        inputs: dict[int, int],
        params: dict[str, Any],
        result: Tensor,
        place: Place | None,
        scope: tuple[str, ...] = (),
    ) -> None:
        terms = [
            notation.slot(inputs[i]) if i in inputs else notation.literal(arg)
            for i, arg in enumerate(args)
        ]
        output = self._new_value(result)
        named = dict(zip(op.operands, terms, strict=True), result=notation.slot(output))
        node = result.grad_fn
        saved = [named[name].text for name in named if node and name in (node.saved or ())]
        operation = Operation(
            name=op.name,
            inputs=tuple(inputs.values()),
            output=output,
            expression=notation.expression(op, args, terms, params, result).text,
            symbol=notation.symbol(op, args, terms, params, result),
            sentence=op.sentence,
            elementwise=op.kind is Kind.ELEMENTWISE,
            node=node.name() if node else None,
            untracked=None if node else _why_untracked(op, args, result),
            saved=tuple(dict.fromkeys(saved)),
            place=place,
            scope=scope,
        )
        position = self.builder.add_op(operation)
        if node:
            with np.errstate(invalid="ignore"):
                at_corner = int(op.corner.at(args[0]._array).sum()) if op.corner else 0
            values = {op.operands[i]: value for i, value in inputs.items()} | {"result": output}
            self._recorded[node] = _Recorded(position, values, at_corner)

    # The backward pass

    def grad_touched(self, tensor: Tensor) -> None:
        if self._undo:
            self._undo.lend_grad(tensor)

    def pass_began(self, output: Tensor, root: Node, seed: Tensor) -> None:
        self._receivers = {root: self.value_of(output)}
        self.builder.begin_pass(self._receivers[root], Snapshot.of(seed._array))
        if self.formula_place is None:
            self._code.look_for_names()

    def node_ran(self, step: backward.Step) -> None:
        node = step.node
        if self._undo:
            self._undo.before_step(node)
        if isinstance(node, AccumulateGrad):
            self.builder.add_step(self._leaf_step(node, step.grad))
        elif isinstance(node, OpNode) and node in self._recorded:
            self.builder.add_step(self._op_step(node, step))
        elif node in self._receivers:
            grad = Snapshot.of(step.grad._array)
            self.builder.add_step(Step(node.name(), None, self._receivers[node], grad))
        if not step.totals:
            self.builder.end_pass()

    def _leaf_step(self, node: AccumulateGrad, grad: Tensor) -> Step:
        leaf = node.variable
        before = leaf._grad
        after = grad if before is None else before + grad
        return Step(
            node="AccumulateGrad",
            op=None,
            value=self._receivers[node] if node in self._receivers else self.value_of(leaf),
            grad=Snapshot.of(grad._array),
            grad_before=None if before is None else Snapshot.of(before._array),
            grad_after=Snapshot.of(after._array, whole=True) if leaf.requires_grad else None,
        )

    def _as_saved(self, value: int, saved: Tensor) -> int:
        """What a rule will really read, which after an edit through .data is not what was saved."""
        if self.builder.values[value].numbers.matches(saved._array):
            return value
        latest = self._values.get(saved, value)
        if self.builder.values[latest].numbers.matches(saved._array):
            return latest
        return self._new_value(saved, replaces=value)

    def _op_step(self, node: OpNode, step: backward.Step) -> Step:
        recorded = self._recorded[node]
        op = self.builder.ops[recorded.op]
        terms = {
            name: notation.slot(self._as_saved(recorded.values[name], saved))
            for name, (saved, _) in (node.saved or {}).items()
            if isinstance(saved, Tensor)
        }
        shares = []
        for operand, (edge, amount) in enumerate(zip(node.edges, step.shares, strict=True)):
            if edge is None or amount is None:
                continue
            # Numbers are operands but not inputs, and a number in front leaves one input.
            position = min(operand, len(op.inputs) - 1)
            receiver = op.inputs[position]
            if edge in self._recorded:
                receiver = self.builder.ops[self._recorded[edge].op].output
            share = Share(
                position=position,
                value=self._receivers.setdefault(edge, receiver),
                formula=notation.rule_formula(node, operand, edge, step.grad, terms),
                amount=Snapshot.of(amount._array),
                total=Snapshot.of(step.totals[edge]._array),
                broadcast=op.elementwise and math.prod(edge.shape) != math.prod(node.shape),
            )
            shares.append(share)
        return Step(
            node=node.name(),
            op=recorded.op,
            value=op.output,
            grad=Snapshot.of(step.grad._array),
            shares=tuple(shares),
            corner=node.op.corner.kind if node.op.corner and recorded.at_corner else None,
            at_corner=recorded.at_corner,
        )


def _why_untracked(op: Op, args: tuple[Any, ...], result: Tensor) -> Untracked:
    if not any(isinstance(arg, Tensor) and arg.requires_grad for arg in args):
        return "constant"
    if not result.dtype.is_floating_point:
        return "bool" if result.dtype.name == "bool" else "integer"
    return "detach" if op is copies.DETACH else "no_grad"
