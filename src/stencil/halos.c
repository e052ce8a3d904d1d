// The horizontal checks. An assignment to an argument runs over the domain, and one to a temporary
// as far beyond it as the reads that may see it reach. Arguments must have the halos for that.
#include "stencil/stencil.h"
#include "support/number.h"

// How far the read goes beyond the domain. A region on the far side keeps it within `allowed`, in
// domains that are wide enough.
static int reach_of(ft_stencil *st, const Assignment *s, const Read *read, int axis, int side,
                    int allowed) {
  int offset = read->offset.at[axis];
  int reach = s->extent.at[axis][side] + (side == BEFORE ? -offset : offset);
  for (const Branch *branch = read->branch; branch && reach > allowed; branch = branch->outer) {
    ft_region_bound bound = branch->region[axis].at[side];
    if (bound.anchor && !branch->opposite)
      reach = (int)min64(reach, reach_beyond(st, axis, side, bound, offset, allowed));
  }
  return reach;
}

// Returns whether any source grew.
static bool extend_sources(ft_stencil *st, const Assignment *s, const Read *read) {
  bool grew = false;
  for (int axis = 0; axis < AXIS_K; axis++)
    for (int side = 0; side < SIDES; side++) {
      int reach = reach_of(st, s, read, axis, side, 0);
      int *halo = &read->field->halo.at[axis][side];
      *halo = (int)max64(*halo, reach);
      EACH (write, read->sources) {
        int *extent = &write->extent.at[axis][side];
        grew |= reach > *extent;
        *extent = (int)max64(*extent, reach);
      }
    }
  return grew;
}

// These are longest paths, which settle within a round for each assignment unless a cycle grows.
static void extend_temporaries(ft_stencil *st) {
  bool grew = true;
  for (int round = 0; grew; round++) {
    grew = false;
    for (int n = st->assignments.count - 1; n >= 0; n--) {
      const Assignment *s = st->assignments.at[n];
      EACH (read, s->reads) {
        if (!read->field->is_temporary || !extend_sources(st, s, read))
          continue;
        if (round > st->assignments.count && offset_is_horizontal(read->offset))
          stencil_refuse(st, s->place,
                         "no halo is large enough: %s feeds itself from level to level",
                         describe_read(st, read->field, read->offset));
        grew = true;
      }
    }
  }
}

static void check_halo(ft_stencil *st, const Assignment *s, const Read *read) {
  for (int axis = 0; axis < AXIS_K; axis++)
    for (int side = 0; side < SIDES && read->field->has_axis[axis]; side++) {
      int halo = read->field->halo.at[axis][side], extent = s->extent.at[axis][side];
      int reach = reach_of(st, s, read, axis, side, halo);
      if (reach > halo)
        stencil_refuse(st, s->place,
                       "reading %s needs a halo of %d %s the domain along %c, and the field's is "
                       "%d%s",
                       describe_read(st, read->field, read->offset), reach,
                       side == BEFORE ? "before" : "after", "IJK"[axis], halo,
                       extent ? format(st->arena, "; `%s` is itself needed %d beyond the domain",
                                       s->field->symbol->name, extent)
                              : "");
    }
}

typedef struct {
  const ft_stencil *st;
  const Assignment *write;
  bool (*seen)[2]; // for each assignment, reached without and with a shift
} Feedback;

// `shift` is from the point being written to the one at which `s` is evaluated.
static void trace_feedback(Feedback *f, const Assignment *s, Offset shift) {
  bool *seen = &f->seen[s->number][offset_is_horizontal(shift)];
  if (*seen)
    return;
  *seen = true;
  EACH (read, s->reads) {
    Offset total;
    for (int axis = 0; axis < AXES; axis++)
      total.at[axis] = shift.at[axis] + read->offset.at[axis];
    if (read->field == f->write->field && offset_is_horizontal(total))
      stencil_refuse(f->st, f->write->place, "a race: %s feeds a write of that argument",
                     describe_read(f->st, read->field, total));
    EACH (source, read->sources)
      trace_feedback(f, source, total);
  }
}

void stencil_infer_halos(ft_stencil *st) {
  EACH (s, st->assignments) {
    SCRATCH(a, arena_context(st->arena));
    if (!s->field->is_temporary)
      trace_feedback(&(Feedback){st, s, arena_alloc(a, st->assignments.count, sizeof(bool[2]))}, s,
                     (Offset){0});
  }
  extend_temporaries(st);
  EACH (s, st->assignments)
    EACH (read, s->reads)
      if (!read->field->is_temporary)
        check_halo(st, s, read);
}
