// The vertical checks. Bounds count from either end of a domain whose size is not known, so each
// question is asked at every size up to the one past which the two ends no longer meet.
#include "stencil/stencil.h"
#include "support/number.h"

#include <stdlib.h>

int size_for_order(ft_region_bound low, ft_region_bound high) {
  if (low.anchor == high.anchor)
    return low.offset <= high.offset ? 0 : -1;
  return low.anchor == FT_ANCHOR_START ? (int)max64(low.offset - high.offset, 0) : -1;
}

static void require_size(ft_stencil *st, int axis, int size) {
  st->least_size[axis] = (int)max64(st->least_size[axis], size);
}

int reach_beyond(ft_stencil *st, int axis, int side, ft_region_bound bound, int offset,
                 int allowed) {
  int outward = (side == BEFORE ? -1 : 1) * (bound.offset + offset);
  if (bound.anchor == (side == BEFORE ? FT_ANCHOR_START : FT_ANCHOR_END))
    return outward;
  require_size(st, axis, outward - allowed);
  return allowed;
}

static const char *describe_bound(const ft_stencil *st, ft_region_bound bound) {
  bool is_top = bound.anchor == FT_ANCHOR_END && !bound.offset;
  return is_top ? "FT_K_END" : format(st->arena, "%d", bound.offset);
}

static const char *describe_layer(const ft_stencil *st, const Layer *layer) {
  return format(st->arena, "[%s, %s)", describe_bound(st, layer->levels.at[BEFORE]),
                describe_bound(st, layer->levels.at[AFTER]));
}

static _Noreturn void refuse_overlap(const ft_stencil *st, const Layer *low, const Layer *high) {
  const Field *shared = NULL;
  EACH (x, low->assignments)
    EACH (y, high->assignments)
      shared = x->field == y->field && !x->field->is_mask ? x->field : shared;
  const char *writes = "";
  if (shared)
    writes = format(st->arena, "; both write %s", describe_read(st, shared, (Offset){0}));
  else if (low->assignments.count && high->assignments.count)
    writes =
        format(st->arena, "; they write `%s` and `%s`", LAST(low->assignments)->field->symbol->name,
               LAST(high->assignments)->field->symbol->name);
  stencil_refuse(st, (low->number > high->number ? low : high)->place,
                 "the intervals %s and %s overlap from level %s%s", describe_layer(st, low),
                 describe_layer(st, high), describe_bound(st, high->levels.at[BEFORE]), writes);
}

// They must lie inside the domain, in order and apart.
static void check_intervals(ft_stencil *st, const Computation *c) {
  const Layer *below = NULL;
  ft_region_bound reached = {FT_ANCHOR_START};
  EACH (layer, c->layers) {
    int size = size_for_order(reached, layer->levels.at[BEFORE]);
    if (below && size < 0)
      refuse_overlap(st, below, layer);
    require_size(st, AXIS_K, size);
    reached = layer->levels.at[AFTER];
    require_size(st, AXIS_K, size_for_order(layer->levels.at[BEFORE], reached));
    below = layer;
  }
  require_size(st, AXIS_K, size_for_order(reached, (ft_region_bound){FT_ANCHOR_END}));
}

static void check_vertical_halo(ft_stencil *st, const Assignment *s, const Read *read) {
  for (int side = 0; side < SIDES && read->field->has_axis[AXIS_K]; side++) {
    int halo = read->field->halo.at[AXIS_K][side];
    int reach =
        reach_beyond(st, AXIS_K, side, s->layer->levels.at[side], read->offset.at[AXIS_K], halo);
    if (reach > halo)
      stencil_refuse(st, s->place,
                     "reading %s in the interval %s needs a halo of %d %s the domain along K, and "
                     "%s",
                     describe_read(st, read->field, read->offset), describe_layer(st, s->layer),
                     reach, side == BEFORE ? "before" : "after",
                     read->field->is_temporary ? "a temporary has none there"
                                               : format(st->arena, "the field's is %d", halo));
  }
}

static int level(const Assignment *s, int side, int size) {
  ft_region_bound bound = s->layer->levels.at[side];
  return bound.offset + (bound.anchor == FT_ANCHOR_END ? size : 0);
}

// From this size up, the bounds of the two layers compare the same way, shifted or not.
static int settled_size(const ft_stencil *st, const Assignment *x, const Assignment *y, int shift) {
  int size = st->least_size[AXIS_K] + abs(shift) + 1;
  for (int side = 0; side < SIDES; side++)
    size += abs(level(x, side, 0)) + abs(level(y, side, 0));
  return size;
}

static bool may_meet(const ft_stencil *st, const Assignment *write, const Assignment *s, int dk) {
  if (!write->field->has_axis[AXIS_K])
    return true;
  for (int n = st->least_size[AXIS_K]; n <= settled_size(st, write, s, dk); n++)
    if (max64(level(write, BEFORE, n), level(s, BEFORE, n) + dk) <
        min64(level(write, AFTER, n), level(s, AFTER, n) + dk))
      return true;
  return false;
}

