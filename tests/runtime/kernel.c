// Compiling and calling: the macros, both entries, failures, overlap, and the options.
#include "harness/check.h"
#include "support/text.h"

#include <signal.h>
#include <string.h>

FT_KERNEL(add,
  void add(int64_t n, const int a[n], const int b[n], int y[n]) {
    Li: for (int64_t i = 0; i < n; i++)
      y[i] = a[i] + b[i];
  });

FT_KERNEL(pick,
  float pick(int n, const float x[n], int at) {
    ft_assert(n > 0);
    return x[at];
  });

static void threads_only(ft_schedule *s, void *user) {
  (void)user;
  ft_parallelize(s, "Li", FT_OPENMP);
}

static void split_then_threads(ft_schedule *s, void *factor) {
  ft_parallelize(s, ft_split(s, "Li", *(int *)factor).outer, FT_OPENMP);
}

static void collect(void *text, const char *more) {
  text_add(text, more);
}

static void assert_error(ft_context *ctx, const void *result, ft_status status, const char *words) {
  cr_assert_null(result);
  cr_assert_eq(ft_error_status(ctx), status, "%s", ft_error_message(ctx));
  cr_assert(strstr(ft_error_message(ctx), words), "no `%s` in: %s", words, ft_error_message(ctx));
  ft_error_clear(ctx);
}

Test(kernel, vector_additions) {
  ft_context *ctx = ft_context_new();
  int factor = 32, y[1024], counting[1024];
  ft_kernel *k = FT_OPTIMIZE(ctx, add, .schedule = threads_only);
  cr_assert(k, "%s", ft_error_message(ctx));
  FT_ENTRY(k, add)(4, (int[]){1, 2, 3, 4}, (int[]){2, 3, 4, 5}, y);
  cr_assert_arr_eq(y, ((int[]){3, 5, 7, 9}), 4 * sizeof(int));
  cr_assert(strstr(ft_kernel_log(k), "parallelize(Li"), "%s", ft_kernel_log(k));

  ft_kernel *kernels[] = {FT_OPTIMIZE(ctx, add, .schedule = split_then_threads, .user = &factor),
                          FT_OPTIMIZE(ctx, add)};
  for (int which = 0; which < 2; which++) {
    for (int i = 0; i < 1024; i++)
      counting[i] = i, y[i] = -1;
    FT_ENTRY(kernels[which], add)(1024, counting, counting, y);
    for (int i = 0; i < 1024; i++)
      cr_assert_eq(y[i], 2 * i);
  }
  cr_assert_str_empty(ft_kernel_log(kernels[1]));
  ft_context_free(ctx);
}

Test(kernel, overlapping_arguments) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k =
      FT_OPTIMIZE(ctx, add, .script = "o, i = split(Li, 32)\nparallelize(o)\nvectorize(i)");
  cr_assert(k, "%s", ft_error_message(ctx));
  enum { N = 100 };
  const struct {
    int shift;
    bool falls_back;
  } cases[] = {{0, false}, {1, true}, {-1, true}, {N - 1, true}, {N, false}, {-N, false}};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    int expected[3 * N], inner[3 * N], typed[3 * N], at = N + cases[c].shift;
    for (int i = 0; i < 3 * N; i++)
      expected[i] = inner[i] = typed[i] = i % 7;
    int ones[N];
    for (int i = 0; i < N; i++)
      ones[i] = 1;
    add(N, expected + N, ones, expected + at);
    FT_ENTRY(k, add)(N, typed + N, ones, typed + at);
    ft_outcome outcome;
    ft_value args[] = {{.i = N}, {.p = inner + N}, {.p = ones}, {.p = inner + at}};
    cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
    cr_assert_eq(outcome.used_fallback, cases[c].falls_back, "shifted by %d", cases[c].shift);
    cr_assert_arr_eq(inner, expected, sizeof expected);
    cr_assert_arr_eq(typed, expected, sizeof expected);
  }
  ft_context_free(ctx);
}

