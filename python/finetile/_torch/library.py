"""Operators in PyTorch's dispatcher.

Each function has an operator of its own, with its parameters' names. That is a call of the one
operator `finetile::call`, which takes a key, and so also serves every derivative: a graph that was
saved or cached can name one that this process has yet to make.
"""

import hashlib
import itertools
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from ..errors import invalid
from ..kernel import one_or_all
from ..program import Parameter, Program
from .operators import Operator, Passes, as_gradient, is_float, require_device, run
from .tensors import torch_dtype

_library = torch.library.Library("finetile", "DEF")
# The layout has a letter for each parameter: t for the next tensor, i for the next integer, or -.
_library.define("call(str key, str layout, Tensor[] tensors, SymInt[] integers) -> Tensor[]")
_call = torch.ops.finetile.call.default


def apply(operator: Operator, given: Sequence[Any]) -> dict[str, Any]:
    """Through the dispatcher. Parameters past those `given` are left out. Gives outputs by name."""
    given = [*given, *[None] * (len(operator.parameters) - len(given))]
    layout = "".join("-" if x is None else "t" if torch.is_tensor(x) else "i" for x in given)
    tensors, integers = ([x for x, c in zip(given, layout, strict=True) if c == k] for k in "ti")
    return dict(zip(operator.outputs, _call(operator.key, layout, tensors, integers), strict=True))


def _unpack(
    key: str, layout: str, tensors: Sequence[Any], integers: Sequence[Any]
) -> tuple[Operator, list[Any]]:
    name, *steps = key.split("/")
    if name not in _registered:
        raise invalid(f"make the function `{name}` with ft.torch_function before its graph runs")
    operator = _registered[name].keep()
    for step in steps:
        operator = operator.after(step)
    sources = {"t": iter(tensors), "i": iter(integers), "-": itertools.repeat(None)}
    return operator, [next(sources[letter]) for letter in layout]


# ---- Values, shapes, batches and autocast ----


def _compute(*packed: Any) -> list[Any]:
    operator, given = _unpack(*packed)
    for p, x in zip(operator.parameters, given, strict=True):
        if torch.is_tensor(x):
            require_device(operator, p, x)
    with torch.no_grad():
        return list(run(operator.kernel, given)[0].values())


def _empty_outputs(operator: Operator, given: Sequence[Any], device: Any) -> list[Any]:
    arguments, outputs = operator.shapes.with_sizes(given), []
    if (dtype := operator.program.result_dtype) is not None:
        outputs.append(torch.empty((), dtype=torch_dtype(dtype), device=device))
    for i, (p, x) in enumerate(zip(operator.parameters, given, strict=True)):
        if torch.is_tensor(x):
            require_device(operator, p, x)
        if p.is_written:
            shape = operator.shapes.of_output(i, arguments)
            dtype = torch_dtype(p.dtype) if x is None else x.dtype
            outputs.append(torch.empty(shape, dtype=dtype, device=device))
    return outputs


def _fake(key: str, layout: str, tensors: Sequence[Any], integers: Sequence[Any]) -> list[Any]:
    device = next((x.device for x in tensors if not x.is_cpu), "cpu")
    return _empty_outputs(*_unpack(key, layout, tensors, integers), device)


def _batched(
    info: Any, dims: Any, key: str, layout: str, tensors: Sequence[Any], integers: Sequence[Any]
) -> tuple[list[Any], list[int]]:
    """One call for each member of the batch."""
    pairs = list(zip(tensors, dims[2], strict=True))
    if info.batch_size == 0:
        member = [x if d is None else x.sum(d, dtype=x.dtype) for x, d in pairs]
        outputs = [y.new_empty(0, *y.shape) for y in _fake(key, layout, member, integers)]
    else:
        columns = [[x] * info.batch_size if d is None else x.unbind(d) for x, d in pairs]
        rows = [_call(key, layout, member, integers) for member in zip(*columns, strict=True)]
        outputs = [torch.stack(column) for column in zip(*rows, strict=True)]
    return outputs, [0] * len(outputs)


def _autocast(*packed: Any) -> list[Any]:
    """A kernel has one type for each array, so floats are converted to that."""
    operator, given = _unpack(*packed)
    for i, (p, x) in enumerate(zip(operator.parameters, given, strict=True)):
        if is_float(p.dtype) and torch.is_tensor(x) and x.is_floating_point():
            given[i] = x.to(torch_dtype(p.dtype))
    with torch._C._DisableAutocast():
        return list(apply(operator, given).values())


