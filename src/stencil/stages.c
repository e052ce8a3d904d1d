// Assignments that follow each other share a loop nest if they run over the same points and none
// needs a neighbour's value from another: a point at a time then gives what a plane at a time does.
// A temporary is stored only for as long as some read is still to come.
#include "stencil/stencil.h"

#include <string.h>

static bool reads_neighbour(const Assignment *s, const Field *field) {
  EACH (read, s->reads)
    if (read->field == field && offset_is_horizontal(read->offset) && !read->offset.at[AXIS_K])
      return true;
  return false;
}

static bool may_join(Stage stage, const Assignment *s) {
  EACH (other, stage)
    if (memcmp(&other->extent, &s->extent, sizeof(Halo)) != 0 || reads_neighbour(s, other->field) ||
        reads_neighbour(other, s->field))
      return false;
  return true;
}

static void group(Arena *a, Layer *layer) {
  EACH (s, layer->assignments) {
    if (!layer->stages.count || !may_join(LAST(layer->stages), s))
      PUSH(a, layer->stages, (Stage){0});
    PUSH(a, LAST(layer->stages), s);
    s->stage = layer->stages.count - 1;
  }
}

static Storage storage_between(const Assignment *write, const Assignment *s, const Read *read) {
  if (write->layer != s->layer || read->offset.at[AXIS_K])
    return STORE_VOLUME;
  return write->stage == s->stage ? STORE_POINT : STORE_PLANE;
}

void stencil_plan_stages(ft_stencil *st) {
  EACH (c, st->computations)
    EACH (layer, c->layers)
      group(st->arena, layer);
  EACH (s, st->assignments)
    EACH (read, s->reads)
      EACH (write, read->sources)
        if (storage_between(write, s, read) > read->field->storage)
          read->field->storage = storage_between(write, s, read);
}
