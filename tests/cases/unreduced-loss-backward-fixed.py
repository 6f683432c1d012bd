"""Averaging the per-sample losses, or handing backward one weight per sample, gives it a starting
point.
"""

import torch
import torch.nn as nn


def run():
    scores = torch.tensor([[2.0, 0.5, -1.0], [0.0, 1.0, 3.0]], requires_grad=True)
    per_sample = nn.CrossEntropyLoss(reduction="none")(scores, torch.tensor([0, 1]))
    per_sample.mean().backward(retain_graph=True)
    averaged = scores.grad.clone()
    scores.grad = None
    per_sample.backward(torch.tensor([0.5, 0.5]))
    return {"losses": per_sample.detach(), "averaged": averaged, "weighted": scores.grad}
