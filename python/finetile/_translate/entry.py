"""The kernel's own function: its parameters, and what it returns."""

import ast
import inspect
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from .._annotations import Var
from .._types import code_of
from ..program import Program
from .expressions import Scope
from .outside import Outside
from .scalars import (
    BOOL,
    FLOAT,
    INDEX,
    LARGEST_SIZE,
    Kind,
    Scalar,
    as_index,
    describe,
    either,
    expr_of,
    is_number,
    kind_of,
)
from .source import Definition, definition_of
from .statements import Statements
from .tensors import Index, Memory, Tensor, View, assign, index_expr, whole
from .writer import Lessons, Retry, Writer, refuse


class LargeInt(int):
    """In place of `int`: an argument beyond LARGEST_SIZE, whose arithmetic needs more tests."""


_PYTHON_TYPES = {bool: Kind(BOOL, True), int: INDEX, LargeInt: INDEX, float: Kind(FLOAT, True)}
_MOST_PASSES = 2000


@dataclass(frozen=True)
class Returned:
    source: str  # "result", "argument", "array" or "number"
    name: str = ""  # of the program's parameter


@dataclass
class Translation:
    names: dict[str, str] = field(default_factory=dict)  # of the program's parameters, by Python's
    returned: list[Returned] = field(default_factory=list)
    is_tuple: bool = False
    program: Program = field(init=False)
    outside: Outside = field(init=False)


def _annotation_nodes(definition: Definition) -> dict[str, ast.expr]:
    """One in the body, as in `x: ft.Var[(n,), "float32"]`, may use other parameters."""
    arguments = definition.node.args
    every = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    nodes = {arg.arg: arg.annotation for arg in every if arg.annotation}
    for s in definition.body:
        if isinstance(s, ast.AnnAssign) and not s.value and isinstance(s.target, ast.Name):
            nodes[s.target.id] = s.annotation
    return nodes


def open_parameters(function: FunctionType) -> list[str]:
    """Those whose types only a call can tell."""
    nodes, given = _annotation_nodes(definition_of(function)), function.__annotations__
    names = inspect.signature(function, follow_wrapped=False).parameters

    def is_typed(name: str) -> bool:
        annotation = given.get(name, "")
        if isinstance(annotation, str):
            return name in nodes and "ndarray" not in ast.unparse(nodes[name]).lower()
        return isinstance(annotation, Var) or _number_kind(annotation) is not None

    return [name for name in names if not is_typed(name)]


def integer_parameters(function: FunctionType) -> list[str]:
    """Those that are declared as `int`."""
    nodes = _annotation_nodes(definition_of(function))
    return [name for name, node in nodes.items() if ast.unparse(node) == "int"]


def _number_kind(annotation: object) -> Kind | None:
    if isinstance(annotation, type) and issubclass(annotation, np.generic):
        return Kind(np.dtype(annotation))
    return _PYTHON_TYPES.get(annotation) if isinstance(annotation, type) else None


@dataclass(frozen=True)
class Fixed:
    """In place of an annotation: an argument that is a constant, such as None or a function."""

    value: Hashable


