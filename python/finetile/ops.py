"""The operators of <ft/ops.h>, on a builder's arrays. docs/operators.md describes them.

Each takes `out`, an array for the result, and `label`, a label for the call.
"""

import builtins
import ctypes
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypedDict, Unpack

from numpy.typing import DTypeLike

from ._capi import encode, fitting, ft_axes, ft_gemm_options, ft_window_options, integer_list
from ._types import code_of
from .builder import Array, Builder, Expr, Number, Operand, Shape
from .errors import invalid

Axes = int | Sequence[int]
PerDimension = int | Sequence[int]
# One amount for both sides of each dimension, or a (before, after) for each.
Padding = PerDimension | Sequence[tuple[int, int]] | Literal["same", "same_lower"]


class Where(TypedDict, total=False):
    out: Array | None
    label: str | None


class Unary(Protocol):
    def __call__(self, x: Operand, /, **where: Unpack[Where]) -> Array: ...


class Binary(Protocol):
    def __call__(self, x: Operand, y: Operand, /, **where: Unpack[Where]) -> Array: ...


class Reduction(Protocol):
    def __call__(
        self, x: Array, /, axis: Axes | None = None, keepdims: bool = False, **where: Unpack[Where]
    ) -> Array: ...


def _builder(*values: object) -> Builder:
    for value in values:
        if isinstance(value, Array | Expr):
            return value.builder
    raise TypeError("an operator needs an operand from a Builder")


def _inline(name: str, *args: object, out: Array | None = None, label: str | None = None) -> Array:
    return _builder(*args).inline(name, *args, out, label=label)


def _arrays(*operands: Operand) -> list[Array]:
    return _builder(*operands).arrays(operands)


def _array(operand: Operand) -> Array:
    return _arrays(operand)[0]


def _axis(axis: int) -> int:
    return fitting(axis, ctypes.c_int)


def _axes(axes: Axes | None) -> Any:
    if axes is None:
        return None
    at = integer_list(axes if isinstance(axes, Sequence) else [axes], ctypes.c_int)
    return ctypes.byref(ft_axes(at, len(at)))


def _unary(name: str) -> Unary:
    def operator(x: Operand, /, **where: Unpack[Where]) -> Array:
        return _builder(x, where.get("out")).operate(name, x, **where)

    operator.__name__ = operator.__qualname__ = name
    return operator


def _binary(name: str) -> Binary:
    def operator(x: Operand, y: Operand, /, **where: Unpack[Where]) -> Array:
        return _builder(x, y, where.get("out")).operate(name, x, y, **where)

    operator.__name__ = operator.__qualname__ = name
    return operator


def _reduction(name: str) -> Reduction:
    def operator(
        x: Array, /, axis: Axes | None = None, keepdims: bool = False, **where: Unpack[Where]
    ) -> Array:
        return _inline(name, _array(x), _axes(axis), keepdims, **where)

    operator.__name__ = operator.__qualname__ = name
    return operator


add, subtract, multiply, divide = map(_binary, ["add", "subtract", "multiply", "divide"])
floor_divide, ceil_divide = map(_binary, ["floor_divide", "ceil_divide"])
trunc_divide, mod, fmod, power = map(_binary, ["trunc_divide", "mod", "fmod", "power"])
minimum, maximum, matmul = map(_binary, ["minimum", "maximum", "matmul"])
less, less_equal, equal = map(_binary, ["less", "less_equal", "equal"])
greater, greater_equal, not_equal = map(_binary, ["greater", "greater_equal", "not_equal"])
logical_and, logical_or, logical_xor = map(_binary, ["logical_and", "logical_or", "logical_xor"])
assign, logical_not, isnan, negative = map(_unary, ["assign", "logical_not", "isnan", "negative"])
abs, square, floor, ceil, relu = map(_unary, ["abs", "square", "floor", "ceil", "relu"])
sqrt, exp, log, sin, cos, tan = map(_unary, ["sqrt", "exp", "log", "sin", "cos", "tan"])
tanh, erf, sigmoid, global_avg_pool = map(_unary, ["tanh", "erf", "sigmoid", "global_avg_pool"])
sum, prod, mean, min, max = map(_reduction, ["sum", "prod", "mean", "min", "max"])
all, any, logsumexp = map(_reduction, ["all", "any", "logsumexp"])


def zeros(b: Builder, shape: Shape, dtype: DTypeLike, *, label: str | None = None) -> Array:
    return b.inline("zeros", code_of(dtype), *b.extents(shape), label=label)


def ones(b: Builder, shape: Shape, dtype: DTypeLike, *, label: str | None = None) -> Array:
    return b.inline("ones", code_of(dtype), *b.extents(shape), label=label)


def cast(x: Operand, dtype: DTypeLike, **where: Unpack[Where]) -> Array:
    return _inline("cast", _array(x), code_of(dtype), **where)


def leaky_relu(x: Operand, slope: Operand = 0.01, **where: Unpack[Where]) -> Array:
    return _inline("leaky_relu", *_arrays(x, slope), **where)


