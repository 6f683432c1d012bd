"""From a Story to the Figure that an author has asked for."""

from collections.abc import Sequence
from typing import Literal

from tutor.draw import descriptions
from tutor.draw.figure import Figure, Frame
from tutor.draw.folding import folded
from tutor.draw.legend import legend
from tutor.draw.narration import caption
from tutor.draw.predict.questions import Question, cover
from tutor.draw.richtext import written_to
from tutor.draw.scene import Scene
from tutor.draw.story import Story
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene
from tutor.errors import InputError

OVERVIEWS = {"values": overview_scene, "pytorch": torch_scene}

Steps = int | range | Literal["all"] | None


def is_many(step: Steps) -> bool:
    return isinstance(step, range) or step == "all"


def chosen_steps(story: Story, step: Steps) -> Sequence[int]:
    """None of them, for the whole graph."""
    if step is None:
        return ()
    if story.options.view != "values":
        raise InputError("Only the 'values' view has steps. Leave out the step or the view.")
    if isinstance(step, range):
        if not step:
            raise InputError(f"{step} holds no step. Put the earlier step first.")
        story.check_step(step[0])
        story.check_step(step[-1])
        return step
    return range(story.first, story.last + 1) if step == "all" else [story.check_step(step)]


def figure_of(story: Story, step: Steps) -> Figure:
    steps = chosen_steps(story, step)
    with written_to(story.options.digits):
        return stepped_figure(story, steps) if steps else whole_figure(story)


def question_figure(story: Story, question: Question) -> Figure:
    """A step with its answer hidden."""
    scene = stepped_scene(story)
    cover(scene, story, question)
    description = descriptions.of_step(story, question.step, question)
    return _figure(story, scene, [Frame(question.step, question.caption, description)])


def whole_figure(story: Story) -> Figure:
    view = story.options.view
    scene = OVERVIEWS[view](story)
    return _figure(story, scene, [Frame(0, None, descriptions.of_graph(story, view, scene))])


def stepped_figure(story: Story, steps: Sequence[int]) -> Figure:
    is_told = story.options.caption is not False
    frames = [
        Frame(step, caption(story, step) if is_told else None, descriptions.of_step(story, step))
        for step in steps
    ]
    return _figure(story, stepped_scene(story), frames)


def _figure(story: Story, scene: Scene, frames: Sequence[Frame]) -> Figure:
    steps = [frame.step for frame in frames]
    scene = folded(story, scene, steps)
    keys = legend(scene, steps, bool(story.sweep)) if story.options.legend else ()
    return Figure(scene, tuple(frames), story.options, keys)
