// From expressions to affine forms and formulas.
//
// Signed arithmetic is taken not to overflow, as in C. Unsigned arithmetic and narrowing casts are
// followed only where the solver shows that they keep the value. A value of FT_U64 stands for the
// FT_I64 with the same bits, so it is ordered or divided only where that is shown not to be
// negative.
#include "analysis/hoist.h"
#include "analysis/solver.h"
#include "support/number.h"

#include <stdlib.h>

// Larger numbers make a term opaque. That leaves room for the sums that formulas are built from.
static const int64_t MAX_COEFFICIENT = INT64_C(1) << 40, MAX_CONSTANT = INT64_C(1) << 58;

// Sizes and subscripts in FT_U64 are multiplied by less than this. A hash is not, and wraps.
static const int64_t MAX_SIZE_FACTOR = INT64_C(1) << 16;

static const Affine zero = {0}, one = {.constant = 1};

// Where an expression is evaluated.
typedef struct {
  Model *model;
  Arena *arena;
  Frame *frame;
  int position;
  Formula *chosen; // what the `&&`, `||` and `?:` around it have found
} Cursor;

static Affine value_of(Cursor c, Expr *e);
static Formula *condition_of(Cursor c, Expr *e);

static Cursor given(Cursor c, Formula *cond) {
  c.chosen = formula_and(c.arena, c.chosen, cond);
  return c;
}

static bool is_certain(Cursor c, Formula *claim) {
  return model_implies(c.model, formula_and(c.arena, c.frame->known, c.chosen), claim);
}

static bool is_natural(Cursor c, Affine x) {
  return is_certain(c, formula_le(c.arena, zero, x));
}

static bool uses_stray_iterator(Frame *frame, Expr *e) {
  if (e->kind == EXPR_SYMBOL && e->var->kind == VAR_ITERATOR) {
    while (frame && !(frame->trip && frame->link->stmt->var == e->var))
      frame = frame->outer;
    return !frame;
  }
  EACH (arg, e->args)
    if (uses_stray_iterator(frame, arg))
      return true;
  return false;
}

// The outermost frame throughout which `e` keeps its value; null if there is none.
static Frame *owner_of(Cursor c, Expr *e) {
  if (uses_stray_iterator(c.frame, e))
    return NULL;
  Frame *owner = NULL;
  for (Frame *f = c.frame; f && !survey_changes(c.model->survey, f->link, e); f = f->outer) {
    owner = f;
    if (f->trip && f->trip->expr && expr_uses(e, f->link->stmt->var))
      break;
  }
  return owner;
}

// A term that might fault counts as invariant, for a model that hoists, only if it is known exactly
// when the region evaluates it.
static Affine opaque(Cursor c, Expr *e) {
  Model *m = c.model;
  Frame *owner = owner_of(c, e);
  int region = m->survey->region->depth;
  bool is_risky = m->hoists && owner && owner->link->depth <= region &&
                  c.frame->link->depth >= region && !is_safe_to_hoist(m, e);
  if (is_risky && max64(c.frame->doubt, c.chosen->doubt) > region)
    owner = NULL;
  Column *column = column_opaque(m, owner, e);
  if (!owner)
    column->owner = c.frame;
  else if (is_risky)
    PUSH(c.arena, m->evaluations,
         (Evaluation){column,
                      formula_and(c.arena, c.frame->inner, c.chosen),
                      {c.frame->link, c.position, c.chosen->kind == FORMULA_TRUE}});
  return affine_column(c.arena, column);
}

static bool has_factor_above(Affine x, int64_t limit) {
  EACH (term, x.terms)
    if (llabs(term.coefficient) > limit)
      return true;
  return false;
}

static bool is_modest(Affine x) {
  return !x.overflowed && !has_factor_above(x, MAX_COEFFICIENT) && x.constant >= -MAX_CONSTANT &&
         x.constant <= MAX_CONSTANT;
}

static Affine symbol_value(Cursor c, Expr *e) {
  if (e->var->kind == VAR_PARAM)
    return affine_column(c.arena, column_param(c.model, e));
  for (Frame *f = c.frame; f; f = f->outer)
    if (f->trip && f->link->stmt->var == e->var)
      return affine_column(c.arena, f->trip);
  return opaque(c, e);
}

