"""A function's syntax tree, its `#!` comments, and messages that show its lines."""

import ast
import functools
import inspect
import io
import linecache
import os
import re
import time
import tokenize
import weakref
from dataclasses import dataclass
from types import CodeType, FunctionType

from ..errors import Error, InvalidError, invalid

_DIRECTIVE = re.compile(r"#!\s*(\w*)\s*:?([^#]*)")


@dataclass(frozen=True)
class Directive:
    kind: str
    words: tuple[str, ...]
    line: int


@dataclass(frozen=True)
class Definition:
    name: str
    file: str
    node: ast.FunctionDef | ast.Lambda
    body: list[ast.stmt]
    directives: dict[ast.stmt, list[Directive]]


_STARTED = time.time()
_DEFINITIONS = weakref.WeakKeyDictionary[FunctionType, tuple[CodeType, Definition]]()


def show_line(error: Error) -> None:
    """Makes the message show the line of Python that the error has as its place."""
    text = linecache.getline(error.file or "", error.line).rstrip()
    if not text:
        return
    place, indent = f"{error.file}:{error.line}", len(text) - len(text.lstrip())
    lines = [f"{place}: error: {error.reason}", f"  {text[indent:]}"]
    if error.column:
        lines[0] = f"{place}:{error.column}: error: {error.reason}"
        lines.append(" " * (error.column + 1 - indent) + "^")
    error.args = ("\n".join(lines),)


def error_at(file: str, line: int, column: int, reason: str) -> InvalidError:
    error = invalid(reason)
    error.file, error.line, error.column = file, line, column
    show_line(error)
    return error


@functools.lru_cache(maxsize=8)
def _parse(text: str) -> tuple[ast.Module, list[tokenize.TokenInfo]]:
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return ast.parse(text), [t for t in tokens if t.type == tokenize.COMMENT]


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        return False
    return min([node.lineno, *(d.lineno for d in node.decorator_list)]) == code.co_firstlineno


def _attach(
    file: str, node: ast.FunctionDef, comments: list[tokenize.TokenInfo]
) -> dict[ast.stmt, list[Directive]]:
    """A directive is for the statement that starts on its line, or else for the next one."""
    statements = [s for top in node.body for s in ast.walk(top) if isinstance(s, ast.stmt)]
    statements.sort(key=lambda s: (s.lineno, s.col_offset))
    attached: dict[ast.stmt, list[Directive]] = {}
    for comment in comments:
        line, match = comment.start[0], _DIRECTIVE.match(comment.string)
        if not match or not node.lineno <= line <= (node.end_lineno or line):
            continue
        directive = Directive(match[1], tuple(match[2].replace(",", " ").split()), line)
        if directive.kind not in ("label", "no_deps") or not directive.words:
            raise error_at(file, line, 0, "expected `#! label: NAME` or `#! no_deps: ARRAY`")
        owner = next((s for s in statements if s.lineno >= line), None)
        if not owner or (directive.kind == "no_deps" and not isinstance(owner, ast.For)):
            kind = "statement" if directive.kind == "label" else "`for`"
            raise error_at(file, line, 0, f"no {kind} follows this comment")
        attached.setdefault(owner, []).append(directive)
    return attached


def _holds(outer: CodeType, code: CodeType) -> bool:
    return outer == code or any(
        isinstance(c, CodeType) and _holds(c, code) for c in outer.co_consts
    )


def _was_edited(code: CodeType, tree: ast.Module) -> bool:
    """Only a file that was saved lately is compiled, since pytest and others rewrite the code."""
    file = code.co_filename
    if not os.path.exists(file) or os.path.getmtime(file) < _STARTED:
        return False
    return not _holds(compile(tree, file, "exec", dont_inherit=True), code)


def definition_of(function: FunctionType) -> Definition:
    """It is read once, so that later edits of the file do no harm."""
    code, definition = _DEFINITIONS.get(function, (None, None))
    if code is not function.__code__ or not definition:
        _DEFINITIONS[function] = function.__code__, (definition := _read(function.__code__))
    return definition


def _read(code: CodeType) -> Definition:
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise invalid(f"`{code.co_name}` is a generator or a coroutine, which a kernel cannot be")
    try:
        tree, comments = _parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        raise invalid(
            f"the source of `{code.co_name}` cannot be read; define it in a file or a notebook"
        ) from None
    file, nodes = code.co_filename, [node for node in ast.walk(tree) if _defines(node, code)]
    if len(nodes) != 1 or _was_edited(code, tree):
        is_ambiguous = len(nodes) > 1
        reason = (
            "this line has several lambdas" if is_ambiguous else "the file has changed since it ran"
        )
        raise error_at(file, code.co_firstlineno, 0, reason)
    node = nodes[0]
    if isinstance(node, ast.FunctionDef):
        return Definition(node.name, file, node, node.body, _attach(file, node, comments))
    assert isinstance(node, ast.Lambda)
    return Definition("lambda", file, node, [ast.copy_location(ast.Return(node.body), node)], {})
