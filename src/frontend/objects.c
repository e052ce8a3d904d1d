// Objects, and the locals and buffers that stand for them.
#include "ast/rewrite.h"
#include "frontend/translator.h"
#include "support/number.h"
#include "support/text.h"

#include <string.h>

ExprList type_shape(Translator *t, Node *where, CType *type, NodeList sizes) {
  ExprList shape = {0};
  for (; type->kind == C_ARRAY; type = type->target) {
    Node *size = type->length != LENGTH_UNKNOWN && sizes.count ? sizes.at[--sizes.count] : NULL;
    if (type->length == LENGTH_VARIABLE && !size)
      refuse_node(t, where,
                  "a typedef hides the extents of this variable-length array; write them in the "
                  "declaration");
    Expr *extent = type->length == LENGTH_VARIABLE ? translate_index(t, size)
                   : type->length >= 0             ? expr_int(t->arena, type->length)
                                                   : NULL;
    // The kernel's own parameters come before any statement, and their extents are read at entry.
    PUSH(t->arena, shape, t->frame->function ? stabilize(t, "extent", extent) : extent);
  }
  return shape;
}

ExprList target_shape(Translator *t, Node *where, CType *type, NodeList sizes) {
  if (type->kind == C_ARRAY && type->length != LENGTH_UNKNOWN && sizes.count) {
    Node *first = sizes.at[--sizes.count];
    if (first->has_effects && type->length == LENGTH_VARIABLE)
      translate_effect(t, first);
  }
  return type_shape(t, where, type->target, sizes);
}

static Object *object_within(Translator *t, Object fields, ExprList outer) {
  Object *object = arena_copy(t->scratch, &fields, 1, sizeof fields);
  object->type = ctype_element(object->type);
  APPEND(t->arena, object->extents, outer);
  if (object->shape.count > 1 && *object->is_flat)
    PUSH(t->arena, object->extents, product_of(t, object->shape));
  else
    APPEND(t->arena, object->extents, object->shape);
  return object;
}

Object *object_new(Translator *t, ObjectKind kind, const char *name, CType *type, ExprList shape,
                   bool *is_flat) {
  return object_within(t, (Object){kind, name, type, shape, .is_flat = is_flat}, (ExprList){0});
}

static void give_var(Translator *t, Object *object, VarKind kind, Type type) {
  bool is_address = type == FT_POINTER;
  const char *name = is_address ? format(t->scratch, "%s_address", object->name) : object->name;
  object->var = var_new(t->arena, kind, name, type, object->extents.count);
  map_put(t->scratch, &t->owners, object->var, object);
}

Object *object_scalar(Translator *t, const char *name, Type type) {
  Object *object = object_new(t, OBJECT_LOCAL, name, scalar_ctype(t, type), (ExprList){0}, NULL);
  give_var(t, object, VAR_LOCAL, type);
  object->is_tracked = true;
  return object;
}

Object *object_whole(Object *part) {
  while (part && part->field)
    part = part->parent;
  return part;
}

static Object *new_field(Translator *t, Object *whole, Field *field) {
  Object fields = {whole->kind,
                   *field->name ? format(t->arena, "%s_%s", whole->name, field->name) : whole->name,
                   field->type,
                   type_shape(t, NULL, field->type, (NodeList){0}),
                   .is_flat = &field->is_flat,
                   .parent = whole,
                   .field = field,
                   .buffer = whole->buffer,
                   .is_read_only = whole->is_read_only,
                   .origin = whole->origin};
  Object *object = object_within(t, fields, whole->extents);
  PUSH(t->scratch, whole->fields, object);
  return object;
}

Object *object_field(Translator *t, Node *where, Object *whole, Field *field) {
  require_supported_type(t, where, field->type);
  EACH (object, whole->fields)
    if (object->field == field)
      return object;
  return new_field(t, whole, field);
}

static void declare_var(Translator *t, Object *object, Type type, Tag *tag) {
  give_var(t, object, VAR_LOCAL, type);
  emit_stmt(t, stmt_var_def(t->arena, arena_copy(t->arena, tag, 1, sizeof *tag), object->var,
                            object->extents));
}

// A tracked pointer's subscripts are not known until it is set. Its declaration keeps a place for
// theirs, which drop_unneeded fills. Any other is set once, or else holds addresses.
static void declare_pointer_cells(Translator *t, Object *pointer) {
  bool holds_address = has_learned(t, LESSON_ADDRESS, pointer_key(pointer));
  if (pointer->is_tracked || holds_address || pointer->extents.count)
    declare_var(t, pointer, FT_I64, helper_tag(t));
  if (!pointer->is_tracked || !holds_address)
    return;
  PUSH(t->scratch, pointer->subscripts, object_scalar(t, pointer->name, FT_I64));
  pointer->state.target = ref_at(t, NULL, NULL, (ExprList){0}).object;
}

void object_declare(Translator *t, Object *object, Tag *tag) {
  object->home = LAST(t->open_lists);
  if (!object->parent && has_learned(t, LESSON_IN_MEMORY, object->origin)) {
    declare_in_memory(t, object, tag);
  } else if (object->type->kind == C_STRUCT) {
    Record *record = object->type->record;
    EACH (field, SLICE(record->fields, 0,
                       record->is_union ? record->fields.count > 0 : record->fields.count))
      object_declare(t, new_field(t, object, field), tag);
  } else if (object->type->kind == C_POINTER) {
    declare_pointer_cells(t, object);
  } else if (object->type->kind == C_SCALAR) {
    declare_var(t, object, object->type->scalar, tag);
  }
}

