// References: lvalues and address arithmetic, as subscripts of an object.
//
// An array keeps the dimensions that it was declared with, as long as every pointer into it has a
// shape that ends those dimensions. Any other view of it makes it flat.
#include "arith/polynomial.h"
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
  if (object->place)
    return *object->place;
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
  return is_address(pointer) ? expr_scale(t->arena, stride, ref_type(pointer)->size) : stride;
}

Ref ref_offset(Translator *t, Node *where, Ref pointer, Expr *count) {
  if (!pointer.object || expr_is(count, 0))
    return pointer;
  if (ref_dimension(pointer) < 0) // as from a scalar to the one after it
    pointer = ref_by_address(t, where, pointer);
  int dimension = ref_dimension(pointer);
  Expr *distance = expr_mul(t->arena, count, ref_stride(t, where, pointer));
  pointer.index = LIST_COPY(t->scratch, pointer.index);
  pointer.index.at[dimension] = expr_add(t->arena, pointer.index.at[dimension], distance);
  return pointer;
}

// Whether the caller's array of this field can be told in whole elements.
static bool is_aligned(Object *whole, Field *field) {
  CType *element = ctype_element(field->type);
  int64_t size = element->kind == C_STRUCT ? 1 : element->size;
  for (Object *part = whole; part; part = part->field ? part->parent : NULL)
    if (part->type->size % size || (part->field && part->field->offset % size))
      return false;
  return field->offset % size == 0;
}

// A union in the caller's memory whose pointers are only read is as good as a struct of them.
static bool is_read_as_pointers(Translator *t, Object *whole, Field *field) {
  Record *record = whole->type->record;
  if (whole->kind != OBJECT_BUFFER || !record->is_union || !ctype_holds_pointers(whole->type) ||
      has_learned(t, LESSON_IN_MEMORY, record))
    return false;
  if (field->type->kind != C_POINTER || !is_aligned(whole, field))
    learn(t, LESSON_IN_MEMORY, record);
  return true;
}

static bool has_own_object(Object *whole, Field *field) {
  Record *record = whole->type->record;
  if (whole->kind == OBJECT_TABLE)
    return true;
  return whole->kind != OBJECT_MEMORY && !field->is_bit_field &&
         (whole->kind == OBJECT_LOCAL || is_aligned(whole, field)) &&
         (!record->is_union || record_is_uniform(record));
}

static Ref member_by_address(Translator *t, Node *where, Ref whole, Field *field) {
  Expr *address = expr_offset(t->arena, ref_address(t, where, whole), field->offset);
  Ref member = ref_at(t, address, field->type, type_shape(t, where, field->type, (NodeList){0}));
  int64_t alignment = member.type->alignment;
  member.bit_field = field->is_bit_field ? field : NULL;
  member.is_unaligned =
      whole.is_unaligned || field->offset % alignment || ref_type(whole)->alignment < alignment;
  for (Object *part = whole.object; part->field; part = part->parent)
    member.is_unaligned |= part->parent->type->alignment < alignment;
  return member;
}

Ref ref_member(Translator *t, Node *where, Ref whole, Field *field) {
  require_supported_type(t, where, field->type);
  if (is_read_as_pointers(t, whole.object, field)) {
    Object *pointer = object_field(t, where, whole.object, field);
    return (Ref){pointer, padded(t, whole.index, pointer), pointer->shape};
  }
  bool has_object = has_own_object(whole.object, field);
  t->has_puns |=
      ref_type(whole)->record->is_union && (!has_object || whole.object->kind != OBJECT_LOCAL);
  if (!has_object)
    return member_by_address(t, where, whole, field);
  Record *record = whole.object->type->record;
  bool is_view = record->is_union && whole.object->kind != OBJECT_TABLE;
  Object *object = object_field(t, where, whole.object, is_view ? record->fields.at[0] : field);
  return (Ref){object, padded(t, whole.index, object), object->shape,
               .type = is_view ? ctype_element(field->type) : NULL};
}

// `2 * (w + 1)` and `2 * w + 2` are one extent.
static bool shapes_agree(Translator *t, ExprList x, ExprList y) {
  bool agree = x.count == y.count;
  for (int d = 0; agree && d < x.count; d++)
    agree = expr_equal(x.at[d], y.at[d]) ||
            (x.at[d] && y.at[d] &&
             !polynomial_of(t->scratch, expr_sub(t->scratch, x.at[d], y.at[d])).count);
  return agree;
}

