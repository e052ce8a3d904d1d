#include "autodiff/partials.h"
#include "support/error.h"

#include <math.h>

// The formulas below are written with these. They take `a` and `type` from the function.
#define NUMBER(value) expr_number(a, type, value)
#define APPLY(op, ...) expr_fold(a, FT_OP_##op, EXPRS(__VA_ARGS__))
#define MUL(x, y) weighted(a, x, y)

static bool is_number(Expr *e, double value) {
  return e->kind == EXPR_CONST && e->value.f == value;
}

Expr *weighted(Arena *a, Expr *x, Expr *y) {
  return is_number(x, 1) ? y : is_number(y, 1) ? x : expr_mul(a, x, y);
}

static Expr *negate(Arena *a, Expr *x) {
  return expr_is_op(x, FT_OP_NEG) ? x->args.at[0] : APPLY(NEG, x);
}

bool operand_passes(Expr *e, int operand) {
  if (!type_is_float(e->type) || !type_is_float(e->args.at[operand]->type))
    return false;
  switch (e->op) {
  case FT_OP_FLOOR:
  case FT_OP_CEIL:
  case FT_OP_TRUNC:
  case FT_OP_ROUND:
  case FT_OP_RINT:
  case FT_OP_LOGB: return false;
  case FT_OP_COPYSIGN:
  case FT_OP_NEXTAFTER: return operand == 0;
  default: return true;
  }
}

// FMIN and FMAX pass over a NaN on either side, and MIN and MAX only on the right.
static Expr *picks_second(Arena *a, Op op, Expr *x, Expr *y) {
  bool greatest = op == FT_OP_MAX || op == FT_OP_FMAX, takes_ties = y->kind == EXPR_CONST;
  Op beats = greatest ? (takes_ties ? FT_OP_GE : FT_OP_GT) : (takes_ties ? FT_OP_LE : FT_OP_LT);
  Expr *better = expr_compare(a, beats, y, x);
  return op == FT_OP_FMIN || op == FT_OP_FMAX ? expr_or(a, better, APPLY(ISNAN, x)) : better;
}

Expr *operand_is_picked(Arena *a, Expr *e, int operand) {
  Expr *x = e->args.at[0], *y = LAST(e->args);
  switch (e->op) {
  case FT_OP_SELECT: return operand == 1 ? x : expr_not(a, x);
  case FT_OP_FDIM: return APPLY(GT, x, y);
  case FT_OP_MIN:
  case FT_OP_MAX:
  case FT_OP_FMIN:
  case FT_OP_FMAX: {
    Expr *second = picks_second(a, e->op, x, y);
    return operand ? second : expr_not(a, second);
  }
  default: return NULL;
  }
}

// The derivative of lgamma, which libm lacks: by reflection to z > 0, by recurrence to z + 10, and
// there by the asymptotic series, whose first term left out is below 1e-16.
static Expr *digamma(Arena *a, Expr *argument) {
  static const double series[] = {1. / 12,  -691. / 32760, 1. / 132, -1. / 240,
                                  1. / 252, -1. / 120,     1. / 12};
  enum { SHIFT = 10 };
  Type type = FT_F64;
  Expr *x = expr_cast(a, type, argument), *reflects = APPLY(LE, x, NUMBER(0));
  Expr *z = expr_select(a, reflects, APPLY(SUB, NUMBER(1), x), x);
  Expr *far = APPLY(ADD, z, NUMBER(SHIFT)), *step = APPLY(DIV, NUMBER(1), MUL(far, far));
  Expr *less = NULL;
  for (int k = 0; k < COUNT_OF(series); k++)
    less = MUL(step, less ? APPLY(ADD, less, NUMBER(series[k])) : NUMBER(series[k]));
  less = APPLY(ADD, less, APPLY(DIV, NUMBER(0.5), far));
  for (int k = SHIFT - 1; k >= 0; k--)
    less = APPLY(ADD, less, APPLY(DIV, NUMBER(1), APPLY(ADD, z, NUMBER(k))));
  Expr *turn = APPLY(TAN, MUL(NUMBER(M_PI), APPLY(SUB, x, APPLY(RINT, x))));
  less = APPLY(ADD, less, expr_select(a, reflects, APPLY(DIV, NUMBER(M_PI), turn), NUMBER(0)));
  return expr_cast(a, argument->type, APPLY(SUB, APPLY(LOG, far), less));
}

// x^0 and 0^y are constant, where the formulas would give 0 times infinity.
static Expr *pow_partial(Arena *a, Expr *x, Expr *y, int operand, Expr *result) {
  Type type = x->type;
  if (operand)
    return expr_select(a, APPLY(EQ, x, NUMBER(0)), NUMBER(0), MUL(result, APPLY(LOG, x)));
  Expr *lower = is_number(y, 2) ? x : APPLY(POW, x, APPLY(SUB, y, NUMBER(1)));
  return expr_select(a, APPLY(EQ, y, NUMBER(0)), NUMBER(0), MUL(y, lower));
}

