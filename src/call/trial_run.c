// Tries a call out, where its ranges cannot show it to be safe. If no data steers the kernel, the
// verdict holds for later calls with the same scalars and lengths.
#include "ast/invariant.h"
#include "ast/walk.h"
#include "call/call.h"

#include <string.h>

static bool any_reads_memory(ExprList list) {
  EACH (e, list)
    if (e && expr_reads_memory(e))
      return true;
  return false;
}

static bool loads_buffer(ExprList list) {
  EACH (e, list)
    if ((e->kind == EXPR_LOAD && e->var->kind == VAR_BUFFER) || loads_buffer(e->args))
      return true;
  return false;
}

static bool find_steered_expr(void *found, Expr *e) {
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    *(bool *)found |= e->type == FT_POINTER || any_reads_memory(e->args);
  else if (is_lazy && loads_buffer(SLICE(e->args, 1, e->args.count)))
    *(bool *)found |= expr_reads_memory(e->args.at[0]);
  return true;
}

static bool find_steered_stmt(void *found, Stmt *s) {
  *(bool *)found |=
      any_reads_memory(s->index) || any_reads_memory(EXPRS(s->cond, s->begin, s->end));
  return true;
}

static bool data_steers(Func *f) {
  bool found = false;
  walk_stmt(&(Walker){find_steered_stmt, find_steered_expr, .data = &found}, f->root);
  EACH (buffer, f->buffers)
    found |=
        any_reads_memory(EXPRS(buffer.base, buffer.offset)) || any_reads_memory(buffer.strides);
  return found;
}

static int64_t *circumstances(Arena *a, const ft_call *call) {
  int64_t *key = NEW_ARRAY(a, int64_t, call->func->params.count);
  for (int i = 0; i < call->func->params.count; i++)
    key[i] = call->arguments[i].param->var->type != FT_POINTER ? call->values[i].i
             : call->values[i].p                               ? call->arguments[i].bytes
                                                               : INT64_MIN;
  return key;
}

bool call_stays_inside(ft_call *call) {
  GUARD(call->ctx, false);
  SCRATCH(a, call->ctx);
  int count = call->func->params.count;
  int64_t *key = circumstances(a, call);
  if (call->rehearsed && !memcmp(call->rehearsed, key, count * sizeof *key))
    return true;
  if (has_impure_call(call->func->root->body))
    return false;
  for (int k = 0; k < call->func->buffers.count; k++)
    if (!call_can_read(call, &call->arrays[k]))
      return false;
  variant_rehearse(call, 0);
  if (data_steers(call->func))
    return true;
  if (!call->rehearsed)
    call->rehearsed = NEW_ARRAY(call->arena, int64_t, count);
  memcpy(call->rehearsed, key, count * sizeof *key);
  return true;
}
