"""Loop kernels as a user of Numba writes them, each with its arguments.

`prange` marks the loop that Numba is to run in parallel. To Finetile it is `range`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
prange = range
KERNELS: dict[str, tuple[Callable[..., Any], Callable[[], tuple[Any, ...]]]] = {}
_random = np.random.default_rng(1)


def uniform(*shape: int, dtype: type = np.float32) -> Array:
    return _random.uniform(0.5, 1.5, shape).astype(dtype)


def given(arguments: Callable[[], tuple[Any, ...]]) -> Callable[[Callable[..., Any]], None]:
    return lambda function: KERNELS.update({function.__name__: (function, arguments)})


@given(lambda: (uniform(512, 512), uniform(512, 512)))
def matmul(a: Array, b: Array) -> Array:
    c = np.zeros((a.shape[0], b.shape[1]), a.dtype)
    for i in prange(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


@given(lambda: (uniform(2000, 2000, dtype=np.float64), uniform(2000, dtype=np.float64)))
def matvec(a: Array, x: Array) -> Array:
    y = np.empty(a.shape[0])
    for i in prange(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j] * x[j]
        y[i] = total
    return y


@given(lambda: (uniform(1000, 64, dtype=np.float64),))
def distances(x: Array) -> Array:
    n, features = x.shape
    d = np.empty((n, n))
    for i in prange(n):
        for j in range(n):
            total = 0.0
            for k in range(features):
                total += (x[i, k] - x[j, k]) ** 2
            d[i, j] = np.sqrt(total)
    return d


@given(lambda: (uniform(1000, 1000, dtype=np.float64), 10))
def jacobi(start: Array, steps: int) -> Array:
    a, b = start.copy(), start.copy()
    m, n = a.shape
    for _ in range(steps):
        for i in prange(1, m - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
        for i in prange(1, m - 1):
            for j in range(1, n - 1):
                a[i, j] = 0.25 * (b[i - 1, j] + b[i + 1, j] + b[i, j - 1] + b[i, j + 1])
    return a


@given(lambda: (uniform(1200, 1200, dtype=np.float64),))
def laplacian_by_slices(a: Array) -> Array:
    return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] - 4 * a[1:-1, 1:-1]


@given(lambda: (uniform(1024, 1024), uniform(7, 7)))
def convolve(image: Array, weights: Array) -> Array:
    rows, columns = weights.shape
    out = np.zeros((image.shape[0] - rows + 1, image.shape[1] - columns + 1), image.dtype)
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            for u in range(rows):
                for v in range(columns):
                    out[i, j] += image[i + u, j + v] * weights[u, v]
    return out


@given(lambda: (uniform(2000, 1000),))
def softmax(x: Array) -> Array:
    y = np.empty_like(x)
    for i in prange(x.shape[0]):
        most = x[i, 0]
        for j in range(x.shape[1]):
            most = max(most, x[i, j])
        total = np.float32(0)
        for j in range(x.shape[1]):
            y[i, j] = np.exp(x[i, j] - most)
            total += y[i, j]
        for j in range(x.shape[1]):
            y[i, j] /= total
    return y


@given(lambda: (uniform(2000, 1000), uniform(1000)))
def layer_norm(x: Array, gain: Array) -> Array:
    m, n = x.shape
    y = np.empty_like(x)
    for i in prange(m):
        mean = variance = np.float32(0)
        for j in range(n):
            mean += x[i, j]
        mean /= np.float32(n)
        for j in range(n):
            variance += (x[i, j] - mean) ** 2
        scale = np.float32(1 / np.sqrt(variance / n + 1e-5))
        for j in range(n):
            y[i, j] = (x[i, j] - mean) * scale * gain[j]
    return y


@given(lambda: tuple(uniform(1_000_000, dtype=np.float64) for _ in range(2)))
def haversine(latitude: Array, longitude: Array) -> Array:
    d = np.empty(len(latitude))
    for i in prange(len(latitude)):
        north, east = np.sin((latitude[i] - 0.2) / 2), np.sin((longitude[i] - 0.1) / 2)
        d[i] = 12742 * np.arcsin(np.sqrt(north**2 + np.cos(latitude[i]) * np.cos(0.2) * east**2))
    return d


@given(lambda: (uniform(2000, 3, dtype=np.float64), uniform(2000, dtype=np.float64)))
def gravity(at: Array, mass: Array) -> Array:
    force = np.empty((len(at), 3))
    for i in prange(len(at)):
        fx = fy = fz = 0.0
        for j in range(len(at)):
            dx, dy, dz = at[j, 0] - at[i, 0], at[j, 1] - at[i, 1], at[j, 2] - at[i, 2]
            square = dx * dx + dy * dy + dz * dz + 1e-3
            pull = mass[j] / (square * np.sqrt(square))
            fx += pull * dx
            fy += pull * dy
            fz += pull * dz
        force[i, 0], force[i, 1], force[i, 2] = fx, fy, fz
    return force


@given(lambda: (uniform(20_000, 32, dtype=np.float64), uniform(64, 32, dtype=np.float64)))
def nearest_centre(points: Array, centres: Array) -> Array:
    nearest = np.empty(len(points), np.int64)
    for i in prange(len(points)):
        best, least = 0, 1e300
        for c in range(len(centres)):
            distance = 0.0
            for k in range(points.shape[1]):
                distance += (points[i, k] - centres[c, k]) ** 2
            if distance < least:
                best, least = c, distance
        nearest[i] = best
    return nearest


@given(lambda: (_random.integers(0, 256, 4_000_000, np.uint8),))
def histogram(values: Array) -> Array:
    counts = np.zeros(256, np.int64)
    for i in range(len(values)):  # with prange, Numba's threads would race
        counts[values[i]] += 1
    return counts


def _sparse(rows: int = 50_000) -> tuple[Array, ...]:
    starts = np.cumsum([0, *_random.integers(5, 40, rows)], dtype=np.int32)
    columns = _random.integers(0, rows, starts[-1], np.int32)
    return starts, columns, uniform(starts[-1], dtype=np.float64), uniform(rows, dtype=np.float64)


@given(_sparse)
def sparse_matvec(starts: Array, columns: Array, values: Array, x: Array) -> Array:
    y = np.empty(len(starts) - 1)
    for i in prange(len(y)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total
    return y


@given(lambda: (uniform(1500, 1500),))
def transpose(a: Array) -> Array:
    b = np.empty((a.shape[1], a.shape[0]), a.dtype)
    for i in prange(a.shape[1]):
        for j in range(a.shape[0]):
            b[i, j] = a[j, i]
    return b


@given(lambda: (400, 100))
def mandelbrot(size: int, limit: int) -> Array:
    counts = np.empty((size, size), np.int32)
    for i in prange(size):
        for j in range(size):
            x = y = 0.0
            count = 0
            while count < limit and x * x + y * y < 4:
                x, y = x * x - y * y + (3 * j / size - 2), 2 * x * y + (3 * i / size - 1.5)
                count += 1
            counts[i, j] = count
    return counts
