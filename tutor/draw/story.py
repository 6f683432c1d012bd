"""One backward pass of a trace, with the forward ops that lead to it, indexed for telling.

Steps are numbered from the turn. Step 0 sets the result's own gradient, steps 1, 2, … are the
backward nodes, and the forward pass counts up to the turn with negative numbers.

A forward-mode pass has no turn. Step 0 is the inputs, steps 1, 2, … are the ops, and one more
sums up.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tutor.draw.gradient_names import differentiated, fits_as_name, gradient_name
from tutor.draw.options import Options
from tutor.draw.richtext import short
from tutor.draw.waiting import Queue, queues
from tutor.errors import InputError
from tutor.explain.names import numbered, stem_of
from tutor.explain.recorders.builder import MAX_OPS, OVERFLOWED
from tutor.explain.trace import Check, Finding, Maker, Operation, Share, Step, Trace
from tutor.explain.zeros import which_zero

SMALL = 40  # ops


class Arrival(NamedTuple):
    number: int  # of the step
    step: Step
    share: Share


class Sequel(NamedTuple):
    number: int  # of the pass
    ops: dict[Maker, list[int]]  # that it goes through


def page_count(trace: Trace) -> int:
    """There is a picture for each pass, and one more if something went wrong after the last."""
    has_failed = trace.error and not (trace.passes and trace.passes[-1].error == trace.error)
    has_ending = has_failed or any(each.pass_index is None for each in trace.findings)
    return len(trace.passes) + bool(has_ending or not trace.passes)


def page_of(trace: Trace, finding: Finding) -> int:
    return len(trace.passes) if finding.pass_index is None else finding.pass_index


class Story:
    def __init__(self, trace: Trace, pass_index: int = 0, options: Options | None = None) -> None:
        if not (trace.values or trace.error):
            raise InputError(
                "The trace is empty. Draw it after the `with recording()` block has ended, and "
                "compute with tensors inside the block. Import PyTorch before it, not in it."
            )
        if pass_index not in range(page_count(trace)) or isinstance(pass_index, bool | float):
            raise InputError(
                f"There is no pass {pass_index!r}: the trace has {len(trace.passes)}, "
                "counted from 0."
            )
        self.trace = self.recorded = trace
        self.options = options or Options()
        self.pass_index = pass_index
        self._asked = asked = trace.passes[pass_index] if pass_index < len(trace.passes) else None
        self.sweep = asked if asked and asked.direction == "forward" else None
        self.backward = asked if asked and asked.seeds and not self.sweep else None
        self.is_refused = asked is not (self.backward or self.sweep)
        self.error = asked.error if asked else trace.error
        self.steps = self.backward.steps if self.backward else ()
        self.findings = [x for x in trace.findings if page_of(trace, x) == pass_index]
        self.ops = [push.op for push in self.sweep.pushes] if self.sweep else self._ops()
        self.first, self.last = -len(self.ops) - 1, len(self.steps)
        if self.sweep:
            self.first, self.last = 0, len(self.ops) + self.sweep.finished

        self.computed_at = {op: n for n, op in enumerate(self.ops, self.first + 1)}
        self.producer = {value: op for op in self.ops for value in trace.ops[op].outputs}
        self.seeds = {seed.value: seed for seed in self.backward.seeds} if self.backward else {}
        self.returned = {x.value: x for x in self.backward.returned} if self.backward else {}
        self.runs_at = {v: n for n, step in enumerate(self.steps, 1) for v in self.served(step)}
        # The finished gradient of each value that got one.
        self.gradients = self.returned | {x.value: x for step in self.steps for x in step.incoming}
        self.tangents = {x.value: x.numbers for x in self.sweep.seeds} if self.sweep else {}
        for push in self.sweep.pushes if self.sweep else ():
            self.tangents |= {each.value: each.numbers for each in push.tangents}
        self.arrivals: dict[int, list[Arrival]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            for share in step.shares:
                self.arrivals[share.value].append(Arrival(number, step, share))
        # The steps that each value has to wait for, whether they hand it a share or None.
        self.debts: dict[int, list[int]] = defaultdict(list)
        for number, step in enumerate(self.steps, 1):
            for value in (*(share.value for share in step.shares), *step.passed_none):
                self.debts[value].append(number)
        self.values = self._values()
        self._refuse_if_cut_short()
        self.tops: dict[int, str] = {}  # what each pass differentiates, by its number
        self.meanings: dict[int, str] = {}  # of values that are gradients, such as ∂y/∂x
        self._choose_names()
        # The leaves and intermediates that gradient could have reached, and did not.
        edited = {trace.values[value].replaces for value in self.values}
        self.missed = [
            value
            for value in self.values
            if trace.values[value].requires_grad
            and not (value in self.gradients or value in self.arrivals or value in edited)
            and (trace.values[value].is_leaf or trace.values[value].replaces is None)
        ]

    def _refuse_if_cut_short(self) -> None:
        """A graph without its first ops would seem to start midway, apart from its leaves."""
        sources = (self.trace.values[x] for x in self.values if x not in self.producer)
        if OVERFLOWED in self.trace.caveats and not all(each.is_leaf for each in sources):
            raise InputError(
                f"This graph cannot be drawn: the recording went past its limit of {MAX_OPS:,} "
                "ops, and lacks the first ones. Record fewer rounds of the loop, or use tensors "
                "in place of many single numbers."
            )

    @cached_property
    def names(self) -> set[str]:
        return {value.name for value in self.trace.values}

    @cached_property
    def users(self) -> dict[int, list[Operation]]:
        """The ops of the picture that read each value."""
        found = defaultdict(list)
        for op in map(self.trace.ops.__getitem__, self.ops):
            for value in dict.fromkeys(op.inputs):
                found[value].append(op)
        return found

    @cached_property
    def waits_for(self) -> list[list[int]]:
        """For each step, the steps that have to come before it, in order."""
        return [
            sorted(x for value in self.served(step) for x in self.debts.get(value, ()) if x < n)
            for n, step in enumerate(self.steps, 1)
        ]

    @cached_property
    def queues(self) -> list[Queue]:
        return queues(self.waits_for)

    @cached_property
    def checks(self) -> dict[int | None, list[Check]]:
        """Those of this pass, by their op."""
        found: dict[int | None, list[Check]] = defaultdict(list)
        for check in self.trace.checks:
            if self.backward and check.pass_number == self.backward.number:
                found[check.op].append(check)
        return found

    @cached_property
    def makers(self) -> dict[int, dict[str, set[Maker]]]:
        """What ran the picture's ops under create_graph, by pass and by the name of the node."""
        found: dict[int, dict[str, set[Maker]]] = {}
        for op in self.ops:
            if maker := self.trace.ops[op].maker:
                found.setdefault(maker.pass_number, {}).setdefault(maker.node, set()).add(maker)
        return found

    @cached_property
    def sequel(self) -> Sequel | None:
        """The first later pass that goes through ops which this one ran."""
        if not (self.backward and self.backward.create_graph):
            return None
        for later in self.trace.passes[self.pass_index + 1 :]:
            own = defaultdict(list)
            for op in sorted(step.op for step in later.steps if step.op is not None):
                maker = self.trace.ops[op].maker
                if maker and maker.pass_number == self.backward.number:
                    own[maker].append(op)
            if own:
                return Sequel(later.number, own)
        return None

    @cached_property
    def mover(self) -> str:
        """If a sweep moves just one real number, at speed 1: its name, such as x or x[2]."""
        moving = [x for x in self.sweep.seeds if not x.numbers.is_zero] if self.sweep else []
        moving = [each for each in moving if each.numbers.size]
        if len(moving) != 1:
            return ""
        name, tangent = short(self.name(moving[0].value)), moving[0].numbers
        if tangent.summarised or tangent.is_complex:
            return ""
        if tangent.size - tangent.zeros != 1 or tangent.entries.sum() != 1:
            return ""
        index = np.argwhere(tangent.entries)[0]
        return f"{name}[{', '.join(map(str, index))}]" if tangent.shape else name

    def served(self, step: Step) -> tuple[int, ...]:
        """The values whose gradients a step's node takes."""
        return (step.value,) if step.op is None else self.trace.ops[step.op].outputs

    def which_zero(self, value: int) -> str | None:
        return which_zero(self.trace, self.arrivals.get(value, ()))

    def _subjects(self) -> set[int]:
        """The values that the picture is about."""
        found = {step.value for step in self.steps}
        found |= {*self._asked.outputs, *self._asked.inputs} if self._asked else set()
        found |= set(self.error.values if self.error else ())
        for finding in self.findings:
            found |= {*finding.values, *(self.trace.ops[op].outputs[0] for op in finding.ops)}
        return found

    def _ops(self) -> list[int]:
        """A small first picture has all that ran. Otherwise, only what leads to its subjects."""
        trace, index = self.trace, self.pass_index
        start = trace.passes[index - 1].ops_before if index else 0
        end = self._asked.ops_before if self._asked else len(trace.ops)
        is_small = end - start <= SMALL
        subjects = self._subjects()
        shows_all = not index and (is_small or not subjects)
        wanted, tracked, ops = set(subjects), set(subjects), []
        singled_out = {op for finding in self.findings for op in finding.ops}
        from_data = set() if is_small else self._from_data_alone()
        for at in reversed(range(max([end, *(op + 1 for op in singled_out)]))):
            op = trace.ops[at]
            made = trace.values[op.outputs[0]]
            is_update = made.is_leaf and made.requires_grad and index > 0
            is_wanted = not wanted.isdisjoint(op.outputs)
            is_tracked = bool(op.node) and not tracked.isdisjoint(op.outputs)
            if at in singled_out or is_tracked:
                is_shown = True
            elif shows_all:
                # An edited view gets a new history whether or not anything goes on to use it.
                is_shown = at < end and (is_wanted or op.name != "part")
            else:
                is_shown = is_wanted and start <= at and not is_update and at not in from_data
            if is_shown:
                ops.append(at)
                wanted.update(op.inputs)
                tracked.update(op.inputs if is_tracked else ())
        return ops[::-1]

    def _from_data_alone(self) -> set[int]:
        """The ops that only prepare data. Once it has reached the model, it is followed."""
        trace, found = self.trace, {}
        carriers = {i for i, value in enumerate(trace.values) if value.requires_grad}
        followed: set[int] = set()
        for index, op in enumerate(trace.ops):
            if carriers.isdisjoint(op.inputs):
                found[index] = op
            else:
                carriers.update(op.outputs)
                followed.update(op.inputs)
        in_module: set[int | None] = set()
        for index, call in enumerate(trace.invocations):
            if call.kind == "module" or call.parent in in_module:
                in_module.add(index)
        for index, op in list(found.items()):
            if op.within in in_module or not followed.isdisjoint(op.inputs):
                followed.update(op.outputs)
                del found[index]
        return set(found)

    def _values(self) -> list[int]:
        def touched(ops: list[int] | range) -> set[int]:
            return {
                v for op in ops for v in (*self.trace.ops[op].inputs, *self.trace.ops[op].outputs)
            }

        if self.sweep:
            results = self.sweep.outputs if self.sweep.finished else ()
            return sorted({*touched(self.ops), *self.sweep.inputs, *results})
        shown = touched(self.ops) | set(self.runs_at) | set(self.arrivals) | self._subjects()
        if self.pass_index == 0:  # an input that nothing uses is worth seeing
            values = enumerate(self.trace.values)
            inputs = {i for i, value in values if value.replaces is None and not value.origin}
            if self._asked and self.trace.events:
                inputs = {each for each in inputs if each < max(self._asked.outputs)}
            shown |= inputs - touched(range(len(self.trace.ops)))
        return sorted(shown)

    def _choose_names(self) -> None:
        """In the picture of one round of a loop, loss₃₇ is just loss. A gradient is ∂y/∂x."""
        values, ops = self.trace.values, self.trace.ops
        meanings = {index: x for index in self.values if (x := values[index].meaning)}
        makers = [maker for op in self.ops if (maker := ops[op].maker)]
        numbers = {x.pass_number for x in meanings.values()} | {x.pass_number for x in makers}
        earlier = [x for x in self.trace.passes[: self.pass_index] if x.number in numbers]
        # What those passes speak of keeps the name that it has in their pictures.
        spoken_of = {x.of for x in meanings.values()} | {x.value for x in makers}
        spoken_of |= {step.value for each in earlier for step in each.steps}
        spoken_of |= {seed.value for each in earlier for seed in each.seeds}
        stems = {x: stem_of(values[x].name) for x in sorted({*self.values, *spoken_of})}
        nameless = [x for x in meanings if not values[x].variable and x not in spoken_of]
        for index in nameless:
            is_default = stems[index] in ("", "f")
            stems[index] = "g" if index in self.seeds and is_default else stems[index]
        names = {index: values[index].name for index in stems}
        if self.pass_index:
            names = dict(zip(stems, numbered(list(stems.values())), strict=True))

        passes = [each for each in (*earlier, self.backward) if each and each.seeds]
        self.tops = {each.number: differentiated(self.trace, each, names) for each in passes}
        self.meanings = {at: gradient_name(x, self.tops, names) for at, x in meanings.items()}
        taken = set(names.values())
        for index in nameless:
            text = self.meanings[index]
            is_whole = meanings[index].kind != "share" and index not in self.seeds
            if is_whole and fits_as_name(text) and text not in taken:
                names[index], stems[index] = text, text
                taken.add(text)
        if self.pass_index:  # again, to close the gaps in v₁, v₂, …
            names = dict(zip(stems, numbered(list(stems.values())), strict=True))
            renamed = (replace(x, name=names[i]) if i in names else x for i, x in enumerate(values))
            self.trace = replace(self.trace, values=tuple(renamed))

    def check_step(self, step: int) -> int:
        if (
            isinstance(step, bool)
            or not isinstance(step, int)
            or not self.first <= step <= self.last
        ):
            steps = (
                f"The sweep is steps 0 to {self.last}."
                if self.sweep
                else f"The backward pass is steps 0 to {self.last}, and the forward pass is steps "
                f"{self.first} to -1."
            )
            raise InputError(f"There is no step {step!r}. {steps}")
        return step

    def name(self, value: int) -> str:
        return self.trace.values[value].name

    def ready_at(self, value: int) -> int:
        """The step that delivers the last share of a value's gradient."""
        return max(self.debts.get(value, [0]))
