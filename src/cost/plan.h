// A plan for a nest: its loops, cut into levels and put in order; and what that would cost.
#pragma once

#include "cost/nest.h"

enum { MAX_LEVELS = MAX_NEST_LOOPS + 6 };

// What is left of a loop between two cuts: it covers `span` trips of the loop, `step` at a time.
typedef struct {
  int loop;
  double span, step;
} Level;

typedef struct {
  int first;  // loops further out than this one stay as they are
  int vector; // the loop that fills the lanes, or -1
  int lanes, vectors;
  int unrolled; // the loop that gives a register tile its rows, or -1
  int rows;
  int64_t blocks[MAX_NEST_LOOPS]; // the trips of a loop in one cache tile; 0 if it is not cut
  // The loops from the outermost in, and the position among them of the cache tiles, or -1.
  int order[MAX_NEST_LOOPS], hoist;
  // Outermost first. The register tile lies inside them all, and is not listed.
  int count;
  Level levels[MAX_LEVELS];
  // Set by plan_cost. A packed stream is copied, in the order of its use, just outside that level.
  struct {
    int stream, level;
  } packs[2];
  int pack_count;
  double cycles, serial_cycles; // with the best use of threads, and with none
} Plan;

// The trips of a loop that the register tile covers.
int plan_tile(const Plan *plan, int loop);
// Trips of a level, in one run of it.
double level_trips(const Nest *nest, const Plan *plan, int level);
// How many of the innermost levels leave the loops of `varies` where they are.
int plan_levels_without(const Plan *plan, LoopSet varies);

// Sets the levels from the order, the cache tiles and the register tile.
void plan_lay_out(const Nest *nest, Plan *plan);
// The plan that changes nothing.
Plan plan_as_is(const Nest *nest);
// Chooses what to pack, and sets and returns the cycles of all of the nest's work in a call.
double plan_cost(const Scenario *sc, const Nest *nest, Plan *plan);
// For a scaled stream that gives the tile its rows: the level whose trips can share a scaled copy
// of those rows, or -1.
int plan_sharing_level(const Nest *nest, const Plan *plan, const Stream *stream);
// What a large register tile costs in code and at the edges.
double plan_size_factor(const Plan *plan);
// Fills in what the levels from `level` in cover of each loop.
void plan_spans(const Nest *nest, const Plan *plan, int level, double *spans);
bool plan_packs(const Plan *plan, int stream);
// Whether the tile is square, and the stream dense along its rows: it is then turned in registers.
bool plan_transposes(const Plan *plan, const Stream *stream);
