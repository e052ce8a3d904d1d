// prune: drops a loop's stores to scalar locals that nothing reads, in it or after it. Those are
// mostly counters whose uses the front end has replaced by closed forms.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"

#include <ft/idioms.h>

typedef struct {
  Arena *arena;
  VarList vars;
} Loaded;

static bool note_load(void *data, Expr *e) {
  Loaded *loaded = data;
  if ((e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && !CONTAINS(loaded->vars, e->var))
    PUSH(loaded->arena, loaded->vars, e->var);
  return true;
}

static bool note_call(void *data, Stmt *s) {
  Loaded *kept = data;
  if (stmt_is_write(s) && stmts_have_effects(STMTS(s)))
    PUSH(kept->arena, kept->vars, s->var);
  return true;
}

VarList unread_scalars(Arena *a, Func *f, Stmt *loop, bool only_updated) {
  Loaded kept = {a};
  walk_stmt(&(Walker){note_call, note_load, .data = &kept}, loop);
  VarList unread = {0}, read = vars_read(a, loop->body);
  EACH (var, vars_written(a, loop->body))
    if (var->kind == VAR_LOCAL && !var->rank && !CONTAINS(kept.vars, var) &&
        (!only_updated || CONTAINS(read, var)) &&
        (stmt_find_def(loop, var) || !var_is_live_after(a, f, loop, var)))
      PUSH(a, unread, var);
  return unread;
}

static void drop_stores(const Rewriter *r, Stmt *s, StmtList *out) {
  const VarList *unread = r->data;
  if (s->kind == FT_STMT_FOR || !CONTAINS(*unread, s->var))
    PUSH(r->arena, *out, rewrite_parts(r, s));
}

Stmt *without_unread_stores(Arena *a, Func *f, Stmt *loop) {
  VarList unread = unread_scalars(a, f, loop, false);
  return rewrite_parts(&(Rewriter){a, &unread, .stmt = drop_stores}, loop);
}

static void prune(Step *step) {
  Stmt *loop = step->args[0].stmt;
  Stmt *pruned = without_unread_stores(step->arena, step->func, loop);
  if (pruned == loop)
    refuse(step, FT_INVALID, loop, "every scalar that `%s` sets may be read",
           step_name(step, loop));
  step_replace(step, loop, STMTS(pruned));
}

Primitive prune_step = {
    .name = "prune",
    .help = "Drops a loop's stores to scalar locals that nothing reads.",
    .params = {{"loop", ARG_LOOP}},
    .run = prune,
};

void ft_prune(ft_schedule *s, const char *loop) {
  APPLY(s, prune, {loop});
}
