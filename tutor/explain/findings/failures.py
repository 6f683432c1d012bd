"""Exceptions, traced to their cause. The phrase says what went wrong, and the trace says why."""

import re
from collections.abc import Callable, Iterator

from tutor.explain.findings import functions, missing, not_finite, overwrites
from tutor.explain.findings.cuts import wanted_by
from tutor.explain.findings.facts import Draft, Facts
from tutor.explain.findings.paths import Cut, cuts_before
from tutor.explain.findings.words import counted, numbers
from tutor.explain.numerals import shape_text
from tutor.explain.trace import Failure


class Case:
    """One exception, and the pass that it came from, if any."""

    def __init__(self, facts: Facts, error: Failure, index: int | None) -> None:
        self.facts, self.error, self.index = facts, error, index
        self.backward = None if index is None else facts.trace.passes[index]
        steps = self.backward.steps if self.backward else ()
        self.step = steps[-1] if steps and steps[-1].failed else None
        self.values = self.backward.outputs if self.backward else error.values

    def draft(self, cause: str, message: str, fix: str, *values: int) -> Draft:
        ops = [self.step.op] if self.step and self.step.op is not None else []
        number = len(self.backward.steps) if self.backward else None
        shown = values or ((self.step.value,) if self.step else self.values)
        return self.facts.draft(
            cause,
            "error",
            self.error.place,
            message,
            fix,
            values=shown,
            ops=ops,
            at=self.index,
            step=number,
        )

    def blame(self, cut: Cut, effect: str) -> Draft:
        shown = (*cut.sources, *cut.op.outputs, *self.values)
        return self.facts.draft(
            cut.cause,
            "error",
            cut.op.place,
            f"{cut.what_happens()}. {effect}",
            cut.remedy(),
            values=shown,
            ops=cut.way[:1],
            at=self.index,
        )

    def subject(self, fits: Callable[[int], bool]) -> tuple[str, list[int]]:
        found = [value for value in self.values if fits(value)]
        found = sorted(found, key=lambda value: not self.facts.variable(value))[:1]
        return self.facts.name(found[0]) if found else "this tensor", found


def drafts(facts: Facts) -> Iterator[Draft]:
    trace = facts.trace
    cases = [Case(facts, x.error, i) for i, x in enumerate(trace.passes) if x.error]
    if trace.error and not (cases and cases[-1].error == trace.error):
        cases.append(Case(facts, trace.error, None))
    for case in cases:
        text = f"{case.error.kind}: {case.error.message.partition(chr(10) + 'Why: ')[0]}"
        explainers = (explain for phrase, explain in EXPLAINERS.items() if re.search(phrase, text))
        if found := next(filter(None, (explain(case) for explain in explainers)), None):
            yield found.raised(is_fatal=case is cases[-1] and trace.error is not None)


def _integers(case: Case) -> Draft:
    facts = case.facts
    name, found = case.subject(lambda value: not facts.values[value].numbers.is_continuous)
    held = facts.values[found[0]].numbers if found else None
    what = f"{name} is {held.dtype}, {numbers(held)}" if held else "this tensor holds whole numbers"
    message = (
        f"{what}, and so cannot require grad. A gradient is the response to an arbitrarily small "
        "change, and a whole number cannot change by less than 1."
    )
    fix = "write the numbers with a decimal point (`2.0`), or convert first, with `.float()`."
    if case.error.call == "load_state_dict":
        fix = "call `requires_grad_(False)` on the module first, or leave out `assign=True`."
    return case.draft("integer-dtype", message, fix, *found)


def _module_to_integers(case: Case) -> Draft:
    message = (
        f"{case.facts.quote(case.error.place) or 'this call'} would turn a module's parameters into "
        "whole numbers. Parameters require grad, and whole numbers cannot, so a module refuses."
    )
    fix = (
        "convert copies, with `p.detach().to(dtype)`. To run on them, call `requires_grad_(False)` "
        "on the module and load them with `assign=True`."
    )
    return case.draft("integer-dtype", message, fix)


