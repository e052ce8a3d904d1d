// Lanes that go along short records, such as the pixels of an image or complex numbers. Their
// fields are loaded and stored as whole vectors of memory, and shuffled.
#include "ast/walk.h"
#include "lower/passes/passes.h"
#include "lower/translate/translate.h"
#include "support/number.h"

enum { MOST_FIELDS = 4, MOST_STATEMENTS_BETWEEN = 48, MOST_LOADS_NOTED = 128 };

void note_certain_loads(Lowerer *t, StmtList list) {
  if (t->lanes.count == 1 || t->lanes.mask)
    return;
  Arena *a = t->arena;
  ExprList loads = LIST_COPY(a, t->lanes.certain);
  EACH (s, list) {
    if (loads.count > MOST_LOADS_NOTED || stmts_jump_out(STMTS(s)))
      break;
    APPEND(a, loads, certain_loads(a, STMTS(s)));
    if (s->kind == FT_STMT_REDUCE_TO)
      PUSH(a, loads, expr_load(a, s->var, s->index));
  }
  t->lanes.certain = loads;
}

void widen_to_record(Lowerer *t, Var *var, ExprList index, Cells *cells) {
  Arena *a = t->arena;
  int64_t fields = cells->pattern[1];
  if (fields < 2 || fields > MOST_FIELDS || t->lanes.mask)
    return;
  Expr *own = linear_expr(a, flat_offset(t, cells->binding, index));
  EACH (load, expr_is_speculable(own) ? t->lanes.certain : (ExprList){0}) {
    if (load->var != var)
      continue;
    Expr *other = linear_expr(a, flat_offset(t, cells->binding, load->args));
    Linear gap = linear_of(a, expr_sub(a, other, own));
    int64_t before = max64(cells->before, -gap.constant), after = max64(cells->after, gap.constant);
    if (!gap.terms.count && before < fields && after < fields - before) {
      cells->before = before;
      cells->after = after;
    }
  }
}

// Stores that fill one record in each lane. They wait for the last of them.
typedef struct {
  Lowerer *lowerer;
  Var *var;
  Expr *start; // the offset of the first store
  int64_t fields;
  int64_t lowest; // the first field, from that store's
  StmtList stores;
  IntList places; // of each, likewise
  bool is_read_early;
} Record;

// How far a cell is from that of the first store; INT32_MAX unless it is close.
static int place_of(const Record *r, Var *var, ExprList index) {
  Arena *a = r->lowerer->arena;
  Expr *offset = linear_expr(a, flat_offset(r->lowerer, binding_of(r->lowerer, var), index));
  Linear gap = linear_of(a, expr_sub(a, offset, r->start));
  bool is_close = !gap.terms.count && gap.constant > -r->fields && gap.constant < r->fields;
  return is_close ? (int)gap.constant : INT32_MAX;
}

// Arrays that may be one have equal addresses for equal subscripts.
static bool may_share_cells(const Record *r, Var *var) {
  return var == r->var || (may_be_aliased(r->lowerer, var) && may_be_aliased(r->lowerer, r->var));
}

static bool is_plain_write(Lowerer *t, Stmt *s) {
  if (!stmt_is_write(s) || s->streaming || stmts_have_effects(STMTS(s)))
    return false;
  const Binding *binding = binding_of(t, s->var);
  if (binding->buffer && buffer_is_indirect(binding->buffer))
    return false;
  return (!binding->placement || binding->placement->kind == IN_MEMORY) &&
         s->marks.reduce != REDUCE_ATOMIC;
}

// Adds the stores up to the last, and returns how many statements that takes; or 0.
static int find_stores(Record *r, StmtList list) {
  Arena *a = r->lowerer->arena;
  int64_t highest = 0;
  for (int i = 0; i < list.count && i < MOST_STATEMENTS_BETWEEN; i++) {
    Stmt *s = list.at[i];
    if (s->var != r->var || !is_plain_write(r->lowerer, s)) {
      EACH (var, vars_written(a, STMTS(s)))
        if (may_share_cells(r, var))
          return 0;
      if (s->kind == FT_STMT_ASSUME || stmts_have_effects(STMTS(s)) || stmts_jump_out(STMTS(s)))
        return 0;
      continue;
    }
    int place = place_of(r, s->var, s->index);
    r->lowest = min64(r->lowest, place);
    highest = max64(highest, place);
    if (highest - r->lowest >= r->fields || CONTAINS(r->places, place))
      return 0;
    PUSH(a, r->stores, s);
    PUSH(a, r->places, place);
    if (r->stores.count == r->fields)
      return i + 1;
  }
  return 0;
}

// A lane may read the fields of its own record that it has yet to store, and nothing else there.
static bool check_read(void *record, Expr *e) {
  Record *r = record;
  if ((e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && may_share_cells(r, e->var)) {
    int place = place_of(r, e->var, e->args);
    r->is_read_early |=
        place < r->lowest || place >= r->lowest + r->fields || CONTAINS(r->places, place);
  }
  return true;
}

static bool stores_can_wait(Record r, StmtList run) {
  r.places.count = 1;
  EACH (s, SLICE(run, 1, run.count)) {
    walk_stmt(&(Walker){.expr = check_read, .data = &r}, s);
    r.places.count += CONTAINS(r.stores, s);
  }
  return !r.is_read_early;
}

// How many statements at the start of the list it takes to fill a record; or 0.
static int find_record(Record *r, StmtList list) {
  Lowerer *t = r->lowerer;
  Stmt *first = list.at[0];
  if (!is_plain_write(t, first))
    return 0;
  r->var = first->var;
  r->start = linear_expr(t->arena, flat_offset(t, binding_of(t, r->var), first->index));
  if (!expr_is_speculable(r->start) ||
      !expr_is_linear_in(t->arena, r->start, t->lanes.symbol, &r->fields, NULL) || r->fields < 2 ||
      r->fields > MOST_FIELDS)
    return 0;
  int length = find_stores(r, list);
  return length && stores_can_wait(*r, SLICE(list, 0, length)) ? length : 0;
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
  Record r = {t};
  int length = lanes > 1 && !t->lanes.mask && !t->options.check_bounds ? find_record(&r, list) : 0;
  if (!length)
    return 0;
  Cells cells = locate_cells(t, r.var, list.at[0]->index);
  if (!cells.pattern)
    return 0;
  LowExpr *offset = let_value(t, "record", low_add(a, cells.offset, low_int(a, r.lowest)));
  LowExpr *values[MOST_FIELDS] = {0};
  EACH (s, SLICE(list, 0, length)) {
    int k = INDEX_OF(r.stores, s);
    if (k < 0) {
      translate_stmts(t, STMTS(s));
      continue;
    }
    t->stmt = s;
    LowExpr *value = low_cast(a, memory_type(cells.type), lower_expr(t, stmt_stored_value(a, s)));
    values[r.places.at[k] - r.lowest] = let_value(t, "field", low_broadcast(a, value, lanes));
  }
  int fields = (int)r.fields;
  LowExpr *x = fields > 2 ? concatenate(a, values[0], values[1]) : values[0];
  LowExpr *y = fields > 2 ? concatenate(a, values[2], values[fields - 1]) : values[1];
  for (int done = 0; done < fields * lanes; done += lanes) {
    int *picks = NEW_ARRAY(a, int, lanes);
    for (int i = 0; i < lanes; i++)
      picks[i] = (done + i) % fields * lanes + (done + i) / fields;
    put_store(t, cells.binding->value, low_add(a, offset, low_int(a, done)),
              low_shuffle(a, x, y, picks, lanes), NULL);
  }
  return length;
}
