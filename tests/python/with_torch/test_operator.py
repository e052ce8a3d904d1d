"""A kernel as a registered operator, against the same function in PyTorch's own operators."""

import copy
import gc
import io
import pickle

import numpy as np
import pytest
import torch
from common import floats, run_python
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import finetile as ft

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*torch.jit",
    "ignore::DeprecationWarning:torch",
    "ignore::FutureWarning",
    "ignore:The .grad attribute",
)

LAYER = """
void layer(int m, int n, double gain, const double x[m][n], const double w[n + 1], double y[m]) {
  double scale = exp(w[n] * gain);
  Li: for (int i = 0; i < m; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += x[i][j] * w[j];
    y[i] = sin(sum) * scale;
  }
}"""
layer = ft.torch_function(LAYER)


def ours(x, w):
    return layer(0.5, x, w)


def theirs(x, w):
    return (x @ w[:-1]).sin() * (w[-1] * 0.5).exp()


def inputs(m=4, n=3, requires_grad=False):
    arrays = floats(m, n, dtype="f8"), floats(n + 1, dtype="f8")
    return tuple(torch.from_numpy(a).requires_grad_(requires_grad) for a in arrays)


def loss(f):
    return lambda x, w: f(x, w).square().sum()


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.w = layer, torch.nn.Parameter(inputs()[1])

    def forward(self, x):
        return self.layer(x=x + 1, w=self.w, gain=0.5) * 2


@pytest.mark.parametrize("requires_grad", [False, True])
def test_opcheck(requires_grad):
    gain = torch.tensor(0.5, dtype=torch.float64, requires_grad=requires_grad)
    torch.library.opcheck(layer.op, (None, None, gain, *inputs(4, 3, requires_grad), None))
    packed = layer.op.name().partition("::")[2], "--ttt-", [gain, *inputs(4, 3, requires_grad)], []
    torch.library.opcheck(torch.ops.finetile.call.default, packed)


