"""Kernels as PyTorch functions.

A call on plain tensors goes straight to the kernel, which costs far less than the dispatcher. A
call that PyTorch is tracing or transforming goes through the registered operator.
"""

import ctypes
import numbers
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from ..errors import invalid
from ..gradients import GradOptions
from ..kernel import AnySchedule, Kernel, Options, one_or_all
from ..program import Parameter, Program, Unchanging
from . import library
from .operators import (
    NULL,
    PLAIN,
    Operator,
    Passes,
    argument,
    as_gradient,
    as_tensor,
    is_array,
    is_automatic,
    is_float,
    run,
)
from .tensors import from_numpy

_UNREAD = ctypes.c_void_p(64)  # for an array that backward does not read, but may test for null
_FOLLOWED = torch.Tensor, torch.SymInt, torch.SymFloat, torch.fx.Proxy


def _is_watched(given: Sequence[Any]) -> bool:
    """Whether something other than autograd needs to see the call."""
    for value in given:
        if not value.is_cpu if type(value) in PLAIN else isinstance(value, _FOLLOWED):
            return True
    state = torch._C
    return (
        forward_ad._current_level >= 0
        or state._are_functorch_transforms_active()
        or state._len_torch_dispatch_stack() > 0
        or state._is_torch_function_mode_enabled()
        or state._is_tracing()
        or state._is_any_autocast_enabled()
    )


def _zeros(parameter: Parameter, shape: Any) -> Any:
    # NumPy's come in huge pages that are not touched until the kernel's threads reach them.
    return NULL if shape is None else torch.from_numpy(np.zeros(shape, parameter.dtype))


def _for_operator(name: str, takes_array: bool, takes_float: bool, value: Any) -> Any:
    """An operator takes tensors and integers."""
    if value is None or isinstance(value, torch.Tensor | torch.fx.Proxy):
        return value
    if takes_array and isinstance(value, np.ndarray):
        return from_numpy(value.copy())
    if takes_array and hasattr(type(value), "__dlpack__"):
        return as_tensor(value, must_last=True)
    if takes_array:
        raise invalid(f"`{name}` must be a tensor, since PyTorch is following this call")
    return torch.scalar_tensor(value, dtype=torch.float64) if takes_float else value


