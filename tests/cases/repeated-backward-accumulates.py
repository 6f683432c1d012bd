"""The learner runs backward again on the same expression and expects the same gradients. They grow
on every call instead.
"""

import torch


def run():
    width, margin, height = (torch.tensor(v, requires_grad=True) for v in (4.0, 1.5, 6.0))
    outer = width + margin
    outer.retain_grad()
    area = outer * height
    history = []
    for _ in range(3):
        area.backward(retain_graph=True)
        history.append([width.grad.item(), outer.grad.item(), height.grad.item()])
    return {"first": history[0], "second": history[1], "third": history[2]}
