// Each field of a struct is a buffer of its own.
//
// In an array of structs, fields that are interleaved in memory are reached through the pointer of
// one of them, so that their cells can be loaded and stored together as records. That pointer stays
// `restrict`, since the others are then not used.
//
// The front end puts `image->width` wherever the source has a local copy of it, and LLVM moves no
// load out of a branch. So a field that is sure to exist and to stay as it is, is loaded once.
#include "lower/translate/entry.h"

#include <stdlib.h>

static int64_t offset_of(const Buffer *buffer) {
  int64_t offset = 0;
  return !buffer->offset || expr_is_int(buffer->offset, &offset) ? offset : INT32_MAX;
}

// The number of cells from one struct to the next, if the buffer may share a pointer; else 0.
static int64_t struct_length(const Version *version, const Buffer *buffer) {
  int64_t length;
  bool may_share = buffer->is_field && buffer->base && buffer->var->rank &&
                   !buffer_is_indirect(buffer) && offset_of(buffer) != INT32_MAX &&
                   !CONTAINS(version->aliased, buffer->var) &&
                   expr_is_int(LAST(buffer->strides), &length) && length <= MOST_FIELDS;
  return may_share ? length : 0;
}

static bool are_interleaved(const Version *version, const Buffer *x, const Buffer *y) {
  int64_t length = struct_length(version, x);
  return length && length == struct_length(version, y) && x->var->type == y->var->type &&
         expr_equal(x->base, y->base) && llabs(offset_of(x) - offset_of(y)) < length;
}

// A field that is written leads, since the pointers of the others are to constants.
Map join_fields(Arena *a, const Version *version) {
  VarList written = vars_written(a, version->func->root->body);
  Map fields = {0};
  for (int pass = 0; pass < 2; pass++)
    EACH (leader, version->func->buffers) {
      if (!struct_length(version, &leader) || map_get(&fields, leader.var) ||
          !(pass || CONTAINS(written, leader.var)))
        continue;
      EACH (other, version->func->buffers)
        if (!map_get(&fields, other.var) && are_interleaved(version, &leader, &other))
          map_put(a, &fields, other.var,
                  MAKE(a, SharedPointer, leader.var, offset_of(&other) - offset_of(&leader)));
    }
  return fields;
}

Var *leader_of(const Lowerer *t, Var *var) {
  const SharedPointer *shared = map_get(&t->fields, var);
  return shared ? shared->leader : var;
}

enum { MOST_STEADY_LOADS = 32 };

typedef struct {
  Arena *arena;
  const Version *version;
  ExprList certain, steady;
} Fields;

static bool note_steady(void *data, Expr *e) {
  Fields *f = data;
  Func *func = f->version->func;
  const Buffer *buffer = e->kind == EXPR_LOAD ? func_buffer(func, e->var) : NULL;
  if (!buffer || !buffer->is_field || !buffer->base || buffer->base->kind != EXPR_SYMBOL ||
      e->args.count != 1 || !expr_is(e->args.at[0], 0) || f->steady.count == MOST_STEADY_LOADS ||
      exprs_have(f->steady, e))
    return true;
  const Param *param = &func->params.at[buffer_param(func, buffer)];
  if ((param->by_value && !param->is_result) ||
      (exprs_have(f->certain, e) && !CONTAINS(f->version->aliased, e->var) &&
       !stmts_write(f->version->body, e->var)))
    PUSH(f->arena, f->steady, e);
  return true;
}

ExprList steady_loads(Arena *a, const Version *version) {
  StmtList source = version->func->root->body;
  Fields f = {a, version, stmts_have_effects(source) ? (ExprList){0} : certain_loads(a, source)};
  walk_stmts(&(Walker){.expr = note_steady, .data = &f}, version->body);
  return f.steady;
}

void load_steady_fields(Lowerer *t, StmtList body) {
  EACH (load, t->target->card ? (ExprList){0} : t->steady_loads)
    if (stmts_read(body, load->var)) {
      LowExpr *value = let_value(t, load->var->name, lower_expr(t, load));
      PUSH(t->arena, t->routine->evaluated, (Evaluated){load, value});
    }
}
