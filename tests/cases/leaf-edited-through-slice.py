"""Changing a trainable tensor in place is refused, so the learner tries the same edit through a
slice. Old releases let that through and lost the leaf.
"""

import torch


def run():
    knobs = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    knobs[:] *= 0.5
    return {"knobs": knobs.detach(), "leaf": knobs.is_leaf}
