// Loops that look serial as they are written, but whose trips hand on nothing that vectors could
// not keep. `rule_untangle` runs ahead of tiling, and frees the loops that only scalars tie
// together. `rule_vectorize_serial` runs after it, on the innermost loops that are still scalar.
#include "analysis/dependence.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/estimate.h"
#include "program/print.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/serial/filter.h"
#include "support/number.h"

#include <ft/serial.h>
#include <stdlib.h>

enum {
  FEWEST_TRIPS = 16,
  FEWEST_TRIPS_IN_BLOCKS = 256, // a running extremum still changes in many blocks of a shorter loop
  LARGEST_BODY = 64,
  VECTORS_IN_BLOCK = 4,
};

static bool is_serial(const Auto *au, int id) {
  Stmt *loop = auto_find(au, id);
  return loop && loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_SERIAL;
}

static Stmt *candidate(const Auto *au, int id) {
  Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
  return loop && loop->size <= LARGEST_BODY && !stmts_have_marks(STMTS(loop)) &&
                 !stmts_have_effects(loop->body) &&
                 loop_typical_trips(auto_scenario(au), loop) >= FEWEST_TRIPS && is_serial(au, id)
             ? loop
             : NULL;
}

// Applies a step if it is accepted.
#define ATTEMPT(au, call) (auto_begin(au), (call), auto_keep(au))

static bool writes_fixed_cell(const Auto *au, Stmt *loop) {
  EACH (s, stmts_flatten(au->arena, loop->body))
    if (stmt_is_write(s) && !exprs_use(s->index, loop->var) && !stmt_find_def(loop, s->var))
      return true;
  return false;
}

// Returns whether any step was accepted.
static bool untangle(Auto *au, int id) {
  if (!writes_fixed_cell(au, auto_find(au, id)))
    return false;
  bool closes = ATTEMPT(au, ft_close_scalars(au->s, auto_selector(au, id)));
  return (is_serial(au, id) && ATTEMPT(au, ft_defer_stores(au->s, auto_selector(au, id)))) ||
         closes;
}

static bool close_if(Auto *au, bool is_good) {
  if (is_good)
    return auto_keep(au);
  auto_undo(au);
  return false;
}

void rule_untangle(Auto *au) {
  IntList ids = auto_loop_ids(au);
  for (int i = ids.count - 1; i >= 0; i--) {
    Stmt *loop = candidate(au, ids.at[i]);
    if (!loop)
      continue;
    auto_try(au, "the trips of %s hand on only what can be computed apart", loop->var->name);
    close_if(au, untangle(au, ids.at[i]) && !is_serial(au, ids.at[i]));
  }
}

typedef struct {
  Arena *arena;
  Stmt *loop;
  bool is_scattered;
} Strides;

// Loads may skip every other cell, and stores none.
static void note_stride(Strides *s, ExprList index, int64_t longest) {
  for (int d = 0; d < index.count; d++) {
    int64_t stride = 0;
    s->is_scattered |= !expr_is_linear_in(s->arena, index.at[d], s->loop->var, &stride, NULL) ||
                       stmts_change(s->loop->body, index.at[d]) ||
                       llabs(stride) > (d == index.count - 1 ? longest / llabs(s->loop->step) : 0);
  }
}

static bool note_store_stride(void *data, Stmt *s) {
  if (stmt_is_write(s))
    note_stride(data, s->index, 1);
  return true;
}

static bool note_load_stride(void *data, Expr *e) {
  if (e->kind == EXPR_LOAD)
    note_stride(data, e->args, 2);
  return true;
}

static bool runs_along_memory(const Auto *au, Stmt *loop) {
  Strides strides = {au->arena, loop};
  walk_stmts(&(Walker){note_store_stride, note_load_stride, .data = &strides}, loop->body);
  return !strides.is_scattered;
}

// Vectors that a dependence keeps narrow are left to LLVM.
static bool vectorize(Auto *au, int id) {
  enum { FEWEST_LANES = 4 };
  Stmt *loop = auto_find(au, id);
  if (!loop || !runs_along_memory(au, loop))
    return false;
  auto_begin(au);
  ft_vectorize(au->s, auto_selector(au, id));
  int lanes = auto_find(au, id)->marks.vector_width;
  return close_if(au, lanes >= FEWEST_LANES || lanes >= target_lanes(au->target, FT_F64));
}

