// Loops that no step has touched go through LLVM's -O3, within the kernel's floating-point rules.
#include "harness/check.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static ft_context *ctx;

static void start(void) {
  ctx = ft_context_new();
}

static void stop(void) {
  ft_context_free(ctx);
}

TestSuite(plain_loops, .init = start, .fini = stop);

static const char *ir_of(const char *source, ft_options options) {
  options.triple = "x86_64";
  options.cpu = options.cpu ? options.cpu : "x86-64-v3";
  ft_output *output = ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_LLVM, &options);
  cr_assert(output, "%s", ft_error_message(ctx));
  return output->data;
}

static const char scale[] = SOURCE(void scale(int n, const float *x, float *y) {
  for (int i = 0; i < n; i++)
    y[i] = 3 * x[i];
});

Test(plain_loops, get_vectors) {
  cr_expect(strstr(ir_of(scale, (ft_options){0}), "fmul <8 x float>"));
  cr_expect(!strstr(ir_of(scale, (ft_options){.effort = FT_EFFORT_LOW}), "fmul <"));
  // Two lanes are the schedule's, and eight the fallback's.
  const char *both = ir_of(scale, (ft_options){.script = "vectorize(@i, 2)"});
  cr_expect(strstr(both, "fmul <2 x float>") && strstr(both, "fmul <8 x float>"));
  CHECK(scale, .sizes = "n=1000");
}

Test(plain_loops, get_vectors_beside_a_scheduled_loop) {
  const char *source = SOURCE(void f(int n, float x[restrict n], int y[restrict n]) {
    for (int i = 0; i < n; i++)
      x[i] *= 3;
    for (int j = 0; j < n; j++)
      y[j] ^= 5;
  });
  const char *ir = ir_of(source, (ft_options){.script = "vectorize(@i, 2)"});
  const char *body = strstr(ir, "@f.body("), *end = strstr(body, "\n}");
  size_t size = (size_t)(end - body);
  cr_expect(memmem(body, size, "xor <8 x i32>", strlen("xor <8 x i32>")));
  cr_expect(memmem(body, size, "fmul <2 x", strlen("fmul <2 x")));
  cr_expect(!memmem(body, size, "fmul <8 x", strlen("fmul <8 x")));
  CHECK(source, "vectorize(@i, 2)", "n=1000");
}

Test(plain_loops, reorder_only_sums) {
  const char *sum = SOURCE(float f(int n, const float x[n], const float y[n]) {
    float s = 0;
    for (int i = 0; i < n; i++)
      s += x[i] * y[i];
    return s;
  });
  const char *product = SOURCE(float f(int n, const float x[n]) {
    float p = 1;
    for (int i = 0; i < n; i++)
      p *= x[i];
    return p;
  });
  const char *running = SOURCE(void f(int n, const float x[n], float y[n]) {
    float s = 0;
    for (int i = 0; i < n; i++)
      y[i] = s += x[i];
  });
  cr_expect(strstr(ir_of(sum, (ft_options){0}), "fadd reassoc <8 x float>"));
  cr_expect(!strstr(ir_of(sum, (ft_options){0}), "fmul reassoc"));
  cr_expect(!strstr(ir_of(sum, (ft_options){.fp = FT_FP_NO_REASSOCIATE}), "reassoc"));
  cr_expect(!strstr(ir_of(product, (ft_options){0}), "reassoc"));
  cr_expect(!strstr(ir_of(running, (ft_options){0}), "reassoc"));
  CHECK(sum, .sizes = "n=1000");
}

Test(plain_loops, use_reciprocals_only_on_request) {
  const char *source = SOURCE(void f(int n, float d, float x[restrict n], float y[restrict n]) {
    for (int i = 0; i < n; i++)
      x[i] = x[i] / d + y[i] / 3;
  });
  const char *product = "fmul <8 x float>", *quotient = "fdiv <8 x float>";
  for (int i = 0; i < 2; i++) {
    ft_options options = {.script = i ? "vectorize(@i, 8)" : NULL, .fp = FT_FP_NO_FMA};
    cr_expect(!strstr(ir_of(source, options), product));
    options.fp |= FT_FP_RECIPROCALS;
    cr_expect(strstr(ir_of(source, options), product));
    cr_expect(i || !strstr(ir_of(source, options), quotient));
    options.fp |= FT_FP_STRICT;
    cr_expect(!strstr(ir_of(source, options), product));
  }
  CHECK(SOURCE(void f(int m, int n, double x[m][n]) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) x[i][j] = x[i][j] / (1 << i % 4) + 8 / (double)(1 << j % 3);
  }), "vectorize(@j)", .fp = FT_FP_RECIPROCALS);
}

