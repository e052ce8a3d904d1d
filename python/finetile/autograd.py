"""Kernels as PyTorch autograd functions. Only this module imports PyTorch."""

import ctypes
import functools
import re
from collections.abc import Sequence
from typing import Any

import torch

from .errors import invalid
from .gradients import Gradient
from .kernel import AnySchedule, Kernel, Options, compile, one_or_all
from .program import Parameter, Program

_NULL = ctypes.c_void_p()
_AUTOMATIC = re.compile(r"auto|auto_schedule\(.*\)\s*")


def _as_tensor(value: Any) -> Any:
    return value if isinstance(value, torch.Tensor) else torch.from_dlpack(value)


def _copy(tensor: Any) -> Any:
    return tensor.clone(memory_format=torch.contiguous_format)


class TorchFunction:
    """Made by `torch_function`. It is called as a `Kernel` is, but changes no argument."""

    def __init__(
        self,
        program: Program,
        gradient: Gradient,
        schedules: tuple[AnySchedule, AnySchedule],
        options: Options,
    ) -> None:
        self.program = program
        self.forward = compile(gradient.forward, schedules[0], **options)
        self.backward = compile(gradient.backward, schedules[1], **options)
        self._positions = gradient.positions
        self._schedule, self._options = schedules[0], options

    @functools.cached_property
    def _plain(self) -> Kernel:
        """For when no gradient is wanted. A schedule of the user's own may need the tapes."""
        schedule = self._schedule
        is_automatic = isinstance(schedule, str) and _AUTOMATIC.fullmatch(schedule)
        has_tapes = len(self.forward.program.parameters) > len(self.program.parameters)
        if has_tapes and (schedule is None or is_automatic):
            return compile(self.program, schedule, **self._options)
        return self.forward

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        values = self.program._caller.bind(args, keywords)
        wanted = [
            parameter
            for parameter, value in zip(self.program.parameters, values, strict=True)
            if getattr(value, "requires_grad", False) and torch.is_grad_enabled()
        ]
        if not wanted:
            return one_or_all(self._run_forward(self._plain, values)[0])
        for parameter in wanted:
            if parameter.is_read and parameter.name not in self._positions:
                raise invalid(f"`{parameter.name}` requires a gradient, but is not in `inputs`")
        return one_or_all(list(_Function.apply(self, *values)))

    def _run_forward(self, kernel: Kernel, given: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        """Gives the outputs, and what each of the kernel's parameters had."""
        parameters = kernel.program.parameters
        arguments = [None] * len(parameters)
        for i, value in enumerate(given):
            if parameters[i].rank and value is not None and not isinstance(value, ctypes.c_void_p):
                value = _as_tensor(value).resolve_neg()
                value = _copy(value) if parameters[i].is_written else value.contiguous()
            arguments[i] = value
        values = kernel._run(tuple(arguments), {}, True)
        outputs = []
        if (dtype := kernel.program.result_dtype) is not None:
            outputs.append(torch.tensor(values.pop(0), dtype=getattr(torch, dtype.name)))
        for i, parameter in enumerate(parameters):
            if parameter.rank and not isinstance(values[i], ctypes.c_void_p):
                values[i] = _as_tensor(values[i])
        written = (i for i, p in enumerate(self.program.parameters) if p.is_written)
        return outputs + [values[i] for i in written], values

    @functools.cached_property
    def _output_names(self) -> list[str]:
        result = [] if self.program.result_dtype is None else ["return"]
        return result + [p.name for p in self.program.parameters if p.is_written]

    def _run_backward(
        self, values: list[Any], shapes: Sequence[Any], output_gradients: Sequence[Any]
    ) -> dict[str, Any]:
        """Gives the gradient of each input and output, as backward leaves it."""
        parameters = self.backward.program.parameters
        arguments = values + [None] * (len(parameters) - len(values))
        for name, gradient in zip(self._output_names, output_gradients, strict=True):
            if (at := self._positions.get(name)) is not None:
                gradient = gradient.resolve_neg()
                arguments[at] = (
                    _copy(gradient) if parameters[at].is_written else gradient.contiguous()
                )
        for parameter, shape in zip(self.program.parameters, shapes, strict=True):
            at = self._positions.get(parameter.name)
            if at is not None and arguments[at] is None:
                arguments[at] = _zeros(parameter, shape)
        self.backward._run(tuple(arguments), {}, False)
        return {name: arguments[at] for name, at in self._positions.items()}


def _zeros(parameter: Parameter, shape: Any) -> Any:
    if shape is None:
        return _NULL
    return torch.zeros(shape, dtype=getattr(torch, str(parameter.dtype)), device="cpu")


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, function: TorchFunction, *given: Any) -> tuple[Any, ...]:
        outputs, values = function._run_forward(function.forward, given)
        needed = function.backward.program.parameters
        is_tensor = [isinstance(value, torch.Tensor) for value in values]
        ctx.function = function
        ctx.shapes = [
            None if isinstance(value, ctypes.c_void_p) else getattr(value, "shape", ())
            for value in values[: len(given)]
        ]
        ctx.constants = [_NULL if is_tensor[i] else value for i, value in enumerate(values)]
        ctx.saved_at = [i for i in range(len(values)) if is_tensor[i] and needed[i].is_read]
        ctx.save_for_backward(*(values[i] for i in ctx.saved_at))
        named = zip(function._output_names, outputs, strict=True)
        ctx.mark_non_differentiable(*(y for name, y in named if name not in function._positions))
        return tuple(outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *output_gradients: Any) -> tuple[Any, ...]:
        function: TorchFunction = ctx.function
        values = list(ctx.constants)
        for i, tensor in zip(ctx.saved_at, ctx.saved_tensors, strict=True):
            values[i] = tensor
        gradients = function._run_backward(values, ctx.shapes, output_gradients)
        wanted = zip(function.program.parameters, ctx.needs_input_grad[1:], strict=True)
        return None, *(gradients.get(p.name) if is_wanted else None for p, is_wanted in wanted)
