// Scalar expressions.
#include "frontend/halves.h"

Node *translate_all_but_last(Translator *t, Node *node) {
  EACH (part, SLICE(node->parts, 0, node->parts.count - 1))
    translate_effect(t, part);
  return LAST(node->parts);
}

Expr *translate_condition(Translator *t, Node *node) {
  if (node->kind == NODE_STRING) // assert(n > 0 && "why")
    return expr_bool(t->arena, true);
  if (ctype_is_complex(node->type))
    return translate_from_complex(t, NULL, node);
  if (ctype_is_pointer(node->type))
    return pointer_is_valid(t, translate_pointer(t, node));
  return convert_value(t, FT_BOOL, translate_value(t, node));
}

Expr *translate_index(Translator *t, Node *node) {
  return widen_integer(t, translate_value(t, node));
}

static bool has_visible(StmtList list) {
  EACH (s, list)
    if (!s->tag->hidden || has_visible(s->body) || has_visible(s->orelse))
      return true;
  return false;
}

// `cond ? x : y`, where either arm may be a constant that is already known. If an arm needs
// statements, they go under an <If>.
static Expr *translate_choice(Translator *t, Node *node, Expr *cond, Node *arms[2], Expr *given) {
  Arena *a = t->arena;
  Nested paths[2];
  Expr *values[2];
  for (int i = 0; i < 2; i++) {
    nested_open(t, &paths[i], i ? expr_not(a, cond) : cond);
    values[i] = !arms[i] ? given
                : given  ? translate_condition(t, arms[i])
                         : convert_value(t, node_scalar(t, node), translate_value(t, arms[i]));
    nested_close(t, &paths[i]);
  }
  if (!paths[0].list.count && !paths[1].list.count) {
    if (given)
      return arms[0] ? expr_and(a, cond, values[0]) : expr_or(a, cond, values[1]);
    return choose_value(t, cond, values[0], values[1]);
  }

  Var *result = var_new(a, VAR_LOCAL, "chosen", values[0]->type, 0);
  for (int i = 0; i < 2; i++)
    PUSH(t->scratch, paths[i].list, stmt_store(a, helper_tag(t), result, (ExprList){0}, values[i]));
  struct Tag *tag = helper_tag(t);
  tag->hidden = !has_visible(paths[0].list) && !has_visible(paths[1].list);
  emit_stmt(t, stmt_var_def(a, helper_tag(t), result, (ExprList){0}));
  emit_stmt(t, stmt_if(a, tag, cond, paths[0].list, paths[1].list));
  states_join(t, cond, &paths[0], &paths[1]);
  map_put(t->scratch, &t->constants, result, result);
  return expr_load(a, result, (ExprList){0});
}

static Expr *translate_logic(Translator *t, Node *node) {
  Expr *first = translate_condition(t, node->parts.at[0]);
  if (node->op == FT_OP_NOT)
    return expr_not(t->arena, first);
  bool is_or = node->op == FT_OP_OR;
  Node *arms[2] = {0};
  arms[is_or] = node->parts.at[1];
  return translate_choice(t, node, first, arms, expr_bool(t->arena, is_or));
}

static Expr *translate_operator(Translator *t, Node *node) {
  Node *left = unrounded(t, node->parts.at[0]), *right = unrounded(t, LAST(node->parts));
  OpClass op_class = op_info(node->op)->op_class;
  if (op_class == CLASS_LOGIC)
    return translate_logic(t, node);
  if (ctype_is_pointer(left->type))
    return translate_pointer_operator(t, node);
  if (ctype_is_complex(left->type) || ctype_is_complex(right->type))
    return translate_from_complex(t, node, left);
  Expr *x = translate_value(t, left);
  if (node->parts.count == 1)
    return arithmetic(t, node->op, EXPRS(x));
  if (left->has_effects && right->has_effects)
    x = stabilize(t, "operand", x);
  Expr *y = expr_cast(t->arena, x->type, translate_value(t, right)); // only a shift's may differ
  if (op_class == CLASS_COMPARISON)
    return compare_values(t, node->op, x, y);
  return arithmetic(t, node->op, EXPRS(x, y));
}

static Expr *translate_sizeof(Translator *t, Node *node) {
  // In `p = malloc(n * sizeof *p)`, the pointer has a type but no target yet.
  Node *operand = node->parts.at[0];
  Node *name = operand->kind == NODE_DEREFERENCE ? operand->parts.at[0] : NULL;
  if (name && name->kind == NODE_NAME && name->decl->type->kind == C_POINTER &&
      !name->decl->is_static) {
    Expr *count = product_of(t, object_of_decl(t, name, name->decl)->target_shape);
    return expr_scale(t->arena, count, ctype_element(operand->type)->size);
  }
  Ref array = translate_lvalue(t, operand);
  return expr_scale(t->arena, product_of(t, array.shape), ref_type(array)->size);
}

static Expr *translate_any_type(Translator *t, Node *node) {
  switch (node->kind) {
  case NODE_CONSTANT: return expr_const(t->arena, node->type->scalar, node->value);
  case NODE_NAME:
  case NODE_DEREFERENCE:
  case NODE_MEMBER:
  case NODE_LITERAL: return ref_load(t, node, translate_lvalue(t, node));
  case NODE_OPERATOR: return translate_operator(t, node);
  case NODE_CAST:
    if (node->type->scalar == FT_BOOL)
      return translate_condition(t, node->parts.at[0]);
    if (ctype_is_pointer(node->parts.at[0]->type))
      return ref_address(t, node, translate_pointer(t, node->parts.at[0]));
    if (ctype_is_complex(node->parts.at[0]->type))
      return translate_from_complex(t, node, node->parts.at[0]);
    return translate_value(t, cast_operand(t, node));
  case NODE_CONDITIONAL:
    return translate_choice(t, node, translate_condition(t, node->parts.at[0]), node->parts.at + 1,
                            NULL);
  case NODE_ASSIGN: return translate_assignment(t, node, true).value;
  case NODE_CALL: return translate_call(t, node, true).value;
  case NODE_INDIRECT_CALL: return call_through_pointer(t, node, true).value;
  case NODE_SIZEOF: return translate_sizeof(t, node);
  case NODE_COMMA:
  case NODE_BLOCK: return translate_value(t, translate_all_but_last(t, node));
  default: refuse_node(t, node, "this has no value that a kernel can use");
  }
}

Expr *translate_value(Translator *t, Node *node) {
  Type type = node_scalar(t, node);
  return convert_value(t, type, translate_any_type(t, node));
}
