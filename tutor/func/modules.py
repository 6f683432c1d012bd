"""Calling a module as a plain function of its parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from tutor.core.tensor import Tensor

Weights = Mapping[str, Tensor]


def functional_call(
    module: Any,
    parameter_and_buffer_dicts: Weights | Sequence[Weights],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Run the module with these tensors in place of its own, and leave it as it was."""
    given: dict[str, Tensor] = {}
    dicts = parameter_and_buffer_dicts
    for each in [dicts] if isinstance(dicts, Mapping) else dicts:
        if repeated := sorted(given.keys() & each.keys()):
            raise ValueError(f"{repeated} appeared in multiple dictionaries. Give each name once.")
        given.update(each)

    places = {
        f"{prefix}.{name}".lstrip("."): (table, name)
        for prefix, part in module.named_modules(remove_duplicate=False)
        for table in (part._parameters, part._buffers)
        for name, tensor in table.items()
        if tensor is not None
    }
    originals = {path: table[name] for path, (table, name) in places.items()}
    if tie_weights:  # a tensor that is held under two names is replaced under both
        by_tensor = {originals[path]: new for path, new in given.items() if path in originals}
        given = {
            path: by_tensor[old] for path, old in originals.items() if old in by_tensor
        } | given
    if strict and given.keys() != places.keys():
        raise RuntimeError(
            f"Error(s) in reparametrizing for {type(module).__name__}. Unexpected key(s): "
            f"{sorted(given.keys() - places)}. Missing key(s): {sorted(places.keys() - given)}."
        )
    try:
        for path, (table, name) in places.items():
            table[name] = given.get(path, originals[path])
        args = () if args is None else args if isinstance(args, tuple) else (args,)
        return module(*args, **(kwargs or {}))
    finally:
        for path, (table, name) in places.items():
            table[name] = originals[path]
