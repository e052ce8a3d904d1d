#include "harness/check.h"

#include <string.h>

// Each way in which a loop L is cut into vectors.
static void check_vectorized(const char *source) {
  CHECK(source, "vectorize(L)");
  CHECK(source, "vectorize(L, 4)\nunroll(L, 3)");
  CHECK(source, "o, i = split(L, 13)\nvectorize(i, 6)");
}

Test(vectors, patterns_of_loads_and_stores) {
  check_vectorized(SOURCE(void f(long n, const float a[n], const float b[3 * n], const float c[n][n],
                                 const int p[n], float y[n], float z[n][2], float w[n][n]) {
    L: for (long i = 0; i < n; i++) {
      y[n - 1 - i] = a[n - 1 - i] + b[3 * i + 2] + a[i / 2] + c[i][i] + a[p[i]];
      z[i][1] = b[2 * i] + b[(3 * i + 2) % n];
      w[i][n / 2] = a[0];
    }
  }));
}

Test(vectors, mixed_widths) {
  check_vectorized(SOURCE(void f(long n, const uint8_t a[n], const short b[n], const _Bool c[n],
                                 double y[n], int8_t z[n], _Bool w[n]) {
    L: for (int i = 0; i < n; i++) {
      y[i] = a[i] * 0.5 + b[i] * i;
      z[i] = c[i] ? a[i] * 77 : b[i] >> 1;
      w[i] = y[i] > 9;
    }
  }));
}

Test(vectors, lanes_that_are_off_do_nothing) {
  check_vectorized(SOURCE(void f(long n, long d, const int a[n], int y[n]) {
    L: for (long i = 0; i < n; i++) {
      y[i] = (i + 1 < n && a[i + 1] > 1) + (i == 0 || a[i - 1] > 1) + (a[i] ? 100 / a[i] : 7);
      if (i > n) y[i] = a[n + 100000];
      else if (i < d) y[i] += 1000 / d;
      else y[i] -= a[i] % (int)(i - d + 1);
    }
  }));
}

Test(vectors, inner_loops_and_locals) {
  check_vectorized(SOURCE(void f(long n, long m, const int a[m][n], const int p[n], int y[n]) {
    L: for (long i = 0; i < n; i++) {
      int sum = 0, table[3] = {a[0][i], 2, 3};
      for (long k = 0; k < m; k++) sum += a[k][i];
      for (long k = i % 3; k < p[i]; k += 2) table[k % 3] += k;
      y[i] = sum + table[p[i] % 3];
    }
  }));
}

Test(vectors, jumps) {
  check_vectorized(SOURCE(
    static int steps(int x) {
      for (int count = 0;; count++) {
        if (x <= 1) return count;
        if (count == 9) break;
        if (x % 2 == 0) { x /= 2; continue; }
        x = 3 * x + 1;
      }
      return -x;
    }
    void f(long n, const int a[n], int y[n]) {
      L: for (long i = 0; i < n; i++) {
        if (a[i] == 3) continue;
        int t = a[i];
        do t += 5; while (t < i);
        y[i] = steps(t);
      }
    }));
}

Test(vectors, reductions) {
  check_vectorized(SOURCE(void f(long n, long m, const float a[m][n], const int b[n], float y[5],
                                 int z[3], _Bool any[1]) {
    for (long k = 0; k < m; k++)
      L: for (long i = 0; i < n; i++) {
        y[0] += a[k][i];
        if (-3 - a[k][i] > y[1]) y[1] = -3 - a[k][i];
        if (b[i] > 2) y[2] = fminf(y[2], a[k][i]);
        z[0] ^= b[i] * i;
        z[1] += 1;
        any[0] = any[0] || i == 4;
      }
  }));
  check_vectorized(SOURCE(void f(long n, const int l[n][n], unsigned x[n]) {
    for (long i = 0; i < n; i++)
      L: for (long j = 0; j < i; j++) x[i] -= l[i][j] * x[j];
  }));
}

