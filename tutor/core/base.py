"""What a tensor holds: an array, and its place in the graph. Tensor adds the operations."""

from __future__ import annotations

import warnings
import weakref
from typing import Any, Self

import numpy as np

from tutor import errors
from tutor.core.nodes import AccumulateGrad, OpNode
from tutor.core.state import state
from tutor.kernels.jit import Array
from tutor.ops.dtypes import DTYPES, DType, Number


class Size(tuple[int, ...]):
    def __getitem__(self, key: Any) -> Any:
        return (
            Size(super().__getitem__(key)) if isinstance(key, slice) else super().__getitem__(key)
        )

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class Memory:
    """Shared by all tensors that look at the same entries, so that any edit is noticed."""

    version = 0
    has_views = False


class TensorBase:
    _array: Array
    _memory: Memory
    _base: Self | None = None  # the tensor that this one is a view of
    _requires_grad = False
    _grad: Self | None = None
    _grad_fn: OpNode | None = None
    _accumulator: weakref.ref[AccumulateGrad] | None = None

    @classmethod
    def _wrap(cls, array: Array) -> Self:
        tensor = object.__new__(cls)
        tensor._array = array
        tensor._memory = Memory()
        return tensor

    def _alias(self) -> Self:
        """The same memory, without the history."""
        alias = self._wrap(self._array)
        alias._memory = self._memory
        return alias

    def _become_view_of(self, source: Self) -> None:
        self._base = source if source._base is None else source._base
        self._memory = source._memory
        self._memory.has_views = True

    def __getstate__(self) -> dict[str, Any]:
        if self._grad_fn is not None:
            raise RuntimeError(
                "Only Tensors created explicitly by the user (graph leaves) support the deepcopy "
                "protocol. Copy or pickle tensor.detach() instead."
            )
        # A copy is a leaf of its own: it must not send its gradient to the original.
        return {**vars(self), "_accumulator": None, "_base": None}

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

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    @property
    def grad_fn(self) -> OpNode | None:
        """The node of the op that made this tensor, if that op was recorded."""
        return self._grad_fn

    @property
    def is_leaf(self) -> bool:
        return self._grad_fn is None

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if self._grad_fn is not None:
            raise self._flag_of_non_leaf()
        phrase = "only Tensors of floating point and complex dtype can require gradients"
        self._require_grad(wanted, phrase)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        if self._grad_fn is not None and not requires_grad:
            raise self._flag_of_non_leaf()
        phrase = "only Tensors of floating point dtype can require gradients"
        return self._require_grad(requires_grad, phrase)

    def _require_grad(self, wanted: bool, refusal: str) -> Self:
        """The one gate for `requires_grad`: no integer or bool tensor gets past it."""
        if not isinstance(wanted, bool):
            raise TypeError(f"requires_grad must be a bool, not {type(wanted).__name__}")
        if wanted and not self.dtype.is_floating_point:
            raise errors.cannot_require_grad(refusal, self.dtype.name)
        self._requires_grad = wanted
        return self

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
    def grad(self) -> Self | None:
        """The sum of the gradients that `backward()` calls have left in this leaf."""
        if state.observer is not None:
            state.observer.grad_touched(self)
        if self._grad is None and self._grad_fn is not None:
            warnings.warn(errors.non_leaf_grad_warning(), UserWarning, stacklevel=2)
        return self._grad

    @grad.setter
    def grad(self, grad: Self | None) -> None:
        if grad is not None and not isinstance(grad, TensorBase):
            raise TypeError(f"assigned grad expected to be a Tensor or None, not {grad!r}")
        if grad is not None and (grad.dtype, grad.shape) != (self.dtype, self.shape):
            raise RuntimeError(
                f"attempting to assign a gradient of dtype {grad.dtype.name} and size "
                f"{list(grad.shape)} to a tensor of dtype {self.dtype.name} and size "
                f"{list(self.shape)}. They must match."
            )
        if state.observer is not None:
            state.observer.grad_touched(self)
        self._grad = grad

    def _replace_data(self, source: Self) -> None:
        if not isinstance(source, TensorBase):
            raise TypeError(f"Variable data has to be a tensor, but got {type(source).__name__}")
        if self._requires_grad and not source.dtype.is_floating_point:
            raise errors.cannot_require_grad(
                "data set to a tensor that requires gradients must be floating point or complex "
                "dtype",
                source.dtype.name,
            )
        if (source.dtype, source.shape) != (self.dtype, self.shape):
            self._accumulator = None
        self._array = source._array

    def item(self) -> Number:
        if self.numel() != 1:
            raise RuntimeError(
                f"a Tensor with {self.numel()} elements cannot be converted to Scalar. "
                "Use .tolist(), or pick one entry first."
            )
        number: Number = self._array.item()
        return number

    def tolist(self) -> Any:
        return self._array.tolist()

    def numpy(self) -> Array:
        """The entries as an array that shares this tensor's memory."""
        if self._requires_grad and state.grad_enabled:
            raise RuntimeError(
                "Can't call numpy() on Tensor that requires grad. Autograd cannot follow what "
                "NumPy does; to leave the graph on purpose, use tensor.detach().numpy()."
            )
        return self._array.view()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def __bool__(self) -> bool:
        if self.numel() != 1:
            amount = "more than one value" if self.numel() else "no values"
            raise RuntimeError(
                f"Boolean value of Tensor with {amount} is ambiguous. `if` needs a single entry."
            )
        return bool(self.item())

    def _only_entry(self) -> Number:
        if self.numel() != 1:
            raise ValueError("only one element tensors can be converted to Python scalars")
        return self.item()

    def __float__(self) -> float:
        return float(self._only_entry())

    def __int__(self) -> int:
        return int(self._only_entry())

    def __index__(self) -> int:
        if self.numel() != 1 or self.dtype.is_floating_point:
            raise TypeError("only integer tensors of a single element can be converted to an index")
        return int(self.item())

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of a 0-d tensor")
        return len(self._array)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 else super().__format__(spec)
