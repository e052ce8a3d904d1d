"""Finetile's schedule by hand for linear_relu.

It is examples/sgemm.sched, varied for the shape as a library varies its blocking. What depends on
the processor is a formula in the script.
"""

from .problem import Problem


def linear_relu(problem: Problem, threads: int) -> str:
    m, n, k = (problem.sizes[name] for name in "mnk")
    is_narrow = n <= 64 and m >= 4 * n  # one panel, so the threads share its rows
    is_tiny = n * k <= 64 * 64  # the weights fit in the first-level cache as they are

    # The tile takes three quarters of the vector registers: of 32, 6 rows of 4 vectors. Of 16, it
    # has 6 rows of 2 if the columns come out even, and else 4 rows of 3.
    rows, vectors = "vector_registers / 8 + 2", "(vector_registers / 16 + 2)"
    if n % 64 == 0:
        rows, vectors = "6", "vector_registers / 8"
    columns = f"{vectors} * vector_bytes / 4"
    # A panel of weights takes half of the second-level cache, and each thread gets one at least.
    width = n if is_narrow else f"min(l2_bytes / {8 * k}, {-(-n // threads)})"
    panel = f"(({width} - 1) / ({columns}) + 1) * {columns}"

    steps = [
        f"io, ii = split(@i, {rows})",
        f"panel, j = split(@j, {panel})",
        f"jo, ji = split(j, {columns})",
        "reorder(panel, io, jo, ii, ji)",
        *register_tile(),
    ]
    if not is_tiny:
        steps += pack(problem.arrays[1].name, columns)
    if threads > 1 and is_narrow:
        steps += ["parallelize(io)"]
    elif threads > 1:
        steps += ["parallelize(panel)" if is_tiny else "parallelize(panel, dynamic=true)"]
    return "\n".join(steps) + "\n"


def register_tile() -> list[str]:
    """Sums in registers. The loops that start and finish them get the same shape."""
    steps = ["reorder(@p, ii, ji)"]
    for copy in ["{}", "$fission.imperfect.0{{{}}}", "$fission.imperfect.1{{{}}}"]:
        row, column = copy.format("ii"), copy.format("ji")
        steps += [f"unroll({row})", f"vectorize({column})", f"unroll({column})"]
    return [*steps, "unroll(@p, 4)"]


def pack(right: str, columns: str) -> list[str]:
    """The panel in the order in which the tiles read it, copied a row at a time."""
    return [
        f"packed = cache(io, {right})",
        f"var_split(packed, 1, {columns})",
        "var_reorder(packed, 1, 0, 2)",
        "reorder($cache.fill.1{packed}, $cache.fill.0{packed})",
    ]
