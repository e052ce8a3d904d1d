"""The suite's algorithms in TVM, and a program that tunes one of them with MetaSchedule:

tvm_kernels.py KERNEL SIZES_JSON SECONDS FOLDER
"""

import json
import os
import platform
import sys
import time
from contextlib import suppress
from importlib import import_module, util
from pathlib import Path
from typing import Any

import tvm
import tvm_ffi
from tvm import te, topi
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms
from tvm.support.popen_pool import PopenPoolExecutor

from .problem import Problem
from .tools import CORES

Node = Any  # a tensor or an expression
BATCH = 16
BUILD_SECONDS, RUN_SECONDS = 8, 4  # after which a trial is given up
WINDOW = [(r, s) for r in range(3) for s in range(3)]


def over(*extents: int) -> list[Node]:
    return [te.reduce_axis((0, extent), f"r{n}") for n, extent in enumerate(extents)]


def sgemm(a: Node, b: Node, m: int, n: int, k: int) -> Node:
    (p,) = over(k)
    return te.compute((m, n), lambda i, j: te.sum(a[i, p] * b[p, j], p), "c")


def batched(a: Node, b: Node, count: int, n: int) -> Node:
    (p,) = over(n)
    return te.compute(a.shape, lambda t, i, j: te.sum(a[t, i, p] * b[t, p, j], p), "c")


def gemv(a: Node, x: Node, m: int, n: int) -> Node:
    (j,) = over(n)
    return te.compute((m,), lambda i: te.sum(a[i, j] * x[j], j), "y")


def linear_relu(x: Node, w: Node, bias: Node, m: int, n: int, k: int) -> Node:
    sums = sgemm(x, w, m, n, k)
    return te.compute((m, n), lambda i, j: te.max(sums[i, j] + bias[j], 0.0), "y")


def conv(image: Node, weight: Node, batch: int, ci: int, co: int, h: int, w: int) -> Node:
    c, r, s = over(ci, 3, 3)
    return te.compute(
        (batch, co, h, w),
        lambda n, o, y, x: te.sum(image[n, c, y + r, x + s] * weight[o, c, r, s], [c, r, s]),
        "out",
    )


def depthwise(image: Node, weight: Node, channels: int, h: int, w: int) -> Node:
    padded = topi.nn.pad(image, (0, 1, 1))
    r, s = over(3, 3)
    return te.compute(
        image.shape,
        lambda c, y, x: te.sum(padded[c, y + r, x + s] * weight[c, r, s], [r, s]),
        "out",
    )


def softmax(x: Node, rows: int, n: int) -> Node:
    return topi.nn.fast_softmax(x)  # its plain exp would call libm for each lane


def blur(image: Node, h: int, w: int) -> Node:
    across = te.compute(
        (h + 2, w), lambda y, x: sum(image[y, x + s] for s in range(3)) * (1 / 3), "across"
    )
    return te.compute((h, w), lambda y, x: sum(across[y + r, x] for r in range(3)) * (1 / 3), "out")


def harris(rgb: Node, h: int, w: int) -> Node:
    shares, taps = list(enumerate([0.299, 0.587, 0.114])), list(enumerate([1.0, 2.0, 1.0]))
    gray = te.compute((h + 4, w + 4), lambda y, x: sum(f * rgb[c, y, x] for c, f in shares), "gray")

    def across(y: Node, x: Node) -> Node:
        return sum(f * (gray[y + r, x + 2] - gray[y + r, x]) for r, f in taps) * (1 / 12)

    def down(y: Node, x: Node) -> Node:
        return sum(f * (gray[y + 2, x + s] - gray[y, x + s]) for s, f in taps) * (1 / 12)

    dx, dy = te.compute((h + 2, w + 2), across, "dx"), te.compute((h + 2, w + 2), down, "dy")

    def response(y: Node, x: Node) -> Node:
        xx, xy, yy = (
            sum(p[y + r, x + s] * q[y + r, x + s] for r, s in WINDOW)
            for p, q in [(dx, dx), (dx, dy), (dy, dy)]
        )
        return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)

    return te.compute((h, w), response, "out")


def load_only_cpu_intrinsics() -> None:
    """MetaSchedule imports the tensor intrinsics of every target, which takes half a minute. Float
    kernels on a CPU use none, but its rules name those of the host."""
    spec = util.find_spec("tvm.s_tir.tensor_intrin")
    assert spec
    sys.modules[spec.name] = util.module_from_spec(spec)
    import_module(f"{spec.name}.{'x86' if platform.machine() == 'x86_64' else 'arm_cpu'}")


