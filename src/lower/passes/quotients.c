// A merged loop finds its old iterators by dividing its own by a size. A division may fault, so a
// bound or a subscript that holds one could not be tested ahead, and the tiles inside would get no
// version without masks. So each trip starts by giving its quotients and remainders names. Where
// the divisor is 0 the loop's own code would not have divided, so any other serves.
#include "lower/passes/passes.h"

typedef struct {
  Map own;      // the iterator, and the names so far
  Map declared; // inside the loop
  Expr *found;
} QuotientSearch;

static bool find_quotient(void *data, Expr *e) {
  QuotientSearch *search = data;
  if ((expr_is_op(e, FT_OP_FLOOR_DIV) || expr_is_op(e, FT_OP_FLOOR_MOD)) && e->type == FT_I64 &&
      !expr_is_speculable(e) && e->args.at[0]->kind == EXPR_SYMBOL &&
      map_get(&search->own, e->args.at[0]->var) && expr_is_speculable(e->args.at[1]) &&
      !expr_uses_any(e->args.at[1], &search->declared))
    search->found = e;
  return !search->found;
}

static StmtList with_names(Arena *a, Tag *tag, QuotientSearch *search, StmtList body) {
  search->found = NULL;
  walk_stmts(&(Walker){.expr = find_quotient, .data = search}, body);
  Expr *e = search->found;
  if (!e)
    return body;
  Var *name = var_iterator(a, e->op == FT_OP_FLOOR_DIV ? "quotient" : "remainder");
  map_put(a, &search->own, name, name);
  Expr *divisor = e->args.at[1], *one = expr_int(a, 1);
  divisor = expr_select(a, expr_compare(a, FT_OP_EQ, divisor, expr_int(a, 0)), one, divisor);
  body = stmts_replace_exprs(a, body, EXPRS(e), EXPRS(expr_symbol(a, name)));
  return stmt_list(a, stmt_let(a, tag, name, expr_binary(a, e->op, e->args.at[0], divisor),
                               with_names(a, tag, search, body)));
}

// Counting up from 0, the dividend is never the lowest integer, whose negation would overflow.
static void name_in_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  if (s->marks.vector_width) {
    PUSH(a, *out, s);
    return;
  }
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_FOR && s->step == 1 && expr_is(s->begin, 0) && !s->marks.unroll &&
      stmts_contain_kind(s->body, FT_STMT_FOR)) {
    QuotientSearch search = {0};
    map_put(a, &search.own, s->var, s->var);
    note_changing(a, &search.declared, s->body);
    s = stmt_with_body(a, s, with_names(a, s->tag, &search, s->body));
  }
  PUSH(a, *out, s);
}

StmtList name_quotients(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, p, .stmt = name_in_loop}, list);
}
