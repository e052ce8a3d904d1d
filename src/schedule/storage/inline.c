// inline(var): each read of a local becomes the expression that was stored there, and the local
// goes. Legal where one <Store> is certain to have written the cell last, and what its expression
// reads is still the same at the read.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

static void require_plain_stores(Step *step, StmtList scope, Var *var) {
  require_unshared(step, scope, var);
  EACH (use, uses_of(step->scratch, scope, var)) {
    if (use.load)
      continue;
    const char *problem = NULL;
    if (use.stmt->kind == FT_STMT_REDUCE_TO)
      problem = "comes from a reduction";
    else if (expr_uses(use.stmt->value, var))
      problem = "is computed from its own earlier values";
    else if (stmts_have_effects(STMTS(use.stmt)))
      problem = "comes from a call with effects";
    if (problem)
      refuse(step, FT_UNSUPPORTED, use.stmt,
             "`%s` %s\n`compute_at` moves a whole computation to where it is used", var->name,
             problem);
  }
}

static Expr *value_of(Step *step, Stmt *reader, Expr *load) {
  Arena *a = step->arena;
  Writer writer = sole_writer(a, step->func, reader, load);
  if (!writer.store)
    refuse(step, FT_UNPROVED, reader, "no one statement is known to have written `%s`: %s",
           print_expr(step->scratch, load), writer.doubt);
  Expr *value = expr_substitute_all(a, writer.store->value, writer.iterators, writer.iteration);
  if (writer.changed)
    refuse(step, FT_UNPROVED, reader,
           "`%s` is computed from `%s`, which may have changed or be out of scope here%s",
           print_expr(step->scratch, load), writer.changed->name,
           writer.changed->kind == VAR_LOCAL ? "\n`inline` that first" : "");
  if (reader->kind == FT_STMT_FOR && stmts_change(reader->body, value))
    refuse(step, FT_UNPROVED, reader, "the loop changes what its bound `%s` is computed from",
           print_expr(step->scratch, load));
  return value;
}

typedef struct {
  Step *step;
  Var *var;
  Stmt *reader;
  ExprList values; // those put into `reader`
} Inliner;

static Expr *inline_load(const Rewriter *r, Expr *e) {
  Inliner *inliner = r->data;
  if (e->kind != EXPR_LOAD || e->var != inliner->var)
    return e;
  Expr *value = value_of(inliner->step, inliner->reader, e);
  PUSH(r->arena, inliner->values, value);
  return value;
}

// A promise covers the accesses that the author wrote in its loop, and not ones that are moved in.
static Stmt *without_broken_promises(Arena *a, Stmt *s, ExprList values) {
  struct ft_stmt fields = *s;
  fields.promises = (PromiseList){0};
  EACH (promise, s->promises)
    if (!exprs_use(values, promise.var))
      PUSH(a, fields.promises, promise);
  return stmt_new(a, fields);
}

static void inline_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  Inliner *inliner = r->data;
  inliner->reader = s;
  inliner->values = (ExprList){0};
  if (!stmt_is_write(s) || s->var != inliner->var)
    s = rewrite_own_exprs(r, s);
  if (inliner->values.count)
    s = without_broken_promises(r->arena, s, inliner->values);
  if (s->body.count || s->orelse.count) {
    struct ft_stmt fields = *s;
    fields.body = rewrite_stmts(r, s->body);
    fields.orelse = rewrite_stmts(r, s->orelse);
    s = stmt_new(r->arena, fields);
  }
  PUSH(r->arena, *out, s);
}

static void run(Step *step) {
  Arena *a = step->arena;
  Stmt *def = require_local(step, &step->args[0]);
  StmtList scope = var_scope(step, def);
  require_plain_stores(step, scope, def->var);
  require_testable(step, scope);
  EACH (use, uses_of(step->scratch, scope, def->var))
    if (exprs_use(use.index, def->var))
      refuse(step, FT_UNPROVED, use.stmt, "`%s` is its own subscript", def->var->name);
  StmtList list =
      rewrite_stmts(&(Rewriter){a, &(Inliner){step, def->var}, inline_load, inline_stmt}, scope);
  list = stmts_drop_promises(a, stmts_drop_writes(a, list, def->var), def->var);
  step_replace_run(step, def, scope.count + 1, simplify_exprs_in(a, step_facts(step, def), list));
}

Primitive inline_step = {
    .name = "inline",
    .help = "Deletes a local, and computes its value at each read.",
    .params = {{"var", ARG_VAR}},
    .run = run,
};

void ft_inline(ft_schedule *s, const char *var) {
  APPLY(s, inline, {var});
}
