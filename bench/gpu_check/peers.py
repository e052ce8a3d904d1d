"""What PyTorch does for the same results. It calls cuBLAS for the products.

Each peer takes a kernel's arguments by name, and gives what its last array should hold.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional


def _rms_norm(k: Any) -> Any:
    rows = (k.x + k.residual).view(k.rows, k.n)
    return rows * torch.rsqrt(rows.square().mean(1, keepdim=True) + 1e-6) * k.gain


def _swiglu(k: Any) -> Any:
    x, gate, up = (array.view(-1, k.width) for array in (k.x, k.gate, k.up))
    return functional.silu(x @ gate.T) * (x @ up.T)


def _bf16_product(k: Any) -> Any:
    return (
        torch.mm(k.a, k.b.T, out_dtype=torch.float32)
        if k.a.is_cuda
        else k.a.float() @ k.b.float().T
    )


PEERS: dict[str, Callable[[Any], Any]] = {
    "sgemm": lambda k: k.a @ k.b,
    "dgemm": lambda k: k.a @ k.b,
    "batched": lambda k: k.a @ k.b,
    "sgemm_nt": lambda k: k.a @ k.b.T,
    "sgemm_tn": lambda k: k.a.T @ k.b,
    "sgemm_tt": lambda k: k.a.T @ k.b.T,
    "exact_bf16_nt": _bf16_product,
    "gemv": lambda k: k.a @ k.x,
    "gemv_t": lambda k: k.x @ k.a,
    "contraction": lambda k: torch.einsum("aebf,fced->abcd", k.x, k.y),
    "transpose": lambda k: k.a.T.contiguous(),
    "softmax": lambda k: torch.softmax(k.x, 1),
    "layer_norm": lambda k: functional.layer_norm(k.x, (k.n,), k.gain, k.bias),
    "rms_norm": _rms_norm,
    "swiglu": _swiglu,
    "linear_relu": lambda k: torch.relu(torch.addmm(k.bias, k.x, k.w)),
    "attention": lambda k: torch.softmax(k.q @ k.k.mT / k.d**0.5, 2) @ k.v,
    "conv": lambda k: functional.conv2d(getattr(k, "in"), k.weight),
    "depthwise": lambda k: functional.conv2d(
        getattr(k, "in"), k.weight[:, None], padding=1, groups=k.channels
    ),
    "pooling": lambda k: functional.max_pool2d(getattr(k, "in"), 3, 2),
    "histogram": lambda k: torch.bincount(k.image.view(-1), minlength=256),
    "manhattan": lambda k: torch.cdist(k.x.view(-1, k.d), k.y.view(-1, k.d), p=1),
}

# For the large cases: what each is compared with, and the least part of that speed.
TARGETS = {
    "sgemm": ("peer", 0.85),
    "exact_bf16_nt": ("peer", 0.6),
    "gemv": ("copy", 0.8),
    "gemv_t": ("copy", 0.8),
    "transpose": ("copy", 0.8),
    "softmax": ("copy", 0.8),
    "layer_norm": ("copy", 0.8),
    "histogram": ("copy", 0.8),
    "rms_norm": ("peer", 1.5),
}