// A vector that loads some of the cells of a recent store waits for that to reach the cache.
// Returns the last statement of the body with such a store; or null. `is_cyclic` is set if a
// statement waits for itself.
static Stmt *stalling_store(const Auto *au, Stmt *loop, bool *is_cyclic) {
  enum { RECENT_TRIPS = 32 };
  Arena *a = au->arena;
  DependenceQuery query = carried_by(a, auto_func(au), loop, au->fp);
  query.source_time = LIST_COPY(a, EXPRS(loop_time(a, loop)));
  query.ignore_reductions = true;
  int last = -1;
  EACH (distance, dependence_distances(a, &query)) {
    Dependence d = distance.dependence;
    if (!d.var || !d.var->rank || !d.source.writes || !d.sink.reads ||
        distance.low[0] > RECENT_TRIPS * llabs(loop->step))
      continue;
    int from = INDEX_OF(loop->body, stmt_path(a, loop, d.source.stmt->tag->id).at[1]);
    *is_cyclic |= from >= INDEX_OF(loop->body, stmt_path(a, loop, d.sink.stmt->tag->id).at[1]);
    last = (int)max64(last, from);
  }
  return last < 0 ? NULL : loop->body.at[last];
}

// Cuts a loop in two after a statement. A long one is cut strip by strip, so that what the second
// part uses is still in the first cache.
static ft_stmt_pair cut_after(Auto *au, int id, Stmt *last) {
  enum { STRIP = 512 };
  const char *loop = auto_selector(au, id);
  if (loop_typical_trips(auto_scenario(au), auto_find(au, id)) > STRIP)
    loop = ft_split(au->s, loop, STRIP).inner;
  return ft_fission(au->s, loop, FT_AFTER, auto_selector(au, last->tag->id));
}

// The stores of a strip are made by one loop, and have landed when the next loads them.
static bool vectorize_without_stalls(Auto *au, int id) {
  bool is_cyclic = false;
  Stmt *store = stalling_store(au, auto_find(au, id), &is_cyclic);
  if (is_cyclic || !store)
    return !is_cyclic && vectorize(au, id);
  if (store->tag->hidden)
    return false;
  auto_begin(au);
  ft_stmt_pair parts = cut_after(au, id, store);
  return close_if(au, parts.first && parts.second &&
                          vectorize_without_stalls(au, selector_id(parts.first)) &&
                          vectorize(au, selector_id(parts.second)));
}

static bool try_in_order(Auto *au, Stmt *loop) {
  int id = loop->tag->id;
  auto_try(au, "vectors can keep the order that the trips of %s need", loop->var->name);
  untangle(au, id);
  loop = auto_find(au, id);
  if (!runs_along_memory(au, loop))
    return close_if(au, false);
  return close_if(au, vectorize_without_stalls(au, id) ||
                          (loop->body.count > 1 &&
                           ATTEMPT(au, ft_sort_body(au->s, auto_selector(au, id))) &&
                           vectorize_without_stalls(au, id)));
}

// A recurrence down a column leaves the lanes to the loop around it, which runs along the rows.
static bool try_outer_lanes(Auto *au, Stmt *loop) {
  Stmt *outer = NULL;
  EACH (s, auto_path(au, loop->tag->id))
    outer = s->kind == FT_STMT_FOR && s->tag != loop->tag ? s : outer;
  if (!outer || outer->tag->hidden || outer->size > LARGEST_BODY ||
      stmts_have_marks(STMTS(outer)) || bounds_use(loop, outer->var) ||
      runs_along_memory(au, loop) || loop_typical_trips(auto_scenario(au), outer) < FEWEST_TRIPS ||
      is_serial(au, outer->tag->id))
    return false;
  auto_try(au, "the columns of %s run side by side", loop->var->name);
  return close_if(au, vectorize(au, outer->tag->id));
}

// Whether a trip that passes changes what the next must beat, so that few do.
static bool raises_the_bar(const Filter *filter, Arena *a, Expr *cond) {
  Map changing = {0};
  note_changing(a, &changing, STMTS(filter->loop));
  EACH (s, stmts_flatten(a, filter->rest))
    if (stmt_is_write(s) && !stmt_find_def(filter->loop, s->var) && expr_uses(cond, s->var) &&
        !exprs_use_any(s->index, &changing))
      return true;
  return false;
}

static bool seldom_passes(const Filter *filter, Arena *a) {
  EACH (trigger, filter->triggers)
    if (!raises_the_bar(filter, a, trigger.cond))
      return false;
  return true;
}

static bool vectorize_block(Auto *au, const char *loop) {
  if (!loop || !vectorize(au, selector_id(loop)))
    return false;
  ft_unroll(au->s, loop);
  return true;
}

static bool writes_memory(Arena *a, Stmt *loop, StmtList list) {
  EACH (var, vars_written(a, list))
    if (var->rank && !stmt_find_def(loop, var))
      return true;
  return false;
}

// What every trip does ahead of the conditions gets a loop of its own.
static bool skip_blocks(Auto *au, const Filter *filter, int size) {
  const char *loop = auto_selector(au, filter->loop->tag->id);
  if (writes_memory(au->arena, filter->loop, filter->setup)) {
    ft_stmt_pair parts = cut_after(au, filter->loop->tag->id, LAST(filter->setup));
    if (!parts.second || !vectorize(au, selector_id(parts.first)))
      return false;
    loop = parts.second;
  }
  return vectorize_block(au, ft_skip_blocks(au->s, loop, size));
}

