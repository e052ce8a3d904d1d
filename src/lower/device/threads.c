// Carries out the plan of a launch: writes what one thread runs, and the host's side of it.
#include "lower/device/launch.h"
#include "lower/device/maths.h"
#include "support/number.h"
#include "support/text.h"

// Each block of a grid has a slice of scratch, so a launch with some is cut into grids no larger
// than this along each of its one, two or three axes.
static const int64_t scratch_grids[] = {1024, 32, 10};

Stmt *stmt_sync(Launch *l, DeviceOp op, int number) {
  return stmt_new(l->pass->arena,
                  (struct ft_stmt){STMT_DEVICE, l->tag, .op = (Op)op, .step = number});
}

Outside device_word = {"word", "uint32_t word(int64_t position)", FT_U32};

ExprList device_words(Launch *l, DeviceOp op, int number, ExprList operands, int count,
                      StmtList *out) {
  Arena *a = l->pass->arena;
  ExprList none = {0}, words = {0};
  struct ft_stmt s = *stmt_sync(l, op, number);
  s.index = operands;
  s.end = expr_int(a, count);
  PUSH(a, *out, stmt_new(a, s));
  for (int i = 0; i < count; i++) {
    Var *word = var_new(a, VAR_LOCAL, "word", FT_U32, 0);
    Expr *call = expr_new(a, (struct ft_expr){EXPR_CALL, FT_U32, .callee = &device_word,
                                              .args = EXPRS(expr_int(a, i))});
    PUSH(a, *out, stmt_var_def(a, l->tag, word, none));
    PUSH(a, *out, stmt_store(a, l->tag, word, none, call));
    PUSH(a, words, expr_load(a, word, none));
  }
  return words;
}

Stmt *only_if(Launch *l, Expr *cond, StmtList list) {
  Arena *a = l->pass->arena;
  return cond ? stmt_if(a, l->tag, cond, list, (StmtList){0}) : stmt_block(a, l->tag, list);
}

Var *declare_shared(Launch *l, const char *name, Type type, ExprList extents) {
  Arena *a = l->pass->arena;
  struct ft_stmt def =
      *stmt_var_def(a, l->tag, var_new(a, VAR_LOCAL, name, type, extents.count), extents);
  def.memory = FT_MEM_SHARED;
  PUSH(a, l->shared, stmt_new(a, def));
  return def.var;
}

static ExprList prefixed(Arena *a, ExprList index, void *prefix) {
  ExprList all = LIST_COPY(a, *(ExprList *)prefix);
  APPEND(a, all, index);
  return all;
}

StmtList redirect_to_slice(Arena *a, StmtList list, Var *from, Var *to, ExprList slice) {
  return stmts_redirect(a, list, from, to, prefixed, &slice);
}

// The thread's number among those along some axes.
static Expr *number_along(const Launch *l, ScopeSet axes) {
  Arena *a = l->pass->arena;
  Expr *number = expr_int(a, 0);
  for (int axis = AXES - 1; axis >= 0; axis--)
    if (scope_is_in(FT_THREAD_X + axis, axes) && l->plan->threads[axis] > 1)
      number = expr_add(a, expr_scale(a, number, l->plan->threads[axis]),
                        expr_symbol(a, l->axes.at[axis]));
  return number;
}

static Expr *is_first_along(const Launch *l, ScopeSet axes) {
  Arena *a = l->pass->arena;
  return threads_along(l->plan, axes) > 1
             ? expr_compare(a, FT_OP_EQ, number_along(l, axes), expr_int(a, 0))
             : NULL;
}

static Expr *for_first_thread(const Launch *l, Expr *e) {
  Arena *a = l->pass->arena;
  Expr *zero = expr_int(a, 0);
  return expr_substitute_all(a, e, l->axes, EXPRS(zero, zero, zero));
}

static Stmt *write_run(Launch *l, const Part *part, Trip trip) {
  Arena *a = l->pass->arena;
  if (part->runners == BY_SHARING)
    return share_out(l, part->run.at[0]);
  if (part->fills_common)
    return only_if(l, is_first_along(l, THREAD_SCOPES), part->run);
  Expr *cond = part->runners == BY_FIRST ? is_first_along(l, ~part->bound) : NULL;
  return only_if(
      l, expr_and(a, trip.guard, cond),
      stmts_substitute_all(a, multiply_in_warps(l, part->run), trip.iterators, trip.values));
}

