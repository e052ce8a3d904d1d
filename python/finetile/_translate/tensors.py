"""Arrays: views of memory, and element-wise expressions that are yet to be computed."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._capi import encode, fitting
from .._types import DType
from ..builder import Array, Expr
from .scalars import (
    INDEX,
    INT,
    LARGEST_COUNT,
    Kind,
    Number,
    Scalar,
    as_index,
    convert,
    derived,
    describe,
    expr_of,
    is_number,
    lasting,
    most_of,
    sizes_of,
    stored,
)
from .writer import Writer, identifier, refuse

Index = Any  # an int, or a lasting Scalar of the kind INDEX
Indices = tuple[Index, ...]


class ListItems(tuple[Any, ...]):
    """A list. It serves as a tuple, except where Python or NumPy would tell them apart."""

    description = "a list"


def index_expr(w: Writer, index: Index) -> Expr:
    return expr_of(w, index, INT)


def index_op(w: Writer, name: str, x: Index, y: Index) -> Index:
    """Folds what it can, so that extents which are constants stay ints."""
    expr = w.call("ft_build_simplify", w.op(name, index_expr(w, x), index_expr(w, y)))
    result = index_from(w, Expr(w, expr), x, y)
    if name not in ("add", "sub", "mul") or not isinstance(result, Scalar):
        return result
    most = most_of(x) * most_of(y) if name == "mul" else most_of(x) + most_of(y)
    return replace(result, most=min(most, max(result.most, LARGEST_COUNT)))


def index_from(w: Writer, expr: Expr | int, *operands: Index) -> Index:
    constant = expr if isinstance(expr, int) else expr.constant
    return constant if constant is not None else derived(expr, INDEX, *operands)  # type: ignore[arg-type]


def are_equal(w: Writer, x: Index, y: Index) -> bool:
    return x is y or w.proves(index_expr(w, x) == index_expr(w, y))


def is_one(extent: Index) -> bool:
    return isinstance(extent, int) and extent == 1


@dataclass(frozen=True, eq=False)
class Memory:
    array: Array
    name: str
    is_constant: bool = False
    site: Hashable = None  # where it was allocated, if it could be an output instead


@dataclass(frozen=True, eq=False)
class Axis:
    """One subscript of the memory: start + step * the view's subscript `dimension`, if any."""

    start: Index
    dimension: int | None = None
    step: int = 1


@dataclass(frozen=True, eq=False)
class Tensor:
    shape: Indices
    dtype: DType
    description = "an array"

    def at(self, w: Writer, index: Indices) -> Number:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class View(Tensor):
    memory: Memory
    axes: tuple[Axis, ...]
    is_whole: bool = False

    def subscripts(self, w: Writer, index: Indices) -> tuple[Expr, ...]:
        return tuple(
            index_expr(w, a.start)
            if a.dimension is None
            else index_expr(w, index[a.dimension]) * a.step + index_expr(w, a.start)
            for a in self.axes
        )

    def at(self, w: Writer, index: Indices) -> Number:
        expr = self.memory.array[self.subscripts(w, index)]
        return Scalar(expr, Kind(self.dtype), may_change=True, reads_memory=True)

    def put(self, w: Writer, index: Indices, value: Number, is_labelled: bool = False) -> None:
        if self.memory.is_constant:
            refuse(f"`{self.memory.name}` is an input or a constant, and cannot be written")
        expr = convert(w, value, self.dtype)
        w.before_statement()
        w.writes += 1
        if is_labelled:
            w.spend_labels()
        self.memory.array[self.subscripts(w, index)] = expr


@dataclass(frozen=True, eq=False)
class Formula(Tensor):
    element: Callable[[Indices], Number]
    reads: tuple[View, ...]  # each at the formula's own subscripts, as broadcasting aligns them

    def at(self, w: Writer, index: Indices) -> Number:
        return self.element(index)


def whole(memory: Memory, shape: Indices) -> View:
    axes = tuple(Axis(0, d) for d in range(len(shape)))
    return View(shape, memory.array.dtype, memory, axes, is_whole=True)


def view_of(w: Writer, array: Array, name: str, is_constant: bool = False) -> View:
    shape = tuple(index_from(w, extent) for extent in array.shape)
    return whole(Memory(array, name, is_constant), shape)


def allocate(
    w: Writer, shape: Indices, dtype: DType, name: str = "t", site: Hashable = None
) -> View:
    """A local, or the kernel's output if an earlier pass saw it returned."""
    w.before_statement()
    extents = [index_expr(w, extent) for extent in shape]
    if w.depth or any(isinstance(extent, Scalar) and extent.reads_memory for extent in shape):
        site = None
    is_output = site in (w.lessons.get("outputs") or ())
    own = w.parameter_name(name) if is_output else identifier(name)
    array = (w.array if is_output else w.local)(own, dtype, extents)
    if site:
        w.allocations[site] = own
    return whole(Memory(array, name, site=site), shape)


