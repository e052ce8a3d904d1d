// Puts a team around each parallel loop, and makes safe the reductions that its trips share.
//
// The step has shown that two trips meet in a cell only to reduce into it, in any order. Each
// thread then reduces into a private copy of the cells, which it adds in at the end; or else every
// update is atomic.
#include "analysis/dependence.h"
#include "analysis/footprint.h"
#include "arith/trips.h"
#include "ast/scopes.h"
#include "lower/passes/passes.h"
#include "support/text.h"

enum {
  FEW_CELLS = 4, // that are quicker to add in by atomics than under a lock
  LEAST_STRIPE = 128,
  // Where subscripts come from data, a copy must not have many more cells than the loop has trips.
  FREE_CELLS = 4096,
  CELLS_PER_TRIP = 256,
};

typedef struct {
  Pass *pass;
  Func *func;
} Teams;

// The statements of a team.
typedef struct {
  ft_parallel_scope scope;
  StmtList before, loop, after;
} Team;

typedef struct {
  Var *var;
  Stmt *reduce;   // null if the variable cannot have a private copy
  Footprint box;  // of the copy
  bool may_miss;  // the box is only as declared, so an update may lie outside it
  Expr *is_small; // null, or a test that the copy is worth its cost
} Shared;
typedef LIST(Shared) SharedList;

static ExprList from_origin(Arena *a, ExprList index, void *data) {
  const Footprint *box = data;
  ExprList moved = {0};
  for (int d = 0; d < index.count; d++)
    PUSH(a, moved, expr_sub(a, index.at[d], box->spans[d].origin));
  return moved;
}

static ExprList box_extents(Arena *a, const Shared *shared) {
  ExprList extents = {0};
  for (int d = 0; d < shared->var->rank; d++) {
    Expr *extent = shared->box.spans[d].extent;
    if (shared->box.guard && !expr_is_int(extent, NULL))
      extent = expr_select(a, shared->box.guard, extent, expr_int(a, 0));
    PUSH(a, extents, extent);
  }
  return extents;
}

// As a double, which cannot overflow.
static Expr *cell_count(Arena *a, ExprList extents) {
  Expr *count = expr_number(a, FT_F64, 1);
  EACH (extent, extents)
    count = expr_mul(a, count, expr_cast(a, FT_F64, extent));
  return count;
}

// Runs `s` for each value of the symbols in `cell`.
static Stmt *over_box(Pass *p, ExprList cell, ExprList extents, int width, Stmt *s) {
  for (int d = cell.count - 1; d >= 0; d--) {
    LoopMarks marks = {.vector_width = d == cell.count - 1 ? width : 0};
    s = stmt_counted(p->arena, s->tag, cell.at[d]->var, extents.at[d], marks, STMTS(s));
  }
  return s;
}

typedef struct {
  Shared *shared;
  Var *copy;
} Redirection;

// An update outside the box goes straight to the shared array.
static void update_copy_if_inside(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Redirection *to = r->data;
  Shared *shared = to->shared;
  if (s->kind != FT_STMT_REDUCE_TO || s->var != shared->var) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  Expr *is_inside = NULL;
  ExprList cell = from_origin(a, s->index, &shared->box), extents = box_extents(a, shared);
  for (int d = 0; d < cell.count; d++)
    is_inside = expr_and(a, is_inside,
                         expr_compare(a, FT_OP_LT, expr_cast(a, FT_U64, cell.at[d]),
                                      expr_cast(a, FT_U64, extents.at[d])));
  PUSH(a, *out,
       stmt_if(a, s->tag, is_inside,
               stmts_redirect(a, STMTS(s), s->var, to->copy, from_origin, &shared->box),
               make_atomic(a, STMTS(s), s->var)));
}

// The first dimension that is not known to be short, or else the longest.
static int dimension_to_cut(ExprList extents) {
  int best = 0;
  int64_t longest = 0, length;
  for (int d = 0; d < extents.count && longest < TEAM_LOCKS; d++) {
    length = expr_is_int(extents.at[d], &length) ? length : INT64_MAX;
    best = length > longest ? d : best;
    longest = length > longest ? length : longest;
  }
  return best;
}