def _floats_into_integers(case: Case) -> Draft:
    name, found = case.subject(lambda value: not case.facts.values[value].numbers.is_continuous)
    message = f"{name} holds whole numbers, and an edit in place cannot change that to floats."
    return case.draft("integer-dtype", message, "start from floats: `0.0`, not `0`.", *found)


def _not_scalar(case: Case) -> Draft:
    facts = case.facts
    name, found = case.subject(lambda value: facts.values[value].numbers.size != 1)
    held = facts.values[found[0]].numbers if found else None
    what = (
        f"{name} has {counted(held.size, 'entry', 'entries')}, in shape {shape_text(held.shape)}"
        if held
        else "the result has several entries"
    )
    message = (
        f"{what}. A backward pass finds the gradient of one number, and here each entry has a "
        "gradient of its own."
    )
    fix = (
        "reduce it first, with `.sum()` or `.mean()`. Or pass a tensor of the same shape that "
        "weights each entry. For all the gradients, use `torch.autograd.functional.jacobian`."
    )
    return case.draft("non-scalar-output", message, fix, *found)


def _wrong_weights(case: Case) -> Draft:
    shapes = re.findall(r"Size\((\[.*?\])\)", case.error.message)
    message = (
        f"the gradient given to start from has shape {shapes[0]}, and "
        f"{case.facts.names(case.values)} has shape {shapes[-1]}."
        if shapes
        else "the gradient given to start from has the wrong shape."
    )
    fix = "pass one weight for each entry of the result, not of the input."
    return case.draft("non-scalar-output", message, fix)


def _complex_result(case: Case) -> Draft:
    message = (
        f"{case.facts.names(case.values)} is complex. A gradient points the way in which the result "
        "grows fastest, and complex numbers have no larger and smaller."
    )
    fix = "differentiate a real number, such as its `.abs()` or its `.real`."
    return case.draft("complex-convention", message, fix)


def _no_history(case: Case) -> Draft | None:
    """The result, or what was to be hooked, does not require grad."""
    facts, backward = case.facts, case.backward
    name, found = case.subject(lambda value: not facts.values[value].requires_grad)
    if not found:
        return None
    failing = (
        f"{facts.pass_call(backward) if backward else 'the call'}{facts.on_line(case.error.place)}"
    )
    effect = f"That leaves {name} with no history, so {failing} fails."
    onward = facts.flow(found)
    gradients = [each for each in onward if facts.values[each].origin]
    cut = next(cuts_before(facts, found), None)
    if gradients and not (cut and min(cut.op.outputs) > max(gradients)):
        if draft := _constant_gradient(case, gradients[0]):
            return draft
    if cut:
        return case.blame(cut, effect)
    if case.index is not None and backward:
        for event in facts.events_before(backward, "hidden argument"):
            return functions.hidden_argument(facts, event, f" {effect}")
        if event := missing.left_the_graph(facts, case.index, None):
            return missing.read_out(facts, case.index, event, effect, "error")
    inputs = [each for each in onward if each not in facts.producer]
    if late := list(filter(facts.is_parameter, inputs)):
        message = f"{facts.names(late)} did not yet require grad when {name} was computed, so nothing was recorded."
        return case.draft("constant-gradient", message, missing.ASK_EARLIER, *found, *late)
    named = [each for each in inputs if facts.variable(each) and each not in found]
    sources = f" (not {facts.names(named, ' or ')})" if named else ""
    message = f"nothing that {name} was computed from requires grad{sources}, so to autograd it is a constant."
    if not any(facts.values[each].numbers.is_continuous for each in inputs):
        fix = "make the inputs with floats (`2.0`), and with `requires_grad=True`."
        return case.draft(
            "integer-dtype", f"{message} Whole numbers cannot require grad.", fix, *found, *named
        )
    fix = "make the tensor whose gradient you want with `requires_grad=True`, before using it."
    return case.draft("constant-gradient", message, fix, *found, *named)


