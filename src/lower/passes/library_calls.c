// Replaces each <MatMul> by the call that it stands for.
#include "ast/matmul.h"
#include "lower/passes/passes.h"

static void expand(const Rewriter *r, Stmt *s, StmtList *out) {
  PUSH(r->arena, *out,
       s->kind == FT_STMT_MATMUL ? matmul_expand(r->arena, s) : rewrite_parts(r, s));
}

StmtList expand_library_calls(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, .stmt = expand}, list);
}
