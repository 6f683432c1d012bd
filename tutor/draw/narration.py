"""What is said at each step: the chain rule in symbols and in numbers, and plain sentences."""

from collections.abc import Iterable
from dataclasses import dataclass

from tutor.draw.richtext import Grid, Row, Style, Text, filled, fits, numbers, plain, short
from tutor.draw.story import Arrival, Story, which_zero
from tutor.explain.numerals import shape_text
from tutor.explain.snapshot import Snapshot
from tutor.explain.trace import SLOT, Operation, Place, Share, Step

SIDE = 6  # the most rows or columns that an equation writes out
LISTED = 4  # the most things that a sentence lists

UNTRACKED = {
    "integer": "{out} is {dtype}. Whole numbers cannot change by a small amount, so no node is "
    "recorded and no gradient will come back this way.",
    "bool": "{out} is True or False, which cannot change by a small amount, so no node is "
    "recorded and no gradient will come back this way.",
    "detach": "{out} keeps the numbers and drops their history, so no gradient will come back "
    "this way.",
    "no_grad": "This ran under no_grad, so no node is recorded and no gradient will come back "
    "this way.",
    "edit": "This edit ran under no_grad. {out} is the same tensor with new numbers, and autograd "
    "does not record how they came about.",
    "constant": "No input of this op requires grad, so no node is recorded.",
}
COMPOSITES = {
    ("reciprocal", "mul"): "PyTorch divides a number by a tensor in two ops: it takes the "
    "reciprocal, then multiplies by the number, even if that is 1.",
    ("unsqueeze", "squeeze"): "For this product the vector is made into a matrix (unsqueeze), "
    "multiplied, and made a vector again (squeeze).",
}


@dataclass(frozen=True)
class Equation:
    target: Row
    sign: str  # "=", or "+=" when something is there already
    sides: tuple[Row, ...]  # equal to each other: in symbols, in numbers, and worked out


@dataclass(frozen=True)
class Caption:
    position: str
    title: str
    equations: tuple[Equation, ...] = ()
    notes: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()  # autograd's bookkeeping
    place: Place | None = None


def caption(story: Story, number: int) -> Caption:
    if number == story.first:
        return _inputs(story)
    if number < 0:
        return _forward(story, number)
    if number == 0:
        return _turn(story)
    step = story.steps[number - 1]
    title, equations, notes = (_leaf if step.op is None else _backward)(story, number, step)
    op = None if step.op is None else story.trace.ops[step.op]
    facts = [f"Saved in the forward pass: {saved_text(story, op) or 'nothing'}"] if op else []
    return Caption(
        f"Backward, step {number} of {story.last}",
        title,
        tuple(equations),
        (*notes, *(_ending(story) if number == story.last else ())),
        (*facts, *_queue(story, number)),
        op.place if op else None,
    )


def derivative(story: Story, value: int) -> str:
    assert story.backward is not None
    output = short(story.name(story.backward.output))
    # Given a gradient to start from, backward differentiates a weighted sum of the result.
    return (
        f"∂{output if _is_plain_seed(story) else _weighted_name(story)}/∂{short(story.name(value))}"
    )


def in_symbols(story: Story, formula: str, grad_of: int | None = None) -> Row:
    def piece(slot: str) -> Text:
        if slot == "g" and grad_of is not None:
            return Text(derivative(story, grad_of), "grad")
        return Text(short(story.name(int(slot))), "value")

    return filled(formula, piece)


def why_untracked(story: Story, op: Operation) -> str:
    made = story.trace.values[op.output]
    reason = "edit" if op.untracked == "no_grad" and made.replaces is not None else op.untracked
    return UNTRACKED[str(reason)].format(out=made.name, dtype=made.numbers.dtype)


def listed(items: Iterable[str], joint: str = " and ", comma: str = ", ") -> str:
    items = list(items)
    if len(items) > LISTED:
        items[LISTED - 1 :] = [f"{len(items) - LISTED + 1} more"]
    return joint.join(filter(None, [comma.join(items[:-1]), *items[-1:]]))


def _is_plain_seed(story: Story) -> bool:
    assert story.backward is not None
    return story.backward.seed.size == 1 and story.backward.seed.low == 1


def _weighted_name(story: Story) -> str:
    names = {value.name for value in story.trace.values}
    return next((name for name in "LJΦ" if name not in names), "𝓛")


def _shown(snapshot: Snapshot, style: Style) -> Text | Grid:
    if fits(snapshot, SIDE) or snapshot.size == 0:
        return numbers(snapshot, style, SIDE)
    return Text(f"⟨{'×'.join(map(str, snapshot.shape))}⟩", style)


def _equation(
    story: Story, target: Text, sign: str, formula: str, result: Snapshot, step: Step | None = None
) -> Equation:
    def piece(slot: str) -> Text | Grid:
        if slot == "g" and step:
            return _shown(step.grad, "grad")
        return _shown(story.trace.values[int(slot)].numbers, "value")

    sides = [
        in_symbols(story, formula, step.value if step else None),
        filled(formula, piece),
        (numbers(result, "result", SIDE),),
    ]
    # Nobody needs to read "= 2 = 2".
    distinct = [
        side for i, side in enumerate(sides) if plain(side) not in map(plain, sides[i + 1 :])
    ]
    return Equation((target,), sign, tuple(distinct))


