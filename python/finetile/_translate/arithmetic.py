"""Python's operators and NumPy's universal functions, on numbers of which one is a `Scalar`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..builder import Expr
from .scalars import (
    BOOL,
    FLOAT,
    INDEX,
    INT,
    LARGEST,
    LARGEST_COUNT,
    Kind,
    Number,
    Scalar,
    bounded,
    cast,
    convert,
    derived,
    either,
    expr_of,
    holding_both,
    kind_of,
    lasting,
    most_of,
    primitive,
    promoted,
    select,
    truth,
)
from .writer import Writer, refuse

Operation = Callable[..., Any]  # takes a Writer and numbers
_TOO_LARGE = "a Python integer needs more than 64 bits; NumPy's integers wrap, if that is meant"
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


def _counting(*values: Number) -> Kind:
    """Python's bools count as integers."""
    kind = promoted(*values)
    return INDEX if kind == Kind(BOOL, True) else kind


def _in_kind(w: Writer, kind: Kind, *values: Number) -> list[Number]:
    return [lasting(w, derived(convert(w, x, kind.dtype), kind, x)) for x in values]


def _require_one_meaning(kind: Kind, *values: Number) -> None:
    """Python's bools add and invert as integers, and NumPy's as truth values."""
    if kind.dtype == BOOL and all(k.is_weak or k.may_be_weak for k in map(kind_of, values)):
        refuse("this is Python's bool on one way and NumPy's on another; convert it by `bool`")


def _plain(name: str, w: Writer, *values: Number) -> Scalar:
    kind = _counting(*values)
    if name == "add":
        _require_one_meaning(kind, *values)
    if kind.dtype == BOOL and name in ("sub", "neg"):
        refuse("NumPy does not subtract or negate bools")
    if name == "abs" and kind.dtype.kind in "ub":
        return cast(w, values[0], kind)
    if kind.dtype.kind == "i" and not kind.is_weak and name != "abs":
        return _wrapping(name, w, kind, *values)
    if kind == INDEX and name == "mul":
        return _python_product(w, *values)
    if kind == INDEX and name in ("add", "sub"):
        return _python_sum(name, w, *values)
    if kind == INDEX and most_of(values[0]) >= LARGEST:
        values = (lasting(w, values[0]),)
        _check_size(w, values[0].expr != np.iinfo(INT).min, *values)
    return primitive(w, name, kind, *values)


def _check_size(w: Writer, fits: Expr, *operands: Number) -> None:
    """Python's integers do not overflow. In a subscript, one that does is out of bounds anyway."""
    if any(isinstance(x, Scalar) and x.reads_memory for x in operands):
        w.check(fits, _TOO_LARGE)
    elif w.checks and not w.is_in_subscript:
        (w.check_later if w.depth else w.check)(fits, _TOO_LARGE)


def is_large_term(value: Number) -> bool:
    """A small one is not tested, so that a count stays a reduction that schedules can reorder."""
    return most_of(value) > 2**32


def check_estimate(w: Writer, estimate: Expr, *operands: Number) -> None:
    """Of a Python integer, by a float. The limit is less what rounding may hide."""
    _check_size(w, abs(estimate) < 2.0**63 * (1 - 2.0**-40), *operands)


