"""The learner runs gradcheck on a stock linear layer in single precision. It fails, and they
conclude that the built-in gradient is wrong.
"""

import torch
import torch.nn as nn
from torch.autograd import gradcheck


def run():
    layer = nn.Linear(3, 1)
    layer.load_state_dict(
        {"weight": torch.tensor([[0.3, -0.7, 1.1]]), "bias": torch.tensor([20.0])}
    )
    probe = torch.tensor([[1.5, 2.5, -0.5]], requires_grad=True)
    return {"ok": gradcheck(layer, (probe,))}
