"""PyTorch's tensors as arguments.

A kernel works on memory, out of PyTorch's sight. So a tensor must be no more than what its memory
holds, and nothing may be recording what is done with it.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .._bfloat16 import is_bfloat16
from .._passing import Passing

_mark_changed = torch._C._increment_version
_from_numpy, _as_array = torch.from_numpy, np.asarray
_ADVICE = "use finetile.torch_function"
_is_transforming = torch._C._are_functorch_transforms_active
_is_compiling = torch.compiler.is_dynamo_compiling
_is_tracing, _is_wrapped = torch._C._is_tracing, torch._C._functorch.is_functorch_wrapped_tensor


def torch_dtype(dtype: Any) -> Any:
    return torch.bfloat16 if is_bfloat16(dtype) else getattr(torch, dtype.name)


def keeps_own_data(kind: Any) -> bool:
    """False of fake, distributed and other tensors whose class decides what operations do."""
    return bool(kind.__torch_dispatch__ is torch.Tensor.__torch_dispatch__)


def refuse_subclass(tensor: Any) -> object:
    raise BufferError(f"a {type(tensor).__name__} has no plain memory that a kernel could use")


def _is_making_graph() -> bool:
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    return get_proxy_mode() is not None


def _refuse_transformed(tensor: Any) -> None:
    """Raises if PyTorch would have to see the call, for what follows it to be right."""
    if _is_tracing() or (is_in_torch_dispatch_mode() and _is_making_graph()):
        raise BufferError(f"it is being traced, and the graph would lack the call; {_ADVICE}")
    if _is_wrapped(tensor):
        raise BufferError(f"it is inside a transform of torch.func; {_ADVICE}")
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        raise BufferError(f"it has a forward-mode tangent, which would be lost; {_ADVICE}")


def with_memory(tensor: Any) -> Any:
    """Autograd's zero tensors have none."""
    if tensor._is_zerotensor():
        return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
    return tensor


def from_numpy(array: Any) -> Any:
    try:
        return _from_numpy(array)
    except TypeError:
        if not is_bfloat16(array.dtype):
            raise
    return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)


def _to_read(tensor: Any) -> object:
    if tensor.requires_grad and torch.is_grad_enabled():
        raise BufferError(f"it requires a gradient; detach it, or {_ADVICE}")
    if tensor.is_neg():
        raise BufferError("it is a negated view; call its resolve_neg")
    return with_memory(tensor) if tensor._is_zerotensor() else tensor


def _to_write(tensor: Any) -> object:
    if _to_read(tensor) is not tensor:
        raise BufferError("it is one of autograd's zero tensors, which are immutable; clone it")
    _mark_changed((tensor,))
    return tensor


def _wrap(output: Any) -> object:
    return from_numpy(_as_array(output))


def _if_unwatched(convert: Callable[[Any], object], tensor: Any) -> object:
    _refuse_transformed(tensor)
    return convert(tensor)


# Tensor.__dlpack__ takes several microseconds, and misses most of what is tested here.
_passing = partial(
    Passing,
    exchange=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    to_capsule=torch.to_dlpack,
)
_PLAIN = _passing(_to_read, _to_write, _wrap)
_CAREFUL = _passing(partial(_if_unwatched, _to_read), partial(_if_unwatched, _to_write), _wrap)


@cache
def _uncompiled() -> Passing:
    """torch.compile would try to trace the conversions, since they are called in its sight."""
    return _passing(*map(torch.compiler.disable, _CAREFUL[:3]))


def choose_passing(tensor: Any) -> Passing:
    if _is_compiling():
        return torch.compiler.disable(_uncompiled)()
    if (
        forward_ad._current_level >= 0
        or _is_transforming()
        or _is_tracing()
        or is_in_torch_dispatch_mode()
    ):
        return _CAREFUL
    return _PLAIN
