// Operations on whole blocks of memory, as loops over elements: memset, memcpy, memmove, copies of
// structs, and malloc as a local array.
#include "frontend/translator.h"

#include <string.h>

static struct Tag *copy_tag(Translator *t, Tag *tag, bool keeps_labels) {
  struct Tag *copy = arena_copy(t->arena, tag, 1, sizeof *tag);
  copy->labels = keeps_labels ? tag->labels : (StringList){0};
  return copy;
}

static Expr *repeated_byte(Translator *t, Type type, Expr *byte) {
  Arena *a = t->arena;
  byte = expr_cast(a, FT_U8, byte);
  if (ft_type_size(type) == 1)
    return expr_cast(a, type, byte);
  Expr *ones = expr_const(a, FT_U64, (Value){.u = UINT64_MAX / UINT8_MAX});
  return reinterpret(t, type, expr_mul(a, expr_cast(a, FT_U64, byte), ones));
}

// Copies `count` things that the pointers point at.
static void emit_loop(Translator *t, Node *where, Tag *tag, Expr *count, Ref to, const Ref *from,
                      Expr *byte) {
  if (!count)
    refuse_node(t, where, "`%s` has no declared extent; copy its elements", to.object->name);
  if (expr_is(count, 1)) {
    emit_copy(t, where, tag, to, from, byte);
    return;
  }
  Var *iterator = var_iterator(t->arena, "element");
  Expr *position = expr_symbol(t->arena, iterator);
  Ref source = from ? ref_offset(t, where, *from, position) : (Ref){0};
  if (ctype_holds_pointers(ref_type(to)) && to.object->kind != OBJECT_LOCAL)
    forget_stored_pointers(t);
  Nested body;
  nested_open(t, &body, NULL);
  emit_copy(t, where, copy_tag(t, tag, false), ref_offset(t, where, to, position),
            from ? &source : NULL, byte);
  nested_close(t, &body);
  struct Tag *own_tag = copy_tag(t, tag, true);
  own_tag->loop_name = tag->hidden ? NULL : from ? "memcpy" : "memset";
  emit_stmt(t, stmt_for(t->arena, own_tag, iterator, expr_int(t->arena, 0), count, body.list));
}

// Whether its fields leave out some of its bytes, or share them.
static bool needs_bytes(CType *type) {
  if (type->record->is_union && !record_is_uniform(type->record))
    return true;
  EACH (field, type->record->fields)
    if (field->is_bit_field || ctype_element(field->type)->kind == C_OTHER)
      return true;
  return false;
}

static void copy_struct(Translator *t, Node *where, Tag *tag, Ref to, const Ref *from, Expr *byte) {
  CType *type = ref_type(to);
  to = ref_stabilize(t, to.object->name, to);
  Ref whole = from ? ref_stabilize(t, from->object->name, *from) : (Ref){0};
  if (needs_bytes(type)) {
    whole = from ? ref_as_bytes(t, where, whole) : whole;
    emit_loop(t, where, helper_tag(t), expr_int(t->arena, type->size), ref_as_bytes(t, where, to),
              from ? &whole : NULL, byte);
    if (ctype_holds_pointers(type))
      forget_stored_pointers(t);
    return;
  }
  EACH (field,
        SLICE(type->record->fields, 0, type->record->is_union ? 1 : type->record->fields.count)) {
    if (field->type->size <= 0) // a flexible array
      continue;
    Ref source = from ? ref_member(t, where, whole, field) : (Ref){0};
    emit_copy(t, where, tag, ref_member(t, where, to, field), from ? &source : NULL, byte);
  }
}

// C may copy a struct of which some fields are unset. In a pointer field that is no error.
static Ref copied_pointer(Translator *t, Node *where, const Ref *from, Expr *byte) {
  if (!from)
    return expr_is(byte, 0) ? (Ref){0}
                            : ref_at(t, repeated_byte(t, FT_I64, byte), NULL, (ExprList){0});
  Object *object = from->object;
  return object->kind != OBJECT_LOCAL || object->fixed || object->var
             ? pointer_read(t, where, *from)
             : (Ref){0};
}

