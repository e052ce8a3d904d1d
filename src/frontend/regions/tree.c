// Reads a function from libclang into phrases, and answers small questions about those.
#include "frontend/regions/tree.h"

#include <string.h>

static int location_offset(CXSourceLocation location) {
  unsigned offset;
  clang_getFileLocation(location, NULL, NULL, NULL, &offset);
  return (int)offset;
}

Stretch cursor_stretch(CXCursor cursor) {
  CXSourceRange range = clang_getCursorExtent(cursor);
  return (Stretch){location_offset(clang_getRangeStart(range)),
                   location_offset(clang_getRangeEnd(range))};
}

int cursor_offset(CXCursor cursor) {
  return location_offset(clang_getCursorLocation(cursor));
}

const char *cursor_word(ft_unit *u, CXCursor cursor) {
  return stretch_text(u->arena, u->text, token_at(u->text, cursor_offset(cursor)));
}

static bool declares_variable(CXCursor cursor) {
  return cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl;
}

static Variable *variable_of(ft_unit *u, CXCursor declaration) {
  Variable *v = map_get(&u->variables, cursor_identity(declaration));
  if (v)
    return v;
  v = MAKE(u->arena, Variable, cursor_word(u, declaration), declaration,
           clang_getCanonicalType(clang_getCursorType(declaration)),
           cursor_offset(clang_getCanonicalCursor(declaration)),
           .is_parameter = declaration.kind == CXCursor_ParmDecl,
           .is_static = clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1);
  map_put(u->arena, &u->variables, cursor_identity(declaration), v);
  return v;
}

static void note_variable(ft_unit *u, Definition *d, Phrase *p) {
  CXCursor declaration =
      p->kind == CXCursor_DeclRefExpr ? clang_getCursorReferenced(p->cursor) : p->cursor;
  if (!declares_variable(declaration))
    return;
  Variable *v = p->variable = variable_of(u, declaration);
  map_put(u->arena, &d->seen, u->text + cursor_offset(p->cursor), p);
  if (p->kind == CXCursor_DeclRefExpr || clang_getCursorLinkage(declaration) > CXLinkage_NoLinkage)
    return;
  v->owner = d;
  v->declaration = p;
  PUSH(u->arena, d->variables, v);
}

static Phrase *read_phrase(ft_unit *u, Definition *d, CXCursor cursor, Phrase *parent) {
  Phrase *p =
      MAKE(u->arena, Phrase, cursor.kind, cursor,
           clang_getCanonicalType(clang_getCursorType(cursor)), cursor_stretch(cursor), parent);
  note_variable(u, d, p);
  EACH (child, cursor_children(&u->clang, cursor))
    PUSH(u->arena, p->parts, read_phrase(u, d, child, p));
  // What is around `p` is not complete yet, so nothing here may look past it.
  Phrase *target = p->parts.count && bare(p) == p ? bare(p->parts.at[0]) : NULL;
  if (target && named_variable(target) && writer_of(target) == p)
    PUSH(u->arena, target->variable->writes, p);
  if (p->kind == CXCursor_CallExpr)
    PUSH(u->arena, d->calls, p);
  d->has_goto |= p->kind == CXCursor_LabelRef;
  return p;
}

Phrase *definition_tree(ft_unit *u, Definition *d) {
  if (!d->tree) {
    Phrase *tree = read_phrase(u, d, d->cursor, NULL);
    d->body = tree->parts.count ? LAST(tree->parts) : tree;
    d->has_errors |= d->body->kind != CXCursor_CompoundStmt;
    d->mentions = count_mentions(u->arena, u->text, d->body->at);
    d->tree = tree;
  }
  return d->tree;
}

bool definition_mentions(ft_unit *u, Definition *d, const char *word) {
  return memmem(u->text + d->at.begin, d->at.end - d->at.begin, word, strlen(word));
}

CXCursor callee_cursor(Phrase *call) {
  Phrase *name = call->parts.count ? bare(call->parts.at[0]) : call;
  CXCursor callee = clang_getCursorReferenced(name->cursor);
  bool is_direct = name->kind == CXCursor_DeclRefExpr && callee.kind == CXCursor_FunctionDecl;
  return is_direct ? callee : clang_getNullCursor();
}

Definition *callee_definition(ft_unit *u, Phrase *call) {
  CXCursor callee = callee_cursor(call);
  return clang_Cursor_isNull(callee)
             ? NULL
             : map_get(&u->definitions_by_identity, cursor_identity(callee));
}

// ---- Statements ----

bool is_loop(const Phrase *p) {
  return p->kind == CXCursor_ForStmt || p->kind == CXCursor_WhileStmt || p->kind == CXCursor_DoStmt;
}

