"""Start here. Needs nothing but Python 3.11 or newer.

python run.py [DIR] [JUPYTER FLAGS]    open the lessons
python run.py test [PYTEST FLAGS]      run the tests
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def must(doing: str, advice: str, *command: object) -> None:
    print(f"==> {doing}", flush=True)
    if subprocess.call([str(word) for word in command], cwd=ROOT) != 0:
        sys.exit(f"{doing} failed. {advice}")


def install(requirement: str, stamp: Path) -> None:
    """The stamp is written last, so an interrupted install is simply done again."""
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    has_pip = (
        PYTHON.exists()
        and not subprocess.run([PYTHON, "-m", "pip", "-V"], capture_output=True).returncode
    )
    if not has_pip:
        advice = "On Debian or Ubuntu, run `sudo apt install python3-venv` first."
        must("Making .venv", advice, sys.executable, "-m", "venv", "--clear", VENV)
    advice = "Check the network and run this again; it goes on from where it stopped."
    must(
        "Installing (once; a few minutes)",
        advice,
        PYTHON,
        "-m",
        "pip",
        "install",
        "-e",
        requirement,
    )
    stamp.write_text(wanted)


def hand_over(*words: str) -> int:
    command = [str(PYTHON), "-m", *words]
    if os.name != "nt":
        os.execv(command[0], command)
    # Windows cannot replace a process. Ctrl-C reaches the child too, which decides when to stop.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main(words: "list[str]") -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if words[:1] == ["test"]:
        install(".[test]", VENV / "installed-test")
        os.chdir(ROOT)
        return hand_over("pytest", *words[1:])
    install(".", VENV / "installed")
    return hand_over("tutor.cli", "lab", *words)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python gets to run
        sys.exit("This needs Python 3.11 or newer. Get it from https://www.python.org/downloads/")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command again to go on.")
