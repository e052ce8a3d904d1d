// The backward program: for each list, what it must recompute, and then the adjoints of its
// statements from last to first.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/sweep.h"

typedef struct {
  Diff *diff;
  Map ascending; // by iterator, the loops that have been turned to run down
} Reversal;

typedef struct {
  Diff *diff;
  Stmt *stmt;
  bool found;
} Search;

static bool find_target(void *data, Expr *e) {
  Search *search = data;
  if (e->kind == EXPR_LOAD && e->var == search->stmt->var && !search->found)
    search->found = may_be_target(search->diff, search->stmt, e);
  return true;
}

static bool reads_target(Diff *d, Stmt *s, Expr *value) {
  Search search = {d, s};
  walk_expr(&(Walker){.expr = find_target, .data = &search}, value);
  return search.found;
}

// The value that a store leaves, if it can still be read; else null. Where the backward program
// decides a branch anew, the forward one may not have stored it.
static Expr *lasting_result(Diff *d, Stmt *s) {
  if (s->kind != FT_STMT_STORE || s->value->kind != EXPR_OP || result_is_overwritten(d, s))
    return NULL;
  EACH (around, s->var->kind == VAR_BUFFER ? path_to(d, s) : NO_STMTS)
    if (around->kind == FT_STMT_IF && depends_on_rounding(d, around->cond))
      return NULL;
  Var *stand_in = local_like(d, s->var, "", s->var->rank);
  note(d, stand_in)->after = s->var;
  return expr_load(d->arena, stand_in, s->index);
}

static Stmt *set_gradient(Diff *d, Stmt *s, Expr *value) {
  Arena *a = d->arena;
  Var *gradient = derivative(d, s->var);
  return stmt_store(a, derive(d, "grad", s), gradient, s->index,
                    value ? expr_cast(a, gradient->type, value)
                          : expr_number(a, gradient->type, 0));
}

static Expr *take_share(Shares *found, Expr *leaf) {
  for (int i = 0; i < found->shares.count; i++) {
    Share share = found->shares.at[i];
    if (expr_equal(share.leaf, leaf)) {
      found->shares.at[i] = found->shares.at[--found->shares.count];
      return share.weight;
    }
  }
  return NULL;
}

// An assignment hands the cell's gradient on to what it read, and leaves the old value none. That
// zero is stored only if something would read it. An addition leaves the gradient as it is.
static StmtList reverse_write(Diff *d, Stmt *s) {
  Arena *a = d->arena;
  Expr *wins = remark(d, s)->wins, *cell = expr_load(a, s->var, s->index);
  bool adds = s->kind == FT_STMT_REDUCE_TO && (s->op == FT_OP_ADD || wins);
  Expr *value = adds ? s->value : stmt_stored_value(a, s), *weight = derivative_cell(d, cell);
  bool in_place = reads_target(d, s, value);
  StmtList out = {0};
  if (in_place)
    weight = declare(d, s, "weight", weight, &out);
  Sweep sw = {d, s, "grad", value, lasting_result(d, s)};
  Shares found = sweep(&sw, value, weight);
  APPEND(a, out, found.temporaries);
  if (in_place && !adds)
    PUSH(a, out, set_gradient(d, s, take_share(&found, cell)));
  APPEND(a, out, shares_paid(&sw, found));
  if (!in_place && !adds && overwrites_active_value(d, s))
    PUSH(a, out, set_gradient(d, s, NULL));
  return wins ? stmt_list(a, stmt_if(a, derive(d, "grad", s), wins, out, NO_STMTS)) : out;
}

static bool find_other_cell(void *data, Expr *e) {
  Search *search = data;
  search->found |= e->kind == EXPR_LOAD && e->var == search->stmt->var &&
                   !exprs_equal(e->args, search->stmt->index);
  return true;
}

// Trips that write cells of their own also have the gradients of those cells to themselves. Trips
// may share a cell that they only read, so the promise does not extend to such reads.
static StmtList with_promises(Diff *d, Stmt *s, StmtList code) {
  Search search = {d, s};
  walk_expr(&(Walker){.expr = find_other_cell, .data = &search}, s->value);
  EACH (promise, s->promises)
    if (promise.var == s->var && !search.found)
      code = stmts_promise(d->arena, code,
                           (Promise){promise.key, derivative(d, s->var), promise.iteration});
  return code;
}

// Code that reads the kernel's variables as the statement does.
static StmtList reverse_leaf(Diff *d, Stmt *s) {
  Arena *a = d->arena;
  Remark *about = remark(d, s);
  if (about->overruled)
    return about->is_initial && is_active(d, s->var) && overwrites_active_value(d, s)
               ? stmt_list(a, set_gradient(d, s, NULL))
               : NO_STMTS;
  check_effects(d, s);
  if (stmt_is_write(s) && is_active(d, s->var))
    return with_promises(d, s, reverse_write(d, s));
  if (s->kind != FT_STMT_RETURN || !d->result_is_output)
    return about->code;
  Sweep sw = {d, s, "grad"};
  Shares found = sweep(&sw, s->value, expr_symbol(a, d->d_return));
  APPEND(a, found.temporaries, shares_paid(&sw, found));
  return found.temporaries;
}

