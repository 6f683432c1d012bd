"""The graph as it was typed: a card for each value, and a small node for each op."""

from tutor.draw.equations import added_up, derivative, in_symbols
from tutor.draw.richtext import Grid, Row, Style, Text, fits, kind_of, numbers, plain, short
from tutor.draw.scene import Arrow, Box, Element, Kind, Look, Scene
from tutor.draw.story import Story
from tutor.explain.numerals import shape_text
from tutor.explain.snapshot import Snapshot

SIDE = 4  # the most rows or columns that a card writes out
LONGEST_VECTOR = 30  # characters
LONGEST_INLINE = 9  # a longer gradient goes under its label, which keeps the card narrow
CUT_BY = {
    "detach": "detached",
    "no_grad": "made under no_grad",
    "marked": "marked constant",
    "transform": "inside torch.func",
    "read out": "outside the graph",
    "copied": "a new tensor",
}


def stepped_scene(story: Story) -> Scene:
    return _scene(story, with_dtypes=False)


def overview_scene(story: Story) -> Scene:
    """Every value and gradient at once, at step 0, with the arrows running forward."""
    scene = _scene(story, with_dtypes=True)
    for box in scene.boxes.values():
        final = box.at(story.last)
        box.looks = [Look(0, "failed" if final.state == "failed" else "plain", final.rows)]
    for arrow in scene.arrows:
        final = arrow.at(story.last)
        rows = arrow.at(0).rows
        arrow.looks = [
            Look(0, "failed", final.rows) if final.state == "failed" else Look(0, "plain", rows)
        ]
    return scene


def _scene(story: Story, with_dtypes: bool) -> Scene:
    scene = Scene()
    for value in story.values:
        scene.boxes[f"value{value}"] = _card(story, value, with_dtypes)
    for op in story.ops:
        _add_op(scene, story, op)
    return scene


def _entries(snapshot: Snapshot, style: Style) -> Text | Grid:
    return numbers(snapshot, style, SIDE if _written_out(snapshot) else 0)


def _written_out(snapshot: Snapshot) -> bool:
    piece = numbers(snapshot, "plain", SIDE)
    return fits(snapshot, SIDE) and (isinstance(piece, Grid) or len(piece.text) <= LONGEST_VECTOR)


def _card(story: Story, index: int, with_dtypes: bool) -> Box:
    value = story.trace.values[index]
    kind: Kind = "constant" if not value.requires_grad else "leaf" if value.is_leaf else "value"
    name = Text(short(value.name), "name")
    rows: tuple[Row, ...] = ((name, Text(" = "), _entries(value.numbers, "plain")),)
    rows += tuple((Text(text, "aside"),) for text in _asides(story, index, with_dtypes))

    card = Box(kind=kind, value=index)
    if index in story.producer:
        computed = story.computed_at[story.producer[index]]
        card.show(story.first, "future", ((name,),))
        card.show(computed, "forward", rows)
        card.show(computed + 1, "plain")
    else:
        card.show(story.first, "plain", rows)
    if story.backward and value.requires_grad:
        _add_gradient(card, story, index, rows)
    return card


def _asides(story: Story, index: int, with_dtypes: bool) -> list[str]:
    value = story.trace.values[index]
    if value.requires_grad:
        is_plain = _written_out(value.numbers) or not value.numbers.shape
        shape = [f"shape {shape_text(value.numbers.shape)}"] * (not is_plain)
        return [kind_of(value.numbers)] if with_dtypes else shape
    if not value.numbers.is_known:
        return ["not kept by PyTorch"]
    op = story.trace.ops[story.producer[index]] if index in story.producer else None
    reason = CUT_BY.get(op.untracked or "", "no grad") if op else "no grad"
    if with_dtypes or value.numbers.shape:
        return [kind_of(value.numbers), reason]
    return [f"{value.numbers.dtype}, {reason}"]


