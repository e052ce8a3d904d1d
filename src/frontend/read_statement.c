// Reads functions, declarations and statements from libclang.
#include "ast/stmt.h"
#include "frontend/reader.h"
#include "support/number.h"

#include <string.h>

enum { MAX_INLINED_NODES = 20 * MAX_STMTS };

Node *node_new(Reader *r, NodeKind kind, CXCursor cursor) {
  CType *type = ctype_of(r->unit, clang_getCursorType(cursor));
  r->unit->dialect.types_may_overlap |= type_may_alias(r->unit, clang_getCursorType(cursor));
  r->unit->uses_plain_char |=
      type->clang.kind == CXType_Char_S || type->clang.kind == CXType_Char_U;
  Node *node =
      MAKE(r->unit->arena, Node, kind, type, cursor, .has_break = kind == NODE_BREAK,
           .has_continue = kind == NODE_CONTINUE,
           .has_effects = kind == NODE_ASSIGN || kind == NODE_BLOCK || kind == NODE_LITERAL);
  if (kind == NODE_RETURN)
    node_add_exit(r, node, "");
  return node;
}

Node *node_add(Reader *r, Node *node, Node *part) {
  PUSH(r->unit->arena, node->parts, part);
  if (part) {
    node->has_effects |= part->has_effects;
    EACH (label, part->exits)
      node_add_exit(r, node, label);
    node->has_outside_call |= part->has_outside_call;
    node->has_unsupported |= part->has_unsupported;
    node->has_break |= part->has_break && node->kind != NODE_LOOP && node->kind != NODE_SWITCH;
    node->has_continue |= part->has_continue && node->kind != NODE_LOOP;
  }
  return node;
}

Node *node_with_children(Reader *r, NodeKind kind, CXCursor cursor) {
  Node *node = node_new(r, kind, cursor);
  EACH (child, cursor_children(r->unit, cursor))
    node_add(r, node, read_node(r, child));
  return node;
}

Node *node_unsupported(Reader *r, CXCursor cursor, const char *reason) {
  Node *node = node_new(r, NODE_UNSUPPORTED, cursor);
  node->name = reason;
  node->has_unsupported = true;
  return node;
}

Node *node_as_assertion(Node *node) {
  Node *failure = node->parts.count == 3 ? node->parts.at[2] : NULL;
  if (failure && failure->kind == NODE_CALL && !strcmp(failure->function->name, "__assert_fail") &&
      (node->parts.at[1]->kind == NODE_BLOCK ? !node->parts.at[1]->parts.count
                                             : !node->parts.at[1]->has_effects)) {
    node->kind = NODE_ASSERT;
    node->parts.count = 1;
  }
  return node;
}

Decl *read_decl(Reader *r, CXCursor declaration) {
  Unit *u = r->unit;
  Decl *decl = map_get(&u->decls, cursor_identity(declaration));
  if (decl)
    return decl;
  CXCursor definition = clang_getCursorDefinition(declaration);
  if (!clang_Cursor_isNull(definition))
    declaration = definition;
  decl = MAKE(u->arena, Decl, unit_string(u, clang_getCursorSpelling(declaration)),
              ctype_of(u, clang_getCursorType(declaration)), declaration,
              .is_static = clang_Cursor_hasVarDeclGlobalStorage(declaration) == 1);
  map_put(u->arena, &u->decls, cursor_identity(declaration), decl);

  if (is_overaligned(u, declaration))
    u->overaligned = decl->name;

  CursorList children = cursor_children(u, declaration);
  bool is_initialized = !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(declaration));
  EACH (child, SLICE(children, 0, children.count - is_initialized))
    if (clang_isExpression(child.kind) && ctype_is_pointer(decl->type))
      PUSH(u->arena, decl->extents, read_node(r, child));
  if (is_initialized)
    decl->initializer = read_node(r, LAST(children));
  return decl;
}

static bool has_variable_extent(CType *type) {
  return ctype_is_pointer(type) &&
         (type->length == LENGTH_VARIABLE || has_variable_extent(type->target));
}

Node *node_declaring(Reader *r, Decl *decl) {
  Node *node = node_new(r, NODE_DECLARE, decl->cursor);
  node->decl = decl;
  note_declared(r, decl);
  EACH (extent, decl->extents)
    node_add(r, node, extent);
  return node_add(r, node, decl->initializer);
}

