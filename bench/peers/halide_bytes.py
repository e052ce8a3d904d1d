"""The suite's kernels on images of bytes in Halide, to be run as halide_kernels.py is.

Each computes in the narrowest type that holds its values, as Halide's own examples do.
"""

import json
import sys
from pathlib import Path

import halide as hl

from .halide_kernels import Node, Stage, fix_shape, i, j, over, stage, t, u
from .narrow import NarrowProblem
from .problem import Problem


def byte_blur(image: Stage, h: int, w: int) -> Stage:
    taps = list(enumerate([1, 4, 6, 4, 1]))
    across = stage((i, j), sum(f * hl.u16(image[i, j + s]) for s, f in taps))
    return stage((i, j), hl.u8((sum(f * across[i + r, j] for r, f in taps) + 128) >> 8))


def byte_resize(image: Stage, h: int, w: int) -> Stage:
    def filtered(a: Node, b: Node, c: Node, d: Node) -> Node:
        return a + 3 * (b + c) + d

    down = stage((i, j), filtered(*(hl.u16(image[2 * i + r, j]) for r in range(4))))
    return stage((i, j), hl.u8((filtered(*(down[i, 2 * j + s] for s in range(4))) + 32) >> 6))


def rgb_to_yuv(rgb: Stage, h: int, w: int) -> Stage:
    """The planes differ only in their factors, since the schedulers unroll no loop over them."""

    def of_plane(*values: int) -> Node:
        return hl.mux(t, [hl.cast(hl.UInt(16), value % 65536) for value in values])

    factors = of_plane(66, -38, 112), of_plane(129, -74, -94), of_plane(25, 112, -18)
    total = sum(factor * hl.u16(rgb[i, j, c]) for c, factor in enumerate(factors))
    return stage((t, i, j), hl.u8((total + 128 + 256 * of_plane(16, 128, 128)) >> 8))


def block_match(frame: Stage, before: Stage, rows: int, columns: int) -> Stage:
    """A place's offset across is innermost, since its bytes lie side by side."""
    y, x = over(16, 16)
    sums = stage((i, j, t, u), hl.u16(0))
    here, there = frame[16 * i + y, 16 * j + x], before[16 * i + t + y, 16 * j + u + x]
    sums[i, j, t, u] += hl.u16(hl.absd(here, there))
    dy, dx = over(8, 8)
    least = stage((i, j), hl.u16(0xFFFF))
    least[i, j] = hl.min(least[i, j], sums[i, j, dy, dx])
    return stage((i, j), hl.i32(least[i, j]))


def build(problem: Problem, scheduler: str, parameters: dict[str, str], folder: Path) -> None:
    *given, result = problem.arrays
    inputs = [hl.ImageParam(hl.UInt(8), len(array.shape), array.name + "_") for array in given]
    output = globals()[problem.name](*map(Stage, inputs), **problem.sizes).func
    output.set_estimates([(0, extent) for extent in reversed(result.shape)])
    for buffer, array in zip([*inputs, output.output_buffer()], problem.arrays, strict=True):
        fix_shape(buffer, array.shape)

    target, pipeline = hl.Target("host-no_asserts-no_bounds_query"), hl.Pipeline(output)
    plugins = Path(hl.install_dir()).glob(f"lib*/libautoschedule_{scheduler.lower()}.so")
    hl.load_plugin(str(next(plugins)))
    found = pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(scheduler, parameters))
    (folder / "schedule.txt").write_text(found.schedule_source)
    pipeline.compile_to_object(str(folder / "kernel.o"), inputs, "kernel", target)


if __name__ == "__main__":
    kernel, sizes, scheduler, parameters, folder = sys.argv[1:]
    settings = json.loads(parameters, parse_int=str)
    build(NarrowProblem(kernel, json.loads(sizes)), scheduler, settings, Path(folder))
