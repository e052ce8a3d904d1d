// Sums of products or differences of narrow numbers go onto instructions that take several terms in
// each lane. A large product is packed for that, in product.c. Otherwise the lanes go along the
// sum, and several rows are summed together: they share what they load, and the work that follows a
// short sum, such as its scaling, runs with a row in each lane.
#include "autosched/rules/tensorize.h"
#include "ast/walk.h"
#include "cost/cost.h"
#include "cost/estimate.h"
#include "schedule/expression.h"
#include "support/text.h"

#include <math.h>

enum {
  MOST_ROWS = 8,
  SUM_COPIES = 4,
  LEAST_TERMS = 8,
  MOST_UNROLLED_BLOCKS = 8,
  WIDEST_BLOCK = 64,
  STREAM_BYTES = 128 << 10
};

static bool is_contiguous(Expr *e, Var *iterator) {
  for (int d = 0; d < e->args.count; d++)
    if (e->kind == EXPR_LOAD && d + 1 < e->args.count ? expr_uses(e->args.at[d], iterator)
                                                      : !is_contiguous(e->args.at[d], iterator))
      return false;
  return true;
}

// The innermost loop around the sum whose trips are independent, and enough to fill the rows.
static Stmt *loop_of_rows(const Auto *au, Stmt *sum, int rows) {
  StmtList path = auto_path(au, sum->tag->id);
  for (int k = path.count - 2; k >= 0; k--) {
    Stmt *loop = path.at[k];
    if (loop->kind == FT_STMT_FOR && !loop_is_marked(loop) && !loop->tag->hidden &&
        loop_typical_trips(auto_scenario(au), loop) >= rows &&
        loop_kind(auto_scenario(au), loop, (StmtList){0}) == LOOP_FREE)
      return loop;
  }
  return NULL;
}

// The copies of the rows' loop that lie outside the sum's become vectors where they can.
static void vectorize_rows(Auto *au, int outer, int jammed, int rows) {
  EACH (s, stmts_flatten(au->arena, auto_find(au, outer)->body)) {
    if (s->kind != FT_STMT_FOR || s->marks.unroll != UNROLL_FULL || !s->tag->derivation ||
        s->tag->sources.at[0]->id != jammed || auto_is_settled(au, s->tag->id) ||
        stmts_contain_kind(s->body, FT_STMT_FOR))
      continue;
    auto_begin(au);
    ft_vectorize_with(au->s, auto_selector(au, s->tag->id), &(ft_vectorize_options){rows});
    auto_keep(au);
  }
}

static bool has_fixed_trips(Arena *a, Stmt *loop) {
  return expr_is_int(simplify_expr(a, NULL, loop_trips(a, loop)), NULL);
}

// Without an instruction, the terms are floats.
static int terms_at_once(const Auto *au, Instruction *in) {
  return in ? instruction_trips(in, 0, 2) : target_lanes(au->target, FT_F32);
}

static void mark_sum(Auto *au, Stmt *sum, double trips, Instruction *in, int copies) {
  const char *loop = auto_selector(au, sum->tag->id);
  double blocks = trips / terms_at_once(au, in);
  if (in)
    ft_tensorize(au->s, loop, in->facts.name);
  else
    ft_vectorize_with(au->s, loop, &(ft_vectorize_options){terms_at_once(au, in)});
  if (has_fixed_trips(au->arena, sum) && blocks > 1 && blocks <= MOST_UNROLLED_BLOCKS)
    ft_unroll(au->s, loop);
  else if (copies > 1 && blocks >= 4 * copies)
    ft_unroll_with(au->s, loop, &(ft_unroll_options){.factor = copies});
}

typedef struct {
  Var *rows, *found;
} WeightSearch;

static bool note_weights(void *data, Expr *e) {
  WeightSearch *search = data;
  if (e->kind == EXPR_LOAD && exprs_use(e->args, search->rows))
    search->found = e->var;
  return e->kind != EXPR_LOAD;
}

// The factor that differs from row to row; or null.
static Var *weights_in(Stmt *write, Var *rows) {
  WeightSearch search = {rows};
  walk_expr(&(Walker){.expr = note_weights, .data = &search}, write->value);
  return search.found;
}

// The hardware is slow to follow several rows that all start afresh every few thousand bytes.
static void prefetch_weights(Auto *au, Stmt *groups, Var *weights) {
  if (!weights || !auto_find(au, groups->tag->id) ||
      estimate_footprint(auto_scenario(au), auto_func(au)->root, weights) <
          (double)au->target->l2_bytes / 8 ||
      auto_choose(au, format(au->arena, "leave %s to the hardware", weights->name), 2))
    return;
  auto_try(au, "the next rows of %s are fetched meanwhile", weights->name);
  ft_prefetch_with(au->s, auto_selector(au, groups->tag->id), weights->name,
                   &(ft_prefetch_options){.distance = 1, .rows = true});
  auto_keep(au);
}

static bool try_rows(Auto *au, Stmt *sum, Stmt *write, double trips, Instruction *in) {
  int rows = (int)fmin(MOST_ROWS, fmax(in ? in->result.lanes : terms_at_once(au, in), 2));
  Stmt *loop = loop_of_rows(au, sum, rows), *groups = loop_around(au, sum);
  if (!loop)
    return false;
  auto_try(au, "%d trips of %s sum together, %d terms at a time", rows, loop->var->name,
           terms_at_once(au, in));
  ft_loop_pair jam = ft_unroll_and_jam(au->s, auto_selector(au, loop->tag->id), rows);
  mark_sum(au, sum, trips, in, 1);
  if (!ft_schedule_status(au->s))
    vectorize_rows(au, selector_id(jam.outer),
                   auto_find(au, selector_id(jam.inner))->tag->sources.at[0]->id, rows);
  if (!auto_keep(au))
    return false;
  if (groups && groups->var != loop->var)
    prefetch_weights(au, groups, weights_in(write, loop->var));
  return true;
}

