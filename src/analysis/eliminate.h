// A quick search for an integer point of a polyhedron, in machine arithmetic. It settles nearly all
// the small systems that loop nests give, a hundred times sooner than isl, which gets the rest.
#pragma once

#include "support/list.h"

typedef enum { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN } Answer;

// A row is a coefficient for each unknown and then a constant; it is compared with 0.
typedef LIST(int64_t *) RowList;

typedef struct {
  int unknowns;
  RowList equalities, inequalities;
} Polyhedron;

// Overwrites the rows. The point, one value for each unknown, lies near the origin.
Answer eliminate(Arena *a, Polyhedron p, int64_t *point);
