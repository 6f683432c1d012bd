"""The learner switched off the reduction to get one loss per sample, then called backward on the
whole vector and got an error about scalars.
"""

import torch
import torch.nn as nn


def run():
    scores = torch.tensor([[2.0, 0.5, -1.0], [0.0, 1.0, 3.0]], requires_grad=True)
    per_sample = nn.CrossEntropyLoss(reduction="none")(scores, torch.tensor([0, 1]))
    per_sample.backward()
    return {"scores.grad": scores.grad}
