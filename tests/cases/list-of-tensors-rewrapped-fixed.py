"""Joining the scalars with stack records the operation, and gradients reach both."""

import torch


def run():
    east, north = torch.tensor(3.0, requires_grad=True), torch.tensor(-4.0, requires_grad=True)
    speed = torch.tensor(2.0, requires_grad=True)
    heading = torch.stack([east, north])
    ((speed * heading) ** 2).sum().backward()
    return {
        "fn": type(heading.grad_fn).__name__,
        "east.grad": east.grad,
        "north.grad": north.grad,
        "speed.grad": speed.grad,
    }
