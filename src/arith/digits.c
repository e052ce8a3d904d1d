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

static Expr *without_guard(const Rewriter *r, Expr *e) {
  bool is_guard = expr_is_op(e, FT_OP_SELECT) && e->type == FT_I64 &&
                  expr_equal(e, divisor_for(r->arena, e->args.at[1]));
  return is_guard ? e->args.at[1] : e;
}

ExprList digits_for_messages(Arena *a, ExprList index) {
  return rewrite_exprs(&(Rewriter){a, .expr = without_guard}, index);
}

// The rows' length, if the two are the quotient and the remainder of one division; else null.
static Expr *row_length(Arena *a, Expr *row, Expr *column) {
  bool are_pair = (expr_is_op(row, FT_OP_DIV) && expr_is_op(column, FT_OP_REM)) ||
                  (expr_is_op(row, FT_OP_FLOOR_DIV) && expr_is_op(column, FT_OP_FLOOR_MOD));
  if (!are_pair || !exprs_equal(row->args, column->args))
    return NULL;
  Expr *divisor = row->args.at[1];
  return row->op == FT_OP_DIV ? without_guard(&(Rewriter){a}, divisor) : divisor;
}

ExprList join_digits(Arena *a, ExprList index, ExprList strides) {
  for (int d = 1; d < index.count; d++) {
    Expr *length = row_length(a, index.at[d - 1], index.at[d]);
    if (!length ||
        polynomial_of(a, expr_sub(a, strides.at[d - 1], expr_mul(a, length, strides.at[d]))).count)
      continue;
    index = LIST_COPY(a, index);
    index.at[d] = index.at[d]->args.at[0];
    index.at[d - 1] = expr_int(a, 0);
  }
  return index;
}
