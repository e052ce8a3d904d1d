"""The operators against NumPy. Each test puts many into one kernel, to compile once."""

import itertools

import numpy as np
import pytest
from common import assert_same, compose, evaluate, floats

import finetile as ft
from finetile import ops

BINARY = """add subtract multiply divide floor_divide mod fmod minimum maximum less less_equal
    greater greater_equal equal not_equal logical_and logical_or logical_xor""".split()
EXACT = "negative abs square floor ceil logical_not isnan".split()
MATHS = "sqrt exp log sin cos tan tanh".split()
SPECIAL = [0, 1, -1, 0.1, -2.5, 7, np.inf, -np.inf, np.nan]


def compare(cases, *arrays, **options):
    """Each case is a name, and a function of the module (ops or numpy) and the arrays."""
    actual = evaluate(lambda *xs: [f(ops, *xs) for _, f in cases], *arrays, **options)
    for (name, f), result in zip(cases, actual if len(cases) > 1 else [actual], strict=True):
        with np.errstate(all="ignore"):
            assert_same(result, f(np, *arrays), str(name))


def named(names, *args, **keywords):
    return [(n, lambda m, *xs, n=n: getattr(m, n)(*xs, *args, **keywords)) for n in names]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_element_by_element(dtype):
    x = np.array(SPECIAL, dtype)
    compare(named([*BINARY, "power"]), x[:, None].copy(), x)
    compare(named(EXACT + MATHS), x)


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint32"])
def test_integers_element_by_element(dtype):
    limits = np.iinfo(dtype)
    x = np.array([0, 1, -1, 7, -7, 2]).astype(dtype)
    compare(named(BINARY), x[:, None].copy(), x)
    compare(named(EXACT), x)
    ends = np.array([limits.min, limits.max], dtype)
    compare(named(["floor_divide", "mod", "minimum"]), ends[:, None].copy(), x)


def test_result_types():
    dtypes = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()]
    b = ft.Builder()
    arrays = {dtype: b.input(f"x_{dtype}", dtype, [1]) for dtype in dtypes}
    for x, y in itertools.product(dtypes, repeat=2):
        assert (arrays[x] * arrays[y]).dtype == np.result_type(x, y)
    for x, name in itertools.product(dtypes, ["sum", "prod", "mean", "max", "any"]):
        assert getattr(ops, name)(arrays[x]).dtype == getattr(np, name)(np.ones(1, x)).dtype


def test_broadcasting_that_only_a_call_can_see():
    k = ft.compile(
        compose(lambda x, y: x - y, floats(1, 1, 1), floats(1, 1), symbolic=True), "auto"
    )
    for left, right in itertools.product(
        [(2, 3, 5), (2, 1, 5), (1, 3, 1)], [(3, 5), (1, 5), (3, 1)]
    ):
        assert_same(k(floats(*left), floats(*right)), floats(*left) - floats(*right))
    assert k(floats(2, 1, 5), floats(0, 1)).shape == (2, 0, 5)
    with pytest.raises(ft.Error, match="do not broadcast"):
        k(floats(2, 3, 5), floats(3, 4))


@pytest.mark.parametrize(
    ("axis", "keepdims"), [(None, False), (-1, True), ((2, 0), False), ((), False)]
)
def test_reductions(axis, keepdims):
    x = floats(3, 2, 5).round(1)
    x[1, 1, 1], x[0, 0, 0] = np.nan, 0
    compare(named("sum prod mean min max all any".split(), axis, keepdims=keepdims), x)


def test_reductions_of_integers_and_of_nothing():
    compare(named("sum prod mean min max all any".split(), 0), np.int8([[100, -128], [100, 0]]))
    compare(named("sum prod all any".split(), 1), floats(2, 0), symbolic=True)


@pytest.mark.parametrize(
    "shapes", [[(3,), (3,)], [(2, 3), (3,)], [(3,), (4, 3, 2)], [(2, 1, 4, 3), (5, 3, 2)]]
)
def test_matmul(shapes):
    compare(named(["matmul"]), *(floats(*shape) for shape in shapes), symbolic=True)


def test_einsum():
    def cases(*equations):
        return [(e, lambda m, *xs, e=e: m.einsum(e, *xs)) for e in equations]

    compare(cases("iij", "jji->ij", "...i", "i...->...", "bBa"), floats(3, 3, 2))
    compare(
        cases("ij,jk,kl", "ij,jk,kl->k", "...j,ja,a...->..."), *(floats(n, 3) for n in (1, 3, 3))
    )


def test_layouts():
    cases = [
        *(named(["reshape"], shape)[0] for shape in [(4, 6), (-1,), (2, -1, 2), (3, 1, 8)]),
        *named(["transpose"]),
        *named(["transpose"], (1, -1, 0, 2)),
        *named(["squeeze"], 1),
        ("concat", lambda m, x: m.concat([x, x * 2, x], -2)),
        ("stack", lambda m, x: m.stack([x, x > 0], 2)),
        ("where", lambda m, x: m.where(x > 0, x, 0.5)),
    ]
    for symbolic in [False, True]:
        compare(cases, floats(2, 1, 3, 4), symbolic=symbolic)


def test_those_with_other_names_in_numpy():
    x = floats(2, 1, 5)
    softmax = np.exp(x) / np.exp(x).sum(0)
    cases = [
        (lambda x: ops.softmax(x, 0), softmax),
        (lambda x: ops.log_softmax(x, 0), np.log(softmax)),
        (lambda x: ops.logsumexp(x, (0, 2)), np.log(np.exp(x).sum((0, 2)))),
        (ops.sigmoid, 1 / (1 + np.exp(-x))),
        (lambda x: ops.leaky_relu(x, 0.1), np.where(x > 0, x, x / 10)),
        (lambda x: ops.ceil_divide(x, 0.25), np.ceil(x * 4)),
        (lambda x: ops.trunc_divide(x, 0.25), np.trunc(x * 4)),
        (lambda x: ops.cast(x, "int16"), x.astype("int16")),
        (lambda x: ops.flatten(x, 1), x.reshape(2, 5)),
        (lambda x: ops.unsqueeze(x, (0, -1)), np.expand_dims(x, (0, -1))),
        (lambda x: ops.expand(x, (3, -1, 4, 5)), np.broadcast_to(x, (3, 2, 4, 5))),
        (lambda x: ops.ones(x.builder, x.shape, "int8"), np.ones_like(x, "int8")),
        (lambda x: ops.zeros(x.builder, (), bool), False),
        (lambda x: ops.gemm(x[0], x[1], 1, alpha=2, transpose_x=True), 2 * x[0].T @ x[1] + 1),
        (lambda x: ops.max_pool(x, 2), x[..., :4].reshape(2, 1, 2, 2).max(-1)),
        (ops.global_avg_pool, x.mean(-1)),
        (lambda x: ops.conv(x, np.float32([[[1, -1]]])), -np.diff(x)),
    ]
    actual = evaluate(lambda x: [f(x) for f, _ in cases], x)
    for k, (_, expected) in enumerate(cases):
        assert_same(actual[k], expected, f"case {k}")
