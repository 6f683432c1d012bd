"""Which groups a still picture opens."""

from difflib import get_close_matches

from tutor.draw.folding.levels import Grouped
from tutor.errors import InputError

MOST_SUGGESTIONS = 6


def to_open(scene: Grouped, unfold: bool | tuple[str, ...]) -> set[str]:
    """The groups that were asked for, and those around them."""
    if isinstance(unfold, bool):
        return set(scene.groups) if unfold else set()
    return {around for name in unfold for key in _named(scene, name) for around in scene.path(key)}


def _named(scene: Grouped, wanted: str) -> list[str]:
    """A hyphen will do for a dash, and the end of a dotted path for all of it."""
    names = {key: (group.name, *group.aliases) for key, group in scene.groups.items()}
    ending = f".{wanted}".replace("–", "-")
    found = [
        key
        for key, own in names.items()
        if any(f".{name}".replace("–", "-").endswith(ending) for name in own)
    ]
    if found:
        return found
    known = dict.fromkeys(name for own in names.values() for name in own)
    outermost = dict.fromkeys(own[0] for key, own in names.items() if key not in scene.parents)
    close = get_close_matches(wanted, known, MOST_SUGGESTIONS) or [*outermost][:MOST_SUGGESTIONS]
    raise InputError(f"There is no group {wanted!r} to unfold. Try {', '.join(map(repr, close))}.")
