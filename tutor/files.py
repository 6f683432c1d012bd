"""Writing a file whole or not at all."""

import itertools
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from tutor.errors import InputError

PathLike = str | os.PathLike[str]
Result = TypeVar("Result")

OPEN_FILES_ARE_LOCKED = os.name == "nt"
PAUSES = [0.001 * 2**n for n in range(11)]  # seconds, and two in all


def write_whole(path: PathLike, content: bytes) -> Path:
    """Replace `path` in one move, so that a failure leaves any existing file as it was."""
    path = expanded(path)
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        _check_folder(path)
        try:
            scratch.write_bytes(content)
            patiently(lambda: scratch.replace(path))
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        advice = "Close it if it is open, or pick" if _may_be_in_use(error) else "Pick"
        raise InputError(
            f"Cannot write {path}: {error.strerror}. {advice} another place."
        ) from error
    return path


def patiently(action: Callable[[], Result]) -> Result:
    """Windows will not replace a file that is being read, nor read one that is being replaced."""
    for pause in PAUSES:
        try:
            return action()
        except OSError as error:
            if not _may_be_in_use(error):
                raise
        time.sleep(pause)
    return action()


def _may_be_in_use(error: OSError) -> bool:
    return OPEN_FILES_ARE_LOCKED and isinstance(error, PermissionError)


def _check_folder(path: Path) -> None:
    if not os.path.isdir(path.parent):  # noqa: PTH112, since Path.is_dir can raise
        raise InputError(f"The folder {path.parent} does not exist. Create it, or pick another.")


def unused_name(path: Path, label: str) -> Path:
    """For keeping a file beside its successor: notes.txt gives notes.LABEL-1.txt, then -2."""
    names = (path.with_suffix(f".{label}-{n}{path.suffix}") for n in itertools.count(1))
    return next(each for each in names if not os.path.lexists(each))


def expanded(path: PathLike) -> Path:
    """With ~ as the home folder. A name such as ~draft.svg is nobody's, though Windows guesses."""
    first, *rest = Path(path).parts or [""]
    home = os.path.expanduser(first)  # noqa: PTH111, since Path.expanduser can raise
    is_home = os.fspath(path)[:1] == "~" and (first == "~" or os.path.isdir(home))  # noqa: PTH112
    return Path(home, *rest) if is_home else Path(path)


def destination_format(path: PathLike, formats: tuple[str, ...]) -> str:
    """From the suffix. It also checks the folder, before any long work is done."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the name of a file, not {type(path).__name__}.")
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in formats:
        suffixes = ", ".join(f".{each}" for each in formats)
        raise InputError(f"Cannot tell the format of {path}. End its name with one of {suffixes}.")
    _check_folder(expanded(path))
    return format
