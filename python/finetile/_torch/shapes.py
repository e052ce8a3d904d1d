"""Sizes and the shapes of outputs, worked out in Python so that they may be PyTorch's symbols."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._capi import decode, lib
from ..errors import invalid
from ..program import Program

Formula = (
    int | str | tuple[Any, ...] | None
)  # a number, a parameter's name, or (operator, *operands)
Sizes = dict[str, Any]


def _divide(x: Any, y: Any) -> Any:
    """As C does, toward zero."""
    return x // y if (x >= 0) == (y > 0) else -(-x // y)


_OPERATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in "add sub mul neg abs lt le gt ge eq ne".split()},
    **{"min": torch.sym_min, "max": torch.sym_max, "shl": operator.lshift, "shr": operator.rshift},
    **{"floor_div": operator.floordiv, "floor_mod": operator.mod, "div": _divide},
    **{"bit_and": operator.and_, "bit_or": operator.or_, "bit_not": operator.invert},
    **{"and": operator.and_, "or": operator.or_, "not": torch.sym_not},
    "ceil_div": lambda x, y: -(-x // y),
    "rem": lambda x, y: x - _divide(x, y) * y,
    "select": lambda test, x, y: x if test else y,
}


def _read(text: str) -> Formula:
    def convert(node: Any) -> Formula:
        if isinstance(node, ast.Call):
            return (ast.unparse(node.func)[1:], *map(convert, node.args))
        return node.id[1:] if isinstance(node, ast.Name) else ast.literal_eval(node)

    # With a prefix, no name is one of Python's keywords.
    return convert(ast.parse(re.sub(r"\b(?=[A-Za-z_])", "_", text), mode="eval").body)


def _value(formula: Formula, sizes: Sizes) -> Any:
    """None if it is not known."""
    if not isinstance(formula, tuple):
        return sizes.get(formula) if isinstance(formula, str) else formula
    operands = [_value(operand, sizes) for operand in formula[1:]]
    if formula[0] not in _OPERATORS or any(operand is None for operand in operands):
        return None
    return _OPERATORS[formula[0]](*operands)


def _solve(formula: Formula, value: Any, sizes: Sizes) -> None:
    """Sets the one unknown size for which the formula has that value, if it can."""
    if isinstance(formula, str):
        sizes.setdefault(formula, value)
    if not isinstance(formula, tuple) or formula[0] not in ("add", "sub", "mul"):
        return
    name, left, right = formula
    x, y = _value(left, sizes), _value(right, sizes)
    if x is None and y is None and (name, left) == ("mul", right):
        _solve(left, math.isqrt(int(value)), sizes)
    elif (x is None) != (y is None):
        unknown, known = (left, y) if x is None else (right, x)
        if name == "sub":
            _solve(unknown, value + known if x is None else known - value, sizes)
        elif name == "add" or known != 0:
            _solve(unknown, value - known if name == "add" else value // known, sizes)


class Shapes:
    def __init__(self, program: Program) -> None:
        self._parameters, handle = program.parameters, program._handle
        with handle.context:
            texts = [
                [decode(lib.ft_program_param_extent(handle.address, i, d)) for d in range(p.rank)]
                for i, p in enumerate(self._parameters)
            ]
        self._extents = [
            [] if p.is_single else [_read(text) if text else None for text in row]
            for p, row in zip(self._parameters, texts, strict=True)
        ]

    def with_sizes(self, given: Sequence[Any]) -> list[Any]:
        """The arguments, with the integers that were left out and that shapes fix."""
        pairs = list(zip(self._parameters, given, strict=True))
        sizes = {p.name: x for p, x in pairs if isinstance(x, int | torch.SymInt)}
        equations = [
            pair
            for extents, x in zip(self._extents, given, strict=True)
            if isinstance(x, torch.Tensor) and x.dim() == len(extents)
            for pair in zip(extents, x.shape, strict=True)
        ]
        equations.sort(key=lambda pair: not isinstance(pair[0], str))
        count = -1
        while count != len(sizes):
            count = len(sizes)
            for formula, extent in equations:
                _solve(formula, extent, sizes)
        return [sizes.get(p.name) if x is None else x for p, x in pairs]

    def of(self, i: int, arguments: Sequence[Any]) -> list[Any] | None:
        """The declared shape of a parameter, if `arguments`, from `with_sizes`, tell it."""
        pairs = zip(self._parameters, arguments, strict=True)
        sizes = {p.name: x for p, x in pairs if isinstance(x, int | torch.SymInt)}
        shape = [_value(formula, sizes) for formula in self._extents[i]]
        return None if any(extent is None for extent in shape) else shape

    def of_output(self, i: int, arguments: Sequence[Any]) -> list[Any]:
        shape = self.of(i, arguments) if arguments[i] is None else list(arguments[i].shape)
        if shape is None:
            name = self._parameters[i].name
            raise invalid(f"PyTorch needs the shape of `{name}`; declare its extents, or pass it")
        return shape