static Stmt *reverse_loop(Reversal *rv, Stmt *s, StmtList body) {
  Diff *d = rv->diff;
  Arena *a = d->arena;
  struct ft_stmt loop = {FT_STMT_FOR,
                         derive(d, "grad", s),
                         s->var,
                         .step = s->step,
                         .begin = recall_expr(d, s, s->begin),
                         .end = recall_expr(d, s, s->end)};
  Stmt *same = stmt_new(a, loop);
  if (s->step > 0)
    map_put(a, &rv->ascending, s->var, same);
  loop.begin = simplify_expr(a, NULL, loop_value(a, same, expr_offset(a, loop_trips(a, same), -1)));
  loop.end = simplify_expr(a, NULL, expr_offset(a, same->begin, s->step > 0 ? -1 : 1));
  loop.step = -s->step;
  loop.body = body;
  return stmt_new(a, loop);
}

static StmtList reverse_list(Reversal *rv, Stmt *parent, bool in_orelse);

static StmtList reverse_stmt(Reversal *rv, Stmt *s) {
  Diff *d = rv->diff;
  Arena *a = d->arena;
  if (s->size == 1)
    return recall_stmts(d, s, reverse_leaf(d, s));
  StmtList body = reverse_list(rv, s, false), orelse = reverse_list(rv, s, true);
  if (!body.count && !orelse.count)
    return NO_STMTS;
  if (s->kind == FT_STMT_WHILE)
    cannot(d, s, "a rule in this loop is for statements that change nothing with a derivative");
  if (s->kind == FT_STMT_FOR)
    return stmt_list(a, reverse_loop(rv, s, body));
  return stmt_list(
      a, stmt_new(a, (struct ft_stmt){s->cond ? FT_STMT_IF : FT_STMT_BLOCK, derive(d, "grad", s),
                                      .cond = recall_expr(d, s, s->cond), .body = body,
                                      .orelse = orelse}));
}

// Each gradient of a local starts as zeros, just before the first code that uses it.
static void declare_gradients(Diff *d, StmtList list, StmtList code, Map *declared, StmtList *out) {
  Arena *a = d->arena;
  EACH (def, code.count ? list : NO_STMTS) {
    Var *gradient = def->kind == FT_STMT_VAR_DEF ? note(d, def->var)->derivative : NULL;
    if (!gradient || map_get(declared, gradient) || !stmts_use(code, gradient))
      continue;
    map_put(a, declared, gradient, def);
    ExprList extents = {0};
    EACH (extent, def->index)
      PUSH(a, extents, recall_expr(d, def, extent));
    PUSH(a, *out, stmt_var_def(a, derive(d, "grad", def), gradient, extents));
    PUSH(a, *out, fill_with_zeros(d, def, gradient, extents));
  }
}

// The forward program has passed every assertion of the list, so each can be taken for granted.
static StmtList known_facts(Diff *d, StmtList list) {
  StmtList out = {0};
  EACH (s, list)
    if ((s->kind == FT_STMT_ASSERT || s->kind == FT_STMT_ASSUME) && !expr_reads_memory(s->cond))
      PUSH(d->arena, out,
           stmt_new(d->arena,
                    (struct ft_stmt){FT_STMT_ASSUME, derive(d, "grad", s), .cond = s->cond}));
  return out;
}

static StmtList reverse_list(Reversal *rv, Stmt *parent, bool in_orelse) {
  Diff *d = rv->diff;
  StmtList list = in_orelse ? parent->orelse : parent->body, adjoints = {0};
  Map declared = {0};
  for (int i = list.count - 1; i >= 0; i--) {
    StmtList code = reverse_stmt(rv, list.at[i]);
    declare_gradients(d, list, code, &declared, &adjoints);
    APPEND(d->arena, adjoints, code);
  }
  if (!adjoints.count)
    return NO_STMTS;
  StmtList out = known_facts(d, list);
  APPEND(d->arena, out, recompute_scope(d, parent, in_orelse));
  APPEND(d->arena, out, adjoints);
  return out;
}

static bool has_result(void *unused, Stmt *s) {
  (void)unused;
  return (stmt_is_write(s) && s->var->kind == VAR_BUFFER) || is_impure(s) ||
         s->kind == FT_STMT_ASSERT;
}

typedef struct {
  const Reversal *reversal;
  Func *func;
} Turning;

// A loop whose trips only meet in sums may as well run up, which is what schedules expect.
static void turn_up(const Rewriter *r, Stmt *s, StmtList *out) {
  const Turning *t = r->data;
  Stmt *up = s->kind == FT_STMT_FOR ? map_get(&t->reversal->ascending, s->var) : NULL;
  Stmt *inside = rewrite_parts(r, s);
  if (up) {
    SCRATCH(scratch, arena_context(r->arena));
    DependenceQuery query = carried_by(scratch, t->func, s, 0);
    query.ignore_reductions = true;
    if (!dependence_may_exist(scratch, &query))
      inside = stmt_with_body(r->arena, up, inside->body);
  }
  PUSH(r->arena, *out, inside);
}

StmtList backward_body(Diff *d) {
  Arena *a = d->arena;
  Reversal rv = {d};
  StmtList body = with_workspaces(d, reverse_list(&rv, d->func->root, false));
  body = slice_closed(a, body, has_result, NULL);
  struct Func *f = func_copy(a, d->func);
  add_params(a, f, &d->tapes);
  add_params(a, f, &d->gradients);
  f->root = stmt_with_body(a, f->root, body);
  f->next_id = d->tags.next_id;
  body = rewrite_stmts(&(Rewriter){a, &(Turning){&rv, f}, .stmt = turn_up}, body);
  f->root = stmt_with_body(a, f->root, body);
  return arrange(d, f);
}
