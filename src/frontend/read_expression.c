// Reads expressions from libclang.
#include "frontend/reader.h"
#include "support/text.h"

#include <string.h>

static const Op binary_operators[CXBinaryOperator_Comma + 1] = {
    [CXBinaryOperator_Add] = FT_OP_ADD,     [CXBinaryOperator_AddAssign] = FT_OP_ADD,
    [CXBinaryOperator_Sub] = FT_OP_SUB,     [CXBinaryOperator_SubAssign] = FT_OP_SUB,
    [CXBinaryOperator_Mul] = FT_OP_MUL,     [CXBinaryOperator_MulAssign] = FT_OP_MUL,
    [CXBinaryOperator_Div] = FT_OP_DIV,     [CXBinaryOperator_DivAssign] = FT_OP_DIV,
    [CXBinaryOperator_Rem] = FT_OP_REM,     [CXBinaryOperator_RemAssign] = FT_OP_REM,
    [CXBinaryOperator_Shl] = FT_OP_SHL,     [CXBinaryOperator_ShlAssign] = FT_OP_SHL,
    [CXBinaryOperator_Shr] = FT_OP_SHR,     [CXBinaryOperator_ShrAssign] = FT_OP_SHR,
    [CXBinaryOperator_And] = FT_OP_BIT_AND, [CXBinaryOperator_AndAssign] = FT_OP_BIT_AND,
    [CXBinaryOperator_Or] = FT_OP_BIT_OR,   [CXBinaryOperator_OrAssign] = FT_OP_BIT_OR,
    [CXBinaryOperator_Xor] = FT_OP_BIT_XOR, [CXBinaryOperator_XorAssign] = FT_OP_BIT_XOR,
    [CXBinaryOperator_LT] = FT_OP_LT,       [CXBinaryOperator_LE] = FT_OP_LE,
    [CXBinaryOperator_GT] = FT_OP_GT,       [CXBinaryOperator_GE] = FT_OP_GE,
    [CXBinaryOperator_EQ] = FT_OP_EQ,       [CXBinaryOperator_NE] = FT_OP_NE,
    [CXBinaryOperator_LAnd] = FT_OP_AND,    [CXBinaryOperator_LOr] = FT_OP_OR,
};

static Node *unknown_expression(Reader *r, CXCursor cursor) {
  return node_unsupported(r, cursor,
                          "this expression is not in the kernel language; write it with C's own "
                          "operators, or move it to an outside function");
}

// Null unless clang can compute it.
static Node *read_constant(Reader *r, CXCursor cursor) {
  Node *node = node_new(r, NODE_CONSTANT, cursor);
  CXEvalResult result = clang_Cursor_Evaluate(cursor);
  if (!result)
    return NULL;
  CXEvalResultKind kind = clang_EvalResult_getKind(result);
  if (kind == CXEval_Float)
    node->value.f = clang_EvalResult_getAsDouble(result);
  else if (kind == CXEval_Int)
    node->value.i = clang_EvalResult_getAsLongLong(result);
  clang_EvalResult_dispose(result);
  return kind == CXEval_Float || kind == CXEval_Int ? node : NULL;
}

static Node *require_constant(Reader *r, CXCursor cursor) {
  Node *node = read_constant(r, cursor);
  return node ? node : unknown_expression(r, cursor);
}

static Node *with_function(Reader *r, Node *node, CXCursor declaration) {
  Function *f = read_function(r, declaration);
  if (f->is_defined && !f->body)
    return node_unsupported(
        r, node->cursor,
        format(r->unit->arena,
               "this call of `%s` is recursion, which is not in the kernel language; write a loop",
               f->name));
  node->function = f;
  node->has_outside_call |= f->is_defined ? f->body->has_outside_call : !f->builtin;
  return node;
}

