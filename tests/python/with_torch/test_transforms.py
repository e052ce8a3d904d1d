"""Tensors that are more, or less, than their memory: each gives the right answer or an error."""

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import finetile as ft

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")

TIMES = """
void times(long n, const float x[n], const float w[n], float y[n]) {
  for (long i = 0; i < n; i++) y[i] = x[i] * w[i];
}"""
function, kernel = ft.torch_function(TIMES), ft.compile(TIMES)
both = pytest.mark.parametrize("times", [function, kernel], ids=["function", "kernel"])


def numbers():
    return torch.tensor([1.0, 2.0])


def gradient(square, after):
    x = numbers().requires_grad_()
    after(square(x)).sum().backward()
    return (x.grad.to_dense() + torch.zeros(2)).tolist()


@pytest.mark.parametrize(
    "after",
    [
        torch.sgn,
        lambda y: torch.sgn(torch.cat([torch.ones(4), y])),
        lambda y: torch.gather(y, 0, torch.tensor([1]), sparse_grad=True),
        lambda y: torch.complex(y, y).conj().imag,
    ],
    ids=["zero", "zero with an offset", "sparse", "negated"],
)
def test_unusual_gradients(after):
    assert gradient(lambda x: function(x, x), after) == gradient(lambda x: x * x, after)


@both
def test_a_zero_tensor_is_read_as_zeros(times):
    assert times(torch._efficientzerotensor(6)[4:], numbers()).tolist() == [0, 0]


def test_a_zero_tensor_is_not_written():
    with pytest.raises(ft.InvalidError, match=r"`y`.*immutable"):
        kernel(numbers(), numbers(), torch._efficientzerotensor(6)[4:])


def test_sparse_and_negated_inputs():
    negated = torch.complex(numbers(), numbers()).conj().imag
    x = numbers().to_sparse().requires_grad_()
    y = function(x, negated)
    y.sum().backward()
    assert (y.tolist(), x.grad.to_dense().tolist()) == ([-1, -4], [-1, -2])


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_tangent_is_not_dropped(requires_grad):
    with forward_ad.dual_level():
        x = forward_ad.make_dual(numbers().requires_grad_(requires_grad), torch.ones(2))
        with pytest.raises(ft.InvalidError, match=r"`w`.*tangent"):
            kernel(numbers(), x)
        assert forward_ad.unpack_dual(function(x, x) + x).tangent.tolist() == [3, 5]
        assert kernel(numbers(), numbers()).tolist() == [1, 4]


TRANSFORMS = {
    "make_fx": lambda f, x: make_fx(f)(x),
    "make_fx before dispatch": lambda f, x: make_fx(f, pre_dispatch=True)(x),
    "symbolic make_fx": lambda f, x: make_fx(f, tracing_mode="symbolic")(x),
    "jit.trace": torch.jit.trace,
    "symbolic_trace": lambda f, _: torch.fx.symbolic_trace(f),
    "vmap": lambda f, x: torch.vmap(f)(x[None]),
    "grad": lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
    "jvp": lambda f, x: torch.func.jvp(f, (x,), (x,)),
    "functionalize": lambda f, x: torch.func.functionalize(f)(x),
    "fake": lambda f, x: f(FakeTensorMode().from_tensor(x)),
    "meta": lambda f, x: f(x.to("meta")),
    "conjugated": lambda f, x: f(torch.complex(x, x).conj()),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_plain_kernel_refuses_what_cannot_follow_it(transform):
    with pytest.raises(ft.InvalidError, match="`x`"):
        TRANSFORMS[transform](lambda x: kernel(x, x) + x, numbers())


@both
def test_modes_that_only_watch(times):
    with FlopCounterMode(display=False):
        assert times(numbers(), numbers()).tolist() == [1, 4]
    compiled = torch.compile(lambda x: times(x, x) + x, backend="eager")
    assert [compiled(k * numbers()).tolist() for k in (1, 10)] == [[2, 6], [110, 420]]


def test_checkpoints():
    def square(x):
        return checkpoint(function, x, x, use_reentrant=False)

    assert gradient(square, lambda y: y) == [2, 4]


@pytest.mark.parametrize("step", [1, -1])
def test_an_array_may_change_before_backward(step):
    x, w = numbers().requires_grad_(), np.array([3, 4], np.float32)
    y = function(x, w[::step])
    w[:] = 0
    y.sum().backward()
    assert x.grad.tolist() == [3, 4][::step]
