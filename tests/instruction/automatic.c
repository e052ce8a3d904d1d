// The auto-scheduler uses instructions unasked, and the results are exact for all bytes. None of
// these schedules reorders a sum of floats, so all are planned in strict mode.
#include "harness/trial.h"
#include "instruction/kernels.h"
#include "program/interpret.h"
#include "support/text.h"

#include <string.h>

static void check_at(Arena *a, ft_program *program, ft_kernel *k, const char *sizes, unsigned fp) {
  Random random = {9};
  Trial *actual = trial_with_any_integers(a, program->original, &random, sizes);
  Trial *expected = trial_copy(a, actual);
  interpret(arena_context(a), program->original, expected->args, NULL);
  ft_outcome outcome;
  cr_assert(ft_kernel_call(k, actual->args, &outcome) == FT_OK && !outcome.used_fallback,
            "at %s\n%s", sizes, ft_kernel_log(k));
  const char *problem = trial_compare(a, expected, actual, fp);
  cr_expect_null(problem, "at %s: %s\n%s", sizes, problem, ft_kernel_log(k));
}

static void check(NarrowKernel kernel, unsigned fp, bool has_instruction) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_program *program = ft_parse(ctx, kernel.source, NULL);
  ft_options options = {
      .script = format(a, "auto_schedule(sizes=\"%s\")", kernel.planned), .fp = fp, .poison = true};
  ft_kernel *k = ft_compile(program, &options);
  cr_assert(k, "%s: %s", kernel.name, ft_error_message(ctx));
  const char *log = ft_kernel_log(k);
  cr_expect((!has_instruction || strstr(log, "tensorize(")) && strstr(log, kernel.step), "%s:\n%s",
            kernel.name, log);
  for (char *rest = arena_string(a, kernel.sizes), *one; (one = strsep(&rest, ";"));)
    check_at(a, program, k, one, fp);
  ft_context_free(ctx);
}

Test(automatic, sums_of_narrow_integers) {
  for (int i = 0; i < COUNT_OF(narrow_kernels); i++)
    check(narrow_kernels[i], FT_FP_STRICT, true);
}

Test(automatic, blocks_in_structs) {
  const char *source = SOURCE(
    typedef struct { _Float16 d; uint8_t q[16]; uint16_t spare; } Weights;
    typedef struct { float d; int8_t q[32]; } Values;
    void f(int m, int n, const Weights w[m][n], const Values x[n], float y[m]) {
      for (int i = 0; i < m; i++)
        for (int b = 0; b < n; b++) {
          int s = 0;
          for (int j = 0; j < 16; j++)
            s += ((w[i][b].q[j] & 15) - 8) * x[b].q[2 * j] + ((w[i][b].q[j] >> 4) - 8) * x[b].q[2 * j + 1];
          y[i] += s * (w[i][b].d + 1) * x[b].d;
        }
    });
  check((NarrowKernel){"structs", source, "m=4096 n=128", BLOCK_SIZES, "rows=true"}, FT_FP_STRICT,
        true);
}

Test(automatic, weights_in_memory_are_read_in_long_streams) {
  const char *source = SOURCE(void f(int m, int n, const int8_t w[m][n], const int8_t x[n], int y[m]) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) y[i] += w[i][j] * x[j];
  });
  check(
      (NarrowKernel){"streams", source, "m=100000 n=40000", "m=59 n=35;m=24 n=1;m=3 n=16", "peel("},
      FT_FP_STRICT, true);
}

Test(automatic, narrow_numbers_become_floats_in_packing) {
  const char *source = SOURCE(void f(int m, int n, int k, const __bf16 a[m][k], const int8_t b[n][k], const float d[n], float c[m][n]) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++)
        for (int p = 0; p < k; p++) c[i][j] += a[i][p] * (d[j] * (b[j][p] >> 4));
  });
  check((NarrowKernel){"floats", source, "m=512 n=512 k=512", PRODUCT_SIZES, "precompute"}, 0,
        false);
}

