"""A class that runs lesson 02 all at once, beside one student who runs it alone.

python benchmarks/classroom.py [STUDENTS]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import nbformat
import psutil

from tutor.cli.hub_user import ONE_THREAD
from tutor.course import lessons
from tutor.course.running import client_for
from tutor.course.warm import warm

TARGET = 300  # MB a kernel


@dataclass
class Run:
    seconds: float  # from asking for a kernel to the end of the last cell
    peak: float = 0  # MB, with what it shares with other kernels
    own: float = 0  # MB, with only its part of what it shares, while all are alive
    failure: str = ""


async def student(folder: Path, all_done: asyncio.Barrier) -> Run:
    notebook = nbformat.read(lessons.find("2"), 4)
    client, start = client_for(notebook, folder), time.perf_counter()
    run, is_counted = Run(0), False
    try:
        async with client.async_setup_kernel(env=os.environ | ONE_THREAD):
            for index, cell in enumerate(notebook.cells):
                await client.async_execute_cell(cell, index)
            run.seconds, is_counted = time.perf_counter() - start, True
            await all_done.wait()
            run.peak, run.own = memory(client.km.provisioner.pid)  # type: ignore[union-attr]
            await all_done.wait()
    except Exception as error:
        run.failure = repr(error)
        for _ in range(2 - is_counted):
            await all_done.wait()
    return run


def memory(pid: int) -> tuple[float, float]:
    """Linux keeps both figures."""
    peak = Path(f"/proc/{pid}/status").read_text("utf-8").partition("VmHWM:")[2].split()[0]
    return int(peak) * 1024 / 1e6, psutil.Process(pid).memory_full_info().pss / 1e6


async def classroom(size: int) -> list[Run]:
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(n)) for n in range(size)]
        for folder in folders:
            folder.mkdir()
        all_done = asyncio.Barrier(size)
        return await asyncio.gather(*(student(folder, all_done) for folder in folders))


def main(size: int) -> int:
    warm()
    print(f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB")
    print("kernels  failures  median s  slowest s  peak MB each  own MB each")
    results = [asyncio.run(classroom(count)) for count in (1, size)]
    for runs in results:
        good = [each for each in runs if not each.failure] or [Run(float("nan"))]
        seconds = [each.seconds for each in good]
        print(
            f"{len(runs):7}{sum(bool(each.failure) for each in runs):10}"
            f"{statistics.median(seconds):10.1f}{max(seconds):11.1f}"
            f"{max(each.peak for each in good):14.0f}{max(each.own for each in good):13.0f}"
        )
    (alone,), together = results
    failures = [each.failure for each in (alone, *together) if each.failure]
    if failures:
        print(*failures, sep="\n")
        return 1
    ratio = max(each.seconds for each in together) / alone.seconds
    peak = max(each.peak for each in together)
    print(f"The class takes {ratio:.1f} times as long as one student.")
    print(f"Memory is {peak / TARGET:.2f} of the target of {TARGET} MB a kernel.")
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30))
