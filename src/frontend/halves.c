// Arithmetic on 16-bit floats, as C11 and GCC have it where FLT_EVAL_METHOD is 0: it is done in
// float, and only an assignment, a cast to the type, an argument or a `return` rounds the result.
#include "frontend/halves.h"

static bool is_half(Node *node) {
  return node->type->kind == C_SCALAR && type_is_half(node->type->scalar);
}

static bool is_implicit_cast(Node *node) {
  return node->kind == NODE_CAST && node->cursor.kind == CXCursor_UnexposedExpr;
}

// The same expression with the type float. The cursors stay, so messages have their places.
Node *unrounded(Translator *t, Node *node) {
  static CType single = {C_SCALAR, .scalar = FT_F32, .size = 4, .alignment = 4};
  if (!is_half(node))
    return node;
  Node *wide = arena_copy(t->scratch, node, 1, sizeof *node);
  wide->type = &single;
  if (node->kind != NODE_OPERATOR && node->kind != NODE_CONDITIONAL && !is_implicit_cast(node)) {
    wide->kind = NODE_CAST;
    wide->parts = (NodeList){0};
    PUSH(t->scratch, wide->parts, node);
  } else if (node->kind == NODE_CONDITIONAL) {
    wide->parts = LIST_COPY(t->scratch, node->parts);
    for (int i = 1; i < wide->parts.count; i++)
      wide->parts.at[i] = unrounded(t, node->parts.at[i]);
  }
  return wide;
}

Node *cast_operand(Translator *t, Node *cast) {
  Node *operand = cast->parts.at[0];
  bool computes = operand->kind == NODE_OPERATOR || operand->kind == NODE_CONDITIONAL;
  return computes ? unrounded(t, operand) : operand;
}
