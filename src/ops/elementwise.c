// Operators that work element by element: one nest over the shape that the operands broadcast to.
#include "ops/common.h"

enum { MAX_OPERANDS = 3 };

// The elements of the operands at one place, converted to `type`.
typedef struct {
  const ft_expr *x, *y, *z;
  ft_type type;
} Elements;

typedef const ft_expr *Formula(ft_builder *b, Elements e);

typedef enum {
  SAME_TYPE,  // the operands' common type, which is the result's too
  AS_FLOATS,  // that type, or a float that holds it
  AS_DOUBLES, // that type if it is a float, and otherwise double
  TO_BOOL,    // the common type, with a bool for the result
  CHOICE      // the first operand is a condition, and the rest are as for SAME_TYPE
} TypeRule;

static ft_type working_type(TypeRule rule, const ft_var *const *operands, int count) {
  ft_type type = FT_BOOL;
  for (int k = rule == CHOICE; k < count; k++)
    type = ops_common_type(type, ft_var_type(operands[k]));
  if (rule == AS_DOUBLES && !ops_is_float(type))
    return FT_F64;
  return rule == AS_FLOATS ? ops_float_type(type) : type;
}

// Chooses the result, and gives its shape. Each element of `out` is written just after it is read,
// so `out` may be an operand itself; another part of its memory could be overwritten too soon.
static Dims place_result(Operator *op, ft_type type, const ft_var *const *operands, int count) {
  Dims shape = op->out ? ops_shape(op, op->out) : (Dims){0};
  const ft_var *others[MAX_OPERANDS];
  for (int k = 0; k < count; k++) {
    if (op->out)
      ops_require_broadcasts_to(op, ops_shape(op, operands[k]), shape);
    else
      shape = ops_broadcast(op, shape, ops_shape(op, operands[k]));
    others[k] = operands[k] == op->out ? NULL : operands[k];
  }
  ops_place_result(op, op->out ? ft_var_type(op->out) : type, shape, others, count);
  return shape;
}

static const ft_var *map(Operator op, TypeRule rule, ft_type type, Formula *formula,
                         const ft_var *const *operands, int count) {
  ft_type result = rule == TO_BOOL ? FT_BOOL : type;
  Dims shape = place_result(&op, result, operands, count);
  Dims index = ops_open_loops(&op, 'L', shape);
  const ft_expr *at[MAX_OPERANDS] = {0};
  for (int k = 0; k < count; k++)
    at[k] = ft_build_cast(op.b, rule == CHOICE && k == 0 ? FT_BOOL : type,
                          ops_load_broadcast(&op, operands[k], index, shape));
  const ft_expr *value = formula(op.b, (Elements){at[0], at[1], at[2], type});
  ops_store(&op, index, ft_build_cast(op.b, result, value));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

// What is left of x / y when the quotient is rounded down. It has the sign of y.
static const ft_expr *float_mod(ft_builder *b, Elements e) {
  const ft_expr *rest = OP(FMOD, e.x, e.y);
  const ft_expr *signs_differ = OP(NE, OP(LT, rest, INT(0)), OP(LT, e.y, INT(0)));
  return OP(SELECT, OP(AND, OP(NE, rest, INT(0)), signs_differ), OP(ADD, rest, e.y), rest);
}

// floor(x / y) would be one too many where the quotient rounds up to a whole number, as 1 / 0.1
// does. Taking the remainder away first leaves a quotient that is nearly whole.
static const ft_expr *float_floor_divide(ft_builder *b, Elements e) {
  const ft_expr *rest = OP(FMOD, e.x, e.y);
  const ft_expr *toward_zero = OP(RINT, OP(DIV, OP(SUB, e.x, rest), e.y));
  const ft_expr *down = OP(SUB, toward_zero, OP(NE, float_mod(b, e), rest));
  return OP(SELECT, OP(EQ, e.y, INT(0)), OP(DIV, e.x, e.y), down);
}

// A division of integers that is defined for every pair: by zero it gives zero, and by -1 it wraps.
static const ft_expr *integer_division(ft_builder *b, ft_op how, Elements e) {
  const ft_expr *value = ft_build_binary(b, how, e.x, e.y);
  bool is_remainder = how == FT_OP_REM || how == FT_OP_FLOOR_MOD;
  if (ops_is_signed(e.type))
    value = OP(SELECT, OP(EQ, e.y, INT(-1)), is_remainder ? INT(0) : OP(NEG, e.x), value);
  return OP(SELECT, OP(EQ, e.y, INT(0)), INT(0), value);
}

static const ft_expr *negated_floor_divide(ft_builder *b, Elements e) {
  e.x = OP(NEG, e.x);
  return OP(NEG, float_floor_divide(b, e));
}

static const ft_expr *is_nan(ft_builder *b, const ft_expr *x) {
  return ops_is_float(ft_expr_type(x)) ? OP(ISNAN, x) : ops_number(b, FT_BOOL, 0);
}

// 1 / (1 + exp(-x)) would overflow far below zero, and its derivative would be NaN there.
static const ft_expr *logistic(ft_builder *b, const ft_expr *x) {
  const ft_expr *is_negative = OP(LT, x, INT(0));
  const ft_expr *small = OP(EXP, OP(SELECT, is_negative, x, OP(NEG, x)));
  return OP(DIV, OP(SELECT, is_negative, small, INT(1)), OP(ADD, INT(1), small));
}

// Each row defines ft_ops_NAME, from a formula over the Elements `e`.
#define FORMULA(name, value)                                                                       \
  static const ft_expr *name##_formula(ft_builder *b, Elements e) {                                \
    return value;                                                                                  \
  }
