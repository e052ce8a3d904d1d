"""Has DaCe load, validate, compile and run exported graphs, and compares them with the C functions.

A kernel's file gives its sizes in a `// bench:` line, as bench/suite/case.h describes, and may give
more flags for ftc in a `// ftc:` line. Outside the group `test`, large sizes are made small.
"""

import argparse
import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

# Without the first, DaCe only warns of what it cannot read. Its own flags have -ffast-math.
os.environ["DACE_testing_deserialize_exception"] = "1"  # noqa: SIM112
os.environ.setdefault("DACE_compiler_cpu_args", "-std=c++14 -fPIC -O0")
os.environ["DACE_compiler_build_type"] = "None"  # noqa: SIM112

import dace
import numpy as np

INCLUDE = Path(__file__).resolve().parents[2] / "include"
SMALL_SIZES = (11, 7, 9, 6, 5)
UNKNOWN_LENGTH = 4096


def heading(path, word):
    found = re.search(rf"^// {word}: (.*)", path.read_text(), re.MULTILINE)
    return found[1].split() if found else []


def make_array(descriptor, how, sizes, random):
    shape = [int(dace.symbolic.evaluate(extent, sizes)) for extent in descriptor.shape]
    if max(shape) > UNKNOWN_LENGTH:
        shape = [UNKNOWN_LENGTH]
    if how == "dominant":
        values = random.random(shape) - 0.5 + shape[0] * np.eye(shape[0])
    elif how.startswith("below:"):
        values = random.integers(sizes[how[6:]], size=shape)
    elif how.startswith("rows:"):
        values = np.sort(random.integers(sizes[how[5:]] + 1, size=shape))
    elif how == "zero":
        values = np.zeros(shape)
    elif np.issubdtype(descriptor.dtype.type, np.integer):
        values = random.integers(-9, 10, size=shape)
    else:
        values = random.integers(-16, 17, size=shape) / 8
    return values.astype(descriptor.dtype.type)


def make_arguments(sdfg, group, *words):
    """In the order of the C function's parameters."""
    settings = dict(word.split("=") for word in words)
    sizes = {name: int(text) for name, text in settings.items() if re.fullmatch(r"-?\d+", text)}
    for position, name in enumerate(sizes):
        if group != "test" and sizes[name] > max(SMALL_SIZES):
            sizes[name] = SMALL_SIZES[position % len(SMALL_SIZES)]
    # A symbol that had to be renamed has an underscore added.
    symbols = {f"{name}_": value for name, value in sizes.items()} | sizes
    random = np.random.default_rng(1)
    arguments = {}
    for name in sdfg.arg_names:
        descriptor, how = sdfg.arrays.get(name), settings.get(name, "")
        if name in sizes or how == "null":
            arguments[name] = sizes.get(name)
        elif isinstance(descriptor, dace.data.Scalar):
            arguments[name] = descriptor.dtype.type(1.5)
        else:
            arguments[name] = make_array(descriptor, how, symbols, random)
    return arguments


def as_c_argument(value):
    if isinstance(value, np.ndarray):
        return value.ctypes
    if isinstance(value, np.generic):
        return np.ctypeslib.as_ctypes_type(value.dtype)(value.item())
    return ctypes.c_int64(value or 0)


def call_c(path, sdfg, arguments, folder):
    library = folder / "reference.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-w", f"-I{INCLUDE}", path, "-o", library, "-lm"], check=True
    )
    function = ctypes.CDLL(str(library))[sdfg.name]
    result = sdfg.arrays.get("__return")
    function.restype = result.dtype.as_ctypes() if result else None
    return function(*map(as_c_argument, arguments.values()))


def require_same(name, actual, expected):
    if np.issubdtype(actual.dtype, np.floating):
        tolerance = 1000 * np.finfo(actual.dtype).eps
        scale = np.max(np.abs(expected), initial=1, where=np.isfinite(expected))
        np.testing.assert_allclose(actual, expected, 0, tolerance * scale, err_msg=name)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=name)


def check(path, flags, folder):
    graph = folder / "kernel.sdfg"
    subprocess.run(["ftc", "compile", path, *heading(path, "ftc"), *flags, "-o", graph], check=True)
    sdfg = dace.SDFG.from_file(str(graph))
    sdfg.validate()
    sdfg.build_folder = str(folder / "build")
    actual, expected = (make_arguments(sdfg, *heading(path, "bench")) for _ in range(2))
    result = sdfg.compile()(**actual)
    expected_result = call_c(path, sdfg, expected, folder)
    if expected_result is not None:
        require_same("the result", result, np.array([expected_result]))
    for name, value in actual.items():
        if isinstance(value, np.ndarray):
            require_same(name, value, expected[name])


def check_overlap(folder):
    """An array that is passed twice must end the process."""
    source, graph = folder / "shift.c", folder / "shift.sdfg"
    source.write_text(
        "void shift(long n, const float x[n], float y[n]) {"
        "  for (long i = 1; i < n; i++) y[i] = x[i - 1];"
        "}"
    )
    subprocess.run(["ftc", "compile", source, "-o", graph], check=True)
    script = (
        f"import dace, numpy; f = dace.SDFG.from_file({str(graph)!r}).compile()\n"
        "for n in 0, 4: x = numpy.ones(n, 'f4'); f(n=n, x=x, y=x); print('ran', n, flush=True)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "ran 0\n" and "must be different arrays" in done.stderr, done


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to ftc compile.")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.c")
    options, flags = parser.parse_known_args()
    warnings.filterwarnings("ignore", ".*(on (the )?heap|uninitialized transient)")
    failures = 0
    for path in map(Path.resolve, options.files):
        try:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                check(path, flags, Path(folder))
            print(f"{path.stem}: agrees", flush=True)
        except Exception:
            failures += 1
            print(f"{path.stem}: FAILED\n{traceback.format_exc(-3)}", flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        check_overlap(Path(folder))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
