#include "schedule/storage/layout.h"

#include "ast/walk.h"
#include "schedule/storage/variable.h"

static bool describes_a_buffer(Func *f, Var *var) {
  EACH (buffer, f->buffers)
    if (buffer.table == var || expr_uses(buffer.base, var) || expr_uses(buffer.offset, var) ||
        exprs_use(buffer.extents, var) || exprs_use(buffer.strides, var))
      return true;
  return false;
}

Layout layout_of(Step *step, const Operand *var) {
  require_unshared(step, step->func->root->body, var->var);
  const Buffer *buffer = func_buffer(step->func, var->var);
  if (!buffer)
    return (Layout){var->var, var->stmt, var->stmt->index};
  if (buffer->global)
    refuse(step, FT_UNSUPPORTED, NULL, "`%s` is a global, whose shape is fixed", var->var->name);
  if (buffer_is_indirect(buffer))
    refuse(step, FT_UNSUPPORTED, NULL, "`%s` is reached through pointers, so its shape is fixed",
           var->var->name);
  if (describes_a_buffer(step->func, var->var))
    refuse(step, FT_UNSUPPORTED, NULL, "`%s` holds the address or the shape of another array",
           var->var->name);
  return (Layout){var->var, NULL, buffer->extents, buffer->strides};
}

Expr *require_extent(Step *step, const Layout *layout, int dim) {
  Expr *extent = layout->extents.at[dim];
  if (!extent)
    refuse(step, FT_INVALID, NULL, "dimension %d of `%s` has no declared extent", dim,
           layout->var->name);
  if (layout->def && stmts_change(var_scope(step, layout->def), extent))
    refuse(step, FT_UNSUPPORTED, layout->def,
           "what dimension %d of `%s` is computed from changes while it is in use", dim,
           layout->var->name);
  return extent;
}

static void relay_local(Step *step, const Layout *layout, Var *var, IndexMap *map, void *data) {
  Arena *a = step->arena;
  Facts *known = step_facts(step, layout->def);
  struct ft_stmt def = *layout->def;
  def.var = var;
  def.index = (ExprList){0};
  EACH (extent, layout->extents)
    PUSH(a, def.index, simplify_expr(a, known, extent));
  StmtList scope = var_scope(step, layout->def), list = stmt_list(a, stmt_new(a, def));
  require_fit(step, list.at[0]);
  APPEND(a, list, stmts_move_accesses(a, known, scope, layout->var, var, map, data));
  step_replace_run(step, layout->def, list.count, list);
}

// Only a dimension that stays as it was keeps its promise.
static unsigned unpromised_in_view(const Buffer *old, const Layout *layout) {
  unsigned unpromised = 0;
  for (int d = 0; d < layout->extents.count && !old->recovered; d++) {
    bool is_kept = false;
    for (int k = 0; k < old->extents.count && layout->extents.at[d]; k++)
      is_kept |= buffer_promised_extent(old, k) &&
                 expr_equal(old->extents.at[k], layout->extents.at[d]) &&
                 expr_equal(old->strides.at[k], layout->strides.at[d]);
    unpromised |= (unsigned)(!is_kept && old->unpromised) << d;
  }
  return unpromised;
}

static void make_view(Step *step, const Layout *layout, Var *var, IndexMap *map, void *data) {
  Arena *a = step->arena;
  struct Func *f = func_copy(a, step->func);
  f->buffers.at = LIST_COPY(a, f->buffers).at;
  f->buffers.capacity = 0;
  Buffer *buffer = &f->buffers.at[func_buffer(f, layout->var) - f->buffers.at];
  buffer->var = var;
  buffer->unpromised = unpromised_in_view(buffer, layout);
  buffer->extents = LIST_COPY(a, layout->extents);
  buffer->strides = LIST_COPY(a, layout->strides);
  StmtList body = stmts_move_accesses(a, NULL, f->root->body, layout->var, var, map, data);
  f->root = stmt_with_body(a, f->root, body);
  step->func = f;
}

void layout_apply(Step *step, const Layout *layout, IndexMap *map, void *data) {
  Var *old = layout->var;
  if (layout->extents.count > MAX_RANK)
    refuse(step, FT_LIMIT, layout->def, "an array may have %d dimensions", MAX_RANK);
  Var *var = var_new(step->arena, old->kind, old->name, old->type, layout->extents.count);
  if (layout->def)
    relay_local(step, layout, var, map, data);
  else
    make_view(step, layout, var, map, data);
}