Test(vectors, lanes_that_meet_take_turns) {
  check_vectorized(SOURCE(void f(long n, const int k[n], int h[n], int g[n]) {
    L: for (long i = 0; i < n; i++) {
      h[k[i]] += 1;
      if (k[i] != 1) g[i / 3] += k[i];
    }
  }));
}

Test(vectors, rows_of_a_sparse_matrix) {
  const char *source = SOURCE(void f(long n, const int rowptr[n + 1], const int col[n], const float v[n],
                                     const float x[n], float y[n]) {
    I: for (long i = 0; i < n; i++) {
      float sum = 0;
      L: for (int p = rowptr[i]; p < rowptr[i + 1]; p++) sum += v[p] * x[col[p]];
      y[i] = sum;
    }
  });
  check_vectorized(source);
  CHECK(source, "vectorize(I)\nunroll(L, 2)");
}

Test(vectors, borders) {
  const char *source = SOURCE(void f(int h, int w, const float a[h][w], const float k[3][3], float y[h][w],
                                     float z[h][w]) {
    for (int i = 0; i < h; i++)
      L: for (int j = 0; j < w; j++) {
        float sum = 0;
        for (int p = 0; p < 3; p++)
          for (int q = 0; q < 3; q++) {
            int r = i + p - 1, c = j + q - 1;
            if (r < 0 || r >= h || c < 0 || c >= w) continue;
            sum += a[r][c] * k[p][q];
          }
        y[i][j] = sum;
        z[i][j] = a[i][j > 0 ? j - 1 : 0] + a[i][ft_min(j + 2, w - 1)] + (j == w - 1 ? 0 : a[i][j + 1]);
      }
  });
  CHECK(source, "vectorize(L)", .sizes = "h=2 w=100");
  CHECK(source, "vectorize(L, 4)\nunroll(L, 2)");
  CHECK(source, "o, i = split(L, 8)\nvectorize(i, 4)");
}

Test(vectors, streaming_and_prefetching) {
  const char *source = SOURCE(void f(long m, long n, const float a[m][n], float y[m][n]) {
    for (long i = 0; i < m; i++)
      L: for (long j = 0; j < n; j++) S: y[i][j] = 2 * a[i][j];
  });
  CHECK(source, "prefetch(L, a, 64)\nstream_stores(S)\nvectorize(L)", .sizes = "m=5 n=101");
  CHECK(source, "stream_stores(S)\nvectorize(L)\nparallelize(L)", .sizes = "m=5 n=101");
  CHECK(source, "stream_stores(S)\nvectorize(L, 4)\nunroll(L, 3)", .sizes = "m=17 n=47");
  CHECK(source, "stream_stores(S)\nvectorize(L, 32)");
}

Test(vectors, fields_of_records) {
  check_vectorized(SOURCE(void f(long n, const float a[n][2], float y[restrict n][2], uint8_t z[restrict 3 * n],
                                 short w[restrict n][4], int v[n][2]) {
    L: for (long i = 0; i < n; i++) {
      y[i][0] = a[i][1];
      y[i][1] = -a[i][0];
      z[3 * i] = i;
      z[3 * i + 1] = 7;
      z[3 * i + 2] = 2 * i;
      for (int k = 0; k < 1; k++) { w[i][0] = 1; w[i][1] = i; w[i][2] = 3; w[i][3] = -i; }
      v[i][0] = i;
      v[i][1] = v[i][0] + 1;
    }
  }));
}

Test(vectors, whole_records_are_unzipped) {
  CHECK(SOURCE(void f(long n, const float a[n][4], const double b[2 * n], const uint8_t c[n][2],
                      const short d[4 * n], float y[restrict n]) {
    F: for (long i = 0; i < n; i++) y[i] = a[i][0] - 2 * a[i][1] + 3 * a[i][2] - 4 * a[i][3];
    D: for (long i = 0; i < n; i++) y[i] += b[2 * i] - 2 * b[2 * i + 1];
    B: for (long i = 0; i < n; i++) y[i] += c[i][1];
    S: for (long i = 0; i < n; i++) y[i] += d[4 * i + 3] * d[4 * i] - d[4 * i + 2];
  }), "vectorize(F, 8)\nvectorize(D, 4)\nvectorize(B, 32)\nvectorize(S, 16)", .sizes = "n=67");
}

