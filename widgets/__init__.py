"""The JupyterLab widgets: `from widgets import BackwardStepper`. Importing adds `%%explain`."""

from IPython.core.getipython import get_ipython

from widgets.compare import Compare
from widgets.discrete import DiscreteVsContinuous
from widgets.graph import BackwardStepper, GraphView
from widgets.magic import register as load_ipython_extension

__all__ = ["BackwardStepper", "Compare", "DiscreteVsContinuous", "GraphView"]

if shell := get_ipython():
    load_ipython_extension(shell)
