"""The suite's algorithms in Halide, and a program that auto-schedules one of them:

    halide_kernels.py KERNEL SIZES_JSON SCHEDULER PARAMETERS_JSON FOLDER

Halide lists dimensions innermost first. A Stage takes them in C's order, so these read as the C.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import halide as hl

from .problem import Problem

Node = Any  # a Func, an input or an expression
i, j, t, u = (hl.Var(name) for name in "ijtu")


class Stage:
    """A Func or an input, with subscripts in C's order."""

    def __init__(self, func: Node = None) -> None:
        self.func = hl.Func() if func is None else func

    def __getitem__(self, index: Node) -> Node:
        return self.func[index[::-1] if isinstance(index, tuple) else index]

    def __setitem__(self, index: Node, value: Node) -> None:
        self.func[index[::-1] if isinstance(index, tuple) else index] = value


def stage(index: Node, value: Node) -> Stage:
    result = Stage()
    result[index] = value
    return result


def total(index: Node, term: Node, start: Node = 0) -> Stage:
    """An update definition, which a scheduler is free to tile. hl.sum would pin it innermost."""
    result = stage(index, hl.f32(start))
    result[index] += term
    return result


def over(*extents: int) -> Node:
    """Reduction variables, outermost first."""
    domain = hl.RDom([(0, extent) for extent in reversed(extents)])
    return [domain[d] for d in reversed(range(len(extents)))]


def finished(index: Node, sums: Stage) -> Stage:
    """A pure stage after a reduction lets its tiles be kept in registers."""
    return stage(index, sums[index])


def sgemm(a: Stage, b: Stage, m: int, n: int, k: int) -> Stage:
    (p,) = over(k)
    return finished((i, j), total((i, j), a[i, p] * b[p, j]))


def sgemm_nt(a: Stage, b: Stage, m: int, n: int, k: int) -> Stage:
    (p,) = over(k)
    transposed = stage((t, j), b[j, t])  # only a stage can have another layout
    return finished((i, j), total((i, j), a[i, p] * transposed[p, j]))


def batched(a: Stage, b: Stage, count: int, n: int) -> Stage:
    (p,) = over(n)
    return finished((t, i, j), total((t, i, j), a[t, i, p] * b[t, p, j]))


def row_reduction(term: Callable[[Node], Node], n: int, combine: Node, start: Node) -> Stage:
    """For each row i. The schedulers never use rfactor, so where the length allows, the reduction
    is written with 16 partial results that they can vectorize."""
    lanes = 16 if n % 16 == 0 else 1
    (chunk,), (lane,) = over(n // lanes), over(lanes)
    parts, whole = stage((i, u), hl.f32(start)), stage(i, hl.f32(start))
    parts[i, u] = combine(parts[i, u], term(chunk * lanes + u))
    whole[i] = combine(whole[i], parts[i, lane])
    return whole


def row_sum(term: Callable[[Node], Node], n: int) -> Stage:
    return row_reduction(term, n, lambda x, y: x + y, 0)


def gemv(a: Stage, x: Stage, m: int, n: int) -> Stage:
    return finished(i, row_sum(lambda p: a[i, p] * x[p], n))


def gemv_t(a: Stage, x: Stage, m: int, n: int) -> Stage:
    (p,) = over(m)
    return finished(j, total(j, a[p, j] * x[p]))


def linear_relu(x: Stage, w: Stage, bias: Stage, m: int, n: int, k: int) -> Stage:
    (p,) = over(k)
    return stage((i, j), hl.max(total((i, j), x[i, p] * w[p, j], bias[j])[i, j], 0))


def conv(image: Stage, weight: Stage, batch: int, ci: int, co: int, h: int, w: int) -> Stage:
    c, r, s = over(ci, 3, 3)
    index = (u, t, i, j)
    return finished(index, total(index, image[u, c, i + r, j + s] * weight[t, c, r, s]))


WINDOW = [(r, s) for r in range(3) for s in range(3)]


def depthwise(image: Stage, weight: Stage, channels: int, h: int, w: int) -> Stage:
    padded = Stage(hl.BoundaryConditions.constant_exterior(image.func, 0, [(0, w), (0, h)]))
    terms = (padded[t, i + r - 1, j + s - 1] * weight[t, r, s] for r, s in WINDOW)
    return stage((t, i, j), sum(terms))


def pooling(image: Stage, channels: int, h: int, w: int) -> Stage:
    return stage((t, i, j), hl.max(*(image[t, 2 * i + r, 2 * j + s] for r, s in WINDOW)))


def softmax(x: Stage, rows: int, n: int) -> Stage:
    most = row_reduction(lambda p: x[i, p], n, hl.max, float("-inf"))
    powers = stage((i, j), hl.exp(x[i, j] - most[i]))
    return stage((i, j), powers[i, j] / row_sum(lambda p: powers[i, p], n)[i])


def layer_norm(x: Stage, gain: Stage, bias: Stage, rows: int, n: int) -> Stage:
    mean = stage(i, row_sum(lambda p: x[i, p], n)[i] / n)
    variance = row_sum(lambda p: (x[i, p] - mean[i]) * (x[i, p] - mean[i]), n)
    scale = stage(i, 1 / hl.sqrt(variance[i] / n + hl.f32(1e-5)))
    return stage((i, j), (x[i, j] - mean[i]) * scale[i] * gain[j] + bias[j])


def blur(image: Stage, h: int, w: int) -> Stage:
    third = hl.f32(1 / 3)
    across = stage((i, j), (image[i, j] + image[i, j + 1] + image[i, j + 2]) * third)
    return stage((i, j), (across[i, j] + across[i + 1, j] + across[i + 2, j]) * third)


def harris(rgb: Stage, h: int, w: int) -> Stage:
    shares = enumerate([0.299, 0.587, 0.114])
    gray = stage((i, j), sum(hl.f32(share) * rgb[c, i, j] for c, share in shares))
    taps, scale = list(enumerate([1, 2, 1])), hl.f32(1 / 12)
    dx = stage((i, j), sum(f * (gray[i + r, j + 2] - gray[i + r, j]) for r, f in taps) * scale)
    dy = stage((i, j), sum(f * (gray[i + 2, j + s] - gray[i, j + s]) for s, f in taps) * scale)
    products = (stage((i, j), x[i, j] * y[i, j]) for x, y in [(dx, dx), (dx, dy), (dy, dy)])
    xx, xy, yy = (stage((i, j), sum(p[i + r, j + s] for r, s in WINDOW))[i, j] for p in products)
    return stage((i, j), xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))


