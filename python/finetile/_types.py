"""Between ft_type and NumPy's types."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .errors import invalid

DType = np.dtype[Any]

# In the order of ft_type, which starts with void.
_DTYPES: list[DType] = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()]


def dtype_of(code: int) -> DType:
    return _DTYPES[code - 1]


def code_of(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in _DTYPES:
        raise invalid(f"kernels do not have the type {np.dtype(dtype)}")
    return _DTYPES.index(np.dtype(dtype)) + 1
