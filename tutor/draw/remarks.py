"""The plain sentences that go with a step when there is something to point out."""

from tutor.draw.equations import (
    SIDE,
    added_up,
    as_term,
    in_symbols,
)
from tutor.draw.phrases import COMPOSITES, GLOSSARY, NOTHING_ARRIVED, UNTRACKED
from tutor.draw.richtext import fits, numbers, plain, short
from tutor.draw.story import Arrival, Story
from tutor.explain.findings.words import corner_sentence, listed
from tutor.explain.numerals import shape_text
from tutor.explain.references import SLOT
from tutor.explain.trace import Operation, Share, Step
from tutor.explain.zeros import why_zero

MOST_ERROR_LINES = 8


def why_untracked(story: Story, op: Operation) -> str:
    made = story.trace.values[op.outputs[0]]
    reason = "edit" if op.untracked == "no_grad" and made.replaces is not None else op.untracked
    return UNTRACKED[str(reason)].format(out=made.name, dtype=made.numbers.dtype)


def saved_text(story: Story, op: Operation) -> str:
    return listed(plain(in_symbols(story, formula)) for formula in op.saved)


def composite_notes(story: Story, index: int) -> list[str]:
    """Why there is a node that nobody typed."""
    if story.trace.ops[index].maker:  # the ops of a whole pass have one place
        return []
    own, place = story.trace.ops[index].name, story.trace.ops[index].place
    nearby = story.trace.ops[max(0, index - 2) : index + 3]
    names = {op.name for op in nearby if place and op.place == place}
    return [note for parts, note in COMPOSITES.items() if names.issuperset(parts) and own in parts]


def incoming_notes(story: Story, step: Step) -> list[str]:
    notes = [] if step.incoming else [NOTHING_ARRIVED]
    for gradient in step.incoming:
        name = story.name(gradient.value)
        if gradient.hooked:
            notes.append(f"A hook changed the gradient of {name}, and the pass goes on with that.")
        if gradient.retained:
            notes.append(f"{name} retains its gradient, so it is stored in {name}.grad too.")
    return notes


def share_notes(story: Story, op: Operation, step: Step, share: Share) -> list[str]:
    name, notes = story.name(share.value), []
    made = story.trace.values[op.outputs[0]].numbers
    if share.broadcast:
        notes.append(
            f"{name} was broadcast to shape {shape_text(made.shape)}, so the gradients of "
            "its copies are summed."
        )
    zero = why_zero(story.trace, step, share)
    if zero == "only 0 arrived":
        notes.append("The incoming gradient is 0, so there is nothing to pass on.")
    elif step.corner:
        notes.append(corner_sentence(step.corner, list(map(story.name, op.inputs)), op.elementwise))
    elif zero == "rounded to 0":
        notes.append(f"The true slope is not 0, but it is too small to survive in {made.dtype}.")
    elif zero == "flat":
        notes.append(f"The share of {name} is 0 because this op is flat in {name} at this point.")
    notes += [meaning for word, meaning in GLOSSARY.items() if f"{word}(" in share.formula]
    if share.formula.startswith("hook("):
        notes.append(f"A hook on this node changed the share of {name}.")
    # The conjugate of a constant is already worked out in the formula.
    has_slope = op.elementwise and made.is_complex and "j" in op.expression and "·" in share.formula
    if ("conj(" in share.formula or has_slope) and op.name != "conj":
        notes.append(
            "For complex numbers the slope is conjugated, so that the gradient points uphill."
        )
    for read in (int(slot) for slot in SLOT.findall(share.formula) if not slot.startswith("g")):
        if read not in (*op.inputs, *op.outputs):
            notes.append(
                f"What this node saved has been edited since, in a way that autograd does not "
                f"notice (such as .data). The rule reads the new numbers, {story.name(read)}."
            )
    if share.amount.not_finite and not any(each.numbers.not_finite for each in step.incoming):
        notes.append(
            f"The share of {name} is not finite, though the incoming gradient is. NaN and ∞ "
            "spread from here towards the leaves."
        )
    return notes


