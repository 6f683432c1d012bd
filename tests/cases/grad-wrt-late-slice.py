"""The learner computes a loss from a stacked weight tensor and then asks for the gradient of one
row. With allow_unused on, the answer is None although the row clearly matters.
"""

import torch


def run():
    bank = torch.tensor([[1.0, -2.0], [0.5, 3.0]], requires_grad=True)
    losses = (bank @ torch.tensor([2.0, 1.5])) ** 2
    (row_grad,) = torch.autograd.grad(losses[1], bank[1], allow_unused=True, retain_graph=True)
    (bank_grad,) = torch.autograd.grad(losses[1], bank)
    return {"row grad": row_grad, "bank grad": bank_grad}
