"""Finding the line of the user's code that the engine is working for."""

import os
import sys
from pathlib import Path
from types import CodeType, FrameType

LIBRARY = f"{Path(__file__).parent.parent}{os.sep}"

Site = tuple[CodeType, int]  # code, and the offset of an instruction in it


def user_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_code.co_filename.startswith(LIBRARY) and frame.f_back:
        frame = frame.f_back
    return frame


def user_site() -> Site:
    frame = user_frame()
    return frame.f_code, frame.f_lasti
