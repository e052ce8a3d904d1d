"""Kernels: programs that have been compiled."""

import ctypes
import os
import sys
from collections.abc import Iterable
from typing import Any, NoReturn, TypedDict, Unpack

from ._capi import decode, encode_optional, ft_options, lib
from ._context import Handle
from ._notebook import listings, without_includes
from .errors import Error, error_in, invalid
from .explanation import Explanation, explain
from .program import Path, Program, Source, Unchanging, as_program, parse
from .schedule import FP, Steps, set_schedule
from .tuning import Tuned

AnySchedule = Path | Steps | Tuned | None
_DEVICES = "cpu", "cuda", "emulator"  # by ft_device


class Options(TypedDict, total=False):
    """Those of ft_options, with the same meanings."""

    fp: FP
    check_bounds: bool
    specialize: Iterable[str]
    cpu: str
    threads: int
    device: str  # "cpu", "cuda" or "emulator"
    gpu: str
    cache_folder: Path
    verbose: int


def device_of(device: str | None, gpu: str | None) -> str:
    name = str(device or ("cuda" if gpu else "cpu")).lower()
    if name not in _DEVICES:
        raise invalid(f"the device is {name!r}, and must be one of: {', '.join(_DEVICES)}")
    return name


def _fill(
    fp: FP = FP.DEFAULT,
    check_bounds: bool = False,
    specialize: Iterable[str] = (),
    cpu: str | None = None,
    threads: int = 0,
    device: str | None = None,
    gpu: str | None = None,
    cache_folder: Path | None = None,
    verbose: int = 0,
) -> Any:
    names = specialize if isinstance(specialize, str) else ",".join(specialize)
    return ft_options(
        fp=fp,
        check_bounds=check_bounds,
        specialize=encode_optional(names or None),
        cpu=encode_optional(cpu),
        threads=threads,
        device=_DEVICES.index(device_of(device, gpu)),
        gpu=encode_optional(gpu),
        cache_folder=encode_optional(cache_folder),
        verbose=verbose,
    )


def one_or_all(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


class Kernel(Unchanging):
    """Made by `compile`. Many threads may call it at once."""

    def __init__(self, program: Program, schedule: Path | Steps | None, options: Any) -> None:
        self.program, self._caller = program, program._caller
        self.device = _DEVICES[options.device]
        context = program._handle.context
        with context:
            self._callback = set_schedule(options, context, schedule)
            address = lib.ft_compile(program._handle.address, ctypes.byref(options))
            if not address and self._callback:
                raise self._callback.cause_of(error_in(context.address))
            self._handle = Handle(context, address, lib.ft_kernel_free)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        """Runs it, and gives its result and the arrays that it writes: one, a tuple, or None.

        Arguments are in the order of the C function, or named. The sizes of the inputs may be left
        out, and so may outputs, which then start as zeros.
        """
        if self.device == "cuda" and "torch" in sys.modules:
            from ._torch import cuda

            given = self._caller.bind(args, keywords)
            if (card := cuda.card_of(given)) is not None:
                return one_or_all(cuda.call(self, given, card))
        try:  # this repeats _run, since another frame would add a tenth to a small call
            outputs = self._caller.run(self._handle.address, args, keywords, False)
        except Error as error:
            self._raise(error)
        return outputs[0] if len(outputs) == 1 else one_or_all(outputs)

    def _run(self, args: tuple[Any, ...], keywords: dict[str, Any], gives_all: bool) -> list[Any]:
        try:
            return self._caller.run(self._handle.address, args, keywords, gives_all)
        except Error as error:
            self._raise(error)

    def _raise(self, error: Error) -> NoReturn:
        if self._callback and self._callback.raised:  # as it specialized
            raise self._callback.cause_of(error) from None
        raise error

    def verify(self, /, *args: Any, **keywords: Any) -> None:
        """Raises unless it agrees with the unscheduled loops. Missing inputs are generated."""

        def compare(call: int) -> None:
            kernel = self._handle.address
            if lib.ft_call_generate(call, None) or lib.ft_call_verify(call, kernel, None):
                raise error_in(lib.ft_call_context(call))

        with self._handle.context:
            self._caller.lend(compare, args, keywords)

    def explain(self, /, *args: Any, **keywords: Any) -> Explanation:
        """Where its time goes. It is timed only with arguments; missing arrays are generated."""

        def timed(call: int) -> Explanation:
            if lib.ft_call_generate(call, None):
                raise error_in(lib.ft_call_context(call))
            return explain(self._handle, call)

        with self._handle.context:
            if args or keywords:
                return self._caller.lend(timed, args, keywords)
            return explain(self._handle, None)

    @property
    def log(self) -> str:
        """The steps that scheduled it, as a script."""
        with self._handle.context:
            return decode(lib.ft_kernel_log(self._handle.address))

    @property
    def text(self) -> str:
        """The scheduled program, as C."""
        handle = self._handle
        with handle.context:
            scheduled = lib.ft_kernel_program(handle.address)
            return decode(handle.context.require(lib.ft_program_text(scheduled)))

    @property
    def was_cached(self) -> bool:
        return lib.ft_kernel_was_cached(self._handle.address)

    def __repr__(self) -> str:
        return repr(self.program).replace("Program", "Kernel", 1)

    def _repr_html_(self) -> str:
        return listings({"Loops": without_includes(self.text), "Script": self.log})


def compile(
    source: Source,
    schedule: AnySchedule = None,
    *,
    function: str | None = None,
    **options: Unpack[Options],
) -> Kernel:
    """Compiles C text or a file, a Python function or a program. `function` picks one of several.

    The schedule is a callback that takes a `Schedule`, a script's text or file, "auto", or `Tuned`.
    """
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        known = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"compile() has no option {unknown[0]!r}; there are: function, {known}")
    is_text = isinstance(source, str | os.PathLike)
    program = parse(source, function) if is_text else as_program(source)  # type: ignore[arg-type]
    if function not in (None, program.name):
        raise TypeError(f"the program is {program.name!r}, not {function!r}")
    fields = _fill(**options)
    if isinstance(schedule, Tuned):
        schedule = schedule._search(program, fields).script
    return Kernel(program, schedule, fields)
