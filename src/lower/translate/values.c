// Expressions. An operand that C might not evaluate is computed under a branch or a mask, unless it
// is harmless.
#include "arith/narrow.h"
#include "lower/translate/translate.h"
#include "support/number.h"

#include <stdlib.h>

// x * y + z in one rounding, if the first operand is a product or its negation; else null.
static LowExpr *fuse_product(Arena *a, LowExpr *product, bool negated, LowExpr *z) {
  if (low_is_op(product, FT_OP_NEG))
    return fuse_product(a, product->args.at[0], !negated, z);
  if (!low_is_op(product, FT_OP_MUL) || product->type.lanes < z->type.lanes)
    return NULL;
  LowExpr *x = product->args.at[0];
  return low_op(a, FT_OP_FMA,
                LOWS(negated ? low_op(a, FT_OP_NEG, LOWS(x)) : x, product->args.at[1], z));
}

static LowExpr *float_sum(Lowerer *t, Op op, LowExpr *x, LowExpr *y) {
  Arena *a = t->arena;
  LowExpr *fused = NULL;
  if (t->target->has_fma && !(t->module->fp & FT_FP_NO_FMA)) {
    fused = fuse_product(a, y, op == FT_OP_SUB, x);
    if (!fused)
      fused = fuse_product(a, x, false, op == FT_OP_SUB ? low_op(a, FT_OP_NEG, LOWS(y)) : y);
  }
  return fused ? fused : low_binary(a, op, x, y);
}

// C's quotient and remainder, mended where they round the other way.
static LowExpr *rounded_division(Lowerer *t, Op op, LowExpr *x, LowExpr *y) {
  Arena *a = t->arena;
  Type type = x->type.scalar;
  x = let_value(t, "dividend", x);
  y = let_value(t, "divisor", y);
  LowExpr *zero = low_number(a, type, 0),
          *rest = let_value(t, "rest", low_binary(a, FT_OP_REM, x, y));
  LowExpr *is_off = low_binary(a, op == FT_OP_CEIL_DIV ? FT_OP_GT : FT_OP_LT, rest, zero);
  if (type_is_signed(type)) {
    LowExpr *if_negative = low_binary(a, op == FT_OP_CEIL_DIV ? FT_OP_LT : FT_OP_GT, rest, zero);
    is_off = low_select(a, low_binary(a, FT_OP_GT, y, zero), is_off, if_negative);
  }
  if (op == FT_OP_FLOOR_MOD)
    return low_add(a, rest, low_select(a, is_off, y, zero));
  return low_binary(a, op == FT_OP_CEIL_DIV ? FT_OP_ADD : FT_OP_SUB, low_binary(a, FT_OP_DIV, x, y),
                    low_cast(a, type, is_off));
}

static LowExpr *integer_division(Lowerer *t, Op op, LowExpr *x, LowExpr *y) {
  Arena *a = t->arena;
  Type type = x->type.scalar;
  int64_t divisor = 0;
  if (!low_is_int(y, &divisor) || divisor == 0 || divisor == -1) {
    if (!low_is_vector(x) && !low_is_vector(y))
      t->lanes.needs_one = true;
    else if (t->lanes.mask)
      y = low_select(a, t->lanes.mask, y, low_number(a, type, 1));
  }
  if (op == FT_OP_DIV || op == FT_OP_REM || (type_is_unsigned(type) && op != FT_OP_CEIL_DIV))
    return low_binary(a, op == FT_OP_REM || op == FT_OP_FLOOR_MOD ? FT_OP_REM : FT_OP_DIV, x, y);
  bool is_shift = divisor > 0 && !(divisor & (divisor - 1));
  if (divisor > 0 && type == FT_I64 && !low_is_vector(x) && !low_is_vector(y) &&
      (op == FT_OP_CEIL_DIV || (op == FT_OP_FLOOR_DIV && !is_shift)))
    return low_binary(a, op, x, y);
  if (!is_shift)
    return rounded_division(t, op, x, y);
  LowExpr *low_bits = low_number(a, type, divisor - 1);
  LowExpr *shift = low_number(a, type, __builtin_ctzll((uint64_t)divisor));
  if (op == FT_OP_FLOOR_MOD)
    return low_binary(a, FT_OP_BIT_AND, x, low_bits);
  if (op == FT_OP_FLOOR_DIV)
    return low_binary(a, FT_OP_SHR, x, shift);
  x = let_value(t, "dividend", x);
  LowExpr *is_off =
      low_binary(a, FT_OP_NE, low_binary(a, FT_OP_BIT_AND, x, low_bits), low_number(a, type, 0));
  return low_add(a, low_binary(a, FT_OP_SHR, x, shift), low_cast(a, type, is_off));
}

