"""Finetile: tensor kernels as plain loops, under checked schedules. See docs/python.md."""

from typing import TYPE_CHECKING, Unpack

from . import ops
from ._annotations import Var, empty, zeros
from ._bfloat16 import bfloat16
from ._capi import decode, lib
from .builder import Array, Builder, Expr
from .errors import Error, IllegalError, InvalidError, UnprovedError
from .explanation import Explanation
from .gradients import Gradient, GradOptions, Rule, grad, jacobian, tangent
from .kernel import AnySchedule, Kernel, Options, compile
from .language import Optimized, inline, optimize, transform
from .program import Parameter, Program, Source, as_program, parse
from .schedule import FP, Schedule, auto
from .streams import on_stream
from .tuning import Tuned, Tuning

if TYPE_CHECKING:
    from ._torch.function import TorchFunction

__version__ = decode(lib.ft_version())
__all__ = [
    "FP", "Array", "Builder", "Error", "Explanation", "Expr", "Gradient", "IllegalError",
    "InvalidError", "Kernel", "Optimized", "Options", "Parameter", "Program", "Rule", "Schedule",
    "Tuned", "Tuning", "UnprovedError", "Var", "auto", "bfloat16", "compile", "empty", "grad",
    "inline", "jacobian", "on_stream", "ops", "optimize", "parse", "tangent", "torch_function",
    "transform", "zeros",
]  # fmt: skip


def torch_function(
    source: Source,
    *,
    forward: AnySchedule = "auto",
    backward: AnySchedule = "auto",
    options: Options | None = None,
    **grad_options: Unpack[GradOptions],
) -> "TorchFunction":
    """Differentiates a kernel, and makes a PyTorch function of it, with a schedule for each pass.

    `options` are those of `compile`, and the other keywords are those of `grad`.
    """
    from ._torch.function import TorchFunction

    return TorchFunction(as_program(source), (forward, backward), options or {}, grad_options)
