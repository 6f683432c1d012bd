"""Small PNGs of the graph widgets, to be saved in a notebook. None stands for "use words"."""

import io
from dataclasses import replace

import graphviz
from PIL import Image

from tutor.draw import dot
from tutor.draw.comparison import Moment
from tutor.draw.equations import Caption
from tutor.draw.figures import OVERVIEWS
from tutor.draw.folding import folded
from tutor.draw.narration import caption
from tutor.draw.palette import LIGHT
from tutor.draw.predict.questions import Question, cover
from tutor.draw.render import render
from tutor.draw.scene import Scene
from tutor.draw.story import Story
from tutor.draw.value_scene import stepped_scene

MOST_OPS = 1000  # past this, the picture would keep the live widget waiting
DPI = 84
WIDEST, TALLEST = 1700, 3000  # pixels
COLOURS = 128
GAP = 24  # pixels


def of_graph(story: Story, view: str) -> bytes | None:
    return _png(_digraph(story, OVERVIEWS[view](story), 0)) if _is_drawable(story) else None


def of_step(story: Story, step: int, question: Question | None = None) -> bytes | None:
    return _png(step_digraph(story, step, question)) if _is_drawable(story) else None


def of_pair(stories: tuple[Story, Story], labels: tuple[str, str], moment: Moment) -> bytes | None:
    if not all(map(_is_drawable, stories)):
        return None
    graphs = []
    for story, label, step in zip(stories, labels, moment.steps, strict=True):
        told = caption(story, step)
        verdict = [moment.difference or moment.agreement] * (story is stories[1])
        told = replace(
            told, title=f"{label}. {told.title}", notes=(*told.notes, *verdict), facts=()
        )
        graphs.append(_digraph(story, stepped_scene(story), step, told))
    return _png(*graphs)


def step_digraph(story: Story, step: int, question: Question | None) -> graphviz.Digraph:
    scene = stepped_scene(story)
    if question is None:
        return _digraph(story, scene, step, caption(story, step))
    cover(scene, story, question)
    return _digraph(story, scene, step, question.caption)


def stacked(*pngs: bytes) -> bytes:
    """One above the other, in few colours, which takes a third of the bytes."""
    images = [Image.open(io.BytesIO(each)) for each in pngs]
    size = max(x.width for x in images), sum(x.height + GAP for x in images) - GAP
    sheet, top = Image.new("RGB", size, LIGHT.paper), 0
    for image in images:
        sheet.paste(image, (0, top))
        top += image.height + GAP
    stream = io.BytesIO()
    sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE).save(stream, "png")
    return stream.getvalue()


def halved(png: bytes) -> bytes:
    """A plot has twice the pixels, for sharp screens."""
    stream = io.BytesIO()
    Image.open(io.BytesIO(png)).reduce(2).save(stream, "png", compress_level=1)
    return stream.getvalue()


def _digraph(
    story: Story, scene: Scene, step: int, told: Caption | None = None
) -> graphviz.Digraph:
    return dot.digraph(folded(story, scene, [step]), step, told)


def _is_drawable(story: Story) -> bool:
    return 0 < len(story.values) <= 3 * MOST_OPS and len(story.ops) <= MOST_OPS


def _png(*graphs: graphviz.Digraph) -> bytes | None:
    try:
        pngs = list(map(_readable, graphs))
    except Exception:  # such as a Graphviz that cannot write PNG: the live widget must still show
        return None
    return stacked(*filter(None, pngs)) if all(pngs) else None


def _readable(graph: graphviz.Digraph) -> bytes | None:
    """A page shrinks a wide picture, so a long graph runs downwards."""
    for direction in ("LR", "TB"):
        graph.graph_attr.update(dpi=str(DPI), rankdir=direction)
        width, height = Image.open(io.BytesIO(png := render(graph, "png"))).size
        if width <= WIDEST and height <= TALLEST:
            return png
    return None
