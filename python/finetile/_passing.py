"""How each type of Python object is passed to a kernel. The extension looks types up here."""

import ctypes
import numbers
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._bfloat16 import is_bfloat16

as_numpy = np.asarray
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_is_capsule_of = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)


class Passing(NamedTuple):
    """Each conversion gives a DLPack capsule, a number, or an address. None leaves it as it is."""

    to_read: Callable[[Any], object] | None
    to_write: Callable[[Any], object] | None
    wrap: Callable[[Any], object] | None = None  # makes outputs, if they are not to be NumPy's
    is_number: bool = False
    choose: Callable[[Any], "Passing"] | None = None  # gives the one to use, once in each call
    # With these, the conversions give an array. It is read through its type's DLPack functions in
    # C, or else through a capsule.
    exchange: object = None
    to_capsule: Callable[[Any], object] | None = None


def _export(array: Any, **keywords: Any) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0), **keywords)
    except TypeError:  # it is from before DLPack 1.0
        return array.__dlpack__(**keywords)


def _export_for_stream(array: Any) -> object:
    """An array on a card makes our stream wait for what is still being written to it."""
    from ._capi import lib  # which is loaded after this module

    cuda, cuda_managed = 2, 13
    stream = lib.ft_cuda_stream()
    if stream and array.__dlpack_device__()[0] in (cuda, cuda_managed):
        return _export(array, stream=stream)
    return _export(array)


def _export_numpy(array: Any) -> object:
    """NumPy exports no bfloat16. So its bits are exported, and the type's code is then changed."""
    try:
        return array.__dlpack__(max_version=(1, 0))
    except BufferError:
        if not is_bfloat16(array.dtype):
            raise
    capsule = _export(array.view(np.uint16))
    is_versioned = _is_capsule_of(capsule, b"dltensor_versioned")
    managed = _capsule_pointer(capsule, b"dltensor_versioned" if is_versioned else b"dltensor")
    tensor_offset, code_offset, bfloat_code = 32 if is_versioned else 0, 20, 4
    ctypes.c_uint8.from_address(managed + tensor_offset + code_offset).value = bfloat_code
    return capsule


def _says_read_only(array: Any) -> bool | None:
    """What its buffer or its array interface says, if it has either."""
    try:
        return memoryview(array).readonly
    except (TypeError, ValueError, BufferError):
        data = getattr(array, "__array_interface__", {}).get("data")
        return bool(data[1]) if isinstance(data, tuple) else None


def _export_to_write(array: Any) -> object:
    """A capsule from before DLPack 1.0 cannot say "read-only", so the array must say otherwise."""
    capsule, is_read_only = _export_for_stream(array), _says_read_only(array)
    if is_read_only is None:
        is_read_only = not _is_capsule_of(capsule, b"dltensor_versioned")
    if is_read_only:
        raise BufferError(
            f"the kernel writes it, and this {type(array).__name__} may be immutable; "
            "pass a copy, such as numpy.array makes"
        )
    return capsule


def _address(pointer: ctypes.c_void_p) -> int:
    return pointer.value or 0


def _refuse(value: object) -> object:
    raise TypeError(f"a {type(value).__name__} is neither a number nor an array with __dlpack__")


def _passing(kind: type) -> Passing:
    torch = sys.modules.get("torch")
    if torch and issubclass(kind, torch.Tensor):
        from ._torch import tensors

        if not tensors.keeps_own_data(kind):
            return Passing(tensors.refuse_subclass, tensors.refuse_subclass)
        return Passing(None, None, choose=tensors.choose_passing)
    if kind.__name__ == "PyCapsule":  # it has been exported already
        return Passing(None, None)
    if issubclass(kind, np.bool_):
        return Passing(bool, bool, is_number=True)
    if issubclass(kind, numbers.Integral):
        return Passing(operator.index, operator.index, is_number=True)
    if issubclass(kind, numbers.Real):
        return Passing(float, float, is_number=True)
    if issubclass(kind, ctypes.c_void_p):
        return Passing(_address, _address)
    if issubclass(kind, np.ndarray):
        return Passing(_export_numpy, _export_numpy)
    if hasattr(kind, "__dlpack__"):
        return Passing(_export_for_stream, _export_to_write)
    return Passing(_refuse, _refuse)


class _Passings(dict[type, Passing]):
    def __missing__(self, kind: type) -> Passing:
        return self.setdefault(kind, _passing(kind))


PASSINGS = _Passings()
