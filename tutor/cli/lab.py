"""`autograd-tutor lab`: open the learner's copy of the lessons in JupyterLab."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import quote

from tutor.course import lessons
from tutor.errors import LESSON_FOLDER
from tutor.files import expanded

SUMMARY = "open the lessons in JupyterLab"
HELP = f"""usage: autograd-tutor lab [DIR] [JUPYTER FLAGS]

Copy the lessons into DIR (default: {LESSON_FOLDER}) and open them in JupyterLab.
Files that are already there are kept. Flags such as --port 8890 or --no-browser go to
Jupyter; `jupyter lab --help` lists them."""


def run(words: list[str]) -> int:
    if {"-h", "--help"} & set(words):
        print(HELP)
        return 0
    from jupyterlab.labapp import LabApp  # slow, and of no use to the other commands

    switches = {f"-{'-' * (len(name) > 1)}{name}" for name in LabApp.flags}
    folder, flags = split_folder(words, switches)
    added = lessons.copy_to(folder)
    print(f"Your lessons are in {folder} ({len(added)} new). Ctrl-C stops JupyterLab.", flush=True)
    # A cell can then run `!autograd-tutor`, even if nobody activated the environment.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    # Compiling the kernels takes seconds, which pass while the learner reads the first lines.
    warming = subprocess.Popen(
        [sys.executable, "-m", "tutor.course.warm"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        LabApp.launch_instance(jupyter_arguments(folder, flags))
    finally:
        warming.terminate()
        warming.wait()
    return 0


def split_folder(words: list[str], switches: set[str]) -> tuple[Path, list[str]]:
    """The folder is the first word that is neither a flag nor a flag's value."""
    for position, word in enumerate(words):
        before = words[position - 1] if position else ""
        is_value = before.startswith("-") and "=" not in before and before not in switches
        if not word.startswith("-") and not is_value:
            return expanded(word).resolve(), words[:position] + words[position + 1 :]
    return Path(LESSON_FOLDER).resolve(), words


def jupyter_arguments(folder: Path, flags: list[str]) -> list[str]:
    """Jupyter's token stays on because nothing here turns it off."""
    defaults = {
        ("--ServerApp.root_dir", "--notebook-dir"): folder,
        ("--ServerApp.ip", "--ip"): "localhost",
        ("--LabApp.default_url",): f"/lab/tree/{quote(lessons.originals()[0].name)}",
    }
    # Jupyter refuses an option that is given twice, so the user's own replaces ours.
    given = {flag.partition("=")[0] for flag in flags}
    ours = [f"{names[0]}={value}" for names, value in defaults.items() if given.isdisjoint(names)]
    return ours + flags
