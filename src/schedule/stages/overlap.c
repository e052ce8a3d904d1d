// overlap(L1, L2, ..., size): the stages run once for each tile, on just the trips that the tile's
// results need. What neighbouring tiles both need is computed twice, so tiles are independent.
//
// Each tile owns some rows of every array that outlasts the stages. It runs, in their old order,
// all trips that write those rows, and all that write what one of its trips reads. So every read
// finds the value that it found before. An array that a tile touches beyond its own rows is
// private to it, and only the rows that it owns are stored. A variable without rows, such as a
// total, may belong to one loop alone: the tiles then run that loop's trips once each, in order.
#include "analysis/footprint.h"
#include "analysis/proof.h"
#include "arith/trips.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/stages/chain.h"
#include "support/context.h"
#include "support/number.h"

#include <ft/stages.h>

enum { EFFORT_OF_TOUCH = 2 }; // which the auto-scheduler's budget counts
static const Stretch no_trips = {INT64_MAX, INT64_MIN};

typedef struct {
  Chain chain;
  Arena *arena;
  Expr *tile; // the new iterator
} Overlap;

// Which trips a tile runs -----------------------------------------------------------------------

// They start with the first row that the array's last writer stores in the tile's first trip.
static Stretch owned_rows(const ChainArray *array) {
  int64_t first = 0;
  const ChainLoop *last = NULL;
  EACH (touch, array->touches) {
    int64_t row = rows_touched(touch.reach, (Stretch){0}).begin;
    if (touch_writes(touch) && (touch.by != last || row < first)) {
      first = row;
      last = touch.by;
    }
  }
  return (Stretch){first, first};
}

// A loop that only fills the tile's own locals may run on, so that its vectors are all whole.
static void round_up(const Chain *chain, ChainLoop *by) {
  int64_t multiple = chain->step->args[3].number;
  EACH (array, chain->arrays)
    EACH (touch, array->touches)
      if (touch.by == by && touch_writes(touch) && (!array->def || array->why))
        return;
  by->trips.end += floor_mod(by->trips.begin - by->trips.end - by->pace, multiple);
}

// Whether a trip of `by` may run before another one of `reader`.
static bool may_precede(const Chain *chain, const ChainLoop *by, const ChainLoop *reader) {
  return by == reader ? loop_max_trips(chain->step->scratch, NULL, by->loop) > 1
                      : by->holder <= reader->holder;
}

// Has the loops that may write before `reader`, or with null all of them, compute the rows. Returns
// whether that adds trips.
static bool demand(const Chain *chain, const ChainArray *array, Stretch rows, ChainLoop *reader) {
  bool grows = false;
  require_near(chain, rows);
  arena_context(chain->step->arena)->effort += EFFORT_OF_TOUCH * array->touches.count;
  EACH (touch, array->touches) {
    Stretch trips = trips_touching(touch.reach, rows);
    if (!touch_writes(touch) || (reader && !may_precede(chain, touch.by, reader)) ||
        stretch_holds(touch.by->trips, trips))
      continue;
    require_near(chain, trips);
    touch.by->trips = stretch_hull(touch.by->trips, trips);
    grows = true;
  }
  return grows;
}

static bool is_needed(const ChainLoop *by) {
  return by->trips.begin != no_trips.begin;
}

// Returns an array of which more rows are needed now, or null.
static const ChainArray *demand_operands(const Chain *chain) {
  const ChainArray *grown = NULL;
  for (int k = chain->arrays.count - 1; k >= 0; k--) {
    const ChainArray *array = chain->arrays.at[k];
    EACH (touch, array->touches)
      if (!array->why && touch_reads(touch) && is_needed(touch.by) &&
          demand(chain, array, rows_touched(touch.reach, touch.by->trips), touch.by))
        grown = array;
  }
  return grown;
}

// For a variable without rows.
static void claim_trips(const Chain *chain, const ChainArray *array) {
  ChainLoop *by = array->touches.at[0].by;
  if (array->is_handed_on || by->loop != chain->stages.at[by->holder])
    refuse_rowless(chain, array);
  by->trips = stretch_hull(by->trips, (Stretch){0});
}

static void close_over_operands(const Chain *chain) {
  int rounds = 0;
  for (const ChainArray *grown; (grown = demand_operands(chain));)
    if (++rounds > 2 * chain->loops.count)
      refuse(chain->step, FT_UNPROVED, grown->touches.at[0].use.stmt,
             "each row of `%s` may depend on all those before or after it", grown->var->name);
}

static void find_trips(const Chain *chain) {
  Step *step = chain->step;
  EACH (by, chain->loops)
    by->trips = no_trips;
  EACH (array, chain->arrays) {
    if (array->why)
      claim_trips(chain, array);
    else if (!array->def)
      demand(chain, array, owned_rows(array), NULL);
  }
  close_over_operands(chain);
  EACH (by, chain->loops)
    if (!is_needed(by))
      refuse(step, FT_INVALID, by->loop, "nothing uses what `%s` computes",
             step_name(step, by->loop));
  for (int k = chain->loops.count - 1; k >= 0 && step->args[3].number > 1; k--) {
    round_up(chain, chain->loops.at[k]);
    close_over_operands(chain);
  }
  EACH (array, chain->arrays)
    if (array->why && array->touches.at[0].by->trips.begin != array->touches.at[0].by->trips.end)
      refuse_rowless(chain, array);
}

