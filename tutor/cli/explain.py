"""`autograd-tutor explain`: run a script, and say what autograd did with it."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

from tutor.draw import diagrams
from tutor.draw.story import page_of
from tutor.errors import InputError
from tutor.explain import record_script, report
from tutor.explain.engines import ENGINES
from tutor.files import format_from_suffix

SUMMARY = "run a script, and explain its autograd errors and surprises"


def run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="autograd-tutor explain",
        description=SUMMARY,
        epilog="Whatever follows -- goes to the script.",
    )
    parser.add_argument("script", help="a Python file, which is run as it is")
    parser.add_argument(
        "--engine", choices=ENGINES, help="default: torch if PyTorch is installed, or else tutor"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "-o", "--output", help="also write the stepper (.html), or a picture (.svg .png .pdf .dot)"
    )
    own = words.index("--") if "--" in words else len(words)
    args = parser.parse_args(words[:own])
    format = args.output and format_from_suffix(args.output, diagrams.FORMATS)
    with _output_to_stderr() if args.json else nullcontext():
        trace = record_script(args.script, args.engine, argv=words[own + 1 :])
    print(json.dumps(report.data(trace), indent=2) if args.json else _printable(report.text(trace)))
    if args.output:
        if not (trace.values or trace.error):
            raise InputError(f"There is nothing to draw. {report.EMPTY}")
        page = page_of(trace, trace.findings[0]) if trace.findings and format != "html" else 0
        diagrams.export(trace, args.output, pass_index=page)
        print(_printable(f"Wrote {args.output}"), file=sys.stderr if args.json else sys.stdout)
    return 0


def _printable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """What the script prints, even from C or from a child process, must stay out of the JSON."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
