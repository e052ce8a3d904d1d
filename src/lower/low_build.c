// Constructors of low expressions.
#include "lower/low_build.h"

int lanes_for(int64_t count) {
  int lanes = 1;
  while (lanes < count)
    lanes *= 2;
  return lanes;
}

LowExpr *low_new(Arena *a, struct LowExpr fields) {
  LowExprList args = {0};
  EACH (arg, fields.args)
    if (arg)
      PUSH(a, args, arg);
  fields.args = args;
  return arena_copy(a, &fields, 1, sizeof fields);
}

LowExpr *low_const(Arena *a, Type type, Value value) {
  return low_new(a, (struct LowExpr){LOW_CONST, {type, 1}, .value = value});
}

LowExpr *low_int(Arena *a, int64_t value) {
  return low_const(a, FT_I64, (Value){.i = value});
}

LowExpr *low_number(Arena *a, Type type, int64_t value) {
  if (type == FT_POINTER)
    return low_const(a, type, (Value){.p = NULL});
  return low_cast(a, type, low_int(a, value));
}

LowExpr *low_reg(Arena *a, Reg *reg) {
  return low_new(a, (struct LowExpr){LOW_REG, reg->type, .reg = reg});
}

bool low_is_int(LowExpr *e, int64_t *value) {
  if (e->kind == LOW_BROADCAST)
    e = e->args.at[0];
  if (e->kind != LOW_CONST || !(type_is_integer(e->type.scalar) || e->type.scalar == FT_BOOL))
    return false;
  *value = e->value.i;
  return true;
}

static bool is_number(LowExpr *e, int64_t number) {
  int64_t value;
  return low_is_int(e, &value) && value == number;
}

bool low_is_op(LowExpr *e, Op op) {
  return e->kind == LOW_OP && e->op == op;
}

static Type result_type(Op op, LowExprList args) {
  OpClass op_class = op_info(op)->op_class;
  if (op_class == CLASS_COMPARISON || op_class == CLASS_FLOAT_TEST)
    return FT_BOOL;
  return LAST(args)->type.scalar;
}

static LowExpr *plain_op(Arena *a, Op op, LowExprList args) {
  int lanes = 1;
  EACH (arg, args)
    if (low_is_vector(arg))
      lanes = arg->type.lanes;
  LowExprList spread = {0};
  EACH (arg, args)
    PUSH(a, spread, low_broadcast(a, arg, lanes));
  return low_new(a, (struct LowExpr){LOW_OP, {result_type(op, args), lanes}, op, spread});
}

static LowExpr *fold_constants(Arena *a, Op op, LowExprList args) {
  Type type = args.at[0]->type.scalar;
  if (op == FT_OP_SELECT || !(type_is_integer(type) || type == FT_BOOL))
    return NULL;
  Value operands[3] = {0}, result;
  for (int i = 0; i < args.count; i++) {
    if (args.at[i]->kind != LOW_CONST)
      return NULL;
    operands[i] = args.at[i]->value;
  }
  return op_apply(op, type, operands, &result) ? low_const(a, result_type(op, args), result) : NULL;
}

// The operand that is also the result, or null.
static LowExpr *drop_identity(Op op, LowExprList args) {
  LowExpr *x = args.at[0], *y = LAST(args);
  switch (op) {
  case FT_OP_ADD: return is_number(x, 0) ? y : is_number(y, 0) ? x : NULL;
  case FT_OP_SUB: return is_number(y, 0) ? x : NULL;
  case FT_OP_OR: return is_number(x, 0) || is_number(y, 1) ? y : is_number(y, 0) ? x : NULL;
  case FT_OP_MUL:
  case FT_OP_AND:
    if (is_number(x, 1) || is_number(y, 0))
      return y;
    return is_number(y, 1) || is_number(x, 0) ? x : NULL;
  case FT_OP_SELECT: return is_number(x, 1) ? args.at[1] : is_number(x, 0) ? y : NULL;
  case FT_OP_NOT: return low_is_op(x, FT_OP_NOT) ? x->args.at[0] : NULL;
  default: return NULL;
  }
}

