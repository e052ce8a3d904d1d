// Operations on whole blocks of memory, as loops over elements: memset, memcpy, memmove, copies of
// structs, and malloc as a local array.
#include "frontend/translator.h"

#include <string.h>

static struct Tag *copy_tag(Translator *t, Tag *tag, bool keeps_labels) {
  struct Tag *copy = arena_copy(t->arena, tag, 1, sizeof *tag);
  copy->labels = keeps_labels ? tag->labels : (StringList){0};
  return copy;
}

static Expr *repeated_byte(Translator *t, Node *where, Type type, Expr *byte) {
  Arena *a = t->arena;
  byte = expr_cast(a, FT_U8, byte);
  if (!type_is_float(type) && type != FT_POINTER)
    return expr_cast(a, type,
                     ft_type_size(type) == 1
                         ? byte
                         : expr_scale(a, expr_cast(a, FT_I64, byte), 0x0101010101010101));
  if (byte->kind != EXPR_CONST)
    refuse_node(t, where,
                "memset of floats needs a constant byte; write a loop that stores a value");
  uint64_t bytes;
  memset(&bytes, (int)byte->value.u, sizeof bytes);
  return expr_const(a, type, value_load(type, &bytes));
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
  Nested body;
  nested_open(t, &body, NULL);
  emit_copy(t, where, copy_tag(t, tag, false), ref_offset(t, where, to, position),
            from ? &source : NULL, byte);
  nested_close(t, &body);
  struct Tag *own_tag = copy_tag(t, tag, true);
  own_tag->loop_name = tag->hidden ? NULL : from ? "memcpy" : "memset";
  emit_stmt(t, stmt_for(t->arena, own_tag, iterator, expr_int(t->arena, 0), count, body.list));
}

static void copy_struct(Translator *t, Node *where, Tag *tag, Ref to, const Ref *from, Expr *byte) {
  to = ref_stabilize(t, to.object->name, to);
  Ref whole = from ? ref_stabilize(t, from->object->name, *from) : (Ref){0};
  EACH (field, to.object->type->record->fields) {
    Ref source = from ? ref_member(t, where, whole, field) : (Ref){0};
    emit_copy(t, where, tag, ref_member(t, where, to, field), from ? &source : NULL, byte);
  }
}

// C may copy a struct of which some fields are unset. In a pointer field that is no error.
void emit_copy(Translator *t, Node *where, Tag *tag, Ref to, const Ref *from, Expr *byte) {
  CType *type = to.object->type;
  if (to.shape.count) {
    Ref source = from ? ref_decay(*from) : (Ref){0};
    emit_loop(t, where, tag, to.shape.at[0], ref_decay(to), from ? &source : NULL, byte);
  } else if (type->kind == C_STRUCT) {
    copy_struct(t, where, tag, to, from, byte);
  } else if (type->kind == C_POINTER) {
    bool is_set = from && (from->object->kind != OBJECT_LOCAL || from->object->fixed);
    pointer_write(t, where, helper_tag(t), to, is_set ? pointer_read(t, where, *from) : (Ref){0});
  } else {
    Expr *value = from ? ref_load(t, where, *from) : repeated_byte(t, where, type->scalar, byte);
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

static Expr *element_count(Translator *t, Node *where, Expr *bytes, CType *element) {
  Arena *a = t->arena;
  Expr *size = expr_int(a, element->size), *count = divide_exactly(t, bytes, size);
  if (count)
    return stabilize(t, "count", count);
  if (bytes->kind == EXPR_CONST || element->size < 1)
    refuse_node(t, where,
                "this size is not a whole number of elements; multiply by their `sizeof`");
  bytes = stabilize(t, "bytes", bytes);
  Expr *is_whole =
      expr_compare(a, FT_OP_EQ, expr_floor_mod(a, bytes, element->size), expr_int(a, 0));
  emit_fields(t, (struct ft_stmt){FT_STMT_ASSERT, helper_tag(t), .cond = is_whole});
  return expr_floor_div(a, bytes, element->size);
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

static Ref block_operand(Translator *t, Node *node) {
  Ref pointer = translate_pointer(t, node);
  if (!pointer.object || pointer.object->type->kind == C_VOID)
    pointer = ref_dereference(t, node, pointer, node->type->target);
  if (pointer.object->type->kind == C_VOID)
    refuse_node(t, node, "the type of this memory is not known; declare the pointer with one");
  return ref_stabilize(t, pointer.object->name, pointer);
}

// Each field is an array of its own, so nothing can run from one into the next. The last field of
// the caller's struct may be longer than it is declared.
static void require_within_field(Translator *t, Node *where, Object *object, Expr *count) {
  Expr *size = object->field ? product_of(t, object->shape) : NULL;
  int64_t wanted, held;
  if (!size || !expr_is_int(count, &wanted) || !expr_is_int(size, &held) || wanted <= held)
    return;
  if (object->kind == OBJECT_LOCAL || object->field != LAST(object->parent->type->record->fields))
    refuse_node(t, where,
                "this runs past the field `%s`; take the whole struct, or each field in turn",
                object->field->name);
}

static Ref declare_array(Translator *t, const char *name, CType *type, Expr *count, Tag *tag) {
  ExprList shape = {0};
  PUSH(t->arena, shape, count);
  Object *array = object_new(t, OBJECT_LOCAL, name, type, shape, NULL);
  object_declare(t, array, tag);
  return ref_decay(ref_whole(t, array));
}

Ref translate_memory_call(Translator *t, Node *node) {
  Builtin builtin = node->function->builtin;
  Ref to = block_operand(t, node->parts.at[0]), from = {0};
  CType *type = to.object->type;
  Expr *byte = NULL;
  if (builtin == BUILTIN_MEMSET)
    byte = stabilize(t, "byte", translate_value(t, node->parts.at[1]));
  else
    from = ref_dereference(t, node, block_operand(t, node->parts.at[1]), type);
  Expr *count = element_count(t, node, translate_index(t, node->parts.at[2]), type);
  require_within_field(t, node, to.object, count);
  if (from.object)
    require_within_field(t, node, from.object, count);

  if (builtin == BUILTIN_MEMMOVE) {
    Ref moved = declare_array(t, "moved", type, count, helper_tag(t));
    bool was_hiding = t->hiding;
    t->hiding = true;
    emit_block_loop(t, node, count, moved, &from, NULL);
    t->hiding = was_hiding;
    from = moved;
  }
  emit_block_loop(t, node, count, to, byte ? NULL : &from, byte);
  return to;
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
      (element->kind != C_SCALAR && element->kind != C_STRUCT))
    return false;
  int64_t alignment;
  if (is_aligned &&
      (!expr_is_int(translate_index(t, node->parts.at[0]), &alignment) || alignment > 64))
    refuse_node(t, node, "give a constant alignment of up to 64; the step var_align gives more");
  Expr *bytes = expr_int(t->arena, 1);
  EACH (factor, SLICE(node->parts, is_aligned, node->parts.count))
    bytes = expr_mul(t->arena, bytes, translate_index(t, factor));
  Expr *count = element_count(t, node, bytes, element);
  *result = declare_array(t, pointer->name, element, count, node_tag(t, node));
  result->object->is_heap = true;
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
