// New loops for old: the bounds of a nest in other coordinates, and the search for good ones.
//
// A nest is a list of <For>s in `f`, outermost first, each inside the one before. Only their bounds
// matter here; whether the new order keeps the dependences is a separate question.
#pragma once

#include "ast/func.h"

// A nest, and the new coordinates of its iterations: quasi-affine in its iterators, and one-to-one.
typedef struct {
  StmtList loops;
  ExprList map;
} MappedNest;

typedef struct {
  Expr *begin, *end; // in terms of the new iterators further out
  int64_t step;      // positive
} NewLoop;

// What to run at a point of the new loops on behalf of one old nest.
typedef struct {
  Expr *guard;        // null if every point is one of its iterations
  ExprList iterators; // the values of its old ones
} NewBody;

typedef struct {
  const char *problem; // null, or why it cannot be done; then only `status` is set
  ft_status status;    // FT_INVALID for a bad map, FT_UNPROVED for bounds that are not affine
  NewLoop *loops;      // one for each of `iterators`
  NewBody *bodies;     // one for each old nest
} NewNest;

// Loops over `iterators` that visit the images of `count` nests in ascending lexicographic order.
// The nests are siblings. An old iterator may serve as a new one, as when loops are only reordered.
NewNest nest_generate(Arena *a, Func *f, const MappedNest *nests, int count, VarList iterators);

// Runs isl's scheduler on one nest, or on two consecutive ones to fuse them, and fills in their
// maps. These have equal lengths and keep every dependence, if ties run in the order of the nests.
typedef struct {
  const char *problem; // null, or why there is no such schedule
  int fused;           // outer levels that the nests share
  int permutable;      // outer levels that may be tiled
  int parallel;        // outer levels that carry no dependence
} NestSchedule;

NestSchedule nest_schedule(Arena *a, Func *f, MappedNest *nests, int count, unsigned fp);
