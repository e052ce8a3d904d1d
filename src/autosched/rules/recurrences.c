// In a factorisation or a triangular solve, each cell is a long sum over cells that are already
// finished. Tile by tile, most terms of that sum need only other tiles. They are split off as a
// matrix product, which the later rules know how to plan.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autosched/auto.h"
#include "autosched/tile/wavefront.h"
#include "cost/estimate.h"
#include "cost/threads.h"
#include "schedule/expression.h"

#include <ft/recurrences.h>
#include <math.h>

// The work that stays in a tile grows with its size, and the products' share of loads shrinks. So
// what stays is tiled once more, by about the size of a register tile.
static const int64_t tile_sizes[] = {192, 96, 48, 24};
enum { SMALL_TILE = 8, FEWEST_TILES = 4, TILES_FOR_A_THREAD = 8, MOST_UPDATES = 4 };
enum { NARROWEST_STRIP = 16, WIDEST_STRIP = 320 };

// `var[i][j] op= ...` in a loop over k, where the value reads `var` and bounds tie k to i or j.
typedef struct {
  Stmt *stmt, *sum;
  Stmt *subscripts[2]; // the loops over i and j
  ExprList edges;      // each is at least 0, and ties i to j, as a triangle does
  ExprList rims;       // each is at least 0, and limits i or j alone
  ExprList ties;       // each is at least 0, and has k with a coefficient of 1 or -1
} Update;
typedef LIST(Update) UpdateList;

static Stmt *loop_of(StmtList path, Expr *subscript) {
  EACH (s, path)
    if (s->kind == FT_STMT_FOR && expr_is_symbol(subscript, s->var))
      return s;
  return NULL;
}

static void add_ties(Arena *a, Update *u, Stmt *loop) {
  Expr *at = expr_symbol(a, loop->var);
  Expr *from_begin = expr_sub(a, at, loop->begin), *to_end = expr_sub(a, loop->end, at);
  EACH (slack, EXPRS(expr_scale(a, from_begin, loop->step),
                     expr_offset(a, expr_scale(a, to_end, loop->step), -1))) {
    int64_t slope;
    Expr *rest;
    if (expr_is_linear_in(a, slack, u->sum->var, &slope, &rest) && (slope == 1 || slope == -1) &&
        (expr_uses(rest, u->subscripts[0]->var) || expr_uses(rest, u->subscripts[1]->var)))
      PUSH(a, u->ties, slack);
    else if (expr_uses(slack, u->subscripts[0]->var) && expr_uses(slack, u->subscripts[1]->var))
      PUSH(a, u->edges, slack);
    else if (!expr_uses(slack, u->sum->var))
      PUSH(a, u->rims, slack);
  }
}

// Its `stmt` is null if the statement at the end of the path is no such update.
static Update as_update(Arena *a, StmtList path) {
  Stmt *s = LAST(path);
  if (s->kind != FT_STMT_REDUCE_TO || s->var->rank != 2 || !expr_uses(s->value, s->var))
    return (Update){0};
  Update u = {s, .subscripts = {loop_of(path, s->index.at[0]), loop_of(path, s->index.at[1])}};
  int others = 0;
  EACH (loop, path)
    if (loop->kind == FT_STMT_FOR && loop != u.subscripts[0] && loop != u.subscripts[1]) {
      u.sum = loop;
      others++;
    }
  if (!u.subscripts[0] || !u.subscripts[1] || u.subscripts[0] == u.subscripts[1] || others != 1)
    return (Update){0};
  EACH (loop, STMTS(u.sum, u.subscripts[0], u.subscripts[1])) {
    if (loop->step != 1 && loop->step != -1)
      return (Update){0};
    add_ties(a, &u, loop);
  }
  return u.ties.count ? u : (Update){0};
}

static UpdateList find_updates(Auto *au, Stmt *nest) {
  UpdateList updates = {0};
  EACH (s, stmts_flatten(au->arena, nest->body)) {
    Update u = s->kind == FT_STMT_REDUCE_TO
                   ? as_update(au->arena, stmt_path(au->arena, nest, s->tag->id))
                   : (Update){0};
    if (u.stmt && (!updates.count || u.stmt->var == updates.at[0].stmt->var))
      PUSH(au->arena, updates, u);
  }
  return updates;
}

