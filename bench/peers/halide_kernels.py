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


# The pipelines ------------------------------------------------------------------------------------


def camera(raw: Stage, matrix: Stage, h: int, w: int) -> Stage:
    def along_edge(left: Node, right: Node, up: Node, down: Node) -> Stage:
        is_level = hl.abs(left - right) < hl.abs(up - down)
        return stage((i, j), hl.select(is_level, (left + right) / 2, (up + down) / 2))

    def mosaic(*values: Node) -> Stage:
        """Weaves the four values of each cell, first along the rows."""
        planes = [stage((i, j), value)[i, j // 2] for value in values]
        even, odd = (stage((i, j), hl.select(j % 2 == 0, *planes[k : k + 2])) for k in (0, 2))
        return stage((i, j), hl.select(i % 2 == 0, even[i // 2, j], odd[i // 2, j]))

    most = hl.max(raw[i, j + 2], raw[i + 4, j + 2], raw[i + 2, j], raw[i + 2, j + 4])
    clean = stage((i, j), hl.min(raw[i + 2, j + 2], most))
    gr, r, b, gb = (stage((i, j), clean[2 * i + y, 2 * j + x]) for y in (0, 1) for x in (0, 1))
    g_at_r = along_edge(gr[i + 1, j + 1], gr[i + 1, j + 2], gb[i, j + 1], gb[i + 1, j + 1])
    g_at_b = along_edge(gb[i + 1, j], gb[i + 1, j + 1], gr[i + 1, j + 1], gr[i + 2, j + 1])
    dr = stage((i, j), r[i + 1, j + 1] - g_at_r[i, j])
    db = stage((i, j), b[i + 1, j + 1] - g_at_b[i, j])
    greens = gr[i + 2, j + 2], g_at_r[i + 1, j + 1], g_at_b[i + 1, j + 1], gb[i + 2, j + 2]
    here, left, below, across = dr[i + 1, j + 1], dr[i + 1, j], dr[i + 2, j + 1], dr[i + 2, j]
    reds = (here + left) / 2, here, (here + left + below + across) / 4, (here + below) / 2
    here, right, above, across = db[i + 1, j + 1], db[i + 1, j + 2], db[i, j + 1], db[i, j + 2]
    blues = (here + above) / 2, (here + right + above + across) / 4, here, (here + right) / 2
    red, blue = (mosaic(*(g + d for g, d in zip(greens, x, strict=True))) for x in (reds, blues))
    colours = enumerate([red, mosaic(*greens), blue])
    linear = stage(
        (t, i, j), sum(matrix[t, c] * plane[i, j] for c, plane in colours) + matrix[t, 3]
    )
    light = hl.max(linear[t, i, j], 0)
    return stage((t, i, j), light / (light + hl.f32(0.25)))


def bilateral(image: Stage, h: int, w: int) -> Stage:
    r, s = over(8, 8)
    value = hl.clamp(image[8 * i + r, 8 * j + s], -1, 1)
    depth = 4 * hl.clamp(image[i + 20, j + 20], -1, 1) + 4
    z, taps = hl.i32(depth), list(enumerate([1, 4, 6, 4, 1]))

    def sampled(term: Node) -> Node:
        grid = stage((i, j, t), hl.f32(0))
        grid[i, j, hl.i32(4 * value + hl.f32(6.5))] += term
        deep = stage((i, j, t), sum(f * grid[i, j, t + k] for k, f in taps))
        across = stage((i, j, t), sum(f * deep[i, j + k, t] for k, f in taps))
        blurred = stage((i, j, t), sum(f * across[i + k, j, t] for k, f in taps))

        def row(y: Node, at: Node) -> Node:
            return hl.lerp(blurred[y, j // 8, at], blurred[y, j // 8 + 1, at], hl.f32(j % 8) / 8)

        def plane(at: Node) -> Node:
            return hl.lerp(row(i // 8, at), row(i // 8 + 1, at), hl.f32(i % 8) / 8)

        return stage((i, j), hl.lerp(plane(z), plane(z + 1), depth - z))[i, j]

    return stage((i, j), sampled(value) / sampled(hl.f32(1)))


def nl_means(image: Stage, h: int, w: int) -> Stage:
    shares, index = enumerate([0.299, 0.587, 0.114]), (t, u, i, j)
    luma = stage((i, j), sum(hl.f32(share) * image[c, i, j] for c, share in shares))
    d = luma[i + 3, j + 3] - luma[i + t, j + u]
    difference = stage(index, d * d)
    down = stage(index, sum(difference[t, u, i + r, j] for r in range(5)))
    distance = stage(index, sum(down[t, u, i, j + s] for s in range(5)))
    weight = stage(index, hl.exp(hl.f32(-0.25) * distance[index]))
    # One reduction of four channels, of which the last is the total weight, shares the weights.
    dy, dx = over(7, 7)
    colour = stage((t, i, j), hl.select(t == 3, hl.f32(1), image[hl.min(t, 2), i, j]))
    sums = total((t, i, j), weight[dy, dx, i, j] * colour[t, i + dy + 2, j + dx + 2])
    return stage((t, i, j), sums[t, i, j] / sums[3, i, j])


def pyramid(a: Stage, b: Stage, mask: Stage, h: int, w: int) -> Stage:
    def within(index: Node, n: int) -> Node:
        return hl.clamp(index, 0, n - 1)

    def halved(at: Callable[[Node], Node], k: Node, n: int) -> Stage:
        outer = at(within(2 * k - 1, 2 * n)) + at(within(2 * k + 2, 2 * n))
        return stage((i, j), (outer + 3 * (at(2 * k) + at(2 * k + 1))) / 8)

    def doubled(at: Callable[[Node], Node], k: Node, n: int) -> Stage:
        far = at(within(k // 2 - 1 + 2 * (k % 2), n))
        return stage((i, j), hl.f32(0.75) * at(k // 2) + hl.f32(0.25) * far)

    def shrink(image: Stage, h: int, w: int) -> Stage:
        down = halved(lambda y: image[y, j], i, h)
        return halved(lambda x: down[i, x], j, w)

    def enlarged(image: Stage, h: int, w: int) -> Node:
        wide = doubled(lambda x: image[i, x], j, w)
        return doubled(lambda y: wide[y, j], i, h)[i, j]

    def mixed(share: Stage, first: Node, second: Node) -> Node:
        return share[i, j] * first + (1 - share[i, j]) * second

    def refine(fine: list[Stage], coarse: list[Stage], blend: Stage, h: int, w: int) -> Stage:
        details = (fine[k][i, j] - enlarged(coarse[k], h, w) for k in (0, 1))
        return stage((i, j), enlarged(blend, h, w) + mixed(fine[2], *details))

    middle = [shrink(image, 2 * h, 2 * w) for image in (a, b, mask)]
    top = [shrink(image, h, w) for image in middle]
    blend = stage((i, j), mixed(top[2], top[0][i, j], top[1][i, j]))
    return refine([a, b, mask], middle, refine(middle, top, blend, h, w), 2 * h, 2 * w)


def guided(guide: Stage, image: Stage, h: int, w: int) -> Stage:
    def box_mean(values: Stage) -> Node:
        down = stage((i, j), sum(values[i + r, j] for r in range(5)))
        return stage((i, j), sum(down[i, j + s] for s in range(5)) * hl.f32(1 / 25))[i, j]

    square, product = (stage((i, j), guide[i, j] * x[i, j]) for x in (guide, image))
    mean_guide, mean_image = box_mean(guide), box_mean(image)
    variance = box_mean(square) - mean_guide * mean_guide
    covariance = box_mean(product) - mean_guide * mean_image
    slope = stage((i, j), covariance / (variance + hl.f32(0.01)))
    offset = stage((i, j), mean_image - slope[i, j] * mean_guide)
    return stage((i, j), box_mean(slope) * guide[i + 4, j + 4] + box_mean(offset))


# Building -----------------------------------------------------------------------------------------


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
