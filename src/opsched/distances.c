#include "opsched/distances.h"

Distances *distances_new(Arena *a, const ArcGraph *g) {
  Distances *d =
      MAKE(a, Distances, a, g->size, NEW_ARRAY(a, int64_t *, g->size), NEW_ARRAY(a, int, g->size));
  for (int node = 0; node < g->size; node++)
    d->rows[node] = arc_graph_paths(a, g, node);
  return d;
}

// A path improves only by going through the arc, and so only to where the arc's own tail improves
// and from where the way to its head does.
bool distances_add(Distances *d, Arc arc) {
  if (distances_imply(d, arc))
    return true;
  if (!distances_allow(d, arc))
    return false;
  const int64_t *onward = d->rows[arc.to];
  int count = 0;
  for (int to = 0; to < d->size; to++)
    if (onward[to] != NO_PATH && arc.weight + onward[to] > d->rows[arc.from][to])
      d->columns[count++] = to;
  for (int from = 0; from < d->size; from++) {
    int64_t *row = d->rows[from], to_head = row[arc.from] + arc.weight;
    if (row[arc.from] == NO_PATH || to_head <= row[arc.to])
      continue;
    for (int i = 0; i < count; i++) {
      int to = d->columns[i];
      if (to_head + onward[to] <= row[to])
        continue;
      if (d->undoable)
        PUSH(d->arena, d->trail, (DistanceChange){&row[to], row[to]});
      row[to] = to_head + onward[to];
    }
  }
  d->additions++;
  return true;
}

void distances_undo(Distances *d, int trail_length) {
  for (; d->trail.count > trail_length; d->trail.count--)
    *LAST(d->trail).cell = LAST(d->trail).old;
}
