"""Recording a computation as a Trace, which every picture and widget is drawn from."""

from tutor.errors import FormulaError, InputError
from tutor.explain.capture import record, recording
from tutor.explain.trace import Trace

__all__ = ["FormulaError", "InputError", "Trace", "record", "recording"]
