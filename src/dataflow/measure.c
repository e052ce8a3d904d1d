#include "dataflow/measure.h"
#include "arith/evaluate.h"

#include <math.h>

static bool symbol_value(const void *values, Expr *e, Value *value) {
  const double *known = e->kind == EXPR_SYMBOL ? map_get(values, e->var) : NULL;
  if (!known || !(fabs(*known) < 0x1p63))
    return false;
  value->i = (int64_t)*known;
  return true;
}

double measure_value(const Measure *s, Expr *e) {
  return evaluate_real((Evaluator){symbol_value, &s->values}, e);
}

void measure_set(Measure *s, Var *symbol, double value) {
  if (!map_get(&s->values, symbol))
    map_put(s->arena, &s->values, symbol, NEW(s->arena, double));
  *(double *)map_get(&s->values, symbol) = value;
}

static bool is_point(Range range) {
  return range.first && range.last && expr_equal(range.first, range.last);
}

void measure_note_access(Measure *s, Memlet *m) {
  int last = m->data->shape.count - 1;
  for (int d = 0; d < last; d++)
    if (!is_point(m->subset[d]) && is_point(m->subset[last]))
      map_put(s->arena, &s->picked, m->data, m);
}

double measure_length(const Measure *s, Range range) {
  if (is_point(range))
    return 1;
  double span = measure_value(s, range.last) - measure_value(s, range.first) + 1;
  return span < 0 ? 0 : ceil(span / (double)range.step);
}

typedef struct {
  const Data *data;
  double first[MAX_RANK], length[MAX_RANK], step[MAX_RANK], stride[MAX_RANK];
  double volume;
  Size size;
} SizedBox;

// The cells of the box, or the accesses if they are fewer; and the cache lines that they lie in.
static Size box_size(const Measure *s, const SizedBox *box) {
  double cell = (double)ft_type_size(box->data->var->type), line = s->line;
  double cells = 1, lines = cell, pitch = cell; // `lines` is a gapless run while it fills `pitch`
  for (int d = box->data->shape.count - 1; d >= 0; d--) {
    double length = box->length[d], gap = fabs(box->stride[d]) * cell * box->step[d];
    if (length == 1)
      continue;
    cells *= length;
    lines = gap <= fmax(pitch, line) ? lines + (length - 1) * gap : fmax(lines, line) * length;
    pitch = gap <= fmax(pitch, line) ? lines : 0;
  }
  // Accesses that do not fill the box have a line each, unless they run along rows.
  if (box->volume < cells && map_get(&s->picked, box->data))
    lines *= box->volume / cells;
  cells = fmin(cells, box->volume);
  if (!(cells > 0))
    return (Size){0};
  return (Size){cells * cell, isnan(lines) ? cells * cell : fmin(fmax(lines, line), cells * line)};
}

static SizedBox box_of(const Measure *s, Memlet *m, double unknown) {
  SizedBox box = {m->data, .volume = measure_value(s, m->volume)};
  for (int d = 0; d < m->data->shape.count; d++) {
    double length = measure_length(s, m->subset[d]);
    box.first[d] = measure_value(s, m->subset[d].first);
    box.length[d] = isnan(length) ? unknown : length;
    box.step[d] = (double)m->subset[d].step;
    box.stride[d] = measure_value(s, m->data->strides.at[d]);
  }
  box.size = box_size(s, &box);
  return box;
}

// Makes `x` the box around both, unless that is larger than the two apart.
static bool absorb(const Measure *s, SizedBox *x, const SizedBox *y) {
  SizedBox both = *x;
  both.volume += y->volume;
  for (int d = 0; d < x->data->shape.count; d++) {
    // Places that depend on data are taken to be the same.
    double shift = isnan(y->first[d] - x->first[d]) ? 0 : y->first[d] - x->first[d];
    double low = fmin(0, shift);
    double high = fmax((x->length[d] - 1) * x->step[d], shift + (y->length[d] - 1) * y->step[d]);
    both.step[d] = x->step[d] == y->step[d] && fmod(shift, x->step[d]) == 0 ? x->step[d] : 1;
    both.first[d] += low;
    both.length[d] = (high - low) / both.step[d] + 1;
  }
  both.size = box_size(s, &both);
  if (both.size.lines > x->size.lines + y->size.lines ||
      both.size.bytes > x->size.bytes + y->size.bytes)
    return false;
  *x = both;
  return true;
}

// Neighbours in a stencil share a box, while a row and a column of one matrix keep their own.
Size measure_memlets(const Measure *s, MemletList list, double unknown) {
  SCRATCH(a, arena_context(s->arena));
  LIST(SizedBox) boxes = {0};
  EACH (m, list) {
    SizedBox box = box_of(s, m, unknown);
    if (!m->data->shape.count || !box.size.bytes)
      continue;
    for (int n = 0; n < boxes.count; n++) {
      if (boxes.at[n].data == box.data && absorb(s, &box, &boxes.at[n])) {
        boxes.at[n] = boxes.at[--boxes.count];
        n = -1;
      }
    }
    PUSH(a, boxes, box);
  }
  Size total = {0};
  for (int n = 0; n < boxes.count; n++)
    total = (Size){total.bytes + boxes.at[n].size.bytes, total.lines + boxes.at[n].size.lines};
  return total;
}
