"""The learner writes one distance as a root of a square, as abs and as a norm. At distance zero
only the first has a NaN gradient.
"""

import torch


def run():
    spot = torch.tensor([2.5], requires_grad=True)
    forms = {
        "root of square": ((spot - 2.5) ** 2).sum().sqrt(),
        "abs": (spot - 2.5).abs().sum(),
        "norm": torch.linalg.norm(spot - 2.5),
    }
    return {name: torch.autograd.grad(value, spot)[0] for name, value in forms.items()}
