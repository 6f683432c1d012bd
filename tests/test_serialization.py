"""torch.save and torch.load."""

import io
import json
import math
import pickle
import tracemalloc
import zlib
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest

import tutor as torch
from tutor.ops.dtypes import DTYPES

VERSION_1 = Path(__file__).parent / "autograd" / "version_1.pt"


def everything():
    """What the version 1 file was saved from."""
    weight = torch.nn.Parameter(torch.tensor([[1.5, -2.0], [0.25, 8.0]]))
    frozen = torch.nn.Parameter(torch.tensor([3]), requires_grad=False)
    return {
        "model": OrderedDict(weight=weight, tied=weight, frozen=frozen),
        "tensors": [torch.tensor(1 + 2j, requires_grad=True), torch.tensor([True, False])],
        "numbers": (0, -(2**70), 0.1, -0.0, math.nan, -math.inf, complex(math.inf, -1), True),
        7: [None, "naïve\n", b"\x00\xff", torch.float16, torch.Size([2, 3]), ["tensor", 0], (), {}],
    }


def saved(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return buffer.getvalue()


def loaded(content, **options):
    return torch.load(io.BytesIO(content), **options)


def forged(text, entries=b""):
    """A file with a true checksum, whatever it holds."""
    body = text.encode() + entries
    return b"autograd-tutor 1 %d %d %d\n" % (len(text), len(entries), zlib.crc32(body)) + body


def test_everything_comes_back(tmp_path):
    torch.save(everything(), tmp_path / "all.pt")
    for path in (str(tmp_path / "all.pt"), VERSION_1):
        back = torch.load(path)
        assert repr(back) == repr(everything())
        assert back["model"]["tied"] is back["model"]["weight"]
        assert type(back["model"]["frozen"]) is torch.nn.Parameter


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=str)
def test_any_dtype_and_layout(dtype):
    grid = torch.arange(6).view(2, 3).to(dtype)
    for tensor in (grid, grid.T, grid[:, ::2], grid[0, 1], grid[:0], grid[0].expand(2, 3)):
        back = loaded(saved(tensor))
        assert (back.dtype, back.shape, back.tolist()) == (dtype, tensor.shape, tensor.tolist())
        back.zero_()  # it has memory of its own


def test_history_and_grad_are_left_behind():
    x = torch.ones(2, requires_grad=True)
    y = x * 2
    y.sum().backward()
    for back in loaded(saved([x, y])):
        assert back.requires_grad and back.is_leaf and back.grad is None


def test_training_resumes_from_a_checkpoint():
    def build():
        model = torch.nn.Linear(2, 1)
        return model, torch.optim.Adam(model.parameters(), lr=0.1)

    def step(model, optimizer):
        optimizer.zero_grad()
        model(torch.tensor([1.0, -2.0])).square().backward()
        optimizer.step()

    first, second = build(), build()
    step(*first)
    for part, state in zip(second, loaded(saved([x.state_dict() for x in first])), strict=True):
        part.load_state_dict(state)
    step(*first)
    step(*second)
    assert first[0].weight.equal(second[0].weight)


def test_one_stream_can_hold_several_saves():
    stream = io.BytesIO(saved(1) + saved("two"))
    assert [torch.load(stream), torch.load(stream)] == [1, "two"]
    with pytest.raises(EOFError, match=r"seek\(0\)"):
        torch.load(stream)


def test_map_location():
    content = saved(torch.ones(1, requires_grad=True))
    for place in ("cpu", torch.device("cpu"), {"cuda:0": "cpu"}, lambda storage, _: storage):
        back = loaded(content, map_location=place, weights_only=True)
        assert back.requires_grad and back.tolist() == [1]
    for place in ("cuda", {"cpu": "cuda:0"}):
        with pytest.raises(NotImplementedError, match="cuda"):
            loaded(content, map_location=place)


def test_what_cannot_be_saved_leaves_the_old_file_whole(tmp_path):
    path, loop = tmp_path / "kept.pt", []
    loop.append(loop)
    torch.save(1, path)
    for value, phrase in [
        (torch.nn.Linear(1, 1), "(?s)type Linear.*state_dict"),
        ({"f": [len]}, "state_dict"),
        (np.ones(2), "torch.tensor"),
        (np.float64(2), "tolist"),
        ({(1, 2): 3}, "tuple key"),
        (loop, "contains itself"),
    ]:
        with pytest.raises((NotImplementedError, ValueError), match=phrase):
            torch.save(value, path)
    assert list(tmp_path.iterdir()) == [path] and torch.load(path) == 1


def test_mistaken_arguments(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"No such file or directory.*absent\.pt"):
        torch.load(tmp_path / "absent.pt")
    with pytest.raises(RuntimeError, match="does not exist"):
        torch.save(1, tmp_path / "absent" / "x.pt")
    with pytest.raises(AttributeError, match=r"torch.save\(obj, path\)"):
        torch.save("x.pt", {})
    with pytest.raises(TypeError, match='mode "rb"'):
        torch.load(io.StringIO())
    with pytest.raises(NotImplementedError, match="mmap"):
        torch.load(VERSION_1, mmap=True)


def test_every_cut_and_every_changed_byte_is_noticed():
    content = saved({"w": torch.ones(2)})
    for at in range(1, len(content)):
        flipped = content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        for damaged in (content[:at], flipped):
            with pytest.raises(RuntimeError, match="Cannot load"):
                loaded(damaged)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"autograd-tutor 2 anything\n", "version 2 of the format(?s:.*)upgrade"),
        (b"a,b\n1,2\n", "does not begin like"),
        (pickle.dumps({}), "a zip or a pickle"),
        (saved(1).replace(b"\n", b"\r\n"), "converted as a text file"),
        (saved(1)[:-3], "the last 3 bytes are missing"),
        (saved(1).replace(b"1}", b"2}"), "checksum"),
    ],
)
def test_the_cause_is_named(content, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        loaded(content)


def test_a_file_from_pytorch_is_recognised(request):
    real, buffer = request.getfixturevalue("torch"), io.BytesIO()
    real.save(real.ones(2), buffer)
    with pytest.raises(RuntimeError, match="PyTorch itself"):
        loaded(buffer.getvalue())


def claiming(shape):
    return forged(json.dumps({"tensors": [["float32", shape, False, False]], "value": 0}), b"1234")


HOSTILE = {
    "huge-file": b"autograd-tutor 1 9 99999999999 0\n{}",
    "huge-tensor": claiming([10**5, 10**5]),
    "vast-tensor": claiming([10**30]),
    "negative-size": claiming([-1]),
    "text-size": claiming(["x", 10**10]),
    "deep-json": forged("[" * 100_000),
    "deep-value": forged('{"tensors": [], "value": ' + '["list", ' * 200 + "0" + "]" * 200 + "}"),
    "no-such-kind": forged('{"tensors": [], "value": ["eval", "1"]}'),
    "no-such-tensor": forged('{"tensors": [], "value": ["tensor", 0]}'),
    "not-a-tree": forged("3"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_small_file_cannot_demand_much(name, tmp_path):
    (tmp_path / "x.pt").write_bytes(HOSTILE[name])
    tracemalloc.start()
    try:
        with pytest.raises(RuntimeError, match="Cannot load"):
            torch.load(tmp_path / "x.pt")
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
