#include "arith/bound.h"
#include "arith/evaluate.h"
#include "program/print.h"
#include "support/number.h"

#include <criterion/criterion.h>
#include <math.h>

// Two symbols with values, and one without.
static Arena *a;
static Expr *i, *n, *unknown;
static int64_t values[2];

static void begin(void) {
  a = arena_new(ft_context_new());
  i = expr_symbol(a, var_iterator(a, "i"));
  n = expr_symbol(a, var_iterator(a, "n"));
  unknown = expr_symbol(a, var_iterator(a, "unknown"));
}

static void end(void) {
  ft_context_free(arena_context(a));
}

TestSuite(arith, .init = begin, .fini = end);

static bool lookup(const void *data, Expr *e, Value *value) {
  value->i = ((const int64_t *)data)[e == n];
  return e == i || e == n;
}

static double value_at(Expr *e, int64_t at_i, int64_t at_n) {
  values[0] = at_i;
  values[1] = at_n;
  return evaluate_real((Evaluator){lookup, values}, e);
}

Test(arith, evaluation_skips_what_c_skips) {
  Expr *is_set = expr_compare(a, FT_OP_NE, n, expr_int(a, 0));
  Expr *quotient = expr_binary(a, FT_OP_DIV, i, n),
       *is_less = expr_compare(a, FT_OP_LT, unknown, i);
  cr_expect_eq(value_at(expr_select(a, is_set, quotient, i), 7, 0), 7);
  cr_expect_eq(value_at(expr_select(a, is_set, quotient, unknown), -7, 2), -3);
  cr_expect_eq(value_at(expr_and(a, is_set, is_less), 7, 0), 0);
  cr_expect_eq(value_at(expr_or(a, is_set, is_less), 7, 1), 1);
  cr_expect(isnan(value_at(expr_and(a, is_set, is_less), 7, 1)));
  cr_expect(isnan(value_at(quotient, 7, 0)));
  cr_expect(isnan(value_at(NULL, 7, 0)));
}

Test(arith, exact_values_wrap_and_real_ones_do_not) {
  Expr *product = expr_mul(a, i, n);
  cr_expect_eq(value_at(expr_add(a, product, product), 1LL << 40, 1LL << 40), 0x1p81);
  cr_expect(isnan(value_at(expr_floor_div(a, product, 2), 1LL << 40, 1LL << 40)));
  Value value;
  cr_expect(evaluate((Evaluator){lookup, values}, product, &value) && value.i == 0);
}

static Expr *random_index(Random *r, int depth) {
  static const Op any[] = {FT_OP_ADD, FT_OP_SUB, FT_OP_MUL, FT_OP_MIN, FT_OP_MAX};
  static const Op by_constant[] = {FT_OP_DIV, FT_OP_REM, FT_OP_FLOOR_DIV, FT_OP_CEIL_DIV,
                                   FT_OP_FLOOR_MOD};
  int64_t kind = random_between(r, 0, depth ? 9 : 2), op = random_between(r, 0, 4);
  if (kind < 3)
    return kind == 0 ? i : kind == 1 ? n : expr_int(a, random_between(r, -5, 8));
  Expr *x = random_index(r, depth - 1), *y = random_index(r, depth - 1);
  if (kind < 5)
    return expr_binary(a, by_constant[op], x, expr_int(a, random_between(r, 1, 4)));
  return kind == 5 ? expr_select(a, expr_compare(a, FT_OP_LT, i, x), x, y)
                   : expr_binary(a, any[op], x, y);
}

Test(arith, bounds_hold_on_every_trip) {
  Random r = {1};
  int found = 0;
  for (int trial = 0; trial < 2000; trial++) {
    Expr *e = random_index(&r, 3);
    bool upper = trial % 2, ascends = trial % 4 < 2;
    struct ft_stmt loop = {FT_STMT_FOR, .var = i->var, .begin = expr_int(a, ascends ? -4 : 4),
                           .end = n, .step = ascends ? 1 : -2};
    Expr *bound = bound_over_loops(a, e, STMTS(&loop), upper);
    found += bound && expr_uses(e, i->var);
    cr_assert(!expr_uses(bound, i->var));
    for (int64_t size = -5; size <= 5 && bound; size++) {
      for (int64_t at = loop.begin->value.i; ascends ? at < size : at > size; at += loop.step) {
        double slack = value_at(bound, at, size) - value_at(e, at, size);
        cr_assert(upper ? slack >= 0 : slack <= 0, "%s is no bound of %s", print_expr(a, bound),
                  print_expr(a, e));
      }
    }
  }
  cr_expect_gt(found, 900);
}

Test(arith, bounds_know_products_and_choices) {
  Expr *zero = expr_int(a, 0), *nine = expr_int(a, 9), *is_low = expr_compare(a, FT_OP_LT, i, n);
  Facts *facts = facts_assume(a, NULL, expr_compare(a, FT_OP_GE, n, zero));
  Expr *product = bound_over_range(a, facts, expr_mul(a, n, i), i->var, NULL, nine, true);
  cr_expect_eq(value_at(product, 0, 5), 45);
  Expr *choice = bound_over_range(a, NULL, expr_select(a, is_low, i, n), i->var, zero, nine, true);
  cr_expect(value_at(choice, 0, 5) == 9 && value_at(choice, 0, 12) == 12);
  cr_expect_null(bound_over_range(a, NULL, expr_mul(a, i, i), i->var, zero, nine, true));
  // This bound would divide by n where the condition says not to.
  Expr *guarded = expr_select(a, is_low, expr_binary(a, FT_OP_DIV, nine, n), zero);
  cr_expect_null(bound_over_range(a, NULL, guarded, i->var, zero, nine, true));
}
