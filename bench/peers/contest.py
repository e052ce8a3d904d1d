"""Checks contestants, and times them in turns.

Each has a process of its own, which is stopped while another is timed: idle threads spin, and would
slow each other. The processes are forked, so all read the same pages of input.
"""

import ctypes
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from .problem import Problem
from .tools import HERE, Failure, c_library

SAMPLE_SECONDS = 0.02
ROUNDS, LONG_ROUNDS = 11, 5  # the latter where a call takes over 0.1 s
TOLERANCE = 1e-4  # of the largest magnitude in the result
THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "HL_NUM_THREADS", "TVM_NUM_THREADS"]

Repeat = Callable[[int], object]  # makes so many calls


@dataclass
class Contestant:
    name: str
    bind: Callable[[list[np.ndarray]], Repeat]  # to the arrays; runs in the contestant's process
    computes: bool = True  # a probe of bandwidth has no result to check


@dataclass
class Result:
    ours: float  # median seconds
    peer: str  # the one against which we do worst
    ratios: dict[str, float]  # for each peer that ran, the median of its time over ours
    failures: dict[str, str]
    disturbance: float  # how many cores other programs kept busy meanwhile

    @property
    def ratio(self) -> float:
        return self.ratios[self.peer]


def c_calls(library: Path, symbol: str, words: list[int]) -> Repeat:
    repeat = ctypes.CDLL(str(c_library(HERE / "repeat.c", "-O2"))).repeat
    function = ctypes.CDLL(str(library))[symbol]
    arguments = (ctypes.c_int64 * 8)(*words)
    return lambda count: repeat(function, arguments, ctypes.c_int64(count))


def like_kernel(name: str, problem: Problem, library: Path, symbol: str = "") -> Contestant:
    """A function with the signature of the problem's own."""

    def bind(arrays: list[np.ndarray]) -> Repeat:
        words = problem.size_arguments + [data.ctypes.data for data in arrays]
        return c_calls(library, symbol or problem.name, words)

    return Contestant(name, bind)


def seconds_per_call(repeat: Repeat, count: int) -> float:
    start = time.perf_counter()
    repeat(count)
    return (time.perf_counter() - start) / count


class Track:
    """One problem's data, and the work of a contestant's process on it."""

    def __init__(self, problem: Problem, threads: int) -> None:
        self.problem, self.threads = problem, threads
        self.inputs = problem.make_inputs()
        self.expected = problem.expected(self.inputs)

    def check(self, output: np.ndarray) -> None:
        error = np.abs(output - self.expected).max()
        allowed = TOLERANCE * np.abs(self.expected).max() if output.dtype.kind == "f" else 0
        if not error <= allowed:
            raise Failure(f"wrong result: off by {error:.3g}, where {allowed:.3g} is allowed")

    def serve(self, contestant: Contestant, pipe: Connection) -> None:
        """Answers with None if the result is right, and then each request with a time."""
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(self.threads)))
        output = self.problem.arrays[-1].allocate()
        try:
            repeat = contestant.bind([*self.inputs, output])
            repeat(1)
            if contestant.computes:
                self.check(output)
        except Failure as failure:
            pipe.send(str(failure))
            return
        seconds = seconds_per_call(repeat, 1)
        pipe.send(None)
        while pipe.recv():
            count = int(SAMPLE_SECONDS / seconds) + 1
            if seconds < 0.1:
                repeat(count // 4 + 1)  # wakes the threads and warms the caches
            seconds = seconds_per_call(repeat, count)
            pipe.send(seconds)


class Worker:
    def __init__(self, track: Track, contestant: Contestant, cleanup: ExitStack) -> None:
        forking = multiprocessing.get_context("fork")
        self.pipe, far_end = forking.Pipe()
        self.process = forking.Process(target=track.serve, args=(contestant, far_end))
        self.process.start()
        cleanup.callback(self.process.join)
        cleanup.callback(self.process.kill)
        far_end.close()
        if complaint := self.answer():
            raise Failure(complaint)

    def answer(self) -> float | str | None:
        try:
            answer: float | str | None = self.pipe.recv()
        except EOFError as error:
            self.process.join()
            raise Failure(f"its process ended with status {self.process.exitcode}") from error
        self.signal(signal.SIGSTOP)
        return answer

    def signal(self, number: int) -> None:
        assert self.process.pid
        os.kill(self.process.pid, number)

    def sample(self) -> float:
        self.signal(signal.SIGCONT)
        self.pipe.send(True)
        return float(self.answer() or 0)


def seconds_of_others() -> float:
    """The processor time so far of all but this process and its finished children."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def race(problem: Problem, threads: int, ours: Contestant, peers: list[Contestant]) -> Result:
    """A peer that fails is left out and reported. A failure of ours, or of all, is raised."""
    track, failures = Track(problem, threads), {}
    start, others = time.monotonic(), seconds_of_others()
    with ExitStack() as cleanup:
        workers = {ours.name: Worker(track, ours, cleanup)}
        for peer in peers:
            try:
                workers[peer.name] = Worker(track, peer, cleanup)
            except Failure as failure:
                failures[peer.name] = str(failure)
        if len(workers) == 1:
            raise Failure(f"no peer ran: {failures}")
        times = take_turns(workers, ours.name)
    disturbance = (seconds_of_others() - others) / (time.monotonic() - start)
    our_times = times.pop(ours.name)
    ratios = {
        name: statistics.median(theirs / our for theirs, our in zip(t, our_times, strict=False))
        for name, t in times.items()
    }
    finishers = [name for name in times if len(times[name]) == len(our_times)]
    best = min(finishers, key=ratios.__getitem__)
    return Result(statistics.median(our_times), best, ratios, failures, disturbance)


def take_turns(workers: dict[str, Worker], ours: str) -> dict[str, list[float]]:
    """Each round times everyone once, and the next does so in the opposite order. From the third
    round, a peer drops out if at its best it took half as long again as another."""
    times: dict[str, list[float]] = {name: [] for name in workers}
    running = list(workers)
    for finished in range(1, ROUNDS + 1):
        for name in running:
            times[name].append(workers[name].sample())
        best = min(min(times[name]) for name in running if name != ours)
        if finished >= 2:
            running = [name for name in running if name == ours or min(times[name]) < 1.5 * best]
        if finished >= LONG_ROUNDS and best > 0.1:
            break
        running.reverse()
    return times