def check_notes(story: Story, step: Step) -> list[str]:
    """What nudging the inputs of a custom Function says of its backward."""
    notes, number = [], story.backward.number if story.backward else None
    for check in story.trace.checks:
        if (check.op, check.pass_number) != (step.op, number):
            continue
        name = story.name(story.trace.ops[check.op].inputs[check.position])
        if check.verdict == "unchecked":
            notes.append(f"This backward is unchecked: {check.remark}.")
        elif check.verdict == "agrees":
            notes.append(f"Nudging {name} confirms its share.")
        elif check.measured and check.verdict != "wrong curvature":
            measured = plain((numbers(check.measured, "plain", SIDE),))
            notes.append(f"Nudging {name} shows that its true share is {measured}.")
    return notes


def fan_out(story: Story, arrivals: list[Arrival], so_far: list[Arrival]) -> str:
    share = so_far[-1].share
    times = "twice" if len(arrivals) == 2 else f"{len(arrivals)} times"
    opening = f"{story.name(share.value)} is used {times}, so"
    if len(so_far) == 1:
        return f"{opening} this is only the first share of its gradient."
    rest = "" if len(so_far) == len(arrivals) else " so far"
    if not fits(share.total, SIDE) or len(share.total.shape) > 1:
        return f"{opening} its shares add up, entry by entry."
    terms = [(each.share.amount, f" ({_route(story, each)})") for each in so_far]
    if share.value in story.seeds:
        terms.insert(0, (story.seeds[share.value].numbers, " (at the start)"))
    if len(terms) > 3:
        terms = [(so_far[-2].share.total, " (earlier)"), terms[-1]]
    amounts = (as_term(plain((numbers(amount, "plain", SIDE),))) for amount, _ in terms)
    added = added_up(text + origin for text, (_, origin) in zip(amounts, terms, strict=True))
    total = plain((numbers(share.total, "plain", SIDE),))
    return f"{opening} its shares add up: {added} = {total}{rest}."


def _route(story: Story, arrival: Arrival) -> str:
    step, share = arrival.step, arrival.share
    on_both_sides = [each.value for each in step.shares].count(share.value) > 1
    has_two = step.op is not None and len(story.trace.ops[step.op].inputs) == 2
    which = ("left", "right")[share.position] if has_two else f"input {share.position + 1}"
    side = f", {which}" if on_both_sides else ""
    return f"through {story.name(step.value)}{side}"


def ending(story: Story) -> list[str]:
    if story.backward and (story.backward.error or not story.backward.finished):
        return failure(story) or ["This pass was interrupted."]
    if story.backward and story.backward.call == "backward_to_inputs":
        return ["The pass is finished. Only the nodes on the way to its `inputs` have run."]
    if story.backward and story.backward.call == "grad":
        names = listed(map(story.name, story.returned)) or "nothing"
        hooked = [story.name(value) for value, each in story.returned.items() if each.hooked]
        return [
            f"The pass is finished: only the nodes on the way to its inputs have run. "
            f"autograd.grad returns the gradient of {names}, and stores none in a leaf's .grad.",
            *[f"A hook changes that of {listed(hooked)} before it is returned."] * bool(hooked),
        ]
    missed = [story.name(v) for v in story.missed if story.trace.values[v].is_leaf]
    none = f" No gradient reached {listed(missed, ' or ')}." if missed else ""
    return [f"The backward pass is finished.{none}"]


def failure(story: Story) -> list[str]:
    error = story.error
    return f"{error.kind}: {error.message}".splitlines()[:MOST_ERROR_LINES] if error else []


def queue(story: Story, number: int) -> tuple[str, ...]:
    """Which nodes could run now, and which still wait for a share."""
    if not (story.backward and story.backward.finished):
        return ()

    def label(step: Step) -> str:
        return f"{step.node} ({short(story.name(step.value))})"

    ready, half_served, unserved = [], [], []
    for step in story.steps[number:]:
        debts = [debt for value in story.served(step) for debt in story.debts.get(value, [])]
        owing = [story.steps[debt - 1] for debt in debts if debt > number]
        if not owing:
            ready.append(label(step))
        elif len(owing) < len(debts):
            half_served.append(f"{label(step)}, for a share from {label(owing[0])}")
        else:
            unserved.append(label(step))
    lines = {"Ready": ready, "Still waiting": half_served + unserved}
    return tuple(f"{title}: {listed(nodes, '; ', '; ')}" for title, nodes in lines.items() if nodes)
