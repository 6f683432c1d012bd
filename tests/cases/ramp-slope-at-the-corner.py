"""The learner writes the same ramp with relu, maximum and clamp. The values agree, but the three
gradients at zero do not.
"""

import torch


def run():
    volts = torch.tensor([-2.0, 0.0, 3.0], requires_grad=True)
    forms = {
        "relu": torch.relu(volts),
        "maximum": torch.maximum(volts, torch.zeros(3)),
        "clamp": volts.clamp(min=0.0),
    }
    return {name: torch.autograd.grad(ramp.sum(), volts)[0] for name, ramp in forms.items()}