static bool fits(Cursor c, Affine x, Type type) {
  return ft_type_size(type) == 8 ||
         is_certain(c, formula_between(c.arena, affine_constant(type_lowest(type).i), x,
                                       affine_constant(type_highest(type).i)));
}

static Affine negated(Cursor c, Affine x) {
  return affine_scale(c.arena, x, -1);
}

// Division and remainder by y >= 0.
static Affine divide_by_natural(Cursor c, Op op, Affine x, Affine y) {
  Model *m = c.model;
  if (op == FT_OP_FLOOR_DIV)
    return model_quotient(m, x, y);
  if (op == FT_OP_FLOOR_MOD)
    return model_remainder(m, x, y);
  if (op == FT_OP_CEIL_DIV)
    return model_quotient(m, affine_offset(affine_add(c.arena, x, y), -1), y);
  Op floored = op == FT_OP_DIV ? FT_OP_FLOOR_DIV : FT_OP_FLOOR_MOD;
  Affine if_natural = divide_by_natural(c, floored, x, y);
  if (is_natural(c, x))
    return if_natural;
  Affine if_negative = negated(c, divide_by_natural(c, floored, negated(c, x), y));
  return model_choice(m, formula_le(c.arena, zero, x), if_natural, if_negative);
}

// Negating both operands keeps a quotient and negates a remainder.
static Affine divide(Cursor c, Op op, Affine x, Affine y) {
  Formula *natural = formula_le(c.arena, zero, y);
  Affine direct = divide_by_natural(c, op, x, y);
  if (is_certain(c, natural))
    return direct;
  Affine mirrored = divide_by_natural(c, op, negated(c, x), negated(c, y));
  bool is_remainder = op == FT_OP_REM || op == FT_OP_FLOOR_MOD;
  return model_choice(c.model, natural, direct, is_remainder ? negated(c, mirrored) : mirrored);
}

static bool is_power_of_two(int64_t x) {
  return x > 0 && x <= MAX_COEFFICIENT && !(x & (x - 1));
}

// The operators whose low bits depend only on the operands' low bits.
static bool modular_value(Cursor c, Op op, Affine x, Affine y, Affine *result) {
  if (op == FT_OP_ADD || op == FT_OP_SUB)
    *result = affine_combine(c.arena, x, op == FT_OP_ADD ? 1 : -1, y);
  else if (op == FT_OP_MUL)
    *result = model_product(c.model, x, y);
  else if (op == FT_OP_NEG || op == FT_OP_BIT_NOT)
    *result = affine_offset(negated(c, x), op == FT_OP_NEG ? 0 : -1);
  else if (op == FT_OP_SHL && !y.terms.count && y.constant >= 0 && y.constant < 32)
    *result = affine_scale(c.arena, x, INT64_C(1) << y.constant);
  else if (op == FT_OP_BIT_AND && !y.terms.count && is_power_of_two(y.constant + 1))
    *result = model_remainder(c.model, x, affine_offset(y, 1));
  else if (op == FT_OP_BIT_AND && !y.terms.count && is_power_of_two(-y.constant))
    *result = affine_sub(c.arena, x, model_remainder(c.model, x, negated(c, y)));
  else
    return false;
  return true;
}

static bool ordered_value(Cursor c, Op op, Affine x, Affine y, Affine *result) {
  if (op == FT_OP_MIN || op == FT_OP_MAX)
    *result = model_extremum(c.model, op == FT_OP_MIN ? COLUMN_MIN : COLUMN_MAX, x, y);
  else if (op == FT_OP_ABS)
    *result = model_extremum(c.model, COLUMN_MAX, x, negated(c, x));
  else if (op == FT_OP_SHR && !y.terms.count && y.constant >= 0 && y.constant < 32)
    *result = model_quotient(c.model, x, affine_constant(INT64_C(1) << y.constant));
  else if (op_divides(op) && llabs(y.constant) <= MAX_COEFFICIENT)
    *result = divide(c, op, x, y);
  else
    return false;
  return true;
}

// Of parameters, and of fields and globals that the kernel does not change.
static bool is_fixed_in_call(Cursor c, Expr *e) {
  Frame *owner = owner_of(c, e);
  return owner && !owner->outer;
}