static Trip with_guard(Arena *a, Trip trip, Expr *cond) {
  trip.guard = expr_and(a, trip.guard, cond);
  return trip;
}

// The parts under one test of the guard, if no thread must go through them without it.
static Stmt *write_inside(Launch *l, const Part *part, PartList inside, Trip trip) {
  Expr *guard = part->is_joint ? NULL : trip.guard;
  trip.guard = part->is_joint ? trip.guard : NULL;
  return only_if(l, guard, write_parts(l, inside, trip));
}

// Without the division that a split loop's bound has.
static Expr *is_below(Arena *a, Expr *place, Expr *trips) {
  int64_t divisor;
  if (expr_is_op(trips, FT_OP_MIN))
    return expr_and(a, is_below(a, place, trips->args.at[0]),
                    is_below(a, place, trips->args.at[1]));
  if (expr_is_op(trips, FT_OP_CEIL_DIV) && expr_is_int(LAST(trips->args), &divisor) &&
      divisor > 0 && divisor <= INT32_MAX)
    return is_below(a, expr_scale(a, place, divisor), trips->args.at[0]);
  return expr_compare(a, FT_OP_LT, place, trips);
}

static Stmt *write_thread_loop(Launch *l, const Part *part, Stmt *header, Trip trip) {
  Arena *a = l->pass->arena;
  Expr *place = expr_symbol(a, l->axes.at[axis_of(header)]);
  trip = with_guard(a, trip, is_below(a, place, loop_trips(a, header)));
  trip.iterators = LIST_COPY(a, trip.iterators);
  trip.values = LIST_COPY(a, trip.values);
  PUSH(a, trip.iterators, header->var);
  PUSH(a, trip.values, loop_value(a, header, place));
  return write_inside(l, part, part->body, trip);
}

static Stmt *write_control(Launch *l, const Part *part, Stmt *header, Trip trip) {
  Arena *a = l->pass->arena;
  Expr *cond = header->cond;
  if (part->is_joint && cond && !expr_equal(cond, for_first_thread(l, cond))) {
    StmtList both = write_parts(l, part->body, with_guard(a, trip, cond));
    APPEND(a, both, write_parts(l, part->orelse, with_guard(a, trip, expr_not(a, cond))));
    return only_if(l, NULL, both);
  }
  EACH (inner, part->body)
    if (inner->is_staged)
      return only_if(l, NULL, write_staged_loop(l, part, header, trip));
  Expr *guard = part->is_joint ? NULL : trip.guard;
  trip.guard = part->is_joint ? trip.guard : NULL;
  struct ft_stmt s = *header;
  s.body = write_parts(l, part->body, trip);
  s.orelse = write_parts(l, part->orelse, trip);
  return only_if(l, guard, STMTS(stmt_new(a, s)));
}

Stmt *write_part(Launch *l, const Part *part, Trip trip) {
  Arena *a = l->pass->arena;
  if (part->kind == PART_RUN)
    return write_run(l, part, trip);
  if (part->kind == PART_LOCAL)
    return part->stmt;
  if (part->kind == PART_COMBINE)
    return only_if(l, NULL, write_combine(l, part));
  struct ft_stmt bare = *part->stmt;
  bare.body = bare.orelse = (StmtList){0};
  Stmt *header =
      stmts_substitute_all(a, STMTS(stmt_new(a, bare)), trip.iterators, trip.values).at[0];
  return (part->kind == PART_THREADS ? write_thread_loop : write_control)(l, part, header, trip);
}

StmtList write_parts(Launch *l, PartList parts, Trip trip) {
  Arena *a = l->pass->arena;
  StmtList out = {0};
  EACH (part, parts) {
    if (part->is_staged)
      continue;
    if (part->waits)
      PUSH(a, out, stmt_sync(l, DEVICE_BARRIER, 0));
    Stmt *s = write_part(l, part, trip);
    if (part->follows_first && trip.guard)
      s = only_if(l, for_first_thread(l, trip.guard), STMTS(s));
    PUSH(a, out, s);
  }
  return out;
}

