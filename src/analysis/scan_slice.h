// What the files that make scans share. A slice grows outward from a value, through the loops and
// conditions around it.
#pragma once

#include "analysis/scan.h"

// No array has so many elements.
static const int64_t beyond_memory = (int64_t)1 << 40;

typedef struct {
  Arena *arena;
  Tags *tags;
  const Survey *survey;
  Tag *near;
  StmtList out;
  Map locals; // the Scanned of each that has been asked for, with nulls until it is finished
  int local_count;
  bool is_exact;
  struct Site use; // of the value that is being bounded
  Expr *may_wrap;  // whether a bound that was used is too large for arithmetic; or null
} RangeScan;

typedef struct {
  RangeScan *scan;
  Var *least, *greatest;
  bool sums;       // each execution moves the two apart by its value, as a counter's increment does
  int fresh_depth; // links less deep than this are around the counter's declaration
  bool only_greatest; // the least is wanted only if it is exact
  // What has been passed on the way out: either statements, or `if (cond)` these two values.
  StmtList body;
  Expr *cond, *low, *high;
} Slice;

// scan.c
Tag *scan_tag(RangeScan *scan);
Var *scan_declare(RangeScan *scan, const char *name, Expr *value);
bool is_declared_inside(const Survey *survey, Var *var); // a local of the region
bool may_fault(StmtList list, ExprList exprs);
Expr *widened_load(Expr *e);
// A bound of an integer that can be evaluated ahead of the region, in the same loops; or null.
Expr *scan_end(RangeScan *scan, Link *link, int position, Expr *e, bool upper);
Slice new_slice(RangeScan *scan, const char *name);
bool add_slice(Slice s, Site *site, Expr *value);
Scanned slice_results(Slice s);

// scan_loops.c
void slice_make_statements(Slice *s);
bool slice_uses(const Slice *s, Var *iterator);
void slice_pass_condition(Slice *s, Expr *cond);
void slice_pass_loop(Slice *s, Stmt *loop);

// scan_locals.c
Scanned scan_local(RangeScan *scan, Var *var);
// The greatest or least value of a counter that the test of a <While> around the use allows, if
// that test still holds there; or null.
Expr *tested_limit(RangeScan *scan, Var *counter, bool upper);