static Affine arithmetic_value(Cursor c, Expr *e) {
  Affine x = value_of(c, e->args.at[0]), result;
  Affine y = e->args.count > 1 ? value_of(c, e->args.at[1]) : zero;
  if (modular_value(c, e->op, x, y, &result)) {
    bool may_wrap = type_is_unsigned(e->type) || ft_type_size(e->type) < 4 || e->op == FT_OP_SHL;
    if (e->type == FT_U64 && has_factor_above(result, MAX_SIZE_FACTOR))
      return opaque(c, e);
    return is_modest(result) && (!may_wrap || fits(c, result, e->type)) ? result : opaque(c, e);
  }
  // A size such as (w - k) / stride is one more parameter. Its four cases of sign would tell
  // nothing, and would multiply the work of every question.
  bool is_size = e->op == FT_OP_DIV && y.terms.count && is_fixed_in_call(c, e);
  if ((e->type == FT_U64 || is_size) && !(is_natural(c, x) && is_natural(c, y)))
    return opaque(c, e);
  return ordered_value(c, e->op, x, y, &result) && is_modest(result) ? result : opaque(c, e);
}

static Affine cast_value(Cursor c, Expr *e) {
  Type from = e->args.at[0]->type;
  if (from != FT_BOOL && !type_is_integer(from))
    return opaque(c, e);
  Affine x = value_of(c, e->args.at[0]);
  return e->op == FT_OP_FIT || type_holds(e->type, from) || fits(c, x, e->type) ? x : opaque(c, e);
}

static Affine value_of(Cursor c, Expr *e) {
  if (e->kind == EXPR_CONST)
    return is_modest(affine_constant(e->value.i)) ? affine_constant(e->value.i) : opaque(c, e);
  if (e->kind == EXPR_SYMBOL)
    return symbol_value(c, e);
  if (e->kind != EXPR_OP)
    return opaque(c, e);
  if (e->type == FT_BOOL)
    return model_choice(c.model, condition_of(c, e), one, zero);
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return cast_value(c, e);
  if (e->op != FT_OP_SELECT)
    return arithmetic_value(c, e);
  Formula *cond = condition_of(c, e->args.at[0]);
  Affine x = value_of(given(c, cond), e->args.at[1]);
  Affine y = value_of(given(c, formula_not(c.arena, cond)), e->args.at[2]);
  return model_choice(c.model, cond, x, y);
}

// sign * e + rest >= 0. Minima and maxima at the top become connectives, so that a bound such as
// `i < min(6, n - 6*io)` is two constraints and needs no column.
static Formula *is_natural_sum(Cursor c, int sign, Expr *e, Affine rest) {
  int64_t divisor;
  if (e->type == FT_I64 && (expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX))) {
    Formula *left = is_natural_sum(c, sign, e->args.at[0], rest);
    Formula *right = is_natural_sum(c, sign, e->args.at[1], rest);
    bool needs_both = (e->op == FT_OP_MIN) == (sign > 0);
    return needs_both ? formula_and(c.arena, left, right) : formula_or(c.arena, left, right);
  }
  if (e->type == FT_I64 && (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)) &&
      e->args.at[0]->depth >= e->args.at[1]->depth && e->args.at[0]->depth > 1) {
    Affine other = value_of(c, e->args.at[1]);
    Affine sum = affine_combine(c.arena, rest, e->op == FT_OP_ADD ? sign : -sign, other);
    if (is_modest(sum))
      return is_natural_sum(c, sign, e->args.at[0], sum);
  }
  bool is_quotient = expr_is_op(e, FT_OP_FLOOR_DIV) || expr_is_op(e, FT_OP_CEIL_DIV);
  if (e->type == FT_I64 && is_quotient && expr_is_int(e->args.at[1], &divisor) && divisor > 0) {
    Affine scaled = affine_scale(c.arena, rest, divisor);
    if ((e->op == FT_OP_CEIL_DIV) == (sign > 0))
      scaled = affine_offset(scaled, divisor - 1);
    if (is_modest(scaled))
      return is_natural_sum(c, sign, e->args.at[0], scaled);
  }
  return formula_le(c.arena, zero, affine_combine(c.arena, rest, sign, value_of(c, e)));
}

