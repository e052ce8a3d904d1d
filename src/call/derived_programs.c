// Programs that a call makes from its own in order to learn something, and the reference among
// them.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "call/snapshot.h"
#include "program/print.h"

#include <string.h>

static void free_kernel(void *kernel) {
  ft_kernel_free(kernel);
}

ft_kernel *variant_compile(ft_call *call, Arena *a, ft_program variant, const ft_options *options) {
  if (share_symbols(ft_program_context(call->program), call->ctx, variant.func))
    fail_again(call->ctx);
  // The kernel holds the program's arena, so that must not be the one that holds the kernel.
  SCRATCH(shell, call->ctx);
  variant.arena = shell;
  ft_kernel *kernel = ft_compile(arena_copy(shell, &variant, 1, sizeof variant), options);
  if (!kernel)
    fail_again(call->ctx);
  if (a != call->arena)
    arena_defer(a, free_kernel, kernel);
  return kernel;
}

struct Func *variant_with_output(Arena *a, Func *f, int length, Var **output) {
  struct Func *variant = func_copy(a, f);
  variant->result = FT_VOID;
  *output =
      func_add_array(a, variant, "ft_output", FT_I64, EXPRS(expr_int(a, length)), false, true);
  return variant;
}

void variant_run(ft_call *call, const ft_kernel *kernel, int64_t *output) {
  call->values[call->func->params.count].p = output;
  call_invoke(call, kernel, call->values);
}

static ExprList flat_index(Arena *a, ExprList index, void *data) {
  return LIST_COPY(a, EXPRS(buffer_position(a, data, index)));
}

// Where the declaration gives a bounds check nothing to go by, the size of the tensor does. The old
// buffer stays, for the descriptions of others that read it.
static StmtList bound_by_memory(const ft_call *call, Arena *a, struct Func *f, StmtList body,
                                const Array *array) {
  Buffer buffer = *array->buffer;
  Memory memory = call_memory(call, array);
  bool is_declared = !buffer.recovered && (!buffer.var->rank || buffer.extents.at[0]);
  if (is_declared || memory.bytes < 0 || buffer.table)
    return body;
  Expr *length = expr_int(a, memory.bytes / (int64_t)ft_type_size(buffer.var->type));
  Buffer flat = buffer;
  flat.var = var_new(a, VAR_BUFFER, buffer.var->name, buffer.var->type, 1);
  flat.offset = NULL;
  flat.recovered = false;
  flat.length = NULL;
  // Rows that were only found in the subscripts need not be whole.
  bool has_declared_rows = buffer.var->rank > 1 && array->param >= 0 &&
                           f->params.at[array->param].extents.count == buffer.var->rank;
  if (has_declared_rows && !buffer.is_field && !buffer.offset) {
    flat.var = var_new(a, VAR_BUFFER, buffer.var->name, buffer.var->type, buffer.var->rank);
    flat.extents = LIST_COPY(a, buffer.extents);
    int64_t row = call_integer(call, buffer.strides.at[0]);
    flat.extents.at[0] = expr_int(a, row > 0 ? length->value.i / row : 0);
  } else {
    flat.extents = LIST_COPY(a, EXPRS(length));
    flat.strides = dense_strides(a, flat.extents);
  }
  PUSH(a, f->buffers, flat);
  IndexMap *map = flat.var->rank == 1 ? flat_index : NULL;
  return stmts_redirect(a, body, buffer.var, flat.var, map, &buffer);
}

typedef struct {
  Tags tags;
  Var *fuel; // null if there is no limit
} Distrust;

static void distrust(const Rewriter *r, Stmt *old, StmtList *out) {
  Arena *a = r->arena;
  Distrust *d = r->data;
  struct ft_stmt s = *rewrite_parts(r, old);
  s.wants_threads = false;
  s.marks = (LoopMarks){0};
  s.promises = (PromiseList){0};
  if (s.kind == FT_STMT_ASSUME)
    s.kind = FT_STMT_ASSERT;
  if (s.kind == FT_STMT_WHILE && d->fuel) {
    ExprList cell = {0};
    struct ft_stmt check = {
        FT_STMT_ASSERT, tag_hidden(&d->tags, s.tag),
        .cond = expr_compare(a, FT_OP_GT, expr_load(a, d->fuel, cell), expr_int(a, 0))};
    StmtList body = stmt_list(a, stmt_new(a, check));
    PUSH(a, body,
         stmt_reduce(a, tag_hidden(&d->tags, s.tag), FT_OP_ADD, d->fuel, cell, expr_int(a, -1)));
    APPEND(a, body, s.body);
    s.body = body;
  }
  PUSH(a, *out, stmt_new(a, s));
}

ft_kernel *variant_reference(ft_call *call, Arena *a, int64_t fuel) {
  struct Func *f = func_copy(a, call->func);
  Distrust d = {{a, f->next_id}};
  StmtList body = {0};
  if (fuel) {
    d.fuel = var_new(a, VAR_LOCAL, "trips_allowed", FT_I64, 0);
    PUSH(a, body, stmt_var_def(a, tag_hidden(&d.tags, NULL), d.fuel, (ExprList){0}));
    PUSH(a, body,
         stmt_store(a, tag_hidden(&d.tags, NULL), d.fuel, (ExprList){0}, expr_int(a, fuel)));
  }
  APPEND(a, body, rewrite_stmts(&(Rewriter){a, &d, .stmt = distrust}, f->root->body));
  for (int k = 0; k < call->func->buffers.count; k++)
    body = bound_by_memory(call, a, f, body, &call->arrays[k]);
  f->root = stmt_with_body(a, f->root, body);
  f->next_id = d.tags.next_id;
  return variant_compile(call, a, (ft_program){.func = f, .original = f},
                         &(ft_options){.fp = FT_FP_STRICT, .check_bounds = true});
}

// To the reference these are all assertions.
static const char *false_condition(Arena *a, Func *f, ft_outcome outcome) {
  StmtList all = stmts_flatten(a, f->root->body);
  EACH (s, all)
    if (s->reason && !strcmp(s->reason, outcome.reason))
      return s->reason;
  Place place = outcome.place;
  EACH (s, all) {
    if (s->tag->place.line != place.line || s->tag->place.column != place.column)
      continue;
    if (s->kind == FT_STMT_ASSERT || s->kind == FT_STMT_ASSUME)
      return format(a, "the %s `%s` is false for these arguments",
                    s->kind == FT_STMT_ASSERT ? "assertion" : "assumption", print_expr(a, s->cond));
    if (s->kind == FT_STMT_WHILE)
      return "this loop does not seem to end";
  }
  return "an assertion is false for these arguments";
}

Value variant_run_reference(ft_call *call, const ft_kernel *reference) {
  ft_outcome outcome;
  ft_status status = ft_kernel_call(reference, call->values, &outcome);
  if (!status)
    return outcome.result;
  SCRATCH(a, call->ctx);
  fail_at(call->ctx, status, outcome.place, "%s%s",
          status == FT_ASSERTION ? false_condition(a, call->func, outcome) : outcome.reason,
          status == FT_OUT_OF_BOUNDS
              ? "\nnote: the unscheduled source goes outside the extent that the array has"
              : "");
}

void variant_rehearse(ft_call *call, int64_t fuel) {
  SCRATCH(a, call->ctx);
  ft_kernel *reference = variant_reference(call, a, fuel);
  snapshot_protect(a, call);
  variant_run_reference(call, reference);
}
