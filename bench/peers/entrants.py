"""Builds the contestants: ours, and each peer in every setting that is worth trying."""

import ast
import ctypes
import json
import sys
from fractions import Fraction
from importlib import import_module, metadata
from pathlib import Path

import numpy as np

from .contest import Contestant, Repeat, c_calls, like_kernel
from .problem import Array, Problem
from .tools import CORES, HERE, ROOT, WORK, Failure, c_library, cache_bytes, cached, link, run

FTC = ROOT / "build/ftc"
CONDA = WORK / "conda"

# Finetile -----------------------------------------------------------------------------------------


def ftc(command: str, problem: Problem, *options: object) -> None:
    sizes = [f"--arg={name}={value}" for name, value in problem.sizes.items()]
    run(FTC, command, problem.source, *sizes, *options)


def automatic(problem: Problem, threads: int) -> str:
    sizes = " ".join(f"{name}={value}" for name, value in problem.sizes.items())
    return f'auto_schedule(sizes="{sizes}", threads={threads})'


def ours(problem: Problem, script: str | None = None) -> Contestant:
    """Under the script, or else auto_schedule. The object takes its sizes at run time."""
    folder = WORK / "ours" / problem.title.replace(" ", "-")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.sched").write_text(script or "")
    how = ["-s", folder / "kernel.sched"] if script else ["--auto"]
    ftc("compile", problem, *how, "-o", folder / "kernel.o")
    library = link(folder / "kernel.so", folder / "kernel.o", "-fopenmp", "-lm")
    return like_kernel("Finetile", problem, library)


def tuned(problem: Problem, seconds: float) -> Contestant:
    def make(folder: Path) -> None:
        ftc("tune", problem, "--budget", seconds, "--no-record", "-o", folder / "tuned.sched")

    key = problem, problem.source.read_text(), seconds, (ROOT / "build/libfinetile.so").read_bytes()
    return ours(problem, (cached(f"tuned-{problem.name}", key, make) / "tuned.sched").read_text())


# Halide and TVM -----------------------------------------------------------------------------------


def version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError as error:
        raise Failure(f"{package} could not be installed") from error


def code_for(problem: Problem, tree: ast.Module) -> list[str]:
    """The module without its other kernels, so that a change to one leaves the rest built."""
    names = [getattr(node, "name", "") for node in tree.body]
    others = {name for name in names if name != problem.name and Problem(name, {}).source.exists()}
    return [ast.dump(node) for node in tree.body if getattr(node, "name", "") not in others]


def program_of(module: str, package: str, problem: Problem) -> tuple[list[str], object]:
    """The start of the command that builds a kernel with a peer, and a key for what it makes."""
    tree = ast.parse((HERE / f"{module}.py").read_text())
    if not any(getattr(node, "name", "") == problem.name for node in tree.body):
        raise Failure(f"{module}.py does not have this kernel")
    command = [sys.executable, "-m", f"{__package__}.{module}", problem.name]
    key = version(package), code_for(problem, tree), problem, CORES
    return [*command, json.dumps(problem.sizes)], key


