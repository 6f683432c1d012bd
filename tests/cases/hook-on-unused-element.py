"""The learner hooks two elements of a tensor and uses only one in the loss. The other element's
gradient shows as zero, yet its hook is never called.
"""

import torch


def run():
    pair = torch.tensor([2.0, 5.0], requires_grad=True)
    idle, busy = pair[0], pair[1]
    idle_calls, busy_calls = [], []
    idle.register_hook(lambda g: idle_calls.append(g.item()))
    busy.register_hook(lambda g: busy_calls.append(g.item()))
    (busy**2).backward()
    return {"idle calls": idle_calls, "busy calls": busy_calls, "pair.grad": pair.grad}
