"""A trial on other numbers."""

import ast
import random
from collections.abc import Callable

Number = float | complex
FACTORS = (0.6, 0.7, 0.8, 1.2, 1.3, 1.4)
MEANINGFUL = (0, 1, 1j)  # a kink, an incoming gradient of 1. They stay while they can


def disguised(code: str, chance: random.Random, *, boldly: bool = False) -> str:
    """Floats change and keep their signs. Integers stay, as they may be sizes or indices."""

    def scaled(number: Number) -> Number:
        unit = 1j if isinstance(number, complex) else 1.0
        return unit * float(f"{(abs(number) or 1) * chance.choice(FACTORS):.3g}")

    gently = _rewritten(code, lambda number: number if number in MEANINGFUL else scaled(number))
    is_unchanged = gently == _rewritten(code, lambda number: number)
    return _rewritten(code, scaled) if boldly or is_unchanged else gently


def trembled(code: str, chance: random.Random) -> str:
    """By about as much as two right answers round differently."""
    return _rewritten(code, lambda number: number * (1 + chance.uniform(-3e-6, 3e-6)))


def _rewritten(code: str, change: Callable[[Number], Number]) -> str:
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, float | complex):
            node.value = change(node.value)
    return ast.unparse(tree)
