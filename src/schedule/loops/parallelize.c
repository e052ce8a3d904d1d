// parallelize: marks a loop to be shared out among threads. That is legal if no two iterations
// touch one cell, unless both only read it, or both update it by one commuting reduction, which
// lowering gives private copies or atomics.
#include "ast/scopes.h"
#include "schedule/legal.h"
#include "schedule/marks.h"

#include <ft/loops.h>

enum { LOOP, SCOPE, DYNAMIC, CHUNK, REDUCTION, ALLOW_REDUCTION, MIN_TRIPS, MIN_WORK };

static void check_iterations(Step *step, Stmt *loop, bool allow_reduction, const char *note) {
  EACH (ancestor, step_path(step, loop))
    if (ancestor != loop && ancestor->marks.vector_width)
      refuse(step, FT_UNSUPPORTED, loop, "`%s` cannot be parallel inside the vectorized `%s`",
             step_name(step, loop), step_name(step, ancestor));
  DependenceQuery query = carried_by(step->scratch, step->func, loop, step->fp);
  query.ignore_reductions = allow_reduction;
  Dependence d = find_dependence(step, query);
  if (d.status)
    refuse_dependence(step, d, note ? note : advice_for(step, loop, &d, NULL));
}

void check_parallel_loop(Step *step, Stmt *loop, const char *note) {
  check_iterations(step, loop, true, note);
}

static void require_scope(Step *step, Stmt *loop, ft_parallel_scope scope) {
  if (scope == FT_OPENMP && step->target->card)
    refuse(step, FT_UNSUPPORTED, loop, "on a GPU, give a scope such as block.x or thread.x");
  if (scope != FT_OPENMP && !step->target->card)
    refuse(step, FT_UNSUPPORTED, loop, "only a GPU has %s, and the device is the CPU",
           scope_word(scope));
}

static void parallelize(Step *step) {
  const Operand *args = step->args;
  LoopMarks marks = args[LOOP].stmt->marks;
  if (marks.unroll == UNROLL_FULL)
    refuse(step, FT_UNSUPPORTED, args[LOOP].stmt, "a fully unrolled loop cannot be parallel");
  ft_reduction_mode mode =
      args[ALLOW_REDUCTION].number ? args[REDUCTION].number : FT_REDUCTION_NONE;
  marks.parallel = FT_OPENMP + args[SCOPE].number;
  require_scope(step, args[LOOP].stmt, marks.parallel);
  marks.dynamic = args[DYNAMIC].number;
  marks.chunk = args[CHUNK].number;
  marks.min_trips = args[MIN_TRIPS].number;
  marks.min_work = args[MIN_WORK].number;
  marks.reduce = mode == FT_REDUCTION_PRIVATE  ? REDUCE_PRIVATE
                 : mode == FT_REDUCTION_ATOMIC ? REDUCE_ATOMIC
                                               : REDUCE_AUTO;
  step->keeps_order = !step_privatize(step, args[LOOP].stmt);
  check_iterations(step, step_mark(step, args[LOOP].stmt, marks), mode != FT_REDUCTION_NONE, NULL);
}

Primitive parallelize_step = {
    .name = "parallelize",
    .help = "Shares a loop's iterations out among threads. Scalars that each iteration writes "
            "before it reads them become private.",
    .params = {{"loop", ARG_LOOP},
               {"scope", ARG_WORD, .optional = true, .words = scope_words},
               {"dynamic", ARG_BOOL, .keyword = true},
               {"chunk", ARG_INT, .keyword = true, .least = 1, .most = INT32_MAX},
               {"reduction", ARG_WORD, .keyword = true,
                .words = WORDS("auto", "private", "atomic", "none")},
               {"allow_reduction", ARG_BOOL, .keyword = true, .fallback = true},
               {"min_trips", ARG_INT, .keyword = true, .least = 1, .most = INT32_MAX},
               {"min_work", ARG_INT, .keyword = true, .least = 1, .most = INT32_MAX}},
    .run = parallelize,
};

void ft_parallelize_with(ft_schedule *s, const char *loop, ft_parallel_scope scope,
                         const ft_parallelize_options *options) {
  ft_parallelize_options o = options ? *options : (ft_parallelize_options){0};
  APPLY(s, parallelize, {loop}, {.number = (int64_t)scope - FT_OPENMP}, {.number = o.dynamic},
        {.number = o.chunk}, {.number = o.reduction}, {0}, {.number = o.min_trips},
        {.number = o.min_work});
}

void ft_parallelize(ft_schedule *s, const char *loop, ft_parallel_scope scope) {
  ft_parallelize_with(s, loop, scope, NULL);
}
