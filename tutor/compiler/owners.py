"""Telling the user's code, whose variables a trace may depend on, from that of libraries."""

import argparse
import dis
import functools
import sys
import sysconfig
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from tutor.core.callsite import LIBRARY

INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
IS_FROM_PYTHON_CODE = 1 << 9  # among a class's flags


def is_users_module(module: ModuleType) -> bool:
    path = vars(module).get("__file__")
    is_library = path is None or path.startswith((LIBRARY, *INSTALLED))
    return module.__name__ == "__main__" or not is_library


def is_users_class(kind: type) -> bool:
    if kind in (SimpleNamespace, argparse.Namespace):
        return True
    if not kind.__flags__ & IS_FROM_PYTHON_CODE:
        return False
    module = sys.modules.get(kind.__module__)
    # A class from exec() claims to be of builtins, or of a module that does not exist.
    return module is None or kind.__module__ == "builtins" or is_users_module(module)


def is_from_another_library(thing: Any, user: FunctionType) -> bool:
    """A function with a closure may be a decorator's, around one of the user's own."""
    return (
        isinstance(thing, FunctionType)
        and not thing.__closure__
        and thing.__globals__ is not user.__globals__
        and thing.__code__.co_filename.startswith(INSTALLED)
    )


@functools.lru_cache(1024)
def names_in(code: CodeType, *opcodes: str) -> tuple[str, ...]:
    """Those that such instructions use, also in the lambdas and comprehensions inside it."""
    own = (each.argval for each in dis.get_instructions(code) if each.opname.endswith(opcodes))
    inner = (names_in(each, *opcodes) for each in code.co_consts if isinstance(each, CodeType))
    return tuple(dict.fromkeys([*own, *(name for names in inner for name in names)]))
