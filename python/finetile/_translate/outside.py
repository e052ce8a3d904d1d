"""What a translation read from outside its function, and so compiled in as constants.

Python reads a global at each use, so the kernel is right only while those values stay as they were.
"""

import sys
from collections.abc import Callable, Hashable
from types import MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

Getter = Callable[[Any, Any], Any]


def _fingerprint(value: Any) -> object:
    """Equal for two values if they would be translated alike, while both are alive."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), *map(_fingerprint, value)
    if isinstance(value, float | int | str | np.generic | np.dtype):
        return type(value), repr(value)  # unlike ==, this tells 0.0 from -0.0
    if isinstance(value, MethodType):
        return id(value.__self__), id(value.__func__)
    return id(value)


def _is_library(value: Any) -> bool:
    """Whether it is a module whose contents nobody changes."""
    package = value.__name__.partition(".")[0] if isinstance(value, ModuleType) else ""
    return package in ("numpy", "finetile", "torch") or package in sys.stdlib_module_names


class _Reading(NamedTuple):
    get: Getter
    owner: Any
    key: Any
    value: Any
    may_change_inside: bool
    fingerprint: object


class Outside:
    def __init__(self) -> None:
        self._readings: dict[Hashable, _Reading] = {}

    def read(self, get: Getter, owner: Any, key: Any) -> Any:
        """Gives `get(owner, key)`, and remembers it."""
        value = get(owner, key)
        if not _is_library(owner) and not _is_library(value):
            is_holder = isinstance(value, np.ndarray | list | tuple)
            reading = _Reading(get, owner, key, value, is_holder, _fingerprint(value))
            self._readings[id(owner), repr(key)] = reading
        return value

    def has_changed(self) -> bool:
        for get, owner, key, old, may_change_inside, fingerprint in self._readings.values():
            try:
                value = get(owner, key)
            except (LookupError, AttributeError, ValueError):  # it has been deleted
                return True
            if (value is not old or may_change_inside) and _fingerprint(value) != fingerprint:
                return True
        return False
