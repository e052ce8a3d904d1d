"""How each type of Python object is passed to a kernel. The extension looks types up here."""

import ctypes
import numbers
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

as_numpy = np.asarray


class Passing(NamedTuple):
    """Each conversion gives a DLPack capsule, a number, or an address."""

    to_read: Callable[[Any], object]
    to_write: Callable[[Any], object]
    wrap: Callable[[Any], object] | None = None  # makes outputs, if they are not to be NumPy's
    is_number: bool = False


def _export(array: Any) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:  # it is from before DLPack 1.0
        return array.__dlpack__()


def _address(pointer: ctypes.c_void_p) -> int:
    return pointer.value or 0


def _refuse(value: object) -> object:
    raise TypeError(f"a {type(value).__name__} is neither a number nor an array with __dlpack__")


def _torch_passing(torch: Any) -> Passing:
    # Tensor.__dlpack__ takes several microseconds, so its checks that matter on a CPU are here.
    to_dlpack, mark_changed = torch.to_dlpack, torch.autograd.graph.increment_version

    def to_read(tensor: Any) -> object:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise BufferError("it requires a gradient; detach it, or use finetile.torch_function")
        if tensor.is_neg():
            raise BufferError("it is a negated view; call its resolve_neg")
        return to_dlpack(tensor)

    def to_write(tensor: Any) -> object:
        capsule = to_read(tensor)
        mark_changed(tensor)
        return capsule

    return Passing(to_read, to_write, lambda output: torch.from_numpy(as_numpy(output)))


def _passing(kind: type) -> Passing:
    torch = sys.modules.get("torch")
    if torch and issubclass(kind, torch.Tensor):
        return _torch_passing(torch)
    if issubclass(kind, np.bool_):
        return Passing(bool, bool, is_number=True)
    if issubclass(kind, numbers.Integral):
        return Passing(operator.index, operator.index, is_number=True)
    if issubclass(kind, numbers.Real):
        return Passing(float, float, is_number=True)
    if issubclass(kind, ctypes.c_void_p):
        return Passing(_address, _address)
    return Passing(_export, _export) if hasattr(kind, "__dlpack__") else Passing(_refuse, _refuse)


class _Passings(dict[type, Passing]):
    def __missing__(self, kind: type) -> Passing:
        return self.setdefault(kind, _passing(kind))


PASSINGS = _Passings()
