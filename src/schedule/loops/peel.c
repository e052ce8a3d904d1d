// peel: gives the first or last iterations of a loop a loop of their own. Iterations keep their
// order, so it is always legal. Each copy is simplified for its own range.
#include "ast/rewrite.h"
#include "schedule/expression.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

static Stmt *part_of(Step *step, Stmt *loop, Expr *begin, Expr *end, const char *derivation) {
  Arena *a = step->arena;
  StmtList copy =
      stmts_clone(&step->tags, STMTS(loop_with_bounds(a, loop, begin, end)), derivation);
  return simplify_exprs_in(a, step_facts(step, loop), copy).at[0];
}

// The trips that come before the iterator reaches `until`, which may be fewer than none.
static Expr *trips_until(Step *step, Stmt *loop, const char *until) {
  Arena *a = step->arena;
  Expr *limit = parse_expression(a, until, symbols_in_scope(a, step->func, step_path(step, loop)));
  if (limit->type != FT_I64)
    refuse(step, FT_INVALID, NULL, "`until` must be an integer expression");
  return loop_trips(a, loop_with_bounds(a, loop, loop->begin, limit));
}

static void peel_until(Step *step, Stmt *loop, const char *until) {
  Arena *a = step->arena;
  Expr *trips = trips_until(step, loop, until), *middle = loop_value(a, loop, trips);
  Expr *begin = loop_later(a, loop, loop->begin, middle);
  Stmt *first = part_of(step, loop, loop->begin, loop_sooner(a, loop, middle, loop->end), "peel.0");
  Stmt *second = part_of(step, loop, begin, loop->end, "peel.1");
  step_replace(step, loop, STMTS(first, second));
  step_result(step, first);
  step_result(step, second);
}

static void peel(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  int64_t count = step->args[1].number;
  if (!count)
    refuse(step, FT_INVALID, NULL, "`count` must not be 0");
  if (__builtin_mul_overflow(count, loop->step, &(int64_t){0}))
    refuse(step, FT_LIMIT, loop, "`count` steps of the loop do not fit in 64 bits");
  if (!bounds_are_harmless(step->scratch, loop))
    require_testable(step, STMTS(loop));
  if (step->args[2].text) {
    if (count != 1)
      refuse(step, FT_INVALID, NULL, "give either `count` or `until`");
    peel_until(step, loop, step->args[2].text);
    return;
  }
  Expr *trips = count > 0 ? expr_int(a, count)
                          : expr_max(a, expr_offset(a, loop_trips(a, loop), count), expr_int(a, 0));
  Expr *middle = loop_value(a, loop, trips);
  // A plain end says more about the iterator than `middle`, which must allow for a short loop.
  Expr *first_end = count > 0 ? loop_sooner(a, loop, middle, loop->end)
                              : expr_offset(a, loop->end, count * loop->step);
  Stmt *peeled = stmt_with_marks(a, loop, (LoopMarks){0});
  Stmt *first = part_of(step, count > 0 ? peeled : loop, loop->begin, first_end, "peel.0");
  Stmt *second = part_of(step, count > 0 ? loop : peeled, middle, loop->end, "peel.1");
  step_replace(step, loop, STMTS(first, second));
  step_result(step, first);
  step_result(step, second);
}

Primitive peel_step = {
    .name = "peel",
    .help = "Gives the first `count` iterations a loop of their own, or the last ones if it is "
            "negative; or those before the iterator reaches the expression `until`.",
    .params = {{"loop", ARG_LOOP},
               {"count", ARG_INT, .optional = true, .fallback = 1, .least = -INT32_MAX,
                .most = INT32_MAX},
               {"until", ARG_TEXT, .keyword = true}},
    .results = {"first", "second"},
    .run = peel,
};

ft_stmt_pair ft_peel(ft_schedule *s, const char *loop, int64_t count) {
  StepResults made = APPLY(s, peel, {loop}, {.number = count, .given = true});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}

ft_stmt_pair ft_peel_until(ft_schedule *s, const char *loop, const char *until) {
  StepResults made = APPLY(s, peel, {loop}, {0}, {until ? until : ""});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
