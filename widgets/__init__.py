"""JupyterLab widgets for tutor: `from widgets import BackwardStepper`."""

from widgets.discrete import DiscreteVsContinuous
from widgets.graph import BackwardStepper, GraphView

__all__ = ["BackwardStepper", "DiscreteVsContinuous", "GraphView"]
