// The traffic model, against counts made by hand. A named CPU has fixed cache sizes.
#include "harness/check.h"

#include <math.h>

static ft_context *ctx;
static const ft_target *target;

static void start(void) {
  ctx = ft_context_new();
  target = ft_target_named(ctx, "x86_64", "x86-64-v3");
}

static void finish(void) {
  ft_context_free(ctx);
}

TestSuite(traffic, .init = start, .fini = finish);

static const ft_traffic *const *traffic_of(const char *source, const char *script, int64_t n) {
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_apply_script(s, script, NULL);
  ft_dataflow *flow = ft_dataflow_new(ft_schedule_program(s), NULL);
  const ft_traffic *const *loops = ft_dataflow_traffic(flow, (ft_value[8]){{.i = n}}, target);
  cr_assert(loops, "%s", ft_error_message(ctx));
  return loops;
}

#define NEAR(value, expected, share)                                                               \
  cr_assert(fabs((value) / (expected) - 1) <= (share), #value " is %g", value)

static const char product[] =
    SOURCE(void product(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
      Li: for (int i = 0; i < n; i++)
        Lk: for (int k = 0; k < n; k++)
          Lj: for (int j = 0; j < n; j++)
            c[i][j] += a[i][k] * b[k][j];
    });

Test(traffic, a_product_streams_one_matrix_for_each_row) {
  const double n = 1000;
  const ft_traffic *const *loops = traffic_of(product, "", 1000);
  cr_assert(loops[3] && !loops[4] && loops[3]->depth == 3 && !loops[0]->is_rough);
  cr_assert_eq(loops[0]->float_ops, 2 * n * n * n);
  cr_assert_eq(loops[0]->accessed_bytes, 16 * n * n * n);
  cr_assert_eq(loops[0]->footprint_bytes, 12 * n * n);
  cr_assert_eq(loops[3]->entries, n * n);
  cr_assert_eq(loops[3]->footprint_bytes, 8 * n + 4);
  NEAR(loops[0]->moved_bytes[0], 4 * n * n * n, 0.01);
  cr_assert_eq(loops[0]->moved_bytes[2], 16 * n * n);
  cr_assert_str_eq(loops[2]->reads[1]->text, "b[0:n, 0:n]");
}

Test(traffic, tiles_and_caches_cut_it) {
  const double n = 1000;
  const ft_traffic *whole = traffic_of(product,
                                       "io, ii = split(Li, 48)\nko, ki = split(Lk, 48)\n"
                                       "jo, ji = split(Lj, 48)\nreorder(io, jo, ko, ii, ki, ji)\n"
                                       "cache(ii, b)\nparallelize(io)",
                                       1000)[0];
  NEAR(whole->float_ops, 2 * n * n * n, 1e-9);
  cr_assert(whole->is_threaded);
  cr_assert(whole->moved_bytes[0] > 8 * n * n * n / 48 && whole->moved_bytes[0] < n * n * n);
}

Test(traffic, a_column_moves_whole_lines) {
  const ft_traffic *whole = traffic_of(SOURCE(void column(int n, const double a[n][n], double y[n]) {
                                         for (int i = 0; i < n; i++)
                                           y[i] = a[i][0];
                                       }),
                                       "", 512)[0];
  cr_assert_eq(whole->footprint_bytes, 512 * 16);
  cr_assert_eq(whole->moved_bytes[0], 512 * (64 + 16));
}

Test(traffic, follows_triangles_and_early_returns) {
  const char *source = SOURCE(void lower(int n, double a[n][n]) {
    if (n < 10)
      return;
    for (int i = 0; i < n; i++)
      for (int j = 0; j < i; j++)
        a[i][j] *= 2;
  });
  NEAR(traffic_of(source, "", 1000)[0]->double_ops, 999 * 500.0, 0.001);
  cr_assert_eq(traffic_of(source, "", 9)[0]->accessed_bytes, 0);
}

Test(traffic, says_what_depends_on_data) {
  const char *source = SOURCE(void rows(int n, const int ptr[n + 1], const float *x, float y[n]) {
    for (int i = 0; i < n; i++)
      for (int p = ptr[i]; p < ptr[i + 1]; p++)
        y[i] += x[p];
  });
  const ft_traffic *whole = traffic_of(source, "", 100)[0];
  cr_assert(whole->is_rough && whole->float_ops == 24 * 100 && isfinite(whole->moved_bytes[0]));
  cr_assert_null(
      ft_dataflow_traffic(ft_dataflow_new(ft_parse(ctx, source, NULL), NULL), NULL, NULL));
  cr_assert_eq(ft_error_status(ctx), FT_INVALID);
}

Test(traffic, a_row_and_a_column_of_one_array_are_no_square) {
  const ft_traffic *const *loops = traffic_of(SOURCE(void update(int n, double a[n][n]) {
    for (int i = 1; i < n; i++)
      for (int j = 1; j < n; j++)
        a[i][j] -= a[i][0] * a[0][j];
  }), "", 1000);
  cr_assert_eq(loops[2]->footprint_bytes, 8 * (1000 + 999));
  NEAR(loops[0]->moved_bytes[0], 16e6, 0.01);
}

Test(traffic, sparse_rows_share_their_arrays) {
  const ft_traffic *whole = traffic_of(SOURCE(void rows(int n, const int ptr[n + 1], const int column[32 * n],
                                                        const float x[n], float y[n]) {
    for (int i = 0; i < n; i++)
      for (int p = ptr[i]; p < ptr[i + 1]; p++)
        y[i] += x[column[p]];
  }), "", 100000)[0];
  cr_assert(whole->is_rough && whole->float_ops == 3.2e6);
  NEAR(whole->moved_bytes[2], 1e5 * 4 * (32 + 3), 0.01); // the loads in bounds are left out
  // x does not fit in the second cache, so many of its scattered reads bring a line each.
  cr_assert(whole->moved_bytes[1] > 3.2e6 * 16 && whole->moved_bytes[1] < 3.2e6 * 64);
}

Test(traffic, a_row_that_data_picks_is_dense) {
  const ft_traffic *const *loops = traffic_of(SOURCE(void pick(int n, const int at[n], const float table[n][n], float y[n][n]) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        y[i][j] = table[at[i] + 1][j];
  }), "", 4096);
  NEAR(loops[0]->moved_bytes[0], 3 * 4 * 4096 * 4096.0, 0.01);
}

Test(traffic, sees_the_rows_of_a_flat_array) {
  const ft_traffic *const *loops = traffic_of(SOURCE(void fill(int n, int lda, float *a) {
                                                for (int i = 0; i < n; i++)
                                                  for (int j = 0; j < n; j++)
                                                    a[i * lda + j] = 1;
                                              }),
                                              "", 100);
  cr_assert(loops[1]->is_map && !loops[3]);
  cr_assert_eq(loops[0]->accessed_bytes, 4 * 100 * 100);
}
