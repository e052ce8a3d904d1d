// Quick reasoning about integer expressions, without a solver. All of it is sound and none of it is
// complete. Floating-point arithmetic is only ever folded, never regrouped.
#pragma once

#include "ast/stmt.h"

// constant + the sum of coefficient * atom, where an atom is any other FT_I64 expression: a symbol,
// a load, a quotient, a product of two non-constants. No coefficient is 0.
typedef struct {
  Expr *atom;
  int64_t coefficient;
} Term;

typedef struct {
  LIST(Term) terms;
  int64_t constant;
} Linear;

Linear linear_of(Arena *a, Expr *e);
Expr *linear_expr(Arena *a, Linear form);
// Changes the terms in place. False, and the form is spoiled, if a coefficient overflows.
bool linear_add_term(Arena *a, Linear *form, Expr *atom, int64_t coefficient);
// Whether e is coefficient * symbol + rest, where rest does not use the symbol. `rest` may be null.
bool expr_is_linear_in(Arena *a, Expr *e, Var *symbol, int64_t *coefficient, Expr **rest);

// What is known at some point of a program, as an immutable chain. Null knows nothing. Nothing is
// learned about values in memory, since they may change.
typedef const struct Facts Facts;

Facts *facts_assume(Arena *a, Facts *known, Expr *cond);
Facts *facts_in_loop(Arena *a, Facts *known, Stmt *loop);
// What holds in the body or the orelse of a statement, and for the rest of its list.
Facts *facts_inside(Arena *a, Facts *known, Stmt *s, bool in_orelse);
Facts *facts_after(Arena *a, Facts *known, Stmt *s);
// What holds just before the last statement of a path from stmt_path.
Facts *facts_at(Arena *a, StmtList path);
bool facts_prove(Arena *a, Facts *known, Expr *cond);
typedef enum { TRUTH_FALSE = -1, TRUTH_UNKNOWN, TRUTH_TRUE } Truth;
Truth facts_decide(Arena *a, Facts *known, Expr *cond);

// Constant bounds of an FT_I64 expression; INT64_MIN and INT64_MAX where none was found.
typedef struct {
  int64_t low, high;
} Interval;
Interval expr_interval(Arena *a, Facts *known, Expr *e);
// The most trips that a loop can make, or INT64_MAX.
int64_t loop_max_trips(Arena *a, Facts *known, Stmt *loop);

// Folds constants, collects like terms, and resolves the divisions, remainders, minima, maxima and
// comparisons that the facts decide.
Expr *simplify_expr(Arena *a, Facts *known, Expr *e);
// Simplifies every expression, with the facts at its place. Every statement stays.
StmtList simplify_exprs_in(Arena *a, Facts *known, StmtList list);
// Also drops branches and loops that never run, and opens unmarked loops that run once.
StmtList simplify_stmts(Arena *a, Facts *known, StmtList list);
