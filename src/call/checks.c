// What is checked of a call's arguments together: that none is missing, that shapes agree with the
// sizes, that bare pointers are long enough, and that `restrict` is true. On the way, outputs that
// were left out are allocated. Nothing else is, unless a check fails.
#include "ast/rewrite.h"
#include "call/call.h"
#include "program/print.h"
#include "runtime/kernel.h"
#include "support/number.h"

#include <inttypes.h>

static const char *name_of(const ft_call *call, int param) {
  return call->arguments[param].param->var->name;
}

static bool is_bare(const Param *param) {
  return !param->extents.count || !param->extents.at[0];
}

// A size's conversion to 64 bits was not written, and is not shown.
static Expr *drop_widening(const Rewriter *r, Expr *e) {
  bool widens = (expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT)) && e->type == FT_I64 &&
                e->args.at[0]->kind == EXPR_SYMBOL && type_is_integer(e->args.at[0]->type);
  return widens ? expr_symbol(r->arena, var_iterator(r->arena, e->args.at[0]->var->name)) : e;
}

static const char *declaration(Arena *a, const Param *param) {
  Text t = {a};
  text_add(&t, param->var->name);
  EACH (extent, rewrite_exprs(&(Rewriter){a, .expr = drop_widening}, param->extents))
    text_printf(&t, "[%s]", extent ? print_expr(a, extent) : "");
  return text_string(&t);
}

// ", where n = 4 from the shape of `a`"
static const char *tell_sizes(Arena *a, const ft_call *call, const Param *param) {
  Text t = {a};
  for (int i = 0; i < call->func->params.count; i++) {
    const Argument *size = &call->arguments[i];
    bool is_used = false;
    EACH (extent, param->extents)
      is_used |= expr_uses(extent, size->param->var);
    if (!is_used || !size->origin)
      continue;
    text_printf(&t, "%s %s = %" PRId64, t.length ? "," : ", where", name_of(call, i),
                call->values[i].i);
    if (size->origin == FROM_CALL)
      text_printf(&t, " from the shape of `%s`", name_of(call, size->inferred_from));
  }
  return text_string(&t);
}

static _Noreturn void refuse_shape(const ft_call *call, const Argument *argument) {
  SCRATCH(a, call->ctx);
  const Param *param = argument->param;
  fail(call->ctx, FT_INVALID, "`%s` has the shape %s, but is declared as %s%s", param->var->name,
       shape_text(a, argument->tensor.ndim, argument->shape), declaration(a, param),
       tell_sizes(a, call, param));
}

static bool is_array_of_one(const Param *param) {
  return param->element != FT_VOID && param->extents.count == 1 && !is_bare(param) &&
         expr_is(param->extents.at[0], 1);
}

static void check_rank(const ft_call *call, const Argument *argument) {
  const Param *param = argument->param;
  bool takes_any = param->element == FT_VOID || (is_bare(param) && param->extents.count <= 1);
  if (!argument->origin || argument->bytes < 0 || takes_any ||
      argument->tensor.ndim == param->extents.count ||
      (!argument->tensor.ndim && is_array_of_one(param)))
    return;
  SCRATCH(a, call->ctx);
  fail(call->ctx, FT_INVALID, "`%s` has rank %d, but is declared as %s, of rank %d",
       param->var->name, argument->tensor.ndim, declaration(a, param), param->extents.count);
}

void call_check_ranks(const ft_call *call) {
  for (int i = 0; i < call->func->params.count; i++)
    check_rank(call, &call->arguments[i]);
}

// Stores the declared extents, with 1 for a first one that is unknown.
static void declared_shape(const ft_call *call, const Param *param, int64_t *shape) {
  for (int d = 0; d < param->extents.count; d++) {
    shape[d] = param->extents.at[d] ? call_integer(call, param->extents.at[d]) : 1;
    if (shape[d] >= 0)
      continue;
    SCRATCH(a, call->ctx);
    fail(call->ctx, FT_INVALID, "%s has a negative extent%s", declaration(a, param),
         tell_sizes(a, call, param));
  }
}

