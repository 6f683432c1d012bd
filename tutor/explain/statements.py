"""Reading from Python's bytecode what becomes of an expression's value."""

import dis
import itertools
import re
from collections.abc import Iterator
from functools import lru_cache

from tutor.core.callsite import Site

STORES = re.compile("STORE_(FAST|NAME|GLOBAL|DEREF)")
ENDS_AN_EXPRESSION = re.compile(
    "STORE_|POP_TOP|POP_JUMP|RETURN_|YIELD_VALUE|PRINT_EXPR|LIST_APPEND"
)


def _following(site: Site) -> Iterator[dis.Instruction]:
    code, offset = site
    return (each for each in dis.get_instructions(code) if each.offset > offset)


def _stored(instruction: dis.Instruction) -> list[str]:
    # Python 3.13 fuses a store with the load or the store that follows it.
    names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
    return list(names[: instruction.opname.count("STORE")])


def assigned_to(site: Site, count: int) -> list[str]:
    """The variables that the `count` results of a call go straight into."""
    following = _following(site)
    if count > 1 and next(following).opname != "UNPACK_SEQUENCE":
        return []
    stores = itertools.takewhile(lambda each: STORES.match(each.opname), following)
    return [name for each in stores for name in _stored(each)]


@lru_cache(1024)
def ends_in(site: Site) -> str | None:
    """The variable that gets the value of the whole expression around a call.

    It is "" if that value is kept in some other way, and None if it is not, as by `print(…)`.
    """
    ending = next((x for x in _following(site) if ENDS_AN_EXPRESSION.match(x.opname)), None)
    if ending is None or ending.opname.startswith(("POP_", "PRINT_")):
        return None
    return _stored(ending)[0] if STORES.match(ending.opname) else ""
