"""The learner expects rounding to be rejected as non-differentiable. It is accepted and has a
grad_fn, but every gradient is zero, unlike clamp.
"""

import torch


def run():
    price = torch.tensor([0.3, 1.5, 2.5, -4.2], requires_grad=True)
    outputs = {"round": price.round(), "floor": price.floor(), "clamp": price.clamp(0.0, 2.0)}
    result = {"rounded": outputs["round"].detach(), "fn": type(outputs["round"].grad_fn).__name__}
    for name, out in outputs.items():
        result[name + " grad"] = torch.autograd.grad(out.sum(), price)[0]
    return result
