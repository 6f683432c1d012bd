"""The arithmetic, compiled by numba. This layer knows arrays and nothing of gradients.

Kernels take float32, float64 or int64 arrays; the op table converts to and from the other dtypes.
Complex arrays go to NumPy.
"""
