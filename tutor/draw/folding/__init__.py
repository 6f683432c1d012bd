"""Large graphs, folded into groups that can be opened."""

from tutor.draw.folding.grouping import groups_of
from tutor.draw.folding.levels import Grouped, Level
from tutor.draw.folding.unfolding import to_open
from tutor.draw.scene import Scene
from tutor.draw.story import Story

MOST_UNFOLDED = 40  # boxes


def with_groups(story: Story, scene: Scene) -> Grouped:
    """The same boxes and arrows, with groups if there are too many to take in."""
    groups = groups_of(story, scene) if len(scene.boxes) > MOST_UNFOLDED else {}
    return Grouped(scene.boxes, scene.arrows, groups)


def level(scene: Scene, group: str | None = None) -> Level:
    """The members of a group, or else the top level, with the arrows among them, merged."""
    if not isinstance(scene, Grouped):
        scene = Grouped(scene.boxes, scene.arrows, scene.groups)
    return scene.levels[group] if scene.groups else _whole(scene)


def folded(story: Story, scene: Scene) -> Scene:
    """What a still picture shows: the groups stay closed, but for `story.options.unfold`."""
    grouped = with_groups(story, scene)
    return grouped.opened(to_open(grouped, story.options.unfold)) if grouped.groups else scene


def _whole(scene: Scene) -> Level:
    return Level(scene.boxes, scene.arrows, merged=[[n] for n in range(len(scene.arrows))])