def hdiff(field: Stage, coeff: Stage, ni: int, nj: int, nk: int) -> Stage:
    def limited(flux: Node, slope: Node) -> Stage:
        return stage((t, i, j), hl.select(flux * slope > 0, hl.f32(0), flux))

    def at(values: Stage, down: int, right: int) -> Node:
        return values[t, i + down, j + right]

    around = at(field, 1, 2) + at(field, 1, 0) + at(field, 2, 1) + at(field, 0, 1)
    lap = stage((t, i, j), 4 * at(field, 1, 1) - around)
    flx = limited(at(lap, 1, 1) - at(lap, 1, 0), at(field, 2, 2) - at(field, 2, 1))
    fly = limited(at(lap, 1, 1) - at(lap, 0, 1), at(field, 2, 2) - at(field, 1, 2))
    divergence = at(flx, 0, 1) - at(flx, 0, 0) + at(fly, 1, 0) - at(fly, 0, 0)
    return stage((t, i, j), at(field, 2, 2) - coeff[t, i, j] * divergence)


def transpose(a: Stage, m: int, n: int) -> Stage:
    return stage((j, i), stage((i, j), a[i, j])[i, j])


def fix_shape(buffer: Node, shape: tuple[int, ...]) -> None:
    """Halide does best when it knows every extent, stride and alignment."""
    stride = 1
    for d, extent in enumerate(reversed(shape)):
        buffer.dim(d).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent
    buffer.set_host_alignment(64)


def build(problem: Problem, scheduler: str, parameters: dict[str, int], folder: Path) -> None:
    inputs = []
    for array in problem.arrays[:-1]:
        inputs.append(hl.ImageParam(hl.Float(32), len(array.shape), array.name + "_"))
        fix_shape(inputs[-1], array.shape)
    output = globals()[problem.name](*map(Stage, inputs), **problem.sizes).func
    shape = problem.arrays[-1].shape
    output.set_estimates([(0, extent) for extent in reversed(shape)])
    fix_shape(output.output_buffer(), shape)

    target = hl.Target("host-no_asserts-no_bounds_query")
    plugins = Path(hl.install_dir()).glob(f"lib*/libautoschedule_{scheduler.lower()}.so")
    hl.load_plugin(str(next(plugins)))
    settings = hl.AutoschedulerParams(scheduler, {key: str(x) for key, x in parameters.items()})
    pipeline = hl.Pipeline(output)
    found = pipeline.apply_autoscheduler(target, settings)
    (folder / "schedule.txt").write_text(found.schedule_source)
    pipeline.compile_to_object(str(folder / "kernel.o"), inputs, "kernel", target)


if __name__ == "__main__":
    kernel, sizes, scheduler, parameters, folder = sys.argv[1:]
    build(Problem(kernel, json.loads(sizes)), scheduler, json.loads(parameters), Path(folder))