static Expr *chain_unary(Arena *a, Op op, Expr *x, Expr *r, Expr *g) {
  Type type = x->type;
  Expr *one = NUMBER(1), *zero = NUMBER(0);
  // 1 - x*x, without its cancellation
  Expr *gap = MUL(APPLY(SUB, one, x), APPLY(ADD, one, x));
  switch (op) {
  case FT_OP_NEG: return negate(a, g);
  case FT_OP_CAST: return expr_cast(a, type_promote(type), g);
  case FT_OP_ABS:
    return MUL(g, expr_select(a, APPLY(GT, x, zero), one,
                              expr_select(a, APPLY(LT, x, zero), NUMBER(-1), zero)));
  case FT_OP_SQRT: return APPLY(DIV, g, MUL(NUMBER(2), r));
  case FT_OP_CBRT: return APPLY(DIV, g, MUL(NUMBER(3), MUL(r, r)));
  case FT_OP_EXP: return MUL(g, r);
  case FT_OP_EXP2: return MUL(g, MUL(NUMBER(M_LN2), r));
  case FT_OP_EXPM1: return MUL(g, APPLY(EXP, x));
  case FT_OP_LOG: return APPLY(DIV, g, x);
  case FT_OP_LOG2: return APPLY(DIV, g, MUL(NUMBER(M_LN2), x));
  case FT_OP_LOG10: return APPLY(DIV, g, MUL(NUMBER(M_LN10), x));
  case FT_OP_LOG1P: return APPLY(DIV, g, APPLY(ADD, one, x));
  case FT_OP_SIN: return MUL(g, APPLY(COS, x));
  case FT_OP_COS: return MUL(g, negate(a, APPLY(SIN, x)));
  case FT_OP_TAN: return MUL(g, APPLY(ADD, one, MUL(r, r)));
  case FT_OP_ASIN: return APPLY(DIV, g, APPLY(SQRT, gap));
  case FT_OP_ACOS: return APPLY(DIV, negate(a, g), APPLY(SQRT, gap));
  case FT_OP_ATAN: return APPLY(DIV, g, APPLY(ADD, one, MUL(x, x)));
  case FT_OP_SINH: return MUL(g, APPLY(COSH, x));
  case FT_OP_COSH: return MUL(g, APPLY(SINH, x));
  case FT_OP_TANH: return MUL(g, APPLY(SUB, one, MUL(r, r)));
  case FT_OP_ASINH: return APPLY(DIV, g, APPLY(HYPOT, x, one));
  case FT_OP_ACOSH: return APPLY(DIV, g, APPLY(SQRT, negate(a, gap)));
  case FT_OP_ATANH: return APPLY(DIV, g, gap);
  case FT_OP_ERF: return MUL(g, MUL(NUMBER(M_2_SQRTPI), APPLY(EXP, negate(a, MUL(x, x)))));
  case FT_OP_ERFC: return MUL(g, MUL(NUMBER(-M_2_SQRTPI), APPLY(EXP, negate(a, MUL(x, x)))));
  case FT_OP_TGAMMA: return MUL(g, MUL(r, digamma(a, x)));
  case FT_OP_LGAMMA: return MUL(g, digamma(a, x));
  default: return NULL;
  }
}

static Expr *chain_binary(Arena *a, Op op, Expr *x, Expr *y, int operand, Expr *r, Expr *g) {
  Type type = y->type;
  Expr *own = operand ? y : x, *other = operand ? x : y;
  switch (op) {
  case FT_OP_ADD:
  case FT_OP_MIN:
  case FT_OP_MAX:
  case FT_OP_FMIN:
  case FT_OP_FMAX:
  case FT_OP_SELECT:
  case FT_OP_NEXTAFTER: return g;
  case FT_OP_SUB:
  case FT_OP_FDIM: return operand ? negate(a, g) : g;
  case FT_OP_MUL: return MUL(g, other);
  case FT_OP_FMA: return operand == 2 ? g : MUL(g, other);
  case FT_OP_DIV: return operand ? negate(a, MUL(APPLY(DIV, g, y), r)) : APPLY(DIV, g, y);
  case FT_OP_FMOD:
  case FT_OP_REMAINDER: return operand ? MUL(g, APPLY(RINT, APPLY(DIV, APPLY(SUB, r, x), y))) : g;
  case FT_OP_COPYSIGN:
    return MUL(g, MUL(APPLY(COPYSIGN, NUMBER(1), x), APPLY(COPYSIGN, NUMBER(1), y)));
  case FT_OP_POW: return MUL(g, pow_partial(a, x, y, operand, r));
  case FT_OP_HYPOT:
    return MUL(g, expr_select(a, APPLY(EQ, r, NUMBER(0)), NUMBER(0), APPLY(DIV, own, r)));
  case FT_OP_ATAN2:
    return MUL(g, APPLY(DIV, operand ? negate(a, x) : y, APPLY(ADD, MUL(x, x), MUL(y, y))));
  default: return NULL;
  }
}

Expr *chain(Arena *a, Expr *e, int operand, Expr *result, Expr *weight) {
  Expr *x = e->args.at[0];
  Expr *product = e->args.count == 1
                      ? chain_unary(a, e->op, x, result, weight)
                      : chain_binary(a, e->op, x, e->args.at[1], operand, result, weight);
  if (!product)
    fail(arena_context(a), FT_INTERNAL, "`%s` has no derivative", ft_op_name(e->op));
  return product;
}
