// Memory by address: what a pointer is when nothing shows which array it is in.
//
// Such a pointer is a number, and an access through it is one to a buffer that spans all memory.
// Steps can prove little about it. So every pointer starts as a place in a known object, and
// becomes an address only when that fails. A local whose address is taken in this way is from then
// on laid out as C would, and reached only by address.
#include "ast/walk.h"
#include "frontend/translator.h"
#include "support/number.h"
#include "support/text.h"

bool is_address(Ref ref) {
  return ref.object && ref.object->kind == OBJECT_MEMORY;
}

CType *ref_type(Ref ref) {
  return ref.type ? ref.type : ref.object->type;
}

Ref ref_at(Translator *t, Expr *address, CType *type, ExprList shape) {
  if (!t->memory) {
    t->memory = MAKE(t->scratch, Object, OBJECT_MEMORY, "memory", scalar_ctype(t, FT_U8));
    PUSH(t->scratch, t->memory->extents, NULL);
  }
  return (Ref){t->memory, LIST_COPY(t->scratch, EXPRS(address)), shape,
               .type = type && type->kind != C_VOID ? ctype_element(type) : NULL};
}

Var *memory_var(Translator *t, Type type) {
  EACH (buffer, t->func->buffers)
    if (buffer.is_memory && buffer.var->type == type)
      return buffer.var;
  Arena *a = t->arena;
  Var *var = var_new(a, VAR_BUFFER, format(a, "%s_memory", ft_type_name(type)), type, 1);
  PUSH(a, t->func->buffers,
       (Buffer){var, .extents = LIST_COPY(a, EXPRS(NULL)),
                .strides = LIST_COPY(a, EXPRS(expr_int(a, ROW_DISTANCE))), .is_memory = true});
  map_put(t->scratch, &t->owners, var, ref_at(t, NULL, NULL, (ExprList){0}).object);
  return var;
}

Expr *expr_address(Translator *t, Var *var, ExprList index) {
  return expr_new(t->arena, (struct ft_expr){EXPR_ADDRESS, FT_POINTER, .var = var, .args = index});
}

void declare_in_memory(Translator *t, Object *object, Tag *tag) {
  Arena *a = t->arena;
  Expr *size = expr_scale(a, product_of(t, object->shape), object->type->size);
  Var *bytes = var_new(a, VAR_LOCAL, object->name, FT_U8, 1);
  emit_fields(t, (struct ft_stmt){FT_STMT_VAR_DEF, arena_copy(a, tag, 1, sizeof *tag), bytes,
                                  EXPRS(expr_max(a, size, expr_int(a, 1))),
                                  .alignment = (int)max64(object->type->alignment, 16)});
  Expr *start = expr_cast(a, FT_I64, expr_address(t, bytes, EXPRS(expr_int(a, 0))));
  Ref place = ref_at(t, emit_snapshot(t, format(t->scratch, "%s_address", object->name), start),
                     object->type, object->shape);
  object->place = arena_copy(t->scratch, &place, 1, sizeof place);
  object->is_tracked = false;
}

// The address of a buffer is that of a second one with the same base, which nothing accesses. So no
// step that copies the first takes the address along, and it stays what it was at entry.
static Expr *buffer_start(Translator *t, Object *object) {
  Arena *a = t->arena;
  Buffer buffer = object->buffer;
  if (buffer.base && buffer.base->kind == EXPR_SYMBOL)
    return expr_cast(a, FT_I64, buffer.base);
  if (!object->start) {
    buffer.var = object->start = var_new(a, VAR_BUFFER, object->name, FT_U8, 1);
    buffer.extents =
        LIST_COPY(a, EXPRS(buffer.data ? expr_int(a, (int64_t)buffer.data_size) : NULL));
    buffer.strides = dense_strides(a, buffer.extents);
    buffer.gives_address = true;
    PUSH(a, t->func->buffers, buffer);
  }
  return expr_cast(a, FT_I64, expr_address(t, object->start, EXPRS(expr_int(a, 0))));
}

static Expr *object_start(Translator *t, Node *where, Object *object, ExprList index) {
  Arena *a = t->arena;
  if (object->field)
    return expr_offset(a, cell_address(t, where, object->parent, index), object->field->offset);
  object->has_escaped = true;
  if (object->kind == OBJECT_UNION)
    return union_row_address(t, object, index.at[0]);
  if (object->kind == OBJECT_BUFFER && object->parent)
    return expr_cast(a, FT_I64,
                     expr_load(a, object_var(t, object->parent),
                               SLICE(index, 0, object->parent->extents.count)));
  if (object->kind == OBJECT_BUFFER)
    return buffer_start(t, object);
  if (object->function)
    refuse_node(t, where, "the address of `%s` cannot leave a kernel; pass it in as a parameter",
                object->name);
  if (object->origin)
    learn(t, LESSON_IN_MEMORY, object->origin);
  return expr_int(a, 0); // of what stands in for a null pointer
}

Expr *cell_address(Translator *t, Node *where, Object *object, ExprList index) {
  if (object->kind == OBJECT_MEMORY)
    return index.at[0];
  Arena *a = t->arena;
  Expr *address = object_start(t, where, object, index);
  int outer = object->parent ? object->parent->extents.count : 0;
  ExprList strides = dense_strides(a, SLICE(object->extents, outer, object->extents.count));
  for (int d = 0; d < strides.count; d++)
    address = expr_add(a, address,
                       expr_scale(a, expr_mul(a, index.at[outer + d], strides.at[d]),
                                  max64(object->type->size, 1)));
  return address;
}

bool is_null_only_with_its_base(Ref pointer) {
  Expr *valid = pointer.valid;
  return !valid || expr_is(valid, 1) ||
         (expr_is_op(valid, FT_OP_NE) && valid->args.at[0]->type == FT_POINTER);
}

Expr *ref_address(Translator *t, Node *where, Ref pointer) {
  Arena *a = t->arena;
  if (!pointer.object)
    return expr_int(a, 0);
  Expr *address = cell_address(t, where, pointer.object, pointer.index);
  return is_null_only_with_its_base(pointer)
             ? address
             : expr_select(a, pointer.valid, address, expr_int(a, 0));
}

Ref ref_by_address(Translator *t, Node *where, Ref ref) {
  if (is_address(ref))
    return ref;
  return ref_at(t, ref_address(t, where, ref), ref.object ? ref_type(ref) : NULL, ref.shape);
}

void note_aliasing(Translator *t, StmtList body) {
  StmtList copies = {0};
  EACH (s, stmts_flatten(t->scratch, body))
    if (stmt_is_write(s) && s->tag->is_block_copy)
      PUSH(t->scratch, copies, s);
  for (int i = 0; i < t->func->buffers.count; i++) {
    Buffer *buffer = &t->func->buffers.at[i];
    const Object *object = object_whole(map_get(&t->owners, buffer->var));
    if (object && object->has_escaped && t->memory)
      buffer->is_restrict = false;
    buffer->is_punned = t->has_puns || t->unit->dialect.types_may_overlap;
    buffer->is_copied = stmts_use(copies, buffer->var);
  }
}
