"""The operators and their gradients against PyTorch's."""

import pytest
import torch
import torch.nn.functional as F
from common import assert_same, compose, evaluate, floats

import finetile as ft
from finetile import ops


def alike(name, *args, **keywords):
    return (
        lambda *xs: getattr(ops, name)(*xs, *args, **keywords),
        lambda *xs: getattr(torch, name)(*xs, *args, **keywords),
    )


def conv(rank, **options):
    peer = getattr(F, f"conv{rank}d")
    return lambda *xs: ops.conv(*xs, **options), lambda *xs: peer(*xs, **options)


def pool(rank, window, **options):
    peer = getattr(F, f"max_pool{rank}d")
    return lambda x: ops.max_pool(x, window, **options), lambda x: peer(x, window, **options)


UNARY = "negative abs square floor ceil relu exp sin cos tan tanh erf sigmoid".split()
BINARY = "add subtract multiply divide minimum maximum fmod".split()
# Ours, PyTorch's, and the shapes of the operands.
CASES = {
    **{name: (*alike(name), (3, 5)) for name in UNARY},
    **{name: (*alike(name), (2, 1, 5), (3, 1)) for name in BINARY},
    **{name: (*alike(name, 1), (2, 7, 3)) for name in "sum prod mean logsumexp".split()},
    **{name: (*alike(name, 1), (2, 7, 3)) for name in ["softmax", "log_softmax"]},
    "roots": (lambda x: ops.log(ops.sqrt(x * x + 1)), lambda x: (x * x + 1).sqrt().log(), (9,)),
    "power": (lambda x, y: abs(x) ** y, lambda x, y: abs(x) ** y, (4, 3), (3,)),
    "mod": (ops.mod, torch.remainder, (4, 3), (3,)),
    "leaky_relu": (ops.leaky_relu, F.leaky_relu, (9,)),
    "where": (lambda x, y: ops.where(x > 0, x, y), lambda x, y: x.where(x > 0, y), (2, 3), (3,)),
    "max": (lambda x: ops.max(x, (0, 2)), lambda x: x.amax((0, 2)), (3, 2, 5)),
    "min": (ops.min, torch.min, (3, 5)),
    "matmul": (*alike("matmul"), (2, 1, 5, 3), (4, 3, 7)),
    "gemm": (
        lambda x, y, c: ops.gemm(x, y, c, alpha=0.1, beta=3, transpose_y=True),
        lambda x, y, c: torch.addmm(c, x, y.T, alpha=0.1, beta=3),
        *[(5, 3), (7, 3), (7,)],
    ),
    "einsum": (
        lambda *xs: ops.einsum("bii,bij->j", *xs),
        lambda *xs: torch.einsum("bii,bij->j", *xs),
        *[(2, 3, 3), (2, 3, 5)],
    ),
    "conv1": (*conv(1, padding="same", dilation=2), (2, 3, 11), (4, 3, 3)),
    "conv2": (*conv(2, stride=(2, 1), padding=(1, 2), groups=2), (2, 4, 7, 6), (6, 2, 3, 2), (6,)),
    "conv3": (*conv(3), (1, 2, 3, 4, 5), (3, 2, 2, 1, 3)),
    "pool1": (*pool(1, 3), (2, 2, 10)),
    "pool2": (*pool(2, (3, 2), stride=2, padding=1, dilation=(2, 1)), (1, 2, 9, 7)),
    "global": (ops.global_avg_pool, lambda x: x.mean((2, 3)), (2, 3, 4, 5)),
    "reshape": (*alike("reshape", (3, -1)), (4, 6)),
    "flatten": (*alike("flatten", 1, 2), (2, 3, 4, 2)),
    "squeeze": (*alike("squeeze", 1), (2, 1, 3)),
    "unsqueeze": (*alike("unsqueeze", -1), (2, 3)),
    "expand": (lambda x: ops.expand(x, (2, -1, 4)), lambda x: x.expand(2, -1, 4), (3, 1)),
    "transpose": (lambda x: ops.transpose(x, (2, 0, 1)), lambda x: x.permute(2, 0, 1), (2, 3, 4)),
    "concat": (lambda *xs: ops.concat(xs, 1), lambda *xs: torch.cat(xs, 1), (2, 3), (2, 5)),
    "stack": (lambda x: ops.stack([x, x * x], 1), lambda x: torch.stack([x, x * x], 1), (2, 3)),
}


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_values(name, symbolic):
    ours, theirs, *shapes = CASES[name]
    arrays = [floats(*shape) for shape in shapes]
    actual = evaluate(ours, *arrays, symbolic=symbolic, schedule="auto")
    assert_same(actual, theirs(*map(torch.from_numpy, arrays)).numpy())


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_gradients(name, symbolic):
    ours, theirs, *shapes = CASES[name]
    arrays = [floats(*shape, dtype="float64") for shape in shapes]
    tensors = [torch.from_numpy(x).requires_grad_() for x in arrays]
    actual = ft.torch_function(compose(ours, *arrays, symbolic=symbolic))(*tensors)
    expected = theirs(*tensors)
    weights = torch.from_numpy(floats(*expected.shape, dtype="float64"))
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual, tensors, weights),
        torch.autograd.grad(expected, tensors, weights),
    )
