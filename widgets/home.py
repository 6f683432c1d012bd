"""Where the running notebook's progress is kept."""

from pathlib import Path

from IPython.core.getipython import get_ipython

from tutor.course import lessons
from tutor.course.progress import Progress


def notebook_folder() -> Path:
    """A kernel starts in it, and the learner's code may have left it since."""
    return Path(getattr(get_ipython(), "starting_dir", None) or Path.cwd())


def progress() -> Progress:
    """Beside the lessons, or if there are none nearby, beside the notebook."""
    own = notebook_folder()
    beside = own / lessons.nearby(own)
    return Progress(beside if beside.is_dir() else own)