# ---- Derivatives ----


def _zeros_unless_declared(operator: Operator, at: int, arguments: list[Any], like: Any) -> Any:
    """For a derivative that starts as zeros. A call allocates it, if it knows the shape."""
    p = operator.parameters[at]
    if like is None or (p.is_written and operator.shapes.of(at, arguments) is not None):
        return None
    return torch.zeros(like.shape, dtype=torch_dtype(p.dtype), device=like.device)


def gradients(
    operator: Operator,
    passes: Passes,
    given: Sequence[Any],
    left: dict[str, Any] | None,
    output_gradients: Sequence[Any],
) -> list[Any]:
    """For each parameter. `left` has the forward pass's outputs and tapes.

    Without them that pass runs again, in autograd's sight, so that the result has derivatives too.
    """
    backward, positions = passes.backward, passes.positions
    left = apply(passes.forward, given) if left is None else left
    known = operator.shapes.with_sizes(given)
    known += [None] * (len(backward.parameters) - len(known))
    for i, p in enumerate(passes.forward.parameters):
        known[i] = left.get(p.name, known[i])
    for name, gradient in zip(operator.outputs, output_gradients, strict=True):
        if name in positions:
            known[positions[name]] = as_gradient(backward.parameters[positions[name]], gradient)
    places = [positions.get(p.name) for p in operator.parameters]
    for i, at in enumerate(places):
        if at is not None and known[at] is None:
            known[at] = _zeros_unless_declared(backward, at, known, known[i])
    outputs = apply(backward, known)
    return [
        None
        if at is None or not torch.is_tensor(x)
        else outputs.get(backward.parameters[at].name, known[at]).reshape(x.shape)
        for at, x in zip(places, given, strict=True)
    ]


