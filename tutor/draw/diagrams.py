"""Still pictures of a trace: in a notebook, or in a file."""

from pathlib import Path
from typing import Any, Literal

import graphviz

from tutor.draw import dot, page
from tutor.draw.narration import caption
from tutor.draw.render import render
from tutor.draw.story import Story
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene
from tutor.errors import InputError
from tutor.explain import Trace, record
from tutor.explain.engines import is_tensor
from tutor.files import PathLike, format_from_suffix, write_whole

FORMATS = ("svg", "png", "pdf", "dot", "html")

View = Literal["values", "pytorch"]
OVERVIEWS = {"values": overview_scene, "pytorch": torch_scene}


class Diagram:
    """A picture that shows itself in a notebook. Change `digraph` to customise it."""

    def __init__(self, digraph: graphviz.Digraph) -> None:
        self.digraph = digraph

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        # A notebook that is not trusted shows the PNG.
        images = {"image/svg+xml": encode(self, "svg").decode(), "image/png": encode(self, "png")}
        return {**images, "text/plain": "<Diagram of a computation graph>"}, {}


def encode(picture: Diagram, format: str) -> bytes:
    graph = picture.digraph
    return str(graph.source).encode() if format == "dot" else render(graph, format)


def _recorded(source: Any) -> Trace:
    trace = record(source) if is_tensor(source) else source
    if not isinstance(trace, Trace):
        raise InputError(
            f"Expected a trace, not {type(trace).__name__}. Make one with record(...)."
        )
    return trace


def diagram(
    trace: Trace | Any, *, step: int | None = None, view: View = "values", pass_index: int = 0
) -> Diagram:
    """The whole graph with its gradients, or the graph at one step with that step's chain rule.

    Step 1 is the first backward node, step 0 the moment before it, and the forward pass has the
    negative numbers. `view="pytorch"` draws the `grad_fn` nodes of the whole graph.
    """
    trace = _recorded(trace)
    if view not in OVERVIEWS:
        raise InputError(f"There is no view {view!r}. Use 'values' or 'pytorch'.")
    story = Story(trace, pass_index)
    if story.problem:
        raise InputError(story.problem)
    if step is None:
        return Diagram(dot.digraph(OVERVIEWS[view](story), 0))
    if view != "values":
        raise InputError("Only the 'values' view has steps. Leave out the step or the view.")
    story.check_step(step)
    return Diagram(dot.digraph(stepped_scene(story), step, caption(story, step)))


def export(
    trace: Trace | Diagram | Any,
    path: PathLike,
    *,
    step: int | None = None,
    view: View = "values",
    pass_index: int = 0,
) -> Path:
    """Write a diagram as .svg, .png, .pdf or .dot, or the whole stepper as .html.

    The options are those of `diagram`.
    """
    format = format_from_suffix(path, FORMATS)
    if not isinstance(trace, Diagram):
        return write_whole(path, file_content(_recorded(trace), format, step, view, pass_index))
    if (step, view, pass_index) != (None, "values", 0):
        raise InputError("A diagram is already drawn. Pass step and view to diagram(...) instead.")
    if format == "html":
        raise InputError("A diagram is one still picture. For .html, export the trace itself.")
    return write_whole(path, encode(trace, format))


def file_content(trace: Trace, format: str, step: int | None, view: View, pass_index: int) -> bytes:
    if format != "html":
        return encode(diagram(trace, step=step, view=view, pass_index=pass_index), format)
    if view != "values":
        raise InputError("An .html page is the stepper, which has only the 'values' view.")
    return page.html(trace, pass_index, step).encode()
