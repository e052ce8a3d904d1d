// Dependences: pairs of accesses to one cell, at least one a write, whose order a step must keep.
//
// Every read counts, wherever it stands. A local has no dependence across entries to its scope, and
// different variables never share a cell, which the entry test sees to. Impure calls are ordered
// among themselves and with assertions, an assertion comes before the rest of its list, and a jump
// keeps its place among all that it may skip; such a dependence has no variable. Marks are ignored:
// "earlier" is the order of the serial program.
//
// In this folder, a statement that is passed in must be in `func`, which is searched by ID, and
// results live in the arena given. A query that exhausts the solver's budget gets the safe answer.
#pragma once

#include "ast/func.h"

// Which dependences a query is about, by the times that it gives their two ends.
typedef enum {
  TIMES_ANY,
  TIMES_DIFFER,  // parallelize: [i]
  TIMES_REVERSED // the sink's is lexicographically less. reorder: [j, i]; fuse: [k0] and [k1]
} TimeTest;

typedef struct {
  Func *func;
  // Both ends lie in one execution of this statement; null for the whole kernel. If it is a loop,
  // they may lie in different trips, unless `one_trip` is set.
  Stmt *within;
  bool one_trip;
  // Subtrees, inside `within`, that hold the earlier and the later end. Empty for all of `within`.
  // So fission asks for any dependence from the second half to the first.
  StmtList sources, sinks;
  TimeTest test;
  // Over the iterators around each end. An empty `sink_time` stands for `source_time`. Where an end
  // is outside a loop that its time names, as are that loop's bounds, the iterator is unknown.
  ExprList source_time, sink_time;
  Var *only; // null for every variable, and for effects
  VarList ignored;
  // Leaves out pairs of <ReduceTo>s with one operator that commute under `fp`.
  bool ignore_reductions;
  unsigned fp;
  bool is_hurried; // the solver gets a small part of its budget
} DependenceQuery;

typedef enum {
  DEPENDENCE_FLOW,
  DEPENDENCE_ANTI,
  DEPENDENCE_OUTPUT,
  DEPENDENCE_EFFECT
} DependenceKind;

typedef struct {
  Stmt *stmt;
  Var *var; // null for a call, an assertion or a jump
  ExprList index;
  bool reads, writes; // both for the target of a <ReduceTo>
  VarList iterators;  // of all the <For>s around it, outermost first
  int64_t *iteration; // their values in the witness; null without one
} DependenceEnd;

typedef struct {
  // FT_OK: there is none. FT_ILLEGAL: there is one, and a run with the witness's values shows it.
  // FT_UNPROVED: there may be one, and `doubt` says what is in the way.
  ft_status status;
  DependenceKind kind;
  Var *var;
  DependenceEnd source, sink;
  bool is_reduction; // both ends are <ReduceTo>s with one operator that commute under `fp`
  const char *doubt;
  // The witness: small values for the scalar parameters that matter, and the cell's subscripts.
  VarList params;
  int64_t *param_values, *cell;
} Dependence;
typedef LIST(Dependence) DependenceList;

// The first dependence that is certain, or else the first that is possible.
Dependence dependence_find(Arena *a, const DependenceQuery *query);
// Likewise, but quicker when the answer is yes, as it seeks no witness.
bool dependence_may_exist(Arena *a, const DependenceQuery *query);
// One for each pair of accesses. No witness is sought, and all are FT_UNPROVED, unless `witnesses`.
DependenceList dependences_list(Arena *a, const DependenceQuery *query, bool witnesses);
// The query for the dependences between different trips of one execution of a <For>.
DependenceQuery carried_by(Arena *a, Func *f, Stmt *loop, unsigned fp);

// For a refusal. It starts with "illegal" or "unproved", and gives both accesses with their places
// and then the two iterations, or the doubt.
const char *dependence_describe(Arena *a, const Dependence *d);

// For each entry of the query's time, bounds of the sink's value less the source's, over all the
// dependences between one pair of accesses. INT64_MIN and INT64_MAX stand for no bound.
typedef struct {
  Dependence dependence; // without a witness
  int64_t *low, *high;
} Distance;
typedef LIST(Distance) DistanceList;

// In the order of dependences_list.
DistanceList dependence_distances(Arena *a, const DependenceQuery *query);
