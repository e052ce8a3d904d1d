// The one rewrite, and the edits that are made with it. What is unchanged is shared.
#pragma once

#include "ast/func.h"

// A pass names only the hooks it needs.
typedef struct Rewriter {
  Arena *arena;
  void *data;
  // Given an expression whose operands have been rewritten; returns it or its replacement.
  Expr *(*expr)(const struct Rewriter *r, Expr *e);
  // Given a statement as it was; pushes any number of replacements to `out`. To go inside the
  // statement it calls rewrite_parts. Without this hook, that is all that happens.
  void (*stmt)(const struct Rewriter *r, Stmt *s, StmtList *out);
} Rewriter;

Expr *rewrite_expr(const Rewriter *r, Expr *e); // null stays null
ExprList rewrite_exprs(const Rewriter *r, ExprList list);
StmtList rewrite_stmts(const Rewriter *r, StmtList list);
// The statement with its expressions and bodies rewritten; or its expressions alone.
Stmt *rewrite_parts(const Rewriter *r, Stmt *s);
Stmt *rewrite_own_exprs(const Rewriter *r, Stmt *s);

// Replaces symbols by values, all at once.
Expr *expr_substitute(Arena *a, Expr *e, Var *symbol, Expr *value);
Expr *expr_substitute_all(Arena *a, Expr *e, VarList symbols, ExprList values);
StmtList stmts_substitute(Arena *a, StmtList list, Var *symbol, Expr *value);
StmtList stmts_substitute_all(Arena *a, StmtList list, VarList symbols, ExprList values);

// Sends every access to `from` to `to`, at the subscripts that `map` gives (the same, if null).
// Promises about `from` stay as they are. Declarations are left to the caller.
typedef ExprList IndexMap(Arena *a, ExprList index, void *data);
StmtList stmts_redirect(Arena *a, StmtList list, Var *from, Var *to, IndexMap *map, void *data);
IndexMap no_subscripts; // for a scalar

// A copy that can stand beside the original: new iterators and locals for those declared in it, and
// new IDs, labelled `$derivation{S}`. With a null derivation the copies are hidden.
StmtList stmts_clone(Tags *tags, StmtList list, const char *derivation);

// `root` with the statement that has this ID replaced. Ancestors are rebuilt and keep their tags.
Stmt *stmt_replace(Arena *a, Stmt *root, int id, StmtList replacement);
// Likewise for `count` siblings, starting with that one.
Stmt *stmt_replace_run(Arena *a, Stmt *root, int id, int count, StmtList replacement);

// Notes a promise on every statement of a loop's body.
StmtList stmts_promise(Arena *a, StmtList list, Promise promise);
