// Presburger formulas without quantifiers, over integer unknowns called columns. All are immutable.
#pragma once

#include "ast/expr.h"

typedef struct Column Column;
typedef LIST(Column *) ColumnList;
typedef const struct Formula Formula;
typedef LIST(Formula *) FormulaList;

typedef struct {
  Column *column;
  int64_t coefficient;
} AffineTerm;

// constant + the sum of the terms, which are in the order of their columns' IDs.
typedef struct {
  LIST(AffineTerm) terms;
  int64_t constant;
  bool overflowed;
} Affine;

typedef enum {
  COLUMN_FREE,      // a parameter, an iterator, a subscript of some cell
  COLUMN_OPAQUE,    // the value of an expression about which little is known
  COLUMN_QUOTIENT,  // floor(x / y), where y >= 0
  COLUMN_REMAINDER, // of that, where y is not a constant
  COLUMN_PRODUCT,   // x * y
  COLUMN_MIN,
  COLUMN_MAX,
  COLUMN_CHOICE // cond ? x : y
} ColumnKind;

// Depths are those of links (see survey.h). UNSTABLE is deeper than any.
enum { NO_DOUBT = -1, UNSTABLE = INT32_MAX };

struct Column {
  ColumnKind kind;
  int id;
  Expr *expr; // if free or opaque; null for a count of trips or a subscript
  Affine x, y;
  Formula *cond;
  // Both hold whatever values the other columns have. The lemma is seldom needed. Either may be
  // null.
  Formula *definition, *lemma;
  int depth; // it keeps its value throughout the link at this depth
  int doubt; // likewise for all that is not modelled exactly in it
  const struct Frame *owner;
  int slot;             // for whoever is listing columns; see formula_columns
  struct Column *older; // with the same hash
};

typedef enum {
  FORMULA_TRUE,
  FORMULA_FALSE,
  FORMULA_GE,
  FORMULA_EQ,
  FORMULA_AND,
  FORMULA_OR
} FormulaKind;

struct Formula {
  FormulaKind kind;
  Affine affine; // compared with 0
  Formula *left, *right;
  int doubt; // the greatest of its columns'
};

Affine affine_constant(int64_t value);
Affine affine_column(Arena *a, Column *column);
// x + factor * y.
Affine affine_combine(Arena *a, Affine x, int64_t factor, Affine y);
Affine affine_add(Arena *a, Affine x, Affine y);
Affine affine_sub(Arena *a, Affine x, Affine y);
Affine affine_scale(Arena *a, Affine x, int64_t factor);
Affine affine_offset(Affine x, int64_t addend);
bool affine_equal(Affine x, Affine y);
uint64_t affine_hash(Affine x);
// Of the coefficients; 0 for a constant.
int64_t affine_gcd(Affine x);
int affine_doubt(Affine x);
// The column of greatest depth; null for a constant.
Column *affine_deepest(Affine x);

Formula *formula_bool(bool value);
// x <= y, x < y, x == y and x != y.
Formula *formula_le(Arena *a, Affine x, Affine y);
Formula *formula_lt(Arena *a, Affine x, Affine y);
Formula *formula_eq(Arena *a, Affine x, Affine y);
Formula *formula_ne(Arena *a, Affine x, Affine y);
Formula *formula_between(Arena *a, Affine low, Affine x, Affine high); // both included
Formula *formula_and(Arena *a, Formula *x, Formula *y);
Formula *formula_or(Arena *a, Formula *x, Formula *y);
Formula *formula_not(Arena *a, Formula *x);
// The operands of a tree of ANDs or of ORs, from left to right.
void formula_operands(Arena *a, Formula *f, FormulaKind kind, FormulaList *out);

// Adds the columns that the list lacks, and sets their slots to their positions. Slots are valid
// until another list is made.
void affine_columns(Arena *a, Affine x, ColumnList *list);
void formula_columns(Arena *a, Formula *f, ColumnList *list);
void column_list_add(Arena *a, Column *column, ColumnList *list);
