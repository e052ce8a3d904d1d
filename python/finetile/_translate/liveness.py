"""Which variables carry a value out of a branch, or from one trip of a loop to what follows.

Only those need memory. Any other name just stands for its value, so it ties no trips together.
"""

import ast
from collections.abc import Sequence

Names = frozenset[str]


def _names(node: ast.AST, context: type[ast.expr_context]) -> Names:
    found = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return frozenset(n.id for n in found if isinstance(n.ctx, context))


def assigned(node: ast.AST) -> Names:
    return _names(node, ast.Store)


def _read(node: ast.AST) -> Names:
    return _names(node, ast.Load)


class Liveness:
    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.carried: dict[ast.stmt, Names] = {}  # for each `if`, `for` and `while`
        self._before_all(body, frozenset(), frozenset())

    # These give the names that may be read before they are assigned. `at_jump` has those of the
    # places that `break` and `continue` lead to.

    def _before_all(self, body: Sequence[ast.stmt], after: Names, at_jump: Names) -> Names:
        for statement in reversed(body):
            after = self._before(statement, after, at_jump)
        return after

    def _before(self, s: ast.stmt, after: Names, at_jump: Names) -> Names:
        match s:
            case ast.If():
                self.carried[s] = assigned(s) & after
                branches = (self._before_all(body, after, at_jump) for body in (s.body, s.orelse))
                return _read(s.test).union(*branches)
            case ast.For():
                return _read(s.iter) | self._before_trip(s, after, assigned(s.target))
            case ast.While():
                return self._before_trip(s, after | _read(s.test), frozenset())
            case ast.Break() | ast.Continue():
                return at_jump
            case ast.Return() | ast.Raise():
                return _read(s)
            case ast.AugAssign() | ast.AnnAssign(value=None):
                return after | _read(s) | assigned(s)
        return after - assigned(s) | _read(s)

    def _before_trip(self, loop: ast.For | ast.While, live: Names, targets: Names) -> Names:
        while (more := live | self._before_all(loop.body, live, live) - targets) != live:
            live = more
        self.carried[loop] = assigned(loop) & live
        return live


def totals(loop: ast.stmt) -> list[str]:
    """The variables that the loop only adds to or subtracts from, if it cannot return."""
    nodes = list(ast.walk(loop))
    if any(isinstance(node, ast.Return) for node in nodes):
        return []
    updates = [n for n in nodes if isinstance(n, ast.AugAssign)]
    targets = {n.target for n in updates if isinstance(n.op, ast.Add | ast.Sub)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return sorted({n.id for n in names} - {n.id for n in names if n not in targets})
