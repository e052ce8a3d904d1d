// Shared by the files that read libclang's tree into the syntax tree.
#pragma once

#include "frontend/annotations.h"
#include "frontend/syntax.h"

// Nodes deep, counting those of the calls around.
enum { MAX_SYNTAX_DEPTH = 1200 };

typedef struct Privates Privates;

typedef struct {
  Unit *unit;
  int depth;
  bool is_in_expression;
  const char *last_pragma; // its place in the text
  Privates *privates;      // of the innermost statement that has an OpenMP pragma
} Reader;

Node *read_node(Reader *r, CXCursor cursor);
Node *read_plain(Reader *r, CXCursor cursor); // without regard to its pragmas
Node *read_expression(Reader *r, CXCursor cursor);
Decl *read_decl(Reader *r, CXCursor declaration);
Function *read_function(Reader *r, CXCursor declaration);

Node *node_new(Reader *r, NodeKind kind, CXCursor cursor);
// Adds a part, which may be null, and returns the node.
Node *node_add(Reader *r, Node *node, Node *part);
Node *node_with_children(Reader *r, NodeKind kind, CXCursor cursor);
Node *node_unsupported(Reader *r, CXCursor cursor, const char *reason);
Node *node_declaring(Reader *r, Decl *decl);
// read_openmp.c
Node *read_with_openmp(Reader *r, CXCursor cursor);
void note_declared(Reader *r, Decl *decl);
Decl *use_variable(Reader *r, Decl *decl); // returns its private copy, if it has one here
// read_jumps.c
Node *read_block(Reader *r, CXCursor cursor);
void node_add_exit(Reader *r, Node *node, const char *label);
// Recognises what assert() expands to, given a NODE_IF or a NODE_CONDITIONAL.
Node *node_as_assertion(Node *node);
