// Rows that tables of pointers lead to: in any order, ragged, repeated and overlapping.
#include "driven.h"

static const Driven tables[] = {
    {"product",
     "void product(int n, double **c, double **a, double **b) { for (int i = 0; i < n; i++) for "
     "(int j = 0; j < n; j++) for (int l = 0; l < n; l++) c[i][j] += a[i][l] * b[l][j]; }",
     "double m[3 * 13 * 13], *r[39]; for (int way = 0; way < 5; way++) { FILL(m); for (int i = 0;"
     " i < 39; i++) r[i] = m + 13 * (i * 7 % 39); if (way == 1) r[5] = r[9]; if (way == 2) r[12] "
     "= r[30] + (r[30] > m ? -1 : 1); if (way == 3) r[20] = r[33]; k(way == 4 ? 0 : 13, r, r + "
     "13, r + 26); SHOW(m); }",
     .script = "reorder([@l, @i, @j])\nvectorize(@j)\nparallelize(@i)"},
    {"down",
     "void down(int m, int n, float **a, const float *x, float *y) { for (int r = 0; r < m; r++) "
     "for (int c = 0; c < n; c++) y[r] += a[r][c] * x[c]; }",
     "float s[11 * 6], x[5], y[11], *r[11]; FILL(s); FILL(x); FILL(y); for (int i = 0; i < 11; "
     "i++) r[i] = s + 5 * (i * 4 % 11); k(11, 5, r, x, y); SHOW(y); k(11, 5, r, x, s + 50); "
     "SHOW(s);",
     .script = "reorder([@c, @r])\nvectorize(@r)"},
    {"bytes",
     "void bytes(int m, int n, unsigned char **rows) { for (int i = 0; i < m; i++) { unsigned char "
     "*row = rows[i]; for (int j = 0; j < n; j++) row[j] ^= j; } }",
     "unsigned char s[200], *r[] = {s + 100, s, s + 3}; FILL(s); k(3, 67, r); SHOW(s);"},
    {"heat",
     "void heat(int n, float ***u, float ***v) { for (int i = 1; i < n - 1; i++) for (int j = 1; "
     "j < n - 1; j++) for (int l = 0; l < n; l++) v[i][j][l] = u[i - 1][j][l] + u[i + 1][j][l] + "
     "u[i][j - 1][l] - u[i][j + 1][l]; }",
     "float s[2 * 125], *r[50], **p[10]; FILL(s); for (int i = 0; i < 50; i++) r[i] = s + 5 * (49"
     " - i); for (int i = 0; i < 10; i++) p[i] = r + 5 * i; p[5] = p[9] = 0; k(5, p, p + 5); "
     "SHOW(s); k(5, p, p); SHOW(s);",
     .script = "parallelize(@i)\nvectorize(@l)"},
    {"neurons",
     "struct neuron { int count; float *weights, out; }; void neurons(int n, struct neuron *all, "
     "const float *x) { for (int i = 0; i < n; i++) for (int j = 0; j < all[i].count; j++) if "
     "(x[j] > 0) all[i].weights[j] += all[i].out * x[j]; }",
     "float w[40], x[20]; FILL(w); FILL(x); struct neuron all[] = {{3, w + 30, 1}, {0, 0, 2}, "
     "{19, w, 3}}; k(3, all, x); SHOW(w); k(3, all, w + 1); SHOW(w);"},
    {"bodies",
     "struct body { double x, v; int hits; }; void bodies(int n, struct body **all) { for (int i "
     "= 0; i < n; i++) { struct body *b = all[i]; b->x += b->v; b->hits++; } }",
     "struct body b[9] = {0}, *p[9]; for (int i = 0; i < 9; i++) b[i].v = i, p[i] = b + i * 2 % "
     "9; k(9, p); p[3] = p[4]; k(9, p); SHOW(b);",
     .script = "vectorize(@i)"},
};

Test(rows, tables) {
  CHECK_DRIVEN(tables);
}

// The scheduled loops must run where rows are apart, in whatever order they lie.
Test(rows, only_an_overlap_takes_the_plain_loops) {
  enum { ROWS = 200, WIDTH = 9 };
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse(ctx,
                           "void f(int m, int n, int **y, int **x) { for (int i = 0; i < m; i++)"
                           " for (int j = 0; j < n; j++) y[i][j] = x[i][j] + 1; }",
                           NULL);
  ft_kernel *k = ft_compile(p, &(ft_options){.script = "reorder([@j, @i])"});
  cr_assert(k, "%s", ft_error_message(ctx));
  static int cells[2 * ROWS * WIDTH], *rows[2 * ROWS];
  for (int step = 1; step < 2 * ROWS; step += 26) {
    for (int i = 0; i < 2 * ROWS; i++)
      rows[i] = cells + i * step % (2 * ROWS) * WIDTH;
    ft_value args[] = {{.i = ROWS}, {.i = WIDTH}, {.p = rows}, {.p = rows + ROWS}};
    ft_outcome outcome;
    cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
    cr_expect_eq(outcome.used_fallback, step % 5 == 0, "step %d", step); // then rows repeat
    rows[step % ROWS] = rows[2 * ROWS - 1] == cells ? cells + 1 : rows[2 * ROWS - 1] - 1;
    cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
    cr_expect(outcome.used_fallback, "step %d", step);
  }
  ft_context_free(ctx);
}

// The kernel clears `wanted` through `cleared`, so it reads nothing of `where`.
Test(rows, a_scan_does_not_follow_values_that_will_be_overwritten) {
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse(ctx,
                           "void f(int n, int *cleared, int *wanted, int *where, int *x, int *y) {"
                           " for (int i = 0; i < n; i++) cleared[i] = 0;"
                           " for (int j = 0; j < n; j++) if (wanted[j]) y[j] = x[where[j]]; }",
                           NULL);
  ft_kernel *k = ft_compile(p, &(ft_options){.script = "vectorize(@j)"});
  cr_assert(k, "%s", ft_error_message(ctx));
  int wanted[] = {1, 1, 1}, x[3] = {0}, y[] = {7, 7, 7};
  ft_value args[] = {{.i = 3}, {.p = wanted}, {.p = wanted}, {.p = NULL}, {.p = x}, {.p = y}};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
  cr_expect(outcome.used_fallback);
  cr_expect_eq(wanted[2] + y[2], 7);
  ft_context_free(ctx);
}

Test(rows, a_row_that_is_not_used_is_not_looked_up) {
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse(ctx,
                           "void f(int n, long k, int **rows, int *y) {"
                           " for (int i = 0; i < n; i++) y[i] = rows[k][i]; }",
                           NULL);
  ft_kernel *k = ft_compile(p, &(ft_options){.script = "vectorize(@i)"});
  cr_assert(k, "%s", ft_error_message(ctx));
  int row[] = {1, 2, 3}, *rows[] = {NULL, row}, y[3] = {0};
  ft_value args[] = {{.i = 0}, {.i = (int64_t)1 << 50}, {.p = rows}, {.p = y}};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
  args[0].i = 3;
  args[1].i = 1;
  cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
  cr_expect(!outcome.used_fallback);
  cr_expect_arr_eq(y, row, sizeof row);
  ft_context_free(ctx);
}
