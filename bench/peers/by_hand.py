"""Finetile's schedules by hand, for sgemm and linear_relu.

They are examples/sgemm.sched, varied for the shape as a library varies its blocking. What depends
on the processor is a formula in the script.
"""

from .problem import Problem


def product(problem: Problem, threads: int) -> str:
    m, n, k = (problem.sizes[name] for name in "mnk")
    right, result = problem.arrays[1].name, problem.arrays[-1].name
    is_fused = problem.name == "linear_relu"
    is_narrow = n <= 64 and m >= 4 * n  # one panel, so the threads share its rows
    is_tiny = n * k <= 64 * 64  # b fits in the first-level cache as it is
    is_blocked = k > 1024 and not is_fused and not is_narrow

    # The tile takes three quarters of the vector registers: of 32, 6 rows of 4 vectors. Of 16, it
    # has 6 rows of 2 if the columns come out even and the sum is short, and else 4 rows of 3.
    rows, vectors = "vector_registers / 8 + 2", "(vector_registers / 16 + 2)"
    if n % 64 == 0 and not is_blocked:
        rows, vectors = "6", "vector_registers / 8"
    columns = f"{vectors} * vector_bytes / 4"
    # With few rows, most of the traffic is the packing of b, which wants long runs of each row.
    depth = k if not is_blocked else 128 if m <= 64 else 512
    # A panel of b takes half of the second-level cache, and each thread gets one at least.
    width = n if is_narrow else f"min(l2_bytes / {8 * depth}, {-(-n // threads)})"
    panel = f"(({width} - 1) / ({columns}) + 1) * {columns}"

    steps = ["label(@p, pi)"]
    if is_blocked:
        steps = [f"po, pi = split(@p, {depth})", "reorder(po, @i, @j, mode=move_in)"]
    steps += [
        f"io, ii = split(@i, {rows})",
        f"panel, j = split(@j, {panel})",
        f"jo, ji = split(j, {columns})",
        "reorder(panel, io, jo, ii, ji)",
    ]
    steps += register_tile(result, is_blocked, is_fused)
    if not is_tiny:
        steps += pack(right, columns)
    if is_blocked:
        steps += [f"prefetch(jo, {result}, 1)"]
    if threads > 1 and is_narrow:
        steps += ["parallelize(io)"]
    elif threads > 1:
        steps += ["parallelize(panel)" if is_tiny else "parallelize(panel, dynamic=true)"]
    return "\n".join(steps) + "\n"


def register_tile(result: str, is_blocked: bool, is_fused: bool) -> list[str]:
    """Sums in registers. The loops that start and finish them get the same shape."""
    steps = ["reorder(pi, ii, ji)"]
    if is_blocked:
        steps = [*steps, f"cache_reduction(pi, {result})"]
    elif not is_fused:
        steps = [f"cache(ii, {result})", *steps]
    for copy in ["{}", "$fission.imperfect.0{{{}}}", "$fission.imperfect.1{{{}}}"][: 2 + is_fused]:
        row, column = copy.format("ii"), copy.format("ji")
        steps += [f"unroll({row})", f"vectorize({column})", f"unroll({column})"]
    return [*steps, "unroll(pi, 4)"]


def pack(right: str, columns: str) -> list[str]:
    """The panel in the order in which the tiles read it, copied a row at a time."""
    return [
        f"packed = cache(io, {right})",
        f"var_split(packed, 1, {columns})",
        "var_reorder(packed, 1, 0, 2)",
        "reorder($cache.fill.1{packed}, $cache.fill.0{packed})",
    ]
