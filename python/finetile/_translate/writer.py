"""The builder, with what a translation must keep track of."""

import ast
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from .._capi import encode
from ..builder import Array, Builder, Expr
from .outside import Outside

_C_WORDS = """auto bool case char const default do double enum extern false float goto inline int
    long register restrict short signed sizeof static struct switch true typedef union unsigned
    void volatile""".split()


class Unsupported(Exception):
    """Its text is the reason. It gets its place from the expression or statement that it leaves."""


class Retry(Exception):
    """The translation starts again, with a new lesson."""


@dataclass
class Lessons:
    """What earlier passes learned. A key names one place in one inlined call."""

    known: dict[Hashable, Any] = field(default_factory=dict)

    def get(self, *key: Hashable) -> Any:
        return self.known.get(key)

    def learn(self, value: object, *key: Hashable) -> None:
        if self.known.get(key) != value:
            self.known[key] = value
            raise Retry


def identifier(name: str) -> str:
    plain = re.sub(r"[^\w]", lambda match: f"u{ord(match[0]):x}", name, flags=re.ASCII)
    return f"{plain}_" if plain in _C_WORDS else plain


class Writer(Builder):
    def __init__(self, name: str, lessons: Lessons, checks: bool) -> None:
        super().__init__(identifier(name))
        self.lessons, self.checks = lessons, checks
        self.place = "", 0
        self.labels: list[str] = []  # for the statement that does the work of the Python one
        self.depth = 0  # of open loops and branches
        self.additions = self.writes = 0  # counts of statements, and of those that change arrays
        self.given: Expr | None = None  # the condition under which Python would get here
        self.outside = Outside()
        self.is_in_subscript = False  # with only sums and products on the way from there
        self.has_large_argument = False
        self.allocations: dict[Hashable, str] = {}  # the names of those that could be outputs
        self._conditionals: list[ast.expr] = []
        self._faults: dict[tuple[tuple[str, int], str], Array] = {}  # by place and reason
        self._are_faults_new = False
        self._parameter_names: set[str] = set()

    def _place(self) -> tuple[str, int] | None:
        return self.place

    def parameter_name(self, wanted: str) -> str:
        name = identifier(wanted)
        while name in self._parameter_names:
            name += "_"
        self._parameter_names.add(name)
        return name

    def spend_labels(self) -> None:
        for label in self.labels:
            self.label(label)
        self.labels = []

    @contextmanager
    def supposing(self, node: ast.expr, condition: Expr) -> Iterator[None]:
        """For the part of `a and b` or `a if c else b` that Python may skip."""
        outer = self.given
        self.given = condition if outer is None else outer & condition
        self._conditionals.append(node)
        yield
        self._conditionals.pop()
        self.given = outer

    def before_statement(self) -> None:
        """An expression that may be skipped, and that needs statements, must become an `if`."""
        if self._conditionals:
            self.lessons.learn(True, "branches", self._conditionals[0])
        self.additions += 1

    @contextmanager
    def inside(self, opener: str, *args: object) -> Iterator[Any]:
        self.before_statement()
        opened = self.call(opener, *args)
        self.depth += 1
        yield opened
        self.depth -= 1
        self.call("ft_build_end")

    def proves(self, condition: Expr) -> bool:
        return bool(self.call("ft_build_proves", self.given, condition))

    def demand(self, condition: Expr, reason: str) -> None:
        """A call fails here unless the condition holds."""
        if not self.proves(condition):
            self.additions += 1
            whole = condition if self.given is None else ~self.given | condition
            self.call("ft_build_check", whole, encode(reason))

    def check(self, condition: Expr, reason: str) -> None:
        """Likewise, for what the user may choose to vouch for."""
        if self.checks:
            self.demand(condition, reason)

    def check_later(self, condition: Expr, reason: str) -> None:
        """The call fails after the loops, since a loop that may end it cannot have vectors."""
        if self.proves(condition):
            return
        key = self.place, reason
        if key not in self._faults:
            self.lessons.learn((*self._faults, key), "faults")
        self.before_statement()
        self._faults[key][()] = self._faults[key][()] | (~condition).astype("int32")
        self._are_faults_new = True

    def limit_sizes(self, names: frozenset[str], most: int) -> None:
        """A call fails at once if one of these parameters is larger."""
        looser = [name for name in names if (self.lessons.get("limit", name) or most + 1) > most]
        for name in looser:
            self.lessons.known["limit", name] = most
        if looser:
            raise Retry

    def declare_faults(self) -> None:
        for key in self.lessons.get("faults") or ():
            self._faults[key] = self.local("fault", "int32")
            self._faults[key][()] = 0

    def report_faults(self) -> None:
        """Inside a loop, a fault may have been noted by a later line in an earlier trip."""
        if not self._are_faults_new and not self.depth:
            return
        here = self.place
        for (place, reason), fault in self._faults.items():
            self.place = place
            self.demand(fault[()] == 0, reason)
        self.place = here
        self._are_faults_new &= self.depth > 0


def refuse(reason: str) -> NoReturn:
    raise Unsupported(reason)
