"""Kernels written in Python. docs/python-kernels.md describes the language."""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, TypeVar, Unpack, overload

import numpy as np

from ._annotations import Var
from ._translate.entry import (
    Fixed,
    LargeInt,
    Translation,
    integer_parameters,
    open_parameters,
    translate,
)
from ._translate.scalars import LARGEST_SIZE
from ._translate.source import show_line
from .errors import Error, bad_argument, invalid
from .explanation import Explanation
from .kernel import AnySchedule, Kernel, Options, compile
from .program import Program, Unchanging

_F = TypeVar("_F")


class Result(np.ndarray[Any, Any]):
    """An array that a kernel returned. What is computed from it is a plain array."""

    def numpy(self) -> np.ndarray[Any, Any]:
        return self.view(np.ndarray)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array is self:
            return self
        return array[()] if return_scalar else array.view(np.ndarray)

    def __repr__(self) -> str:
        return repr(self.numpy())


def _python_function(function: object) -> FunctionType:
    plain = getattr(function, "_python_function", function)
    if not isinstance(plain, FunctionType):
        raise TypeError(f"expected a Python function, and this is a {type(function).__name__}")
    return plain


def inline(function: _F) -> _F:
    """Marks a function as a part of kernels. Any function that a kernel calls is inlined."""
    return function


def transform(function: Callable[..., Any], *, check_bounds: bool = True) -> Program:
    """The program of a function whose parameters all have types."""
    return translate(_python_function(function), checks=check_bounds).program


def program_of(function: Callable[..., Any]) -> Program:
    """Of a function, or of what holds a program, such as an `Optimized` or a `Kernel`."""
    program = getattr(function, "program", None)
    return program if isinstance(program, Program) else transform(function)


def _integer_key(name: str, value: Any) -> Any:
    return LargeInt if type(value) is int and abs(value) > LARGEST_SIZE else int


