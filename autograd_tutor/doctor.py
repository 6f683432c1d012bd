"""`autograd-tutor doctor`: what works in this install, and how to mend what does not."""

import argparse
import json
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

from autograd_tutor.probes import PROBES, Diagnosis

SUMMARY = "check the install, and say how to fix it"
LONGEST_PROBE = 300  # seconds
WIDTH, INDENT = 100, 27


def run(words: list[str]) -> int:
    argparse.ArgumentParser(prog="autograd-tutor doctor", description=SUMMARY).parse_args(words)
    problems = 0
    with ThreadPoolExecutor(2) as pool:
        for name, found in zip(PROBES, pool.map(_diagnosis, PROBES), strict=True):
            print(_wrapped(f"{found.state:9}{name}".ljust(INDENT), found.news), flush=True)
            if found.fix:
                print(_wrapped(" " * INDENT, f"Fix: {found.fix}"))
            problems += found.state == "PROBLEM"
    print(f"\n{problems} to fix." if problems else "\nThe lessons are ready to run.")
    return int(problems > 0)


def _diagnosis(name: str) -> Diagnosis:
    """Each probe has a process of its own, since a broken library can crash one."""
    command = [sys.executable, "-P", "-m", "autograd_tutor.probes", name]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=LONGEST_PROBE
        )
    except subprocess.TimeoutExpired:
        return Diagnosis("PROBLEM", f"no answer in {LONGEST_PROBE} s", PROBES[name].remedy)
    if done.returncode:
        last_words = done.stderr.strip().splitlines()[-1:] or [f"crashed ({done.returncode})"]
        return Diagnosis("PROBLEM", last_words[0], PROBES[name].remedy)
    return Diagnosis(*json.loads(done.stdout.splitlines()[-1]))


def _wrapped(start: str, text: str) -> str:
    """A command in backticks stays on one line, so that it can be copied."""
    parts = text.split("`")
    parts[1::2] = (part.replace(" ", "\0") for part in parts[1::2])
    wrapper = textwrap.TextWrapper(
        WIDTH, start, " " * INDENT, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill("`".join(parts)).replace("\0", " ")