Test(vectors, long_records_are_transposed) {
  const char *source = SOURCE(void f(long n, const short a[n][8], short y[restrict 8 * n], float z[restrict n][16]) {
    L: for (long i = 0; i < n; i++) {
      y[8 * i + 7] = a[i][0]; y[8 * i + 1] = a[i][1] + a[i][6]; y[8 * i + 2] = i; y[8 * i + 3] = a[i][3];
      y[8 * i + 4] = a[i][7]; y[8 * i + 5] = a[i][5] - a[i][2]; y[8 * i + 6] = 6; y[8 * i] = a[i][4];
      K: for (int k = 0; k < 16; k++) z[i][k] = z[i][k] * k + i;
    }
  });
  CHECK(source, "unroll(K, immediate=true)\nvectorize(L, 4)");
  CHECK(source, "unroll(K, immediate=true)\nvectorize(L, 8)");
  CHECK(source, "unroll(K, immediate=true)\nvectorize(L, 16)", .sizes = "n=35");
}

Test(vectors, fields_of_structs_are_records_too) {
  const char *butterfly = SOURCE(typedef struct { float r, i; } Complex;
                                 void f(long n, Complex z[restrict 2 * n], const Complex w[restrict n]) {
    L: for (long k = 0; k < n; k++) {
      float r = z[n + k].r * w[k].r, i = z[n + k].i * w[k].i;
      z[n + k].r = z[k].r - r;
      z[n + k].i = z[k].i - i;
      z[k].r += r;
      z[k].i += i;
    }
  });
  check_vectorized(butterfly);
  CHECK(butterfly, "o, i = split(L, 8)\nvectorize(i)\nparallelize(o)");
  check_vectorized(SOURCE(typedef struct { float x, y, z; } Point; void f(long n, Point p[n + 1]) {
    L: for (long k = 0; k < n; k++) { p[k].z = p[k].x; p[k].y = p[k].z + 1; p[k].x = p[k].y * 2; }
  }));
}

Test(vectors, a_tail_runs_trips_again_only_if_that_changes_nothing) {
  check_vectorized(SOURCE(void f(long n, const uint8_t a[n + 1], uint8_t y[n], short z[n]) {
    L: for (long i = 0; i < n; i++) { int sum = a[i] + a[i + 1]; y[i] = sum / 2; z[n - 1 - i] = sum; }
  }));
  check_vectorized(SOURCE(void f(long n, uint8_t y[n]) { L: for (long i = 0; i < n; i++) y[i] = y[i] / 2 + 1; }));
  check_vectorized(SOURCE(void f(long n, const uint8_t a[n], short y[n]) { L: for (long i = 0; i < n; i++) y[i] += a[i]; }));
}

Test(vectors, a_tail_that_runs_in_place_is_not_repeated) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(long n, const uint8_t *a, uint8_t *y) {
    L: for (long i = 0; i < n; i++) y[i] = a[i] + 1;
  }), NULL);
  ft_kernel *kernel = ft_compile(program, &(ft_options){.script = "vectorize(L, 16)"});
  uint8_t cells[21] = {0};
  ft_outcome outcome;
  cr_assert_eq(
      ft_kernel_call(kernel, (ft_value[]){{.i = 21}, {.p = cells}, {.p = cells}}, &outcome), FT_OK);
  cr_expect(!outcome.used_fallback);
  for (int i = 0; i < 21; i++)
    cr_expect_eq(cells[i], 1);
  ft_context_free(ctx);
}

