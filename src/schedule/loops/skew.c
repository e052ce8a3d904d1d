// skew: shifts an inner loop by a multiple of an outer iterator. The order stays as it is, so it is
// always legal; but a dependence of distance (1, -1) becomes (1, 0), and the two can then be tiled.
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/remap.h"
#include "schedule/rewrite/reshape.h"

enum { MAX_SKEW = 1 << 16 };

static void skew(Step *step) {
  Arena *a = step->arena;
  Stmt *outer = step->args[0].stmt, *inner = step->args[1].stmt;
  if (nest_chain(step, STMTS(outer, inner)).at[0]->tag->id != outer->tag->id)
    refuse(step, FT_INVALID, inner, "`%s` is not inside `%s`; the outer loop comes first",
           step_name(step, inner), step_name(step, outer));
  int64_t factor = inner->step > 0 ? step->args[2].number : -step->args[2].number;
  step_result(step, shift_loop(step, inner, expr_scale(a, loop_time(a, outer), factor)));
}

Primitive skew_step = {
    .name = "skew",
    .help = "Delays an inner loop by `factor` for each unit that an outer iterator advances.",
    .params = {{"outer", ARG_LOOP},
               {"inner", ARG_LOOP},
               {"factor", ARG_INT, .optional = true, .fallback = 1, .least = -MAX_SKEW,
                .most = MAX_SKEW}},
    .results = {"inner"},
    .run = skew,
};

const char *ft_skew(ft_schedule *s, const char *outer, const char *inner, int64_t factor) {
  return APPLY(s, skew, {outer}, {inner}, {.number = factor, .given = true}).at[0];
}
