// What one launch asks of the card, for the files of this folder.
#pragma once

#include "cost/summary.h"
#include "target/cards.h"

typedef struct {
  const Scenario *sc;
  Card *card;
  const Summary *root;
  double launches;      // in a call; all that follows is for one of them
  double blocks;        // of the grid
  int threads[3];       // of a block
  double shared_bytes;  // of a block
  double scratch_bytes; // for locals that fit neither there nor in a thread
  int registers;        // of a thread
  // Cycles of the processors, added over all of them.
  double issue, l1;
  double l2_bytes;
  double contention; // cycles for which updates of one cell queue
  double chain;      // cycles that one block takes if nothing else is in its way
} Demand;

// `root` is an outermost bound loop, or a loop that one thread runs.
Demand launch_demand(const Scenario *sc, const Summary *root);
// How many sectors the lanes touch, if each accesses `size` bytes, `stride` bytes after the last.
double sectors_of(double lanes, double size, double stride);
