"""The functions of Python, NumPy and Finetile that a kernel may call."""

import functools
import math
import operator
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .. import _annotations, ops
from .._types import code_of
from ..builder import Array
from . import reductions
from .arithmetic import FLOAT_FUNCTIONS, UFUNCS, Operation, divide, first_extreme, to_integer, where
from .mixed import in_each_type
from .scalars import (
    FLOAT,
    INDEX,
    Kind,
    Scalar,
    as_index,
    cast,
    describe,
    kind_of,
    most_of,
    primitive,
    stored,
    truth,
)
from .tensors import (
    Index,
    Tensor,
    View,
    allocate,
    as_number,
    as_view,
    assign,
    copy,
    elementwise,
    index_expr,
    index_op,
    row,
    transposed,
    trip_count,
    view_of,
)
from .writer import Writer, refuse


def is_known(value: object) -> bool:
    """Whether it is the same in every call, so that Python can work with it now."""
    if isinstance(value, tuple | list):
        return all(map(is_known, value))
    if isinstance(value, slice):
        return is_known((value.start, value.stop, value.step))
    return not isinstance(value, Scalar | Tensor | Trips)


def _sample(value: Any) -> Any:
    return np.ones(1, value.dtype) if isinstance(value, Tensor) else kind_of(value).sample


def broadcast(function: Callable[..., Any], operation: Operation, w: Writer, *values: Any) -> Any:
    """Applies `operation` to numbers, or to each element. NumPy's `function` gives the type."""
    values = tuple(as_number(w, value) for value in values)
    if isinstance(function, np.ufunc):
        operation = partial(in_each_type, function, operation)
    if not any(isinstance(value, Tensor) for value in values):
        return operation(w, *values)
    with np.errstate(all="ignore"):
        dtype = function(*map(_sample, values)).dtype
    return elementwise(w, lambda w, *xs: cast(w, operation(w, *xs), Kind(dtype)), dtype, *values)


def _numpy(function: Any, operation: Operation, w: Writer, *values: Any) -> Any:
    """Unlike an operator, it gives a NumPy number even for Python's."""
    if len(values) != getattr(function, "nin", 3):
        refuse(f"`{function.__name__}` takes {getattr(function, 'nin', 3)} operands here")
    result = broadcast(function, operation, w, *values)
    return replace(result, kind=Kind(result.kind.dtype)) if isinstance(result, Scalar) else result


def _clip(w: Writer, x: Any, low: Any, high: Any) -> Any:
    if low is None and high is None:
        return _numpy(np.positive, UFUNCS[np.positive], w, x)
    for ufunc, limit in (np.maximum, low), (np.minimum, high):
        x = x if limit is None else _numpy(ufunc, UFUNCS[ufunc], w, x, limit)
    return x


def _math(name: str, w: Writer, *values: Any) -> Scalar:
    is_test = name.startswith("is")
    return primitive(
        w, name, Kind(FLOAT, True), *(as_number(w, x) for x in values), is_test=is_test
    )


def _logarithm(w: Writer, x: Any, base: Any = None) -> Scalar:
    natural = _math("log", w, x)
    return natural if base is None else divide(w, natural, _math("log", w, base))


def _extreme(name: str, w: Writer, *values: Any) -> Any:
    if len(values) == 1 and not isinstance(values[0], tuple):
        refuse(f"`{name}` takes numbers or a tuple of them; use the array's own `{name}`")
    items = values[0] if len(values) == 1 else values
    return functools.reduce(partial(first_extreme, name, w), (as_number(w, x) for x in items))


def _of_number(operation: Operation) -> Operation:
    return lambda w, x: operation(w, as_number(w, x))


def length(w: Writer, value: Any) -> Index:
    if isinstance(value, Tensor) and value.shape:
        return value.shape[0]
    if isinstance(value, tuple):
        return len(value)
    return trips_of(w, value).count(w)


# ---- What a loop runs over ----


@dataclass(frozen=True)
class Trips:
    """A counted loop, and the item that each value of its iterator gives."""

    begin: Index
    end: Index
    step: int = 1
    item: Callable[[Index], Any] = lambda i: i
    is_single_use: bool = False
    description = "an iterator"

    def count(self, w: Writer) -> Index:
        return trip_count(w, self.begin, self.end, self.step)

    def nth(self, w: Writer, k: Index) -> Any:
        return self.item(index_op(w, "add", self.begin, index_op(w, "mul", k, self.step)))


def trips_of(w: Writer, value: Any) -> Trips:
    if isinstance(value, Trips):
        return value
    if isinstance(value, range):
        return Trips(value.start, value.stop, value.step)
    if not isinstance(value, Tensor) or not value.shape:
        refuse(f"expected a range or an array, and this is {describe(value)}")
    view = as_view(w, value)
    return Trips(0, view.shape[0], item=lambda i: as_number(w, row(w, view, i)))