@contextmanager
def counting(w: Writer, name: str, begin: Index, end: Index, step: int = 1) -> Iterator[Scalar]:
    bounds = index_expr(w, begin), index_expr(w, end), fitting(step)
    with w.inside("ft_build_for", encode(identifier(name)), *bounds) as iterator:
        # No loop gets further than this from its start.
        reach = most_of(begin) + abs(step) * 2**40
        most = min(max(most_of(begin), most_of(end)), reach)
        yield Scalar(Expr(w, iterator), INDEX, most=most, sizes=sizes_of(begin, end))


@contextmanager
def each_index(w: Writer, shape: Indices) -> Iterator[Indices]:
    with ExitStack() as loops:
        yield tuple(loops.enter_context(counting(w, f"i{d}", 0, n)) for d, n in enumerate(shape))


# ---- Subscripts and slices ----


def _from_end(w: Writer, index: Index, extent: Index) -> Index:
    """Python counts a negative subscript from the end."""
    expr = index_expr(w, index)
    if w.proves(expr >= 0):
        return index
    wrapped = index_op(w, "add", index, extent)
    if w.proves(expr < 0):
        return wrapped
    return derived(w.op("select", expr < 0, index_expr(w, wrapped), expr), INDEX, index, extent)


def position(w: Writer, subscript: Number, extent: Index, name: str) -> Index:
    index, reason = as_index(w, subscript), f"a subscript of `{name}` is out of bounds"
    is_constant = isinstance(index, int) and isinstance(extent, int)
    if is_constant and not -extent <= index < extent and not w.depth and w.given is None:
        refuse(reason)
    expr, end = index_expr(w, index), index_expr(w, extent)
    least, most = (index, index) if isinstance(index, int) else index.limits
    if not isinstance(extent, int) or most >= extent:
        w.check(expr < end, reason)
    if least >= 0 or w.proves(expr >= 0):
        return index
    w.check(expr >= -end, reason)
    return _from_end(w, index, extent)


def trip_count(w: Writer, begin: Index, end: Index, step: Index) -> Index:
    if isinstance(step, int) and step < 0:
        begin, end, step = end, begin, -step
    return index_op(w, "max", index_op(w, "ceil_div", index_op(w, "sub", end, begin), step), 0)


def _slice(w: Writer, part: slice, extent: Index) -> tuple[Index, int, Index]:
    """Gives the start, the step and the length. An end is clamped only where that matters."""
    step = 1 if part.step is None else as_index(w, part.step, "a step")
    if not isinstance(step, int) or not step:
        refuse("the step of a slice must be a constant other than 0")

    def bound(value: Number, clamp: str, limit: Index) -> Index:
        if value is None:
            return limit
        return index_op(w, clamp, _from_end(w, as_index(w, value), extent), limit)

    if step > 0:
        start, stop = bound(part.start, "max", 0), bound(part.stop, "min", extent)
    else:
        last = index_op(w, "sub", extent, 1)
        start, stop = bound(part.start, "min", last), bound(part.stop, "max", -1)
    return start, step, trip_count(w, start, stop, step)


def _one_for_each_dimension(view: View, key: Sequence[Any]) -> list[Any]:
    items = list(key)
    dots = [k for k, item in enumerate(items) if item is Ellipsis]
    missing = len(view.shape) - sum(item is not None and item is not Ellipsis for item in items)
    if missing < 0 or len(dots) > 1:
        refuse(f"too many subscripts for `{view.memory.name}`, whose rank is {len(view.shape)}")
    at = dots[0] if dots else len(items)
    items[at : at + 1] = [slice(None)] * missing
    return items


def subview(w: Writer, view: View, key: Sequence[Any]) -> View:
    shape: list[Index] = []
    taken: list[Axis] = []  # for each dimension of the view
    for item in _one_for_each_dimension(view, key):
        if item is None:
            shape.append(1)
        elif isinstance(item, slice):
            start, step, length = _slice(w, item, view.shape[len(taken)])
            taken.append(Axis(start, len(shape), step))
            shape.append(length)
        else:
            taken.append(Axis(position(w, item, view.shape[len(taken)], view.memory.name)))
    return _composed(w, view, taken, tuple(shape))


def row(w: Writer, view: View, index: Index) -> View:
    """For an index that is known to be inside."""
    taken = [Axis(index), *(Axis(0, d) for d in range(len(view.shape) - 1))]
    return _composed(w, view, taken, view.shape[1:])


def _composed(w: Writer, view: View, taken: Sequence[Axis], shape: Indices) -> View:
    def compose(outer: Axis) -> Axis:
        if outer.dimension is None:
            return outer
        inner = taken[outer.dimension]
        offset = inner.start if outer.step == 1 else index_op(w, "mul", inner.start, outer.step)
        is_zero = isinstance(outer.start, int) and not outer.start
        start = offset if is_zero else index_op(w, "add", outer.start, offset)
        return Axis(start, inner.dimension, outer.step * inner.step)

    return View(shape, view.dtype, view.memory, tuple(map(compose, view.axes)))


def transposed(w: Writer, view: View) -> View:
    taken = [Axis(0, d) for d in reversed(range(len(view.shape)))]
    return _composed(w, view, taken, view.shape[::-1])


# ---- Whole arrays ----


