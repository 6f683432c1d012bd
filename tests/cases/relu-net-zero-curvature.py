"""The learner differentiates a ReLU network twice with respect to its input and gets only zeros.
The same weights with tanh give non-zero values.
"""

import torch
import torch.nn as nn


def run():
    weights = {
        "0.weight": torch.tensor([[1.0, 0.5], [-0.5, 2.0]]),
        "2.weight": torch.tensor([[1.5, -1.0]]),
    }
    result = {}
    for name, bend in (("relu", nn.ReLU()), ("tanh", nn.Tanh())):
        net = nn.Sequential(nn.Linear(2, 2, bias=False), bend, nn.Linear(2, 1, bias=False))
        net.load_state_dict(weights)
        point = torch.tensor([0.5, 0.25], requires_grad=True)
        (slope,) = torch.autograd.grad(net(point).sum(), point, create_graph=True)
        result[name + " second"] = torch.autograd.grad(slope.sum(), point)[0]
        result[name + " hessian"] = torch.autograd.functional.hessian(
            lambda p, net=net: net(p).sum(), point
        )
    return result