// Sums of ramps, and their multiples, are ramps, also where they wrap.
static LowExpr *combine_ramps(Arena *a, Op op, LowExprList args, int lanes) {
  LowExpr *x = args.at[0], *y = LAST(args), *x_base, *x_stride, *y_base, *y_stride;
  bool is_linear = op == FT_OP_ADD || op == FT_OP_SUB || op == FT_OP_NEG || op == FT_OP_MUL;
  if (lanes == 1 || !is_linear || !type_is_integer(x->type.scalar) ||
      !low_is_ramp(a, x, &x_base, &x_stride) || !low_is_ramp(a, y, &y_base, &y_stride))
    return NULL;
  if (op == FT_OP_NEG)
    return low_ramp(a, low_op(a, op, LOWS(x_base)), low_op(a, op, LOWS(x_stride)), lanes);
  LowExpr *base = low_binary(a, op, x_base, y_base);
  if (op != FT_OP_MUL)
    return low_ramp(a, base, low_binary(a, op, x_stride, y_stride), lanes);
  if (low_is_vector(x) && low_is_vector(y))
    return NULL;
  return low_ramp(a, base, low_is_vector(x) ? low_mul(a, x_stride, y) : low_mul(a, x, y_stride),
                  lanes);
}

LowExpr *low_op(Arena *a, Op op, LowExprList args) {
  LowExpr *result = fold_constants(a, op, args);
  if (result)
    return result;
  LowExpr *plain = plain_op(a, op, args);
  if ((result = drop_identity(op, args)))
    return low_broadcast(a, result, plain->type.lanes);
  result = combine_ramps(a, op, args, plain->type.lanes);
  return result ? result : plain;
}

LowExpr *low_binary(Arena *a, Op op, LowExpr *x, LowExpr *y) {
  return low_op(a, op, LOWS(x, y));
}

LowExpr *low_add(Arena *a, LowExpr *x, LowExpr *y) {
  int64_t value;
  if (y->type.scalar == FT_I64 && low_is_int(y, &value) && value < 0 && value > INT64_MIN)
    return low_sub(a, x, low_broadcast(a, low_int(a, -value), y->type.lanes));
  return low_binary(a, FT_OP_ADD, x, y);
}

LowExpr *low_sub(Arena *a, LowExpr *x, LowExpr *y) {
  return low_binary(a, FT_OP_SUB, x, y);
}

LowExpr *low_mul(Arena *a, LowExpr *x, LowExpr *y) {
  return low_binary(a, FT_OP_MUL, x, y);
}

LowExpr *low_and(Arena *a, LowExpr *x, LowExpr *y) {
  return !x ? y : !y ? x : low_binary(a, FT_OP_AND, x, y);
}

LowExpr *low_not(Arena *a, LowExpr *x) {
  return low_op(a, FT_OP_NOT, LOWS(x));
}

LowExpr *low_select(Arena *a, LowExpr *cond, LowExpr *x, LowExpr *y) {
  return low_op(a, FT_OP_SELECT, LOWS(cond, x, y));
}

LowExpr *low_cast(Arena *a, Type type, LowExpr *x) {
  Type from = x->type.scalar;
  Value value;
  if (from == type)
    return x;
  if (x->kind == LOW_CONST && from != FT_POINTER && type != FT_POINTER &&
      value_convert(type, from, x->value, &value))
    return low_const(a, type, value);
  if (x->kind == LOW_BROADCAST)
    return low_broadcast(a, low_cast(a, type, x->args.at[0]), x->type.lanes);
  LowExpr *base, *stride;
  bool wraps =
      type_is_integer(type) && type_is_integer(from) && ft_type_size(type) <= ft_type_size(from);
  if (wraps && low_is_vector(x) && low_is_ramp(a, x, &base, &stride))
    return low_ramp(a, low_cast(a, type, base), low_cast(a, type, stride), x->type.lanes);
  return low_new(a, (struct LowExpr){LOW_OP, {type, x->type.lanes}, FT_OP_CAST, LOWS(x)});
}

LowExpr *low_bitcast(Arena *a, Type type, LowExpr *x) {
  if (x->type.scalar == type)
    return x;
  return low_new(a, (struct LowExpr){LOW_BITCAST, {type, x->type.lanes}, .args = LOWS(x)});
}

LowExpr *low_index(Arena *a, LowExpr *e) {
  bool is_polynomial =
      low_is_op(e, FT_OP_ADD) || low_is_op(e, FT_OP_SUB) || low_is_op(e, FT_OP_MUL);
  if (!is_polynomial || e->is_index || e->type.scalar != FT_I64 || low_is_vector(e))
    return e;
  LowExpr *x = low_index(a, e->args.at[0]), *y = low_index(a, e->args.at[1]);
  return low_new(a, (struct LowExpr){LOW_OP, e->type, e->op, LOWS(x, y), .is_index = true});
}

LowExpr *low_wrapping(Arena *a, LowExpr *e) {
  if (!e || !e->args.count)
    return e;
  struct LowExpr copy = *e;
  copy.is_index = false;
  copy.args = LIST_COPY(a, e->args);
  for (int i = 0; i < e->args.count; i++)
    copy.args.at[i] = low_wrapping(a, e->args.at[i]);
  return arena_copy(a, &copy, 1, sizeof copy);
}