Test(plain_loops, reorder_sums_in_a_small_array) {
  const char *source = SOURCE(void f(int n, const float x[n][2], float y[2]) {
    float sums[2] = {0};
    for (int i = 0; i < n; i++)
      for (int c = 0; c < 2; c++)
        sums[c] += x[i][c];
    y[0] = sums[0], y[1] = sums[1];
  });
  cr_expect(strstr(ir_of(source, (ft_options){0}), "fadd reassoc <8 x float>"));
  CHECK(source, .sizes = "n=1000");
}

Test(plain_loops, get_vectors_with_a_step_and_a_second_counter) {
  const char *source = SOURCE(void f(int n, const int x[restrict n], int y[restrict n]) {
    int j = 0;
    for (int i = 0; i + 1 < n; i += 2)
      y[j++] = x[i] ^ x[i + 1];
  });
  cr_expect(strstr(ir_of(source, (ft_options){0}), "xor <8 x i32>"));
  CHECK(source, .sizes = "n=1000; n=1001");
}

Test(plain_loops, divide_by_zero_only_where_the_source_does) {
  CHECK(SOURCE(void f(int n, int k, int d, int y[n]) {
    for (int i = 0; i < n; i++) {
      if (i >= d) continue;
      y[i] += k / d;
    }
  }), .sizes = "n=9 k=7 d=0; n=9 k=7 d=3");
}

Test(plain_loops, know_that_a_float_changes_no_integer) {
  const char *source = SOURCE(struct row { int length; };
  void f(const struct row *row, float *x) {
    for (int i = 0; i < row->length; i++)
      x[i] *= 3;
  });
  cr_expect(strstr(ir_of(source, (ft_options){0}), "!tbaa"));
  cr_expect(strstr(ir_of(source, (ft_options){0}), "fmul <8 x float>"));
  ft_source_options loose = {.arguments = (const char *const[]){"-fno-strict-aliasing", NULL}};
  ft_output *ir = ft_emit(ft_parse(ctx, source, &loose), FT_EMIT_LLVM, NULL);
  cr_expect(ir && !strstr(ir->data, "!tbaa"));
}

// LLVM's vectorizer would divide only if the first lane met the condition.
Test(plain_loops, keep_a_row_of_bytes_that_the_source_keeps) {
  const char *held = SOURCE(void f(int m, int n, unsigned char **rows) {
    for (int i = 0; i < m; i++) { unsigned char *row = rows[i]; for (int j = 0; j < n; j++) row[j] ^= 5; }
  });
  cr_expect(strstr(ir_of(held, (ft_options){0}), "xor <32 x i8>"));
  // Here a store may change the table, and the next access must see that.
  const char *looked_up = SOURCE(void f(int m, int n, unsigned char **rows) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) rows[i][j] ^= 5;
  });
  cr_expect(!strstr(ir_of(looked_up, (ft_options){0}), "alias.scope"));
}

Test(plain_loops, divide_under_a_condition) {
  CHECK(SOURCE(void f(int n, const int d[restrict 1], const int x[restrict n], int y[restrict n]) {
    for (int i = 0; i < n; i++)
      if (i % 4 == 3 && x[i]) y[i] = x[(n - 1) / (d[0] * d[0] + 1)];
  }), .sizes = "n=200");
}

// -O3 as it comes would vectorize this.
Test(plain_loops, keep_a_dependence_between_two_branches) {
  CHECK(SOURCE(void f(int n, float a[restrict n], const float b[restrict n], float c[restrict n],
                      const float d[restrict n], const float e[restrict n]) {
    for (int i = 0; i < n - 1; i++)
      if (!(b[i] < 0)) a[i] = c[i] + d[i] * e[i];
      else c[i + 1] = a[i] + d[i] * d[i];
  }), .sizes = "n=200");
}

