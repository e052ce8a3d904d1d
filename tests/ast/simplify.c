#include "arith/simplify.h"
#include "program/interpret.h"
#include "program/print.h"
#include "support/number.h"

#include <criterion/criterion.h>

typedef struct {
  Arena *a;
  struct Func func;
  Expr *symbols[3];
  Random random;
} World;

static World *world_new(void) {
  Arena *a = arena_new(ft_context_new());
  World *w = MAKE(a, World, a);
  for (int i = 0; i < 3; i++)
    w->symbols[i] =
        expr_symbol(a, func_add_scalar(a, &w->func, (const char *[]){"i", "j", "n"}[i], FT_I64));
  return w;
}

static Facts *in_loop(World *w, Facts *known, Expr *i, Expr *end) {
  return facts_in_loop(w->a, known,
                       stmt_for(w->a, NULL, i->var, expr_int(w->a, 0), end, (StmtList){0}));
}

Test(simplify, tiles_lose_their_divisions_and_tails) {
  World *w = world_new();
  Arena *a = w->a;
  Expr *i = w->symbols[0], *j = w->symbols[1], *n = w->symbols[2];
  Expr *length = expr_min(a, expr_int(a, 32), expr_sub(a, n, expr_scale(a, i, 32)));
  Facts *outer = in_loop(w, NULL, i, expr_ceil_div(a, n, 32)),
        *inner = in_loop(w, outer, j, length);
  Expr *flat = expr_add(a, expr_scale(a, i, 32), j);
  cr_assert(expr_equal(simplify_expr(a, inner, expr_floor_div(a, flat, 32)), i));
  cr_assert(
      expr_equal(simplify_expr(a, inner, expr_binary(a, FT_OP_REM, flat, expr_int(a, 32))), j));
  cr_assert(facts_prove(a, inner, expr_compare(a, FT_OP_LT, flat, n)));
  Interval trips = expr_interval(a, outer, length);
  cr_assert(trips.low == 1 && trips.high == 32);

  Expr *whole =
      expr_compare(a, FT_OP_EQ, expr_binary(a, FT_OP_REM, n, expr_int(a, 32)), expr_int(a, 0));
  Facts *even = in_loop(w, facts_assume(a, NULL, whole), i, expr_ceil_div(a, n, 32));
  cr_assert(expr_is(simplify_expr(a, even, length), 32));

  Expr *rejoined = expr_add(a, expr_scale(a, expr_floor_div(a, n, 5), 5), expr_floor_mod(a, n, 5));
  cr_assert(expr_equal(simplify_expr(a, NULL, rejoined), n));
  Expr *tiles = expr_sub(a, expr_ceil_div(a, n, 6), expr_floor_div(a, expr_offset(a, n, 5), 6));
  cr_assert(expr_is(simplify_expr(a, NULL, tiles), 0));
  ft_context_free(arena_context(a));
}

static Expr *random_cond(World *w, int depth);

static Expr *random_index(World *w, int depth) {
  static const Op any[] = {FT_OP_ADD, FT_OP_ADD, FT_OP_SUB, FT_OP_MUL, FT_OP_MIN, FT_OP_MAX};
  static const Op by_constant[] = {FT_OP_MUL,      FT_OP_DIV,       FT_OP_REM,    FT_OP_FLOOR_DIV,
                                   FT_OP_CEIL_DIV, FT_OP_FLOOR_MOD, FT_OP_BIT_AND};
  Random *r = &w->random;
  int64_t kind = random_between(r, 0, depth ? 11 : 2);
  if (kind < 3)
    return kind ? w->symbols[random_between(r, 0, 2)] : expr_int(w->a, random_between(r, -5, 8));
  Expr *x = random_index(w, depth - 1);
  if (kind < 7) {
    Expr *y = expr_int(w->a, random_between(r, 1, 4) * (kind == 3 && random_bits(r) % 2 ? -1 : 1));
    return expr_binary(w->a, by_constant[random_between(r, 0, COUNT_OF(by_constant) - 1)], x, y);
  }
  Expr *y = random_index(w, depth - 1);
  if (kind == 11)
    return expr_op(w->a, FT_OP_SELECT, EXPRS(random_cond(w, depth - 1), x, y));
  return expr_binary(w->a, any[random_between(r, 0, COUNT_OF(any) - 1)], x, y);
}

static Expr *random_cond(World *w, int depth) {
  int64_t kind = random_between(&w->random, 0, depth ? 8 : 5);
  if (kind == 8)
    return expr_unary(w->a, FT_OP_NOT, random_cond(w, depth - 1));
  Expr *x = (kind < 6 ? random_index : random_cond)(w, kind < 6 ? depth : depth - 1);
  return expr_binary(w->a, FT_OP_LT + kind, x,
                     (kind < 6 ? random_index : random_cond)(w, depth / 2));
}

Test(simplify, keeps_values_wherever_the_facts_hold) {
  World *w = world_new();
  Arena *a = w->a;
  ft_context *ctx = arena_context(a);
  int changed = 0;
  for (int round = 0; round < 3000; round++) {
    Expr *first = random_cond(w, 2), *premise = expr_and(a, first, random_cond(w, 1));
    Facts *known = facts_assume(a, NULL, premise);
    Expr *e = round % 3 ? random_index(w, 3) : random_cond(w, 2),
         *simple = simplify_expr(a, known, e);
    Interval range = expr_interval(a, known, expr_cast(a, FT_I64, e));
    changed += simple != e;
    for (int point = 0; point < 40; point++) {
      Value at[3];
      for (int i = 0; i < 3; i++)
        at[i].i = random_between(&w->random, -7, 9);
      if (!interpret_expr(ctx, &w->func, at, premise).i)
        continue;
      int64_t value = interpret_expr(ctx, &w->func, at, e).i;
      if (value != interpret_expr(ctx, &w->func, at, simple).i || value < range.low ||
          value > range.high)
        cr_assert_fail("given %s, %s is %s in [%ld, %ld]; at %ld %ld %ld", print_expr(a, premise),
                       print_expr(a, e), print_expr(a, simple), range.low, range.high, at[0].i,
                       at[1].i, at[2].i);
    }
  }
  cr_assert_gt(changed, 1000);
  ft_context_free(ctx);
}
