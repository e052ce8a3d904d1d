// Objects and C for AArch64, run under qemu-user by a generated program that holds the arguments
// and writes back the results.
#include "codegen/corpus.h"
#include "harness/check.h"
#include "instruction/kernels.h"
#include "program/interpret.h"
#include "program/print.h"
#include "support/file.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static const char *driver_for(Arena *a, const Trial *trial) {
  Func *f = trial->func;
  Text data = {a}, output = {a};
  StringList args = {0};
  for (int i = 0; i < f->params.count; i++) {
    Type type = f->params.at[i].var->type;
    PUSH(a, args,
         type == FT_POINTER ? format(a, "(void *)a%d", i) : print_value(a, type, trial->args[i]));
    if (type != FT_POINTER)
      continue;
    text_printf(&data, "static _Alignas(8) unsigned char a%d[] = {", i);
    for (size_t at = 0; at < trial->bytes[i]; at++)
      text_printf(&data, "%d,", ((unsigned char *)trial->args[i].p)[at]);
    text_add(&data, "0};\n");
    text_printf(&output, "  fwrite(a%d, 1, sizeof a%d - 1, stdout);\n", i, i);
  }
  const char *call = format(a, "%s(%s)", f->name, join(a, args, ", "));
  if (f->result != FT_VOID)
    call = format(a, "%s result = %s;\n  fwrite(&result, 1, sizeof result, stdout)",
                  ft_type_name(f->result), call);
  return format(a, "#include \"k.h\"\n#include <stdio.h>\n%sint main(void) {\n  %s;\n%s}\n",
                text_string(&data), call, text_string(&output));
}

static void read_results(Trial *trial, Bytes output) {
  Func *f = trial->func;
  size_t at = f->result == FT_VOID ? 0 : ft_type_size(f->result);
  if (at)
    trial->result = value_load(f->result, output.at);
  for (int i = 0; i < f->params.count; i++) {
    if (f->params.at[i].var->type == FT_POINTER) {
      cr_assert_leq(at + trial->bytes[i], output.size);
      memcpy(trial->args[i].p, output.at + at, trial->bytes[i]);
      at += trial->bytes[i];
    }
  }
}

static void run_emulated(Arena *a, Sample sample, ft_format kind, const char *file,
                         const char *cpu) {
  ft_context *ctx = arena_context(a);
  const char *folder = temporary_folder(a), *driver = driver_for(a, sample.start);
  ft_options options = {.triple = "aarch64-linux-gnu", .cpu = cpu};
  cr_assert(!ft_emit_file(sample.program, FT_EMIT_HEADER, &options, format(a, "%s/k.h", folder)) &&
                !ft_emit_file(sample.program, kind, &options, format(a, "%s/%s", folder, file)),
            "%s", ft_error_message(ctx));
  file_write(ctx, format(a, "%s/main.c", folder), driver, strlen(driver));
  const char *problem = run_quietly(
      a, format(a,
                "cd '%s' && aarch64-linux-gnu-gcc -O2 -Wall -Wextra main.c %s -fopenmp -lm && "
                "qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu %s a.out > results",
                folder, file, strcmp(cpu, "cortex-a72") ? "max" : cpu));
  cr_assert_null(problem, "%s", problem);
  Trial *trial = trial_copy(a, sample.start);
  read_results(trial, file_read(a, format(a, "%s/results", folder), 1 << 24));
  sample_check(a, sample, trial, file);
}

Test(aarch64, under_qemu) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  EACH (sample, corpus_new(a, ft_target_named(ctx, "aarch64", "cortex-a72"), CORPUS_ALL).samples) {
    run_emulated(a, sample, FT_EMIT_OBJECT, "k.o", "cortex-a72");
    run_emulated(a, sample, FT_EMIT_C, "k.c", "cortex-a72");
  }
  ft_context_free(ctx);
}

