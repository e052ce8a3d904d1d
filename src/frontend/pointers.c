// Pointer expressions and pointer variables. At each point a pointer has one known target, which
// may be a union of arrays, or all memory.
#include "frontend/translator.h"
#include "support/text.h"

Expr *pointer_is_valid(Translator *t, Ref pointer) {
  if (is_address(pointer))
    return expr_compare(t->arena, FT_OP_NE, pointer.index.at[0], expr_int(t->arena, 0));
  return pointer.valid ? pointer.valid : expr_bool(t->arena, pointer.object);
}

void pointer_note_target(Object *pointer, Object *target) {
  pointer->retargets += pointer->last_target && pointer->last_target != target;
  pointer->last_target = target;
}

const void *pointer_key(Object *pointer) {
  return pointer->field ? pointer->field : pointer->origin;
}

static Ref read_tracked(Translator *t, Node *where, Object *pointer) {
  State state = pointer->state;
  if (state.is_ambiguous && !pointer->decl->switches)
    pointer->decl->switches = t->guessed_wrong = true;
  // This walk will be made again, so a null pointer stands in; it may be copied to others.
  if ((state.is_ambiguous || !state.target) && t->guessed_wrong)
    return (Ref){.shape = pointer->target_shape};
  if (state.is_ambiguous || !state.target)
    learn(t, LESSON_ADDRESS, pointer_key(pointer));
  Ref ref = {state.target, .shape = pointer->target_shape,
             .valid = pointer->validity ? scalar_read(t, pointer->validity) : NULL};
  EACH (subscript, SLICE(pointer->subscripts, 0, ref.object->extents.count))
    PUSH(t->scratch, ref.index, scalar_read(t, subscript));
  return ref_as(t, where, ref, pointer->type->target);
}

Ref pointer_read(Translator *t, Node *where, Ref variable) {
  Object *pointer = variable.object;
  if (pointer->kind == OBJECT_LOCAL && pointer->is_tracked)
    return read_tracked(t, where, pointer);
  if (pointer->kind != OBJECT_LOCAL || pointer->var)
    return read_stored_pointer(t, where, variable);
  if (!pointer->fixed) // it is set later in a loop, or never
    learn(t, LESSON_ADDRESS, pointer_key(pointer));
  return *pointer->fixed;
}

static void write_tracked(Translator *t, Tag *tag, Object *pointer, Ref value) {
  value = ref_stabilize(t, pointer->name, value);
  if (!pointer->validity)
    pointer->validity = object_scalar(t, format(t->scratch, "%s_valid", pointer->name), FT_BOOL);
  while (pointer->subscripts.count < value.index.count)
    PUSH(t->scratch, pointer->subscripts,
         object_scalar(t, format(t->scratch, "%s_offset", pointer->name), FT_I64));

  // A label needs a statement to be on.
  int labelled = value.object && tag->labels.count ? ref_dimension(value) : -1;
  scalar_write(t, labelled < 0 && tag->labels.count ? tag : helper_tag(t), pointer->validity,
               pointer_is_valid(t, value));
  for (int i = 0; i < value.index.count; i++)
    scalar_write(t, i == labelled ? tag : helper_tag(t), pointer->subscripts.at[i],
                 value.index.at[i]);
  if (value.object) {
    pointer_note_target(pointer, value.object);
    state_set(t, pointer, (State){.target = value.object});
  }
}

// An allocation is a local of its block, and each trip of a loop gets the same one. A pointer with
// one target is checked where it is used; one into a union must not outlive any that it may name.
static void require_lasting(Translator *t, Object *pointer, Ref value) {
  if (!value.object || value.object->kind != OBJECT_UNION)
    return;
  int64_t only;
  bool is_known = expr_is_int(value.index.at[0], &only);
  Object *all = object_whole(value.object);
  for (int row = 0; row < all->rows.count; row++) {
    Object *array = object_whole(all->rows.at[row].object);
    if ((!is_known || row == only) && array->kind == OBJECT_LOCAL && array->home > pointer->home &&
        CONTAINS(t->open_lists, array->home))
      learn(t, LESSON_IN_MEMORY, array->origin);
  }
}

