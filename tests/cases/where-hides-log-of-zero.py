"""The learner uses where to keep log away from zero. The output is finite, but the gradient at the
protected entry is NaN.
"""

import torch


def run():
    dose = torch.tensor([0.0, 0.5, 4.0], requires_grad=True)
    effect = torch.where(dose > 1.0, torch.log(dose), dose - 1.0)
    effect.sum().backward()
    return {"effect": effect.detach(), "dose.grad": dose.grad, "fn": type(effect.grad_fn).__name__}
