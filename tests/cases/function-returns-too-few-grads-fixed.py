"""Backward returns one entry per forward argument, with None standing in for the mask."""

import torch
from torch.autograd import Function


class Stencil(Function):
    @staticmethod
    def forward(ctx, values, keep):
        ctx.save_for_backward(keep)
        return values * keep

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0], None


def run():
    values = torch.tensor([1.5, -2.0, 4.0], requires_grad=True)
    Stencil.apply(values, torch.tensor([1.0, 0.0, 1.0])).pow(2).sum().backward()
    return {"values.grad": values.grad}
