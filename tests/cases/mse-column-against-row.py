"""The learner fits a line with predictions shaped as a column and targets as a flat vector. No
error appears, but the slope heads to zero instead of the true value of two.
"""

import torch
import torch.nn as nn


def run():
    line = nn.Linear(1, 1)
    line.load_state_dict({"weight": torch.tensor([[1.0]]), "bias": torch.tensor([0.0])})
    inputs, targets = torch.tensor([[-1.0], [0.0], [1.0]]), torch.tensor([1.0, 3.0, 5.0])
    opt = torch.optim.SGD(line.parameters(), lr=0.25)
    for _ in range(10):
        opt.zero_grad()
        loss = nn.MSELoss()(line(inputs), targets)
        loss.backward()
        opt.step()
    return {"slope": line.weight.detach(), "offset": line.bias.detach(), "loss": loss.item()}
