import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tutor.course import lessons
from tutor.explain import InputError

# What each lesson prints that its prose relies on.
PRINTS = {
    "01": ["tensor(-1.2500, grad_fn=<AddBackward0>)", "None None", "tensor(2.) tensor(2.5000)"],
    "02": ["value 11.652, gradient 5.500 and 1.716", "tensor(6.)\ntensor(12.)", "a second time"],
    "03": [
        "can require gradients",
        "slope 2.000",
        "slope 5.142",
        "float16 keeps a step of 0.0001: False",
    ],
}
each_lesson = pytest.mark.parametrize("path", lessons.originals(), ids=lambda path: path.stem)


def test_the_lessons_are_found():
    assert [path.name[:2] for path in lessons.originals()] == list(PRINTS)


@each_lesson
def test_a_lesson_opens_with_a_question_and_is_stored_without_outputs(path):
    notebook = nbformat.read(path, 4)
    assert notebook.cells[0].source.split("\n\n")[1].endswith("?**")
    assert not any(cell.get("outputs") for cell in notebook.cells)


@each_lesson
def test_a_lesson_runs_top_to_bottom(path, tmp_path):
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    printed = "".join(output.get("text") or output.data["text/plain"] for output in outputs)
    for phrase in PRINTS[path.name[:2]]:
        assert phrase in printed
    assert (
        sum("application/vnd.jupyter.widget-view+json" in each.get("data", {}) for each in outputs)
        >= 4
    )


def test_copying_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    folder = tmp_path / "mes leçons" / "autograd"
    first, second, third = lessons.copy_to(folder)
    first.write_text("my edits")
    second.unlink()
    assert lessons.copy_to(folder) == [second]
    assert first.read_text() == "my edits"
    assert third.read_bytes() == lessons.originals()[2].read_bytes()
    with pytest.raises(InputError, match="Cannot use"):
        lessons.copy_to(first)


def test_warming_compiles_every_kernel():
    # In a process of its own, where no other test has run a kernel.
    program = """
from tutor.course.warm import warm
from tutor.kernels import elementwise, machine, sums
warm()
things = [*vars(elementwise).values(), *vars(sums).values(), machine.run]
print({bool(each.signatures) for each in things if hasattr(each, "signatures")})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "{True}"
