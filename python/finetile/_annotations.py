"""The types and the allocators of kernels written in Python. They work in plain Python too."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._types import DType, code_of, dtype_of
from .errors import invalid

_ACCESSES = ("input", "output", "inout")


def require_cpu(memory: str) -> None:
    if memory != "cpu":
        raise invalid(f"the only memory is 'cpu', not {memory!r}")


@dataclass(frozen=True)
class Var:
    """The type of a parameter: `Var[shape, dtype]`, or `Var[shape, dtype, access]`.

    An extent is an integer, or a string such as "n" or "n + 1" whose names each call infers. The
    access "input" forbids writing. With the shape `()` it is a number, unless the access is
    "output" or "inout".
    """

    shape: tuple[Any, ...]
    dtype: DType
    access: str | None = None

    def __class_getitem__(cls, key: Any) -> "Var":
        if not isinstance(key, tuple) or not 2 <= len(key) <= 4:
            raise invalid('expected ft.Var[shape, dtype], as in ft.Var[("n", 3), "float32"]')
        shape, dtype, access, memory = key + (None, "cpu")[len(key) - 2 :]
        dtype = dtype_of(code_of(dtype))
        require_cpu(memory)
        if access is not None and access not in _ACCESSES:
            raise invalid(f"the access is one of {_ACCESSES}, not {access!r}")
        extents = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
        return cls(extents, np.dtype(dtype), access)

    @property
    def is_scalar(self) -> bool:
        return not self.shape and self.access in (None, "input")


def empty(shape: Any, dtype: DTypeLike = float, mtype: str = "cpu") -> Any:
    """A new array whose elements are unset."""
    require_cpu(mtype)
    return np.empty(shape, dtype)


def zeros(shape: Any, dtype: DTypeLike = float, mtype: str = "cpu") -> Any:
    require_cpu(mtype)
    return np.zeros(shape, dtype)
