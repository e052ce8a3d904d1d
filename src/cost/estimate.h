// Typical values: of expressions, of trip counts and of the shapes of arrays.
#pragma once

#include "cost/scenario.h"

// One trip of some nested loops: a value for each iterator, NaN if it depends on data.
typedef struct {
  const Scenario *sc;
  bool is_typical; // a remainder is then half of its divisor
  int count;
  Var *iterators[MAX_STMT_DEPTH];
  double values[MAX_STMT_DEPTH];
} TripValues;

void trip_start(TripValues *trip, const Scenario *sc); // outside all loops
void trip_enter(TripValues *trip, Var *iterator, double value);
// With each loop of the path halfway through its range.
void trip_halfway(TripValues *trip, const Scenario *sc, StmtList path);
// NaN if `e` is null or depends on data.
double trip_value(const TripValues *trip, Expr *e);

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
// Infinite where one is not known.
double *estimate_extents(const Scenario *sc, Var *var);
