// C lets a store of bytes change a pointer that lies in memory, such as `s->data`. The exact
// version of a kernel therefore reads such a pointer wherever C does, as an address. The version
// that is scheduled reads it once if the entry can test that no store reaches it.
#include "analysis/entry.h"
#include "ast/walk.h"
#include "frontend/translator.h"

// Time is counted in reads of pointers. A store in a loop may come before every read in that loop.
void note_buffer_store(Translator *t, Var *buffer) {
  int time = t->open_loops.count ? t->reads_before_loop : t->pointer_reads;
  if (!map_get_int(&t->first_stores, buffer))
    map_put_int(t->scratch, &t->first_stores, buffer, time + 1);
}

static bool is_read_after_store(Translator *t, const Object *holder, Var *writer) {
  // A store to a union may be one to any of its arrays.
  intptr_t first = t->unions.count ? 0 : map_get_int(&t->first_stores, writer);
  return holder->last_read && first <= holder->last_read;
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

static bool may_be_overwritten(Translator *t, StmtList body, VarList written,
                               const Buffer *buffer) {
  Object *holder = map_get(&t->owners, buffer->var);
  if (!holder || holder->is_read_only)
    return false;
  EACH (var, written) {
    const Buffer *writer = func_buffer(t->func, var);
    if (writer && may_store_over_pointers(writer, buffer) &&
        (is_read_after_store(t, holder, var) ||
         (CONTAINS(t->trusted, holder) && is_loaded_after_store(t, body, buffer->var, var))))
      return true;
  }
  return false;
}

void mark_overwritten_pointers(Translator *t, StmtList body) {
  VarList written = vars_written(t->scratch, body);
  for (int i = 0; i < t->func->buffers.count; i++) {
    Buffer *buffer = &t->func->buffers.at[i];
    buffer->may_be_overwritten =
        buffer->var->type == FT_POINTER && may_be_overwritten(t, body, written, buffer);
  }
}

// A buffer whose dimensions were recovered has a new variable, with the same name.
static Object *holder_of(Translator *t, const Buffer *recovered) {
  EACH (buffer, t->func->buffers)
    if (buffer.var->name == recovered->var->name)
      return map_get(&t->owners, buffer.var);
  return NULL;
}

void distrust_overwritten_pointers(Translator *t, Func *f) {
  if (!may_overwrite_pointers(f))
    return;
  Testability testability = testability_of(t->scratch, with_pointer_reads(t->scratch, f));
  for (int i = 0; i < f->buffers.count; i++) {
    if (!f->buffers.at[i].may_be_overwritten ||
        (!t->is_exact && can_test_stores_over(&testability, i)))
      continue;
    const void *key = object_key(t, holder_of(t, &f->buffers.at[i]));
    note_lesson(t, LESSON_CHANGES, key);
    note_lesson(t, LESSON_OVERWRITTEN, key);
  }
}
