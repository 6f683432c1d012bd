"""Small random programs, as lines of code over a few inputs."""

import numpy as np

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


def program_from(seed, lines=LINES, dtypes=DTYPES):
    """Hypothesis picks the seed. Left to pick each line, it would keep to the first few."""
    random = np.random.default_rng(seed)
    inputs = []
    for dtype in ["float64", *random.choice(dtypes, 2)]:
        shapes = SHAPES if inputs else SHAPES[:-1]
        entries = np.array(random.choice(ENTRIES, shapes[random.integers(len(shapes))]))
        if dtype == "complex128":
            entries = entries + 1j * random.choice(ENTRIES, entries.shape)
        if dtype.startswith("float") and entries.size and random.random() < 0.06:
            entries.flat[0] = np.nan
        inputs.append(np.array(entries, dtype))
    drawn = [
        (str(random.choice(lines)), *(random.geometric(0.35, 3) - 1).tolist())
        for _ in range(random.integers(5, 15))
    ]
    return inputs, drawn


def entries_of(tensor):
    return np.array(tensor.detach().clone().tolist(), complex)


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


def weighted(engine, tensors):
    """One real number that depends on every entry, each with another weight."""
    total = 0
    for x in tensors:
        weights = engine.tensor(np.linspace(0.5, 1.5, x.numel()).reshape(x.shape))
        total = total + ((x * (1 + 2j)).real * weights if x.is_complex() else x * weights).sum()
    return total