static Node *read_name(Reader *r, CXCursor cursor) {
  CXCursor declaration = clang_getCursorReferenced(cursor);
  if (declaration.kind == CXCursor_EnumConstantDecl)
    return require_constant(r, cursor);
  if (declaration.kind == CXCursor_FunctionDecl)
    return with_function(r, node_new(r, NODE_FUNCTION, cursor), declaration);
  Node *node = node_new(r, NODE_NAME, cursor);
  node->decl = use_variable(r, read_decl(r, declaration));
  return node;
}

static Node *dereference(Reader *r, CXCursor cursor, Node *pointer) {
  if (pointer->type->kind == C_FUNCTION ||
      (ctype_is_pointer(pointer->type) && pointer->type->target->kind == C_FUNCTION))
    return pointer;
  Node *node = node_add(r, node_new(r, NODE_DEREFERENCE, cursor), pointer);
  node->type = ctype_is_pointer(pointer->type) ? pointer->type->target : node->type;
  return node;
}

static Node *read_subscript(Reader *r, CXCursor cursor) {
  Node *sum = node_with_children(r, NODE_OPERATOR, cursor);
  sum->op = FT_OP_ADD;
  sum->type = sum->parts.at[ctype_is_pointer(sum->parts.at[1]->type)]->type;
  return dereference(r, cursor, sum);
}

// The variable that a chain of members starts from; null if it starts from anything else.
static Decl *variable_of(Node *node) {
  while (node->kind == NODE_MEMBER)
    node = node->parts.at[0];
  return node->kind == NODE_NAME ? node->decl : NULL;
}

static Node *member_of(Reader *r, CXCursor cursor, Node *whole, Field *field) {
  Node *node = node_add(r, node_new(r, NODE_MEMBER, cursor), whole);
  node->field = field;
  node->type = field->type;
  if (field->type->kind == C_ARRAY && variable_of(whole))
    variable_of(whole)->is_address_taken = true;
  return node;
}

// It may lie inside members that have no name. Null if it does not lie in `whole`.
static Node *find_member(Reader *r, CXCursor cursor, Node *whole, const void *identity) {
  EACH (field, whole->type->record->fields) {
    if (field->identity == identity)
      return member_of(r, cursor, whole, field);
    Node *inner = !*field->name && field->type->kind == C_STRUCT
                      ? find_member(r, cursor, member_of(r, cursor, whole, field), identity)
                      : NULL;
    if (inner)
      return inner;
  }
  return NULL;
}

static Node *read_member(Reader *r, CXCursor cursor) {
  Node *whole = read_node(r, cursor_children(r->unit, cursor).at[0]);
  if (ctype_is_pointer(whole->type))
    whole = dereference(r, cursor, whole);
  Node *member =
      whole->type->kind == C_STRUCT
          ? find_member(r, cursor, whole, cursor_identity(clang_getCursorReferenced(cursor)))
          : NULL;
  if (!member)
    return unknown_expression(r, cursor);
  member->type = ctype_of(r->unit, clang_getCursorType(cursor));
  return member;
}

static Node *complex_part(Reader *r, CXCursor cursor, Node *whole, int part) {
  if (!ctype_is_complex(whole->type))
    return unknown_expression(r, cursor);
  return member_of(r, cursor, whole, whole->type->record->fields.at[part]);
}

static Node *as_assignment(Node *node, Op op) {
  node->kind = NODE_ASSIGN;
  node->op = op;
  node->has_effects = true;
  if (variable_of(node->parts.at[0]))
    variable_of(node->parts.at[0])->is_assigned = true;
  return node;
}

static Node *as_increment(Reader *r, Node *node, Op op, bool is_postfix) {
  static CType int_type = {C_SCALAR, FT_I32};
  node->is_increment = true;
  node->is_postfix = is_postfix;
  node_add(r, node,
           MAKE(r->unit->arena, Node, NODE_CONSTANT, &int_type, node->cursor, .value.i = 1));
  return as_assignment(node, op);
}

static Node *as_pointer(Node *function, CType *type) {
  function->type = type;
  return function;
}