Type lane_offset_type(Lowerer *t, int lanes, int64_t largest) {
  int bytes = t->target->vector_bytes / lanes;
  if (bytes <= 1 && largest <= INT8_MAX)
    return FT_I8;
  return bytes <= 2 && largest <= INT16_MAX ? FT_I16 : FT_I32;
}

// The sum without its small constant terms, which are added to `constant`.
static LowExpr *strip_constants(Arena *a, LowExpr *e, int64_t *constant) {
  int64_t term;
  if (!low_is_op(e, FT_OP_ADD) && !low_is_op(e, FT_OP_SUB))
    return e;
  LowExpr *rest = strip_constants(a, e->args.at[0], constant);
  if (!low_is_int(e->args.at[1], &term) || term < INT16_MIN || term > INT16_MAX)
    return low_index(a, low_binary(a, e->op, rest, e->args.at[1]));
  *constant += e->op == FT_OP_ADD ? term : -term;
  return rest;
}

// An FT_I64 ramp fills several registers. Its comparison with a scalar needs only the lanes'
// offsets, against the scalar's offset clamped to beyond them, and those fit a narrow type. Where
// there is room, constants count as offsets too, so that the vectors of a row share the scalar's.
static LowExpr *compare_ramp(Lowerer *t, Op op, LowExpr *x, LowExpr *y) {
  Arena *a = t->arena;
  LowExpr *ramp = low_is_vector(x) ? x : y, *other = low_is_vector(x) ? y : x, *base, *step;
  int64_t stride, first = 0;
  int lanes = ramp->type.lanes;
  if (x->type.scalar != FT_I64 || low_is_vector(x) == low_is_vector(y) ||
      !low_is_ramp(a, ramp, &base, &step) || !low_is_int(step, &stride) || stride < INT16_MIN ||
      stride > INT16_MAX)
    return low_binary(a, op, x, y);
  int64_t reach = max64(llabs(stride), 1) * lanes;
  Type type = lane_offset_type(t, lanes, reach);
  if (type == FT_I32) {
    base = strip_constants(a, base, &first);
    reach = 1 << 30;
  }
  base = let_value(t, "base", base);
  other = low_binary(a, FT_OP_MAX, other, low_index(a, low_add(a, base, low_int(a, -reach))));
  other = low_binary(a, FT_OP_MIN, other, low_index(a, low_add(a, base, low_int(a, reach))));
  other = low_cast(a, type, low_index(a, low_sub(a, other, base)));
  LowExpr *offsets = low_ramp(a, low_number(a, type, first), low_number(a, type, stride), lanes);
  return ramp == x ? low_binary(a, op, offsets, other) : low_binary(a, op, other, offsets);
}

// Left to a back end, a function of constants would be evaluated in that compiler's own way.
static LowExpr *fold_floats(Lowerer *t, Op op, LowExprList args) {
  Value operands[3], result;
  Type type = args.at[0]->type.scalar;
  for (int i = 0; i < args.count; i++) {
    if (args.at[i]->kind != LOW_CONST)
      return NULL;
    operands[i] = args.at[i]->value;
  }
  if (approximates(&t->module->approximations, op, type) || !op_apply(op, type, operands, &result))
    return NULL;
  return low_const(t->arena, low_op(t->arena, op, args)->type.scalar, result);
}

