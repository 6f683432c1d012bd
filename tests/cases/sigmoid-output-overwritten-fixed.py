"""Editing a clone leaves the saved sigmoid output alone, and agrees with the hand-written formula
whose output is not saved.
"""

import torch


def run():
    logit = torch.tensor([-0.5, 0.25, 1.5], requires_grad=True)
    cloned = torch.sigmoid(logit).clone()
    by_hand = 1 / (1 + torch.exp(-logit))
    cloned[0] = 0.0
    by_hand[0] = 0.0
    return {
        "cloned grad": torch.autograd.grad(cloned.sum(), logit)[0],
        "by hand grad": torch.autograd.grad(by_hand.sum(), logit)[0],
        "fn": type(cloned.grad_fn).__name__,
    }
