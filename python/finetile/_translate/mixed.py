"""Arithmetic on an integer whose type in Python depends on the way that led to it.

After `v = a[i] if c else 100`, `v * 3` either wraps in the type of `a` or is 300.
A kernel gives `v` one type. So it computes in a type that is right for every way if there is one.
Otherwise it computes in 64 bits, and the call fails where the ways would give different results.
"""

from dataclasses import replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from .arithmetic import Operation
from .scalars import INDEX, INT, Kind, Number, Scalar, cast, check_fits, either, kind_of, lasting
from .writer import Writer


def _result_kind(ufunc: np.ufunc, kinds: tuple[Kind, ...]) -> Kind:
    """For one way. The result of Python's constants is worked out, since it may well fit."""
    if not all(k.is_weak for k in kinds):
        return Kind(ufunc(*(k.sample for k in kinds)).dtype)
    constants = [k.span[0] for k in kinds if k.span and k.span[0] == k.span[1]]
    if len(constants) < len(kinds):
        return INDEX
    try:
        return kind_of(ufunc(*constants, dtype=object))
    except (ArithmeticError, ValueError):
        return INDEX


def _in_type(w: Writer, x: Number, dtype: np.dtype[Any]) -> Number:
    if not isinstance(x, Scalar) or (x.kind.is_weak and dtype != INT):
        return x
    if x.kind.alternatives and not np.can_cast(x.kind.dtype, dtype):
        x = lasting(w, cast(w, x, Kind(INT)))
        check_fits(w, x, dtype, f"an integer is out of bounds for {dtype}")
    return cast(w, x, Kind(dtype))


def in_each_type(ufunc: np.ufunc, operation: Operation, w: Writer, *values: Number) -> Number:
    """`operation`, which stands for `ufunc`, with the result that Python would give."""
    kinds = [kind_of(x) for x in values]
    is_mixed = any(k.alternatives for k in kinds)
    if not is_mixed or ufunc(*(k.sample for k in kinds)).dtype.kind not in "iu":
        return operation(w, *values)
    results = [_result_kind(ufunc, way) for way in product(*(k.possible for k in kinds))]
    kind = reduce(either, sorted(results, key=lambda k: k.is_weak))
    if kind.dtype.kind not in "iu":
        return operation(w, *values)
    wrapping = {k.dtype for k in results if not k.is_weak} - {kind.dtype}
    if not wrapping:
        return replace(operation(w, *(_in_type(w, x, kind.dtype) for x in values)), kind=kind)
    wide = lasting(w, cast(w, operation(w, *(_in_type(w, x, INT) for x in values)), Kind(INT)))
    for dtype in sorted(wrapping, key=str):
        reason = f"this overflows {dtype}, which an operand is only sometimes; give that one type"
        check_fits(w, wide, dtype, reason)
    return cast(w, wide, kind)
