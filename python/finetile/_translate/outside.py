"""What a translation read from outside its function, and so compiled in as constants.

Python reads a global at each use, so the kernel is right only while those values stay as they were.
"""

import sys
from collections.abc import Callable, Hashable
from functools import partial
from types import FunctionType, MethodType, ModuleType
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
    if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
        return value.dtype, repr(value.tolist())
    return id(value)


def _is_settled(value: Any) -> bool:
    """Whether it cannot change, or else was remembered whole when it was read."""
    if isinstance(value, list | tuple):
        return all(map(_is_settled, value))
    plain = float | int | str | np.generic | np.dtype | np.finfo | np.iinfo | type | range
    return value is None or isinstance(value, plain)


def _call(function: Callable[[], Any], _: None) -> Any:
    return function()


def _parts(function: FunctionType) -> tuple[Any, ...]:
    keywords = function.__kwdefaults__
    return function.__code__, function.__defaults__, keywords and tuple(keywords.values())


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

    def apply(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """Gives what a pure function does. Of a dict, say, it is remembered like a reading."""
        if _is_settled([*args, *keywords.values()]):
            return function(*args, **keywords)
        return self.read(_call, partial(function, *args, **keywords), None)

    def read_function(self, function: FunctionType) -> None:
        """Its code and its defaults can be replaced, as IPython does when it reloads."""
        self.read(lambda owner, _: _parts(owner), function, None)

    def arrays(self) -> list[Any]:
        """Those that were copied into the kernel."""
        return [r.value for r in self._readings.values() if isinstance(r.value, np.ndarray)]

    def has_changed(self) -> bool:
        for get, owner, key, old, may_change_inside, fingerprint in self._readings.values():
            try:
                value = get(owner, key)
            except (LookupError, AttributeError, ValueError):  # it has been deleted
                return True
            if (value is not old or may_change_inside) and _fingerprint(value) != fingerprint:
                return True
        return False
