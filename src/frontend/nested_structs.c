// The entry reads `s->in->p` if `s->in` is not null. But C may never come to that access, and
// `s->in` may then be unset or freed. So the scheduled version has the premise that the pointer is
// null or an access is reached, as far as the entry can tell. The exact version reads it late.
#include "frontend/translator.h"

// A value that changes later does no harm: if the premise fails for it, the exact version runs.
static bool can_be_read_first(Translator *t, Expr *e) {
  const Buffer *buffer = e->kind == EXPR_LOAD ? func_buffer(t->func, e->var) : NULL;
  EACH (arg, e->args)
    if (buffer ? !expr_is(arg, 0) : !can_be_read_first(t, arg))
      return false;
  if (buffer)
    return buffer->global ||
           (buffer->is_field && buffer->base && buffer->base->kind == EXPR_SYMBOL);
  return e->kind == EXPR_OP ? !divides_by_variable(e) && !type_is_float(e->args.at[0]->type)
                            : expr_is_known_at_entry(e);
}

static Expr *early_part(Translator *t, Expr *cond) {
  if (expr_is_op(cond, FT_OP_AND))
    return expr_and(t->arena, early_part(t, cond->args.at[0]), early_part(t, cond->args.at[1]));
  return can_be_read_first(t, cond) ? cond : NULL;
}

// A condition without which the walk's present point is not reached; null if none is known.
static Expr *way_here(Translator *t) {
  Arena *a = t->arena;
  Expr *all = NULL;
  for (Assumption *at = t->assumed; at; at = at->before)
    all = expr_and(a, early_part(t, at->cond), all);
  EACH (iterator, t->iterators) {
    Stmt *loop = map_get(&t->headers, iterator);
    if (loop)
      all = expr_and(a, all,
                     early_part(t, expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT,
                                                loop->begin, loop->end)));
  }
  return all && !expr_is(all, 1) ? all : NULL;
}

bool may_read_early(Translator *t, Object *holder) {
  Object *whole = object_whole(holder);
  if (!whole->buffer.base || whole->buffer.base->kind != EXPR_LOAD || whole->is_surely_reached)
    return true;
  Expr *way = way_here(t);
  whole->is_surely_reached = !way;
  if (way && !CONTAINS(t->nested_structs, whole))
    PUSH(t->scratch, t->nested_structs, whole);
  bool is_new = way;
  EACH (known, whole->ways)
    is_new = is_new && !expr_equal(known, way);
  if (is_new)
    PUSH(t->scratch, whole->ways, way);
  return !way || !t->is_exact;
}

void assume_nested_structs_exist(Translator *t) {
  Arena *a = t->arena;
  EACH (whole, t->is_exact ? (ObjectList){0} : t->nested_structs) {
    if (whole->is_surely_reached)
      continue;
    Expr *base = whole->buffer.base, *exists = NULL;
    if (can_be_read_first(t, base))
      exists = expr_binary(a, FT_OP_EQ, base, expr_const(a, FT_POINTER, (Value){0}));
    EACH (way, whole->ways)
      exists = expr_or(a, exists, way);
    add_premise(t, exists);
  }
}
