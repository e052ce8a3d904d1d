// Gives matrix products, convolutions and their kin tiles in shared memory and in registers. Large
// tiles load least for each term, and small ones waste least at the edges and leave no processor
// idle. Factors of one or two bytes go to the tensor cores.
#include "autosched/gpu/products.h"

#include "ast/walk.h"
#include "cost/estimate.h"
#include "instruction/table.h"
#include "schedule/device/contraction.h"
#include "support/number.h"
#include "target/cards.h"

#include <ft/pipeline.h>
#include <ft/product.h>
#include <math.h>

enum {
  FEW_LINES = 8,            // with fewer rows, columns or terms, there is too little to reuse
  SHARED_BUDGET = 99 << 10, // the most that every card gives a block
  WARPS_TO_HIDE_LATENCY = 4,
  LEAST_PART = 256, // the terms of a sum that are worth an atomic update
  TUNED_SHAPES = 4
};

typedef struct {
  int rows, columns, thread_rows, thread_columns;
} Shape;

static const Shape plain_shapes[] = {{128, 128, 8, 8}, {128, 64, 8, 8}, {64, 128, 8, 8},
                                     {128, 64, 8, 4},  {64, 64, 4, 4},  {32, 128, 4, 4},
                                     {128, 32, 4, 4},  {32, 32, 2, 2},  {16, 64, 2, 2},
                                     {64, 16, 2, 2},   {16, 16, 1, 1}};
static const Shape warp_shapes[] = {{128, 128, 8, 16}, {128, 64, 8, 8}, {64, 128, 4, 16},
                                    {64, 64, 4, 8},    {16, 64, 2, 4},  {64, 16, 2, 4}};

typedef struct {
  Auto *au;
  int id;
  Contraction c;
  double batch, lines[SIDES], terms;
  bool is_guessed;
  int factor_bytes[SIDES], widest; // of all of a side's factors together, and of any one
  double copies[SIDES];            // that it takes to fetch one term of one line
  Instruction *instruction;
} Problem;

static double trips_of(Problem *p, StmtList loops) {
  double trips = 1;
  EACH (loop, loops) {
    trips *= loop_typical_trips(auto_scenario(p->au), loop);
    p->is_guessed |= !trips_are_known(auto_scenario(p->au), loop);
  }
  return trips;
}

static void measure(Problem *p) {
  p->batch = trips_of(p, p->c.batch);
  p->terms = trips_of(p, p->c.sums);
  for (Side side = ROWS; side < SIDES; side++)
    p->lines[side] = trips_of(p, p->c.sides[side]);
  EACH (factor, p->c.factors) {
    int size = (int)ft_type_size(factor.value->type);
    p->factor_bytes[factor.side] += size;
    p->widest = (int)max64(p->widest, size);
    bool is_dense = factor.runs_along
                        ? loop_typical_trips(auto_scenario(p->au), factor.runs_along) >= FEW_LINES
                        : p->c.sides[factor.side].count == 1;
    p->copies[factor.side] += is_dense ? (double)size / MAX_ACCESS_BYTES : 1;
  }
}

// In issued instructions of the busiest processor, for one term of each sum. Infinite if a thread
// would run out of registers.
static double price(const Problem *p, Shape s) {
  const double copy_instructions = 8, cells_in_mma = 16.0 * 4 / 2;
  Card *card = p->au->target->card;
  int cells = s.thread_rows * s.thread_columns;
  double threads = (double)s.rows * s.columns / cells;
  double held = s.thread_rows * p->factor_bytes[ROWS] + s.thread_columns * p->factor_bytes[COLUMNS];
  double copied = s.rows * p->copies[ROWS] + s.columns * p->copies[COLUMNS];
  double registers = (double)cells * (double)ft_type_size(p->c.update->value->type) / BANK_BYTES;
  EACH (factor, p->c.factors) // a vector for each line
    registers += (factor.side == ROWS ? s.thread_rows : s.thread_columns) * 4;
  if (!p->instruction && registers > MAX_THREAD_REGISTERS * 0.6)
    return INFINITY;
  double each = p->instruction ? (cells * p->widest + held) / cells_in_mma / 2
                               : cells + 2 * held / MAX_ACCESS_BYTES;
  each += copy_instructions * copied / threads;
  double blocks = p->batch * ceil(p->lines[ROWS] / s.rows) * ceil(p->lines[COLUMNS] / s.columns);
  double turns = p->is_guessed ? blocks / card->processors : ceil(blocks / card->processors);
  return each * fmax(turns * threads, p->is_guessed ? 0 : WARPS_TO_HIDE_LATENCY * WARP_THREADS);
}

