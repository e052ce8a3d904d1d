"""NumPy has no bfloat16, so an array of them is one of records that hold the bits."""

from typing import Any

import numpy as np

bfloat16: np.dtype[Any] = np.dtype([("bfloat16", "u2")])


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """Ours, or that of ml_dtypes."""
    return dtype == bfloat16 or dtype.name == "bfloat16"
