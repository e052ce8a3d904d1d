#include "lower/passes/margins.h"
#include "support/number.h"

#include <stdlib.h>

// Larger constants are left alone, so that the arithmetic here cannot overflow.
enum { LARGEST_CONSTANT = 1 << 30, MOST_THRESHOLDS = 16, MOST_TAPS = 7 };

static bool decompose(Region *r, Expr *margin, Parts *parts);

static bool decompose_with(Region *r, Expr *margin, Term term, Expr *value, Parts *parts) {
  Expr *change = expr_scale(r->arena, expr_sub(r->arena, value, term.atom), term.coefficient);
  return decompose(r, expr_add(r->arena, margin, change), parts);
}

static bool has_few_trips(Arena *a, Stmt *loop) {
  int64_t trips;
  return expr_is_int(loop_trips(a, loop), &trips) && trips <= MOST_TAPS;
}

// The value of a loop's iterator that leaves the least margin; null if the term is to stay.
static Expr *worst_iteration(Region *r, Term term, int64_t reach) {
  EACH (loop, r->loops) {
    if (!expr_is_symbol(term.atom, loop->var) || loop->step <= 0 ||
        !expr_is_speculable(loop->begin) || !expr_is_speculable(loop->end))
      continue;
    if (loop != r->vector && llabs(term.coefficient) >= reach &&
        !(r->vector && has_few_trips(r->arena, loop)))
      return NULL;
    if (term.coefficient > 0)
      return loop->begin;
    if (loop == r->vector && !expr_is_int(loop->end, NULL))
      return expr_int(r->arena, loop->marks.vector_width - 1);
    return expr_offset(r->arena, loop->end, -1);
  }
  return NULL;
}

static bool is_moderate(int64_t value) {
  return value >= -LARGEST_CONSTANT && value <= LARGEST_CONSTANT;
}

// Adds `form >= 0`, divided by the common factor of its coefficients.
static bool add_threshold(Region *r, Linear form, Parts *parts) {
  Arena *a = r->arena;
  int64_t factor = 0, divisor;
  EACH (term, form.terms)
    factor = gcd64(factor, term.coefficient);
  Linear quantity = {0};
  EACH (term, form.terms)
    PUSH(a, quantity.terms, (Term){term.atom, term.coefficient / factor});
  int64_t least = ceil_div(-form.constant, factor);
  Expr *e = linear_expr(a, quantity);
  bool rounds_up = expr_is_op(e, FT_OP_CEIL_DIV);
  if ((rounds_up || expr_is_op(e, FT_OP_FLOOR_DIV)) && expr_is_int(e->args.at[1], &divisor) &&
      divisor > 0 && is_moderate(divisor)) {
    least = rounds_up ? (least - 1) * divisor + 1 : least * divisor;
    return decompose(r, expr_offset(a, e->args.at[0], -least), parts);
  }
  thresholds_add(a, &parts->thresholds, (Threshold){e, least});
  return expr_is_speculable(e) && !(r->vector && expr_uses(e, r->vector->var));
}

// False if no thresholds imply the margin.
static bool decompose(Region *r, Expr *margin, Parts *parts) {
  Linear form = linear_of(r->arena, margin);
  if (!form.terms.count)
    return form.constant >= 0;
  bool fits = is_moderate(form.constant) && ++parts->steps <= 4 * MOST_THRESHOLDS;
  EACH (term, form.terms)
    fits &= is_moderate(term.coefficient);
  if (!fits)
    return false;
  EACH (term, form.terms) {
    if (expr_is_op(term.atom, term.coefficient > 0 ? FT_OP_MIN : FT_OP_MAX))
      return decompose_with(r, margin, term, term.atom->args.at[0], parts) &&
             decompose_with(r, margin, term, term.atom->args.at[1], parts);
    Expr *worst = worst_iteration(r, term, parts->reach);
    if (worst) {
      parts->is_exact = false;
      return decompose_with(r, margin, term, worst, parts);
    }
  }
  return add_threshold(r, form, parts);
}

