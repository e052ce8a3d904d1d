// Follows the scalar locals of a loop through one trip, as expressions.
#pragma once

#include "ast/func.h"

typedef struct {
  Arena *arena;
  Stmt *loop;
  VarList written; // all that the loop writes
  // For each of those, null if it is unknown, as an array always is. A value uses only the loop's
  // iterator and what the loop leaves alone, and evaluates nothing that the trip has not.
  ExprList values;
} ScalarValues;

// At the start of a trip, with nothing known.
ScalarValues scalar_values_new(Arena *a, Stmt *loop);
// Null for a variable that the loop does not write.
Expr **scalar_value(const ScalarValues *state, Var *var);
// The value of `e` at the point that has been reached; null if it is unknown.
Expr *scalar_values_expand(const ScalarValues *state, Expr *e);
// Passes over statements, and returns them with the integers that are known put in.
StmtList scalar_values_run(ScalarValues *state, StmtList list);

// Whether arithmetic in this type can be done on FT_I64, as C forbids overflow or it is the same.
bool is_counter_type(Type type);
// A number as a value of such a type.
Expr *counter_value(Arena *a, Type type, Expr *number);
