"""The learner typed whole numbers into a tensor and asked for gradients. The constructor refuses
before any maths has happened.
"""

import torch


def run():
    side = torch.tensor([3, 7], requires_grad=True)
    (side * side).sum().backward()
    return {"side.grad": side.grad}
