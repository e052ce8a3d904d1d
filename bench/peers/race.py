"""Races Finetile against Halide, TVM, OpenBLAS, oneDNN and the machine's memory."""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from . import by_hand, entrants, narrow
from .contest import Contestant, Result, race
from .problem import Problem
from .tools import CORES, WORK, Failure, cache_bytes

HALIDE_KERNELS = {
    "dense": ["sgemm", "sgemm_nt", "batched", "gemv", "gemv_t"],
    "network": ["linear_relu", "conv", "depthwise", "pooling", "softmax", "layer_norm"],
    "image": ["blur", "harris", "hdiff", "transpose"],
}
PIPELINES = ["camera", "bilateral", "nl_means", "pyramid", "guided"]
TVM_KERNELS = ["sgemm", "batched", "conv", "softmax", "blur", "harris"]
SGEMM_SHAPES = [
    *(f"{n}x{n}x{n}" for n in (64, 256, 1024, 2048)),
    *("127x129x131", "1000x999x1001"),
    *("64x4096x4096", "4096x64x4096", "4096x4096x64"),
]
FUSED_TARGETS = {"4096x4096x64": 1.1, "1024x1024x1024": 1.0}
# Each with the size that is raised.
MEMORY_BOUND_KERNELS = {
    "gemv": "m",
    "gemv_t": "m",
    "softmax": "rows",
    "layer_norm": "rows",
    "depthwise": "channels",
    "pooling": "channels",
    "blur": "h",
    "hdiff": "nk",
    "transpose": "m",
}


@dataclass
class Heat:
    problem: Problem
    peers: Callable[[Problem], list[Contestant]]
    ours: Callable[[Problem], Contestant] = entrants.ours
    threads: int = CORES
    target: float | None = None


def halide_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for name in options.only or [name for kind in HALIDE_KERNELS.values() for name in kind]:
        yield Heat(Problem.of_suite(name), entrants.halide)


def pipeline_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for name in options.only or PIPELINES:
        yield Heat(Problem.of_suite(name), entrants.halide)


def tvm_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for name in options.only or TVM_KERNELS:
        peer = partial(entrants.tvm, seconds=options.budget)
        yield Heat(Problem.of_suite(name), peer, partial(entrants.tuned, seconds=options.budget))


def product_heats(
    kernel: str, shapes: list[str], options: argparse.Namespace
) -> Iterator[tuple[str, Heat]]:
    def peers(problem: Problem) -> list[Contestant]:
        return entrants.onednn(problem) + (entrants.openblas(problem) if kernel == "sgemm" else [])

    for threads in options.threads or [1, 2]:
        for shape in options.only or shapes:
            problem = Problem(kernel, dict(zip("mnk", map(int, shape.split("x")), strict=True)))
            script = entrants.automatic(problem, threads)
            if kernel == "linear_relu" and not options.auto:
                script = by_hand.linear_relu(problem, threads)
            yield shape, Heat(problem, peers, partial(entrants.ours, script=script), threads)


def sgemm_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for _, heat in product_heats("sgemm", SGEMM_SHAPES, options):
        heat.target = 0.85
        yield heat


def fused_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for shape, heat in product_heats("linear_relu", list(FUSED_TARGETS), options):
        heat.target = FUSED_TARGETS.get(shape)
        yield heat


def bandwidth_heats(options: argparse.Namespace) -> Iterator[Heat]:
    for name in options.only or MEMORY_BOUND_KERNELS:
        problem = Problem.of_suite(name)
        size = MEMORY_BOUND_KERNELS.get(name, next(iter(problem.sizes)))
        yield Heat(problem.enlarged(size, 4 * cache_bytes()), entrants.traffic, target=0.6)


def narrow_heats(
    problems: Iterable[Problem],
    peers: Callable[[Problem], list[Contestant]],
    options: argparse.Namespace,
    target: float | None = None,
) -> Iterator[Heat]:
    for problem, threads in product(problems, options.threads or [1, 2]):
        ours = partial(entrants.ours, script=entrants.automatic(problem, threads))
        yield Heat(problem, peers, ours, threads, target)


def onednn_heats(kind: str, shapes: list[str], options: argparse.Namespace) -> Iterator[Heat]:
    problems = (narrow.NarrowProblem.of_shape(kind, shape) for shape in options.only or shapes)
    return narrow_heats(problems, partial(narrow.onednn, prepacked=options.prepacked), options)


def quantised_heats(options: argparse.Namespace) -> Iterator[Heat]:
    problems = map(narrow.NarrowProblem.of_suite, options.only or narrow.QUANTISED_KERNELS)
    large = (problem.enlarged("m", 4 * cache_bytes()) for problem in problems)
    return narrow_heats(large, entrants.traffic, options, target=0.8)


