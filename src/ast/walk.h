// The one traversal, and the questions that are asked with it.
#pragma once

#include "ast/func.h"

// A pass names only the hooks it needs. `stmt` and `expr` run before a node's children, which are
// skipped if they return false. A statement's own expressions come before its bodies.
typedef struct {
  bool (*stmt)(void *data, Stmt *s);
  bool (*expr)(void *data, Expr *e);
  void (*leave)(void *data, Stmt *s);
  void *data;
} Walker;

void walk_expr(const Walker *w, Expr *e); // null is allowed
void walk_stmt(const Walker *w, Stmt *s);
void walk_stmts(const Walker *w, StmtList list);
// Only the expressions of `s` itself: index, value, cond, begin, end. Promises are never evaluated.
void walk_own_exprs(const Walker *w, Stmt *s);

// Every statement of the list and inside it, in preorder.
StmtList stmts_flatten(Arena *a, StmtList list);
// The statements from `root` down to the one with this ID, both included; empty if there is none.
StmtList stmt_path(Arena *a, Stmt *root, int id);
Stmt *stmt_find(Stmt *root, int id);
bool stmts_hold(StmtList list, int id); // at any depth
// The list of `parent` that holds `child`: its body or its orelse.
StmtList stmt_siblings(Stmt *parent, Stmt *child);
Stmt *stmt_find_def(Stmt *root, Var *var); // its <VarDef> or <For>
bool stmts_contain_kind(StmtList list, ft_stmt_kind kind);
// Whether a jump inside the list goes to somewhere outside it.
bool stmts_jump_out(StmtList list);
// Whether the list has an <Assert> or an impure call, whose order can be observed.
bool stmts_have_effects(StmtList list);

// An address passed to a call counts as both a read and a write; a <ReduceTo> does too.
bool stmts_use(StmtList list, Var *var);
bool stmts_read(StmtList list, Var *var);
bool stmts_write(StmtList list, Var *var);
// Whether the list writes a variable that `e` loads from.
bool stmts_change(StmtList list, Expr *e);
bool expr_uses_loops(Expr *e, StmtList loops); // the iterator of one of them
// Memory variables in order of first use.
VarList vars_read(Arena *a, StmtList list);
VarList vars_written(Arena *a, StmtList list);
// Symbols and memory that the list uses and does not declare.
VarList vars_free(Arena *a, StmtList list);
