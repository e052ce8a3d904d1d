// The time that a core takes, with its data at hand.
#pragma once

#include "cost/plan.h"

typedef struct {
  double cycles;
  double by_lane; // for gathers and scatters, which the others hardly overlap
  bool spills;    // it needs more registers than there are
} TileCost;

// Of one register tile, with its share of the upkeep of the loops around it.
TileCost tile_cost(const Scenario *sc, const Nest *nest, const Plan *plan);
// One vector of the stream, in plain loads or stores.
double access_weight(const Plan *plan, const Stream *stream, bool is_store);
// The slowdown from tests at the borders, and from inner loops whose bounds differ between the
// lanes of loop `vector`.
double border_factor(const Nest *nest, const Plan *plan);
double divergence_factor(const Nest *nest, int vector);
// The time of both, which partly overlap.
double with_traffic(double core, double traffic);
