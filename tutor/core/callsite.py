"""Finding the line of the user's code that the engine is working for."""

import os
import sys
from pathlib import Path
from types import CodeType

LIBRARY = f"{Path(__file__).parent.parent}{os.sep}"

Site = tuple[CodeType, int]  # code, and the offset of an instruction in it


def user_site() -> Site:
    frame = sys._getframe(3)  # the three nearest are this one, its caller, and `apply`
    while frame.f_code.co_filename.startswith(LIBRARY) and frame.f_back:
        frame = frame.f_back
    return frame.f_code, frame.f_lasti
