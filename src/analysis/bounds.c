// Simplifies formulas and reads bounds off them, by asking the solver about each part.
#include "analysis/projection.h"

#include <stdlib.h>

// Beyond this many operands, a connective is left as it is. And the depth of interval arithmetic.
enum { MAX_SIMPLIFIED = 48, MAX_INTERVAL_DEPTH = 12 };

// An operand matters only where the others do not decide.
Formula *formula_simplify(Model *m, Formula *known, Formula *f) {
  Arena *a = m->arena;
  if (f->kind == FORMULA_TRUE || model_implies(m, known, f))
    return formula_bool(true);
  if (!model_may_hold(m, formula_and(a, known, f)))
    return formula_bool(false);
  FormulaList parts = {0};
  bool is_and = f->kind == FORMULA_AND;
  if (f->left)
    formula_operands(a, f, f->kind, &parts);
  if (!f->left || parts.count > MAX_SIMPLIFIED)
    return f;
  Formula *result = formula_bool(is_and);
  for (int i = parts.count - 1; i >= 0; i--) {
    Formula *context = known;
    for (int j = 0; j < parts.count; j++)
      if (j != i)
        context = formula_and(a, context, is_and ? parts.at[j] : formula_not(a, parts.at[j]));
    parts.at[i] = formula_simplify(m, context, parts.at[i]);
  }
  EACH (part, parts)
    result = is_and ? formula_and(a, result, part) : formula_or(a, result, part);
  return result;
}

static bool beats(Model *m, Formula *known, ColumnKind kind, Affine x, Affine y) {
  Formula *claim = kind == COLUMN_MIN ? formula_le(m->arena, x, y) : formula_le(m->arena, y, x);
  return claim->kind != FORMULA_FALSE && model_implies(m, known, claim);
}

Affine extremum_of(Model *m, Formula *known, ColumnKind kind, AffineList values) {
  AffineList best = {0};
  EACH (value, values) {
    bool is_beaten = false;
    for (int i = 0; i < best.count && !is_beaten; i++)
      is_beaten = beats(m, known, kind, best.at[i], value);
    if (is_beaten)
      continue;
    int kept = 0;
    EACH (other, best)
      if (!beats(m, known, kind, value, other))
        best.at[kept++] = other;
    best.count = kept;
    PUSH(m->arena, best, value);
  }
  Affine result = best.at[0];
  EACH (value, SLICE(best, 1, best.count))
    result = model_extremum(m, kind, result, value);
  return result;
}

// The bounds on one side of a column that a conjunction states.
static AffineList stated_bounds(Model *m, Formula *conjunction, Column *column, int sign) {
  Arena *a = m->arena;
  FormulaList atoms = {0};
  AffineList bounds = {0};
  formula_operands(a, conjunction, FORMULA_AND, &atoms);
  EACH (atom, atoms) {
    EACH (term, atom->affine.terms) {
      bool faces = (term.coefficient < 0) == (sign > 0);
      if (term.column != column || (!faces && atom->kind != FORMULA_EQ))
        continue;
      Affine rest = affine_combine(a, atom->affine, -term.coefficient, affine_column(a, column));
      int64_t divisor = llabs(term.coefficient);
      rest = affine_scale(a, rest, term.coefficient < 0 ? 1 : -1);
      PUSH(a, bounds,
           model_quotient(m, affine_offset(rest, sign > 0 ? 0 : divisor - 1),
                          affine_constant(divisor)));
    }
  }
  return bounds;
}

static ColumnKind tightest(int sign) {
  return sign > 0 ? COLUMN_MIN : COLUMN_MAX;
}

Bound shadow_bound(Model *m, Formula *known, Formula *shadow, Column *column, int sign) {
  Arena *a = m->arena;
  FormulaList pieces = {0};
  AffineList values = {0}, parts = {0};
  formula_operands(a, shadow, FORMULA_OR, &pieces);
  EACH (piece, pieces) {
    if (pieces.count > 1 && !model_may_hold(m, formula_and(a, known, piece)))
      continue;
    AffineList stated = stated_bounds(m, piece, column, sign);
    if (!stated.count)
      return (Bound){0};
    APPEND(a, parts, stated);
    PUSH(a, values, extremum_of(m, known, tightest(sign), stated));
  }
  if (!values.count)
    return (Bound){0};
  // A piece that exists only for some parameters may state a loose bound, and another a better one.
  AffineList valid = {0};
  Affine x = affine_column(a, column);
  Formula *inside = formula_and(a, known, shadow);
  for (int i = 0; i < parts.count && values.count > 1 && parts.count <= MAX_SIMPLIFIED; i++)
    if (beats(m, inside, tightest(-sign), parts.at[i], x))
      PUSH(a, valid, parts.at[i]);
  PUSH(a, valid, extremum_of(m, known, tightest(-sign), values));
  return (Bound){true, extremum_of(m, known, tightest(sign), valid), parts};
}

typedef struct {
  Model *model;
  Formula *known;
  int depth;
} Intervals;

static Bound sum_bound(Intervals in, Affine x, int sign);

// The extremum of the bounds that exist; if it is the looser kind, they all must.
static Bound combined(Intervals in, ColumnKind kind, const Bound *bounds, int count, int sign) {
  AffineList values = {0};
  for (int i = 0; i < count; i++)
    if (bounds[i].exists)
      PUSH(in.model->arena, values, bounds[i].value);
  if (!values.count || (values.count < count && kind != tightest(sign)))
    return (Bound){0};
  return (Bound){true, extremum_of(in.model, in.known, kind, values)};
}