static Node *read_unary(Reader *r, CXCursor cursor) {
  Node *node = node_with_children(r, NODE_OPERATOR, cursor), *operand = node->parts.at[0];
  switch (clang_getCursorUnaryOperatorKind(cursor)) {
  case CXUnaryOperator_PostInc: return as_increment(r, node, FT_OP_ADD, true);
  case CXUnaryOperator_PostDec: return as_increment(r, node, FT_OP_SUB, true);
  case CXUnaryOperator_PreInc: return as_increment(r, node, FT_OP_ADD, false);
  case CXUnaryOperator_PreDec: return as_increment(r, node, FT_OP_SUB, false);
  case CXUnaryOperator_Deref: return dereference(r, cursor, operand);
  case CXUnaryOperator_Plus:
  case CXUnaryOperator_Extension: return operand;
  case CXUnaryOperator_Minus: node->op = FT_OP_NEG; return node;
  case CXUnaryOperator_Not: node->op = FT_OP_BIT_NOT; return node;
  case CXUnaryOperator_LNot: node->op = FT_OP_NOT; return node;
  case CXUnaryOperator_AddrOf:
    node->kind = NODE_ADDRESS;
    if (variable_of(operand))
      variable_of(operand)->is_address_taken = true;
    return operand->kind == NODE_FUNCTION ? as_pointer(operand, node->type) : node;
  case CXUnaryOperator_Real: return complex_part(r, cursor, operand, 0);
  case CXUnaryOperator_Imag: return complex_part(r, cursor, operand, 1);
  default: return unknown_expression(r, cursor);
  }
}

static Node *read_binary(Reader *r, CXCursor cursor) {
  enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(cursor);
  Node *node = node_with_children(r, NODE_OPERATOR, cursor);
  node->op = binary_operators[kind];
  if (kind == CXBinaryOperator_Comma)
    node->kind = NODE_COMMA;
  else if (kind >= CXBinaryOperator_Assign)
    as_assignment(node, node->op);
  return node;
}

static Node *read_cast(Reader *r, CXCursor cursor, CursorList children) {
  Node *node = node_new(r, NODE_CAST, cursor), *operand = read_node(r, LAST(children));
  // <float.h> writes its limits as long doubles, cast to their type.
  if (operand->type->clang.kind == CXType_LongDouble && node->type->kind == C_SCALAR &&
      !operand->has_effects) {
    Node *constant = read_constant(r, cursor);
    if (constant)
      return constant;
  }
  if (operand->kind == NODE_FUNCTION && ctype_is_pointer(node->type))
    return as_pointer(operand, node->type);
  bool is_implicit = cursor.kind == CXCursor_UnexposedExpr;
  if (ctype_is_pointer(node->type) ? is_implicit && ctype_is_pointer(operand->type)
                                   : ctype_same(node->type, operand->type) &&
                                         (is_implicit || !type_is_half(node->type->scalar)))
    return operand;
  node_add(r, node, operand);
  EACH (child, SLICE(children, 0, children.count - 1))
    if (clang_isExpression(child.kind) && ctype_is_pointer(node->type))
      node_add(r, node, read_node(r, child));
  return node;
}

// An implicit conversion, a designated initialiser, or something rare such as offsetof.
static Node *read_unexposed(Reader *r, CXCursor cursor) {
  CursorList children = cursor_children(r->unit, cursor);
  if (children.count == 1 && clang_isExpression(children.at[0].kind))
    return read_cast(r, cursor, children);
  if (children.count < 2 || clang_getCursorType(cursor).kind != CXType_Void)
    return require_constant(r, cursor);
  Node *node = node_new(r, NODE_DESIGNATED, cursor);
  EACH (child, children) {
    bool is_field = child.kind == CXCursor_MemberRef;
    Node *part = is_field ? node_new(r, NODE_FIELD, child) : read_node(r, child);
    if (is_field)
      part->cursor = clang_getCursorReferenced(child);
    node_add(r, node, part);
  }
  return node;
}

