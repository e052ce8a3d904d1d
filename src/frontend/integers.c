// C's integer expressions in the form that analysis understands: signed and 64 bits wide.
//
// expr_index does that for signed arithmetic, which may not overflow. Unsigned arithmetic wraps, so
// here it is widened where the enclosing loops and conditions show that it does not.
#include "frontend/translator.h"

#include <math.h>

// A longer shift is not taken for a product or a quotient.
enum { MAX_WIDENED_SHIFT = 30 };

bool is_nonnegative(Translator *t, Expr *wide) {
  if (wide->kind == EXPR_CONST)
    return wide->value.i >= 0;
  Expr *cond = expr_compare(t->arena, FT_OP_GE, wide, expr_int(t->arena, 0));
  return facts_prove(t->scratch, facts_here(t), cond);
}

bool is_ring_operation(Expr *e) {
  return expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB) || expr_is_op(e, FT_OP_MUL);
}

bool has_large_constant(Expr *e) {
  EACH (arg, e->args)
    if (has_large_constant(arg))
      return true;
  return e->kind == EXPR_CONST && type_is_integer(e->type) &&
         (e->value.i > MAX_COEFFICIENT || e->value.i < -MAX_COEFFICIENT);
}

static bool lies_in(Translator *t, Expr *wide, Type type, Type known_type) {
  if (!is_nonnegative(t, wide))
    return false;
  Expr *fits = expr_compare(t->arena, FT_OP_LE, wide, expr_int(t->arena, type_highest(type).i));
  return ft_type_size(known_type) <= ft_type_size(type) ||
         facts_prove(t->scratch, facts_here(t), fits);
}

static bool has_unsigned_operation(Expr *e) {
  if (e->kind != EXPR_OP || type_is_float(e->type))
    return false;
  if (e->op != FT_OP_FIT && (e->type == FT_U32 || e->type == FT_U64))
    return true;
  EACH (arg, e->args)
    if (has_unsigned_operation(arg))
      return true;
  return false;
}

// A 64-bit iterator has room for any number of trips that can be run, and any other 64-bit value
// only for small addends.
double likely_magnitude(Translator *t, Expr *e) {
  if (e->kind == EXPR_CONST)
    return fabs((double)e->value.i);
  Expr *highest = e->kind == EXPR_SYMBOL ? map_get(&t->highest, e->var) : NULL;
  if (highest)
    return expr_is_known_at_entry(highest) ? fmin(likely_magnitude(t, highest), 0x1p40) : 0x1p40;
  double most = ft_type_size(e->type) < 8 ? (double)type_highest(e->type).u : 0x1p62;
  if (e->kind != EXPR_OP || ft_type_size(e->type) < 8 || !type_is_integer(e->args.at[0]->type))
    return most;
  int64_t count;
  switch (e->op) {
  case FT_OP_ADD:
  case FT_OP_SUB: return likely_magnitude(t, e->args.at[0]) + likely_magnitude(t, e->args.at[1]);
  case FT_OP_MUL: return likely_magnitude(t, e->args.at[0]) * likely_magnitude(t, e->args.at[1]);
  case FT_OP_SHL:
    return expr_is_int(e->args.at[1], &count) && count >= 0 && count <= MAX_WIDENED_SHIFT
               ? ldexp(likely_magnitude(t, e->args.at[0]), (int)count)
               : most;
  case FT_OP_CAST:
  case FT_OP_FIT: return likely_magnitude(t, e->args.at[0]);
  default: return most;
  }
}

// About the greatest result of the 64-bit unsigned arithmetic in it that would be widened.
static double unsigned_reach(Translator *t, Expr *e) {
  if (e->kind != EXPR_OP || !type_is_integer(e->type))
    return 0;
  if (e->type == FT_U64 && is_ring_operation(e))
    return likely_magnitude(t, e);
  bool may_grow = is_ring_operation(e) || e->op == FT_OP_NEG || e->op == FT_OP_SHL;
  double reach = may_grow && e->type == FT_U64 ? likely_magnitude(t, e) : 0;
  EACH (arg, e->args)
    reach = fmax(reach, unsigned_reach(t, arg));
  bool keeps_bits = may_grow || e->op == FT_OP_CAST || e->op == FT_OP_FIT || e->op == FT_OP_SELECT;
  // Any other operator is left as it is if an operand may wrap.
  return reach < 0x1p63 || (keeps_bits && ft_type_size(e->type) == 8) ? reach : 0;
}

// Whether unsigned arithmetic in it may pass 2^63, as a hash's does. Widened, it would have the
// right bits, but would be taken not to overflow; so nothing may be concluded from its sign or
// size.
static bool may_wrap(Translator *t, Expr *e) {
  return unsigned_reach(t, e) >= 0x1p63;
}

// Null if it may differ from the operator on signed numbers.
static Expr *widen_unsigned(Translator *t, Expr *e, Expr *x, Expr *y) {
  Arena *a = t->arena;
  Op op = e->op;
  int64_t count;
  if ((op == FT_OP_SHL || op == FT_OP_SHR) && expr_is_int(y, &count) && count >= 0 &&
      count <= MAX_WIDENED_SHIFT) {
    op = op == FT_OP_SHL ? FT_OP_MUL : FT_OP_DIV;
    y = expr_int(a, (int64_t)1 << count);
  }
  if (op == FT_OP_REM && expr_is_int(y, &count) && count > 0 && !(count & (count - 1)))
    return expr_floor_mod(a, x, count); // the low bits, whatever the sign
  switch (op) {
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL: {
    Expr *wide = expr_fold(a, op, EXPRS(x, y));
    t->func->has_wrapping_indices |= may_wrap(t, e);
    return e->type == FT_U64 || lies_in(t, wide, e->type, FT_I64) ? wide : NULL;
  }
  case FT_OP_DIV:
  case FT_OP_REM:
  case FT_OP_MIN:
  case FT_OP_MAX:
    if (e->type == FT_U64 && !(is_nonnegative(t, x) && is_nonnegative(t, y)))
      return NULL;
    return expr_fold(a, op, EXPRS(x, y));
  default: return NULL;
  }
}

