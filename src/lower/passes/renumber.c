// In `for (i = 0; i < n; i += 2) y[k++] = x[i]`, the front end gives `k` as `i / 2`, in which
// LLVM's vectorizer sees no progression. A loop that counts its trips instead needs no division.
#include "lower/passes/passes.h"
#include "schedule/rewrite/loop_bounds.h"

typedef struct {
  Var *iterator;
  bool is_divided;
} Division;

static bool find_division(void *data, Expr *e) {
  Division *d = data;
  d->is_divided |= expr_is_op(e, FT_OP_FLOOR_DIV) && expr_uses(e->args.at[0], d->iterator);
  return !d->is_divided;
}

static void count_in(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  s = s->size > 1 ? rewrite_parts(r, s) : s;
  Division d = {s->var};
  if (s->kind == FT_STMT_FOR && s->step != 1 && s->step != -1 && !s->marks.parallel &&
      expr_is_speculable(s->begin))
    walk_stmts(&(Walker){.expr = find_division, .data = &d}, s->body);
  if (d.is_divided) {
    s = loop_counting_trips(a, s);
    s = stmt_with_body(a, s, simplify_exprs_in(a, NULL, s->body));
  }
  PUSH(a, *out, s);
}

StmtList renumber_loops(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, .stmt = count_in}, list);
}
