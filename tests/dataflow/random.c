// The graphs of random kernels, as written and after random steps, give the interpreter's results.
#include "ast/walk.h"
#include "dataflow/executor.h"
#include "harness/check.h"
#include "harness/random_kernel.h"
#include "support/text.h"

#include <stdlib.h>

static ft_program *after_random_steps(Arena *a, ft_program *source, Random *random) {
  static const char *const steps[] = {"split(#%d, 3)",  "unroll(#%d, 2)", "parallelize(#%d)",
                                      "cache(#%d, x0)", "cache(#%d, y0)", "reverse(#%d)"};
  ft_schedule *s = ft_schedule_new(source, NULL);
  EACH (stmt, stmts_flatten(a, source->func->root->body)) {
    const char *step = steps[random_between(random, 0, COUNT_OF(steps) - 1)];
    if (stmt->kind == FT_STMT_FOR)
      ft_apply_script(s, format(a, step, stmt->tag->id), NULL);
    ft_schedule_clear(s);
  }
  return ft_schedule_program(s);
}

Test(random, graphs_agree_with_the_interpreter) {
  static const unsigned features[] = {0, RANDOM_JUMPS | RANDOM_CALLS, RANDOM_EVERYTHING};
  for (int seed = 0; seed < (getenv("FT_TEST_SLOW") ? 600 : 36); seed++) {
    ft_context *ctx = ft_context_new();
    Arena *a = arena_new(ctx);
    RandomKernelOptions options = {features[seed % COUNT_OF(features)],
                                   .name = format(a, "kernel%d", seed)};
    ft_program *program = ft_parse(ctx, random_kernel(a, seed, &options), NULL);
    check_graphs(seed % 4 == 3 ? after_random_steps(a, program, &(Random){seed}) : program,
                 "n=0 m=3; n=1 m=1; n=5 m=4; n=3 m=7");
    ft_context_free(ctx);
  }
}
