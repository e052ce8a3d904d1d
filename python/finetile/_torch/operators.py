"""A program as a pure function of tensors, whose derivatives are more such functions."""

import ctypes
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .. import _types
from .._bfloat16 import is_bfloat16
from ..errors import invalid
from ..gradients import GradOptions, grad, tangent
from ..kernel import AnySchedule, Kernel, Options, compile, device_of
from ..program import Parameter, Program
from . import cuda
from .shapes import Shapes
from .tensors import from_numpy, torch_dtype, with_memory

NULL = ctypes.c_void_p()
PLAIN = frozenset([torch.Tensor, torch.nn.Parameter])
_AUTOMATIC = re.compile(r"auto|auto_schedule\(.*\)\s*")


def is_automatic(schedule: AnySchedule) -> bool:
    return isinstance(schedule, str) and bool(_AUTOMATIC.fullmatch(schedule))


def is_float(dtype: Any) -> bool:
    return dtype is not None and _types.is_float(dtype)


def is_array(parameter: Parameter, value: object) -> bool:
    return parameter.rank > 0 and hasattr(type(value), "__dlpack__")


def as_tensor(value: Any, must_last: bool = False) -> Any:
    """Autograd notices a change only to a tensor, so another array that must last is copied."""
    if isinstance(value, torch.Tensor):
        return value
    if isinstance(value, np.ndarray) and is_bfloat16(value.dtype):
        return from_numpy(value.copy())
    view = np.from_dlpack(value)
    # PyTorch has no negative strides.
    return torch.from_dlpack(view.copy() if must_last or not view.flags.c_contiguous else value)


def require_device(operator: "Operator", parameter: Parameter, tensor: Any) -> None:
    if not (tensor.is_cpu or tensor.is_meta or (tensor.is_cuda and operator.runs_on_card)):
        advice = ', or make the function with options={"device": "cuda"}' if tensor.is_cuda else ""
        raise invalid(
            f"`{parameter.name}` is on the device {tensor.device}, where this function does not "
            f"run; move it with .cpu(){advice}"
        )


def argument(parameter: Parameter, tensor: Any) -> Any:
    """The tensor as a kernel takes it: contiguous, and a copy if the kernel would change it."""
    if tensor.layout is not torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_neg() or tensor._is_zerotensor():
        tensor = with_memory(tensor).resolve_neg()
    if parameter.is_written:
        return tensor.clone(memory_format=torch.contiguous_format)
    return tensor.contiguous()


def as_gradient(parameter: Parameter, gradient: Any) -> Any:
    """That of a 16-bit float is a float."""
    is_narrow = gradient is not None and gradient.element_size() == 2
    return gradient.to(torch_dtype(parameter.dtype)) if is_narrow else gradient


def run(
    kernel: Kernel, given: Sequence[Any], backward: Kernel | None = None
) -> tuple[dict[str, Any], list[Any]]:
    """Gives the outputs by name, and what each parameter had. Tapes follow those `given`."""
    parameters = kernel.program.parameters
    arguments = [*given, *[None] * (len(parameters) - len(given))]
    card = cuda.card_of(given) if kernel.device == "cuda" else None
    if card is not None:
        arguments = cuda.with_outputs(kernel.program, arguments, card)
    kept = arguments.copy()
    for i, value in enumerate(given):
        if value is None or not (p := parameters[i]).rank:
            continue
        if type(value) not in PLAIN:
            if not is_array(p, value):
                continue
            is_saved = backward is not None and backward.program.parameters[i].is_read
            value = as_tensor(value, is_saved and not p.is_written)
        kept[i] = tensor = argument(p, value)
        arguments[i] = torch.to_dlpack(tensor)
    if card is None:
        values = kernel._run(tuple(arguments), {}, True)
    else:
        with cuda.on_current_stream(card):
            values = kernel._run(tuple(arguments), {}, True)
    outputs = {}
    if (dtype := kernel.program.result_dtype) is not None:
        outputs["return"] = torch.tensor(values.pop(0), dtype=torch_dtype(dtype), device="cpu")
    for i, p in enumerate(parameters):
        if p.rank:
            value = values[i] if kept[i] is None else kept[i]
            value = values[i] = from_numpy(value) if type(value) is np.ndarray else value
            if p.is_written and i < len(given) and type(value) is not ctypes.c_void_p:
                outputs[p.name] = value
    if card is not None:
        outputs = {name: cuda.moved(value, card) for name, value in outputs.items()}
    return outputs, values


