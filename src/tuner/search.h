// Which point to try next.
#pragma once

#include "support/map.h"
#include "tuner/point.h"

typedef struct {
  Point point;
  double cost; // its time over the starting point's
} Observation;

typedef struct {
  Arena *arena;
  uint64_t random;
  bool at_random;
  int share, sharers; // it proposes only the points whose hash is `share` modulo `sharers`
  // Gives the point with all of its decisions and their counts, for one that came from a record.
  Point (*explore)(void *data, Point point);
  void *data;
  LIST(Observation *) ranking; // the fastest first
  Map observed, proposed;      // by the hash of a point
  Map effects;                 // by the hash of a change: the factor expected of it
} Search;

// The cost is infinite if the point failed. The point must last as long as the search.
void search_observe(Search *s, Point point, double cost);
// Of a point that has the same steps as an earlier one with that cost.
void search_observe_twin(Search *s, Point point, double cost);

// Finds a change of the fastest point of which nothing is known yet. False if there is none.
bool search_find_unpriced(Search *s, Point *parent, Decision *change);
// Takes the cost model's word for what the change multiplies the time by.
void search_note_price(Search *s, Decision change, double ratio);

// Whether the point is in this rank's share.
bool search_owns(const Search *s, Point point);
// False if it finds none that it has not proposed or observed. The point lasts as long as `a`.
bool search_propose(Search *s, Arena *a, Point *point);
