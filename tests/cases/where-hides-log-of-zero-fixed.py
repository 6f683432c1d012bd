"""Replacing the unsafe inputs before taking the log keeps the unused branch finite in both
directions.
"""

import torch


def run():
    dose = torch.tensor([0.0, 0.5, 4.0], requires_grad=True)
    safe = torch.where(dose > 1.0, dose, torch.ones_like(dose))
    effect = torch.where(dose > 1.0, torch.log(safe), dose - 1.0)
    effect.sum().backward()
    return {"effect": effect.detach(), "dose.grad": dose.grad}