// libclang does not say which association was chosen, but the type of the result usually does.
static CXCursor chosen_association(Reader *r, CXCursor cursor) {
  CursorList children = cursor_children(r->unit, cursor);
  CXType type = clang_getCanonicalType(clang_getCursorType(cursor));
  CXCursor chosen = clang_getNullCursor();
  EACH (child, SLICE(children, 1, children.count)) {
    if (!clang_isExpression(child.kind) ||
        !clang_equalTypes(type, clang_getCanonicalType(clang_getCursorType(child))))
      continue;
    if (!clang_Cursor_isNull(chosen) &&
        (child.kind != CXCursor_DeclRefExpr || chosen.kind != CXCursor_DeclRefExpr ||
         !clang_equalCursors(clang_getCursorReferenced(child), clang_getCursorReferenced(chosen))))
      return clang_getNullCursor();
    chosen = child;
  }
  return chosen;
}

static Node *read_generic(Reader *r, CXCursor cursor) {
  CXCursor chosen = chosen_association(r, cursor);
  if (!clang_Cursor_isNull(chosen))
    return read_node(r, chosen);
  return node_unsupported(r, cursor,
                          "several choices of this _Generic have one type; write out the one that "
                          "is meant");
}

static CXCursor callee_of(Reader *r, CXCursor cursor) {
  while (cursor.kind == CXCursor_UnexposedExpr || cursor.kind == CXCursor_ParenExpr ||
         cursor.kind == CXCursor_GenericSelectionExpr)
    cursor = cursor.kind == CXCursor_GenericSelectionExpr ? chosen_association(r, cursor)
                                                          : LAST(cursor_children(r->unit, cursor));
  return cursor.kind == CXCursor_DeclRefExpr ? clang_getCursorReferenced(cursor) : cursor;
}

static bool is_named(Function *f, const char *stem) {
  const char *name =
      f->symbol +
      (strncmp(f->symbol, "__builtin_", strlen("__builtin_")) ? 0 : strlen("__builtin_"));
  size_t length = strlen(stem);
  return !f->is_defined && !strncmp(name, stem, length) &&
         (!name[length] || !strcmp(name + length, "f"));
}

// The functions of <complex.h> that are only spellings of operators. Else the call itself.
static Node *as_complex_operator(Reader *r, Node *call) {
  Function *f = call->function;
  if (is_named(f, "complex") && ctype_is_complex(call->type))
    call->kind = NODE_COMPLEX;
  if (call->parts.count != 1 || !ctype_is_complex(call->parts.at[0]->type))
    return call;
  if (is_named(f, "creal") || is_named(f, "cimag"))
    return complex_part(r, call->cursor, call->parts.at[0], is_named(f, "cimag"));
  if (is_named(f, "conj")) {
    call->kind = NODE_OPERATOR;
    call->op = FT_OP_BIT_NOT;
  }
  return call;
}

static Node *read_call(Reader *r, CXCursor cursor) {
  CursorList children = cursor_children(r->unit, cursor);
  CXCursor callee = callee_of(r, children.at[0]);
  if (callee.kind != CXCursor_FunctionDecl) {
    Node *node = node_with_children(r, NODE_INDIRECT_CALL, cursor);
    node->has_effects = node->has_outside_call = true;
    return node;
  }
  Node *node = with_function(r, node_new(r, NODE_CALL, cursor), callee);
  Function *f = node->function;
  EACH (argument, SLICE(children, 1, f ? children.count : 1))
    node_add(r, node, read_node(r, argument));
  if (!f || (node = as_complex_operator(r, node))->kind != NODE_CALL)
    return node;
  // Such as INFINITY. Clang gives a value even if that drops a side effect.
  if (!f->builtin && !strncmp(f->name, "__builtin_", strlen("__builtin_")))
    return node->has_effects ? unknown_expression(r, cursor) : require_constant(r, cursor);
  node->has_effects |= f->builtin == BUILTIN_NONE || f->builtin >= BUILTIN_ASSERT;
  return node;
}

