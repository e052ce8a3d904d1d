// Pointer expressions and pointer variables. At each point a pointer has one known target, which
// may be a union of arrays.
#include "frontend/translator.h"
#include "support/text.h"

Expr *pointer_is_valid(Translator *t, Ref pointer) {
  return pointer.valid ? pointer.valid : expr_bool(t->arena, pointer.object);
}

void pointer_note_target(Object *pointer, Object *target) {
  pointer->retargets += pointer->last_target && pointer->last_target != target;
  pointer->last_target = target;
}

static _Noreturn void refuse_chasing(Translator *t, Node *where) {
  refuse_node(t, where,
              "pointer chasing is not in the kernel language: which pointer this is depends on "
              "the run; use one array and subscripts into it, as in `a[start[i] + j]`");
}

bool is_known_at_entry(Expr *e) {
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CONST || (e->kind == EXPR_SYMBOL && e->var->kind == VAR_PARAM);
  EACH (arg, e->args)
    if (!is_known_at_entry(arg))
      return false;
  return expr_is_speculable(e);
}

// A pointer in the caller's memory, as in `w->scale[i]`, is read once at entry.
static Ref follow_stored_pointer(Translator *t, Node *where, Ref cell) {
  Arena *a = t->arena;
  EACH (subscript, cell.index)
    if (!is_known_at_entry(subscript))
      refuse_chasing(t, where);
  Object *holder = cell.object, *target = NULL;
  Expr *base = expr_load(a, object_var(t, where, holder), cell.index);
  EACH (known, holder->fields)
    if (expr_equal(known->buffer.base, base))
      target = known;
  if (!target) {
    ExprList shape = {0};
    PUSH(a, shape, NULL);
    APPEND(a, shape, target_shape(t, where, holder->type, (NodeList){0}));
    const char *name = holder->fields.count ? format(a, "%s_%d", holder->name, holder->fields.count)
                                            : holder->name;
    target = object_new(t, OBJECT_BUFFER, name, holder->type->target, shape,
                        MAKE(t->scratch, bool, true));
    target->buffer.base = base;
    target->buffer.is_restrict = clang_isRestrictQualifiedType(holder->type->clang);
    PUSH(t->scratch, holder->fields, target);
  }
  Ref ref = ref_decay(ref_whole(t, target));
  ref.valid = expr_binary(a, FT_OP_NE, base, expr_const(a, FT_POINTER, (Value){0}));
  return ref;
}