static void write_variable(Translator *t, Node *where, Tag *tag, Object *pointer, Ref value) {
  if (has_learned(t, LESSON_ADDRESS, pointer_key(pointer))) {
    scalar_write(t, tag->labels.count ? tag : helper_tag(t), pointer->subscripts.at[0],
                 ref_address(t, where, value));
    return;
  }
  if (is_address(value) || (pointer->decl->switches && !can_be_in_union(value)))
    learn(t, LESSON_ADDRESS, pointer_key(pointer));
  if (pointer->decl->switches)
    value = ref_in_union(t, value);
  require_lasting(t, pointer, value);
  write_tracked(t, tag, pointer, value);
}

void pointer_write(Translator *t, Node *where, Tag *tag, Ref variable, Ref value) {
  Object *pointer = variable.object;
  if (pointer->kind == OBJECT_TABLE) // which holds only null pointers
    return;
  CType *type = ref_type(variable);
  if (pointer->kind != OBJECT_LOCAL) {
    store_pointer(t, where, tag, variable, value);
    return;
  }
  if (pointer->var && !pointer->is_tracked) {
    ref_store(t, where, tag, variable, ref_address(t, where, value));
    return;
  }
  if (value.object && value.object->buffer.table)
    value.object->buffer.rows_are_held = true;
  if (pointer->parent)
    pointer->target_shape = target_shape(t, where, type, (NodeList){0});
  if (type->target->kind != C_VOID || pointer->is_tracked)
    value = ref_reshape(t, value, pointer->target_shape);
  if (pointer->is_tracked) {
    write_variable(t, where, tag, pointer, ref_as(t, where, value, type->target));
    return;
  }
  if (pointer->home != LAST(t->open_lists))
    learn(t, LESSON_ADDRESS, pointer_key(pointer));
  value = ref_stabilize(t, pointer->name, value);
  pointer->fixed = arena_copy(t->scratch, &value, 1, sizeof value);
}

// GNU C moves a `void *` by bytes.
Ref pointer_for_arithmetic(Translator *t, Node *operand, Ref pointer) {
  CType *target = operand->type->target;
  if (target->kind == C_VOID)
    target = scalar_ctype(t, FT_U8);
  return ref_as(t, operand, pointer, target);
}

static Ref translate_sum(Translator *t, Node *node) {
  bool pointer_is_second = !ctype_is_pointer(node->parts.at[0]->type);
  Node *base = node->parts.at[pointer_is_second], *count = node->parts.at[!pointer_is_second];
  Ref pointer = pointer_for_arithmetic(t, base, translate_pointer(t, base));
  Expr *distance = assume_no_wrapping(t, translate_index(t, count));
  if (node->op == FT_OP_SUB)
    distance = expr_fold(t->arena, FT_OP_NEG, EXPRS(distance));
  return ref_offset(t, node, pointer, distance);
}

static Ref translate_cast(Translator *t, Node *node) {
  Node *operand = node->parts.at[0];
  ExprList shape = target_shape(t, node, node->type, SLICE(node->parts, 1, node->parts.count));
  if (ctype_is_pointer(operand->type)) {
    Ref pointer = translate_pointer(t, operand);
    return node->type->target->kind == C_VOID ? pointer : ref_reshape(t, pointer, shape);
  }
  Expr *address = translate_index(t, operand);
  return expr_is(address, 0) ? (Ref){.shape = shape}
                             : ref_at(t, address, node->type->target, shape);
}

// `&a[0][0]` is the usual way to get at all of `a` through one pointer.
static Ref translate_address(Translator *t, Node *node) {
  Node *operand = node->parts.at[0];
  // `&*p` is `p`, even if that is null.
  Node *pointer = operand->kind == NODE_DEREFERENCE ? operand->parts.at[0] : NULL;
  if (pointer && pointer->kind != NODE_OPERATOR && pointer->type->kind == C_POINTER)
    return translate_pointer(t, pointer);
  Ref ref = translate_lvalue(t, operand);
  int zeros = 0;
  for (Node *n = operand; n->kind == NODE_DEREFERENCE && n->parts.at[0]->op == FT_OP_ADD; zeros++) {
    Node *subscript = LAST(n->parts.at[0]->parts);
    if (subscript->kind != NODE_CONSTANT || subscript->value.i)
      break;
    n = n->parts.at[0]->parts.at[0];
  }
  if (zeros > 1)
    object_flatten(t, ref.object);
  return ref;
}

