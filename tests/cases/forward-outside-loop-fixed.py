"""Running the forward pass in every round builds a new graph each time; the weights themselves are
never freed.
"""

import torch


def run():
    mix = torch.tensor([[0.5, -1.0], [2.0, 0.25]], requires_grad=True)
    batch = torch.tensor([[1.0, 3.0], [-2.0, 4.0]])
    for _ in range(3):
        total = (batch @ mix).sum()
        total.backward()
    return {"mix.grad": mix.grad}
