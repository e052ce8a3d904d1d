// A product of narrow matrices, or a convolution, on an instruction that sums a group of terms into
// each lane. The lanes go along a loop that only one factor follows, and the rows of a register
// tile along one that only the other follows:
//
//     for each panel of lanes: pack that factor, with the terms of a group side by side
//       for each tile of rows:
//         for each group of the sum: for rows: for lanes: for terms in the group: sum += x * y
#include "ast/walk.h"
#include "autosched/rules/tensorize.h"
#include "cost/estimate.h"

#include <math.h>

enum { TILE_ROWS = 6, LEAST_USES = 16 }; // uses of a packed cell, for the copy to pay

typedef struct {
  Auto *au;
  Instruction *instruction;
  Stmt *write;
  StmtList free, summed;    // the loops around the write, outermost first
  Expr *by_lanes, *by_rows; // the factors' loads
  Stmt *lanes, *rows, *terms;
  int tile_lanes, tile_rows;
} Product;

static double trips_of(const Product *p, Stmt *loop) {
  return loop_typical_trips(auto_scenario(p->au), loop);
}

static bool follows(Expr *load, Stmt *loop) {
  return exprs_use(load->args, loop->var);
}

static Expr *load_in(Expr *input) {
  while (expr_is_op(input, FT_OP_CAST))
    input = input->args.at[0];
  return input->kind == EXPR_LOAD ? input : NULL;
}

// Outward from the write, as far as the loops can be moved.
static void find_loops(Product *p) {
  Auto *au = p->au;
  StmtList path = auto_path(au, p->write->tag->id);
  int first = path.count - 1;
  for (; first > 0 && path.at[first - 1]->kind != FT_STMT_FUNC; first--) {
    Stmt *s = path.at[first - 1];
    if (s->kind == FT_STMT_WHILE ||
        (s->kind == FT_STMT_FOR && (loop_is_marked(s) || s->tag->hidden || s->step != 1)) ||
        (s->kind == FT_STMT_FOR && loop_kind(auto_scenario(au), s, (StmtList){0}) == LOOP_SERIAL))
      break;
  }
  EACH (s, SLICE(path, first, path.count - 1)) {
    bool is_free = s->kind == FT_STMT_FOR &&
                   (exprs_use(p->write->index, s->var) || stmt_find_def(s, p->write->var));
    if (is_free)
      PUSH(au->arena, p->free, s);
    else if (s->kind == FT_STMT_FOR)
      PUSH(au->arena, p->summed, s);
  }
}

// The dimension whose subscript is the loop's iterator plus what no other loop of the nest changes.
static int own_dimension(const Product *p, Expr *load, Stmt *loop) {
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
    EACH (other, p->free)
      if (expr_uses(rest, other->var))
        return -1;
    EACH (other, p->summed)
      if (expr_uses(rest, other->var))
        return -1;
    found = d;
  }
  return found;
}

static Stmt *innermost_following(const Product *p, Expr *load, Expr *other, double least_trips) {
  Stmt *found = NULL;
  EACH (loop, p->free)
    if (follows(load, loop) && !follows(other, loop) && trips_of(p, loop) >= least_trips)
      found = loop;
  return found;
}

// The lanes go to the loop along which the results lie side by side.
static bool choose_loops(Product *p, Expr *x, Expr *y) {
  int lanes = p->instruction->result.lanes;
  Stmt *of_x = innermost_following(p, x, y, lanes), *of_y = innermost_following(p, y, x, lanes);
  bool takes_x = of_x && (!of_y || (p->write->index.count
                                        ? expr_uses(LAST(p->write->index), of_x->var)
                                        : INDEX_OF(p->free, of_x) > INDEX_OF(p->free, of_y)));
  p->by_lanes = takes_x ? x : y;
  p->by_rows = takes_x ? y : x;
  p->lanes = takes_x ? of_x : of_y;
  p->rows = innermost_following(p, p->by_rows, p->by_lanes, 2);
  EACH (loop, p->summed)
    if (own_dimension(p, x, loop) >= 0 && own_dimension(p, y, loop) >= 0 &&
        trips_of(p, loop) >= (p->terms ? trips_of(p, p->terms) : p->instruction->trips[1]))
      p->terms = loop;
  double uses = 1;
  EACH (loop, p->free)
    uses *= follows(p->by_lanes, loop) ? 1 : trips_of(p, loop);
  return p->lanes && p->rows && p->terms && uses >= LEAST_USES;
}

// Four registers are left for the factors and a product.
static void choose_tile(Product *p) {
  int lanes = p->instruction->result.lanes, sums = p->au->target->vector_registers * 3 / 4;
  int vectors = (int)fmin(floor((double)sums / TILE_ROWS), floor(trips_of(p, p->lanes) / lanes));
  p->tile_lanes = vectors * lanes;
  p->tile_rows = (int)fmin(fmin(floor((double)sums / vectors), 8), trips_of(p, p->rows));
}

// Loops that are already in place are not named, so that what stands between them stays there.
static void order_loops(Auto *au, int write, StringList wanted) {
  StringList present = {0};
  EACH (s, ft_schedule_status(au->s) ? (StmtList){0} : auto_path(au, write))
    EACH (loop, wanted)
      if (selector_id(loop) == s->tag->id)
        PUSH(au->arena, present, loop);
  int first = 0, end = present.count;
  while (first < end && present.at[first] == wanted.at[first])
    first++;
  while (first < end && present.at[end - 1] == wanted.at[end - 1])
    end--;
  if (first < end)
    ft_reorder(au->s, wanted.at + first, end - first);
}

