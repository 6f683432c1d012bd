"""One trace of a function: its tape, and how to get from a call to that tape and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tutor.compiler.arguments import Call, Place, builder
from tutor.compiler.history import History
from tutor.compiler.node import Backward, CompiledNode, op_for
from tutor.compiler.tape import Tape
from tutor.compiler.tracer import Tracer
from tutor.compiler.values import CannotHold
from tutor.core.tensor import Tensor
from tutor.func import trees
from tutor.func.trees import Tree


class Program:
    def __init__(self, name: str, tracer: Tracer, output: Tree) -> None:
        arguments = {id(twin()): at for at, twin in enumerate(tracer.twins)}
        made = {
            id(leaf): leaf
            for leaf in trees.leaves(output)
            if isinstance(leaf, Tensor) and not tracer.is_from_outside(leaf)
        }
        results = list(made.values())
        for result in results:
            if result._level is not None:
                raise CannotHold("it returns a tensor from inside a transform")
            if result.grad_fn is None and result._requires_grad:
                raise CannotHold("it returns a new leaf that requires grad")
        windows = list(map(tracer.window, results))
        self._tracked = [at for at, result in enumerate(results) if result._requires_grad]
        self._backward = None
        if self._tracked:
            history = History(tracer, [results[at] for at in self._tracked])
            self._backward = Backward(history, tracer.inputs)
        self.tape = Tape(tracer.inputs, windows, tracer.graph.checks)
        self._op, self._params = op_for(name), {"name": name}

        # A run gives the results and then the inputs, since a function may hand one back.
        places = {key: at for at, key in enumerate(made)}
        places |= {key: len(made) + at for key, at in arguments.items() if key != id(None)}
        self._build = builder(
            trees.mapped(lambda x: Place(places[id(x)]) if id(x) in places else x, output)
        )
        self.closed_over = tracer.tensors[len(tracer.twins) :]
        self._closed_over_key = Call(self.closed_over).key

    def fits(self) -> bool:
        """Whether the tensors that it closes over have kept their shapes, dtypes and flags."""
        return not self.closed_over or Call(self.closed_over).key == self._closed_over_key

    def __call__(self, arguments: list[Tensor]) -> tuple[Any] | None:
        """The function's output in a tuple, or None if a check has failed."""
        results = self._results(arguments + self.closed_over)
        return None if results is None else (self._build(results + arguments),)

    def _results(self, inputs: Sequence[Tensor]) -> list[Tensor] | None:
        arrays = self.tape._run([tensor._array for tensor in inputs])
        if arrays is None:
            return None
        results = list(map(Tensor._wrap, arrays))
        if self._backward is not None:
            tracked = tuple([results[at] for at in self._tracked])
            node = CompiledNode(self._op, tuple(inputs), self._params, tracked)
            node.backward, node.call = self._backward, self._again
            node.keep_inputs(inputs)
        return results

    def _again(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        results = self._results(inputs)
        assert results is not None  # these inputs have passed the checks before
        return tuple(results[at] for at in self._tracked)