def _type_key(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    if type(value) is int:
        return _integer_key(name, value)
    if isinstance(value, np.generic) or type(value) in (bool, float):
        return type(value)
    if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
        return str(value.dtype).removeprefix("torch."), value.ndim
    if hasattr(type(value), "__dlpack__"):
        return _type_key(name, np.from_dlpack(value))
    if value is None or isinstance(value, str) or callable(value):
        return Fixed(value)
    cause = TypeError(f"a {type(value).__name__} is neither a number nor an array")
    raise bad_argument(name, cause)


def _annotation(name: str, key: Any) -> object:
    if not isinstance(key, tuple):
        return key
    return Var[tuple(f"{name}_{d}" for d in range(key[1])), key[0], "inout"]  # type: ignore[misc]


@functools.cache
def _has_own_arithmetic(kind: type) -> bool:
    """As a masked array or a matrix has."""
    names = "__array_ufunc__", "__mul__", "sum"
    return issubclass(kind, np.ndarray) and any(
        getattr(kind, name) is not getattr(np.ndarray, name) for name in names
    )


class _Version:
    """The kernel for one set of types, called as the Python function is."""

    def __init__(self, translation: Translation, kernel: Kernel, parameters: list[str]) -> None:
        self.kernel, self._is_tuple = kernel, translation.is_tuple
        self.is_stale = translation.outside.has_changed
        at = {p.name: k for k, p in enumerate(kernel.program.parameters)}
        names = translation.names
        self._blank = [None] * len(at)
        self._places = [(k, at[names[name]]) for k, name in enumerate(parameters) if name in names]
        self._returned = [(r.source, at.get(r.name, 0)) for r in translation.returned]
        self._parameters, self._tables = parameters, translation.outside.arrays()
        self._written = [k for k, at in self._places if kernel.program.parameters[at].is_written]

    def _check(self, args: tuple[Any, ...]) -> None:
        for k, value in enumerate(args):
            kind: type = type(value)
            if kind is not np.ndarray and _has_own_arithmetic(kind):
                cause = TypeError(f"a kernel would treat a {kind.__name__} as a plain array")
                raise bad_argument(self._parameters[k], cause)
        for k in self._written if self._tables else ():
            is_on_cpu = isinstance(args[k], np.ndarray) or getattr(args[k], "is_cpu", False)
            if is_on_cpu and any(np.may_share_memory(args[k], table) for table in self._tables):
                name = self._parameters[k]
                raise invalid(f"`{name}` is written, and the function also reads it as a global")

    def arguments(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """The kernel's, for those of the function."""
        arguments = self._blank.copy()
        for k, place in self._places:
            arguments[place] = args[k]
        return tuple(arguments)

    def __call__(self, args: tuple[Any, ...]) -> Any:
        self._check(args)
        try:
            values = self.kernel._run(self.arguments(args), {}, True)
        except Error as error:
            show_line(error)
            raise
        results = []
        for source, place in self._returned:
            value = values[place]
            if source == "number":
                value = value.item()
            elif source == "array" and type(value) is np.ndarray:
                value = value.view(Result)
            results.append(value)
        return tuple(results) if self._is_tuple else results[0] if results else None


class Optimized(Unchanging):
    """Made by `optimize`. It is called as the function is, which is its `__wrapped__`."""

    __qualname__: str

    def __init__(self, function: FunctionType, schedule: AnySchedule, options: Options) -> None:
        functools.update_wrapper(self, function)
        self._function, self._schedule = function, schedule
        self._checks = options.get("check_bounds", True)
        self._options: Options = {**options, "check_bounds": False}
        self._signature = inspect.signature(function, follow_wrapped=False)
        parameters = self._signature.parameters
        self._names = list(parameters)
        is_positional = all(p.kind < p.VAR_POSITIONAL for p in parameters.values())
        self._count = len(parameters) if is_positional else -1
        untyped, integers = open_parameters(function), integer_parameters(function)
        keyed = dict.fromkeys(untyped, _type_key) | dict.fromkeys(integers, _integer_key)
        self._open = [(n, self._names.index(n), key) for n, key in keyed.items() if n in parameters]
        self._versions: dict[Hashable, _Version] = {}
        self._lock = threading.RLock()
        if not untyped:
            self._compile((int,) * len(self._open))

    @property
    def _python_function(self) -> FunctionType:
        """A property, since `functools.wraps` would copy an attribute to a wrapper."""
        return self._function

    def _compile(self, keys: tuple[Hashable, ...]) -> _Version:
        with self._lock:
            if keys not in self._versions or self._versions[keys].is_stale():
                pairs = zip(self._open, keys, strict=True)
                types = {name: _annotation(name, key) for (name, *_), key in pairs}
                translation = translate(self._function, types, self._checks)
                kernel = compile(translation.program, self._schedule, **self._options)
                self._versions[keys] = _Version(translation, kernel, self._names)
            return self._versions[keys]

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[_Version, Any]:
        if keywords or len(args) != self._count:
            bound = self._signature.bind(*args, **keywords)
            bound.apply_defaults()
            args = tuple(bound.arguments.values())
        keys = tuple([key(name, args[k]) for name, k, key in self._open])
        version = self._versions.get(keys)
        return version if version and not version.is_stale() else self._compile(keys), args

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        version, args = self._bind(args, keywords)
        return version(args)

    def explain(self, /, *args: Any, **keywords: Any) -> Explanation:
        """As `Kernel.explain`, with all of the function's arguments or with none."""
        if not args and not keywords:
            return self.kernel.explain()
        version, args = self._bind(args, keywords)
        return version.kernel.explain(*version.arguments(args))

    def verify(self, /, *args: Any, **keywords: Any) -> None:
        """Raises unless the kernel agrees with its unscheduled loops on these arguments."""
        version, args = self._bind(args, keywords)
        version.kernel.verify(*version.arguments(args))

    @property
    def kernel(self) -> Kernel:
        """The kernel; if parameters lack types, the one that was compiled last."""
        if not self._versions:
            raise invalid(f"`{self._open[0][0]}` has no type, so a call must come first")
        return next(reversed(self._versions.values())).kernel

    @property
    def program(self) -> Program:
        return self.kernel.program

    @property
    def log(self) -> str:
        return self.kernel.log

    @property
    def text(self) -> str:
        return self.kernel.text

    def _repr_html_(self) -> str | None:
        return self.kernel._repr_html_() if self._versions else None

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return f"<finetile.Optimized {self.__qualname__}({', '.join(self._names)})>"


@overload
def optimize(
    function: Callable[..., Any],
    /,
    schedule: AnySchedule = None,
    *,
    schedule_callback: AnySchedule = None,
    **options: Unpack[Options],
) -> Optimized: ...
@overload
def optimize(
    *,
    schedule: AnySchedule = None,
    schedule_callback: AnySchedule = None,
    **options: Unpack[Options],
) -> Callable[[Callable[..., Any]], Optimized]: ...
def optimize(
    function: Callable[..., Any] | None = None,
    /,
    schedule: AnySchedule = None,
    *,
    schedule_callback: AnySchedule = None,
    **options: Unpack[Options],
) -> Any:
    """Compiles a Python function, or gives a decorator that does.

    The schedule, under either of its names, and the options are those of `compile`.
    """
    if schedule is not None and schedule_callback is not None:
        raise TypeError("optimize() takes `schedule` or `schedule_callback`, not both")
    steps = schedule_callback if schedule is None else schedule
    if function is None:
        return lambda function: Optimized(_python_function(function), steps, options)
    return Optimized(_python_function(function), steps, options)
