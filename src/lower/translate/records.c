// Lanes that go along short records, such as the pixels of an image or complex numbers. Their
// fields are loaded and stored as whole vectors of memory, and shuffled.
#include "ast/walk.h"
#include "lower/passes/passes.h"
#include "lower/translate/translate.h"
#include "support/number.h"

enum { MOST_STATEMENTS_BETWEEN = 96, MOST_LOADS_NOTED = 128 };
// Longer records must have a power of two of fields, and are then transposed in rounds.
enum { SHORT_RECORD = 4 };

static bool is_record_length(int64_t fields) {
  return fields >= 2 &&
         (fields <= SHORT_RECORD || (fields <= MOST_FIELDS && fields == lanes_for(fields)));
}

// Whether it has one value throughout the trip, so that offsets with it can be compared.
static bool is_settled(Lowerer *t, Expr *e) {
  EACH (arg, e->args)
    if (!is_settled(t, arg))
      return false;
  if (e->kind != EXPR_LOAD)
    return e->kind != EXPR_CALL;
  const Binding *binding = e->var->kind == VAR_BUFFER ? binding_of(t, e->var) : NULL;
  const Placement *placement = map_get(&t->placements, e->var);
  return binding ? binding->is_restrict && binding->value->kind == LOW_REG &&
                       binding->value->reg->is_const
                 : placement && placement->kind == AS_VALUE;
}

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
  if (!is_record_length(fields) || t->lanes.mask)
    return;
  Expr *own = linear_expr(a, flat_offset(t, binding_of(t, var), index));
  EACH (load, is_settled(t, own) ? t->lanes.certain : (ExprList){0}) {
    if (leader_of(t, load->var) != leader_of(t, var))
      continue;
    Expr *other = linear_expr(a, flat_offset(t, binding_of(t, load->var), load->args));
    Linear gap = linear_of(a, expr_sub(a, other, own));
    int64_t before = max64(cells->before, -gap.constant), after = max64(cells->after, gap.constant);
    if (!gap.terms.count && before < fields && after < fields - before) {
      cells->before = before;
      cells->after = after;
    }
  }
}

static LowExpr *concatenate(Arena *a, LowExpr *x, LowExpr *y) {
  int lanes = 2 * x->type.lanes, *picks = NEW_ARRAY(a, int, lanes);
  for (int i = 0; i < lanes; i++)
    picks[i] = i;
  return low_shuffle(a, x, y, picks, lanes);
}

// AVX2 shuffles within the halves of a register far faster than across them.
static bool works_in_halves(Lowerer *t, Type type) {
  return t->target->vector_bytes == 32 && t->lanes.count * ft_type_size(type) == 32;
}

// With halves, a piece has a part from each half of the records, so no cell has to change halves.
static LowExpr *load_piece(Lowerer *t, const Cells *cells, int piece, int part_length) {
  Arena *a = t->arena;
  LowExpr *whole = NULL;
  for (int i = 0; i < t->lanes.count / part_length; i++) {
    int64_t start = (piece + i * cells->pattern[1]) * part_length - cells->before;
    LowExpr *part =
        low_load(a, (LowType){memory_type(cells->type), part_length}, cells->binding->value,
                 low_add(a, cells->offset, low_int(a, start)), NULL);
    whole = whole ? concatenate(a, whole, part) : part;
  }
  return whole;
}

// Every other cell of `count` pieces of memory, and every other of those, until one piece is left.
static LowExpr *unzip(Lowerer *t, const Cells *cells, int first, int count) {
  int lanes = t->lanes.count, part = works_in_halves(t, cells->type) ? lanes / 2 : lanes;
  if (count == 1)
    return load_piece(t, cells, first, part);
  int *picks = NEW_ARRAY(t->arena, int, lanes);
  for (int i = 0; i < lanes; i++) {
    int cell = 2 * (i % part) + (int)(cells->before / (count / 2) % 2);
    picks[i] = cell / part * lanes + i / part * part + cell % part;
  }
  return low_shuffle(t->arena, unzip(t, cells, first, count / 2),
                     unzip(t, cells, first + count / 2, count / 2), picks, lanes);
}

