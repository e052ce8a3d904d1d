// Extents at the time of a call: evaluating them, and solving them for the sizes that were left
// out.
//
// The interpreter will not do here. It takes every argument as present and right, and it allocates.
#include "arith/evaluate.h"
#include "ast/walk.h"
#include "call/call.h"
#include "program/print.h"

static int param_of(const ft_call *call, Var *symbol) {
  int i = call->func->params.count - 1;
  while (i >= 0 && call->func->params.at[i].var != symbol)
    i--;
  return i;
}

static Memory global_memory(const ft_call *call, const Buffer *buffer) {
  size_t size = buffer->definition ? buffer->definition->size : buffer->data_size;
  return (Memory){global_address_of(ft_program_context(call->program), buffer),
                  size ? (int64_t)size : -1};
}

Memory call_memory(const ft_call *call, const Array *array) {
  const Buffer *buffer = array->buffer;
  if (array->param >= 0 && call->arguments[array->param].is_blank)
    return (Memory){NULL, -1};
  if (array->param >= 0)
    return (Memory){call->values[array->param].p, call->arguments[array->param].bytes};
  for (int k = 0; buffer->table && k < call->func->buffers.count; k++) {
    const DLManagedTensor *owned = call->arrays[k].owned;
    if (owned && call->arrays[k].buffer->table == buffer->table)
      return (Memory){owned->dl_tensor.data, owned->dl_tensor.shape[0]};
  }
  if (buffer_is_indirect(buffer))
    return (Memory){NULL, -1};
  if (!buffer->base)
    return global_memory(call, buffer);
  Value base;
  if (!call_evaluate(call, buffer->base, &base))
    return (Memory){NULL, -1};
  // The fields of a struct behind a pointer share what was allocated for one of them.
  for (int k = 0; k < call->func->buffers.count; k++) {
    const DLManagedTensor *owned = call->arrays[k].owned;
    if (owned && owned->dl_tensor.data == base.p)
      return (Memory){base.p, owned->dl_tensor.shape[0]};
  }
  return (Memory){base.p, -1};
}

void *call_address(const ft_call *call, Expr *load) {
  const Array *array = call_array(call, load->var);
  if (!array || buffer_is_indirect(array->buffer) || !call_can_read(call, array))
    return NULL;
  Value cell = {0}, index, stride;
  if (array->buffer->offset && !call_evaluate(call, array->buffer->offset, &cell))
    return NULL;
  for (int d = 0; d < load->args.count; d++) {
    if (!call_evaluate(call, load->args.at[d], &index) ||
        !call_evaluate(call, array->buffer->strides.at[d], &stride))
      return NULL;
    cell.u += index.u * stride.u;
  }
  Memory memory = call_memory(call, array);
  int64_t size = (int64_t)ft_type_size(load->var->type);
  bool is_inside = memory.bytes < 0 || (cell.i >= 0 && cell.i < memory.bytes / size);
  return memory.base && is_inside ? memory.base + cell.i * size : NULL;
}

static bool argument_value(const void *data, Expr *e, Value *value) {
  const ft_call *call = data;
  if (e->kind == EXPR_SYMBOL) {
    int param = param_of(call, e->var);
    *value = param >= 0 ? call->values[param] : (Value){0};
    return param >= 0 && call->arguments[param].origin;
  }
  if (e->kind == EXPR_LOAD) {
    const void *address = call_address(call, e);
    *value = address ? value_load(e->type, address) : (Value){0};
    return address;
  }
  return false;
}

bool call_evaluate(const ft_call *call, Expr *e, Value *value) {
  return evaluate((Evaluator){argument_value, call}, e, value);
}

int64_t call_integer(const ft_call *call, Expr *e) {
  Value value = {0};
  if (e && !call_evaluate(call, e, &value)) {
    SCRATCH(a, call->ctx);
    fail(call->ctx, FT_INVALID,
         "`%s` has no value with these arguments: it is undefined, or reads outside a tensor",
         print_expr(a, e));
  }
  return value.i;
}

size_t param_element_size(const Param *param) {
  return param->element != FT_VOID ? ft_type_size(param->element)
         : param->struct_size      ? param->struct_size
                                   : 1;
}

