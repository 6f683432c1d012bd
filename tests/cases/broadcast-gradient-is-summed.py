"""Working through a line fit by hand, the learner does not see why the per-sample derivatives are
added up. A scalar that is broadcast is used once per sample.
"""

import torch


def run():
    reading, truth = torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2.0, 5.0, 6.0])
    gain, shift = torch.tensor(1.5, requires_grad=True), torch.tensor([0.25], requires_grad=True)
    guess = gain * reading + shift
    guess.retain_grad()
    ((guess - truth) ** 2).mean().backward()
    return {
        "per sample": guess.grad,
        "gain.grad": gain.grad,
        "gain by hand": (guess.grad * reading).sum(),
        "shift.grad": shift.grad,
        "shapes": [str(tuple(t.grad.shape)) for t in (guess, gain, shift)],
    }