LowExpr *lower_op(Lowerer *t, Op op, LowExprList args) {
  LowExpr *x = args.at[0], *y = LAST(args);
  bool is_float = type_is_float(x->type.scalar);
  LowExpr *folded = is_float ? fold_floats(t, op, args) : NULL;
  if (folded)
    return folded;
  if (is_float && (op == FT_OP_ADD || op == FT_OP_SUB))
    return float_sum(t, op, x, y);
  if (!is_float && op_divides(op))
    return integer_division(t, op, x, y);
  if (op_info(op)->op_class == CLASS_COMPARISON)
    return compare_ramp(t, op, x, y);
  return low_op(t->arena, op, args);
}

static const SafeLoad *safe_load(Lowerer *t, Expr *e) {
  for (int i = 0; i < t->safe.count; i++)
    if (expr_equal(t->safe.at[i].load, e))
      return &t->safe.at[i];
  return NULL;
}

static bool is_lazy(Expr *e) {
  return expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
}

static LowExpr *earlier_value(Lowerer *t, Expr *e) {
  if (e->kind == EXPR_LOAD || t->shares_choices)
    EACH (earlier, t->routine->evaluated)
      if (earlier.expr->depth == e->depth && expr_equal(earlier.expr, e))
        return earlier.value;
  return NULL;
}

void note_safe_loads(Lowerer *t, Expr *e) {
  bool has_fixed_cell = e->kind == EXPR_LOAD;
  for (int i = 0; i < (is_lazy(e) ? 1 : e->args.count); i++) {
    has_fixed_cell &= !expr_reads_memory(e->args.at[i]);
    note_safe_loads(t, e->args.at[i]);
  }
  if (has_fixed_cell)
    PUSH(t->arena, t->safe, (SafeLoad){e, t->lanes.mask});
}

// Whether it is safe and cheap to evaluate when its value is not wanted.
static bool is_harmless(Lowerer *t, Expr *e) {
  if (earlier_value(t, e))
    return true;
  if (e->kind == EXPR_LOAD) {
    const Placement *placement = binding_of(t, e->var)->placement;
    return (placement && placement->kind != IN_MEMORY) || safe_load(t, e);
  }
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL;
  // The operator is judged on its own, with a symbol for each operand that is not a constant.
  ExprList blanks = {0};
  EACH (arg, e->args) {
    if (!is_harmless(t, arg))
      return false;
    PUSH(t->arena, blanks,
         arg->args.count || arg->kind == EXPR_LOAD
             ? expr_symbol(t->arena, var_new(t->arena, VAR_PARAM, "x", arg->type, 0))
             : arg);
  }
  OpClass op_class = op_info(e->op)->op_class;
  return op_class != CLASS_MATH && e->op != FT_OP_FMOD && e->op != FT_OP_REMAINDER &&
         expr_is_speculable(expr_with_args(t->arena, e, blanks));
}

// The value of `e` where `cond` holds; anything elsewhere.
static LowExpr *evaluate_where(Lowerer *t, LowExpr *cond, Expr *e) {
  Arena *a = t->arena;
  if (is_harmless(t, e))
    return lower_expr(t, e);
  bool is_masked = low_is_vector(cond);
  Masked masked = is_masked ? open_masked(t, cond) : (Masked){open_list(t)};
  int evaluated = t->routine->evaluated.count;
  LowExpr *value = lower_expr(t, e);
  t->routine->evaluated.count = evaluated;
  if (is_masked && !t->lanes.needs_one) {
    close_masked(t, masked);
    return value;
  }
  LowStmtList inner = close_list(t, masked.outer);
  Reg *result =
      let_mutable(t, "chosen", low_broadcast(a, low_number(a, e->type, 0), value->type.lanes));
  masked.outer = close_list(t, inner);
  set_reg(t, result, value);
  if (is_masked)
    close_masked(t, masked);
  else
    put_if(t, cond, close_list(t, masked.outer), (LowStmtList){0});
  return low_reg(a, result);
}

