// tile_by(L, var, sizes...): tiles a nest of any shape by the cells of `var` that it writes.
//
//     for i: { for j < i: {...a[i][j] = ...}  for j >= i: {...a[i][j] = ...} }
//  => for each tile of a: the same nest, less all that writes to other tiles
//
// Within a tile, statements keep their order. That is legal if nothing depends on what is done for
// a later tile. A statement that writes no cell of `var` goes with the neighbour that does.
#include "analysis/footprint.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

#include <ft/recurrences.h>
#include <stdlib.h>

enum { LOOP, VAR, SIZES, BY_COLUMNS };
enum { MAX_UNITS = 32 };

// A statement that runs as a whole for one cell.
typedef struct {
  Stmt *stmt;
  ExprList cell;
} Unit;

// A dimension that is cut into tiles.
typedef struct {
  int dim;
  int64_t size;
  bool descends;
  Var *tile;
} Axis;

typedef struct {
  Step *step;
  Stmt *nest;
  Var *var;
  LIST(Unit) units;
  LIST(Axis) axes;
} Tiler;

// Its loops and conditions are evaluated again for each tile, so they must not change.
static bool can_be_entered(const Tiler *t, Stmt *s) {
  if (s->kind != FT_STMT_FOR && s->kind != FT_STMT_IF && s->kind != FT_STMT_BLOCK)
    return false;
  EACH (e, EXPRS(s->begin, s->end, s->cond))
    if (e && stmts_change(STMTS(t->nest), e))
      return false;
  return stmts_write(STMTS(s), t->var);
}

static ExprList cell_written(const Tiler *t, Stmt *unit) {
  Step *step = t->step;
  ExprList cell = {0};
  EACH (s, stmts_flatten(step->scratch, STMTS(unit))) {
    if (!stmt_is_write(s) || s->var != t->var)
      continue;
    bool is_one_cell = !cell.count || exprs_equal(cell, s->index);
    EACH (subscript, s->index)
      is_one_cell &= expr_is_speculable(subscript);
    EACH (inner, stmts_flatten(step->scratch, STMTS(unit)))
      is_one_cell &= inner->kind != FT_STMT_FOR || !exprs_use(s->index, inner->var);
    if (!is_one_cell)
      refuse(step, FT_UNSUPPORTED, s, "which cell of `%s` this writes depends on data",
             t->var->name);
    cell = s->index;
  }
  return cell;
}

// The neighbour is a write in the same list, so its cell is certain to lie in some tile.
static ExprList cell_of_neighbour(const Tiler *t, StmtList list, int position) {
  for (int distance = 1; distance < list.count; distance++) {
    Stmt *s =
        list.at[position + distance < list.count ? position + distance : list.count - 1 - distance];
    if (stmt_is_write(s) && s->var == t->var)
      return cell_written(t, s);
  }
  refuse(t->step, FT_UNSUPPORTED, list.at[position],
         "neither this nor a statement beside it writes `%s`, so it belongs to no tile",
         t->var->name);
}

static void find_units(Tiler *t, StmtList list) {
  for (int i = 0; i < list.count; i++) {
    Stmt *s = list.at[i];
    if (s->kind == FT_STMT_ASSUME && !expr_is_speculable(s->cond))
      refuse(t->step, FT_UNSUPPORTED, s,
             "this assumption about memory may not hold for every tile");
    if (s->kind == FT_STMT_VAR_DEF)
      EACH (extent, s->index)
        if (!expr_is_speculable(extent))
          refuse(t->step, FT_UNSUPPORTED, s, "the size of `%s` comes from memory", s->var->name);
    if (can_be_entered(t, s)) {
      find_units(t, s->body);
      find_units(t, s->orelse);
    } else if (!stmt_is_inert(s)) {
      ExprList cell = cell_written(t, s);
      PUSH(t->step->scratch, t->units,
           (Unit){s, cell.count ? cell : cell_of_neighbour(t, list, i)});
    }
  }
}