class _Entry(Statements):
    def __init__(self, w: Writer, scope: Scope, types: Mapping[str, object]) -> None:
        super().__init__(w, scope)
        self.translation = Translation()
        self._types, self._nodes = types, _annotation_nodes(scope.definition)
        self._parameters = inspect.signature(scope.function, follow_wrapped=False).parameters
        self._sizes: dict[str, Scalar] = {}
        self._small: dict[str, Scalar] = {}  # the parameters that are taken to be small
        self._arguments: dict[Memory, str] = {}
        self._first: list[Any] | None = None  # what the first `return` gives

    def declare_parameters(self) -> None:
        for name in self._parameters:
            self.translation.names[name] = self.w.parameter_name(name)
        for name, parameter in self._parameters.items():
            with self.at(self._nodes.get(name, self.scope.definition.node)):
                if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    refuse("a kernel cannot have `*` or `**` parameters")
                self._parameter(name)

    def _annotation(self, name: str) -> object:
        given = self._types.get(name, self.scope.function.__annotations__.get(name, ""))
        if not isinstance(given, str):
            return given
        if name not in self._nodes:
            refuse(f'`{name}` needs a type, such as `ft.Var[("n",), "float32"]`, `int` or `float`')
        for used in ast.walk(self._nodes[name]):
            if isinstance(used, ast.Name) and used.id in self._parameters and used.id != name:
                self._parameter(used.id)
        return self.value(self._nodes[name])

    def _parameter(self, name: str) -> Any:
        if name not in self.scope.variables:
            self.scope.variables[name] = self._declare(name, self._annotation(name))
        return self.scope.variables[name]

    def _declare(self, name: str, annotation: object) -> Any:
        w, own, kind = self.w, self.translation.names[name], _number_kind(annotation)
        if isinstance(annotation, Fixed):
            del self.translation.names[name]
            return annotation.value
        if isinstance(annotation, Var) and annotation.is_scalar:
            kind = Kind(annotation.dtype)
        if annotation is int:
            return self._size(own, is_known_small=name in self._types)
        if kind:
            w.has_large_argument |= annotation is LargeInt
            return Scalar(w.scalar(own, kind.dtype), kind)
        if not isinstance(annotation, Var):
            refuse(f"the type of `{name}` must be an `ft.Var`, `int`, `float` or `bool`")
        shape = tuple(map(self._extent, annotation.shape))
        extents, is_input = [index_expr(w, n) for n in shape], annotation.access == "input"
        array = (w.input if is_input else w.array)(own, annotation.dtype, extents)
        for extent in extents:
            if not w.proves(extent >= 0):
                w.assume(extent >= 0)
        memory = Memory(array, name, is_input)
        self._arguments[memory] = own
        return whole(memory, shape)

    def _size(self, name: str, is_known_small: bool = False) -> Scalar:
        sizes = frozenset(() if is_known_small else [name])
        size = Scalar(self.w.scalar(name, np.int64), INDEX, most=LARGEST_SIZE, sizes=sizes)
        self._small[name] = size
        return size

    def check_sizes(self) -> None:
        for name, size in self._small.items():
            most = self.w.lessons.get("limit", name)
            is_extent = any(size is extent for extent in self._sizes.values())
            if most and (most == LARGEST_SIZE or not is_extent):  # memory limits an extent
                with self.at(self.scope.definition.node):
                    reason = f"`{name}` is beyond {most}, so arithmetic on it might overflow"
                    self.w.demand((size.expr <= most) & (size.expr >= -most), reason)

    def _extent(self, extent: object) -> Index:
        if isinstance(extent, str):
            try:
                extent = self._formula(ast.parse(extent.strip(), mode="eval").body)
            except SyntaxError:
                refuse(f"the extent {extent!r} is not an expression")
        return as_index(self.w, extent, "an extent")

    def _formula(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.BinOp():
                return self.operate(node.op, self._formula(node.left), self._formula(node.right))
            case ast.Name(id=name) if name in self._parameters:
                return self._parameter(name)
            case ast.Name(id=name):
                if name not in self._sizes:
                    self._sizes[name] = self._size(self.w.parameter_name(name))
                return self._sizes[name]
        refuse("an extent in a string has only names, integers and arithmetic")

    # ---- Results ----

    def leave(self, value: Any) -> None:
        items = [] if value is None else list(value) if isinstance(value, tuple) else [value]
        if self._first is None:
            self._first, self.translation.is_tuple = items, isinstance(value, tuple)
            self._outputs = self._declare_outputs(items)
        elif not self._is_like_first(items) or self.translation.is_tuple != isinstance(
            value, tuple
        ):
            refuse("every way out of a kernel must return as many values, and the same arrays")
        result = None
        for k, (item, output) in enumerate(zip(items, self._outputs, strict=True)):
            if is_number(item):
                kind = either(self.w.lessons.get("result", k), kind_of(item))
                self.w.lessons.learn(kind, "result", k)
                result = None if output else expr_of(self.w, item, kind.dtype)
            if output:
                assign(self.w, output, item, is_labelled=True)
        self.w.report_faults()
        if result is not None or self.w.depth:
            self.w.call("ft_build_return", result)

    def _is_like_first(self, items: list[Any]) -> bool:
        assert self._first is not None
        return len(items) == len(self._first) and all(
            x is y or (is_number(x) and is_number(y))
            for x, y in zip(items, self._first, strict=True)
        )

    def _declare_outputs(self, items: list[Any]) -> list[View | None]:
        """Gives for each item the output that it is to be copied to, if it is not there already."""
        w, outputs = self.w, list[View | None]()
        own = self._own_outputs(items)
        for k, item in enumerate(items):
            output, memory = None, item.memory if _is_whole(item) else None
            if memory in self._arguments:
                returned = Returned("argument", self._arguments[memory])
            elif k in own:
                returned = Returned("array", own[k])
            elif isinstance(item, Tensor):
                output, returned = self._new_output("array", item.shape, item.dtype)
            elif not is_number(item):
                refuse(f"a kernel returns numbers and arrays, and this is {describe(item)}")
            else:
                kind = w.lessons.known.setdefault(("result", k), kind_of(item))
                if self.translation.is_tuple:
                    output, returned = self._new_output("number", (), kind.dtype)
                else:
                    w.call("ft_build_result_type", code_of(kind.dtype))
                    returned = Returned("result")
            outputs.append(output)
            self.translation.returned.append(returned)
        return outputs

    def _own_outputs(self, items: list[Any]) -> dict[int, str]:
        """Arrays are made as outputs while that keeps those in the order of the `return`."""
        made, own = self.w.allocations, dict[int, Hashable]()
        for k, item in enumerate(items):
            if _is_whole(item) and item.memory in self._arguments:
                continue
            site = item.memory.site if _is_whole(item) else None
            order = list(made)
            if site not in made or any(order.index(s) >= order.index(site) for s in own.values()):
                break
            own[k] = site
        if own:
            self.w.lessons.learn(tuple(own.values()), "outputs")
        return {k: made[site] for k, site in own.items()}

    def _new_output(self, source: str, shape: Any, dtype: Any) -> tuple[View, Returned]:
        if any(isinstance(extent, Scalar) and extent.reads_memory for extent in shape):
            refuse("the shape of a result must follow from the shapes and numbers that are passed")
        name = self.w.parameter_name("result")
        array = self.w.array(name, dtype, [index_expr(self.w, extent) for extent in shape])
        return whole(Memory(array, name), shape), Returned(source, name)


def _is_whole(item: Any) -> bool:
    return isinstance(item, View) and item.is_whole


def translate(
    function: FunctionType, types: Mapping[str, object] | None = None, checks: bool = True
) -> Translation:
    """`types` stand in for annotations. Without `checks`, subscripts are taken to be in bounds."""
    definition, lessons = definition_of(function), Lessons()
    for _ in range(_MOST_PASSES):
        w = Writer(definition.name, lessons, checks)
        entry = _Entry(w, Scope(function, definition, ()), types or {})
        try:
            entry.declare_parameters()
            entry.check_sizes()
            w.declare_faults()
            entry.run()
        except Retry:
            continue
        with entry.at(definition.node):
            entry.translation.program = w.finish()
        entry.translation.outside = w.outside
        entry.translation.program._returned = [r.name for r in entry.translation.returned]
        for returned in entry.translation.returned:
            if returned.source == "array":
                entry.translation.program._caller.leave_unset(returned.name)
        return entry.translation
    with entry.at(definition.node):
        refuse("this function has too many variables whose types depend on each other")
