"""Random programs, run on both engines and compared in everything that autograd shows."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tutor

PROGRAMS, SEEDS = 1000, 5000
SHAPES = [(), (1,), (3,), (2, 3), (2, 1), (3, 3), (2, 3), (3,), (2, 2, 3), (0, 3)]
ENTRIES = [0.0, 1.0, 1.0, -1.0, 0.5, 2.0, -1.5, 0.25, 0.75]  # few, so that ties are common
DTYPES = ["float64"] * 6 + ["float32"] * 2 + ["complex128", "int64", "bool"]

# a, b and c stand for any earlier values. What a line evaluates to becomes a new value.
LINES = """
a + b; a - b; a * b; a * b; a / b; a * 2; 1 - a; 2 / a; -a; a**2; a**3; 2**a
a.abs() ** b.real; a % 2
torch.div(a, b, rounding_mode="floor"); a.add(b, alpha=2); a.sin(); a.cos(); a.tanh(); a.exp()
a.sigmoid(); a.atan(); a.erf(); a.log1p(); a.sqrt(); a.relu(); a.abs(); a.round(); a.sign()
a.clamp(-1, 1); a.clamp(min=b); torch.maximum(a, b); torch.minimum(a, b)
torch.atan2(a, b.to(a.dtype))
torch.where(c != 0, a.real, b.real); a.masked_fill(b == 1, 3); a.real * 1; a.conj().clone(); a * 1j
a.double(); a.float(); a.long(); a.clone(); a.contiguous(); a.detach(); a == b
a.sum(); a.sum(-1); a.mean(); a.mean(0, True); a.flatten().prod(0); a.prod(-1); a.cumsum(0)
a.repeat(2, 1, 1).var(); a.std(-1); a.max()
a.min(-1).values; a.amax(0); a.norm(); a.norm(1, -1); a.logsumexp(-1)
(a * 1.0).softmax(-1); (a * 1.0).log_softmax(0); a.sort(stable=True).values; a.real.argmax()
a[0]; a[-1]; a[..., 1:]
a[..., ::2]; a[:1]; a[None]; a[...]; a.t(); a.transpose(0, -1); a.view(-1)
a.reshape(-1); a.flatten(); a.squeeze(); a.unsqueeze(-1); a.expand(2, *a.shape); a.repeat(1, 2, 1)
a.unbind()[-1]; a.split(2, -1)[0]; a.chunk(2)[-1]; torch.cat([a, b]); torch.stack([a, b], -1)
a.tril(); a.diag(); a.flip(0); a[[0, 0]]
a.contiguous()[..., [-1, 0]]; a[a != 1]; a.gather(-1, (a * 0).long())
a.flatten() @ a.flatten(); a.view(-1, 3) @ (b * 1).view(3, -1); a.view(-1, 3) @ b.flatten()[:3]
"""
EDITS = """
a.add_(b); a.mul_(b); a.mul_(2); a.sub_(1); a.div_(2); a.sin_(); a.exp_(); a.relu_(); a.pow_(2)
a.clamp_(max=1); a.zero_(); a.fill_(2); a.copy_(b); a.masked_fill_(a == 1, 0); a.detach().add_(1)
a.data.mul_(2); a[0].mul_(b); a[..., 1:].exp_(); a.clone().mul_(b); (a * 1)[-1].add_(b.sum())
put(a, 0, b); put(a, ..., b); put(a, (..., 1), 2); put(a, slice(1), b.sum()); put(a, a == 1, 2)
put(a, [0], b) if a.numel() else a
put(a * 1, -1, b.sum()); put(torch.zeros(2, *b.shape), 1, b); quietly(lambda: a[0])
quietly(lambda: a.mul_(2)); quietly(lambda: a * 2); hooked(a); retained(a)
"""
# An edit often ends the program with an error, so those are drawn less often.
LINES = [line for row in (LINES * 2 + EDITS).splitlines() for line in row.split("; ") if line]


def program_from(seed):
    """Hypothesis picks the seed. Left to pick each line, it would keep to the first few."""
    random = np.random.default_rng(seed)
    inputs = []
    for dtype in ["float64", *random.choice(DTYPES, 2)]:
        shapes = SHAPES if inputs else SHAPES[:-1]
        entries = np.array(random.choice(ENTRIES, shapes[random.integers(len(shapes))]))
        if dtype == "complex128":
            entries = entries + 1j * random.choice(ENTRIES, entries.shape)
        if dtype.startswith("float") and entries.size and random.random() < 0.06:
            entries.flat[0] = np.nan
        inputs.append(np.array(entries, dtype))
    lines = [
        (str(random.choice(LINES)), *(random.geometric(0.35, 3) - 1).tolist())
        for _ in range(random.integers(5, 15))
    ]
    return inputs, lines


def entries_of(tensor):
    return np.array(tensor.detach().clone().tolist(), complex)


@dataclass
class Outcome:
    facts: list = field(default_factory=list)  # must be equal
    numbers: list = field(default_factory=list)  # must be close
    second: list = field(default_factory=list)
    reached: bool = False

    def attempt(self, label, action):
        try:
            return action()
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            # PyTorch picks between this and its subclass NotImplementedError kernel by kernel.
            self.facts.append(
                (label, "RuntimeError" if isinstance(error, RuntimeError) else type(error))
            )

    def note(self, label, tensor, into=None):
        self.facts.append((label, tensor is not None and (str(tensor.dtype), tuple(tensor.shape))))
        if tensor is not None:
            (self.numbers if into is None else into).append((label, entries_of(tensor)))


def helpers(engine):
    def put(target, key, value):
        # PyTorch mishandles a tracked 0-d value that is put in a tensor of another kind.
        is_odd = engine.is_tensor(value) and value.ndim == 0 and not target.is_floating_point()
        target[key] = value.detach() if is_odd else value
        return target

    def hooked(x):
        if x.grad_fn or x._base is None:  # PyTorch crashes on a view made under no_grad
            x.register_hook(lambda grad: None if grad is None else grad * 2)
        return x

    def retained(x):
        x.retain_grad()
        return x

    def quietly(action):
        with engine.no_grad():
            return action()

    return {"torch": engine, **locals()}


def nodes_of(root):
    """In an order that depends only on the graph's shape."""
    nodes = [root]
    for node in nodes:
        for edge, _ in node.next_functions:
            if edge is not None and edge not in nodes:
                nodes.append(edge)
    return nodes


