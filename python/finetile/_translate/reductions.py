"""Sums, extremes and products of whole arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._types import DType
from .arithmetic import add, divide, multiply
from .scalars import BOOL, FLOAT, Kind, Number, cast, describe, kind_of, lasting, primitive, select
from .tensors import (
    Formula,
    Indices,
    Tensor,
    View,
    allocate,
    as_number,
    as_view,
    assign,
    each_index,
    elementwise,
    index_expr,
    require_equal,
)
from .writer import Writer, refuse


def _axes(x: Any, axis: Any) -> tuple[int, ...]:
    if not isinstance(x, Tensor):
        refuse(f"expected an array, and this is {describe(x)}")
    rank = len(x.shape)
    return (
        tuple(range(rank)) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, rank)
    )


def _fold(
    w: Writer, x: Tensor, axes: tuple[int, ...], keepdims: bool, name: str, start: Any
) -> View:
    """Combines by an operator of <ft/operators.def>, in the type of `start`."""

    def kept(index: Indices, filler: int) -> Indices:
        return tuple(
            filler if d in axes else i for d, i in enumerate(index) if keepdims or d not in axes
        )

    total, kind = allocate(w, kept(x.shape, 1), start.dtype, "total"), Kind(start.dtype)
    assign(w, total, start)
    with each_index(w, x.shape) as index:
        cell, element = kept(index, 0), x.at(w, index)
        total.put(w, cell, primitive(w, name, kind, total.at(w, cell), cast(w, element, kind)))
    return total


def _mapped(w: Writer, operation: Callable[..., Number], dtype: DType, *values: Any) -> Any:
    if any(isinstance(value, Tensor) and value.shape for value in values):
        return elementwise(w, operation, dtype, *values)
    return operation(w, *(as_number(w, value) for value in values))


def converted(w: Writer, x: Any, dtype: DType) -> Any:
    return _mapped(w, lambda w, element: cast(w, element, Kind(dtype)), dtype, x)


def total(w: Writer, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """Floats are added as doubles, since NumPy's pairwise sum also loses few digits."""
    axes = _axes(x, axis)
    dtype = np.ones(1, x.dtype).sum().dtype
    start = (FLOAT if dtype.kind == "f" else dtype).type(0)
    return converted(w, _fold(w, x, axes, keepdims, "add", start), dtype)


def mean(w: Writer, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    axes = _axes(x, axis)
    count: Number = 1
    for d in axes:
        count = multiply(w, count, x.shape[d])
    quotient = _mapped(w, divide, FLOAT, _fold(w, x, axes, keepdims, "add", np.float64(0)), count)
    return converted(w, quotient, np.ones(1, x.dtype).mean().dtype)


def product(w: Writer, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    axes = _axes(x, axis)
    return as_number(w, _fold(w, x, axes, keepdims, "mul", np.ones(1, x.dtype).prod()))


def logical(name: str, w: Writer, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return as_number(w, _fold(w, x, _axes(x, axis), keepdims, name, np.bool_(name == "bit_and")))


def extreme(name: str, w: Writer, x: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    """A NaN is looked for apart, so that the extreme itself is a plain reduction."""
    axes = _axes(x, axis)
    for d in axes:
        w.demand(index_expr(w, x.shape[d]) > 0, f"an empty array has no `{name}`")
    if x.dtype == BOOL:
        return logical("bit_or" if name == "max" else "bit_and", w, x, axis, keepdims=keepdims)
    if x.dtype.kind != "f":
        start = getattr(np.iinfo(x.dtype), "min" if name == "max" else "max")
        return as_number(w, _fold(w, x, axes, keepdims, name, x.dtype.type(start)))
    best = _fold(w, x, axes, keepdims, name, x.dtype.type(-np.inf if name == "max" else np.inf))
    nans = elementwise(w, lambda w, e: primitive(w, "isnan", e.kind, e, is_test=True), BOOL, x)
    has_nan = _fold(w, nans, axes, keepdims, "bit_or", np.False_)
    return _mapped(w, lambda w, nan, e: select(w, nan, np.nan, e), x.dtype, has_nan, best)


def matmul(w: Writer, x: Any, y: Any) -> Any:
    x, y = as_view(w, x), as_view(w, y)
    if len(x.shape) not in (1, 2) or len(y.shape) not in (1, 2):
        refuse("this product takes vectors and matrices; `ft.ops.matmul` takes batches")
    require_equal(w, x.shape[-1], y.shape[0])
    k, dtype = len(x.shape) - 1, np.result_type(x.dtype, y.dtype)
    wide = Kind(np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype)  # as NumPy's

    def term(index: Indices) -> Number:
        return multiply(w, cast(w, x.at(w, index[: k + 1]), wide), y.at(w, index[k:]))

    terms = Formula(x.shape + y.shape[1:], wide.dtype, term, ())
    sums = _fold(w, terms, (k,), False, "add", wide.dtype.type(0))
    return as_number(w, sums) if wide.dtype == dtype else converted(w, sums, dtype)


def sequence_sum(w: Writer, items: Any, start: Number = 0) -> Any:
    """Python's own `sum`, which adds in order and in the type of the start plus an item."""
    if isinstance(items, Tensor) and len(items.shape) == 1:
        first = lasting(w, start)
        zero = np.result_type(kind_of(first).sample, items.dtype).type(0)
        return add(w, first, as_number(w, _fold(w, items, (0,), False, "add", zero)))
    if not isinstance(items, tuple):
        refuse("`sum` takes a tuple or an array of rank 1; use the array's own `sum`")
    for item in items:
        start = add(w, start, item)
    return start
