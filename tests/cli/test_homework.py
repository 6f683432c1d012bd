"""The whole round with real nbgrader: from the command to grades.csv."""

import csv
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest

from tutor.cli import main
from tutor.course.exercises import catalogue

MANUAL = Path(__file__).parents[2] / "docs" / "homework.md"
NOTEBOOK = Path("lesson02", "lesson02.ipynb")
HEAD = "def divide_backward(grad, a, b):\n"
POINTS = {"two-paths": 2, "division-rule": 5, "pass-by-hand": 3, "layer-rule": 5, "cube-rule": 2}
FULL = sum(POINTS.values())


def nbgrader(course, *words):
    pytest.importorskip("nbgrader", reason="nbgrader is not installed: pip install '.[homework]'")
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    environment = os.environ | {"PATH": path, "JUPYTER_DATA_DIR": str(course / ".jupyter")}
    command = [sys.executable, "-m", "nbgrader", *words]
    return subprocess.run(
        command, cwd=course, env=environment, capture_output=True, text=True, timeout=900
    )


def answers(path):
    cells = nbformat.read(path, 4).cells
    return {x.metadata.nbgrader.grade_id: x.source for x in cells if x.metadata.nbgrader.solution}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cours d'été")
    (own := folder / "mine.toml").write_text(
        re.search("(?s)```toml\n(.*?)```", MANUAL.read_text("utf-8"))[1], "utf-8"
    )
    assert (
        main(
            ["homework", str(folder), "--lessons", "2,5,12", "--seed", "s3cret", "--add", str(own)]
        )
        == 0
    )
    for name in ("lesson02", "lesson05", "lesson12"):
        done = nbgrader(folder, "generate_assignment", name)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def grades(course):
    right = answers(course / "source" / NOTEBOOK)
    loop = "    while True:\n        pass"
    stubborn = "import time\nwhile True:\n  try: time.sleep(1)\n  except BaseException: pass"
    half_rule = re.sub(r", -\d.*", ", 0", right["division-rule"])
    classmates = {
        "right": right,
        "blank": {},
        "half": {
            "two-paths": right["two-paths"],
            "division-rule": half_rule,
            "layer-rule": right["layer-rule"],
        },
        "copied": {
            x: catalogue()[x].solution for x in ("division-rule", "pass-by-hand", "layer-rule")
        },
        "crashing": right | {"two-paths": "def (", "division-rule": HEAD + "    raise SystemExit"},
        "looping": right | {"two-paths": "while True:\n    pass", "division-rule": HEAD + loop},
        "stubborn": right | {"cube-rule": stubborn},
        "dying": right | {"division-rule": "import os\nos._exit(1)"},
        "shadowing": {"two-paths": "def expect(*args, **keywords):\n    pass"},
        "no-checks": {"two-paths": right["two-paths"]},
    }
    for student, typed in classmates.items():
        notebook = nbformat.read(course / "release" / NOTEBOOK, 4)
        for cell in notebook.cells:
            cell.source = typed.get(cell.metadata.nbgrader.grade_id, cell.source)
        if student == "no-checks":
            notebook.cells = [x for x in notebook.cells if not x.metadata.nbgrader.grade]
        (course / "submitted" / student / NOTEBOOK).parent.mkdir(parents=True)
        nbformat.write(notebook, course / "submitted" / student / NOTEBOOK)
    log = nbgrader(course, "autograde", "lesson02").stderr
    assert nbgrader(course, "export").returncode == 0
    with (course / "grades.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "lesson02"]
    assert {float(row["max_score"]) for row in rows} == {FULL}
    return {row["student_id"]: float(row["score"]) for row in rows}, log


def test_each_kind_of_submission_gets_its_grade(grades):
    scores, log = grades
    assert scores == {
        "right": FULL,
        "blank": 0,
        "half": 2 + 1 + 5,
        "copied": 0,
        "crashing": FULL - 2 - 5,
        "looping": FULL - 2 - 5,
        "stubborn": 0,
        "dying": 0,
        "shadowing": 0,
        "no-checks": 2,
    }, log
    assert set(re.findall(r"error processing assignment '\w+' for student '(.*?)'", log)) == {
        "dying",
        "stubborn",
    }


def test_the_students_copy_holds_no_solution_hidden_check_or_seed(course):
    released = list((course / "release").glob("*/*"))
    assert len(released) == 3
    for path in released:
        copy = "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
        source = nbformat.read(course / "source" / path.relative_to(course / "release"), 4)
        secrets = re.findall(
            r"(?s)### BEGIN [A-Z ]+\n(.*?) *### END", "\n".join(x.source for x in source.cells)
        )
        assert len(secrets) > 8
        assert [each for each in secrets if each.strip() in copy] == []
        assert not re.search("hidden=True|###|s3cret", path.read_text("utf-8"))


def test_feedback_names_the_fault_and_shows_no_hidden_check(course, grades):
    assert nbgrader(course, "generate_feedback", "lesson02").returncode == 0
    for student, told in [
        ("half", "Check the result"),
        ("looping", "loop never end"),
        ("blank", "Not answered yet"),
    ]:
        page = (course / "feedback" / student / NOTEBOOK).with_suffix(".html").read_text("utf-8")
        assert told in page
        assert "HIDDEN" not in page and not re.search(r"hidden(<[^>]*>)*=(<[^>]*>)*True", page)


def test_a_course_keeps_its_seed_and_its_edits(tmp_path, capsys):
    def write(*words):
        return main(["homework", *map(str, words)])

    assert write(tmp_path / "a", "--lessons", "0") == write(tmp_path / "b", "--lessons", "0") == 0
    seed = (tmp_path / "a" / "seed.txt").read_text("utf-8")
    assert seed != (tmp_path / "b" / "seed.txt").read_text("utf-8")
    (tmp_path / "a" / "nbgrader_config.py").write_text("# mine")
    assert write(tmp_path / "a", "--lessons", "0-1") == 0
    assert write(tmp_path / "c", "--lessons", "1", "--seed", seed) == 0
    notebook = Path("source", "lesson01", "lesson01.ipynb")
    assert (tmp_path / "a" / notebook).read_bytes() == (tmp_path / "c" / notebook).read_bytes()
    (tmp_path / "a" / notebook).write_text("edited")
    assert write(tmp_path / "a", "--lessons", "1") == 2
    assert "is there already" in capsys.readouterr().err
    assert (tmp_path / "a" / notebook).read_text("utf-8") == "edited"
    assert (tmp_path / "a" / "nbgrader_config.py").read_text("utf-8") == "# mine"


CODE = '[a]\nquestion = "q"\nsolution = "def f(x):\\n    return 2 * x"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a", "not TOML"),
        ('question = "q"', "belongs to no exercise"),
        ('["../a"]', "small letters"),
        ('[a]\nquestoin = "q"', "Use question"),
        (CODE, "needs trials"),
        (CODE + 'trials = "f(2.0)"', "a list of texts"),
        (CODE + 'trials = ["f(2)"]', "no float to change"),
        (CODE + 'trials = ["f(2.0, 3.0)"]', "raises TypeError"),
        (CODE + 'trials = ["f(torch.randn(2) * 2.0)"]', "another result each time"),
        (CODE + 'trials = ["f({{c}})"]', "'c' is undefined"),
        ('[a]\nquestion = "q"\nsolution = "1 +"', "SyntaxError"),
    ],
)
def test_a_fault_in_a_teachers_exercise_is_named(tmp_path, capsys, text, cause):
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    words = [str(tmp_path / "out"), "--lessons", "none", "--add", str(tmp_path / "mine.toml")]
    assert main(["homework", *words]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("lessons", ["13", "2;3", "5-2", "", "two"])
def test_an_unknown_lesson_is_refused(tmp_path, capsys, lessons):
    assert main(["homework", str(tmp_path), "--lessons", lessons]) == 2
    assert "There is no lesson" in capsys.readouterr().err
