// A contraction: a nest that sums, into each cell of a result, terms made of two kinds of factor.
// One kind does not change along the result's columns, and the other not along its rows. Matrix
// products and convolutions are such nests, and so are tables of distances.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"

typedef enum { ROWS, COLUMNS, SIDES } Side;

// A largest part of the term that only one side's loops change.
typedef struct {
  Side side;
  Expr *value;
  Var *symbol; // that stands for it in the term
  // The loop of the sum along which it lies in memory, or null if it lies along another.
  Stmt *runs_along;
} Factor;

typedef struct {
  StmtList outer;                     // all loops but those of the sum, outermost first
  StmtList batch, sides[SIDES], sums; // each loop is in one of these
  StmtList before, after;             // the sum, for one cell
  Stmt *update;
  Expr *term;
  LIST(Factor) factors;
  // The columns of all rows together, where a row has only some of them, as in a triangle.
  Stmt *widest;
  const char *obstacle; // why the nest is not one; else null
} Contraction;

// Dependences are left to the caller.
Contraction read_contraction(Arena *a, Facts *known, Stmt *nest);
// The loops of the sum that a step runs along: the longest, and with it the short ones inside, if a
// factor lies along those.
StmtList loops_of_a_step(Arena *a, Facts *known, const Contraction *c);
// The term with other values for its factors.
Expr *term_of(Arena *a, const Contraction *c, ExprList factors);