Test(plain_loops, a_search_for_the_best_keeps_its_branch) {
  const char *source = SOURCE(int f(int n, const float x[n], const float y[n]) {
    float top = 0, bottom = 1;
    int best = -1;
    for (int i = 0; i < n; i++)
      if (bottom * x[i] > y[i] * top) { top = x[i]; bottom = y[i]; best = i; }
    return best;
  });
  CHECK(source, .sizes = "n=200");
  cr_expect(strstr(ir_of(source, (ft_options){0}), "branch_weights"));
}

Test(plain_loops, put_no_records_on_lanes_only_to_store_them_apart) {
  const char *source = SOURCE(void f(int n, float p[n][6]) {
    for (int i = 0; i < n; i++) { p[i][0] += p[i][3]; p[i][1] += p[i][4]; p[i][2] += p[i][5]; }
  });
  CHECK(source, .sizes = "n=200");
  cr_expect(!strstr(ir_of(source, (ft_options){.cpu = "znver4"}), "<8 x float>"));
}

Test(plain_loops, get_no_gathers_where_those_are_slow) {
  const char *source = SOURCE(void f(int n, const int at[n], const float *restrict x, float y[restrict n]) {
    for (int i = 0; i < n; i++) y[i] = x[at[i]] * 3;
  });
  cr_expect(strstr(ir_of(source, (ft_options){.cpu = "skylake-avx512"}), "masked.gather"));
  cr_expect(!strstr(ir_of(source, (ft_options){.cpu = "znver4"}), "masked.gather"));
}

Test(plain_loops, add_the_carried_term_of_a_recurrence_last) {
  const char *source = SOURCE(void f(int n, const float x[restrict n], float y[restrict n]) {
    for (int i = 2; i < n; i++)
      y[i] = x[i] - y[i - 1] + x[i - 1] - x[i - 2];
  });
  CHECK(source, .sizes = "n=200");
  float x[] = {1e8F, 0, 1e8F}, y[] = {0, 1, 0};
  for (unsigned fp = 0; fp <= FT_FP_NO_REASSOCIATE; fp += FT_FP_NO_REASSOCIATE) {
    ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.fp = fp});
    cr_assert_eq(ft_kernel_call(kernel, (ft_value[]){{.i = 3}, {.p = x}, {.p = y}}, NULL), FT_OK);
    cr_expect_eq(y[2], fp ? 0 : -1);
  }
}

Test(plain_loops, do_not_make_a_kernel_call_itself) {
  const char *source = "void clear(int n, int x[n]) { for (int i = 0; i < n; i++) x[i] = 0; }";
  cr_expect(strstr(ir_of(source, (ft_options){0}), "llvm.memset"));
  const char *named = "void memset(int n, int x[n]) { for (int i = 0; i < n; i++) x[i] = 0; }";
  cr_expect(!strstr(ir_of(named, (ft_options){0}), "llvm.memset"));
}

static _Atomic(const char *) caller;

static int twice(int x) {
  caller = __builtin_return_address(0);
  return 2 * x;
}

static void *call_overlapped(void *kernel) {
  int x[41] = {1};
  ft_outcome outcome;
  fesetround(FE_UPWARD);
  ft_status status =
      ft_kernel_call(kernel, (ft_value[]){{.i = 20}, {.p = x}, {.p = x + 1}}, &outcome);
  bool is_right = status == FT_OK && outcome.used_fallback && x[20] == 1 << 20 && !x[21];
  return is_right && fegetround() == FE_UPWARD ? kernel : NULL;
}

Test(plain_loops, are_optimized_when_a_fallback_first_runs) {
  enum { THREADS = 4, SMALL_STACK = 256 << 10 };
  ft_register_function(ctx, "twice", (void (*)(void))twice, true);
  const char *source = SOURCE(int twice(int x); void f(int n, const int *x, int *y) {
    for (int i = 0; i < n; i++)
      y[i] = twice(x[i]);
  });
  ft_kernel *kernel =
      ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = "vectorize(@i)"});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, SMALL_STACK);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    cr_assert(!pthread_create(&threads[i], &attributes, call_overlapped, kernel));
  for (int i = 0; i < THREADS; i++) {
    void *passed;
    pthread_join(threads[i], &passed);
    cr_expect(passed);
  }
  pthread_attr_destroy(&attributes);

  // Each object's code has pages of its own, and this kernel's takes less than one.
  uintptr_t entry = (uintptr_t)ft_kernel_entry(kernel);
  cr_expect((uintptr_t)caller / 4096 != entry / 4096, "the quickly compiled loops ran");
}
