#include "schedule/stages/reach.h"

#include "analysis/proof.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <stdlib.h>

// With numbers below the first, no product here overflows.
enum { LARGEST_NUMBER = 1 << 14, WIDEST_BEND = 64 };

static bool is_modest(Reach r) {
  return llabs(r.slope) < LARGEST_NUMBER && r.divisor < LARGEST_NUMBER && r.low > -LARGEST_NUMBER &&
         r.high < LARGEST_NUMBER && r.low <= r.high;
}

static Reach constant_reach(Arena *a, int64_t low, int64_t high) {
  return (Reach){0, 1, low, high, expr_int(a, 0), true};
}

// x + factor * y
static Reach reach_add(Arena *a, Reach x, int64_t factor, Reach y) {
  int64_t common = gcd64(x.divisor, y.divisor);
  int64_t first = y.divisor / common, second = x.divisor / common * factor;
  return (Reach){first * x.slope + second * y.slope,
                 first * x.divisor,
                 first * x.low + second * (factor > 0 ? y.low : y.high),
                 first * x.high + second * (factor > 0 ? y.high : y.low),
                 linear_expr(a, linear_of(a, expr_add(a, x.rest, expr_scale(a, y.rest, factor)))),
                 x.is_certain && y.is_certain};
}

static bool guess_quotient(const ReachSite *site, Expr *e, Reach *reach) {
  int64_t by;
  if (!expr_is_int(e->args.at[1], &by) || by < 1 || by >= LARGEST_NUMBER ||
      !reach_guess_any(site, e->args.at[0], reach))
    return false;
  Linear rest = linear_of(site->arena, reach->rest);
  for (int i = 0; i < rest.terms.count; i++) {
    if (rest.terms.at[i].coefficient % by)
      return false;
    rest.terms.at[i].coefficient /= by;
  }
  reach->rest = linear_expr(site->arena, rest);
  reach->low -= reach->divisor * (by - 1);
  reach->divisor *= by;
  reach->is_certain &= e->op == FT_OP_FLOOR_DIV;
  return true;
}

// Of the operands that an operator chooses from or converts, the first that rises.
static bool guess_choice(const ReachSite *site, ExprList operands, Reach *reach) {
  EACH (operand, operands)
    if (reach_guess_any(site, expr_index(site->arena, operand), reach) && reach->slope > 0) {
      reach->is_certain = false;
      return true;
    }
  return false;
}

static bool guess_operator(const ReachSite *site, Expr *e, Reach *reach) {
  switch (e->op) {
  case FT_OP_DIV:
  case FT_OP_FLOOR_DIV: return guess_quotient(site, e, reach);
  case FT_OP_SELECT: return guess_choice(site, SLICE(e->args, 1, 3), reach);
  case FT_OP_MIN:
  case FT_OP_MAX:
  case FT_OP_ABS: return guess_choice(site, e->args, reach);
  default: return false;
  }
}

static bool guess_atom(const ReachSite *site, Expr *e, Reach *reach) {
  Arena *a = site->arena;
  *reach = constant_reach(a, 0, 0);
  if (expr_is_symbol(e, site->iterator)) {
    reach->slope = 1;
    return true;
  }
  if (expr_is_speculable(e) && is_invariant_in(a, site->stages, e)) {
    reach->rest = e;
    return true;
  }
  if (e->kind == EXPR_OP && expr_uses(e, site->iterator) && guess_operator(site, e, reach))
    return is_modest(*reach);
  Interval range = expr_interval(a, site->known, e);
  *reach = constant_reach(a, range.low, range.high);
  return is_modest(*reach);
}

bool reach_guess_any(const ReachSite *site, Expr *subscript, Reach *reach) {
  Linear sum = linear_of(site->arena, subscript);
  *reach = constant_reach(site->arena, sum.constant, sum.constant);
  EACH (term, sum.terms) {
    Reach part;
    if (!is_modest(*reach) || term.coefficient > INT32_MAX || term.coefficient < -INT32_MAX ||
        !guess_atom(site, term.atom, &part))
      return false;
    *reach = reach_add(site->arena, *reach, term.coefficient, part);
  }
  return is_modest(*reach);
}

bool reach_guess(const ReachSite *site, Expr *subscript, Reach *reach) {
  return expr_uses(subscript, site->iterator) && reach_guess_any(site, subscript, reach) &&
         reach->slope > 0;
}

// Moves one side outward until it holds. `gap` is what the sides bound.
static bool widen(const ReachSite *site, Func *f, Stmt *at, Expr *gap, int64_t *side,
                  int64_t step) {
  Arena *a = site->arena;
  for (int64_t slack = 0; slack <= WIDEST_BEND; slack += max64(slack / 2, 1)) {
    Expr *limit = expr_int(a, *side + slack * step);
    if (prove(a, f, at, expr_compare(a, step < 0 ? FT_OP_GE : FT_OP_LE, gap, limit))) {
      *side += slack * step;
      return true;
    }
  }
  return false;
}

bool reach_prove(const ReachSite *site, Func *f, Stmt *at, Expr *subscript, Reach *reach) {
  Arena *a = site->arena;
  Expr *gap = expr_sub(a, expr_scale(a, expr_sub(a, subscript, reach->rest), reach->divisor),
                       expr_scale(a, expr_symbol(a, site->iterator), reach->slope));
  return reach->is_certain || (widen(site, f, at, gap, &reach->low, -reach->divisor) &&
                               widen(site, f, at, gap, &reach->high, reach->divisor));
}

Stretch rows_touched(Reach r, Stretch trips) {
  return (Stretch){ceil_div(r.slope * trips.begin + r.low, r.divisor),
                   floor_div(r.slope * (trips.end - 1) + r.high, r.divisor) + 1};
}

Stretch trips_touching(Reach r, Stretch rows) {
  return (Stretch){ceil_div(r.divisor * rows.begin - r.high, r.slope),
                   floor_div(r.divisor * (rows.end - 1) - r.low, r.slope) + 1};
}

Stretch stretch_hull(Stretch x, Stretch y) {
  return (Stretch){min64(x.begin, y.begin), max64(x.end, y.end)};
}

bool stretch_holds(Stretch outer, Stretch inner) {
  return outer.begin <= inner.begin && inner.end <= outer.end;
}