def _add_gradient(card: Box, story: Story, index: int, rows: tuple[Row, ...]) -> None:
    assert story.backward is not None
    label = derivative(story, index)
    zero = story.which_zero(index)

    def with_gradient(label: str, gradient: Text | Grid, complete: bool = True) -> tuple[Row, ...]:
        heading = Text(f"{label} = ", "grad")
        more = (Text(" + …", "grad"),) * (not complete)
        if isinstance(gradient, Grid) or len(gradient.text) > LONGEST_INLINE:
            return (*rows, (heading,), (gradient, *more))
        return (*rows, (heading, gradient, *more))

    why: tuple[Row, ...] = ((Text(zero, "aside"),),) if zero else ()
    arrivals = story.arrivals.get(index, [])
    if index in story.seeds:
        seed = _entries(story.seeds[index].numbers, "grad")
        card.show(0, "backward", with_gradient(label, seed, complete=not arrivals))
        card.show(1, "plain")
    for count, (number, _, share) in enumerate(arrivals, 1):
        complete = count == len(arrivals)
        settled = with_gradient(label, _entries(share.total, "grad"), complete) + why * complete
        card.show(number, "backward", settled)
        if count > 1 and not share.total.shape:
            terms = (arrivals[count - 2].share.total, share.amount)
            summed = added_up(plain((_entries(term, "grad"),)) for term in terms)
            card.show(number, "backward", with_gradient(label, Text(summed, "grad"), complete))
        card.show(number + 1, "plain", settled)

    if story.backward.finished and index in story.missed:
        card.show(story.last, "plain", (*rows, (Text("no gradient arrives", "aside"),)))
    if index not in story.gradients:
        return
    number, gradient = story.runs_at.get(index, story.last), story.gradients[index]
    if gradient.hooked:
        why = ((Text("changed by a hook", "aside"),),)
        card.show(
            number, "backward", with_gradient(label, _entries(gradient.numbers, "grad")) + why
        )
        card.show(number + 1, "plain")
    stored = story.steps[number - 1].grad_after if index in story.runs_at else None
    if stored is not None:
        card.show(
            number,
            "backward",
            with_gradient(".grad", _entries(stored, "grad"))
            + why * (stored.is_zero or gradient.hooked),
        )
        card.show(number + 1, "plain")


def _add_op(scene: Scene, story: Story, index: int) -> None:
    op, values = story.trace.ops[index], story.trace.values
    key = f"op{index}"
    label = (Text(plain(in_symbols(story, op.symbol))),)
    box = scene.boxes[key] = Box(kind="op" if op.node else "untracked-op", value=op.outputs[0])
    tracked = [values[value].requires_grad for value in op.inputs]
    arrows_in = [
        Arrow(tail=f"value{value}", head=key, dashed=not (op.node and wanted))
        for value, wanted in zip(op.inputs, tracked, strict=True)
    ]
    arrows_out = {
        value: Arrow(
            tail=key, head=f"value{value}", dashed=not (op.node and values[value].requires_grad)
        )
        for value in op.outputs
    }
    scene.arrows += [*arrows_in, *arrows_out.values()]

    computed = story.computed_at[index]
    for element in (box, *arrows_in, *arrows_out.values()):
        element.show(story.first, "future", (label,) if element is box else ())
        element.show(computed, "forward")
        element.show(computed + 1, "plain")
    for arrow, wanted in zip(arrows_in, tracked, strict=True):
        if wanted and not op.node:
            arrow.show(computed, "forward", ((Text("no gradient", "aside"),),))
            arrow.show(computed + 1, "plain")

    number = story.runs_at.get(op.outputs[0])
    step = story.steps[number - 1] if number else None
    if number is None or step is None or step.op != index:
        return
    box.show(max(map(story.ready_at, op.outputs)), "ready")
    if step.failed:
        box.show(number, "failed")
        return
    for position, value in enumerate(op.inputs):
        if value in step.passed_none and step.incoming:
            arrows_in[position].show(number, "failed", ((Text("None", "name"),),))
    flows: list[tuple[Element, tuple[Row, ...]]] = [(box, (label,))]
    flows += [(arrows_out[gradient.value], ()) for gradient in step.incoming]
    for share in step.shares:
        amount = () if share.amount.shape else ((_entries(share.amount, "grad"),),)
        flows.append((arrows_in[share.position], amount))
    for element, rows in flows:
        element.show(number, "backward", rows)
        element.show(number + 1, "done", rows if element is box else ())
