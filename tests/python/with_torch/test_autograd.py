import ctypes
import re

import pytest
import torch
from common import ROOT, examples_in_docs, floats, run_example, run_python
from torch.autograd import gradcheck

import finetile as ft

ROWS = """
void rows(int m, int n, const double x[m][n], const double w[n], double y[m]) {
  Li: for (int i = 0; i < m; i++) {
    double product = 1;
    for (int j = 0; j < n; j++)
      product *= sin(x[i][j] * w[j]);
    y[i] = product * product;
  }
}"""


def leaf(*shape):
    return torch.from_numpy(floats(*shape, dtype="float64")).requires_grad_()


@pytest.mark.parametrize("tape", ["no_reuse_only", "all", "nothing"])
def test_gradcheck_in_each_tape_mode(tape):
    rows = ft.torch_function(ROWS, tape=tape)
    assert gradcheck(rows, (leaf(5, 3), leaf(3)))
    with torch.no_grad():
        y = rows(leaf(5, 3), leaf(3))
    torch.testing.assert_close(y, (leaf(5, 3) * leaf(3)).sin().prod(1).square().detach())


def test_each_pass_has_its_own_schedule():
    rows = ft.torch_function(
        ROWS, forward="parallelize(Li)", backward=lambda s: s.split("$grad{Li}", 2)
    )
    assert "parallelize" in rows.forward.log and "split" not in rows.forward.log
    assert "split" in rows.backward.log and "parallelize" not in rows.backward.log
    assert gradcheck(rows, (leaf(5, 3), leaf(3)))


def test_tuned_passes():
    tuned = ft.Tuned({"m": 64, "n": 8}, budget=30, max_trials=1)
    assert gradcheck(ft.torch_function(ROWS, forward=tuned, backward=tuned), (leaf(5, 3), leaf(3)))


def test_views_names_and_empty_tensors():
    rows = ft.torch_function(ROWS)
    assert gradcheck(lambda x, w: rows(w=w[::2], x=x.T), (leaf(3, 4), leaf(6)))
    w = leaf(3)
    rows(leaf(0, 3), w).sum().backward()
    assert not w.grad.any()
    assert gradcheck(lambda w: rows(floats(2, 3, dtype="float64"), w), w)


def test_results_scalars_and_updates():
    f = ft.torch_function("""
      double f(int n, double scale, double x[n], int signs[n]) {
        double sum = 0;
        for (int i = 0; i < n; i++) {
          signs[i] = x[i] > 0;
          x[i] = tanh(x[i] * scale);
          sum += x[i] * x[i];
        }
        return sum;
      }""")
    x = leaf(4)
    total, updated, signs = f(0.5, x)
    assert torch.equal(x, leaf(4)) and not signs.requires_grad
    torch.testing.assert_close(updated, (x / 2).tanh())
    torch.testing.assert_close(total, updated.square().sum())
    assert gradcheck(lambda scale, x: f(scale, x)[:2], (leaf(), x))


def test_what_remains_of_a_given_output_keeps_its_gradient():
    source = "void f(const double x[2], double y[3]) { y[0] = x[0] * x[1]; y[1] = 0; }"
    assert gradcheck(ft.torch_function(source), (leaf(2), leaf(3)))
    with pytest.raises(ft.InvalidError, match="`y` requires a gradient"):
        ft.torch_function(source, inputs=["x"])(leaf(2), leaf(3))


def test_an_optional_input():
    f = ft.torch_function("""
      void f(int n, const double x[n], const double *bias, double y[n]) {
        for (int i = 0; i < n; i++) y[i] = x[i] * x[i] + (bias ? bias[i] : 0);
      }""")
    assert gradcheck(f, (leaf(3), leaf(3)))
    assert gradcheck(lambda x: f(x, ctypes.c_void_p()), leaf(3))


def test_no_gradient_is_lost_in_silence():
    rows = ft.torch_function(ROWS, inputs=["w"])
    assert gradcheck(rows, (leaf(2, 3).detach(), leaf(3)))
    with pytest.raises(ft.InvalidError, match="`x` requires a gradient"):
        rows(leaf(2, 3), leaf(3))


def test_a_rule_for_an_outside_function():
    square = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda x: x * x)
    source = "double square(double); double f(const double x[2]) { return square(x[0]) * x[1]; }"
    program = ft.parse(source, outside={"square": square}, pure=["square"])
    with pytest.raises(ft.Error, match="square"):
        ft.torch_function(program)
    rule = ft.Rule("double slope(double x) { return 2 * x; }", function="square")
    assert gradcheck(ft.torch_function(program, rules=[rule]), leaf(2))


@pytest.mark.parametrize("example", examples_in_docs(with_torch=True), ids=lambda _: "")
def test_docs(example, tmp_path):
    run_example(example, tmp_path)


def test_the_training_example_learns():
    accuracies = re.findall(r"([\d.]+)%", run_python(ROOT / "examples/train.py"))
    assert float(accuracies[0]) < 80 and float(accuracies[-1]) > 90


@pytest.mark.parametrize(("cell", "group"), [("j", 1), ("j / 2", 2)])
def test_tied_maxima_share_one_gradient(cell, group):
    pool = ft.torch_function(f"""
    void pool(long m, long n, const float x[m][n], float y[m]) {{
      for (long j = 0; j < m; j++)
        for (long i = 0; i < n; i++)
          y[{cell}] = fmaxf(y[{cell}], tanhf(x[j][i]));
    }}""")
    value = torch.linspace(0.01, 1, 400 // group)
    x = value.repeat_interleave(group * 16).reshape(400, 16).requires_grad_()
    pool(x).sum().backward()
    torch.testing.assert_close(x.grad.reshape(len(value), -1).sum(1), 1 - value.tanh() ** 2)
