"""The functions that a typed formula may call."""

from collections.abc import Callable
from typing import Any

from tutor.core.tensor import Tensor

METHODS = """exp expm1 log log1p log2 log10 sqrt rsqrt sin cos tan asin acos atan sinh cosh tanh
    sigmoid erf relu abs sign round floor ceil trunc reciprocal square pow clamp
    matmul dot outer trace det inverse detach clone long int half float double"""
# Their later arguments are dims or a shape.
TAKE_SIZES = """sum mean prod amax amin var std logsumexp softmax log_softmax cumsum
    reshape unsqueeze""".split()  # noqa: SIM905


def _as_tensor(value: Any, like: Tensor) -> Tensor:
    return value if isinstance(value, Tensor) else like.new_tensor(value)


def _of_two(method: Callable[[Tensor, Tensor], Tensor]) -> Callable[[Tensor, Any], Tensor]:
    return lambda x, y: method(x, _as_tensor(y, x))


def _extreme(of_one: Callable[..., Any], of_two: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """As in mathematics, max(x, 0) is the larger of the two. In PyTorch that 0 would be a dim."""

    def call(x: Tensor, y: Any = None, **dims: Any) -> Any:
        if y is not None:
            return of_two(x, _as_tensor(y, x), **dims)
        return of_one(x, **dims).values if dims else of_one(x)

    return call


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(Tensor, name) for name in (*METHODS.split(), *TAKE_SIZES)},
    **{name: _of_two(getattr(Tensor, name)) for name in ("atan2", "maximum", "minimum")},
    "max": _extreme(Tensor.max, Tensor.maximum),
    "min": _extreme(Tensor.min, Tensor.minimum),
    "norm": Tensor.norm,
    "ln": Tensor.log,
}
