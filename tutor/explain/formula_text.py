"""From a formula as typed to a Python syntax tree, remembering where each character came from."""

import ast
import keyword
import re
import warnings
from itertools import accumulate

from tutor.errors import FormulaError

MAX_LENGTH = 5000

SPELLINGS = {"^": "**", "−": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "π": "pi"}
SPELLINGS |= dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
PIECE = re.compile(r"(?P<indent>^[^\S\n]+)|(?P<power>⁻?[⁰¹²³⁴-⁹]+)|.", re.MULTILINE | re.DOTALL)
RESERVED = re.compile(rf"\b({'|'.join(filter(str.islower, keyword.kwlist))})\b")
MISSING_TIMES = re.compile(r"(?<![\w.])\d+\.?\d*\s*(?![eE][-+]?\d)[^\W\d]|\)\s*\w")


class FormulaText:
    def __init__(self, typed: str) -> None:
        self.typed = typed
        if len(typed) > MAX_LENGTH:
            problem = f"A formula can have {MAX_LENGTH:,} characters. Write this as a function."
            raise FormulaError(problem, typed, MAX_LENGTH, MAX_LENGTH + 1)
        self._python = ""
        self._origins: list[tuple[int, int]] = []  # in `typed`, for each character of `_python`
        for piece in PIECE.finditer(typed):
            spelled = _respelled(piece)
            self._python += spelled
            self._origins += [piece.span()] * len(spelled)
        self._origins.append((len(typed), len(typed)))
        self._lines = self._python.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def parse(self) -> list[ast.stmt]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self._python).body
        except SyntaxError as error:
            raise self._syntax_error(error) from None
        except (RecursionError, MemoryError, ValueError):
            raise self.error("This is too deeply nested, or not plain text.") from None

    def span(self, node: ast.AST) -> tuple[int, int]:
        """Where a node of the tree stands in what was typed."""
        assert isinstance(node, ast.expr | ast.stmt | ast.keyword)
        start = self._offset(node.lineno, node.col_offset)
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._origins[start][0], self._origins[end - 1][1]

    def error(self, problem: str, node: ast.AST | None = None) -> FormulaError:
        return FormulaError(
            problem, self.typed, *(self.span(node) if node else (0, len(self.typed)))
        )

    def _offset(self, line: int, byte: int) -> int:
        before = self._lines[line - 1].encode()[:byte].decode(errors="ignore")
        return self._line_starts[line - 1] + len(before)

    def _syntax_error(self, error: SyntaxError) -> FormulaError:
        line = min(max(error.lineno or 1, 1), len(self._lines))
        offset = self._line_starts[line - 1] + (error.offset or len(self._lines[line - 1]) + 1) - 1
        if "never closed" in error.msg:
            problem = "This bracket is never closed."
        elif "unmatched" in error.msg or "does not match" in error.msg:
            problem = "This bracket closes nothing, or is of the wrong kind."
        elif "nested" in error.msg:
            problem = "The brackets are nested too deeply. Name some parts on lines of their own."
        elif reserved := RESERVED.search(self._python):
            problem, offset = (
                f"{reserved[0]} is a word of Python's. Use another name.",
                reserved.start(),
            )
        elif glued := MISSING_TIMES.search(self._python):
            problem, offset = "Write * between factors, as in 2*x.", glued.end() - 1
        elif offset >= len(self._python.rstrip()):
            problem = "The formula ends too soon: something is missing here."
        else:
            problem = "The formula cannot be read from here. Write it as in x*w + sin(x)^2."
        return FormulaError(problem, self.typed, *self._origins[min(offset, len(self._python))])


def _respelled(piece: re.Match[str]) -> str:
    if piece["indent"]:
        return ""
    if piece["power"]:
        return "**" + piece[0].translate(SUPERSCRIPTS)
    return " " if piece[0].isspace() and piece[0] != "\n" else SPELLINGS.get(piece[0], piece[0])
