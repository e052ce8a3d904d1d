from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")

class Caller:
    """Makes checked calls of one program's kernels. Many threads may use it at once."""

    def __init__(self, program: int, owner: object) -> None: ...
    def bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """Gives each parameter's argument, or None."""

    def run(
        self, kernel: int, args: tuple[Any, ...], keywords: dict[str, Any], gives_all: bool
    ) -> list[Any]:
        """Gives the result, if there is one, and then the parameters that are written, or all."""

    def leave_unset(self, name: str) -> None:
        """From now on this output does not start as zeros, where a call allocates it."""

    def lend(
        self, borrower: Callable[[int], _T], args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> _T:
        """Calls `borrower` with an ft_call that has these arguments."""
