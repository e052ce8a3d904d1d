// Typical values: of parameters, of trip counts, of the sizes of arrays and of the time things
// take. Times are in cycles of one core, and describe no CPU in particular.
#pragma once

#include "cost/scenario.h"

// With each of the iterators around the last statement of `path` halfway through its range. NaN if
// it depends on data.
double estimate(const Scenario *sc, StmtList path, Expr *e);
// Of the last statement of the path. At least 1.
double estimate_trips(const Scenario *sc, StmtList path);
double loop_typical_trips(const Scenario *sc, Stmt *loop);
// Whether that rests on hints and constants alone.
bool trips_are_known(const Scenario *sc, Stmt *loop);
// How often the statement runs in a call.
double estimate_executions(const Scenario *sc, int id);
// The distance between neighbours along each dimension, in elements.
double *estimate_strides(const Scenario *sc, Var *var);
// The bytes of a variable, or with null of all variables, that one run of the statement touches.
double estimate_footprint(const Scenario *sc, Stmt *s, Var *var);

// What one instruction of the operator costs, on a full vector or on a scalar.
double op_cycles(Expr *e, bool on_vectors);
// Of the arithmetic in an expression, not counting subscripts.
double expr_cycles(Expr *e, bool on_vectors);
// One run of the statement as it is marked now, on one thread, with its data in cache.
double estimate_cycles(const Scenario *sc, Stmt *s);
