// Under FT_FP_RECIPROCALS, a quotient whose divisor a loop does not change becomes a product with
// its reciprocal, which LLVM then computes before the loop.
#include "lower/passes/passes.h"

static Expr *as_product(const Rewriter *r, Expr *e) {
  const Map *changing = r->data;
  if (!expr_is_op(e, FT_OP_DIV) || (e->type != FT_F32 && e->type != FT_F64) ||
      expr_uses_any(e->args.at[1], changing) || !expr_uses_any(e->args.at[0], changing))
    return e;
  Arena *a = r->arena;
  Expr *reciprocal = expr_binary(a, FT_OP_DIV, expr_number(a, e->type, 1), e->args.at[1]);
  return expr_binary(a, FT_OP_MUL, e->args.at[0], reciprocal);
}

// The data is what the innermost loop around the statement changes.
static void search_loops(const Rewriter *r, Stmt *s, StmtList *out) {
  Map changing = {0};
  if (s->kind == FT_STMT_FOR)
    note_changing(r->arena, &changing, STMTS(s));
  Rewriter inside = {r->arena, &changing, as_product, search_loops};
  PUSH(r->arena, *out, rewrite_parts(s->kind == FT_STMT_FOR ? &inside : r, s));
}

StmtList use_reciprocals(Pass *p, StmtList list) {
  if (!(p->fp & FT_FP_RECIPROCALS) || p->fp & FT_FP_NO_REASSOCIATE)
    return list;
  return rewrite_stmts(&(Rewriter){p->arena, .stmt = search_loops}, list);
}