static bool goes_on_around(Stmt *outer, Stmt *write) {
  return outer && !exprs_use(write->index, outer->var) && !stmt_find_def(outer, write->var) &&
         outer->body.count == 1;
}

// The rows of a patch are too short for the widest instruction, so several go into each use.
static bool try_merged(Auto *au, Stmt *outer, Stmt *sum, Stmt *write, double trips) {
  if (!has_fixed_trips(au->arena, sum) || trips >= WIDEST_BLOCK || fmod(WIDEST_BLOCK, trips))
    return false;
  double all = trips * loop_typical_trips(auto_scenario(au), outer);
  Instruction *in = pick_for_rows(au, write, all, 1).instruction;
  if (!in || instruction_trips(in, 0, 2) <= trips)
    return false;
  auto_try(au, "%s and %s sum %d terms at a time", outer->var->name, sum->var->name,
           instruction_trips(in, 0, 2));
  const char *merged =
      ft_merge(au->s, auto_selector(au, outer->tag->id), auto_selector(au, sum->tag->id));
  if (merged)
    mark_sum(au, auto_find(au, selector_id(merged)), all, in, SUM_COPIES);
  return auto_keep(au);
}

// Narrow weights times floats need no instruction. But each group's sum is short, and rows pay for
// adding up its lanes.
static bool has_short_float_sum(const Auto *au, Stmt *sum, Stmt *write, double trips) {
  Stmt *groups = loop_around(au, sum);
  return write->value->type == FT_F32 && narrow_loads(write->value) && trips <= LARGEST_GROUP &&
         groups && stmt_find_def(groups, write->var) &&
         loop_kind(auto_scenario(au), groups, (StmtList){0}) == LOOP_REDUCES;
}

// Where the sum goes on in the loop around, its lanes are added up only once, and rows gain little.
static void try_along_sum(Auto *au, Stmt *sum, Stmt *write) {
  double trips = loop_typical_trips(auto_scenario(au), sum);
  if (trips < LEAST_TERMS || !is_contiguous(write->value, sum->var) ||
      exprs_use(write->index, sum->var))
    return;
  Instruction *in =
      pick_for_rows(au, write, trips, has_fixed_trips(au->arena, sum) ? MOST_ROWS : 1).instruction;
  if (!in && !has_short_float_sum(au, sum, write, trips))
    return;
  int choice = auto_choose(au, format(au->arena, "instruction for %s", sum->var->name), 3);
  Stmt *outer = loop_around(au, sum);
  if (choice == 2 ||
      (choice == 0 && (goes_on_around(outer, write) ? try_merged(au, outer, sum, write, trips)
                                                    : try_rows(au, sum, write, trips, in))) ||
      !(in = pick_for_rows(au, write, trips, 1).instruction))
    return;
  auto_try(au, "%s sums %d terms at a time", sum->var->name, instruction_trips(in, 0, 2));
  mark_sum(au, sum, trips, in, SUM_COPIES);
  auto_keep(au);
}

// For weights that come from memory, the rows that are summed together lie far apart, so that each
// goes on into the next and the hardware follows them. Those that are left over stay together.
static void spread_rows(Auto *au, int id) {
  Arena *a = au->arena;
  Stmt *write = narrow_sum(au, id), *sum = write ? auto_find(au, id) : NULL;
  Stmt *loop = write ? loop_of_rows(au, sum, MOST_ROWS) : NULL;
  if (!loop || loop->tag->id != outermost_around(au, id) || !expr_is(loop->begin, 0) ||
      loop->step != 1 || !expr_is_speculable(loop->end) ||
      !trips_are_known(auto_scenario(au), loop) || !weights_in(write, loop->var) ||
      !is_contiguous(write->value, sum->var) || exprs_use(write->index, sum->var))
    return;
  double trips = loop_typical_trips(auto_scenario(au), loop);
  double bytes = estimate_footprint(auto_scenario(au), loop, weights_in(write, loop->var));
  int apart = (int)fmin(STREAM_BYTES * trips / bytes, trips) | 1, band = apart * MOST_ROWS;
  if (bytes < (double)au->target->l3_bytes / 2 || apart == 1 || trips < 4.0 * band ||
      !pick_for_rows(au, write, loop_typical_trips(auto_scenario(au), sum), MOST_ROWS)
           .instruction ||
      auto_choose(au, format(a, "keep the rows of %s together", loop->var->name), 2))
    return;
  auto_try(au, "rows that are %d apart make long streams from memory", apart);
  Expr *end = expr_scale(a, expr_floor_div(a, loop->end, band), band);
  const char *whole =
      ft_peel_until(au->s, auto_selector(au, loop->tag->id), expression_text(a, end)).first;
  ft_loop_pair rows = ft_split(au->s, ft_split(au->s, whole, band).inner, apart);
  ft_reorder(au->s, FT_LIST(rows.inner, rows.outer));
  auto_keep(au);
}

void rule_tensorize(Auto *au) {
  prepare_narrow_sums(au);
  EACH (id, auto_loop_ids(au))
    spread_rows(au, id);
  EACH (id, auto_loop_ids(au)) {
    Stmt *write = narrow_sum(au, id);
    if (write && !try_packed_product(au, write))
      try_along_sum(au, auto_find(au, id), write);
  }
}