// Such a local has one slice for all the lanes of a vector loop, which must then take turns.
static bool has_local_outside_thread(Arena *a, const LaunchPlan *plan, Stmt *loop) {
  EACH (s, stmts_flatten(a, loop->body)) {
    const Home *home = s->kind == FT_STMT_VAR_DEF ? map_get(&plan->home_of, s->var) : NULL;
    if (home && home->space != IN_THREAD)
      return true;
  }
  return false;
}

// Only a thread's own locals keep their declarations, with constant extents.
static void redeclare(const Rewriter *r, Stmt *s, StmtList *out) {
  const LaunchPlan *plan = r->data;
  const Home *home = s->kind == FT_STMT_VAR_DEF ? map_get(&plan->home_of, s->var) : NULL;
  if (s->marks.vector_width && has_local_outside_thread(r->arena, plan, s))
    s = stmt_with_marks(r->arena, s, (LoopMarks){0});
  if (!home) {
    PUSH(r->arena, *out, rewrite_parts(r, s));
  } else if (home->space == IN_THREAD) {
    struct ft_stmt def = *s;
    def.index = home->extents;
    def.memory = FT_MEM_STACK;
    PUSH(r->arena, *out, stmt_new(r->arena, def));
  }
}

// `blocks` is the most that a grid has. Scratch is declared in `host`.
static StmtList move_locals(Launch *l, StmtList body, Expr *blocks, StmtList *host) {
  Arena *a = l->pass->arena;
  body = rewrite_stmts(&(Rewriter){a, l->plan, .stmt = redeclare}, body);
  EACH (home, l->plan->homes) {
    if (home->space == IN_THREAD || home->stages)
      continue;
    Var *var = home->def->var, *moved;
    ExprList slice = {0}, extents = {0};
    if (home->space == IN_SCRATCH) {
      PUSH(a, slice, l->block);
      PUSH(a, extents, blocks);
    }
    PUSH(a, slice, number_along(l, home->sliced));
    PUSH(a, extents, expr_int(a, threads_along(l->plan, home->sliced)));
    APPEND(a, extents, home->extents);
    if (home->space == IN_SHARED) {
      moved = declare_shared(l, var->name, var->type, extents);
    } else {
      moved = var_new(a, VAR_LOCAL, var->name, var->type, extents.count);
      PUSH(a, *host,
           stmt_new(a, (struct ft_stmt){FT_STMT_VAR_DEF, home->def->tag, moved, extents,
                                        .memory = FT_MEM_HEAP}));
    }
    body = redirect_to_slice(a, body, var, moved, slice);
  }
  return body;
}

// One axis of the grid. The host makes a launch for each `most` blocks along it.
typedef struct {
  Var *count, *first, *place;
  Expr *blocks; // `count` or its value
  int64_t most;
  bool is_cut;
} GridAxis;

static GridAxis grid_axis(const Launch *l, int i, bool has_scratch) {
  Arena *a = l->pass->arena;
  const LaunchPlan *plan = l->plan;
  Stmt *loop = plan->blocks.at[i];
  const char *name = loop->var->name;
  GridAxis axis = {var_iterator(a, format(a, "%s_blocks", name)),
                   var_iterator(a, format(a, "%s_first", name)), var_iterator(a, name),
                   plan->grid.at[i], axis_of(loop) ? MAX_GRID_BLOCKS_YZ : MAX_GRID_BLOCKS_X};
  if (has_scratch)
    axis.most = scratch_grids[plan->blocks.count - 1];
  Facts *known = facts_at(a, stmt_path(a, plan->func->root, plan->root->tag->id));
  axis.is_cut = expr_interval(a, known, axis.blocks).high > axis.most;
  if (!expr_is_speculable(axis.blocks))
    axis.blocks = expr_symbol(a, axis.count);
  return axis;
}

static Expr *first_block(Arena *a, GridAxis axis) {
  return axis.is_cut ? expr_symbol(a, axis.first) : expr_int(a, 0);
}

