import inspect
import re
import runpy
import tomllib
from pathlib import Path

import pytest

import tutor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(example, id=page.name)
    for page in PAGES
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_runs_and_writes_the_files_that_it_names(example, tmp_path, monkeypatch):
    if re.search("^import torch", example, re.MULTILINE):
        pytest.importorskip("torch")
    script = tmp_path / "example.py"  # a file, since names and loops are read from the source
    script.write_text(example, "utf-8")
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    runpy.run_path(str(script), run_name="example")
    named = set(re.findall(r'"(\w+\.(?:svg|png|pdf|dot|tex|mmd|gif|pptx|json|html|py))"', example))
    assert {path.name for path in folder.iterdir()} == named


@pytest.mark.parametrize(
    "module",
    [
        tutor,
        tutor.autograd,
        tutor.autograd.functional,
        tutor.func,
        tutor.linalg,
        tutor.optim,
        tutor.nn,
        tutor.nn.functional,
        tutor.nn.init,
        tutor.nn.utils,
    ],
    ids=lambda module: module.__name__,
)
def test_the_engines_page_lists_every_public_name(module):
    quoted = " ".join(re.findall("`(.*?)`", (ROOT / "docs" / "engine.md").read_text("utf-8")))
    names = {name for name in module.__all__ if not inspect.ismodule(getattr(module, name))}
    assert names - set(re.findall(r"\w+", quoted)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_conda_and_pip_ask_for_the_same_versions():
    conda_names = {"matplotlib": "matplotlib-base", "graphviz": "python-graphviz"}
    conda = (ROOT / "environment.yml").read_text("utf-8").split()
    for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
        "dependencies"
    ]:
        name, version = requirement.partition(";")[0].split(">=")
        assert f"{conda_names.get(name, name)}>={version}" in conda