def byte_heats(options: argparse.Namespace) -> Iterator[Heat]:
    problems = map(narrow.NarrowProblem.of_suite, options.only or narrow.BYTE_KERNELS)
    return narrow_heats(problems, partial(entrants.halide, module="halide_bytes"), options)


@dataclass
class Row:
    title: str
    heats: Callable[[argparse.Namespace], Iterator[Heat]]
    target: float | None = None  # for the geometric mean


ROWS = {
    "halide": Row("auto_schedule against Halide's best auto-scheduler", halide_heats, 1.8),
    "pipelines": Row("long pipelines against Halide's best auto-scheduler", pipeline_heats, 1.2),
    "tvm": Row("tune against TVM's MetaSchedule", tvm_heats, 1.3),
    "sgemm": Row(
        "auto_schedule's sgemm against the faster of OpenBLAS and oneDNN", sgemm_heats, 1.0
    ),
    "fused": Row("product, bias and ReLU against oneDNN's post-ops", fused_heats),
    "bandwidth": Row("auto_schedule against moving the same bytes", bandwidth_heats, 0.8),
    "int8": Row("bytes against oneDNN", partial(onednn_heats, "int8", narrow.INT8_SHAPES), 0.9),
    "bf16": Row("bfloat16 against oneDNN", partial(onednn_heats, "bf16", narrow.BF16_SHAPES), 0.9),
    "quantised": Row("quantised weights against moving the same bytes", quantised_heats, 0.8),
    "bytes": Row("images of bytes against Halide's best auto-scheduler", byte_heats, 1.2),
}


def verdict(ratio: float, target: float | None) -> str:
    return "" if target is None else f"  (target {target}: {'ok' if ratio >= target else 'MISSED'})"


def describe(result: Result, heat: Heat) -> str:
    peer, times = result.peer, (result.ours, result.ours * result.ratio)
    if heat.peers is entrants.traffic:
        peer = f"{sum(a.nbytes for a in heat.problem.arrays) / times[1] / 1e9:.1f} GB/s; {peer}"
    lines = [
        f"{heat.problem.title:28} {heat.threads:7} {times[0] * 1e3:9.4g} {times[1] * 1e3:9.4g} "
        f"{result.ratio:6.2f}  {peer}{verdict(result.ratio, heat.target)}"
    ]
    lines += [f"    {name} is left out: {why}" for name, why in result.failures.items()]
    if result.disturbance > 0.2:
        lines += [f"    UNRELIABLE: other programs used {result.disturbance:.1f} cores meanwhile"]
    return "\n".join(lines)


def run_row(name: str, options: argparse.Namespace) -> bool:
    """Prints the row and writes it as JSON. False if any of it could not be measured."""
    row, records, ratios, complete = ROWS[name], [], [], True
    print(f"\n{row.title}\n{'':28} threads   ours ms   peer ms  ratio  best peer", flush=True)
    for heat in row.heats(options):
        try:
            peers = heat.peers(heat.problem)
            if options.prepare:
                print(f"{heat.problem.title:28} prepared", flush=True)
                continue
            result = race(heat.problem, heat.threads, heat.ours(heat.problem), peers)
        except Failure as failure:
            print(f"{heat.problem.title:28} not measured: {failure}", flush=True)
            complete = False
            continue
        print(describe(result, heat), flush=True)
        ratios.append(result.ratio)
        records.append({"kernel": heat.problem.title, "threads": heat.threads} | vars(result))
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"geometric mean of {len(ratios)}: {mean:.2f}{verdict(mean, row.target)}")
        (WORK / f"{name}.json").write_text(json.dumps(records, indent=1) + "\n")
    return complete


def main() -> int:
    os.environ.pop("LD_PRELOAD", None)  # it was for this process alone
    parser = argparse.ArgumentParser("scripts/bench peers", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="+", choices=[*ROWS, "all"])
    add("--only", nargs="+", metavar="NAME", help="these kernels of the suite, or shapes as MxNxK")
    add("--budget", type=float, default=60.0, metavar="SECONDS", help="for each tuner and kernel")
    add("--threads", type=int, nargs="+", metavar="N", help="where a row has both 1 and 2")
    add("--auto", action="store_true", help="in fused, enter auto_schedule instead")
    add("--prepacked", action="store_true", help="in int8 and bf16, oneDNN packs weights untimed")
    add("--prepare", action="store_true", help="only build the peers' kernels, for a later run")
    options = parser.parse_args()
    rows = list(ROWS) if "all" in options.rows else options.rows
    return 0 if all([run_row(name, options) for name in rows]) else 1


if __name__ == "__main__":
    sys.exit(main())
