// A quick search for an integer point of a polyhedron, in machine arithmetic. It settles nearly all
// the small systems that loop nests give, a hundred times sooner than isl, which gets the rest.
#pragma once

#include "support/list.h"

typedef enum { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN } Answer;

// A row is a coefficient for each unknown and a constant, to be compared with 0; and then a mask of
// the reasons for which it holds, whose meaning is the caller's.
typedef LIST(int64_t *) RowList;

typedef struct {
  int unknowns;
  RowList equalities, inequalities;
} Polyhedron;

// Overwrites the rows. The point, one value for each unknown, lies near the origin. If there is
// none, `reasons` gets those of the rows that contradict each other.
Answer eliminate(Arena *a, Polyhedron p, int64_t *point, int64_t *reasons);
