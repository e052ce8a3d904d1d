// A product of narrow matrices, or a convolution:
//
//     for each block of rows: make that factor ready
//       for each panel of lanes: pack the other, with the terms of a group side by side
//         for each tile of rows:
//           for each step of the sum: for rows: for lanes: for terms in the group: sum += x * y
//
// If all the panels fit in cache, they are packed first, and each tile of rows passes over them.
// An instruction that multiplies small matrices takes a few rows and a few lanes at once. Then the
// rows' factor and the sums are laid out in such blocks too.
#include "autosched/rules/product.h"
#include "ast/walk.h"
#include "schedule/expression.h"
#include "support/text.h"

#include <math.h>

// A block of rows stays in cache while the panels pass, and has enough to pay for packing them.
enum { BLOCK_BYTES = 2 << 20, LEAST_BLOCK_ROWS = 192, STEP_COPIES = 2 };

// Loops that are already in place are not named, so that what stands between them stays there.
static void order_loops(Auto *au, int write, StringList wanted) {
  if (!ft_schedule_status(au->s))
    auto_order_loops(au, auto_path(au, write), wanted);
}

static void mark_tile(const Product *p, const char *rows, const char *lanes, bool has_sums) {
  ft_schedule *s = p->au->s;
  ft_unroll(s, rows);
  if (has_sums && p->instruction)
    ft_tensorize(s, lanes, p->instruction->facts.name);
  else
    ft_vectorize_with(s, lanes, &(ft_vectorize_options){p->width});
  ft_unroll(s, lanes);
}

// Null if there is no selector.
static Stmt *loop_of(const Auto *au, const char *selector) {
  return selector ? auto_find(au, selector_id(selector)) : NULL;
}

static bool comes_from(Tag *tag, int id) {
  return tag->derivation && (tag->sources.at[0]->id == id || comes_from(tag->sources.at[0], id));
}

static bool is_copy_of(Stmt *s, const char *loop) {
  return s->kind == FT_STMT_FOR && !s->tag->hidden && !loop_is_marked(s) &&
         comes_from(s->tag, selector_id(loop));
}