def _constant_gradient(case: Case, value: int) -> Draft | None:
    facts, origin = case.facts, case.facts.values[value].origin
    if origin is None or (index := facts.index_of.get(origin.pass_number)) is None:
        return None
    earlier, name, of = facts.trace.passes[index], facts.name(value), facts.name(origin.of)
    call = f"{facts.pass_call(earlier)}{facts.on_line(earlier.place)}"
    if not earlier.create_graph:
        message = (
            f"{name} is a gradient, and {call} computed it without `create_graph=True`. So how it "
            f"depends on {of} was not recorded, and to autograd it is a constant."
        )
        return case.draft(
            "constant-gradient", message, "pass `create_graph=True` to that call.", value
        )
    if draft := functions.once_only(facts, index, case.index, case.error.place):
        return draft
    if any(cuts_before(facts, earlier.outputs)):
        what, zero = "has no recorded dependence on it", ""
    else:
        what, zero = (
            "does not depend on it",
            " The second derivative is 0, but autograd has no graph to find that in.",
        )
    message = (
        f"{name}, the gradient for {of}, is {numbers(facts.values[value].numbers)} and {what}. So "
        f"even with `create_graph=True` it has no history.{zero}"
    )
    fix = "test its `.requires_grad`, and take the next derivative to be 0 if that is False."
    return case.draft("constant-gradient", message, fix, value)


def _input_without_grad(case: Case) -> Draft | None:
    facts = case.facts
    found = (
        [x for x in case.backward.inputs if not facts.values[x].requires_grad]
        if case.backward
        else []
    )
    if not found:
        return None
    name = facts.name(found[0])
    if cut := next(cuts_before(facts, found[:1]), None):
        return case.blame(
            cut, f"So {name} does not require grad, and no gradient can be asked for it."
        )
    held = facts.values[found[0]].numbers
    if not held.is_continuous:
        message = f"a gradient is asked for {name}, which is {held.dtype}. Whole numbers have none."
        return case.draft(
            "integer-dtype", message, "make it with floats, and `requires_grad=True`.", found[0]
        )
    message = f"a gradient is asked for {name}, which does not require grad, so its uses were not recorded."
    return case.draft("constant-gradient", message, missing.ASK_EARLIER, found[0])


def _unused(case: Case) -> Draft | None:
    facts, backward, index = case.facts, case.backward, case.index
    if backward is None or index is None:
        return None
    lacking = [x for x in backward.inputs if facts.first[x] not in facts.reached[index]]
    for cut in cuts_before(facts, backward.outputs):
        if behind := wanted_by(facts, backward, cut).intersection(lacking):
            return case.blame(
                cut,
                f"That leaves no path from {facts.names(behind)} to {facts.names(case.values)}.",
            )
    if draft := functions.blamed_for(facts, index):
        return draft
    return missing.unused(facts, index, lacking, case.error.place, "error") if lacking else None


def _freed(case: Case) -> Draft | None:
    facts, step, backward = case.facts, case.step, case.backward
    if backward is None:
        return None
    op = facts.ops[step.op] if step and step.op is not None else None
    earlier = (x for x in facts.trace.passes[: case.index] if not x.retain_graph)
    freeing = next(
        (x for x in earlier if op and step and any(s.op == step.op for s in x.steps)), None
    )
    saved = (
        f"what {facts.call(op)}{facts.on_line(op.place)} had saved"
        if op
        else "what this graph had saved"
    )
    culprit = "an earlier backward pass, from before this recording,"
    if freeing:
        before = ", in an earlier round," if freeing.place == backward.place else ""
        culprit = f"{facts.quote(freeing.place) or facts.pass_call(freeing)}{facts.on_line(freeing.place)}{before}"
    message = f"{culprit} freed {saved} for the backward pass, and this pass needs that again."
    fix = (
        "run the forward computation again before each backward pass. Or add the results and call "
        "`backward()` once, or pass `retain_graph=True` to all calls but the last."
    )
    if freeing and step and freeing.place == backward.place:
        old = [s.value for s in backward.steps if s.op is not None and s.op < freeing.ops_before]
        carried = next(filter(facts.variable, old), None)
        if carried is not None and carried not in backward.outputs:
            message += f" {facts.name(carried)} still has its history from that round."
            fix = (
                f"compute {facts.name(carried)} afresh in each round. If it is a state or a total "
                "that is carried over, `.detach()` it after each backward pass."
            )
    return case.draft("graph-freed", message, fix)


