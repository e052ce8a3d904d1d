// _Float16 and __bf16, against the C compiler.
#include "harness/emitted.h"
#include "lower/kernels.h"
#include "support/text.h"
#include "target/target.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

__extension__ typedef _Float16 Half;

enum { PATTERNS = 1 << 16, NEAR_EACH = 5, INPUTS = PATTERNS * NEAR_EACH };

static float widened_by_c(Type type, uint16_t bits) {
  union {
    uint16_t bits;
    Half half;
    __bf16 brain;
  } x = {bits};
  return type == FT_F16 ? (float)x.half : ft_from_bf16(x.brain);
}

// A double lies between two neighbouring floats, so it rounds as one of them does unless that is a
// tie which the double is not.
static float rounded_by_c(Type type, double x) {
  if (type == FT_F16)
    return (float)(Half)x;
  float near = (float)x;
  uint32_t bits;
  memcpy(&bits, &near, sizeof bits);
  if ((bits & 0xffff) == 0x8000 && near != x)
    near = nextafterf(near, x > near ? INFINITY : -INFINITY);
  return ft_from_bf16(ft_to_bf16(near));
}

static bool is_same(float x, float y) {
  return isnan(x) ? isnan(y) : x == y && !signbit(x) == !signbit(y);
}

// Each value, the tie above it, and the floats and doubles next to that tie.
static double input_at(Type type, int i) {
  double low = widened_by_c(type, (uint16_t)(i / NEAR_EACH));
  double high = widened_by_c(type, (uint16_t)(i / NEAR_EACH + 1));
  double tie = isinf(high) ? low + (low - widened_by_c(type, (uint16_t)(i / NEAR_EACH - 1))) / 2
                           : (low + high) / 2;
  double all[] = {low, tie, nextafter(tie, 0), nextafter(tie, 2 * tie), nextafterf((float)tie, 0)};
  return all[i % NEAR_EACH];
}

Test(halves, the_interpreter_converts_every_value) {
  for (Type type = FT_F16; type <= FT_BF16; type++) {
    for (int i = 0; i < INPUTS; i++) {
      uint16_t bits = (uint16_t)i;
      if (!is_same((float)value_load(type, &bits).f, widened_by_c(type, bits)))
        cr_assert_fail("%s %04x", ft_type_name(type), bits);
      value_store(type, &bits, (Value){.f = input_at(type, i)});
      if (!is_same(widened_by_c(type, bits), rounded_by_c(type, input_at(type, i))))
        cr_assert_fail("%s of %a", ft_type_name(type), input_at(type, i));
    }
  }
}

typedef void Conversions(int, const uint16_t *, const double *, float *, uint16_t *, uint16_t *);

static void check_conversions(Arena *a, Type type, Conversions *convert, const char *route) {
  uint16_t *bits = NEW_ARRAY(a, uint16_t, INPUTS), *of_double = NEW_ARRAY(a, uint16_t, INPUTS),
           *of_float = NEW_ARRAY(a, uint16_t, INPUTS);
  double *x = NEW_ARRAY(a, double, INPUTS);
  float *wide = NEW_ARRAY(a, float, INPUTS);
  for (int i = 0; i < INPUTS; i++) {
    bits[i] = (uint16_t)i;
    x[i] = input_at(type, i);
  }
  convert(INPUTS - 1, bits, x, wide, of_double, of_float);
  for (int i = 0; i < INPUTS - 1; i++)
    if (!is_same(wide[i], widened_by_c(type, bits[i])) ||
        !is_same(widened_by_c(type, of_double[i]), rounded_by_c(type, x[i])) ||
        !is_same(widened_by_c(type, of_float[i]), rounded_by_c(type, (float)x[i])))
      cr_assert_fail("%s by %s: %04x, or %a", ft_type_name(type), route, bits[i], x[i]);
}

static void *loaded(Arena *a, ft_program *program, ft_format kind, const ft_options *options,
                    const char *compiler) {
  GUARD(arena_context(a), NULL);
  return dlsym(emitted_load(a, (ProgramList){&program, 1}, kind, options, compiler), "f");
}

static void check_route(ft_options options, ft_format kind, const char *compiler) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (Type type = FT_F16; type <= FT_BF16; type++) {
    const char *source =
        format(a,
               "typedef %s T;\n"
               "void f(int n, const T *h, const double *x, float *wide, T *d, T *s) {\n"
               "  L: for (int i = 0; i < n; i++) {\n"
               "    wide[i] = h[i]; d[i] = x[i]; s[i] = (float)x[i]; } }",
               ft_type_name(type));
    ft_program *program = ft_parse(ctx, source, NULL);
    cr_assert(program, "%s", ft_error_message(ctx));
    Conversions *convert;
    *(void **)&convert = loaded(a, program, kind, &options, compiler);
    cr_assert(convert, "%s", ft_error_message(ctx));
    check_conversions(a, type, convert, compiler);
  }
  ft_context_free(ctx);
}

Test(halves, objects_convert_every_value) {
  check_route((ft_options){0}, FT_EMIT_OBJECT, "gcc");
  check_route((ft_options){.script = "vectorize(L, 16)"}, FT_EMIT_OBJECT, "gcc");
  check_route((ft_options){.script = "vectorize(L)", .cpu = "generic"}, FT_EMIT_OBJECT, "gcc");
}

