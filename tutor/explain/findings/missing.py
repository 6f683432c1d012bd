"""Gradients that the program looks for and does not find: `non-leaf` and `unused-input`."""

from collections.abc import Iterator

from tutor.explain.findings.facts import Draft, Facts
from tutor.explain.findings.paths import cuts_before
from tutor.explain.trace import Event, Place, Severity

ASK_EARLIER = "set `requires_grad=True` on it before anything is computed from it."


def drafts(facts: Facts) -> Iterator[Draft]:
    for event in facts.trace.events:
        if (event.kind == "read None" and (found := none_explained(facts, event))) or (
            event.kind == "no update" and (found := _never_updated(facts, event))
        ):
            yield found
    for index, backward in enumerate(facts.trace.passes):
        if backward.finished and not (backward.internal or backward.error):
            lacking = [x for x in backward.inputs if facts.first[x] not in facts.reached[index]]
            if lacking and not is_cut_off(facts, index, lacking[0]):
                is_late = _taken_from(facts, index, lacking[0]) is not None
                yield unused(
                    facts, index, lacking, backward.place, "warning" if is_late else "note"
                )
    yield from _never_used(facts)


def is_cut_off(facts: Facts, index: int, value: int) -> bool:
    """If so, the finding belongs to the cut."""
    backward, tensor = facts.trace.passes[index], facts.first[value]
    behind = (x for cut in cuts_before(facts, backward.outputs) for x in cut.behind)
    # A custom backward that returns None is blamed by its own check.
    dropped = facts.tracked_ancestors(x for step in backward.steps for x in step.passed_none)
    hidden = (x for event in facts.events_before(backward, "hidden argument") for x in event.values)
    return any(
        facts.first[x] == tensor for x in (*behind, *dropped, *facts.tracked_ancestors(hidden))
    )


def none_explained(facts: Facts, event: Event, is_fatal: bool = False) -> Draft | None:
    """Why a `.grad` was None. Some reasons are worth telling only if the program failed on it."""
    (value,) = event.values
    held, index = facts.values[value], facts.index_of.get(event.passes_before - 1)
    name, grad = facts.name(value), facts.grad_of(value)
    is_new = facts.producer.get(value, -1) >= (
        0 if index is None else facts.trace.passes[index].ops_before
    )
    shown = {"values": [value], "at": None if is_new else index}
    if held.requires_grad and not held.is_leaf:
        return _non_leaf(facts, event, index, shown["at"])
    if not held.requires_grad:
        if cut := next(cuts_before(facts, [value]), None):
            message = f"{cut.what_happens()}. So {grad} is None{facts.on_line(event.place)}."
            found = cut.cause, "note", cut.op.place, message, cut.remedy()
            draft = facts.draft(*found, values=[*cut.sources, value], ops=cut.way, habit=cut.cause)
            return (
                draft
                if is_fatal or facts.variable(value) in map(facts.variable, cut.sources)
                else None
            )
        if not is_fatal and (
            index is None or value not in facts.flow(facts.trace.passes[index].outputs)
        ):
            return None
        message = (
            f"{name} does not require grad, so to autograd it is a constant, and {grad} stays None."
        )
        if not held.numbers.is_continuous:
            message += f" Being {held.numbers.dtype}, it cannot require grad."
            fix = "make it with floats, and with `requires_grad=True`."
            return facts.draft("integer-dtype", "note", event.place, message, fix, **shown)
        return facts.draft(
            "constant-gradient",
            "note",
            event.place,
            message,
            ASK_EARLIER,
            habit="constant",
            **shown,
        )

    backward = None if index is None else facts.trace.passes[index]
    is_newer = is_new or (backward is not None and held.place and value > max(backward.outputs))
    if index is not None and backward and backward.call == "backward" and backward.finished:
        if not (is_newer or facts.first[value] in facts.ever_reached):
            if not is_cut_off(facts, index, value):
                return unused(facts, index, [value], event.place, "warning")
            return None
    if not is_fatal:
        return None
    if backward is None or is_newer:
        why, fix = (
            "no backward pass has reached it yet",
            "call `backward()` first, or test for None.",
        )
    elif backward.call == "grad":
        why, fix = "`autograd.grad` returns gradients and stores none", "use what it returns."
    else:
        why = "it has been cleared since the last backward pass, or that pass did not reach it"
        fix = "read it after `backward()` and before `zero_grad()`."
    return facts.draft(
        "no-gradient-yet", "note", event.place, f"{grad} is None: {why}.", fix, **shown
    )


def _non_leaf(facts: Facts, event: Event, index: int | None, at: int | None) -> Draft:
    (value,) = event.values
    op, variable = facts.made_by(value), facts.variable(value)
    made = (
        f"the result of {facts.call(op)}{facts.on_line(op.place)}"
        if op and variable
        else "a result"
    )
    message = (
        f"{facts.grad_of(value)} is None because {facts.name(value)} is not a leaf: it is {made}. "
        "A backward pass stores gradients only in leaves."
    )
    if index is not None and (gradient := facts.gradient(index, value)):
        message += f" Its gradient, {gradient}, was computed, passed on and dropped."
    leaves = list(filter(facts.is_parameter, facts.tracked_ancestors([value])))
    fix = f"call `{variable or '…'}.retain_grad()` before `backward()`."
    if not variable:
        fix = f"read the `.grad` of {facts.names(leaves) or 'the leaf'}, or keep this tensor in a variable and call its `retain_grad()`."
    elif variable in map(facts.variable, leaves):
        fix = (
            f"keep `{variable}` a leaf: update it in place under `no_grad`, with `{variable} -= …`."
        )
    elif len(leaves) == 1 and not facts.variable(leaves[0]):
        fix = f"if `{variable}` is to be learnt, finish making it first and call `.requires_grad_()` last."
    ops = [facts.producer[value]] if op else []
    return facts.draft(
        "non-leaf", "warning", event.place, message, fix, values=[value], ops=ops, at=at
    )


