// Each bound becomes inequalities `e >= 0`. From the innermost loop out, those that name its
// iterator become its limits, and each pair of opposite limits implies one for the loops outside.
#include "schedule/rewrite/reordered_bounds.h"

#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "support/number.h"

// Implied inequalities only make loops tighter, so past these they can be left out.
enum { MOST_INEQUALITIES = 128, LARGEST_COEFFICIENT = INT32_MAX };

typedef struct {
  Expr *e;
  int owner; // the loop whose bound it is, or -1 if it is implied
} Inequality;
typedef LIST(Inequality) System;

// Multiplies out a quotient with coefficient 1 or -1; null if there is none.
static Expr *without_quotient(Arena *a, Expr *e, StmtList loops) {
  EACH (term, linear_of(a, e).terms) {
    bool is_floor = expr_is_op(term.atom, FT_OP_FLOOR_DIV);
    int64_t sign = term.coefficient, divisor;
    if (!(is_floor || expr_is_op(term.atom, FT_OP_CEIL_DIV)) || (sign != 1 && sign != -1) ||
        !expr_is_int(term.atom->args.at[1], &divisor) || divisor <= 0 ||
        divisor > LARGEST_COEFFICIENT || !expr_uses_loops(term.atom, loops))
      continue;
    Expr *rest = expr_sub(a, e, expr_scale(a, term.atom, sign));
    Expr *scaled =
        expr_add(a, expr_scale(a, rest, divisor), expr_scale(a, term.atom->args.at[0], sign));
    return expr_offset(a, scaled, is_floor == (sign > 0) ? 0 : divisor - 1);
  }
  return NULL;
}

static Expr *in_lowest_terms(Arena *a, Expr *e) {
  Linear form = linear_of(a, e);
  int64_t divisor = 0;
  EACH (term, form.terms)
    divisor = gcd64(divisor, term.coefficient);
  for (int i = 0; i < form.terms.count; i++)
    form.terms.at[i].coefficient /= divisor;
  form.constant = divisor ? floor_div(form.constant, divisor) : form.constant;
  return linear_expr(a, form);
}

static bool has_inequality(System system, Expr *e) {
  EACH (known, system)
    if (expr_equal(known.e, e))
      return true;
  return false;
}

static void add_inequality(Arena *a, System *system, StmtList loops, Expr *e, int owner) {
  EACH (piece, least_of(a, e)) {
    Expr *plainer = without_quotient(a, piece, loops);
    piece = in_lowest_terms(a, piece);
    if (plainer)
      add_inequality(a, system, loops, plainer, owner);
    else if (owner >= 0 || (expr_uses_loops(piece, loops) && system->count < MOST_INEQUALITIES &&
                            !has_inequality(*system, piece)))
      PUSH(a, *system, (Inequality){piece, owner});
  }
}

// An inequality without the iterator of the two limits.
static Expr *implied_by(Arena *a, Limit lower, Limit upper) {
  return expr_add(a, expr_scale(a, lower.rest, -upper.coefficient),
                  expr_scale(a, upper.rest, lower.coefficient));
}

static bool may_combine(Arena *a, Limit limit) {
  return limit.coefficient <= LARGEST_COEFFICIENT && limit.coefficient >= -LARGEST_COEFFICIENT &&
         expr_is_harmless(a, limit.rest);
}

// A bound that may fault stays with its own loop, or waits for the guard.
static void place(Arena *a, Inequality inequality, Var *iterator, int level, Elimination *loops) {
  Limit limit;
  bool is_foreign = inequality.owner != level;
  if (expr_is_linear_in(a, inequality.e, iterator, &limit.coefficient, &limit.rest) &&
      limit.coefficient && (!is_foreign || expr_is_harmless(a, limit.rest))) {
    LimitList *side = limit.coefficient > 0 ? &loops[level].lower : &loops[level].upper;
    PUSH(a, *side, limit);
    loops[level].inherits |= is_foreign && inequality.owner >= 0;
  } else if (inequality.owner >= 0) {
    Expr **guard = &loops[inequality.owner].guard;
    *guard = expr_and(a, *guard, expr_compare(a, FT_OP_GE, inequality.e, expr_int(a, 0)));
  }
}

Elimination *eliminate_loops(Arena *a, StmtList order) {
  Elimination *loops = NEW_ARRAY(a, Elimination, order.count);
  System system = {0};
  for (int level = 0; level < order.count; level++) {
    Stmt *loop = order.at[level];
    int64_t sign = loop->step > 0 ? 1 : -1;
    Expr *i = expr_symbol(a, loop->var);
    add_inequality(a, &system, order, expr_scale(a, expr_sub(a, i, loop->begin), sign), level);
    add_inequality(a, &system, order,
                   expr_offset(a, expr_scale(a, expr_sub(a, loop->end, i), sign), -1), level);
  }
  for (int level = order.count - 1; level >= 0; level--) {
    System outside = {0};
    EACH (inequality, system) {
      if (expr_uses(inequality.e, order.at[level]->var))
        place(a, inequality, order.at[level]->var, level, loops);
      else
        PUSH(a, outside, inequality);
    }
    EACH (lower, loops[level].lower)
      EACH (upper, loops[level].upper)
        if (may_combine(a, lower) && may_combine(a, upper))
          add_inequality(a, &outside, order, implied_by(a, lower, upper), -1);
    system = outside;
  }
  return loops;
}

// Whether x is at least as tight as y, which is on the same side.
static bool implies(Arena *a, Facts *facts, Limit x, Limit y) {
  int64_t sign = x.coefficient > 0 ? 1 : -1;
  return may_combine(a, x) && may_combine(a, y) &&
         facts_prove(a, facts,
                     expr_compare(a, FT_OP_LE, expr_scale(a, x.rest, sign * y.coefficient),
                                  expr_scale(a, y.rest, sign * x.coefficient)));
}

static LimitList without_implied(Arena *a, Facts *facts, LimitList limits) {
  LimitList kept = {0};
  for (int i = 0; i < limits.count; i++) {
    bool is_implied = false;
    EACH (other, kept)
      is_implied = is_implied || implies(a, facts, other, limits.at[i]);
    EACH (other, SLICE(limits, i + 1, limits.count))
      is_implied = is_implied || implies(a, facts, other, limits.at[i]);
    if (!is_implied)
      PUSH(a, kept, limits.at[i]);
  }
  return kept;
}

Expr *tightest_limit(Arena *a, Facts *facts, LimitList limits) {
  Expr *tightest = NULL;
  EACH (limit, without_implied(a, facts, limits)) {
    bool is_lower = limit.coefficient > 0;
    Expr *value = is_lower ? expr_ceil_div(a, expr_scale(a, limit.rest, -1), limit.coefficient)
                           : expr_ceil_div(a, expr_offset(a, limit.rest, 1), -limit.coefficient);
    tightest = !tightest ? value : (is_lower ? expr_max : expr_min)(a, tightest, value);
  }
  return tightest;
}
