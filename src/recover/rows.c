// The subscripts of a written buffer must stay within their rows, or the entry runs the unscheduled
// loops. These are the common ways in which a kernel does not keep to one shape.
#include "arith/digits.h"
#include "ast/rewrite.h"
#include "recover/flat_buffer.h"

// The largest value of a subscript, roughly: each iterator is at its limit.
static Polynomial reach_of(Recovery *r, const Use *use, int d) {
  Expr *e = use->index.at[d];
  for (int i = use->limits.count - 1; i >= 0; i--) {
    Expr *limit = use->limits.at[i];
    bool is_upper = expr_is_op(limit, FT_OP_LT) || expr_is_op(limit, FT_OP_LE);
    if (is_upper && limit->args.at[0]->kind == EXPR_SYMBOL && limit->args.at[0]->type == FT_I64 &&
        limit->args.at[0]->var->kind == VAR_ITERATOR)
      e = expr_substitute(r->arena, e, limit->args.at[0]->var, limit->args.at[1]);
  }
  return polynomial_of(r->arena, e);
}

static void add_sizes(Arena *a, Polynomial p, ExprList *sizes) {
  EACH (term, p)
    EACH (factor, term.factors) {
      if (!expr_is_op(factor, FT_OP_MIN) && !expr_is_op(factor, FT_OP_MAX))
        PUSH(a, *sizes, factor);
      else
        EACH (operand, factor->args)
          add_sizes(a, polynomial_of(a, operand), sizes);
    }
}

static bool names_a_row(Recovery *r, const Use *use, int d) {
  return !is_invariant(r->invariants, use->index.at[d - 1]);
}

// `c[j]` may be the first row or the whole array. It is taken for the row if it reaches as far as
// the columns of other uses do. Either guess keeps the address; a wrong one costs speed.
static bool crosses_rows(Recovery *r, const Use *use, int d, Expr *extent) {
  Arena *a = r->arena;
  if (names_a_row(r, use, d) ||
      facts_prove(a, use->facts, expr_compare(a, FT_OP_LT, use->index.at[d], extent)))
    return false;
  Polynomial reach = reach_of(r, use, d), room = polynomial_of(a, extent);
  ExprList sizes = {0}, usual = {0};
  add_sizes(a, reach, &sizes);
  add_sizes(a, room, &usual);
  EACH (other, r->uses)
    if (names_a_row(r, &other, d) && !expr_is_op(other.index.at[d], FT_OP_REM))
      add_sizes(a, reach_of(r, &other, d), &usual);
  EACH (size, sizes) {
    bool is_usual = false;
    EACH (known, usual)
      is_usual |= expr_equal(size, known);
    if (!is_usual)
      return true;
  }
  return polynomial_degree(reach) > polynomial_degree(room);
}

// Left as it is, such a use would fail the entry's test in every call. Its rows may cross the next
// dimension in turn, so where that holds no whole number of them, they are given up.
static void cut_crossing_uses(Recovery *r) {
  Arena *a = r->arena;
  for (int d = r->strides.count; d > 0; d--) {
    Expr *extent = exact_extent(r, d);
    for (int i = 0; extent && i < r->uses.count; i++) {
      Expr **index = r->uses.at[i].index.at;
      if (!crosses_rows(r, &r->uses.at[i], d, extent))
        continue;
      if (d > 1 && !exact_extent(r, d - 1)) {
        r->strides.count = d - 1;
        divide_uses(r);
        cut_crossing_uses(r);
        return;
      }
      cut_into_digits(a, expr_add(a, expr_mul(a, index[d - 1], extent), index[d]),
                      invariant_at_entry(a, extent), &index[d - 1], &index[d]);
    }
  }
}

// In `y[start[b] + i*n + j]` the columns fill a row already, so the rows lie wherever the data
// says.
static bool rows_are_displaced(Recovery *r) {
  int d = r->strides.count;
  EACH (use, r->uses) {
    if (!d || !names_a_row(r, &use, d))
      continue;
    Polynomial excess = reach_of(r, &use, d);
    if (!polynomial_divide(r->arena, &excess, r->strides.at[d - 1]).count)
      continue;
    EACH (term, excess)
      if (term.coefficient > 0 && factors_of(r, term, false).count)
        return true;
  }
  return false;
}

static bool are_used_together(Recovery *r, int outer, int inner) {
  EACH (use, r->uses)
    if (names_a_row(r, &use, outer + 1) && names_a_row(r, &use, inner + 1))
      return true;
  return false;
}

// A workspace may hold an array of one shape, and later one of another. The first shape is kept.
static void drop_rival_strides(Recovery *r) {
  for (int d = r->strides.count - 1; d > 0; d--) {
    if (exact_extent(r, d) || are_used_together(r, d - 1, d))
      continue;
    for (r->strides.count--; d < r->strides.count; d++)
      r->strides.at[d] = r->strides.at[d + 1];
    divide_uses(r);
    d = r->strides.count;
  }
}

// A product under a cast cannot be multiplied out, so whole rows would be left in the columns.
static bool hides_a_stride(Polynomial flat) {
  EACH (term, flat)
    EACH (factor, term.factors) {
      Expr *inner = factor;
      while (expr_is_op(inner, FT_OP_CAST))
        inner = inner->args.at[0];
      if (inner != factor && term.factors.count == 1 && expr_is_op(inner, FT_OP_MUL))
        return true;
    }
  return false;
}

bool fit_uses_to_rows(Recovery *r) {
  EACH (use, r->uses)
    if (hides_a_stride(use.flat))
      return false;
  if (rows_are_displaced(r))
    return false;
  drop_rival_strides(r);
  cut_crossing_uses(r);
  return true;
}
