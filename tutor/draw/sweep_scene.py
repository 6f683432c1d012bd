"""The picture of forward mode: each card gets its value and its tangent at the same step."""

from tutor.draw.cards import CUT_BY, add_op, asides, entries, labelled, shape_asides, value_card
from tutor.draw.equations import derivative
from tutor.draw.richtext import kind_of
from tutor.draw.scene import Box, Kind, Scene
from tutor.draw.story import Story
from tutor.explain.trace import Pass, Push


def sweep_scene(story: Story, sweep: Pass) -> Scene:
    scene, pushes = Scene(), {push.op: push for push in sweep.pushes}
    for value in story.values:
        push = pushes[story.producer[value]] if value in story.producer else None
        card = scene.boxes[f"value{value}"] = _card(story, sweep, value, push)
        if sweep.finished and value in sweep.outputs:
            card.show(story.last, "forward")
    for push in sweep.pushes:
        _add_push(scene, story, push)
    return scene


def _card(story: Story, sweep: Pass, index: int, push: Push | None) -> Box:
    numbers = story.trace.values[index].numbers
    if (tangent := story.tangents.get(index)) is None:
        reason = "tangent unknown" if push and push.problem else "no tangent"
        is_whole = not numbers.is_continuous
        kind_and_shape = shape_asides(story, numbers, [kind_of(numbers)] * is_whole)
        cut = CUT_BY.get(push.cut or "", "") if push and not is_whole else ""
        below = asides(*kind_and_shape, *filter(None, [cut, reason]))
        return value_card(story, index, "constant", below)
    below = asides(*shape_asides(story, numbers))
    if story.options.gradients:
        below += labelled(derivative(story, index), entries(tangent, "tangent"))
    kind: Kind = "leaf" if index in sweep.inputs else "value"
    return value_card(story, index, kind, below)


def _add_push(scene: Scene, story: Story, push: Push) -> None:
    box, arrows, _ = add_op(scene, story, push.op, "op" if push.tangents else "untracked-op")
    number = story.computed_at[push.op]
    if push.problem:
        box.show(number, "failed")
    for each in push.contributions if len(push.contributions) > 1 else ():
        if story.options.gradients and not each.amount.shape:
            amount = entries(each.amount, "tangent")
            arrows[each.position].show(number, "forward", ((amount,),))
            arrows[each.position].show(number + 1, "plain", ())
