"""`autograd-tutor graph`: from a formula to a picture."""

import argparse
import re
import sys
import unicodedata
from typing import Any

from tutor.draw import export
from tutor.errors import FormulaError, InputError
from tutor.explain import record
from tutor.explain.formula import parse_numbers

SUMMARY = "draw the graph of a formula"
OPTION = re.compile(r"-[oh]|-o.*\.[A-Za-z]{3,4}|--[a-z]+(=.*)?|-\d+")


def run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="autograd-tutor graph", description=SUMMARY)
    parser.add_argument("formula", help='such as "x*w + x**2"')
    parser.add_argument("values", nargs="*", metavar="NAME=VALUE", help="such as x=2.5 w=[1,2]")
    parser.add_argument(
        "-o",
        "--output",
        default="graph.svg",
        help=".svg, .png, .pdf, .dot or .html (default: %(default)s)",
    )
    parser.add_argument(
        "--step", type=int, metavar="N", help="draw backward step N; the forward pass is negative"
    )
    parser.add_argument(
        "--view",
        choices=("values", "pytorch"),
        default="values",
        help="pytorch draws the grad_fn nodes",
    )
    # A leading space stops argparse from taking a formula such as -x^2 for an option.
    spaced = [f" {w}" if w.startswith("-") and not OPTION.fullmatch(w) else w for w in words]
    args = parser.parse_intermixed_args(spaced)

    trace = record(args.formula.strip(), **_inputs(args.values))
    path = export(trace, args.output.strip(), step=args.step, view=args.view)
    if trace.error:
        print(f"Only the forward pass is drawn: {trace.error.message}", file=sys.stderr)
    print(f"Wrote {path}")
    return 0


def _inputs(assignments: list[str]) -> dict[str, Any]:
    inputs = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        name = unicodedata.normalize("NFKC", name)  # x₁ is x1
        if not (equals and name.isidentifier()):
            raise InputError(
                f"Expected NAME=VALUE with no spaces, such as x=2.5, not {assignment.strip()!r}. "
                "A formula with spaces needs quotes."
            )
        if name in inputs:
            raise InputError(f"{name} is given twice. Keep one.")
        try:
            inputs[name] = parse_numbers(value)
        except FormulaError as error:
            raise InputError(f"In {assignment}: {error.problem}") from None
    return inputs
