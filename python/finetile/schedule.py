"""Schedules. Their steps come from the library's table, so each new one is here at once."""

import ctypes
import enum
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ._capi import (
    ScheduleFunction,
    decode,
    encode,
    ft_schedule_options,
    integer_list,
    lib,
    text_list,
)
from ._context import Context, Handle
from ._notebook import listings, without_includes
from .errors import Error, error_in, invalid
from .program import Path, Program, Source, as_program, names_file, owning

_MAX_RESULTS = 1024


class FP(enum.IntFlag):
    """Each flag takes a freedom away from floating-point arithmetic, but RECIPROCALS gives one."""

    DEFAULT = 0
    NO_FMA = 1
    NO_REASSOCIATE = 2
    EXACT_MATH = 4
    STRICT = 7
    RECIPROCALS = 8


def _spell(value: object) -> str:
    """An argument as a script has it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping):
        return '"' + " ".join(f"{name}={size}" for name, size in value.items()) + '"'
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_spell, value))}]"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _spell_keywords(keywords: Mapping[str, object]) -> list[str]:
    return [f"{key}={_spell(value)}" for key, value in keywords.items() if value is not None]


def auto(sizes: Mapping[str, int] | None = None, *, threads: int | None = None) -> str:
    """The automatic schedule, as a script. `sizes` are typical values, which affect speed only."""
    arguments = _spell_keywords({"sizes": sizes or None, "threads": threads})
    return f"auto_schedule({', '.join(arguments)})\n"


def read_script(context: int, script: Path) -> tuple[bytes, bytes | None]:
    """The text of a script, and the name of its file."""
    if not names_file(script, (".sched",)):
        return encode(auto() if script == "auto" else script), None
    text = lib.ft_read_script(context, encode(script))
    if text is None:
        raise error_in(context)
    return text, encode(script)


class Schedule:
    """A program, and the steps that have been applied to it.

    Each step of a script is a method, with the same arguments: `outer, inner = s.split("Li", 32)`.
    It returns None, a selector or a tuple of them. A refused step raises, and changes nothing.
    """

    def __init__(self, source: Source, *, fp: FP = FP.DEFAULT, threads: int = 0) -> None:
        program = as_program(source)._handle
        options = ft_schedule_options(fp=fp, threads=threads)
        with program.context:
            address = lib.ft_schedule_new(program.address, ctypes.byref(options))
            self._handle: Handle | None = Handle(program.context, address, lib.ft_schedule_free)

    @contextmanager
    def _open(self) -> Iterator[int]:
        """Gives the ft_schedule. A refusal sticks in it until the next use."""
        if not self._handle:
            raise invalid("a callback's schedule cannot be used after the callback")
        address = self._handle.address
        with self._handle.context:
            lib.ft_schedule_clear(address)
            yield address
            if lib.ft_schedule_status(address):
                lib.ft_schedule_program(address)  # makes the refusal the context's error
                raise error_in(lib.ft_schedule_context(address))

    def step(self, name: str, /, *args: object, **keywords: object) -> Any:
        """Applies the step of that name."""
        spelled = [_spell(value) for value in args] + _spell_keywords(keywords)
        results = (ctypes.c_char_p * _MAX_RESULTS)()
        with self._open() as s:
            count = lib.ft_apply_step(
                s, encode(name), text_list(spelled), len(spelled), results, _MAX_RESULTS
            )
            made = tuple(decode(result) or None for result in results[: max(count, 0)])
        if count > 1 or lib.ft_step_has_more_results(lib.ft_step_named(encode(name))):
            return made
        return made[0] if made else None

    def __getattr__(self, name: str) -> Callable[..., Any]:
        row = lib.ft_step_named(encode(name))
        if not row:
            raise AttributeError(f"there is no step `{name}`", name=name, obj=self)

        def apply(*args: object, **keywords: object) -> Any:
            return self.step(name, *args, **keywords)

        apply.__name__, apply.__doc__ = name, decode(lib.ft_step_help(row))
        return apply

    def _repr_html_(self) -> str:
        return listings({"Loops": without_includes(self.text), "Script": self.log})

    def __dir__(self) -> list[str]:
        rows = itertools.takewhile(bool, map(lib.ft_step_at, itertools.count()))
        return [*super().__dir__(), *(decode(lib.ft_step_name(row)) for row in rows)]

    def apply(self, script: Path) -> None:
        """Applies a script, or a .sched file: all of it, or nothing."""
        with self.transaction(), self._open() as s:
            lib.ft_apply_script(s, *read_script(lib.ft_schedule_context(s), script))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """If an exception leaves the `with`, its steps are undone."""
        with self._open() as s:
            lib.ft_schedule_begin(s)
            try:
                yield
            except BaseException:
                lib.ft_schedule_abort(s)
                raise
            lib.ft_schedule_clear(s)
            lib.ft_schedule_commit(s)

    def find(self, selector: str) -> list[str]:
        """A selector for each statement that matches, in source order."""
        with self._open() as s:
            count = lib.ft_schedule_find_all(s, encode(selector), None, 0)
            if count < 0:
                raise error_in(lib.ft_schedule_context(s))
            matches = (ctypes.c_char_p * count)()
            lib.ft_schedule_find_all(s, encode(selector), matches, count)
            return [decode(match) for match in matches]

    def choose(self, name: str, values: Iterable[int]) -> int:
        """Leaves a choice to the tuner. Outside tuning, it is the first value."""
        choices = integer_list(values)
        with self._open() as s:
            return lib.ft_choose(s, encode(name), choices, len(choices))

    @property
    def log(self) -> str:
        """The steps so far, as a script."""
        with self._open() as s:
            return decode(lib.ft_schedule_log(s))

    @property
    def text(self) -> str:
        """The program as it stands, as C."""
        with self._open() as s:
            return decode(lib.ft_schedule_text(s))

    @property
    def program(self) -> Program:
        """The program as it stands."""
        with self._open() as s:
            if not self._handle or self._handle.context.address != lib.ft_schedule_context(s):
                raise invalid("this callback's program cannot be kept; keep its log")
            return owning(self._handle.context, lib.ft_schedule_program(s))


Steps = Callable[[Schedule], object]


class Callback:
    """Python steps as the C API takes them. What they raise is kept, and refuses the schedule."""

    def __init__(self, steps: Steps, context: Context) -> None:
        raised: list[BaseException] = []

        def run(address: int, _: object) -> None:
            # A kernel that specializes schedules each version in a context of its own, which no
            # other thread sees. A new one then stands in for it, as the lock.
            is_ours = lib.ft_schedule_context(address) == context.address
            schedule = Schedule.__new__(Schedule)
            schedule._handle = Handle(context if is_ours else Context(), address)
            try:
                steps(schedule)
                lib.ft_schedule_clear(address)
            except BaseException as exception:
                raised[:] = [exception]
                lib.ft_apply_step(address, b"an exception in the callback", None, 0, None, 0)
            schedule._handle = None

        self.raised = raised
        self.function = ScheduleFunction(run)

    def cause_of(self, error: Error) -> BaseException:
        return self.raised.pop() if self.raised else error


def set_schedule(options: Any, context: Context, schedule: Path | Steps | None) -> Callback | None:
    """Fills in an ft_options. The result must live as long as C may call it."""
    if callable(schedule):
        callback = Callback(schedule, context)
        options.schedule = callback.function
        return callback
    if schedule is not None:
        options.script, options.script_name = read_script(context.address, schedule)
    return None
