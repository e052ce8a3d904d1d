"""PyTorch with kernels for a GPU. Without a card, CPU tensors stand in for CUDA ones."""

from types import SimpleNamespace

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import finetile as ft
from finetile._capi import lib
from finetile._torch import cuda, function

NORMS = """
#include <math.h>
void norms(int m, int n, float scale, const float x[m][n], float y[m]) {
  for (int i = 0; i < m; i++) {
    float sum = 0;
    for (int j = 0; j < n; j++)
      sum += x[i][j] * x[i][j];
    y[i] = scale * sqrtf(sum);
  }
}
"""


def expect_right(norms):
    x, scale = torch.rand(5, 70, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    ours, theirs = norms(scale, x), scale * x.norm(dim=1)
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(y.sum(), (scale, x)) for y in (ours, theirs)]
    torch.testing.assert_close(*gradients)


def test_both_passes_run_on_the_emulator():
    norms = ft.torch_function(NORMS, options={"device": "emulator"})
    assert "block.x" in norms.forward.log and "block.x" in norms.backward.log
    expect_right(norms)


def test_outputs_are_on_the_card_of_the_arrays():
    norms = ft.torch_function(NORMS, options={"device": "cuda"})
    with FakeTensorMode():
        y = norms(2.0, torch.empty(5, 70, device="cuda"))
    assert y.is_cuda and y.shape == (5,)


@pytest.fixture
def streams(monkeypatch):
    """Makes every kernel take the path of CUDA tensors, and lists the streams of its calls."""
    seen, run = [], ft.Kernel._run

    def noting_run(self, args, keywords, gives_all):
        seen.append(lib.ft_cuda_stream())
        assert all(
            x is not None
            for x, p in zip(args, self.program.parameters, strict=True)
            if p.is_written
        )
        return run(self, args, keywords, gives_all)

    monkeypatch.setattr(ft.Kernel, "_run", noting_run)
    monkeypatch.setattr(
        ft.Kernel, "device", property(lambda _: "cuda", lambda *_: None), raising=False
    )
    monkeypatch.setattr(cuda, "card_of", lambda _: torch.device("cpu"))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: SimpleNamespace(cuda_stream=4096))
    monkeypatch.setattr(function, "_is_watched", lambda _: True)
    return seen


def test_calls_run_on_the_current_stream_with_outputs_that_pytorch_made(streams):
    expect_right(ft.torch_function(NORMS, options={"device": "emulator"}))
    x = torch.rand(5, 70)
    torch.testing.assert_close(ft.compile(NORMS, "auto", device="emulator")(1.0, x), x.norm(dim=1))
    assert streams == [4096] * 3 and lib.ft_cuda_stream() is None
