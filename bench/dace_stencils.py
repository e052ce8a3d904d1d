"""Times DaCe on the exported graphs of the suite's two weather stencils, beside auto_schedule.

DaCe gets the graph of the loops as written, the sizes as constants, its own auto_optimize and its
own compiler flags. Both sides are checked against the C function, and then called in turns.
"""

# requires: dace==1.0.2 numpy==1.26.4 sympy==1.14.0 networkx==3.4.2
# venv: venv-dace

import argparse
import contextlib
import ctypes
import re
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dace
import numpy as np
from dace.transformation.auto.auto_optimize import auto_optimize

KERNELS = Path(__file__).resolve().parent / "suite" / "kernels"

Arguments = dict[str, Any]
Runner = Callable[[Arguments], object]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def sizes_of(source: Path) -> dict[str, int]:
    heading = next(line for line in source.read_text().splitlines() if "// bench:" in line)
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", heading)}


def make_arguments(sdfg: dace.SDFG, sizes: dict[str, int]) -> Arguments:
    """Multiples of 1/16, so that no rounding decides which way diffusion's limiter goes."""
    random = np.random.default_rng(1)
    arguments: Arguments = {}
    for name in sdfg.arg_names:
        if name in sizes:
            arguments[name] = sizes[name]
        else:
            shape = [dace.symbolic.evaluate(extent, sizes) for extent in sdfg.arrays[name].shape]
            arguments[name] = random.integers(-16, 17, shape, np.int8) / np.float32(16)
    return arguments


def link(name: str, code: Path, library: str) -> Runner:
    run("gcc", "-O2", "-shared", "-fPIC", code, "-o", library, "-fopenmp", "-lm")
    function = ctypes.CDLL(str(Path(library).resolve()))[name]
    return lambda arguments: function(*(getattr(v, "ctypes", v) for v in arguments.values()))


def output_of(runner: Runner, arguments: Arguments) -> Any:
    """The C function keeps its temporaries on the stack, so it needs a thread with a large one."""
    fresh = arguments | {"out": arguments["out"].copy()}
    threading.stack_size(1 << 30)
    thread = threading.Thread(target=runner, args=[fresh])
    thread.start()
    thread.join()
    return fresh["out"]


def seconds(runner: Runner, arguments: Arguments, initial: Any) -> float:
    np.copyto(arguments["out"], initial)
    start = time.perf_counter()
    runner(arguments)
    return time.perf_counter() - start


def compare(name: str, pairs: int) -> None:
    source = KERNELS / f"{name}.c"
    sizes = sizes_of(source)
    hints = [f"--arg={size}={value}" for size, value in sizes.items()]
    run("ftc", "compile", source, "--auto", *hints, "-o", f"{name}.o")
    ours = link(name, Path(f"{name}.o"), f"{name}_ours.so")
    run("ftc", "compile", source, "--simplify", "-o", f"{name}.sdfg")
    sdfg = dace.SDFG.from_file(f"{name}.sdfg")
    arguments = make_arguments(sdfg, sizes)
    sdfg.simplify()
    compiled = auto_optimize(sdfg, dace.DeviceType.CPU, symbols=sizes).compile()

    def peer(arguments: Arguments) -> object:
        return compiled(**arguments)

    expected = output_of(link(name, source, f"{name}_plain.so"), arguments)
    for runner in (ours, peer):
        np.testing.assert_allclose(output_of(runner, arguments), expected, rtol=1e-4, atol=1e-4)
    initial = arguments["out"].copy()
    samples = [[seconds(r, arguments, initial) for r in (ours, peer)] for _ in range(pairs + 1)][1:]
    mine, theirs = (statistics.median(side) * 1e3 for side in zip(*samples, strict=True))
    speedup = statistics.median(slow / fast for fast, slow in samples)
    print(f"{name:8}{mine:15.1f} ms{theirs:9.1f} ms{speedup:9.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=["hdiff", "vadv"], metavar="hdiff|vadv")
    parser.add_argument("--pairs", type=int, default=21, help="calls of each side to time")
    options = parser.parse_args()
    print(f"{'kernel':8}{'auto_schedule':>18}{'DaCe':>12}{'speedup':>10}")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.kernels:
            compare(name, options.pairs)


if __name__ == "__main__":
    main()
