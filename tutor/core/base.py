"""What a tensor holds: an array, and its place in the graph. Tensor adds the operations."""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from tutor import errors
from tutor.core.callsite import warn
from tutor.core.state import Scope, state
from tutor.kernels.jit import Array
from tutor.ops.dtypes import DTYPES, DType, Number

if TYPE_CHECKING:
    from tutor.core.hooks import Registry
    from tutor.core.levels import Level
    from tutor.core.nodes import AccumulateGrad, OpNode
    from tutor.core.tensor import Tensor
    from tutor.core.views import View


class Size(tuple[int, ...]):
    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return Size(part) if isinstance(key, slice) else part

    def __add__(self, other: Any) -> Size:
        return Size(super().__add__(other))

    def numel(self) -> int:
        return math.prod(self)

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class Memory:
    """Shared by all tensors that look at the same entries, so that any edit is noticed."""

    version = 0
    born: Scope


class TensorBase:
    _array: Array
    _memory: Memory
    _view: View | None = None

    _requires_grad = False
    _grad: Tensor | None = None
    _grad_fn: OpNode | None = None
    _output_nr = 0  # which of its node's results it is
    _accumulator: weakref.ref[AccumulateGrad] | None = None
    _hooks: Registry | None = None
    _hooks_once_stored: Registry | None = None
    _retains_grad = False

    # Inside a transform, a tensor is a wrapper around the one that the older levels see.
    _level: Level | None = None
    _inner: Tensor | None = None
    _tangent: Tensor | None = None

    _plain: ClassVar[type[Tensor]]  # ops return a Tensor even when given a Parameter

    @staticmethod
    def _wrap(array: Array) -> Tensor:
        tensor = object.__new__(TensorBase._plain)
        tensor._array = array
        memory = tensor._memory = Memory()
        memory.born = state.scope
        return tensor

    def _alias(self) -> Tensor:
        """The same memory, without the history."""
        alias = self._wrap(self._array)
        alias._memory = self._memory
        if self._level is not None:
            alias._level, alias._inner = self._level, self._inner
        return alias

    def _take_history(self, source: TensorBase) -> None:
        """Hooks stay with the old history, and `retain_grad` moves to the new one."""
        self._tangent = source._tangent
        if source._grad_fn is None:
            return
        if self._retains_grad and self._grad_fn is not None:
            retained = self._grad_fn.hooked().retained.pop(self._output_nr)
            source._grad_fn.hooked().retained[source._output_nr] = retained
        self._grad_fn, self._output_nr = source._grad_fn, source._output_nr
        self._requires_grad, self._hooks = True, None

    # Its shape and dtype

    @property
    def dtype(self) -> DType:
        return DTYPES[self._array.dtype]

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def ndim(self) -> int:
        return self._array.ndim

    def dim(self) -> int:
        return self._array.ndim

    def numel(self) -> int:
        return self._array.size

    ndimension, nelement = dim, numel

    def element_size(self) -> int:
        return self._array.itemsize

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def is_complex(self) -> bool:
        return self.dtype.is_complex

    def is_contiguous(self) -> bool:
        return self._array.flags.c_contiguous

    def is_inference(self) -> bool:
        return self._memory.born.inference

    def data_ptr(self) -> int:
        return self._entries("data_ptr").ctypes.data

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of a 0-d tensor")
        return len(self._array)

    # Its place in the graph

    @property
    def grad_fn(self) -> OpNode | None:
        """The node of the op that made this tensor, if that op was recorded."""
        if self._view is not None:
            self._view.refresh(self, in_any_mode=True)  # type: ignore[arg-type]
        return self._grad_fn

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    @property
    def retains_grad(self) -> bool:
        return self._retains_grad

    @property
    def output_nr(self) -> int:
        return self._output_nr

    @property
    def _version(self) -> int:
        return self._memory.version

    @property
    def _base(self) -> Tensor | None:
        return None if self._view is None else self._view.base

    def _is_view(self) -> bool:
        return self._view is not None

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad or (self._view is not None and self._view.base._requires_grad)

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if not self.is_leaf:
            raise self._flag_of_non_leaf()
        if not isinstance(wanted, bool):
            raise RuntimeError("requires_grad must be a bool. Assign True or False.")
        phrase = "only Tensors of floating point and complex dtype can require gradients"
        self._require_grad(wanted, phrase)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        if state.scope.levels:
            raise RuntimeError(
                "You are attempting to call Tensor.requires_grad_() inside a functorch transform, "
                "which decides for itself what to differentiate. Choose with its argnums."
            )
        if not requires_grad and not self.is_leaf:
            raise self._flag_of_non_leaf()
        phrase = "only Tensors of floating point dtype can require gradients"
        return self._require_grad(requires_grad, phrase)

    def _require_grad(self, wanted: bool, refusal: str) -> Self:
        """The one gate for `requires_grad`: no integer or bool tensor gets past it."""
        if not isinstance(wanted, bool):
            raise TypeError(f"requires_grad must be a bool, not {type(wanted).__name__}")
        if wanted and not self.dtype.is_continuous:
            raise errors.cannot_require_grad(refusal, self.dtype.name)
        if wanted and self.is_inference() and not state.scope.inference:
            raise RuntimeError(
                "Setting requires_grad=True on inference tensor outside InferenceMode is not "
                "allowed. This one was made under inference_mode: clone() it first."
            )
        self._requires_grad = wanted
        return self

    @property
    def volatile(self) -> bool:
        warn(errors.VOLATILE)
        return False

    @volatile.setter
    def volatile(self, wanted: bool) -> None:
        warn(errors.VOLATILE)

    def _flag_of_non_leaf(self) -> RuntimeError:
        return RuntimeError(
            errors.explained(
                "you can only change requires_grad flags of leaf variables.",
                "this tensor is the result of an op, and takes the flag from its inputs.",
                "use .detach() to get a leaf with the same values.",
                "non-leaf",
            )
        )

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients that `backward()` calls have left in this leaf."""
        if state.observer is not None:
            state.observer.grad_touched(self)
        if self._grad is None and self._grad_fn is not None and not self._retains_grad:
            warn(errors.non_leaf_grad_warning())
        return self._grad

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        if grad is not None and not isinstance(grad, TensorBase):
            raise TypeError(f"assigned grad expected to be a Tensor or None, not {grad!r}")
        if grad is self:
            raise RuntimeError("can't assign Variable as its own grad. Assign a clone() of it.")
        if grad is not None and (grad.dtype, grad.shape) != (self.dtype, self.shape):
            mine, its = (
                f"size '{list(x.shape)}'" if grad.dtype is self.dtype else f"dtype '{x.dtype.name}'"
                for x in (self, grad)
            )
            raise RuntimeError(
                f"attempting to assign a gradient {'of' if its[0] == 's' else 'with'} {its} to a "
                f"tensor with {mine}. A gradient has its tensor's shape and dtype."
            )
        if state.observer is not None:
            state.observer.grad_touched(self)
        self._grad = grad

    @grad.deleter
    def grad(self) -> None:
        self.grad = None

    def _replace_data(self, source: TensorBase) -> None:
        if not isinstance(source, TensorBase):
            raise TypeError(f"Variable data has to be a tensor, but got {type(source).__name__}")
        if self._requires_grad and not source.dtype.is_continuous:
            raise errors.cannot_require_grad(
                "data set to a tensor that requires gradients must be floating point or complex "
                "dtype",
                source.dtype.name,
            )
        if self._level is not None or source._level is not None:
            raise RuntimeError(
                "mutating directly with `.data` inside functorch transform is not allowed. "
                "Compute a new tensor instead."
            )
        if (source.dtype, source.shape) != (self.dtype, self.shape):
            self._accumulator = None
        if self._view is not None and source._array is not self._array:
            self._view.base_array = None  # it no longer shows its base
        self._array = source._array

    # Getting the numbers out

    def _entries(self, action: str) -> Array:
        tensor = self
        while tensor._level is not None and tensor._inner is not None:
            tensor._level.check_readable(action)
            tensor = tensor._inner
        return tensor._array

    def _innermost(self) -> Tensor:
        return cast("Tensor", self) if self._inner is None else self._inner._innermost()

    def _anywhere(self) -> bool:
        return bool(self._innermost()._array.any())

    def item(self) -> Number:
        if self.numel() != 1:
            raise RuntimeError(
                f"a Tensor with {self.numel()} elements cannot be converted to Scalar. "
                "Use .tolist(), or pick one entry first."
            )
        number: Number = self._entries("item").item()
        return number

    def tolist(self) -> Any:
        return self._entries("tolist").tolist()

    def numpy(self, *, force: bool = False) -> Array:
        """The entries as an array that shares this tensor's memory."""
        if self._level is not None and self._level.is_open:
            raise RuntimeError(
                "Cannot access data pointer of Tensor that doesn't have storage. Inside a "
                "transform, NumPy would lose what the tensor carries: use torch's functions."
            )
        if self.requires_grad and state.grad_enabled and not force:
            raise RuntimeError(
                "Can't call numpy() on Tensor that requires grad. Autograd cannot follow what "
                "NumPy does; to leave the graph on purpose, use tensor.detach().numpy()."
            )
        return self._entries("numpy").view()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __array_wrap__(self, array: Array, *context: object) -> Tensor:
        """`np.sin(tensor)` is a tensor."""
        return self._wrap(array.astype(np.uint8) if array.dtype == bool else array)

    def __bool__(self) -> bool:
        if self.numel() != 1:
            amount = "more than one value" if self.numel() else "no values"
            raise RuntimeError(
                f"Boolean value of Tensor with {amount} is ambiguous. `if` needs a single entry: "
                "use .any() or .all()."
            )
        return bool(self._entries("bool").item())

    def _only_entry(self) -> Number:
        if self.numel() != 1:
            raise ValueError("only one element tensors can be converted to Python scalars")
        return self.item()

    def _leaving_the_graph(self) -> Number:
        if self.requires_grad and state.grad_enabled:
            warn(
                "Converting a tensor with requires_grad=True to a scalar copies its number and "
                "drops its history, so no gradient will come back this way. If that is meant, "
                "use .item() or .detach()."
            )
        return self._only_entry()

    def __float__(self) -> float:
        return float(_real(self._leaving_the_graph()))

    def __complex__(self) -> complex:
        return complex(self._leaving_the_graph())

    def __int__(self) -> int:
        return int(_real(self._only_entry()))

    def __index__(self) -> int:
        if self.numel() != 1 or self.dtype.is_continuous:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 else super().__format__(spec)


def _real(number: Number) -> float:
    if number.imag:
        raise RuntimeError(
            "value cannot be converted to a real type without overflow. Take .real or .abs() first."
        )
    return number.real
