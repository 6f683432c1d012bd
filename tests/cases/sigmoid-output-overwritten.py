"""The learner overwrites one entry of a sigmoid's output and backward fails, although the same edit
works on a sigmoid written out by hand.
"""

import torch


def run():
    logit = torch.tensor([-0.5, 0.25, 1.5], requires_grad=True)
    chance = torch.sigmoid(logit)
    chance[0] = 0.0
    chance.sum().backward()
    return {"logit.grad": logit.grad}
