// A program reduced to a tree of its loops, with how often each runs and what it touches.
#pragma once

#include "cost/cost.h"

// Runs of a loop for which one was counted.
typedef struct {
  double count, trips;
  double work; // statements executed, in all of them
  double peak; // as in SharedLoop
  bool is_rising;
} RunSample;

// How much of a stream's memory earlier streams have not touched, and have not written.
typedef struct {
  double fresh, clean;
  double distance; // the bytes touched since the earlier one
} Novelty;

// A stream's levels are the depths of the loops around it, and then one trip of its own loop.
typedef struct {
  StreamFlow flow;
  struct Summary *owner;
  Novelty *in_run, *in_trip; // at each level; the second within a trip of the level before
  double second_misses;      // the bytes that it moves at the second cache
} ArrayUse;

typedef struct Summary {
  Stmt *stmt; // a loop, or the root
  StmtList path;
  struct Summary *outer;
  LIST(struct Summary *) inner;
  int depth; // 0 for the root
  bool is_in_library;

  // counts.c. Totals are over one call.
  double entries, trips;
  double empty_entries;
  double work_trips; // those in which its own statements run
  bool is_rough;     // these depend on data, here or further in
  LIST(RunSample) runs;
  bool varies; // its trips differ in the work that they do
  int height;  // the most loops that vary in a chain from here inward

  // marks.c
  Nest *nest; // null if it has no work of its own
  Plan plan;
  double lanes; // the trips of the vector loop around it that one run serves; else 1

  // footprint.c
  LIST(ArrayUse *) uses; // its own and those further in, in the order of the program

  Cost cost;
} Summary;

typedef struct {
  Summary *root;
  LIST(Summary *) all; // outer ones first
  Map by_stmt;
  Map executions; // of each statement, as a double
  bool is_priced;
} SummaryTree;

// summary.c

// The tree that holds the loop, which covers just the outermost loop around it; or for the root,
// that of the whole kernel.
SummaryTree *summarize(const Scenario *sc, Stmt *s);
Summary *summary_in(const Scenario *sc, const SummaryTree *tree, Stmt *s);
// Of a tree's statement, in a call.
double summary_executions(const SummaryTree *tree, Stmt *s);
// The position of a loop in the nest of one further in; negative if it is not there.
int nest_position(const Nest *nest, Stmt *loop);
// Of the variable or, with null, of all: whole lines, or else the cells alone.
double summary_footprint(const Summary *summary, Var *var, bool in_lines);

// Each fills in its part, in this order.
void count_executions(const Scenario *sc, SummaryTree *tree, StmtList body);
void read_marks(const Scenario *sc, Summary *summary);
void find_footprints(const Scenario *sc, SummaryTree *tree);

// The cycles of a loop's own work, with its data at hand.
double own_core_cycles(const Scenario *sc, Summary *summary);
// Adds each stream's traffic to the cost of its own loop.
void add_traffic(const Scenario *sc, const SummaryTree *tree);