LowExpr *load_field(Lowerer *t, const Cells *cells) {
  int64_t fields = cells->before + cells->after + 1;
  if (t->lanes.mask || !cells->pattern || !is_record_length(fields) || fields == 3 ||
      (fields <= SHORT_RECORD && !works_in_halves(t, cells->type)))
    return NULL;
  for (int lane = 0; lane < t->lanes.count; lane++)
    if (cells->pattern[lane] != lane * fields)
      return NULL;
  return unzip(t, cells, 0, (int)fields);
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

static Linear gap_to(const Record *r, Var *var, ExprList index) {
  Arena *a = r->lowerer->arena;
  Expr *offset = linear_expr(a, flat_offset(r->lowerer, binding_of(r->lowerer, var), index));
  return linear_of(a, expr_sub(a, offset, r->start));
}

// How far a cell is from that of the first store; INT32_MAX unless it is close.
static int place_of(const Record *r, Var *var, ExprList index) {
  Linear gap = gap_to(r, var, index);
  bool is_close = !gap.terms.count && gap.constant > -r->fields && gap.constant < r->fields;
  return is_close ? (int)gap.constant : INT32_MAX;
}

// Arrays that may be one have equal addresses for equal subscripts.
static bool may_meet_record(const Record *r, Var *var) {
  return leader_of(r->lowerer, var) == r->var ||
         (may_be_aliased(r->lowerer, var) && may_be_aliased(r->lowerer, r->var));
}

static bool is_plain_write(Lowerer *t, Stmt *s) {
  if (!stmt_is_write(s) || s->streaming || stmts_have_effects(STMTS(s)))
    return false;
  const Binding *binding = binding_of(t, s->var);
  if (binding->buffer && binding->buffer->is_memory)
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
    if (!s->var || leader_of(r->lowerer, s->var) != r->var || !is_plain_write(r->lowerer, s)) {
      EACH (var, vars_written(a, STMTS(s)))
        if (may_meet_record(r, var))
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

// A lane may read the fields that are yet to be stored, of any record, and nothing else there.
static bool check_read(void *record, Expr *e) {
  Record *r = record;
  if ((e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS) || !may_meet_record(r, e->var))
    return true;
  Linear gap = gap_to(r, e->var, e->args);
  EACH (term, gap.terms)
    r->is_read_early |= term.coefficient % r->fields != 0;
  int place = (int)(r->lowest + floor_mod(gap.constant % r->fields - r->lowest, r->fields));
  r->is_read_early |= CONTAINS(r->places, place);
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
  r->var = leader_of(t, first->var);
  r->start = linear_expr(t->arena, flat_offset(t, binding_of(t, first->var), first->index));
  if (!is_settled(t, r->start) ||
      !expr_is_linear_in(t->arena, r->start, t->lanes.symbol, &r->fields, NULL) ||
      !is_record_length(r->fields))
    return 0;
  int length = find_stores(r, list);
  return length && stores_can_wait(*r, SLICE(list, 0, length)) ? length : 0;
}

// These turn a vector for each field into the vectors of memory.
static void interleave(Lowerer *t, LowExpr **values, int fields) {
  Arena *a = t->arena;
  int lanes = t->lanes.count;
  LowExpr *x = fields > 2 ? concatenate(a, values[0], values[1]) : values[0];
  LowExpr *y = fields > 2 ? concatenate(a, values[2], values[fields - 1]) : values[1];
  for (int k = 0; k < fields; k++) {
    int *picks = NEW_ARRAY(a, int, lanes);
    for (int i = 0; i < lanes; i++)
      picks[i] = (k * lanes + i) % fields * lanes + (k * lanes + i) / fields;
    values[k] = low_shuffle(a, x, y, picks, lanes);
  }
}

// Each round interleaves the first half of the vectors with the second.
static void interleave_in_rounds(Lowerer *t, LowExpr **values, int fields) {
  for (int done = 1; done < fields; done *= 2) {
    LowExpr *pairs[MOST_FIELDS];
    for (int k = 0; k < fields; k++)
      pairs[k] = values[k / 2 + k % 2 * fields / 2];
    for (int k = 0; k < fields; k += 2)
      interleave(t, pairs + k, 2);
    for (int k = 0; k < fields; k++)
      values[k] = let_value(t, "zipped", pairs[k]);
  }
}

int translate_interleaved(Lowerer *t, StmtList list) {
  Arena *a = t->arena;
  int lanes = t->lanes.count;
  Record r = {t};
  int length = lanes > 1 && !t->lanes.mask && !t->options.check_bounds ? find_record(&r, list) : 0;
  if (!length)
    return 0;
  Cells cells = locate_cells(t, list.at[0]->var, list.at[0]->index);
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
  (r.fields <= SHORT_RECORD ? interleave : interleave_in_rounds)(t, values, (int)r.fields);
  for (int64_t k = 0; k < r.fields; k++)
    put_store(t, cells.binding->value, low_add(a, offset, low_int(a, k * lanes)), values[k], NULL);
  return length;
}
