"""The CUDA stream on which a thread's kernels run."""

from collections.abc import Iterator
from contextlib import contextmanager

from ._capi import lib


@contextmanager
def on_stream(stream: int) -> Iterator[None]:
    """Inside it, this thread's calls run on the CUDA stream with that address."""
    before = lib.ft_cuda_stream()
    lib.ft_set_cuda_stream(stream)
    try:
        yield
    finally:
        lib.ft_set_cuda_stream(before)