static Node *read_declarations(Reader *r, CXCursor cursor) {
  Node *group = node_new(r, NODE_COMMA, cursor);
  EACH (child, cursor_children(r->unit, cursor)) {
    // The extents of a variable-length type are evaluated where it is named.
    if (child.kind == CXCursor_TypedefDecl &&
        has_variable_extent(ctype_of(r->unit, clang_getCursorType(child))))
      EACH (part, cursor_children(r->unit, child))
        if (clang_isExpression(part.kind))
          node_add(r, group, read_node(r, part));
    if (child.kind != CXCursor_VarDecl)
      continue;
    if (cursor_has_attribute(r->unit, child, "cleanup"))
      return node_unsupported(
          r, child,
          "the attribute `cleanup` is not in the kernel language; make the call yourself");
    node_add(r, group, node_declaring(r, read_decl(r, child)));
  }
  return group;
}

static Node *read_loop(Reader *r, CXCursor cursor) {
  CursorList children = cursor_children(r->unit, cursor);
  Node *loop = node_new(r, NODE_LOOP, cursor);
  loop->is_for = cursor.kind == CXCursor_ForStmt;
  loop->tests_after = cursor.kind == CXCursor_DoStmt;
  loop->wants_threads = loop->is_for && pragma_has(openmp_pragma_over(r->unit, cursor).all, "for");

  bool present[3] = {children.count == 4, true, children.count == 4};
  if (loop->is_for && children.count < 4)
    find_for_clauses(r->unit, cursor, present);
  if (present[0] + present[1] + present[2] + 1 != children.count)
    return node_unsupported(r, cursor,
                            "a macro hides which clauses this `for` has; write its header out");
  Node *body = loop->tests_after ? read_node(r, children.at[0]) : NULL;
  for (int clause = 0, next = loop->tests_after; clause < 3; clause++)
    node_add(r, loop, present[clause] ? read_node(r, children.at[next++]) : NULL);
  return node_add(r, loop, body ? body : read_node(r, LAST(children)));
}

static void add_label(Reader *r, Node *node, const char *label) {
  StringList labels = {0};
  PUSH(r->unit->lasting, labels, label);
  APPEND(r->unit->lasting, labels, node->labels);
  node->labels = labels;
  if (node->kind == NODE_COMMA || (node->kind == NODE_CAST && node->type->kind == C_VOID))
    EACH (part, node->parts)
      add_label(r, part, label);
}

static Node *read_labelled(Reader *r, CXCursor cursor) {
  Node *node = read_node(r, LAST(cursor_children(r->unit, cursor)));
  const char *label = unit_string(r->unit, clang_getCursorSpelling(cursor));
  Node *named = node->holds_privates ? LAST(node->parts) : node;
  add_label(r, named, label);
  PUSH(r->unit->arena, node->targets, label);
  named->wants_threads |=
      named->is_for && pragma_has(openmp_pragma_over(r->unit, cursor).all, "for");
  return node;
}

static bool is_case(CXCursor cursor) {
  return cursor.kind == CXCursor_CaseStmt || cursor.kind == CXCursor_DefaultStmt;
}

// One that belongs to the `switch` around the statement; else a null cursor.
static CXCursor find_case(Unit *u, CXCursor statement) {
  CursorList pending = {0};
  PUSH(u->arena, pending, statement);
  while (pending.count) {
    CXCursor at = pending.at[--pending.count];
    if (is_case(at))
      return at;
    if (clang_isStatement(at.kind) && at.kind != CXCursor_SwitchStmt)
      APPEND(u->arena, pending, cursor_children(u, at));
  }
  return clang_getNullCursor();
}

