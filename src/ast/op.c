// The table of operators, and what each computes.
#include "ast/type.h"
#include "support/list.h"
#include "support/number.h"

#include <math.h>

static const OpInfo ops[] = {
    {"none", "", 0, CLASS_SPECIAL},
#define FT_OPERATOR(NAME, name, spelling, arity, class) {name, spelling, arity, CLASS_##class},
#include <ft/operators.def>
#undef FT_OPERATOR
};

const OpInfo *op_info(Op op) {
  return &ops[op];
}

const char *ft_op_name(ft_op op) {
  return (unsigned)op < COUNT_OF(ops) ? ops[op].name : NULL;
}

Type op_result(Op op, Type t) {
  if (op == FT_OP_TO_BITS || op == FT_OP_FROM_BITS)
    return type_of_size(op == FT_OP_TO_BITS ? FT_KIND_UNSIGNED : FT_KIND_FLOAT, ft_type_size(t));
  return ops[op].op_class == CLASS_COMPARISON || ops[op].op_class == CLASS_FLOAT_TEST ? FT_BOOL : t;
}

bool op_accepts(Op op, Type t) {
  if (op == FT_OP_TO_BITS || op == FT_OP_FROM_BITS)
    return ft_type_size(t) >= 2 && t != FT_BF16 &&
           (op == FT_OP_TO_BITS ? type_is_float(t) : type_is_unsigned(t));
  if (type_is_half(t))
    return op == FT_OP_SELECT || op == FT_OP_CAST;
  switch (ops[op].op_class) {
  case CLASS_ARITHMETIC: return type_is_integer(t) || type_is_float(t);
  case CLASS_INTEGER: return type_is_integer(t);
  case CLASS_LOGIC: return t == FT_BOOL;
  case CLASS_COMPARISON:
  case CLASS_SPECIAL: return t != FT_VOID;
  default: return type_is_float(t);
  }
}

bool op_divides(Op op) {
  return op == FT_OP_DIV || op == FT_OP_REM || op == FT_OP_FLOOR_DIV || op == FT_OP_CEIL_DIV ||
         op == FT_OP_FLOOR_MOD;
}

bool op_reduces(Op op) {
  static const Op reducing[] = {FT_OP_ADD,     FT_OP_MUL,  FT_OP_MIN,     FT_OP_MAX,
                                FT_OP_FMIN,    FT_OP_FMAX, FT_OP_BIT_AND, FT_OP_BIT_OR,
                                FT_OP_BIT_XOR, FT_OP_AND,  FT_OP_OR};
  return list_find(reducing, COUNT_OF(reducing), &op, sizeof op) >= 0;
}

Value op_neutral(Op op, Type t) {
  switch (op) {
  case FT_OP_ADD: return type_is_float(t) ? (Value){.f = -0.0} : (Value){0};
  case FT_OP_MUL: return type_is_float(t) ? (Value){.f = 1} : (Value){.i = 1};
  case FT_OP_MIN: return type_highest(t);
  case FT_OP_MAX: return type_lowest(t);
  case FT_OP_FMIN:
  case FT_OP_FMAX: return (Value){.f = NAN};
  case FT_OP_BIT_AND:
  case FT_OP_AND: return value_wrap(t, UINT64_MAX);
  default: return (Value){0};
  }
}

// -1, 0 or 1; or 2 if a NaN leaves them unordered.
static int order(Type t, Value x, Value y) {
  if (type_is_float(t))
    return isunordered(x.f, y.f) ? 2 : (x.f > y.f) - (x.f < y.f);
  return type_is_signed(t) ? (x.i > y.i) - (x.i < y.i) : (x.u > y.u) - (x.u < y.u);
}

static bool compare(Op op, int sign) {
  switch (op) {
  case FT_OP_LT: return sign == -1;
  case FT_OP_LE: return sign <= 0;
  case FT_OP_GT: return sign == 1;
  case FT_OP_GE: return sign == 0 || sign == 1;
  case FT_OP_EQ: return sign == 0;
  default: return sign != 0;
  }
}

static bool divide(Op op, Type t, Value x, Value y, uint64_t *result) {
  if (y.u == 0 || (type_is_signed(t) && y.i == -1 && x.i == type_lowest(t).i))
    return false;
  if (!type_is_signed(t))
    *result = op == FT_OP_REM || op == FT_OP_FLOOR_MOD
                  ? x.u % y.u
                  : x.u / y.u + (op == FT_OP_CEIL_DIV && x.u % y.u);
  else if (op == FT_OP_DIV || op == FT_OP_REM)
    *result = op == FT_OP_DIV ? x.i / y.i : x.i % y.i;
  else
    *result = (op == FT_OP_FLOOR_DIV  ? floor_div
               : op == FT_OP_CEIL_DIV ? ceil_div
                                      : floor_mod)(x.i, y.i);
  return true;
}

