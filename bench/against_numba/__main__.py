"""Kernels in Python under `schedule="auto"`, against Numba's `parallel=True, fastmath=True`.

The targets are 2x in the geometric mean, none under 0.9x, and a first call that returns sooner.
Both compile the same functions, without types or sizes. Finetile checks subscripts; Numba does not.

usage: scripts/bench against_numba [KERNEL...]
"""

# requires: numpy==2.4.6 numba==0.68.1
# venv: numba-venv

import statistics
import sys
import time
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from kernels import KERNELS

import finetile as ft

ROUNDS = 15


def by_numba(function: Any) -> Callable[..., Any]:
    marked = FunctionType(function.__code__, function.__globals__ | {"prange": numba.prange})
    return numba.njit(parallel=True, fastmath=True)(marked)


def timed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def race(name: str) -> tuple[float, bool]:
    """Prints a row. Gives the speed-up, and whether our first call was the sooner."""
    function, make_arguments = KERNELS[name]
    arguments = make_arguments()
    rivals = ft.optimize(function, "auto"), by_numba(function)
    (our_first, ours), (their_first, theirs) = (timed(f, arguments) for f in rivals)
    # Rounding may move a point of the Mandelbrot set, or of a cluster, across a border.
    if np.mean(~np.isclose(ours, theirs, 1e-3, 1e-4)) > (1e-3 if ours.dtype.kind == "i" else 0):
        sys.exit(f"{name}: the results differ")
    rounds = [[timed(f, arguments)[0] for f in rivals] for _ in range(ROUNDS)]
    our, their = map(statistics.median, zip(*rounds, strict=True))
    times = f"{our * 1e3:9.2f}{their * 1e3:9.2f}{their / our:8.2f}x"
    print(f"{name:21}{times}{our_first * 1e3:11.0f}{their_first * 1e3:9.0f}", flush=True)
    return their / our, our_first < their_first


def main() -> None:
    if unknown := set(sys.argv[1:]) - KERNELS.keys():
        sys.exit(f"there is no kernel {unknown.pop()}; there are: {' '.join(KERNELS)}")
    print(f"{'':21}{'a call, in ms':>18}{'':9}{'the first, in ms':>20}")
    print(f"{'':21}{'Finetile':>9}{'Numba':>9}{'':9}{'Finetile':>11}{'Numba':>9}")
    ratios, sooner = zip(*map(race, sys.argv[1:] or KERNELS), strict=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x")
    print(f"the first call was sooner for {sum(sooner)} of {len(sooner)}")
    print(f"{numba.get_num_threads()} threads; Numba's layer is {numba.threading_layer()}")


if __name__ == "__main__":
    main()
