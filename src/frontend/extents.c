// Marks the declared extents that C does not promise.
//
// `float a[16]` as a parameter is only `float *a`. And a struct's last array is often allocated
// longer or shorter than it is declared, which works for one struct but not for an array of them.
#include "ast/walk.h"
#include "frontend/translator.h"

// The dimensions of an object in which a struct behind a pointer may run on.
static unsigned open_ends(const Object *object) {
  unsigned dims = 0;
  for (; object->field; object = object->parent) {
    int first = object->parent->extents.count;
    if (object->field != LAST(object->parent->type->record->fields))
      dims = 0;
    else if (first < object->extents.count)
      dims |= 1U << first;
  }
  return dims;
}

// An access past the first struct of an array shows that those behind it have their declared size.
static void note_access(Translator *t, Var *var, ExprList index) {
  Buffer *buffer = var->kind == VAR_BUFFER ? (Buffer *)func_buffer(t->func, var) : NULL;
  for (int d = 0; buffer && d < index.count; d++)
    if (!expr_is(index.at[d], 0))
      buffer->unpromised &= (2U << d) - 1;
}

static bool note_load(void *t, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_access(t, e->var, e->args);
  return true;
}

static bool note_store(void *t, Stmt *s) {
  if (stmt_is_write(s))
    note_access(t, s->var, s->index);
  return true;
}

void distrust_extents(Translator *t, StmtList body) {
  bool has_open_ends = false;
  for (int i = 0; i < t->func->buffers.count; i++) {
    Buffer *buffer = &t->func->buffers.at[i];
    const Object *object = map_get(&t->owners, buffer->var);
    if (buffer->table)
      buffer->unpromised = ~0U >> (31 - buffer->table->rank) | open_ends(object);
    else if (buffer->base && buffer->var->rank)
      buffer->unpromised = 1 | (object ? open_ends(object) : 0);
    has_open_ends |= buffer->unpromised > 1;
  }
  if (has_open_ends)
    walk_stmts(&(Walker){note_store, note_load, .data = t}, body);
}