def _python_sum(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    most = most_of(x) + most_of(y)
    if max(most_of(x), most_of(y)) == LARGEST_COUNT and not (is_large_term(x) and is_large_term(y)):
        most = LARGEST_COUNT
    if w.checks and most >= LARGEST:
        x, y = (lasting(w, cast(w, v, INDEX)) for v in (x, y))
        wrapped = _wrapping(name, w, Kind(INT), x, y).expr
        _check_size(w, (wrapped < x.expr) == (y.expr < 0 if name == "add" else y.expr > 0), x, y)
    return bounded(w, primitive(w, name, INDEX, x, y), most)


def _python_product(w: Writer, x: Number, y: Number) -> Scalar:
    if not isinstance(x, Scalar):
        x, y = y, x
    bound = most_of(x) * most_of(y)
    if w.checks and bound >= LARGEST:
        x, y = lasting(w, cast(w, x, INDEX)), lasting(w, y)
        if isinstance(y, Scalar):
            check_estimate(w, expr_of(w, x, FLOAT) * expr_of(w, y, FLOAT), x, y)
        elif y:
            most = np.int64(np.iinfo(INT).max // abs(y))
            _check_size(w, x.expr <= most, x)
            _check_size(w, x.expr >= -most, x)
    return bounded(w, primitive(w, "mul", INDEX, x, y), bound)


def _wrapping(name: str, w: Writer, kind: Kind, *values: Number) -> Scalar:
    """NumPy's integers wrap, and a program's signed ones are taken not to."""
    bits = Kind(np.dtype(f"u{kind.dtype.itemsize}"))
    operands = (cast(w, derived(convert(w, x, kind.dtype), kind, x), bits) for x in values)
    result = cast(w, primitive(w, name, bits, *operands), kind)
    if result.reads_memory:
        return result
    alike = (x.unwrapped or x if isinstance(x, Scalar) and x.kind == kind else x for x in values)
    return replace(result, unwrapped=primitive(w, name, INDEX, *alike))


add, subtract, multiply = (partial(_plain, name) for name in ("add", "sub", "mul"))


def _may_round(*values: Number) -> bool:
    """Whether both may be beyond the integers that a float holds exactly."""
    return all((most_of(x) if isinstance(x, Scalar) else abs(x)) >= 2**53 for x in values)


def _compare_exactly(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    """Python compares an int with a float by value, and does not round the int."""
    if kind_of(x).dtype != INT:
        return _compare_exactly(_MIRRORED[name], w, y, x)
    x, y = lasting(w, cast(w, x, INDEX)), lasting(w, y)
    floating = Kind(FLOAT, True)
    # Each half of the int is exact as a float, and so is the gap wherever it is near `low`.
    low = primitive(w, "rem", INDEX, x, 2**32)
    high = primitive(w, "sub", INDEX, x, low)
    gap = primitive(w, "sub", floating, y, high)
    return primitive(w, name, floating, low, gap, is_test=True)


def compare(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    """Integers compare by value, whatever their types."""
    kind, kinds = promoted(x, y), [kind_of(x), kind_of(y)]
    if kind == Kind(FLOAT, True) and INT in (k.dtype for k in kinds) and _may_round(x, y):
        return _compare_exactly(name, w, x, y)
    if any(k.dtype.kind == "f" for k in kinds):
        return primitive(w, name, kind, x, y, is_test=True)
    common = holding_both(*kinds).dtype
    if common.kind != "f":
        return primitive(w, name, replace(kind, dtype=common), x, y, is_test=True)
    if kinds[0].dtype == np.uint64:
        return compare(_MIRRORED[name], w, y, x)
    if_negative = name in ("lt", "le", "ne")
    if not isinstance(x, Scalar) and x < 0:
        return cast(w, if_negative, Kind(BOOL))
    signed, unsigned = lasting(w, x), Kind(np.dtype(np.uint64))
    alike = primitive(w, name, unsigned, cast(w, signed, unsigned), y, is_test=True)
    return select(w, compare("lt", w, signed, 0), if_negative, alike)


def divide(w: Writer, x: Number, y: Number) -> Scalar:
    kind = promoted(x, y)
    return primitive(w, "div", kind if kind.dtype.kind == "f" else Kind(FLOAT, kind.is_weak), x, y)


def _float_division(name: str, w: Writer, kind: Kind, x: Number, y: Number) -> Scalar:
    x, y = _in_kind(w, kind, x, y)
    rest = lasting(w, replace(primitive(w, "fmod", kind, x, y), may_change=True))
    is_short = compare("ne", w, compare("lt", w, y, 0), compare("lt", w, rest, 0))
    is_exact = compare("eq", w, rest, 0)
    if name == "floor_mod":
        # It has the sign of `y`, and still the derivative of `rest`.
        negative = _plain("neg", w, subtract(w, 0.0, rest))
        zero = select(w, compare("lt", w, y, 0), negative, add(w, rest, 0.0))
        return select(w, is_exact, zero, select(w, is_short, add(w, rest, y), rest))
    whole = lasting(w, primitive(w, "rint", kind, divide(w, subtract(w, x, rest), y)))
    floor = select(w, is_exact, whole, select(w, is_short, subtract(w, whole, 1), whole))
    return select(w, compare("eq", w, y, 0), divide(w, x, y), floor)


def _division(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    """By zero, Python raises and NumPy gives 0. The machine would trap, also on the least / -1."""
    kind = _counting(x, y)
    if kind.dtype.kind == "f":
        return _float_division(name, w, kind, x, y)
    kind = Kind(np.dtype(np.int8)) if kind.dtype == BOOL else kind
    x, y = _in_kind(w, kind, x, y)
    if kind.is_weak:
        w.demand(y.expr != 0, "integer division by zero")
    if w.proves(y.expr > 0):
        return primitive(w, name, kind, x, y)
    result = primitive(w, name, kind, x, y)
    if kind.dtype.kind == "i":
        if kind.is_weak and name == "floor_div" and most_of(x) >= LARGEST:
            w.check((x.expr != np.iinfo(INT).min) | (y.expr != -1), _TOO_LARGE)
        negated = primitive(w, "neg", kind, x) if name == "floor_div" else 0
        result = select(w, compare("eq", w, y, -1), negated, result, kind)
    return result if kind.is_weak else select(w, compare("eq", w, y, 0), 0, result, kind)


def power(w: Writer, x: Number, y: Number) -> Scalar:
    kind = _counting(x, y)
    is_float = kind.dtype.kind == "f"
    if isinstance(y, Scalar) or y not in range(5 if is_float else 65):
        if is_float:
            return primitive(w, "pow", kind, x, y)
        if isinstance(y, Scalar) and not isinstance(x, Scalar) and x == 2:
            w.demand(y.expr >= 0, "the exponent of an integer is negative")
            return _shift("shl", w, x - 1, y)
        if isinstance(y, Scalar) or y > 0 or not kind.is_weak:
            refuse("the power of an integer other than 2 takes a constant exponent from 0 to 64")
        return primitive(w, "pow", Kind(FLOAT, True), x, y)
    if y < 2:
        return cast(w, x if y else 1, kind)
    (base,) = _in_kind(w, kind, x)
    half = lasting(w, power(w, base, int(y) // 2))
    square = multiply(w, half, half)
    return multiply(w, square, base) if y % 2 else square


def _bitwise(name: str, w: Writer, *values: Number) -> Scalar:
    kind = _counting(*values) if name == "bit_not" else promoted(*values)
    if kind.dtype.kind == "f":
        refuse("a bitwise operator takes integers")
    if name == "bit_not":
        _require_one_meaning(kind, *values)
    name = "not" if (kind.dtype, name) == (BOOL, "bit_not") else name
    result = primitive(w, name, kind, *values)
    return replace(result, most=min(2 ** result.most.bit_length(), LARGEST))


def _shift(name: str, w: Writer, x: Number, count: Number) -> Scalar:
    """C leaves a count open that is not less than the width."""
    kind = _counting(x, count)
    if kind.dtype.kind not in "iu":
        refuse("a shift takes integers")
    x, count = _in_kind(w, kind, x, count)
    width = 8 * kind.dtype.itemsize
    if kind.is_weak:
        w.demand(count.expr >= 0, "negative shift count")
    bits = Kind(np.dtype(f"u{kind.dtype.itemsize}")) if name == "shl" else kind
    shifted = cast(w, primitive(w, name, bits, cast(w, x, bits), cast(w, count, bits)), kind)
    is_signed_right = name == "shr" and kind.dtype.kind == "i"
    beyond = primitive(w, name, kind, x, width - 1) if is_signed_right else 0
    is_inside = derived((count.expr >= 0) & (count.expr < width), Kind(BOOL), count)
    result = select(w, is_inside, shifted, beyond, kind)
    if name == "shr" or not kind.is_weak:
        return replace(result, most=x.most)
    most = x.most << next((n for n in (8, 31) if w.proves(count.expr <= n)), 63)
    if most >= LARGEST:
        result = lasting(w, result)
        w.check(_shift("shr", w, result, count).expr == x.expr, _TOO_LARGE)
    return bounded(w, result, most)


def _logic(name: str, w: Writer, *values: Number) -> Scalar:
    return primitive(w, name, Kind(BOOL), *(truth(w, x) for x in values))


def first_extreme(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    """Python's min and max: the first, unless the second is beyond it."""
    kind = either(kind_of(x), kind_of(y))
    return derived(w.op(name, *(expr_of(w, v, kind.dtype) for v in (x, y))), kind, x, y)


def _extreme(name: str, w: Writer, x: Number, y: Number) -> Scalar:
    """NumPy's minimum and maximum, which give a NaN if either is one."""
    kind = promoted(x, y)
    if kind.dtype.kind != "f" or (not isinstance(y, Scalar) and y == y):
        return primitive(w, name, kind, x, y)
    if not isinstance(x, Scalar):
        return _extreme(name, w, y, x)
    (y,) = _in_kind(w, kind, y)
    is_nan = primitive(w, "isnan", kind, y, is_test=True)
    return select(w, is_nan, y, primitive(w, name, kind, x, y))


def _floating(name: str, ufunc: np.ufunc, w: Writer, *values: Number) -> Scalar:
    with np.errstate(all="ignore"):
        result = ufunc(*(kind_of(x).sample for x in values)).dtype
    kind = promoted(*values)
    if result == BOOL:
        kind = kind if kind.dtype.kind == "f" else Kind(FLOAT)
        return primitive(w, name, kind, *values, is_test=True)
    if result.kind == "f":
        return primitive(w, name, Kind(result), *values)
    if len(values) == 1:  # it rounds an integer
        return cast(w, values[0], Kind(result))
    if name == "fmod":
        refuse("`fmod` takes floats here; use % for integers")
    return primitive(w, name.removeprefix("f"), Kind(result), *values)


def _sign(w: Writer, x: Number) -> Scalar:
    x, kind = lasting(w, x), Kind(kind_of(x).dtype)
    below = select(w, compare("lt", w, x, 0), -1, _plain("abs", w, x), kind) if _is_signed(x) else x
    return select(w, compare("gt", w, x, 0), 1, below, kind)


def _is_signed(x: Number) -> bool:
    return kind_of(x).dtype.kind in "if"


def where(w: Writer, condition: Number, x: Number, y: Number) -> Scalar:
    return select(w, condition, x, y, Kind(promoted(x, y).dtype))


def to_integer(rounding: str, w: Writer, x: Number) -> Scalar:
    """Python's `int`, `round`, `math.floor` and `math.ceil`."""
    if kind_of(x).dtype.kind == "f":
        x = lasting(w, x)
        w.check(abs(x.expr) < 2.0**63, "a float is NaN, or too large for an integer")
        x = x if rounding == "trunc" else primitive(w, rounding, x.kind, x)
    elif kind_of(x).dtype == np.uint64:
        x = lasting(w, x)
        w.check(x.expr <= np.uint64(np.iinfo(INT).max), _TOO_LARGE)
    return cast(w, x, Kind(INT, True))


FLOAT_FUNCTIONS = """sqrt floor ceil trunc rint fmin fmax fmod copysign nextafter exp exp2 expm1 log
    log2 log10 log1p cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh
    isnan isinf isfinite signbit""".split()

UFUNCS: dict[np.ufunc, Operation] = {
    np.add: add,
    np.subtract: subtract,
    np.multiply: multiply,
    np.divide: divide,
    np.floor_divide: partial(_division, "floor_div"),
    np.remainder: partial(_division, "floor_mod"),
    np.power: power,
    np.square: lambda w, x: power(w, x, 2),
    np.negative: partial(_plain, "neg"),
    np.positive: lambda w, x: cast(w, x, _counting(x)),
    np.absolute: partial(_plain, "abs"),
    np.fabs: partial(_floating, "abs", np.fabs),
    np.sign: _sign,
    np.minimum: partial(_extreme, "min"),
    np.maximum: partial(_extreme, "max"),
    np.less: partial(compare, "lt"),
    np.less_equal: partial(compare, "le"),
    np.greater: partial(compare, "gt"),
    np.greater_equal: partial(compare, "ge"),
    np.equal: partial(compare, "eq"),
    np.not_equal: partial(compare, "ne"),
    np.bitwise_and: partial(_bitwise, "bit_and"),
    np.bitwise_or: partial(_bitwise, "bit_or"),
    np.bitwise_xor: partial(_bitwise, "bit_xor"),
    np.invert: partial(_bitwise, "bit_not"),
    np.left_shift: partial(_shift, "shl"),
    np.right_shift: partial(_shift, "shr"),
    np.logical_and: partial(_logic, "bit_and"),
    np.logical_or: partial(_logic, "bit_or"),
    np.logical_xor: partial(_logic, "ne"),
    np.logical_not: partial(_logic, "not"),
    **{getattr(np, n): partial(_floating, n, getattr(np, n)) for n in FLOAT_FUNCTIONS},
}
