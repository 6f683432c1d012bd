"""Pictures of a Trace."""

from tutor.draw.diagrams import Diagram, diagram, export

__all__ = ["Diagram", "diagram", "export"]