static int64_t lane_coefficient(Region *r, Expr *e) {
  int64_t coefficient;
  bool is_linear = r->vector && expr_is_linear_in(r->arena, e, r->vector->var, &coefficient, NULL);
  return is_linear && is_moderate(coefficient) ? coefficient : 0;
}

// Loops that move a test more slowly than vectors do, such as those over the taps of a filter,
// count as part of the tile.
bool split_margin(Region *r, Expr *margin, Parts *parts) {
  int64_t width = r->vector ? r->vector->marks.vector_width : 0;
  *parts =
      (Parts){.reach = margin ? llabs(lane_coefficient(r, margin)) * width : 0, .is_exact = true};
  if (r->is_closed)
    parts->reach = INT64_MAX;
  return margin && decompose(r, margin, parts);
}

static Expr *difference(Arena *a, Expr *x, Expr *y) {
  if (x->type != FT_I64 && x->type != FT_I32)
    return NULL;
  return expr_sub(a, expr_index(a, x), expr_index(a, y));
}

// `i != x` holds on both sides of x, and a margin covers one. This guesses that i lies above x if x
// is a small constant, as a lower border is, and otherwise below it.
static Expr *margin_to_differ(Region *r, Expr *gap) {
  Arena *a = r->arena;
  if (lane_coefficient(r, gap) < 0)
    gap = expr_scale(a, gap, -1);
  Linear form = linear_of(a, gap);
  bool is_below = form.constant < -4;
  EACH (term, form.terms)
    is_below |= term.coefficient < 0;
  return expr_offset(a, is_below ? expr_scale(a, gap, -1) : gap, -1);
}

Expr *margin_of(Region *r, Expr *cond, bool outcome) {
  Arena *a = r->arena;
  if (cond->kind != EXPR_OP || op_info(cond->op)->op_class != CLASS_COMPARISON)
    return NULL;
  Expr *gap = difference(a, cond->args.at[0], cond->args.at[1]);
  if (!gap)
    return NULL;
  if (cond->op == FT_OP_EQ || cond->op == FT_OP_NE)
    return outcome == (cond->op == FT_OP_NE) ? margin_to_differ(r, gap) : NULL;
  bool is_above = (cond->op == FT_OP_GT || cond->op == FT_OP_GE) == outcome;
  bool is_strict = (cond->op == FT_OP_GT || cond->op == FT_OP_LT) == outcome;
  return expr_offset(a, is_above ? gap : expr_scale(a, gap, -1), is_strict ? -1 : 0);
}

bool thresholds_of_condition(Arena *a, Expr *cond, ThresholdList *thresholds) {
  if (expr_is_op(cond, FT_OP_AND))
    return thresholds_of_condition(a, cond->args.at[0], thresholds) &&
           thresholds_of_condition(a, cond->args.at[1], thresholds);
  Region region = {.arena = a};
  Parts parts;
  bool outcome = !expr_is_op(cond, FT_OP_NOT);
  cond = outcome ? cond : cond->args.at[0];
  if (expr_is_op(cond, FT_OP_EQ) || expr_is_op(cond, FT_OP_NE) ||
      !split_margin(&region, margin_of(&region, cond, outcome), &parts))
    return false;
  APPEND(a, *thresholds, parts.thresholds);
  return true;
}

Expr *margin_to_choose(Arena *a, Expr *e, int operand) {
  Expr *chosen = e->args.at[operand], *other = e->args.at[1 - operand];
  return e->op == FT_OP_MAX ? difference(a, chosen, other) : difference(a, other, chosen);
}

Expr *margin_to_fill(Arena *a, Stmt *vector) {
  return expr_offset(a, vector->end, -vector->marks.vector_width);
}

Region region_inside(const Region *r, Stmt *s) {
  Region inner = *r;
  if (s->kind == FT_STMT_FOR) {
    inner.loops = SLICE(r->loops, 0, r->loops.count);
    PUSH(r->arena, inner.loops, s);
    inner.vector = s->marks.vector_width ? s : r->vector;
  }
  return inner;
}
