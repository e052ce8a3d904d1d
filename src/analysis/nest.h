// New loops for old: the bounds of perfect nests in other coordinates, and the search for good
// ones.
#pragma once

#include "ast/func.h"

// A perfect nest, and new coordinates for its iterations.
typedef struct {
  StmtList loops;    // outermost first
  ExprList map;      // quasi-affine in their iterators, and one-to-one
  VarList iterators; // a new one for each coordinate
} MappedNest;

// One nest, or two that follow each other and are to have their first `shared` new loops in common.
typedef struct {
  Func *func;
  StmtList region; // the run of siblings from the first nest to the last
  MappedNest nests[2];
  int count, shared;
} Remapping;

typedef struct {
  Expr *begin, *end;
  // Null, or what must hold inside this loop for the nest to have an iteration there.
  Expr *guard;
} NewLoop;

typedef struct {
  NewLoop *loops;     // one for each coordinate; shared ones have the same bounds in both nests
  ExprList iterators; // the values of the old ones
} NewNest;

// Each returns null, or else why it cannot be done.

// Finds loops that visit the images of the iterations in ascending lexicographic order, and fills
// in a result for each nest. Whether that order keeps the dependences is a separate question.
const char *remapping_generate(Arena *a, const Remapping *r, NewNest *results);
// Fills in the maps and `shared` by isl's scheduler, which follows Pluto: the loops are permutable
// as deep as they can be, and parallel where that is possible, with dependences kept short. If ties
// run in the order of the nests, every dependence is kept, apart from reductions that commute under
// `fp`.
const char *remapping_search(Arena *a, Remapping *r, unsigned fp);
// Null if the bounds of the loops are quasi-affine in their iterators; else one for which they are
// not.
Stmt *remapping_irregular_loop(Arena *a, const Remapping *r);
