// C lets a store of bytes change a pointer that lies in memory, such as `s->data`, and it lets
// memcpy and memset change anything. The exact version of a kernel therefore reads such a value
// wherever C does. The version that is scheduled relies on it, if the entry can test that no store
// reaches it.
#include "analysis/entry.h"
#include "ast/walk.h"
#include "frontend/translator.h"

// The clock advances at each store and each loop. A store in a loop may come before every read in
// that loop.
void note_buffer_store(Translator *t, Var *buffer) {
  t->clock++;
  if (!map_get_int(&t->first_stores, buffer))
    map_put_int(t->scratch, &t->first_stores, buffer,
                t->open_loops.count ? t->outer_loop_start : t->clock);
}

void note_loop_start(Translator *t) {
  t->clock++;
  if (!t->open_loops.count)
    t->outer_loop_start = t->clock;
}

void rely_on_cell(Translator *t, Object *holder, ExprList index) {
  EACH (subscript, index)
    if (subscript->kind != EXPR_CONST)
      return;
  EACH (known, holder->fixed_cells)
    if (exprs_equal(known->args, index))
      return;
  PUSH(t->arena, holder->fixed_cells, expr_load(t->arena, object_var(t, holder), index));
}

void note_pointer_read(Translator *t, Ref cell) {
  PUSH(t->scratch, cell.object->reads, (PointerRead){cell.index, t->clock});
  rely_on_cell(t, cell.object, cell.index);
}

static bool is_read_after_store(Translator *t, const Object *holder, Var *writer) {
  // A store to a union may be one to any of its arrays.
  intptr_t first = t->unions.count ? 0 : map_get_int(&t->first_stores, writer);
  return holder->reads.count && first <= LAST(holder->reads).time;
}

static bool is_in_rows_of(Func *f, const Buffer *buffer, Var *table) {
  return buffer->table &&
         (buffer->table == table || is_in_rows_of(f, func_buffer(f, buffer->table), table));
}

// The translation may load a pointer later than C does: to test it for null, or to find a row.
static bool is_loaded_after_store(Translator *t, StmtList body, Var *holder, Var *writer) {
  while (body.count && !stmts_write(SLICE(body, 0, 1), writer))
    body = SLICE(body, 1, body.count);
  EACH (buffer, t->func->buffers)
    if ((buffer.var == holder || is_in_rows_of(t->func, &buffer, holder)) &&
        stmts_use(body, buffer.var))
      return true;
  return false;
}

static bool is_relied_on_after(Translator *t, StmtList body, Object *holder, Var *writer) {
  if (holder->var->type != FT_POINTER)
    return holder->fixed_cells.count;
  return is_read_after_store(t, holder, writer) ||
         (CONTAINS(t->trusted, holder) && is_loaded_after_store(t, body, holder->var, writer));
}

static bool may_be_overwritten(Translator *t, StmtList body, VarList written,
                               const Buffer *buffer) {
  Object *holder = map_get(&t->owners, buffer->var);
  if (!holder || holder->is_read_only || holder->kind != OBJECT_BUFFER ||
      has_learned(t, LESSON_OVERWRITTEN, object_key(t, holder)))
    return false;
  EACH (var, written) {
    const Buffer *writer = func_buffer(t->func, var);
    if (writer && may_store_over(writer, buffer) && is_relied_on_after(t, body, holder, var))
      return true;
  }
  return false;
}

// Even an integer that is not tracked may become the stride of a recovered dimension.
static bool note_fixed_integer(void *data, Expr *e) {
  Translator *t = data;
  Object *holder = e->kind == EXPR_LOAD ? map_get(&t->owners, e->var) : NULL;
  if (holder && holder->kind == OBJECT_BUFFER && holder->var == e->var && type_is_integer(e->type))
    rely_on_cell(t, holder, e->args);
  return true;
}

void mark_overwritten(Translator *t, StmtList body) {
  VarList written = vars_written(t->scratch, body);
  walk_stmts(&(Walker){.expr = note_fixed_integer, .data = t}, body);
  for (int i = 0; i < t->func->buffers.count; i++) {
    Buffer *buffer = &t->func->buffers.at[i];
    buffer->may_be_overwritten = may_be_overwritten(t, body, written, buffer);
    if (buffer->may_be_overwritten)
      buffer->fixed_cells = ((Object *)map_get(&t->owners, buffer->var))->fixed_cells;
  }
}

// A buffer whose dimensions were recovered has a new variable, with the same name.
static Object *holder_of(Translator *t, const Buffer *recovered) {
  EACH (buffer, t->func->buffers)
    if (buffer.var->name == recovered->var->name)
      return map_get(&t->owners, buffer.var);
  return NULL;
}

// Two pointers into one row are compared by their subscripts, which leaves no access to the table
// for the entry to test.
static bool compares_old_with_new(const Object *table) {
  for (int i = 0; table->has_compared_rows && i < table->reads.count; i++)
    EACH (earlier, SLICE(table->reads, 0, i))
      if (earlier.time != table->reads.at[i].time &&
          exprs_equal(earlier.index, table->reads.at[i].index))
        return true;
  return false;
}

void distrust_overwritten(Translator *t, Func *f) {
  if (!has_overwritable(f))
    return;
  Testability testability = testability_of(t->scratch, with_fixed_cells_read(t->scratch, f));
  for (int i = 0; i < f->buffers.count; i++) {
    Object *holder = f->buffers.at[i].may_be_overwritten ? holder_of(t, &f->buffers.at[i]) : NULL;
    if (!holder ||
        (!t->is_exact && !compares_old_with_new(holder) && can_test_stores_over(&testability, i)))
      continue;
    note_lesson(t, LESSON_CHANGES, object_key(t, holder));
    note_lesson(t, LESSON_OVERWRITTEN, object_key(t, holder));
  }
}
