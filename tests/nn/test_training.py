# ruff: noqa: E501
"""Optimizers and gradient clipping take PyTorch's steps, and training leaves nothing behind."""

import gc

import pytest

import tutor

OPTIMIZERS = """
SGD(params, 0.05)
SGD(params, T(0.05), momentum=0.9, dampening=0.3, weight_decay=0.1)
SGD(params, 0.05, momentum=0.5, nesterov=True, maximize=True, weight_decay=0.1)
SGD([{"params": params[0], "lr": 0.1}, {"params": params[1:], "momentum": 0.9}])
Adam(params)
Adam(params, 0.3, betas=(0.5, 0.6), eps=0.01, amsgrad=True)
Adam(params, 0.1, weight_decay=0.2, maximize=True)
Adam(params, 0.1, weight_decay=0.2, decoupled_weight_decay=True)
"""

STEPS = """
params = [t.requires_grad_() for t in (normal(2, 3).T, normal(), normal(2) + 1j * normal(2), normal(1))]
optimizer = optim.{}

def closure():
    optimizer.zero_grad(set_to_none=False)
    loss = sum((p * p * 1.5).sin().abs().sum() for p in params[:3])
    loss.backward()
    return loss

with torch.no_grad():
    r = [optimizer.step(closure) for _ in range(6)]
r += params, [p.grad for p in params], optimizer, optimizer.state_dict()
"""

PROGRAMS = """
o = optim.Adam(net.parameters(), 0.1); [(o.zero_grad(), net(x).pow(2).sum().backward(), r.append(o.step())) for _ in range(5)]; r += net.state_dict(), o.state_dict()
o = optim.Adam([w], 0.1); w.grad = w * 1; o.step(); v = w.detach().double().requires_grad_(); p = optim.Adam([v]); p.load_state_dict(copy.deepcopy(o.state_dict())); r = p, p.state[v]["step"], p.state[v]["exp_avg"].dtype
o = optim.SGD([w], 0.1, 0.9); w.grad = k * 1.0; o.step(); p = optim.SGD([w]); p.load_state_dict(o.state_dict()); p.step(); r = w, w.grad
o = optim.SGD([w], 1); o.add_param_group({"params": x, "tag": 1}); o.param_groups[0]["lr"] = 3; w.grad = k * 1.0; o.step(); r = w, o, o.defaults
o = optim.SGD(lin.named_parameters()); r = o.state_dict(), o
o = optim.SGD([w], 1); w.grad = k * 1.0; w.requires_grad = False; o.step(); o.zero_grad(); r = w, w.grad
o = optim.Adam([w], 0.1); w.grad = k * 1.0; o.step(); twin = copy.deepcopy(o); twin.step(); r = w, twin.param_groups[0]["params"]
o = type("Mine", (optim.Optimizer,), {})([w], {"rate": 2}); o.state[w]["n"] = 1; r = o, o.state_dict()
net(x).sum().backward(); r = nn.utils.clip_grad_norm_(net.parameters(), 0.1), [p.grad for p in net.parameters()]
x.grad, w.grad = x.detach() * 1, -w.detach(); r = [nn.utils.clip_grad_norm_([x, w], *a) for a in ((99,), (2, "inf"), (1, 1))], x.grad, w.grad
r = nn.utils.clip_grad_norm_(w, 1), w.grad
w.grad = T([1.0, torch.inf]); r = nn.utils.clip_grad_norm_(w, 1), w.grad
x.grad = x.detach() * 1; r = nn.utils.clip_grad_value_([x, w], 0.75), x.grad
"""

ERRORS = """
optim.SGD([w * 2]) | can't optimize a non-leaf Tensor
optim.SGD(w) | params argument given to the optimizer should be an iterable of Tensors or dicts
optim.Adam(nn.ReLU().parameters()) | optimizer got an empty parameter list
optim.SGD([lin.parameters()]) | optimizer can only optimize Tensors, but one of the params is
optim.SGD([{"params": {w}}]) | optimizer parameters need to be organized in ordered collections
optim.SGD([{"params": w}, {"params": w}]) | some parameters appear in more than one parameter group
optim.SGD([w]).add_param_group([x]) | param_group must be a dict
optim.SGD([w], -1) | Invalid learning rate: -1
optim.SGD([w], nesterov=True) | Nesterov momentum requires a momentum and zero dampening
optim.Adam([w], eps=-1) | Invalid epsilon value: -1
optim.Adam([w], betas=(0.9, 1.0)) | Invalid beta parameter at index 1: 1.0
optim.SGD([w]).load_state_dict(optim.SGD([w, x]).state_dict()) | doesn't match the size of optimizer's group
optim.Optimizer([w], {"lr": __import__(torch.__name__ + ".optim.optimizer", fromlist="*").required}) | didn't specify a value of required optimization parameter lr
y = (w * w).sum(); y.backward(retain_graph=True); optim.SGD([w]).step(); y.backward() | modified by an inplace operation
w.grad = w.detach() / 0; nn.utils.clip_grad_norm_(w, 1, error_if_nonfinite=True) | is non-finite, so it cannot be clipped
"""

WARNINGS = """
o = optim.SGD([w, w], 1); w.grad = k * 1.0; o.step(); r = w, o.state_dict() | optimizer contains a parameter group with duplicate parameters
r = nn.utils.clip_grad_norm_(nn.ReLU().parameters(), 1) | `parameters` is an empty generator
"""


@pytest.mark.parametrize("optimizer", OPTIMIZERS.strip().splitlines())
def test_takes_the_same_steps(both, optimizer):
    both.agree(STEPS.format(optimizer))


@pytest.mark.parametrize("program", PROGRAMS.strip().splitlines())
def test_gives_the_same(both, program):
    both.agree(program)


@pytest.mark.parametrize("line", ERRORS.strip().splitlines())
def test_raises_the_same(both, line):
    both.refuse(line)


@pytest.mark.parametrize("line", WARNINGS.strip().splitlines())
def test_warns_the_same(both, line):
    both.warn(line)


def test_a_long_training_loop_does_not_grow():
    model, x = tutor.nn.Linear(1, 1, bias=False), tutor.tensor([[1.0], [2.0]])
    optimizer, target = tutor.optim.SGD(model.parameters(), 0.01, momentum=0.5), 3 * x

    def live_objects_after(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            tutor.nn.functional.mse_loss(model(x), target).backward()
            optimizer.step()
        return len(gc.get_objects())

    live_objects_after(10)
    gc.collect()
    gc.disable()  # so that a reference cycle counts as growth too
    try:
        before = live_objects_after(10)
        assert live_objects_after(10_000) - before < 100
    finally:
        gc.enable()
    assert model.weight.item() == pytest.approx(3, abs=1e-4)