// The copy is added in by stripes, each under a lock of its own. So threads follow each other
// through it, and as many work at once as there are stripes. That needs every thread to cut the
// same cells in the same way, which holds since the box is that of the whole loop.
static Stmt *add_in_stripes(Pass *p, ExprList cell, ExprList extents, int width, Stmt *flush) {
  Arena *a = p->arena;
  Tag *tag = flush->tag;
  if (!cell.count)
    return stmt_critical(a, tag, STMTS(flush));
  int d = dimension_to_cut(extents);
  // In whole blocks, so that a small copy takes few locks and no two stripes share a vector.
  int64_t block = d == cell.count - 1 ? LEAST_STRIPE : 1;
  Expr *extent = extents.at[d], *stripe = expr_symbol(a, var_iterator(a, "stripe"));
  Expr *length = expr_scale(a, expr_ceil_div(a, extent, TEAM_LOCKS * block), block);
  Expr *first = expr_mul(a, stripe, length);
  ExprList part = LIST_COPY(a, extents);
  part.at[d] = expr_min(a, length, expr_sub(a, extent, first));
  flush = stmts_substitute(a, STMTS(flush), cell.at[d]->var, expr_add(a, first, cell.at[d])).at[0];
  struct ft_stmt locked = *stmt_critical(a, tag, STMTS(over_box(p, cell, part, width, flush)));
  locked.value = stripe;
  Stmt *unless_empty = stmt_if(a, tag, expr_compare(a, FT_OP_LT, first, extent),
                               STMTS(stmt_new(a, locked)), (StmtList){0});
  return stmt_counted(a, tag, stripe->var, expr_int(a, TEAM_LOCKS), (LoopMarks){0},
                      STMTS(unless_empty));
}

static void add_private_copy(Pass *p, Team *team, Shared *shared) {
  Arena *a = p->arena;
  Stmt *reduce = shared->reduce;
  Var *var = shared->var;
  Var *copy = var_new(a, VAR_LOCAL, format(a, "%s_own", var->name), reduce->value->type, var->rank);
  ExprList extents = box_extents(a, shared), cell = {0}, target = {0};
  for (int d = 0; d < var->rank; d++) {
    PUSH(a, cell, expr_symbol(a, var_iterator(a, "cell")));
    PUSH(a, target, expr_add(a, shared->box.spans[d].origin, cell.at[d]));
  }
  Expr *count = cell_count(a, extents);
  bool is_few = count->kind == EXPR_CONST && count->value.f <= FEW_CELLS;
  int width = is_few ? 0 : target_lanes(p->target, copy->type);

  Stmt *clear = stmt_store(a, reduce->tag, copy, cell, reduction_neutral(a, reduce));
  PUSH(a, team->before, stmt_var_def(a, reduce->tag, copy, extents));
  PUSH(a, team->before, over_box(p, cell, extents, width, clear));
  Rewriter guarded = {a, &(Redirection){shared, copy}, .stmt = update_copy_if_inside};
  team->loop = shared->may_miss
                   ? rewrite_stmts(&guarded, team->loop)
                   : stmts_redirect(a, team->loop, var, copy, from_origin, &shared->box);

  Stmt *flush = reduction_flush(&p->tags, reduce, target, expr_load(a, copy, cell));
  if (is_few || !scope_has_critical(team->scope))
    APPEND(a, team->after,
           make_atomic(a, stmt_list(a, over_box(p, cell, extents, width, flush)), var));
  else
    PUSH(a, team->after, add_in_stripes(p, cell, extents, width, flush));
}

static Stmt *make_team(Pass *p, Stmt *loop, SharedList all, bool all_are_small) {
  Arena *a = p->arena;
  Team team = {loop->marks.parallel, .loop = stmt_list(a, loop)};
  EACH (shared, all) {
    if (shared.reduce && (all_are_small || !shared.is_small))
      add_private_copy(p, &team, &shared);
    else
      team.loop = make_atomic(a, team.loop, shared.var);
  }
  APPEND(a, team.before, team.loop);
  APPEND(a, team.before, team.after);
  struct ft_stmt made = *stmt_team(a, loop->tag, team.scope, team.before);
  if (loop->marks.min_work)
    made.cond = expr_compare(a, FT_OP_LT, innermost_trips(a, loop),
                             expr_number(a, FT_F64, (double)loop->marks.min_work));
  return stmt_new(a, made);
}

