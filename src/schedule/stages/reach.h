// How far a subscript strays from a straight line through the trips of a loop.
#pragma once

#include "arith/simplify.h"
#include "ast/func.h"

// slope * i + low <= divisor * (subscript - rest) <= slope * i + high, for the iterator i.
typedef struct {
  int64_t slope, divisor, low, high;
  Expr *rest;      // has one value throughout the stages
  bool is_certain; // it follows from the form of the subscript, and needs no proof
} Reach;

// Where a subscript stands.
typedef struct {
  Arena *arena;
  StmtList stages; // the statements that `rest` may not vary in
  Var *iterator;
  Facts *known;
} ReachSite;

// False unless the subscript seems to rise with the iterator. A clamp or a mirror at a border is
// taken to change nothing.
bool reach_guess(const ReachSite *site, Expr *subscript, Reach *reach);
// The same for one that may also stand still or fall.
bool reach_guess_any(const ReachSite *site, Expr *subscript, Reach *reach);
// Widens a guess until it is proved for the statement. False if that fails.
bool reach_prove(const ReachSite *site, Func *f, Stmt *at, Expr *subscript, Reach *reach);

// A piece of a range that moves at a steady pace: in period t it runs from pace * t + begin up to
// pace * (t + 1) + end. It stands for trips of a loop, or for rows of an array.
typedef struct {
  int64_t begin, end;
} Stretch;

Stretch rows_touched(Reach reach, Stretch trips);
Stretch trips_touching(Reach reach, Stretch rows);
Stretch stretch_hull(Stretch x, Stretch y);
bool stretch_holds(Stretch outer, Stretch inner);