// x + gap <= y.
static Formula *at_most(Cursor c, Expr *x, int gap, Expr *y) {
  if (expr_is_op(x, FT_OP_MIN) || expr_is_op(x, FT_OP_MAX))
    return is_natural_sum(c, -1, x, affine_offset(value_of(c, y), -gap));
  return is_natural_sum(c, 1, y, affine_offset(negated(c, value_of(c, x)), -gap));
}

static Formula *opaque_condition(Cursor c, Expr *e) {
  if (expr_is_op(e, FT_OP_EQ))
    return formula_not(c.arena, opaque_condition(c, expr_op(c.model->results, FT_OP_NE, e->args)));
  return formula_le(c.arena, one, opaque(c, e));
}

static Formula *comparison_of(Cursor c, Expr *e) {
  Expr *x = e->args.at[0], *y = e->args.at[1];
  if (x->type != FT_BOOL && !type_is_integer(x->type))
    return opaque_condition(c, e);
  if (e->op == FT_OP_EQ || e->op == FT_OP_NE) {
    Affine left = value_of(c, x), right = value_of(c, y);
    return e->op == FT_OP_EQ ? formula_eq(c.arena, left, right) : formula_ne(c.arena, left, right);
  }
  if (x->type == FT_U64 && !(is_natural(c, value_of(c, x)) && is_natural(c, value_of(c, y))))
    return opaque_condition(c, e);
  if (e->op == FT_OP_LT || e->op == FT_OP_LE)
    return at_most(c, x, e->op == FT_OP_LT, y);
  return at_most(c, y, e->op == FT_OP_GT, x);
}

static Formula *condition_of(Cursor c, Expr *e) {
  Arena *a = c.arena;
  if (e->kind != EXPR_OP)
    return formula_le(a, one, value_of(c, e));
  if (op_info(e->op)->op_class == CLASS_COMPARISON)
    return comparison_of(c, e);
  if (e->op == FT_OP_CAST && type_is_integer(e->args.at[0]->type))
    return formula_ne(a, value_of(c, e->args.at[0]), zero);
  if (op_info(e->op)->op_class != CLASS_LOGIC && e->op != FT_OP_SELECT)
    return opaque_condition(c, e);
  Formula *first = condition_of(c, e->args.at[0]);
  if (e->op == FT_OP_AND)
    return formula_and(a, first, condition_of(given(c, first), e->args.at[1]));
  Formula *denied = formula_not(a, first);
  if (e->op == FT_OP_NOT)
    return denied;
  Formula *otherwise = condition_of(given(c, denied), LAST(e->args));
  if (e->op == FT_OP_OR)
    return formula_or(a, first, otherwise);
  Affine truth = model_choice(c.model, condition_of(given(c, first), e->args.at[1]), one, zero);
  return formula_le(
      a, one, model_choice(c.model, first, truth, model_choice(c.model, otherwise, one, zero)));
}

static Cursor cursor_in(Frame *frame, int position) {
  return (Cursor){frame->side->model, frame->side->model->arena, frame, position,
                  formula_bool(true)};
}

static Expr *resolved(Frame *frame, int position, Expr *e) {
  Model *m = frame->side->model;
  return survey_resolve(m->results, m->survey, frame->link, position, e);
}

Affine frame_value(Frame *frame, int position, Expr *e) {
  return value_of(cursor_in(frame, position), resolved(frame, position, e));
}

Formula *frame_condition(Frame *frame, int position, Expr *cond) {
  return condition_of(cursor_in(frame, position), resolved(frame, position, cond));
}

Formula *frame_loop_range(Frame *frame, Stmt *loop, Affine iterator) {
  Cursor c = cursor_in(frame, frame->link->begin);
  Expr *begin = resolved(frame, frame->link->begin, loop->begin);
  Expr *end = resolved(frame, frame->link->begin, loop->end);
  int sign = loop->step > 0 ? 1 : -1;
  Affine forward = affine_scale(c.arena, iterator, sign);
  Formula *started = is_natural_sum(c, -sign, begin, forward);
  Formula *unfinished = is_natural_sum(c, sign, end, affine_offset(negated(c, forward), -1));
  Formula *range = formula_and(c.arena, started, unfinished);
  if (loop->step == sign)
    return range;
  Affine distance = affine_sub(c.arena, iterator, value_of(c, begin));
  Affine excess = model_remainder(c.model, distance, affine_constant(loop->step * sign));
  return formula_and(c.arena, range, formula_eq(c.arena, excess, zero));
}
