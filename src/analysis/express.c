// Writes sums with their positive terms first, and comparisons with no negative term.
#include "analysis/express.h"

static const Affine zero = {0};

static void require_in_range(Model *m, Affine x) {
  if (x.overflowed)
    fail(arena_context(m->arena), FT_LIMIT, "a bound does not fit in 64 bits");
}

// The model divides only by what is not negative, and gives no meaning to a division by 0.
static Expr *division_expr(Model *m, Op op, const Column *column) {
  Arena *a = m->results;
  Expr *divisor = expr_max(a, affine_expr(m, column->y), expr_int(a, 1));
  return expr_fold(a, op, EXPRS(affine_expr(m, column->x), divisor));
}

static Expr *leaf_expr(Model *m, Column *column) {
  Expr *hoisted = map_get(&m->hoisted, column);
  return hoisted ? hoisted : column->expr;
}

Expr *column_expr(Model *m, Column *column) {
  Arena *a = m->results;
  switch (column->kind) {
  case COLUMN_QUOTIENT: return division_expr(m, FT_OP_FLOOR_DIV, column);
  case COLUMN_REMAINDER: return division_expr(m, FT_OP_FLOOR_MOD, column);
  case COLUMN_PRODUCT: return expr_mul(a, affine_expr(m, column->x), affine_expr(m, column->y));
  case COLUMN_MIN: return expr_min(a, affine_expr(m, column->x), affine_expr(m, column->y));
  case COLUMN_MAX: return expr_max(a, affine_expr(m, column->x), affine_expr(m, column->y));
  case COLUMN_CHOICE:
    return expr_select(a, formula_expr(m, column->cond), affine_expr(m, column->x),
                       affine_expr(m, column->y));
  default: return expr_cast(a, FT_I64, leaf_expr(m, column));
  }
}

// The terms of one sign, with that sign dropped; null if there are none.
static Expr *signed_terms(Model *m, Affine x, int sign) {
  Arena *a = m->results;
  Expr *sum = NULL;
  EACH (term, x.terms) {
    if ((term.coefficient > 0) != (sign > 0))
      continue;
    Expr *e = expr_scale(a, column_expr(m, term.column), term.coefficient * sign);
    sum = sum ? expr_add(a, sum, e) : e;
  }
  return sum;
}

// x - d * floor(x / d), with or without other terms, is written as a remainder.
static bool split_remainder(Model *m, Affine *x, Expr **remainder) {
  Arena *a = m->arena;
  EACH (term, x->terms) {
    Column *q = term.column;
    if (q->kind != COLUMN_QUOTIENT || q->y.terms.count || term.coefficient % q->y.constant)
      continue;
    int64_t factor = -term.coefficient / q->y.constant;
    Affine whole = affine_combine(a, q->x, -q->y.constant, affine_column(a, q));
    Affine rest = affine_combine(a, *x, -factor, whole);
    if (rest.overflowed || rest.terms.count + whole.terms.count > x->terms.count)
      continue;
    *remainder = expr_scale(m->results, division_expr(m, FT_OP_FLOOR_MOD, q), factor);
    *x = rest;
    return true;
  }
  return false;
}

Expr *affine_expr(Model *m, Affine x) {
  Arena *a = m->results;
  Expr *remainder;
  require_in_range(m, x);
  if (split_remainder(m, &x, &remainder))
    return affine_equal(x, zero) ? remainder : expr_add(a, affine_expr(m, x), remainder);
  Column *only = x.terms.count == 1 && x.terms.at[0].coefficient == 1 ? x.terms.at[0].column : NULL;
  if (only && (only->kind == COLUMN_MIN || only->kind == COLUMN_MAX))
    return expr_fold(a, only->kind == COLUMN_MIN ? FT_OP_MIN : FT_OP_MAX,
                     EXPRS(affine_expr(m, affine_offset(only->x, x.constant)),
                           affine_expr(m, affine_offset(only->y, x.constant))));
  Expr *plus = signed_terms(m, x, 1), *minus = signed_terms(m, x, -1);
  if (!plus)
    return minus ? expr_sub(a, expr_int(a, x.constant), minus) : expr_int(a, x.constant);
  return expr_offset(a, minus ? expr_sub(a, plus, minus) : plus, x.constant);
}

// A bool column b appears as b - 1 >= 0, as -b >= 0, or in an equality.
static Expr *truth_expr(Model *m, Formula *f) {
  AffineTerm term = f->affine.terms.at[0];
  if (f->affine.terms.count > 1 || !term.column->expr || term.column->expr->type != FT_BOOL)
    return NULL;
  int64_t if_false = f->affine.constant, if_true = if_false + term.coefficient;
  bool allows_false = f->kind == FORMULA_EQ ? if_false == 0 : if_false >= 0;
  bool allows_true = f->kind == FORMULA_EQ ? if_true == 0 : if_true >= 0;
  if (allows_false == allows_true)
    return expr_bool(m->results, allows_true);
  return allows_true ? leaf_expr(m, term.column) : expr_not(m->results, leaf_expr(m, term.column));
}

static Expr *comparison_expr(Model *m, Formula *f) {
  Arena *a = m->results;
  require_in_range(m, f->affine);
  Affine x = f->affine;
  Expr *remainder;
  bool is_negated = LAST(x.terms).coefficient > 0;
  Affine rest = affine_scale(m->arena, x, is_negated ? -1 : 1);
  if (split_remainder(m, &rest, &remainder))
    return expr_compare(a,
                        f->kind == FORMULA_EQ ? FT_OP_EQ
                        : is_negated          ? FT_OP_LE
                                              : FT_OP_GE,
                        remainder, affine_expr(m, affine_scale(m->arena, rest, -1)));
  Expr *truth = truth_expr(m, f);
  if (truth)
    return truth;
  bool is_strict = f->kind == FORMULA_GE && x.constant < 0;
  Op op = f->kind == FORMULA_EQ ? FT_OP_EQ : is_strict ? FT_OP_LT : FT_OP_LE;
  int64_t slack = x.constant + is_strict;
  Expr *more = signed_terms(m, x, 1), *less = signed_terms(m, x, -1);
  if (!less || !more)
    return expr_compare(a, op, less ? less : expr_int(a, -slack), more ? more : expr_int(a, slack));
  return expr_compare(a, op, expr_offset(a, less, slack < 0 ? -slack : 0),
                      expr_offset(a, more, slack > 0 ? slack : 0));
}

Expr *formula_expr(Model *m, Formula *f) {
  Arena *a = m->results;
  switch (f->kind) {
  case FORMULA_AND: return expr_and(a, formula_expr(m, f->left), formula_expr(m, f->right));
  case FORMULA_OR: return expr_or(a, formula_expr(m, f->left), formula_expr(m, f->right));
  case FORMULA_GE:
  case FORMULA_EQ: return comparison_expr(m, f);
  default: return expr_bool(a, f->kind == FORMULA_TRUE);
  }
}
