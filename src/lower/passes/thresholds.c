#include "lower/passes/thresholds.h"
#include "support/number.h"

bool same_quantity(Arena *a, Expr *x, Expr *y) {
  return expr_equal(x, y) || !linear_of(a, expr_sub(a, x, y)).terms.count;
}

void thresholds_add(Arena *a, ThresholdList *list, Threshold threshold) {
  for (int i = 0; i < list->count; i++) {
    if (same_quantity(a, list->at[i].quantity, threshold.quantity)) {
      list->at[i].least = max64(list->at[i].least, threshold.least);
      return;
    }
  }
  PUSH(a, *list, threshold);
}

Threshold threshold_opposite(Arena *a, Threshold threshold) {
  Expr *negated = linear_expr(a, linear_of(a, expr_scale(a, threshold.quantity, -1)));
  return (Threshold){negated, 1 - threshold.least};
}

// Negative terms change sides, so that a huge parameter does not make the sum wrap.
Expr *threshold_test(Arena *a, Threshold threshold) {
  Linear left = {0}, right = {.constant = threshold.least};
  EACH (term, linear_of(a, threshold.quantity).terms) {
    if (term.coefficient > 0)
      PUSH(a, left.terms, term);
    else
      PUSH(a, right.terms, (Term){term.atom, -term.coefficient});
  }
  return expr_compare(a, FT_OP_GE, linear_expr(a, left), linear_expr(a, right));
}

static bool may_be_huge(Expr *e) {
  EACH (arg, e->args)
    if (may_be_huge(arg))
      return true;
  return e->kind == EXPR_SYMBOL && e->var->kind == VAR_PARAM &&
         ft_type_size(e->type) == sizeof(int64_t);
}

bool thresholds_range(Arena *a, Stmt *loop, ThresholdList test, Expr **low, Expr **high) {
  Expr *limit = expr_int(a, INT64_MAX / 4), *invariant = NULL;
  *low = loop->begin;
  *high = loop->end;
  EACH (threshold, test) {
    int64_t coefficient;
    Expr *rest;
    if (!expr_is_linear_in(a, threshold.quantity, loop->var, &coefficient, &rest))
      return false;
    if (may_be_huge(rest))
      rest = expr_max(a, expr_min(a, rest, limit), expr_scale(a, limit, -1));
    Expr *slack = expr_offset(a, rest, -threshold.least);
    if (coefficient > 0)
      *low = expr_max(a, *low, expr_ceil_div(a, expr_scale(a, slack, -1), coefficient));
    else if (coefficient < 0)
      *high = expr_min(a, *high, expr_offset(a, expr_floor_div(a, slack, -coefficient), 1));
    else
      invariant = expr_and(a, invariant, threshold_test(a, threshold));
  }
  if (invariant)
    *high = expr_select(a, invariant, *high, expr_min(a, loop->begin, loop->end));
  return true;
}