// Libclang spells the whole string as one literal, with simple escapes and three octal digits.
static Node *read_string(Reader *r, CXCursor cursor) {
  static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
  Node *node = node_new(r, NODE_STRING, cursor);
  if (node->type->kind != C_ARRAY || node->type->target->size != 1)
    return node_unsupported(
        r, cursor, "wide strings are not in the kernel language; list the characters in braces");
  const char *at = strchr(unit_string(r->unit, clang_getCursorSpelling(cursor)), '"') + 1;
  char *bytes = NEW_ARRAY(r->unit->lasting, char, strlen(at) + node->type->size);
  node->name = bytes;
  for (; at[1]; at++) {
    bool is_escape = *at == '\\';
    at += is_escape;
    if (is_escape && *at >= '0' && *at <= '7') {
      *bytes++ = (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0'));
      at += 2;
    } else {
      *bytes++ = is_escape && strchr(letters, *at) ? meanings[strchr(letters, *at) - letters] : *at;
    }
  }
  return node;
}

static Node *read_imaginary(Reader *r, CXCursor cursor) {
  Node *node = node_add(r, node_new(r, NODE_COMPLEX, cursor), NULL);
  return node_add(r, node, read_node(r, cursor_children(r->unit, cursor).at[0]));
}

static Node *read_sizeof(Reader *r, CXCursor cursor) {
  Node *node = read_constant(r, cursor);
  if (node)
    return node;
  node = node_new(r, NODE_SIZEOF, cursor);
  Node *operand = read_node(r, LAST(cursor_children(r->unit, cursor)));
  if (operand->type->kind == C_ARRAY)
    return node_add(r, node, operand);
  return node_unsupported(r, cursor,
                          "this is the size of a variable-length type; write its extents times "
                          "the size of an element");
}

static Node *read_statement_expression(Reader *r, CXCursor cursor) {
  Node *block = read_node(r, cursor_children(r->unit, cursor).at[0]);
  if (block->has_break || block->has_continue || block->has_return)
    return node_unsupported(
        r, cursor, "this jumps out of an expression; make the jump a statement of its own");
  block->type = ctype_of(r->unit, clang_getCursorType(cursor));
  return block;
}

Node *read_expression(Reader *r, CXCursor cursor) {
  switch (cursor.kind) {
  case CXCursor_IntegerLiteral:
  case CXCursor_FloatingLiteral:
  case CXCursor_CharacterLiteral: return require_constant(r, cursor);
  case CXCursor_DeclRefExpr: return read_name(r, cursor);
  case CXCursor_ParenExpr: return read_node(r, cursor_children(r->unit, cursor).at[0]);
  case CXCursor_ArraySubscriptExpr: return read_subscript(r, cursor);
  case CXCursor_MemberRefExpr: return read_member(r, cursor);
  case CXCursor_UnaryOperator: return read_unary(r, cursor);
  case CXCursor_BinaryOperator:
  case CXCursor_CompoundAssignOperator: return read_binary(r, cursor);
  case CXCursor_ConditionalOperator:
    return node_as_assertion(node_with_children(r, NODE_CONDITIONAL, cursor));
  case CXCursor_CStyleCastExpr: return read_cast(r, cursor, cursor_children(r->unit, cursor));
  case CXCursor_UnexposedExpr: return read_unexposed(r, cursor);
  case CXCursor_GenericSelectionExpr: return read_generic(r, cursor);
  case CXCursor_CallExpr: return read_call(r, cursor);
  case CXCursor_UnaryExpr: return read_sizeof(r, cursor);
  case CXCursor_StmtExpr: return read_statement_expression(r, cursor);
  case CXCursor_InitListExpr: return node_with_children(r, NODE_LIST, cursor);
  case CXCursor_CompoundLiteralExpr:
    return node_add(r, node_new(r, NODE_LITERAL, cursor),
                    read_node(r, LAST(cursor_children(r->unit, cursor))));
  case CXCursor_StringLiteral: return read_string(r, cursor);
  case CXCursor_ImaginaryLiteral: return read_imaginary(r, cursor);
  default: return unknown_expression(r, cursor);
  }
}
