"""Where things are, and how they are built and kept between runs."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK = ROOT / "build/peers"
CORES = len(os.sched_getaffinity(0))


class Failure(Exception):
    """A contestant could not be built or run, or gave a wrong result."""


def run(*command: object, timeout: float | None = None) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, check=False)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"not built in {timeout} s") from error
    if done.returncode:
        raise Failure(done.stderr.strip()[-600:] or f"{words[0]} gave status {done.returncode}")
    return done.stdout


@cache
def cpu() -> str:
    """The model and the features of this machine's processor."""
    lines = re.findall(r"^(?:model|flags|Features).*", Path("/proc/cpuinfo").read_text(), re.M)
    return "\n".join(sorted(set(lines)))


def cache_bytes(level: int | None = None) -> int:
    """The size of the data cache at that level, or of the last."""
    sizes = {
        int((index / "level").read_text()): int((index / "size").read_text().strip("K\n")) * 1024
        for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
        if (index / "type").read_text().strip() != "Instruction"
    }
    return sizes[level or max(sizes)]


def cached(name: str, key: object, make: Callable[[Path], object]) -> Path:
    """A folder that `make` has filled, now or in an earlier run with this key on this processor."""
    digest = hashlib.sha256(repr((key, cpu())).encode()).hexdigest()[:12]
    folder = WORK / "cache" / f"{name}-{digest}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        make(folder)
        (folder / "done").touch()
    return folder


def link(library: Path, *inputs: object) -> Path:
    run("gcc", "-shared", "-fPIC", "-o", library, *inputs)
    return library


def c_library(source: Path, *flags: str) -> Path:
    def make(folder: Path) -> None:
        link(folder / "library.so", source, *flags)

    return cached(source.stem, (source.read_text(), flags), make) / "library.so"