// The loop, or what a step has made of it, inside a statement.
static const char *copy_in(const Auto *au, Stmt *outer, const char *loop) {
  EACH (s, stmts_flatten(au->arena, outer->body))
    if (is_copy_of(s, loop))
      return auto_selector(au, s->tag->id);
  return loop;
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

// Selectors of the loops, each list outermost first.
typedef struct {
  StringList blocks, panels, tiles, groups, sum;
  const char *rows, *lanes, *group; // the last is null if a lane takes one term at a time
} Loops;

static double rows_in_a_block(const Product *p) {
  double bytes = (double)ft_type_size(p->row_type) * p->term_count * product_depth(p);
  return fmax(BLOCK_BYTES / bytes, LEAST_BLOCK_ROWS);
}

// The loops that only the rows' factor follows. Outer ones make the blocks, if there are too many.
static void cut_rows(const Product *p, Loops *loops) {
  Auto *au = p->au;
  double left = 1, wanted = rows_in_a_block(p);
  EACH (loop, p->free)
    left *= follows(p->by_lanes, loop) ? 1 : product_trips(p, loop);
  EACH (loop, p->free) {
    if (follows(p->by_lanes, loop))
      continue;
    const char *own = auto_selector(au, loop->tag->id);
    bool is_too_many = !p->packs_whole && left > 2 * wanted && !loops->tiles.count;
    left /= product_trips(p, loop);
    if (is_too_many && left >= wanted && loop != p->rows) {
      PUSH(au->arena, loops->blocks, own);
      continue;
    }
    if (is_too_many) {
      int unit = loop == p->rows ? p->tile_rows : 1;
      ft_loop_pair parts = ft_split(au->s, own, (int64_t)ceil(wanted / left / unit) * unit);
      PUSH(au->arena, loops->blocks, parts.outer);
      own = parts.inner;
    }
    if (loop == p->rows && loop_max_trips(au->arena, NULL, loop) <= p->tile_rows &&
        loops->tiles.count) {
      loops->rows = own;
      continue;
    }
    if (loop == p->rows) {
      ft_loop_pair parts = ft_split(au->s, own, p->tile_rows);
      own = parts.outer;
      loops->rows = parts.inner;
    }
    PUSH(au->arena, loops->tiles, own);
  }
}

static Loops cut_loops(const Product *p) {
  Auto *au = p->au;
  Arena *a = au->arena;
  Loops loops = {0};
  EACH (loop, p->free)
    if (loop != p->lanes && follows(p->by_lanes, loop))
      PUSH(a, *(follows(p->by_rows, loop) ? &loops.blocks : &loops.panels),
           auto_selector(au, loop->tag->id));
  ft_loop_pair lanes = ft_split(au->s, auto_selector(au, p->lanes->tag->id), p->tile_lanes);
  PUSH(a, loops.panels, lanes.outer);
  loops.lanes = lanes.inner;
  cut_rows(p, &loops);
  EACH (loop, p->groups)
    PUSH(a, loops.groups, auto_selector(au, loop->tag->id));
  EACH (loop, p->summed)
    if (loop != p->terms)
      PUSH(a, loops.sum, auto_selector(au, loop->tag->id));
  PUSH(a, loops.sum, auto_selector(au, p->terms->tag->id));
  return loops;
}

// The tile's loops go inward a level at a time, so that what stands before and after each sum stays
// inside the loops over tiles.
typedef enum { AROUND_GROUPS, AROUND_SUM, INSIDE_SUM } TilePlace;

static void place_tile(const Product *p, const Loops *loops, TilePlace place) {
  Arena *a = p->au->arena;
  StringList all = LIST_COPY(a, loops->blocks);
  StringList tile = {(const char *[]){loops->rows, loops->lanes}, 2}, none = {0};
  const StringList parts[] = {p->packs_whole ? loops->tiles : loops->panels,
                              p->packs_whole ? loops->panels : loops->tiles,
                              place == AROUND_GROUPS ? tile : none,
                              loops->groups,
                              place == AROUND_SUM ? tile : none,
                              loops->sum,
                              place == INSIDE_SUM ? tile : none};
  for (int i = 0; i < COUNT_OF(parts); i++)
    APPEND(a, all, parts[i]);
  if (loops->group)
    PUSH(a, all, loops->group);
  order_loops(p->au, p->write->tag->id, all);
}

static void cut_terms(const Product *p, Loops *loops) {
  ft_loop_pair terms = ft_split(p->au->s, LAST(loops->sum), p->group);
  LAST(loops->sum) = terms.outer;
  loops->group = terms.inner;
}

// A last group that is short leaves the loop, whose sums would otherwise pass a test in each step.
// Its terms go one at a time through the whole tile.
static const char *whole_steps(const Product *p, const Loops *loops) {
  Auto *au = p->au;
  Arena *a = au->arena;
  Expr *trips = simplify_expr(a, NULL, loop_trips(a, p->terms));
  if (p->group == 1 || !expr_is_speculable(trips) ||
      expr_is(simplify_expr(a, NULL, expr_floor_mod(a, trips, p->group)), 0))
    return LAST(loops->sum);
  ft_stmt_pair parts = ft_peel_until(au->s, LAST(loops->sum),
                                     expression_text(a, expr_floor_div(a, trips, p->group)));
  Stmt *rest = loop_of(au, parts.second);
  if (rest)
    ft_reorder(au->s, FT_LIST(copy_in(au, rest, loops->group), copy_in(au, rest, loops->rows),
                              copy_in(au, rest, loops->lanes)));
  return parts.first;
}

// The side of the instruction's first input is the tensorized loop, and the other is cut to fit.
static void mark_matrices(const Product *p, const char *rows, const char *lanes) {
  ft_schedule *s = p->au->s;
  const char *first = p->lanes_come_first ? lanes : rows;
  ft_loop_pair second = ft_split(s, p->lanes_come_first ? rows : lanes, p->instruction->trips[1]);
  ft_reorder(s, FT_LIST(second.outer, first, second.inner));
  ft_unroll(s, second.outer);
  ft_tensorize(s, first, p->instruction->facts.name);
  ft_unroll(s, first);
}

static void enter_sum(const Product *p, const Loops *loops) {
  Auto *au = p->au;
  place_tile(p, loops, INSIDE_SUM);
  if (p->write->var->rank)
    ft_cache(au->s, loops->sum.at[0], p->write->var->name);
  if (p->use_rows > 1 && !ft_schedule_status(au->s))
    arrange_sums(p, loop_of(au, loops->rows), loop_of(au, loops->lanes));
  const char *steps = whole_steps(p, loops);
  if (ft_schedule_status(au->s))
    return;
  Stmt *loop = loop_of(au, steps);
  const char *rows = copy_in(au, loop, loops->rows), *lanes = copy_in(au, loop, loops->lanes);
  if (p->use_rows > 1)
    mark_matrices(p, rows, lanes);
  else
    mark_tile(p, rows, lanes, true);
  if (p->term_count == 1 && !p->instruction)
    ft_unroll_with(au->s, steps, &(ft_unroll_options){.factor = STEP_COPIES});
}

static bool apply_product(const Product *p) {
  Auto *au = p->au;
  auto_try(au, "%s sums %d at a time into %d lanes along %s, for %d rows of %s, from packed copies",
           p->terms->var->name, p->group, p->tile_lanes, p->lanes->var->name, p->tile_rows,
           p->rows->var->name);
  Loops loops = cut_loops(p);
  order_loops(au, p->write->tag->id, loops.sum);
  place_tile(p, &loops, AROUND_GROUPS);
  place_tile(p, &loops, AROUND_SUM);
  if (p->use_rows == 1)
    pack_rows(p, loops.panels.at[0]);
  if (p->group > 1)
    cut_terms(p, &loops);
  StringList interleaved = {0};
  if (p->use_rows > 1 && !ft_schedule_status(au->s))
    pack_row_blocks(p, loops.panels.at[0], loop_of(au, loops.rows), loop_of(au, loops.group),
                    &interleaved);
  if (!ft_schedule_status(au->s))
    pack_lanes(p, loops.tiles.at[0], loop_of(au, loops.lanes), loop_of(au, loops.group),
               &interleaved);
  enter_sum(p, &loops);
  if (!ft_schedule_status(au->s))
    mark_neighbours(p, loops.rows, loops.lanes);
  if (!auto_keep(au))
    return false;
  EACH (copy, interleaved)
    vectorize_interleaving(p, copy);
  return true;
}

static bool try_with(Auto *au, Stmt *write, Pick pick) {
  Product p;
  return find_product(au, write, pick, &p) &&
         !auto_choose(au, format(au->arena, "packing along %s", p.lanes->var->name), 2) &&
         apply_product(&p);
}

bool try_packed_product(Auto *au, Stmt *write) {
  Pick by_lanes = pick_for_packing(au, write), by_tiles = pick_for_tiles(au, write);
  return (by_tiles.instruction != by_lanes.instruction &&
          !auto_choose(au, format(au->arena, "no matrices for %s", write->var->name), 2) &&
          try_with(au, write, by_tiles)) ||
         try_with(au, write, by_lanes);
}