Test(halves, c_converts_every_value) {
  check_route((ft_options){0}, FT_EMIT_C, "gcc -O1 -fopenmp");
  check_route((ft_options){.script = "vectorize(L, 16)"}, FT_EMIT_C, "gcc -O1 -fopenmp");
  check_route((ft_options){.script = "vectorize(L, 2)"}, FT_EMIT_C, "clang-19 -O0");
  check_route((ft_options){.script = "vectorize(L)"}, FT_EMIT_C,
              "gcc -O0 -DFT_PORTABLE -Wno-psabi");
}

// clang-format off
FT_KERNEL(mixed,
  __extension__ float mixed(int n, _Float16 s, const _Float16 x[n], const __bf16 w[n], _Float16 y[n], __bf16 z[n]) {
    float sum = 0;
    L: for (int i = 0; i < n; i++) {
      _Float16 t = x[i] * s + x[i] / (3000 + i);
      t += x[i] * x[i];
      y[i] = x[i] * s > t ? -t * s : ft_max(t, s) - (_Float16)(x[i] * s);
      z[i] = ft_to_bf16(ft_from_bf16(w[i]) * t);
      sum += x[i] * t;
    }
    return sum;
  });
// clang-format on

Test(halves, arithmetic_is_rounded_where_gcc_rounds_it) {
#if defined(__clang__) || __FLT_EVAL_METHOD_TS_18661_3__ != 0
  cr_skip_test("this compiler rounds in other places");
#endif
  enum { N = 203 };
  Half x[N], y[2][N], s = (Half)0.7f;
  __bf16 w[N], z[2][N];
  for (int i = 0; i < N; i++) {
    x[i] = (Half)((float)(i - 90) * 0.0173f);
    w[i] = ft_to_bf16((float)i * 1.37f);
  }
  float expected = mixed(N, s, x, w, y[0], z[0]);
  ft_context *ctx = ft_context_new();
  ft_options ways[] = {{0}, {.script = "split(L, 8)"}, {.specialize = "s"}};
  for (int i = 0; i < COUNT_OF(ways); i++) {
    ways[i].fp = FT_FP_STRICT;
    ft_kernel *k = ft_compile(ft_parse_source(ctx, FT_SOURCE(mixed)), &ways[i]);
    cr_assert(k, "%s", ft_error_message(ctx));
    cr_expect_eq(FT_ENTRY(k, mixed)(N, s, x, w, y[1], z[1]), expected);
    ft_compare_options same_bits = {FT_FP_STRICT};
    cr_expect(ft_compare(FT_F16, y[0], y[1], N, &same_bits, NULL));
    cr_expect(ft_compare(FT_BF16, z[0], z[1], N, &same_bits, NULL));
    ft_outcome outcome;
    ft_kernel_call(k, ARGS({.i = N}, {.f = 0.7}, {.p = x}, {.p = w}, {.p = y[1]}, {.p = z[1]}),
                   &outcome);
    cr_expect_eq(outcome.result.f, expected);
  }
  ft_context_free(ctx);
}

Test(halves, scalars_pass_through_emitted_code) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_program *program =
      ft_parse(ctx, "__bf16 f(_Float16 x, __bf16 y) { return (float)x * y; }", NULL);
  for (int is_c = 0; is_c < 2; is_c++) {
    __bf16 (*f)(Half, __bf16);
    *(void **)&f = loaded(a, program, is_c ? FT_EMIT_C : FT_EMIT_OBJECT, NULL, "gcc -O2 -fopenmp");
    cr_assert(f, "%s", ft_error_message(ctx));
    cr_expect_eq(ft_from_bf16(f((Half)1.5f, ft_to_bf16(3))), 4.5f);
  }
  ft_context_free(ctx);
}

Test(halves, steps_keep_their_values) {
  const char *product = SOURCE(void f(int m, int n, int k, const _Float16 a[m][k], const __bf16 b[k][n], _Float16 c[m][n]) {
    I: for (int i = 0; i < m; i++)
      J: for (int j = 0; j < n; j++) {
        float s = 0;
        for (int p = 0; p < k; p++) s += (float)a[i][p] * b[p][j];
        c[i][j] = s > 0 ? (_Float16)s : a[i][0];
      }
  });
  CHECK(product, "vectorize(J)\nparallelize(I)");
  CHECK(product, "copy = cache(I, b)\nvar_widen(copy)\nvectorize(J)", .shows = "float b_c[");
  CHECK(product, "auto_schedule(sizes=\"m=512 n=512 k=512\")", .shows = "float b_c[");
  const char *sums = SOURCE(void f(int m, int n, const _Float16 x[m][n], _Float16 y[n], __bf16 top[1]) {
    I: for (int i = 0; i < m; i++)
      J: for (int j = 0; j < n; j++) {
        y[j] += x[i][j];
        top[0] = fmaxf(top[0], x[i][j]);
      }
  });
  CHECK(sums, "vectorize(J)");
  CHECK_REFUSED(FT_ILLEGAL, "y[", sums, "parallelize(I)");
}

Test(halves, an_outside_function_takes_none) {
  ft_context *ctx = ft_context_new();
  cr_expect_null(ft_parse(ctx, "float g(_Float16); float f(float x) { return g(x); }", NULL));
  cr_expect(strstr(ft_error_message(ctx), "16-bit float"), "%s", ft_error_message(ctx));
  ft_context_free(ctx);
}
