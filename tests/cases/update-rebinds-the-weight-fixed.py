"""Subtracting in place under no_grad keeps the same leaf through every step."""

import torch


def run():
    hours, pay = torch.tensor([1.0, 3.0, 5.0]), torch.tensor([1.5, 4.5, 7.5])
    wage = torch.tensor(0.25, requires_grad=True)
    for _ in range(3):
        ((wage * hours - pay) ** 2).mean().backward()
        with torch.no_grad():
            wage -= 0.02 * wage.grad
        wage.grad.zero_()
    return {"wage": wage.detach(), "tracked": wage.requires_grad, "wage.grad": wage.grad}
