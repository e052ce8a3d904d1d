// renumber: the loop counts its trips from 0, and the old iterator is computed from that. The
// iterations are the same, in the same order.
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"

#include <ft/idioms.h>

static void renumber(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  if (stmts_change(loop->body, loop->begin))
    refuse(step, FT_UNSUPPORTED, loop, "the body changes where the loop starts");
  if (!expr_is_harmless(a, loop->begin))
    require_testable(step, STMTS(loop));
  struct ft_stmt counting = *loop;
  counting.var = var_iterator(a, loop->var->name);
  counting.begin = expr_int(a, 0);
  counting.end = loop_trips(a, loop);
  counting.step = 1;
  counting.body = loop_body_at(a, loop, loop_value(a, loop, expr_symbol(a, counting.var)));
  step_replace(step, loop,
               simplify_exprs_in(a, step_facts(step, loop), STMTS(stmt_new(a, counting))));
}

Primitive renumber_step = {
    .name = "renumber",
    .help = "Makes a loop count its trips from 0, in steps of 1.",
    .params = {{"loop", ARG_LOOP}},
    .run = renumber,
};

void ft_renumber(ft_schedule *s, const char *loop) {
  APPLY(s, renumber, {loop});
}
