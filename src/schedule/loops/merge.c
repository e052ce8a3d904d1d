// merge: two nested loops become one, from whose iterator theirs are found by division. Iterations
// keep their order, so it is always legal. Statements between the loops move in under guards, and
// an inner loop whose length varies is padded to its longest.
#include "ast/rewrite.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

static Expr *clamped(Arena *a, Facts *facts, Expr *trips) {
  return simplify_expr(a, facts, expr_max(a, trips, expr_int(a, 0)));
}

static StmtList merged_body(Step *step, LoopPair nest, Var *iterator, Expr *length) {
  Arena *a = step->arena;
  Expr *m = expr_symbol(a, iterator);
  Expr *row = expr_fold(a, FT_OP_FLOOR_DIV, EXPRS(m, length));
  Expr *column = expr_fold(a, FT_OP_FLOOR_MOD, EXPRS(m, length));
  StmtList body = nest.inner->body;
  if (expr_uses(simplify_expr(a, NULL, loop_trips(a, nest.inner)), nest.outer->var)) {
    Expr *j = expr_symbol(a, nest.inner->var);
    body = stmts_guarded(&step->tags, nest.inner->tag,
                         loop_precedes(a, nest.inner, j, nest.inner->end), body);
  }
  body = stmts_substitute(a, body, nest.inner->var, loop_value(a, nest.inner, column));
  return loop_body_at(a, stmt_with_body(a, nest.outer, body), loop_value(a, nest.outer, row));
}

static Expr *merged_trips(Step *step, Stmt *outer, Expr *length) {
  Arena *a = step->arena;
  Facts *facts = step_facts(step, outer);
  Expr *rows = clamped(a, facts, loop_trips(a, outer)), *columns = clamped(a, facts, length);
  int64_t x, y;
  if (expr_is_int(rows, &x) && expr_is_int(columns, &y) && __builtin_mul_overflow(x, y, &x))
    refuse(step, FT_LIMIT, outer, "the merged loop would make more than 2^63 trips");
  Expr *trips = expr_mul(a, rows, columns);
  return expr_is_harmless(a, length)
             ? trips
             : expr_select(a, loop_makes_a_trip(a, outer), trips, expr_int(a, 0));
}

static void merge(Step *step) {
  Arena *a = step->arena;
  StmtList chain = nest_chain(step, STMTS(step->args[0].stmt, step->args[1].stmt));
  EACH (s, SLICE(chain, 1, chain.count - 1))
    if (stmt_is_loop(s))
      refuse(step, FT_INVALID, s, "the loops are not directly nested: `%s` lies between them",
             step_name(step, s));
  make_perfect(step, chain.at[0], LAST(chain), FT_REORDER_MOVE_IN, false);
  LoopPair nest = {step_current(step, chain.at[0]), step_current(step, LAST(chain))};
  if (!bounds_are_harmless(a, nest.outer) || !bounds_are_harmless(a, nest.inner))
    require_testable(step, STMTS(nest.outer));
  Expr *length = longest_row(step, STMTS(nest.outer, nest.inner));
  Expr *trips = merged_trips(step, nest.outer, length);
  if (expr_is_int(length, NULL))
    length = expr_max(a, length, expr_int(a, 1));
  const char *name = format(step->scratch, "%s%s", nest.outer->var->name, nest.inner->var->name);
  Var *iterator = var_iterator(a, step_fresh_name(step, name));
  StmtList body = merged_body(step, nest, iterator, length);
  Tag *tag = tag_derive(&step->tags, "merge", nest.outer->tag, nest.inner->tag);
  Stmt *merged = stmt_new(a, (struct ft_stmt){FT_STMT_FOR, tag, iterator, .begin = expr_int(a, 0),
                                              .end = trips, .step = 1, .body = body,
                                              .context = nest.outer->context});
  step_replace(step, nest.outer, STMTS(merged));
  step_result(step, merged);
}

Primitive merge_step = {
    .name = "merge",
    .help = "Makes one loop of two nested ones.",
    .params = {{"outer", ARG_LOOP}, {"inner", ARG_LOOP}},
    .results = {"loop"},
    .run = merge,
};

const char *ft_merge(ft_schedule *s, const char *outer, const char *inner) {
  return APPLY(s, merge, {outer}, {inner}).at[0];
}