static bool needs_widening(const Product *p, Expr *load) {
  return ft_type_size(load->type) < ft_type_size(p->instruction->inputs.at[0].var->type);
}

// The copy ends in [lanes][group], after [panel] where the lanes have a dimension to themselves.
static void pack(const Product *p, const char *around, Expr *load, bool has_lanes) {
  ft_schedule *s = p->au->s;
  const char *copy = ft_cache(s, around, load->var->name);
  int terms = own_dimension(p, load, p->terms), lanes = -1, rank = load->args.count;
  for (int d = 0; d < rank && has_lanes; d++)
    lanes = expr_uses(load->args.at[d], p->lanes->var) ? d + (d > terms) : lanes;
  if (has_lanes || terms != rank - 1) {
    int order[MAX_RANK + 1], count = 0;
    for (int d = 0; d <= rank; d++)
      if (d != lanes && d != terms + 1)
        order[count++] = d;
    if (lanes >= 0)
      order[count++] = lanes;
    order[count++] = terms + 1;
    ft_var_split(s, copy, terms, p->instruction->trips[1]);
    ft_var_reorder(s, copy, order, count);
  }
  if (needs_widening(p, load))
    ft_var_widen(s, copy);
}

static void mark_tile(const Product *p, const char *rows, const char *lanes, bool has_sums) {
  ft_schedule *s = p->au->s;
  ft_unroll(s, rows);
  if (has_sums)
    ft_tensorize(s, lanes, p->instruction->facts.name);
  else
    ft_vectorize_with(s, lanes, &(ft_vectorize_options){p->instruction->result.lanes});
  ft_unroll(s, lanes);
}

static bool is_copy_of(Stmt *s, const char *loop) {
  return s->kind == FT_STMT_FOR && !s->tag->hidden && s->tag->derivation &&
         s->tag->sources.at[0]->id == selector_id(loop);
}

// What starts the sums, and what scales and stores them, then works on the same registers.
static void mark_neighbours(const Product *p, const char *rows, const char *lanes) {
  Auto *au = p->au;
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body)) {
    if (!is_copy_of(s, rows) || s->body.count != 1 || !is_copy_of(s->body.at[0], lanes))
      continue;
    auto_begin(au);
    mark_tile(p, auto_selector(au, s->tag->id), auto_selector(au, s->body.at[0]->tag->id), false);
    auto_keep(au);
  }
}

static bool apply_product(const Product *p) {
  Auto *au = p->au;
  Arena *a = au->arena;
  auto_try(
      au,
      "%s sums %d terms at a time into %d lanes along %s, for %d rows of %s; %s is packed for that",
      p->terms->var->name, p->instruction->trips[1], p->tile_lanes, p->lanes->var->name,
      p->tile_rows, p->rows->var->name, p->by_lanes->var->name);
  ft_loop_pair terms =
      ft_split(au->s, auto_selector(au, p->terms->tag->id), p->instruction->trips[1]);
  ft_loop_pair lanes = ft_split(au->s, auto_selector(au, p->lanes->tag->id), p->tile_lanes);
  ft_loop_pair rows = ft_split(au->s, auto_selector(au, p->rows->tag->id), p->tile_rows);
  StringList order = {0}, sum = {0};
  EACH (loop, p->free)
    if (loop != p->lanes && follows(p->by_lanes, loop))
      PUSH(a, order, auto_selector(au, loop->tag->id));
  PUSH(a, order, lanes.outer);
  int panel = order.count;
  EACH (loop, p->free)
    if (!follows(p->by_lanes, loop))
      PUSH(a, order, loop == p->rows ? rows.outer : auto_selector(au, loop->tag->id));
  EACH (loop, p->summed)
    PUSH(a, sum, loop == p->terms ? terms.outer : auto_selector(au, loop->tag->id));
  // In two steps, so that what stands before and after the sum stays inside the loops over tiles.
  for (int is_inside = 0; is_inside < 2; is_inside++) {
    StringList all = LIST_COPY(a, order), tile = {(const char *[]){rows.inner, lanes.inner}, 2};
    APPEND(a, all, is_inside ? sum : tile);
    APPEND(a, all, is_inside ? tile : sum);
    PUSH(a, all, terms.inner);
    order_loops(au, p->write->tag->id, all);
  }
  if (p->write->var->rank)
    ft_cache(au->s, sum.at[0], p->write->var->name);
  pack(p, order.at[panel], p->by_lanes, true);
  if (needs_widening(p, p->by_rows) ||
      own_dimension(p, p->by_rows, p->terms) != p->by_rows->args.count - 1)
    pack(p, order.at[0], p->by_rows, false);
  mark_tile(p, rows.inner, lanes.inner, true);
  if (!ft_schedule_status(au->s))
    mark_neighbours(p, rows.inner, lanes.inner);
  return auto_keep(au);
}

bool try_packed_product(Auto *au, Stmt *write) {
  InputsList inputs;
  Product p = {au, best_instruction(au, write, INFINITY, &inputs), write};
  if (!p.instruction || inputs.count != 1 || p.instruction->inputs.count != 2 ||
      p.instruction->trips[1] > 4)
    return false;
  Expr *x = load_in(inputs.at[0].at[0]), *y = load_in(inputs.at[0].at[1]);
  if (!x || !y || x->var == y->var)
    return false;
  find_loops(&p);
  if (!choose_loops(&p, x, y) ||
      auto_choose(au, format(au->arena, "packing of %s", y->var->name), 2))
    return false;
  choose_tile(&p);
  return apply_product(&p);
}
