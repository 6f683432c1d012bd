"""A table of objects that neither compares them nor keeps them alive."""

import weakref
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

V = TypeVar("V")


class ByIdentity(Generic[V]):
    """For tensors and arrays, whose == compares entries and so rules out WeakKeyDictionary."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Any], V]] = {}

    def get(self, key: object) -> V | None:
        entry = self._entries.get(id(key))
        return entry[1] if entry is not None and entry[0]() is key else None

    def __setitem__(self, key: object, value: V) -> None:
        owner, address = weakref.ref(self), id(key)

        def drop(reference: object) -> None:
            table = owner()
            if table is not None and table._entries.get(address, (None,))[0] is reference:
                del table._entries[address]

        self._entries[address] = weakref.ref(key, drop), value

    def items(self) -> Iterator[tuple[Any, V]]:
        for reference, value in list(self._entries.copy().values()):
            if (key := reference()) is not None:
                yield key, value

    def keep_only(self, is_kept: Callable[[V], bool]) -> None:
        self._entries = {
            at: entry for at, entry in self._entries.copy().items() if is_kept(entry[1])
        }
