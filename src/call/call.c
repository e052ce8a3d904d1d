// Checked calls: the object, and what can be checked of an argument by itself.
#include "call/call.h"
#include "ast/walk.h"
#include "runtime/kernel.h"
#include "support/context.h"

#include <inttypes.h>
#include <string.h>

enum {
  KIND_TENSOR = 1,
  KIND_READ_ONLY,
  KIND_INT,
  KIND_UINT,
  KIND_FLOAT,
  KIND_POINTER,
  KIND_LENGTH
};

ft_arg ft_arg_tensor(const DLTensor *tensor) {
  return (ft_arg){KIND_TENSOR, {.p = (void *)tensor}};
}

ft_arg ft_arg_read_only(const DLTensor *tensor) {
  return (ft_arg){KIND_READ_ONLY, {.p = (void *)tensor}};
}

ft_arg ft_arg_int(int64_t value) {
  return (ft_arg){KIND_INT, {.i = value}};
}

ft_arg ft_arg_uint(uint64_t value) {
  return (ft_arg){KIND_UINT, {.u = value}};
}

ft_arg ft_arg_float(double value) {
  return (ft_arg){KIND_FLOAT, {.f = value}};
}

ft_arg ft_arg_pointer(const void *pointer) {
  return (ft_arg){KIND_POINTER, {.p = (void *)pointer}};
}

ft_arg ft_arg_length(int64_t length) {
  return (ft_arg){KIND_LENGTH, {.i = length}};
}

Array *call_array(const ft_call *call, Var *var) {
  const Buffer *buffer = func_buffer(call->func, var);
  return buffer ? &call->arrays[buffer - call->func->buffers.at] : NULL;
}

// Both `w->rows[].n` and `w[].rows[].n` become `w.rows.n`.
static const char *dotted(Arena *a, const char *path) {
  Text t = {a};
  for (const char *c = path; *c; c++)
    if (!strchr("[]-", *c))
      text_add_bytes(&t, *c == '>' ? "." : c, 1);
  return text_string(&t);
}

static const char *buffer_name(Arena *a, Func *f, const Buffer *buffer) {
  if (!buffer->base && !buffer->table) {
    const char *name = buffer->var->name, *ending = strrchr(name, '_');
    return buffer->var->type == FT_POINTER && ending ? arena_substring(a, name, ending - name)
                                                     : name;
  }
  Var *base = buffer->table ? buffer->table : buffer->base->var;
  return format(a, "%s%s",
                base->kind == VAR_PARAM ? base->name : buffer_name(a, f, func_buffer(f, base)),
                buffer->path ? dotted(a, buffer->path) : "");
}

static bool describes_others(const Func *f, Var *var) {
  EACH (other, f->buffers)
    if (exprs_use(EXPRS(other.base, other.offset, other.length), var) ||
        exprs_use(other.extents, var) || exprs_use(other.strides, var))
      return true;
  return false;
}

static ft_call *make_call(ft_context *ctx, const ft_program *program) {
  GUARD(ctx, NULL);
  Arena *a = arena_new(ctx);
  Func *f = program->original;
  ft_call *call =
      MAKE(a, ft_call, ctx, a, program, f, NEW_ARRAY(a, Argument, f->params.count),
           NEW_ARRAY(a, Value, f->params.count + 1), NEW_ARRAY(a, Array, f->buffers.count));
  for (int i = 0; i < f->params.count; i++)
    call->arguments[i] = (Argument){&f->params.at[i], .length = -1};
  for (int k = 0; k < f->buffers.count; k++) {
    const Buffer *buffer = &f->buffers.at[k];
    int param = buffer_param(f, buffer);
    Array *array = &call->arrays[k];
    *array = (Array){buffer,
                     param >= 0 && buffer->base && buffer->base->kind == EXPR_SYMBOL ? param : -1,
                     stmts_read(f->root->body, buffer->var),
                     stmts_write(f->root->body, buffer->var), .length = -1};
    array->name = buffer_name(a, f, buffer);
    array->describes_others = describes_others(f, buffer->var);
    // What is reached by address may be any of the caller's memory.
    bool is_exposed = !buffer->data && !buffer->is_restrict && !buffer_is_indirect(buffer) &&
                      buffer->var->type != FT_POINTER;
    EACH (other, is_exposed ? f->buffers : SLICE(f->buffers, 0, 0)) {
      array->is_read |= other.is_memory && stmts_read(f->root->body, other.var);
      array->is_written |= other.is_memory && stmts_write(f->root->body, other.var) &&
                           !(array->param >= 0 && f->params.at[param].is_const);
    }
    if (array->param >= 0) {
      call->arguments[param].is_read |= array->is_read || buffer->var->type == FT_POINTER;
      call->arguments[param].is_written |= array->is_written;
    }
  }
  return call;
}

