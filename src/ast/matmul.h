// The library call that a <MatMul> stands for.
#pragma once

#include "ast/stmt.h"

// The statement's `index` holds the arguments of `callee`, in the order of cblas_sgemm. Its `cond`
// says whether the library can take them: the sizes are positive and fit its integers. Otherwise
// the loops in its body run, and those are also what analysis and the interpreter look at.
struct MatMul {
  Outside *callee;
};

// The call under its condition, with the loops as the else-branch. It has the tag of `s`.
static inline Stmt *matmul_expand(Arena *a, Stmt *s) {
  Expr *call = expr_new(
      a, (struct ft_expr){
             .kind = EXPR_CALL, .type = FT_VOID, .callee = s->matmul->callee, .args = s->index});
  Tag *tag = MAKE(a, struct Tag, .id = -1, .place = s->tag->place, .hidden = true);
  Stmt *eval = stmt_new(a, (struct ft_stmt){.kind = FT_STMT_EVAL, .tag = tag, .value = call});
  return stmt_if(a, s->tag, s->cond, STMTS(eval), s->body);
}