static bool compact(Auto *au, int id, int size) {
  ft_stmt_pair loops = ft_compact(au->s, auto_selector(au, id), size);
  if (!vectorize_block(au, loops.first))
    return false;
  untangle(au, selector_id(loops.second));
  vectorize(au, selector_id(loops.second));
  return true;
}

static bool try_in_blocks(Auto *au, Stmt *loop) {
  if (loop_typical_trips(auto_scenario(au), loop) < FEWEST_TRIPS_IN_BLOCKS)
    return false;
  int id = loop->tag->id, size = VECTORS_IN_BLOCK * target_lanes(au->target, FT_F32);
  auto_try(au, "the conditions in %s can be tested for many trips at once", loop->var->name);
  ATTEMPT(au, ft_close_scalars(au->s, auto_selector(au, id)));
  Filter filter;
  if (!filter_of(au->arena, auto_find(au, id), &filter))
    return close_if(au, false);
  return close_if(au, seldom_passes(&filter, au->arena) ? skip_blocks(au, &filter, size)
                                                        : compact(au, id, 2 * size));
}

// Where a read passes the cell that is being written: `a[n / 2]` or
// `a[n - i]` beside a store to `a[i]`. The trips on either side of it are independent.
typedef struct {
  Arena *arena;
  Stmt *loop, *store;
  Expr *distance; // between the two cells when the iterator is 0
  int64_t speed;  // at which they near each other
} Crossing;

static bool find_crossing(void *data, Expr *e) {
  Crossing *c = data;
  int64_t written, read;
  Expr *from, *to;
  if (e->kind == EXPR_LOAD && e->var == c->store->var && e->args.count &&
      expr_is_linear_in(c->arena, LAST(c->store->index), c->loop->var, &written, &to) &&
      expr_is_linear_in(c->arena, LAST(e->args), c->loop->var, &read, &from) && written == 1 &&
      (read == 0 || read == -1) && expr_is_speculable(from) && expr_is_speculable(to)) {
    c->distance = simplify_expr(c->arena, NULL, expr_sub(c->arena, from, to));
    c->speed = written - read;
  }
  return true;
}

// A script's expressions are all 64-bit, and have no conversions.
static Expr *without_conversion(const Rewriter *r, Expr *e) {
  if (!expr_is_op(e, FT_OP_CAST) || e->args.at[0]->kind != EXPR_SYMBOL)
    return e;
  return expr_symbol(r->arena, var_new(r->arena, VAR_PARAM, e->args.at[0]->var->name, e->type, 0));
}

static bool try_in_halves(Auto *au, Stmt *loop) {
  Arena *a = au->arena;
  Crossing crossing = {a, loop};
  EACH (s, stmts_flatten(a, loop->body))
    if (stmt_is_write(crossing.store = s))
      walk_stmts(&(Walker){.expr = find_crossing, .data = &crossing}, loop->body);
  if (!crossing.distance || loop->step != 1)
    return false;
  auto_try(au, "a read passes the stores of %s only once", loop->var->name);
  const char *at =
      print_expr(a, rewrite_expr(&(Rewriter){a, .expr = without_conversion}, crossing.distance));
  if (crossing.speed > 1)
    at = format(a, "floor_div(%s, %d)", at, (int)crossing.speed);
  ft_stmt_pair halves = ft_peel_until(au->s, auto_selector(au, loop->tag->id), at);
  const char *after = ft_peel(au->s, halves.second, 1).second;
  return close_if(au, after && vectorize(au, selector_id(halves.first)) &&
                          vectorize(au, selector_id(after)));
}

static void try_looking_ahead(Auto *au, Stmt *loop) {
  if (loop->tag->hidden || loop->size > LARGEST_BODY || auto_is_settled(au, loop->tag->id) ||
      stmts_contain_kind(loop->body, FT_STMT_FOR) || stmts_contain_kind(loop->body, FT_STMT_WHILE))
    return;
  auto_try(au, "a search can test many trips at once for its way out");
  ft_stmt_pair loops = ft_look_ahead(au->s, auto_selector(au, loop->tag->id),
                                     VECTORS_IN_BLOCK * target_lanes(au->target, FT_F32));
  close_if(au, vectorize_block(au, loops.first) &&
                   (!loops.second || vectorize_block(au, loops.second)));
}

void rule_vectorize_serial(Auto *au) {
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    if (s->kind == FT_STMT_WHILE)
      try_looking_ahead(au, s);
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = candidate(au, id);
    if (loop && !stmts_contain_kind(loop->body, FT_STMT_FOR) &&
        !stmts_contain_kind(loop->body, FT_STMT_WHILE) && !try_in_order(au, loop) &&
        !try_in_blocks(au, loop) && !try_outer_lanes(au, loop))
      try_in_halves(au, loop);
  }
}
