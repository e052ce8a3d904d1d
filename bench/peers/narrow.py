"""The suite's kernels on bytes, nibbles and 16-bit floats, and oneDNN as their peer."""

import ctypes
import re
from functools import cached_property
from pathlib import Path

import numpy as np

from .contest import Contestant, Repeat, like_kernel
from .entrants import onednn_library
from .problem import Array, Problem
from .tools import ROOT, Failure

INT8_SHAPES = [
    *("256x256x256", "1000x1000x1000", "512x3072x768", "64x4096x4096", "4096x64x1024"),
    *("56x56x64x64", "28x28x128x128", "14x14x256x256"),
]
BF16_SHAPES = ["256x256x256", "1000x1000x1000", "512x3072x768", "64x4096x4096"]
QUANTISED_KERNELS = ["q8_gemv", "q4_gemv"]
BYTE_KERNELS = ["byte_blur", "byte_resize", "rgb_to_yuv", "block_match"]
BLOCK_BYTES = {"Bytes": 34, "Nibbles": 18}  # each starts with a _Float16


class NarrowProblem(Problem):
    """A block of weights is a last dimension of bytes."""

    @classmethod
    def of_shape(cls, kind: str, shape: str) -> Problem:
        """A product, MxNxK, or a convolution, HxWxCIxCO."""
        numbers = [int(n) for n in shape.split("x")]
        name = f"{kind}_{'gemm' if len(numbers) == 3 else 'conv'}"
        return cls(name, dict(zip(cls.of_suite(name).sizes, numbers, strict=True)))

    @property
    def source(self) -> Path:
        return ROOT / "bench/suite/narrow" / f"{self.name}.c"

    @cached_property
    def arrays(self) -> list[Array]:
        arrays = []
        for parameter in self.parameters:
            if match := re.match(r"(const )?(\w+) (\w+)\[", parameter):
                extents = re.findall(r"\[(?:restrict )?(.*?)\]", parameter)
                shape = tuple(eval(extent, {}, self.sizes) for extent in extents)
                dtype = match[2].removesuffix("_t").replace("float", "float32")
                if dtype in BLOCK_BYTES:
                    dtype, shape = "uint8", (*shape, BLOCK_BYTES[dtype])
                arrays.append(Array(match[3], dtype, shape, bool(match[1])))
        return arrays

    def make_inputs(self) -> list[np.ndarray]:
        random = np.random.default_rng(1)
        inputs = [array.allocate() for array in self.arrays if array.is_input]
        for data in inputs:
            data[...] = np.frombuffer(random.bytes(data.nbytes), data.dtype).reshape(data.shape)
            if self.name in QUANTISED_KERNELS:
                data.view(np.float16)[..., 0] = random.random(data.shape[:-1], np.float32)
            if self.name == "bf16_gemm":
                data[...] = (2 * random.random(data.shape, np.float32) - 1).view(np.uint32) >> 16
        if self.name.startswith("int8"):
            inputs[0] >>= 1  # without VNNI, oneDNN saturates on any larger
        return inputs

    def expected(self, inputs: list[np.ndarray]) -> np.ndarray:
        if self.name == "bf16_gemm":
            inputs = [(data.astype(np.uint32) << 16).view(np.float32) for data in inputs]
        elif self.name != "int8_gemm":
            return super().expected(inputs)
        return inputs[0].astype(np.float64) @ inputs[1].astype(np.float64).T


def onednn(problem: Problem, prepacked: bool = False) -> list[Contestant]:
    """Each way to hand it the weights. With `prepacked`, their copying is not timed."""

    def contestant(weights: int, suffix: str) -> Contestant:
        flags = "-O3", "-march=native", "-fopenmp", f"-DWEIGHTS={weights}"
        library = onednn_library("onednn_narrow.c", *flags)
        name = f"oneDNN{suffix.replace('_', ' ')}{['', ', repacked', ', prepacked'][weights]}"
        kernel = like_kernel(name, problem, library, problem.name + suffix)

        def bind(arrays: list[np.ndarray]) -> Repeat:
            is_native_bf16 = problem.name == "bf16_gemm" and not suffix
            if is_native_bf16 and not ctypes.CDLL(str(library)).multiplies_bf16() & 1:
                raise Failure("it has no kernel for bf16 on this CPU")
            return kernel.bind(arrays)

        return Contestant(name, bind)

    copied = 2 if prepacked else 1
    ways = {
        "int8_gemm": [(0, ""), (copied, ""), (0, "_blas")],
        "int8_conv": [(copied, "")],
        "bf16_gemm": [(0, ""), (copied, ""), (0, "_widened"), (copied, "_widened")],
    }
    return [contestant(*way) for way in ways[problem.name]]