// The shape that is `rank` places from the cheapest.
static Shape choose_shape(const Problem *p, int rank) {
  const Shape *shapes = p->instruction ? warp_shapes : plain_shapes;
  int count = p->instruction ? COUNT_OF(warp_shapes) : COUNT_OF(plain_shapes);
  for (int i = 0;; i++) {
    int cheaper = 0;
    for (int k = 0; k < count; k++)
      cheaper += price(p, shapes[k]) < price(p, shapes[i]) ||
                 (price(p, shapes[k]) == price(p, shapes[i]) && k < i);
    if (cheaper == rank)
      return shapes[i];
  }
}

// A step takes 64 bytes of each row, or 128 under an instruction, but no more than the sum has. If
// it takes whole windows of a convolution, each thread's place in them is the same in all steps.
static int choose_depth(const Problem *p) {
  enum { DEEPEST = 36 };
  const Scenario *sc = auto_scenario(p->au);
  StmtList loops = loops_of_a_step(p->au->arena, NULL, &p->c);
  int least = p->instruction ? p->instruction->trips[2] : 4;
  int64_t depth =
      max64((p->instruction ? 128 : 64) / max64(p->widest, p->instruction ? 1 : 4), least);
  double window = 1;
  EACH (loop, SLICE(loops, 1, loops.count))
    window *= loop_typical_trips(sc, loop);
  while (depth > least && (double)depth >= 2 * window * loop_typical_trips(sc, loops.at[0]))
    depth /= 2;
  if (window == 1 || window > DEEPEST || p->instruction)
    return (int)depth;
  return (int)(window * least <= DEEPEST ? window * least : window);
}

static int choose_stages(const Problem *p, Shape s, int depth) {
  double bytes = 0;
  EACH (factor, p->c.factors) {
    double size = (double)ft_type_size(factor.value->type),
           lines = factor.side == ROWS ? s.rows : s.columns;
    bytes += lines * depth * size + MAX_ACCESS_BYTES * (factor.runs_along ? lines : depth);
  }
  Card *card = p->au->target->card;
  double room = card == &cards[0] ? SHARED_BUDGET : card_block_shared_bytes(card) / 2.0;
  return p->terms <= depth ? 1 : 3 * bytes <= room ? 3 : 2;
}

static bool tile(const Problem *p, int rank) {
  Auto *au = p->au;
  Shape s = choose_shape(p, rank);
  ft_tile_product_options tiles = {
      s.rows,        s.columns,        choose_depth(p),
      s.thread_rows, s.thread_columns, p->instruction ? p->instruction->facts.name : NULL};
  int stages = choose_stages(p, s, tiles.depth);
  auto_try(au, "a product of %.0f rows by %.0f columns, with %.0f terms in each sum%s",
           p->lines[ROWS], p->lines[COLUMNS], p->terms,
           p->instruction ? ", for the tensor cores" : "");
  ft_stmt_pair made = ft_tile_product(au->s, auto_selector(au, p->id), &tiles);
  if (!auto_keep(au))
    return false;
  if (stages > 1) {
    auto_begin(au);
    ft_pipeline_with(au->s, made.first, &(ft_pipeline_options){.stages = stages});
    auto_keep(au);
  }
  Stmt *stores = auto_find(au, selector_id(made.second));
  if (stores && !expr_is(stores->end, 1) && p->c.sides[COLUMNS].count == 1) {
    auto_begin(au);
    ft_vectorize_with(au->s, made.second,
                      &(ft_vectorize_options){.width = (int)stores->end->value.i});
    auto_keep(au);
  }
  return true;
}

static bool could_use(const Problem *p, Instruction *instruction) {
  Arena *a = p->au->arena;
  return p->widest <= 2 && p->c.factors.count == 2 &&
         (int)ft_type_size(instruction->inputs.at[0].var->type) == p->widest &&
         !instruction_obstacle(a, instruction, p->au->target) &&
         instruction_is_allowed(instruction, p->au->fp);
}

