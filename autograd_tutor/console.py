"""Running a command whose output may lack some letters, or lose its reader."""

import errno
import io
import os
import sys
from collections.abc import Callable


def run_command(command: Callable[[list[str]], int], words: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors in (
        "strict",
        "surrogateescape",
    ):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a name's letters
    try:
        status = command(words)
        print(end="", flush=True)  # a closed pipe must fail here, and not as Python exits
    except OSError as error:
        if not _is_closed_pipe(error):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status


def _is_closed_pipe(error: OSError) -> bool:
    """As after `| head`. Windows calls that an invalid argument."""
    as_on_windows = os.name == "nt" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or as_on_windows
