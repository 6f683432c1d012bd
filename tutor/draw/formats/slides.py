"""A PowerPoint file with a slide for each frame. It needs python-pptx, which is optional."""

from importlib.util import find_spec

from tutor.draw.figure import Figure
from tutor.draw.formats.flipbook import FEWER_STEPS
from tutor.errors import InputError

MOST_SLIDES = 500


def check_slides(count: int) -> None:
    if find_spec("pptx") is None:
        raise InputError(
            'A .pptx file needs python-pptx. Run `pip install ".[pptx]"` in the clone, '
            "or `pip install python-pptx`."
        )
    if count > MOST_SLIDES:
        raise InputError(
            f"That is {count:,} steps, and a .pptx file can have {MOST_SLIDES:,}. {FEWER_STEPS}."
        )


def write(figure: Figure) -> bytes:
    check_slides(len(figure.frames))
    from tutor.draw.formats.slide_deck import Deck  # which imports pptx

    return Deck(figure).content()
