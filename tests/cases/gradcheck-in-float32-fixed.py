"""In double precision the finite differences are accurate enough and the same check passes."""

import torch
import torch.nn as nn
from torch.autograd import gradcheck


def run():
    layer = nn.Linear(3, 1).double()
    layer.load_state_dict(
        {"weight": torch.tensor([[0.3, -0.7, 1.1]]), "bias": torch.tensor([20.0])}
    )
    probe = torch.tensor([[1.5, 2.5, -0.5]], dtype=torch.float64, requires_grad=True)
    return {"ok": gradcheck(layer, (probe,)), "weight dtype": str(layer.weight.dtype)}