#define MAP(name, rule, ...)                                                                       \
  map(ops_begin(b, #name, out), rule, working_type(rule, OPERANDS(__VA_ARGS__)), name##_formula,   \
      OPERANDS(__VA_ARGS__))
#define UNARY(name, rule, value)                                                                   \
  FORMULA(name, value)                                                                             \
  const ft_var *ft_ops_##name(ft_builder *b, const ft_var *x, const ft_var *out) {                 \
    return MAP(name, rule, x);                                                                     \
  }
#define BINARY(name, rule, value)                                                                  \
  FORMULA(name, value)                                                                             \
  const ft_var *ft_ops_##name(ft_builder *b, const ft_var *x, const ft_var *y,                     \
                              const ft_var *out) {                                                 \
    return MAP(name, rule, x, y);                                                                  \
  }
#define DIVISION(name, HOW, of_floats)                                                             \
  BINARY(name, SAME_TYPE, ops_is_float(e.type) ? (of_floats) : integer_division(b, FT_OP_##HOW, e))

BINARY(add, SAME_TYPE, OP(ADD, e.x, e.y))
BINARY(subtract, SAME_TYPE, OP(SUB, e.x, e.y))
BINARY(multiply, SAME_TYPE, OP(MUL, e.x, e.y))
BINARY(divide, AS_DOUBLES, OP(DIV, e.x, e.y))
DIVISION(floor_divide, FLOOR_DIV, float_floor_divide(b, e))
DIVISION(ceil_divide, CEIL_DIV, negated_floor_divide(b, e))
DIVISION(trunc_divide, DIV, OP(TRUNC, OP(DIV, e.x, e.y)))
DIVISION(mod, FLOOR_MOD, float_mod(b, e))
DIVISION(fmod, REM, OP(FMOD, e.x, e.y))
BINARY(power, AS_DOUBLES, OP(POW, e.x, e.y))
BINARY(minimum, SAME_TYPE, OP(SELECT, is_nan(b, e.y), e.y, OP(MIN, e.x, e.y)))
BINARY(maximum, SAME_TYPE, OP(SELECT, is_nan(b, e.y), e.y, OP(MAX, e.x, e.y)))
BINARY(less, TO_BOOL, OP(LT, e.x, e.y))
BINARY(less_equal, TO_BOOL, OP(LE, e.x, e.y))
BINARY(greater, TO_BOOL, OP(GT, e.x, e.y))
BINARY(greater_equal, TO_BOOL, OP(GE, e.x, e.y))
BINARY(equal, TO_BOOL, OP(EQ, e.x, e.y))
BINARY(not_equal, TO_BOOL, OP(NE, e.x, e.y))
BINARY(logical_and, TO_BOOL, OP(AND, e.x, e.y))
BINARY(logical_or, TO_BOOL, OP(OR, e.x, e.y))
BINARY(logical_xor, TO_BOOL, OP(NE, OP(NOT, e.x), OP(NOT, e.y)))
BINARY(leaky_relu, AS_FLOATS, OP(SELECT, OP(GT, e.x, INT(0)), e.x, OP(MUL, e.x, e.y)))
UNARY(logical_not, TO_BOOL, OP(NOT, e.x))
UNARY(isnan, TO_BOOL, is_nan(b, e.x))
UNARY(negative, SAME_TYPE, OP(NEG, e.x))
UNARY(abs, SAME_TYPE, ops_is_float(e.type) || ops_is_signed(e.type) ? OP(ABS, e.x) : e.x)
UNARY(square, SAME_TYPE, OP(MUL, e.x, e.x))
UNARY(floor, SAME_TYPE, ops_is_float(e.type) ? OP(FLOOR, e.x) : e.x)
UNARY(ceil, SAME_TYPE, ops_is_float(e.type) ? OP(CEIL, e.x) : e.x)
UNARY(relu, SAME_TYPE, OP(SELECT, OP(LE, e.x, INT(0)), INT(0), e.x))
UNARY(sqrt, AS_FLOATS, OP(SQRT, e.x))
UNARY(exp, AS_FLOATS, OP(EXP, e.x))
UNARY(log, AS_FLOATS, OP(LOG, e.x))
UNARY(sin, AS_FLOATS, OP(SIN, e.x))
UNARY(cos, AS_FLOATS, OP(COS, e.x))
UNARY(tan, AS_FLOATS, OP(TAN, e.x))
UNARY(tanh, AS_FLOATS, OP(TANH, e.x))
UNARY(erf, AS_FLOATS, OP(ERF, e.x))
UNARY(sigmoid, AS_FLOATS, logistic(b, e.x))
UNARY(assign, SAME_TYPE, ft_build_cast(b, e.type, e.x))
FORMULA(where, OP(SELECT, e.x, e.y, e.z))

const ft_var *ft_ops_where(ft_builder *b, const ft_var *cond, const ft_var *x, const ft_var *y,
                           const ft_var *out) {
  return MAP(where, CHOICE, cond, x, y);
}

const ft_var *ft_ops_cast(ft_builder *b, const ft_var *x, ft_type type, const ft_var *out) {
  return map(ops_begin(b, "cast", out), SAME_TYPE, type, assign_formula, OPERANDS(x));
}

const ft_var *ft_ops_scalar(ft_builder *b, const ft_expr *value) {
  const ft_var *scalar = ft_build_local(b, "scalar", ft_expr_type(value), NULL, 0);
  ft_build_store(b, scalar, NULL, 0, value);
  return scalar;
}

static const ft_var *filled(Operator op, ft_type type, const ft_expr *const *extents, int rank,
                            int value) {
  Dims shape = ops_dims(&op, extents, rank);
  ops_place_result(&op, type, shape, NULL, 0);
  Dims index = ops_open_loops(&op, 'L', shape);
  ops_store(&op, index, ft_build_int(op.b, value));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

const ft_var *ft_ops_zeros(ft_builder *b, ft_type type, const ft_expr *const *extents, int rank) {
  return filled(ops_begin(b, "zeros", NULL), type, extents, rank, 0);
}

const ft_var *ft_ops_ones(ft_builder *b, ft_type type, const ft_expr *const *extents, int rank) {
  return filled(ops_begin(b, "ones", NULL), type, extents, rank, 1);
}