class HalideBuffer(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("type", ctypes.c_uint32),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    )

    @classmethod
    def of(cls, data: np.ndarray) -> "HalideBuffer":
        size = data.itemsize
        element = "iuf".index(data.dtype.kind) | 8 * size << 8 | 1 << 16  # code, bits, lanes
        innermost_first = zip(data.shape[::-1], data.strides[::-1], strict=True)
        dim = [x for extent, stride in innermost_first for x in (0, extent, stride // size, 0)]
        dims = (ctypes.c_int32 * len(dim))(*dim)
        return cls(host=data.ctypes.data, type=element, dimensions=data.ndim, dim=dims)


def halide_settings() -> dict[str, tuple[str, dict[str, int]]]:
    """Each scheduler for a CPU, told of this machine and of one with 16 cores, which their
    defaults and Adams2019's training assume."""
    cache = {"last_level_cache_size": cache_bytes()}
    own_cache = {"last_level_cache_size": cache_bytes(2)}
    return {
        "Adams2019": ("Adams2019", {"parallelism": CORES}),
        "Adams2019, 16 cores": ("Adams2019", {"parallelism": 16}),
        "Mullapudi2016": ("Mullapudi2016", {"parallelism": CORES} | cache),
        "Mullapudi2016, L2": ("Mullapudi2016", {"parallelism": 16} | own_cache),
        "Li2018": ("Li2018", {"parallelism": CORES}),
    }


def halide(problem: Problem, module: str = "halide_kernels") -> list[Contestant]:
    command, key = program_of(module, "halide", problem)

    def contestant(name: str, scheduler: str, parameters: dict[str, int]) -> Contestant:
        def make(folder: Path) -> None:
            try:
                run(*command, scheduler, json.dumps(parameters), folder, timeout=600)
                link(folder / "kernel.so", folder / "kernel.o")
            except Failure as failure:
                (folder / "failure.txt").write_text(str(failure))

        folder = cached(f"halide-{problem.name}-{scheduler}", (key, parameters), make)

        def bind(arrays: list[np.ndarray]) -> Repeat:
            if (folder / "failure.txt").exists():
                raise Failure((folder / "failure.txt").read_text())
            buffers = [HalideBuffer.of(data) for data in arrays]
            calls = c_calls(folder / "kernel.so", "kernel", list(map(ctypes.addressof, buffers)))
            return lambda count: (calls(count), buffers)  # which must stay alive

        return Contestant(name, bind)

    return [contestant(name, *setting) for name, setting in halide_settings().items()]


def tvm(problem: Problem, seconds: float) -> list[Contestant]:
    command, key = program_of("tvm_kernels", "apache-tvm", problem)
    folder = cached(f"tvm-{problem.name}", (key, seconds), lambda to: run(*command, seconds, to))

    def bind(arrays: list[np.ndarray]) -> Repeat:
        runtime = import_module("tvm.runtime")
        function = runtime.load_module(str(folder / "kernel.so"))["main"]
        tensors = [runtime.from_dlpack(data) for data in arrays]
        return lambda count: [function(*tensors) for _ in range(count)]

    return [Contestant(f"MetaSchedule, {(folder / 'report.txt').read_text()}", bind)]


# Libraries ----------------------------------------------------------------------------------------


def onednn_library(source: str, *flags: str) -> Path:
    if not (CONDA / "lib/libdnnl.so").exists():
        raise Failure("oneDNN could not be installed: that takes micromamba and conda-forge")
    paths = f"-I{CONDA}/include", f"-L{CONDA}/lib", f"-Wl,-rpath,{CONDA}/lib", "-ldnnl"
    return c_library(HERE / source, *flags, *paths)


def onednn(problem: Problem) -> list[Contestant]:
    library = onednn_library("onednn.c", "-O2")
    ways = ["matmul", "repacked"] + ["blas"] * (problem.name == "sgemm")
    return [like_kernel(f"oneDNN {way}", problem, library, f"{problem.name}_{way}") for way in ways]


def openblas(problem: Problem) -> list[Contestant]:
    links = {
        "OpenBLAS, Debian's": ["-lopenblas"],
        "OpenBLAS, conda-forge's": [f"{CONDA}/lib/libopenblas.so.0", f"-Wl,-rpath,{CONDA}/lib"],
    }
    return [
        like_kernel(name, problem, c_library(HERE / "openblas.c", "-O2", *flags))
        for name, flags in links.items()
    ]


# The machine --------------------------------------------------------------------------------------


def traffic(problem: Problem) -> list[Contestant]:
    """Loops that only move as many bytes as the kernel's arrays hold, in its own proportion of
    reads to writes, with more and fewer streams and with both kinds of store."""
    total = sum(array.nbytes for array in problem.arrays)
    written = Fraction(problem.arrays[-1].nbytes, total).limit_denominator(5)

    def contestant(reads: int, writes: int, streaming: bool) -> Contestant:
        defines = f"-DREADS={reads}", f"-DWRITES={writes}", f"-DSTREAMING={streaming:d}"
        library = c_library(HERE / "traffic.c", "-O3", "-march=native", "-fopenmp", *defines)
        lines = total // (reads + writes) // 64 | 1  # odd, so that streams share no cache sets

        def bind(arrays: list[np.ndarray]) -> Repeat:
            data = Array("data", "float32", (reads + writes, lines * 16), True).allocate()
            words = [lines, data.ctypes.data, data.ctypes.data + reads * lines * 64]
            calls = c_calls(library, "traffic", words)
            return lambda count: (calls(count), data)  # which must stay alive

        name = f"{reads} in, {writes} out" + ", streaming" * streaming
        return Contestant(name, bind, computes=False)

    reads, writes = written.denominator - written.numerator, written.numerator
    return [
        contestant(reads * times, writes * times, streaming)
        for times in (1, 2, 4, 8)
        for streaming in (False, True)[: 1 + bool(writes)]
        if (reads + writes) * times <= 10
    ]
