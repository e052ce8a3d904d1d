"""Numbers, and their types under NumPy's rules.

A number is a constant, Python's or NumPy's, or a `Scalar`. One that Python would hold as an `int`
or a `float` is *weak*: it has 64 bits, and takes the type of a NumPy operand beside it.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from .._types import DType
from ..builder import Array, Expr
from .writer import Writer, identifier, refuse

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
LARGEST = 2**63  # magnitude of an int64
LARGEST_SIZE = 2**31 - 1  # what is assumed of extents and small arguments, to leave out tests
LARGEST_COUNT = 2**62 + 2**60  # leaves room to add small terms for as long as a loop can run
_LARGEST_REPEATED = 16  # operators in an expression that is copied to each use


@dataclass(frozen=True)
class Kind:
    dtype: DType
    is_weak: bool = False
    # Of a weak number that is one of some constants: the least and the greatest, or for floats 0.
    span: tuple[int, int] | None = None
    # Of an integer whose type in Python depends on the way that led here: the kinds it may have.
    alternatives: frozenset["Kind"] = frozenset()
    float_size: int = 2  # of constants: the bytes of the smallest float that keeps their values
    may_be_weak: bool = False  # of a NumPy bool that is Python's on some way

    @property
    def possible(self) -> frozenset["Kind"]:
        return self.alternatives or frozenset([self])

    @property
    def sample(self) -> Any:
        """A number of this kind, to ask NumPy about."""
        return self.dtype.type(1).item() if self.is_weak else self.dtype.type(1)

    def fits(self, dtype: DType) -> bool:
        if self.span is None or np.result_type(dtype, self.sample) != dtype:
            return False
        if dtype.kind not in "iu":
            return dtype.kind != "f" or self.float_size <= dtype.itemsize
        return np.iinfo(dtype).min <= self.span[0] and self.span[1] <= np.iinfo(dtype).max


INDEX = Kind(INT, True)


@dataclass(frozen=True, eq=False)
class Scalar:
    expr: Expr
    kind: Kind
    size: int = 1
    may_change: bool = False  # it reads memory that a later statement may write
    reads_memory: bool = False
    limits: tuple[int, int] | None = None  # of an index, from the type that it was read as
    unwrapped: "Scalar | None" = None  # of a NumPy integer: its value unless it overflows
    most: int = LARGEST  # of a Python integer: a bound on its magnitude
    sizes: frozenset[str] = frozenset()  # the parameters that this bound takes to be small


Constant = bool | int | float | np.bool_ | np.number[Any]
Number = Any  # a constant or a Scalar


def is_number(value: object) -> bool:
    return isinstance(value, Scalar | bool | int | float | np.bool_ | np.integer | np.floating)


def describe(value: object) -> str:
    if is_number(value):
        return f"a number of type {kind_of(value).dtype}"
    return getattr(value, "description", None) or f"a {type(value).__name__}"


def _float_size(value: float) -> int:
    """A float may be rounded, but not to 0 or to infinity. An integer must stay as it is."""
    for dtype in np.dtype(np.float16), np.dtype(np.float32):
        limits = np.finfo(dtype)
        if not value or value != value or abs(value) == float("inf"):
            return dtype.itemsize
        is_normal = float(limits.tiny) <= abs(value) <= float(limits.max)
        if is_normal and (isinstance(value, float) or int(dtype.type(value)) == value):
            return dtype.itemsize
    return FLOAT.itemsize


def kind_of(value: Number) -> Kind:
    if isinstance(value, Scalar):
        return value.kind
    if not is_number(value):
        refuse(f"expected a number, and this is {describe(value)}")
    if isinstance(value, np.generic):
        return Kind(value.dtype)
    if isinstance(value, float):
        return Kind(FLOAT, True, (0, 0), float_size=_float_size(value))
    dtype = BOOL if isinstance(value, bool) else INT
    return Kind(dtype, True, (value, value), float_size=_float_size(value))


def promoted(*values: Number) -> Kind:
    """The kind in which NumPy, or Python, would add them."""
    kinds = [kind_of(value) for value in values]
    return Kind(np.result_type(*(k.sample for k in kinds)), all(k.is_weak for k in kinds))


def either(x: Kind | None, y: Kind) -> Kind:
    """A kind that holds the values of both, for what is now one of them and now the other."""
    if x is None or x == y:
        return y
    common, possible = holding_both(x, y), x.possible | y.possible
    if common.dtype.kind == "f" and x.dtype.kind in "iu" and y.dtype.kind in "iu":
        refuse("no one type holds both a uint64 and a signed integer; convert one of them")
    if common.dtype == BOOL and not common.is_weak:
        return Kind(BOOL, may_be_weak=any(k.is_weak or k.may_be_weak for k in (x, y)))
    may_wrap = any(k.dtype.itemsize < INT.itemsize for k in possible)
    if not may_wrap or len(possible) == 1 or any(k.dtype.kind not in "iu" for k in possible):
        return replace(common, alternatives=frozenset())
    strong, weak = {k for k in possible if not k.is_weak}, [k for k in possible if k.is_weak]
    merged = [reduce(holding_both, weak)] if weak else []
    return replace(common, alternatives=frozenset([*strong, *merged]))


def holding_both(x: Kind, y: Kind) -> Kind:
    for constants, other in (x, y), (y, x):
        if not other.is_weak and constants.fits(other.dtype):
            return other
    span = (min(x.span[0], y.span[0]), max(x.span[1], y.span[1])) if x.span and y.span else None
    dtype, size = np.result_type(x.dtype, y.dtype), max(x.float_size, y.float_size) if span else 2
    return Kind(dtype, x.is_weak and y.is_weak, span, float_size=size)


def expr_of(w: Writer, value: Number, dtype: DType) -> Expr:
    """The number, converted as by a C cast. A Python constant must fit."""
    kind_of(value)
    if isinstance(value, Scalar):
        return value.expr if value.kind.dtype == dtype else value.expr.astype(dtype)
    with np.errstate(all="ignore"):
        return w.expr(dtype.type(value))


def most_of(value: Number) -> int:
    """A bound on its magnitude as an integer."""
    dtype = kind_of(value).dtype
    if dtype.kind == "f":
        return LARGEST
    if not isinstance(value, Scalar):
        return abs(int(value))
    by_type = 1 if dtype == BOOL else 2 ** (8 * dtype.itemsize) - 1
    return min(value.most, by_type) if value.kind.is_weak else by_type


def sizes_of(*values: Number) -> frozenset[str]:
    return frozenset().union(*(x.sizes for x in values if isinstance(x, Scalar)))


def bounded(w: Writer, value: Scalar, most: int) -> Scalar:
    """A result that is not tested if `most` fits. The entry then tests the sizes behind that."""
    if w.checks and most < LARGEST and not w.is_in_subscript:
        w.limit_sizes(value.sizes, LARGEST_SIZE if most > 2**46 else 2**47)
    return replace(value, most=min(most, LARGEST))


def derived(expr: Expr, kind: Kind, *operands: Number) -> Scalar:
    parts = [x for x in operands if isinstance(x, Scalar)]
    return Scalar(
        expr if expr.dtype == kind.dtype else expr.astype(kind.dtype),
        kind,
        1 + sum(x.size for x in parts),
        any(x.may_change for x in parts),
        any(x.reads_memory for x in parts),
        most=max(map(most_of, operands), default=LARGEST),
        sizes=sizes_of(*parts),
    )


def cast(w: Writer, value: Number, kind: Kind) -> Scalar:
    return derived(expr_of(w, value, kind.dtype), kind, value)


def _is_narrowed(value: Number, dtype: DType) -> bool:
    """Whether it is a Python integer that may not fit."""
    kind = kind_of(value)
    is_wider = kind.is_weak and kind.dtype == INT and dtype.kind in "iu" and dtype != INT
    return is_wider and isinstance(value, Scalar) and not kind.fits(dtype)


def _within(value: Scalar, dtype: DType) -> tuple[Expr, Expr]:
    """The two tests that an int64, or the whole part of a float, is in an integer type's range."""
    limits, own = np.iinfo(dtype), value.kind.dtype
    if own.kind != "f":
        most = min(limits.max, np.iinfo(INT).max)
        return value.expr >= np.int64(limits.min), value.expr <= np.int64(most)
    number = np.promote_types(own, np.float32).type
    x = value.expr.astype(number)
    below = min(number(limits.min - 1), np.nextafter(number(limits.min), number("-inf")))
    return x > below, x < number(limits.max + 1)


