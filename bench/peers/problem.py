"""A kernel of the suite, or a pipeline, at some sizes, with its arguments and the right results."""

import ctypes
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from .tools import HERE, ROOT, c_library

TYPES = {"float": "float32", "double": "float64", "int": "int32", "unsigned char": "uint8"}


@dataclass(frozen=True)
class Array:
    name: str
    dtype: str
    shape: tuple[int, ...]
    is_input: bool

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def allocate(self) -> np.ndarray:
        """Aligned to a cache line, and full of values that no kernel here computes."""
        margin = 1 << 20  # a schedule of Halide's may read outside an input, and discard that
        raw = np.full(self.nbytes + 2 * margin, 255, np.uint8)
        start = margin - raw.ctypes.data % 64
        return raw[start : start + self.nbytes].view(self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class Problem:
    """The kernel takes its sizes, then its inputs, and last its one output."""

    name: str
    sizes: dict[str, int]

    @classmethod
    def of_suite(cls, name: str) -> "Problem":
        heading = cls(name, {}).source.read_text().partition("// bench:")[2].partition("\n")[0]
        return cls(name, {size: int(n) for size, n in re.findall(r"(\w+)=(\d+)", heading)})

    @property
    def source(self) -> Path:
        pipeline = HERE / "pipelines" / f"{self.name}.c"
        return pipeline if pipeline.exists() else ROOT / "bench/suite/kernels" / f"{self.name}.c"

    @property
    def title(self) -> str:
        return f"{self.name} {'x'.join(map(str, self.sizes.values()))}"

    @cached_property
    def parameters(self) -> list[str]:
        after_name = self.source.read_text().partition(f"void {self.name}(")[2]
        return [parameter.strip() for parameter in after_name.partition(")")[0].split(",")]

    @cached_property
    def size_arguments(self) -> list[int]:
        return [self.sizes[p.split()[-1]] for p in self.parameters if "[" not in p]

    @cached_property
    def arrays(self) -> list[Array]:
        arrays = []
        for parameter in self.parameters:
            if match := re.match(r"(const )?([\w ]+) (\w+)\[", parameter):
                extents = re.findall(r"\[(?:restrict )?(.*?)\]", parameter)
                shape = tuple(eval(extent, {}, self.sizes) for extent in extents)
                arrays.append(Array(match[3], TYPES[match[2]], shape, bool(match[1])))
        return arrays

    def enlarged(self, size: str, nbytes: int) -> "Problem":
        """With one size raised until the largest array has at least so many bytes."""
        problem = self
        while (largest := max(array.nbytes for array in problem.arrays)) < nbytes:
            larger = math.ceil(problem.sizes[size] * nbytes / largest)
            problem = replace(problem, sizes=problem.sizes | {size: larger})
        return problem

    def make_inputs(self) -> list[np.ndarray]:
        random = np.random.default_rng(1)
        inputs = [array.allocate() for array in self.arrays if array.is_input]
        for data in inputs:
            if data.dtype.kind == "f":
                random.random(dtype=data.dtype, out=data)
                data *= 2
                data -= 1
            else:
                data[...] = random.integers(256, size=data.shape, dtype=data.dtype)
        return inputs

    def expected(self, inputs: list[np.ndarray]) -> np.ndarray:
        """What the C function gives. The obvious loops would take minutes over the largest
        products, so those come from NumPy, in double precision."""
        if self.name in ("sgemm", "linear_relu"):
            product = inputs[0].astype(np.float64) @ inputs[1].astype(np.float64)
            return product if self.name == "sgemm" else np.maximum(product + inputs[2], 0)
        function = ctypes.CDLL(str(c_library(self.source, "-O2", "-lm")))[self.name]
        output = self.arrays[-1].allocate()
        words = self.size_arguments + [data.ctypes.data for data in [*inputs, output]]
        threading.stack_size(2 << 30)  # local arrays are on the stack, however large
        with ThreadPoolExecutor(1) as thread:
            thread.submit(function, *map(ctypes.c_int64, words)).result()
        return output
