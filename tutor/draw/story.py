"""One backward pass of a trace, with the forward ops that lead to it, indexed for telling.

Steps are numbered from the turn. Step 0 sets the result's own gradient, steps 1, 2, … are the
backward nodes, and the forward pass counts up to the turn with negative numbers.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from tutor.errors import InputError
from tutor.explain.builder import numbered, stem_of
from tutor.explain.trace import Share, Step, Trace

MAX_OPS = 400  # the picture is long past readable at this size


class Arrival(NamedTuple):
    number: int  # of the step
    step: Step
    share: Share


class Story:
    def __init__(self, trace: Trace, pass_index: int = 0) -> None:
        if not (trace.values or trace.error):
            raise InputError(
                "The trace is empty. Draw it after the `with recording()` block has ended, and "
                "compute with tutor tensors inside the block."
            )
        if not 0 <= pass_index < max(1, len(trace.passes)):
            raise InputError(
                f"There is no pass {pass_index}: the trace has {len(trace.passes)}, counted from 0."
            )
        self.trace = self.recorded = trace
        self.backward = trace.passes[pass_index] if trace.passes else None
        self.steps = self.backward.steps if self.backward else ()
        self.ops = self._ops(pass_index)
        if len(self.ops) > MAX_OPS:
            raise InputError(
                f"This graph has {len(self.ops):,} ops, and a picture can show {MAX_OPS}. Record a "
                "smaller part, or use tensors in place of many single numbers."
            )
        self.first, self.last = -len(self.ops) - 1, len(self.steps)

        self.computed_at = {op: n for n, op in enumerate(self.ops, self.first + 1)}
        self.producer = {value: op for op in self.ops for value in trace.ops[op].outputs}
        self.seeds = {seed.value: seed for seed in self.backward.seeds} if self.backward else {}
        self.returned = {x.value: x for x in self.backward.returned} if self.backward else {}
        self.runs_at = {v: n for n, step in enumerate(self.steps, 1) for v in self.served(step)}
        # The finished gradient of each value that got one.
        self.gradients = self.returned | {x.value: x for step in self.steps for x in step.incoming}
        self.arrivals: dict[int, list[Arrival]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            for share in step.shares:
                self.arrivals[share.value].append(Arrival(number, step, share))
        # The steps that each value has to wait for, whether they hand it a share or None.
        self.debts: dict[int, list[int]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            for value in (*(share.value for share in step.shares), *step.passed_none):
                self.debts[value].append(number)
        self.values = self._values(pass_index)
        if pass_index:
            self.trace = self._renumbered()
        # The leaves and intermediates that gradient could have reached, and did not.
        edited = {trace.values[value].replaces for value in self.values}
        self.missed = [
            value
            for value in self.values
            if trace.values[value].requires_grad
            and not (value in self.gradients or value in self.arrivals or value in edited)
            and (trace.values[value].is_leaf or trace.values[value].replaces is None)
        ]

    def served(self, step: Step) -> tuple[int, ...]:
        """The values whose gradients a step's node takes."""
        return (step.value,) if step.op is None else self.trace.ops[step.op].outputs

    def _ops(self, pass_index: int) -> list[int]:
        """The first pass shows all that ran. A later one leaves out the updates between passes."""
        trace = self.trace
        if self.backward is None:
            return list(range(len(trace.ops)))
        wanted = {*(seed.value for seed in self.backward.seeds), *(s.value for s in self.steps)}
        ops = []
        for index in reversed(range(self.backward.ops_before)):
            op = trace.ops[index]
            made = trace.values[op.outputs[0]]
            is_parameter = made.is_leaf and made.requires_grad
            is_wanted = not wanted.isdisjoint(op.outputs)
            if pass_index == 0:
                # An edited view gets a new history whether or not anything goes on to use it.
                is_shown = is_wanted or op.name != "part"
            else:
                is_shown = is_wanted and not is_parameter
            if is_shown:
                ops.append(index)
                wanted.update(op.inputs)
        return ops[::-1]

    def _values(self, pass_index: int) -> list[int]:
        def touched(ops: list[int] | range) -> set[int]:
            return {
                v for op in ops for v in (*self.trace.ops[op].inputs, *self.trace.ops[op].outputs)
            }

        shown = touched(self.ops) | set(self.runs_at) | set(self.arrivals) | set(self.seeds)
        if pass_index == 0:  # an input that nothing uses is worth seeing
            inputs = {i for i, value in enumerate(self.trace.values) if value.replaces is None}
            shown |= inputs - touched(range(len(self.trace.ops)))
        return sorted(shown)

    def _renumbered(self) -> Trace:
        """In the picture of one round of a loop, loss₃₇ is just loss."""
        values = list(self.trace.values)
        names = numbered([stem_of(values[value].name) for value in self.values])
        for value, name in zip(self.values, names, strict=True):
            values[value] = replace(values[value], name=name)
        return replace(self.trace, values=tuple(values))

    def check_step(self, step: int) -> int:
        if (
            isinstance(step, bool)
            or not isinstance(step, int)
            or not self.first <= step <= self.last
        ):
            raise InputError(
                f"There is no step {step!r}. The backward pass is steps 0 to {self.last}, and the "
                f"forward pass is steps {self.first} to -1."
            )
        return step

    def name(self, value: int) -> str:
        return self.trace.values[value].name

    def ready_at(self, value: int) -> int:
        """The step that delivers the last share of a value's gradient."""
        return max(self.debts.get(value, [0]))