def _range(w: Writer, *values: Any) -> Trips:
    if not 1 <= len(values) <= 3:
        refuse("`range` takes one to three integers")
    bounds = [as_index(w, as_number(w, x), "an argument of `range`") for x in values]
    begin, end, step = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
    if isinstance(step, int):
        return Trips(begin, end, step)
    w.demand(step.expr != 0, "the step of a range is 0")

    def item(k: Index) -> Index:
        value = index_op(w, "add", begin, index_op(w, "mul", k, step))
        most = max(most_of(begin), most_of(end))
        return replace(value, most=most) if isinstance(value, Scalar) else value

    return Trips(0, trip_count(w, begin, end, step), item=item)


def _reversed(w: Writer, value: Any) -> Any:
    if isinstance(value, tuple):
        return value[::-1]
    trips = trips_of(w, value)
    last = index_op(w, "sub", trips.count(w), 1)
    if abs(trips.step) != 1:
        return Trips(last, -1, -1, partial(trips.nth, w))
    begin, end = (index_op(w, "sub", bound, trips.step) for bound in (trips.end, trips.begin))
    return Trips(begin, end, -trips.step, trips.item)


def _enumerate(w: Writer, value: Any, start: Any = 0) -> Any:
    first = as_index(w, start, "the start")
    if isinstance(value, tuple | list):
        return tuple((index_op(w, "add", first, k), item) for k, item in enumerate(value))
    trips = trips_of(w, value)
    return Trips(0, trips.count(w), item=lambda k: (index_op(w, "add", first, k), trips.nth(w, k)))


def _zip(w: Writer, *values: Any, strict: bool = False) -> Any:
    if all(isinstance(value, tuple | list) for value in values):
        return tuple(zip(*values, strict=strict))
    parts = [trips_of(w, value) for value in values]
    counts = [part.count(w) for part in parts]
    for count in counts[1:] if strict else ():
        w.demand(index_expr(w, count) == index_expr(w, counts[0]), "the lengths differ")
    least = functools.reduce(partial(index_op, w, "min"), counts)
    return Trips(0, least, item=lambda k: tuple(part.nth(w, k) for part in parts))


# ---- New arrays ----


@dataclass(frozen=True)
class Site:
    """Where an array is made, and the variable that it is for."""

    key: Hashable
    name: str


def _full(w: Writer, site: Site, shape: Any, fill_value: Any, dtype: Any = None) -> View:
    sizes = shape if isinstance(shape, tuple | list) else (shape,)
    extents = tuple(as_index(w, as_number(w, size), "an extent") for size in sizes)
    for extent in extents:
        w.demand(index_expr(w, extent) >= 0, "an extent is negative")
    dtype = np.dtype(kind_of(fill_value).dtype if dtype is None else dtype)
    code_of(dtype)
    if fill_value is None:
        w.spend_labels()
    view = allocate(w, extents, dtype, site.name, site.key)
    if fill_value is not None:
        assign(w, view, fill_value, is_labelled=True)
    return view


def _filled(
    fill: Any, w: Writer, site: Site, shape: Any, dtype: Any = None, mtype: str = "cpu"
) -> View:
    _annotations.require_cpu(mtype)
    return _full(w, site, shape, fill, FLOAT if dtype is None else dtype)


def _full_like(w: Writer, site: Site, a: Any, fill_value: Any, dtype: Any = None) -> View:
    if not isinstance(a, Tensor):
        refuse(f"expected an array, and this is {describe(a)}")
    return _full(w, site, a.shape, fill_value, a.dtype if dtype is None else dtype)


def _filled_like(fill: Any, w: Writer, site: Site, a: Any, dtype: Any = None) -> View:
    return _full_like(w, site, a, fill, dtype)


def _copy(w: Writer, site: Site, x: Any) -> Any:
    return copy(w, x, site.name, site.key) if isinstance(x, Tensor) else x


def _transpose(w: Writer, x: Any, *axes: Any) -> View:
    if axes:
        refuse("`transpose` takes no axes here; `ft.ops.transpose` does")
    return transposed(w, as_view(w, x))


def _astype(w: Writer, x: Any, dtype: Any) -> Any:
    if isinstance(x, Scalar) and x.kind == INDEX:  # which must fit
        return stored(w, x, np.dtype(dtype))
    return reductions.converted(w, x, np.dtype(dtype))


def call_operator(w: Writer, function: Callable[..., Array], args: Any, keywords: Any) -> View:
    """One of `finetile.ops`, which take whole arrays."""

    def lowered(value: Any) -> Any:
        if isinstance(value, Tensor):
            view = value if isinstance(value, View) and value.is_whole else copy(w, value)
            return view.memory.array
        if isinstance(value, tuple):
            return tuple(map(lowered, value))
        return value.expr if isinstance(value, Scalar) else value

    out = keywords.pop("out", None)
    args, keywords = lowered(args), {key: lowered(value) for key, value in keywords.items()}
    w.before_statement()
    w.spend_labels()
    result = view_of(w, function(*args, **keywords), function.__name__)
    if out is None:
        return result
    assign(w, as_view(w, out), result)
    return as_view(w, out)