static void note_as_true(Lowerer *t, Expr *cond) {
  PUSH(t->arena, t->routine->evaluated, (Evaluated){cond, low_number(t->arena, FT_BOOL, 1)});
  EACH (part, expr_is_op(cond, FT_OP_AND) ? cond->args : (ExprList){0})
    note_as_true(t, part);
}

// The operand that counts where the first is true; or for `||`, where it is false.
static LowExpr *evaluate_second(Lowerer *t, LowExpr *cond, Expr *e) {
  if (e->op == FT_OP_OR)
    return evaluate_where(t, low_not(t->arena, cond), e->args.at[1]);
  int evaluated = t->routine->evaluated.count;
  if (t->shares_choices && !is_harmless(t, e->args.at[1]))
    note_as_true(t, e->args.at[0]);
  LowExpr *value = evaluate_where(t, cond, e->args.at[1]);
  t->routine->evaluated.count = evaluated;
  return value;
}

static LowExpr *evaluate_lazy(Lowerer *t, Expr *e) {
  Arena *a = t->arena;
  LowExpr *cond = lower_expr(t, e->args.at[0]), *result;
  int64_t truth;
  if (low_is_int(cond, &truth) && truth == (e->op != FT_OP_OR))
    return lower_expr(t, e->args.at[1]);
  int safe = t->safe.count;
  note_safe_loads(t, e->args.at[0]);
  if (!is_harmless(t, e->args.at[1]) || !is_harmless(t, LAST(e->args)))
    cond = let_value(t, "test", cond);
  LowExpr *second = evaluate_second(t, cond, e);
  if (e->op == FT_OP_SELECT)
    result = low_select(a, cond, second, evaluate_where(t, low_not(a, cond), e->args.at[2]));
  else
    result = low_binary(a, e->op, cond, second);
  t->safe.count = safe;
  if (t->shares_choices) {
    result = let_value(t, "choice", result);
    PUSH(a, t->routine->evaluated, (Evaluated){e, result});
  }
  return result;
}

static LowExpr *evaluate_load(Lowerer *t, Expr *e) {
  const SafeLoad *safe = safe_load(t, e);
  Lanes lanes = t->lanes;
  if (safe)
    t->lanes.mask = safe->mask;
  check_subscripts(t, e->var, e->args);
  Cells cells = locate_cells(t, e->var, e->args);
  LowExpr *value = read_cells(t, &cells);
  if (safe)
    t->lanes = lanes;
  return value;
}

typedef struct {
  Outside *callee;
  LowExprList args;
  Reg *results;
} LaneCall;

static void call_for_lane(Lowerer *t, LowExpr *lane, void *data) {
  const LaneCall *call = data;
  LowExprList args = {0};
  EACH (arg, call->args)
    PUSH(t->arena, args, low_extract(t->arena, arg, lane));
  LowExpr *result = call_outside(t, call->callee, args);
  if (call->results)
    set_reg(t, call->results, low_insert(t->arena, low_reg(t->arena, call->results), lane, result));
}

static LowExpr *evaluate_call(Lowerer *t, Expr *e) {
  Arena *a = t->arena;
  if (e->callee->instruction)
    return lower_instruction(t, e, NULL);
  if (e->callee == &sums_of_lanes)
    return lower_sums_of_lanes(t, e);
  LaneCall call = {e->callee};
  bool varies = false, sees_memory = !e->callee->pure;
  EACH (arg, e->args) {
    LowExpr *value = lower_expr(t, arg);
    sees_memory |= arg->type == FT_POINTER;
    varies |= low_is_vector(value);
    PUSH(a, call.args, t->lanes.count > 1 ? let_value(t, "argument", value) : value);
  }
  if (sees_memory) // perhaps with threads of its own
    finish_streaming(t);
  if (!varies) {
    t->lanes.needs_one = true;
    return call_outside(t, e->callee, call.args);
  }
  if (e->type != FT_VOID)
    call.results =
        let_mutable(t, "answers", low_broadcast(a, low_number(a, e->type, 0), t->lanes.count));
  for_each_lane(t, call_for_lane, &call);
  return call.results ? low_reg(a, call.results) : NULL;
}

