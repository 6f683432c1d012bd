"""Keeping machine code on disk, in a way that many processes can share.

numba's own cache numbers a function's files as they are written, so two processes that compile it
for different dtypes at once can each end up loading the other's code. It also misses an edit to a
function that is called from another file.
"""

import hashlib
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from tutor.files import write_whole

BESIDE_THE_CODE = Path(__file__).with_name("__pycache__")


@cache
def _stamp() -> bytes:
    """Changes with numba, and with any file of this folder."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join([numba.__version__.encode(), *sources])).digest()


class KernelCache(FunctionCache):  # type: ignore[misc]
    """One file for each signature and processor, written whole."""

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant[:16]}.nbc")

    def load_overload(self, signature: Any, context: Any) -> Any:
        own = self._path(signature, context.codegen())
        # numba passes over a folder that it cannot write to. On a shared server, that one is warm.
        shared = [] if numba.config.CACHE_DIR else [BESIDE_THE_CODE / own.name]
        pickled = next(filter(None, map(_intact, [own, *shared])), None)
        # numba's own cache would first import the whole compiler, which doubles the start-up.
        return pickled and self._impl.rebuild(context, pickle.loads(pickled))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            pickled = dumps(self._impl.reduce(compiled))
            with suppress(OSError, ValueError):  # a full disk costs the next process a compile
                self._impl.locator.ensure_cache_path()
                write_whole(self._path(signature, compiled.codegen), _checksum(pickled) + pickled)


def _intact(path: Path) -> bytes | None:
    """Its content, unless it is missing, out of date or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, pickled = stored[:32], stored[32:]
    return pickled if checksum == _checksum(pickled) else None


def _checksum(pickled: bytes) -> bytes:
    return hashlib.sha256(_stamp() + pickled).digest()