typedef struct {
  Auto *au;
  int nest;
  UpdateList updates;
  int64_t size;
  Var *tiles[2];        // null for a dimension that stays whole
  const char *loops[2]; // over those, outermost first
} Tiling;

// The least that `e` is over the cells of a tile; null if it is not linear in them.
static Expr *least_in_tile(const Tiling *t, const Update *u, Expr *e) {
  Arena *a = t->au->arena;
  for (int d = 0; d < 2; d++) {
    Var *iterator = u->subscripts[d]->var;
    int64_t slope;
    if (!expr_uses(e, iterator))
      continue;
    if (!t->tiles[d] || !expr_is_linear_in(a, e, iterator, &slope, NULL))
      return NULL;
    Expr *first = expr_scale(a, expr_symbol(a, t->tiles[d]), t->size);
    e = expr_substitute(a, e, iterator, slope > 0 ? first : expr_offset(a, first, t->size - 1));
  }
  return simplify_expr(a, NULL, e);
}

// Null if the tile's size decides none of them.
static Expr *hold_in_tile(const Tiling *t, const Update *u, ExprList slacks) {
  Arena *a = t->au->arena;
  Expr *all = NULL;
  EACH (slack, slacks) {
    Expr *least = least_in_tile(t, u, slack);
    if (least)
      all = expr_and(a, all, expr_compare(a, FT_OP_GE, least, expr_int(a, 0)));
  }
  return all;
}

// The terms that every cell of a tile has, and the tiles in which no edge cuts the cells off.
typedef struct {
  Expr *begin, *end, *is_whole; // any may be null
} Product;

static bool find_product(const Tiling *t, const Update *u, Product *p) {
  Arena *a = t->au->arena;
  EACH (tie, u->ties) {
    int64_t slope;
    Expr *rest;
    expr_is_linear_in(a, tie, u->sum->var, &slope, &rest);
    Expr *least = least_in_tile(t, u, rest);
    if (!least)
      return false;
    Expr *begin = expr_scale(a, least, -1), *end = expr_offset(a, least, 1);
    if (slope > 0)
      p->begin = p->begin ? expr_max(a, p->begin, begin) : begin;
    else
      p->end = p->end ? expr_min(a, p->end, end) : end;
  }
  p->is_whole = hold_in_tile(t, u, u->edges);
  return true;
}

static const char *text_of(Arena *a, Expr *e) {
  return e ? expression_text(a, simplify_expr(a, NULL, e)) : NULL;
}

// A register tile needs a rectangle, so the few tiles on an edge keep all their terms.
static bool split_off(const Tiling *t, const Update *u, Product p, bool behind) {
  Auto *au = t->au;
  Arena *a = au->arena;
  auto_begin(au);
  ft_split_off_options options = {auto_selector(au, u->sum->tag->id), text_of(a, p.begin),
                                  text_of(a, p.end), text_of(a, p.is_whole), behind};
  ft_split_off(au->s, auto_selector(au, u->stmt->tag->id), auto_selector(au, t->nest), &options);
  return auto_keep(au);
}

// What uses the finished sum, such as a scaling, must stay behind all of its terms.
static void put_sequel_behind(const Tiling *t, const Update *u) {
  Auto *au = t->au;
  StmtList path = auto_path(au, u->sum->tag->id);
  StmtList siblings = stmt_siblings(path.at[path.count - 2], LAST(path));
  for (int i = siblings.count - 1; siblings.at[i] != LAST(path) && u->sum->tag->id != t->nest; i--)
    ft_split_off(au->s, auto_selector(au, siblings.at[i]->tag->id), auto_selector(au, t->nest),
                 &(ft_split_off_options){.behind = true});
}

static bool split_off_product(const Tiling *t, const Update *u) {
  Auto *au = t->au;
  Product product = {0};
  if (!find_product(t, u, &product))
    return false;
  if (split_off(t, u, product, false))
    return true;
  auto_try(au, "the rest of the tile reads the cells that the product changes, so it goes first");
  put_sequel_behind(t, u);
  if (!ft_schedule_status(au->s) && split_off(t, u, product, true))
    return auto_keep(au);
  auto_undo(au);
  return false;
}

