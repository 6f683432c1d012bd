"""Tensors and autograd. To see how it works, read apply.py, nodes.py and backward.py."""