TRANSFORMS = {
    "vmap": lambda f, x, w: torch.vmap(f, (1, None))(torch.stack([x, 2 * x], 1), w),
    "empty vmap": lambda f, x, w: torch.vmap(f, (0, None))(x[None][:0], w),
    "grad": lambda f, x, w: torch.func.grad(loss(f), (0, 1))(x, w),
    "jvp": lambda f, x, w: torch.func.jvp(f, (x, w), (x.cos(), w.cos())),
    "jacfwd": lambda f, x, w: torch.func.jacfwd(f, 1)(x, w),
    "jacrev": lambda f, x, w: torch.func.jacrev(f, 1)(x, w),
    "hessian": lambda f, x, w: torch.func.hessian(loss(f), 1)(x, w),
    "reverse twice": lambda f, x, w: torch.func.jacrev(torch.func.grad(loss(f), 1), 1)(x, w),
    "forward twice": lambda f, x, w: torch.func.jacfwd(torch.func.jacfwd(f, 1), 1)(x, w),
    "reverse of forward": lambda f, x, w: torch.func.jacrev(torch.func.jacfwd(f, 1), 1)(x, w),
    "per sample": lambda f, x, w: torch.vmap(torch.func.grad(loss(f), 1), (0, None))(x[:, None], w),
    "functionalize": lambda f, x, w: torch.func.functionalize(f)(x, w),
    "make_fx": lambda f, x, w: make_fx(f)(x, w)(2 * x, w),
    "before dispatch": lambda f, x, w: make_fx(f, pre_dispatch=True)(x, w)(2 * x, w),
    "symbolic": lambda f, x, w: make_fx(f, tracing_mode="symbolic")(x, w)(*inputs(7, 5)),
    "jit.trace": lambda f, x, w: torch.jit.trace(f, (x, w))(2 * x, w),
    "symbolic_trace": lambda f, x, w: torch.fx.symbolic_trace(f)(x, w),
    "meta": lambda f, x, w: f(x.to("meta"), w.to("meta")).shape,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    assert_close(TRANSFORMS[name](ours, *inputs()), TRANSFORMS[name](theirs, *inputs()))


def test_second_derivatives():
    arguments = torch.tensor(0.5, dtype=torch.float64, requires_grad=True), *inputs(2, 3, True)
    assert gradcheck(layer, arguments, check_forward_ad=True)
    assert gradgradcheck(layer, arguments, check_fwd_over_rev=True)


def test_results_updates_and_bare_pointers():
    f = ft.torch_function("""
      double f(int n, const double *w, double x[n], int signs[n]) {
        double sum = 0;
        for (int i = 0; i < n; i++) {
          signs[i] = x[i] > 0;
          x[i] = tanh(x[i] * w[i]);
          sum += x[i] * x[i];
        }
        return sum;
      }""")
    w, x = inputs(1, 3, True)[1], inputs(4, 1, True)[0]
    assert gradcheck(lambda w, x: f(w, x[:, 0])[:2], (w, x), check_forward_ad=True)
    assert gradgradcheck(lambda w, x: f(w, x[:, 0])[:2], (w, x))
    compiled = torch.compile(f, fullgraph=True, backend="aot_eager")
    assert_close(*(torch.autograd.grad(g(w, x[:, 0])[0], (w, x)) for g in (compiled, f)))


def test_a_second_derivative_refuses_a_changed_input():
    shift = ft.torch_function("void f(const double x[2], double y[1]) { y[0] = x[0] + x[1]; }")
    x = torch.ones(2, dtype=torch.float64, requires_grad=True) * 1
    y = shift(x)
    x.detach().zero_()
    with pytest.raises(ft.InvalidError, match="`x` was changed"):
        y.backward(create_graph=True)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_graph_serves_every_size(backend):
    compiled = torch.compile(loss(ours), fullgraph=True, dynamic=True, backend=backend)
    for k, sizes in enumerate([(4, 6), (9, 3), (17, 8)]):
        arguments = inputs(*sizes, requires_grad=True)
        with torch.compiler.set_stance("fail_on_recompile" if k else "default"):
            results = [f(*arguments) for f in (compiled, loss(theirs))]
        assert_close(*((y, torch.autograd.grad(y, arguments)) for y in results))
    torch.compiler.reset()


def test_export(tmp_path):
    rows = {"x": {0: torch.export.Dim("rows")}}
    exported = torch.export.export(Model(), inputs()[:1], dynamic_shapes=rows)
    x = inputs(9)[0]
    assert_close(exported.module()(x), Model()(x))
    assert_close(exported.run_decompositions().module()(x), Model()(x))
    torch.export.save(exported, tmp_path / "model.pt2")
    load = f"""
import torch, finetile as ft
layer = ft.torch_function({LAYER!r})
model = torch.export.load({str(tmp_path / "model.pt2")!r}).module()
print(model(torch.ones(5, 3).double())[0].item())"""
    assert float(run_python("-c", load)) == Model()(torch.ones(5, 3).double())[0].item()


def test_autocast_converts_to_the_kernels_types():
    x, w = (t.float() for t in inputs(requires_grad=True))
    with torch.autocast("cpu"):
        product = x @ torch.eye(3)
        y = ours(product, w)
    assert product.dtype == torch.bfloat16
    assert_close(y, theirs(product.double(), w.double()))
    assert torch.autograd.grad(y.sum(), x)[0].dtype == torch.float32


def test_pickling():
    split = ft.torch_function(LAYER, forward=lambda s: s.split("Li", 2))
    again = pickle.loads(pickle.dumps(split))
    assert again.forward.text == split.forward.text
    file = io.BytesIO()
    torch.save(Model(), file)
    file.seek(0)
    for model in torch.load(file, weights_only=False), copy.deepcopy(Model()):
        assert_close(model(inputs()[0]), Model()(inputs()[0]))


def test_a_kernel_in_python():
    def differences(x: ft.Var[("n",), "float64"]):  # noqa: F821
        return (x[1:] - x[:-1]) ** 2

    f, x = pickle.loads(pickle.dumps(ft.torch_function(differences))), inputs(1, 5, True)[1]
    assert_close(
        torch.compile(f, fullgraph=True, dynamic=True, backend="aot_eager")(x), x.diff() ** 2
    )
    assert gradgradcheck(f, x)
    assert_close(ft.optimize(lambda x: x + 1)(x.detach()), x + 1)


def test_a_number_that_a_kernel_in_python_returns_has_no_dimensions():
    def energy(x: ft.Var[("n",), "float64"]):  # noqa: F821
        total = 0.0
        for v in x:
            total += v * v
        return x * 2, np.sqrt(total)

    f, x = ft.torch_function(energy), inputs(1, 5, True)[1]
    torch.library.opcheck(f.op, (None, x, None, None))
    for g in f, pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(f)))):
        for _, y in g(x), torch.compile(g, fullgraph=True, backend="aot_eager")(x):
            assert_close(y, x.norm())
            assert_close(torch.autograd.grad(y, x)[0], x / x.norm())


def test_forked_workers():
    parallel = ft.torch_function(LAYER, forward="parallelize(Li)")
    x, w = inputs(100)
    expected = parallel(0.5, x, w)
    loader = torch.utils.data.DataLoader(
        [0, 1],
        collate_fn=lambda _: parallel(0.5, x, w),
        num_workers=1,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert_close(list(loader), [expected, expected])


def test_a_cuda_tensor_is_refused():
    with FakeTensorMode():
        x, w = torch.empty(2, 3, device="cuda"), torch.empty(4, device="cuda")
        with pytest.raises(
            ft.InvalidError, match=r"`x` is on the device cuda.*make the function with"
        ):
            ours(x, w)


def test_an_unused_operator_goes_with_its_function():
    f = ft.torch_function("void gone(const float x[1], float y[1]) { y[0] = x[0]; }")
    name = f._name
    assert hasattr(torch.ops.finetile, name)
    del f
    gc.collect()
    assert not hasattr(torch.ops.finetile, name)


def test_results_that_an_operator_would_drop_or_reorder_are_refused():
    vector = ft.Var[("n",), "float64", "inout"]

    def passes_on(x: vector):
        return x, x * 2

    def updates(x: vector):
        y = x * 2
        x[:] = x * 3
        return y, x

    for function in passes_on, updates:
        with pytest.raises(ft.InvalidError, match="as an operator it would give"):
            ft.torch_function(function)