// The tile that owns the first or the last row that a store reaches.
static Expr *outermost_tile(const Overlap *o, const ChainArray *array, Touch store, bool last) {
  Arena *a = o->arena;
  Stmt *loop = store.by->loop;
  Reach r = store.reach;
  if (!bounds_are_harmless(a, loop) || !is_invariant_in(a, o->chain.stages, loop->begin) ||
      !is_invariant_in(a, o->chain.stages, loop->end))
    refuse(o->chain.step, FT_UNSUPPORTED, loop,
           "the bounds of `%s` are not known before the stages", step_name(o->chain.step, loop));
  Expr *trip = last ? expr_offset(a, loop->end, -1) : loop->begin;
  if (array->why)
    return expr_floor_div(a, trip, store.by->pace);
  int64_t offset = (last ? r.high : r.low + r.divisor - 1) - r.divisor * owned_rows(array).begin;
  return expr_floor_div(a, expr_offset(a, expr_scale(a, trip, r.slope), offset),
                        r.divisor * array->pace);
}

static Stmt *tile_loop(const Overlap *o, Facts *known) {
  Arena *a = o->arena;
  Expr *first = NULL, *last = NULL;
  EACH (array, o->chain.arrays)
    EACH (touch, array->touches) {
      if ((array->def && !array->why) || !touch_writes(touch))
        continue;
      Expr *from = outermost_tile(o, array, touch, false);
      Expr *to = outermost_tile(o, array, touch, true);
      first = simplify_expr(a, known, first ? expr_min(a, first, from) : from);
      last = simplify_expr(a, known, last ? expr_max(a, last, to) : to);
    }
  Tag *tag = tag_derive(&o->chain.step->tags, "overlap", LAST(o->chain.loops)->loop->tag, NULL);
  return stmt_for(a, tag, o->tile->var, first, simplify_expr(a, known, expr_offset(a, last, 1)),
                  (StmtList){0});
}

// The arrays ------------------------------------------------------------------------------------

typedef struct {
  const Overlap *overlap;
  const ChainArray *array;
  Var *copy; // null if the stores go straight to the array
} Keeper;

static Expr *row_in_tile(const Keeper *k, ExprList index) {
  Arena *a = k->overlap->arena;
  return expr_sub(a, expr_sub(a, index.at[k->array->dim], k->array->rest),
                  expr_scale(a, k->overlap->tile, k->array->pace));
}

static ExprList index_in_copy(Arena *a, ExprList index, void *keeper) {
  const Keeper *k = keeper;
  Expr *row = expr_offset(a, row_in_tile(k, index), -rows_in_use(k->array).begin);
  return exprs_splice(a, index, k->array->dim, 1, EXPRS(row));
}

static Expr *load_from_copy(const Rewriter *r, Expr *e) {
  Keeper *k = r->data;
  return e->kind == EXPR_LOAD && e->var == k->array->var
             ? expr_load(r->arena, k->copy, index_in_copy(r->arena, e->args, k))
             : e;
}

static void store_if_owned(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  Keeper *k = r->data;
  Tags *tags = &k->overlap->chain.step->tags;
  s = rewrite_parts(r, s);
  if (!stmt_is_write(s) || s->var != k->array->var) {
    PUSH(a, *out, s);
    return;
  }
  if (k->copy) {
    struct ft_stmt own = *s;
    own.var = k->copy;
    own.index = index_in_copy(a, s->index, k);
    own.streaming = false;
    PUSH(a, *out, stmt_new(a, own));
    s = stmt_store(a, tag_derive(tags, "overlap.store", s->tag, NULL), s->var, s->index,
                   expr_load(a, k->copy, own.index));
  }
  Expr *row = expr_offset(a, row_in_tile(k, s->index), -owned_rows(k->array).begin);
  Expr *is_owned = expr_and(a, expr_compare(a, FT_OP_GE, row, expr_int(a, 0)),
                            expr_compare(a, FT_OP_LT, row, expr_int(a, k->array->pace)));
  APPEND(a, *out, stmts_guarded(tags, s->tag, is_owned, STMTS(s)));
}

static int64_t rows_of_copy(const ChainArray *array) {
  Stretch rows = rows_in_use(array);
  return array->pace + rows.end - rows.begin;
}