def check_fits(w: Writer, value: Scalar, dtype: DType, reason: str) -> None:
    for test in _within(value, dtype):
        w.check(test, reason)


def convert(w: Writer, value: Number, dtype: DType) -> Expr:
    """As NumPy converts an operand: a Python integer must fit."""
    if _is_narrowed(value, dtype):
        check_fits(w, value, dtype, f"an integer is out of bounds for {dtype}")
    return expr_of(w, value, dtype)


def stored(w: Writer, value: Number, dtype: DType) -> Scalar:
    """As NumPy converts a number that is assigned to an array: a float must fit too."""
    is_float = kind_of(value).dtype.kind == "f"
    if not (_is_narrowed(value, dtype) or (is_float and dtype.kind in "iu")) or not w.checks:
        return cast(w, value, Kind(dtype))
    value = lasting(w, value if isinstance(value, Scalar) else cast(w, value, kind_of(value)))
    reason = f"{'a float is NaN, or' if is_float else 'an integer is'} out of bounds for {dtype}"
    if not (w.depth and value.reads_memory):
        check_fits(w, value, dtype, reason)
        return cast(w, value, Kind(dtype))
    low, high = _within(value, dtype)
    w.check_later(low & high, reason)
    if is_float:  # the conversion of one that does not fit is undefined
        value = select(w, Scalar(low & high, Kind(BOOL)), value, 0, value.kind)
    return cast(w, value, Kind(dtype))


