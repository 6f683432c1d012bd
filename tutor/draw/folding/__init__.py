"""Large graphs, folded into groups that can be opened."""

from tutor.draw.scene import Scene
from tutor.draw.story import Story


def with_groups(story: Story, scene: Scene) -> Scene:
    """The same boxes and arrows, with groups if there are too many to take in."""
    return scene


def level(scene: Scene, group: str | None = None) -> Scene:
    """The members of a group, or else the top level, with the arrows among them, merged."""
    return scene


def folded(story: Story, scene: Scene) -> Scene:
    """What a still picture shows: the groups stay closed, but for `story.options.unfold`."""
    return scene
