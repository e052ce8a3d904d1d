// Forward mode: before each assignment comes that of its tangent, which reads the same old values.
#include "ast/rewrite.h"
#include "autodiff/sweep.h"

// Pushes code for the tangent of `value`, and returns it with this type; null if it is zero.
static Expr *tangent_of(Diff *d, Stmt *s, Expr *value, Type type, StmtList *out) {
  Arena *a = d->arena;
  Sweep sw = {d, s, "tangent", .sum = var_new(a, VAR_LOCAL, "tangent", type, 0)};
  Shares found = sweep(&sw, value, expr_number(a, type, 1));
  APPEND(a, *out, found.temporaries);
  if (!found.branches.count)
    return shares_total(&sw, found);
  PUSH(a, *out, stmt_var_def(a, tag_hidden(&d->tags, s->tag), sw.sum, NO_INDEX));
  PUSH(a, *out, fill_with_zeros(d, s, sw.sum, NO_INDEX));
  APPEND(a, *out, shares_paid(&sw, found));
  return expr_load(a, sw.sum, NO_INDEX);
}

static void assign_tangent(Diff *d, Stmt *s, Var *target, Expr *value, StmtList *out) {
  Arena *a = d->arena;
  Expr *tangent = tangent_of(d, s, value, target->type, out);
  PUSH(a, *out,
       stmt_store(a, derive(d, "tangent", s), target, s->index,
                  tangent ? tangent : expr_number(a, target->type, 0)));
}

static void write_tangent(Diff *d, Stmt *s, StmtList *out) {
  Arena *a = d->arena;
  Var *target = derivative(d, s->var);
  if (s->kind == FT_STMT_STORE || s->op != FT_OP_ADD) {
    assign_tangent(d, s, target, stmt_stored_value(a, s), out);
    return;
  }
  Expr *tangent = tangent_of(d, s, s->value, target->type, out);
  if (tangent)
    PUSH(a, *out, stmt_reduce(a, derive(d, "tangent", s), FT_OP_ADD, target, s->index, tangent));
}

// Tangents are accessed just where their variables are, so a promise holds for both.
static StmtList with_promises(Diff *d, Stmt *s, StmtList code) {
  EACH (promise, s->promises) {
    code = stmts_promise(d->arena, code, promise);
    if (is_active(d, promise.var)) {
      promise.var = derivative(d, promise.var);
      code = stmts_promise(d->arena, code, promise);
    }
  }
  return code;
}

static void add_tangent(const Rewriter *r, Stmt *s, StmtList *out) {
  Diff *d = r->data;
  Arena *a = d->arena;
  StmtList code = {0};
  check_effects(d, s);
  if (s->kind == FT_STMT_VAR_DEF && is_active(d, s->var))
    PUSH(a, code, stmt_var_def(a, derive(d, "tangent", s), derivative(d, s->var), s->index));
  else if (stmt_is_write(s) && is_active(d, s->var))
    write_tangent(d, s, &code);
  else if (s->kind == FT_STMT_RETURN && s->value && d->result_is_output)
    assign_tangent(d, s, d->d_return, s->value, &code);
  APPEND(a, *out, with_promises(d, s, code));
  PUSH(a, *out, rewrite_parts(r, s));
}

ft_program *ft_tangent(ft_program *program, const ft_grad_options *options) {
  if (!program)
    return NULL;
  GUARD(ft_program_context(program), NULL);
  Diff *d = diff_new(program, options);
  if (has_range_rules(&d->options))
    fail(d->ctx, FT_UNSUPPORTED, "a rule for statements is for reverse mode only");
  choose_roles(d);
  add_gradient_params(d, true);
  find_activity(d);
  StmtList body = rewrite_stmts(&(Rewriter){d->arena, d, .stmt = add_tangent}, d->func->root->body);
  body = with_workspaces(d, body);
  struct Func *f = func_copy(d->arena, d->func);
  add_params(d->arena, f, &d->gradients);
  return finish_program(d, f, "tangent", body);
}
