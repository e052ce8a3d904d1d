// defer_stores: where trips overwrite a cell that the loop does not otherwise use, only the last
// store counts. So the loop finds the last trip that stores, which is a maximum, and the store is
// made once after it. Its value must depend only on the iterator and on what the loop leaves alone.
// If it is the same in every trip, as a flag's is, it is enough to know that some trip stores.
#include "arith/bound.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/filter.h"
#include "schedule/serial/scalar_values.h"
#include "schedule/storage/variable.h"

#include <ft/serial.h>

// `x = c ? e : x` as `if (c) x = e`.
static void select_as_branch(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  s = rewrite_parts(r, s);
  int operand = replacing_operand(a, s);
  if (operand) {
    struct ft_stmt store = *s;
    store.value = s->value->args.at[operand];
    Expr *cond = s->value->args.at[0];
    s = stmts_guarded(r->data, s->tag, operand == 1 ? cond : expr_not(a, cond),
                      STMTS(stmt_new(a, store)))
            .at[0];
  }
  PUSH(a, *out, s);
}

// The value of a store, without the scalars that the trip has computed on the way; or null.
static Expr *value_from_iterator(Arena *a, Stmt *loop, Stmt *store) {
  ScalarValues state = scalar_values_new(a, loop);
  StmtList path = stmt_path(a, loop, store->tag->id);
  for (int i = 1; i < path.count; i++) {
    Stmt *parent = path.at[i - 1];
    if (i > 1 && stmt_is_loop(parent))
      state = scalar_values_new(a, loop);
    StmtList siblings = stmt_siblings(parent, path.at[i]);
    scalar_values_run(&state, SLICE(siblings, 0, INDEX_OF(siblings, path.at[i])));
  }
  return scalar_values_expand(&state, store->value);
}

// The one store that all uses of the variable amount to; or null.
static Stmt *common_store(Step *step, Stmt *loop, Var *var) {
  Arena *a = step->arena;
  if (stmt_find_def(loop, var) || stmts_read(loop->body, var))
    return NULL;
  Stmt *common = NULL;
  EACH (use, uses_of(step->scratch, loop->body, var)) {
    EACH (subscript, use.index)
      if (!is_invariant_in(step->scratch, STMTS(loop), subscript))
        return NULL;
    Expr *value = value_from_iterator(a, loop, use.stmt);
    if (!value ||
        (common && (!expr_equal(value, common->value) || !exprs_equal(use.index, common->index))))
      return NULL;
    common = stmt_store(a, use.stmt->tag, var, use.index, value);
  }
  return common;
}

typedef struct {
  StmtList before, after;
  Stmt *loop;
} Deferral;

// A narrow maximum takes fewer instructions, and has more lanes.
static Type trip_type(Step *step, Stmt *loop) {
  int64_t trips = loop_max_trips_by_types(step->scratch, step_facts(step, loop), loop);
  return trips <= INT32_MAX ? FT_I32 : trips <= UINT32_MAX ? FT_U32 : FT_I64;
}

// The new scalar counts the trips up to the last that stores, so 0 means that none has.
static void defer(Step *step, Deferral *d, Stmt *store) {
  Arena *a = step->arena;
  Stmt *loop = d->loop;
  ExprList scalar = {0};
  bool is_flag = !expr_uses(store->value, loop->var);
  Type type = is_flag ? FT_BOOL : trip_type(step, loop);
  const char *name = format(a, "%s_%s", store->var->name, is_flag ? "is_set" : "trips");
  Var *var = var_new(a, VAR_LOCAL, step_fresh_name(step, name), type, 0);
  Expr *none = expr_number(a, type, 0), *found = expr_load(a, var, scalar);
  PUSH(a, d->before, stmt_var_def(a, tag_hidden(&step->tags, store->tag), var, scalar));
  PUSH(a, d->before, stmt_store(a, tag_hidden(&step->tags, store->tag), var, scalar, none));

  Expr *term = is_flag ? expr_bool(a, true)
                       : expr_cast(a, type, expr_offset(a, loop_trip_number(a, loop), 1));
  EACH (use, uses_of(step->scratch, loop->body, store->var)) {
    Stmt *note = stmt_reduce(a, use.stmt->tag, is_flag ? FT_OP_OR : FT_OP_MAX, var, scalar, term);
    d->loop = stmt_replace(a, d->loop, use.stmt->tag->id, STMTS(note));
  }

  Expr *last = loop_value(a, loop, expr_offset(a, expr_cast(a, FT_I64, found), -1));
  Stmt *late = stmt_store(a, tag_derive(&step->tags, "defer_stores", store->tag, NULL), store->var,
                          store->index, expr_substitute(a, store->value, loop->var, last));
  Expr *is_set = is_flag ? found : expr_compare(a, FT_OP_GT, found, none);
  APPEND(a, d->after, stmts_guarded(&step->tags, store->tag, is_set, STMTS(late)));
}

static void defer_stores(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  if (stmts_have_effects(loop->body) || stmts_jump_out(loop->body))
    refuse(step, FT_UNSUPPORTED, loop, "`%s` has an assertion or a call, which may see the stores",
           step_name(step, loop));
  loop = rewrite_parts(&(Rewriter){a, &step->tags, .stmt = select_as_branch}, loop);
  StmtList stores = {0};
  EACH (var, vars_written(step->scratch, loop->body)) {
    Stmt *store = common_store(step, loop, var);
    if (store)
      PUSH(step->scratch, stores, store);
  }
  if (!stores.count)
    refuse(step, FT_UNSUPPORTED, loop,
           "`%s` has no cell that it only overwrites, with a value that can be computed after it",
           step_name(step, loop));
  require_testable(step, STMTS(step_current(step, loop)));
  Deferral d = {.loop = loop};
  EACH (store, stores)
    defer(step, &d, store);
  PUSH(a, d.before, stmt_with_body(a, d.loop, stmts_prune(a, d.loop->body)));
  APPEND(a, d.before, d.after);
  step_replace(step, loop, d.before);
}

Primitive defer_stores_step = {
    .name = "defer_stores",
    .help =
        "Where iterations only overwrite a cell, as with a flag or a last index, finds the last "
        "that does by a reduction, and stores once after the loop.",
    .params = {{"loop", ARG_LOOP}},
    .run = defer_stores,
};

void ft_defer_stores(ft_schedule *s, const char *loop) {
  APPLY(s, defer_stores, {loop});
}
