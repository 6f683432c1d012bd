"""The learner trains an exponent on data that contains a zero. The textbook formula multiplies zero
by log of zero, and an old release returned NaN there.
"""

import torch


def run():
    pixels = torch.tensor([0.0, 0.5, 3.0])
    gamma = torch.tensor([2.0, 2.0, 2.0], requires_grad=True)
    return {
        "tensor base": torch.autograd.grad((pixels**gamma).sum(), gamma)[0],
        "number base": torch.autograd.grad((0.0**gamma).sum(), gamma)[0],
        "textbook": pixels ** gamma.detach() * pixels.log(),
    }
