// The automatic steps: their rows, their public functions, and the order of the rules.
#include "autosched/forks.h"
#include "autosched/gpu/rules.h"
#include "autosched/rules/stages.h"

enum { SIZES, THREADS, USE_LIBRARIES };
enum { SOLE_RULE_SHARE = 6 };

static void every_rule(Auto *au) {
  auto_run(au, rule_normalize, 2);
  auto_run(au, rule_untangle, 1);
  auto_run(au, rule_strides, 1);
  auto_run(au, rule_privatize, 1);
  auto_run_optional(au, rule_inline, "no inlining");
  if (au->use_libraries)
    auto_run(au, rule_use_lib, 1);
  auto_run_optional(au, rule_recurrences, "no tiles of recurrences");
  auto_run_optional(au, rule_pivots, "no blocks of pivots");
  auto_run(au, rule_swap, 1);
  auto_run_optional(au, rule_compute_at, "no stages");
  auto_run_optional(au, rule_fission_fuse, "no fusion");
  auto_run(au, rule_peel, 1);
  auto_run(au, vectorize_sliding_stages, 2);
  auto_run_optional(au, rule_strips, "no strips");
  auto_run_optional(au, rule_diagonals, "no diagonals");
  auto_run_optional(au, rule_time_tile, "no time tiles");
  auto_run_optional(au, rule_terms, "no separate terms");
  auto_run(au, rule_tensorize, 3);
  auto_run(au, rule_block_transposes, 1);
  auto_run(au, rule_small_versions, 5);
  auto_run(au, rule_tile, 6);
  auto_run(au, rule_vectorize_serial, 1);
  auto_run(au, rule_lanewise, 1);
  auto_run(au, rule_stream, 1);
  auto_run(au, rule_prefetch, 1);
  auto_run(au, rule_parallelize, 3);
  auto_run(au, rule_unroll, 1);
  auto_run(au, rule_pipeline, 1);
}

static bool try_rule(Auto *au, const Operand *args, Rule *rule) {
  GUARD(au->ctx, false);
  auto_func(au);
  au->view->hints = args[SIZES].text;
  scenario_read_sizes(&au->view->scenario, au->view->hints);
  if (rule)
    auto_run(au, au->target->card && rule == rule_parallelize ? rule_bind : rule, SOLE_RULE_SHARE);
  else
    auto_search(au, au->target->card ? every_gpu_rule : every_rule);
  return true;
}

// Runs one rule, or with null all of them.
static void run(ft_schedule *s, const Operand *args, Rule *rule) {
  const ft_schedule_options *options = schedule_options(s);
  SCRATCH(a, ft_schedule_context(s));
  Auto au = {
      s,           ft_schedule_context(s),
      a,           options->target,
      options->fp, args[THREADS].number ? (int)args[THREADS].number : options->target->cores};
  au.view =
      MAKE(a, View, .scenario = scenario_new(a, NULL, au.target, au.fp, (int)args[THREADS].number));
  au.use_libraries = args[USE_LIBRARIES].number;
  if (try_rule(&au, args, rule))
    return;
  while (au.open--)
    ft_schedule_abort(s);
  fail_again(au.ctx);
}

static void apply(ft_schedule *s, Primitive *primitive, const ft_auto_options *options) {
  ft_auto_options o = options ? *options : (ft_auto_options){0};
  schedule_apply(
      s, &(StepCall){primitive, {{o.sizes}, {.number = o.threads}, {.number = o.use_libraries}}});
}

#define AUTOMATIC(name, rule, help)                                                                \
  static void compose_##name(ft_schedule *s, const Operand *args) {                                \
    run(s, args, rule);                                                                            \
  }                                                                                                \
  Primitive name##_step = {#name,                                                                  \
                           help,                                                                   \
                           {{"sizes", ARG_TEXT, .keyword = true},                                  \
                            {"threads", ARG_INT, .keyword = true, .most = 4096},                   \
                            {"use_libraries", ARG_BOOL, .keyword = true}},                         \
                           .compose = compose_##name};                                             \
  void ft_##name(ft_schedule *s, const ft_auto_options *options) {                                 \
    apply(s, &name##_step, options);                                                               \
  }

AUTOMATIC(auto_schedule, NULL,
          "Finds a schedule by a cost model, for typical sizes such as \"m=512 n=64\".")
AUTOMATIC(auto_normalize, rule_normalize,
          "Gives loops that were unrolled, blocked or flattened by hand their plain form.")
AUTOMATIC(auto_untangle, rule_untangle,
          "Frees the loops whose iterations only scalars tie together.")
AUTOMATIC(auto_strides, rule_strides, "Gives nests a version for their usual strides.")
AUTOMATIC(auto_privatize, rule_privatize, "Gives each iteration its own copy of a scratch array.")
AUTOMATIC(auto_inline, rule_inline, "Recomputes locals where that is cheaper than storing them.")
AUTOMATIC(auto_use_lib, rule_use_lib, "Makes matrix products calls of CBLAS.")
AUTOMATIC(
    auto_recurrences, rule_recurrences,
    "Tiles factorisations and triangular solves, so that most of their work is matrix products.")
AUTOMATIC(auto_pivots, rule_pivots,
          "Takes pivots in blocks, so that other rows get all their updates while in cache.")
AUTOMATIC(auto_swap, rule_swap, "Brings nests that share a large array together.")
AUTOMATIC(auto_compute_at, rule_compute_at, "Computes large temporaries strip by strip.")
AUTOMATIC(auto_fission_fuse, rule_fission_fuse,
          "Cuts loops to free vectors, and fuses nests for reuse.")
AUTOMATIC(auto_transpose, rule_strips,
          "Gives lanes to independent recurrences, in transposed copies of their rows.")
AUTOMATIC(auto_diagonals, rule_diagonals,
          "Keeps the arrays of repeated in-place sweeps by diagonals, which then fill vectors.")
AUTOMATIC(auto_time_tile, rule_time_tile, "Skews and tiles repeated sweeps.")
AUTOMATIC(auto_peel, rule_peel,
          "Gives the trips at a clamped or periodic border loops of their own.")
AUTOMATIC(auto_split_sum, rule_terms,
          "Gives each matrix product in a sum of several a nest of its own.")
AUTOMATIC(auto_tensorize, rule_tensorize, "Puts sums of narrow products onto instructions.")
AUTOMATIC(auto_tile, rule_tile, "Chooses loop order, tiles, packing and vector loops.")
AUTOMATIC(auto_vectorize_serial, rule_vectorize_serial,
          "Vectorizes innermost loops whose iterations depend on each other.")
AUTOMATIC(auto_stream, rule_stream, "Writes results that no cache could hold past the caches.")
AUTOMATIC(auto_prefetch, rule_prefetch, "Asks early for rows that must come from memory.")
AUTOMATIC(auto_parallelize, rule_parallelize, "Gives threads to loops whose work pays for them.")
AUTOMATIC(auto_unroll, rule_unroll, "Unrolls serial loops of a few trips.")
AUTOMATIC(auto_pluto, rule_pluto, "Fuses dependent nests by the Pluto search.")
AUTOMATIC(auto_reorder, rule_reorder, "Puts the loops with the longest strides outermost.")
