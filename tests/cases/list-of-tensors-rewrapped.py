"""The learner gathers two trainable scalars into a vector with the tensor constructor. The vector
has lost its history, so neither scalar gets a gradient.
"""

import torch


def run():
    east, north = torch.tensor(3.0, requires_grad=True), torch.tensor(-4.0, requires_grad=True)
    speed = torch.tensor(2.0, requires_grad=True)
    heading = torch.tensor([east, north])
    ((speed * heading) ** 2).sum().backward()
    return {
        "tracked": heading.requires_grad,
        "east.grad": east.grad,
        "north.grad": north.grad,
        "speed.grad": speed.grad,
    }
