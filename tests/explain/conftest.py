import pytest

from tutor.explain import record_script

IMPORTS = (
    "import torch; from torch import nn; import torch.nn.functional as F; torch.manual_seed(0)"
)


@pytest.fixture
def script(tmp_path, engine):
    """Records a program. Its imports share its first line, so that the line numbers hold."""

    def run(text):
        (tmp_path / "prelude.py").write_text(IMPORTS, "utf-8")
        is_simple = not text.startswith(("class ", "def ", "for ", "with "))
        first = "from prelude import *" + ("; " if is_simple else "\n")
        (tmp_path / "program.py").write_text(first + text, encoding="utf-8")
        return record_script(tmp_path / "program.py", engine.__name__)

    return run
