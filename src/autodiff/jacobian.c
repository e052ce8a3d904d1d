// The Jacobian, by reverse mode: one forward run, and a backward run for each cell of the output.
// The tapes, the gradients and the arrays that the kernel writes are all locals.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

#include <string.h>

// The gradient of the input or the output.
static Buffer gradient_of(Diff *d, const Bodies *bodies, const char *name) {
  int param = func_param_named(d->func, name);
  Var *pointer = d->gradients.params.at[bodies->roles[param].position].var;
  EACH (buffer, d->gradients.buffers)
    if (expr_is_symbol(buffer.base, pointer) && !buffer.path && !CONTAINS(buffer.extents, NULL))
      return buffer;
  fail_at(d->ctx, FT_INVALID, d->func->root->tag->place,
          "a Jacobian needs `%s` to be a number, or an array of numbers with declared extents",
          name);
}

static StmtList as_local(Diff *d, Buffer buffer, StmtList code, bool zeroed) {
  Arena *a = d->arena;
  Stmt *root = d->func->root;
  Var *local = local_like(d, buffer.var, "", buffer.var->rank);
  StmtList out = stmt_list(a, stmt_var_def(a, derive(d, "grad", root), local, buffer.extents));
  if (zeroed)
    PUSH(a, out, fill_with_zeros(d, root, local, buffer.extents));
  APPEND(a, out, stmts_redirect(a, code, buffer.var, local, NULL, NULL));
  return out;
}

// Adds the parameter to `f`.
static Stmt *fill_jacobian(Diff *d, const Bodies *bodies, const char *output, const char *input,
                           struct Func *f) {
  Arena *a = d->arena;
  Stmt *root = d->func->root;
  Buffer in = gradient_of(d, bodies, input),
         out = d->result_is_output ? (Buffer){0} : gradient_of(d, bodies, output);
  ExprList extents = SLICE(out.extents, 0, out.extents.count);
  APPEND(a, extents, in.extents);
  if (extents.count > MAX_RANK)
    fail(d->ctx, FT_LIMIT, "the Jacobian would have more than %d dimensions", MAX_RANK);
  Type type = type_common(in.var->type, out.var ? out.var->type : f->result);
  Var *jacobian = func_add_array(a, f, unused_name(d, "jacobian"), type, extents, false, true);

  SavedBox rows = box_whole(d, out.extents), columns = box_whole(d, in.extents);
  ExprList row = box_iterators(d, &rows), column = box_iterators(d, &columns);
  StmtList body = stmts_clone(&d->tags, bodies->backward, "jacobian"), code = {0};
  if (out.var)
    PUSH(
        a, code,
        stmt_store(a, derive(d, "jacobian", root), out.var, row, expr_number(a, out.var->type, 1)));
  else
    body = stmts_substitute(a, body, d->d_return, expr_number(a, f->result, 1));
  APPEND(a, code, body);
  Stmt *store = stmt_store(a, derive(d, "jacobian", root), jacobian,
                           home_index(a, &(Home){.prefix = row}, column),
                           expr_cast(a, type, expr_load(a, in.var, column)));
  PUSH(a, code, box_loops(d, "jacobian", root, &columns, column, STMTS(store)));
  EACH (gradient, d->gradients.buffers)
    code = as_local(d, gradient, code, true);
  return box_loops(d, "jacobian", root, &rows, row, code);
}

static StmtList on_copies(Diff *d, StmtList body) {
  Arena *a = d->arena;
  Stmt *root = d->func->root;
  StmtList out = {0};
  EACH (var, vars_written(a, root->body)) {
    SavedBox box;
    if (var->kind != VAR_BUFFER)
      continue;
    if (!box_around(d, d->func, root->body, var, ACCESS_ALL, &box))
      cannot(d, root, "a Jacobian works on a copy of `%s`; declare its extents", var->name);
    Home copy = copy_box(d, root, var, "_copy", &box, &out);
    body = move_to_home(a, body, var, &copy);
  }
  APPEND(a, out, body);
  return out;
}

ft_program *ft_jacobian(ft_program *program, const char *output, const char *input,
                        const ft_grad_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  REQUIRE(ctx, output);
  REQUIRE(ctx, input);
  ft_grad_options own = options ? *options : (ft_grad_options){0};
  own.inputs = (const char *[]){input, NULL};
  own.outputs = (const char *[]){output, NULL};
  Diff *d = diff_new(program, &own);
  Arena *a = d->arena;
  d->func = flatten_buffers(a, d->func, true);
  assert_extents(d, true);
  Bodies bodies = reverse_mode(d);

  struct Func *f = func_copy(a, d->func);
  StmtList body = bodies.forward;
  body = SLICE(body, 0, body.count - (body.count && LAST(body)->kind == FT_STMT_RETURN));
  PUSH(a, body, fill_jacobian(d, &bodies, output, input, f));
  EACH (tape, d->tapes.buffers)
    body = as_local(d, tape, body, false);
  f->result = FT_VOID;
  for (int i = 0; i < d->func->params.count; i++)
    f->params.at[i].is_const = f->params.at[i].var->type == FT_POINTER;
  return finish_program(d, f, "jacobian", on_copies(d, body));
}
