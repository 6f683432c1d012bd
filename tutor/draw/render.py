"""Running Graphviz: from pygraphviz's wheel if it is installed, or else the `dot` program."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import graphviz

from tutor.errors import InputError

PNG_DPI = 192
STDERR = 2


def render(graph: graphviz.Digraph, format: str) -> bytes:
    if format == "png" and "dpi" not in graph.graph_attr:
        graph = graph.copy()
        graph.graph_attr["dpi"] = str(PNG_DPI)
    try:
        import pygraphviz
    except ImportError:
        if shutil.which("dot") is None:
            raise InputError(
                "Drawing needs Graphviz. Run `pip install pygraphviz`, or if that has no wheel for "
                "this computer, install Graphviz (https://graphviz.org/download/) so that the "
                "`dot` program is on PATH."
            ) from None
        return bytes(graph.pipe(format=format, quiet=True))
    with _without_font_warnings():
        return bytes(pygraphviz.AGraph(string=graph.source).draw(format=format, prog="dot"))


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """The wheel's Fontconfig complains about newer system files, straight to the descriptor."""
    with tempfile.TemporaryFile() as captured:
        original = os.dup(STDERR)
        os.dup2(captured.fileno(), STDERR)
        try:
            yield
        finally:
            os.dup2(original, STDERR)
            os.close(original)
            captured.seek(0)
            os.write(STDERR, b"".join(line for line in captured if b"Fontconfig" not in line))