def _overwritten(case: Case) -> Draft:
    if case.step and case.step.overwritten and case.index is not None:
        return overwrites.draft(
            case.facts, case.index, len(case.facts.trace.passes[case.index].steps)
        )
    node = case.step.node if case.step else "a node"
    message = (
        f"{node} saved a tensor for the backward pass, and that has been edited in place since."
    )
    return case.draft("in-place-saved", message, overwrites.FIX)


def _leaf_edited(case: Case) -> Draft:
    facts = case.facts
    tracked = next((x for x in case.values if facts.values[x].requires_grad), None)
    leaves = [
        x
        for x in facts.tracked_ancestors([] if tracked is None else [tracked])
        if facts.is_parameter(x)
    ]
    name = facts.names(leaves) if len(leaves) == 1 else "the tensor"
    through = " through a view, which shares its memory" * ("a view of" in case.error.message)
    message = (
        f"this line edits {name} in place{through}. It is a leaf that requires grad: gradients are "
        "taken with respect to its numbers, and the edit would overwrite those."
    )
    fix = (
        "if this is an update, put it inside `with torch.no_grad():`. If it is part of the "
        "computation, edit a `.clone()`, or write `y = x * 2` in place of `x *= 2`."
    )
    return case.draft("in-place-leaf", message, fix, *leaves[:1])


def _to_numpy(case: Case) -> Draft:
    name, found = case.subject(lambda value: case.facts.values[value].requires_grad)
    message = (
        f"{name} requires grad, and NumPy cannot pass a gradient on, so it is not handed over."
    )
    fix = (
        "to plot or print it, use `.detach().numpy()`. If the gradient must get through, compute "
        "with torch's functions."
    )
    return case.draft("detached", message, fix, *found)


def _list_of_tensors(case: Case) -> Draft | None:
    name, found = case.subject(lambda value: case.facts.values[value].requires_grad)
    message = f"this takes {name} for one number. Even if it were, its history would be lost."
    fix = "join tensors with `torch.stack` or `torch.cat`, and use torch's functions on them."
    return case.draft("detached", message, fix, *found) if found else None


def _not_a_leaf(case: Case) -> Draft:
    facts = case.facts
    name, found = case.subject(lambda value: not facts.values[value].is_leaf)
    op = facts.made_by(found[0]) if found else None
    made = f": it is the result of {facts.call(op)}{facts.on_line(op.place)}" if op else ""
    if "optimize" in case.error.message:
        why = "Only leaves have their gradient stored, so an optimizer could not update it."
        fix = "finish making the tensor first, and call `.requires_grad_()` last."
    else:
        why, fix = (
            "This works only on a leaf.",
            "use its `.detach()`, which is a leaf with the same numbers.",
        )
    return case.draft("non-leaf", f"{name} is not a leaf{made}. {why}", fix, *found)


def _made_without_grad(case: Case) -> Draft:
    message = (
        "a tensor that this line uses was made under `no_grad` or `inference_mode`, and cannot take "
        "part in a graph in this way."
    )
    return case.draft(
        "no-grad-mode", message, "make it outside that block, or use a `.clone()` of it."
    )


