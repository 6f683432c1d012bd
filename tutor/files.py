"""Writing a file whole or not at all."""

import itertools
import os
import uuid
from pathlib import Path

from tutor.errors import InputError

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, content: bytes) -> Path:
    """Replace `path` in one move, so that a failure leaves any existing file as it was."""
    path = expanded(path)
    scratch = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        _check_folder(path)
        try:
            scratch.write_bytes(content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Pick another place.") from error
    return path


def _check_folder(path: Path) -> None:
    if not os.path.isdir(path.parent):  # noqa: PTH112, since Path.is_dir can raise
        raise InputError(f"The folder {path.parent} does not exist. Create it, or pick another.")


def unused_name(path: Path, label: str) -> Path:
    """For keeping a file beside its successor: notes.txt gives notes.LABEL-1.txt, then -2."""
    names = (path.with_suffix(f".{label}-{n}{path.suffix}") for n in itertools.count(1))
    return next(each for each in names if not os.path.lexists(each))


def expanded(path: PathLike) -> Path:
    """With ~ as the home folder. Path.expanduser would raise on a name such as ~draft.svg."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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
