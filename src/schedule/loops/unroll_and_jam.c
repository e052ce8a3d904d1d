// unroll_and_jam: splits a loop, pushes the inner half inside the loops of its body, and marks it
// to be unrolled. It is legal where that reordering is.
#include "schedule/rewrite/reshape.h"

static int loops_around(Step *step, Stmt *s) {
  int count = 0;
  EACH (ancestor, step_path(step, s))
    count += ancestor->kind == FT_STMT_FOR;
  return count;
}

static void unroll_and_jam(Step *step) {
  Stmt *loop = step->args[0].stmt;
  LoopPair pair = split_loop(step, loop, (ft_split_options){step->args[1].number});
  int deepest = loops_around(step, pair.inner), number = 0;
  Stmt *innermost = NULL;
  EACH (piece, jam_loop(step, pair.inner, "unroll_and_jam", false)) {
    struct ft_stmt unrolled = *step_current(step, piece);
    const char *derivation = format(step->arena, "unroll_and_jam.%d", number++);
    unrolled.tag = tag_derive(&step->tags, derivation, loop->tag, NULL);
    unrolled.marks.unroll = UNROLL_FULL;
    int depth = loops_around(step, piece);
    Stmt *s = stmt_new(step->arena, unrolled);
    step_replace(step, piece, STMTS(s));
    if (depth > deepest) {
      deepest = depth;
      innermost = s;
    }
  }
  if (!innermost)
    refuse(step, FT_UNSUPPORTED, loop,
           "`%s` holds no loop that its iterations can share\nnote: unroll copies a body as it is",
           step_name(step, loop));
  step_result(step, pair.outer);
  step_result(step, innermost);
}

Primitive unroll_and_jam_step = {
    .name = "unroll_and_jam",
    .help = "Runs `factor` iterations of a loop together, unrolled inside the loops of its body.",
    .params = {{"loop", ARG_LOOP}, {"factor", ARG_INT, .least = 1, .most = INT32_MAX}},
    .results = {"outer", "inner"},
    .run = unroll_and_jam,
};

ft_loop_pair ft_unroll_and_jam(ft_schedule *s, const char *loop, int factor) {
  StepResults made = APPLY(s, unroll_and_jam, {loop}, {.number = factor});
  return (ft_loop_pair){made.at[0], made.at[1]};
}
