// The arithmetic of memlets. Every result covers what went into it: a subscript that cannot be
// bounded widens to its whole dimension, and several memlets merge into the box around them.
#include "dataflow/memlet.h"

#include <stdlib.h>

enum { MAX_UNION_DEPTH = 12, MAX_VOLUME_DEPTH = 40 };

static bool proves(Arena *a, Facts *facts, Expr *x, Op op, Expr *y) {
  return x && y && facts_prove(a, facts, expr_compare(a, op, x, y));
}

static Expr *tidy(Arena *a, Facts *facts, Expr *e, int max_depth) {
  e = simplify_expr(a, facts, e);
  return e->depth <= max_depth && expr_is_symbolic(e) ? e : NULL;
}

Range range_within(Arena *a, Facts *facts, const Data *data, int d, Range range) {
  Expr *extent = data->shape.at[d], *zero = expr_int(a, 0);
  if (!extent)
    return range;
  if (!proves(a, facts, range.first, FT_OP_GE, zero)) {
    range.first = range.first ? simplify_expr(a, facts, expr_max(a, range.first, zero)) : zero;
    range.step = 1;
  }
  if (!proves(a, facts, range.last, FT_OP_LT, extent)) {
    Expr *end = expr_offset(a, extent, -1);
    range.last = simplify_expr(a, facts, range.last ? expr_min(a, range.last, end) : end);
  }
  return range;
}

static Range range_over(Arena *a, Facts *facts, Range inner, Var *symbol, Range values) {
  Range outer = {symbolic_bound(a, facts, inner.first, symbol, values, false),
                 symbolic_bound(a, facts, inner.last, symbol, values, true), 1};
  int64_t factor;
  if (!expr_uses(inner.first, symbol))
    outer.step = inner.step;
  else if (outer.first && inner.last && expr_equal(inner.first, inner.last) &&
           expr_is_linear_in(a, inner.first, symbol, &factor, NULL) && factor &&
           (factor > 0 || values.step == 1) && llabs(factor) < INT32_MAX && values.step < INT32_MAX)
    outer.step = llabs(factor) * values.step;
  return outer;
}

Memlet *memlet_repeated(Arena *a, Facts *facts, Memlet *m, Expr *times, bool at_most) {
  struct Memlet result = *m;
  result.access = NULL;
  result.facts = facts;
  result.volume =
      times && m->volume ? tidy(a, facts, expr_mul(a, times, m->volume), MAX_VOLUME_DEPTH) : NULL;
  result.dynamic |= at_most || !result.volume;
  return arena_copy(a, &result, 1, sizeof result);
}

Memlet *memlet_over(Arena *a, Facts *facts, Memlet *m, Var *symbol, Range range) {
  struct Memlet result = *m;
  int rank = m->data->shape.count;
  result.subset = NEW_ARRAY(a, Range, rank);
  for (int d = 0; d < rank; d++) {
    Range inner = m->subset[d];
    bool moves = expr_uses(inner.first, symbol) || expr_uses(inner.last, symbol);
    result.subset[d] =
        moves ? range_within(a, facts, m->data, d, range_over(a, facts, inner, symbol, range))
              : inner;
  }
  result.volume = symbolic_bound(a, facts, m->volume, symbol, range, true);
  return memlet_repeated(a, facts, &result, range_length(a, facts, range),
                         expr_uses(m->volume, symbol));
}

static Expr *outermost(Arena *a, Facts *facts, Op op, Expr *x, Expr *y) {
  if (!x || !y || expr_equal(x, y))
    return y ? x : NULL;
  return tidy(a, facts, expr_fold(a, op, EXPRS(x, y)), MAX_UNION_DEPTH);
}

// A box around both, with the sum of their volumes.
static Memlet *memlet_union(Arena *a, Facts *facts, Memlet *x, Memlet *y) {
  int rank = x->data->shape.count;
  Range *subset = NEW_ARRAY(a, Range, rank);
  for (int d = 0; d < rank; d++) {
    Range p = x->subset[d], q = y->subset[d];
    bool in_step = p.step == q.step && p.first && q.first && expr_equal(p.first, q.first);
    subset[d] = (Range){outermost(a, facts, FT_OP_MIN, p.first, q.first),
                        outermost(a, facts, FT_OP_MAX, p.last, q.last), in_step ? p.step : 1};
    if (!subset[d].first || !subset[d].last)
      subset[d] = range_within(a, facts, x->data, d, subset[d]);
  }
  Expr *volume = x->volume && y->volume
                     ? tidy(a, facts, expr_add(a, x->volume, y->volume), MAX_VOLUME_DEPTH)
                     : NULL;
  return MAKE(a, struct Memlet, x->data, subset, volume, x->dynamic || y->dynamic || !volume,
              x->reduction == y->reduction ? x->reduction : FT_OP_NONE, facts);
}

void memlets_merge(Arena *a, Facts *facts, MemletList *list, Memlet *m) {
  for (int i = 0; i < list->count; i++)
    if (list->at[i]->data == m->data) {
      list->at[i] = memlet_union(a, facts, list->at[i], m);
      return;
    }
  PUSH(a, *list, memlet_repeated(a, facts, m, expr_int(a, 1), false));
}

Memlet *memlets_find(MemletList list, const Data *data) {
  EACH (m, list)
    if (m->data == data)
      return m;
  return NULL;
}

// Two ranges with one step, whose starts differ by a constant that is no multiple of it.
static bool interleave(Arena *a, Range p, Range q) {
  int64_t gap;
  return p.step > 1 && p.step == q.step && p.first && q.first &&
         expr_is_int(simplify_expr(a, NULL, expr_sub(a, p.first, q.first)), &gap) && gap % p.step;
}

bool memlets_overlap(Arena *a, Memlet *x, Memlet *y) {
  if (x->data != y->data)
    return false;
  for (int d = 0; d < x->data->shape.count; d++) {
    Range p = x->subset[d], q = y->subset[d];
    if (proves(a, x->facts, p.last, FT_OP_LT, q.first) ||
        proves(a, x->facts, q.last, FT_OP_LT, p.first) || interleave(a, p, q))
      return false;
  }
  return true;
}

bool memlet_is_cell(Memlet *m) {
  for (int d = 0; d < m->data->shape.count; d++)
    if (!m->subset[d].first || m->subset[d].first != m->subset[d].last)
      return false;
  return !m->dynamic;
}
