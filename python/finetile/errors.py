"""The library's failures, as exceptions."""

from ._capi import decode, lib


class Error(Exception):
    """Its text is the library's message, which starts with the place if that is known."""

    status = "invalid"  # as ft_status_name gives it
    reason = ""  # the message without the place
    file: str | None = None
    line = 0
    column = 0


class InvalidError(Error, ValueError):
    """A bad argument, or malformed input."""


class IllegalError(Error):
    """A step would change what the kernel computes."""


class UnprovedError(Error):
    """A step could be shown neither legal nor illegal."""


_KINDS = {1: InvalidError, 3: IllegalError, 4: UnprovedError}  # by ft_status


def error_in(context: int) -> Error:
    """The latest failure in an ft_context."""
    status, place = lib.ft_error_status(context), lib.ft_error_place(context)
    error = _KINDS.get(status, Error)(decode(lib.ft_error_message(context)).rstrip("\n"))
    error.status = decode(lib.ft_status_name(status))
    error.reason = decode(lib.ft_error_reason(context))
    error.file, error.line, error.column = decode(place.file) or None, place.line, place.column
    return error


def invalid(reason: str) -> InvalidError:
    error = InvalidError(reason)
    error.reason = reason
    return error


def bad_argument(name: str, cause: BaseException) -> BaseException:
    if not isinstance(cause, Exception):
        return cause
    error = invalid(f"`{name}` cannot be passed: {cause}")
    error.__cause__ = cause
    return error