static void note_error(void *seen, ft_status status, const ft_outcome *outcome) {
  cr_assert(outcome->reason && strstr(outcome->place.file, "kernel.c"));
  *(ft_status *)seen = status;
}

Test(kernel, failed_calls) {
  ft_context *ctx = ft_context_new();
  ft_status seen = FT_OK;
  ft_kernel *k =
      FT_OPTIMIZE(ctx, pick, .on_error = note_error, .user = &seen, .check_bounds = true);
  cr_assert(k, "%s", ft_error_message(ctx));
  float x[] = {5, 6, 7};
  cr_assert(FT_ENTRY(k, pick)(3, x, 2) == 7 && seen == FT_OK);
  cr_assert(FT_ENTRY(k, pick)(0, x, 0) == 0 && seen == FT_ASSERTION);
  cr_assert(FT_ENTRY(k, pick)(3, x, 3) == 0 && seen == FT_OUT_OF_BOUNDS);

  seen = FT_OK;
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{.i = 3}, {.p = x}, {.i = -1}}, &outcome),
               FT_OUT_OF_BOUNDS);
  cr_assert(outcome.place.line > 0 && outcome.reason && seen == FT_OK);
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{.i = 3}, {.p = x}, {.i = 1}}, &outcome), FT_OK);
  cr_assert_eq(outcome.result.f, 6);
  cr_assert_eq(ft_kernel_call(k, NULL, &outcome), FT_INVALID);
  cr_assert_eq(ft_kernel_call(NULL, NULL, NULL), FT_INVALID);
  cr_assert_eq(ft_error_status(ctx), FT_OK);
  ft_context_free(ctx);
}

Test(kernel, aborts_without_a_handler, .signal = SIGABRT) {
  FT_ENTRY(FT_OPTIMIZE(ft_context_new(), pick), pick)(0, (float[]){1}, 0);
}

Test(kernel, refusals) {
  ft_context *ctx = ft_context_new();
  int factor = 0;
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .schedule = split_then_threads, .user = &factor),
               FT_INVALID, "factor");
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .script = "\nunroll(Lx)", .script_name = "my.sched"),
               FT_INVALID, "my.sched:2");
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .cpu = "pentium"), FT_INVALID, "unknown CPU");
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .fp = 64), FT_INVALID, "FT_FP");
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .effort = 9), FT_INVALID, "effort");
  const char *foreign = ft_target_host(ctx)->arch == FT_ARCH_X86_64 ? "aarch64" : "x86_64";
  assert_error(ctx, FT_OPTIMIZE(ctx, add, .triple = foreign), FT_UNSUPPORTED, "only be emitted");
  assert_error(ctx, ft_compile(ft_parse(ctx, "void f(", NULL), NULL), FT_INVALID, "expected");
  assert_error(ctx, ft_optimize(ctx, NULL, NULL), FT_INVALID, "null");
  cr_assert_null(FT_OPTIMIZE(NULL, add));

  ft_schedule *s = ft_schedule_new(ft_parse_source(ctx, FT_SOURCE(add)),
                                   &(ft_schedule_options){.fp = FT_FP_NO_FMA});
  ft_split(s, "Li", 4);
  ft_program *scheduled = ft_schedule_program(s);
  assert_error(ctx, ft_compile(scheduled, &(ft_options){.fp = FT_FP_STRICT}), FT_INVALID, "looser");
  cr_assert_eq(ft_kernel_fp(ft_compile(scheduled, NULL)), FT_FP_NO_FMA);
  ft_context_free(ctx);
}

static int8_t negate(int8_t x) {
  return (int8_t)-x;
}

static int8_t same(int8_t x) {
  return x;
}