Test(vectors, lanes_share_a_pointer_from_a_struct) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(struct layer { float *bias; };
    void f(int n, const struct layer *w, float *y) {
      for (int i = 0; i < n; i++) if (y[i] > 0) y[i] += w->bias ? w->bias[i] : 1;
    }), NULL);
  ft_options options = {.script = "vectorize(@i, 4)"};
  cr_expect(strstr(ft_emit(program, FT_EMIT_LLVM, &options)->data, "fadd <4 x float>"));
  ft_kernel *k = ft_compile(program, &options);
  cr_assert(k, "%s", ft_error_message(ctx));
  void (*f)(int, float **, float *) = (void (*)(int, float **, float *))ft_kernel_entry(k);
  float y[] = {1, 0, 1, 1, 1}, *bias = NULL;
  f(5, &bias, y);
  bias = (float[]){10, 20, 30, 40, 50};
  f(5, &bias, y);
  cr_expect_arr_eq(y, ((float[]){12, 0, 32, 42, 52}), sizeof y);
  ft_context_free(ctx);
}

Test(vectors, a_store_that_no_lane_makes_is_skipped) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(const float *restrict x, float *restrict y) {
    for (int i = 0; i < 64; i++) if (x[i] > 0) y[i] = x[i];
  }), NULL);
  ft_options options = {.script = "vectorize(@i)", .triple = "x86_64", .cpu = "x86-64-v4"};
  const char *text = ft_emit(program, FT_EMIT_LLVM, &options)->data;
  const char *test = strstr(text, "bitcast <16 x i1>");
  cr_expect(test && test < strstr(text, "call void @llvm.masked.store"), "%s", text);
  ft_context_free(ctx);
}

Test(vectors, branches_that_store_to_one_cell) {
  CHECK(SOURCE(void f(int n, const int x[n], int y[n], int z[n], int w[n]) {
    for (int i = 0; i < n; i++) {
      if (x[i] < 1) y[i] += 3;
      else if (x[i] == 2) y[i] = z[i];
      else y[i] *= x[i];
      z[i] = y[i] + 1;
      if (z[i] > 3) z[i] -= y[i];
      if (x[i] > 1) w[i] = 1;
      else if (x[i] > 0) w[i] = 2;
    }
  }), "vectorize(@i)", "n=100");
}

// `y` is loaded again after the branches, and `w` only under a condition.
Test(vectors, a_cell_that_some_branches_write_and_all_read) {
  CHECK(SOURCE(void f(int n, const int x[n], int y[n], int z[n], int w[n]) {
    for (int i = 0; i < n; i++) {
      if (x[i] > 2) { y[i] = -y[i]; if (y[i] > x[i]) y[i] += 2; }
      else if (x[i] == 1) y[i] = 7;
      if (x[i] > 1 && i % 2) w[i] = 3;
      z[i] = y[i] + (x[i] > 0 ? w[i] : 0);
    }
  }), "vectorize(@i)", "n=100");
}

// The arrays end at a page, so these sizes start them at many alignments.
Test(vectors, long_loops_start_at_an_aligned_store) {
  const char *sizes = "n=127; n=128; n=131; n=511; n=512; n=517; n=1031";
  const char *stencil = SOURCE(void f(long n, const float x[n + 2], float y[n + 2]) {
    L: for (long i = 1; i <= n; i++) y[i] = x[i - 1] - x[i + 1];
  });
  const char *update = SOURCE(void f(long n, const short x[n], short y[n + 8]) {
    L: for (long i = 0; i < n; i++) y[i + 8] += x[i] ^ y[i];
  });
  CHECK(stencil, "vectorize(L, 8)\nunroll(L, 3)", .sizes = sizes);
  CHECK(update, "vectorize(L, 8)", .sizes = sizes);
  ft_context *ctx = ft_context_new();
  ft_options options = {.script = "vectorize(L, 8)"};
  cr_expect(strstr(ft_emit(ft_parse(ctx, stencil, NULL), FT_EMIT_C, &options)->data, " head = "));
  // The rounding of a sum must not depend on where the arrays lie.
  const char *summed = SOURCE(float f(long n, const float x[n], float y[n]) {
    float sum = 0;
    L: for (long i = 0; i < n; i++) { y[i] = 2 * x[i]; sum += x[i]; }
    return sum;
  });
  cr_expect(!strstr(ft_emit(ft_parse(ctx, summed, NULL), FT_EMIT_C, &options)->data, " head = "));
  ft_context_free(ctx);
}
