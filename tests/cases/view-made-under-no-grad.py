"""The learner expects everything made under no_grad to be untracked. An expanded view still claims
to require gradients, yet passes none back to its source.
"""

import torch


def run():
    source = torch.tensor([2.0], requires_grad=True)
    with torch.no_grad():
        stretched, doubled = source.expand(3), source * 2
    (stretched * torch.tensor([1.0, 2.0, 3.0])).sum().backward()
    return {
        "view tracked": stretched.requires_grad,
        "product tracked": doubled.requires_grad,
        "view has grad_fn": stretched.grad_fn is not None,
        "source.grad": source.grad,
    }
