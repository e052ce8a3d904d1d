// What the entry must test, and where it cannot.
#include "analysis/entry.h"

#include "arith/simplify.h"
#include "ast/walk.h"

bool buffers_may_overlap(const Buffer *x, const Buffer *y) {
  bool are_fields =
      x->is_field && y->is_field &&
      (x->table ? x->table == y->table : x->base && y->base && expr_equal(x->base, y->base));
  bool are_globals =
      x->global && y->global && (x->global != y->global || (x->is_field && y->is_field));
  return x != y && !x->is_restrict && !y->is_restrict && !x->data && !y->data && !are_fields &&
         !are_globals;
}

bool types_keep_apart(const Buffer *x, const Buffer *y) {
  Type first = x->var->type, second = y->var->type;
  size_t size = ft_type_size(first), other_size = ft_type_size(second);
  return size > 1 && other_size > 1 && !x->is_punned && !y->is_punned &&
         (size != other_size || type_is_float(first) != type_is_float(second));
}

Expr *extents_are_sizes(Arena *a, Func *f) {
  ExprList seen = {0};
  Expr *all = NULL;
  EACH (param, f->params)
    EACH (extent, param.extents) {
      bool is_new = extent && expr_is_speculable(extent) && expr_interval(a, NULL, extent).low < 0;
      EACH (other, seen)
        is_new = is_new && !expr_equal(other, extent);
      if (!is_new)
        continue;
      PUSH(a, seen, extent);
      all = expr_and(a, all, expr_compare(a, FT_OP_GE, extent, expr_int(a, 0)));
    }
  return all;
}

static bool holds_any(StmtList region, StmtList strays) {
  EACH (stray, strays)
    EACH (s, region)
      if (stmt_find(s, stray->tag->id))
        return true;
  return false;
}

typedef struct {
  bool is_used, is_written, was_examined, has_range;
} InRegion;

static bool has_range(Tags *tags, Func *f, StmtList region, InRegion *notes, int i) {
  if (!notes[i].was_examined) {
    const Buffer *buffer = &f->buffers.at[i];
    BufferRange range = buffer_range_in_part(tags, f, buffer);
    notes[i].has_range = range.is_known && !holds_any(region, range.strays) &&
                         (!buffer->table || table_cells(tags, f, buffer->table).is_known);
  }
  notes[i].was_examined = true;
  return notes[i].has_range;
}

Untestable find_untestable(Arena *a, Func *f, StmtList region) {
  SCRATCH(scratch, arena_context(a));
  Tags tags = {scratch, f->next_id};
  VarList read = vars_read(scratch, region), written = vars_written(scratch, region);
  InRegion *notes = NEW_ARRAY(scratch, InRegion, f->buffers.count);
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *x = &f->buffers.at[i];
    notes[i].is_written = CONTAINS(written, x->var);
    notes[i].is_used = notes[i].is_written || CONTAINS(read, x->var);
    if (notes[i].is_used && holds_any(region, subscripts_within_extents(&tags, f, x).strays))
      return (Untestable){x->var};
    if (notes[i].is_written && x->table && !has_range(&tags, f, region, notes, i))
      return (Untestable){x->var, x->var};
    for (int k = 0; k < i && notes[i].is_used; k++) {
      const Buffer *y = &f->buffers.at[k];
      if (!notes[k].is_used || !(notes[i].is_written || notes[k].is_written) ||
          !buffers_may_overlap(x, y) || types_keep_apart(x, y))
        continue;
      if (!has_range(&tags, f, region, notes, i))
        return (Untestable){x->var, y->var};
      if (!has_range(&tags, f, region, notes, k))
        return (Untestable){y->var, x->var};
    }
  }
  return (Untestable){0};
}
