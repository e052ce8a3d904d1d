// A tape or a Jacobian is an argument, so its size must follow from the sizes of the call. Where
// data steers the accesses to an array, only its declared extents can give that size. C does not
// promise them, so the derivative asserts that the accesses stay inside.
#include "analysis/entry.h"
#include "analysis/proof.h"
#include "analysis/survey.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "support/text.h"

typedef struct {
  Diff *diff;
  const Buffer *buffer;
} Checker;

static Stmt *assertion(const Checker *c, Stmt *near, Expr *cond) {
  Arena *a = c->diff->arena;
  const char *reason =
      format(a, "the derivative needs the accesses to `%s` to stay within its declared extents",
             c->buffer->var->name);
  return stmt_new(a, (struct ft_stmt){FT_STMT_ASSERT, tag_hidden(&c->diff->tags, near->tag),
                                      .cond = cond, .reason = reason});
}

static Expr *cell_is_inside(const Checker *c, ExprList index) {
  Arena *a = c->diff->arena;
  Expr *all = NULL;
  for (int k = 0; k < index.count; k++) {
    all = expr_and(a, all, expr_compare(a, FT_OP_GE, index.at[k], expr_int(a, 0)));
    all = expr_and(a, all, expr_compare(a, FT_OP_LT, index.at[k], c->buffer->extents.at[k]));
  }
  return all;
}

// Of the loads that `e` comes to evaluate. Null if it has none.
static Expr *loads_are_inside(const Checker *c, Expr *e) {
  Arena *a = c->diff->arena;
  bool is_lazy =
      e && (expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR));
  Expr *all = NULL;
  for (int i = 0; e && i < e->args.count; i++) {
    Expr *inside = loads_are_inside(c, e->args.at[i]), *first = e->args.at[0];
    if (inside && is_lazy && i)
      inside = expr_or(a, i == 2 || e->op == FT_OP_OR ? first : expr_not(a, first), inside);
    all = expr_and(a, all, inside);
  }
  bool loads = e && e->kind == EXPR_LOAD && e->var == c->buffer->var;
  return loads ? expr_and(a, all, cell_is_inside(c, e->args)) : all;
}

static void check_accesses(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Checker *c = r->data;
  Expr *all = NULL;
  EACH (e, s->index)
    all = expr_and(a, all, loads_are_inside(c, e));
  EACH (e, EXPRS(s->value, s->cond, s->begin, s->end))
    all = expr_and(a, all, loads_are_inside(c, e));
  if (stmt_is_write(s) && s->var == c->buffer->var)
    all = expr_and(a, all, cell_is_inside(c, s->index));
  struct ft_stmt checked = *rewrite_parts(r, s);
  if (all && !s->test_after)
    PUSH(a, *out, assertion(c, s, all));
  if (all && s->kind == FT_STMT_WHILE) {
    checked.orelse = LIST_COPY(a, checked.orelse);
    PUSH(a, checked.orelse, assertion(c, s, all));
  }
  PUSH(a, *out, stmt_new(a, checked));
}

// Once at the start if the range of the accesses can be found there, and else at each of them.
static StmtList with_checks(const Checker *c, Func *f) {
  Arena *a = c->diff->arena;
  const Buffer *buffer = c->buffer;
  BufferRange range = {0};
  if (!buffer->offset)
    range = buffer_range(&c->diff->tags, f, buffer, ACCESS_ALL, true);
  Rewriter each = {a, (void *)c, .stmt = check_accesses};
  if (!range.is_known || buffer->is_field)
    return rewrite_stmts(&each, f->root->body);
  Expr *size = expr_mul(a, buffer->extents.at[0], buffer->strides.at[0]);
  Expr *inside = expr_or(a, expr_not(a, range.accessed),
                         expr_and(a, expr_compare(a, FT_OP_GE, range.begin, expr_int(a, 0)),
                                  expr_compare(a, FT_OP_LE, range.end, size)));
  if (!range.scan.count && prove(a, f, f->root->body.at[0], inside))
    return f->root->body;
  if (!range.is_exact)
    return rewrite_stmts(&each, f->root->body);
  StmtList body = LIST_COPY(a, range.scan);
  PUSH(a, body, assertion(c, f->root, inside));
  APPEND(a, body, f->root->body);
  return body;
}

// An array that is only reduced into keeps no value that the derivative needs.
static bool needs_extents(Diff *d, Var *var) {
  StmtList body = d->func->root->body;
  if (!stmts_write(body, var))
    return false;
  bool may_be_copied = false;
  EACH (site, survey_usage(survey_new(d->arena, d->func, STMTS(d->func->root)), var)->sites)
    may_be_copied |= !site->reads || !site->writes;
  return may_be_copied && !footprint_of(d->arena, d->func, body, var, ACCESS_ALL).is_readable;
}

void assert_extents(Diff *d, bool of_all) {
  for (int i = 0; i < d->func->buffers.count; i++) {
    const Buffer *buffer = &d->func->buffers.at[i];
    if (!buffer->unpromised || CONTAINS(buffer->extents, NULL) ||
        !stmts_use(d->func->root->body, buffer->var) || !(of_all || needs_extents(d, buffer->var)))
      continue;
    StmtList body = with_checks(&(Checker){d, buffer}, d->func);
    struct Func *f = func_trusting(d->arena, d->func, buffer->var);
    f->root = stmt_with_body(d->arena, f->root, body);
    d->func = f;
  }
}
