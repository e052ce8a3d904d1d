import numpy as np
import pytest
import torch
from common import ADD, run_python

import finetile as ft

add = ft.compile(ADD, "auto")


def test_tensors_pass_without_a_copy():
    a, whole = torch.arange(5.0), torch.zeros(9)
    part = whole[2:7]
    assert add(a, a, part) is part and torch.equal(whole[2:7], 2 * a)
    y = add(np.ones(5, np.float32), a)
    assert isinstance(y, torch.Tensor) and torch.equal(y, a + 1)
    assert add(a[:0], a[:0]).shape == (0,)


def test_every_type():
    for c_type, dtype in [("bool", torch.bool), ("uint8_t", torch.uint8), ("long", torch.int64)]:
        k = ft.compile(f"void f(const {c_type} x[2], {c_type} y[2]) {{ y[0] = x[1]; }}")
        y = k(torch.tensor([0, 1], dtype=dtype))
        assert y.dtype == dtype and y.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("tensor", "words"),
    [
        (torch.ones(1, requires_grad=True), "requires a gradient"),
        (torch.ones(1, dtype=torch.complex64).conj().imag, "negated"),
        (torch.ones(1, dtype=torch.complex64), "complex"),
        (torch.ones(1).expand(4), "contiguous"),
        (torch.ones(1).to_sparse(), "cannot be passed"),
        (torch.ones(1, device="meta"), "cannot be passed"),
    ],
)
def test_refusals(tensor, words):
    with pytest.raises(ft.InvalidError, match=f"`a`.*{words}"):
        add(tensor, tensor)


def test_autograd_notices_that_a_kernel_overwrote_what_it_saved():
    x, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (x * saved).sum()
    add(saved, saved, saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


USES = {
    "torch": "import torch; assert (torch.ones(512, 512) @ torch.ones(512, 512))[0, 0] == 512",
    # Triton comes with PyTorch on x86-64, and has an LLVM of its own.
    "triton": "import importlib.util as u; u.find_spec('triton') and __import__('triton')",
    "finetile": f"""
import numpy as np, finetile as ft
x = np.ones(1 << 20, np.float32)
assert (ft.compile({ADD!r}, "parallelize(Li)")(x, x) == 2).all()""",
}


@pytest.mark.parametrize("order", ["torch triton finetile torch", "finetile torch triton finetile"])
def test_either_order_of_import(order):
    run_python("-c", "\n".join(USES[name] for name in order.split()), OMP_NUM_THREADS="2")
