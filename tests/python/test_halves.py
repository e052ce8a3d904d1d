import numpy as np

import finetile as ft

SCALE = """
void scale(long n, __bf16 s, const _Float16 x[n], const __bf16 w[n], _Float16 y[n], __bf16 z[n]) {
  for (long i = 0; i < n; i++) {
    y[i] = x[i] * x[i];
    z[i] = w[i] * s;
  }
}"""


def to_bfloat16(x):
    return (x.astype("float32").view("uint32") >> 16).astype("uint16").view(ft.bfloat16)


def test_numpy_arrays_go_in_and_come_out():
    x, w = np.linspace(-3, 3, 101, dtype="float16"), np.arange(101)
    y, z = ft.compile(SCALE, "auto")(0.5, x, to_bfloat16(w))
    assert y.dtype == np.float16 and z.dtype == ft.bfloat16
    np.testing.assert_array_equal(y, x * x)
    np.testing.assert_array_equal(z, to_bfloat16(w / 2))


def test_operators_sum_in_float():
    b = ft.Builder("sums")
    x = b.input("x", "float16", [2, 5000])
    b.output("total", ft.ops.sum(x + 0.5, axis=1))
    b.output("square", x @ ft.ops.transpose(x))
    total, square = ft.compile(b.finish())(np.ones((2, 5000), "float16"))
    assert total.dtype == square.dtype == np.float16
    assert total[0] == 7500 and square[0, 1] == 5000
