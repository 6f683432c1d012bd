"""Run a command where the test's Unix accounts exist, and leave the machine's own as they are.

unshare --mount python own_accounts.py FOLDER COMMAND...

The folder has its own passwd, group and shadow. Every mount here ends with the namespace.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path


def mount(*words):
    subprocess.run(["mount", *words], check=True)


def make_reachable(programs, folder):
    """Python or the clone may lie in a closed home folder. Show those, and nothing else of it."""
    hidden = {}
    for n, path in enumerate(programs):
        if closed := [each for each in path.parents if not each.stat().st_mode & 0o001]:
            (spare := folder / f"spare-{n}").mkdir()
            mount("--rbind", path, spare)
            hidden[path] = closed[-1], spare
    for top in {top for top, _ in hidden.values()}:
        mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", top)
    for path, (_, spare) in hidden.items():
        path.mkdir(parents=True, exist_ok=True)
        mount("--rbind", spare, path)


if __name__ == "__main__":
    assert Path("/proc/self/ns/mnt").readlink() != Path(f"/proc/{os.getppid()}/ns/mnt").readlink()
    folder, *command = sys.argv[1:]
    os.umask(0o022)
    for name in ("passwd", "group", "shadow"):
        mount("--bind", Path(folder, name), Path("/etc", name))
    node = Path(shutil.which("node")).resolve().parents[1]
    needed = {Path(__file__).parents[2], Path(sys.prefix), Path(sys.base_prefix), node}
    make_reachable(sorted(path.resolve() for path in needed), Path(folder))
    os.execv(command[0], command)
