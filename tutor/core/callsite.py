"""Finding the line of the user's code that the engine is working for."""

import linecache
import os
import sys
import warnings
from pathlib import Path
from types import CodeType

from tutor.core.state import state

LIBRARY = f"{Path(__file__).parent.parent}{os.sep}"

Site = tuple[CodeType, int]  # code, and the offset of an instruction in it


def user_site(skip: int = 1) -> Site:
    """`skip` frames are known to be the library's, and looking at one takes time."""
    frame = sys._getframe(skip)
    while frame.f_code.co_filename.startswith(LIBRARY) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """A warning that points at the user's line, however deep in the library it arises."""
    if not state.warns:
        return
    frame, depth = sys._getframe(), 1
    while frame.f_code.co_filename.startswith(LIBRARY) and frame.f_back:
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


def site_text(site: Site) -> str:
    """As a traceback would show it."""
    code, offset = site
    line = next((n for start, end, n in code.co_lines() if start <= offset < end), None) or 0
    source = linecache.getline(code.co_filename, line).strip()
    return f'  File "{code.co_filename}", line {line}, in {code.co_name}\n    {source}\n'
