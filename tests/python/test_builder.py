import numpy as np
import pytest
from common import assert_same, floats

import finetile as ft
from finetile import ops


def test_loops_beside_operators():
    b = ft.Builder("rows")
    x, picks = b.input("x", "float32", ("m", "n")), b.input("picks", "int32", ("k",))
    y = b.array("y", "float32", ("k", "n"))
    with b.loop("i", 0, b.size("k"), label="Li") as i:
        with b.when((picks[i] >= 0) & (picks[i] < x.shape[0])):
            y[i] = ops.relu(x[picks[i]]) * 2
        with b.otherwise():
            y[i] = -1
        y[i, 0] += b.op("exp", i / 2)
    k = ft.compile(b.finish(), "parallelize(Li)")
    data = floats(3, 4)
    expected = np.stack([np.maximum(data[2], 0) * 2, np.full(4, -1, np.float32)])
    expected[:, 0] += np.exp([0, 0.5])
    assert_same(k(data, np.array([2, 3], np.int32)), expected)


def test_operators_are_selected_and_fused():
    b = ft.Builder()
    x = b.input("x", "float32", ("m", "n"))
    ops.sum(ops.exp(x, label="grow"), 1, out=b.array("y", "float32", ["m"]), label="total")
    k = ft.compile(b.finish(), "rows = fuse(L0<~grow, L0<~total)\nparallelize(rows)")
    assert_same(k(floats(5, 7)), np.exp(floats(5, 7)).sum(1))


def test_numbers_and_tables_take_numpys_types():
    b = ft.Builder()
    x, scale = b.input("x", "uint8", [3]), b.scalar("scale", "float32")
    table = np.arange(3, dtype=np.int16)
    formulas = [
        lambda x, _: x + 250,
        lambda x, _: 1 - x * 0.5,
        lambda x, _: np.float32(2) * x,
        lambda x, _: table + x,
        lambda x, scale: scale * x / 3,
        lambda x, _: x > 6,
    ]
    for k, formula in enumerate(formulas):
        b.output(f"y{k}", formula(x, scale))
    data = np.array([5, 6, 7], np.uint8)
    for actual, formula in zip(ft.compile(b.finish())(data, 2.0), formulas, strict=True):
        assert_same(actual, formula(data, np.float32(2)))


def test_a_mismatch_names_both_shapes_and_the_line():
    b = ft.Builder()
    x, y = b.input("x", "float32", ["n", 3]), b.input("y", "float32", [4])
    with pytest.raises(ft.InvalidError, match=r"shapes \(n, 3\) and \(4\) do not") as caught:
        x + y
    assert (caught.value.file, caught.value.line) == (__file__, caught.tb.tb_lineno)

    b = ft.Builder()
    b.output("z", b.input("x", "float32", ["m", "k"]) @ b.input("y", "float32", ["l", "n"]))
    k = ft.compile(b.finish())
    with pytest.raises(ft.Error, match=r"\(m, k\) and \(l, n\).*m = 2, k = 3, l = 4, n = 5"):
        k(floats(2, 3), floats(4, 5))


def test_misuse():
    b, other = ft.Builder(), ft.Builder()
    x = b.input("x", "float32", [3])
    with pytest.raises(ft.InvalidError, match="another builder"):
        x + other.input("x", "float32", [3])
    with pytest.raises(ft.InvalidError, match="complex64"):
        b.local("pair", "complex64")
    with pytest.raises(TypeError, match="no value"):
        bool(x[0] > 0)
    with pytest.raises(IndexError):
        x[-1]
    with pytest.raises(OverflowError):
        ops.sum(x, 2**32)
    b.finish()
    for use in [lambda: x + 1, lambda: x.shape, b.finish]:
        with pytest.raises(ft.InvalidError, match="has finished"):
            use()