static Expr *widen_conversion(Translator *t, Expr *e) {
  Expr *x = e->args.at[0];
  if (!type_is_integer(x->type))
    return NULL;
  Expr *wide = widen_integer(t, x);
  if (e->op == FT_OP_FIT || ft_type_size(e->type) == 8 || type_holds(e->type, x->type))
    return wide;
  return e->type == FT_U32 && lies_in(t, wide, FT_U32, x->type) ? wide : NULL;
}

Expr *widen_integer(Translator *t, Expr *e) {
  Arena *a = t->arena;
  if (!has_unsigned_operation(e))
    return expr_index(a, e);
  Expr *wide = NULL;
  bool is_ring = is_ring_operation(e);
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT) {
    wide = widen_conversion(t, e);
  } else if (e->op == FT_OP_SELECT) {
    wide = expr_select(a, e->args.at[0], widen_integer(t, e->args.at[1]),
                       widen_integer(t, e->args.at[2]));
  } else if (!is_ring && e->op != FT_OP_NEG &&
             (may_wrap(t, e->args.at[0]) || may_wrap(t, LAST(e->args)))) {
    wide = expr_cast(a, FT_I64, e);
  } else if (e->args.count == 2 && ft_type_size(e->type) >= 4 &&
             (is_ring || type_is_unsigned(e->type))) {
    Expr *x = widen_integer(t, e->args.at[0]), *y = widen_integer(t, e->args.at[1]);
    wide = type_is_signed(e->type) ? expr_fold(a, e->op, EXPRS(x, y)) : widen_unsigned(t, e, x, y);
  }
  return wide ? wide : expr_index(a, e);
}

// A mere local, or its neighbour, may be a subscript that the comparison keeps within its array.
static bool computes_with_data(Translator *t, Expr *e) {
  if (expr_is_op(e, FT_OP_CAST) ||
      ((expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)) && e->args.at[1]->kind == EXPR_CONST))
    return computes_with_data(t, e->args.at[0]);
  return e->kind == EXPR_OP && is_data(t, e);
}

static bool is_worth_widening(Translator *t, Expr *e) {
  return is_stable(t, e) && !may_wrap(t, e) && !computes_with_data(t, e);
}

// Programs test for overflow as in `(long)((unsigned long)x + 1) > x`, so in an inequality even a
// small addend counts as signed only under a premise.
static bool keeps_order(Translator *t, Expr *e, Expr *wide) {
  return unsigned_reach(t, e) < 0x1p62 || assume_below(t, greatest_magnitude(t, wide), 0x1p62);
}

// Data stays narrow, since that fills a vector with more lanes.
Expr *compare_values(Translator *t, Op op, Expr *x, Expr *y) {
  if (type_is_integer(x->type) && is_worth_widening(t, x) && is_worth_widening(t, y)) {
    Expr *wide_x = widen_integer(t, x), *wide_y = widen_integer(t, y);
    bool is_signed = x->type != FT_U64 || (is_nonnegative(t, wide_x) && is_nonnegative(t, wide_y));
    if (op == FT_OP_EQ || op == FT_OP_NE ||
        (is_signed && keeps_order(t, x, wide_x) && keeps_order(t, y, wide_y)))
      return expr_compare(t->arena, op, wide_x, wide_y);
  }
  return expr_compare(t->arena, op, x, y);
}

// The operands of a comparison may have been widened; a negative FT_I64 is not its FT_U64.
static bool is_same_number(Translator *t, Expr *compared, Expr *e) {
  if (compared->type == e->type || compared->type != FT_I64)
    return expr_equal(compared, e);
  return expr_equal(compared, widen_integer(t, e)) &&
         (e->type != FT_U64 || is_nonnegative(t, compared));
}

Expr *choose_value(Translator *t, Expr *cond, Expr *x, Expr *y) {
  Arena *a = t->arena;
  bool is_less = expr_is_op(cond, FT_OP_LT) || expr_is_op(cond, FT_OP_LE);
  if (type_is_integer(x->type) &&
      (is_less || expr_is_op(cond, FT_OP_GT) || expr_is_op(cond, FT_OP_GE))) {
    Expr *left = cond->args.at[0], *right = cond->args.at[1];
    if (is_same_number(t, left, x) && is_same_number(t, right, y))
      return is_less ? expr_min(a, x, y) : expr_max(a, x, y);
    if (is_same_number(t, left, y) && is_same_number(t, right, x))
      return is_less ? expr_max(a, x, y) : expr_min(a, x, y);
  }
  return expr_select(a, cond, x, y);
}

Expr *convert_value(Translator *t, Type type, Expr *e) {
  if (type != FT_BOOL || e->type == FT_BOOL)
    return expr_cast(t->arena, type, e);
  if (expr_is_op(e, FT_OP_CAST) && e->args.at[0]->type == FT_BOOL)
    return e->args.at[0];
  return compare_values(t, FT_OP_NE, e, expr_number(t->arena, e->type, 0));
}

Expr *product_of(Translator *t, ExprList factors) {
  Expr *product = expr_int(t->arena, 1);
  EACH (factor, factors)
    product = product && factor ? expr_mul(t->arena, product, factor) : NULL;
  return product;
}
