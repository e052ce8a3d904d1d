"""Calls on CUDA tensors: they run on PyTorch's current stream, and their outputs are made there."""

import weakref
from collections.abc import Sequence
from typing import Any

import torch

from ..kernel import Kernel
from ..program import Program
from ..streams import on_stream
from .shapes import Shapes
from .tensors import from_numpy, torch_dtype

_shapes: "weakref.WeakKeyDictionary[Program, Shapes]" = weakref.WeakKeyDictionary()


def card_of(values: Sequence[Any]) -> Any:
    """The device of the first CUDA tensor, or None."""
    return next((x.device for x in values if isinstance(x, torch.Tensor) and x.is_cuda), None)


def with_outputs(program: Program, given: Sequence[Any], card: Any) -> list[Any]:
    """The arguments, with scalars on the host, and each output whose shape is known on the card."""
    shapes = _shapes.get(program) or _shapes.setdefault(program, Shapes(program))
    sizes, arguments = shapes.with_sizes(given), list(given)
    for i, p in enumerate(program.parameters):
        if not p.rank and isinstance(given[i], torch.Tensor):
            arguments[i] = given[i].cpu()
        is_wanted = given[i] is None and p.is_written and p.dtype is not None
        if is_wanted and (shape := shapes.of(i, sizes)) is not None:
            arguments[i] = torch.zeros(shape, dtype=torch_dtype(p.dtype), device=card)
    return arguments


def on_current_stream(card: Any) -> Any:
    return on_stream(torch.cuda.current_stream(card).cuda_stream)


def moved(output: Any, card: Any) -> Any:
    """One whose length only the call could work out was made on the host."""
    return (output if isinstance(output, torch.Tensor) else from_numpy(output)).to(card)


def call(kernel: Kernel, given: Sequence[Any], card: Any) -> list[Any]:
    arguments = with_outputs(kernel.program, given, card)
    with on_current_stream(card):
        outputs = kernel._run(tuple(arguments), {}, False)
    written = [x for p, x in zip(kernel.program.parameters, arguments, strict=True) if p.is_written]
    for i, x in enumerate(written, len(outputs) - len(written)):
        outputs[i] = moved(outputs[i], card) if x is None else outputs[i]
    return outputs
