"""Running a server on loopback for the length of a test."""

import os
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
JUPYTER_OFFLINE = ("--LabApp.news_url=None", "--LabApp.extension_manager=readonly")


def own_jupyter_folders(home):
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return {name: str(home / name) for name in names}


def family_of(pid):
    with suppress(psutil.NoSuchProcess):
        return [first := psutil.Process(pid), *first.children(recursive=True)]
    return []


def kill(processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()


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


def text_of(log):
    return log.read_text("utf-8", "replace")


@contextmanager
def running(command, is_ready, folder, environment, patience):
    """Yields the path of its log, once it is ready."""
    log = folder / "log"
    with log.open("wb") as file:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + patience
        while not is_ready():
            assert server.poll() is None and time.monotonic() < deadline, text_of(log)
            time.sleep(0.2)
        yield log
    finally:
        family = family_of(server.pid)
        server.terminate()
        server.wait(60)
        kill(family)  # on Windows, a server gets no chance to stop its children
        print(text_of(log)[-6000:])  # pytest shows it if the test fails


def served(command, url, folder, patience=180, **environment):
    return running(command, lambda: answers(url), folder, os.environ | environment, patience)
