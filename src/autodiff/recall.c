// Forward values in the backward program. A load whose cell is never written again can read the
// variable's last value; any other reads a save, which is such a variable. The last value is in the
// argument, on a tape, or recomputed at the start of the variable's scope.
//
// To recompute is to run that scope's statements again, so a variable of the scope can be read just
// as it was, and the others are recalled in turn.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

typedef struct {
  Stmt *root; // of the kernel when this attempt began
  bool is_whole_kernel;
  Map declared;   // the locals of the scope, at any depth
  VarList wanted; // what it recomputes
} Rerun;

typedef struct {
  Diff *diff;
  Stmt *at;     // the statement of the kernel whose view is wanted
  Rerun *rerun; // null for code that is not in one
} Recall;

static Expr *recall(const Recall *rc, Expr *e);

static ExprList recall_all(const Recall *rc, ExprList list) {
  ExprList recalled = {0};
  EACH (e, list)
    PUSH(rc->diff->arena, recalled, recall(rc, e));
  return recalled;
}

static Expr *access_to(const Recall *rc, Expr *e, Var *var, ExprList index) {
  struct ft_expr fields = *e;
  fields.var = var;
  fields.args = recall_all(rc, index);
  return expr_new(rc->diff->arena, fields);
}

static Expr *last_value(const Recall *rc, Expr *e, Var *var) {
  Diff *d = rc->diff;
  const Home *tape = var->kind == VAR_LOCAL ? tape_of(d, var) : NULL;
  if (tape)
    return access_to(rc, e, tape->array, home_index(d->arena, tape, e->args));
  note(d, var)->is_needed = true;
  return access_to(rc, e, var, e->args);
}

static bool is_rerun(const Recall *rc, Expr *e) {
  Diff *d = rc->diff;
  Var *var = e->var;
  bool is_local = var->kind == VAR_LOCAL;
  if (!rc->rerun ||
      !(is_local ? map_get(&rc->rerun->declared, var) != NULL : rc->rerun->is_whole_kernel))
    return false;
  if (CONTAINS(rc->rerun->wanted, var) || (is_local && !tape_of(d, var)))
    return true;
  if (!is_overwritten(d, rc->at, e))
    return false;
  // A helper gets no save of its own, which would have no end.
  return rc->at->tag->id >= d->first_helper ||
         (is_local ? can_recompute(d, var) : prefers_recomputing(d, var));
}

static Expr *recall_access(const Recall *rc, Expr *e) {
  Diff *d = rc->diff;
  Var *var = e->var;
  if (note(d, var)->after)
    return last_value(rc, e, note(d, var)->after);
  if (!declaration(d, var) && !func_buffer(d->func, var))
    return access_to(rc, e, var, e->args); // it is the backward program's own
  if (is_rerun(rc, e)) {
    if (!CONTAINS(rc->rerun->wanted, var))
      PUSH(d->arena, rc->rerun->wanted, var);
    return access_to(rc, e, var, e->args);
  }
  if (!is_overwritten(d, rc->at, e))
    return last_value(rc, e, var);
  Expr *copy = saved_value(d, rc->at, e);
  return copy ? recall(rc, copy) : e;
}

static Expr *recall(const Recall *rc, Expr *e) {
  if (!e || (rc->rerun && rc->rerun->root != rc->diff->func->root))
    return e; // after an edit, the rerun is made afresh
  if (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS)
    return recall_access(rc, e);
  return expr_with_args(rc->diff->arena, e, recall_all(rc, e->args));
}

// The generic rewrite goes from the leaves up, but a saved load must be found by its subscripts as
// they were.
static void recall_stmt(const Rewriter *r, Stmt *s, StmtList *out) {
  Recall rc = *(const Recall *)r->data;
  if (rc.rerun && s->kind == FT_STMT_REDUCE_TO && note(rc.diff, s->var)->decides)
    note(rc.diff, s->var)->keeps_order = true;
  struct ft_stmt fields = *rewrite_parts(r, s);
  if (rc.rerun) {
    rc.at = s;
    if (is_impure(s))
      cannot(rc.diff, s,
             "`%s` is not pure, so it cannot be called again, and no tape has a size "
             "for its results here",
             s->value->callee->name);
  }
  fields.index = recall_all(&rc, s->index);
  fields.value = recall(&rc, s->value);
  fields.cond = recall(&rc, s->cond);
  fields.begin = recall(&rc, s->begin);
  fields.end = recall(&rc, s->end);
  s = stmt_new(r->arena, fields);
  PUSH(r->arena, *out, rc.rerun ? in_written_order(rc.diff, s) : s);
}

Expr *recall_expr(Diff *d, Stmt *s, Expr *e) {
  return recall(&(Recall){d, s}, e);
}

StmtList recall_stmts(Diff *d, Stmt *s, StmtList code) {
  return rewrite_stmts(&(Rewriter){d->arena, &(Recall){d, s}, .stmt = recall_stmt}, code);
}

static StmtList scope_now(Diff *d, Stmt *parent, bool in_orelse) {
  parent = LAST(path_to(d, parent));
  return in_orelse ? parent->orelse : parent->body;
}

// Each attempt may want more variables, or add saves to the kernel.
static StmtList rerun_scope(Diff *d, Stmt *parent, bool in_orelse, Rerun *rerun) {
  Arena *a = d->arena;
  for (;;) {
    StmtList scope = scope_now(d, parent, in_orelse);
    EACH (s, stmts_flatten(a, scope))
      if (s->kind == FT_STMT_VAR_DEF)
        map_put(a, &rerun->declared, s->var, s);
    rerun->root = d->func->root;
    int count = rerun->wanted.count;
    Rewriter r = {a, &(Recall){d, .rerun = rerun}, .stmt = recall_stmt};
    StmtList code = rewrite_stmts(&r, slice_writes(a, scope, rerun->wanted));
    if (rerun->wanted.count == count && rerun->root == d->func->root)
      return code;
  }
}

StmtList recompute_scope(Diff *d, Stmt *parent, bool in_orelse) {
  Arena *a = d->arena;
  Rerun rerun = {.is_whole_kernel = parent->kind == FT_STMT_FUNC};
  EACH (s, scope_now(d, parent, in_orelse))
    if (s->kind == FT_STMT_VAR_DEF && note(d, s->var)->is_needed)
      PUSH(a, rerun.wanted, s->var);
  if (!rerun.wanted.count)
    return NO_STMTS;
  StmtList code = rerun_scope(d, parent, in_orelse, &rerun), out = {0};
  EACH (var, rerun.wanted)
    if (var->kind == VAR_BUFFER) {
      Home shadow = shadow_of(d, var, &out);
      code = move_to_home(a, code, var, &shadow);
    }
  // The scope's own locals stay who they are, since the code that follows reads them.
  EACH (s, code)
    if (s->kind == FT_STMT_VAR_DEF)
      PUSH(a, out, stmt_with_tag(a, s, derive(d, "recompute", s)));
    else
      APPEND(a, out, stmts_clone(&d->tags, STMTS(s), "recompute"));
  return out;
}