def where(condition: Operand, x: Operand, y: Operand, **where: Unpack[Where]) -> Array:
    b = _builder(condition, x, y)
    return _inline("where", *b.arrays([condition]), *b.arrays([x, y]), **where)


def softmax(x: Array, axis: int = -1, **where: Unpack[Where]) -> Array:
    return _inline("softmax", _array(x), _axis(axis), **where)


def log_softmax(x: Array, axis: int = -1, **where: Unpack[Where]) -> Array:
    return _inline("log_softmax", _array(x), _axis(axis), **where)


def gemm(
    x: Operand,
    y: Operand,
    c: Operand | None = None,
    *,
    alpha: Expr | Number | None = None,
    beta: Expr | Number | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    **where: Unpack[Where],
) -> Array:
    """alpha * x @ y + beta * c"""
    b = _builder(x, y, c)
    operands = [*b.arrays([x, y]), None] if c is None else b.arrays([x, y, c])
    factors = [None if f is None else b.listing([b.expr(f)])[0][0] for f in (alpha, beta)]
    options = ft_gemm_options(transpose_x, transpose_y, *factors)
    return _inline("gemm", *operands, ctypes.byref(options), **where)


def _listed(
    name: str,
    operands: Sequence[Operand],
    before: tuple[object, ...] = (),
    after: tuple[object, ...] = (),
    out: Array | None = None,
    label: str | None = None,
) -> Array:
    b = _builder(*operands)
    return b.inline(name, *before, *b.listing(b.arrays(operands)), *after, out, label=label)


def einsum(equation: str, *operands: Operand, **where: Unpack[Where]) -> Array:
    return _listed("einsum", operands, before=(encode(equation),), **where)


def concat(operands: Sequence[Operand], axis: int = 0, **where: Unpack[Where]) -> Array:
    return _listed("concat", operands, after=(_axis(axis),), **where)


def stack(operands: Sequence[Operand], axis: int = 0, **where: Unpack[Where]) -> Array:
    return _listed("stack", operands, after=(_axis(axis),), **where)


def _per_dimension(x: Array, name: str, value: Any) -> list[Any]:
    count = builtins.max(x.ndim - 2, 0)
    values = list(value) if isinstance(value, Sequence) else [value] * count
    if len(values) != count:
        raise invalid(f"`{name}` has {len(values)} entries, for {count} spatial dimensions")
    return values


def _window(x: Array, stride: PerDimension | None, padding: Padding, dilation: PerDimension) -> Any:
    options = ft_window_options(dilations=integer_list(_per_dimension(x, "dilation", dilation)))
    if stride is not None:
        options.strides = integer_list(_per_dimension(x, "stride", stride))
    if isinstance(padding, str):
        options.padding = {"same": 1, "same_lower": 2}.get(padding, -1)
        return options
    sides = [
        p if isinstance(p, Sequence) else (p, p) for p in _per_dimension(x, "padding", padding)
    ]
    options.pad_before = integer_list(before for before, _ in sides)
    options.pad_after = integer_list(after for _, after in sides)
    return options


def conv(
    x: Array,
    weights: Operand,
    bias: Operand | None = None,
    *,
    stride: PerDimension = 1,
    padding: Padding = 0,
    dilation: PerDimension = 1,
    groups: int = 1,
    **where: Unpack[Where],
) -> Array:
    options = _window(x, stride, padding, dilation)
    options.groups = fitting(groups)
    operands = [*_arrays(x, weights), None] if bias is None else _arrays(x, weights, bias)
    return _inline("conv", *operands, ctypes.byref(options), **where)


def max_pool(
    x: Array,
    window: PerDimension,
    *,
    stride: PerDimension | None = None,
    padding: Padding = 0,
    dilation: PerDimension = 1,
    **where: Unpack[Where],
) -> Array:
    sizes = integer_list(_per_dimension(x, "window", window))
    options = _window(x, stride, padding, dilation)
    return _inline("max_pool", x, sizes, ctypes.byref(options), **where)


def reshape(x: Array, shape: Shape, **where: Unpack[Where]) -> Array:
    return _inline("reshape", _array(x), *x.builder.extents(shape), **where)


def expand(x: Array, shape: Shape, **where: Unpack[Where]) -> Array:
    return _inline("expand", _array(x), *x.builder.extents(shape), **where)


def flatten(x: Array, first: int = 0, last: int = -1, **where: Unpack[Where]) -> Array:
    return _inline("flatten", _array(x), _axis(first), _axis(last), **where)


def squeeze(x: Array, axis: Axes | None = None, **where: Unpack[Where]) -> Array:
    return _inline("squeeze", _array(x), _axes(axis), **where)


def unsqueeze(x: Array, axis: Axes, **where: Unpack[Where]) -> Array:
    return _inline("unsqueeze", _array(x), _axes(axis), **where)


def transpose(x: Array, axes: Sequence[int] | None = None, **where: Unpack[Where]) -> Array:
    return _inline("transpose", _array(x), _axes(axes), **where)
