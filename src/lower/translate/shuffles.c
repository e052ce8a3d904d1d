// Two patterns that would otherwise be gathers and scatters: reading a register tile across its
// registers, which transposes it, and storing all the fields of consecutive records.
#include "lower/translate/translate.h"
#include "support/number.h"

enum { MOST_FIELDS = 4 };

// A vector with `rows` registers' share of the block of columns that has the wanted one, column by
// column. Each level merges two of the level below and keeps half of the columns, so the columns of
// a tile have most of their shuffles in common.
static LowExpr *merge_rows(Lowerer *t, const Cells *cells, int first, int rows) {
  RegisterCell held = cells->held;
  if (rows == 1)
    return low_reg(t->arena,
                   cells->binding->regs.at[held.number + min64(first, held.count - 1) * held.step]);
  int lanes = t->lanes.count, half = rows / 2, columns = lanes / rows;
  int skipped = held.lane / columns % 2 * columns, *picks = NEW_ARRAY(t->arena, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = (skipped + i / rows) * half + i % half + (i % rows < half ? 0 : lanes);
  LowExpr *upper = merge_rows(t, cells, first, half);
  return low_shuffle(t->arena, upper, merge_rows(t, cells, first + half, half), picks, lanes);
}

LowExpr *read_across_registers(Lowerer *t, const Cells *cells) {
  return merge_rows(t, cells, 0, t->lanes.count);
}

static bool is_plain_store(Stmt *s, Var *var) {
  return s->kind == FT_STMT_STORE && s->var == var && !s->streaming;
}

// A store can wait for a later statement's value if that does not read what it writes.
static bool can_wait_for(Lowerer *t, Stmt *s) {
  return !expr_uses(s->value, s->var) && !(may_be_aliased(t, s->var) && reads_aliased(t, s->value));
}

// How many stores at the start of the list go to the fields of one record, in order; or 0.
static int count_fields(Lowerer *t, StmtList list) {
  Arena *a = t->arena;
  Stmt *first = list.at[0];
  if (list.count < 2 || !is_plain_store(first, first->var) ||
      !is_plain_store(list.at[1], first->var))
    return 0;
  const Binding *binding = binding_of(t, first->var);
  if (binding->home && binding->home->kind != HOME_MEMORY)
    return 0;
  Expr *start = linear_expr(a, flat_offset(t, binding, first->index));
  int64_t fields;
  if (!expr_is_speculable(start) || !expr_is_linear_in(a, start, t->lanes.symbol, &fields, NULL) ||
      fields < 2 || fields > min64(MOST_FIELDS, list.count))
    return 0;
  for (int field = 1; field < fields; field++) {
    Stmt *s = list.at[field];
    if (!is_plain_store(s, first->var) || !can_wait_for(t, s))
      return 0;
    Linear gap =
        linear_of(a, expr_sub(a, linear_expr(a, flat_offset(t, binding, s->index)), start));
    if (gap.terms.count || gap.constant != field)
      return 0;
  }
  return (int)fields;
}

static LowExpr *concatenate(Arena *a, LowExpr *x, LowExpr *y) {
  int lanes = 2 * x->type.lanes, *picks = NEW_ARRAY(a, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = i;
  return low_shuffle(a, x, y, picks, lanes);
}

int translate_interleaved(Lowerer *t, StmtList list) {
  Arena *a = t->arena;
  int lanes = t->lanes.count;
  int fields = lanes > 1 && !t->lanes.mask && !t->options.check_bounds ? count_fields(t, list) : 0;
  if (!fields)
    return 0;
  Cells cells = locate_cells(t, list.at[0]->var, list.at[0]->index);
  if (!cells.pattern)
    return 0;
  LowExpr *offset = let_value(t, "record", cells.offset), *values[MOST_FIELDS] = {0};
  for (int field = 0; field < fields; field++) {
    t->stmt = list.at[field];
    LowExpr *value = low_cast(a, memory_type(cells.type), lower_expr(t, t->stmt->value));
    values[field] = let_value(t, "field", low_broadcast(a, value, lanes));
  }
  LowExpr *x = fields > 2 ? concatenate(a, values[0], values[1]) : values[0];
  LowExpr *y = fields > 2 ? concatenate(a, values[2], values[fields - 1]) : values[1];
  for (int done = 0; done < fields * lanes; done += lanes) {
    int *picks = NEW_ARRAY(a, int, lanes);
    for (int i = 0; i < lanes; i++)
      picks[i] = (done + i) % fields * lanes + (done + i) / fields;
    put_store(t, cells.binding->value, low_add(a, offset, low_int(a, done)),
              low_shuffle(a, x, y, picks, lanes), NULL);
  }
  return fields;
}
