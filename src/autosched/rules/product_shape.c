// Finds the loops of a product, and the register tile for them.
#include "ast/walk.h"
#include "autosched/rules/product.h"
#include "cost/estimate.h"
#include "support/number.h"
#include "support/text.h"

#include <math.h>

enum { MOST_TILE_ROWS = 8, MOST_TILE_VECTORS = 4, LEAST_USES = 16 }; // uses of a packed cell
enum { FEW_ROWS = 128, LONG_SUM = 512 };

double product_trips(const Product *p, Stmt *loop) {
  return loop_typical_trips(auto_scenario(p->au), loop);
}

double product_depth(const Product *p) {
  double trips = 1;
  EACH (loop, p->groups)
    trips *= product_trips(p, loop);
  EACH (loop, p->summed)
    trips *= product_trips(p, loop);
  return trips;
}

bool follows(Expr *factor, Stmt *loop) {
  EACH (arg, factor->args)
    if (follows(arg, loop))
      return true;
  return expr_is_symbol(factor, loop->var) ||
         (factor->kind == EXPR_LOAD && factor->var->rank && stmt_find_def(loop, factor->var));
}

Expr *plain_load(Expr *factor) {
  while (expr_is_op(factor, FT_OP_CAST))
    factor = factor->args.at[0];
  return factor->kind == EXPR_LOAD && factor->var->rank ? factor : NULL;
}

static bool is_movable(const Auto *au, Stmt *s) {
  if (s->kind != FT_STMT_FOR)
    return s->kind != FT_STMT_FUNC && s->kind != FT_STMT_WHILE;
  return !loop_is_marked(s) && !s->tag->hidden && s->step == 1 &&
         loop_kind(auto_scenario(au), s, (StmtList){0}) != LOOP_SERIAL;
}

// Outward from the write, as far as the loops can be moved.
static void find_loops(Product *p, Expr *x, Expr *y) {
  Auto *au = p->au;
  StmtList path = auto_path(au, p->write->tag->id);
  int first = path.count - 1;
  while (is_movable(au, path.at[first - 1]))
    first--;
  EACH (s, SLICE(path, first, path.count - 1)) {
    if (s->kind != FT_STMT_FOR)
      continue;
    bool has_own_sum = stmt_find_def(s, p->write->var);
    StmtList *list = has_own_sum || exprs_use(p->write->index, s->var) ? &p->free : &p->summed;
    if (has_own_sum && expr_uses(x, s->var) && expr_uses(y, s->var) &&
        loop_kind(auto_scenario(au), s, (StmtList){0}) == LOOP_REDUCES)
      list = &p->groups;
    PUSH(au->arena, *list, s);
  }
}

int own_dimension(const Product *p, Expr *load, Stmt *loop) {
  int found = -1;
  for (int d = 0; d < load->args.count; d++) {
    int64_t stride;
    Expr *rest;
    if (!expr_uses(load->args.at[d], loop->var))
      continue;
    if (found >= 0 ||
        !expr_is_linear_in(p->au->arena, load->args.at[d], loop->var, &stride, &rest) ||
        stride != 1)
      return -1;
    const StmtList *lists[] = {&p->free, &p->groups, &p->summed};
    for (int i = 0; i < COUNT_OF(lists); i++)
      EACH (other, *lists[i])
        if (expr_uses(rest, other->var))
          return -1;
    found = d;
  }
  return found;
}

static Stmt *innermost_following(const Product *p, Expr *factor, Expr *other, double least_trips) {
  Stmt *found = NULL;
  EACH (loop, p->free)
    if (follows(factor, loop) && !follows(other, loop) && product_trips(p, loop) >= least_trips)
      found = loop;
  return found;
}

// A group's terms come from the longest loop that has a dimension of both factors to itself, or
// else from the innermost.
static Stmt *loop_of_terms(const Product *p) {
  Stmt *terms = NULL;
  EACH (loop, p->is_plain ? p->summed : (StmtList){0})
    if (own_dimension(p, plain_load(p->by_lanes), loop) >= 0 &&
        own_dimension(p, plain_load(p->by_rows), loop) >= 0 &&
        product_trips(p, loop) >= (terms ? product_trips(p, terms) : p->group))
      terms = loop;
  if (terms || !p->summed.count)
    return terms;
  terms = LAST(p->summed);
  bool fits = expr_uses(p->by_lanes, terms->var) && expr_uses(p->by_rows, terms->var) &&
              product_trips(p, terms) >= p->group;
  return fits ? terms : NULL;
}

static double cells_of(const Product *p, Expr *factor) {
  double cells = 1;
  EACH (loop, p->free)
    cells *= follows(factor, loop) ? product_trips(p, loop) : 1;
  return cells;
}