class _Recorded(_SingleLevelFunction):
    """One level of autograd. Unlike torch.autograd.Function, it may be used in the dispatcher."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, has_forward_mode: bool, *given: Any) -> Any:
        ctx.operator, ctx.wanted = operator, wanted_of(operator, given)
        # A derivative's own derivatives are made only if they are used, so it keeps no tapes.
        passes = None if operator.is_derived else operator.passes_for(ctx.wanted)
        # The levels of torch.func outside this one need the modes that autograd has turned off.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(has_forward_mode):
            primals = _split_duals(operator, given)[0]
            with torch._C._AutoDispatchBelowAutograd():
                left = apply(passes.forward if passes else operator, primals)
        ctx.left_names = list(left) if passes else []
        ctx.constants = [None if torch.is_tensor(x) else x for x in given]
        tensors = [x if torch.is_tensor(x) else None for x in given]
        ctx.save_for_forward(*tensors)
        ctx.save_for_backward(*tensors, *(left[name] for name in ctx.left_names))
        ctx.varying = varying = passes.positions if passes else operator.float_outputs
        ctx.mark_non_differentiable(*(left[n] for n in operator.outputs if n not in varying))
        return tuple(left[name] for name in operator.outputs)

    @staticmethod
    def _given(ctx: Any, saved: Sequence[Any]) -> list[Any]:
        return [c if x is None else x for x, c in zip(saved, ctx.constants, strict=False)]

    @staticmethod
    def backward(ctx: Any, *output_gradients: Any) -> tuple[Any, ...]:
        saved = ctx.saved_tensors
        given = _Recorded._given(ctx, saved)
        left = dict(zip(ctx.left_names, saved[len(given) :], strict=True))
        is_differentiated = torch.is_grad_enabled() or forward_ad._current_level >= 0
        kept = left if left and not is_differentiated else None
        passes = ctx.operator.passes_for(ctx.wanted)
        return None, None, *gradients(ctx.operator, passes, given, kept, output_gradients)

    @staticmethod
    def jvp(ctx: Any, *_: Any) -> tuple[Any, ...]:
        with forward_ad._set_fwd_grad_enabled(True):
            primals, tangents = _split_duals(ctx.operator, _Recorded._given(ctx, ctx.saved_tensors))
            pairs = _with_tangents(ctx.operator, primals, tangents)
        return tuple(
            tangent if name in ctx.varying else None for name, (_, tangent) in pairs.items()
        )


def wanted_of(operator: Operator, given: Sequence[Any]) -> list[Parameter]:
    parameters = operator.parameters
    return [parameters[i] for i, x in enumerate(given) if getattr(x, "requires_grad", False)]


def _split_duals(operator: Operator, given: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    primals, tangents = list(given), {}
    for i, p in enumerate(operator.parameters if forward_ad._current_level >= 0 else ()):
        if torch.is_tensor(given[i]) and (pair := forward_ad.unpack_dual(given[i]))[1] is not None:
            primals[i], tangents[p.name] = pair
    return primals, tangents


def _with_tangents(
    operator: Operator, given: list[Any], tangents: dict[str, Any]
) -> dict[str, tuple[Any, Any]]:
    """Gives each output with its tangent, or with None.

    The tangent program has the kernel's parameters, and then their tangents in the same order.
    """
    derived, floats = operator.tangent(list(tangents)), operator.float_outputs
    carried = [p.name for p in operator.parameters if p.name in tangents or p.name in floats]
    places = {name: len(given) + k for k, name in enumerate([*carried, "return"])}
    arguments = operator.shapes.with_sizes(given) + [None] * (len(derived.parameters) - len(given))
    for p, x in zip(operator.parameters, given, strict=True):
        if p.name in tangents:
            at = places[p.name]
            arguments[at] = tangents[p.name].to(torch_dtype(derived.parameters[at].dtype))
        elif p.name in floats:
            arguments[places[p.name]] = _zeros_unless_declared(
                derived, places[p.name], arguments, x
            )
    outputs = apply(derived, arguments)

    def tangent_of(name: str) -> Any:
        at, value = places[name], outputs[name]
        tangent = outputs.get(derived.parameters[at].name, arguments[at])
        if tangent is None:
            return torch.zeros_like(value)
        return tangent.reshape(value.shape).to(value.dtype)

    return {n: (outputs[n], tangent_of(n) if n in floats else None) for n in operator.outputs}


def _differentiable(*packed: Any) -> list[Any]:
    operator, given = _unpack(*packed)
    if operator.float_outputs and torch.is_grad_enabled() and wanted_of(operator, given):
        has_forward_mode = torch._C._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return list(_Recorded.apply(operator, has_forward_mode, *given))
    primals, tangents = _split_duals(operator, given)
    if operator.float_outputs and tangents:
        pairs = _with_tangents(operator, primals, tangents).values()
        return [y if tangent is None else forward_ad.make_dual(y, tangent) for y, tangent in pairs]
    with torch._C._AutoDispatchBelowAutograd():
        return list(apply(operator, primals).values())


_library.impl("call", _compute, "CompositeExplicitAutograd")
_library.impl("call", _differentiable, "Autograd")
_library.impl("call", _autocast, "AutocastCPU")
_library.impl("call", _autocast, "AutocastCUDA")
torch.library.register_fake("finetile::call", _fake, lib=_library)
torch.library.register_vmap("finetile::call", _batched, lib=_library)


# ---- A function's own operator ----

_registered: "weakref.WeakValueDictionary[str, Registration]" = weakref.WeakValueDictionary()
_in_graphs: set["Registration"] = set()
_uses: dict[str, int] = {}


def unused_name(program: Program, settings: str) -> str:
    """The same in each process, so that a saved graph finds its operator."""
    digest = hashlib.sha256((program.text + settings).encode()).hexdigest()
    name = f"{program.name}_{digest[:12]}"
    _uses[name] = _uses.get(name, 0) + 1
    return name if _uses[name] == 1 else f"{name}_{_uses[name]}"


def _schema_type(p: Parameter) -> str:
    return "Tensor?" if p.rank or is_float(p.dtype) else "SymInt?"


class Registration:
    """It lasts as long as its function, or for good once PyTorch may hold it in a graph."""

    def __init__(self, operator: Operator) -> None:
        self.operator, name = operator, operator.key
        # A parameter may have a name that PyTorch's schemas reserve.
        parameters = ", ".join(f"{_schema_type(p)} {p.name}_" for p in operator.parameters)
        results = ", ".join(["Tensor"] * len(operator.outputs))

        def call(*given: Any) -> Any:
            return one_or_all(list(apply(operator, given).values()))

        self._library = torch.library.Library("finetile", "FRAGMENT")
        self._library.define(f"{name}({parameters}) -> ({results})")
        for key in "CompositeImplicitAutograd", "FuncTorchBatchedDecomposition":
            self._library.impl(name, call, key)
        self.op = getattr(torch.ops.finetile, name).default
        _registered[name] = self

    def keep(self) -> Operator:
        _in_graphs.add(self)
        return self.operator


def registration(name: str) -> Registration:
    return _registered[name]