def _no_derivative(case: Case) -> Draft | None:
    op = case.facts.ops[case.step.op] if case.step and case.step.op is not None else None
    if op is None:
        return None
    message = f"PyTorch has no derivative for {case.facts.call(op)}{case.facts.on_line(op.place)}."
    if "backward" in case.error.message.lower().partition("is not implemented")[0]:
        message = "PyTorch has a first derivative for an op in this graph, but no second."
        return case.draft("not-twice-differentiable", message, "write that op with simpler ones.")
    fix = "`.detach()` its input if no gradient is needed there, or use a smooth stand-in."
    return case.draft("discrete-op", message, fix)


def _none_used(case: Case) -> Draft | None:
    facts, passes = case.facts, case.facts.trace.passes
    reads = [event for event in facts.trace.events if event.kind == "read None"]
    if not reads or reads[-1].passes_before <= (passes[-1].number if passes else -1):
        return None
    event, place = reads[-1], case.error.place
    is_here = (
        event.place
        and place
        and (event.place.source, event.place.line) == (place.source, place.line)
    )
    if not is_here and event.ops_before < len(facts.ops):
        return None
    if draft := missing.none_explained(facts, event, is_fatal=True):
        return draft
    for cut in cuts_before(facts, passes[-1].outputs):
        if facts.first[event.values[0]] in {facts.first[each] for each in cut.behind}:
            case.index = len(passes) - 1
            return case.blame(
                cut, f"So {facts.grad_of(event.values[0])} is None{facts.on_line(event.place)}."
            )
    return functions.blamed_for(facts, len(passes) - 1)


def _nan_detected(case: Case) -> Draft | None:
    return None if case.index is None else not_finite.at_failure(case.facts, case.index)


def _custom(case: Case) -> Draft | None:
    op = case.facts.ops[case.step.op] if case.step and case.step.op is not None else None
    found = functions.convention_broken(case.error, op)
    if found is None:
        return None
    draft = case.draft(*found)
    return draft.at(op.place) if op and op.custom and op.place else draft


def _twice(case: Case) -> Draft | None:
    facts = case.facts
    built = (i for i in reversed(range(case.index or 0)) if facts.trace.passes[i].create_graph)
    customs = [op for i in built for j, _, _, op in facts.steps() if i == j and op.custom]
    name = (
        f"`{customs[0].name}`, applied{facts.on_line(customs[0].place)},"
        if customs
        else "a Function"
    )
    message = (
        f"this pass goes through a gradient, to find a second derivative. But the backward of {name} "
        "is marked `once_differentiable`, so what it computed was not recorded."
    )
    return case.draft("not-twice-differentiable", message, functions.TWICE_FIX)


EXPLAINERS: dict[str, Callable[[Case], Draft | None]] = {
    "only accepts floating point or complex dtypes": _module_to_integers,
    "can require gradients|must be floating point or complex dtype|isDifferentiableType": _integers,
    "result type (Float|Double|Half) can't be cast to the desired": _floats_into_integers,
    "only for real scalar outputs": _complex_result,
    "only for scalar outputs|to return a scalar Tensor": _not_scalar,
    "Mismatch in shape: grad_output": _wrong_weights,
    "does not have a grad_fn|can't retain_grad|cannot register a hook on a tensor": _no_history,
    "differentiated Tensors does not require grad": _input_without_grad,
    "appears to not have been used": _unused,
    "backward through the graph a second time": _freed,
    "modified by an inplace operation": _overwritten,
    "requires grad is being used in an in-place operation": _leaf_edited,
    r"Can't call numpy\(\) on Tensor that requires grad": _to_numpy,
    "only one element tensors can be converted": _list_of_tensors,
    "optimize a non-leaf|requires_grad flags of leaf|graph leaves": _not_a_leaf,
    "[Ii]nference tensor|view was created in (no_grad|inference) mode": _made_without_grad,
    "differentiate twice": _twice,
    "derivative for .* is not implemented": _no_derivative,
    "returned nan values": _nan_detected,
    "^GradcheckError": lambda case: functions.failed_gradcheck(case.facts),
    "^(Attribute|Type)Error: .*NoneType": _none_used,
    "": _custom,
}