def is_operator(function: object) -> bool:
    return getattr(function, "__module__", None) == ops.__name__


# ---- The tables ----

_FILLS = {"empty": None, "zeros": 0, "ones": 1}
ALLOCATORS: dict[object, Callable[..., Any]] = {
    np.full: _full,
    np.full_like: _full_like,
    np.copy: _copy,
    _annotations.empty: partial(_filled, None),
    _annotations.zeros: partial(_filled, 0),
    **{getattr(np, name): partial(_filled, fill) for name, fill in _FILLS.items()},
    **{getattr(np, f"{name}_like"): partial(_filled_like, fill) for name, fill in _FILLS.items()},
}

_MATH = {name: name for name in FLOAT_FUNCTIONS if hasattr(math, name)}
_MATH |= {"erf": "erf", "erfc": "erfc", "gamma": "tgamma", "lgamma": "lgamma", "pow": "pow"}
_MATH |= {"fabs": "abs", "remainder": "remainder"}
_NUMBER_TYPES = [np.dtype(code).type for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()]

# Python calls these itself if it knows all the arguments.
FUNCTIONS: dict[object, Callable[..., Any]] = {
    **{ufunc: partial(_numpy, ufunc, operation) for ufunc, operation in UFUNCS.items()},
    **{getattr(math, name): partial(_math, op) for name, op in _MATH.items()},
    **{kind: partial(_astype, dtype=kind) for kind in _NUMBER_TYPES},
    **{getattr(math, n): _of_number(partial(to_integer, n)) for n in ("floor", "ceil", "trunc")},
    math.log: _logarithm,
    int: _of_number(partial(to_integer, "trunc")),
    round: _of_number(partial(to_integer, "rint")),
    float: _of_number(lambda w, x: cast(w, x, Kind(FLOAT, True))),
    bool: _of_number(truth),
    abs: partial(broadcast, np.absolute, UFUNCS[np.absolute]),
    pow: lambda w, x, y: broadcast(np.power, UFUNCS[np.power], w, x, y),
    divmod: lambda w, x, y: tuple(UFUNCS[u](w, x, y) for u in (np.floor_divide, np.remainder)),
    min: partial(_extreme, "min"),
    max: partial(_extreme, "max"),
    sum: reductions.sequence_sum,
    len: length,
    range: _range,
    np.where: partial(_numpy, np.where, where),
    np.clip: _clip,
    np.astype: _astype,
    np.transpose: _transpose,
    np.sum: reductions.total,
    np.mean: reductions.mean,
    np.prod: reductions.product,
    np.min: partial(reductions.extreme, "min"),
    np.max: partial(reductions.extreme, "max"),
    np.all: partial(reductions.logical, "bit_and"),
    np.any: partial(reductions.logical, "bit_or"),
    np.dot: reductions.matmul,
    np.matmul: reductions.matmul,
}
ITERATORS: dict[object, Callable[..., Any]] = {
    reversed: _reversed,
    enumerate: _enumerate,
    zip: _zip,
}


class _SingleUse(tuple[Any, ...]):
    is_single_use = True


def iterator(function: object, w: Writer, *args: Any, **keywords: Any) -> Any:
    """Python's are used up by one loop, so these are marked as not to be kept."""
    items = ITERATORS[function](w, *args, **keywords)
    return replace(items, is_single_use=True) if isinstance(items, Trips) else _SingleUse(items)


# These have no effects, and work only on what is known.
_CONSTANT = [tuple, np.dtype, np.finfo, np.iinfo, np.array, np.arange, np.linspace, operator.index]

METHODS = {name: getattr(np, name) for name in "sum mean prod min max all any dot clip".split()}
METHODS |= {"copy": np.copy, "astype": np.astype, "transpose": np.transpose}


def is_pure(function: object) -> bool:
    is_math = getattr(function, "__module__", None) == "math" or isinstance(function, np.ufunc)
    return is_math or function in FUNCTIONS or function in _CONSTANT


@dataclass(frozen=True)
class Method:
    function: object
    owner: Any
    description = "a method"


class Shape(tuple[Any, ...]):
    """`x.shape(0)` is `x.shape[0]`."""


def attribute(w: Writer, value: Any, name: str) -> Any:
    shape = value.shape if isinstance(value, Tensor) else ()
    match name:
        case "shape":
            return Shape(shape)
        case "ndim":
            return len(shape)
        case "size":
            return functools.reduce(partial(index_op, w, "mul"), shape, 1)
        case "dtype":
            return value.dtype if isinstance(value, Tensor) else kind_of(value).dtype
        case "T" if isinstance(value, Tensor):
            return transposed(w, as_view(w, value))
    if name not in METHODS:
        refuse(f"the attribute `{name}` of {describe(value)} is not supported")
    return Method(METHODS[name], value)
