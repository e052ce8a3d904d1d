// Which point to try next.
#pragma once

#include "support/map.h"
#include "tuner/point.h"

typedef struct {
  Point point;
  double cost; // its time over the starting point's; infinite if it failed
} Observation;
typedef LIST(Observation) ObservationList;

typedef struct {
  Arena *arena;
  uint64_t random;
  bool at_random;
  int share, sharers; // it proposes only the points whose hash is `share` modulo `sharers`
  ObservationList observations; // the starting point is the first
  Map seen;
  // Gives the point with all of its decisions and their counts, for one that came from a record.
  Point (*explore)(void *data, Point point);
  void *data;
} Search;

// The point must last as long as the search.
void search_observe(Search *s, Point point, double cost);
// False if it finds none that it has not proposed or observed. The point lasts as long as `a`.
bool search_propose(Search *s, Arena *a, Point *point);

// predictor.c: a model of the logarithm of the cost.
typedef struct Predictor Predictor;
typedef struct {
  double mean, deviation;
} Prediction;

Predictor *predictor_fit(Arena *a, ObservationList observations);
Prediction predictor_ask(Predictor *p, Point point);
