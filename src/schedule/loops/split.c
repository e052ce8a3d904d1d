// split: one loop becomes an outer loop over chunks and an inner loop over one chunk. Iterations
// keep their order, so it is always legal. The last chunk is cut short by the inner loop's bound
// and not by a guard, which keeps the nest perfect.
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/rewrite/reshape.h"

// The iterations stand in numbered slots, which are then divided into chunks.
typedef struct {
  Expr *first, *end;
} Slots;

typedef struct {
  Var *outer, *inner;
  Expr *outer_begin, *outer_end, *inner_begin, *inner_end;
  Expr *slot;
} Halves;

// Where `end` is a minimum, a part of it that is a whole number of chunks never cuts one short.
static Expr *chunk_end(Arena *a, Expr *end, Expr *start, int64_t factor) {
  Expr *least = expr_int(a, factor);
  EACH (piece, least_of(a, end)) {
    int64_t value;
    if (!expr_is_int(piece, &value) || value % factor)
      least = expr_min(a, least, expr_sub(a, piece, start));
  }
  return least;
}

static void by_factor(Arena *a, Halves *h, Slots slots, int64_t factor) {
  Expr *start = expr_scale(a, expr_symbol(a, h->outer), factor);
  h->outer_begin = expr_floor_div(a, slots.first, factor);
  h->outer_end = expr_ceil_div(a, slots.end, factor);
  h->inner_begin = expr_max(a, expr_int(a, 0), expr_sub(a, slots.first, start));
  h->inner_end = chunk_end(a, slots.end, start, factor);
  h->slot = expr_add(a, start, expr_symbol(a, h->inner));
}

// The inner iterator is the slot itself, so that the product stays out of the subscripts.
static void by_runtime_chunk(Arena *a, Halves *h, Slots slots, Expr *chunk) {
  Expr *start = expr_mul(a, expr_symbol(a, h->outer), chunk);
  h->inner_begin = expr_max(a, slots.first, start);
  h->inner_end = expr_min(a, expr_add(a, start, chunk), slots.end);
  h->slot = expr_symbol(a, h->inner);
}

static Slots slots_of(Step *step, Stmt *loop, ft_split_options options) {
  Arena *a = step->arena;
  Expr *first = expr_int(a, options.shift);
  if (options.aligned && loop->step != 1 && loop->step != -1)
    refuse(step, FT_UNSUPPORTED, loop, "an aligned split needs a loop whose step is 1 or -1");
  if (options.aligned)
    first = expr_add(a, first, expr_scale(a, loop->begin, loop->step));
  Facts *facts = step_facts(step, loop);
  return (Slots){simplify_expr(a, facts, first),
                 simplify_expr(a, facts, expr_add(a, first, loop_trips(a, loop)))};
}

static Stmt *half(Step *step, Stmt *loop, const char *derivation, Var *iterator, Expr *begin,
                  Expr *end, Facts *facts) {
  Arena *a = step->arena;
  Tag *tag = tag_derive(&step->tags, derivation, loop->tag, NULL);
  return stmt_new(a, (struct ft_stmt){
                         FT_STMT_FOR, tag, iterator, .begin = simplify_expr(a, facts, begin),
                         .end = simplify_expr(a, facts, end), .step = 1, .context = loop->context});
}

// Threads go to the outer loop, and lanes and partial unrolling to the inner one.
static void share_marks(Arena *a, LoopMarks marks, LoopPair *pair) {
  LoopMarks outer = marks;
  outer.vector_width = 0;
  outer.instruction = NULL;
  outer.unroll = marks.unroll == UNROLL_FULL ? UNROLL_FULL : 0;
  pair->outer = stmt_with_marks(a, pair->outer, outer);
  pair->inner = stmt_with_marks(a, pair->inner,
                                (LoopMarks){.vector_width = marks.vector_width,
                                            .unroll = marks.unroll,
                                            .instruction = marks.instruction});
}

static Var *half_iterator(Step *step, Stmt *loop, const char *suffix) {
  const char *name = format(step->scratch, "%s%s", loop->var->name, suffix);
  return var_iterator(step->arena, step_fresh_name(step, name));
}

LoopPair split_loop(Step *step, Stmt *loop, ft_split_options options) {
  Arena *a = step->arena;
  loop = step_current(step, loop);
  if (!bounds_are_harmless(step->scratch, loop))
    require_testable(step, STMTS(loop));
  Facts *facts = step_facts(step, loop);
  Slots slots = slots_of(step, loop, options);
  Halves h = {half_iterator(step, loop, "o"), half_iterator(step, loop, "i")};
  Expr *chunk = options.nparts
                    ? simplify_expr(a, facts, expr_ceil_div(a, slots.end, options.nparts))
                    : expr_int(a, options.factor);
  int64_t factor;
  if (expr_is_int(chunk, &factor)) {
    by_factor(a, &h, slots, factor > 0 ? factor : 1);
  } else {
    by_runtime_chunk(a, &h, slots, chunk);
    h.outer_end = expr_int(a, options.nparts);
  }
  if (!options.aligned)
    h.outer_begin = expr_int(a, 0);

  LoopPair pair = {half(step, loop, "split.0", h.outer, h.outer_begin, h.outer_end, facts)};
  facts = facts_in_loop(a, facts, pair.outer);
  pair.inner = half(step, loop, "split.1", h.inner, h.inner_begin, h.inner_end, facts);
  share_marks(a, loop->marks, &pair);
  Expr *value = loop_value(a, loop, expr_sub(a, h.slot, slots.first));
  StmtList body = loop_body_at(a, loop, linear_expr(a, linear_of(a, value)));
  pair.inner = stmt_with_body(a, pair.inner, body);
  pair.outer = stmt_with_body(a, pair.outer, STMTS(pair.inner));
  step_replace(step, loop, STMTS(pair.outer));
  return pair;
}

static void split(Step *step) {
  const Operand *args = step->args;
  ft_split_options options = {args[1].number, args[2].number, args[3].number, args[4].number};
  if (!options.factor == !options.nparts)
    refuse(step, FT_INVALID, NULL, "give either `factor` or `nparts`, of at least 1");
  if (options.aligned && options.nparts)
    refuse(step, FT_INVALID, NULL, "`aligned` goes with `factor`, not with `nparts`");
  LoopPair pair = split_loop(step, args[0].stmt, options);
  step_result(step, pair.outer);
  step_result(step, pair.inner);
  step->keeps_order = true;
}

Primitive split_step = {
    .name = "split",
    .help =
        "Makes two nested loops of one: an inner one of at most `factor` trips, or an outer one "
        "of at most `nparts`.",
    .params = {{"loop", ARG_LOOP},
               {"factor", ARG_INT, .optional = true, .least = 1, .most = INT32_MAX},
               {"nparts", ARG_INT, .keyword = true, .least = 1, .most = INT32_MAX},
               {"shift", ARG_INT, .keyword = true, .least = 0, .most = INT32_MAX},
               {"aligned", ARG_BOOL, .keyword = true}},
    .results = {"outer", "inner"},
    .run = split,
};

ft_loop_pair ft_split_with(ft_schedule *s, const char *loop, const ft_split_options *options) {
  ft_split_options o = options ? *options : (ft_split_options){0};
  StepResults made = APPLY(s, split, {loop}, {.number = o.factor, .given = !o.nparts},
                           {.number = o.nparts}, {.number = o.shift}, {.number = o.aligned});
  return (ft_loop_pair){made.at[0], made.at[1]};
}

ft_loop_pair ft_split(ft_schedule *s, const char *loop, int64_t factor) {
  return ft_split_with(s, loop, &(ft_split_options){factor});
}