def settled(order, nodes):
    """PyTorch leaves the order of neighbouring AccumulateGrad nodes open."""
    runs = [[]]
    for i in order:
        if nodes[i].next_functions:
            runs += [[i], []]
        else:
            runs[-1].append(i)
    return [sorted(each) for each in runs]


def weighted(engine, tensors):
    """One real number that depends on every entry, each with another weight."""
    total = 0
    for x in tensors:
        weights = engine.tensor(np.linspace(0.5, 1.5, x.numel()).reshape(x.shape))
        total = total + ((x * (1 + 2j)).real * weights if x.is_complex() else x * weights).sum()
    return total


def run(engine, program):
    inputs, lines = program
    outcome, scope = Outcome(), helpers(engine)
    leaves = [engine.tensor(x, requires_grad=x.dtype.kind in "fc") for x in inputs]
    values = [*leaves, leaves[0] * 1]
    leaves = [leaf for leaf in leaves if leaf.requires_grad]
    for line, *back in lines:
        scope.update(zip("abc", (values[-1 - n % len(values)] for n in back), strict=True))
        result = outcome.attempt(line, lambda line=line: eval(line, scope))
        if result is not None:
            outcome.note(line, result)
            outcome.facts.append((line, result.requires_grad))
            values.append(result)
        else:  # a line that fails may or may not have got as far as renewing a view's history
            outcome.attempt(line, lambda: [scope[name].grad_fn for name in "abc"])

    results = [value for value in values[len(inputs) + 1 :] if value.requires_grad]
    loss = outcome.attempt("loss", lambda: weighted(engine, results[-6:])) if results else None
    for i, value in enumerate(values):
        outcome.note(f"value {i}", value)
    if loss is None or not loss.requires_grad:
        return outcome
    nodes, order = nodes_of(loss.grad_fn), []
    for node in nodes:
        edges = [(edge and nodes.index(edge), output) for edge, output in node.next_functions]
        outcome.facts.append((node.name(), edges))

    differentiate = engine.autograd.grad
    firsts = outcome.attempt(
        "first", lambda: differentiate(loss, leaves, create_graph=True, allow_unused=True)
    )
    for i, first in enumerate(firsts or ()):
        outcome.note(f"first {i}", first)
    if curved := [first for first in firsts or () if first is not None and first.requires_grad]:
        slope = weighted(engine, curved)
        seconds = differentiate(slope, leaves, retain_graph=True, allow_unused=True)
    else:
        seconds = [None] * len(leaves)
    outcome.second = [0 if x is None else entries_of(x) for x in seconds]

    for i, node in enumerate(nodes):
        node.register_prehook(lambda _, i=i: order.append(i))
    for value in values:
        value.grad = None
    outcome.attempt("backward", loss.backward)
    if firsts is not None:
        outcome.facts.append(settled(order, nodes))
        for i, value in enumerate(values):
            outcome.note(f"grad {i}", value.grad)
        outcome.attempt("backward again", loss.backward)
    grads = (entries_of(leaf.grad) for leaf in leaves if leaf.grad is not None)
    outcome.reached = any((np.isfinite(grad) & (grad != 0)).any() for grad in grads)
    return outcome


def compare(torch, program):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours, theirs = run(tutor, program), run(torch, program)
    assert ours.facts == theirs.facts
    if any((abs(numbers[np.isfinite(numbers)]) > 1e4).any() for _, numbers in theirs.numbers):
        return ours  # the sine of so large a number is mostly rounding
    tolerance = 2e-3 if "32" in str(ours.facts) or "complex64" in str(ours.facts) else 1e-7
    for (label, mine), (_, oracle) in zip(ours.numbers, theirs.numbers, strict=True):
        # A complex NaN can sit in either part, and an infinity can turn into one.
        if mine.imag.any() or oracle.imag.any():
            mine, oracle = (np.where(np.isfinite(x), x, np.nan) for x in (mine, oracle))
        np.testing.assert_allclose(mine, oracle, tolerance, tolerance, err_msg=label)
    # How far a NaN spreads in the second pass depends on how each rule is spelt.
    if all(np.isfinite(numbers).all() for _, numbers in theirs.numbers):
        for mine, oracle in zip(ours.second, theirs.second, strict=True):
            mine, oracle = np.broadcast_arrays(mine, oracle)
            defined = np.isfinite(oracle)
            np.testing.assert_allclose(mine[defined], oracle[defined], tolerance, tolerance)
    return ours


def test_random_programs_behave_as_in_pytorch(torch):
    reached = []

    @settings(max_examples=PROGRAMS, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, SEEDS - 1).map(program_from))
    def check(program):
        reached.append(compare(torch, program).reached)

    check()
    assert len(reached) >= PROGRAMS
    assert np.mean(reached) >= 0.7