static void check_shape(ft_call *call, int param) {
  const Argument *argument = &call->arguments[param];
  const Param *p = argument->param;
  if (!argument->origin || argument->bytes < 0 || (!argument->tensor.ndim && is_array_of_one(p)))
    return;
  int64_t shape[MAX_RANK];
  declared_shape(call, p, shape);
  if (p->element == FT_VOID) {
    if (!is_bare(p) &&
        argument->bytes != shape_bytes(param_element_size(p), p->extents.count, shape))
      refuse_shape(call, argument);
    return;
  }
  for (int d = is_bare(p); d < p->extents.count; d++)
    if (argument->shape[d] != shape[d])
      refuse_shape(call, argument);
}

static void check_reach(ft_call *call, Array *array);

// An index array is checked before it is scanned.
static Reach checked_reach(ft_call *call, Array *array) {
  call_analyze_range(call, array);
  EACH (needed, array->range_needs)
    check_reach(call, &call->arrays[needed]);
  return call_reach(call, array);
}

// Returns -1 if the range is not known.
static int64_t bytes_reached(const Array *array, Reach reach) {
  int64_t end = max64(reach.end, 0);
  int64_t bytes = shape_bytes(ft_type_size(array->buffer->var->type), 1, &end);
  return !reach.is_known ? -1 : bytes < 0 ? INT64_MAX : bytes;
}

static void check_reach(ft_call *call, Array *array) {
  const Argument *argument = array->param >= 0 ? &call->arguments[array->param] : NULL;
  if (array->is_checked || !argument || !argument->origin || argument->bytes < 0 ||
      !is_bare(argument->param))
    return;
  array->is_checked = true;
  Reach reach = checked_reach(call, array);
  if (reach.begin < 0)
    fail(call->ctx, FT_OUT_OF_BOUNDS, "the kernel accesses `%s[%" PRId64 "]`, before its start",
         array->name, reach.begin);
  int64_t needed = bytes_reached(array, reach), size = (int64_t)param_element_size(argument->param);
  if (array->buffer->var->type == FT_POINTER)
    needed = max64(needed, size);
  if (needed > argument->bytes)
    fail(call->ctx, FT_OUT_OF_BOUNDS,
         "`%s` is too short: it has %" PRId64 " elements, and the kernel accesses %" PRId64,
         name_of(call, array->param), argument->bytes / size, ceil_div(needed, size));
}

static ft_status try_reaches(ft_call *call) {
  GUARD(call->ctx, ft_error_status(call->ctx));
  for (int k = 0; k < call->func->buffers.count; k++)
    check_reach(call, &call->arrays[k]);
  return FT_OK;
}

// A range is only a bound, where a condition or an early exit spares the kernel some accesses. So a
// call is refused only if the unscheduled loops do leave a tensor, or cannot be tried out.
static void check_reaches(ft_call *call) {
  for (int k = 0; k < call->func->buffers.count; k++)
    if (call->arrays[k].describes_others)
      check_reach(call, &call->arrays[k]);
  ft_status status = try_reaches(call);
  if (!status)
    return;
  SCRATCH(a, call->ctx);
  const char *reason = arena_string(a, ft_error_reason(call->ctx));
  if (status != FT_OUT_OF_BOUNDS || !call_stays_inside(call))
    fail(call->ctx, status, "%s", reason);
  ft_error_clear(call->ctx);
}

// In elements or structs. A struct that gives its own sizes is taken to be the only one, and so is
// one that gives sizes to another while it waits for that one's.
static int64_t length_needed(ft_call *call, int param) {
  const Argument *argument = &call->arguments[param];
  int64_t length = argument->param->struct_size ? 1 : 0;
  for (Array *array = call->arrays; array < call->arrays + call->func->buffers.count; array++) {
    if (array->param != param)
      continue;
    call_analyze_range(call, array);
    bool needs_itself = false;
    EACH (needed, array->range_needs) {
      int giver = call->arrays[needed].param;
      needs_itself |= giver == param || (argument->param->struct_size && giver >= 0 &&
                                         call->arguments[giver].is_blank);
    }
    int64_t bytes = needs_itself ? 0 : bytes_reached(array, checked_reach(call, array));
    if (bytes < 0)
      fail(call->ctx, FT_UNPROVED,
           "the length of `%s` cannot be worked out from the kernel, and must be given",
           name_of(call, param));
    length = max64(length, ceil_div(bytes, (int64_t)param_element_size(argument->param)));
  }
  return length;
}