@dataclass(frozen=True)
class Passes:
    forward: "Operator"
    backward: "Operator"
    positions: dict[str, int]  # these are as in a Gradient
    inputs: frozenset[str]


class Operator:
    """Its key names it in PyTorch's graphs: a name, and the steps from that to a derivative."""

    def __init__(
        self,
        key: str,
        program: Program,
        schedules: tuple[AnySchedule, AnySchedule],
        options: Options,
        grad_options: GradOptions,
        is_derived: bool = False,
    ) -> None:
        self.key, self.program, self.parameters = key, program, program.parameters
        self.is_derived = is_derived
        self.runs_on_card = device_of(options.get("device"), options.get("gpu")) == "cuda"
        self._schedules, self._options, self._grad_options = schedules, options, grad_options
        self.outputs = [p.name for p in self.parameters if p.is_written]
        if program.result_dtype is not None:
            self.outputs.insert(0, "return")
        self._tangents: dict[str, Operator] = {}

    @functools.cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.program)

    @functools.cached_property
    def kernel(self) -> Kernel:
        """A schedule of the user's own is for the forward pass, and may need its tapes."""
        schedule = self._schedules[0]
        if not self.is_derived:
            forward = self.usual.forward
            has_tapes = len(forward.parameters) > len(self.parameters)
            if not has_tapes or not (schedule is None or is_automatic(schedule)):
                return forward.kernel
        return compile(self.program, schedule, **self._options)

    def _derived(self, step: str, program: Program, schedule: AnySchedule) -> "Operator":
        options = GradOptions(rules=self._grad_options.get("rules", ()))
        key = f"{self.key}/{step}"
        return Operator(key, program, (schedule, schedule), self._options, options, True)

    def _further_schedule(self, k: int) -> AnySchedule:
        """For a derivative that the user has not written a schedule for."""
        schedule = self._schedules[k]
        return schedule if schedule is None or is_automatic(schedule) else "auto"

    def _require_rules_hold(self) -> None:
        if self.is_derived and any(r.first for r in self._grad_options.get("rules", ())):
            raise invalid("a rule for statements gives only a first derivative")

    def _differentiate(self, mark: str, options: GradOptions) -> Passes:
        self._require_rules_hold()
        gradient = grad(self.program, **options)
        forward, backward = self._schedules
        if self.is_derived:
            forward = backward = self._further_schedule(0)
        return Passes(
            self._derived(f"forward{mark}", gradient.forward, forward),
            self._derived(f"backward{mark}", gradient.backward, backward),
            gradient.positions,
            gradient.inputs,
        )

    @functools.cached_property
    def usual(self) -> Passes:
        return self._differentiate("", self._grad_options)

    @functools.cached_property
    def updating(self) -> Passes:
        """For when what an output held at first wants a gradient, since some of it may remain."""
        if "inputs" in self._grad_options:
            return self.usual
        inputs = [name for name in self.usual.positions if name != "return"]
        return self._differentiate("+", {**self._grad_options, "inputs": inputs})

    def passes_for(self, wanted: Sequence[Parameter]) -> Passes:
        passes = self.usual
        for p in wanted:
            if p.is_written and p.name not in passes.inputs:
                passes = self.updating
            if (p.is_read or p.is_written) and p.name not in passes.inputs:
                raise invalid(f"`{p.name}` requires a gradient, but is not in `inputs`")
        return passes

    @functools.cached_property
    def float_outputs(self) -> list[str]:
        dtypes = {p.name: p.dtype for p in self.parameters} | {"return": self.program.result_dtype}
        return [name for name in self.outputs if is_float(dtypes[name])]

    def tangent(self, inputs: Sequence[str]) -> "Operator":
        step = f"tangent {' '.join(inputs)}"
        if step not in self._tangents:
            self._require_rules_hold()
            rules = self._grad_options.get("rules", ())
            program = tangent(self.program, inputs=inputs, outputs=self.float_outputs, rules=rules)
            self._tangents[step] = self._derived(step, program, self._further_schedule(0))
        return self._tangents[step]

    def after(self, step: str) -> "Operator":
        if step.startswith("tangent "):
            return self.tangent(step.split()[1:])
        passes = self.updating if step.endswith("+") else self.usual
        return passes.forward if step.startswith("forward") else passes.backward
