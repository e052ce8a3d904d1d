// Quick reasoning about the bounds of loops, for steps that move or rebuild them.
#pragma once

#include "arith/bound.h"

// The expressions of which `e` is the least, with sums distributed over minima.
ExprList least_of(Arena *a, Expr *e);
// Whether it may be evaluated outside its guards. Unlike expr_is_speculable, allows scalar locals.
bool expr_is_harmless(Arena *a, Expr *e);
bool bounds_are_harmless(Arena *a, Stmt *loop);
bool bounds_use(Stmt *loop, Var *var);
// Whether the list writes what the loop's bounds read.
bool stmts_change_bounds(StmtList list, Stmt *loop);

// Whether `value` comes before `limit`, in the loop's direction; and the sooner or later of two.
Expr *loop_precedes(Arena *a, Stmt *loop, Expr *value, Expr *limit);
Expr *loop_sooner(Arena *a, Stmt *loop, Expr *x, Expr *y);
Expr *loop_later(Arena *a, Stmt *loop, Expr *x, Expr *y);
Expr *loop_makes_a_trip(Arena *a, Stmt *loop);
// The number of the current trip, from 0; and a value that grows from each trip to the next.
Expr *loop_trip_number(Arena *a, Stmt *loop);
Expr *loop_time(Arena *a, Stmt *loop);
Stmt *loop_with_bounds(Arena *a, Stmt *loop, Expr *begin, Expr *end);
// The loop with a new iterator, whose name is given.
Stmt *loop_renamed(Arena *a, Stmt *loop, const char *name);
// The loop's body with `value` for its iterator, and like terms collected in the subscripts.
StmtList loop_body_at(Arena *a, Stmt *loop, Expr *value);
// The same trips, counted from 0 in steps of 1. The body must leave the start as it is.
Stmt *loop_counting_trips(Arena *a, Stmt *loop);

// The body under a hidden <If>, unless the condition is null or true.
StmtList stmts_guarded(Tags *tags, Tag *near, Expr *cond, StmtList body);
