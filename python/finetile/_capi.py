"""The declarations of <ft/ft.h> that the package uses. tests/python compares them with C's."""

import ctypes
import os
from collections.abc import Iterable
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_double, c_int, c_int64, c_uint, c_uint64
from ctypes import c_char_p as text
from ctypes import c_void_p as pointer
from typing import Any

from ._loading import EXTENSION

texts = POINTER(text)
integers = POINTER(c_int64)
ScheduleFunction = CFUNCTYPE(None, pointer, pointer)
Printer = CFUNCTYPE(None, pointer, text)
Progress = CFUNCTYPE(None, pointer, pointer)
ShouldStop = CFUNCTYPE(c_bool, pointer)


def _struct(name: str, /, **fields: Any) -> Any:
    return type(name, (Structure,), {"_fields_": list(fields.items())})


ft_place = _struct("ft_place", file=text, line=c_int, column=c_int, text=pointer)
ft_source_options = _struct(
    "ft_source_options",
    function=text,
    file=text,
    line=c_int,
    defines=texts,
    include_dirs=texts,
    arguments=texts,
    triple=text,
    cpu=text,
    reserved=pointer * 1,
)
ft_schedule_options = _struct(
    "ft_schedule_options",
    fp=c_uint,
    verbose=c_int,
    target=pointer,
    threads=c_int,
    reserved=pointer * 3,
)
ft_options = _struct(
    "ft_options",
    schedule=ScheduleFunction,
    user=pointer,
    script=text,
    verbose=c_int,
    fp=c_uint,
    on_error=pointer,
    check_bounds=c_bool,
    poison=c_bool,
    report_fallback=c_bool,
    declines=c_bool,
    effort=c_int,
    cpu=text,
    triple=text,
    specialize=text,
    cache_folder=text,
    cache_limit=c_uint64,
    script_name=text,
    threads=c_int,
    device=c_int,
    gpu=text,
    line_tables=c_bool,
    reserved=pointer * 5,
)
ft_axes = _struct("ft_axes", at=POINTER(c_int), count=c_int)
ft_gemm_options = _struct(
    "ft_gemm_options",
    transpose_x=c_bool,
    transpose_y=c_bool,
    alpha=pointer,
    beta=pointer,
    reserved=pointer * 2,
)
ft_window_options = _struct(
    "ft_window_options",
    strides=integers,
    dilations=integers,
    pad_before=integers,
    pad_after=integers,
    padding=c_int,
    groups=c_int64,
    reserved=pointer * 4,
)
ft_grad_rule = _struct(
    "ft_grad_rule",
    function=text,
    argument=c_int,
    first=text,
    last=text,
    code=pointer,
    reserved=pointer * 4,
)
ft_grad_options = _struct(
    "ft_grad_options",
    inputs=texts,
    outputs=texts,
    tape=c_int,
    always_tape=texts,
    never_tape=texts,
    rules=POINTER(ft_grad_rule),
    rule_count=c_int,
    reserved=pointer * 4,
)
ft_tune_options = _struct(
    "ft_tune_options",
    budget=c_double,
    compile=ft_options,
    record=text,
    libraries=texts,
    max_trials=c_int,
    seed=c_uint64,
    at_random=c_bool,
    use_mpi=c_bool,
    worker=text,
    progress=Progress,
    should_stop=ShouldStop,
    user=pointer,
    reserved=pointer * 8,
)
ft_explain_options = _struct(
    "ft_explain_options",
    call=pointer,
    seconds=c_double,
    sizes=text,
    roofline=pointer,
    source_file=text,
    reserved=pointer * 4,
)
# Only the library makes these, so the fields that are not used may be left off the end.
ft_tune_report = _struct(
    "ft_tune_report",
    trials=c_int,
    resumed=c_int,
    results=c_int * 8,
    elapsed=c_double,
    start_seconds=c_double,
    best_seconds=c_double,
)

_TYPES: dict[str, Any] = {
    "v": None,
    "b": c_bool,
    "i": c_int,
    "l": c_int64,
    "d": c_double,
    "p": pointer,
    "s": text,
    "@": ft_place,
}