// Where an arm has statements of its own, the choice is an <If> that sets a variable.
static Ref choose_with_branches(Translator *t, Node *node, Expr *cond) {
  Decl *decl = map_get(&t->lessons->calls, node);
  if (!decl)
    map_put(t->scratch, &t->lessons->calls, node,
            decl = MAKE(t->scratch, Decl, "chosen", node->type, .is_assigned = true));
  Ref result = ref_whole(t, declare_pointer(t, node, decl, false));
  Nested arms[2];
  for (int i = 0; i < 2; i++) {
    nested_open(t, &arms[i], i ? expr_not(t->arena, cond) : cond);
    operand_store(t, node, helper_tag(t), result, translate_operand(t, node->parts.at[i + 1]));
    nested_close(t, &arms[i]);
  }
  emit_stmt(t, stmt_if(t->arena, helper_tag(t), cond, arms[0].list, arms[1].list));
  states_join(t, cond, &arms[0], &arms[1]);
  return pointer_read(t, node, result);
}

// Makes two pointers into one object. A null pointer stays as it is.
static void unite(Translator *t, Node *where, Ref *x, Ref *y) {
  if (x->object && y->object && x->object != y->object && can_be_in_union(*x) &&
      can_be_in_union(*y) && ctype_same(x->object->type, y->object->type)) {
    *x = ref_in_union(t, *x);
    *y = ref_in_union(t, *y);
  }
  if (is_address(*x) || is_address(*y) || (x->object && y->object && x->object != y->object)) {
    *x = ref_by_address(t, where, *x);
    *y = ref_by_address(t, where, *y);
  }
}

static Ref choose_pointer(Translator *t, Node *node) {
  Arena *a = t->arena;
  Expr *cond = translate_condition(t, node->parts.at[0]);
  if (cond->kind == EXPR_CONST)
    return translate_pointer(t, node->parts.at[cond->value.i ? 1 : 2]);
  if (node->parts.at[1]->has_effects || node->parts.at[2]->has_effects ||
      has_learned(t, LESSON_BRANCHES, node))
    return choose_with_branches(t, node, cond);
  int emitted = t->out->count;
  Ref x = ref_as(t, node, translate_pointer(t, node->parts.at[1]), node->type->target);
  Ref y = ref_as(t, node, translate_pointer(t, node->parts.at[2]), node->type->target);
  if (t->out->count > emitted)
    learn(t, LESSON_BRANCHES, node);
  unite(t, node, &x, &y);
  Ref result = x.object ? x : y;
  if (!is_address(result))
    result.valid = expr_select(a, cond, pointer_is_valid(t, x), pointer_is_valid(t, y));
  result.index = LIST_COPY(t->scratch, result.index);
  for (int i = 0; i < result.index.count; i++) {
    Expr *own = result.index.at[i], *unused = expr_is_speculable(own) ? own : expr_int(a, 0);
    result.index.at[i] =
        expr_select(a, cond, x.object ? x.index.at[i] : unused, y.object ? y.index.at[i] : unused);
  }
  return result;
}

static Ref function_pointer(Translator *t, Node *node) {
  Function *f = node->function;
  Object *object = map_get(&t->objects, f);
  if (!object)
    map_put(t->scratch, &t->objects, f,
            object = MAKE(t->scratch, Object, OBJECT_FUNCTION, f->name, node->type->target,
                          .function = f));
  return (Ref){object};
}

Ref translate_pointer(Translator *t, Node *node) {
  switch (node->kind) {
  case NODE_NAME:
  case NODE_DEREFERENCE:
  case NODE_MEMBER:
  case NODE_STRING:
  case NODE_LITERAL: {
    Ref ref = translate_lvalue(t, node);
    return ref.shape.count ? ref_decay(ref) : pointer_read(t, node, ref);
  }
  case NODE_ADDRESS: return translate_address(t, node);
  case NODE_OPERATOR: return translate_sum(t, node);
  case NODE_CAST: return translate_cast(t, node);
  case NODE_CONDITIONAL: return choose_pointer(t, node);
  case NODE_ASSIGN: return translate_assignment(t, node, true).ref;
  case NODE_CALL: return translate_call(t, node, true).ref;
  case NODE_INDIRECT_CALL: return call_through_pointer(t, node, true).ref;
  case NODE_FUNCTION: return function_pointer(t, node);
  case NODE_COMMA:
  case NODE_BLOCK: return translate_pointer(t, translate_all_but_last(t, node));
  default: refuse_node(t, node, "a kernel cannot follow this pointer; use an array and subscripts");
  }
}

