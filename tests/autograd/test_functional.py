"""jacobian, hessian and the four products, against PyTorch's."""

import itertools

import pytest

import tutor

# Each takes x, of shape [2], and y, of shape [2, 2].
SCALARS = {
    "curved": lambda x, y: (y @ x).sin().sum() * x[0],
    "one-entry": lambda x, y: (x.exp() @ y.exp())[:1],
    "quadratic": lambda x, y: (x * x).sum() + (y * y).sum(),
    "linear": lambda x, y: (2 * x + y).sum(),
    "unused": lambda x, y: x.exp().sum(),
    "detached": lambda x, y: (x * y).sum().detach(),
}
OTHERS = {
    "matrix": lambda x, y: (x * y).tanh(),
    "pair": lambda x, y: (x.exp() * y.exp(), (x * y * y).sum()),
    "apart": lambda x, y: (x.exp(), y.exp()),
    "identity": lambda x, y: (x, y),
    "one-tuple": lambda x, y: (x.exp() @ y.exp(),),
    "wider": lambda x, y: (x * y).double().exp(),
}
FUNCTIONS = SCALARS | OTHERS
CALLS = [
    *itertools.product(["jacobian", "vjp", "jvp"], FUNCTIONS),
    *itertools.product(["hessian", "vhp", "hvp"], SCALARS),
]


def call(torch, name, func, tracked=False, **options):
    x = torch.tensor([0.5, -1.0], requires_grad=tracked)
    y = torch.tensor([[0.3, 0.7], [-0.2, 1.1]], requires_grad=tracked)
    if name not in ("jacobian", "hessian"):
        like = func(x, y) if name == "vjp" else (x, y)
        parts = like if isinstance(like, tuple) else (like,)
        options["v"] = tuple(part.detach().cos() for part in parts)
    return getattr(torch.autograd.functional, name)(func, (x, y), **options), x, y


def flat(tree):
    is_branch = isinstance(tree, tuple | list)
    return [x for part in tree for x in flat(part)] if is_branch else [tree]


@pytest.mark.parametrize(("name", "func"), CALLS)
def test_values(agree, name, func):
    agree(lambda torch: call(torch, name, FUNCTIONS[func], tracked=True))
    agree(lambda torch: torch.no_grad()(call)(torch, name, FUNCTIONS[func]))


@pytest.mark.parametrize(("name", "func"), CALLS)
def test_create_graph_gives_the_next_derivative(agree, name, func):
    def program(torch):
        result, x, y = call(torch, name, FUNCTIONS[func], tracked=True, create_graph=True)
        total = sum((part**2).sum() for part in flat(result)) + 0 * (x * y).sum()
        return torch.autograd.grad(total, (x, y))

    agree(program)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(("name", "func"), CALLS)
def test_strict_refuses_the_same_calls(torch, name, func, create_graph):
    def is_refused(engine):
        try:
            call(engine, name, FUNCTIONS[func], strict=True, create_graph=create_graph)
        except RuntimeError as error:
            return "strict mode" in str(error)
        return None

    assert is_refused(tutor) == is_refused(torch)


@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
def test_vectorize(agree, strategy):
    for func in OTHERS.values():
        agree(lambda t, f=func: flat(call(t, "jacobian", f, vectorize=True, strategy=strategy)))
    options = {"vectorize": True, "outer_jacobian_strategy": strategy}
    agree(lambda t: [x.detach() for x in flat(call(t, "hessian", SCALARS["curved"], **options))])


def evaluate(source):
    def program(torch):
        names = vars(torch.autograd.functional)
        return eval(source, {**names, "torch": torch, "x": torch.tensor([0.5, 2.0])})

    return program


@pytest.mark.parametrize(
    "source",
    [
        "jacobian(torch.exp, x)",
        "jacobian(torch.exp, x[0])",
        "jacobian(torch.exp, (x,))",
        "jacobian(torch.mul, (x, x))",
        "jacobian(torch.exp, x.requires_grad_(), create_graph=True)",
        "jacobian(lambda x: x > 1, x)",
        "jacobian(torch.abs, x + 1j)",
        "jacobian(torch.exp, x + 1j, vectorize=True)",
        "hessian(lambda x: (x**3).sum(), x)",
        "hessian(lambda x: (x**3).sum(), (x,))",
        "hessian(lambda a, b: (a * b).sum(), (x, x))",
        "vjp(torch.sum, x)",
        "jvp(torch.exp, x[0])",
        "jvp(torch.exp, x + 1j, x - 2j)",
        "hvp(torch.exp, x[0])",
        "vhp(torch.exp, x[0])",
        "jvp(torch.exp, x, x.double())",
    ],
)
def test_other_forms(agree, source):
    agree(evaluate(source))


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ("jacobian(torch.exp, [x])", "The inputs given to jacobian must be either a Tensor or a"),
        ("hessian(torch.pow, (x, 2))", "the value at index 1 has type <class 'int'>"),
        ("jacobian(lambda x: [x], x)", "The outputs of the user-provided function given to"),
        ("jacobian(torch.exp, x.long())", "only Tensors of floating point dtype can require"),
        ("jacobian(torch.exp, x + 1j)", "only for real scalar outputs"),
        ("hessian(torch.exp, x)", "given to hessian should contain a single element"),
        ("hessian(lambda x: (x, x), x)", "given to hessian should return a single Tensor"),
        ("hvp(torch.exp, x, x)", "given to hvp should contain a single element"),
        ("vjp(torch.exp, x)", "The vector v can only be None if the user-provided function"),
        ("jvp(torch.sum, x)", "The vector v can only be None if the input to"),
        ("vjp(torch.exp, x, x[:1])", "v has invalid size: should be torch.Size([2]) but got"),
        ("jvp(torch.mul, (x, x), (x, x[0]))", "Entry 1 in v has invalid size"),
        ("jvp(torch.mul, (x, x), x)", "v is a tuple of invalid length: should be 2 but got 1"),
        ("jvp(torch.exp, x, (x, x))", "The given v should contain a single Tensor"),
        ("vjp(torch.exp, x, [1.0, 1.0])", "The v given to vjp must be"),
        ("jacobian(torch.detach, x, strict=True)", "Output 0 of the user-provided function does"),
        ("jacobian(lambda a, b: a, (x, x), strict=True)", "function is independent of input 1"),
        ("hessian(torch.sum, x, strict=True)", "with respect to input 0 is independent of the"),
        ("jacobian(torch.exp, x, strict=True, vectorize=True)", "are not supported together"),
        ("jacobian(torch.exp, x, strategy='forward-mode')", "implemented for `vectorize=True`"),
        ("jacobian(torch.exp, x, True, False, True, 'forward-mode')", "not supported together"),
        ("jacobian(torch.exp, x, strategy='up')", "Expected strategy to be either"),
    ],
)
def test_errors(agree, source, phrase):
    agree(evaluate(source), phrase)


def test_complex_forward_mode_is_refused():
    program = evaluate("jacobian(torch.exp, x + 1j, vectorize=True, strategy='forward-mode')")
    with pytest.raises(NotImplementedError, match="outside this mini engine"):
        program(tutor)
