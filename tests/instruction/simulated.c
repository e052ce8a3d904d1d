// Code for VNNI, AVX-512 and its bfloat16, run where the CPU may lack them. Both the emitted LLVM
// and the emitted C are built with SIMDe in place of the intrinsics.
#include "harness/emitted.h"
#include "harness/paths.h"
#include "instruction/kernels.h"
#include "program/interpret.h"
#include "support/text.h"
#include "target/target.h"

#include <stdlib.h>
#include <string.h>

static void give_up(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

static void skip_unless_possible(ft_context *ctx) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  if (!target_has(ft_target_host(ctx), "avx2"))
    cr_skip_test("it needs AVX2");
}

static void *simulated(Arena *a, ProgramList programs, ft_format kind, const char *cpu) {
  return emitted_load(a, programs, kind, &(ft_options){.cpu = cpu},
                      format(a, "'%s/tests/fixtures/simde/compile'", source_dir));
}

static void check_call(Arena *a, void *library, Func *f, Random *random, const char *sizes) {
  Trial *actual = trial_with_any_integers(a, f, random, sizes), *expected = trial_copy(a, actual);
  interpret(arena_context(a), f, expected->args, NULL);
  emitted_call(a, library, actual);
  const char *problem = trial_compare(a, expected, actual, 0);
  cr_assert_null(problem, "%s at %s: %s", f->name, sizes ? sizes : "its sizes", problem);
}

Test(simulated, instructions) {
  enum { TRIALS = 50 };
  ft_context *ctx = ft_context_new();
  skip_unless_possible(ctx);
  Arena *a = arena_new(ctx);
  GUARD(ctx, give_up(ctx));
  Target *target = ft_target_named(ctx, NULL, "znver5"),
         *older = ft_target_named(ctx, NULL, "znver3");
  ProgramList programs = {0};
  const ft_instruction *in;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++)
    if (ft_instruction_suits(in, target) && !ft_instruction_suits(in, older))
      PUSH(a, programs, ft_instruction_as_program(ctx, in, target));
  cr_assert_geq(programs.count, 16);
  Random random = {3};
  for (int is_c = 0; is_c < 2; is_c++) {
    void *library = simulated(a, programs, is_c ? FT_EMIT_C : FT_EMIT_LLVM, target->cpu);
    EACH (program, programs)
      for (int trial = 0; trial < TRIALS; trial++)
        check_call(a, library, program->original, &random, NULL);
  }
}

static ft_program *planned_for(Arena *a, int number, const char *cpu) {
  ft_context *ctx = arena_context(a);
  ft_program *program = ft_parse(
      ctx, format(a, "#define f kernel_%d\n%s", number, narrow_kernels[number].source), NULL);
  ft_schedule *s = ft_schedule_new(
      program, &(ft_schedule_options){.target = ft_target_named(ctx, NULL, cpu), .threads = 1});
  ft_auto_schedule(s, &(ft_auto_options){.sizes = narrow_kernels[number].planned});
  cr_assert(strstr(ft_schedule_log(s), "tensorize("), "%s", ft_schedule_log(s));
  return ft_schedule_program(s);
}

static void check_kernels(const char *cpu) {
  ft_context *ctx = ft_context_new();
  skip_unless_possible(ctx);
  Arena *a = arena_new(ctx);
  GUARD(ctx, give_up(ctx));
  ProgramList programs = {0};
  for (int i = 0; i < COUNT_OF(narrow_kernels); i++)
    PUSH(a, programs, planned_for(a, i, cpu));
  void *library = simulated(a, programs, FT_EMIT_LLVM, cpu);
  Random random = {4};
  for (int i = 0; i < programs.count; i++)
    for (char *rest = arena_string(a, narrow_kernels[i].sizes), *one; (one = strsep(&rest, ";"));)
      check_call(a, library, programs.at[i]->original, &random, one);
}

Test(simulated, kernels_for_avx_512_with_vnni) {
  check_kernels("znver5");
}

Test(simulated, kernels_for_avx_vnni) {
  check_kernels("alderlake");
}
