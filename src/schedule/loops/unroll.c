// unroll: marks a loop for lowering to copy its body, or copies it now. Iterations keep their
// order, so it is always legal. A loop that may stop short, like the inner half of a split, gets a
// guard on each copy that might not run.
#include "ast/rewrite.h"
#include "schedule/legal.h"
#include "schedule/marks.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"
#include "support/number.h"

int64_t check_full_unroll(Step *step, Stmt *loop, const char *note) {
  int64_t trips =
      loop_max_trips(step->scratch, facts_at(step->scratch, step_path(step, loop)), loop);
  // A bound that only comes from the range of an `int` is none that the author meant.
  if (trips >= INT32_MAX / 2 && !(expr_is_int(loop->begin, NULL) && expr_is_int(loop->end, NULL)))
    refuse(step, FT_UNSUPPORTED, loop, "the trips of `%s` have no constant bound\nnote: %s",
           step_name(step, loop), note ? note : "give a factor, or split the loop first");
  return max64(trips, 0);
}

void check_unrolled_size(Step *step, Stmt *loop, int64_t copies) {
  if (copies > MAX_UNROLLED_SIZE || (copies - 1) * (loop->size - 1) > MAX_UNROLLED_SIZE ||
      step->func->root->size > 2 * MAX_UNROLLED_SIZE)
    refuse(step, FT_LIMIT, loop, "unrolling would add more than %d statements, which is the limit",
           MAX_UNROLLED_SIZE);
  if (!bounds_are_harmless(step->scratch, loop))
    require_testable(step, STMTS(loop));
}

static StmtList copy_at(Step *step, Stmt *loop, const char *derivation, int k, Expr *value) {
  Arena *a = step->arena;
  StmtList copy = stmts_clone(&step->tags, loop->body, format(a, "%s.%d", derivation, k));
  return loop_body_at(a, stmt_with_body(a, loop, copy), value);
}

void expand_loop(Step *step, Stmt *loop, const char *derivation) {
  Arena *a = step->arena;
  loop = step_current(step, loop);
  int64_t trips = check_full_unroll(step, loop, NULL);
  check_unrolled_size(step, loop, trips);
  Facts *facts = step_facts(step, loop);
  StmtList copies = {0};
  for (int k = 0; k < trips; k++) {
    Expr *value = simplify_expr(a, facts, loop_value(a, loop, expr_int(a, k)));
    Expr *runs = simplify_expr(a, facts, loop_precedes(a, loop, value, loop->end));
    StmtList copy = simplify_exprs_in(a, facts, copy_at(step, loop, derivation, k, value));
    APPEND(a, copies, stmts_guarded(&step->tags, loop->tag, runs, copy));
  }
  step_replace(step, loop, copies);
}

// The loop strides over whole groups, and a copy of it takes the iterations that are left.
static void expand_by_factor(Step *step, Stmt *loop, int factor) {
  Arena *a = step->arena;
  check_unrolled_size(step, loop, factor + 1);
  Facts *facts = step_facts(step, loop);
  Expr *trips = expr_max(a, loop_trips(a, loop), expr_int(a, 0));
  Expr *grouped = expr_scale(a, expr_floor_div(a, trips, factor), factor);
  Expr *rest = simplify_expr(a, facts, loop_value(a, loop, grouped));
  struct ft_stmt groups = *loop;
  if (__builtin_mul_overflow(loop->step, factor, &groups.step))
    refuse(step, FT_LIMIT, loop, "the loop's step would overflow");
  groups.end = rest;
  groups.marks.unroll = 0;
  groups.body = (StmtList){0};
  for (int k = 0; k < factor; k++) {
    Expr *value = expr_offset(a, expr_symbol(a, loop->var), k * loop->step);
    APPEND(a, groups.body, copy_at(step, loop, "unroll", k, value));
  }
  StmtList loops = stmt_list(a, stmt_new(a, groups));
  Stmt *tail = loop_with_bounds(a, stmt_with_marks(a, loop, (LoopMarks){0}), rest, loop->end);
  if (!facts_prove(a, facts, expr_not(a, loop_makes_a_trip(a, tail))))
    APPEND(a, loops, stmts_clone(&step->tags, STMTS(tail), "unroll.tail"));
  step_replace(step, loop, loops);
}

static void unroll(Step *step) {
  Stmt *loop = step->args[0].stmt;
  int factor = (int)step->args[1].number;
  bool immediate = step->args[2].number;
  if (!factor && loop->marks.parallel)
    refuse(step, FT_UNSUPPORTED, loop, "a parallel loop cannot be fully unrolled");
  if (immediate && loop->marks.vector_width)
    refuse(step, FT_UNSUPPORTED, loop, "a vectorized loop cannot be unrolled immediately");
  if (immediate && factor) {
    expand_by_factor(step, loop, factor);
  } else if (immediate) {
    expand_loop(step, loop, "unroll");
  } else {
    LoopMarks marks = loop->marks;
    marks.unroll = factor ? factor : UNROLL_FULL;
    if (!factor)
      check_full_unroll(step, loop, NULL);
    step_mark(step, loop, marks);
    step->keeps_order = true;
  }
}

Primitive unroll_step = {
    .name = "unroll",
    .help = "Copies a loop's body `factor` times, or once for each trip. Unless it is `immediate`, "
            "that is left to lowering and the loop can still be scheduled.",
    .params = {{"loop", ARG_LOOP},
               {"factor", ARG_INT, .optional = true, .least = 1, .most = INT32_MAX - 1},
               {"immediate", ARG_BOOL, .keyword = true}},
    .run = unroll,
};

void ft_unroll_with(ft_schedule *s, const char *loop, const ft_unroll_options *options) {
  ft_unroll_options o = options ? *options : (ft_unroll_options){0};
  APPLY(s, unroll, {loop}, {.number = o.factor}, {.number = o.immediate});
}

void ft_unroll(ft_schedule *s, const char *loop) {
  ft_unroll_with(s, loop, NULL);
}
