"""What the tests share."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import finetile as ft

ROOT = Path(__file__).resolve().parents[2]

ADD = """
void add(long n, const float a[n], const float b[n], float y[n]) {
  Li: for (long i = 0; i < n; i++)
    y[i] = a[i] + b[i];
}"""


def floats(*shape, dtype=np.float32):
    return np.asarray(np.random.default_rng(shape).uniform(-2, 2, shape), dtype)


def compose(function, *arrays, symbolic=False):
    """A program of `function`. With `symbolic`, each extent is a size of its own."""
    b = ft.Builder()
    operands = []
    for k, x in enumerate(arrays):
        shape = [f"n{k}_{d}" for d in range(x.ndim)] if symbolic else x.shape
        operands.append(b.input(f"x{k}", x.dtype, shape))
    results = function(*operands)
    for k, result in enumerate(results if isinstance(results, list) else [results]):
        b.output(f"y{k}", result)
    return b.finish()


def evaluate(function, *arrays, symbolic=False, schedule=None):
    return ft.compile(compose(function, *arrays, symbolic=symbolic), schedule)(*arrays)


def assert_same(actual, expected, name=""):
    """In type and shape too."""
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), name
    if expected.dtype.kind == "f":
        tolerance = 200 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


def run_python(*args, **environment):
    done = subprocess.run(
        [sys.executable, *args], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def examples_in_docs(with_torch):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    blocks = [b for p in pages for b in re.findall(r"```python\n(.*?)```", p.read_text(), re.S)]
    return [b for b in blocks if "import finetile" in b and ("import torch" in b) == with_torch]


def run_example(example, folder):
    """From a file, since a kernel in Python needs its source."""
    path = folder / "example.py"
    path.write_text(example)
    runpy.run_path(str(path))