def as_number(w: Writer, value: Any) -> Any:
    """An array of rank 0 counts as its element."""
    return value.at(w, ()) if isinstance(value, Tensor) and not value.shape else value


def require_equal(w: Writer, x: Index, y: Index) -> None:
    if isinstance(x, int) and isinstance(y, int) and x != y:
        refuse(f"the shapes do not match: one extent is {x}, and the other {y}")
    w.demand(index_expr(w, x) == index_expr(w, y), "the shapes do not match")


def _broadcast(w: Writer, shapes: Sequence[Indices]) -> Indices:
    result: list[Index] = [1] * max(map(len, shapes))
    for shape in shapes:
        for d, extent in enumerate(shape, len(result) - len(shape)):
            if is_one(result[d]):
                result[d] = extent
            elif not is_one(extent):
                require_equal(w, result[d], extent)
    return tuple(result)


def _element(w: Writer, value: Any, index: Indices) -> Number:
    if not isinstance(value, Tensor):
        return value
    own = zip(index[len(index) - len(value.shape) :], value.shape, strict=True)
    return value.at(w, tuple(0 if is_one(extent) else i for i, extent in own))


def _views_in(value: Any) -> tuple[View, ...]:
    return (value,) if isinstance(value, View) else getattr(value, "reads", ())


def elementwise(w: Writer, operation: Callable[..., Number], dtype: DType, *values: Any) -> Formula:
    operands = [lasting(w, as_number(w, value)) for value in values]
    shape = _broadcast(w, [x.shape for x in operands if isinstance(x, Tensor)])
    return Formula(
        shape,
        dtype,
        lambda index: operation(w, *(_element(w, x, index) for x in operands)),
        tuple(view for x in operands for view in _views_in(x)),
    )


def _may_read_what_is_written(w: Writer, target: View, source: View) -> bool:
    """Whether one trip of a copying loop may read a cell that another writes."""
    if source.memory is not target.memory:
        return False
    pairs = list(zip(target.axes, source.axes, strict=True))
    fixed = [(x.start, y.start) for x, y in pairs if x.dimension is None and y.dimension is None]
    for x, y in fixed:
        left, right = index_expr(w, x), index_expr(w, y)
        if w.proves(left < right) or w.proves(left > right):
            return False
    is_alike = len(target.shape) == len(source.shape) and all(
        is_one(x) == is_one(y) for x, y in zip(target.shape, source.shape, strict=True)
    )
    # Rows that lie alike are either the same cells or have none in common.
    return not is_alike or not all(
        x.dimension == y.dimension
        and (x.dimension is None or (x.step == y.step and are_equal(w, x.start, y.start)))
        for x, y in pairs
    )


def assign(w: Writer, target: View, value: Any, is_labelled: bool = False) -> None:
    """As in NumPy, the value is as it was before any of the target changed."""
    value = as_number(w, value)
    if isinstance(value, tuple) and len(target.shape) == 1:
        require_equal(w, len(value), target.shape[0])
        items = [lasting(w, stored(w, as_number(w, item), target.dtype)) for item in value]
        for k, item in enumerate(items):
            target.put(w, (k,), item, is_labelled)
        return
    if isinstance(value, Tensor):
        extra = len(value.shape) - len(target.shape)
        if extra > 0:
            refuse(f"an array of rank {len(value.shape)} does not fit in rank {len(target.shape)}")
        for own, wanted in zip(value.shape, target.shape[-extra:], strict=True):
            if not is_one(own):
                require_equal(w, own, wanted)
        if any(_may_read_what_is_written(w, target, view) for view in _views_in(value)):
            value = copy(w, value)
    elif not is_number(value):
        refuse(f"an array holds numbers, and this is {describe(value)}")
    else:
        value = stored(w, value, target.dtype)
        value = lasting(w, value) if target.shape else value
    if is_labelled and target.shape:
        w.spend_labels()
    with each_index(w, target.shape) as index:
        target.put(w, index, _element(w, value, index), is_labelled)


def copy(w: Writer, value: Tensor, name: str = "t", site: Hashable = None) -> View:
    target = allocate(w, value.shape, value.dtype, name, site)
    assign(w, target, value, is_labelled=site is not None)
    return target


def as_view(w: Writer, value: Any) -> View:
    if not isinstance(value, Tensor):
        refuse(f"expected an array, and this is {describe(value)}")
    return value if isinstance(value, View) else copy(w, value)


def table(w: Writer, values: Any, name: str) -> View:
    return view_of(w, w.table(identifier(name), np.asarray(values)), name, is_constant=True)


def settled(w: Writer, value: Any, name: str = "t", site: Hashable = None) -> Any:
    """Any value, in a form that later statements cannot change."""
    if isinstance(value, Formula):
        return copy(w, value, name, site)
    if getattr(value, "is_single_use", False) is True:
        refuse("an iterator cannot be kept; put it in the `for` that uses it")
    if type(value) in (tuple, ListItems):
        return type(value)(settled(w, item, name) for item in value)
    if isinstance(value, Scalar) and value.kind.dtype.kind == "f" and value.size > 1:
        value = replace(value, may_change=True)  # a named float is computed once
    return lasting(w, value, name)
