// References: lvalues and address arithmetic, as subscripts of an object.
//
// An array keeps the dimensions that it was declared with, as long as every pointer into it has a
// shape that ends those dimensions. Any other view of it makes it flat.
#include "frontend/translator.h"
#include "support/text.h"

static ExprList padded(Translator *t, ExprList index, Object *object) {
  index = SLICE(index, 0, index.count);
  while (index.count < object->extents.count)
    PUSH(t->scratch, index, expr_int(t->arena, 0));
  return index;
}

static int outer_rank(Object *object) {
  return object->parent ? object->parent->extents.count : 0;
}

static bool has_several_dimensions(Object *object) {
  return object->extents.count - outer_rank(object) > 1;
}

void object_flatten(Translator *t, Object *object) {
  if (!has_several_dimensions(object))
    return;
  *object->is_flat = true;
  t->guessed_wrong = true;
}

Ref ref_whole(Translator *t, Object *object) {
  return (Ref){object, padded(t, (ExprList){0}, object), object->shape};
}

Ref ref_decay(Ref array) {
  array.shape = SLICE(array.shape, 1, array.shape.count);
  return array;
}

int ref_dimension(Ref pointer) {
  Object *object = pointer.object;
  if (!object)
    return -1;
  int last = object->extents.count - 1, outer = outer_rank(object);
  if (last < outer)
    return -1;
  return last - pointer.shape.count < outer ? outer : last - pointer.shape.count;
}

Expr *ref_stride(Translator *t, Node *where, Ref pointer) {
  if (pointer.shape.count >= pointer.object->shape.count)
    object_flatten(t, pointer.object);
  if (has_several_dimensions(pointer.object))
    return expr_int(t->arena, 1);
  Expr *stride = product_of(t, pointer.shape);
  if (!stride)
    refuse_node(t, where, "this points at an array of unknown extent; declare the extent");
  return stride;
}

Ref ref_offset(Translator *t, Node *where, Ref pointer, Expr *count) {
  if (!pointer.object || expr_is(count, 0))
    return pointer;
  int dimension = ref_dimension(pointer);
  if (dimension < 0)
    refuse_node(t, where, "this moves a pointer away from `%s`, which is not an array; make it one",
                pointer.object->name);
  Expr *distance = expr_mul(t->arena, count, ref_stride(t, where, pointer));
  pointer.index = LIST_COPY(t->scratch, pointer.index);
  pointer.index.at[dimension] = expr_add(t->arena, pointer.index.at[dimension], distance);
  return pointer;
}

Ref ref_member(Translator *t, Node *where, Ref whole, Field *field) {
  Object *object = object_field(t, where, whole.object, field);
  return (Ref){object, padded(t, whole.index, object), object->shape};
}

Ref ref_reshape(Translator *t, Ref pointer, ExprList shape) {
  if (pointer.object && !exprs_equal(pointer.shape, shape))
    object_flatten(t, pointer.object);
  pointer.shape = shape;
  return pointer;
}

Ref ref_stabilize(Translator *t, const char *name, Ref ref) {
  ref.index = LIST_COPY(t->scratch, ref.index);
  for (int i = 0; i < ref.index.count; i++)
    ref.index.at[i] = stabilize(t, format(t->scratch, "%s_offset", name), ref.index.at[i]);
  ref.valid = stabilize(t, format(t->scratch, "%s_valid", name), ref.valid);
  return ref;
}

// A null argument is often used under a test that is false. An empty array stands in for it there.
static Ref empty_array(Translator *t, Ref pointer, CType *type) {
  ExprList shape = {0};
  PUSH(t->arena, shape, expr_int(t->arena, 0));
  Object *object = object_new(t, OBJECT_LOCAL, "null", type, shape, NULL);
  object_declare(t, object, helper_tag(t));
  Ref ref = ref_whole(t, object);
  ref.shape = pointer.shape;
  return ref;
}

Ref ref_dereference(Translator *t, Node *where, Ref pointer, CType *type) {
  require_supported_type(t, where, type);
  type = ctype_element(type);
  if (!pointer.object)
    return empty_array(t, pointer, type);
  Object *object = pointer.object;
  if (!CONTAINS(t->open_lists, object->home))
    refuse_node(t, where, "`%s` no longer exists here; declare it in an outer block", object->name);
  if (object->type->kind == C_VOID) // memory behind a `void *` has the type of its first use
    object->type = type;
  if (!ctype_same(object->type, type))
    refuse_node(t, where,
                "`%s` holds %s, and is used here as %s; keep to one type, and convert values",
                object->name, ctype_spelling(t->unit, object->type), ctype_spelling(t->unit, type));
  pointer.valid = NULL;
  return pointer;
}