// Clang nests the first statement of a case inside it. Here they are siblings.
static Node *read_switch(Reader *r, CXCursor cursor) {
  Unit *u = r->unit;
  CursorList children = cursor_children(u, cursor);
  Node *node = node_add(r, node_new(r, NODE_SWITCH, cursor), read_node(r, children.at[0]));
  Node *body = node_new(r, NODE_BLOCK, children.at[1]);
  bool has_braces = children.at[1].kind == CXCursor_CompoundStmt;
  EACH (child, has_braces ? cursor_children(u, children.at[1]) : SLICE(children, 1, 2)) {
    while (is_case(child)) {
      CursorList parts = cursor_children(u, child);
      Node *mark = node_new(r, NODE_CASE, child);
      EACH (bound, SLICE(parts, 0, parts.count - 1))
        node_add(r, mark, read_node(r, bound));
      node_add(r, body, mark);
      child = LAST(parts);
    }
    // It can be reached even if no statement before it can, so the whole `switch` is refused.
    CXCursor nested = find_case(u, child);
    if (!clang_Cursor_isNull(nested))
      return node_unsupported(r, nested,
                              "this case is inside another statement; write it directly in the "
                              "braces of its `switch`");
    node_add(r, body, read_node(r, child));
  }
  return node_add(r, node, body);
}

static Node *read_goto(Reader *r, CXCursor cursor) {
  Node *node = node_new(r, NODE_GOTO, cursor);
  node->name =
      unit_string(r->unit, clang_getCursorSpelling(cursor_children(r->unit, cursor).at[0]));
  node_add_exit(r, node, node->name);
  return node;
}

static Node *read_statement(Reader *r, CXCursor cursor) {
  switch (cursor.kind) {
  case CXCursor_CompoundStmt:
  case CXCursor_NullStmt: return read_block(r, cursor);
  case CXCursor_DeclStmt: return read_declarations(r, cursor);
  case CXCursor_LabelStmt: return read_labelled(r, cursor);
  case CXCursor_IfStmt: return node_as_assertion(node_with_children(r, NODE_IF, cursor));
  case CXCursor_ForStmt:
  case CXCursor_WhileStmt:
  case CXCursor_DoStmt: return read_loop(r, cursor);
  case CXCursor_SwitchStmt: return read_switch(r, cursor);
  case CXCursor_BreakStmt: return node_new(r, NODE_BREAK, cursor);
  case CXCursor_ContinueStmt: return node_new(r, NODE_CONTINUE, cursor);
  case CXCursor_ReturnStmt: return node_with_children(r, NODE_RETURN, cursor);
  case CXCursor_UnexposedStmt: { // a statement with a loop hint or an attribute
    CursorList children = cursor_children(r->unit, cursor);
    if (!children.count)
      break;
    return read_node(r, LAST(children));
  }
  case CXCursor_GotoStmt: return read_goto(r, cursor);
  case CXCursor_IndirectGotoStmt:
    return node_unsupported(r, cursor,
                            "a computed `goto` is not in the kernel language; write a `switch`");
  default: break;
  }
  return node_unsupported(r, cursor,
                          "this statement is not in the kernel language; write it in plain C, or "
                          "move it to an outside function");
}

Node *read_plain(Reader *r, CXCursor cursor) {
  bool was_in_expression = r->is_in_expression;
  r->is_in_expression = clang_isExpression(cursor.kind);
  Node *node = r->is_in_expression ? read_expression(r, cursor) : read_statement(r, cursor);
  r->is_in_expression = was_in_expression;
  return node;
}

Node *read_node(Reader *r, CXCursor cursor) {
  if (++r->depth > MAX_SYNTAX_DEPTH)
    fail_at(r->unit->ctx, FT_LIMIT, cursor_place(r->unit, cursor),
            "expressions, statements and calls are nested more than %d deep", MAX_SYNTAX_DEPTH);
  bool may_have_pragma = r->unit->dialect.has_openmp && !r->is_in_expression;
  Node *node = may_have_pragma ? read_with_openmp(r, cursor) : read_plain(r, cursor);
  r->depth--;
  return node;
}

// Each callee has been measured already, so this is linear even if inlining is exponential.
static void measure(Bulk *bulk, Node *node, int depth) {
  if (!node)
    return;
  Bulk callee = node->function ? node->function->bulk : (Bulk){0};
  bulk->nodes += 1 + callee.nodes;
  bulk->statements += callee.statements + (node->kind == NODE_ASSIGN || node->kind > NODE_BLOCK);
  bulk->depth = max64(bulk->depth, depth + callee.depth);
  if (node->kind != NODE_DECLARE || !node->decl->is_static)
    EACH (part, node->parts)
      measure(bulk, part, depth + 1);
}