class _Direct(_SingleLevelFunction):
    """It is never under torch.func, and so does without what torch.autograd.Function adds."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, passes: Passes, *given: Any) -> tuple[Any, ...]:
        outputs, values = run(passes.forward.kernel, given, passes.backward.kernel)
        parameters = passes.backward.parameters
        saved, unsaved, shapes = {}, {}, []
        for i, (value, original) in enumerate(zip_longest(values, given)):
            if type(value) in PLAIN:
                values[i] = _UNREAD
                if parameters[i].is_read:
                    saved[i] = value
            shapes.append(None if type(value) is ctypes.c_void_p else getattr(value, "shape", ()))
            # Only a second derivative needs these, so until then they may be changed.
            if type(original) in PLAIN and saved.get(i) is not original:
                unsaved[i] = original, None if original.is_inference() else original._version
            elif original is None or i not in saved or operator.parameters[i].is_written:
                unsaved[i] = original, None
        ctx.operator, ctx.passes, ctx.output_names = operator, passes, list(outputs)
        ctx.shapes, ctx.constants = shapes[: len(given)], values
        ctx.saved_at, ctx.unsaved = list(saved), unsaved
        ctx.save_for_backward(*saved.values())
        if constant := outputs.keys() - passes.positions.keys():
            ctx.mark_non_differentiable(*(outputs[name] for name in constant))
        return tuple(outputs.values())

    @staticmethod
    def backward(ctx: Any, *output_gradients: Any) -> tuple[Any, ...]:
        passes: Passes = ctx.passes
        parameters, positions = passes.backward.parameters, passes.positions
        arguments = ctx.constants + [None] * (len(parameters) - len(ctx.constants))
        for i, tensor in zip(ctx.saved_at, ctx.saved_tensors, strict=True):
            arguments[i] = tensor
        if torch.is_grad_enabled() or _is_watched(output_gradients):
            given = _as_given(ctx, arguments)
            return (
                None,
                None,
                *library.gradients(ctx.operator, passes, given, None, output_gradients),
            )
        for name, gradient in zip(ctx.output_names, output_gradients, strict=True):
            if name in positions:
                parameter = parameters[positions[name]]
                arguments[positions[name]] = argument(parameter, as_gradient(parameter, gradient))
        places = [positions.get(parameter.name) for parameter in parameters[: len(ctx.shapes)]]
        for at, shape in zip(places, ctx.shapes, strict=True):
            if at is not None and arguments[at] is None:
                arguments[at] = _zeros(parameters[at], shape)
        exported = [torch.to_dlpack(x) if type(x) in PLAIN else x for x in arguments]
        passes.backward.kernel._run(tuple(exported), {}, False)
        wanted = zip(places, ctx.needs_input_grad[2:], strict=True)
        return (
            None,
            None,
            *(arguments[at] if asked and at is not None else None for at, asked in wanted),
        )


def _as_given(ctx: Any, saved: Sequence[Any]) -> list[Any]:
    """The arguments of the forward call, with their histories."""
    given = []
    for i, p in enumerate(ctx.operator.parameters):
        value, version = ctx.unsaved.get(i, (saved[i], None))
        if version is not None and value._version != version:
            raise invalid(
                f"`{p.name}` was changed in place, and this derivative needs it as it was"
            )
        if i in ctx.unsaved and not isinstance(value, torch.Tensor):
            value = value if p.rank else saved[i]
            if is_array(p, value):
                raise invalid(f"this derivative needs `{p.name}` as it was; pass it as a tensor")
        given.append(_for_operator(p.name, p.rank > 0, is_float(p.dtype), value))
    return given


def _placement(name: str, are_numbers: tuple[bool | None, ...], keywords: tuple[str, ...]) -> Any:
    """For each parameter, which of the arguments is its, or -1."""
    stand_ins = [x if x is None else k if x else np.array([k]) for k, x in enumerate(are_numbers)]
    named = {key: len(are_numbers) + k for k, key in enumerate(keywords)}
    bound = library.registration(name).keep().program._caller.bind(tuple(stand_ins), named)
    return tuple(-1 if x is None else int(np.sum(x)) for x in bound)


# This is what torch.compiler.assume_constant_result does, but that would import the compiler.
_placement._dynamo_marked_constant = True  # type: ignore[attr-defined]


def _require_same_results(program: Program, outputs: list[str]) -> None:
    """An operator gives its result and then what it writes, whatever the `return` lists."""
    returned = [name or "return" for name in program._returned]
    if returned and returned != outputs:
        raise invalid(
            f"`{program.name}` returns ({', '.join(returned)}), but as an operator it would give "
            f"({', '.join(outputs)}); return just those, or return copies"
        )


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
        self._name = library.unused_name(program, repr(sorted(grad_options.items())))
        self._operator = Operator(self._name, program, schedules, options, grad_options)
        _require_same_results(program, self._operator.outputs)
        self.forward: Kernel = self._operator.usual.forward.kernel
        self.backward: Kernel = self._operator.usual.backward.kernel
        self._registration = library.Registration(self._operator)
        self._op = self._registration.op
        self._kinds = tuple((p.name, p.rank > 0, is_float(p.dtype)) for p in program.parameters)

    @property
    def op(self) -> Any:
        """The operator in `torch.ops.finetile`. It takes every parameter, or None for it."""
        self._registration.keep()
        return self._op

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        every = (*args, *keywords.values()) if keywords else args
        if torch.compiler.is_dynamo_compiling() or _is_watched(every):
            return self._dispatch(args, keywords)
        given, operator = self.program._caller.bind(args, keywords), self._operator
        for value in every if torch.is_grad_enabled() else ():
            if type(value) in PLAIN and value.requires_grad:
                passes = operator.passes_for(library.wanted_of(operator, given))
                return one_or_all(list(_Direct.apply(operator, passes, *given)))
        return one_or_all(list(run(operator.kernel, given)[0].values()))

    def _dispatch(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """torch.compile traces this, so it is plain Python."""
        number = (int, float, numbers.Real, torch.SymInt, torch.SymFloat)
        are_numbers = tuple(None if x is None else isinstance(x, number) for x in args)
        places, values = (
            _placement(self._name, are_numbers, tuple(keywords)),
            [*args, *keywords.values(), None],
        )
        return self._op(
            *[
                _for_operator(*kind, values[at])
                for kind, at in zip(self._kinds, places, strict=True)
            ]
        )

    def _repr_html_(self) -> str:
        passes = {"Forward": self.forward, "Backward": self.backward}
        return "".join(f"<h4>{title}</h4>{k._repr_html_()}" for title, k in passes.items())

    def __reduce__(self) -> tuple[Any, ...]:
        """A callback, a search or a file is pickled as the script that it gave."""
        pairs = zip(self._schedules, (self.forward, self.backward), strict=True)
        schedules = tuple(s if s is None or is_automatic(s) else k.log for s, k in pairs)
        args = self.program, schedules, self._options, self._grad_options
        singles = self._singles()
        return (_Restored, (singles, *args)) if singles else (TorchFunction, args)

    def _singles(self) -> tuple[int, ...]:
        """The positions of the outputs that have no dimensions."""
        names = self._operator.outputs
        return tuple(
            names.index(p.name) for p in self.program.parameters if p.is_single and p.is_written
        )


class _Restored(TorchFunction):
    """A program is pickled as C, where an output with no dimensions becomes an array of one."""

    def __init__(self, singles: tuple[int, ...], *args: Any) -> None:
        super().__init__(*args)
        self._positions = singles

    def _singles(self) -> tuple[int, ...]:
        return self._positions

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        outputs = super().__call__(*args, **keywords)
        every = outputs if isinstance(outputs, tuple) else (outputs,)
        return one_or_all(
            [y.reshape(()) if k in self._positions else y for k, y in enumerate(every)]
        )
