"""Schedules that are found by timing."""

import ctypes
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ._capi import (
    Progress,
    ShouldStop,
    decode,
    encode_optional,
    ft_tune_options,
    ft_tune_report,
    lib,
    text_list,
)
from ._context import Handle
from ._notebook import progress_bar
from .errors import Error, error_in
from .program import Path, Program, Source, as_program
from .schedule import FP, Steps, set_schedule


@dataclass(frozen=True)
class Tuning:
    script: str  # the winner, for the unscheduled program
    trials: int
    start_seconds: float  # for a call
    best_seconds: float


@contextmanager
def _noting_interrupts(noted: list[BaseException]) -> Iterator[None]:
    """An exception cannot cross the C code, so Ctrl-C is noted for when that has returned."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: noted.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _status(report: Any) -> str:
    best, start = report.best_seconds * 1e3, report.start_seconds * 1e3
    return f"{report.trials} trials in {report.elapsed:.0f} s: {best:.3g} ms, from {start:.3g} ms"


@dataclass(frozen=True)
class Tuned:
    """A search, which stands wherever a schedule does.

    `arguments` has the sizes, by name. Arrays that it leaves out are generated. `steps` is a
    callback that calls `Schedule.choose`, or a script to apply before the automatic search.
    """

    arguments: Mapping[str, Any]
    _: KW_ONLY
    budget: float = 60  # seconds
    steps: Path | Steps | None = None
    record: Path | None = None  # a file of trials, which is resumed from and added to
    max_trials: int = 0
    seed: int = 0
    libraries: Iterable[Path] = ()  # that define the kernel's outside functions
    progress: bool = True  # it shows only in a notebook

    def search(
        self,
        source: Source,
        *,
        fp: FP = FP.DEFAULT,
        cpu: str | None = None,
        threads: int = 0,
        device: str | None = None,
        gpu: str | None = None,
    ) -> Tuning:
        from .kernel import _fill

        fields = _fill(fp=fp, cpu=cpu, threads=threads, device=device, gpu=gpu)
        return self._search(as_program(source), fields)

    def _search(self, program: Program, fields: Any) -> Tuning:
        context = program._handle.context
        options = ft_tune_options(
            budget=self.budget,
            record=encode_optional(self.record),
            libraries=text_list(self.libraries),
            max_trials=self.max_trials,
            seed=self.seed,
        )
        for name in "fp", "cpu", "threads", "device", "gpu":
            setattr(options.compile, name, getattr(fields, name))
        stops: list[BaseException] = []
        show = progress_bar() if self.progress else None

        def after_trial(_: object, address: int) -> None:
            report = ft_tune_report.from_address(address)
            if show:
                show(report.elapsed / (self.budget or 60), _status(report))

        def should_stop(_: object = None) -> bool:
            # A refused step only rules a trial out.
            stops.extend(
                e for e in (callback.raised if callback else ()) if not isinstance(e, Error)
            )
            return bool(stops)

        def tune(call: int) -> Tuning:
            if lib.ft_call_generate(call, None):
                raise error_in(lib.ft_call_context(call))
            with _noting_interrupts(stops):
                address = lib.ft_tune(program._handle.address, call, ctypes.byref(options))
            if should_stop():
                lib.ft_tuning_free(address)
                raise stops[0]
            if not address and callback:
                raise callback.cause_of(error_in(context.address))
            tuning = Handle(context, address, lib.ft_tuning_free)
            report = ft_tune_report.from_address(lib.ft_tuning_report(tuning.address))
            script = decode(lib.ft_tuning_script(tuning.address))
            if show:
                show(1, _status(report))
            return Tuning(script, report.trials, report.start_seconds, report.best_seconds)

        with context:
            callback = set_schedule(options.compile, context, self.steps)
            options.should_stop, options.progress = ShouldStop(should_stop), Progress(after_trial)
            return program._caller.lend(tune, (), dict(self.arguments))
