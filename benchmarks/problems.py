"""The work that the speed targets are about, written for each engine as its users would write it.

Each function returns a piece of work, which returns the numbers that are to agree.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from timing import Work

import tutor

LAYERS = ((2, 16), (16, 16), (16, 1))
Formula = Callable[[Any, Any], Any]  # takes the module that has tanh and sin, and x


def smooth(m: Any, x: Any) -> Any:
    return m.tanh(x * x / 2 + m.sin(3 * x)) * m.exp(-x * x / 4) + m.floor(x) * x


def rational(m: Any, x: Any) -> Any:
    return (x**3 - 2 * x) / (1 + x * x) + m.abs(x - 1) * m.floor(x)


def slopes(engine: Any, formula: Formula, count: int) -> Work:
    """Slopes and values. Whatever has to be compiled is compiled in the first call."""
    points = np.linspace(-np.pi, np.pi, count)  # none is on a kink, where the engines differ
    if engine is tutor:
        function = tutor.func.grad_and_value(lambda x: formula(tutor, x))
        compiled, x = tutor.compile(tutor.vmap(function), fullgraph=True), tutor.from_numpy(points)
        return lambda: compiled(x)
    if engine.__name__ == "jax":
        jitted = engine.jit(engine.vmap(engine.value_and_grad(lambda x: formula(engine.numpy, x))))
        array = engine.numpy.asarray(points)
        return lambda: engine.block_until_ready(jitted(array))[::-1]

    leaf = engine.from_numpy(points).requires_grad_()
    ones = engine.ones_like(leaf)

    def eager() -> Any:
        y = formula(engine, leaf)
        return engine.autograd.grad(y, leaf, ones)[0], y.detach()

    return eager


def _data(samples: int) -> tuple[Any, Any, list[Any]]:
    random = np.random.default_rng(0)
    weights = [random.uniform(-0.5, 0.5, s) for m, n in LAYERS for s in ((n, m), (n,))]
    return random.normal(size=(samples, 2)), random.normal(size=(samples, 1)), weights


def _scalar_loss(weights: Sequence[Any], points: list[list[float]], targets: list[float]) -> Any:
    total: Any = 0
    for point, target in zip(points, targets, strict=True):
        signals: list[Any] = list(point)
        waiting = iter(weights)
        for _, width in LAYERS:
            sums = [sum((next(waiting) * x for x in signals), next(waiting)) for _ in range(width)]
            signals = [each.relu() for each in sums] if width > 1 else sums
        total = total + (signals[0] - target) ** 2
    return total * (1 / len(points))


def scalar_network(engine: Any) -> Work:
    """One Python function for both engines: an op for each multiplication, and no batching."""
    points, targets, arrays = _data(100)
    data = points.tolist(), targets[:, 0].tolist()
    numbers = np.concatenate([array.ravel() for array in arrays]).tolist()
    if engine is tutor:
        tensors = [tutor.tensor(number, dtype=tutor.float64) for number in numbers]
        function = tutor.func.grad_and_value(lambda weights: _scalar_loss(weights, *data))
        compiled = tutor.compile(function, fullgraph=True)
        return lambda: compiled(tensors)

    values = list(map(engine.engine.Value, numbers))

    def work() -> Any:
        for value in values:
            value.grad = 0
        loss = _scalar_loss(values, *data)
        loss.backward()
        return [value.grad for value in values], loss.data

    return work


def _tensor_loss(m: Any, weights: Sequence[Any], x: Any, y: Any) -> Any:
    w1, b1, w2, b2, w3, b3 = weights
    return ((m.tanh(m.tanh(x @ w1.T + b1) @ w2.T + b2) @ w3.T + b3 - y) ** 2).mean()


def tensor_network(engine: Any) -> Work:
    points, targets, arrays = _data(200)
    if engine is tutor:
        args = list(map(tutor.tensor, arrays)), tutor.tensor(points), tutor.tensor(targets)
        function = tutor.func.grad_and_value(lambda *args: _tensor_loss(tutor, *args))
        compiled = tutor.compile(function, fullgraph=True)
        return lambda: compiled(*args)
    if engine.__name__ == "jax":
        given = engine.device_put((arrays, points, targets))
        jitted = engine.jit(engine.value_and_grad(lambda *args: _tensor_loss(engine.numpy, *args)))
        return lambda: engine.block_until_ready(jitted(*given))[::-1]
    return module_network(engine)


def module_network(engine: Any, wrap: Callable[[Any], Any] = lambda loss: loss) -> Work:
    """The same network as in a training loop: `nn.Linear`, `mse_loss` and `backward()`."""
    points, targets, arrays = _data(200)
    nn, x, y = engine.nn, engine.tensor(points), engine.tensor(targets)
    layers = [nn.Linear(*sizes) for sizes in LAYERS]
    model = nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])
    parameters = list(model.parameters())
    for parameter, array in zip(parameters, arrays, strict=True):
        parameter.data = engine.tensor(array)
    loss_of = wrap(lambda x, y: nn.functional.mse_loss(model(x), y))

    def work() -> Any:
        for parameter in parameters:
            parameter.grad = None
        loss = loss_of(x, y)
        loss.backward()
        return [parameter.grad for parameter in parameters], loss

    return work


def ten_rounds(engine: Any) -> Work:
    x = engine.tensor([0.5, 1.0, 1.5], dtype=engine.float64, requires_grad=True)

    def work() -> Any:
        y, x.grad = x, None
        for _ in range(10):
            y = engine.sin(y) * x + 1
        y.sum().backward()
        return x.grad

    return work
