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

bool must_be_compared(const Buffer *x, const Buffer *y) {
  return buffers_may_overlap(x, y) && !types_keep_apart(x, y);
}

// For an integer, the front end has allowed for stores of bytes already.
bool may_store_over(const Buffer *writer, const Buffer *holder) {
  bool is_untyped = ft_type_size(writer->var->type) == 1 || writer->is_punned;
  return (writer->is_copied || (is_untyped && holder->var->type == FT_POINTER)) &&
         buffers_may_overlap(writer, holder);
}

Func *with_fixed_cells_read(Arena *a, Func *f) {
  Tags tags = {a, f->next_id};
  StmtList body = {0};
  EACH (buffer, f->buffers)
    EACH (cell, buffer.fixed_cells)
      if (cell->var == buffer.var) // a derivative has buffers of its own
        PUSH(a, body,
             stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, tag_hidden(&tags, f->root->tag),
                                          .value = cell}));
  if (!body.count)
    return f;
  APPEND(a, body, f->root->body);
  return func_with_body(a, f, body, tags.next_id);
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
  IntList row_inputs, range_inputs; // the positions of the buffers that those tests read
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
    if (stmts_hold(region, id))
      return true;
  return false;
}

static bool keeps_to_rows(const Testability *t, int i, StmtList region) {
  BufferLimits *limits = &t->buffers[i];
  if (!limits->rows_are_known) {
    SCRATCH(scratch, arena_context(t->arena));
    Tags tags = {scratch, t->func->next_id};
    const Buffer *buffers = t->func->buffers.at;
    EntryTest test = subscripts_within_extents(&tags, t->func, &buffers[i]);
    limits->row_strays = ids_of(t->arena, test.strays);
    for (int k = 0; k < t->func->buffers.count; k++)
      if (stmts_read(test.scan, buffers[k].var) || expr_uses(test.holds, buffers[k].var))
        PUSH(t->arena, limits->row_inputs, k);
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
    TableCells cells = {true};
    if (range.is_known && buffer->table)
      cells = table_cells(&tags, t->func, buffer->table);
    limits->has_range = range.is_known && cells.is_known;
    limits->range_strays = ids_of(t->arena, range.strays);
    for (int k = 0; k < t->func->buffers.count; k++)
      if (range_reads(&range, t->func->buffers.at[k].var) ||
          table_cells_read(&cells, t->func->buffers.at[k].var))
        PUSH(t->arena, limits->range_inputs, k);
    limits->range_is_known = true;
  }
  return limits->has_range && !holds_any(region, limits->range_strays);
}

// A test holds for a region only if what it reads is unchanged until then. So those buffers must be
// compared with whatever is written up to there, by tests of which the same is true.
typedef struct {
  const Testability *t;
  Arena *arena;
  StmtList until; // the kernel, as far as the region
  IntList seen;
  Untestable found;
} Reliance;

static Reliance reliance_of(Arena *a, const Testability *t, StmtList region) {
  StmtList until = t->func->root->body;
  IntList ids = ids_of(a, region);
  while (until.count > 1 && !holds_any(SLICE(until, until.count - 1, until.count), ids))
    until.count--;
  return (Reliance){t, a, until};
}

static bool are_unchanged(Reliance *r, IntList inputs);

static bool has_sure_rows(Reliance *r, int i, StmtList region) {
  if (keeps_to_rows(r->t, i, region))
    return are_unchanged(r, r->t->buffers[i].row_inputs);
  r->found = (Untestable){r->t->func->buffers.at[i].var};
  return false;
}

static bool has_sure_range(Reliance *r, int i, int other, StmtList region) {
  if (has_range(r->t, i, region))
    return are_unchanged(r, r->t->buffers[i].range_inputs);
  r->found = (Untestable){r->t->func->buffers.at[i].var, r->t->func->buffers.at[other].var};
  return false;
}

static bool can_compare(Reliance *r, int i, int k, StmtList region) {
  return has_sure_rows(r, i, region) && has_sure_rows(r, k, region) &&
         has_sure_range(r, i, k, region) && has_sure_range(r, k, i, region);
}

static bool are_unchanged(Reliance *r, IntList inputs) {
  const Buffer *buffers = r->t->func->buffers.at;
  EACH (i, inputs) {
    if (CONTAINS(r->seen, i))
      continue;
    PUSH(r->arena, r->seen, i);
    for (int k = 0; k < r->t->func->buffers.count; k++)
      if (must_be_compared(&buffers[k], &buffers[i]) && stmts_write(r->until, buffers[k].var) &&
          !can_compare(r, k, i, r->until))
        return false;
  }
  return true;
}

bool is_wholly_testable(const Testability *t, int buffer) {
  SCRATCH(scratch, arena_context(t->arena));
  Reliance r = {t, scratch, t->func->root->body};
  return can_compare(&r, buffer, buffer, r.until);
}

bool can_test_stores_over(const Testability *t, int holder) {
  Func *f = t->func;
  for (int i = 0; i < f->buffers.count; i++)
    if (may_store_over(&f->buffers.at[i], &f->buffers.at[holder]) &&
        stmts_write(f->root->body, f->buffers.at[i].var) && !is_wholly_testable(t, i))
      return false;
  return is_wholly_testable(t, holder);
}

Untestable find_untestable(const Testability *t, StmtList region) {
  SCRATCH(scratch, arena_context(t->arena));
  Func *f = t->func;
  Reliance r = reliance_of(scratch, t, region);
  VarList read = vars_read(scratch, region), written = vars_written(scratch, region);
  IntList used = {0};
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *x = &f->buffers.at[i];
    bool is_written = CONTAINS(written, x->var);
    if (!is_written && !CONTAINS(read, x->var))
      continue;
    if (!has_sure_rows(&r, i, region) ||
        (is_written && x->table && !has_sure_range(&r, i, i, region)))
      return r.found;
    EACH (k, used) {
      const Buffer *y = &f->buffers.at[k];
      if ((is_written || CONTAINS(written, y->var)) && must_be_compared(x, y) &&
          !can_compare(&r, i, k, region))
        return r.found;
    }
    PUSH(scratch, used, i);
  }
  return (Untestable){0};
}