// Where data gives the subscripts, the declared extents are the best guess at their range.
static void find_box(Teams *t, Stmt *loop, Shared *shared) {
  Arena *a = t->pass->arena;
  Var *var = shared->var;
  const Buffer *buffer = func_buffer(t->func, var);
  Footprint sure = shared->box = footprint_of(a, t->func, STMTS(loop), var, ACCESS_ALL);
  if (sure.is_empty || sure.is_exact || sure.member || !buffer || !buffer->unpromised)
    return;
  Footprint declared =
      footprint_of(a, func_trusting(a, t->func, var), STMTS(loop), var, ACCESS_ALL);
  for (int d = 0; d < var->rank && declared.is_bounded; d++) {
    Span span = sure.spans[d];
    bool is_narrower = !span.extent || (expr_is_int(span.extent, NULL) &&
                                        !expr_equal(span.extent, declared.spans[d].extent));
    shared->may_miss |= is_narrower;
  }
  if (shared->may_miss)
    shared->box = declared;
}

static Shared plan_sharing(Teams *t, Stmt *loop, Var *var) {
  Arena *a = t->pass->arena;
  Shared shared = {var};
  Stmt *reduce = sole_reduction(STMTS(loop), var, t->pass->fp);
  if (!reduce || loop->marks.reduce == REDUCE_ATOMIC)
    return shared;
  if (var->rank) {
    find_box(t, loop, &shared);
    if (shared.box.is_empty || !shared.box.is_bounded)
      return shared;
  }
  shared.reduce = reduce;
  if (!var->rank || shared.box.is_exact || shared.box.member ||
      loop->marks.reduce == REDUCE_PRIVATE)
    return shared;
  Expr *count = cell_count(a, box_extents(a, &shared));
  Expr *trips = expr_cast(a, FT_F64, loop_trips(a, loop));
  Expr *limit = expr_add(a, expr_number(a, FT_F64, FREE_CELLS),
                         expr_mul(a, expr_number(a, FT_F64, CELLS_PER_TRIP), trips));
  if (count->kind != EXPR_CONST || count->value.f > FREE_CELLS)
    shared.is_small = expr_compare(a, FT_OP_LE, count, limit);
  return shared;
}

// The variables in whose cells two trips may meet.
static SharedList find_shared(Teams *t, Stmt *loop) {
  Arena *a = t->pass->arena;
  SharedList all = {0};
  EACH (var, vars_reduced(a, loop->body)) {
    DependenceQuery query = carried_by(a, t->func, loop, t->pass->fp);
    query.only = var;
    query.ignore_reductions = false;
    if (dependence_may_exist(a, &query))
      PUSH(a, all, plan_sharing(t, loop, var));
  }
  return all;
}

static void start_team(const Rewriter *r, Stmt *s, StmtList *out) {
  Teams *t = r->data;
  Arena *a = r->arena;
  if (s->kind != FT_STMT_FOR || !s->marks.parallel) {
    PUSH(a, *out, rewrite_parts(r, s));
    return;
  }
  SharedList all = find_shared(t, s);
  Expr *all_are_small = NULL;
  EACH (shared, all)
    all_are_small = expr_and(a, all_are_small, shared.is_small);
  Stmt *team = make_team(t->pass, s, all, true);
  if (all_are_small)
    team = stmt_if(a, s->tag, all_are_small, STMTS(team), STMTS(make_team(t->pass, s, all, false)));
  PUSH(a, *out, team);
}

Func *start_teams(Pass *p, Func *f) {
  Rewriter rewriter = {p->arena, &(Teams){p, f}, .stmt = start_team};
  return func_with_root(p->arena, f, rewrite_parts(&rewriter, f->root), p->tags.next_id);
}