Test(automatic, bytes_by_floats) {
  const char *source = SOURCE(void f(int m, int n, const int8_t q[m][n][32], const _Float16 d[m][n], const float x[n][32], float y[m]) {
    for (int i = 0; i < m; i++)
      for (int b = 0; b < n; b++) {
        float s = 0;
        for (int j = 0; j < 32; j++) s += q[i][b][j] * x[b][j];
        y[i] += s * d[i][b];
      }
  });
  check((NarrowKernel){"floats", source, "m=1024 n=64", BLOCK_SIZES, "unroll_and_jam"}, 0, false);
}

static const char *log_without_hints(ft_context *ctx, const char *source, const char *cpu) {
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.triple = "x86_64"});
  ft_schedule *s = ft_schedule_new(
      program, &(ft_schedule_options){.target = ft_target_named(ctx, "x86_64", cpu), .threads = 1});
  ft_auto_schedule(s, NULL);
  return ft_schedule_log(s);
}

Test(automatic, no_hints_are_needed) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(narrow_kernels); i++)
    cr_expect(strstr(log_without_hints(ctx, narrow_kernels[i].source, "znver3"), "tensorize("),
              "%s", narrow_kernels[i].name);
  ft_context_free(ctx);
}

Test(automatic, bfloat16_that_is_given_as_bits) {
  const char *source = SOURCE(
    static float widen(uint16_t half) {
      union { uint32_t bits; float value; } both = {(uint32_t)half << 16};
      return both.value;
    }
    void f(int m, int n, int k, const uint16_t x[m][k], const uint16_t w[n][k], float y[m][n]) {
      for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
          for (int p = 0; p < k; p++) y[i][j] += widen(x[i][p]) * widen(w[j][p]);
    });
  ft_context *ctx = ft_context_new();
  cr_expect(strstr(log_without_hints(ctx, source, "znver5"), "avx512_dot_bf16"));
  cr_expect(strstr(log_without_hints(ctx, source, "cascadelake"), "precompute("));
  ft_context_free(ctx);
}

// NEON's smmla in plain LLVM, so that its schedules run on every CPU.
static const char *declared_matrices(Arena *a) {
  Text llvm = {a};
  text_add(&llvm, "%x = sext <16 x i8> %a to <16 x i32>\\n%y = sext <16 x i8> %b to <16 x i32>\\n"
                  "%s0 = add <4 x i32> %r, zeroinitializer\\n");
  for (int k = 0; k < 8; k++) {
    static const char pick[] = "%%%c%d = shufflevector <16 x i32> %%%c, <16 x i32> poison, "
                               "<4 x i32> <i32 %d, i32 %d, i32 %d, i32 %d>\\n";
    text_printf(&llvm, pick, 'x', k, 'x', k, k, k + 8, k + 8);
    text_printf(&llvm, pick, 'y', k, 'y', k, k + 8, k, k + 8);
    text_printf(&llvm, "%%p%d = mul <4 x i32> %%x%d, %%y%d\\n", k, k, k);
    text_printf(&llvm, "%%s%d = add <4 x i32> %%s%d, %%p%d\\n", k + 1, k, k);
  }
  return format(a,
                "static void two(int r[2][2], const int8_t a[2][8], const int8_t b[2][8]) {\n"
                "  for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++)\n"
                "    for (int k = 0; k < 8; k++) r[i][j] += a[i][k] * b[j][k]; }\n"
                "FT_INSTRUCTION(two, \"\", 0.1, \"%sret <4 x i32> %%s8\", \"\");\n",
                text_string(&llvm));
}

Test(automatic, a_declared_product_of_matrices) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(narrow_kernels); i++) {
    NarrowKernel kernel = narrow_kernels[i];
    if (strcmp(kernel.name, "rows by rows") != 0 && strcmp(kernel.sizes, BATCH_SIZES) != 0)
      continue;
    kernel.source = format(a, "%s%s", declared_matrices(a), kernel.source);
    kernel.step = ", two)";
    check(kernel, FT_FP_STRICT, true);
  }
  ft_context_free(ctx);
}