// A box around all that the stages use of an array that outlasts them.
static Stmt *declare_twin(const Overlap *o, const ChainArray *array) {
  Step *step = o->chain.step;
  Arena *a = o->arena;
  Var *var = array->var;
  Stmt *at = array->touches.at[0].use.stmt;
  if (!reads_are_covered(step->scratch, step->func, o->chain.run, var))
    refuse(step, FT_UNPROVED, at,
           "a tile may read values of `%s` from before the stages, which another overwrites",
           var->name);
  Footprint cells = footprint_of(a, step->func, o->chain.run, var, ACCESS_ALL);
  bool is_boxed = !cells.is_empty && cells.is_bounded;
  ExprList extents = {0};
  for (int d = 0; is_boxed && d < var->rank; d++) {
    Span span = cells.spans[d];
    is_boxed = d == array->dim || (expr_is_speculable(span.end) &&
                                   prove(a, step->func, o->chain.run.at[0],
                                         expr_compare(a, FT_OP_GE, span.origin, expr_int(a, 0))));
    PUSH(a, extents, expr_max(a, span.end, expr_int(a, 0)));
  }
  EACH (touch, array->touches)
    is_boxed &= !exprs_use(touch.use.index, var);
  if (!is_boxed)
    refuse(step, FT_UNPROVED, at, "the cells of `%s` that a tile needs have no bounds", var->name);
  const char *name = step_fresh_name(step, format(a, "%s_c", var->name));
  Stmt *def = stmt_var_def(a, tag_derive(&step->tags, "overlap.copy", at->tag, NULL),
                           var_new(a, VAR_LOCAL, name, var->type, var->rank), extents);
  return def_with_rows(a, array, def, rows_of_copy(array));
}

static void redeclare(const Rewriter *r, Stmt *s, StmtList *out) {
  Stmt *def = r->data;
  PUSH(r->arena, *out, s->tag == def->tag ? def : rewrite_parts(r, s));
}

// Gives the tile what it needs of one array. `body` has the stages, after declarations.
static StmtList keep_in_tile(const Overlap *o, const ChainArray *array, StmtList body) {
  Arena *a = o->arena;
  Keeper keeper = {o, array};
  if (array->why || (!array->def && stretch_holds(owned_rows(array), rows_in_use(array))))
    return body;
  body = stmts_drop_prefetches(a, stmts_drop_promises(a, body, array->var), array->var);
  StmtList list = {0};
  if (!array->def) {
    if (stmts_read(body, array->var)) {
      list = stmt_list(a, declare_twin(o, array));
      keeper.copy = list.at[0]->var;
    }
    APPEND(a, list, rewrite_stmts(&(Rewriter){a, &keeper, load_from_copy, store_if_owned}, body));
    return list;
  }
  Stmt *def = def_with_rows(a, array, array->def, rows_of_copy(array));
  body = stmts_redirect(a, body, array->var, array->var, index_in_copy, &keeper);
  if (stmts_declare(body, array->var))
    return rewrite_stmts(&(Rewriter){a, (void *)def, .stmt = redeclare}, body);
  PUSH(a, list, def);
  APPEND(a, list, body);
  return list;
}

// The step --------------------------------------------------------------------------------------

static void overlap(Step *step) {
  Arena *a = step->arena;
  Overlap o = {chain_of(step, step->args[0].stmts, step->args[2].stmt, step->args[1].number), a};
  find_trips(&o.chain);
  const char *name = format(a, "%so", LAST(o.chain.loops)->loop->var->name);
  o.tile = expr_symbol(a, var_iterator(a, step_fresh_name(step, name)));
  Facts *known = step_facts(step, o.chain.stages.at[0]);
  Stmt *tiles = tile_loop(&o, known);
  StmtList body = o.chain.stages;
  EACH (array, o.chain.arrays)
    body = keep_in_tile(&o, array, body);
  tiles = stmt_with_body(a, tiles, body);
  EACH (by, o.chain.loops) {
    int id = by->loop->tag->id;
    StmtList part = loop_part(&step->tags, stmt_find(tiles, id), expr_scale(a, o.tile, by->pace),
                              by->trips.begin, by->pace + by->trips.end);
    tiles = stmt_replace(a, tiles, id, part);
  }
  StmtList result = parts_simplified(a, known, STMTS(tiles));
  // The new loop stays empty until the declarations that move into it are gone from their places.
  chain_replace(&o.chain, STMTS(stmt_with_body(a, tiles, (StmtList){0})));
  EACH (array, o.chain.arrays)
    if (array->def && !array->why && !stmts_declare(o.chain.stages, array->var))
      step_replace(step, array->def, (StmtList){0});
  step_replace(step, tiles, result);
  step_result(step, tiles);
}

Primitive overlap_step = {
    .name = "overlap",
    .help = "Runs a chain of stages tile by tile. Each tile computes all that it needs of the "
            "earlier stages, in locals of its own.",
    .params = {{"loops", ARG_LOOP, .repeated = true},
               {"size", ARG_INT, .least = 1, .most = 1 << 20},
               {"around", ARG_STMT, .keyword = true},
               {"multiple", ARG_INT, .keyword = true, .fallback = 1, .least = 1, .most = 256}},
    .results = {"tiles"},
    .run = overlap,
};

const char *ft_overlap(ft_schedule *s, const char *const *loops, int count,
                       const ft_overlap_options *options) {
  ft_overlap_options o = options ? *options : (ft_overlap_options){0};
  return APPLY(s, overlap, {.texts = loops, .count = count}, {.number = o.size, .given = true},
               {o.around}, {.number = o.multiple})
      .at[0];
}
