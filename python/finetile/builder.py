"""The builder: kernels that Python puts together, from operators and from loops."""

from __future__ import annotations

import ctypes
import inspect
import itertools
import numbers
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._capi import decode, encode, fitting, integer_list, lib
from ._context import Context
from ._types import DType, code_of, common_dtype, dtype_of, is_float
from .errors import error_in, invalid
from .program import Program, owning

_CONST, _RESTRICT = 1, 2
_PACKAGE = os.path.dirname(__file__) + os.sep
_OP_NAMES = itertools.takewhile(bool, map(lib.ft_op_name, itertools.count(1)))
_OPS = {decode(name): code for code, name in enumerate(_OP_NAMES, 1)}

Number = bool | int | float | np.generic


def _scalar_operator(name: str, is_reflected: bool = False) -> Callable[[Expr, Any], Expr]:
    def method(self: Expr, other: Any) -> Expr:
        if not isinstance(other, Expr | Number):
            return NotImplemented
        return self.builder.op(name, *((other, self) if is_reflected else (self, other)))

    return method


def _array_operator(name: str, is_reflected: bool = False) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any) -> Array:
        return self.builder.operate(name, *((other, self) if is_reflected else (self, other)))

    return method


class _Value:
    __array_ufunc__ = None  # so that NumPy leaves `number * value` to us

    def __init__(self, builder: Builder, address: int) -> None:
        self.builder, self._address = builder, address

    def __bool__(self) -> bool:
        raise TypeError("it has no value until the kernel runs; use Builder.when or ops.where")


class Expr(_Value):
    """A scalar expression. Its operators are C's, but // and % round down and / gives a float."""

    @property
    def dtype(self) -> DType:
        self.builder.require_open()
        return dtype_of(lib.ft_expr_type(self._address))

    @property
    def constant(self) -> int | None:
        """Its value, if it is a constant integer."""
        self.builder.require_open()
        value = ctypes.c_int64()
        return value.value if lib.ft_expr_is_int(self._address, ctypes.byref(value)) else None

    def astype(self, dtype: DTypeLike) -> Expr:
        return Expr(self.builder, self.builder.call("ft_build_cast", code_of(dtype), self))

    def __repr__(self) -> str:
        return decode(self.builder.call("ft_build_text", self))

    __add__, __radd__ = _scalar_operator("add"), _scalar_operator("add", True)
    __sub__, __rsub__ = _scalar_operator("sub"), _scalar_operator("sub", True)
    __mul__, __rmul__ = _scalar_operator("mul"), _scalar_operator("mul", True)
    __floordiv__, __rfloordiv__ = _scalar_operator("floor_div"), _scalar_operator("floor_div", True)
    __mod__, __rmod__ = _scalar_operator("floor_mod"), _scalar_operator("floor_mod", True)
    __lt__, __le__ = _scalar_operator("lt"), _scalar_operator("le")
    __gt__, __ge__ = _scalar_operator("gt"), _scalar_operator("ge")
    __eq__, __ne__ = _scalar_operator("eq"), _scalar_operator("ne")  # type: ignore[assignment]

    def __truediv__(self, other: Any) -> Expr:
        if isinstance(other, Array):
            return NotImplemented
        return self.builder.op("div", self._as_float(other), other)

    def __rtruediv__(self, other: Number) -> Expr:
        return self.builder.op("div", other, self._as_float(other))

    def _as_float(self, other: Expr | Number) -> Expr:
        has_float = any(is_float(getattr(x, "dtype", self.dtype)) for x in (self, other))
        return self if has_float else self.astype(float)

    def __and__(self, other: Expr | Number) -> Expr:
        return self._bitwise("and", other)

    def __or__(self, other: Expr | Number) -> Expr:
        return self._bitwise("or", other)

    def _bitwise(self, name: str, other: Expr | Number) -> Expr:
        are_bools = all(self.builder.expr(x).dtype.kind == "b" for x in (self, other))
        return self.builder.op(name if are_bools else f"bit_{name}", self, other)

    def __invert__(self) -> Expr:
        return self.builder.op("not" if self.dtype.kind == "b" else "bit_not", self)

    def __neg__(self) -> Expr:
        return self.builder.op("neg", self)

    def __abs__(self) -> Expr:
        return self.builder.op("abs", self)


