// The entry reads memory before the kernel runs, and the kernel may overwrite what it has read.
#include "kernels.h"
#include "support/text.h"

enum { N = 8, FAR = 1 << 30 };

// Each clears `y` and then reads it as `p`, whose first values lead far outside every array.
static const char *const bodies[] = {
    // The range of `y` needs a scan, for a bound or for a subscript.
    "for (int k = 0; k < 2; k++) for (int i = 0; i < n + r[k]; i++) y[i] = 0;"
    "L: for (int i = 0; i < n; i++) z[i] = x[q[p[i]]];",
    "for (int i = 0; i < n; i++) y[i ^ 1] = 0;"
    "L: for (int i = 0; i < n; i++) z[i] = x[q[p[i]]];",
    // That of `p` does.
    "for (int i = 0; i < n; i++) y[i] = 0;"
    "L: for (int i = 0; i < n; i++) z[i] = x[q[p[r[i]]]];",
    // No range needs one, but a formula follows `p` through a subscript, a condition or a divisor.
    "for (int i = 0; i < n; i++) y[i] = 0;"
    "L: for (int i = 0; i < n; i++) z[i] = x[i + q[p[0]]];",
    "y[0] = 0; if (p[0]) for (int i = 0; i < q[1 << 30]; i++) z[i] = 0;"
    "L: for (int i = 0; i < n; i++) z[i] = x[i];",
    "y[0] = 0; L: for (int i = 0; i < n; i++) z[i] = x[i + n / ((1 << 30) - p[0])];",
    "y[0] = 0; L: for (int i = 0; i < n; i++) z[i] = x[n / ((1 << 30) - p[0] + i)];",
};

Test(stale, values_are_followed_only_once_they_are_known_to_stay) {
  for (int k = 0; k < COUNT_OF(bodies); k++) {
    ft_context *ctx = ft_context_new();
    const char *source = format(arena_new(ctx),
                                "void f(int n, int *y, const int *p, const int *q, const int *r, "
                                "const int *x, int *z) { %s }",
                                bodies[k]);
    ft_kernel *kernel = compiled(ctx, source, (ft_options){.script = "reverse(L)"});
    int y[N], q[N] = {0}, cells[3 * N + 1], *x = cells + N, z[N] = {0};
    for (int i = 0; i < N; i++)
      y[i] = FAR, x[i] = 7;
    cr_expect(
        falls_back(kernel, ARGS({N}, {.p = y}, {.p = y}, {.p = q}, {.p = q}, {.p = x}, {.p = z})),
        "%s", source);
    cr_expect(z[0] == 7 && z[N - 1] == 7, "%s", source);
    cr_expect_not(
        falls_back(kernel, ARGS({N}, {.p = y}, {.p = q}, {.p = q}, {.p = q}, {.p = x}, {.p = z})),
        "%s", source);
    ft_context_free(ctx);
  }
}

Test(stale, a_table_is_listed_only_once_its_length_is_known_to_stay) {
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = compiled(ctx, SOURCE(void f(int *y, const int *p, int **rows, int *z) {
    y[0] = 1;
    for (int i = 0; i < p[0]; i++)
      L: for (int j = 0; j < 2; j++) z[j] += rows[i][j];
  }), (ft_options){.script = "reverse(L)"});
  int length = 1 << 24, one = 1, row[] = {3, 4}, *rows[] = {row}, z[2] = {0};
  cr_expect(falls_back(kernel, ARGS({.p = &length}, {.p = &length}, {.p = rows}, {.p = z})));
  cr_expect_not(falls_back(kernel, ARGS({.p = &length}, {.p = &one}, {.p = rows}, {.p = z})));
  cr_expect(z[0] == 6 && z[1] == 8);
  ft_context_free(ctx);
}

static void expect_status(const char *source, ft_status expected) {
  ft_context *ctx = ft_context_new();
  ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = "reverse(L)"});
  cr_expect_eq(ft_error_status(ctx), expected, "%s\n%s", source, ft_error_message(ctx));
  ft_context_free(ctx);
}

// The first values of `p` could show `x` and `z` to be apart, though they overlap when L runs.
Test(stale, no_step_relies_on_a_range_that_may_change_unnoticed) {
  expect_status(SOURCE(void f(int n, int *y, const int *p, const float *x, float *z) {
    y[y[0]] = 1;
    L: for (int i = 0; i < n; i++) z[i] = x[p[i]];
  }), FT_UNPROVED);
  expect_status(SOURCE(void f(int n, int **y, const int *p, const int *q, const float *x, float *z) {
    for (int i = 0; i < n; i++) y[i][0] = 0;
    L: for (int i = 0; i < n; i++) z[i] = x[q[p[i]]];
  }), FT_UNPROVED);
  expect_status(SOURCE(void refill(void); void f(int n, const int *p, const float *x, float *z) {
    refill();
    L: for (int i = 0; i < n; i++) z[i] = x[p[i]];
  }), FT_UNPROVED);
  expect_status(SOURCE(void refill(void); void f(const int *n, const float *x, float *z) {
    refill();
    L: for (int i = 0; i < *n; i++) z[i] = x[i];
  }), FT_UNPROVED);
}

Test(stale, what_is_written_only_afterwards_does_no_harm) {
  expect_status(SOURCE(void f(int n, int *y, const int *p, const float *x, float *z) {
    L: for (int i = 0; i < n; i++) z[i] = x[p[i]];
    y[y[0]] = 1;
  }), FT_OK);
  expect_status(SOURCE(void sync(void); void f(int n, const int *p, const float *x, float *z) {
    L: for (int i = 0; i < n; i++) z[i] = x[p[i]];
    sync();
  }), FT_OK);
  expect_status(SOURCE(void f(const int *sizes, const int *x, int *z) {
    for (int i = 0; i < sizes[0]; i++)
      L: for (int j = 0; j < sizes[1]; j++) z[i * sizes[1] + j] = x[j];
  }), FT_OK);
  expect_status(SOURCE(struct Grid { int height, width, **rows; }; void f(struct Grid *g, const int *x) {
    for (int i = 0; i < g->height; i++)
      L: for (int j = 0; j < g->width; j++) g->rows[i][j] = x[j];
  }), FT_OK);
}

Test(stale, a_scan_may_follow_what_an_earlier_one_has_cleared) {
  CHECK(SOURCE(void f(int n, const int start[n + 1], const int *at, const int *x, int *z) {
    for (int i = 0; i < n; i++)
      L: for (int k = start[i]; k < start[i + 1]; k++) z[k] = x[at[k]];
  }), "reverse(L)");
}
