// What happens to locals that are in the way when a loop is cut or moved.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// A constant bound up to this is taken in place of a tighter one that is known only at run time.
enum { SMALL_EXTENT = 1024 };

static Expr *constant_bound(Arena *a, Facts *facts, Expr *extent) {
  int64_t most = expr_interval(a, facts, extent).high;
  return most > SMALL_EXTENT ? NULL : expr_int(a, most > 0 ? most : 0);
}

static Expr *trips_as_extent(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  Facts *facts = step_facts(step, loop);
  int64_t most = loop_max_trips(a, facts, loop);
  if (most <= SMALL_EXTENT)
    return expr_int(a, most > 0 ? most : 0);
  return simplify_expr(a, facts, expr_max(a, loop_trips(a, loop), expr_int(a, 0)));
}

// In a triangular tile the iterator itself is as small as the trip's number. Unlike that, it
// becomes a constant when the loop is unrolled. Returns the extent that it needs, or 0.
static int64_t iterator_extent(Step *step, Stmt *loop) {
  Arena *a = step->arena;
  Facts *facts = step_facts(step, loop);
  Interval range = expr_interval(a, facts_in_loop(a, facts, loop), expr_symbol(a, loop->var));
  bool fits =
      range.low >= 0 && range.high < SMALL_EXTENT && range.high < loop_max_trips(a, facts, loop);
  return fits && loop->step == 1 && loop->begin->kind != EXPR_CONST ? range.high + 1 : 0;
}

// An extent that is large enough for every execution of the declaration, to be evaluated before
// the parent.
static Expr *hoist_extent(Step *step, Stmt *parent, Stmt *def, Expr *extent) {
  Arena *a = step->arena;
  Expr *bound = constant_bound(a, step_facts(step, def), extent);
  if (bound || expr_is_int(extent, NULL))
    return bound ? bound : extent;
  bool is_loop = parent->kind == FT_STMT_FOR;
  bound = is_loop ? bound_over_loops(a, extent, STMTS(parent), true) : extent;
  if (!bound || stmts_change(STMTS(parent), bound))
    refuse(step, FT_UNSUPPORTED, def,
           "`%s` would have to be declared before `%s`, where its size is not known",
           def->var->name, step_name(step, parent));
  Expr *zero = expr_int(a, 0), *reached = NULL;
  if (is_loop && !expr_is_harmless(a, bound))
    reached = loop_makes_a_trip(a, parent);
  else if (parent->kind == FT_STMT_IF)
    reached = CONTAINS(parent->body, def) ? parent->cond : expr_not(a, parent->cond);
  bound = simplify_expr(a, step_facts(step, parent), expr_max(a, bound, zero));
  return reached ? expr_select(a, reached, bound, zero) : bound;
}

static ExprList prepend_subscript(Arena *a, ExprList index, void *subscript) {
  ExprList longer = {0};
  PUSH(a, longer, subscript);
  APPEND(a, longer, index);
  return longer;
}

Stmt *hoist_local(Step *step, Stmt *def, bool enlarge) {
  Arena *a = step->arena;
  def = step_current(step, def);
  Stmt *parent = step_parent(step, def);
  Var *var = def->var;
  enlarge &= parent->kind == FT_STMT_FOR;
  struct ft_stmt hoisted = *def;
  hoisted.index = (ExprList){0};
  hoisted.promises = parent->promises;
  int64_t direct = enlarge ? iterator_extent(step, parent) : 0;
  if (enlarge) {
    if (var->rank >= MAX_RANK)
      refuse(step, FT_LIMIT, def, "`%s` would have more than %d dimensions", var->name, MAX_RANK);
    hoisted.var = var_new(a, VAR_LOCAL, var->name, var->type, var->rank + 1);
    PUSH(a, hoisted.index, direct > 0 ? expr_int(a, direct) : trips_as_extent(step, parent));
  }
  EACH (extent, def->index)
    PUSH(a, hoisted.index, hoist_extent(step, parent, def, extent));
  step_replace(step, def, (StmtList){0});
  StmtList rest = stmt_list(a, step_current(step, parent));
  if (enlarge)
    rest = stmts_redirect(
        a, rest, var, hoisted.var, prepend_subscript,
        (void *)(direct > 0 ? expr_symbol(a, parent->var) : loop_trip_number(a, parent)));
  def = stmt_new(a, hoisted);
  step_replace(step, parent, STMTS(def, rest.at[0]));
  return def;
}

void save_condition(Step *step, Stmt *branch) {
  Arena *a = step->arena;
  ExprList scalar = {0};
  struct ft_stmt changed = *step_current(step, branch);
  Var *saved = var_new(a, VAR_LOCAL, step_fresh_name(step, "condition"), FT_BOOL, 0);
  Stmt *def = stmt_var_def(a, tag_hidden(&step->tags, branch->tag), saved, scalar);
  struct ft_stmt store =
      *stmt_store(a, tag_hidden(&step->tags, branch->tag), saved, scalar, changed.cond);
  store.promises = changed.promises;
  changed.cond = expr_load(a, saved, scalar);
  step_replace(step, branch, STMTS(def, stmt_new(a, store), stmt_new(a, changed)));
}