# The result's type and then the parameters', as letters of _TYPES. An ft_value passes as "l".
SIGNATURES = {
    "ft_version": "s",
    "ft_status_name": "s i",
    "ft_op_name": "s i",
    "ft_context_new": "p",
    "ft_context_free": "v p",
    "ft_context_on_warning": "v ppp",
    "ft_error_status": "i p",
    "ft_error_message": "s p",
    "ft_error_reason": "s p",
    "ft_error_place": "@ p",
    "ft_register_function": "i pspb",
    "ft_parse": "p psp",
    "ft_parse_file": "p psp",
    "ft_program_free": "v p",
    "ft_program_name": "s p",
    "ft_program_text": "s p",
    "ft_program_param_count": "i p",
    "ft_program_param_name": "s pi",
    "ft_program_param_type": "i pi",
    "ft_program_param_rank": "i pi",
    "ft_program_param_extent": "s pii",
    "ft_program_param_is_read": "b pi",
    "ft_program_param_is_written": "b pi",
    "ft_program_param_is_single": "b pi",
    "ft_program_result_type": "i p",
    "ft_schedule_new": "p pp",
    "ft_schedule_free": "v p",
    "ft_schedule_context": "p p",
    "ft_schedule_program": "p p",
    "ft_schedule_log": "s p",
    "ft_schedule_text": "s p",
    "ft_schedule_status": "i p",
    "ft_schedule_clear": "v p",
    "ft_schedule_begin": "v p",
    "ft_schedule_commit": "i p",
    "ft_schedule_abort": "v p",
    "ft_schedule_find_all": "i pspi",
    "ft_read_script": "s ps",
    "ft_apply_script": "i pss",
    "ft_apply_step": "i pspipi",
    "ft_step_at": "p i",
    "ft_step_name": "s p",
    "ft_step_help": "s p",
    "ft_step_has_more_results": "b p",
    "ft_step_named": "p s",
    "ft_compile": "p pp",
    "ft_kernel_free": "v p",
    "ft_kernel_program": "p p",
    "ft_kernel_log": "s p",
    "ft_kernel_was_cached": "b p",
    "ft_set_cuda_stream": "v p",
    "ft_cuda_stream": "p",
    "ft_call_context": "p p",
    "ft_call_generate": "i pp",
    "ft_call_verify": "i ppp",
    "ft_explain": "p pp",
    "ft_explanation_free": "v p",
    "ft_explanation_text": "s pi",
    "ft_choose": "l pspi",
    "ft_tune": "p ppp",
    "ft_tuning_free": "v p",
    "ft_tuning_script": "s p",
    "ft_tuning_report": "p p",
    "ft_grad": "p pp",
    "ft_gradient_free": "v p",
    "ft_gradient_forward": "p p",
    "ft_gradient_backward": "p p",
    "ft_gradient_param": "i ps",
    "ft_gradient_is_input": "b ps",
    "ft_tangent": "p pp",
    "ft_jacobian": "p pssp",
    "ft_builder_new": "p ps",
    "ft_builder_finish": "p p",
    "ft_builder_free": "v p",
    "ft_builder_status": "i p",
    "ft_var_type": "i p",
    "ft_var_rank": "i p",
    "ft_expr_type": "i p",
    "ft_expr_is_int": "b pp",
    "ft_build_scalar": "p psi",
    "ft_build_array": "p psipii",
    "ft_build_local": "p psipi",
    "ft_build_table": "p psipip",
    "ft_build_slice": "p pppi",
    "ft_build_extent": "p ppi",
    "ft_build_constant": "p pil",
    "ft_build_float": "p pid",
    "ft_build_load": "p pppi",
    "ft_build_op": "p pipi",
    "ft_build_cast": "p pip",
    "ft_build_text": "s pp",
    "ft_build_label": "v ps",
    "ft_build_place": "v psi",
    "ft_build_store": "v pppip",
    "ft_build_assert": "v pp",
    "ft_build_assume": "v pp",
    "ft_build_no_deps": "v pp",
    "ft_build_for": "p psppl",
    "ft_build_if": "b pp",
    "ft_build_else": "b p",
    "ft_build_end": "v p",
    "ft_build_while": "b pp",
    "ft_build_break": "v p",
    "ft_build_continue": "v p",
    "ft_build_call": "b ps",
    "ft_build_return": "v pp",
    "ft_build_result_type": "v pi",
    "ft_build_check": "v pps",
    "ft_build_proves": "b ppp",
    "ft_build_simplify": "p pp",
    "ft_ops_scalar": "p pp",
    "ft_ops_zeros": "p pipi",
    "ft_ops_ones": "p pipi",
    "ft_ops_cast": "p ppip",
    "ft_ops_where": "p ppppp",
    "ft_ops_softmax": "p ppip",
    "ft_ops_log_softmax": "p ppip",
    "ft_ops_gemm": "p pppppp",
    "ft_ops_einsum": "p pspip",
    "ft_ops_conv": "p pppppp",
    "ft_ops_max_pool": "p ppppp",
    "ft_ops_reshape": "p pppip",
    "ft_ops_expand": "p pppip",
    "ft_ops_flatten": "p ppiip",
    "ft_ops_concat": "p ppiip",
    "ft_ops_stack": "p ppiip",
}
_OPERATORS = {
    "p ppp": """assign logical_not isnan negative abs square floor ceil relu sqrt exp log sin cos
        tan tanh erf sigmoid global_avg_pool""",
    "p pppp": """add subtract multiply divide floor_divide ceil_divide trunc_divide mod fmod power
        minimum maximum less less_equal greater greater_equal equal not_equal logical_and
        logical_or logical_xor leaky_relu matmul squeeze unsqueeze transpose""",
    "p pppbp": "sum prod mean min max all any logsumexp",
}
SIGNATURES |= {f"ft_ops_{name}": s for s, names in _OPERATORS.items() for name in names.split()}


class _Library:
    """The library that the extension is linked with. Its calls release the GIL."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL(EXTENSION)

    def __getattr__(self, name: str) -> Any:
        if name not in SIGNATURES:
            raise AttributeError(name)
        function = self._library[name]
        function.restype, *function.argtypes = (_TYPES[c] for c in SIGNATURES[name] if c != " ")
        setattr(self, name, function)
        return function


lib = _Library()


def encode(value: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError("text for Finetile cannot hold a NUL")
    return encoded


def encode_optional(value: str | os.PathLike[str] | None) -> bytes | None:
    return None if value is None else encode(value)


def decode(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")


def text_list(values: Iterable[str | os.PathLike[str]] | None) -> Any:
    """An array of strings that ends with a null. One string stands for a list of one."""
    if values is None:
        return None
    items = [values] if isinstance(values, str | os.PathLike) else list(values)
    return (text * (len(items) + 1))(*map(encode, items))


def fitting(value: int, kind: Any = c_int64) -> int:
    """ctypes would cut an integer down in silence."""
    if kind(value).value != value:
        raise OverflowError(f"{value} is out of range")
    return value


def integer_list(values: Iterable[int], kind: Any = c_int64) -> Any:
    items = [fitting(value, kind) for value in values]
    return (kind * len(items))(*items)