Ref pointer_read(Translator *t, Node *where, Ref variable) {
  Object *pointer = variable.object;
  if (pointer->kind == OBJECT_BUFFER)
    return follow_stored_pointer(t, where, variable);
  if (variable.index.count)
    refuse_chasing(t, where);
  if (pointer->fixed)
    return *pointer->fixed;
  if (pointer->state.is_ambiguous && !pointer->decl->switches)
    pointer->decl->switches = t->guessed_wrong = true;
  // This walk will be made again, so a null pointer stands in; it may be copied to others.
  if ((pointer->state.is_ambiguous || !pointer->state.target) && t->guessed_wrong)
    return (Ref){.shape = pointer->target_shape};
  if (pointer->state.is_ambiguous)
    refuse_node(t, where, "`%s` points into arrays of different types; use a pointer for each",
                pointer->name);
  if (!pointer->state.target)
    refuse_node(t, where, "`%s` does not point into any array yet; set it where it is declared",
                pointer->name);
  Ref ref = {pointer->state.target, .shape = pointer->target_shape,
             .valid = scalar_read(t, pointer->validity)};
  EACH (subscript, SLICE(pointer->subscripts, 0, ref.object->extents.count))
    PUSH(t->scratch, ref.index, scalar_read(t, subscript));
  return ref;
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
static void require_lasting(Translator *t, Node *where, Object *pointer, Ref value) {
  if (!value.object || value.object->kind != OBJECT_UNION)
    return;
  int64_t only;
  bool is_known = expr_is_int(value.index.at[0], &only);
  Object *all = value.object;
  while (all->field)
    all = all->parent;
  for (int row = 0; row < all->rows.count; row++) {
    Object *array = all->rows.at[row].object;
    while (array->field)
      array = array->parent;
    if ((!is_known || row == only) && array->is_heap && array->home > pointer->home &&
        CONTAINS(t->open_lists, array->home))
      refuse_node(t, where,
                  "`%s` ends with its block, and `%s` may point at it after that; allocate it in "
                  "the block that declares the pointer",
                  array->name, pointer->name);
  }
}

void pointer_write(Translator *t, Node *where, Tag *tag, Ref variable, Ref value) {
  Object *pointer = variable.object;
  if (pointer->kind != OBJECT_LOCAL || variable.index.count)
    refuse_node(t, where, "a kernel cannot store a pointer in memory; store a subscript instead");
  if (pointer->parent)
    pointer->target_shape = target_shape(t, where, pointer->type, (NodeList){0});
  if (pointer->type->target->kind != C_VOID)
    value = ref_reshape(t, value, pointer->target_shape);
  else if (pointer->is_tracked)
    value = ref_reshape(t, value, (ExprList){0});

  if (pointer->is_tracked) {
    if (pointer->decl->switches)
      value = ref_in_union(t, where, value, pointer->type->target);
    require_lasting(t, where, pointer, value);
    write_tracked(t, tag, pointer, value);
    return;
  }
  if (pointer->home != LAST(t->open_lists))
    refuse_node(t, where,
                "the pointer `%s` is in a struct or has its address taken, so it can only be set "
                "in the block that declares it; use a plain pointer, or a subscript",
                pointer->name);
  value = ref_stabilize(t, pointer->name, value);
  pointer->fixed = arena_copy(t->scratch, &value, 1, sizeof value);
}

static void require_element_type(Translator *t, Node *operand, Ref pointer) {
  if (operand->type->target->kind == C_VOID)
    refuse_node(t, operand, "this is arithmetic on a `void *`; give the pointer its element type");
  if (pointer.object)
    ref_dereference(t, operand, pointer, operand->type->target);
}

static Ref translate_sum(Translator *t, Node *node) {
  bool pointer_is_second = !ctype_is_pointer(node->parts.at[0]->type);
  Node *base = node->parts.at[pointer_is_second], *count = node->parts.at[!pointer_is_second];
  Ref pointer = translate_pointer(t, base);
  require_element_type(t, base, pointer);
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
  if (!expr_is(translate_value(t, operand), 0))
    refuse_node(t, node, "a kernel cannot make a pointer from a number; pass the pointer in");
  return (Ref){.shape = shape};
}

// `&a[0][0]` is the usual way to get at all of `a` through one pointer.
static Ref translate_address(Translator *t, Node *node) {
  Node *operand = node->parts.at[0];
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

static Ref choose_pointer(Translator *t, Node *node) {
  Arena *a = t->arena;
  Expr *cond = translate_condition(t, node->parts.at[0]);
  if (cond->kind == EXPR_CONST)
    return translate_pointer(t, node->parts.at[cond->value.i ? 1 : 2]);
  if (node->parts.at[1]->has_effects || node->parts.at[2]->has_effects)
    refuse_node(t, node, "this choice between pointers has side effects; write it with `if`");
  Ref x = translate_pointer(t, node->parts.at[1]), y = translate_pointer(t, node->parts.at[2]);
  if (x.object && y.object && x.object != y.object) {
    x = ref_in_union(t, node, x, node->type->target);
    y = ref_in_union(t, node, y, node->type->target);
    if (x.object != y.object)
      refuse_node(t, node, "this chooses between arrays of different types; write it with `if`");
  }
  Ref result = x.object ? x : y;
  result.valid = expr_select(a, cond, pointer_is_valid(t, x), pointer_is_valid(t, y));
  result.index = LIST_COPY(t->scratch, result.index);
  for (int i = 0; i < result.index.count; i++) {
    Expr *own = result.index.at[i], *unused = expr_is_speculable(own) ? own : expr_int(a, 0);
    result.index.at[i] =
        expr_select(a, cond, x.object ? x.index.at[i] : unused, y.object ? y.index.at[i] : unused);
  }
  return result;
}

Ref translate_pointer(Translator *t, Node *node) {
  switch (node->kind) {
  case NODE_NAME:
  case NODE_DEREFERENCE:
  case NODE_MEMBER:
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
  case NODE_COMMA:
  case NODE_BLOCK: return translate_pointer(t, translate_all_but_last(t, node));
  default: refuse_node(t, node, "a kernel cannot follow this pointer; use an array and subscripts");
  }
}

// `source != result`, where they may be in different arrays; null if that cannot be told.
static Expr *are_equal_in_union(Translator *t, Node *node, Ref x, Ref y) {
  x = ref_in_union(t, node, x, node->parts.at[0]->type->target);
  y = ref_in_union(t, node, y, node->parts.at[1]->type->target);
  if (x.object != y.object || !expr_equal(x.index.at[1], y.index.at[1]))
    return NULL;
  Arena *a = t->arena;
  Expr *same = same_array(t, x.index.at[0], y.index.at[0], x.object);
  Expr *x_valid = pointer_is_valid(t, x), *y_valid = pointer_is_valid(t, y);
  return expr_select(a, x_valid, expr_and(a, y_valid, same), expr_not(a, y_valid));
}

Expr *translate_pointer_operator(Translator *t, Node *node) {
  Arena *a = t->arena;
  Ref x = translate_pointer(t, node->parts.at[0]), y = translate_pointer(t, node->parts.at[1]);
  if ((!x.object || !y.object) && (node->op == FT_OP_EQ || node->op == FT_OP_NE)) {
    Expr *valid = pointer_is_valid(t, x.object ? x : y);
    return node->op == FT_OP_NE ? valid : expr_not(a, valid);
  }
  bool may_be_apart = x.object != y.object || (x.object && x.object->kind == OBJECT_UNION &&
                                               !expr_equal(x.index.at[0], y.index.at[0]));
  Expr *equal = may_be_apart && (node->op == FT_OP_EQ || node->op == FT_OP_NE)
                    ? are_equal_in_union(t, node, x, y)
                    : NULL;
  if (equal)
    return node->op == FT_OP_EQ ? equal : expr_not(a, equal);
  if (t->guessed_wrong && (may_be_apart || !x.object))
    return expr_number(a, node->op == FT_OP_SUB ? FT_I64 : FT_BOOL, 0);
  int dimension = x.object && x.object == y.object ? ref_dimension(x) : -1;
  if (dimension < 0)
    refuse_node(t, node,
                "these pointers are not into one array; compare subscripts, or pass a flag");
  for (int i = 0; i < x.index.count; i++) {
    if (i == dimension || expr_equal(x.index.at[i], y.index.at[i]))
      continue;
    object_flatten(t, x.object);
    if (!t->guessed_wrong)
      refuse_node(t, node, "these pointers may be into different structs; compare subscripts");
  }
  Expr *left = x.index.at[dimension], *right = y.index.at[dimension];
  if (node->op != FT_OP_SUB)
    return expr_compare(a, node->op, left, right);
  require_element_type(t, node->parts.at[0], x);
  return expr_fold(a, FT_OP_DIV, EXPRS(expr_sub(a, left, right), ref_stride(t, node, x)));
}
