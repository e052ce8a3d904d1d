// Vector maths is within 4 ULP everywhere, and keeps NaNs, infinities and the sign of zero.
#include "harness/check.h"
#include "support/context.h"
#include "support/number.h"
#include "support/text.h"
#include "target/target.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static long double cube(long double x) {
  return x * x * x;
}

// Ours, and one that is libmvec's.
static const struct {
  const char *name, *more_args;
  long double (*exact)(long double);
} functions[] = {{"exp", "", expl}, {"log", "", logl},    {"tanh", "", tanhl},
                 {"erf", "", erfl}, {"pow", ", 3", cube}, {"sin", "", sinl}};

static const double edges[] = {0,       INFINITY, NAN,      1,       FLT_MAX,      FLT_MIN,
                               DBL_MAX, DBL_MIN,  88.72283, 88.7229, FLT_TRUE_MIN, DBL_TRUE_MIN,
                               87.4,    103.9,    104.1,    709.78,  709.79,       745.1,
                               745.2,   4,        20,       M_SQRT2, M_SQRT1_2};

// The edges, with both signs; then any bits at all, and values at the scales where much happens.
static void fill(Type type, char *cells, int count) {
  static const double scales[] = {0, 1e-3, 1, 2, 5, 110, 750};
  Random random = {7};
  for (int i = 0; i < count; i++) {
    char *cell = cells + i * ft_type_size(type);
    double scale = scales[i % COUNT_OF(scales)];
    if (i < 2 * COUNT_OF(edges))
      value_store(type, cell, (Value){.f = i % 2 ? -edges[i / 2] : edges[i / 2]});
    else if (scale)
      value_store(type, cell, (Value){.f = scale * (2 * random_unit(&random) - 1)});
    else
      memcpy(cell, &(uint64_t){random_bits(&random)}, ft_type_size(type));
  }
}

static double error_in_ulp(Type type, long double exact, double actual) {
  double rounded = type == FT_F32 ? (float)exact : (double)exact;
  if (isnan(rounded) || isnan(actual))
    return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
  if (!signbit(rounded) != !signbit(actual))
    return INFINITY;
  if (isinf(rounded) || exact == 0)
    return rounded == actual ? 0 : INFINITY;
  int digits = type == FT_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
  int exponent = (int)max64(ilogbl(exact) + 1, type == FT_F32 ? FLT_MIN_EXP : DBL_MIN_EXP);
  return (double)ldexpl(fabsl(actual - exact), digits - exponent);
}

static void check_function(Arena *a, int which, Type type, const ft_options *options, int count) {
  ft_context *ctx = arena_context(a);
  const char *name = format(a, "%s%s", functions[which].name, type == FT_F32 ? "f" : "");
  const char *source =
      format(a,
             "void f(long n, const %s *x, %s *y) {"
             "  L: for (long i = 0; i < n; i++) y[i] = %s(x[i]%s); }",
             ft_type_name(type), ft_type_name(type), name, functions[which].more_args);
  ft_kernel *k = ft_compile(ft_parse(ctx, source, NULL), options);
  cr_assert(k, "%s", ft_error_message(ctx));
  size_t size = ft_type_size(type);
  char *x = arena_alloc(a, count, size), *y = arena_alloc(a, count, size);
  fill(type, x, count);
  cr_assert_eq(ft_kernel_call(k, (Value[]){{.i = count}, {.p = x}, {.p = y}}, NULL), FT_OK);
  double worst = 0, worst_at = 0;
  for (int i = 0; i < count; i++) {
    double input = value_load(type, x + i * size).f;
    double error =
        error_in_ulp(type, functions[which].exact(input), value_load(type, y + i * size).f);
    if (error > worst)
      worst = error, worst_at = input;
  }
  cr_log_info("%s: %.2f ULP at %a", name, worst, worst_at);
  cr_expect_leq(worst, 4, "%s is %g ULP off at %a", name, worst, worst_at);
}

static void check_functions(ft_options options) {
  ft_context *ctx = ft_context_new();
  options.script = "vectorize(L)";
  for (int i = 0; i < COUNT_OF(functions); i++) {
    for (Type type = FT_F32; type <= FT_F64; type++) {
      SCRATCH(a, ctx);
      check_function(a, i, type, &options, getenv("FT_TEST_SLOW") ? 5000011 : 50021);
    }
  }
  ft_context_free(ctx);
}

Test(vector_math, with_fma) {
  check_functions((ft_options){0});
}

Test(vector_math, without_fma) {
  check_functions((ft_options){.fp = FT_FP_NO_FMA});
}

Test(vector_math, calls_libm_only_when_exact) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(long n, float *x) {
    L: for (long i = 0; i < n; i++) x[i] = expf(x[i]);
  }), NULL);
  const char *triples[] = {"x86_64", "aarch64"};
  for (int i = 0; i < 4; i++) {
    ft_options options = {
        .script = "vectorize(L)", .triple = triples[i / 2], .fp = i % 2 ? FT_FP_EXACT_MATH : 0};
    ft_output *code = ft_emit(program, FT_EMIT_ASSEMBLY, &options);
    cr_assert(code, "%s", ft_error_message(ctx));
    cr_expect_eq(strstr(code->data, "expf") != NULL, i % 2);
  }
  ft_context_free(ctx);
}
