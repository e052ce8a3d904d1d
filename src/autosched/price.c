// The cost model's price of a schedule, for users.
#include "ast/rewrite.h"
#include "cost/cost.h"
#include "schedule/state.h"

#include <ft/auto.h>

static void follow_pragmas(const Rewriter *r, Stmt *s, StmtList *out) {
  PUSH(r->arena, *out,
       s->wants_threads ? stmt_with_marks(r->arena, s, (LoopMarks){.parallel = FT_OPENMP})
                        : rewrite_parts(r, s));
}

static Func *as_a_compiler_runs_it(Arena *a, Func *f) {
  StmtList body = rewrite_stmts(&(Rewriter){a, .stmt = follow_pragmas}, f->root->body);
  return func_with_root(a, f, stmt_with_body(a, f->root, body), f->next_id);
}

ft_status ft_schedule_estimate(ft_schedule *s, const ft_auto_options *options,
                               ft_estimate *estimate) {
  if (!s)
    return FT_INVALID;
  GUARD(s->ctx, ft_error_status(s->ctx));
  REQUIRE(s->ctx, estimate);
  ft_auto_options o = options ? *options : (ft_auto_options){0};
  if (o.threads < 0 || o.threads > FT_MAX_THREADS)
    fail(s->ctx, FT_INVALID, "`threads` is %d, which is not between 0 and %d", o.threads,
         FT_MAX_THREADS);
  SCRATCH(a, s->ctx);
  Func *original = s->lineage->original, *f = schedule_func(s);
  Scenario sc = scenario_new(a, original, s->options.target, s->options.fp,
                             o.threads ? o.threads : s->options.target->cores);
  scenario_read_sizes(&sc, o.sizes);
  scenario_set_func(&sc, as_a_compiler_runs_it(a, original));
  sc.arrays_may_overlap = true;
  double plain = kernel_cycles(&sc);
  sc.arrays_may_overlap = false;
  scenario_set_func(&sc, f);
  double cycles = kernel_cycles(&sc) + (f == original ? 0 : entry_cycles(&sc));
  *estimate = (ft_estimate){cycles / core_costs.hertz, plain / core_costs.hertz,
                            busy_part(&sc, cost_of(&sc, f->root))};
  return FT_OK;
}
