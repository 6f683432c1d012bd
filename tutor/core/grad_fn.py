"""What a program can do with a node that it got from `.grad_fn`. Backward needs none of it."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

from tutor.core.hooks import Hook, RemovableHandle

if TYPE_CHECKING:
    from tutor.core.nodes import Node, OpNode
    from tutor.core.tensor import Tensor


def next_functions(node: Node) -> tuple[tuple[Node | None, int], ...]:
    return tuple((edge[0].shown(), edge[1]) if edge else (None, 0) for edge in node.edges)


def register_prehook(node: Node, hook: Hook) -> RemovableHandle:
    """`hook(grad_outputs)` runs before this node, and may return new ones."""
    return node.hooked().before.add(hook)


def register_hook(node: Node, hook: Hook) -> RemovableHandle:
    """`hook(grad_inputs, grad_outputs)` runs after this node, and may return new inputs."""
    return node.hooked().after.add(hook)


def metadata(node: Node) -> dict[str, Any]:
    return node.hooked().metadata


def run_alone(node: Node, *grads: Tensor | None) -> Any:
    if len(grads) != len(node.outputs):
        raise TypeError(f"expected {len(node.outputs)} arguments, got {len(grads)} instead")
    shares = node.shares(list(grads), {edge[0] for edge in node.edges if edge})
    node.finish(list(grads), retain_graph=True)
    return shares[0] if len(shares) == 1 else tuple(shares)


@cache
def named_class(name: str, kind: type) -> type:
    """People ask for `type(y.grad_fn).__name__`, so each name gets a class."""
    return type(name.rpartition("::")[2], (kind,), {"__slots__": (), "__module__": "builtins"})


def saved_names(node: OpNode) -> dict[str, str]:
    """PyTorch's attribute for each thing that the op's rules need, and the rules' name for it."""
    second = "exponent" if "pow" in node.op.name else "mat2" if "mm" in node.op.name else "other"
    theirs = {"x": "self", "y": second, "number": second, "result": "result"}
    return {f"_saved_{theirs[x]}": x for needs in node.op.needs for x in needs if x in theirs}


class SavedAttribute:
    """Such as `_saved_self`."""

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, node: OpNode | None, owner: type | None = None) -> Any:
        if node is None:
            return self
        name = saved_names(node).get(self._attribute)
        if name is None:
            raise AttributeError(
                f"{node.name()} has no {self._attribute}. dir() lists what it saves."
            )
        return node.recall(name) if node.saved is None or name in node.saved else None


def attributes(node: OpNode) -> list[str]:
    others = (name for name in object.__dir__(node) if not name.startswith("_saved_"))
    return [*others, *saved_names(node)]
