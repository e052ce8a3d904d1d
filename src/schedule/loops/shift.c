// shift: moves the range of a loop's iterator, and takes the move back wherever the body uses it.
// The same iterations run in the same order, so it is always legal.
#include "schedule/rewrite/remap.h"

static void shift(Step *step) {
  Stmt *loop = step->args[0].stmt;
  step_result(step, shift_loop(step, loop, expr_int(step->arena, step->args[1].number)));
  step->keeps_order = true;
}

Primitive shift_step = {
    .name = "shift",
    .help = "Adds an offset to the values that a loop's iterator takes.",
    .params = {{"loop", ARG_LOOP}, {"offset", ARG_INT, .least = -INT32_MAX, .most = INT32_MAX}},
    .results = {"loop"},
    .run = shift,
};

const char *ft_shift(ft_schedule *s, const char *loop, int64_t offset) {
  return APPLY(s, shift, {loop}, {.number = offset, .given = true}).at[0];
}
