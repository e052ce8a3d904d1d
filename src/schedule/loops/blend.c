// blend: unrolls a loop and interleaves the copies, statement by statement. The loop is pushed down
// to each statement, through the loops and branches that its trips share, and expanded there. It is
// legal where that reordering is.
#include "schedule/marks.h"
#include "schedule/rewrite/reshape.h"

static void blend(Step *step) {
  Stmt *loop = step->args[0].stmt;
  if (loop->marks.parallel || loop->marks.vector_width)
    refuse(step, FT_UNSUPPORTED, loop, "a parallel or vectorized loop cannot be blended");
  int64_t trips = check_full_unroll(step, loop, "split the loop first");
  check_unrolled_size(step, loop, trips);
  EACH (piece, jam_loop(step, loop, "blend", true))
    expand_loop(step, piece, "blend");
}

Primitive blend_step = {
    .name = "blend",
    .help =
        "Unrolls a loop and interleaves the copies: all of its first statement, then all of its "
        "second.",
    .params = {{"loop", ARG_LOOP}},
    .run = blend,
};

void ft_blend(ft_schedule *s, const char *loop) {
  APPLY(s, blend, {loop});
}
