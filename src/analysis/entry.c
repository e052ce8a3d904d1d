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

// What the entry cannot test of one buffer. Statements are given by their IDs.
typedef struct BufferLimits {
  bool rows_are_known, range_is_known; // whether the other fields have been worked out
  bool has_range;
  IntList row_strays, range_strays;
} BufferLimits;

Testability testability_of(Arena *a, Func *f) {
  return (Testability){a, f, NEW_ARRAY(a, BufferLimits, f->buffers.count)};
}

static IntList ids_of(Arena *a, StmtList list) {
  IntList ids = {0};
  EACH (s, list)
    PUSH(a, ids, s->tag->id);
  return ids;
}

static bool holds_any(StmtList region, IntList ids) {
  EACH (id, ids)
    EACH (s, region)
      if (stmt_find(s, id))
        return true;
  return false;
}

static bool keeps_to_rows(const Testability *t, int i, StmtList region) {
  BufferLimits *limits = &t->buffers[i];
  if (!limits->rows_are_known) {
    SCRATCH(scratch, arena_context(t->arena));
    Tags tags = {scratch, t->func->next_id};
    limits->row_strays =
        ids_of(t->arena, subscripts_within_extents(&tags, t->func, &t->func->buffers.at[i]).strays);
    limits->rows_are_known = true;
  }
  return !holds_any(region, limits->row_strays);
}

static bool has_range(const Testability *t, int i, StmtList region) {
  BufferLimits *limits = &t->buffers[i];
  if (!limits->range_is_known) {
    SCRATCH(scratch, arena_context(t->arena));
    Tags tags = {scratch, t->func->next_id};
    const Buffer *buffer = &t->func->buffers.at[i];
    BufferRange range = buffer_range_in_part(&tags, t->func, buffer);
    limits->has_range =
        range.is_known && (!buffer->table || table_cells(&tags, t->func, buffer->table).is_known);
    limits->range_strays = ids_of(t->arena, range.strays);
    limits->range_is_known = true;
  }
  return limits->has_range && !holds_any(region, limits->range_strays);
}

bool is_wholly_testable(const Testability *t, int buffer) {
  StmtList all = t->func->root->body;
  return keeps_to_rows(t, buffer, all) && has_range(t, buffer, all);
}

Untestable find_untestable(const Testability *t, StmtList region) {
  SCRATCH(scratch, arena_context(t->arena));
  Func *f = t->func;
  VarList read = vars_read(scratch, region), written = vars_written(scratch, region);
  IntList used = {0};
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *x = &f->buffers.at[i];
    bool is_written = CONTAINS(written, x->var);
    if (!is_written && !CONTAINS(read, x->var))
      continue;
    if (!keeps_to_rows(t, i, region))
      return (Untestable){x->var};
    if (is_written && x->table && !has_range(t, i, region))
      return (Untestable){x->var, x->var};
    EACH (k, used) {
      const Buffer *y = &f->buffers.at[k];
      if (!(is_written || CONTAINS(written, y->var)) || !buffers_may_overlap(x, y) ||
          types_keep_apart(x, y))
        continue;
      if (!has_range(t, i, region))
        return (Untestable){x->var, y->var};
      if (!has_range(t, k, region))
        return (Untestable){y->var, x->var};
    }
    PUSH(scratch, used, i);
  }
  return (Untestable){0};
}