def primitive(w: Writer, name: str, kind: Kind, *operands: Number, is_test: bool = False) -> Scalar:
    """An operator of <ft/operators.def>, on operands that are converted to `kind`."""
    expr = w.op(name, *(convert(w, x, kind.dtype) for x in operands))
    return derived(expr, Kind(BOOL if is_test else kind.dtype, kind.is_weak), *operands)


def truth(w: Writer, value: Number) -> Scalar:
    return cast(w, value, Kind(BOOL, True))


def select(w: Writer, condition: Number, x: Number, y: Number, kind: Kind | None = None) -> Scalar:
    kind = kind or either(kind_of(x), kind_of(y))
    options = (expr_of(w, value, kind.dtype) for value in (x, y))
    return derived(w.op("select", truth(w, condition).expr, *options), kind, condition, x, y)


def load(local: Array, kind: Kind, may_change: bool) -> Scalar:
    return Scalar(local[()], kind, may_change=may_change, reads_memory=True)


def snapshot(w: Writer, value: Scalar, name: str = "t", is_labelled: bool = False) -> Scalar:
    """The value as it is now, in a local."""
    w.additions += 1
    local, expr = w.local(identifier(name), value.kind.dtype), value.expr
    if w.given is not None:
        expr = w.op("select", w.given, expr, w.expr(value.kind.dtype.type(0))).astype(expr.dtype)
    if is_labelled:
        w.spend_labels()
    local[()] = expr
    return replace(load(local, value.kind, may_change=False), most=value.most, sizes=value.sizes)


def _size(value: Scalar) -> int:
    return (value.unwrapped or value).size


def lasting(w: Writer, value: Number, name: str = "t") -> Number:
    """The number in a form that may be used later, and more than once."""
    if isinstance(value, Scalar) and (value.may_change or _size(value) > _LARGEST_REPEATED):
        return snapshot(w, value, name)
    return value


def as_index(w: Writer, value: Number, what: str = "a subscript") -> Number:
    """A lasting weak integer."""
    if not is_number(value) or kind_of(value).dtype.kind not in "iu":
        refuse(f"{what} must be an integer, and this is {describe(value)}")
    if not isinstance(value, Scalar):
        return int(value)
    if value.unwrapped:  # analyses see through this form, and no index is meant to overflow
        if value.kind.dtype != INT:
            check_fits(w, value.unwrapped, value.kind.dtype, f"{what} overflows {value.kind.dtype}")
        value = value.unwrapped
    if value.kind.dtype == np.uint64:  # so that a huge one does not pass as negative
        value = primitive(w, "min", value.kind, value, np.iinfo(INT).max)
    index = replace(cast(w, value, INDEX), size=value.size)
    own = np.iinfo(value.kind.dtype)
    limits = value.limits or (own.min, own.max)
    return replace(lasting(w, index) if index.reads_memory else index, limits=limits)
