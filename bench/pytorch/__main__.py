"""Times the FreeTensor paper's programs, under auto_schedule, beside PyTorch and torch.compile.

Every result is checked first. The contenders then take turns, on two threads, and each time is a
median. Peak memory is how far one call raises the resident set, outputs and gradients included.
The targets are 3x PyTorch forward and 5x with gradients, as geometric means, in less memory.
"""

# requires: numpy==2.4.6 torch==2.15.0

import argparse
import ctypes
import gc
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
from programs import PROGRAMS, Case

import finetile as ft

KERNELS = Path(__file__).parents[1] / "suite/kernels"
TARGETS = {"forward": 3, "gradient": 5}


@dataclass
class Contender:
    system: str
    formulation: str
    run: Callable[[], list[torch.Tensor]]
    seconds: list[float] = field(default_factory=list)
    peak: float = 0

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def megabytes(name: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{name}:\s*(\d+)", status)[0]) / 1024


def peak_megabytes(run: Callable[[], object]) -> float:
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = megabytes("VmRSS")
    outputs = run()
    peak = max(megabytes("VmHWM"), megabytes("VmRSS")) - before
    del outputs
    return peak


def contenders(name: str, case: Case, mode: str, with_compiler: bool) -> list[Contender]:
    inputs = [
        x.detach().requires_grad_(mode == "gradient" and x.is_floating_point()) for x in case.inputs
    ]
    source, schedule = KERNELS / f"{name}.c", ft.auto(case.sizes, threads=2)
    ours: Callable[..., torch.Tensor] = ft.compile(source, schedule)
    seed = torch.randn_like(ours(*case.inputs))
    if mode == "gradient":
        ours = ft.torch_function(source, forward=schedule, backward=schedule)

    def passes(function: Callable[..., torch.Tensor]) -> Callable[[], list[torch.Tensor]]:
        def run() -> list[torch.Tensor]:
            y = function(*inputs)
            leaves = [x for x in inputs if x.requires_grad]
            return [y.detach(), *(torch.autograd.grad(y, leaves, seed) if leaves else ())]

        return run

    entrants = [Contender("Finetile", "", passes(ours))]
    for function in case.formulations:
        formulation = function.__name__.removeprefix(f"{name}_")
        entrants.append(Contender("PyTorch", formulation, passes(function)))
        if with_compiler:
            compiled = torch.compile(function, dynamic=False)
            entrants.append(Contender("torch.compile", formulation, passes(compiled)))
    return entrants


def measure(entrants: list[Contender], seconds: float) -> None:
    expected = entrants[1].run()
    for entrant in entrants:
        for actual, wanted in zip(entrant.run(), expected, strict=True):
            error = float((actual - wanted).norm() / wanted.norm())
            if not error < 1e-3:
                sys.exit(f"{entrant.system} {entrant.formulation} is off by {error:.1e}")
    del expected
    deadline = time.perf_counter() + seconds
    while len(entrants[0].seconds) < 3 or time.perf_counter() < deadline:
        for entrant in entrants:
            start = time.perf_counter()
            entrant.run()
            entrant.seconds.append(time.perf_counter() - start)
    for entrant in entrants:
        entrant.peak = peak_megabytes(entrant.run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="NAME[=SIZE]", help=", ".join(PROGRAMS))
    parser.add_argument("--mode", choices=list(TARGETS), help="by default, both")
    parser.add_argument("--seconds", type=float, default=3, help="of timing, for each table")
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    args = parser.parse_args()
    chosen = dict(program.partition("=")[::2] for program in args.programs or PROGRAMS)
    if unknown := chosen.keys() - PROGRAMS.keys():
        parser.error(f"there is no program {unknown.pop()}")
    torch.set_num_threads(2)
    ctypes.CDLL("libgomp.so.1").omp_set_num_threads(2)

    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for name, size in chosen.items():
        torch.manual_seed(0)
        make, usual_size = PROGRAMS[name]
        case = make(int(size or usual_size))
        for mode in [args.mode] if args.mode else TARGETS:
            if mode == "gradient" and not case.has_gradient:
                continue
            entrants = contenders(name, case, mode, not args.no_compile)
            measure(entrants, args.seconds)
            ours = entrants[0].median
            print(f"{name}, {mode}:", *(f"{key}={value}" for key, value in case.sizes.items()))
            for e in entrants:
                figures = f"{e.median * 1e3:9.2f} ms {e.median / ours:7.2f}x {e.peak:8.1f} MB"
                print(f"  {e.system:14}{e.formulation:10}{figures}", flush=True)
            for system in dict.fromkeys(e.system for e in entrants[1:]):
                times = [e.median for e in entrants if e.system == system]
                ratios[mode, f"{system}, written directly"].append(times[0] / ours)
                ratios[mode, f"{system}, at its fastest"].append(min(times) / ours)

    print("\nGeometric means of the speed-up")
    for (mode, peer), values in ratios.items():
        target = f" (target {TARGETS[mode]}x)" if peer.startswith("PyTorch") else ""
        print(f"  {mode:9} over {peer:32}{statistics.geometric_mean(values):6.2f}x{target}")


if __name__ == "__main__":
    main()