Clauses loop_clauses(ft_unit *u, Phrase *loop) {
  if (loop->kind != CXCursor_ForStmt) {
    bool tests_after = loop->kind == CXCursor_DoStmt;
    return (Clauses){.condition = loop->parts.at[tests_after],
                     .body = loop->parts.at[!tests_after]};
  }
  int header = token_at(u->text, token_at(u->text, loop->at.begin).end).end;
  int first = find_outside_brackets(u->text, header, ';');
  int second = find_outside_brackets(u->text, first + 1, ';');
  Clauses c = {.body = LAST(loop->parts)};
  EACH (part, SLICE(loop->parts, 0, loop->parts.count - 1))
    *(part->at.begin < first ? &c.init : part->at.begin < second ? &c.condition : &c.step) = part;
  return c;
}

Variable *loop_iterator(Clauses clauses, Phrase **start) {
  Phrase *init = clauses.init;
  while (init && binary_kind(init) == CXBinaryOperator_Comma)
    init = init->parts.at[0];
  if (init && init->kind == CXCursor_DeclStmt && init->parts.count &&
      (*start = initializer_of(init->parts.at[0])))
    return init->parts.at[0]->variable;
  if (!init || binary_kind(init) != CXBinaryOperator_Assign)
    return NULL;
  *start = init->parts.at[1];
  return named_variable(init->parts.at[0]);
}

int statement_end(ft_unit *u, Phrase *s) {
  switch (s->kind) {
  case CXCursor_CompoundStmt:
  case CXCursor_NullStmt:
  case CXCursor_DeclStmt: return s->at.end;
  case CXCursor_ForStmt:
  case CXCursor_WhileStmt:
  case CXCursor_IfStmt:
  case CXCursor_SwitchStmt:
  case CXCursor_LabelStmt:
  case CXCursor_CaseStmt:
  case CXCursor_DefaultStmt: return statement_end(u, LAST(s->parts));
  default: break;
  }
  Stretch next = token_at(u->text, s->at.end);
  return token_is(u->text, next, ";") ? next.end : s->at.end;
}

// ---- Expressions ----

static bool is_transparent(const Phrase *p) {
  return p->parts.count == 1 &&
         (p->kind == CXCursor_ParenExpr || unary_kind(p) == CXUnaryOperator_Extension ||
          (p->kind == CXCursor_UnexposedExpr && p->at.begin == p->parts.at[0]->at.begin));
}

Phrase *bare(Phrase *p) {
  while (is_transparent(p))
    p = p->parts.at[0];
  return p;
}

Phrase *user_of(Phrase *p) {
  do
    p = p->parent;
  while (is_transparent(p));
  return p;
}

Variable *named_variable(Phrase *p) {
  p = bare(p);
  return p->kind == CXCursor_DeclRefExpr ? p->variable : NULL;
}

Phrase *initializer_of(Phrase *declaration) {
  return declaration->kind == CXCursor_VarDecl && declaration->parts.count &&
                 !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(declaration->cursor))
             ? LAST(declaration->parts)
             : NULL;
}

enum CXBinaryOperatorKind binary_kind(const Phrase *p) {
  return p->kind == CXCursor_BinaryOperator || p->kind == CXCursor_CompoundAssignOperator
             ? clang_getCursorBinaryOperatorKind(p->cursor)
             : CXBinaryOperator_Invalid;
}

enum CXUnaryOperatorKind unary_kind(const Phrase *p) {
  return p->kind == CXCursor_UnaryOperator ? clang_getCursorUnaryOperatorKind(p->cursor)
                                           : CXUnaryOperator_Invalid;
}

Phrase *writer_of(Phrase *p) {
  Phrase *user = user_of(p);
  enum CXBinaryOperatorKind binary = binary_kind(user);
  enum CXUnaryOperatorKind unary = unary_kind(user);
  bool writes = (binary >= CXBinaryOperator_Assign && binary < CXBinaryOperator_Comma) ||
                (unary >= CXUnaryOperator_PostInc && unary <= CXUnaryOperator_PreDec);
  return writes && bare(user->parts.at[0]) == bare(p) ? user : NULL;
}

bool is_array_type(CXType type) {
  return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
         type.kind == CXType_VariableArray;
}

bool is_integer_type(CXType type) {
  bool is_plain = type.kind >= CXType_Bool && type.kind <= CXType_LongLong;
  return (is_plain && type.kind != CXType_UInt128) || type.kind == CXType_Enum;
}

bool is_float_type(CXType type) {
  return type.kind == CXType_Float || type.kind == CXType_Double;
}
