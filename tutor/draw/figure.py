"""What a file shows, before it is put into any format."""

from dataclasses import dataclass

from tutor.draw.equations import Caption
from tutor.draw.legend import Key
from tutor.draw.options import Options
from tutor.draw.scene import Scene


@dataclass(frozen=True)
class Frame:
    step: int  # at which to look at the scene
    caption: Caption | None
    description: str  # for whoever cannot see it


@dataclass(frozen=True)
class Figure:
    scene: Scene  # with no groups left to unfold: every box in it is drawn
    frames: tuple[Frame, ...]  # one for a still, or one for each page
    options: Options
    legend: tuple[Key, ...] = ()
