// Integers and pointers outside the kernel that keep their value while it runs.
//
// A field or a global at constant subscripts, such as `config->dim`, is guessed to. At the end of a
// walk each guess is held against what the kernel writes and calls.
#include "ast/walk.h"
#include "frontend/translator.h"

bool is_trusted(Translator *t, Expr *load) {
  Object *object = map_get(&t->owners, load->var);
  if (load->var->kind != VAR_BUFFER || !object || !(object->field || object->buffer.global) ||
      (!type_is_integer(load->type) && load->type != FT_POINTER))
    return false;
  EACH (subscript, load->args)
    if (subscript->kind != EXPR_CONST)
      return false;
  if (has_learned(t, LESSON_CHANGES, object_key(t, object)))
    return false;
  if (!CONTAINS(t->trusted, object))
    PUSH(t->scratch, t->trusted, object);
  rely_on_cell(t, object, load->args);
  return true;
}

// C lets a store change only objects of its own type, signed or not, unless it stores bytes.
static bool may_overwrite(Translator *t, const Buffer *written, Object *object) {
  const Object *writer = map_get(&t->owners, written->var);
  size_t size = ft_type_size(written->var->type), own_size = ft_type_size(object->type->scalar);
  if (writer == object)
    return true;
  if ((written->is_restrict && !written->is_field) || (written->global && object->buffer.global))
    return false;
  if (t->has_puns || t->unit->dialect.types_may_overlap)
    return true;
  if (writer && writer->field && object->field && writer->field != object->field)
    return false;
  return type_is_integer(written->var->type) && (size == own_size || size == 1 || own_size == 1);
}

static bool may_change(Translator *t, VarList written, Object *object) {
  if (object->type->kind == C_POINTER)
    return pointer_may_change(t, object);
  if (object->is_read_only)
    return false;
  EACH (var, written)
    if (var->kind == VAR_BUFFER && may_overwrite(t, func_buffer(t->func, var), object))
      return true;
  return t->has_opaque_calls;
}

void check_trust(Translator *t, StmtList body) {
  VarList written = t->trusted.count ? vars_written(t->scratch, body) : (VarList){0};
  EACH (object, t->trusted)
    if (may_change(t, written, object))
      note_lesson(t, LESSON_CHANGES, object_key(t, object));
}
