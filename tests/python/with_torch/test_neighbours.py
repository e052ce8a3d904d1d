"""Other copies of LLVM and OpenMP in the same process."""

import importlib.util

import pytest
from common import ADD, run_python

USE = f"""
import numpy as np, finetile as ft
x = np.ones(100_000, np.float32)
print(ft.compile({ADD!r}, "parallelize(Li)")(x, x).sum())
"""


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="PyTorch came without Triton")
@pytest.mark.parametrize("order", ["triton, finetile", "finetile, triton"])
@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_triton(order, scope):
    start = f"import os, sys, numpy; sys.setdlopenflags(os.{scope} | os.RTLD_NOW); import {order}"
    assert run_python("-c", start + USE) == "200000.0\n"
