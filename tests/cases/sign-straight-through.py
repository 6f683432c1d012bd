"""The learner meets a line that adds a clamped weight and subtracts its detached copy, and cannot
see why it is not a no-op. The value comes from sign and the slope from clamp.
"""

import torch


def run():
    latent = torch.tensor([-1.75, -0.25, 0.5, 3.0], requires_grad=True)
    signal = torch.tensor([2.0, 3.0, 5.0, 7.0])
    soft = latent.clamp(-1.0, 1.0)
    hard = soft + (latent.sign() - soft).detach()
    (plain_grad,) = torch.autograd.grad(latent.sign() @ signal, latent)
    (trick_grad,) = torch.autograd.grad(hard @ signal, latent)
    return {"hard": hard.detach(), "plain grad": plain_grad, "trick grad": trick_grad}
