"""Kernels as PyTorch autograd functions. This is imported only when one is asked for."""

import ctypes
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ._tensors import refuse_transformed, with_memory
from .errors import bad_argument, invalid
from .gradients import GradOptions, grad
from .kernel import AnySchedule, Kernel, Options, compile, one_or_all
from .program import Parameter, Program, Unchanging

_NULL = ctypes.c_void_p()
_UNREAD = ctypes.c_void_p(64)  # for an array that backward does not read, but may test for null
_AUTOMATIC = re.compile(r"auto|auto_schedule\(.*\)\s*")


def _is_array(parameter: Parameter, value: object) -> bool:
    return parameter.rank > 0 and hasattr(type(value), "__dlpack__")


def _as_tensor(value: Any, must_last: bool = False) -> Any:
    """Autograd notices a change only to a tensor, so another array that must last is copied."""
    if isinstance(value, torch.Tensor):
        return value
    view = np.from_dlpack(value)
    # PyTorch has no negative strides.
    return torch.from_dlpack(view.copy() if must_last or not view.flags.c_contiguous else value)


def _argument(parameter: Parameter, tensor: Any) -> Any:
    """The tensor as a kernel takes it: contiguous, and a copy if the kernel would change it."""
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    tensor = with_memory(tensor).resolve_neg()
    if parameter.is_written:
        return tensor.clone(memory_format=torch.contiguous_format)
    return tensor.contiguous()


def _check(parameter: Parameter, value: object) -> None:
    """Inside an autograd function, a tensor no longer shows what it is part of."""
    try:
        if isinstance(value, torch.Tensor):
            refuse_transformed(value)
    except BufferError as error:
        raise bad_argument(parameter.name, error) from error


def _zeros(parameter: Parameter, shape: Any) -> Any:
    # NumPy's come in huge pages that are not touched until the kernel's threads reach them.
    return _NULL if shape is None else torch.from_numpy(np.zeros(shape, parameter.dtype))


def _run_forward(
    kernel: Kernel, given: Sequence[Any], backward: Kernel | None = None
) -> tuple[dict[str, Any], list[Any]]:
    """Gives the outputs by name, and what each parameter had. Tapes follow those `given`."""
    parameters = kernel.program.parameters
    arguments = [*given, *[None] * (len(parameters) - len(given))]
    for i, value in enumerate(given):
        if _is_array(parameters[i], value):
            is_saved = backward is not None and backward.program.parameters[i].is_read
            tensor = _as_tensor(value, is_saved and not parameters[i].is_written)
            arguments[i] = _argument(parameters[i], tensor)
    values = kernel._run(tuple(arguments), {}, True)
    outputs = {}
    if (dtype := kernel.program.result_dtype) is not None:
        outputs["return"] = torch.from_numpy(np.array(values.pop(0), dtype))
    for i, parameter in enumerate(parameters):
        if _is_array(parameter, values[i]):
            values[i] = _as_tensor(values[i])
            if parameter.is_written and i < len(given):
                outputs[parameter.name] = values[i]
    return outputs, values