// `source != result`, where they may be in different arrays; null if that takes their addresses.
static Expr *are_equal_in_union(Translator *t, Ref x, Ref y) {
  if (!can_be_in_union(x) || !can_be_in_union(y) || !ctype_same(x.object->type, y.object->type))
    return NULL;
  x = ref_in_union(t, x);
  y = ref_in_union(t, y);
  if (x.object != y.object || !expr_equal(x.index.at[1], y.index.at[1]))
    return NULL;
  Arena *a = t->arena;
  Expr *same = same_array(t, x.index.at[0], y.index.at[0], x.object);
  Expr *x_valid = pointer_is_valid(t, x), *y_valid = pointer_is_valid(t, y);
  return expr_select(a, x_valid, expr_and(a, y_valid, same), expr_not(a, y_valid));
}

// Whether two pointers differ only in the subscript that they move along.
static bool are_in_one_row(Translator *t, Ref x, Ref y) {
  if (!x.object || x.object != y.object || ref_dimension(x) < 0)
    return false;
  for (int i = 0; i < x.index.count; i++) {
    if (i == ref_dimension(x) || expr_equal(x.index.at[i], y.index.at[i]))
      continue;
    object_flatten(t, x.object);
    return false;
  }
  for (Object *part = x.object; part->parent; part = part->parent)
    part->parent->has_compared_rows |= !part->field;
  return true;
}

// A null pointer has subscripts like any other.
static bool may_be_null(Ref pointer) {
  return !is_null_only_with_its_base(pointer);
}

Expr *translate_pointer_operator(Translator *t, Node *node) {
  Arena *a = t->arena;
  Ref x = translate_pointer(t, node->parts.at[0]), y = translate_pointer(t, node->parts.at[1]);
  bool is_equality = node->op == FT_OP_EQ || node->op == FT_OP_NE;
  Expr *equal = NULL;
  if (is_equality && (!x.object || !y.object))
    equal = expr_not(a, pointer_is_valid(t, x.object ? x : y));
  else if (is_equality && x.object->function && y.object->function)
    equal = expr_select(a, pointer_is_valid(t, x),
                        expr_and(a, pointer_is_valid(t, y), expr_bool(a, x.object == y.object)),
                        expr_not(a, pointer_is_valid(t, y)));
  else if (is_equality && !are_in_one_row(t, x, y))
    equal = are_equal_in_union(t, x, y);
  if (equal)
    return node->op == FT_OP_EQ ? equal : expr_not(a, equal);
  if (node->op == FT_OP_SUB) {
    x = pointer_for_arithmetic(t, node->parts.at[0], x);
    y = pointer_for_arithmetic(t, node->parts.at[0], y);
  }
  if (!are_in_one_row(t, x, y)) {
    if (t->guessed_wrong)
      return expr_number(a, node->op == FT_OP_SUB ? FT_I64 : FT_BOOL, 0);
    x = ref_by_address(t, node, x);
    y = ref_by_address(t, node, y);
  }
  Expr *left = x.index.at[ref_dimension(x)], *right = y.index.at[ref_dimension(x)];
  if (node->op == FT_OP_SUB)
    return expr_fold(a, FT_OP_DIV, EXPRS(expr_sub(a, left, right), ref_stride(t, node, x)));
  if (!is_equality || !(may_be_null(x) || may_be_null(y)) ||
      expr_equal(pointer_is_valid(t, x), pointer_is_valid(t, y)))
    return expr_compare(a, node->op, left, right);
  Expr *y_valid = pointer_is_valid(t, y);
  equal = expr_select(a, pointer_is_valid(t, x),
                      expr_and(a, y_valid, expr_compare(a, FT_OP_EQ, left, right)),
                      expr_not(a, y_valid));
  return node->op == FT_OP_EQ ? equal : expr_not(a, equal);
}