// A tensor of structs may have any type and shape, so only its bytes count.
int64_t argument_extent(const Argument *argument, int d) {
  const Param *param = argument->param;
  if (!argument->origin || argument->bytes < 0)
    return -1;
  if (param->element != FT_VOID)
    return argument->tensor.ndim == param->extents.count ? argument->shape[d] : -1;
  return param->extents.count == 1 ? argument->bytes / (int64_t)param_element_size(param) : -1;
}

// An integer parameter of `e` that has no value yet, or -1.
static int find_unknown(const ft_call *call, Expr *e) {
  int param = e->kind == EXPR_SYMBOL && type_is_integer(e->type) ? param_of(call, e->var) : -1;
  if (param >= 0)
    return call->arguments[param].origin ? -1 : param;
  for (int i = 0; i < e->args.count && param < 0; i++)
    param = find_unknown(call, e->args.at[i]);
  return param;
}

// extent = wanted, with one unknown.
typedef struct {
  ft_call *call;
  Expr *extent;
  int64_t wanted;
  int unknown;
} Equation;

// The extent less what is wanted; INT64_MAX where there is no such number.
static int64_t excess(const Equation *q, int64_t x) {
  Type type = q->call->arguments[q->unknown].param->var->type;
  Value extent;
  int64_t difference;
  q->call->values[q->unknown].i = x;
  bool fits = x >= 0 && (uint64_t)x <= type_highest(type).u;
  if (!fits || !call_evaluate(q->call, q->extent, &extent) ||
      __builtin_sub_overflow(extent.i, q->wanted, &difference))
    return INT64_MAX;
  return difference;
}

// Exact for a linear extent, and by bisection for any other that grows. It is only a candidate.
static int64_t find_root(const Equation *q) {
  int64_t at_0 = excess(q, 0), slope, x;
  if (!__builtin_sub_overflow(excess(q, 1), at_0, &slope) && slope && at_0 != INT64_MIN &&
      !excess(q, x = -at_0 / slope))
    return x;
  int64_t low = -1, high = 1;
  while (excess(q, high) < 0 && high < INT64_C(1) << 61)
    high *= 2;
  while (high - low > 1) {
    int64_t middle = low + (high - low) / 2;
    *(excess(q, middle) < 0 ? &low : &high) = middle;
  }
  return high;
}

// An extent such as n / 2 has several roots, and no size is guessed.
static bool solve(const Equation *q, bool is_plain) {
  Argument *unknown = &q->call->arguments[q->unknown];
  unknown->origin = FROM_CALL;
  bool solved = is_plain && !excess(q, q->wanted);
  if (!is_plain && find_unknown(q->call, q->extent) < 0) {
    int64_t x = find_root(q);
    solved = excess(q, x - 1) && excess(q, x + 1) && !excess(q, x);
  }
  unknown->origin = solved ? FROM_CALL : FROM_NOWHERE;
  return solved;
}

static bool infer_from(ft_call *call, int param, bool plain) {
  const Argument *argument = &call->arguments[param];
  bool found = false;
  for (int d = 0; d < argument->param->extents.count; d++) {
    Equation q = {call, argument->param->extents.at[d], argument_extent(argument, d)};
    if (!q.extent || q.wanted < 0 || (expr_without_casts(q.extent)->kind == EXPR_SYMBOL) != plain)
      continue;
    if ((q.unknown = find_unknown(call, q.extent)) >= 0 && solve(&q, plain)) {
      call->arguments[q.unknown].inferred_from = param;
      found = true;
    }
  }
  return found;
}

// Extents that are just a size go first, so that a mismatch is blamed on the one that is computed.
void call_infer_sizes(ft_call *call) {
  for (int i = 0; i < call->func->params.count; i++)
    infer_from(call, i, true);
  for (bool found = true; found;) {
    found = false;
    for (int i = 0; i < call->func->params.count; i++)
      found |= infer_from(call, i, false);
  }
}

bool ft_call_is_input_size(const ft_call *call, int param) {
  if (!call || param < 0 || param >= call->func->params.count)
    return false;
  Var *size = call->arguments[param].param->var;
  for (int i = 0; i < call->func->params.count && type_is_integer(size->type); i++)
    EACH (extent, call->arguments[i].param->extents)
      if (call->arguments[i].is_read && extent && expr_uses(extent, size))
        return true;
  return false;
}