void emit_copy(Translator *t, Node *where, Tag *tag, Ref to, const Ref *from, Expr *byte) {
  CType *type = ref_type(to);
  if (to.shape.count) {
    Ref source = from ? ref_decay(*from) : (Ref){0};
    emit_loop(t, where, tag, to.shape.at[0], ref_decay(to), from ? &source : NULL, byte);
  } else if (type->kind == C_STRUCT) {
    copy_struct(t, where, tag, to, from, byte);
  } else if (type->kind == C_POINTER) {
    pointer_write(t, where, helper_tag(t), to, copied_pointer(t, where, from, byte));
  } else {
    Expr *value = from ? ref_load(t, where, *from) : repeated_byte(t, type->scalar, byte);
    ref_store(t, where, copy_tag(t, tag, true), to, value);
  }
}

// The quotient, if the form of `e` shows that it is exact; else null.
static Expr *divide_exactly(Translator *t, Expr *e, Expr *divisor) {
  Arena *a = t->arena;
  int64_t x, y;
  if (expr_is(divisor, 1))
    return e;
  if (expr_equal(e, divisor))
    return expr_int(a, 1);
  if (expr_is_int(e, &x) && expr_is_int(divisor, &y))
    return y > 0 && x % y == 0 ? expr_int(a, x / y) : NULL;
  if (!expr_is_op(e, FT_OP_MUL) && !expr_is_op(e, FT_OP_ADD) && !expr_is_op(e, FT_OP_SUB))
    return NULL;
  Expr *left = divide_exactly(t, e->args.at[0], divisor);
  Expr *right = divide_exactly(t, e->args.at[1], divisor);
  if (e->op != FT_OP_MUL)
    return left && right ? expr_fold(a, e->op, EXPRS(left, right)) : NULL;
  return right ? expr_mul(a, e->args.at[0], right) : left ? expr_mul(a, left, e->args.at[1]) : NULL;
}

// Null unless the bytes are a whole number of elements.
static Expr *element_count(Translator *t, Expr *bytes, CType *element) {
  Arena *a = t->arena;
  if (element->size < 1)
    return NULL;
  Expr *count = divide_exactly(t, bytes, expr_int(a, element->size));
  if (count)
    return stabilize(t, "count", count);
  Expr *is_whole =
      expr_compare(a, FT_OP_EQ, expr_floor_mod(a, bytes, element->size), expr_int(a, 0));
  bool holds = facts_prove(t->scratch, facts_here(t), is_whole) ||
               (is_known_early(t, bytes) && add_premise(t, is_whole));
  return holds ? stabilize(t, "count", expr_floor_div(a, bytes, element->size)) : NULL;
}

// How many of the things that it points at make `count` elements, if they plainly stay within the
// dimension that the pointer moves along; else null.
static Expr *count_in_shape(Translator *t, Ref pointer, Expr *count) {
  EACH (extent, pointer.shape)
    count = count && extent ? divide_exactly(t, count, extent) : NULL;
  int dimension = ref_dimension(pointer);
  if (!count || expr_is(count, 1) || pointer.shape.count + 1 >= pointer.object->shape.count)
    return count;
  Expr *end = expr_add(t->arena, pointer.index.at[dimension], count);
  Expr *fits = expr_compare(t->arena, FT_OP_LE, end, pointer.object->extents.at[dimension]);
  return facts_prove(t->scratch, facts_here(t), fits) ? count : NULL;
}

static Ref as_elements(Translator *t, Ref pointer) {
  object_flatten(t, pointer.object);
  pointer.shape = (ExprList){0};
  return pointer;
}

static void emit_block_loop(Translator *t, Node *node, Expr *count, Ref to, const Ref *from,
                            Expr *byte) {
  Expr *rows = count_in_shape(t, to, count);
  if (rows && (!from || (exprs_equal(to.shape, from->shape) && count_in_shape(t, *from, count)))) {
    emit_loop(t, node, node_tag(t, node), rows, to, from, byte);
    return;
  }
  // One side may keep its dimensions, if the other is seen through them.
  Ref source = from ? *from : (Ref){0};
  Expr *source_rows = from ? count_in_shape(t, source, count) : NULL;
  if (rows) {
    source = as_elements(t, source);
    source.shape = to.shape;
  } else {
    to = as_elements(t, to);
    if (from && !source_rows)
      source = as_elements(t, source);
    to.shape = source.shape;
    rows = source_rows ? source_rows : count;
  }
  emit_loop(t, node, node_tag(t, node), rows, to, from ? &source : NULL, byte);
}

