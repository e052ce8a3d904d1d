"""Programs: kernels that are yet to be compiled."""

import ctypes
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._capi import decode, encode, encode_optional, ft_source_options, lib, text_list
from ._context import Context, Handle
from ._notebook import listings, without_includes
from ._types import DType, optional_dtype
from .errors import error_in

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: DType | None  # None for a pointer to a struct
    rank: int  # 0 for a scalar
    is_read: bool
    is_written: bool
    is_single: bool = False  # an array with no dimensions, which C declares as an array of one


class Unchanging:
    """A deep copy is the object itself, so a model that holds one can be copied."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Program(Unchanging):
    """Made by `parse`, a `Builder`, a `Schedule` or differentiation."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        # What `parse` was given: the source, if it needs no file or flag, and the keywords.
        self._recipe: tuple[str | None, dict[str, Any]] = None, {}
        self._returned: list[str] = []  # by a Python function: parameters, or "" for the result
        address = handle.address
        with handle.context:
            self.name = decode(lib.ft_program_name(address))
            count = lib.ft_program_param_count(address)
            self.parameters = tuple(_parameter(address, i) for i in range(count))
            self.result_dtype = optional_dtype(lib.ft_program_result_type(address))
            self._caller = _native.Caller(address, handle)

    @property
    def text(self) -> str:
        """The program as a C file."""
        with self._handle.context:
            return decode(self._handle.context.require(lib.ft_program_text(self._handle.address)))

    def _repr_html_(self) -> str:
        return listings({"Loops": without_includes(self.text)})

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as its source, or if that is not at hand as its `text`."""
        source, keywords = self._recipe
        return functools.partial(parse, source or self.text, self.name, **keywords), ()

    def __repr__(self) -> str:
        return f"<finetile.Program {self.name}({', '.join(p.name for p in self.parameters)})>"


Source = Program | Path | Callable[..., Any]


def _parameter(program: int, i: int) -> Parameter:
    rank = lib.ft_program_param_rank(program, i)
    return Parameter(
        decode(lib.ft_program_param_name(program, i)),
        optional_dtype(lib.ft_program_param_type(program, i)),
        rank,
        lib.ft_program_param_is_read(program, i),
        rank > 0 and lib.ft_program_param_is_written(program, i),
        lib.ft_program_param_is_single(program, i),
    )


def owning(context: Context, address: int | None) -> Program:
    return Program(Handle(context, address, lib.ft_program_free))


def names_file(source: Path, suffixes: tuple[str, ...]) -> bool:
    return not isinstance(source, str) or ("\n" not in source and source.endswith(suffixes))


def parse_in(context: Context, source: Path, **options: Any) -> Program:
    read = lib.ft_parse_file if names_file(source, (".c", ".h")) else lib.ft_parse
    with context as address:
        fields = ft_source_options(**options)
        return owning(context, read(address, encode(source), ctypes.byref(fields)))


def parse(
    source: Path,
    function: str | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[Path] | None = None,
    arguments: Iterable[str] | None = None,
    triple: str | None = None,
    cpu: str | None = None,
    outside: Mapping[str, Any] | None = None,
    pure: Iterable[str] = (),
) -> Program:
    """Reads C text, or a file: a path object, or a one-line string that ends in .c or .h.

    `arguments` are a C compiler's, such as "-fwrapv"; `triple` and `cpu` are the machine that the
    text is read for.

    `outside` gives ctypes functions for the kernel to call, and `pure` names those whose results
    depend on their arguments alone.
    """
    context = Context()
    pure_names = {pure} if isinstance(pure, str) else set(pure)
    with context as address:
        for name, callee in (outside or {}).items():
            context.kept.append(callee)
            if lib.ft_register_function(address, encode(name), callee, name in pure_names):
                raise error_in(address)
    program = parse_in(
        context,
        source,
        function=encode_optional(function),
        defines=text_list(f"{name}={value}" for name, value in (defines or {}).items()),
        include_dirs=text_list(include_dirs),
        arguments=text_list(arguments),
        triple=encode_optional(triple),
        cpu=encode_optional(cpu),
    )
    is_whole = not (names_file(source, (".c", ".h")) or include_dirs or arguments or triple or cpu)
    text = str(source) if is_whole else None
    macros = dict(defines or {}) if is_whole else None
    program._recipe = text, {"defines": macros, "outside": outside, "pure": pure_names}
    return program


def as_program(source: Source) -> Program:
    if callable(source):
        from .language import program_of  # which builds on this module

        return program_of(source)
    return source if isinstance(source, Program) else parse(source)
