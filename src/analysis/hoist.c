// Where the region would not evaluate a term, its value cannot matter, and 0 takes its place.
#include "analysis/hoist.h"

#include "analysis/express.h"
#include "analysis/projection.h"
#include "analysis/stale.h"
#include "ast/walk.h"

typedef struct {
  Expr *pointer;
  bool is_tested;
} NullSearch;

static bool find_test(void *data, Expr *e) {
  NullSearch *search = data;
  if (e->kind == EXPR_OP)
    EACH (arg, e->args)
      search->is_tested |= arg->type == FT_POINTER && expr_equal(arg, search->pointer);
  return !search->is_tested;
}

bool buffer_may_be_null(Func *f, const Buffer *buffer) {
  if (!buffer || !buffer->base)
    return false;
  NullSearch search = {buffer->base};
  walk_stmt(&(Walker){.expr = find_test, .data = &search}, f->root);
  return search.is_tested || (buffer->base->kind == EXPR_LOAD &&
                              buffer_may_be_null(f, func_buffer(f, buffer->base->var)));
}

bool is_safe_to_hoist(Model *m, Expr *e) {
  if (e->kind != EXPR_LOAD)
    return expr_is_speculable(e);
  Func *f = m->survey->func;
  if (e->var->kind == VAR_LOCAL)
    return !e->var->rank;
  const Buffer *buffer = func_buffer(f, e->var);
  Expr *inside = expr_bool(m->arena, true);
  for (int d = 0; d < e->args.count; d++) {
    Expr *index = e->args.at[d], *extent = buffer_promised_extent(buffer, d);
    if (!extent || !expr_is_speculable(extent) || !expr_is_speculable(index))
      return false;
    inside = expr_and(m->arena, inside, expr_compare(m->arena, FT_OP_LT, index, extent));
    inside =
        expr_and(m->arena, inside, expr_compare(m->arena, FT_OP_GE, index, expr_int(m->arena, 0)));
  }
  Frame *region = model_region(m);
  return model_implies(m, region->known, frame_condition(region, region->link->begin, inside)) &&
         !buffer_may_be_null(f, buffer);
}

// In order of translation: the condition for one evaluation uses only terms evaluated on the way.
bool hoist_terms(Model *m) {
  Arena *a = m->results;
  Map covered = {0};
  EACH (evaluation, m->evaluations) {
    Column *column = evaluation.column;
    Formula *before = map_get(&covered, column), *known = model_region(m)->known;
    if (before && model_implies(m, formula_and(m->arena, known, evaluation.reached), before))
      continue;
    Formula *reached = formula_project(m, evaluation.reached, (Kept){0});
    if (!reached)
      return false;
    reached = formula_simplify(m, known, reached);
    Expr *cond = formula_expr(m, reached);
    if (may_mislead(m->survey, evaluation.when, cond) ||
        is_misled(m->survey, evaluation.when, column->expr))
      return false;
    Expr *otherwise =
        before ? map_get(&m->hoisted, column) : expr_const(a, column->expr->type, (Value){0});
    map_put(m->arena, &m->hoisted, column, expr_select(a, cond, column->expr, otherwise));
    map_put(m->arena, &covered, column, before ? formula_or(m->arena, before, reached) : reached);
  }
  return true;
}