// Memory of no type yet takes that of the other side.
static Ref block_operand(Translator *t, Node *node, Ref pointer, Ref other) {
  CType *type = node->type->target;
  if (type->kind == C_VOID && other.object &&
      (!pointer.object || pointer.object->type->kind == C_VOID))
    type = other.object->type;
  if (!pointer.object)
    return ref_dereference(t, node, pointer, type->kind == C_VOID ? scalar_ctype(t, FT_U8) : type);
  pointer = pointer.object->type->kind == C_VOID ? ref_as(t, node, pointer, type) : pointer;
  pointer.type = NULL;
  return is_address(pointer) ? ref_as_bytes(t, node, pointer)
                             : ref_dereference(t, node, pointer, pointer.object->type);
}

// Each field is an array of its own, so no loop can run from one into the next. The last field of
// the caller's struct may be longer than it is declared.
static bool stays_in_field(Translator *t, Object *object, Expr *bytes) {
  Expr *size = object->field ? product_of(t, object->shape) : NULL;
  int64_t wanted, held;
  if (!size || !expr_is_int(bytes, &wanted) || !expr_is_int(size, &held) ||
      wanted <= held * object->type->size)
    return true;
  return object->kind != OBJECT_LOCAL &&
         object->field == LAST(object->parent->type->record->fields);
}

// A few bytes between numbers of different sizes, as in `memcpy(&word, bytes, 4)`.
static bool is_short_copy(Ref to, Ref from, Expr *bytes, int64_t *size) {
  enum { MOST_BYTES = 64 };
  CType *x = ref_type(to), *y = ref_type(from);
  return ctype_has_bits(x) && ctype_has_bits(y) && expr_is_int(bytes, size) &&
         *size <= MOST_BYTES && *size % x->size == 0 && *size % y->size == 0;
}

static Ref declare_array(Translator *t, Node *call, const char *name, CType *type, Expr *count,
                         Tag *tag) {
  ExprList shape = {0};
  PUSH(t->arena, shape, count);
  Object *array = object_new(t, OBJECT_LOCAL, name, type, shape, NULL);
  array->origin = call;
  object_declare(t, array, tag);
  return ref_decay(ref_whole(t, array));
}

static bool has_flexible_end(CType *type) {
  return type->kind == C_STRUCT && type->record->fields.count &&
         LAST(type->record->fields)->type->kind == C_ARRAY &&
         LAST(type->record->fields)->type->length <= 1;
}

static bool has_padding(CType *type) {
  type = ctype_element(type);
  if (type->kind != C_STRUCT || type->record->is_union || needs_bytes(type))
    return false;
  int64_t filled = 0;
  EACH (field, type->record->fields) {
    if (has_padding(field->type))
      return true;
    filled += field->type->size > 0 ? field->type->size : 0;
  }
  return filled < type->size;
}

// False if it has to be left to the C library.
static bool copy_as_loops(Translator *t, Node *node, Ref to, Ref from, Expr *byte, Expr *bytes) {
  Builtin builtin = node->function->builtin;
  CType *type = ref_type(to);
  if (!stays_in_field(t, to.object, bytes) ||
      (from.object && !stays_in_field(t, from.object, bytes)))
    return false;
  bool are_alike = !from.object || can_be_viewed_as(from.object, type);
  int64_t size;
  if ((!are_alike || is_address(to) || is_address(from)) && from.object &&
      is_short_copy(to, from, bytes, &size)) {
    copy_bytes(t, node, node_tag(t, node), as_elements(t, to), as_elements(t, from), size);
    return true;
  }
  if (!are_alike || is_address(to) || is_address(from) || type->kind == C_VOID ||
      type->kind == C_OTHER)
    return false;
  if (to.object->kind != OBJECT_LOCAL && has_padding(type)) // the caller may look at that too
    return false;
  Expr *count = element_count(t, bytes, type);
  if (!count || (has_flexible_end(type) && !expr_is(count, 1)))
    return false;
  from = ref_as(t, node, from, type);
  if (builtin == BUILTIN_MEMMOVE) {
    Ref moved = declare_array(t, node, "moved", type, count, helper_tag(t));
    bool was_hiding = t->hiding;
    t->hiding = true;
    emit_block_loop(t, node, count, moved, &from, NULL);
    t->hiding = was_hiding;
    from = moved;
  }
  emit_block_loop(t, node, count, to, byte ? NULL : &from, byte);
  return true;
}

