import pytest
import torch

import finetile as ft

LAYER = """
typedef %s real;
void layer(long m, long n, const real x[m][n], const real w[n], real y[m][n]) {
  for (long i = 0; i < m; i++)
    for (long j = 0; j < n; j++) {
      real t = x[i][j] * w[j];
      y[i][j] = t > 0 ? (real)tanhf(t) : t;
    }
}"""


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
@pytest.mark.parametrize(("name", "dtype"), [("_Float16", torch.half), ("__bf16", torch.bfloat16)])
def test_values_and_gradients(name, dtype):
    def reference(x, w):
        t = x * w
        return torch.where(t > 0, t.tanh(), t)

    torch.manual_seed(0)
    x, w = (torch.rand(3000, 9) - 0.2).to(dtype), torch.rand(9).to(dtype)
    assert ft.compile(LAYER % name)(x, w).dtype == dtype
    layer, results = ft.torch_function(LAYER % name), []
    for function, kind in (layer, dtype), (reference, torch.float32):
        inputs = [v.to(kind, copy=True).requires_grad_() for v in (x, w)]
        y = function(*inputs)
        results.append([y, *torch.autograd.grad(y.sum(), inputs)])
    results[0].append(torch.func.jvp(layer, (x, w), (x, w))[1])
    results[1].append(torch.func.jvp(reference, (x.float(), w.float()), (x.float(), w.float()))[1])
    results[0].append(torch.func.grad(lambda w: layer(x, w).float().sum())(w))
    results[1].append(results[1][2])
    for ours, theirs in zip(*results, strict=True):
        assert ours.dtype == dtype
        torch.testing.assert_close(ours.float(), theirs, rtol=0.02, atol=0.01)
