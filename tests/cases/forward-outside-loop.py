"""The learner moved the forward pass above the loop and left backward inside it. The second round
fails, and they ask what exactly was freed.
"""

import torch


def run():
    mix = torch.tensor([[0.5, -1.0], [2.0, 0.25]], requires_grad=True)
    batch = torch.tensor([[1.0, 3.0], [-2.0, 4.0]])
    total = (batch @ mix).sum()
    for _ in range(3):
        total.backward()
    return {"mix.grad": mix.grad}
