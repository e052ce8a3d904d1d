"""Loads the extension, and with it LLVM, apart from any other LLVM in the process."""

import ctypes
import importlib
import os
import sys

from . import _passing  # noqa: F401  (the extension imports it, and NumPy must get the usual flags)

# One function of LLVM's C interface, and one that every copy with command-line options has.
_LLVM_SYMBOLS = ("LLVMContextCreate", "_ZN4llvm2cl6Option11addArgumentEv")


def _flags() -> int:
    """Ours is never global, or the next copy to be loaded would bind to it.

    It is bound to itself first only if another is global already, since that would also bypass a
    replacement for malloc.
    """
    process = ctypes.CDLL(None)
    has_rival = any(hasattr(process, name) for name in _LLVM_SYMBOLS)
    return os.RTLD_NOW | os.RTLD_LOCAL | (os.RTLD_DEEPBIND if has_rival else 0)


def _load() -> str:
    usual = sys.getdlopenflags()
    sys.setdlopenflags(_flags())
    try:
        return str(importlib.import_module("._native", __package__).__file__)
    finally:
        sys.setdlopenflags(usual)


EXTENSION = _load()