ft_call *ft_call_new(const ft_program *program) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_context_new_with(&ft_program_context(program)->allocator);
  ft_call *call = ctx ? make_call(ctx, program) : NULL;
  if (!call)
    ft_context_free(ctx);
  return call;
}

void call_forget(ft_call *call, int param) {
  Argument *argument = &call->arguments[param];
  ft_tensor_free(argument->owned);
  argument->owned = NULL;
  argument->origin = FROM_NOWHERE;
  argument->is_blank = false;
  call->values[param] = (Value){0};
}

void call_leave_blank(ft_call *call, int param) {
  Argument *argument = &call->arguments[param];
  call_forget(call, param);
  argument->origin = FROM_CALL;
  argument->is_blank = true;
  argument->bytes = -1;
  call->values[param].p = argument;
}

void call_disown(ft_call *call, Array *array) {
  if (!array->owned)
    return;
  const Buffer *buffer = array->buffer;
  const Array *holder = buffer->table  ? call_array(call, buffer->table)
                        : buffer->base ? call_array(call, buffer->base->var)
                                       : NULL;
  // A global outlives the call, and must not be left pointing at what is freed.
  if (holder && holder->buffer->definition) {
    const Global *global = holder->buffer->definition;
    for (char **at = global->address; (char *)(at + 1) <= (char *)global->address + global->size;
         at++)
      if ((uintptr_t)*at - (uintptr_t)array->owned->dl_tensor.data <=
          (uintptr_t)array->owned->dl_tensor.shape[0])
        *at = NULL;
  }
  ft_tensor_free(array->owned);
  array->owned = NULL;
}

void ft_call_reset(ft_call *call) {
  if (!call)
    return;
  for (int i = 0; i < call->func->params.count; i++) {
    call_forget(call, i);
    call->arguments[i].length = -1;
  }
  for (Array *array = call->arrays; array < call->arrays + call->func->buffers.count; array++) {
    call_disown(call, array);
    array->has_value = false;
    array->length = -1;
  }
  call->refusal = FT_OK;
  ft_error_clear(call->ctx);
}

void ft_call_leave_unset(ft_call *call, int param) {
  if (call && param >= 0 && param < call->func->params.count)
    call->arguments[param].may_be_unset = true;
}

void ft_call_free(ft_call *call) {
  ft_call_reset(call);
  ft_context_free(ft_call_context(call));
}

ft_context *ft_call_context(const ft_call *call) {
  return call ? call->ctx : NULL;
}

static void set_number(ft_call *call, int param, Type from, Value value) {
  Var *var = call->arguments[param].param->var;
  Value converted, back;
  if (type_is_float(from) && !type_is_float(var->type))
    fail(call->ctx, FT_INVALID, "`%s` is %s, and cannot take the float %g", var->name,
         ft_type_name(var->type), value.f);
  value_convert(var->type, from, value, &converted);
  if (!type_is_float(var->type)) {
    value_convert(from, var->type, converted, &back);
    bool was_negative = type_is_signed(from) && value.i < 0;
    if (back.u != value.u || was_negative != (type_is_signed(var->type) && converted.i < 0))
      fail(call->ctx, FT_INVALID, "`%s` is %s, and cannot hold %s%" PRIu64, var->name,
           ft_type_name(var->type), was_negative ? "-" : "", was_negative ? -value.u : value.u);
  }
  call->values[param] = converted;
}

static void set_scalar(ft_call *call, int param, ft_arg arg) {
  const char *name = call->arguments[param].param->var->name;
  if (arg.kind == KIND_INT || arg.kind == KIND_UINT || arg.kind == KIND_FLOAT) {
    Type type = arg.kind == KIND_INT ? FT_I64 : arg.kind == KIND_UINT ? FT_U64 : FT_F64;
    set_number(call, param, type, arg.value);
    return;
  }
  const DLTensor *tensor = arg.kind <= KIND_READ_ONLY ? arg.value.p : NULL;
  if (!tensor || tensor->ndim || !ft_type_from_dlpack(tensor->dtype))
    fail(call->ctx, FT_INVALID, "`%s` is a scalar, and takes a number", name);
  tensor_require_valid(call->ctx, tensor, name);
  Type type = ft_type_from_dlpack(tensor->dtype);
  set_number(call, param, type, value_load(type, tensor_data(tensor)));
}

