"""Pictures of a Trace."""

from tutor.draw.diagrams import Diagram, diagram
from tutor.draw.exporting import export
from tutor.draw.torchviz import make_dot

__all__ = ["Diagram", "diagram", "export", "make_dot"]
