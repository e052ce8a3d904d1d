"""Parallel kernels in a forked child."""

import pytest
from common import ADD, run_python

PROGRAM = f"""
import ctypes, os, signal, numpy as np
x = np.ones(100_000, np.float32)

def add():
    import finetile as ft
    assert ft.compile({ADD!r}, "parallelize(Li)")(x, x).sum() == 200_000

def other_team():
    start = ctypes.CDLL(None).getpid
    ctypes.CDLL("libgomp.so.1").GOMP_parallel(start, None, 0, 0)

BEFORE()
if not os.fork():
    signal.alarm(30)
    add()
    os._exit(0)
assert os.wait()[1] == 0
add()
"""


@pytest.mark.parametrize("before", ["add", "other_team"])
def test_a_child_does_not_wait_for_its_parents_team(before):
    run_python("-c", PROGRAM.replace("BEFORE", before), OMP_NUM_THREADS="3")
