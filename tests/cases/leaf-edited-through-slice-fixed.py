"""Editing under no_grad, or through a detached alias, changes the numbers and keeps the tensor a
leaf.
"""

import torch


def run():
    knobs = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)
    with torch.no_grad():
        knobs[:] *= 0.5
    knobs.detach().add_(10.0)
    return {"knobs": knobs.detach(), "leaf": knobs.is_leaf, "tracked": knobs.requires_grad}