static void check_layout(ft_context *ctx, const Param *param, const DLTensor *tensor) {
  const char *name = param->var->name;
  DLDataType wanted = ft_type_to_dlpack(param->element);
  if (param->element != FT_VOID && memcmp(&tensor->dtype, &wanted, sizeof wanted) != 0) {
    SCRATCH(a, ctx);
    fail(ctx, FT_INVALID, "`%s` has the type %s, and must have %s", name,
         dlpack_type_name(a, tensor->dtype),
         dlpack_type_name(a, ft_type_to_dlpack(param->element)));
  }
  if (!tensor_is_contiguous(tensor)) {
    SCRATCH(a, ctx);
    fail(ctx, FT_INVALID,
         "`%s` has the strides %s for its shape %s, and must be contiguous in row-major order",
         name, shape_text(a, tensor->ndim, tensor->strides),
         shape_text(a, tensor->ndim, tensor->shape));
  }
  if (param->element != FT_VOID && (uintptr_t)tensor_data(tensor) % ft_type_size(param->element))
    fail(ctx, FT_INVALID, "`%s` is not aligned to the size of its elements", name);
}

static void set_tensor(ft_call *call, int param, const DLTensor *tensor) {
  Argument *argument = &call->arguments[param];
  argument->bytes = (tensor && tensor_is_on_card(tensor)
                         ? tensor_require_shape
                         : tensor_require_valid)(call->ctx, tensor, argument->param->var->name);
  check_layout(call->ctx, argument->param, tensor);
  argument->tensor = *tensor;
  for (int d = 0; d < tensor->ndim; d++)
    argument->shape[d] = tensor->shape[d];
  argument->tensor.shape = argument->shape;
  argument->tensor.strides = NULL;
  call->values[param].p = tensor_data(tensor);
}

void call_allocate(ft_call *call, int param, int rank, const int64_t *shape, Origin origin) {
  Argument *argument = &call->arguments[param];
  Type element = argument->param->element;
  call_forget(call, param);
  bool is_unset = argument->may_be_unset && origin == FROM_CALL;
  argument->owned = (is_unset ? tensor_new_unset : tensor_new)(
      call->ctx, element == FT_VOID ? FT_U8 : element, rank, shape);
  set_tensor(call, param, &argument->owned->dl_tensor);
  argument->origin = origin;
}

static int64_t length_of(const ft_call *call, const char *name, ft_arg arg) {
  if (arg.value.i < 0)
    fail(call->ctx, FT_INVALID, "the length of `%s` is negative", name);
  return arg.value.i;
}

// The tensor may be one that the call allocated for this parameter, which it then goes on owning.
static void set_pointer(ft_call *call, int param, ft_arg arg) {
  Argument *argument = &call->arguments[param];
  const char *name = argument->param->var->name;
  if (arg.kind == KIND_POINTER) {
    call->values[param] = arg.value;
    argument->bytes = -1;
  } else if (arg.kind == KIND_READ_ONLY && argument->is_written) {
    fail(call->ctx, FT_INVALID, "`%s` is read-only, but the kernel writes to it", name);
  } else if (arg.kind <= KIND_READ_ONLY) {
    set_tensor(call, param, arg.value.p);
  } else {
    fail(call->ctx, FT_INVALID, "`%s` is an array, and takes a tensor, not a number", name);
  }
}

static void set_argument(ft_call *call, int param, ft_arg arg) {
  Argument *argument = &call->arguments[param];
  bool is_pointer = argument->param->var->type == FT_POINTER;
  if (arg.kind < KIND_TENSOR || arg.kind > KIND_LENGTH)
    fail(call->ctx, FT_INVALID, "the argument for `%s` was not made by an ft_arg function",
         argument->param->var->name);
  if (is_pointer && arg.kind == KIND_LENGTH) {
    call_forget(call, param);
    argument->length = length_of(call, argument->param->var->name, arg);
    return;
  }
  (is_pointer ? set_pointer : set_scalar)(call, param, arg);
  argument->origin = FROM_CALLER;
}

static void set_field(ft_call *call, const char *name, ft_arg arg) {
  SCRATCH(a, call->ctx);
  StringList names = {0};
  EACH (param, call->func->params)
    PUSH(a, names, param.var->name);
  for (Array *array = call->arrays; array < call->arrays + call->func->buffers.count; array++) {
    Var *var = array->buffer->var;
    bool is_behind_pointer = array->param < 0 && array->buffer->base && !array->buffer->is_field;
    bool is_global = array->buffer->definition && array->buffer->definition->is_copy && !var->rank;
    if (!is_behind_pointer &&
        !((array->buffer->is_field || is_global) && type_is_integer(var->type)))
      continue;
    PUSH(a, names, array->name);
    if (strcmp(dotted(a, name), array->name) != 0)
      continue;
    if (is_behind_pointer ? arg.kind != KIND_LENGTH : arg.kind != KIND_INT && arg.kind != KIND_UINT)
      fail(call->ctx, FT_INVALID, "`%s` is not a parameter, and can only be given %s", name,
           is_behind_pointer ? "a length" : "an integer");
    array->has_value = !is_behind_pointer;
    array->value = arg.value.i;
    if (is_global)
      value_store(var->type, call_address(call, expr_load(a, var, (ExprList){0})), arg.value);
    array->length = is_behind_pointer ? length_of(call, name, arg) : -1;
    return;
  }
  fail(call->ctx, FT_INVALID, "`%s` has no parameter `%.80s`; it has %s", call->func->name, name,
       names.count ? join(a, names, ", ") : "none");
}