static ExprList time_of(const Tiler *t, const Unit *unit) {
  Arena *a = t->step->scratch;
  ExprList time = {0};
  EACH (axis, t->axes)
    PUSH(a, time,
         expr_scale(a, expr_floor_div(a, unit->cell.at[axis.dim], axis.size),
                    axis.descends ? -1 : 1));
  return time;
}

// A local of the nest is declared anew for each tile, so it can carry no value between two.
static void check_order(const Tiler *t, const Unit *source, const Unit *sink) {
  Step *step = t->step;
  DependenceQuery query = {.within = t->nest,
                           .sources = STMTS(source->stmt),
                           .sinks = STMTS(sink->stmt),
                           .test = TIMES_REVERSED,
                           .source_time = time_of(t, source),
                           .sink_time = time_of(t, sink),
                           .ignore_reductions = true};
  require_no_dependence(step, query, "a negative size takes the tiles of its dimension backwards");
  query.test = TIMES_DIFFER;
  query.ignore_reductions = false;
  EACH (var, vars_written(step->scratch, query.sources)) {
    query.only = var;
    if (var->kind == VAR_LOCAL && stmt_find_def(t->nest, var))
      require_no_dependence(step, query, "the two belong to different tiles");
  }
}

static void guard_unit(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Tiler *t = r->data;
  EACH (unit, t->units) {
    if (unit.stmt != s)
      continue;
    Expr *inside = NULL;
    EACH (axis, t->axes) {
      Expr *first = expr_scale(a, expr_symbol(a, axis.tile), axis.size),
           *at = unit.cell.at[axis.dim];
      inside = expr_and(a, inside, expr_compare(a, FT_OP_GE, at, first));
      inside = expr_and(a, inside, expr_compare(a, FT_OP_LT, at, expr_offset(a, first, axis.size)));
    }
    APPEND(a, *out, stmts_guarded(&t->step->tags, s->tag, inside, STMTS(s)));
    return;
  }
  PUSH(a, *out, rewrite_parts(r, s));
}

static void read_axes(Tiler *t) {
  Step *step = t->step;
  const Operand *args = step->args;
  if (args[SIZES].numbers.count != t->var->rank)
    refuse(step, FT_INVALID, NULL,
           "give a size for each of the %d dimensions of `%s`, or 0 to leave one whole",
           t->var->rank, t->var->name);
  for (int k = 0; k < t->var->rank; k++) {
    int d = args[BY_COLUMNS].number ? t->var->rank - 1 - k : k;
    int64_t size = args[SIZES].numbers.at[d];
    if (!size)
      continue;
    const char *name = step_fresh_name(step, format(step->arena, "%s_%s", t->var->name,
                                                    d + 1 == t->var->rank   ? "column"
                                                    : d + 2 == t->var->rank ? "row"
                                                                            : "plane"));
    PUSH(step->scratch, t->axes, (Axis){d, llabs(size), size < 0, var_iterator(step->arena, name)});
  }
  if (!t->axes.count)
    refuse(step, FT_INVALID, NULL, "some size must not be 0");
}

static Stmt *loop_over_tiles(const Tiler *t, Axis axis, Span span, StmtList body) {
  Arena *a = t->step->arena;
  Expr *first = expr_floor_div(a, span.begin, axis.size),
       *end = expr_ceil_div(a, span.end, axis.size);
  Tag *tag = tag_derive(&t->step->tags, format(a, "tile_by.%d", axis.dim), t->nest->tag, NULL);
  struct ft_stmt loop = {FT_STMT_FOR, tag,       axis.tile,   .begin = first,
                         .end = end,  .step = 1, .body = body};
  if (axis.descends) {
    loop.begin = expr_offset(a, end, -1);
    loop.end = expr_offset(a, first, -1);
    loop.step = -1;
  }
  return stmt_new(a, loop);
}

// The nest for one tile along each of the first `count` axes.
static StmtList nest_in_tile(Tiler t, int count) {
  t.axes.count = count;
  Rewriter guard = {t.step->arena, &t, .stmt = guard_unit};
  return tighten_loops(&t.step->tags, NULL, rewrite_stmts(&guard, STMTS(t.nest)));
}

