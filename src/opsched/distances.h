// The longest path between every two nodes, kept up to date as arcs are added and taken back.
#pragma once

#include "opsched/graph.h"

typedef struct {
  int64_t *cell, old;
} DistanceChange;

typedef struct {
  Arena *arena;
  int size;
  int64_t **rows; // rows[from][to], or NO_PATH
  int *columns;   // room for distances_add
  bool undoable;  // whether to keep the trail
  LIST(DistanceChange) trail;
  int64_t additions; // of arcs that changed something
} Distances;

// The graph has no positive cycle.
Distances *distances_new(Arena *a, const ArcGraph *g);
// False, with nothing changed, if the arc would close a positive cycle.
bool distances_add(Distances *d, Arc arc);
// Goes back to when the trail had this length.
void distances_undo(Distances *d, int trail_length);

static inline bool distances_imply(const Distances *d, Arc arc) {
  return d->rows[arc.from][arc.to] >= arc.weight;
}

static inline bool distances_allow(const Distances *d, Arc arc) {
  return d->rows[arc.to][arc.from] + arc.weight <= 0;
}

// The least that `second` can be after `first`.
static inline int64_t distances_gap(const Distances *d, Anchor first, Anchor second) {
  return d->rows[first.point][second.point] + second.offset - first.offset;
}
