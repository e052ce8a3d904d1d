// fold_storage(var, dim, size): subscript x becomes x % size, so the dimension is a ring.
//
// Legal where each trip of some loop stays inside a window of `size` subscripts that moves only one
// way. A value that is live in a trip was written no later and is read no sooner, so it lies in
// that trip's window too, and no two subscripts of a window share a slot. What comes before the
// loop must stay in the first window, and what comes after it in the last.
#include "analysis/footprint.h"
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  Step *step;
  Var *var;
  int dim;
  int64_t size;   // as asked for; 0 for the least
  int64_t needed; // the least that some loop would do with, or 0
} Fold;

static bool moves_one_way(const Fold *fold, Stmt *loop, Expr *origin) {
  Arena *a = fold->step->scratch;
  Expr *later = expr_offset(a, expr_symbol(a, loop->var), loop->step);
  Expr *next = expr_substitute(a, origin, loop->var, later);
  return prove_in_loop(a, fold->step->func, loop, expr_compare(a, FT_OP_GE, next, origin)) ||
         prove_in_loop(a, fold->step->func, loop, expr_compare(a, FT_OP_LE, next, origin));
}

static bool stays_in_window(const Fold *fold, StmtList region, Expr *origin, int64_t size) {
  Arena *a = fold->step->scratch;
  if (!stmts_use(region, fold->var))
    return true;
  Footprint cells = footprint_of(a, fold->step->func, region, fold->var, ACCESS_ALL);
  if (cells.is_empty)
    return true;
  Span span = cells.spans[fold->dim];
  if (!span.begin || !span.end || expr_reads_memory(origin))
    return false;
  Expr *inside = expr_and(a, expr_compare(a, FT_OP_GE, span.begin, origin),
                          expr_compare(a, FT_OP_LE, span.end, expr_offset(a, origin, size)));
  Expr *holds = expr_or(a, expr_compare(a, FT_OP_GE, span.begin, span.end), inside);
  if (cells.guard)
    holds = expr_or(a, expr_not(a, cells.guard), holds);
  return prove(a, fold->step->func, region.at[0], holds);
}

// The size of the ring if the loop at this position of the list carries the window; otherwise 0.
static int64_t ring_over(Fold *fold, StmtList list, int position) {
  Arena *a = fold->step->scratch;
  Stmt *loop = list.at[position];
  if (expr_uses(loop->begin, fold->var) || expr_uses(loop->end, fold->var))
    return 0;
  Footprint cells = footprint_of(a, fold->step->func, loop->body, fold->var, ACCESS_ALL);
  Expr *origin = cells.is_empty ? NULL : cells.spans[fold->dim].origin;
  int64_t width;
  if (!origin || !expr_is_int(cells.spans[fold->dim].extent, &width) || width < 1 ||
      !expr_uses(origin, loop->var) || expr_reads_memory(origin) ||
      !moves_one_way(fold, loop, origin))
    return 0;
  if (fold->size && fold->size < width) {
    fold->needed = width;
    return 0;
  }
  int64_t size = fold->size ? fold->size : width;
  Expr *last =
      loop_value(a, loop, expr_max(a, expr_offset(a, loop_trips(a, loop), -1), expr_int(a, 0)));
  bool fits = stays_in_window(fold, SLICE(list, 0, position),
                              expr_substitute(a, origin, loop->var, loop->begin), size) &&
              stays_in_window(fold, SLICE(list, position + 1, list.count),
                              expr_substitute(a, origin, loop->var, last), size);
  return fits ? size : 0;
}

// Searches a list that no value of the variable enters or leaves.
static int64_t find_ring(Fold *fold, StmtList list) {
  StmtList users = {0};
  for (int i = 0; i < list.count; i++) {
    if (!stmts_use(SLICE(list, i, i + 1), fold->var))
      continue;
    PUSH(fold->step->scratch, users, list.at[i]);
    int64_t size = list.at[i]->kind == FT_STMT_FOR ? ring_over(fold, list, i) : 0;
    if (size)
      return size;
  }
  if (users.count != 1)
    return 0;
  Arena *a = fold->step->scratch;
  StmtList body = users.at[0]->body;
  bool is_closed = uses_of(a, body, fold->var).count == uses_of(a, users, fold->var).count &&
                   reads_are_covered(a, fold->step->func, body, fold->var);
  return is_closed ? find_ring(fold, body) : 0;
}

static ExprList fold_index(Arena *a, ExprList index, void *data) {
  const Fold *fold = data;
  return exprs_splice(a, index, fold->dim, 1,
                      EXPRS(expr_floor_mod(a, index.at[fold->dim], fold->size)));
}

static void run(Step *step) {
  Arena *a = step->arena;
  struct ft_stmt def = *require_local(step, &step->args[0]);
  Fold fold = {step, def.var, require_dimension(step, def.var, step->args[1].number),
               step->args[2].number};
  StmtList scope = var_scope(step, step->args[0].stmt);
  require_unshared(step, scope, def.var);
  fold.size = find_ring(&fold, scope);
  if (!fold.size && fold.needed)
    refuse(step, FT_UNPROVED, step->args[0].stmt, "%lld entries of `%s` may be in use at once",
           (long long)fold.needed, def.var->name);
  if (!fold.size)
    refuse(step, FT_UNPROVED, step->args[0].stmt,
           "no loop slides a window of constant size over dimension %d of `%s`\n"
           "`fuse`, or `compute_at` with store_at, puts its writes and reads in one loop",
           fold.dim, def.var->name);
  def.index = exprs_splice(a, def.index, fold.dim, 1, EXPRS(expr_int(a, fold.size)));
  StmtList list = stmt_list(a, stmt_new(a, def));
  require_fit(step, list.at[0]);
  scope = stmts_drop_promises(a, scope, def.var);
  APPEND(a, list, stmts_redirect(a, scope, def.var, def.var, fold_index, &fold));
  step_replace_run(step, list.at[0], list.count, list);
}

Primitive fold_storage_step = {
    .name = "fold_storage",
    .help = "Makes a dimension of a local a ring that holds only the entries in use at one time.",
    .params = {{"var", ARG_VAR},
               {"dim", ARG_INT},
               {"size", ARG_INT, .optional = true, .least = 1, .most = INT32_MAX}},
    .run = run,
};

void ft_fold_storage(ft_schedule *s, const char *var, int dim, int64_t size) {
  APPLY(s, fold_storage, {var}, {.number = dim}, {.number = size});
}