static Bound stated_bound(Intervals in, Formula *statement, Column *column, int sign) {
  AffineList stated =
      statement ? stated_bounds(in.model, statement, column, sign) : (AffineList){0};
  Bound *bounds = NEW_ARRAY(in.model->arena, Bound, stated.count);
  for (int i = 0; i < stated.count; i++) {
    Column *deepest = affine_deepest(stated.at[i]);
    if (!deepest || deepest->depth < column->depth)
      bounds[i] = sum_bound(in, stated.at[i], sign);
  }
  return combined(in, tightest(sign), bounds, stated.count, sign);
}

static Bound product_bound(Intervals in, const Column *column, int sign) {
  Bound xs[] = {sum_bound(in, column->x, -1), sum_bound(in, column->x, 1)};
  Bound ys[] = {sum_bound(in, column->y, -1), sum_bound(in, column->y, 1)};
  Bound corners[4] = {0};
  for (int i = 0; i < 4; i++) {
    if (!xs[i / 2].exists || !ys[i % 2].exists)
      return (Bound){0};
    corners[i] = (Bound){true, model_product(in.model, xs[i / 2].value, ys[i % 2].value)};
  }
  return combined(in, tightest(-sign), corners, 4, sign);
}

static Bound quotient_bound(Intervals in, const Column *column, int sign) {
  Bound x = sum_bound(in, column->x, sign);
  // By a divisor that does not vary, a quotient grows with its dividend.
  if (x.exists &&
      (!column->y.terms.count || column_is_invariant(in.model, affine_deepest(column->y))))
    return (Bound){true, model_quotient(in.model, x.value, column->y)};
  return combined(in, tightest(-sign), (Bound[]){x, {true}}, 2, sign);
}

static const Column *lone_quotient(Affine x, int64_t coefficient) {
  bool is_lone = x.terms.count == 1 && !x.constant && x.terms.at[0].coefficient == coefficient;
  return is_lone && x.terms.at[0].column->kind == COLUMN_QUOTIENT ? x.terms.at[0].column : NULL;
}

// C's division is modelled as `x >= 0 ? x / y : -(-x / y)`, which grows with x as a whole.
static Bound truncation_bound(Intervals in, const Column *choice, int sign) {
  Model *m = in.model;
  Arena *a = m->arena;
  const Column *up = lone_quotient(choice->x, 1), *down = lone_quotient(choice->y, -1);
  if (!up || !down || !affine_equal(up->y, down->y) ||
      !affine_equal(up->x, affine_scale(a, down->x, -1)) || choice->cond->kind != FORMULA_GE ||
      !affine_equal(choice->cond->affine, up->x) ||
      (up->y.terms.count && !column_is_invariant(m, affine_deepest(up->y))))
    return (Bound){0};
  Bound x = sum_bound(in, up->x, sign);
  if (!x.exists)
    return x;
  Affine if_negative = affine_scale(a, model_quotient(m, affine_scale(a, x.value, -1), up->y), -1);
  return (Bound){true, model_choice(m, formula_le(a, affine_constant(0), x.value),
                                    model_quotient(m, x.value, up->y), if_negative)};
}

static Bound choice_bound(Intervals in, const Column *column, int sign) {
  Bound truncated = truncation_bound(in, column, sign);
  if (truncated.exists)
    return truncated;
  Bound sides[] = {sum_bound(in, column->x, sign), sum_bound(in, column->y, sign)};
  ColumnList deciders = {0};
  formula_columns(in.model->arena, column->cond, &deciders);
  bool is_fixed = sides[0].exists && sides[1].exists;
  EACH (decider, deciders)
    is_fixed &= column_is_invariant(in.model, decider);
  if (is_fixed)
    return (Bound){true, model_choice(in.model, column->cond, sides[0].value, sides[1].value)};
  return combined(in, tightest(-sign), sides, 2, sign);
}

static Bound column_bound(Intervals in, Column *column, int sign) {
  switch (column->kind) {
  case COLUMN_FREE:
    return stated_bound(in, column->owner ? column->owner->own : NULL, column, sign);
  case COLUMN_OPAQUE: return stated_bound(in, column->definition, column, sign);
  case COLUMN_PRODUCT: return product_bound(in, column, sign);
  case COLUMN_QUOTIENT: return quotient_bound(in, column, sign);
  case COLUMN_REMAINDER:
    return sign < 0 ? (Bound){true} : sum_bound(in, affine_offset(column->y, -1), 1);
  case COLUMN_CHOICE: return choice_bound(in, column, sign);
  default: {
    Bound operands[] = {sum_bound(in, column->x, sign), sum_bound(in, column->y, sign)};
    return combined(in, column->kind, operands, 2, sign);
  }
  }
}

static Bound sum_bound(Intervals in, Affine x, int sign) {
  Arena *a = in.model->arena;
  Affine sum = affine_constant(x.constant);
  in.depth++;
  EACH (term, x.terms) {
    Bound bound = {true, affine_column(a, term.column)};
    if (!column_is_invariant(in.model, term.column))
      bound = in.depth > MAX_INTERVAL_DEPTH
                  ? (Bound){0}
                  : column_bound(in, term.column, term.coefficient > 0 ? sign : -sign);
    if (!bound.exists)
      return bound;
    sum = affine_combine(a, sum, term.coefficient, bound.value);
  }
  return (Bound){!sum.overflowed && !x.overflowed, sum};
}

Bound interval_bound(Model *m, Formula *known, Affine x, int sign) {
  return sum_bound((Intervals){m, known}, x, sign);
}
