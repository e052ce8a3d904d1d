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
  step_replace(step, loop,
               simplify_exprs_in(a, step_facts(step, loop), STMTS(loop_counting_trips(a, loop))));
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