@derived_object
class Builder(ms.builder.PyBuilder):
    """LocalBuilder starts new processes for each batch, and each of them imports those intrinsics.
    That would be all of the budget, so this one keeps its processes."""

    def __init__(self) -> None:
        super().__init__()
        self.pool = PopenPoolExecutor(max_workers=CORES, timeout=BUILD_SECONDS)

    def build(self, inputs: list[Node]) -> list[Node]:
        def build_one(job: tuple[Node, Node]) -> str:
            return ms.builder.local_builder.default_export(tvm.tirx.build(*job))

        results = self.pool.map_with_error_catching(build_one, [(x.mod, x.target) for x in inputs])
        return [
            ms.builder.BuilderResult(result.value, None)
            if isinstance(result.value, str)
            else ms.builder.BuilderResult(None, repr(result.value))
            for result in results
        ]


@tvm_ffi.register_error  # so that it keeps its type on the way through C++
class OutOfTime(Exception):
    pass


@derived_object
class Deadline(ms.measure_callback.PyMeasureCallback):
    """MetaSchedule counts trials, not seconds. This ends it after the batch that is late."""

    def __init__(self, end: float) -> None:
        self.end = end

    def apply(self, *batch: object) -> None:
        if time.monotonic() > self.end:
            raise OutOfTime


def space_for(kernel: str) -> Node:
    """The default rules inline every stage of a stencil, which leaves one schedule to try. Without
    that rule, each stage may be inlined, stored whole, or computed in a loop of its consumer."""
    if kernel not in ("blur", "harris"):
        return "post-order-apply"
    rules = [rule for rule in ms.ScheduleRule.create("llvm") if "Inline" not in type(rule).__name__]
    return ms.space_generator.PostOrderApply(sch_rules=rules)


def search(function: Node, target: Node, space: Node, seconds: float, folder: Path) -> Node:
    """The defaults are for runs of hours, and would end a minute with one batch of random trials.
    These give the cost model some rounds to learn in."""
    database = ms.database.MemoryDatabase()
    timing = ms.runner.EvaluatorConfig(number=1, min_repeat_ms=20)
    settings = {
        "max_trials_global": 1_000_000,
        "num_trials_per_iter": BATCH,
        "space": space,
        "builder": Builder(),
        "runner": ms.runner.LocalRunner(timeout_sec=RUN_SECONDS, evaluator_config=timing),
        "cost_model": ms.cost_model.XGBModel(num_warmup_samples=BATCH, num_tuning_cores=CORES),
        "strategy": ms.search_strategy.EvolutionarySearch(
            population_size=4 * BATCH, init_min_unmeasured=BATCH, genetic_num_iters=2
        ),
        "num_tuning_cores": CORES,
        "seed": 1,
    }
    start = time.monotonic()
    callbacks = [*ms.MeasureCallback.create("default"), Deadline(start + seconds)]
    with ms.Profiler() as profiler, suppress(OutOfTime):
        ms.tune_tir(
            function,
            target,
            str(folder),
            database=database,
            measure_callbacks=callbacks,
            **settings,
        )
    (folder / "report.txt").write_text(
        f"{len(database)} trials in {time.monotonic() - start:.0f} s"
    )
    (folder / "profile.txt").write_text(profiler.table())
    return ms.tir_integration.compile_tir(database, function, target)


def build(problem: Problem, seconds: float, folder: Path) -> None:
    inputs = [te.placeholder(a.shape, a.dtype, a.name + "_") for a in problem.arrays[:-1]]
    function = te.create_prim_func([*inputs, globals()[problem.name](*inputs, **problem.sizes)])
    target = tvm.target.Target(
        {
            "kind": "llvm",
            "mcpu": tvm.target.codegen.llvm_get_system_cpu(),
            "num-cores": CORES,
            "fast-math-contract": True,
            "fast-math-reassoc": True,
        }
    )
    best = search(function, target, space_for(problem.name), seconds, folder)
    (folder / "schedule.txt").write_text(str(best.trace))
    tvm.compile(best.mod, target).export_library(str(folder / "kernel.so"))


if __name__ == "__main__":
    kernel, sizes, seconds, folder = sys.argv[1:]
    os.environ["TVM_NUM_THREADS"] = str(CORES)
    load_only_cpu_intrinsics()
    build(Problem(kernel, json.loads(sizes)), float(seconds), Path(folder))
