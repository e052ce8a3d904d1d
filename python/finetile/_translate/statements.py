"""Python's statements, and calls of the user's functions, which are inlined."""

import ast
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from .._capi import encode
from ..builder import Array
from .arithmetic import check_estimate, is_large_term
from .expressions import OPERATORS, Cell, Expressions, Scope
from .functions import trips_of
from .liveness import Liveness, assigned, totals
from .scalars import (
    FLOAT,
    INDEX,
    INT,
    LARGEST,
    LARGEST_COUNT,
    Scalar,
    describe,
    expr_of,
    is_number,
    kind_of,
    lasting,
    most_of,
    primitive,
    snapshot,
)
from .source import definition_of
from .tensors import ListItems, Tensor, View, as_number, assign, counting, settled
from .writer import Writer, identifier, refuse

_DEEPEST_CALL = 24
_LONGEST_UNROLLED = 256


def _words(node: ast.expr | None, otherwise: str) -> str:
    """The message of an `assert` or a `raise`, as it is written."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    return ast.unparse(node) if node else otherwise


class Statements(Expressions):
    """Translates one call. A method that gives a bool says whether what follows can be reached."""

    def __init__(self, w: Writer, scope: Scope, calls: int = 0) -> None:
        super().__init__(w, scope)
        self._calls, self._depth = calls, w.depth
        self._carried = Liveness(scope.definition.body).carried
        self._cells: dict[str, Cell | None] = {}  # None if it holds what cannot be in a cell
        self._loops: list[list[ast.stmt] | None] = []  # the jumps in each; None if it is unrolled
        self._estimates: dict[str, Array | None] = {}  # see _estimating
        self._result: Any = None
        self._result_cells: list[Cell] = []

    def run(self) -> None:
        if self._run_all(self.scope.definition.body):
            with self.at(self.scope.definition.node):
                self.leave(None)

    def _run_all(self, body: Sequence[ast.stmt]) -> bool:
        return all(map(self._run_labelled, body))

    def _run_labelled(self, s: ast.stmt) -> bool:
        with self.at(s):
            labels = self._directed(s, "label")
            self.w.labels = labels
            goes_on = self._run(s, labels)
            self.w.labels = []
            if goes_on and not self._calls and not self.w.depth:
                self.w.report_faults()
            return goes_on

    def _directed(self, s: ast.stmt, kind: str) -> list[str]:
        directives = self.scope.definition.directives.get(s, [])
        return [word for d in directives if d.kind == kind for word in d.words]

    def _run(self, s: ast.stmt, labels: list[str]) -> bool:
        w = self.w
        match s:
            case ast.Assign():
                self._assign(s.targets, s.value)
            case ast.AnnAssign(value=ast.expr() as value):
                self._assign([s.target], value)
            case ast.AugAssign():
                self._update(s)
            case ast.Expr():
                self.value(s.value)
            case ast.Pass() | ast.AnnAssign():
                pass
            case ast.Assert():
                return self._assert(s)
            case ast.Raise():
                w.before_statement()
                w.demand(w.expr(False), _words(s.exc, "an exception is raised"))
                return self._stop_after_failure()
            case ast.Return():
                self.leave(s.value and self.value(s.value, "result"))
                return False
            case ast.Break() | ast.Continue():
                jumps = self._loops[-1]
                if jumps is None:
                    refuse("a loop over a tuple is unrolled, and cannot have `break` or `continue`")
                jumps.append(s)
                w.call("ft_build_break" if isinstance(s, ast.Break) else "ft_build_continue")
                return False
            case ast.For(orelse=[_, *_]) | ast.While(orelse=[_, *_]):
                refuse("`else` after a loop is not supported")
            case ast.If():
                return self._if(s, labels)
            case ast.For():
                return self._for(s, labels)
            case ast.While():
                return self._while(s, labels)
            case _:
                refuse(f"this kind of statement ({type(s).__name__}) is not supported")
        return True

    def _stop_after_failure(self) -> bool:
        if not self.w.depth:
            refuse("this fails in every call")
        return False

    def _assert(self, s: ast.Assert) -> bool:
        """Each part of an `and` is tested apart, so that it can be tested before a loop."""
        is_and = isinstance(s.test, ast.BoolOp) and isinstance(s.test.op, ast.And)
        for part in s.test.values if is_and else [s.test]:  # type: ignore[attr-defined]
            test = self.condition(part)
            reason = _words(s.msg, f"the assertion `{ast.unparse(s.test)}` is false")
            self.w.demand(test.expr if isinstance(test, Scalar) else self.w.expr(test), reason)
            if test is False:
                return self._stop_after_failure()
        return True

    # ---- Assignments ----

    def _operand(self, node: ast.expr, name: str = "t") -> Any:
        """The statement's labels go to a call that is all of its value, and otherwise wait."""
        labels = self.w.labels
        if isinstance(node, ast.Call):
            return self.value(node, name)
        self.w.labels = []
        value = self.value(node, name)
        self.w.labels = labels
        return value

    def _assign(self, targets: Sequence[ast.expr], node: ast.expr) -> None:
        value = self._operand(node, getattr(targets[0], "id", "t"))
        has_call = any(isinstance(part, ast.Call) for part in ast.walk(targets[0]))
        if len(targets) > 1 or has_call or isinstance(value, tuple):
            value = settled(self.w, value)
        for target in targets:
            self._store(target, value)

    def _store(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name():
                self.bind(target.id, value, target)
            case ast.Subscript():
                assign(self.w, self._target(target), value, is_labelled=True)
            case ast.Tuple() | ast.List():
                items = self.items(value)
                if len(items) != len(target.elts):
                    refuse(f"there are {len(items)} values for {len(target.elts)} targets")
                for part, item in zip(target.elts, settled(self.w, tuple(items)), strict=True):
                    self._store(part, item)
            case _:
                refuse("a kernel assigns only to variables and to arrays")

    def _target(self, node: ast.Subscript) -> View:
        owner, key = self.owner_and_key(node)
        if not isinstance(owner, Tensor):
            refuse(f"{describe(owner)} cannot be changed; only an array can")
        return self.part(owner, key)

    def bind(self, name: str, value: Any, site: ast.AST) -> None:
        w = self.w
        if name in self._cells:
            cell = self._cells[name]
            if not cell or not is_number(value):
                refuse(
                    f"`{name}` is used after this branch or trip, so it can only be a number; to "
                    f"change an array, make it beforehand and assign to `{name}[...]`"
                )
            cell.store(w, value, is_labelled=True)
            value = cell
        elif w.labels and isinstance(value, Scalar):
            value = snapshot(w, value, name, is_labelled=True)
        self.scope.variables[name] = settled(w, value, name, (self.scope.path, site))

    def _update(self, s: ast.AugAssign) -> None:
        w, labels, target = self.w, self.w.labels, s.target
        w.labels = []
        if isinstance(target, ast.Name):
            place = self.scope.look_up(w.outside, target.id)
        elif isinstance(target, ast.Subscript):
            place = self._target(target)
        else:
            refuse("a kernel assigns only to variables and to arrays")
        if isinstance(place, ListItems):
            refuse("a list cannot be changed; only an array can")
        old, operand = self.values([s.value], [as_number(w, place)])
        value = self._updated(s, old, operand)
        w.labels = labels
        if not isinstance(place, View):
            self._store(target, value)
            return
        if place.shape and not np.can_cast(value.dtype, place.dtype, "same_kind"):
            name = OPERATORS[type(s.op)][1].__name__
            refuse(f"NumPy does not `{name}` in place from {value.dtype} to {place.dtype}")
        assign(w, place, value, is_labelled=True)

    def _updated(self, s: ast.AugAssign, old: Any, term: Any) -> Any:
        w, name = self.w, getattr(s.target, "id", "")
        kinds = [kind_of(x) for x in (old, term) if is_number(x)]
        are_ints = [k.is_weak and k.dtype == INT and not k.alternatives for k in kinds]
        if name not in self._estimates or are_ints != [True, True]:
            return self.operate(s.op, old, term)
        if is_large_term(term) or most_of(old) > LARGEST_COUNT:
            w.lessons.learn(True, "estimated", self.scope.path, name)
        op = "add" if isinstance(s.op, ast.Add) else "sub"
        if (estimate := self._estimates[name]) is not None:
            term = lasting(w, term)
            estimate[()] = w.op(op, estimate[()], expr_of(w, term, FLOAT))
        total = primitive(w, op, INDEX, old, term)
        return total if estimate is None else replace(total, most=LARGEST)

    # ---- Branches and loops ----

    @contextmanager
    def _estimating(self, loop: ast.For) -> Iterator[None]:
        """To test each step of a total for overflow would keep schedules from reordering it.

        So a Python integer that the outermost loop only adds to is added up as a float too, and
        that is tested afterwards.
        """
        w, variables = self.w, dict(self.scope.variables)
        names = totals(loop) if w.checks and not self._loops else []
        names = [name for name in names if isinstance(variables.get(name), Cell)]
        for name in names:
            self._estimates[name] = None
            if w.lessons.get("estimated", self.scope.path, name):
                self._estimates[name] = estimate = w.local(identifier(f"{name}_estimate"), FLOAT)
                estimate[()] = expr_of(w, variables[name].load(), FLOAT)
        yield
        for name in names:
            if (last := self._estimates.pop(name)) is not None:
                check_estimate(w, last[()], variables[name].load())

    @contextmanager
    def _carrying(self, s: ast.stmt) -> Iterator[Callable[[], dict[str, Any]]]:
        """Keeps in cells the variables that outlive a part of `s`.

        It gives a function that starts a part afresh, and returns that part's variables. Those that
        the last part leaves in `scope.variables` are the ones that are set afterwards.
        """
        scope, outer = self.scope, self._cells
        self.w.before_statement()
        self._cells, before = dict(outer), dict(scope.variables)
        for name in sorted(self._carried[s] - outer.keys()):
            first = before.get(name)
            if name in before and not is_number(first):
                self._cells[name] = None
                continue
            self._cells[name] = cell = Cell(self.w, name, scope.path, s, first=first)
            if name in before:
                before[name] = cell

        def start_part() -> dict[str, Any]:
            scope.variables = dict(before)
            return scope.variables

        yield start_part
        passing = assigned(s) - self._cells.keys()
        scope.variables = {
            name: value.load(False) if isinstance(value, Cell) and name not in outer else value
            for name, value in scope.variables.items()
            if name not in passing
        }
        self._cells = outer

    def _label(self, labels: list[str]) -> None:
        self.w.labels = labels
        self.w.spend_labels()

    def _if(self, s: ast.If, labels: list[str]) -> bool:
        w = self.w
        w.labels = []
        test = self.condition(s.test)
        if not isinstance(test, Scalar):
            return self._run_all(s.body if test else s.orelse)
        with self._carrying(s) as start_part:
            ends = []
            self._label(labels)
            for body, opening in (
                (s.body, ("ft_build_if", test.expr)),
                (s.orelse, ("ft_build_else",)),
            ):
                start_part()
                if body:
                    with w.inside(*opening):
                        goes_on = self._run_all(body)
                if goes_on or not body:
                    ends.append(self.scope.variables)
            if ends:
                self.scope.variables = {k: v for k, v in ends[0].items() if k in ends[-1]}
        return bool(ends)

    @contextmanager
    def _loop(self, jumps: list[ast.stmt] | None) -> Iterator[None]:
        self._loops.append(jumps)
        yield
        self._loops.pop()

    def _for(self, s: ast.For, labels: list[str]) -> bool:
        w = self.w
        w.labels = []
        items = self.value(s.iter)
        if isinstance(items, tuple):
            return self._unroll(s, settled(w, tuple(items)))
        trips = trips_of(w, items)
        names = [n.id for n in ast.walk(s.target) if isinstance(n, ast.Name)]
        with self._carrying(s) as start_part:
            start_part()
            with self._estimating(s):
                self._label(labels)
                with counting(w, names[0], trips.begin, trips.end, trips.step) as i, self._loop([]):
                    for name in self._directed(s, "no_deps"):
                        self._promise(name)
                    self._store(s.target, trips.item(i))
                    self._run_all(s.body)
            start_part()
        return True

    def _promise(self, name: str) -> None:
        view = self.scope.look_up(self.w.outside, name)
        if not isinstance(view, View):
            refuse(f"`no_deps` takes an array, and `{name}` is {describe(view)}")
        self.w.no_deps(view.memory.array)

    def _unroll(self, s: ast.For, items: tuple[Any, ...]) -> bool:
        if s in self.scope.definition.directives:
            refuse("a loop over a tuple is unrolled, and cannot have a `#!` comment")
        if len(items) > _LONGEST_UNROLLED:
            refuse(f"a loop over a tuple has at most {_LONGEST_UNROLLED} trips; use an array")
        path, goes_on = self.scope.path, True
        with self._loop(None):
            for k, item in enumerate(items):
                self.scope.path = (*path, s, k)
                self._store(s.target, item)
                if not (goes_on := self._run_all(s.body)):
                    break
        self.scope.path = path
        return goes_on

    def _while(self, s: ast.While, labels: list[str]) -> bool:
        """A condition that needs statements is tested inside the loop."""
        w, jumps = self.w, list[ast.stmt]()
        w.labels = []
        with self._carrying(s) as start_part:
            start_part()
            tests_inside, additions = w.lessons.get("tests inside", s), w.additions
            test = True if tests_inside else self.condition(s.test)
            if w.additions != additions:
                w.lessons.learn(True, "tests inside", s)
            self._label(labels)
            opening = test.expr if isinstance(test, Scalar) else w.expr(test)
            with w.inside("ft_build_while", opening), self._loop(jumps):
                if tests_inside:
                    test = self.condition(s.test)
                    goes_on = test.expr if isinstance(test, Scalar) else w.expr(test)
                    with w.inside("ft_build_if", ~goes_on):
                        w.call("ft_build_break")
                self._run_all(s.body)
            start_part()
        return test is not True or any(isinstance(jump, ast.Break) for jump in jumps)

    # ---- Calls ----

    def inline(self, node: ast.Call, function: FunctionType, args: Any, keywords: Any) -> Any:
        w = self.w
        if self._calls == _DEEPEST_CALL:
            refuse(f"calls are inlined, and these are nested more than {_DEEPEST_CALL} deep")
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **keywords)
        bound.apply_defaults()
        scope = Scope(function, definition_of(function), (*self.scope.path, node))
        callee, labels, w.labels = Statements(w, scope, self._calls + 1), w.labels, []
        for name, value in bound.arguments.items():
            scope.variables[name] = settled(w, value, name)
        callee._declare_result()
        self._label(labels)
        w.call("ft_build_call", encode(identifier(scope.definition.name)))
        callee.run()
        w.call("ft_build_end")
        return callee._take_result()

    def _declare_result(self) -> None:
        """A function that returns from inside a branch or a loop leaves its numbers in cells."""
        self._path = self.scope.path
        self._form = self.w.lessons.get("returns", self._path)
        if self._form:
            self.w.before_statement()
            count = self._form[1]
            self._result_cells = [Cell(self.w, "result", self._path, k) for k in range(count)]

    def leave(self, value: Any) -> None:
        w = self.w
        if not self._form and w.depth == self._depth:
            self._result = value
            return
        items = () if value is None else value if isinstance(value, tuple) else (value,)
        form = isinstance(value, tuple), len(items)
        if not self._form:
            w.lessons.learn(form, "returns", self._path)
        if form != self._form:
            refuse("every way out of a function must return as many values")
        for cell, item in zip(self._result_cells, items, strict=True):
            if not is_number(item := as_number(w, item)):
                refuse("a function that returns from a branch or a loop returns only numbers")
            cell.store(w, item)
        if w.depth > self._depth:
            w.call("ft_build_return", None)

    def _take_result(self) -> Any:
        if not self._form:
            return self._result
        values = tuple(cell.load(may_change=False) for cell in self._result_cells)
        return values if self._form[0] else values[0] if values else None
