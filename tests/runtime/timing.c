// Counts of work, and what timing does besides reading the clock.
#include "calls.h"
#include "support/list.h"

static const char product[] =
    "void f(long m, long n, long k, const float a[m][k], const float b[k][n], float c[m][n]) {"
    "  I: for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) { float s = 0;"
    "    for (long p = 0; p < k; p++) s += a[i][p] * b[p][j];"
    "    c[i][j] = s; } }";

static void generate(Subject s, const char *sizes) {
  set_sizes(s, sizes);
  EXPECT_OK(s, ft_call_generate(s.call, NULL));
}

Test(timing, work_is_counted_exactly) {
  static const struct {
    const char *source, *sizes;
    ft_work work;
  } cases[] = {
      {product, "m=3 n=5 k=7", {2 * 105, 0, 4 * (21 + 35), 4 * 15}},
      {product, "m=0 n=5 k=7", {0}},
      {"void f(int n, double a[n][n]) {"
       "  for (int i = 0; i < n; i++) for (int j = i; j >= 0; j -= 1) a[i][j] *= 2; }",
       "n=10",
       {55, 0, 8 * 55, 8 * 55}},
      {"void f(int n, int y[n]) {"
       "  for (int i = 0; i < n; i++) { if (i % 4) continue; y[i] = 3 * i + 1; } }",
       "n=10",
       {0, 6, 0, 4 * 3}},
      {"float f(int n) { float x = 1; while (x < n) x = fmaf(x, x, 1); return x; }",
       "n=100",
       {2 * 4}},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    SUBJECT s = subject_new(cases[i].source, NULL);
    generate(s, cases[i].sizes);
    ft_work work;
    EXPECT_OK(s, ft_call_count(s.call, &work));
    cr_expect_arr_eq(&work, &cases[i].work, sizeof work, "case %d: %g %g %g %g", i, work.float_ops,
                     work.integer_ops, work.bytes_read, work.bytes_written);
  }
}

Test(timing, every_call_starts_from_the_same_inputs) {
  SUBJECT s = subject_new("void f(int x[1]) { ft_assert(x[0] == 5); x[0]++; }", NULL);
  int x = 5;
  DLTensor tensor = ft_tensor_view(FT_I32, &x, 1, (int64_t[]){1});
  ft_call_set(s.call, "x", ft_arg_tensor(&tensor));
  ft_kernel *kernels[] = {s.kernel, s.kernel};
  ft_timing timings[2];
  EXPECT_OK(s, ft_call_time(s.call, kernels, 2, &(ft_timing_options){0.01}, timings));
  cr_expect_eq(x, 5);
  for (const ft_timing *t = timings; t < timings + 2; t++)
    cr_expect(t->samples >= 3 && 0 < t->fastest && t->fastest <= t->median &&
              t->median <= t->slowest);
  x = 4;
  EXPECT_FAILS(s, ft_call_time(s.call, kernels, 1, NULL, timings), FT_ASSERTION, "assertion");
}

Test(timing, loops_are_listed_under_their_schedule) {
  SUBJECT s = subject_new(product, "outer, inner = split(I, 32)");
  generate(s, "m=128 n=64 k=64");
  ft_loop_time loops[8];
  cr_assert_geq(ft_call_profile(s.call, s.kernel, NULL, loops, COUNT_OF(loops)), 2, "%s",
                message_of(s));
  ft_program *scheduled = ft_kernel_program(s.kernel);
  cr_expect_eq(loops[0].id, ft_match_id(ft_program_find(scheduled, "outer")));
  cr_expect_eq(loops[1].id, ft_match_id(ft_program_find(scheduled, "inner")));
  cr_expect(loops[0].entries == 1 && loops[1].entries == 4 && loops[1].depth == 1);
  cr_expect(0 < loops[1].share && loops[1].share <= loops[0].share && loops[0].share <= 1);
}