static ft_status refused(ft_call *call) {
  return call->refusal = ft_error_status(call->ctx);
}

ft_status ft_call_set(ft_call *call, const char *name, ft_arg arg) {
  if (!call || call->refusal)
    return call ? call->refusal : FT_INVALID;
  GUARD(call->ctx, refused(call));
  REQUIRE(call->ctx, name);
  int param = func_param_named(call->func, name);
  if (param < 0)
    set_field(call, name, arg);
  else
    set_argument(call, param, arg);
  return FT_OK;
}

static bool has_param(const ft_call *call, int param) {
  return call && param >= 0 && param < call->func->params.count;
}

ft_status ft_call_set_at(ft_call *call, int param, ft_arg arg) {
  if (!call || call->refusal)
    return call ? call->refusal : FT_INVALID;
  GUARD(call->ctx, refused(call));
  if (!has_param(call, param))
    fail(call->ctx, FT_INVALID, "`%s` has %d parameters, and none at position %d", call->func->name,
         call->func->params.count, param);
  set_argument(call, param, arg);
  return FT_OK;
}

void call_begin(ft_call *call) {
  if (call->refusal)
    fail_again(call->ctx);
  for (int i = 0; i < call->func->params.count; i++)
    if (call->arguments[i].origin == FROM_CALL)
      call_forget(call, i);
  for (int k = 0; k < call->func->buffers.count; k++)
    call->arrays[k].is_checked = false;
  call_infer_sizes(call);
}

static bool same_signature(Func *f, Func *g) {
  bool same = f->params.count == g->params.count && f->result == g->result;
  for (int i = 0; same && i < f->params.count; i++) {
    const Param *x = &f->params.at[i], *y = &g->params.at[i];
    same = x->var->type == y->var->type && x->element == y->element &&
           x->extents.count == y->extents.count;
  }
  return same && !strcmp(f->name, g->name);
}

void call_require_kernel(const ft_call *call, const ft_kernel *kernel) {
  if (!kernel)
    fail(call->ctx, FT_INVALID, "the kernel is null");
  Func *f = kernel->given->original;
  if (f != call->func && !same_signature(f, call->func))
    fail(call->ctx, FT_INVALID, "the kernel `%s` was not compiled from this call's program",
         f->name);
}

// ", where m = 2, n = 3". An assertion is most often about sizes, which the caller may not have
// named.
static const char *input_sizes(Arena *a, const ft_call *call, const Value *values) {
  Text t = {a};
  for (int i = 0; i < call->func->params.count; i++)
    if (ft_call_is_input_size(call, i))
      text_printf(&t, "%s %s = %" PRId64, t.length ? "," : ", where",
                  call->func->params.at[i].var->name, values[i].i);
  return text_string(&t);
}

ft_outcome call_invoke(ft_call *call, const ft_kernel *kernel, const Value *values) {
  ft_outcome outcome;
  ft_status status = call_kernel(call, kernel, values, &outcome);
  if (!status)
    return outcome;
  SCRATCH(a, call->ctx);
  fail_at(call->ctx, status, outcome.place, "%s%s",
          outcome.reason ? outcome.reason : ft_status_name(status),
          status == FT_ASSERTION ? input_sizes(a, call, values) : "");
}

ft_status ft_call_run(ft_call *call, const ft_kernel *kernel, ft_outcome *outcome) {
  if (outcome)
    *outcome = (ft_outcome){0};
  if (!call)
    return FT_INVALID;
  GUARD(call->ctx, ft_error_status(call->ctx));
  call_prepare_for(call, kernel);
  call_require_kernel(call, kernel);
  ft_outcome made = call_invoke(call, kernel, call->values);
  if (outcome)
    *outcome = made;
  return FT_OK;
}

ft_value ft_call_value(const ft_call *call, int param) {
  return has_param(call, param) ? call->values[param] : (Value){0};
}

const DLTensor *ft_call_tensor(const ft_call *call, int param) {
  const Argument *argument = has_param(call, param) ? &call->arguments[param] : NULL;
  bool is_tensor = argument && argument->origin && argument->param->var->type == FT_POINTER &&
                   argument->bytes >= 0;
  return is_tensor ? &argument->tensor : NULL;
}

DLManagedTensor *ft_call_take(ft_call *call, int param) {
  DLManagedTensor *owned = has_param(call, param) ? call->arguments[param].owned : NULL;
  if (!owned || owned->dl_tensor.data != call->values[param].p)
    return NULL;
  call->arguments[param].owned = NULL;
  call_forget(call, param);
  return owned;
}