static bool is_tied(const Tiling *t, int dim) {
  EACH (u, t->updates)
    if (u.edges.count || exprs_use(u.ties, u.subscripts[dim]->var))
      return true;
  return false;
}

// What is left in a small tile has short loops, which are quick only if their lengths are
// constants.
static void specialize_whole_tiles(const Tiling *t) {
  Auto *au = t->au;
  const char *rest = auto_selector(au, t->nest);
  EACH (u, t->updates) {
    Expr *is_whole = expr_and(au->arena, hold_in_tile(t, &u, u.edges), hold_in_tile(t, &u, u.rims));
    if (is_whole && u.edges.count)
      rest = ft_specialize(au->s, rest, text_of(au->arena, is_whole)).second;
  }
}

static bool try_tiling(Tiling *t, bool both_dimensions, bool by_columns) {
  Auto *au = t->au;
  const Update *first = &t->updates.at[0];
  int64_t sizes[2];
  for (int d = 0; d < 2; d++)
    sizes[d] = both_dimensions || is_tied(t, d) ? t->size * first->subscripts[d]->step : 0;
  auto_try(au, "the terms that a tile of %s takes from other tiles are a matrix product",
           first->stmt->var->name);
  ft_tile_by(au->s, auto_selector(au, t->nest), first->stmt->var->name, sizes, 2, by_columns,
             t->loops);
  bool succeeds = !ft_schedule_status(au->s);
  for (int k = 0, made = 0; k < 2 && succeeds; k++) {
    int d = by_columns ? 1 - k : k;
    t->tiles[d] = sizes[d] ? auto_find(au, selector_id(t->loops[made++]))->var : NULL;
  }
  for (int i = 0; i < t->updates.count && succeeds; i++)
    succeeds = split_off_product(t, &t->updates.at[i]);
  if (succeeds && t->size == SMALL_TILE)
    specialize_whole_tiles(t);
  if (succeeds)
    return auto_keep(au);
  auto_undo(au);
  return false;
}

// `w = a[i][j]; for k: w -= ...; a[i][j] = w` is the same sum, kept in a scalar.
static void keep_sums_in_cells(Auto *au, Stmt *nest) {
  VarList sums = {0};
  EACH (s, stmts_flatten(au->arena, nest->body)) {
    if (s->kind != FT_STMT_REDUCE_TO || s->var->rank || s->var->kind != VAR_LOCAL ||
        CONTAINS(sums, s->var))
      continue;
    EACH (array, vars_written(au->arena, nest->body))
      if (array->rank == 2 && expr_uses(s->value, array) && !CONTAINS(sums, s->var))
        PUSH(au->arena, sums, s->var);
  }
  EACH (sum, sums)
    ft_accumulate_in(au->s, sum->name);
}

static bool tile_some_way(Tiling *t, double side) {
  for (int way = 0; way < 4 && side >= FEWEST_TILES * (double)t->size; way++)
    if (try_tiling(t, way % 2, way / 2))
      return true;
  return false;
}

// Threads share the tiles of a diagonal, so many of them need small ones. The smallest tiles wait
// for memory, and are only for diagonals that would otherwise leave half of the threads idle.
static int64_t choose_size(const Tiling *t, double side) {
  int k = 1, count = COUNT_OF(tile_sizes);
  bool is_triangle = t->updates.count == 1 && t->updates.at[0].edges.count;
  double wanted = TILES_FOR_A_THREAD * (t->au->threads - 1) * (is_triangle ? 2 : 1);
  while (k + 1 < count && is_tied(t, 0) && is_tied(t, 1) &&
         side / (double)tile_sizes[k] < (k + 2 < count ? wanted : wanted / 4))
    k++;
  const char *choice = format(t->au->arena, "tiles of #%d", t->nest);
  return tile_sizes[(k + auto_choose(t->au, choice, count)) % count];
}

