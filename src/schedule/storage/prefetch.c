// prefetch(L, var, distance): each trip of L starts by asking for the cache lines of `var` that the
// trip so many later will use. A prefetch changes nothing and never faults, so it may run past the
// end. Loads that its address needs may not, so near the end those are the current trip's.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <ft/variables.h>

enum { LINE_BYTES = 64, MAX_UNROLLED_LINES = 16 };

static Stmt *prefetch_box(Step *step, Stmt *near, Var *var, const Footprint *cells) {
  Arena *a = step->arena;
  ExprList index = {0};
  VarList iterators = {0};
  for (int d = 0; d < var->rank; d++) {
    PUSH(a, iterators, var_iterator(a, format(a, "p%d", d)));
    PUSH(a, index, expr_add(a, cells->spans[d].origin, expr_symbol(a, LAST(iterators))));
  }
  Expr *address = expr_new(
      a, (struct ft_expr){.kind = EXPR_ADDRESS, .type = FT_POINTER, .var = var, .args = index});
  Stmt *s = stmt_new(
      a, (struct ft_stmt){FT_STMT_EVAL, tag_hidden(&step->tags, near->tag), .value = address});
  for (int d = var->rank - 1; d >= 0; d--) {
    int64_t stride = d == var->rank - 1 ? LINE_BYTES / (int64_t)ft_type_size(var->type) : 1;
    int64_t extent = INT64_MAX;
    expr_is_int(cells->spans[d].extent, &extent);
    if (extent <= stride) {
      s = stmts_substitute(a, STMTS(s), iterators.at[d], expr_int(a, 0)).at[0];
      continue;
    }
    s = stmt_new(a, (struct ft_stmt){
                        FT_STMT_FOR, tag_hidden(&step->tags, near->tag), iterators.at[d],
                        .begin = expr_int(a, 0), .end = cells->spans[d].extent, .step = stride,
                        .body = STMTS(s),
                        .marks.unroll = extent <= stride * MAX_UNROLLED_LINES ? UNROLL_FULL : 0});
  }
  return s;
}

// Where the box slides along one dimension, earlier trips have asked for all but its front.
static void keep_front(Arena *a, Stmt *loop, Footprint *cells, int rank) {
  int moving = -1;
  for (int d = 0; d < rank; d++) {
    if (!expr_uses(cells->spans[d].origin, loop->var))
      continue;
    if (moving >= 0)
      return;
    moving = d;
  }
  int64_t extent, speed;
  if (!expr_is_int(cells->spans[moving].extent, &extent) ||
      !expr_is_linear_in(a, cells->spans[moving].origin, loop->var, &speed, NULL) ||
      __builtin_mul_overflow(speed, loop->step, &speed) || speed < 1 || speed >= extent)
    return;
  cells->spans[moving].origin = expr_offset(a, cells->spans[moving].origin, extent - speed);
  cells->spans[moving].extent = expr_int(a, speed);
}

// The bytes of a row that a trip passes, where `d` is the dimension of the rows.
static int64_t bytes_passed(Step *step, Var *var, const Footprint *cells, int d) {
  const Buffer *buffer = func_buffer(step->func, var);
  int64_t used = 1, stride = 0, extent;
  for (int k = d + 1; k < var->rank; k++) {
    if (!expr_is_int(cells->spans[k].extent, &extent) || extent > LINE_BYTES * MAX_UNROLLED_LINES)
      return 0;
    used = min64(used * extent, INT32_MAX);
    if (buffer && expr_uses(cells->spans[k].origin, step->args[0].stmt->var))
      expr_is_int(buffer->strides.at[k], &stride);
  }
  return max64(used, min64(stride, INT32_MAX)) * (int64_t)ft_type_size(var->type);
}

// Where each trip takes a piece of each of several rows, it asks for as much of a later group of
// rows, but in the order of their addresses. Then no line is asked for twice. Memory is quicker for
// two such streams than for one.
static StmtList prefetch_rows(Step *step, Stmt *loop, Var *var, const Footprint *cells) {
  Arena *a = step->arena;
  int64_t rows = 1, bytes = 0;
  int d = 0;
  while (d < var->rank && expr_is(cells->spans[d].extent, 1))
    d++;
  if (d < var->rank && expr_is_int(cells->spans[d].extent, &rows) && rows <= LINE_BYTES &&
      !expr_uses(cells->spans[d].origin, loop->var))
    bytes = rows * bytes_passed(step, var, cells, d);
  if (bytes <= 0 || bytes > LINE_BYTES * MAX_UNROLLED_LINES * 2)
    refuse(step, FT_INVALID, loop,
           "a trip of `%s` does not take short pieces of a few rows of `%s`", step_name(step, loop),
           var->name);
  int64_t streams = rows % 2 ? 1 : 2, each = rows / streams;
  Expr *passed = expr_scale(a, expr_sub(a, expr_symbol(a, loop->var), loop->begin), each);
  StmtList all = {0};
  for (int64_t first = 0; first < rows; first += each) {
    Footprint run = {.spans = NEW_ARRAY(a, Span, var->rank)};
    for (int k = 0; k < var->rank; k++) {
      Expr *origin =
          expr_substitute(a, cells->spans[k].origin, loop->var, expr_add(a, loop->begin, passed));
      run.spans[k].origin =
          expr_offset(a, origin, k == d ? rows * step->args[2].number + first : 0);
      run.spans[k].extent =
          expr_int(a, k == var->rank - 1 ? bytes / streams / (int64_t)ft_type_size(var->type) : 1);
    }
    PUSH(a, all, prefetch_box(step, loop, var, &run));
  }
  return all;
}