// A grid that is not known to be a box has blocks with nothing to do.
static StmtList in_blocks(Launch *l, const GridAxis *grid, StmtList body) {
  Arena *a = l->pass->arena;
  const LaunchPlan *plan = l->plan;
  for (int i = plan->blocks.count - 1; i >= 0; i--) {
    Stmt *loop = plan->blocks.at[i];
    Expr *place = expr_add(a, first_block(a, grid[i]), expr_symbol(a, grid[i].place));
    if (!expr_equal(plan->grid.at[i], loop_trips(a, loop)))
      body = stmt_list(a, only_if(l, expr_compare(a, FT_OP_LT, place, loop_trips(a, loop)), body));
    body = stmts_substitute(a, body, loop->var, loop_value(a, loop, place));
  }
  return body;
}

static Stmt *as_launch(Launch *l, const GridAxis *grid, StmtList body) {
  Arena *a = l->pass->arena;
  const LaunchPlan *plan = l->plan;
  APPEND(a, l->shared, body);
  body = l->shared;
  for (int axis = 0; axis < AXES; axis++)
    body = stmt_list(a, stmt_counted(a, l->tag, l->axes.at[axis], expr_int(a, plan->threads[axis]),
                                     (LoopMarks){FT_THREAD_X + axis}, body));
  Expr *one = expr_int(a, 1), *counts[AXES] = {one, one, one};
  for (int i = plan->blocks.count - 1; i >= 0; i--) {
    Expr *count = expr_sub(a, grid[i].blocks, first_block(a, grid[i]));
    count = grid[i].is_cut ? expr_min(a, count, expr_int(a, grid[i].most)) : count;
    counts[axis_of(plan->blocks.at[i])] = count;
    body = stmt_list(a, stmt_counted(a, l->tag, grid[i].place, count,
                                     (LoopMarks){plan->blocks.at[i]->marks.parallel}, body));
  }
  Stmt *s =
      stmt_new(a, (struct ft_stmt){STMT_LAUNCH, l->tag, .index = {counts, AXES}, .body = body});
  for (int i = plan->blocks.count - 1; i >= 0; i--)
    if (grid[i].is_cut)
      s = stmt_new(a,
                   (struct ft_stmt){FT_STMT_FOR, l->tag, grid[i].first, .begin = expr_int(a, 0),
                                    .end = grid[i].blocks, .step = grid[i].most, .body = STMTS(s)});
  return s;
}

StmtList carry_out_plan(Pass *p, LaunchPlan *plan) {
  Arena *a = p->arena;
  Launch l = {p, plan, plan->root->tag, .block = expr_int(a, 0)};
  for (int axis = 0; axis < AXES; axis++)
    PUSH(a, l.axes, var_iterator(a, format(a, "thread_%c", 'x' + axis)));
  l.thread = number_along(&l, THREAD_SCOPES);
  bool has_scratch = false;
  EACH (home, plan->homes)
    has_scratch |= home->space == IN_SCRATCH;
  GridAxis grid[AXES] = {0};
  Expr *blocks = expr_int(a, 1);
  for (int i = 0; i < plan->blocks.count; i++) {
    grid[i] = grid_axis(&l, i, has_scratch);
    Expr *count = expr_min(a, grid[i].blocks, expr_int(a, grid[i].most));
    l.block = expr_add(a, expr_mul(a, l.block, count), expr_symbol(a, grid[i].place));
    blocks = expr_mul(a, blocks, count);
  }
  StmtList host = {0}, body = write_parts(&l, plan->parts, (Trip){0});
  body = in_blocks(&l, grid, call_maths_routines(p, move_locals(&l, body, blocks, &host)));
  PUSH(a, host, as_launch(&l, grid, body));
  for (int i = plan->blocks.count - 1; i >= 0; i--) {
    host =
        stmt_list(a, only_if(&l, expr_compare(a, FT_OP_GT, grid[i].blocks, expr_int(a, 0)), host));
    if (grid[i].blocks != plan->grid.at[i])
      host = stmt_list(a, stmt_let(a, l.tag, grid[i].count, plan->grid.at[i], host));
  }
  return host;
}
