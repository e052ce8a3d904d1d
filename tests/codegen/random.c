// Random kernels, with vectors of random widths and with threads wherever those are accepted, give
// the interpreter's results as emitted C and as objects.
#include "ast/walk.h"
#include "harness/check.h"
#include "harness/emitted.h"
#include "harness/random_kernel.h"
#include "program/interpret.h"
#include "support/text.h"

#include <stdlib.h>

static ft_program *random_program(Arena *a, uint64_t seed) {
  static const unsigned features[] = {0, RANDOM_INTEGERS, RANDOM_EVERYTHING};
  ft_context *ctx = arena_context(a);
  RandomKernelOptions options = {features[seed % COUNT_OF(features)], .depth = 2,
                                 .name = format(a, "kernel%d", (int)seed)};
  ft_program *source = ft_parse(ctx, random_kernel(a, seed, &options), NULL);
  ft_schedule *s = ft_schedule_new(source, &(ft_schedule_options){.fp = FT_FP_STRICT});
  cr_assert(s, "%s", ft_error_message(ctx));
  Random random = {seed};
  StmtList stmts = stmts_flatten(a, source->func->root->body);
  for (int i = stmts.count - 1; i >= 0; i--) {
    int id = stmts.at[i]->tag->id, width = 1 << random_between(&random, 0, 6);
    if (stmts.at[i]->kind == FT_STMT_FOR)
      ft_apply_script(
          s, format(a, width > 1 ? "vectorize(#%d, %d)" : "parallelize(#%d)", id, width), NULL);
    ft_schedule_clear(s);
  }
  return ft_schedule_program(s);
}

static void run_library(Arena *a, ProgramList programs, void *library, const char *how) {
  const char *sizes[] = {"n=0 m=3", "n=5 m=1", "n=17 m=9", "n=3 m=67", "n=70 m=2"};
  EACH (program, programs) {
    for (int i = 0; i < COUNT_OF(sizes); i++) {
      SCRATCH(scratch, arena_context(a));
      Trial *expected = trial_new(scratch, program->original, &(Random){i}, sizes[i], 9);
      Trial *actual = trial_copy(scratch, expected);
      expected->result = interpret(arena_context(a), program->original, expected->args, NULL);
      emitted_call(scratch, library, actual);
      const char *problem = trial_compare(scratch, expected, actual, FT_FP_STRICT);
      cr_assert_null(problem, "%s, at %s: %s\n%s", how, sizes[i], problem,
                     ft_program_text(program));
    }
  }
}

static void give_up(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

static void check_batch(ft_context *ctx, int batch, int size) {
  static const struct {
    ft_format format;
    const char *compiler;
  } routes[] = {
      {FT_EMIT_C, "gcc -O2 -fopenmp"}, {FT_EMIT_OBJECT, "gcc"}, {FT_EMIT_C, "clang-19 -O1"}};
  const char *cpus[] = {"generic", NULL};
  GUARD(ctx, give_up(ctx));
  SCRATCH(a, ctx);
  ProgramList programs = {0};
  for (int i = 0; i < size; i++)
    PUSH(a, programs, random_program(a, batch * size + i));
  const char *compiler = routes[batch % COUNT_OF(routes)].compiler;
  void *library = emitted_load(a, programs, routes[batch % COUNT_OF(routes)].format,
                               &(ft_options){.cpu = cpus[batch % COUNT_OF(cpus)]}, compiler);
  run_library(a, programs, library, compiler);
}

Test(random, emitted_code_agrees) {
  bool is_slow = getenv("FT_TEST_SLOW");
  for (int batch = 0; batch < (is_slow ? 18 : 2); batch++) {
    ft_context *ctx = ft_context_new();
    check_batch(ctx, batch, is_slow ? 9 : 3);
    ft_context_free(ctx);
  }
}
