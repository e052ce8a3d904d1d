"""Between ft_type and NumPy's types."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._bfloat16 import bfloat16, is_bfloat16
from .errors import invalid

DType = np.dtype[Any]

# In the order of ft/types.def. Void and pointers have none.
_DTYPES: list[DType | None] = [
    None,
    *(np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()),
    None,
    np.dtype("f2"),
    bfloat16,
]
_CODES = {dtype: code for code, dtype in enumerate(_DTYPES) if dtype is not None}


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or is_bfloat16(dtype)


def common_dtype(*values: Any) -> DType:
    """NumPy's result_type of dtypes and numbers. Beside another dtype, bfloat16 is a float32."""
    dtypes = [value for value in values if isinstance(value, np.dtype)]
    if dtypes and all(map(is_bfloat16, dtypes)):
        return bfloat16
    return np.result_type(
        *(np.float32 if isinstance(x, np.dtype) and is_bfloat16(x) else x for x in values)
    )


def dtype_of(code: int) -> DType:
    dtype = _DTYPES[code]
    if dtype is None:
        raise invalid("a pointer has no NumPy type")
    return dtype


def optional_dtype(code: int) -> DType | None:
    return _DTYPES[code]


def code_of(dtype: DTypeLike) -> int:
    given = bfloat16 if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)
    code = _CODES.get(bfloat16 if is_bfloat16(given) else given)
    if code is None:
        raise invalid(f"kernels do not have the type {given}")
    return code