@dataclass(frozen=True)
class _Passes:
    forward: Kernel
    backward: Kernel
    positions: dict[str, int]  # these are as in a Gradient
    inputs: frozenset[str]


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: _Passes, *given: Any) -> tuple[Any, ...]:
        outputs, values = _run_forward(passes.forward, given, passes.backward)
        parameters = passes.backward.program.parameters
        tensors = [i for i, value in enumerate(values) if isinstance(value, torch.Tensor)]
        ctx.passes, ctx.output_names = passes, list(outputs)
        ctx.shapes = [
            None if isinstance(value, ctypes.c_void_p) else getattr(value, "shape", ())
            for value in values[: len(given)]
        ]
        ctx.constants = [_UNREAD if i in tensors else value for i, value in enumerate(values)]
        ctx.saved_at = [i for i in tensors if parameters[i].is_read]
        ctx.save_for_backward(*(values[i] for i in ctx.saved_at))
        ctx.mark_non_differentiable(*(outputs[name] for name in outputs.keys() - passes.positions))
        return tuple(outputs.values())

    @staticmethod
    def backward(ctx: Any, *output_gradients: Any) -> tuple[Any, ...]:
        # once_differentiable would let a second derivative by the inputs pass as zero.
        if torch.is_grad_enabled():
            raise invalid("a kernel has no second derivative, so create_graph must be False")
        passes: _Passes = ctx.passes
        parameters, positions = passes.backward.program.parameters, passes.positions
        arguments = ctx.constants + [None] * (len(parameters) - len(ctx.constants))
        for i, tensor in zip(ctx.saved_at, ctx.saved_tensors, strict=True):
            arguments[i] = tensor
        for name, gradient in zip(ctx.output_names, output_gradients, strict=True):
            if name in positions:
                arguments[positions[name]] = _argument(parameters[positions[name]], gradient)
        places = [positions.get(parameter.name) for parameter in parameters[: len(ctx.shapes)]]
        for at, shape in zip(places, ctx.shapes, strict=True):
            if at is not None and arguments[at] is None:
                arguments[at] = _zeros(parameters[at], shape)
        passes.backward._run(tuple(arguments), {}, False)
        wanted = zip(places, ctx.needs_input_grad[1:], strict=True)
        return None, *(None if at is None or not asked else arguments[at] for at, asked in wanted)


class TorchFunction(Unchanging):
    """Made by `torch_function`. It is called as a `Kernel` is, but changes no argument."""

    def __init__(
        self,
        program: Program,
        schedules: tuple[AnySchedule, AnySchedule],
        options: Options,
        grad_options: GradOptions,
    ) -> None:
        self.program = program
        self._schedules, self._options, self._grad_options = schedules, options, grad_options
        self._usual = self._compile(grad_options)
        self.forward, self.backward = self._usual.forward, self._usual.backward

    def _compile(self, grad_options: GradOptions) -> _Passes:
        gradient = grad(self.program, **grad_options)
        forward = compile(gradient.forward, self._schedules[0], **self._options)
        backward = compile(gradient.backward, self._schedules[1], **self._options)
        return _Passes(forward, backward, gradient.positions, gradient.inputs)

    @functools.cached_property
    def _updating(self) -> _Passes:
        """For when what an output held at first wants a gradient, since some of it may remain."""
        if "inputs" in self._grad_options:
            return self._usual
        inputs = [name for name in self._usual.positions if name != "return"]
        return self._compile({**self._grad_options, "inputs": inputs})

    @functools.cached_property
    def _plain(self) -> Kernel:
        """For when no gradient is wanted. A schedule of the user's own may need the tapes."""
        schedule = self._schedules[0]
        is_automatic = isinstance(schedule, str) and _AUTOMATIC.fullmatch(schedule)
        has_tapes = len(self.forward.program.parameters) > len(self.program.parameters)
        if has_tapes and (schedule is None or is_automatic):
            return compile(self.program, schedule, **self._options)
        return self.forward

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling():  # disabling it sooner would import the compiler
            return torch.compiler.disable(self._call)(args, keywords)
        return self._call(args, keywords)

    def _call(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = self.program._caller.bind(args, keywords)
        for parameter, value in zip(self.program.parameters, given, strict=True):
            _check(parameter, value)
        wanted = [
            parameter
            for parameter, value in zip(self.program.parameters, given, strict=True)
            if isinstance(value, torch.Tensor) and value.requires_grad and torch.is_grad_enabled()
        ]
        if not wanted:
            return one_or_all(list(_run_forward(self._plain, given)[0].values()))
        has_outputs = any(p.is_written and p.name not in self._usual.inputs for p in wanted)
        passes = self._updating if has_outputs else self._usual
        for p in wanted:
            if (p.is_read or p.is_written) and p.name not in passes.inputs:
                raise invalid(f"`{p.name}` requires a gradient, but is not in `inputs`")
        return one_or_all(list(_Function.apply(passes, *given)))
