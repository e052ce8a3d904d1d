// The instructions that are shipped. Those that this machine has are run. For the others the
// assembly must have the instruction, and the C must compile; simulated.c runs those for x86, and
// tests/codegen/aarch64.c NEON's.
#include "harness/check.h"
#include "harness/emitted.h"
#include "program/interpret.h"
#include "support/text.h"
#include "target/target.h"

#include <stdlib.h>
#include <string.h>

Test(shipped, agree_with_their_meanings) {
  ft_context *ctx = ft_context_new();
  const ft_instruction *in;
  int ran = 0;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++) {
    if (!ft_instruction_suits(in, ft_target_host(ctx)))
      continue;
    cr_expect_eq(ft_instruction_verify(ctx, in, 300), FT_OK, "%s", ft_error_message(ctx));
    ran++;
  }
  cr_expect_geq(ran, 2, "%s", ft_error_message(ctx));
  ft_context_free(ctx);
}

static const char *const mnemonics[][2] = {{"vnni_dot_i16", "vpdpwssd"},
                                           {"vnni_dot", "vpdpbusd"},
                                           {"avx512_dot_bf16", "vdpbf16ps"},
                                           {"neon_dot_i16", "addp"},
                                           {"dot_u7_i8", "vpmaddubsw"},
                                           {"dots_u4_i8", "vpmaddubsw"},
                                           {"dot_i16", "vpmaddwd|vpdpwssd"},
                                           {"f16c_widen", "vcvtph2ps"},
                                           {"f16c_narrow", "vcvtps2ph"},
                                           {"neon_sad", "uabd"},
                                           {"sad", "vpsadbw"},
                                           {"neon_dot_i8", "sdot"},
                                           {"neon_dot_u8_i8", "usdot"},
                                           {"neon_dot_u8", "udot"},
                                           {"matmul_i8", "smmla"},
                                           {"matmul_u8_i8", "usmmla"},
                                           {"matmul_u8", "ummla"},
                                           {"neon_dot_bf16", "bfdot"},
                                           {"matmul_bf16", "bfmmla"},
                                           {"add_saturated", "vpadd|qadd"},
                                           {"sub_saturated", "vpsub|qsub"},
                                           {"average", "vpavgb|urhadd"},
                                           {"mul_widened", "vpmullw|mull"}};

static bool has_mnemonic(Arena *a, const char *name, const char *assembly) {
  int row = 0;
  while (row < COUNT_OF(mnemonics) && !strstr(name, mnemonics[row][0]))
    row++;
  char *rest = row < COUNT_OF(mnemonics) ? arena_string(a, mnemonics[row][1]) : NULL;
  for (char *mnemonic; (mnemonic = strsep(&rest, "|"));)
    if (strstr(strstr(assembly, ".cfi_startproc"), mnemonic))
      return true;
  return false;
}

Test(shipped, become_their_machine_instructions) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Target *x86 = ft_target_named(ctx, "x86_64", "znver5"),
         *arm = ft_target_named(ctx, "aarch64", "neoverse-v2");
  const ft_instruction *in;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++) {
    const char *name = ft_instruction_describe(in)->name;
    if (ft_instruction_suits(in, ft_target_with_gpu(ctx, x86, NULL)))
      continue;
    Target *target = ft_instruction_suits(in, x86) ? x86 : arm;
    ft_options options = {.triple = target->triple, .cpu = target->cpu};
    ft_output *code =
        ft_emit(ft_instruction_as_program(ctx, in, target), FT_EMIT_ASSEMBLY, &options);
    cr_assert(code, "%s: %s", name, ft_error_message(ctx));
    cr_expect(has_mnemonic(a, name, code->data), "%s", code->data);
  }
  ft_context_free(ctx);
}

static void check_in_c(Arena *a, const char *cpu, const char *compiler, bool runs) {
  ft_context *ctx = arena_context(a);
  Target *target = ft_target_named(ctx, NULL, cpu);
  ProgramList programs = {0};
  const ft_instruction *in;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++)
    if (ft_instruction_suits(in, target))
      PUSH(a, programs, ft_instruction_as_program(ctx, in, target));
  void *library = emitted_load(a, programs, FT_EMIT_C, &(ft_options){.cpu = cpu}, compiler);
  Random random = {3};
  EACH (program, SLICE(programs, 0, runs ? programs.count : 0)) {
    Trial *actual = trial_with_any_integers(a, program->original, &random, NULL),
          *expected = trial_copy(a, actual);
    interpret(ctx, program->original, expected->args, NULL);
    emitted_call(a, library, actual);
    const char *problem = trial_compare(a, expected, actual, 0);
    cr_expect_null(problem, "%s by %s: %s", ft_program_name(program), compiler, problem);
  }
}

static void give_up(ft_context *ctx) {
  cr_assert_fail("%s", ft_error_message(ctx));
}

Test(shipped, in_emitted_c) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  GUARD(ctx, give_up(ctx));
  check_in_c(a, NULL, "gcc -O1 -fopenmp", true);
  if (ft_target_host(ctx)->arch == FT_ARCH_X86_64) {
    check_in_c(a, "znver5", "gcc -O0 -fopenmp -DFT_PORTABLE -Wno-psabi", true);
    check_in_c(a, "znver5", "clang-19 -O0", false);
  }
}

Test(shipped, strict_mode_uses_none_that_rounds_in_its_own_way) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(float f(int n, const __bf16 *x, const __bf16 *y) {
    float s = 0;
    L: for (int i = 0; i < n; i++) s += x[i] * y[i];
    return s;
  }), NULL);
  ft_options options = {
      .script = "tensorize(L, avx512_dot_bf16)", .triple = "x86_64", .cpu = "znver4"};
  cr_expect(ft_emit(program, FT_EMIT_OBJECT, &options), "%s", ft_error_message(ctx));
  options.fp = FT_FP_NO_FMA;
  cr_expect(!ft_emit(program, FT_EMIT_OBJECT, &options) && ft_error_status(ctx) == FT_ILLEGAL);
  options = (ft_options){.script = options.script, .triple = "x86_64", .cpu = "skylake-avx512"};
  cr_expect(!ft_emit(program, FT_EMIT_OBJECT, &options) &&
            strstr(ft_error_message(ctx), "needs avx512bf16"));
  ft_context_free(ctx);
}