Test(kernel, outside_functions) {
  ft_context *ctx = ft_context_new();
  const char *source = "signed char change(signed char); int f(int x) { return change(x) + 1; }";
  assert_error(ctx, ft_compile(ft_parse(ctx, source, NULL), NULL), FT_UNSUPPORTED, "'change'");
  ft_register_function(ctx, "change", (void (*)(void))negate, true);
  ft_kernel *first = ft_compile(ft_parse(ctx, source, NULL), NULL);
  ft_register_function(ctx, "change", (void (*)(void))same, true);
  ft_kernel *second = ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.specialize = "x"});
  cr_assert(first && second, "%s", ft_error_message(ctx));
  cr_assert_eq(((int (*)(int))ft_kernel_entry(first))(261), -4);
  cr_assert_eq(((int (*)(int))ft_kernel_entry(second))(261), 6);
  ft_context_free(ctx);
}

Test(kernel, verbose_output_and_pragmas) {
  ft_context *ctx = ft_context_new();
  Text printed = {arena_new(ctx)}, warned = {printed.arena};
  ft_context_on_verbose(ctx, collect, &printed);
  ft_context_on_warning(ctx, collect, &warned);
  cr_assert(FT_OPTIMIZE(ctx, add, .script = "split(Li, 4)") && !printed.length);
  cr_assert(FT_OPTIMIZE(ctx, add, .script = "split(Li, 4)", .verbose = 1));
  cr_assert(strstr(printed.at, "void add(") && strstr(printed.at, "define "), "%s", printed.at);
  size_t at_level_1 = printed.length;
  cr_assert(FT_OPTIMIZE(ctx, add, .script = "split(Li, 4)", .verbose = 2));
  cr_assert_gt(printed.length, 2 * at_level_1);

  const char *source =
      "void f(int n, float x[n]) {\n"
      "#pragma omp parallel for\n  Free: for (int i = 0; i < n; i++) x[i] *= 2;\n"
      "#pragma omp parallel for\n  for (int i = 1; i < n; i++) x[i] += x[i - 1];\n}";
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.file = "f.c"});
  ft_kernel *k = ft_compile(program, NULL);
  cr_assert(k && ft_error_status(ctx) == FT_OK, "%s", ft_error_message(ctx));
  cr_assert_str_eq(ft_kernel_log(k), "parallelize(Free)\n");
  cr_assert(warned.at && strstr(warned.at, "f.c:5") && strstr(warned.at, "illegal"), "%s",
            warned.at);
  cr_assert_str_empty(ft_kernel_log(ft_compile(program, &(ft_options){.script = ""})));
  ft_context_free(ctx);
}

Test(kernel, outlives_its_program_and_loads_elsewhere) {
  ft_context *ctx = ft_context_new(), *other = ft_context_new();
  ft_program *program = ft_parse_source(ctx, FT_SOURCE(pick));
  ft_kernel *k = ft_compile(program, NULL);
  ft_program_free(program);
  cr_assert_str_eq(ft_program_name(ft_kernel_program(k)), "pick");
  size_t size;
  const void *image = ft_kernel_image(k, &size);
  char *bytes = arena_copy(arena_new(other), image, size, 1);
  ft_context_free(ctx);

  program = ft_parse_source(other, FT_SOURCE(pick));
  k = ft_kernel_load(program, bytes, size, NULL);
  cr_assert(k, "%s", ft_error_message(other));
  cr_assert_eq(FT_ENTRY(k, pick)(2, (float[]){3, 4}, 1), 4);
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{0}, {0}, {0}}, &outcome), FT_ASSERTION);
  cr_assert(strstr(outcome.place.file, "kernel.c"));
  assert_error(other, ft_kernel_load(ft_parse_source(other, FT_SOURCE(add)), bytes, size, NULL),
               FT_INVALID, "another kernel");
  for (size_t at = 0; at < size; at += 37) {
    assert_error(other, ft_kernel_load(program, bytes, at, NULL), FT_INVALID, "cannot load");
    bytes[at] ^= 4;
    assert_error(other, ft_kernel_load(program, bytes, size, NULL), FT_INVALID, "cannot load");
    bytes[at] ^= 4;
  }
  ft_context_free(other);
}
