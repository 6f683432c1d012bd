"""Writing a set of files into a teacher's folder, without losing what is there."""

from collections.abc import Mapping
from pathlib import Path

from tutor.errors import InputError
from tutor.files import write_whole


def make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a folder: {error.strerror}. Name another."
        ) from None


def in_the_way(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    """The names under which the folder holds something else."""

    def differs(path: Path, content: bytes) -> bool:
        try:
            return path.read_bytes() != content
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True

    return [name for name, content in files.items() if differs(folder / name, content)]


def fill(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        make((folder / name).parent)
        write_whole(folder / name, content)