Ref translate_memory_call(Translator *t, Node *node, bool is_used) {
  OperandList operands = translate_arguments(t, node);
  for (int i = 0; i < 2; i++)
    operands.at[i] = operand_stabilize(t, operands.at[i]);
  Ref to = block_operand(t, node->parts.at[0], operands.at[0].ref, operands.at[1].ref);
  Expr *byte = operands.at[1].value;
  Ref from = byte ? (Ref){0} : block_operand(t, node->parts.at[1], operands.at[1].ref, to);
  t->is_copying = true;
  bool is_done = copy_as_loops(t, node, to, from, byte, widen_integer(t, operands.at[2].value));
  t->is_copying = false;
  if (!is_done)
    return call_by_name(t, node, operands, is_used).ref;
  if (is_address(to) && !byte && is_address(from))
    forget_stored_pointers(t);
  return operands.at[0].ref;
}

// Each field of an array of structs is an array of its own.
static Expr *is_allocated(Translator *t, Object *object) {
  Arena *a = t->arena;
  Expr *all = NULL;
  EACH (field, object->fields)
    all = expr_and(a, all, is_allocated(t, field));
  if (!object->var || object->type->kind != C_SCALAR)
    return all ? all : expr_bool(a, true);
  Expr *first = expr_new(a, (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = object->var,
                                             .args = ref_whole(t, object).index});
  return expr_binary(a, FT_OP_NE, first, expr_const(a, FT_POINTER, (Value){0}));
}

bool translate_allocation(Translator *t, Node *node, Object *pointer, Ref *result) {
  while (node->kind == NODE_CAST)
    node = node->parts.at[0];
  Builtin builtin = node->kind == NODE_CALL ? node->function->builtin : BUILTIN_NONE;
  CType *element = ctype_element(pointer->type->target);
  bool is_aligned = builtin == BUILTIN_ALIGNED_ALLOC && node->parts.count == 2;
  if ((builtin != BUILTIN_MALLOC && builtin != BUILTIN_CALLOC && !is_aligned) ||
      (element->kind != C_SCALAR && element->kind != C_STRUCT) || has_flexible_end(element) ||
      ((t->unit->uses_errno || has_learned(t, LESSON_IN_MEMORY, node)) &&
       !strstr(node->function->symbol, "alloca")))
    return false;
  int64_t alignment;
  if (is_aligned &&
      (!expr_is_int(translate_index(t, node->parts.at[0]), &alignment) || alignment > 64))
    learn(t, LESSON_IN_MEMORY, node);
  Expr *bytes = expr_int(t->arena, 1);
  EACH (factor, SLICE(node->parts, is_aligned, node->parts.count))
    bytes = expr_mul(t->arena, bytes, translate_index(t, factor));
  Expr *count = divide_exactly(t, bytes, expr_int(t->arena, element->size));
  if (!count && element->kind != C_SCALAR)
    learn(t, LESSON_IN_MEMORY, node);
  count = stabilize(t, "count", count ? count : expr_ceil_div(t->arena, bytes, element->size));
  *result = declare_array(t, node, pointer->name, element, count, node_tag(t, node));
  if (is_address(*result)) // from alloca
    return true;
  result->object->is_heap = true;
  result->object->freed_in = -1;
  t->allocates = true;
  Expr *succeeded = t->sees_failed_malloc ? is_allocated(t, result->object) : NULL;
  if (builtin == BUILTIN_CALLOC) {
    Expr *zero = expr_int(t->arena, 0);
    emit_loop(t, node, node_tag(t, node),
              succeeded ? expr_select(t->arena, succeeded, count, zero) : count, *result, NULL,
              zero);
    t->own_null_tests +=
        succeeded ? locals_tested_for_null(t->scratch, STMTS(LAST(*t->out))).count : 0;
  }
  result->valid = succeeded;
  return true;
}
