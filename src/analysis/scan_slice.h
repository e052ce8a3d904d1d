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
  bool is_at_entry; // ahead of the tests of overlap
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
Slice new_slice(RangeScan *scan, const char *name);
bool add_slice(Slice s, Site *site, Expr *value);
Scanned slice_results(Slice s);

// scan_loops.c
void slice_make_statements(Slice *s);
bool slice_uses(const Slice *s, Var *iterator);
void slice_pass_condition(Slice *s, Expr *cond);
void slice_pass_loop(Slice *s, Stmt *loop);

// scan_aliases.c

// Whether `decider` loads a value that the kernel may overwrite unnoticed, and the rest loads more.
bool misleads_into(const RangeScan *scan, Expr *decider, StmtList list, ExprList exprs);
// Whether such a value decides if, or where, `e` loads something else.
bool has_misled_load(const RangeScan *scan, Expr *e);

// scan_locals.c
Scanned scan_local(RangeScan *scan, Var *var);
// What the test of a <While> around the use keeps a counter below, if it still holds there; or
// null.
Expr *tested_limit(const RangeScan *scan, Var *counter);
