"""Stills that Graphviz draws: SVG, PDF and PNG, and their DOT source."""

import graphviz

from tutor.draw.render import render


def encode(
    graph: graphviz.Digraph, format: str, description: str = "", dpi: int | None = None
) -> bytes:
    return str(graph.source).encode() if format == "dot" else render(graph, format)
