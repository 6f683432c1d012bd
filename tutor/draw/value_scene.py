"""The graph as it was typed: a card for each value, and a small node for each op."""

from tutor.draw.cards import CUT_BY, add_op, asides, entries, labelled, shape_asides, value_card
from tutor.draw.equations import added_up, derivative
from tutor.draw.remarks import saved_text
from tutor.draw.richtext import Grid, Row, Text, kind_of, plain
from tutor.draw.scene import Box, Element, Kind, Look, Scene
from tutor.draw.second_order import maker_label, meaning_label
from tutor.draw.story import Story
from tutor.draw.sweep_scene import sweep_scene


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
    if story.sweep:
        return sweep_scene(story, story.sweep)
    scene = Scene()
    for value in story.values:
        scene.boxes[f"value{value}"] = _card(story, value, with_dtypes)
    for op in story.ops:
        _add_op(scene, story, op)
    return scene


def _card(story: Story, index: int, with_dtypes: bool) -> Box:
    value = story.trace.values[index]
    kind: Kind = "constant" if not value.requires_grad else "leaf" if value.is_leaf else "value"
    meaning = meaning_label(story, index)
    is_said = meaning and not (value.requires_grad or with_dtypes or story.options.shapes)
    about = ["no grad"] if is_said else _asides(story, index, with_dtypes)
    card = value_card(story, index, kind, asides(*meaning, *about))
    if story.backward and value.requires_grad:
        _add_gradient(card, story, index, card.at(0).rows)
    return card


def _asides(story: Story, index: int, with_dtypes: bool) -> list[str]:
    value = story.trace.values[index]
    kind = [kind_of(value.numbers)]
    if value.requires_grad:
        return shape_asides(story, value.numbers, kind if with_dtypes else None)
    if not value.numbers.is_known:
        return ["not kept by PyTorch"]
    op = story.trace.ops[story.producer[index]] if index in story.producer else None
    reason = CUT_BY.get(op.untracked or "", "no grad") if op else "no grad"
    if with_dtypes or value.numbers.shape or story.options.shapes is not None:
        return [*shape_asides(story, value.numbers, kind), reason]
    return [f"{value.numbers.dtype}, {reason}"]


def _add_gradient(card: Box, story: Story, index: int, rows: tuple[Row, ...]) -> None:
    assert story.backward is not None
    label = derivative(story, index)
    zero = story.options.gradients and story.which_zero(index)

    def with_gradient(label: str, gradient: Text | Grid, complete: bool = True) -> tuple[Row, ...]:
        if not story.options.gradients:
            return rows
        return (*rows, *labelled(label, gradient, *[Text(" + …", "grad")] * (not complete)))

    why: tuple[Row, ...] = ((Text(zero, "aside"),),) if zero else ()
    arrivals = story.arrivals.get(index, [])
    if index in story.seeds:
        seed = entries(story.seeds[index].numbers, "grad")
        card.show(0, "backward", with_gradient(label, seed, complete=not arrivals))
        card.show(1, "plain")
    for count, (number, _, share) in enumerate(arrivals, 1):
        complete = count == len(arrivals)
        settled = with_gradient(label, entries(share.total, "grad"), complete) + why * complete
        card.show(number, "backward", settled)
        if count > 1 and not share.total.shape:
            terms = (arrivals[count - 2].share.total, share.amount)
            summed = added_up(plain((entries(term, "grad"),)) for term in terms)
            card.show(number, "backward", with_gradient(label, Text(summed, "grad"), complete))
        card.show(number + 1, "plain", settled)

    if story.backward.finished and index in story.missed:
        card.show(story.last, "plain", (*rows, (Text("no gradient arrives", "aside"),)))
    if index not in story.gradients:
        return
    number, gradient = story.runs_at.get(index, story.last), story.gradients[index]
    if gradient.hooked:
        why = ((Text("changed by a hook", "aside"),),)
        card.show(number, "backward", with_gradient(label, entries(gradient.numbers, "grad")) + why)
        card.show(number + 1, "plain")
    stored = story.steps[number - 1].grad_after if index in story.runs_at else None
    if stored is not None:
        card.show(
            number,
            "backward",
            with_gradient(".grad", entries(stored, "grad"))
            + why * (stored.is_zero or gradient.hooked),
        )
        card.show(number + 1, "plain")


def _add_op(scene: Scene, story: Story, index: int) -> None:
    op, values = story.trace.ops[index], story.trace.values
    kind: Kind = "rule-op" if op.maker else "op" if op.node else "untracked-op"
    below = asides(maker_label(story, op.maker)) if op.maker else ()
    if story.options.saved and op.saved:
        below += asides(f"saves {saved_text(story, op)}")
    box, arrows_in, arrows_out = add_op(scene, story, index, kind, below)
    computed = story.computed_at[index]
    for arrow, value in zip(arrows_in, op.inputs, strict=True):
        if values[value].requires_grad and not op.node:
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
    flows: list[tuple[Element, tuple[Row, ...]]] = [(box, box.at(0).rows)]
    flows += [(arrows_out[gradient.value], ()) for gradient in step.incoming]
    for share in step.shares:
        is_labelled = story.options.gradients and not share.amount.shape
        amount = ((entries(share.amount, "grad"),),) if is_labelled else ()
        flows.append((arrows_in[share.position], amount))
    for element, rows in flows:
        element.show(number, "backward", rows)
        element.show(number + 1, "done", rows if element is box else ())