Index = Expr | int
Shape = Sequence[Index | str]


class Array(_Value):
    """A parameter, a local, or a slice of one. Its operators are those of `finetile.ops`."""

    @property
    def dtype(self) -> DType:
        self.builder.require_open()
        return dtype_of(lib.ft_var_type(self._address))

    @property
    def ndim(self) -> int:
        self.builder.require_open()
        return lib.ft_var_rank(self._address)

    @property
    def shape(self) -> tuple[Index, ...]:
        """An int for each extent that is a constant, and otherwise an Expr."""
        b = self.builder
        extents = (Expr(b, b.call("ft_build_extent", self, d)) for d in range(self.ndim))
        return tuple(e if e.constant is None else e.constant for e in extents)

    def _subscripts(self, index: Index | tuple[Index, ...]) -> tuple[Any, int]:
        items = index if isinstance(index, tuple) else (index,)
        shape = self.shape if any(isinstance(item, int) for item in items) else ()
        for item, extent in zip(items, shape, strict=False):
            if isinstance(item, int) and (item < 0 or (isinstance(extent, int) and item >= extent)):
                raise IndexError(f"the subscript {item} is not from 0 up to {extent}")
        return self.builder.extents(items)

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Any:
        """An Expr, or with fewer subscripts than dimensions an Array over the same memory."""
        subscripts, count = self._subscripts(index)
        if count == self.ndim:
            return Expr(self.builder, self.builder.call("ft_build_load", self, subscripts, count))
        return Array(self.builder, self.builder.call("ft_build_slice", self, subscripts, count))

    def __setitem__(self, index: Index | tuple[Index, ...], value: Operand) -> None:
        b, (subscripts, count) = self.builder, self._subscripts(index)
        if count == self.ndim and not isinstance(value, Array):
            b.call("ft_build_store", self, subscripts, count, b.expr(value, self.dtype))
        else:
            b.operate(
                "assign", value, out=Array(b, b.call("ft_build_slice", self, subscripts, count))
            )

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("an array has no elements until the kernel runs; use Builder.loop")

    def __repr__(self) -> str:
        return f"<finetile.Array of {self.dtype}, {self.shape}>"

    __add__, __radd__ = _array_operator("add"), _array_operator("add", True)
    __sub__, __rsub__ = _array_operator("subtract"), _array_operator("subtract", True)
    __mul__, __rmul__ = _array_operator("multiply"), _array_operator("multiply", True)
    __truediv__, __rtruediv__ = _array_operator("divide"), _array_operator("divide", True)
    __floordiv__ = _array_operator("floor_divide")
    __rfloordiv__ = _array_operator("floor_divide", True)
    __mod__, __rmod__ = _array_operator("mod"), _array_operator("mod", True)
    __pow__, __rpow__ = _array_operator("power"), _array_operator("power", True)
    __matmul__, __rmatmul__ = _array_operator("matmul"), _array_operator("matmul", True)
    __lt__, __le__ = _array_operator("less"), _array_operator("less_equal")
    __gt__, __ge__ = _array_operator("greater"), _array_operator("greater_equal")
    __eq__ = _array_operator("equal")  # type: ignore[assignment]
    __ne__ = _array_operator("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Array:
        return self.builder.operate("negative", self)

    def __abs__(self) -> Array:
        return self.builder.operate("abs", self)

    # As in NumPy, these change the array.
    def __iadd__(self, other: Any) -> Array:
        return self.builder.operate("add", self, other, out=self)

    def __isub__(self, other: Any) -> Array:
        return self.builder.operate("subtract", self, other, out=self)

    def __imul__(self, other: Any) -> Array:
        return self.builder.operate("multiply", self, other, out=self)

    def __itruediv__(self, other: Any) -> Array:
        return self.builder.operate("divide", self, other, out=self)


Operand = Array | Expr | Number | np.ndarray[Any, Any]


def _common_dtype(values: Sequence[object]) -> DType | None:
    dtypes = [value.dtype for value in values if hasattr(value, "dtype")]
    return common_dtype(*dtypes) if dtypes else None


class Builder:
    """Makes a program. Parameters are in the order in which they are declared.

    A mistake raises at once, with the line of Python that made it, and ends the builder's use.
    """

    def __init__(self, name: str = "kernel") -> None:
        self._context = Context()
        address = lib.ft_builder_new(self._context.address, encode(name))
        self._address: int | None = self._context.require(address)
        self._free = weakref.finalize(self, self._context.drop, lib.ft_builder_free, address)
        self._free.atexit = False
        self._sizes: dict[str, int] = {}
        self._last_place: tuple[str, int] | None = None

    def require_open(self) -> None:
        if not self._address:
            raise invalid("the builder has finished")

    def _place(self) -> tuple[str, int] | None:
        """The line of the user's that is building."""
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        if frame and frame.f_code.co_filename.endswith("contextlib.py"):
            frame = frame.f_back
        return (frame.f_code.co_filename, frame.f_lineno) if frame else None

    def call(self, function: str, *args: object) -> Any:
        """Calls a function of <ft/builder.h> or <ft/ops.h> on this builder."""
        addresses = [self._address_of(x) if isinstance(x, _Value) else x for x in args]
        with self._context as context:
            self.require_open()
            if (place := self._place()) and place != self._last_place:
                self._last_place = place
                lib.ft_build_place(self._address, encode(place[0]), place[1])
            result = getattr(lib, function)(self._address, *addresses)
            if lib.ft_builder_status(self._address):
                raise error_in(context)
            return result

    def _address_of(self, value: _Value) -> int:
        if value.builder is not self:
            raise invalid("an operand is from another builder")
        return value._address

    def listing(self, values: Sequence[_Value]) -> tuple[Any, int]:
        """As C takes a list: an array, and its length."""
        return (ctypes.c_void_p * len(values))(*map(self._address_of, values)), len(values)

    def extents(self, shape: Shape) -> tuple[Any, int]:
        return self.listing([self.size(x) if isinstance(x, str) else self.expr(x) for x in shape])

    def size(self, name: str) -> Expr:
        """The int64 parameter of that name, which is declared when it is first used."""
        if name not in self._sizes:
            self._sizes[name] = self.scalar(name, np.int64)._address
        return Expr(self, self._sizes[name])

    def scalar(self, name: str, dtype: DTypeLike) -> Expr:
        return Expr(self, self.call("ft_build_scalar", encode(name), code_of(dtype)))

    def _parameter(self, name: str, dtype: DTypeLike, shape: Shape, flags: int) -> Array:
        extents = self.extents(shape)
        return Array(
            self, self.call("ft_build_array", encode(name), code_of(dtype), *extents, flags)
        )

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Array:
        """A parameter that is only read. A string in a shape stands for the `size` of that name."""
        return self._parameter(name, dtype, shape, _CONST | _RESTRICT)

    def array(self, name: str, dtype: DTypeLike, shape: Shape) -> Array:
        """A parameter that may be written. No other argument may overlap it."""
        return self._parameter(name, dtype, shape, _RESTRICT)

    def output(self, name: str, value: Array, *, label: str | None = None) -> Array:
        """A parameter that gets a copy of `value`."""
        out = self.array(name, value.dtype, value.shape)
        return self.operate("assign", value, out=out, label=label)

    def local(self, name: str, dtype: DTypeLike, shape: Shape = ()) -> Array:
        """An array that starts unset, and lasts until the enclosing `with` ends."""
        extents = self.extents(shape)
        return Array(self, self.call("ft_build_local", encode(name), code_of(dtype), *extents))

    def table(self, name: str, values: ArrayLike) -> Array:
        """A constant array."""
        data = np.array(values, order="C")
        layout = code_of(data.dtype), integer_list(data.shape), data.ndim
        return Array(self, self.call("ft_build_table", encode(name), *layout, data.ctypes.data))

    def expr(self, value: Any, beside: DType | None = None) -> Expr:
        """A number as an expression. As in NumPy, a Python one takes the type `beside` it."""
        if isinstance(value, Expr):
            return value
        if not isinstance(value, numbers.Real | np.bool_):
            raise TypeError(f"a {type(value).__name__} is neither a number nor an Expr")
        number: Any = value
        dtype = np.result_type(number) if beside is None else common_dtype(beside, number)
        dtype = number.dtype if isinstance(number, np.generic) else dtype
        if is_float(dtype):
            return Expr(self, self.call("ft_build_float", code_of(dtype), float(number)))
        bits = int(np.array(number, dtype).astype(np.int64))
        return Expr(self, self.call("ft_build_constant", code_of(dtype), bits))

    def op(self, name: str, *operands: Expr | Number) -> Expr:
        """A scalar operator of <ft/operators.def>, such as "exp", "max" or "select"."""
        if name not in _OPS:
            raise invalid(f"there is no operator `{name}`; there are {', '.join(_OPS)}")
        beside = _common_dtype(operands[name == "select" :])
        if beside is not None and beside.kind in "iu":
            beside = np.result_type(beside, np.int32) if beside.itemsize < 4 else beside
        exprs = [self.expr(operand, beside) for operand in operands]
        return Expr(self, self.call("ft_build_op", _OPS[name], *self.listing(exprs)))

    def arrays(self, operands: Sequence[Operand], beside: DType | None = None) -> list[Array]:
        """Numbers and expressions become arrays of rank 0, and NumPy's arrays become tables."""
        common = _common_dtype(operands)
        return [self._as_array(x, beside if common is None else common) for x in operands]

    def _as_array(self, value: Operand, beside: DType | None) -> Array:
        if isinstance(value, Array):
            return value
        if isinstance(value, np.ndarray):
            return self.table("table", value)
        return Array(self, self.call("ft_ops_scalar", self.expr(value, beside)))

    def operate(
        self, name: str, *operands: Operand, out: Array | None = None, label: str | None = None
    ) -> Array:
        """Applies the operator of that name, if it takes only arrays."""
        arrays = self.arrays(operands, None if out is None else out.dtype)
        return self.inline(name, *arrays, out, label=label)

    def inline(self, name: str, *args: object, label: str | None = None) -> Array:
        """Calls ft_ops_NAME with these arguments."""
        self.label(label)
        return Array(self, self.call(f"ft_ops_{name}", *args))

    def label(self, label: str | None) -> None:
        """Labels the next statement or operator."""
        if label is not None:
            self.call("ft_build_label", encode(label))

    @contextmanager
    def loop(
        self, name: str, begin: Index, end: Index, step: int = 1, *, label: str | None = None
    ) -> Iterator[Expr]:
        """`with b.loop("i", 0, n) as i:` builds a counted loop."""
        bounds = self.expr(begin), self.expr(end), fitting(step)
        self.label(label)
        yield Expr(self, self.call("ft_build_for", encode(name), *bounds))
        self.call("ft_build_end")

    @contextmanager
    def when(self, condition: Expr | bool) -> Iterator[None]:
        self.call("ft_build_if", self.expr(condition))
        yield
        self.call("ft_build_end")

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """Comes straight after a `when`."""
        self.call("ft_build_else")
        yield
        self.call("ft_build_end")

    def require(self, condition: Expr) -> None:
        """As ft_assert."""
        self.call("ft_build_assert", self.expr(condition))

    def assume(self, condition: Expr) -> None:
        self.call("ft_build_assume", self.expr(condition))

    def no_deps(self, array: Array) -> None:
        """Promises that the innermost loop carries no dependence through the array."""
        self.call("ft_build_no_deps", array)

    def finish(self) -> Program:
        with self._context:
            self.require_open()
            self._free.detach()
            address, self._address = self._address, None
            return owning(self._context, lib.ft_builder_finish(address))
