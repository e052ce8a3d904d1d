// Makes safe the reductions that the trips of a bound loop share.
//
// Where all trips of a thread loop reduce into one cell, each thread keeps a partial result. After
// the loop the threads combine those, and the cell is updated once. Every other update is atomic.
#include "schedule/device/plan.h"

#include "analysis/dependence.h"
#include "ast/invariant.h"
#include "ast/partials.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"
#include "support/text.h"

static bool trips_share(const LaunchPlan *plan, Stmt *loop, Var *var) {
  Arena *a = plan->tags->arena;
  DependenceQuery query = carried_by(a, plan->func, stmt_find(plan->root, loop->tag->id), plan->fp);
  query.only = var;
  return dependence_may_exist(a, &query);
}

// One of the loop's updates of `var`, if they can be gathered in one partial result.
static Stmt *into_one_cell(const LaunchPlan *plan, Stmt *loop, Var *var) {
  Arena *a = plan->tags->arena;
  Stmt *reduce = sole_reduction(STMTS(loop), var, plan->fp);
  StmtList path = stmt_path(a, plan->root, loop->tag->id);
  if (!reduce || !is_thread_loop(loop) || loop->marks.reduce == REDUCE_ATOMIC ||
      divergent_control(a, path))
    return NULL;
  Map changing = {0};
  note_changing(a, &changing, STMTS(loop));
  EACH (use, uses_of(a, loop->body, var))
    if (!exprs_equal(use.index, reduce->index))
      return NULL;
  return exprs_use_any(reduce->index, &changing) ? NULL : reduce;
}

static void update_partial(const Rewriter *r, Stmt *s, StmtList *out) {
  Var *const *vars = r->data;
  if (s->kind == FT_STMT_REDUCE_TO && s->var == vars[0])
    s = stmt_reduce(r->arena, s->tag, s->op, vars[1], (ExprList){0}, s->value);
  PUSH(r->arena, *out, rewrite_parts(r, s));
}

// In the serial program the one partial result is already whole, so to combine it changes nothing.
static Stmt *add_partial(LaunchPlan *plan, Stmt *loop, Stmt *reduce, StmtList *before,
                         StmtList *after) {
  Tags *tags = plan->tags;
  Arena *a = tags->arena;
  ExprList none = {0};
  Var *partial =
      var_new(a, VAR_LOCAL, format(a, "%s_part", reduce->var->name), reduce->value->type, 0);
  Stmt *def = stmt_var_def(a, tag_hidden(tags, reduce->tag), partial, none);
  map_put(a, &plan->home_of, partial, MAKE(a, Home, def, .is_partial = true));
  PUSH(a, *before, def);
  PUSH(a, *before,
       stmt_store(a, tag_hidden(tags, reduce->tag), partial, none, reduction_neutral(a, reduce)));
  Expr *value = expr_load(a, partial, none);
  Stmt *combine = stmt_store(a, tag_hidden(tags, reduce->tag), partial, none, value);
  map_put(a, &plan->combines, combine, reduce);
  PUSH(a, *after, combine);
  PUSH(a, *after, reduction_flush(tags, reduce, reduce->index, value));
  return rewrite_parts(&(Rewriter){a, (Var *[]){reduce->var, partial}, .stmt = update_partial},
                       loop);
}

static void prepare(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  LaunchPlan *plan = r->data;
  StmtList after = {0};
  EACH (var, s->marks.parallel ? vars_reduced(a, s->body) : (VarList){0}) {
    if (map_get(&plan->home_of, var) || !trips_share(plan, s, var))
      continue;
    Stmt *reduce = into_one_cell(plan, s, var);
    s = reduce ? add_partial(plan, s, reduce, out, &after) : make_atomic(a, STMTS(s), var).at[0];
  }
  PUSH(a, *out, rewrite_parts(r, s));
  APPEND(a, *out, after);
}

void prepare_reductions(LaunchPlan *plan) {
  Arena *a = plan->tags->arena;
  if (!plan->root->marks.parallel)
    return;
  StmtList list = rewrite_stmts(&(Rewriter){a, plan, .stmt = prepare}, STMTS(plan->root));
  Tag *tag = tag_hidden(plan->tags, plan->root->tag);
  replace_root(plan, list.count == 1
                         ? list.at[0]
                         : stmt_new(a, (struct ft_stmt){FT_STMT_BLOCK, tag, .body = list}));
}

// Shuffles need whole warps, and serve the threads that are numbered in a row.
int cells_to_combine(const LaunchPlan *plan, const Part *combine, int *shuffled) {
  int in_a_row = 1, all = plan_threads(plan);
  for (int axis = 0; axis < AXES; axis++) {
    if (scope_is_in(FT_THREAD_X + axis, combine->bound) && plan->threads[axis] > 1)
      break;
    in_a_row *= plan->threads[axis];
  }
  *shuffled = 1;
  while (all % WARP_THREADS == 0 && *shuffled < WARP_THREADS && in_a_row % (2 * *shuffled) == 0)
    *shuffled *= 2;
  return *shuffled == threads_along(plan, ~combine->bound) ? 0 : all / *shuffled;
}