// Where a reference with constant subscripts is in a table; null if it is outside.
static char *table_cell(Object *object, ExprList index) {
  char *start = object->parent ? table_cell(object->parent, index) : (char *)object->buffer.data;
  int64_t position = 0, subscript, extent;
  for (int i = outer_rank(object); i < object->extents.count; i++) {
    if (!expr_is_int(index.at[i], &subscript) || !expr_is_int(object->extents.at[i], &extent) ||
        subscript < 0 || subscript >= extent)
      return NULL;
    position = position * extent + subscript;
  }
  if (!start)
    return NULL;
  return start + (object->field ? object->field->offset : 0) + position * object->type->size;
}

Expr *ref_load(Translator *t, Node *where, Ref ref) {
  Object *object = ref.object;
  if (object->kind == OBJECT_LOCAL && !ref.index.count)
    return scalar_read(t, object);
  char *cell = object->buffer.data ? table_cell(object, ref.index) : NULL;
  if (cell)
    return expr_const(t->arena, object->type->scalar, value_load(object->type->scalar, cell));
  return expr_load(t->arena, object_var(t, where, object), ref.index);
}

void require_writable(Translator *t, Node *where, Ref ref) {
  if (ref.object->kind == OBJECT_BUFFER && ref.object->buffer.global)
    refuse_node(t, where,
                "a kernel may only read the global `%s`; pass it as a parameter to write it",
                ref.object->buffer.global);
}

void ref_store(Translator *t, Node *where, Tag *tag, Ref ref, Expr *value) {
  Object *object = ref.object;
  require_writable(t, where, ref);
  value = convert_value(t, object->type->scalar, value);
  if (object->kind == OBJECT_TABLE) {
    char *cell = table_cell(object, ref.index);
    if (!cell || value->kind != EXPR_CONST)
      refuse_node(t, where, "this entry of `%s` cannot be computed; write it as a number",
                  object->name);
    value_store(value->type, cell, value->value);
  } else if (object->kind == OBJECT_LOCAL && !ref.index.count) {
    scalar_write(t, tag, object, value);
  } else {
    emit_stmt(t, stmt_assign(t->arena, tag, object_var(t, where, object), ref.index, value));
  }
}

static Ref choose_struct(Translator *t, Node *node) {
  Ref result = ref_whole(t, object_temporary(t, node, "chosen", node->type));
  Expr *cond = translate_condition(t, node->parts.at[0]);
  Nested arms[2];
  for (int i = 0; i < 2; i++) {
    nested_open(t, &arms[i], NULL);
    operand_store(t, node, helper_tag(t), result, translate_operand(t, node->parts.at[i + 1]));
    nested_close(t, &arms[i]);
  }
  emit_stmt(t, stmt_if(t->arena, helper_tag(t), cond, arms[0].list, arms[1].list));
  states_join(t, cond, &arms[0], &arms[1]);
  return result;
}

Ref translate_lvalue(Translator *t, Node *node) {
  switch (node->kind) {
  case NODE_NAME: return ref_whole(t, object_of_decl(t, node, node->decl));
  case NODE_DEREFERENCE:
    return ref_dereference(t, node, translate_pointer(t, node->parts.at[0]), node->type);
  case NODE_MEMBER: return ref_member(t, node, translate_lvalue(t, node->parts.at[0]), node->field);
  case NODE_LITERAL: {
    Object *object = object_temporary(t, node, "literal", node->type);
    bool was_hiding = t->hiding;
    t->hiding = true;
    translate_initializer(t, node, object, node->type, node->parts.at[0]);
    t->hiding = was_hiding;
    return ref_whole(t, object);
  }
  case NODE_CALL: return translate_call(t, node, true).ref;
  case NODE_ASSIGN: return translate_assignment(t, node, true).ref;
  case NODE_CONDITIONAL: return choose_struct(t, node);
  case NODE_COMMA:
  case NODE_BLOCK: return translate_lvalue(t, translate_all_but_last(t, node));
  default: refuse_node(t, node, "a kernel cannot use this as an object; copy it to a variable");
  }
}
