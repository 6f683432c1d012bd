"""`%%explain`: run a cell under a recording, and show its findings and its stepper."""

import ast
import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from tutor.draw.story import page_count
from tutor.errors import InputError
from tutor.explain import engines, report, script
from tutor.explain.engines import Engine
from widgets.graph import BackwardStepper

OPTIONS = re.compile(r"(?:--engine[= ]\s*(?P<engine>\S+))?\s*(?:(?P<name>[^\W\d]\w*))?")
RESULT = "__explained__"  # holds the value of the cell's last expression
USAGE = "Write %%explain alone on its line, or %%explain [--engine tutor|torch] [NAME]."


def register(shell: Any) -> None:
    def explain(line: str, cell: str) -> None:
        """%%explain [--engine tutor|torch] [NAME]

        Run the cell, and explain what autograd did. The trace is kept in the variable NAME.
        """
        try:
            _explain(shell, line, cell)
        except InputError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(explain, "cell")


def _explain(shell: Any, line: str, cell: str) -> None:
    if (options := OPTIONS.fullmatch(line.partition("#")[0].strip())) is None:
        raise InputError(USAGE)
    namespace = shell.user_ns
    engine = engines.checked(options["engine"] or engines.engine_of(namespace.get("torch")))

    # With the magic's line and any blank ones put back, line numbers are those beside the cell.
    blank_lines = cell[: len(cell) - len(cell.lstrip())].count("\n")
    text = "\n" * (1 + blank_lines) + shell.transform_cell(cell)
    file = shell.compile.cache(text, shell.execution_count)
    tree = script.parsed(text, file, "This cell")
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not cell.rstrip().endswith(";"):
        shown = tree.body.pop()
        assert isinstance(shown, ast.Expr)
        keep = ast.Assign([ast.Name(RESULT, ast.Store())], shown.value)
        tree.body.append(ast.fix_missing_locations(ast.copy_location(keep, shown)))
    with _as_engine(namespace, engine):
        trace = script.run(script.compiled(tree, file, engine), namespace, engine)
    if (result := namespace.pop(RESULT, None)) is not None:
        display(result)
    if options["name"]:
        namespace[options["name"]] = trace

    if summary := report.summary(trace):
        print(summary, file=sys.stderr if trace.error else sys.stdout)
    if not trace.values and not trace.findings:
        return
    stepper = _Explanation(trace)
    if trace.findings:
        stepper.finding = 0
    elif trace.error:
        stepper.pass_index = page_count(trace) - 1
        stepper.step = sys.maxsize
    display(stepper)


class _Explanation(BackwardStepper):
    def __repr__(self) -> str:
        """This is what remains where the widget cannot be shown."""
        return report.text(self.trace)


@contextmanager
def _as_engine(namespace: dict[str, Any], engine: Engine) -> Iterator[None]:
    """The notebook's names for the other engine's modules mean this one's, for the one cell."""
    modules = {name: x for name, x in namespace.items() if isinstance(x, ModuleType)}
    others = {name: x for name, x in modules.items() if engines.engine_of(x) not in (None, engine)}
    importlib.import_module(engine)
    for name, module in others.items():
        _, dot, rest = module.__name__.partition(".")
        if name != "tutor":
            namespace[name] = sys.modules.get(engine + dot + rest, module)
    try:
        yield
    finally:
        namespace.update(others)