// Of the cells that are written in one tile of the outermost axis. In a triangle that is less than
// the span of all cells, and so the loops pass over no empty tiles.
static Span span_in_outer_tile(const Tiler *t, const Footprint *all, int dim) {
  Step *step = t->step;
  Arena *a = step->arena;
  Axis outer = t->axes.at[0];
  StmtList nest = nest_in_tile(*t, 1);
  if (!nest.count)
    return all->spans[dim];
  StmtList tiled =
      stmts_guarded(&step->tags, t->nest->tag, all->guard,
                    stmt_list(a, loop_over_tiles(t, outer, all->spans[outer.dim], nest)));
  Func *f =
      func_with_root(a, step->func, stmt_replace(a, step->func->root, t->nest->tag->id, tiled),
                     step->tags.next_id);
  Footprint own = footprint_of(a, f, nest, t->var, ACCESS_WRITES);
  bool is_plain = own.is_bounded && !own.guard && expr_is_speculable(own.spans[dim].begin) &&
                  expr_is_speculable(own.spans[dim].end);
  return is_plain ? own.spans[dim] : all->spans[dim];
}

static void tile_by(Step *step) {
  Arena *a = step->arena;
  Tiler t = {step, step->args[LOOP].stmt, step->args[VAR].var};
  require_plain_control(step, t.nest);
  if (!stmts_write(STMTS(t.nest), t.var) || stmt_find_def(t.nest, t.var))
    refuse(step, FT_INVALID, t.nest, "`%s` must be declared outside `%s` and written inside it",
           t.var->name, step_name(step, t.nest));
  read_axes(&t);
  find_units(&t, STMTS(t.nest));
  if (t.units.count > MAX_UNITS)
    refuse(step, FT_LIMIT, t.nest, "the nest may have %d statements", MAX_UNITS);
  Footprint cells = footprint_of(a, step->func, STMTS(t.nest), t.var, ACCESS_WRITES);
  if (cells.is_empty || !cells.is_bounded)
    refuse(step, FT_UNPROVED, t.nest, "the subscripts of `%s` have no known bounds", t.var->name);
  for (int i = 0; i < t.units.count * t.units.count; i++)
    check_order(&t, &t.units.at[i / t.units.count], &t.units.at[i % t.units.count]);

  StmtList list = nest_in_tile(t, t.axes.count), loops = {0};
  for (int k = t.axes.count - 1; k >= 0; k--) {
    int dim = t.axes.at[k].dim;
    Span span = k ? span_in_outer_tile(&t, &cells, dim) : cells.spans[dim];
    list = stmt_list(a, loop_over_tiles(&t, t.axes.at[k], span, list));
    PUSH(step->scratch, loops, list.at[0]);
  }
  list = stmts_guarded(&step->tags, t.nest->tag, cells.guard, list);
  step_replace(step, t.nest, simplify_exprs_in(a, step_facts(step, t.nest), list));
  for (int k = loops.count - 1; k >= 0; k--)
    step_result(step, loops.at[k]);
}

Primitive tile_by_step = {
    .name = "tile_by",
    .help = "Tiles a nest of any shape by the cells of a variable that it writes, with a size for "
            "each dimension. A size of 0 leaves its dimension whole, and a negative one takes its "
            "tiles backwards.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR},
               {"sizes", ARG_INT, .repeated = true, .least = -INT32_MAX, .most = INT32_MAX},
               {"by_columns", ARG_BOOL, .keyword = true}},
    .results = {"tiles"},
    .more_results = true,
    .run = tile_by,
};

void ft_tile_by(ft_schedule *s, const char *loop, const char *var, const int64_t *sizes, int rank,
                bool by_columns, const char **tiles) {
  StepResults made =
      APPLY(s, tile_by, {loop}, {var}, {.numbers = sizes, .count = rank}, {.number = by_columns});
  for (int k = 0; tiles && k < rank && k < MAX_STEP_RESULTS; k++)
    tiles[k] = made.at[k];
}
