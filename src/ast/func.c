// Kernels: their parameters, buffers and numbering.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/map.h"
#include "support/text.h"

#include <string.h>

struct Func *func_copy(Arena *a, Func *f) {
  struct Func *copy = arena_copy(a, f, 1, sizeof *f);
  copy->params = LIST_COPY(a, f->params);
  copy->buffers = LIST_COPY(a, f->buffers);
  copy->premise = NULL;
  copy->exact = NULL;
  return copy;
}

Func *func_exact(Func *f) {
  return f->exact ? f->exact : f;
}

const char *buffer_noun(Arena *a, const Buffer *buffer) {
  return buffer->is_memory ? "some data" : format(a, "`%s`", buffer->var->name);
}

bool has_overwritable(Func *f) {
  EACH (buffer, f->buffers)
    if (buffer.may_be_overwritten)
      return true;
  return false;
}

typedef struct {
  Arena *arena;
  VarList found;
} NullTests;

static bool note_null_test(void *data, Expr *e) {
  NullTests *tests = data;
  if (expr_is_op(e, FT_OP_NE) || expr_is_op(e, FT_OP_EQ))
    EACH (arg, e->args)
      if (arg->kind == EXPR_ADDRESS && arg->var->kind == VAR_LOCAL)
        PUSH(tests->arena, tests->found, arg->var);
  return true;
}

VarList locals_tested_for_null(Arena *a, StmtList list) {
  NullTests tests = {a};
  walk_stmts(&(Walker){.expr = note_null_test, .data = &tests}, list);
  return tests.found;
}

Func *func_with_root(Arena *a, Func *f, Stmt *root, int next_id) {
  struct Func *copy = func_copy(a, f);
  copy->root = root;
  copy->next_id = next_id;
  return copy;
}

const Buffer *func_buffer(Func *f, Var *var) {
  for (int i = 0; i < f->buffers.count; i++)
    if (f->buffers.at[i].var == var)
      return &f->buffers.at[i];
  return NULL;
}

int func_param_named(Func *f, const char *name) {
  for (int i = 0; i < f->params.count; i++)
    if (strcmp(f->params.at[i].var->name, name) == 0)
      return i;
  return -1;
}

bool func_takes_halves(Func *f) {
  EACH (param, f->params)
    if (type_is_half(param.var->type))
      return true;
  return false;
}

int buffer_param(Func *f, const Buffer *buffer) {
  if (buffer->table)
    return buffer_param(f, func_buffer(f, buffer->table));
  if (buffer->base && buffer->base->kind == EXPR_LOAD)
    return buffer_param(f, func_buffer(f, buffer->base->var));
  for (int i = 0; i < f->params.count; i++)
    if (buffer->base && expr_is_symbol(buffer->base, f->params.at[i].var))
      return i;
  return -1;
}

ExprList func_extents(Func *f, Var *var) {
  if (var->kind == VAR_BUFFER)
    return func_buffer(f, var)->extents;
  return stmt_find_def(f->root, var)->index;
}

Expr *buffer_promised_extent(const Buffer *buffer, int dim) {
  return buffer->unpromised >> dim & 1 ? NULL : buffer->extents.at[dim];
}

struct Func *func_trusting(Arena *a, Func *f, Var *var) {
  struct Func *copy = func_copy(a, f);
  for (int i = 0; i < copy->buffers.count; i++)
    if (copy->buffers.at[i].var == var)
      copy->buffers.at[i].unpromised = 0;
  return copy;
}

ExprList dense_strides(Arena *a, ExprList extents) {
  ExprList strides = LIST_COPY(a, extents);
  for (int d = strides.count - 1; d >= 0; d--)
    strides.at[d] =
        d + 1 < strides.count ? expr_mul(a, extents.at[d + 1], strides.at[d + 1]) : expr_int(a, 1);
  return strides;
}

ExprList row_strides(Arena *a, int rank) {
  ExprList strides = {0};
  for (int d = 0; d < rank; d++)
    PUSH(a, strides, expr_int(a, (int64_t)ROW_DISTANCE << (d + 1 < rank ? 10 : 0)));
  return strides;
}

Var *func_add_array(Arena *a, struct Func *f, const char *name, Type element, ExprList extents,
                    bool is_const, bool is_restrict) {
  Var *pointer = var_new(a, VAR_PARAM, name, FT_POINTER, 0);
  Var *var = var_new(a, VAR_BUFFER, name, element, extents.count);
  extents = LIST_COPY(a, extents);
  // A pointer to one cell is declared as an array of one.
  ExprList declared = extents.count ? extents : LIST_COPY(a, EXPRS(expr_int(a, 1)));
  PUSH(a, f->params,
       (Param){.var = pointer,
               .element = element,
               .extents = declared,
               .is_const = is_const,
               .is_restrict = is_restrict});
  PUSH(a, f->buffers,
       (Buffer){.var = var,
                .base = expr_symbol(a, pointer),
                .extents = extents,
                .strides = dense_strides(a, extents),
                .is_restrict = is_restrict});
  return var;
}

Var *func_add_scalar(Arena *a, struct Func *f, const char *name, Type type) {
  Var *var = var_new(a, VAR_PARAM, name, type, 0);
  PUSH(a, f->params, (Param){.var = var});
  return var;
}

typedef struct {
  int next_visible, next_hidden;
  Map loops; // a name's count of loops so far
} Numbering;

static void number_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  Numbering *n = r->data;
  struct Tag *tag = arena_copy(r->arena, s->tag, 1, sizeof *tag);
  tag->id = tag->hidden ? n->next_hidden++ : n->next_visible++;
  if (tag->loop_name && !tag->hidden) {
    int *count = map_get_string(&n->loops, tag->loop_name);
    if (!count)
      map_put_string(r->arena, &n->loops, tag->loop_name, count = NEW(r->arena, int));
    tag->loop_ordinal = ++*count;
  }
  PUSH(r->arena, *out, stmt_with_tag(r->arena, rewrite_parts(r, s), tag));
}

static bool count_visible(void *count, Stmt *s) {
  *(int *)count += !s->tag->hidden;
  return true;
}

Func *func_number(Arena *a, Func *f) {
  Numbering n = {0};
  walk_stmt(&(Walker){.stmt = count_visible, .data = &n.next_hidden}, f->root);
  Stmt *root = rewrite_stmts(&(Rewriter){a, &n, .stmt = number_stmt}, STMTS(f->root)).at[0];
  return func_with_root(a, f, root, n.next_hidden);
}

void *global_address_of(ft_context *ctx, const Buffer *buffer) {
  if (buffer->data)
    return (void *)buffer->data;
  OutsideSymbol symbol = outside_symbol(ctx, buffer->global);
  const Global *global = buffer->definition;
  if (symbol.registered || !global)
    return symbol.address;
  return global->address || global->linkage != LINKAGE_EXTERNAL ? global->address : symbol.address;
}

Func *func_with_body(Arena *a, Func *f, StmtList body, int next_id) {
  return func_with_root(a, f, stmt_with_body(a, f->root, body), next_id);
}

Expr *buffer_position(Arena *a, const Buffer *buffer, ExprList index) {
  Expr *sum = buffer->offset ? buffer->offset : expr_int(a, 0);
  for (int d = 0; d < index.count; d++)
    sum = expr_add(a, sum, expr_mul(a, index.at[d], buffer->strides.at[d]));
  return sum;
}
