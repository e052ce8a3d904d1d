#include "arith/digits.h"

#include "arith/polynomial.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"

// No position is as far out, so dividing by it leaves all to the column.
static const int64_t ENDLESS = INT64_C(1) << 56;

static Expr *divisor_for(Arena *a, Expr *length) {
  Expr *has_room = expr_compare(a, FT_OP_GT, length, expr_int(a, 0));
  return expr_select(a, has_room, length, expr_int(a, ENDLESS));
}

void cut_into_digits(Arena *a, Expr *position, Expr *length, Expr **row, Expr **column) {
  *row = expr_binary(a, FT_OP_DIV, position, divisor_for(a, length));
  *column = expr_binary(a, FT_OP_REM, position, divisor_for(a, length));
}

Expr *divisor_without_guard(Arena *a, Expr *e) {
  bool is_guard = expr_is_op(e, FT_OP_SELECT) && e->type == FT_I64 &&
                  expr_equal(e, divisor_for(a, e->args.at[1]));
  return is_guard ? e->args.at[1] : e;
}

static Expr *without_guard(const Rewriter *r, Expr *e) {
  return divisor_without_guard(r->arena, e);
}

ExprList digits_for_messages(Arena *a, ExprList index) {
  return rewrite_exprs(&(Rewriter){a, .expr = without_guard}, index);
}

// The term of `row` that is the quotient of the division that left `column`; null if there is none.
static Expr *quotient_in(Arena *a, Expr *row, Expr *column) {
  Op op = column->op == FT_OP_REM ? FT_OP_DIV : FT_OP_FLOOR_DIV;
  EACH (term, linear_of(a, row).terms)
    if (term.coefficient == 1 && expr_is_op(term.atom, op) &&
        exprs_equal(term.atom->args, column->args))
      return term.atom;
  return NULL;
}

ExprList join_digits(Arena *a, ExprList index, ExprList strides) {
  for (int d = 1; d < index.count; d++) {
    Expr *row = index.at[d - 1], *column = index.at[d];
    Expr *quotient = expr_is_remainder(column) ? quotient_in(a, row, column) : NULL;
    if (!quotient)
      continue;
    Expr *length = LAST(column->args);
    length = column->op == FT_OP_REM ? divisor_without_guard(a, length) : length;
    if (polynomial_of(a, expr_sub(a, strides.at[d - 1], expr_mul(a, length, strides.at[d]))).count)
      continue;
    index = LIST_COPY(a, index);
    index.at[d] = column->args.at[0];
    index.at[d - 1] = linear_expr(a, linear_of(a, expr_sub(a, row, quotient)));
  }
  return index;
}