def saved_text(story: Story, op: Operation) -> str:
    return listed(plain(in_symbols(story, formula)) for formula in op.saved)


def _inputs(story: Story) -> Caption:
    inputs = [story.trace.values[value] for value in story.values if value not in story.producer]
    tracked = [value.name for value in inputs if value.requires_grad]
    others = [value.name for value in inputs if not value.requires_grad]
    notes = []
    if tracked:
        verb, them = ("requires", "it") if len(tracked) == 1 else ("require", "them")
        notes.append(
            f"{listed(tracked)} {verb} grad, so autograd records what is done with {them}."
        )
    if others:
        verb = "does" if len(others) == 1 else "do"
        notes.append(f"{listed(others)} {verb} not require grad, and will get no gradient.")
    notes.append("The forward pass comes first, one op at a time. Then the gradient flows back.")
    return Caption("Start", "The inputs", notes=tuple(notes))


def _forward(story: Story, number: int) -> Caption:
    position = number - story.first
    op = story.trace.ops[story.ops[position - 1]]
    made = story.trace.values[op.output]
    if op.untracked:
        notes = [why_untracked(story, op)]
    else:
        saved = saved_text(story, op)
        keeps = f"saves {saved} for the backward pass" if saved else "needs to save nothing"
        notes = [f"Autograd records the node {op.node}, which {keeps}."]
    for value in (story.trace.values[each] for each in op.inputs):
        if op.elementwise and value.numbers.size < made.numbers.size:
            notes.append(
                f"{value.name} is broadcast: it is repeated to fill the shape "
                f"{shape_text(made.numbers.shape)}."
            )
    if made.numbers.not_finite and not any(
        story.trace.values[v].numbers.not_finite for v in op.inputs
    ):
        notes.append(
            f"{made.name} is not finite: the op is undefined here, or overflowed. Backward will "
            "still apply its rules, but what they give through it is not a true slope."
        )
    notes += _composite_notes(story, story.ops[position - 1])
    return Caption(
        f"Forward, step {position} of {len(story.ops)}",
        f"Forward: compute {made.name}",
        (_equation(story, Text(short(made.name), "name"), "=", op.expression, made.numbers),),
        tuple(notes),
        place=op.place,
    )


def _composite_notes(story: Story, index: int) -> list[str]:
    """Why there is a node that nobody typed."""
    place = story.trace.ops[index].place
    nearby = story.trace.ops[max(0, index - 2) : index + 3]
    names = {op.name for op in nearby if place and op.place == place}
    return [note for parts, note in COMPOSITES.items() if names.issuperset(parts)]


def _turn(story: Story) -> Caption:
    if story.backward is None:
        notes = _failure(story) or ["The recorded code did not call backward()."]
        return Caption("No backward pass", "There is no backward pass", notes=tuple(notes))
    output = story.backward.output
    name = story.name(output)
    if _is_plain_seed(story):
        note = f"Moving {name} by a small amount moves {name} by that amount, so the slope is 1."
    else:
        note = (
            f"backward() was given this gradient to start from. It amounts to differentiating "
            f"{_weighted_name(story)}, the sum of the entries of {name} weighted by these numbers."
        )
    seed = (numbers(story.backward.seed, "result", SIDE),)
    return Caption(
        "Backward, start",
        f"{name}.backward() starts at the result",
        (Equation((Text(derivative(story, output)),), "=", (seed,)),),
        (note, *(() if story.steps else _ending(story))),
        _queue(story, 0),
    )


Told = tuple[str, list[Equation], list[str]]


def _backward(story: Story, number: int, step: Step) -> Told:
    assert step.op is not None
    equations, notes = [], []
    for share in step.shares:
        arrivals = story.arrivals[share.value]
        so_far = arrivals[: next(i for i, each in enumerate(arrivals, 1) if each.share is share)]
        sign = "=" if len(so_far) == 1 else "+="
        target = Text(derivative(story, share.value))
        equations.append(_equation(story, target, sign, share.formula, share.amount, step))
        notes += _share_notes(story, step, share)
        if len(arrivals) > 1 and (len(so_far) > 1 or arrivals[1].number > number):
            notes.append(_fan_out(story, arrivals, so_far))
    notes += _composite_notes(story, step.op)
    title = f"{step.node}: {story.trace.ops[step.op].sentence}"
    return title, equations, list(dict.fromkeys(notes))


