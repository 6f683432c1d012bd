"""The fields by which one part of a Trace points at another. Their annotations say which."""

import dataclasses
import re
import typing
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

SLOT = re.compile(r"\{(g?\d+)\}")

ValueId = Annotated[int, "value"]
OpId = Annotated[int, "op"]
OpsBefore = Annotated[int, "ops before"]  # how many ops had run by then
InvocationId = Annotated[int, "invocation"]
SourceId = Annotated[int, "source"]
Formula = Annotated[str, "formula"]

T = TypeVar("T")
Change = Callable[[str, int], int]  # from the kind of a reference and its number, to a new number
_Rewriter = Callable[[Any, Change], Any]


def renumbered(part: T, change: Change) -> T:
    rewrite = _rewriter(typing.cast(Any, type(part)))
    return rewrite(part, change) if rewrite else part


def references(part: object) -> set[tuple[str, int]]:
    found = set()

    def note(kind: str, number: int) -> int:
        found.add((kind, number))
        return number

    renumbered(part, note)
    return found


@cache
def _rewriter(kind: Any) -> _Rewriter | None:
    """None if there is no reference in anything of this type."""
    arguments = typing.get_args(kind)
    if typing.get_origin(kind) is Annotated:
        return _in_formula if kind == Formula else lambda x, change: change(arguments[1], x)
    if dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        fields = {name: found for name, hint in hints.items() if (found := _rewriter(hint))}

        def in_fields(part: Any, change: Change) -> Any:
            old = vars(part)
            new = {name: rewrite(old[name], change) for name, rewrite in fields.items()}
            return type(part)(**old | new)

        return in_fields if fields else None
    is_tuple = typing.get_origin(kind) is tuple
    if not (is_tuple or type(None) in arguments) or (inner := _rewriter(arguments[0])) is None:
        return None
    if is_tuple:
        return lambda items, change: tuple(inner(item, change) for item in items)
    return lambda item, change: None if item is None else inner(item, change)


def _in_formula(formula: str, change: Change) -> str:
    def slot(found: re.Match[str]) -> str:
        number = found[1].removeprefix("g")
        return f"{{{found[1].removesuffix(number)}{change('value', int(number))}}}"

    return SLOT.sub(slot, formula)
