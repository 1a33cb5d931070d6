"""Dimension names that are arithmetic on other dimensions, such as `past+seq` or `floor(height/2) + 1`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Optional

from .arguments import MAX_SIZE

# No powers: the text comes from the file, and must not be able to ask for a number that fills the memory.
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.USub: operator.neg,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "floor": math.floor, "ceil": math.ceil, "ceiling": math.ceil, "min": min, "max": max, "mod": operator.mod,
}
MAX_LENGTH = 500


def _value(node: ast.AST) -> Fraction:
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        return Fraction(node.value)
    if isinstance(node, ast.BinOp):
        return Fraction(OPERATORS[type(node.op)](_value(node.left), _value(node.right)))
    if isinstance(node, ast.UnaryOp):
        return Fraction(OPERATORS[type(node.op)](_value(node.operand)))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return Fraction(FUNCTIONS[node.func.id.lower()](*map(_value, node.args)))
    raise ValueError("not arithmetic")


def variables(expression: str) -> list[str]:
    return [word for word in re.findall(r"\b[^\W\d]\w*", expression) if word.lower() not in FUNCTIONS]


def evaluate(expression: str, sizes: Mapping[str, int]) -> Optional[int]:
    """The size that a dimension name stands for, if `sizes` settles it."""
    if expression in sizes:
        return sizes[expression]
    if len(expression) > MAX_LENGTH or not re.search(r"[-+*/%(]|^\d+$", expression):
        return None
    # A bound name may itself look like arithmetic, so the longest one is replaced first.
    names = sorted((name for name in sizes if name in expression), key=len, reverse=True)
    if names:
        expression = re.sub(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)",
                            lambda match: f"({sizes[match[0]]})", expression)
    try:
        value = _value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, KeyError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return None
    return int(value) if value.denominator == 1 and 0 <= value <= MAX_SIZE else None
