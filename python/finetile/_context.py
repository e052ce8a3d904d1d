"""The lives of the library's objects.

One thread uses a context at a time, and the collector may drop an object on any thread, even in the
middle of a callback. So an object is freed only when nobody is inside its context.
"""

import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

from ._capi import Printer, decode, lib
from .errors import error_in


class Context:
    """An ft_context. `with` takes it for this thread, and gives its address."""

    def __init__(self) -> None:
        self.address: int = lib.ft_context_new()
        if not self.address:
            raise MemoryError
        self._lock = threading.RLock()
        self._depth = 0
        self._dropped: list[tuple[Callable[[int], None], int]] = []
        self._warnings: list[bytes] = []
        keep = self._warnings.append
        self.kept: list[object] = [Printer(lambda _, text: keep(text))]  # what C points to
        lib.ft_context_on_warning(self.address, self.kept[0], None)
        weakref.finalize(self, lib.ft_context_free, self.address).atexit = False

    def __enter__(self) -> int:
        self._lock.acquire()
        self._depth += 1
        return self.address

    def __exit__(self, *exception: object) -> None:
        self._leave()
        while self._warnings:
            warnings.warn(decode(self._warnings.pop(0)).rstrip(), RuntimeWarning, stacklevel=3)

    def _leave(self) -> None:
        try:
            while self._depth == 1 and self._dropped:
                free, address = self._dropped.pop(0)
                free(address)
        finally:
            self._depth -= 1
            self._lock.release()

    def drop(self, free: Callable[[int], None], address: int) -> None:
        self._dropped.append((free, address))
        if self._lock.acquire(blocking=False):
            self._depth += 1
            self._leave()

    def require(self, result: Any) -> Any:
        """Raises the context's failure if the result is null."""
        if result is None:
            raise error_in(self.address)
        return result


class Handle:
    """An object in a context. Either it is freed with this handle, or `owner` owns it."""

    def __init__(
        self,
        context: Context,
        address: int | None,
        free: Callable[[int], None] | None = None,
        owner: "Handle | None" = None,
    ) -> None:
        self.context = context
        self.address: int = context.require(address)
        self._owner = owner
        if free:
            weakref.finalize(self, context.drop, free, self.address).atexit = False
