"""Run in a clean environment, whose folder is the argument: all that it uses is from there."""

import importlib.metadata
import importlib.util
import sys
from pathlib import Path

import numpy as np

import finetile as ft

SOURCE = """
#include <ft/language.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
void grow(long n, const float x[n], float y[n]) { for (long i = 0; i < n; i++) y[i] = expf(x[i]); }
"""

x = np.linspace(0, 1, 100_000, dtype=np.float32)
for schedule in ["auto", "parallelize(@i)", ft.Tuned({"x": x}, budget=20, max_trials=2)]:
    np.testing.assert_allclose(ft.compile(SOURCE, schedule)(x), np.exp(x), rtol=1e-6)

Path("grow.c").write_text(SOURCE)

loaded = [line for line in Path("/proc/self/maps").read_text().splitlines() if "finetile" in line]
assert loaded and all(sys.argv[1] in line for line in loaded), loaded
assert (Path(ft.__file__).parent / "py.typed").exists()
assert importlib.metadata.version("finetile") == ft.__version__
assert not importlib.util.find_spec("torch")
