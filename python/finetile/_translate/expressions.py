"""Python's expressions."""

import ast
import builtins
import inspect
import operator
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from ..errors import Error
from . import functions, reductions
from .arithmetic import UFUNCS
from .functions import Method, Shape, Site, is_known
from .liveness import assigned
from .outside import Outside
from .scalars import (
    BOOL,
    INT,
    LARGEST_COUNT,
    Kind,
    Number,
    Scalar,
    cast,
    describe,
    either,
    expr_of,
    is_number,
    kind_of,
    lasting,
    load,
    most_of,
    primitive,
    select,
    truth,
)
from .source import Definition, error_at
from .tensors import ListItems, Tensor, View, as_number, as_view, settled, subview, table
from .writer import Unsupported, Writer, identifier, refuse

OPERATORS: dict[type[ast.AST], tuple[Callable[..., Any], np.ufunc]] = {
    ast.Add: (operator.add, np.add),
    ast.Sub: (operator.sub, np.subtract),
    ast.Mult: (operator.mul, np.multiply),
    ast.Div: (operator.truediv, np.divide),
    ast.FloorDiv: (operator.floordiv, np.floor_divide),
    ast.Mod: (operator.mod, np.remainder),
    ast.Pow: (operator.pow, np.power),
    ast.MatMult: (operator.matmul, np.matmul),
    ast.LShift: (operator.lshift, np.left_shift),
    ast.RShift: (operator.rshift, np.right_shift),
    ast.BitAnd: (operator.and_, np.bitwise_and),
    ast.BitOr: (operator.or_, np.bitwise_or),
    ast.BitXor: (operator.xor, np.bitwise_xor),
    ast.USub: (operator.neg, np.negative),
    ast.UAdd: (operator.pos, np.positive),
    ast.Invert: (operator.invert, np.invert),
    ast.Lt: (operator.lt, np.less),
    ast.LtE: (operator.le, np.less_equal),
    ast.Gt: (operator.gt, np.greater),
    ast.GtE: (operator.ge, np.greater_equal),
    ast.Eq: (operator.eq, np.equal),
    ast.NotEq: (operator.ne, np.not_equal),
}
# What Python or NumPy raises while it works on constants, and what the builder does.
_MISTAKES = Unsupported, Error, TypeError, ValueError, ArithmeticError, LookupError, AttributeError


def _apply(node: ast.Call, translation: Callable[..., Any], args: list[Any], keywords: Any) -> Any:
    """A mistake in the arguments is told by the name that the user wrote."""
    try:
        inspect.signature(translation).bind(*args, **keywords)
    except TypeError as error:
        refuse(f"a kernel cannot call `{ast.unparse(node.func)}` in this way: {error}")
    return translation(*args, **keywords)


def _keeps_low_bits(node: ast.expr) -> bool:
    """Whether a result that fits is right even if its operands have wrapped."""
    is_ring = isinstance(getattr(node, "op", None), ast.Add | ast.Sub | ast.Mult | ast.USub)
    return is_ring or isinstance(node, ast.Tuple)


def _decided(operand: Any, value: bool) -> Any:
    """An operand of `and` or `or`, where it is known to be true or false."""
    if not isinstance(operand, Scalar) or operand.kind.dtype != BOOL or operand.kind.may_be_weak:
        return operand
    return value if operand.kind.is_weak else np.bool_(value)


class Cell:
    """Memory for a number that is assigned in several places. Its kind is learned from them."""

    def __init__(self, w: Writer, name: str, *key: Hashable, first: Number = None) -> None:
        self._key = ("kind", name, *key)
        self.kind: Kind | None = w.lessons.get(*self._key)
        if first is not None:
            self.kind = w.lessons.known[self._key] = either(self.kind, kind_of(first))
        self._is_large = w.lessons.get("large", *self._key)
        self._local = w.local(identifier(name), self.kind.dtype) if self.kind else None
        if first is not None:
            self.store(w, first)

    def store(self, w: Writer, value: Number, is_labelled: bool = False) -> None:
        w.lessons.learn(either(self.kind, kind_of(value)), *self._key)
        assert self._local is not None and self.kind
        if self.kind.dtype == INT and most_of(value) > LARGEST_COUNT:
            w.lessons.learn(True, "large", *self._key)
        w.before_statement()
        if is_labelled:
            w.spend_labels()
        self._local[()] = expr_of(w, value, self.kind.dtype)

    def load(self, may_change: bool = True) -> Scalar:
        assert self._local is not None and self.kind
        value = load(self._local, self.kind, may_change)
        return value if self._is_large else replace(value, most=LARGEST_COUNT)


