"""The learner asks how .data differs from detach(). An edit through .data yields a wrong gradient
in silence, while the same edit through detach() is caught.
"""

import torch


def run():
    power = torch.tensor([0.0, 1.0], requires_grad=True)
    quiet, loud = power.exp(), power.exp()
    quiet.data.fill_(9.0)
    loud.detach().fill_(9.0)
    quiet.sum().backward()
    try:
        loud.sum().backward()
        caught = False
    except RuntimeError:
        caught = True
    return {
        "power.grad": power.grad,
        "true grad": power.detach().exp(),
        "detach edit caught": caught,
    }
