"""Numbers, and their types under NumPy's rules.

A number is a constant, Python's or NumPy's, or a `Scalar`. One that Python would hold as an `int`
or a `float` is *weak*: it has 64 bits, and takes the type of a NumPy operand beside it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._types import DType
from ..builder import Array, Expr
from .writer import Writer, identifier, refuse

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
_LARGEST_REPEATED = 16  # operators in an expression that is copied to each use


@dataclass(frozen=True)
class Kind:
    dtype: DType
    is_weak: bool = False
    # Of a weak number that is one of some constants: the least and the greatest, or for floats 0.
    span: tuple[int, int] | None = None

    @property
    def sample(self) -> Any:
        """A number of this kind, to ask NumPy about."""
        return self.dtype.type(1).item() if self.is_weak else self.dtype.type(1)

    def fits(self, dtype: DType) -> bool:
        if self.span is None or np.result_type(dtype, self.sample) != dtype:
            return False
        if dtype.kind not in "iu":
            return True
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


Constant = bool | int | float | np.bool_ | np.number[Any]
Number = Any  # a constant or a Scalar


def is_number(value: object) -> bool:
    return isinstance(value, Scalar | bool | int | float | np.bool_ | np.integer | np.floating)


def describe(value: object) -> str:
    if is_number(value):
        return f"a number of type {kind_of(value).dtype}"
    return getattr(value, "description", None) or f"a {type(value).__name__}"


def kind_of(value: Number) -> Kind:
    if isinstance(value, Scalar):
        return value.kind
    if not is_number(value):
        refuse(f"expected a number, and this is {describe(value)}")
    if isinstance(value, np.generic):
        return Kind(value.dtype)
    if isinstance(value, float):
        return Kind(FLOAT, True, (0, 0))
    return Kind(BOOL if isinstance(value, bool) else INT, True, (value, value))


def promoted(*values: Number) -> Kind:
    """The kind in which NumPy, or Python, would add them."""
    kinds = [kind_of(value) for value in values]
    return Kind(np.result_type(*(k.sample for k in kinds)), all(k.is_weak for k in kinds))


def either(x: Kind | None, y: Kind) -> Kind:
    """A kind that holds the values of both, for what is now one of them and now the other."""
    if x is None or x == y:
        return y
    for constants, other in (x, y), (y, x):
        if not other.is_weak and constants.fits(other.dtype):
            return other
    span = (min(x.span[0], y.span[0]), max(x.span[1], y.span[1])) if x.span and y.span else None
    return Kind(np.result_type(x.dtype, y.dtype), x.is_weak and y.is_weak, span)


def expr_of(w: Writer, value: Number, dtype: DType) -> Expr:
    """The number, converted as by a C cast. A Python constant must fit."""
    kind_of(value)
    if isinstance(value, Scalar):
        return value.expr if value.kind.dtype == dtype else value.expr.astype(dtype)
    with np.errstate(all="ignore"):
        return w.expr(dtype.type(value))


def derived(expr: Expr, kind: Kind, *operands: Number) -> Scalar:
    parts = [x for x in operands if isinstance(x, Scalar)]
    return Scalar(
        expr if expr.dtype == kind.dtype else expr.astype(kind.dtype),
        kind,
        1 + sum(x.size for x in parts),
        any(x.may_change for x in parts),
        any(x.reads_memory for x in parts),
    )


def cast(w: Writer, value: Number, kind: Kind) -> Scalar:
    return derived(expr_of(w, value, kind.dtype), kind, value)


def convert(w: Writer, value: Number, dtype: DType) -> Expr:
    """As NumPy converts an operand, or what is stored: a Python integer must fit."""
    kind = kind_of(value)
    is_narrowed = kind.is_weak and kind.dtype == INT and dtype.kind in "iu" and dtype != INT
    if is_narrowed and isinstance(value, Scalar) and not kind.fits(dtype):
        limits, reason = np.iinfo(dtype), f"an integer is out of bounds for {dtype}"
        w.check(value.expr >= np.int64(limits.min), reason)
        w.check(value.expr <= np.int64(min(limits.max, np.iinfo(INT).max)), reason)
    return expr_of(w, value, dtype)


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
    return load(local, value.kind, may_change=False)


def lasting(w: Writer, value: Number, name: str = "t") -> Number:
    """The number in a form that may be used later, and more than once."""
    if isinstance(value, Scalar) and (value.may_change or value.size > _LARGEST_REPEATED):
        return snapshot(w, value, name)
    return value


def as_index(w: Writer, value: Number, what: str = "a subscript") -> Number:
    """A lasting weak integer."""
    if not is_number(value) or kind_of(value).dtype.kind not in "iu":
        refuse(f"{what} must be an integer, and this is {describe(value)}")
    if not isinstance(value, Scalar):
        return int(value)
    if value.kind.dtype == np.uint64:  # so that a huge one does not pass as negative
        value = primitive(w, "min", value.kind, value, np.iinfo(INT).max)
    index = replace(cast(w, value, INDEX), size=value.size)
    own = np.iinfo(value.kind.dtype)
    limits = value.limits or (own.min, own.max)
    return replace(lasting(w, index) if index.reads_memory else index, limits=limits)
