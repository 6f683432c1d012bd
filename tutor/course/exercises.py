"""The exercises, read from `definitions/`, which has a file for each lesson.

The question and the code to complete are in the lesson itself. docs/lessons.md lists the fields.
"""

import difflib
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tutor.errors import InputError

DEFINITIONS = Path(__file__).parent / "definitions"


@dataclass(frozen=True)
class Trial:
    about: str
    code: str  # its last line is an expression, whose value is compared


@dataclass(frozen=True)
class Mistake:
    """A wrong answer that people give. Whatever behaves as it does gets its feedback."""

    source: str
    says: str


@dataclass(frozen=True)
class Exercise:
    name: str  # edited lessons and progress files hold it, so it never changes
    lesson: str  # its two digits
    title: str
    solution: str
    why: str
    hints: tuple[str, ...]
    mistakes: tuple[Mistake, ...]
    # What the learner's code defines. Without one, the answer is a value worked out on paper.
    defines: str | None = None
    given: str = ""  # code that the solution and the trials may use
    trials: tuple[Trial, ...] = (Trial("your answer", "answer"),)
    parts: tuple[str, ...] = ()  # what to call each entry, if the result is a tuple
    proof: str = ""  # code in which autograd finds a paper answer, for the tests
    call: str = ""  # what every trial ends with
    homework: dict[str, Any] = field(default_factory=dict, compare=False)  # templates of a variant


@cache
def catalogue() -> dict[str, Exercise]:
    """Every exercise by name, in the order of the course."""
    found: dict[str, Exercise] = {}
    for path in sorted(DEFINITIONS.glob("*.toml")):
        for name, fields in tomllib.loads(path.read_text("utf-8")).items():
            if earlier := found.get(fields.pop("builds_on", None)):
                fields["given"] = f"{earlier.given}\n{earlier.solution}"
            found[name] = _exercise(name, path.stem, fields)
    return found


def find(name: object) -> Exercise:
    if not isinstance(name, str):
        raise InputError('The name of the exercise comes first: check("division-rule", answer).')
    if name not in catalogue():
        close = difflib.get_close_matches(name, catalogue(), n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "Lesson 00 lists them."
        raise InputError(f"There is no exercise {name!r}. {advice}")
    return catalogue()[name]


def _exercise(name: str, lesson: str, fields: dict[str, Any]) -> Exercise:
    solution, call = fields.pop("solution").strip(), fields.pop("call", "").strip()

    def spoiled(says: str, new: str, old: str = solution) -> Mistake:
        return Mistake(solution.replace(old, new), says)

    fields["mistakes"] = [spoiled(**each) for each in fields["mistakes"]]
    if "trials" in fields:
        fields["trials"] = [
            Trial(about, f"{code.strip()}\n{call}".strip())
            for about, code in fields["trials"].items()
        ]
    frozen: dict[str, Any] = {k: tuple(x) if isinstance(x, list) else x for k, x in fields.items()}
    return Exercise(name, lesson, solution=solution, call=call, **frozen)
