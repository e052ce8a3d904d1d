// Assignments, to scalars, pointers and structs.
#include "frontend/halves.h"

Operand translate_operand(Translator *t, Node *node) {
  if (ctype_is_pointer(node->type))
    return (Operand){.ref = translate_pointer(t, node)};
  if (node->type->kind == C_STRUCT)
    return (Operand){.ref = translate_lvalue(t, node)};
  return (Operand){translate_value(t, node)};
}

Operand operand_stabilize(Translator *t, Operand operand) {
  if (operand.value)
    return (Operand){stabilize(t, "value", operand.value)};
  return (Operand){.ref = ref_stabilize(t, "value", operand.ref)};
}

void operand_store(Translator *t, Node *where, Tag *tag, Ref target, Operand operand) {
  if (ref_type(target)->kind == C_POINTER)
    pointer_write(t, where, tag, target, operand.value ? (Ref){0} : operand.ref);
  else if (operand.value)
    ref_store(t, where, tag, target, operand.value);
  else
    emit_copy(t, where, tag, target, &operand.ref, NULL);
}

// In `a[k++]` the increment is bookkeeping, and disappears if `k` has a closed form.
static Tag *assignment_tag(Translator *t, Node *node, Ref target, bool is_used) {
  struct Tag *tag = node_tag(t, node);
  tag->hidden |= is_used && node->is_increment && target.object->is_tracked;
  return tag;
}

static Operand advance_pointer(Translator *t, Node *node, Ref variable, bool is_used) {
  Expr *count = translate_index(t, node->parts.at[1]);
  if (node->op == FT_OP_SUB)
    count = expr_fold(t->arena, FT_OP_NEG, EXPRS(count));
  Object *pointer = variable.object;
  Ref old = pointer_for_arithmetic(t, node->parts.at[0], pointer_read(t, node, variable));
  if (is_used && node->is_postfix)
    old = ref_stabilize(t, pointer->name, old);

  Ref moved = ref_offset(t, node, old, count);
  if (pointer->is_tracked && old.object && moved.object == pointer->state.target &&
      ref_dimension(old) >= 0) {
    Object *subscript = pointer->subscripts.at[ref_dimension(old)];
    Expr *distance = expr_mul(t->arena, count, ref_stride(t, node, old));
    Expr *current = expr_load(t->arena, subscript->var, (ExprList){0});
    scalar_write(t, node->labels.count ? node_tag(t, node) : helper_tag(t), subscript,
                 expr_add(t->arena, current, distance));
  } else {
    pointer_write(t, node, node_tag(t, node), variable, moved);
  }
  return (Operand){.ref = node->is_postfix ? old : pointer_read(t, node, variable)};
}

static Expr *compound_value(Translator *t, Node *node, Ref target, Expr *operand) {
  Object *outer = t->assigning;
  t->assigning = target.object;
  Expr *old = ref_load(t, node, target);
  t->assigning = outer;
  Field *field = node->parts.at[0]->field;
  if (field && field->is_bit_field && field->width < 32) // which C promotes to `int`
    old = expr_cast(t->arena, FT_I32, old);
  bool is_shift = node->op == FT_OP_SHL || node->op == FT_OP_SHR;
  Type type = is_shift ? type_promote(old->type) : type_common(old->type, operand->type);
  Arena *a = t->arena;
  ExprList args = EXPRS(expr_cast(a, type, old), expr_cast(a, type, operand));
  return t->unit->dialect.overflow_wraps ? arithmetic(t, node->op, args)
                                         : expr_op(a, node->op, args);
}

// Whether a store to `target` may change what `e` reads. Two arrays of the caller's may be one.
static bool may_be_overwritten(Translator *t, Expr *e, Object *target) {
  Object *source = e->kind == EXPR_LOAD ? map_get(&t->owners, e->var) : NULL;
  if (source == target)
    return true;
  if (source && !source->is_tracked && !target->is_tracked &&
      (source->kind == OBJECT_UNION || target->kind == OBJECT_UNION ||
       (source->kind != OBJECT_LOCAL && target->kind != OBJECT_LOCAL)))
    return true;
  EACH (arg, e->args)
    if (may_be_overwritten(t, arg, target))
      return true;
  return false;
}

// The value of an assignment is read back from its target, so that must stay where it is.
static Ref pin_target(Translator *t, Ref target) {
  EACH (subscript, target.index)
    if (may_be_overwritten(t, subscript, target.object))
      return ref_stabilize(t, target.object->name, target);
  return target;
}

static Operand assign_scalar(Translator *t, Node *node, Ref target, bool is_used) {
  Node *right = node->parts.at[1];
  Object *outer = t->assigning;
  bool may_reduce = !node->op && target.object->is_tracked && !right->has_effects;
  t->assigning = may_reduce ? target.object : NULL;
  Expr *value = translate_value(t, node->op ? unrounded(t, right) : right);
  t->assigning = NULL;

  if (is_used && !node->is_postfix)
    target = pin_target(t, target);
  Expr *old = is_used && node->is_postfix
                  ? stabilize(t, target.object->name, ref_load(t, node, target))
                  : NULL;
  if (node->op)
    value = compound_value(t, node, target, value);
  ref_store(t, node, assignment_tag(t, node, target, is_used), target, value);

  Operand result = {old};
  if (is_used && !old)
    result.value =
        value->kind == EXPR_CONST && !target.bit_field ? value : ref_load(t, node, target);
  t->assigning = outer;
  return result;
}

static Operand assign_complex(Translator *t, Node *node, Ref target, bool is_used) {
  if (node->is_postfix && is_used)
    refuse_node(t, node, "a kernel cannot use the old value of this complex number; copy it first");
  if (node->op)
    update_complex(t, node, target);
  else
    store_complex(t, node, node_tag(t, node), target, node->parts.at[1]);
  return node->type->kind == C_SCALAR ? (Operand){ref_load(t, node, target)}
                                      : (Operand){.ref = target};
}

Operand translate_assignment(Translator *t, Node *node, bool is_used) {
  Node *left = node->parts.at[0], *right = node->parts.at[1];
  require_supported_type(t, left, left->type);
  Ref target = translate_lvalue(t, left);
  if (left->has_effects && right->has_effects)
    target = ref_stabilize(t, target.object->name, target);
  if (ctype_is_complex(left->type) || ctype_is_complex(right->type))
    return assign_complex(t, node, ref_stabilize(t, target.object->name, target), is_used);
  if (left->type->kind == C_SCALAR)
    return assign_scalar(t, node, target, is_used);
  if (node->op)
    return advance_pointer(t, node, target, is_used);

  if (is_used)
    target = ref_stabilize(t, target.object->name, target);
  Operand value = {0};
  if (left->type->kind != C_POINTER || target.object->kind != OBJECT_LOCAL ||
      !translate_allocation(t, right, target.object, &value.ref))
    value = translate_operand(t, right);
  operand_store(t, node, node_tag(t, node), target, value);
  if (left->type->kind == C_STRUCT)
    return (Operand){.ref = target};
  return is_used && value.ref.object ? (Operand){.ref = pointer_read(t, node, target)} : value;
}
