"""Running a server on loopback for the length of a test."""

import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=60_000)
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(url):
    try:
        DIRECT.open(url, timeout=5).close()
    except urllib.error.HTTPError as refusal:
        return refusal.code < 500 and refusal.code != 404
    except OSError:
        return False
    return True


@contextmanager
def running(command, is_ready, folder, environment, patience):
    """Yields the path of its log, once it is ready."""
    log = folder / "log"
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + patience
        while not is_ready():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield log
    finally:
        server.terminate()
        server.wait(60)
        print(log.read_text()[-6000:])  # pytest shows it if the test fails


def served(command, url, folder, **environment):
    return running(command, lambda: answers(url), folder, os.environ | environment, patience=180)
