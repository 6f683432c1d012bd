"""Writing the numbers with a decimal point makes a float tensor, which may require gradients."""

import torch


def run():
    side = torch.tensor([3.0, 7.0], requires_grad=True)
    (side * side).sum().backward()
    return {"side.grad": side.grad, "dtype": str(side.dtype)}