int call_shape_for(ft_call *call, int param, int64_t *shape) {
  const Argument *argument = &call->arguments[param];
  const Param *p = argument->param;
  int rank = p->extents.count ? p->extents.count : 1;
  shape[0] = 1;
  declared_shape(call, p, shape);
  int64_t row = shape_bytes(1, rank, shape);
  if (is_bare(p)) {
    int64_t length = argument->length >= 0 ? argument->length : length_needed(call, param);
    shape[0] = row > 0 ? ceil_div(length, row) : 0;
  } else if (argument->length >= 0 && argument->length != row) {
    SCRATCH(a, call->ctx);
    fail(call->ctx, FT_INVALID, "`%s` is given the length %" PRId64 ", but is declared as %s%s",
         p->var->name, argument->length, declaration(a, p), tell_sizes(a, call, p));
  }
  if (p->element == FT_VOID)
    shape[rank++] = (int64_t)param_element_size(p);
  if (shape_bytes(p->element == FT_VOID ? 1 : param_element_size(p), rank, shape) < 0)
    fail(call->ctx, FT_NO_MEMORY, "`%s` would be larger than any memory", p->var->name);
  return ft_program_param_is_single(call->program, param) ? 0 : rank;
}

static void check_presence(const ft_call *call) {
  for (int i = 0; i < call->func->params.count; i++) {
    const Argument *argument = &call->arguments[i];
    if (!argument->origin && argument->is_read && !argument->is_written)
      fail(call->ctx, FT_INVALID, "the argument `%s` is missing", name_of(call, i));
  }
  for (int i = 0; i < call->func->params.count; i++) {
    Type type = call->arguments[i].param->var->type;
    if (!call->arguments[i].origin && type != FT_POINTER)
      fail(call->ctx, FT_INVALID, "the argument `%s` is missing%s", name_of(call, i),
           type_is_integer(type) ? ", and does not follow from the shapes given" : "");
  }
}

static bool is_in_use(const Argument *argument) {
  return argument->origin && argument->bytes > 0 && (argument->is_read || argument->is_written);
}

static void check_overlap(const ft_call *call, int written) {
  const Argument *x = &call->arguments[written];
  for (int i = 0; i < call->func->params.count; i++) {
    const Argument *y = &call->arguments[i];
    uint64_t x_start = call->values[written].u, y_start = call->values[i].u;
    if (i == written || !is_in_use(y) || x_start >= y_start + y->bytes ||
        y_start >= x_start + x->bytes)
      continue;
    if (x->param->is_restrict || y->param->is_restrict)
      fail(call->ctx, FT_INVALID, "`%s` is written and overlaps `%s`, but `%s` is `restrict`",
           name_of(call, written), name_of(call, i),
           name_of(call, x->param->is_restrict ? written : i));
    if (call->func->is_derivative)
      fail(call->ctx, FT_INVALID, "`%s` is written and overlaps `%s`, which a derivative forbids",
           name_of(call, written), name_of(call, i));
  }
}

void call_prepare(ft_call *call) {
  call_prepare_for(call, NULL);
}

void call_prepare_for(ft_call *call, const ft_kernel *kernel) {
  int count = call->func->params.count;
  call->is_for_card = kernel && kernel_runs_on_card(kernel);
  call_begin(call);
  if (!call->is_for_card)
    call_require_host(call);
  call_check_ranks(call);
  check_presence(call);
  for (int i = 0; i < count; i++)
    check_shape(call, i);
  for (int i = 0; i < count; i++)
    if (!call->arguments[i].origin)
      call_leave_blank(call, i);
  for (int i = 0; i < count; i++) {
    int64_t shape[MAX_RANK + 1];
    if (call->arguments[i].is_blank)
      call_allocate(call, i, call_shape_for(call, i, shape), shape, FROM_CALL);
  }
  check_reaches(call);
  for (int i = 0; i < count; i++)
    if (call->arguments[i].is_written && is_in_use(&call->arguments[i]))
      check_overlap(call, i);
}
