// Affine forms and formulas. The constructors decide whatever needs no search.
#include "analysis/formula.h"

#include "support/map.h"
#include "support/number.h"

Affine affine_constant(int64_t value) {
  return (Affine){.constant = value};
}

Affine affine_column(Arena *a, Column *column) {
  return (Affine){{MAKE(a, AffineTerm, column, 1), 1}};
}

// x + factor * y. INT64_MIN counts as an overflow, so that every result can be negated.
static int64_t combine(int64_t x, int64_t factor, int64_t y, bool *overflowed) {
  int64_t result;
  if (!__builtin_mul_overflow(factor, y, &result) && !__builtin_add_overflow(x, result, &result) &&
      result != INT64_MIN)
    return result;
  *overflowed = true;
  return 1;
}

Affine affine_combine(Arena *a, Affine x, int64_t factor, Affine y) {
  Affine sum = {x.terms, .overflowed = x.overflowed || y.overflowed};
  sum.constant = combine(x.constant, factor, y.constant, &sum.overflowed);
  if (!y.terms.count || !factor)
    return sum;
  sum.terms.at = NEW_ARRAY(a, AffineTerm, x.terms.count + y.terms.count);
  sum.terms.count = 0;
  for (int i = 0, j = 0; i < x.terms.count || j < y.terms.count;) {
    int left = i < x.terms.count ? x.terms.at[i].column->id : INT32_MAX;
    int right = j < y.terms.count ? y.terms.at[j].column->id : INT32_MAX;
    AffineTerm term = left <= right ? x.terms.at[i++] : (AffineTerm){y.terms.at[j].column, 0};
    if (right <= left)
      term.coefficient =
          combine(term.coefficient, factor, y.terms.at[j++].coefficient, &sum.overflowed);
    if (term.coefficient)
      sum.terms.at[sum.terms.count++] = term;
  }
  return sum;
}

Affine affine_add(Arena *a, Affine x, Affine y) {
  return affine_combine(a, x, 1, y);
}

Affine affine_sub(Arena *a, Affine x, Affine y) {
  return affine_combine(a, x, -1, y);
}

Affine affine_scale(Arena *a, Affine x, int64_t factor) {
  return affine_combine(a, affine_constant(0), factor, x);
}

Affine affine_offset(Affine x, int64_t addend) {
  x.constant = combine(x.constant, 1, addend, &x.overflowed);
  return x;
}

bool affine_equal(Affine x, Affine y) {
  if (x.constant != y.constant || x.terms.count != y.terms.count || x.overflowed || y.overflowed)
    return false;
  for (int i = 0; i < x.terms.count; i++)
    if (x.terms.at[i].column != y.terms.at[i].column ||
        x.terms.at[i].coefficient != y.terms.at[i].coefficient)
      return false;
  return true;
}

uint64_t affine_hash(Affine x) {
  uint64_t hash = (uint64_t)x.constant;
  EACH (term, x.terms)
    hash = hash_mix(hash_mix(hash, term.column->id), term.coefficient);
  return hash;
}

int64_t affine_gcd(Affine x) {
  int64_t divisor = 0;
  for (int i = 0; i < x.terms.count && divisor != 1; i++)
    divisor = gcd64(x.terms.at[i].coefficient, divisor);
  return divisor;
}

int affine_doubt(Affine x) {
  int doubt = x.overflowed ? UNSTABLE : NO_DOUBT;
  EACH (term, x.terms)
    doubt = max64(doubt, term.column->doubt);
  return doubt;
}

Column *affine_deepest(Affine x) {
  Column *deepest = NULL;
  EACH (term, x.terms)
    if (!deepest || term.column->depth > deepest->depth)
      deepest = term.column;
  return deepest;
}

Formula *formula_bool(bool value) {
  static const struct Formula truth = {FORMULA_TRUE, .doubt = NO_DOUBT};
  static const struct Formula falsehood = {FORMULA_FALSE, .doubt = NO_DOUBT};
  return value ? &truth : &falsehood;
}

static Formula *atom(Arena *a, FormulaKind kind, Affine x) {
  if (!x.overflowed && !x.terms.count)
    return formula_bool(kind == FORMULA_EQ ? x.constant == 0 : x.constant >= 0);
  if (!x.overflowed && kind == FORMULA_EQ && x.constant % affine_gcd(x))
    return formula_bool(false);
  return MAKE(a, struct Formula, kind, x, .doubt = affine_doubt(x));
}

Formula *formula_le(Arena *a, Affine x, Affine y) {
  return atom(a, FORMULA_GE, affine_sub(a, y, x));
}

Formula *formula_lt(Arena *a, Affine x, Affine y) {
  return formula_le(a, affine_offset(x, 1), y);
}

Formula *formula_eq(Arena *a, Affine x, Affine y) {
  return atom(a, FORMULA_EQ, affine_sub(a, x, y));
}

Formula *formula_ne(Arena *a, Affine x, Affine y) {
  return formula_or(a, formula_lt(a, x, y), formula_lt(a, y, x));
}

Formula *formula_between(Arena *a, Affine low, Affine x, Affine high) {
  return formula_and(a, formula_le(a, low, x), formula_le(a, x, high));
}

static Formula *connect(Arena *a, FormulaKind kind, Formula *x, Formula *y) {
  FormulaKind neutral = kind == FORMULA_AND ? FORMULA_TRUE : FORMULA_FALSE;
  FormulaKind absorbing = kind == FORMULA_AND ? FORMULA_FALSE : FORMULA_TRUE;
  if (x == y || y->kind == neutral || x->kind == absorbing)
    return x;
  if (x->kind == neutral || y->kind == absorbing)
    return y;
  return MAKE(a, struct Formula, kind, .left = x, .right = y, .doubt = max64(x->doubt, y->doubt));
}

Formula *formula_and(Arena *a, Formula *x, Formula *y) {
  return connect(a, FORMULA_AND, x, y);
}

Formula *formula_or(Arena *a, Formula *x, Formula *y) {
  return connect(a, FORMULA_OR, x, y);
}

Formula *formula_not(Arena *a, Formula *x) {
  switch (x->kind) {
  case FORMULA_GE: return formula_lt(a, x->affine, affine_constant(0));
  case FORMULA_EQ: return formula_ne(a, x->affine, affine_constant(0));
  case FORMULA_AND: return formula_or(a, formula_not(a, x->left), formula_not(a, x->right));
  case FORMULA_OR: return formula_and(a, formula_not(a, x->left), formula_not(a, x->right));
  default: return formula_bool(x->kind == FORMULA_FALSE);
  }
}

// Long chains lean to the left, so that side is followed by a loop.
void formula_operands(Arena *a, Formula *f, FormulaKind kind, FormulaList *out) {
  FormulaList rights = {0};
  for (; f->kind == kind; f = f->left)
    PUSH(a, rights, f->right);
  PUSH(a, *out, f);
  for (int i = rights.count - 1; i >= 0; i--)
    formula_operands(a, rights.at[i], kind, out);
}

void column_list_add(Arena *a, Column *column, ColumnList *list) {
  if (column->slot < list->count && list->at[column->slot] == column)
    return;
  column->slot = list->count;
  PUSH(a, *list, column);
}

void affine_columns(Arena *a, Affine x, ColumnList *list) {
  EACH (term, x.terms)
    column_list_add(a, term.column, list);
}

void formula_columns(Arena *a, Formula *f, ColumnList *list) {
  for (; f; f = f->left) {
    affine_columns(a, f->affine, list);
    formula_columns(a, f->right, list);
  }
}