Test(aarch64, instructions_under_qemu) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Target *target = ft_target_named(ctx, "aarch64", "neoverse-n2");
  Random random = {5};
  const ft_instruction *in;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++) {
    if (!ft_instruction_suits(in, target))
      continue;
    Sample sample = {ft_instruction_as_program(ctx, in, target)};
    sample.start = trial_with_any_integers(a, sample.program->original, &random, NULL);
    sample.expected = trial_copy(a, sample.start);
    interpret(ctx, sample.program->original, sample.expected->args, NULL);
    run_emulated(a, sample, FT_EMIT_OBJECT, "k.o", target->cpu);
    run_emulated(a, sample, FT_EMIT_C, "k.c", target->cpu);
  }
  ft_context_free(ctx);
}

// Runs it at the first `most` of its sizes.
static void run_planned(NarrowKernel kernel, const char *cpu, const char *step, int most) {
  if (!getenv("FT_TEST_SLOW"))
    cr_skip_test("it runs with FT_TEST_SLOW set, as by scripts/test --all");
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Target *target = ft_target_named(ctx, "aarch64", cpu);
  Random random = {6};
  ft_program *program =
      ft_parse(ctx, kernel.source, &(ft_source_options){.triple = target->triple});
  cr_assert(program, "%s", ft_error_message(ctx));
  ft_schedule *s = ft_schedule_new(program, &(ft_schedule_options){.target = target, .threads = 1});
  ft_auto_schedule(s, &(ft_auto_options){.sizes = kernel.planned});
  cr_assert(strstr(ft_schedule_log(s), step), "%s: %s", kernel.name, ft_schedule_log(s));
  Sample sample = {ft_schedule_program(s)};
  for (char *rest = arena_string(a, kernel.sizes), *one; most-- && (one = strsep(&rest, ";"));) {
    sample.start = trial_with_any_integers(a, program->original, &random, one);
    sample.expected = trial_copy(a, sample.start);
    interpret(ctx, program->original, sample.expected->args, NULL);
    run_emulated(a, sample, FT_EMIT_OBJECT, "k.o", cpu);
  }
  ft_context_free(ctx);
}

Test(aarch64, narrow_kernels_under_qemu) {
  for (int i = 0; i < COUNT_OF(narrow_kernels); i++)
    run_planned(narrow_kernels[i], "neoverse-n2", "tensorize(", 1);
}

Test(aarch64, dot_products_without_i8mm_under_qemu) {
  run_planned(narrow_kernels[0], "neoverse-n1", "neon_dot_i8", 1);
}

#define PRODUCT(A, B, C, term)                                                                     \
  "void f(int m, int n, int k, const " A " a[m][k], const " B " b[k][n], " C " c[m][n]) {\n"       \
  "  for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int p = 0; p < k; p++)\n"        \
  "    c[i][j] += " term "; }"

Test(aarch64, products_take_matrix_instructions_under_qemu) {
  static const char *const products[][2] = {
      {PRODUCT("int8_t", "int8_t", "int", "a[i][p] * b[p][j]"), "neon_matmul_i8"},
      {PRODUCT("uint8_t", "uint8_t", "int", "a[i][p] * b[p][j]"), "neon_matmul_u8"},
      {PRODUCT("int8_t", "uint8_t", "int", "a[i][p] * b[p][j]"), "neon_matmul_u8_i8"},
      {PRODUCT("__bf16", "__bf16", "float", "(float)a[i][p] * (float)b[p][j]"), "neon_matmul_bf16"},
      {"#include <stdint.h>\n#include <string.h>\nstatic float widen(int16_t h) {\n"
       "  uint32_t bits = (uint32_t)h << 16; float x; memcpy(&x, &bits, 4); return x; }\n" PRODUCT(
           "int16_t", "int16_t", "float",
           "widen(a[i][p] & 0x80ff | 0x3f00) * widen(b[p][j] & 0x7f | 0x4000)"),
       "neon_matmul_bf16"}};
  for (int i = 0; i < COUNT_OF(products); i++)
    run_planned((NarrowKernel){products[i][1], products[i][0], "m=512 n=512 k=512",
                               "m=19 n=35 k=37;m=1 n=3 k=8"},
                "neoverse-n2", products[i][1], 2);
}