static void read_body(Reader *r, Function *f) {
  Unit *u = r->unit;
  require_no_errors(u, f->cursor);
  for (int i = 0; i < clang_Cursor_getNumArguments(f->cursor); i++)
    PUSH(u->arena, f->params, read_decl(r, clang_Cursor_getArgument(f->cursor, i)));
  f->body = read_node(&(Reader){u, r->depth}, LAST(cursor_children(u, f->cursor)));

  measure(&f->bulk, f->body, 1);
  if (f->bulk.statements > MAX_STMTS || f->bulk.nodes > MAX_INLINED_NODES)
    fail_at(u->ctx, FT_LIMIT, cursor_place(u, f->cursor),
            "with its calls inlined, `%s` has more than %d statements or %d operations", f->name,
            MAX_STMTS, MAX_INLINED_NODES);
  if (f->bulk.depth > MAX_SYNTAX_DEPTH)
    fail_at(u->ctx, FT_LIMIT, cursor_place(u, f->cursor),
            "with its calls inlined, `%s` is nested more than %d deep", f->name, MAX_SYNTAX_DEPTH);
}

// Libclang has no query for it, but spells it in the function's type.
static bool never_returns(Unit *u, CXCursor function) {
  return strstr(unit_string(u, clang_getTypeSpelling(clang_getCursorType(function))),
                "((noreturn))");
}

static void classify_library_function(Unit *u, Function *f) {
  bool is_compilers = !strncmp(f->name, "__builtin_", strlen("__builtin_"));
  bool is_ours = !strncmp(f->name, "ft_", strlen("ft_"));
  if (!u->dialect.has_no_builtins || is_compilers || is_ours ||
      clang_Location_isInSystemHeader(clang_getCursorLocation(f->cursor)))
    classify_builtin(f);
  if (u->uses_errno && may_set_errno(f)) {
    f->builtin = BUILTIN_NONE;
    f->name = f->symbol += is_compilers ? strlen("__builtin_") : 0;
  }
  u->uses_errno |= !strcmp(f->name, "__errno_location");
}

Function *read_function(Reader *r, CXCursor declaration) {
  Unit *u = r->unit;
  Function *f = map_get(&u->functions, cursor_identity(declaration));
  if (f)
    return f;
  f = MAKE(u->arena, Function, unit_string(u, clang_getCursorSpelling(declaration)),
           cursor_symbol(u, declaration), declaration,
           ctype_of(u, clang_getCursorResultType(declaration)));
  map_put(u->arena, &u->functions, cursor_identity(declaration), f);

  // A function of the user's may have a standard name.
  CXCursor definition = clang_getCursorDefinition(declaration);
  bool has_body = !clang_Cursor_isNull(definition);
  if (!has_body || clang_Location_isInSystemHeader(clang_getCursorLocation(definition)))
    classify_library_function(u, f);
  f->never_returns = never_returns(u, declaration);
  // One that takes a variable number of arguments is called where the process or the linker has it.
  bool is_variadic = has_body && clang_Cursor_isVariadic(definition) &&
                     clang_Cursor_getNumArguments(definition) > 0;
  if (is_variadic && (clang_getCursorLinkage(definition) != CXLinkage_External || !r->depth))
    fail_at(u->ctx, FT_UNSUPPORTED, cursor_place(u, definition),
            "`%s` takes a variable number of arguments; pass an array", f->name);
  // So is one that another file may replace.
  bool is_weak = has_body && r->depth && cursor_is_weak(u, definition);
  f->is_defined = has_body && !f->builtin && !is_variadic && !is_weak;
  if (f->is_defined) {
    f->cursor = definition;
    read_body(r, f);
  }
  return f;
}

Function *read_kernel(Unit *u) {
  Function *kernel = read_function(&(Reader){u}, u->kernel);
  if (u->uses_errno) { // so the maths functions that came before it must be called too
    u->functions = u->decls = (Map){0};
    kernel = read_function(&(Reader){u}, u->kernel);
  }
  if (u->overaligned && kernel->body->has_outside_call)
    fail_at(
        u->ctx, FT_UNSUPPORTED, cursor_place(u, u->kernel),
        "a kernel aligns its variables to %d bytes, and `%s` asks for more; pass it as a parameter",
        MAX_ALIGNMENT, u->overaligned);
  return kernel;
}
