"""The op table: one record per kind of graph node, in a file per family."""

from tutor.ops import arithmetic, copies, functions, masks, products, reductions, shapes
from tutor.ops.op import TABLE

__all__ = [
    "TABLE",
    "arithmetic",
    "copies",
    "functions",
    "masks",
    "products",
    "reductions",
    "shapes",
]
