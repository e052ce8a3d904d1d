// One expression has one value: the freedoms of floating point change no decision.
#include "harness/emitted.h"
#include "lower/kernels.h"
#include "support/text.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

static const char *emitted(ft_context *ctx, const char *source, const char *script,
                           ft_format kind) {
  ft_options options = {.script = script, .triple = "x86_64", .cpu = "x86-64-v3"};
  ft_output *code = ft_emit(ft_parse(ctx, source, NULL), kind, &options);
  cr_assert(code, "%s", ft_error_message(ctx));
  return code->data;
}

// The number of cells for which a scalar loop and two vector loops disagree.
static const char agreement[] =
    "int %s(int n, const %s *restrict x) {\n"
    "  %s wide[n], narrow[n];\n"
    "  W: for (int i = 0; i < n; i++) wide[i] = %s;\n"
    "  N: for (int i = 0; i < n; i++) narrow[i] = %s;\n"
    "  int differ = 0;\n"
    "  for (int i = 0; i < n; i++) differ += wide[i] != %s || narrow[i] != wide[i];\n"
    "  return differ;\n}\n";

static void check_agreement(ft_format kind, const char *compiler) {
  static const char *const calls[][2] = {{"float", "expf(x[i])"},    {"float", "logf(x[i])"},
                                         {"float", "tanhf(x[i])"},   {"float", "erff(x[i])"},
                                         {"float", "powf(x[i], 3)"}, {"float", "sinf(x[i])"},
                                         {"float", "cbrtf(x[i])"},   {"float", "powf(x[i], x[i])"},
                                         {"double", "exp(x[i])"},    {"double", "atan2(x[i], 2)"}};
  enum { COUNT = 1003 };
  float singles[COUNT];
  double doubles[COUNT];
  for (int i = 0; i < COUNT; i++)
    doubles[i] = singles[i] = (float)(i + 1) * 0.0037f;
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ProgramList programs = {0};
  for (int i = 0; i < COUNT_OF(calls); i++) {
    const char *type = calls[i][0], *call = calls[i][1], *name = format(a, "f%d", i);
    PUSH(a, programs,
         ft_parse(ctx, format(a, agreement, name, type, type, call, call, call), NULL));
  }
  ft_options options = {.script = "vectorize(W, 16)\nvectorize(N, 2)"};
  void *library = emitted_load(a, programs, kind, &options, compiler);
  for (int i = 0; i < COUNT_OF(calls); i++) {
    int (*differences)(int, const void *);
    *(void **)&differences = dlsym(library, format(a, "f%d", i));
    const void *x = strcmp(calls[i][0], "float") ? (void *)doubles : singles;
    cr_expect_eq(differences(COUNT, x), 0, "%s, by %s", calls[i][1], compiler);
  }
  ft_context_free(ctx);
}

Test(floats, a_function_has_one_value_in_an_object) {
  check_agreement(FT_EMIT_OBJECT, "gcc");
}

Test(floats, a_function_has_one_value_in_c) {
  check_agreement(FT_EMIT_C, "gcc -O1 -fopenmp");
  check_agreement(FT_EMIT_C, "clang-19 -O0");
}

Test(floats, a_function_of_a_constant_has_that_value_too) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = compiled(ctx, SOURCE(int f(const float *x) {
    float y[64];
    L: for (int i = 0; i < 64; i++) y[i] = tanhf(x[i]);
    int differ = 0;
    U: for (int i = 0; i < 64; i++) differ += y[i] != tanhf(i * 0.03125f);
    return differ;
  }), (ft_options){.script = "vectorize(L)\nunroll(U)"});
  float x[64];
  for (int i = 0; i < 64; i++)
    x[i] = (float)i * 0.03125f;
  cr_expect_eq(((int (*)(const float *))ft_kernel_entry(k))(x), 0);
  ft_context_free(ctx);
}

Test(floats, a_function_that_becomes_an_integer_is_libms) {
  CHECK(SOURCE(void f(int n, const int e[n], int y[n]) {
    L: for (int i = 0; i < n; i++) y[i] = (int)expf(logf(e[i] + 1)) + (int)powf(3, e[i] % 12);
  }), "vectorize(L)", .sizes = "n=1000");
}

Test(floats, a_masked_row_of_a_softmax_is_uniform) {
  const char *source = SOURCE(void f(int m, float s, const float *x, float *y) {
    float top = -INFINITY, sum = 0;
    A: for (int j = 0; j < m; j++) top = fmaxf(top, x[j] * s);
    B: for (int j = 0; j < m; j++) sum += y[j] = expf(x[j] * s - top);
    for (int j = 0; j < m; j++) y[j] /= sum;
  });
  const char *scripts[] = {NULL, "vectorize(A)", "vectorize(B)", "auto_schedule(sizes=\"m=1000\")"};
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(scripts); i++) {
    float x[64], y[64];
    for (int j = 0; j < 64; j++)
      x[j] = -1e30f;
    ft_kernel *k = compiled(ctx, source, (ft_options){.script = scripts[i]});
    ft_kernel_call(k, ARGS({.i = 64}, {.f = 0.3f}, {.p = x}, {.p = y}), NULL);
    cr_expect(y[0] == 1.0f / 64 && y[63] == y[0], "%g after script %d", y[0], i);
  }
  ft_context_free(ctx);
}

Test(floats, only_products_that_decide_stay_unfused) {
  ft_context *ctx = ft_context_new();
  const char *compared = SOURCE(void f(int n, float s, float t, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = x[i] * s > t ? x[i] * s - t : 0;
  });
  cr_expect_null(strstr(emitted(ctx, compared, NULL, FT_EMIT_ASSEMBLY), "vfm"));
  cr_expect_null(strstr(emitted(ctx, compared, NULL, FT_EMIT_C), "_fma"));
  const char *summed = SOURCE(float f(int m, int n, const float *a, const float *x) {
    float top = -INFINITY;
    for (int i = 0; i < m; i++) {
      float dot = 0;
      for (int j = 0; j < n; j++) dot += a[i * n + j] * x[j];
      top = fmaxf(top, dot);
    }
    return top;
  });
  cr_expect_not_null(strstr(emitted(ctx, summed, "vectorize(@j)", FT_EMIT_ASSEMBLY), "vfmadd"));
  ft_context_free(ctx);
}

Test(floats, the_auto_scheduler_keeps_the_order_of_a_product) {
  const char *source = SOURCE(float f(int n, const float *x) {
    float p = 1;
    L: for (int i = 0; i < n; i++) p *= x[i];
    return p;
  });
  float x[4096];
  for (int i = 0; i < COUNT_OF(x); i++)
    x[i] = i % 2 ? 0.5f : 2;
  ft_context *ctx = ft_context_new();
  ft_kernel *k =
      compiled(ctx, source, (ft_options){.script = "auto_schedule(sizes=\"n=1000000\")"});
  cr_expect_eq(((float (*)(int, const float *))ft_kernel_entry(k))(COUNT_OF(x), x), 1);
  ft_context_free(ctx);
  CHECK(source, "vectorize(L)\nauto_schedule(sizes=\"n=1000000\")", .shows = "vector");
}
