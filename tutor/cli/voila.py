"""`autograd-tutor voila`: the lessons as pages with live widgets and no code."""

from importlib.util import find_spec

from tutor.cli.serving import split_folder, warming
from tutor.course import lessons
from tutor.errors import LESSON_FOLDER, InputError

SUMMARY = "open the lessons as code-free pages under Voilà"
HELP = f"""usage: autograd-tutor voila [DIR] [VOILA FLAGS]

Copy the lessons into DIR (default: {LESSON_FOLDER}) and serve them as pages with live widgets and
no code. Flags such as --port 8867, --no-browser or --theme=dark go to Voilà; `voila --help` lists
them."""


def run(words: list[str]) -> int:
    if {"-h", "--help"} & set(words):
        print(HELP)
        return 0
    if not find_spec("voila"):
        raise InputError('Voilà is not installed. In the clone, run `pip install ".[voila]"`.')
    from voila.app import Voila

    folder, flags = split_folder(words, Voila.flags)
    lessons.copy_to(folder)
    # Voilà asks for no token by itself, and the playground runs any code that it is sent.
    has_token = any("token" in flag.partition("=")[0].lower() for flag in flags)
    with warming():
        Voila.launch_instance([str(folder), *flags, *["--token"] * (not has_token)])
    return 0
