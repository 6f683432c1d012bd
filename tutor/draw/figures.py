"""From a Story to the Figure that an author has asked for."""

from collections.abc import Sequence

from tutor.draw import descriptions
from tutor.draw.figure import Figure, Frame
from tutor.draw.folding import folded
from tutor.draw.legend import legend
from tutor.draw.narration import caption
from tutor.draw.scene import Scene
from tutor.draw.story import Story
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene

OVERVIEWS = {"values": overview_scene, "pytorch": torch_scene}


def whole_figure(story: Story) -> Figure:
    view = story.options.view
    frame = Frame(0, None, descriptions.of_graph(story, view))
    return _figure(story, OVERVIEWS[view](story), [frame])


def stepped_figure(story: Story, steps: Sequence[int]) -> Figure:
    is_told = story.options.caption is not False
    frames = [
        Frame(step, caption(story, step) if is_told else None, descriptions.of_step(story, step))
        for step in steps
    ]
    return _figure(story, stepped_scene(story), frames)


def _figure(story: Story, scene: Scene, frames: Sequence[Frame]) -> Figure:
    scene, steps = folded(story, scene), [frame.step for frame in frames]
    keys = legend(scene, steps, bool(story.sweep)) if story.options.legend else ()
    return Figure(scene, tuple(frames), story.options, keys)
