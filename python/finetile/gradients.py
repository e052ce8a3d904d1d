"""Differentiation, from program to program."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypedDict, Unpack, get_args

from ._capi import encode, encode_optional, ft_grad_options, ft_grad_rule, lib, text_list
from ._context import Handle
from .errors import invalid
from .program import Path, Program, Source, as_program, owning, parse_in

TapeMode = Literal["no_reuse_only", "all", "nothing"]  # in the order of ft_tape_mode


@dataclass(frozen=True)
class Rule:
    """A derivative in C, as for ft_grad_rule: of an outside `function`, or a run of statements."""

    code: Path
    _: KW_ONLY
    function: str | None = None
    argument: int = 0
    first: str | None = None
    last: str | None = None


class GradOptions(TypedDict, total=False):
    """Those of ft_grad_options, with the same meanings."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    tape: TapeMode
    always_tape: Sequence[str]
    never_tape: Sequence[str]
    rules: Sequence[Rule]


@dataclass(frozen=True)
class Gradient:
    forward: Program
    backward: Program
    # For each input and output, and "return", the position of its gradient in `backward`.
    positions: dict[str, int]
    inputs: frozenset[str]


@contextmanager
def _options(
    program: Program,
    inputs: Iterable[str] | None = None,
    outputs: Iterable[str] | None = None,
    tape: TapeMode = "no_reuse_only",
    always_tape: Iterable[str] | None = None,
    never_tape: Iterable[str] | None = None,
    rules: Iterable[Rule] = (),
) -> Iterator[Any]:
    """Takes the program's context, and gives a pointer to ft_grad_options."""
    if tape not in get_args(TapeMode):
        raise invalid(f"the tape mode is one of {get_args(TapeMode)}, not {tape!r}")
    context = program._handle.context
    parsed = [(rule, parse_in(context, rule.code)) for rule in rules]
    rows = (ft_grad_rule * len(parsed))()
    for row, (rule, code) in zip(rows, parsed, strict=True):
        row.function, row.argument = encode_optional(rule.function), rule.argument
        row.first, row.last = encode_optional(rule.first), encode_optional(rule.last)
        row.code = code._handle.address
    options = ft_grad_options(
        inputs=text_list(inputs),
        outputs=text_list(outputs),
        tape=get_args(TapeMode).index(tape),
        always_tape=text_list(always_tape),
        never_tape=text_list(never_tape),
        rules=rows if parsed else None,
        rule_count=len(parsed),
    )
    with context:
        yield ctypes.byref(options)


def grad(source: Source, **options: Unpack[GradOptions]) -> Gradient:
    """Reverse mode: a forward and a backward program, as ft_grad makes them."""
    program = as_program(source)
    context = program._handle.context
    with _options(program, **options) as fields:
        pair = Handle(context, lib.ft_grad(program._handle.address, fields), lib.ft_gradient_free)
        names = [parameter.name for parameter in program.parameters] + ["return"]
        positions = {name: lib.ft_gradient_param(pair.address, encode(name)) for name in names}
        return Gradient(
            Program(Handle(context, lib.ft_gradient_forward(pair.address), owner=pair)),
            Program(Handle(context, lib.ft_gradient_backward(pair.address), owner=pair)),
            {name: position for name, position in positions.items() if position >= 0},
            frozenset(x for x in names if lib.ft_gradient_is_input(pair.address, encode(x))),
        )


def tangent(source: Source, **options: Unpack[GradOptions]) -> Program:
    """Forward mode, as ft_tangent makes it."""
    program = as_program(source)
    with _options(program, **options) as fields:
        return owning(program._handle.context, lib.ft_tangent(program._handle.address, fields))


def jacobian(source: Source, output: str, input: str, *, rules: Iterable[Rule] = ()) -> Program:
    """A program that fills `jacobian` with the derivatives of one parameter by another."""
    program = as_program(source)
    with _options(program, rules=rules) as fields:
        address = lib.ft_jacobian(program._handle.address, encode(output), encode(input), fields)
        return owning(program._handle.context, address)