// A tile needs only those that are before it in its row and in its column.
static void share_tiles(const Tiling *t) {
  if (t->au->threads == 1 || !t->tiles[0] || !t->tiles[1])
    return;
  auto_try(t->au, "threads share the tiles of each diagonal");
  share_diagonals(t->au, t->loops[0], t->loops[1]);
  auto_keep(t->au);
}

// Right-hand sides are independent of each other, so each thread takes whole strips of them.
static void share_strips(const Tiling *t) {
  Auto *au = t->au;
  const Update *u = t->updates.at;
  const Scenario *sc = auto_scenario(au);
  int d = is_tied(t, 0), threads = most_threads(sc);
  double length = loop_typical_trips(sc, u->subscripts[d]);
  if (au->threads == 1 || is_tied(t, d) || !trips_are_known(sc, u->subscripts[d]) ||
      length < NARROWEST_STRIP * threads)
    return;
  double strips = ceil(length / WIDEST_STRIP / threads) * threads;
  int64_t sizes[2] = {0};
  sizes[d] = (int64_t)ceil(length / strips / SMALL_TILE) * SMALL_TILE;
  const char *loops[2];
  auto_try(au, "threads take strips of %s, which do not depend on each other", u->stmt->var->name);
  ft_tile_by(au->s, auto_selector(au, t->nest), u->stmt->var->name, sizes, 2, false, loops);
  ft_parallelize(au->s, loops[0], FT_OPENMP);
  auto_keep(au);
}

static bool tile_twice(Tiling large) {
  // A sum typically runs over a quarter of the matrix or more.
  const Scenario *sc = auto_scenario(large.au);
  const Update *u = large.updates.at;
  double side = fmin(4 * loop_typical_trips(sc, u->sum),
                     estimate_extents(sc, u->stmt->var)[is_tied(&large, 1) ? 1 : 0]);
  Tiling small = large;
  large.size = choose_size(&large, side);
  small.size = SMALL_TILE;
  if (side >= FEWEST_TILES * (double)large.size)
    share_strips(&large);
  bool has_large = tile_some_way(&large, side), has_small = tile_some_way(&small, side);
  if (has_large)
    share_tiles(&large);
  return has_large || has_small;
}

static void tile_recurrence(Auto *au, int id) {
  auto_begin(au);
  keep_sums_in_cells(au, auto_find(au, id));
  Tiling t = {au, id};
  if (!ft_schedule_status(au->s))
    t.updates = find_updates(au, auto_find(au, id));
  bool is_tiled = t.updates.count && t.updates.count <= MOST_UPDATES && tile_twice(t);
  if (is_tiled)
    auto_keep(au);
  else
    auto_undo(au);
}

// Two sums in one loop, of which one runs along that loop and the other across it, need different
// register tiles.
static void separate_products(Auto *au, Stmt *nest) {
  EACH (loop, stmts_flatten(au->arena, nest->body)) {
    if (loop->kind != FT_STMT_FOR || stmts_contain_kind(loop->body, FT_STMT_FOR))
      continue;
    Stmt *across = NULL, *along = NULL;
    EACH (s, loop->body)
      if (s->kind == FT_STMT_REDUCE_TO && expr_reads_memory(s->value))
        *(exprs_use(s->index, loop->var) ? &across : &along) = s;
    if (!across || !along || across->var->rank != 2 || exprs_use(across->index, nest->var))
      continue;
    for (int behind = 0; behind < 2; behind++) {
      auto_try(au, "the loop over %s holds two matrix products", loop->var->name);
      ft_split_off(au->s, auto_selector(au, across->tag->id), auto_selector(au, nest->tag->id),
                   &(ft_split_off_options){.behind = behind});
      if (auto_keep(au))
        return;
    }
  }
}

static int nest_depth(StmtList list) {
  int deepest = 0;
  EACH (s, list) {
    int depth = (s->kind == FT_STMT_FOR) + nest_depth(s->body);
    deepest = depth > deepest ? depth : deepest;
  }
  return deepest;
}

void rule_recurrences(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_find(au, id);
    if (loop && !loop->tag->hidden && nest_depth(STMTS(loop)) == 3 &&
        !stmts_have_marks(STMTS(loop)) && !auto_is_settled(au, id)) {
      separate_products(au, loop);
      tile_recurrence(au, id);
    }
  }
}
