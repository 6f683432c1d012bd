"""The observer that turns the engine's events into a Trace."""

from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

from tutor.autograd.function_node import FunctionNode
from tutor.core import backward
from tutor.core.callsite import user_site
from tutor.core.nodes import Edge, Node
from tutor.core.state import Observer
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain import notation, readings
from tutor.explain.builder import TraceBuilder
from tutor.explain.pass_recorder import PassRecorder, Recorded
from tutor.explain.replay import Replayer
from tutor.explain.snapshot import Snapshot
from tutor.explain.trace import (
    Call,
    Operation,
    Place,
    Trace,
    Value,
)
from tutor.explain.undo import Undo
from tutor.explain.usercode import UserCode
from tutor.ops.op import Kind, Op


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
        self._recorded: dict[Node | None, Recorded] = {}
        self._pass: PassRecorder | None = None

    def finish(self) -> Trace:
        if self._undo:
            self._undo.restore()
        if self.formula_place is None:
            self._code.last_look()
        # These point back at the recorder, which would keep the user's tensors and frames alive.
        del self._code, self._pass, self.formula_place
        return self.builder.finish()

    # Values

    def value_of(self, tensor: Tensor) -> int:
        """The tensor's value in the trace. One from before the recording brings its history."""
        tensor = tensor._innermost()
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
        tensor = tensor._innermost()
        if tensor not in self._values and tensor._grad_fn in self._recorded:
            return self._recorded[tensor._grad_fn].outputs.get(tensor._output_nr)
        return self._values.get(tensor)

    def _new_value(self, tensor: Tensor, replaces: int | None = None) -> int:
        # The fields, since asking a view for is_leaf can change the graph.
        flags = tensor._requires_grad, tensor._grad_fn is None
        value = Value("", Snapshot.of(tensor._array), *flags, tensor._version, replaces)
        self._values[tensor] = self.builder.add_value(value)
        return self._values[tensor]

    def stands_for(self, tensor: Tensor, source: Tensor) -> None:
        before, value = self._values.get(tensor), self.value_of(source)
        self._values[tensor] = value
        if before is not None and before < value:
            self.builder.amend(
                value,
                numbers=Snapshot.of(tensor._array),
                is_leaf=tensor._grad_fn is None,
                version=tensor._version,
                replaces=before,
            )

    def adopt_history(self, tensor: Tensor) -> Tensor:
        """Record the ops behind a finished tensor, and return a twin with a graph of its own."""
        history = self._replayer.replay(tensor)
        for position, (node, args, twins) in enumerate(history, 1):
            assert node.site is not None
            place = self._code.place(node.site)
            self._add_op(node.op, args, self._inputs(args), node.params, twins, place)
            self._recorded[node] = self._recorded[readings.node_of(twins)]
            # When one expression takes several ops, only the last result is assigned.
            if position == len(history) or history[position].node.site != node.site:
                self._code.name_from_assignment([self._values[each] for each in twins], node.site)
        return self._replayer.twin(tensor)

    # The forward pass

    def op_ran(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], results: tuple[Tensor, ...]
    ) -> None:
        inputs = self._inputs(args)  # before the look for names, so that new ones can be named
        if self.formula_place is not None:
            self._add_op(op, args, inputs, params, results, self.formula_place())
            return
        self._code.look_for_names()
        place = self._code.place(user_site())
        self._add_op(op, args, inputs, params, results, place, self._code.scope())

    def _inputs(self, args: tuple[Any, ...]) -> dict[int, int]:
        """The value of each tensor among an op's arguments, by position."""
        return {i: self.value_of(arg) for i, arg in enumerate(args) if isinstance(arg, Tensor)}

    def _add_op(
        self,
        op: Op,
        args: tuple[Any, ...],
        inputs: dict[int, int],
        params: dict[str, Any],
        results: tuple[Tensor, ...],
        place: Place | None,
        scope: tuple[str, ...] = (),
    ) -> None:
        terms = [
            notation.slot(inputs[i]) if i in inputs else notation.literal(arg)
            for i, arg in enumerate(args)
        ]
        made = {result: self._new_value(result, self._values.get(result)) for result in results}
        outputs = {each._output_nr: value for each, value in made.items() if each._grad_fn}
        names = [*op.operands, *(f"{op.rest}{i}" for i in range(len(args)))]
        named = {names[position]: value for position, value in inputs.items()}
        named |= {f"result{number}": value for number, value in outputs.items()}
        named["result"] = made[results[0]]

        node = readings.node_of(results)
        texts = dict(zip(names, terms, strict=False)) | {
            k: notation.slot(v) for k, v in named.items()
        }
        saved = list(node.saved or ()) if node else []
        use = notation.Use.of(op, args, terms, params, results[0])
        operation = Operation(
            name=op.name,
            inputs=tuple(inputs.values()),
            outputs=tuple(made.values()),
            expression=use.expression().text,
            symbol=use.symbol(),
            sentence=op.sentence,
            elementwise=Kind.ELEMENTWISE in op.kind,
            custom=isinstance(node, FunctionNode),
            node=type(node.shown()).__name__ if node else None,
            untracked=None if node else readings.why_untracked(op, args, results[0]),
            saved=readings.saved_texts(saved, texts),
            place=place,
            scope=scope,
        )
        position = self.builder.add_op(operation)
        if node:
            corner = readings.corner(op, args, params, results[0])
            self._recorded[node] = Recorded(position, operation, inputs, outputs, named, corner)

    # The backward pass

    def grad_touched(self, tensor: Tensor) -> None:
        if self._undo:
            self._undo.lend_grad(tensor)

    def pass_began(self, seeds: list[backward.Seed], nodes: Container[Node], call: Call) -> None:
        self._pass = PassRecorder(nodes, self._recorded, self.value_of, self._as_saved)
        self.builder.begin_pass(self._pass.start(seeds), call)
        if self._undo:
            self._undo.before_pass(seeds)
        if self.formula_place is None:
            self._code.look_for_names()

    def node_ran(self, step: backward.Step) -> None:
        if self._undo:
            self._undo.before_step(step.node)
        if self._pass and (recorded := self._pass.step(step)):
            self.builder.add_step(recorded)

    def pass_ended(self, returned: dict[Edge, Tensor]) -> None:
        if self._pass:
            self.builder.end_pass(self._pass.end(returned))

    def _as_saved(self, value: int, saved: Tensor) -> int:
        """What a rule will really read, which after an edit through .data is not what was saved."""
        if self.builder.values[value].numbers.matches(saved._array):
            return value
        latest = self._values.get(saved, value)
        if self.builder.values[latest].numbers.matches(saved._array):
            return latest
        return self._new_value(saved, replaces=value)