Ref ref_reshape(Translator *t, Ref pointer, ExprList shape) {
  if (pointer.object && !shapes_agree(t, pointer.shape, shape))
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

bool can_be_viewed_as(Object *object, CType *type) {
  CType *own = object->type;
  return ctype_same(own, type) ||
         (ctype_has_bits(own) && ctype_has_bits(type) && own->size == type->size);
}

Ref ref_as(Translator *t, Node *where, Ref pointer, CType *type) {
  Object *object = pointer.object;
  type = ctype_element(type);
  if (!object || type->kind == C_VOID || type->kind == C_FUNCTION)
    return pointer;
  if (object->type->kind == C_VOID && type->kind != C_OTHER) // it has the type of its first use
    object->type = type;
  bool is_view = can_be_viewed_as(object, type);
  CType *old = ref_type(pointer);
  t->has_puns |= !ctype_same(old, type) && old->size > 1 && type->size > 1 &&
                 (!is_view || (object->kind != OBJECT_LOCAL &&
                               type_is_float(old->scalar) != type_is_float(type->scalar)));
  if (!is_view)
    pointer = ref_by_address(t, where, pointer);
  pointer.type = is_address(pointer) || !ctype_same(object->type, type) ? type : NULL;
  return pointer;
}

Ref ref_dereference(Translator *t, Node *where, Ref pointer, CType *type) {
  require_supported_type(t, where, type);
  Object *object = pointer.object;
  if (!object)
    return empty_array(t, pointer, ctype_element(type));
  bool is_gone = !CONTAINS(t->open_lists, object->home);
  Object *whole = object_whole(object);
  if (is_gone && whole->is_heap)
    learn(t, LESSON_IN_MEMORY, whole->origin);
  if (is_gone)
    refuse_node(t, where, "`%s` no longer exists here; declare it in an outer block", object->name);
  pointer.valid = NULL;
  return ref_as(t, where, pointer, type);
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

// A pointer in a local, or at an address, is kept as a number.
static Type stored_type(Ref ref) {
  CType *type = is_address(ref) ? ref_type(ref) : ref.object->type;
  bool is_number = is_address(ref) || ref.object->kind == OBJECT_LOCAL;
  return type->kind == C_POINTER && is_number ? FT_I64 : type->scalar;
}

static Var *var_of(Translator *t, Ref ref) {
  return is_address(ref) ? memory_var(t, stored_type(ref)) : object_var(t, ref.object);
}

static Expr *load_as_stored(Translator *t, Node *where, Ref ref) {
  Object *object = ref.object;
  if (ref.bit_field || ref.is_unaligned)
    return load_scattered(t, where, ref, stored_type(ref));
  if (object->kind == OBJECT_LOCAL && !ref.index.count)
    return scalar_read(t, object);
  char *cell = object->buffer.data ? table_cell(object, ref.index) : NULL;
  if (cell)
    return expr_const(t->arena, object->type->scalar, value_load(object->type->scalar, cell));
  return expr_load(t->arena, var_of(t, ref), ref.index);
}

Expr *ref_load(Translator *t, Node *where, Ref ref) {
  Expr *value = load_as_stored(t, where, ref);
  return ref.type && !is_address(ref) ? reinterpret(t, ref.type->scalar, value) : value;
}

static void store_in_table(Translator *t, Node *where, Ref ref, Expr *value) {
  char *cell = table_cell(ref.object, ref.index);
  if (!cell || value->kind != EXPR_CONST)
    refuse_node(t, where, "this entry of `%s` cannot be computed; write it as a number",
                ref.object->name);
  Field *field = ref.object->field;
  if (!field || !field->is_bit_field)
    value_store(value->type, cell, value->value);
  for (int i = 0; field && field->is_bit_field && i < field->width; i++) {
    char *byte = &cell[(field->bit + i) / 8];
    int bit = 1 << (field->bit + i) % 8;
    *byte = (char)(value->value.u >> i & 1 ? *byte | bit : *byte & ~bit);
  }
}

void ref_store(Translator *t, Node *where, Tag *tag, Ref ref, Expr *value) {
  Object *object = ref.object;
  if (object->buffer.data && object->kind != OBJECT_TABLE)
    refuse_node(t, where, "`%s` is constant; copy it to change it", object->name);
  if (ref.type && !is_address(ref))
    value = reinterpret(t, object->type->scalar, convert_value(t, ref.type->scalar, value));
  value = convert_value(t, stored_type(ref), value);
  if (object->kind == OBJECT_TABLE)
    store_in_table(t, where, ref, value);
  else if (ref.bit_field || ref.is_unaligned)
    store_scattered(t, where, tag, ref, value);
  else if (object->kind == OBJECT_LOCAL && !ref.index.count)
    scalar_write(t, tag, object, value);
  else
    emit_stmt(t, stmt_assign(t->arena, tag, var_of(t, ref), ref.index, value));
}

static Ref string_table(Translator *t, Node *node) {
  Object *object = map_get(&t->objects, node);
  if (!object) {
    ExprList shape = type_shape(t, node, node->type, (NodeList){0});
    object = object_new(t, OBJECT_BUFFER, "string", node->type, shape, NULL);
    object->buffer =
        (Buffer){.global = object->name, .data = node->name, .data_size = node->type->size};
    map_put(t->scratch, &t->objects, node, object);
  }
  return ref_whole(t, object);
}

static Ref complex_temporary(Translator *t, Node *node) {
  Ref result = ref_whole(t, object_temporary(t, node, "complex", node->type));
  store_complex(t, node, helper_tag(t), result, node);
  return result;
}

// Nothing else can reach a local, so there it asks for nothing that a kernel does not give.
static Ref unless_volatile(Translator *t, Node *node, Ref ref) {
  if (node->type->is_volatile && ref.object->kind != OBJECT_LOCAL)
    refuse_node(t, node,
                "`volatile` memory is not in the kernel language; leave that out, or make the "
                "access in an outside function");
  return ref;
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

static Ref translate_place(Translator *t, Node *node) {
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
  case NODE_STRING: return string_table(t, node);
  case NODE_CALL: return translate_call(t, node, true).ref;
  case NODE_INDIRECT_CALL: return call_through_pointer(t, node, true).ref;
  case NODE_ASSIGN: return translate_assignment(t, node, true).ref;
  case NODE_CONDITIONAL: return choose_struct(t, node);
  case NODE_COMMA:
  case NODE_BLOCK: return translate_lvalue(t, translate_all_but_last(t, node));
  default:
    if (ctype_is_complex(node->type) && node->kind != NODE_UNSUPPORTED)
      return complex_temporary(t, node);
    refuse_node(t, node, "a kernel cannot use this as an object; copy it to a variable");
  }
}

Ref translate_lvalue(Translator *t, Node *node) {
  return unless_volatile(t, node, translate_place(t, node));
}