Object *object_temporary(Translator *t, Node *where, const char *name, CType *type) {
  require_supported_type(t, where, type);
  bool *is_flat = MAKE(t->scratch, bool, true);
  Object *object =
      object_new(t, OBJECT_LOCAL, name, type, type_shape(t, where, type, (NodeList){0}), is_flat);
  object->origin = where;
  object_declare(t, object, helper_tag(t));
  return object;
}

Object *object_of_decl(Translator *t, Node *where, Decl *decl) {
  Object *object = map_get(&t->objects, decl);
  if (object)
    return object;
  if (!decl->is_static && t->lessons->refusals.count)
    skip_statement(t);
  if (!decl->is_static)
    refuse_node(t, where, "`%s` is used where its declaration is not run; declare it earlier",
                decl->name);
  object = object_for_global(t, where, decl);
  map_put(t->scratch, &t->objects, decl, object);
  return object;
}

static int own_rank(Object *object) {
  return object->extents.count - (object->parent ? object->parent->extents.count : 0);
}

// Adds the strides and the offset of `part`, which holds `leaf`, in elements of the leaf.
static void lay_out(Translator *t, Object *leaf, Object *part, Buffer *buffer) {
  Arena *a = t->arena;
  int64_t size = leaf->type->size, offset = part->field ? part->field->offset : 0;
  if (part->field)
    lay_out(t, leaf, part->parent, buffer);
  else if (part->parent)
    APPEND(a, buffer->strides, row_strides(a, part->parent->extents.count));
  if (offset)
    buffer->offset =
        expr_offset(a, buffer->offset ? buffer->offset : expr_int(a, 0), offset / size);
  ExprList own = SLICE(part->extents, part->extents.count - own_rank(part), part->extents.count);
  EACH (stride, dense_strides(a, own))
    PUSH(a, buffer->strides, expr_scale(a, stride, part->type->size / size));
}

static const char *access_path(Translator *t, Object *object) {
  Text path = {t->arena};
  if (object->field)
    text_printf(&path, *object->field->name ? "%s.%s" : "%s%s", access_path(t, object->parent),
                object->field->name);
  for (int i = 0; i < own_rank(object); i++)
    text_add(&path, "[]");
  return text_string(&path);
}

// A field of a constant table becomes a dense table of its own.
static void gather_field(Translator *t, Buffer *buffer) {
  size_t size = ft_type_size(buffer->var->type);
  int64_t count = product_of(t, buffer->extents)->value.i;
  char *dense = arena_alloc(t->arena, max64(count, 1), size);
  for (int64_t cell = 0; cell < count; cell++) {
    int64_t position = buffer->offset ? buffer->offset->value.i : 0, rest = cell;
    for (int d = buffer->extents.count - 1; d >= 0; rest /= buffer->extents.at[d--]->value.i)
      position += rest % buffer->extents.at[d]->value.i * buffer->strides.at[d]->value.i;
    memcpy(dense + cell * size, (const char *)buffer->data + position * size, size);
  }
  *buffer = (Buffer){buffer->var,
                     .extents = buffer->extents,
                     .strides = dense_strides(t->arena, buffer->extents),
                     .global = buffer->var->name,
                     .data = dense,
                     .data_size = count * size};
}

Var *object_var(Translator *t, Object *object) {
  if (object->var)
    return object->var;
  give_var(t, object, object->kind == OBJECT_UNION ? VAR_LOCAL : VAR_BUFFER, object->type->scalar);
  if (object->kind == OBJECT_UNION)
    return object->var;
  Buffer buffer = object->buffer;
  buffer.var = object->var;
  buffer.extents = object->extents;
  buffer.is_field = object->field;
  buffer.path = object->field ? access_path(t, object) : NULL;
  lay_out(t, object, object, &buffer);
  if (buffer.data && buffer.is_field && product_of(t, buffer.extents))
    gather_field(t, &buffer);
  PUSH(t->arena, t->func->buffers, buffer);
  return object->var;
}

Expr *scalar_read(Translator *t, Object *scalar) {
  if (scalar->state.value && t->assigning != scalar)
    return scalar->state.value;
  Loop *loop = scalar->state.value ? NULL : loop_counted_by(t, scalar);
  if (loop) { // a <For> does not keep its variable up to date
    loop->node->is_uncounted = true;
    t->guessed_wrong = true;
  }
  return expr_load(t->arena, scalar->var, (ExprList){0});
}

static Expr *replace_load(const Rewriter *r, Expr *e) {
  Object *scalar = r->data;
  return e->kind == EXPR_LOAD && e->var == scalar->var ? scalar->state.value
                                                       : expr_refold(r->arena, e, e->args);
}

void scalar_write(Translator *t, Tag *tag, Object *scalar, Expr *value) {
  emit_stmt(t, stmt_assign(t->arena, tag, scalar->var, (ExprList){0}, value));
  if (is_data(t, value))
    map_put(t->scratch, &t->data, scalar->var, LAST(t->iterators));
  if (!scalar->is_tracked)
    return;
  if (scalar->state.value && expr_uses(value, scalar->var))
    value = rewrite_expr(&(Rewriter){t->arena, scalar, replace_load}, value);
  state_set(t, scalar, (State){worth_tracking(t, value)});
}
