from pathlib import Path

import pytest

from tutor.cli import lab, main, serving


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["x*w + x**2", "x=2.5", "w=-3", "-o", "g.dot"], "−1.25"),
        (["x*w + x**2", "-o", "g.dot", "x=2.5", "--step", "3", "w=-3"], "MulBackward0"),
        (["x*w", "x=pi/2", "w=2", "--step", "-1", "--output=g.dot"], "3.142"),
        (["-x^2", "x=3", "-o", "g.dot"], "−9"),
        (["sum(x)", "x=[1, 2]", "--view", "pytorch", "-o", "g.dot"], "SumBackward0"),
    ],
)
def test_graph_draws_a_formula(words, shown):
    assert main(["graph", *words]) == 0
    assert shown in Path("g.dot").read_text("utf-8")


def test_graph_says_when_there_is_no_backward_pass(capsys):
    assert main(["graph", "2*x", "x=[1,2]"]) == 0
    assert "only for scalar outputs" in capsys.readouterr().err
    assert Path("graph.svg").exists()


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["x*w", "x=1"], "w needs a value"),
        (["x", "+", "w"], "needs quotes"),
        (["x", "x=1,000"], "In x=1,000: Write a decimal as 2.5"),
        (["x", "x=y=3"], "must be a number"),
        (["x", "x=1", "-o", "~nobody-at-all/g.svg"], "does not exist"),
        (["x", "x=1", "-o", "a" * 300 + ".svg"], "Cannot write"),
        (["x", "x=1", "x=2"], "twice"),
        (["x*x", "x=1", "--step", "9"], "no step 9"),
        (["x", "x=1", "-o", "g.txt"], "End its name"),
    ],
)
def test_graph_reports_a_mistake_and_writes_nothing(words, phrase, capsys):
    assert main(["graph", *words]) == 2
    assert phrase in capsys.readouterr().err
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("words", "folder", "flags"),
    [
        ("", "autograd-lessons", ""),
        ("mine --port 9000", "mine", "--port 9000"),
        ("--port 9000", "autograd-lessons", "--port 9000"),
        ("--port=9000 mine", "mine", "--port=9000"),
        ("--no-browser mine --ip ::1", "mine", "--no-browser --ip ::1"),
    ],
)
def test_lab_tells_its_folder_from_jupyters_flags(words, folder, flags):
    assert serving.split_folder(words.split(), {"no-browser"}) == (
        Path(folder).resolve(),
        flags.split(),
    )


def test_a_flag_of_the_users_replaces_our_default():
    assert "--ServerApp.ip=localhost" in lab.jupyter_arguments(Path(), [])
    assert not any("localhost" in word for word in lab.jupyter_arguments(Path(), ["--ip", "::1"]))