// Whether `write` has been made by the time that `s` reads its level from `dk` away.
static bool precedes(const Assignment *write, const Assignment *s, int dk) {
  const Computation *c = s->layer->computation;
  if (write->layer->computation != c)
    return write->layer->computation->number < c->number;
  if (!write->field->has_axis[AXIS_K] && c->order != FT_PARALLEL)
    return true;
  if (dk == 0)
    return write->layer == s->layer && write->number < s->number;
  return c->order == (dk < 0 ? FT_FORWARD : FT_BACKWARD);
}

static void check_read_race(const ft_stencil *st, const Assignment *write, const Assignment *s,
                            const Read *read) {
  int dk = read->offset.at[AXIS_K];
  const Computation *c = s->layer->computation;
  if (dk && c->order == FT_PARALLEL && write->layer->computation == c)
    stencil_refuse(st, s->place, "a race: a PARALLEL computation reads %s, and writes that level",
                   describe_read(st, read->field, read->offset));
  if (!dk && write == s && offset_is_horizontal(read->offset))
    stencil_refuse(st, s->place, "a race: an assignment reads %s, and writes that point",
                   describe_read(st, read->field, read->offset));
}

static void check_write_race(const ft_stencil *st, const Assignment *s) {
  const Computation *c = s->layer->computation;
  AxisRange levels = s->layer->levels;
  bool is_one_level = c->layers.count == 1 && levels.at[BEFORE].anchor == levels.at[AFTER].anchor &&
                      levels.at[AFTER].offset - levels.at[BEFORE].offset == 1;
  for (int axis = 0; axis < AXES; axis++)
    if (!s->field->has_axis[axis] && (axis != AXIS_K || (c->order == FT_PARALLEL && !is_one_level)))
      stencil_refuse(st, s->place,
                     "a race: %s is written in parallel along %c, an axis that it does not have",
                     describe_read(st, s->field, (Offset){0}), "IJK"[axis]);
}

// Latest first. An assignment to a whole layer hides those before it there.
static void find_sources(const ft_stencil *st, const Assignment *s, Read *read) {
  int dk = read->offset.at[AXIS_K];
  const Layer *hidden = NULL;
  for (int n = st->assignments.count - 1; n >= 0; n--) {
    Assignment *write = st->assignments.at[n];
    if (write->field != read->field || !may_meet(st, write, s, dk))
      continue;
    check_read_race(st, write, s, read);
    if (write->layer == hidden || !precedes(write, s, dk))
      continue;
    PUSH(st->arena, read->sources, write);
    if (!write->branch && write->field->has_axis[AXIS_K])
      hidden = write->layer;
  }
}

// Whether the sources in `layer` assign every point of `branch`, or of the plane if that is null.
static bool assigns_all(const ft_stencil *st, const Read *read, const Layer *layer,
                        const Branch *branch) {
  EACH (write, read->sources)
    if (write->layer == layer && write->branch == branch)
      return true;
  EACH (inner, st->branches)
    if (inner->outer == branch && inner->opposite && assigns_all(st, read, layer, inner) &&
        assigns_all(st, read, layer, inner->opposite))
      return true;
  return false;
}

static bool is_certain(const ft_stencil *st, const Read *read, const Layer *layer) {
  bool is_same_point = !offset_is_horizontal(read->offset) && !read->offset.at[AXIS_K];
  for (const Branch *branch = read->branch; branch && is_same_point; branch = branch->outer)
    if (assigns_all(st, read, layer, branch))
      return true;
  return assigns_all(st, read, layer, NULL);
}

// A size of the domain at which `s` reads a level that none of `writes` assigns; or -1.
static int size_with_gap(const ft_stencil *st, AssignmentList writes, const Assignment *s, int dk,
                         int *gap) {
  int settled = settled_size(st, s, s, dk);
  EACH (x, writes)
    EACH (y, writes)
      settled = (int)max64(settled, settled_size(st, x, y, dk));
  for (int n = settled; n >= st->least_size[AXIS_K]; n--) {
    *gap = level(s, BEFORE, n) + dk;
    for (int round = 0; round < writes.count; round++)
      EACH (write, writes)
        if (level(write, BEFORE, n) <= *gap && *gap < level(write, AFTER, n))
          *gap = level(write, AFTER, n);
    if (*gap < level(s, AFTER, n) + dk)
      return n;
  }
  return -1;
}

static void check_assigned(const ft_stencil *st, const Assignment *s, const Read *read) {
  int dk = read->offset.at[AXIS_K], gap;
  int size = size_with_gap(st, read->sources, s, dk, &gap);
  if (size >= 0)
    stencil_refuse(st, s->place,
                   "the temporary %s is read before it is assigned, as at level %d when nk is %d",
                   describe_read(st, read->field, read->offset), gap, size);
  AssignmentList certain = {0};
  EACH (write, read->sources)
    if (is_certain(st, read, write->layer))
      PUSH(st->arena, certain, write);
  read->field->starts_as_zero |= size_with_gap(st, certain, s, dk, &gap) >= 0;
}

void stencil_check_levels(ft_stencil *st) {
  EACH (c, st->computations)
    check_intervals(st, c);
  EACH (s, st->assignments) {
    check_write_race(st, s);
    EACH (read, s->reads)
      check_vertical_halo(st, s, read);
  }
  EACH (s, st->assignments)
    EACH (read, s->reads) {
      find_sources(st, s, read);
      if (read->field->is_temporary)
        check_assigned(st, s, read);
    }
}