static bool is_worth_tiles(Problem *p, Stmt *nest) {
  Arena *a = p->au->arena;
  p->c = read_contraction(a, facts_at(a, auto_path(p->au, nest->tag->id)), nest);
  if (p->c.obstacle)
    return false;
  measure(p);
  return fmin(p->terms, fmin(p->lines[ROWS], p->lines[COLUMNS])) >= FEW_LINES;
}

// Tries the instructions that may fit, and then none.
static bool tile_somehow(Problem *p) {
  Auto *au = p->au;
  int rank = auto_choose(au, format(au->arena, "tiles #%d", p->id), TUNED_SHAPES);
  EACH (instruction,
        p->widest <= 2 ? instructions_for(au->arena, auto_func(au)) : (InstructionList){0}) {
    p->instruction = instruction;
    if (could_use(p, instruction) && tile(p, rank))
      return true;
  }
  p->instruction = NULL;
  return tile(p, rank);
}

// Into how many parts to cut the sums, so that tiles of a good size are enough for every processor.
static int count_parts(const Problem *p) {
  enum { GOOD_TILE = 64 };
  double tiles = ceil(p->lines[ROWS] / GOOD_TILE) * ceil(p->lines[COLUMNS] / GOOD_TILE);
  double parts = fmin(floor(2 * p->au->target->card->processors / tiles), p->terms / LEAST_PART);
  return p->c.batch.count || p->is_guessed || parts < 4 ? 1 : (int)parts;
}

// Gives the sum a nest of its own, and returns that.
static Stmt *isolate_sum(Auto *au, Stmt *nest, Contraction c) {
  const char *loop = auto_selector(au, nest->tag->id);
  if (c.before.count) {
    loop = ft_fission(au->s, loop, FT_BEFORE, auto_selector(au, c.sums.at[0]->tag->id)).second;
    nest = loop ? auto_find(au, selector_id(loop)) : NULL;
    c = nest ? read_contraction(au->arena, NULL, nest) : c;
  }
  if (nest && c.after.count)
    loop = ft_fission(au->s, loop, FT_AFTER, auto_selector(au, c.sums.at[0]->tag->id)).first;
  return loop ? auto_find(au, selector_id(loop)) : NULL;
}

// Each part of the sums is a product of its own, and they meet in atomic updates.
static bool tile_in_parts(Auto *au, Stmt *nest, Contraction c, int parts) {
  enum { WHOLE_STEPS = 64 };
  auto_try(au, "the product has few results, so its sums are cut into %d parts", parts);
  Problem p = {au};
  nest = isolate_sum(au, nest, c);
  if (nest && is_worth_tiles(&p, nest)) {
    int64_t length = (int64_t)ceil(loop_typical_trips(auto_scenario(au), p.c.sums.at[0]) / parts);
    length = p.c.sums.count > 1 ? length : ceil_div(length, WHOLE_STEPS) * WHOLE_STEPS;
    ft_loop_pair cut = ft_split(au->s, auto_selector(au, p.c.sums.at[0]->tag->id), length);
    StringList order = {0};
    PUSH(au->arena, order, cut.outer);
    EACH (loop, p.c.outer)
      PUSH(au->arena, order, auto_selector(au, loop->tag->id));
    PUSH(au->arena, order, cut.inner);
    ft_reorder(au->s, order.at, order.count);
    p.id = p.c.outer.at[0]->tag->id;
    p.batch = parts;
    p.c = read_contraction(au->arena, NULL, auto_find(au, p.id));
    if (!ft_schedule_status(au->s) && !p.c.obstacle && tile_somehow(&p)) {
      ft_parallelize(au->s, cut.outer, FT_BLOCK_Z);
      return auto_keep(au);
    }
  }
  auto_undo(au);
  return false;
}

bool try_product(Auto *au, Stmt *loop) {
  Problem p = {au, loop->tag->id};
  if (!is_worth_tiles(&p, loop))
    return false;
  int parts = count_parts(&p);
  return (parts > 1 && tile_in_parts(au, loop, p.c, parts)) || tile_somehow(&p);
}