static void start_trips_with(Step *step, Stmt *loop, StmtList first) {
  StmtList body = LIST_COPY(step->arena, first);
  APPEND(step->arena, body, loop->body);
  step_replace(step, loop, STMTS(stmt_with_body(step->arena, loop, body)));
}

// A prefetch cannot fault, so declared extents are good enough for it. What earlier prefetches of
// the variable load to find their addresses is left out, or each would build on the one before.
static Footprint cells_of_trip(Step *step, Stmt *loop, Var *var) {
  Arena *a = step->arena;
  Func *f = func_trusting(a, step->func, var);
  Stmt *root = stmt_with_body(a, f->root, stmts_drop_prefetches(a, f->root->body, var));
  Stmt *without = stmt_find(root, loop->tag->id);
  Step trusting = *step;
  trusting.func = without ? func_with_root(a, f, root, f->next_id) : f;
  return require_footprint(&trusting, (without ? without : loop)->body, var, ACCESS_ALL);
}

static void run(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  Var *var = step->args[1].var;
  require_used_from_outside(step, loop, var);
  const Buffer *buffer = func_buffer(step->func, var);
  if (buffer && buffer->table)
    refuse(step, FT_UNSUPPORTED, loop, "the rows of `%s` come from a table, which may end sooner",
           var->name);
  Footprint cells = cells_of_trip(step, loop, var);
  bool moves = false, is_safe = true;
  for (int d = 0; d < var->rank; d++) {
    moves |= expr_uses(cells.spans[d].origin, loop->var);
    is_safe &=
        expr_is_speculable(cells.spans[d].origin) && expr_is_speculable(cells.spans[d].extent);
  }
  if (!moves)
    refuse(step, FT_INVALID, loop, "the cells of `%s` do not follow from the iterator of `%s`",
           var->name, step_name(step, loop));

  if (step->args[3].number) {
    if (!is_safe || !expr_is_speculable(loop->begin))
      refuse(step, FT_UNSUPPORTED, loop, "the rows of `%s` depend on memory", var->name);
    start_trips_with(step, loop, prefetch_rows(step, loop, var, &cells));
    return;
  }
  if (is_safe)
    keep_front(a, loop, &cells, var->rank);
  Stmt *prefetch = prefetch_box(step, loop, var, &cells);
  Expr *at = expr_symbol(a, loop->var);
  Expr *ahead = expr_add(a, at, expr_scale(a, expr_int(a, loop->step), step->args[2].number));
  if (!is_safe) {
    if (cells.guard)
      prefetch = stmt_if(a, tag_hidden(&step->tags, loop->tag), cells.guard, STMTS(prefetch),
                         (StmtList){0});
    EACH (input, vars_read(step->scratch, STMTS(prefetch)))
      if (stmts_write(loop->body, input))
        refuse(step, FT_UNPROVED, loop, "the addresses come from `%s`, which the loop writes",
               input->name);
    Expr *exists = expr_compare(a, loop->step > 0 ? FT_OP_LT : FT_OP_GT, ahead, loop->end);
    ahead = expr_select(a, exists, ahead, at);
  }
  start_trips_with(step, loop, stmts_substitute(a, STMTS(prefetch), loop->var, ahead));
}

Primitive prefetch_step = {
    .name = "prefetch",
    .help = "Starts each trip of a loop by prefetching the cells of a variable that are used so "
            "many trips later.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR},
               {"distance", ARG_INT, .optional = true, .fallback = 1, .least = 1, .most = 1 << 20},
               {"rows", ARG_BOOL, .keyword = true}},
    .run = run,
};

void ft_prefetch(ft_schedule *s, const char *loop, const char *var, int64_t distance) {
  APPLY(s, prefetch, {loop}, {var}, {.number = distance, .given = true});
}

void ft_prefetch_with(ft_schedule *s, const char *loop, const char *var,
                      const ft_prefetch_options *options) {
  ft_prefetch_options o = options ? *options : (ft_prefetch_options){0};
  APPLY(s, prefetch, {loop}, {var}, {.number = o.distance}, {.number = o.rows});
}