@dataclass
class Scope:
    """One call of a function."""

    function: FunctionType
    definition: Definition
    path: tuple[Hashable, ...]  # the calls, and trips of unrolled loops, that lead here
    variables: dict[str, Any] = field(default_factory=dict)  # those that are surely set

    def look_up(self, outside: Outside, name: str) -> Any:
        code = self.function.__code__
        if name in self.variables:
            value = self.variables[name]
            return value.load() if isinstance(value, Cell) else value
        if name in code.co_varnames + code.co_cellvars or name in assigned(self.definition.node):
            refuse(f"`{name}` may be unset here; give it a value before the loop or branch")
        if name in code.co_freevars:
            cell = (self.function.__closure__ or ())[code.co_freevars.index(name)]
            return outside.read(getattr, cell, "cell_contents")
        if name in self.function.__globals__:
            return outside.read(operator.getitem, self.function.__globals__, name)
        if name in vars(builtins):
            return vars(builtins)[name]
        refuse(f"`{name}` is not defined")


class Expressions:
    def __init__(self, w: Writer, scope: Scope) -> None:
        self.w, self.scope = w, scope

    def inline(self, node: ast.Call, function: FunctionType, args: Any, keywords: Any) -> Any:
        raise NotImplementedError

    @contextmanager
    def at(self, node: ast.stmt | ast.expr | ast.arg) -> Iterator[None]:
        """Gives mistakes, and what is built, this node's place."""
        outer, file = self.w.place, self.scope.definition.file
        self.w.place = file, node.lineno
        try:
            yield
        except _MISTAKES as error:
            if getattr(error, "column", 0):
                raise
            reason = getattr(error, "reason", None) or str(error)
            raise error_at(file, node.lineno, node.col_offset + 1, reason) from None
        self.w.place = outer

    def value(self, node: ast.expr, name: str = "t") -> Any:
        """`name` is for an array that it allocates."""
        with self.at(node):
            is_in_subscript = self.w.is_in_subscript
            self.w.is_in_subscript &= _keeps_low_bits(node)
            value = self._evaluate(node, name)
            self.w.is_in_subscript = is_in_subscript
            if isinstance(value, np.ndarray):
                return table(self.w, value, getattr(node, "id", name))
            return ListItems(value) if isinstance(value, list) else value

    def values(self, nodes: Sequence[ast.expr | None], earlier: Sequence[Any] = ()) -> list[Any]:
        """From left to right. What has been read is saved before a call that may change it."""
        w, values = self.w, list(earlier)
        for node in nodes:
            if w.lessons.get("writes", node):
                values = [settled(w, value) for value in values]
            writes, is_at_risk = w.writes, not is_known(values)
            if isinstance(node, ast.Starred):
                values += self.items(self.value(node.value))
            else:
                values.append(node and self.value(node))
            if w.writes != writes and is_at_risk and node and self._calls_user(node):
                w.lessons.learn(True, "writes", node)
        return values

    def _calls_user(self, node: ast.expr) -> bool:
        return any(self.w.lessons.get("inlined", part) for part in ast.walk(node))

    def items(self, value: Any) -> list[Any]:
        """For unpacking, which needs their number."""
        if isinstance(value, tuple | range):
            return list(value)
        trips = functions.trips_of(self.w, value)
        count = trips.count(self.w)
        if not isinstance(count, int):
            refuse("only an array of a constant length can be unpacked")
        return [trips.nth(self.w, k) for k in range(count)]

    def condition(self, node: ast.expr) -> bool | Scalar:
        if isinstance(node, ast.BoolOp):
            with self.at(node):
                return self._truth(self._logic(node, node.values, self.condition))
        value = self.value(node)
        with self.at(node):
            return self._truth(value)

    def _truth(self, value: Any) -> bool | Scalar:
        value = as_number(self.w, value)
        if is_known(value):
            return bool(self.w.outside.apply(bool, value))
        if isinstance(value, tuple):
            return bool(value)
        if not isinstance(value, Scalar):
            refuse(f"{describe(value)} is neither true nor false")
        return truth(self.w, value)

    def operate(self, op: ast.AST, *values: Any) -> Any:
        python, ufunc = OPERATORS[type(op)]
        are_tuples = isinstance(values[0], tuple) and isinstance(op, ast.Add | ast.Mult)
        if is_known(values) or are_tuples:
            operands = (list(x) if isinstance(x, ListItems) else x for x in values)
            return python(*operands) if are_tuples else self.w.outside.apply(python, *operands)
        if ufunc is np.matmul:
            return reductions.matmul(self.w, *values)
        if all(isinstance(x, tuple) for x in values) and isinstance(op, ast.Eq | ast.NotEq):
            return self._compare_tuples(op, *values)
        return functions.broadcast(ufunc, UFUNCS[ufunc], self.w, *values)

    def _compare_tuples(self, op: ast.AST, x: tuple[Any, ...], y: tuple[Any, ...]) -> Any:
        kind = Kind(BOOL, True)
        are_same = len(x) == len(y) and isinstance(x, ListItems) == isinstance(y, ListItems)
        same: Any = are_same
        for pair in zip(x, y, strict=True) if are_same else ():
            same = primitive(self.w, "and", kind, same, self.operate(ast.Eq(), *pair))
        return same if isinstance(op, ast.Eq) else primitive(self.w, "not", kind, same)

    def _evaluate(self, node: ast.expr, name: str) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self.scope.look_up(self.w.outside, node.id)
            case ast.Tuple():
                return tuple(self.values(node.elts))
            case ast.List():
                return self.values(node.elts)
            case ast.Slice():
                return slice(*self.subscripts([node.lower, node.upper, node.step]))
            case ast.Attribute():
                owner = self.value(node.value)
                if isinstance(owner, Tensor | Scalar):
                    return functions.attribute(self.w, owner, node.attr)
                return self.w.outside.read(getattr, owner, node.attr)
            case ast.Subscript():
                return self._subscript(*self.owner_and_key(node))
            case ast.UnaryOp(op=ast.Not()):
                test = self.condition(node.operand)
                return not test if is_known(test) else primitive(self.w, "not", kind_of(test), test)
            case ast.UnaryOp():
                return self.operate(node.op, self.value(node.operand))
            case ast.BinOp():
                return self.operate(node.op, *self.values([node.left, node.right]))
            case ast.Compare():
                return self._compare(node, self.value(node.left), 0)
            case ast.BoolOp():
                return self._logic(node, node.values, self.value)
            case ast.IfExp():
                test, yes, no = self.condition(node.test), node.body, node.orelse
                return self._choose(node, test, lambda: self.value(yes), lambda: self.value(no))
            case ast.Call():
                return self._call(node, name)
        refuse(f"this kind of expression ({type(node).__name__}) is not supported")

    def owner_and_key(self, node: ast.Subscript) -> list[Any]:
        w, owner = self.w, self.value(node.value)
        outer, w.is_in_subscript = w.is_in_subscript, not w.has_large_argument
        both = self.values([node.slice], [owner])
        w.is_in_subscript = outer
        return both

    def subscripts(self, nodes: Sequence[ast.expr | None]) -> list[Any]:
        return [as_number(self.w, value) for value in self.values(nodes)]

    def part(self, owner: Any, key: Any) -> View:
        items = key if isinstance(key, tuple) and not isinstance(key, ListItems) else (key,)
        return subview(self.w, as_view(self.w, owner), tuple(as_number(self.w, x) for x in items))

    def _subscript(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, Scalar) and key in ((), Ellipsis):
            return owner
        if isinstance(owner, Tensor):
            view, items = self.part(owner, key), key if isinstance(key, tuple) else (key,)
            return view if Ellipsis in items else as_number(self.w, view)
        if isinstance(owner, tuple | type) and (is_known(key) or isinstance(owner, type)):
            return owner[key]  # type: ignore[index]
        if is_known(key):
            return self.w.outside.read(operator.getitem, owner, key)
        if not isinstance(owner, tuple) or not all(is_known(x) and is_number(x) for x in owner):
            refuse(f"{describe(owner)} takes only a constant subscript, unless it holds constants")
        kind = None
        for item in owner:
            kind = either(kind, kind_of(item))
        assert kind
        view = table(self.w, np.array(owner, kind.dtype), "table")
        return cast(self.w, as_number(self.w, self.part(view, key)), kind)

    def _choose(
        self, node: ast.expr, test: bool | Scalar, yes: Callable[[], Any], no: Callable[[], Any]
    ) -> Any:
        """Only the one that is chosen is evaluated."""
        w = self.w
        if not isinstance(test, Scalar):
            return yes() if test else no()
        if w.lessons.get("branches", node):
            w.before_statement()
            cell = Cell(w, "chosen", self.scope.path, node)
            with w.inside("ft_build_if", test.expr):
                cell.store(w, as_number(w, yes()))
            with w.inside("ft_build_else"):
                cell.store(w, as_number(w, no()))
            return cell.load(may_change=False)
        with w.supposing(node, test.expr):
            x = as_number(w, yes())
        with w.supposing(node, ~test.expr):
            y = as_number(w, no())
        kind = either(kind_of(x), kind_of(y))
        is_or, is_and = x is True or x is np.True_, y is False or y is np.False_
        if kind.dtype == BOOL and (is_or or is_and):  # so that what it implies is seen
            both = primitive(w, "or" if is_or else "and", kind, test, y if is_or else x)
            return replace(both, kind=replace(both.kind, may_be_weak=kind.may_be_weak))
        return select(w, test, x, y)

    def _logic(
        self, node: ast.BoolOp, operands: Sequence[ast.expr], evaluate: Callable[[ast.expr], Any]
    ) -> Any:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        is_and = isinstance(node.op, ast.And)
        if isinstance(first, Scalar) and first.kind.dtype != BOOL:
            first = lasting(self.w, first)
        decided = _decided(first, not is_and)
        options = [lambda: self._logic(node, operands[1:], evaluate), lambda: decided]
        return self._choose(node, self._truth(first), *(options if is_and else options[::-1]))

    def _compare(self, node: ast.Compare, left: Any, k: int) -> Any:
        op = node.ops[k]
        left, right = self.values([node.comparators[k]], [left])
        if isinstance(op, ast.Is | ast.IsNot):
            if not (left is None or right is None or is_known((left, right))):
                refuse("`is` compares only with None here")
            result = (left is right) == isinstance(op, ast.Is)
        elif isinstance(op, ast.In | ast.NotIn):
            if not is_known((left, right)):
                refuse("`in` takes only constants here")
            result = self.w.outside.apply(operator.contains, right, left) == isinstance(op, ast.In)
        else:
            result = self.operate(op, left, right)
        if k + 1 == len(node.ops):
            return result
        rest = lambda: self._compare(node, right, k + 1)  # noqa: E731
        return self._choose(node, self._truth(result), rest, lambda: _decided(result, False))

    def _call(self, node: ast.Call, name: str) -> Any:
        w, keys = self.w, [keyword.arg for keyword in node.keywords]
        if None in keys:
            refuse("`**` in a call is not supported")
        function, *args = self.values([node.func, *node.args, *(k.value for k in node.keywords)])
        count = len(args) - len(keys)
        args, keywords = args[:count], dict(zip(map(str, keys), args[count:], strict=True))
        if isinstance(function, Shape):
            return function[args[0]] if args else function
        if isinstance(function, Method):
            args, function = [function.owner, *args], function.function
        if isinstance(function, MethodType):
            args, function = [function.__self__, *args], function.__func__
        function = getattr(function, "_python_function", function)
        if function in functions.ALLOCATORS:
            site = Site((self.scope.path, node), name)
            return _apply(node, functions.ALLOCATORS[function], [w, site, *args], keywords)
        if function in functions.ITERATORS:
            return functions.iterator(function, w, *args, **keywords)
        if functions.is_pure(function) and is_known([*args, *keywords.values()]):
            return w.outside.apply(function, *args, **keywords)
        if function in functions.FUNCTIONS:
            return _apply(node, functions.FUNCTIONS[function], [w, *args], keywords)
        if functions.is_operator(function):
            return functions.call_operator(w, function, tuple(args), keywords)
        package = (getattr(function, "__module__", None) or "").partition(".")[0]
        is_library = package in ("numpy", "torch") or package in sys.stdlib_module_names
        if not isinstance(function, FunctionType) or (is_library and package != "__main__"):
            refuse(f"a kernel cannot call `{ast.unparse(node.func)}`")
        w.lessons.known["inlined", node] = True
        w.outside.read_function(function)
        return self.inline(node, function, args, keywords)
