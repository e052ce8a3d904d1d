// The pairs of sites that a query for dependences is about, each with the formula that says when
// two of their instances depend on each other.
#pragma once

#include "analysis/dependence.h"
#include "analysis/solver.h"

typedef struct {
  Model *model;
  Instance *source, *sink;
  const Affine *source_time, *sink_time;
  Formula *formula;
} Pair;

// Returns whether to go on.
typedef bool PairVisitor(void *data, const Pair *pair);

// Visits the pairs whose formula may hold. The model's region holds the query's `within`.
void pairs_visit(Model *m, const DependenceQuery *query, PairVisitor *visit, void *data);
// Whether both are <ReduceTo>s with one operator that commute under `fp`.
bool sites_commute(Site *x, Site *y, unsigned fp);
