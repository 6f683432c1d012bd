"""Dataclasses to JSON and back. Reading checks every field against its annotation."""

import dataclasses
import json
import math
import typing
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

from tutor.errors import InputError
from tutor.files import PathLike, expanded, write_whole
from tutor.kernels.jit import Array
from tutor.ops.dtypes import DTYPES

FORMAT = "autograd-tutor trace"
VERSION = 1

T = TypeVar("T")


def save(trace: object, path: PathLike) -> None:
    document = {"format": FORMAT, "version": VERSION, "trace": _plain(trace)}
    write_whole(path, json.dumps(document, allow_nan=False).encode())


def load(kind: type[T], path: PathLike) -> T:
    try:
        document = json.loads(expanded(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not whole JSON ({error}). Save the trace again.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a trace. Make one with record(...).save(path).")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {document.get('version')}, and this release reads "
            f"version {VERSION}. Upgrade autograd-tutor."
        )
    try:
        return typing.cast(T, _typed(document["trace"], kind))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Save the trace again.") from None


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {name: _plain(item) for name, item in vars(value).items()}
    if isinstance(value, np.ndarray):
        flat = _plain(value.ravel().view(value.real.dtype).tolist())  # complex: real, imag, real, …
        return {"dtype": value.dtype.name, "shape": value.shape, "flat": flat}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # JSON has no NaN or infinity.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


_fields = cache(typing.get_type_hints)


def _typed(data: Any, kind: Any) -> Any:
    choices = typing.get_args(kind)
    if kind == Array:
        dtype = {dtype.name: dtype for dtype in DTYPES}[data["dtype"]]
        return (
            np.array(data["flat"], DTYPES[dtype].to_real().stored)
            .view(dtype)
            .reshape(data["shape"])
        )
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return kind(**{name: _typed(data[name], field) for name, field in _fields(kind).items()})
    if type(None) in choices:
        return None if data is None else _typed(data, choices[0])
    if typing.get_origin(kind) is tuple and isinstance(data, list):
        return tuple(_typed(item, choices[0]) for item in data)
    if kind is float:
        return float(data)
    if type(data) is kind or (typing.get_origin(kind) is Literal and data in choices):
        return data
    raise TypeError(f"expected {kind}, found {type(data).__name__}")