def _never_updated(facts: Facts, event: Event) -> Draft | None:
    index = facts.index_of.get(event.passes_before - 1)
    if index is None or not facts.trace.passes[index].finished:
        return None
    idle = [x for x in event.values if facts.first[x] not in facts.ever_reached]
    if idle := [x for x in idle if not is_cut_off(facts, index, x)]:
        return unused(
            facts, index, idle, event.place, "warning", " So the optimizer changes nothing there."
        )
    updated = {facts.first[x] for e in facts.trace.events if e.kind == "update" for x in e.values}
    cleared = [x for x in event.values if facts.first[x] in facts.reached[index] - updated]
    if not cleared or facts.trace.passes[index].call == "grad":
        return None
    message = (
        f"the optimizer finds no gradient for {facts.names(cleared, ' or ')}, and changes nothing: "
        "what the backward pass stored has been cleared again."
    )
    fix = "call `zero_grad()` before `backward()`, not between that and `step()`."
    return facts.draft(
        "no-gradient-yet", "warning", event.place, message, fix, values=cleared, at=index
    )


def _never_used(facts: Facts) -> Iterator[Draft]:
    stores = [
        i for i, each in enumerate(facts.trace.passes) if each.call == "backward" and each.finished
    ]
    mentioned = {facts.first[x] for x in facts.users if facts.users[x]} | facts.ever_reached
    mentioned |= {facts.first[x] for event in facts.trace.events for x in event.values}
    mentioned |= {facts.first[x] for each in facts.trace.passes for x in each.inputs}
    for value, held in enumerate(facts.values if stores else ()):
        is_idle = facts.is_parameter(value) and facts.first[value] not in mentioned
        if (
            is_idle
            and facts.variable(value)
            and value < max(facts.trace.passes[stores[-1]].outputs)
        ):
            yield unused(facts, stores[0], [value], held.place, "note")._replace(habit="never used")


def _taken_from(facts: Facts, index: int, value: int) -> int | None:
    """The tensor that did go into the result, if this one was made from it by the way."""
    used = facts.tracked_ancestors(facts.trace.passes[index].outputs)
    while (op := facts.made_by(value)) and op.node:
        sources = [each for each in op.inputs if facts.values[each].requires_grad]
        if len(sources) != 1:
            return None
        if (value := sources[0]) in used:
            return value
    return None


def left_the_graph(facts: Facts, index: int, tensors: set[int] | None) -> Event | None:
    """The latest readout in this round of what was computed from these tensors, or from any."""
    for event in reversed(facts.events_before(facts.trace.passes[index], "read out")):
        behind = {facts.first[x] for x in facts.flow(event.values) if facts.is_parameter(x)}
        if behind and (tensors is None or behind & tensors):
            return event
    return None


def read_out(facts: Facts, index: int, event: Event, effect: str, severity: Severity) -> Draft:
    message = (
        f"{facts.quote(event.place) or 'this line'} takes numbers out of the graph. Whatever "
        f"Python or NumPy computes from them is a constant to autograd. {effect}"
    )
    fix = "keep the tensor itself, and compute with torch's functions."
    return facts.draft(
        "detached", severity, event.place, message, fix, values=event.values, at=index
    )


def unused(
    facts: Facts,
    index: int,
    values: list[int],
    place: Place | None,
    severity: Severity,
    ending: str = "",
) -> Draft:
    backward, names = facts.trace.passes[index], facts.names(values, " or ")
    result, value = facts.names(backward.outputs), values[0]
    if event := left_the_graph(facts, index, {facts.first[x] for x in values}):
        return read_out(
            facts, index, event, f"No recorded path leads from {names} to {result}.", severity
        )
    message = (
        f"{result} was not computed from {names}, so no gradient gets there: it is None, not 0."
    )
    fix = "check that this very tensor is used, and not a copy or an older one of the same name."
    if (source := _taken_from(facts, index, value)) is not None:
        message = (
            f"{facts.name(value)} is a new tensor, made from {facts.name(source)}. {result} was "
            f"computed from {facts.name(source)} and not from this one, so it gets no gradient."
        )
        fix = f"ask for the gradient of {facts.name(source)}, and take the part that you need of that."
    elif value in facts.flow(backward.outputs) and all(
        facts.ops[user].untracked == "constant" or facts.ops[user].node
        for user in facts.users[value]
    ):
        message = f"{facts.name(value)} did not yet require grad when {result} was computed from it, so nothing was recorded."
        fix = ASK_EARLIER
    shown = [*values, *backward.outputs]
    return facts.draft(
        "unused-input", severity, place, message + ending, fix, values=shown, at=index
    )
