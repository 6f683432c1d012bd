"""Finding the lessons, and copying them to where the learner can edit them."""

from pathlib import Path

from tutor.errors import LESSON_FOLDER, InputError
from tutor.files import write_whole

_INSTALL = Path(__file__).parents[2]


def originals() -> list[Path]:
    """The lessons in order. A wheel has them beside the package, and a clone in notebooks/."""
    installed = _INSTALL / "autograd_tutor_lessons"
    return sorted((installed if installed.is_dir() else _INSTALL / "notebooks").glob("*.ipynb"))


def nearby() -> str:
    """The start of a relative link to a lesson, from the working folder."""
    first = originals()[0].name
    folders = (
        f"{up}{name}" for up in ("", "../") for name in ("", f"{LESSON_FOLDER}/", "notebooks/")
    )
    return next((each for each in folders if Path(each, first).is_file()), f"{LESSON_FOLDER}/")


def copy_to(folder: Path) -> list[Path]:
    """Add the lessons that the folder lacks, and return those. No file is ever overwritten."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a folder: {error.strerror}. Name another."
        ) from None
    present = {path.name.casefold() for path in folder.iterdir()}
    missing = (lesson for lesson in originals() if lesson.name.casefold() not in present)
    return [write_whole(folder / lesson.name, lesson.read_bytes()) for lesson in missing]
