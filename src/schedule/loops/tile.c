// tile: splits each of some nested loops, and moves the outer halves outermost. It is legal where
// that reorder is. A loop whose start moves with another, as after a skew, is cut on a fixed grid:
// counting from its start would undo the skew.
#include "ast/walk.h"
#include "schedule/rewrite/reshape.h"

static bool starts_with_another(Stmt *loop, StmtList loops) {
  return expr_uses_loops(loop->begin, loops) && (loop->step == 1 || loop->step == -1);
}

static void tile(Step *step) {
  StmtList loops = step->args[0].stmts, order = {0}, inner = {0};
  const Operand *factors = &step->args[1];
  if (factors->numbers.count != loops.count)
    refuse(step, FT_INVALID, NULL, "each loop needs one factor, but there are %d and %d",
           loops.count, factors->numbers.count);
  nest_chain(step, loops);
  for (int i = 0; i < loops.count; i++) {
    ft_split_options options = {factors->numbers.at[i],
                                .aligned = starts_with_another(loops.at[i], loops)};
    LoopPair pair = split_loop(step, loops.at[i], options);
    PUSH(step->scratch, order, pair.outer);
    PUSH(step->scratch, inner, pair.inner);
  }
  APPEND(step->scratch, order, inner);
  EACH (loop, order)
    step_result(step, loop);
  reorder_loops(step, order, FT_REORDER_MOVE_OUT);
}

Primitive tile_step = {
    .name = "tile",
    .help = "Splits each of some nested loops by its factor, and moves the outer halves outermost. "
            "The results are the outer halves, then the inner ones.",
    .params = {{"loops", ARG_LOOP, .repeated = true},
               {"factors", ARG_INT, .repeated = true, .least = 1, .most = INT32_MAX}},
    .results = {"loop"},
    .more_results = true,
    .run = tile,
};

void ft_tile(ft_schedule *s, const char *const *loops, int count, const int64_t *factors,
             ft_loop_pair *tiled) {
  StepResults made =
      APPLY(s, tile, {.texts = loops, .count = count}, {.numbers = factors, .count = count});
  for (int i = 0; i < count && tiled; i++)
    tiled[i] = made.count ? (ft_loop_pair){made.at[i], made.at[count + i]} : (ft_loop_pair){0};
}
