"""A helper for second derivatives works on a cubic. On a straight line the learner expects zero and
gets an error, despite create_graph.
"""

import torch
from torch.autograd import grad


def curvature(height, where):
    (slope,) = grad(height, where, create_graph=True)
    return grad(slope, where)[0]


def run():
    where = torch.tensor(1.5, requires_grad=True)
    return {"cubic": curvature(where**3, where), "line": curvature(4 * where + 1, where)}