def _share_notes(story: Story, step: Step, share: Share) -> list[str]:
    name, notes = story.name(share.value), []
    if share.broadcast:
        notes.append(
            f"{name} was broadcast to shape {shape_text(step.grad.shape)}, so the gradients of "
            "its copies are summed."
        )
    zero = which_zero(step, share)
    if zero == "only 0 arrived":
        notes.append("The incoming gradient is 0, so there is nothing to pass on.")
    elif step.corner:
        entries = "1 entry" if step.at_corner == 1 else f"{step.at_corner} entries"
        subject = name if step.grad.size == 1 else f"In {entries}, {name}"
        notes.append(
            f"{subject} sits exactly on a {step.corner}, where there is no derivative. "
            "Autograd takes the slope there to be 0, by convention."
        )
    elif zero == "rounded to 0":
        notes.append(
            f"The true slope is not 0, but it is too small to survive in {step.grad.dtype}."
        )
    elif zero:
        notes.append(f"The share of {name} is 0 because this op is flat in {name} at this point.")
    op = story.trace.ops[step.op or 0]
    for read in (int(slot) for slot in SLOT.findall(share.formula) if slot != "g"):
        if read not in (*op.inputs, op.output):
            notes.append(
                f"What this node saved has been edited since, in a way that autograd does not "
                f"notice (such as .data). The rule reads the new numbers, {story.name(read)}."
            )
    if share.amount.not_finite and not step.grad.not_finite:
        notes.append(
            f"The share of {name} is not finite, though the incoming gradient is. NaN and ∞ "
            "spread from here towards the leaves."
        )
    return notes


def _fan_out(story: Story, arrivals: list[Arrival], so_far: list[Arrival]) -> str:
    share = so_far[-1].share
    times = "twice" if len(arrivals) == 2 else f"{len(arrivals)} times"
    opening = f"{story.name(share.value)} is used {times}, so"
    if len(so_far) == 1:
        return f"{opening} this is only the first share of its gradient."
    rest = "" if len(so_far) == len(arrivals) else " so far"
    if not fits(share.total, SIDE) or len(share.total.shape) > 1:
        return f"{opening} its shares add up, entry by entry."
    terms = [(each.share.amount, f" ({_route(story, each)})") for each in so_far]
    if len(terms) > 3:
        terms = [(so_far[-2].share.total, " (earlier)"), terms[-1]]
    added = added_up(plain((numbers(amount, "plain", SIDE),)) + origin for amount, origin in terms)
    total = plain((numbers(share.total, "plain", SIDE),))
    return f"{opening} its shares add up: {added} = {total}{rest}."


def _route(story: Story, arrival: Arrival) -> str:
    step, share = arrival.step, arrival.share
    on_both_sides = [each.value for each in step.shares].count(share.value) > 1
    side = f", {('left', 'right')[share.position]}" if on_both_sides else ""
    return f"through {story.name(step.value)}{side}"


def added_up(terms: Iterable[str]) -> str:
    first, *others = terms
    return first + "".join(f" − {t[1:]}" if t.startswith("−") else f" + {t}" for t in others)


def _leaf(story: Story, number: int, step: Step) -> Told:
    name = story.name(step.value)
    if step.node != "AccumulateGrad":
        note = f"{name} is older than the recording, and what it was computed from has changed."
        return f"{step.node}: the picture stops here", [], [note]
    if step.grad_after is None:
        return "AccumulateGrad: nothing is stored", [], [f"{name} no longer requires grad."]
    target, arriving = Text(f"{short(name)}.grad"), Text(derivative(story, step.value), "grad")
    after = (numbers(step.grad_after, "result", SIDE),)
    if step.grad_before is None:
        return (
            f"AccumulateGrad: {name} is a leaf, so its finished gradient is stored in .grad",
            [Equation((target,), "=", ((arriving,), after))],
            [],
        )
    old, new = _shown(step.grad_before, "value"), _shown(step.grad, "grad")
    in_numbers = filled("{0} + {g}", lambda slot: new if slot == "g" else old)
    return (
        f"AccumulateGrad: the gradient is added to what {name}.grad already holds",
        [
            Equation(
                (target,),
                "=",
                ((Text("old .grad", "value"), Text(" + "), arriving), in_numbers, after),
            )
        ],
        ["backward() adds to .grad and never overwrites it. To start afresh, set .grad to None."],
    )


def _ending(story: Story) -> list[str]:
    if story.backward and not story.backward.finished:
        return _failure(story) or ["The next node raised an error, which ended this pass."]
    missed = [story.name(v) for v in story.missed if story.trace.values[v].is_leaf]
    none = f" No gradient reached {listed(missed, ' or ')}." if missed else ""
    return [f"The backward pass is finished.{none}"]


def _failure(story: Story) -> list[str]:
    error = story.trace.error
    return f"{error.kind}: {error.message}".splitlines() if error else []


def _queue(story: Story, number: int) -> tuple[str, ...]:
    """Which nodes could run now, and which still wait for a share."""
    if not (story.backward and story.backward.finished):
        return ()

    def label(step: Step) -> str:
        return f"{step.node} ({short(story.name(step.value))})"

    ready, half_served, unserved = [], [], []
    for step in story.steps[number:]:
        arrivals = story.arrivals.get(step.value, [])
        owing = [each.step for each in arrivals if each.number > number]
        if not owing:
            ready.append(label(step))
        elif len(owing) < len(arrivals):
            half_served.append(f"{label(step)}, for a share from {label(owing[0])}")
        else:
            unserved.append(label(step))
    lines = {"Ready": ready, "Still waiting": half_served + unserved}
    return tuple(f"{title}: {listed(nodes, '; ', '; ')}" for title, nodes in lines.items() if nodes)
