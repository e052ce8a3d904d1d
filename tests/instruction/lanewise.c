// Instructions that work lane by lane. Plain loops become the shipped ones however they are
// spelled.
#include "harness/check.h"
#include "harness/trial.h"
#include "program/interpret.h"
#include "support/text.h"

#include <string.h>

static const struct {
  const char *result, *operand, *body, *x86, *arm;
} loops[] = {
    {"uint8_t", "uint8_t", "r[i] = ft_min(a[i] + b[i], 255);", "vpaddusb", "uqadd"},
    {"uint8_t", "uint8_t", "int s = a[i] + b[i]; if (s > 255) s = 255; r[i] = s;", "vpaddusb",
     "uqadd"},
    {"uint8_t", "uint8_t", "int s = a[i] + b[i]; r[i] = s < 0 ? 0 : s > 255 ? 255 : s;", "vpaddusb",
     "uqadd"},
    {"uint8_t", "uint8_t", "int s = a[i] + b[i]; a[i] = 1; r[i] = ft_min(s, 255);", "vpaddusb",
     "uqadd"},
    {"uint8_t", "uint8_t", "uint8_t s = a[i] + b[i]; r[i] = s < a[i] ? 255 : s;", "vpaddusb",
     "uqadd"},
    {"uint8_t", "uint8_t", "r[i] = ft_min(a[i] + 40, 255);", "vpaddusb", "uqadd"},
    {"uint8_t", "uint8_t", "r[i] = ft_max(a[i] - b[i], 0);", "vpsubusb", "uqsub"},
    {"uint8_t", "uint8_t", "r[i] = a[i] > b[i] ? a[i] - b[i] : 0;", "vpsubusb", "uqsub"},
    {"uint8_t", "uint8_t", "r[i] = ft_max(ft_min(a[i] - b[i], 255), 0);", "vpsubusb", "uqsub"},
    {"uint16_t", "uint8_t", "r[i] = 3 * ft_max(a[i] - b[i], 0);", "vpsubus", "uqsub"},
    {"uint16_t", "uint16_t", "r[i] = ft_min(a[i] + b[i], 65535);", "vpaddusw", "uqadd"},
    {"int8_t", "int8_t", "r[i] = ft_max(ft_min(a[i] + b[i], 127), -128);", "vpaddsb", "sqadd"},
    {"int8_t", "int8_t",
     "int s = a[i] - b[i]; if (s > 127) s = 127; if (s < -128) s = -128; r[i] = s;", "vpsubsb",
     "sqsub"},
    {"uint8_t", "uint8_t", "r[i] = (a[i] + b[i] + 1) / 2;", "vpavgb", "urhadd"},
    {"uint16_t", "uint8_t", "r[i] = a[i] * b[i];", "vpmullw", "umull"},
    {"int16_t", "int8_t", "r[i] = a[i] * b[i];", "vpmullw", "smull"},
    // These only look like saturation.
    {"uint8_t", "uint8_t", "r[i] = ft_min(a[i] + b[i], 254);", "", ""},
    {"uint8_t", "uint8_t", "r[i] = ft_min(a[i] + 300, 255 + b[i]);", "", ""},
    {"uint8_t", "int8_t", "r[i] = ft_min(a[i] + b[i], 255);", "", ""},
    {"uint8_t", "int8_t", "r[i] = ft_max(a[i] - b[i], 0);", "", ""}};

static const char script[] = "auto_schedule(sizes=\"n=4096\", threads=1)";

static const char *source_of(Arena *a, int i) {
  return format(a,
                "void f(int n, %s a[restrict n], const %s b[restrict n], %s r[restrict n]) {\n"
                "  for (int i = 0; i < n; i++) { %s } }",
                loops[i].operand, loops[i].operand, loops[i].result, loops[i].body);
}

static void expect_in_assembly(ft_context *ctx, const char *source, const char *triple,
                               const char *cpu, const char *mnemonic) {
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.triple = triple});
  ft_options options = {.script = script, .triple = triple, .cpu = cpu};
  ft_output *code = ft_emit(program, FT_EMIT_ASSEMBLY, &options);
  cr_assert(code, "%s", ft_error_message(ctx));
  cr_expect(strstr(code->data, mnemonic), "no %s for\n%s", mnemonic, source);
}

Test(lanewise, plain_loops_become_the_instructions) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(loops) && *loops[i].x86; i++) {
    expect_in_assembly(ctx, source_of(a, i), "x86_64", "haswell", loops[i].x86);
    expect_in_assembly(ctx, source_of(a, i), "aarch64", "neoverse-n1", loops[i].arm);
  }
  ft_context_free(ctx);
}

// Returns the log.
static const char *check_results(Arena *a, const char *source) {
  ft_context *ctx = arena_context(a);
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_kernel *k = ft_compile(program, &(ft_options){.script = script});
  cr_assert(k, "%s", ft_error_message(ctx));
  Trial *actual = trial_with_any_integers(a, program->original, &(Random){1}, "n=4099");
  Trial *expected = trial_copy(a, actual);
  interpret(ctx, program->original, expected->args, NULL);
  ft_kernel_call(k, actual->args, NULL);
  const char *problem = trial_compare(a, expected, actual, 0);
  cr_expect_null(problem, "%s\n%s", problem, source);
  return ft_kernel_log(k);
}

Test(lanewise, results_are_exact) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(loops); i++)
    check_results(a, source_of(a, i));
  ft_context_free(ctx);
}

Test(lanewise, a_declared_one_is_used_if_it_is_cheaper) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int is_slow = 0; is_slow < 2; is_slow++) {
    const char *source =
        format(a,
               "static void g(uint8_t r[16], const uint8_t a[16], const uint8_t b[16]) {\n"
               "  for (int i = 0; i < 16; i++) r[i] = a[i] / (b[i] | 1); }\n"
               "FT_INSTRUCTION(g, \"\", %d, \"%%o = or <16 x i8> %%b, splat (i8 1)\\n\"\n"
               "  \"%%q = udiv <16 x i8> %%a, %%o\\nret <16 x i8> %%q\", \"\");\n"
               "void f(int n, const uint8_t x[n], const uint8_t y[n], uint8_t z[n]) {\n"
               "  for (int i = 0; i < n; i++) z[i] = x[i] / (y[i] | 1); }",
               is_slow ? 500 : 1);
    const char *log = check_results(a, source);
    cr_expect_eq(!strstr(log, "tensorize("), is_slow, "%s", log);
  }
  ft_context_free(ctx);
}
