import json
import subprocess
import sys
from dataclasses import asdict, astuple
from itertools import product
from pathlib import Path

import pytest
from filelock import FileLock

from tutor.course import progress
from tutor.course.exercises import catalogue
from tutor.course.progress import Progress, Standing

VERSION_1 = Path(__file__).with_name("progress_version_1.json")
SOLVED = Standing(solved=True)


def test_a_version_1_file_opens_whole_and_its_exercises_still_exist(tmp_path):
    (tmp_path / "progress.json").write_bytes(VERSION_1.read_bytes())
    standings = Progress(tmp_path).read()
    assert standings["cut-cube"] == Standing(solved=True, hints=2, saw_solution=True)
    stored = json.loads(VERSION_1.read_bytes())["exercises"]
    assert {name: asdict(each) for name, each in standings.items()} == stored
    assert standings.keys() <= catalogue().keys()


def test_the_version_1_file_has_every_standing_and_is_what_would_be_written_today(tmp_path):
    stored = json.loads(VERSION_1.read_bytes())
    standings = {name: Standing(**each) for name, each in stored["exercises"].items()}
    hints = range(1 + max(len(each.hints) for each in catalogue().values()))
    assert set(map(astuple, standings.values())) == set(product((0, 1), hints, (0, 1)))
    for name, standing in standings.items():
        Progress(tmp_path).add(name, standing)
    assert json.loads((tmp_path / "progress.json").read_bytes()) == stored


def test_nothing_is_taken_back_and_unknown_exercises_are_kept(tmp_path):
    one, other = Progress(tmp_path), Progress(tmp_path)
    one.add("a teacher's own", SOLVED)
    one.add("a", Standing(hints=2))
    other.add("a", Standing(solved=True, hints=1))
    one.add("a", Standing())
    assert other.read() == {"a teacher's own": SOLVED, "a": Standing(solved=True, hints=2)}
    assert one.notice == other.notice == ""


def test_notebooks_that_write_at_once_lose_nothing(tmp_path):
    program = """
import pathlib, sys
from tutor.course.progress import Progress, Standing
progress = Progress(pathlib.Path())
print(flush=True)
input()
for number in range(60):
    progress.add(f"{sys.argv[1]}{number}", Standing(solved=True))
    assert f"{sys.argv[1]}{number}" in progress.read()
assert not progress.notice
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path}
    writers = [subprocess.Popen([sys.executable, "-c", program, x], **pipes) for x in "abc"]
    for each in writers:
        each.stdout.readline()
    for each in writers:
        each.stdin.write(b"\n")
        each.stdin.flush()
    for each in writers:
        each.communicate()
        assert each.returncode == 0
    assert len(Progress(tmp_path).read()) == 180


HEAD = '{"format": "autograd-tutor progress", "version": 1, "exercises": '


@pytest.mark.parametrize(
    "content",
    [
        *(
            b"",
            b"\xff\xfe\x00",
            b"[]",
            b"null",
            b"[" * 100_000,
            b'{"format": "other", "version": 9}',
        ),
        HEAD.encode() + b'{"a": {"solved": tr',
        HEAD.encode() + b"[]}",
        HEAD.encode() + b'{"a": {"solved": "yes"}}}',
        HEAD.encode() + b'{"a": {"hints": -1}}}',
        HEAD.replace("1", '"1"').encode() + b"{}}",
    ],
    ids=lambda content: repr(content[-20:]),
)
@pytest.mark.parametrize("first", ["read", "add"])
def test_a_damaged_file_is_set_aside(content, first, tmp_path):
    (tmp_path / "progress.damaged-1.json").write_text("an earlier one")
    (tmp_path / "progress.json").write_bytes(content)
    own = Progress(tmp_path)
    if first == "read":
        assert own.read() == {}
    own.add("b", SOLVED)
    assert own.read() == {"b": SOLVED}
    assert "kept as progress.damaged-2.json" in own.notice
    assert (tmp_path / "progress.damaged-2.json").read_bytes() == content
    assert (tmp_path / "progress.damaged-1.json").read_text("utf-8") == "an earlier one"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_still_opens(encoding, tmp_path):
    (tmp_path / "progress.json").write_text(VERSION_1.read_text("utf-8"), encoding, newline="\r\n")
    assert Progress(tmp_path).read()["cut-cube"].solved


def test_a_newer_file_is_left_alone(tmp_path):
    newer = HEAD.replace("1", "2") + '"of another shape"}'
    (tmp_path / "progress.json").write_text(newer, "utf-8")
    own = Progress(tmp_path)
    own.add("a", SOLVED)
    assert own.read() == {}
    assert "newer" in own.notice
    assert [each.read_text("utf-8") for each in tmp_path.glob("progress*")] == [newer]


def test_a_failed_write_leaves_the_old_file_and_says_so(tmp_path, monkeypatch):
    own = Progress(tmp_path)
    own.add("a", SOLVED)

    def fill_the_disk(path, content):
        path.write_text("{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    own.add("b", SOLVED)
    assert "No space left" in own.notice
    assert own.read() == {"a": SOLVED}
    assert list(tmp_path.glob("*.part")) == []


def test_a_lock_that_is_never_released_does_not_hang_the_lesson(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "LONGEST_WAIT", 0.05)
    own = Progress(tmp_path)
    with FileLock(tmp_path / ".progress.json.lock"):
        own.add("a", SOLVED)
    assert "another notebook" in own.notice
