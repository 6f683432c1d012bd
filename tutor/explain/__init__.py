"""Recording a computation as a Trace, which every picture and finding is drawn from."""

from tutor.errors import FormulaError, InputError
from tutor.explain.capture import record, recording
from tutor.explain.own_engine import record_steps
from tutor.explain.programs.script import record_script
from tutor.explain.question import why
from tutor.explain.trace import Finding, Trace

__all__ = [
    "Finding",
    "FormulaError",
    "InputError",
    "Trace",
    "record",
    "record_script",
    "record_steps",
    "recording",
    "why",
]