// Where neither operand is negative, all ways of rounding down agree, and unsigned is the quickest.
static bool divides_naturals(Lowerer *t, Expr *e) {
  return e->type == FT_I64 && op_divides(e->op) && e->op != FT_OP_CEIL_DIV &&
         expr_interval(t->arena, t->known, e->args.at[0]).low >= 0 &&
         expr_interval(t->arena, t->known, e->args.at[1]).low >= 0;
}

// Whether it is arithmetic on iterators and sizes, which no step makes overflow.
static bool counts_iterations(Expr *e) {
  return e->type == FT_I64 && expr_is_speculable(e) && expr_uses_iterator(e);
}

static LowExpr *evaluate_op(Lowerer *t, Expr *e) {
  Arena *a = t->arena;
  if (e->op == FT_OP_CAST && e->type == FT_BF16 && upper_half(e->args.at[0]))
    return low_bitcast(a, FT_BF16, lower_expr(t, upper_half(e->args.at[0])));
  LowExprList args = {0};
  EACH (arg, e->args)
    PUSH(a, args, lower_expr(t, arg));
  LowExpr *x = args.at[0], *y = LAST(args);
  int64_t divisor;
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return lower_cast(t, e->type, x->type.scalar == FT_POINTER ? low_bitcast(a, FT_U64, x) : x);
  if (e->op == FT_OP_TO_BITS || e->op == FT_OP_FROM_BITS)
    return low_bitcast(a, e->type, x);
  bool is_shift = low_is_int(y, &divisor) && divisor > 0 && !(divisor & (divisor - 1));
  if (!is_shift && divides_naturals(t, e))
    return low_cast(a, FT_I64,
                    lower_op(t, e->op, LOWS(low_cast(a, FT_U64, x), low_cast(a, FT_U64, y))));
  LowExpr *value = lower_op(t, e->op, args);
  if (e->op == FT_OP_MUL && type_is_float(e->type) && must_be_rounded(&t->decisions, e))
    return let_value(t, "product", value); // where no sum finds it
  return counts_iterations(e) ? low_index(a, value) : value;
}

// The entry's formulas repeat their conditions within one another, and have no effects. Written out
// in full, they would double with each size that is behind a pointer.
static LowExpr *evaluate_choice(Lowerer *t, Expr *e) {
  if (t->routine->caller || t->lanes.count > 1 || t->shares_choices)
    return evaluate_lazy(t, e);
  t->shares_choices = true;
  LowExpr *value = evaluate_lazy(t, e);
  t->shares_choices = false;
  t->routine->evaluated.count = 0;
  return value;
}

LowExpr *lower_expr(Lowerer *t, Expr *e) {
  if (earlier_value(t, e))
    return earlier_value(t, e);
  switch (e->kind) {
  case EXPR_CONST: return low_const(t->arena, e->type, e->value);
  case EXPR_SYMBOL: return binding_of(t, e->var)->value;
  case EXPR_LOAD: return evaluate_load(t, e);
  case EXPR_CALL: return evaluate_call(t, e);
  case EXPR_OP: return is_lazy(e) ? evaluate_choice(t, e) : evaluate_op(t, e);
  case EXPR_ADDRESS: break;
  }
  Cells cells = locate_cells(t, e->var, e->args);
  return low_address(t->arena, cells.binding->value, memory_type(cells.type), cells.offset);
}
