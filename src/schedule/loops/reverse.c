// reverse: runs a loop from its last value to its first. That turns every dependence which the loop
// carries around, so it is legal only if there is none, apart from reductions that commute.
#include "schedule/legal.h"

#include <ft/affine.h>

static Dependence carried_dependence(Step *step, Stmt *loop) {
  DependenceQuery query = carried_by(step->scratch, step->func, step_current(step, loop), step->fp);
  query.ignore_reductions = true;
  return find_dependence(step, query);
}

static void reverse(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  Dependence d = carried_dependence(step, loop);
  if (d.status && d.var && !d.var->rank && step_privatize(step, loop))
    d = carried_dependence(step, loop);
  if (d.status)
    refuse_dependence(step, d, advice_for(step, loop, &d, NULL));

  loop = step_current(step, loop);
  Facts *facts = step_facts(step, loop);
  struct ft_stmt reversed = *loop;
  reversed.begin =
      simplify_expr(a, facts, loop_value(a, loop, expr_offset(a, loop_trips(a, loop), -1)));
  reversed.end = simplify_expr(a, facts, expr_offset(a, loop->begin, loop->step > 0 ? -1 : 1));
  reversed.step = -loop->step;
  step_replace(step, loop, STMTS(stmt_new(a, reversed)));
  step_result(step, loop);
}

Primitive reverse_step = {
    .name = "reverse",
    .help = "Runs the iterations of a loop in the opposite order.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"loop"},
    .run = reverse,
};

const char *ft_reverse(ft_schedule *s, const char *loop) {
  return APPLY(s, reverse, {loop}).at[0];
}