LowExpr *low_address(Arena *a, LowExpr *pointer, Type element, LowExpr *offset) {
  if (is_number(offset, 0) && pointer->kind == LOW_REG && pointer->reg->element == element)
    return pointer;
  return low_new(a, (struct LowExpr){LOW_ADDRESS, pointer->type, .element = element,
                                     .args = LOWS(pointer, low_index(a, offset))});
}

LowExpr *low_load(Arena *a, LowType type, LowExpr *pointer, LowExpr *offset, LowExpr *mask) {
  LowExprKind kind = low_is_vector(offset) ? LOW_GATHER : LOW_LOAD;
  return low_new(a,
                 (struct LowExpr){kind, type, .args = LOWS(pointer, low_index(a, offset), mask)});
}

LowExpr *low_broadcast(Arena *a, LowExpr *x, int lanes) {
  if (lanes == 1 || low_is_vector(x))
    return x;
  return low_new(a, (struct LowExpr){LOW_BROADCAST, {x->type.scalar, lanes}, .args = LOWS(x)});
}

LowExpr *low_ramp(Arena *a, LowExpr *base, LowExpr *stride, int lanes) {
  if (is_number(stride, 0))
    return low_broadcast(a, base, lanes);
  LowExpr *steps = low_new(a, (struct LowExpr){LOW_IOTA, {base->type.scalar, lanes}});
  if (!is_number(stride, 1))
    steps = plain_op(a, FT_OP_MUL, LOWS(stride, steps));
  return is_number(base, 0) ? steps : plain_op(a, FT_OP_ADD, LOWS(base, steps));
}

// Takes `e` apart if it is op(broadcast, rest), and returns the scalar.
static LowExpr *peel_scalar(LowExpr **e, Op op) {
  if (!low_is_op(*e, op) || (*e)->args.at[0]->kind != LOW_BROADCAST)
    return NULL;
  LowExpr *scalar = (*e)->args.at[0]->args.at[0];
  *e = (*e)->args.at[1];
  return scalar;
}

bool low_is_ramp(Arena *a, LowExpr *e, LowExpr **base, LowExpr **stride) {
  Type type = e->type.scalar;
  if (!low_is_vector(e) || e->kind == LOW_BROADCAST) {
    *base = low_is_vector(e) ? e->args.at[0] : e;
    *stride = low_number(a, type, 0);
    return true;
  }
  LowExpr *start = peel_scalar(&e, FT_OP_ADD), *step = peel_scalar(&e, FT_OP_MUL);
  if (e->kind != LOW_IOTA)
    return false;
  *base = start ? start : low_number(a, type, 0);
  *stride = step ? step : low_number(a, type, 1);
  return true;
}

LowExpr *low_shuffle(Arena *a, LowExpr *x, LowExpr *y, const int *picks, int lanes) {
  bool is_identity = lanes == x->type.lanes;
  for (int i = 0; i < lanes; i++)
    is_identity &= picks[i] == i;
  if (is_identity)
    return x;
  return low_new(a, (struct LowExpr){
                        LOW_SHUFFLE, {x->type.scalar, lanes}, .args = LOWS(x, y), .picks = picks});
}

LowExpr *low_slice(Arena *a, LowExpr *x, int first, int lanes) {
  if (lanes == 1)
    return low_extract(a, x, low_int(a, first));
  int *picks = NEW_ARRAY(a, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = first + i;
  return low_shuffle(a, x, x, picks, lanes);
}

LowExpr *low_extract(Arena *a, LowExpr *x, LowExpr *lane) {
  LowExpr *base, *stride;
  if (!low_is_vector(x))
    return x;
  if (x->kind == LOW_BROADCAST)
    return x->args.at[0];
  if (low_is_ramp(a, x, &base, &stride))
    return low_add(a, base, low_mul(a, stride, low_cast(a, x->type.scalar, lane)));
  return low_new(a, (struct LowExpr){LOW_EXTRACT, {x->type.scalar, 1}, .args = LOWS(x, lane)});
}

LowExpr *low_insert(Arena *a, LowExpr *x, LowExpr *lane, LowExpr *value) {
  return low_new(a, (struct LowExpr){LOW_INSERT, x->type, .args = LOWS(x, lane, value)});
}

LowExpr *low_any(Arena *a, LowExpr *mask) {
  if (!low_is_vector(mask))
    return mask;
  return low_new(a, (struct LowExpr){LOW_ANY, {FT_BOOL, 1}, .args = LOWS(mask)});
}