// The lanes go to the loop along which the results lie side by side. But packing a factor for them
// transposes it, which a few rows do not pay for. If the sum is long, those get the lanes.
static bool choose_loops(Product *p, Expr *x, Expr *y) {
  Stmt *of_x = innermost_following(p, x, y, p->width);
  Stmt *of_y = innermost_following(p, y, x, p->width);
  bool takes_x = of_x && (!of_y || (p->write->index.count
                                        ? expr_uses(LAST(p->write->index), of_x->var)
                                        : INDEX_OF(p->free, of_x) > INDEX_OF(p->free, of_y)));
  if (of_x && of_y) {
    double own = cells_of(p, takes_x ? x : y), other = cells_of(p, takes_x ? y : x);
    double trips = product_trips(p, takes_x ? of_y : of_x), tile = 2.0 * p->width;
    bool is_better = other <= FEW_ROWS && own >= 4 * other && product_depth(p) >= LONG_SUM &&
                     trips >= 0.9 * ceil(trips / tile) * tile;
    takes_x ^= is_better !=
               auto_choose(p->au, format(p->au->arena, "lanes of %s", p->write->var->name), 2);
  }
  p->by_lanes = takes_x ? x : y;
  p->by_rows = takes_x ? y : x;
  p->lane_type = p->by_lanes->type;
  p->row_type = p->by_rows->type;
  p->lanes = takes_x ? of_x : of_y;
  p->lanes_come_first = takes_x;
  bool has_tiles = p->instruction && sums_tiles(p->instruction);
  p->use_rows = has_tiles ? p->instruction->trips[takes_x] : 1;
  p->use_lanes = p->width / p->use_rows;
  p->rows = innermost_following(p, p->by_rows, p->by_lanes, fmax(p->use_rows, 2));
  p->terms = loop_of_terms(p);
  double uses = 1;
  EACH (loop, p->free)
    uses *= follows(p->by_lanes, loop) ? 1 : product_trips(p, loop);
  return p->lanes && p->rows && p->terms && uses >= LEAST_USES;
}

// In units of a whole tile. One at an edge tests each of its rows and masks its lanes.
static double tiles_along(const Product *p, Stmt *loop, int size) {
  static const double edge_tile = 2.2;
  double trips = product_trips(p, loop);
  if (!trips_are_known(auto_scenario(p->au), loop))
    return trips / size;
  return floor(trips / size) + (fmod(trips, size) ? edge_tile : 0);
}

// A step of the sum takes the longest of its products, its loads and the wait for the step before.
// The panel comes from the second cache, and each row has an address to keep up.
static double tile_cycles(const Product *p, int rows, int vectors) {
  static const double product = 0.5, load = 0.5, far_load = 1.5, latency = 4;
  static const double upkeep = 0.3, address = 0.02;
  double inputs = (double)rows / p->use_rows + vectors * p->use_rows;
  double loads = fmax(inputs * load, vectors * p->use_rows * far_load);
  double step = fmax(fmax(rows * vectors * product, loads), latency) + upkeep + rows * address;
  return step * tiles_along(p, p->rows, rows) * tiles_along(p, p->lanes, vectors * p->width);
}

// Beside the sums, registers hold the vectors of each term's factor, a row's factor and a product.
static void choose_tile(Product *p) {
  int sums = 0, most = (int)min64(MOST_TILE_ROWS, loop_max_trips(p->au->arena, NULL, p->rows));
  EACH (var, vars_written(p->au->arena, LAST(p->summed)->body))
    sums += !stmt_find_def(LAST(p->summed), var);
  double least = INFINITY;
  p->tile_rows = p->use_rows;
  p->tile_lanes = p->width;
  for (int rows = most; rows > 1; rows--)
    for (int vectors = 1; vectors <= MOST_TILE_VECTORS; vectors++) {
      int registers = (rows * sums + p->term_count * p->use_rows) * vectors + 2;
      if (rows % p->use_rows || registers > p->au->target->vector_registers ||
          tile_cycles(p, rows, vectors) >= least)
        continue;
      least = tile_cycles(p, rows, vectors);
      p->tile_rows = rows;
      p->tile_lanes = vectors * p->width;
    }
}

// Another nest in the loop over the rows, as in attention, would have to keep all its rows in
// memory if the panels went outside.
static bool should_pack_whole(const Product *p) {
  double bytes = (double)ft_type_size(p->lane_type) * p->term_count * product_depth(p);
  EACH (loop, p->free)
    bytes *= follows(p->by_lanes, loop) && !follows(p->by_rows, loop) ? product_trips(p, loop) : 1;
  bool has_company = INDEX_OF(p->free, p->rows) < INDEX_OF(p->free, p->lanes) &&
                     outermost_loops(p->au->arena, p->rows->body).count > 1;
  return bytes <=
         (has_company ? (double)p->au->target->l3_bytes / 8 : (double)p->au->target->l2_bytes);
}

// Without an instruction, packing still pays where it converts narrow numbers to floats.
static bool find_factors(Product *p, Pick pick, Expr **x, Expr **y) {
  Expr *term = p->write->value;
  if ((p->instruction = pick.instruction)) {
    p->width = pick.instruction->result.lanes;
    p->group = pick.instruction->trips[pick.instruction->loop_count - 1];
    *x = pick.terms.at[0].at[0];
    *y = pick.terms.at[0].at[1];
    p->term_count = pick.terms.count;
    p->is_plain = p->term_count == 1 && plain_load(*x) && plain_load(*y);
    return true;
  }
  if (term->type != FT_F32 || !narrow_loads(term))
    return false;
  for (p->term_count = 1; expr_is_op(term, FT_OP_ADD); p->term_count++)
    term = term->args.at[0];
  if (!expr_is_op(term, FT_OP_MUL))
    return false;
  p->width = target_lanes(p->au->target, term->type);
  p->group = 1;
  *x = term->args.at[0];
  *y = term->args.at[1];
  p->is_plain = p->term_count == 1 && plain_load(*x) && plain_load(*y);
  return true;
}

bool find_product(Auto *au, Stmt *write, Pick pick, Product *p) {
  Expr *x, *y;
  *p = (Product){au, write};
  if (!find_factors(p, pick, &x, &y))
    return false;
  find_loops(p, x, y);
  if (!choose_loops(p, x, y))
    return false;
  choose_tile(p);
  p->packs_whole = should_pack_whole(p) !=
                   auto_choose(au, format(au->arena, "order of %s", p->lanes->var->name), 2);
  return true;
}