static bool apply_integer(Op op, Type t, Value x, Value y, Value *result) {
  uint64_t u;
  if ((op == FT_OP_SHL || op == FT_OP_SHR) && y.u >= 8 * ft_type_size(t))
    return false;
  switch (op) {
  case FT_OP_ADD: u = x.u + y.u; break;
  case FT_OP_SUB: u = x.u - y.u; break;
  case FT_OP_MUL: u = x.u * y.u; break;
  case FT_OP_NEG: u = -x.u; break;
  case FT_OP_ABS: u = type_is_signed(t) && x.i < 0 ? -x.u : x.u; break;
  case FT_OP_AND:
  case FT_OP_BIT_AND: u = x.u & y.u; break;
  case FT_OP_OR:
  case FT_OP_BIT_OR: u = x.u | y.u; break;
  case FT_OP_BIT_XOR: u = x.u ^ y.u; break;
  case FT_OP_BIT_NOT: u = ~x.u; break;
  case FT_OP_NOT: u = !x.u; break;
  case FT_OP_SHL: u = x.u << y.u; break;
  case FT_OP_SHR: u = type_is_signed(t) ? (uint64_t)(x.i >> y.u) : x.u >> y.u; break;
  default:
    if (!divide(op, t, x, y, &u))
      return false;
  }
  *result = value_wrap(t, u);
  return true;
}

// The ones without a sign argument write the global `signgam`.
static double log_gamma(double x) {
  return lgamma_r(x, &(int){0});
}

static float log_gammaf(float x) {
  return lgammaf_r(x, &(int){0});
}

#define MATH(NAME, function, ...)                                                                  \
  case FT_OP_##NAME: return single ? function##f(__VA_ARGS__) : function(__VA_ARGS__)

static double apply_math(Op op, bool single, double x, double y, double z) {
  switch (op) {
    MATH(SQRT, sqrt, x);
    MATH(FLOOR, floor, x);
    MATH(CEIL, ceil, x);
    MATH(TRUNC, trunc, x);
    MATH(ROUND, round, x);
    MATH(RINT, rint, x);
  // C lets either zero win between 0 and -0, and compilers swap the operands of these calls.
  case FT_OP_FMIN: return isnan(y) || x < y ? x : y;
  case FT_OP_FMAX:
    return isnan(y) || x > y ? x : y;
    MATH(FDIM, fdim, x, y);
    MATH(FMOD, fmod, x, y);
    MATH(REMAINDER, remainder, x, y);
    MATH(COPYSIGN, copysign, x, y);
    MATH(NEXTAFTER, nextafter, x, y);
    MATH(LOGB, logb, x);
    MATH(FMA, fma, x, y, z);
    MATH(EXP, exp, x);
    MATH(EXP2, exp2, x);
    MATH(EXPM1, expm1, x);
    MATH(LOG, log, x);
    MATH(LOG2, log2, x);
    MATH(LOG10, log10, x);
    MATH(LOG1P, log1p, x);
    MATH(POW, pow, x, y);
    MATH(CBRT, cbrt, x);
    MATH(HYPOT, hypot, x, y);
    MATH(SIN, sin, x);
    MATH(COS, cos, x);
    MATH(TAN, tan, x);
    MATH(ASIN, asin, x);
    MATH(ACOS, acos, x);
    MATH(ATAN, atan, x);
    MATH(ATAN2, atan2, x, y);
    MATH(SINH, sinh, x);
    MATH(COSH, cosh, x);
    MATH(TANH, tanh, x);
    MATH(ASINH, asinh, x);
    MATH(ACOSH, acosh, x);
    MATH(ATANH, atanh, x);
    MATH(ERF, erf, x);
    MATH(ERFC, erfc, x);
    MATH(TGAMMA, tgamma, x);
    MATH(LGAMMA, log_gamma, x);
  default: return NAN;
  }
}

// A double has over twice a float's digits, so rounding its result gives the float operation's.
static double apply_float(Op op, Type t, double x, double y, double z) {
  double f;
  switch (op) {
  case FT_OP_ADD: f = x + y; break;
  case FT_OP_SUB: f = x - y; break;
  case FT_OP_MUL: f = x * y; break;
  case FT_OP_DIV: f = x / y; break;
  case FT_OP_NEG: f = -x; break;
  case FT_OP_ABS: f = fabs(x); break;
  default: f = apply_math(op, t != FT_F64, x, y, z);
  }
  return type_round(t, f);
}

static bool test_float(Op op, double x) {
  switch (op) {
  case FT_OP_ISNAN: return isnan(x);
  case FT_OP_ISINF: return isinf(x);
  case FT_OP_ISFINITE: return isfinite(x);
  default: return signbit(x);
  }
}

static Value same_bits(Type to, Type from, Value x) {
  uint64_t bits = 0;
  value_store(from, &bits, x);
  return value_load(to, &bits);
}

bool op_apply(Op op, Type t, const Value *operands, Value *result) {
  const OpInfo *info = &ops[op];
  Value x = operands[0], y = operands[info->arity > 1], z = operands[info->arity - 1];
  if (info->op_class == CLASS_COMPARISON)
    result->i = compare(op, order(t, x, y));
  else if (info->op_class == CLASS_FLOAT_TEST)
    result->i = test_float(op, x.f);
  else if (op == FT_OP_TO_BITS || op == FT_OP_FROM_BITS)
    *result = same_bits(op_result(op, t), t, x);
  else if (op == FT_OP_MIN || op == FT_OP_MAX)
    *result = order(t, y, x) == (op == FT_OP_MIN ? -1 : 1) ? y : x;
  else if (type_is_float(t))
    result->f = apply_float(op, t, x.f, y.f, z.f);
  else
    return apply_integer(op, t, x, y, result);
  return true;
}
