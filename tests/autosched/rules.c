// Each rule takes the steps that it is there for, and the result is right at awkward sizes.
#include "harness/check.h"

#include <string.h>

// `step` runs with hints for large sizes, its log has each of the words, and the log replays.
// It plans for one CPU, whichever runs the test.
static void check_rule(const char *source, const char *step, const char *sizes,
                       const char *const *words) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, source, NULL);
  cr_assert(program, "%s", ft_error_message(ctx));
  ft_schedule_options options = {.target = ft_target_named(ctx, "x86_64", "x86-64-v3")};
  ft_schedule *s = ft_schedule_new(program, &options), *replay = ft_schedule_new(program, &options);
  cr_assert_eq(ft_apply_script(s, step, NULL), FT_OK, "%s", ft_schedule_message(s));
  const char *log = ft_schedule_log(s);
  for (; *words; words++)
    cr_assert((**words == '!') == !strstr(log, *words + (**words == '!')), "%s: `%s` in\n%s",
              ft_program_name(program), *words, log);
  cr_assert_eq(ft_apply_script(replay, log, NULL), FT_OK, "%s", ft_schedule_message(replay));
  cr_assert_str_eq(ft_schedule_text(replay), ft_schedule_text(s));
  check_program(ft_schedule_program(s), sizes);
  ft_context_free(ctx);
}

#define RULE(source, step, sizes, ...)                                                             \
  check_rule(source, step, sizes, (const char *const[]){__VA_ARGS__, NULL})

static const char product[] = SOURCE(
  void product(int m, int n, int k, const float *a, const float *b, float *c) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        float s = 0;
        for (int p = 0; p < k; p++) s += a[i * k + p] * b[j * k + p];
        c[i * n + j] = s > 0 ? s : 0;
      }
  });

Test(autosched, tiles_by_pattern_of_access_whatever_the_operators) {
  RULE(product, "auto_schedule(threads=2)", "m=19 n=131 k=70", "rows along i", "b packed",
       "vectorize", "parallelize");
  RULE(SOURCE(void shortest(int n, const int a[n][n], const int b[n][n], int c[n][n]) {
         for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int p = 0; p < n; p++)
           if (a[i][p] + b[p][j] < c[i][j]) c[i][j] = a[i][p] + b[p][j];
       }),
       "auto_schedule(threads=1)", "n=70", "lanes along j", "rows along i", "!parallelize");
  RULE(SOURCE(void upper(int n, const double a[n][n], double c[n][n]) {
         for (int i = 0; i < n; i++) for (int j = i; j < n; j++) for (int p = 0; p < n; p++)
           c[i][j] += a[p][i] * a[p][j];
       }),
       "auto_schedule(sizes=\"n=500\", threads=2)", "n=53", "aligned=true", "dynamic=true");
  RULE(SOURCE(void down(int h, int w, float a[h][w]) {
         for (int x = 0; x < w; x++) for (int y = 1; y < h; y++) a[y][x] += 0.5f * a[y - 1][x];
       }),
       "auto_schedule(threads=2)", "h=5 w=300", "lanes along x");
}

Test(autosched, extrema_written_as_tests_get_vectors) {
  RULE(SOURCE(void largest(int n, const float x[n], float y[1]) {
         float most = x[0];
         for (int i = 1; i < n; i++) if (x[i] > most) most = x[i];
         y[0] = most;
       }), "auto_schedule(threads=2)", "n=1; n=70", "vectorize(@i, 8)", "parallelize");
  RULE(SOURCE(void dilate(int n, const unsigned char x[n + 4], unsigned char y[n]) {
         for (int i = 0; i < n; i++) {
           unsigned char most = 0;
           for (int j = 0; j < 5; j++) if (x[i + j] > most) most = x[i + j];
           y[i] = most;
         }
       }), "auto_schedule()", "n=300", "32 lanes along i");
}

Test(autosched, a_window_with_its_stride_and_padding_as_parameters_gets_a_tile) {
  RULE(SOURCE(void conv(int ci, int co, int w, int r, int stride, int pad, const float *x, const float *f, float *y) {
         int count = (w + 2 * pad - r) / stride + 1;
         for (int k = 0; k < co; k++) for (int i = 0; i < count; i++) {
           float s = 0;
           for (int c = 0; c < ci; c++) for (int t = 0; t < r; t++) {
             int at = i * stride + t - pad;
             if (at >= 0 && at < w) s += x[c * w + at] * f[(k * ci + c) * r + t];
           }
           y[k * count + i] = s;
         }
       }), "auto_schedule(sizes=\"ci=64 co=64 w=900 r=3 stride=2 pad=1\")", "ci=3 co=9 w=21 r=3 stride=2 pad=1", "lanes along i", "rows along k");
}

Test(autosched, threads_go_only_where_they_pay) {
  const char *scale = SOURCE(void scale(long n, float y[n]) { for (long i = 0; i < n; i++) y[i] *= 2; });
  RULE(scale, "auto_schedule(sizes=\"n=1000\", threads=2)", NULL, "vectorize", "!parallelize");
  RULE(scale, "auto_schedule(sizes=\"n=10000000\", threads=2)", NULL, "vectorize", "parallelize");
  RULE(SOURCE(void count(int n, const unsigned char x[n], int bins[256]) {
         for (int i = 0; i < n; i++) bins[x[i]]++;
       }),
       "auto_schedule(threads=2)", NULL, "parallelize", "!vectorize");
}

static const char stages[] = SOURCE(
  void stages(int h, int w, const float in[h + 2][w + 2], float out[h][w]) {
    float across[h + 2][w], squared[h][w];
    for (int y = 0; y < h + 2; y++)
      for (int x = 0; x < w; x++) across[y][x] = (in[y][x] + in[y][x + 1] + in[y][x + 2]) / 4;
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) squared[y][x] = across[y][x] + across[y + 1][x] + across[y + 2][x];
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) out[y][x] = squared[y][x] * 2;
  });

Test(autosched, rows_of_a_stencil_share_work_while_in_cache) {
  const char *smooth = SOURCE(
    void smooth(int h, int w, const float in[h + 2][w + 2], float out[h][w]) {
      float across[h + 2][w];
      for (int y = 0; y < h + 2; y++)
        for (int x = 0; x < w; x++) across[y][x] = (in[y][x] + in[y][x + 1] + in[y][x + 2]) * 2;
      for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) out[y][x] = across[y][x] + across[y + 1][x] - across[y + 2][x];
    });
  const char *sizes[] = {"h=0 w=5", "h=1 w=1", "h=7 w=9", "h=9 w=7", "h=37 w=41"};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    RULE(smooth, "auto_schedule(sizes=\"h=400 w=1000\")", sizes[i], "inline(across)",
         "rows along y");
  RULE(smooth, "auto_schedule(sizes=\"h=40000 w=2000\")", NULL, "!rows along");
}

Test(autosched, short_rows_come_from_memory_one_at_a_time) {
  const char *dots = SOURCE(void dots(int m, int n, const float a[m][n], const float x[n], float y[m]) {
    for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j];
  });
  RULE(dots, "auto_schedule(sizes=\"m=1000 n=200\")", "m=9 n=17", "rows along i");
  RULE(dots, "auto_schedule(sizes=\"m=400000 n=200\")", "m=9 n=17", "!rows along i");
}

Test(autosched, pipelines_slide_through_any_kind_of_array) {
  RULE(SOURCE(void *calloc(unsigned long, unsigned long); void free(void *);
       void edges(int h, int w, const int *in, int out[h][w]) {
         int *t = calloc(h * w, sizeof(int));
         for (int y = 0; y < h; y++) for (int x = 1; x < w; x++) t[y * w + x] = x ^ y ^ in[0];
         for (int y = 1; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = t[y * w + x] ^ t[(y - 1) * w + x];
         free(t);
       }), "auto_schedule(sizes=\"h=4000 w=4000\", threads=2)", NULL, "var_unflatten(t)", "slide(", "parallelize");
  RULE(SOURCE(void kept(int h, int w, const float in[h + 2][w], float t[h + 2][w], float u[h + 2][w], float out[h][w]) {
         for (int y = 0; y < h + 2; y++) for (int x = 0; x < w; x++) { t[y][x] = in[y][x] * 3; u[y][x] = in[y][x] + 1; }
         for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = t[y][x] * u[y + 2][x] + t[y + 1][x];
       }), "auto_compute_at(sizes=\"h=4000 w=20000\", threads=2)", "h=70 w=9", "overlap(@y.1, @y.2", "slide(", "overlap(@x.1, @x.2");
  RULE(SOURCE(void wide(int h, int w, int r, const unsigned in[h + r][w], unsigned out[h][w]) {
         unsigned p[h + r][w], q[h + r][w];
         for (int y = 0; y < h + r; y++) for (int x = 0; x < w; x++) { p[y][x] = in[y][x] * 3; q[y][x] = ~in[y][x]; }
         for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = p[y][x] * q[y + r][x] + p[y + r][x];
       }), "auto_compute_at(sizes=\"h=4000 w=1000 r=2\")", NULL, "whole=true", "!$compute_at");
}

Test(autosched, loops_over_the_borders_of_an_image_join_its_pipeline) {
  const char *framed = SOURCE(void f(int h, int w, const unsigned in[h + 3][w + 3], unsigned out[h + 3][w + 3]) {
    unsigned t[h + 3][w + 3];
    for (int y = 1; y < h + 2; y++) for (int x = 1; x < w + 2; x++) t[y][x] = in[y - 1][x] + in[y + 1][x + 1];
    for (int y = 1; y < h + 2; y++) { t[y][0] = t[y][1]; t[y][w + 2] = 0; }
    for (int x = 0; x < w + 3; x++) { t[0][x] = t[1][x]; t[h + 2][x] = t[h + 1][x]; }
    for (int y = 1; y < h + 2; y++) for (int x = 1; x < w + 2; x++) out[y][x] = t[y - 1][x - 1] ^ t[y + 1][x + 1];
  });
  RULE(framed, "auto_schedule(sizes=\"h=4000 w=4000\", threads=2)", "h=0 w=0; h=1 w=7; h=131 w=17",
       "row_loop(", "slide(", "parallelize");
  RULE(framed, "auto_schedule(sizes=\"h=40 w=40\", threads=2)", "h=3 w=3", "!row_loop(");
}

Test(autosched, repeated_sweeps_and_products_into_arguments_are_no_pipelines) {
  RULE(SOURCE(void sweeps(int steps, int n, unsigned a[n][n], unsigned b[n][n]) {
         for (int t = 0; t < steps; t++) {
           for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i][j] = a[i - 1][j] + a[i + 1][j];
           for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) a[i][j] = b[i - 1][j] ^ b[i + 1][j];
         }
       }), "auto_compute_at(sizes=\"steps=100 n=2000\", threads=1)", NULL, "!slide", "!overlap");
  RULE(SOURCE(void twice(int n, const unsigned a[n][n], unsigned b[n][n], unsigned c[n][n]) {
         for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int p = 0; p < n; p++) b[i][j] += a[i][p] * a[p][j];
         for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int p = 0; p < n; p++) c[i][j] += b[i][p] * a[p][j];
       }), "auto_compute_at(sizes=\"n=1000\")", NULL, "!overlap");
}

Test(autosched, short_rows_of_a_padded_window_lose_their_tests) {
  const char *padded = SOURCE(void padded(int h, int w, const unsigned in[h][w], unsigned out[h][w]) {
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) {
        unsigned sum = 0;
        for (int r = -1; r < 2; r++) for (int s = -2; s < 3; s++)
          if (y + r >= 0 && y + r < h && x + s >= 0 && x + s < w) sum += in[y + r][x + s];
        out[y][x] = sum;
      }
  });
  RULE(padded, "auto_peel(sizes=\"h=100 w=100\")", "h=5 w=41", "peel(@y, 1)", ", -2)", "vectorize");
  RULE(padded, "auto_peel(sizes=\"h=100 w=4000\")", NULL, "!peel(");
}

Test(autosched, attention_goes_by_blocks_of_rows_and_a_long_softmax_in_one_pass) {
  const char *attention = SOURCE(float expf(float), fmaxf(float, float);
  void attention(int n, int d, const float q[n][d], const float k[n][d], const float v[n][d], float out[n][d]) {
    float s[n][n];
    for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) {
      s[i][j] = 0;
      for (int p = 0; p < d; p++) s[i][j] += q[i][p] * k[j][p];
    }
    for (int i = 0; i < n; i++) {
      float most = s[i][0];
      for (int j = 0; j <= i; j++) most = fmaxf(most, s[i][j]);
      for (int j = 0; j <= i; j++) s[i][j] = expf(s[i][j] - most);
    }
    for (int i = 0; i < n; i++) for (int p = 0; p < d; p++) {
      out[i][p] = 0;
      for (int j = 0; j <= i; j++) out[i][p] += s[i][j] * v[j][p];
    }
  });
  RULE(attention, "auto_schedule(sizes=\"n=4096 d=64\", threads=2)", "n=101 d=3",
       "overlap(@i.1, @i.2, @i.3, 96)", "k packed");
  const char *totals = SOURCE(float expf(float), fmaxf(float, float);
  void totals(int m, int n, const float x[m][n], float y[m]) {
    for (int i = 0; i < m; i++) {
      float most = -1, sum = 0;
      for (int j = 0; j < n; j++) most = fmaxf(most, x[i][j]);
      for (int j = 0; j < n; j++) sum += expf(x[i][j] - most);
      y[i] = sum;
    }
  });
  RULE(totals, "auto_schedule(sizes=\"m=16 n=40000000\", threads=2)", "m=2 n=5000", "rescale(");
  RULE(totals, "auto_schedule(sizes=\"m=1600 n=4000\", threads=2)", NULL, "!rescale(");
}

Test(autosched, stages_are_inlined_or_computed_by_strips) {
  RULE(stages, "auto_inline(sizes=\"h=4000 w=2000\")\nauto_compute_at(sizes=\"h=4000 w=2000\")",
       "h=70 w=19", "inline(squared)", "overlap(", "slide(");
  RULE(stages, "auto_schedule(sizes=\"h=16 w=16\")", NULL, "!overlap", "!compute_at");
  RULE(SOURCE(void columns(int n, int m, float a[n][m][m]) {
         float t[n][m][m];
         for (int k = 0; k < n; k++) for (int j = 0; j < m; j++) for (int i = 0; i < m; i++)
           t[k][j][i] = a[k][j][i] + (k ? t[k - 1][j][i] / 2 : 0);
         for (int k = n - 2; k >= 0; k--) for (int j = 0; j < m; j++) for (int i = 0; i < m; i++)
           a[k][j][i] = t[k][j][i] - a[k + 1][j][i] / 2;
       }),
       "auto_schedule(sizes=\"n=100 m=400\")", NULL, "slices along j");
  RULE(SOURCE(void copy(long n, const float x[n], float y[n]) { for (long i = 0; i < n; i++) y[i] = x[i]; }),
       "auto_schedule(sizes=\"n=2000000000\")", "n=1000", "stream_stores", "!prefetch");
  const char *shares = SOURCE(void shares(int m, int n, const float x[m][n], float y[m][n]) {
    for (int i = 0; i < m; i++) {
      float sum = 1;
      for (int j = 0; j < n; j++) sum += x[i][j] * x[i][j];
      for (int j = 0; j < n; j++) y[i][j] = x[i][j] / sum;
    }
  });
  RULE(shares, "auto_schedule(sizes=\"m=2000000 n=1000\")", "m=3 n=101", "x, 1000)");
  RULE(shares, "auto_schedule(sizes=\"m=100 n=1000\")", NULL, "!prefetch");
  RULE(SOURCE(void column_sums(int m, int n, const float a[m][n], float y[n]) {
         for (int j = 0; j < n; j++) for (int i = 0; i < m; i++) y[j] += a[i][j];
       }),
       "auto_schedule(sizes=\"m=16384 n=2048\", threads=2)", "m=37 n=101", "parallelize");
  RULE(SOURCE(void scratch(int n, float a[n][n], float t[n]) {
         for (int i = 0; i < n; i++) {
           for (int j = 0; j < n; j++) t[j] = a[i][n - 1 - j];
           for (int j = 0; j < n; j++) a[i][j] = t[j];
         }
       }),
       "auto_schedule(threads=2)", NULL, "privatize(@i, t)", "parallelize(@i");
}

Test(autosched, sweeps_are_tiled_in_time_and_run_along_diagonals) {
  RULE(SOURCE(void jacobi(int steps, int n, float a[n][n], float b[n][n]) {
         for (int t = 0; t < steps; t++) {
           for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) b[i][j] = (a[i - 1][j] + a[i + 1][j]) / 2;
           for (int i = 1; i < n - 1; i++) for (int j = 0; j < n; j++) a[i][j] = (b[i - 1][j] + b[i + 1][j]) / 2;
         }
       }),
       "auto_schedule(sizes=\"steps=24 n=4000\", threads=2)", "steps=11 n=67", "lag=1", "skew(", "parallelize");
  RULE(SOURCE(void sweep(int n, double a[n][n]) {
         for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 2;
       }),
       "auto_schedule(sizes=\"n=2000\", threads=2)", "n=400", "along a diagonal", "parallelize");
}

Test(autosched, borders_are_peeled) {
  RULE(SOURCE(void ring(int n, const float x[n], float y[n]) {
         for (int i = 0; i < n; i++) y[i] = x[(i + 1) % n] + x[i < 2 ? 0 : i - 2];
       }),
       "auto_schedule()", NULL, "first 2 and last 1", "vectorize");
  RULE(SOURCE(void paths(int n, int d[n][n]) {
         for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
           d[i][j] = d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j];
       }),
       "auto_schedule(threads=2)", "n=37", "until=", "vectorize", "parallelize");
}

static const char twice_over[] = SOURCE(
  void twice_over(int n, const float a[n][n], float x[n], float y[n], float z[n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) x[i] += a[i][j];
    for (int i = 0; i < n; i++) z[i] = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i] += a[i][j] * x[i];
  });

Test(autosched, passes_can_be_called_alone) {
  RULE(twice_over, "auto_swap(sizes=\"n=4000\")\nauto_fission_fuse(sizes=\"n=4000\")", NULL,
       "swap(", "fuse(");
  RULE(SOURCE(void running(int n, const float x[n], float y[n], float z[n]) {
         for (int i = 1; i < n; i++) { y[i] = sqrtf(fabsf(x[i])); z[i] = z[i - 1] / 2 + y[i]; }
       }),
       "auto_fission_fuse()", NULL, "fission(");
  RULE(SOURCE(void columns(int n, float a[n][n]) {
         for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i][j] += 1;
       }),
       "auto_reorder()", NULL, "reorder(@i, @j)");
  RULE(SOURCE(void chain(int n, const float x[n], float t[n], float y[n]) {
         for (int i = 0; i < n; i++) t[i] = x[i] + 1;
         for (int i = 0; i < n - 1; i++) y[i] = t[i + 1];
       }),
       "auto_pluto()", NULL, "pluto_fuse(");
  RULE(SOURCE(void three(int n, float a[n][3]) {
         for (int i = 0; i < n; i++) for (int c = 0; c < 3; c++) a[i][c] = c;
       }),
       "auto_unroll()", NULL, "unroll(@c)", "!unroll(@i)");
}

Test(autosched, finishes_what_was_begun) {
  RULE(product, "io, ii = split(@i, 16)\nparallelize(io)\nauto_schedule(threads=2)",
       "m=37 n=70 k=9", "vectorize");
  RULE(product, "vectorize(@p)\nauto_schedule(threads=2)", NULL, "parallelize(@i", "!reorder");
}

Test(autosched, keeps_strict_arithmetic_and_refuses_bad_hints) {
  CHECK(product, "auto_schedule()", .sizes = "m=7 n=70 k=33", .fp = FT_FP_STRICT,
        .shows = "vector");
  CHECK_REFUSED(FT_INVALID, "no integer parameter `q`", product, "auto_schedule(sizes=\"q=3\")");
  CHECK_REFUSED(FT_INVALID, "as in `m=1024`", product, "auto_schedule(sizes=\"m=big\")");
}

Test(autosched, makes_products_of_recurrences_in_any_order_of_loops) {
  RULE(SOURCE(void by_rows(int n, unsigned a[n][n]) {
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < i; j++) {
        unsigned w = a[i][j];
        for (int k = 0; k < j; k++) w -= a[i][k] * a[j][k];
        a[i][j] = w ^ a[j][j];
      }
      for (int k = 0; k < i; k++) a[i][i] -= a[i][k] * a[i][k];
    }
  }), "auto_schedule(sizes=\"n=2000\", threads=1)", "n=105", "accumulate_in", "tile_by", "split_off", "rows along i");
  RULE(SOURCE(void by_pivots(int n, unsigned *a) {
    for (int k = 0; k < n; k++)
      for (int i = k + 1; i < n; i++) {
        a[i * n + k] ^= a[k * n + k];
        for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
      }
  }), "auto_recurrences(sizes=\"n=2000\")", "n=105", "tile_by", "min(");
  RULE(SOURCE(void later_rows(int m, int n, const unsigned w[m][m], unsigned x[m][n]) {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        for (int k = i + 1; k < m; k++) x[i][j] += w[k][i] * x[k][j];
        x[i][j] = 3 * x[i][j] + 1;
      }
  }), "auto_recurrences(sizes=\"m=1000 n=1000\")", "m=105 n=9", "96, 0", "behind=true");
}

static const char intervals[] = SOURCE(void intervals(int n, unsigned best[n][n]) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = i + 1; j < n; j++)
      for (int k = i + 1; k < j; k++)
        if (best[i][k] + best[k + 1][j] > best[i][j]) best[i][j] = best[i][k] + best[k + 1][j];
});

Test(autosched, threads_take_strips_of_right_hand_sides_and_panels_are_packed) {
  RULE(SOURCE(void solve(int n, int m, const unsigned l[n][n], unsigned x[n][m]) {
    for (int j = 0; j < m; j++) for (int i = 0; i < n; i++) {
      for (int p = 0; p < i; p++) x[i][j] -= l[i][p] * x[p][j];
      x[i][j] ^= l[i][i];
    }
  }), "auto_schedule(sizes=\"n=512 m=1024\", threads=16)", "n=105 m=67", "take strips", "x packed");
}

Test(autosched, nests_that_cross_a_matrix_both_ways_make_one_pass) {
  RULE(SOURCE(void both(int n, const unsigned a[n][n], const unsigned x[n], unsigned y[n], unsigned z[n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) y[i] += a[i][j] * x[j];
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) z[i] += a[j][i] * x[j];
  }), "auto_fission_fuse(sizes=\"n=4000\")", "n=37", "reorder(", "fuse(");
}

Test(autosched, a_table_over_intervals_gets_products_and_threads_on_diagonals) {
  RULE(intervals, "auto_schedule(sizes=\"n=2000\", threads=2)", "n=203", "best packed",
       "each diagonal");
}

Test(autosched, takes_pivots_in_blocks) {
  // Sums wrap, so a pivot's own row and column change as they do on a negative cycle.
  RULE(SOURCE(void paths(int n, unsigned d[n][n]) {
    for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
      if (d[i][k] - d[k][j] < d[i][j]) d[i][j] = d[i][k] - d[k][j];
  }), "auto_schedule(sizes=\"n=2000\", threads=2)", "n=32; n=71", "32 pivots", "trips of j outside", "rows along i");
  RULE(SOURCE(void routes(int n, unsigned *d, int *via) {
    for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) {
      unsigned first = d[i * n + k];
      for (int j = 0; j < n; j++)
        if (first - d[k * n + j] < d[i * n + j]) { d[i * n + j] = first - d[k * n + j]; via[i * n + j] = k; }
    }
  }), "auto_pivots(sizes=\"n=2000\")", "n=71", "32 pivots");
  RULE(SOURCE(void orthogonalize(int m, int n, unsigned a[m][n], unsigned q[m][n]) {
    for (int k = 0; k < n; k++) {
      for (int i = 0; i < m; i++) q[i][k] = a[i][k] ^ 5;
      for (int j = k + 1; j < n; j++) {
        unsigned r = 0;
        for (int i = 0; i < m; i++) r += q[i][k] * a[i][j];
        for (int i = 0; i < m; i++) a[i][j] -= q[i][k] * r;
      }
    }
  }), "auto_schedule(sizes=\"m=1000 n=2000\", threads=2)", "m=9 n=101", "32 pivots", "share vectors");
  RULE(intervals, "auto_pivots(sizes=\"n=2000\")", "n=9", "!pivots");
}

Test(autosched, recurrences_along_rows_share_vectors_in_transposed_copies) {
  const char *solve = SOURCE(void solve(int m, int n, const float d[m][n], float up[m][n], float x[m][n]) {
    for (int i = 0; i < m; i++) {
      float last = 0;
      for (int j = 0; j < n; j++) last = up[i][j] = (d[i][j] - last) / (3 + d[i][j] * d[i][j]);
      for (int j = n - 2; j >= 0; j--) x[i][j] = up[i][j] - 0.25f * x[i][j + 1];
    }
  });
  RULE(solve, "auto_schedule(sizes=\"m=1000 n=500\", threads=2)", "m=67 n=19", "share vectors",
       "var_reorder(x_c");
  RULE(solve, "auto_transpose(sizes=\"m=3 n=500\")", "m=3 n=5", "!cache");
}

Test(autosched, repeated_sweeps_in_place_run_along_diagonals) {
  const char *relax = SOURCE(void relax(int steps, int n, unsigned a[n][n], const unsigned f[n][n]) {
    for (int t = 0; t < steps; t++) for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
      a[i][j] = (a[i - 1][j + 1] + a[i][j - 1] + a[i + 1][j]) / 3 + f[i][j];
  });
  RULE(relax, "auto_schedule(sizes=\"steps=500 n=1000\", threads=2)", "steps=19 n=45",
       "var_skew(a_c, 1, 0, 2)", "var_skew(f_c", "lanes along i");
  RULE(relax, "auto_diagonals(sizes=\"steps=2 n=1000\")", "steps=2 n=5", "!var_skew");
}

Test(autosched, scaled_products_keep_their_register_tiles) {
  RULE(SOURCE(void gemm(int n, double alpha, const double a[n][n], const double b[n][n], double c[n][n]) {
    for (int i = 0; i < n; i++) for (int p = 0; p < n; p++) for (int j = 0; j < n; j++)
      c[i][j] += alpha * a[i][p] * b[p][j];
  }), "auto_schedule(sizes=\"n=1000\", threads=1)", "n=53", "6 rows along i", "var_absorb(a_c");
  RULE(SOURCE(void update(int n, const double a[n][n], const double b[n][n], double c[n][n]) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int p = 0; p < n; p++) sum += a[i][p] * b[p][j];
      c[i][j] = 2 * sum + 0.5 * c[i][j];
    }
  }), "auto_schedule(sizes=\"n=1200\", threads=1)", "n=53", "rows along i", "b packed");
  RULE(SOURCE(void rank_2k(int n, const float a[n][n], const float b[n][n], float c[n][n]) {
    for (int i = 0; i < n; i++) for (int p = 0; p < n; p++) for (int j = 0; j <= i; j++)
      c[i][j] += a[j][p] * 2 * b[i][p] - b[j][p] * 2 * a[i][p];
  }), "auto_schedule(sizes=\"n=1000\", threads=2)", "n=53", "split_sum", "var_absorb");
}

Test(autosched, tiles_time_over_sweeps_with_borders) {
  RULE(SOURCE(void waves(int steps, int n, unsigned p[n][n], unsigned q[n][n], const unsigned edge[steps]) {
    for (int t = 0; t < steps; t++) {
      for (int j = 0; j < n; j++) p[0][j] = edge[t];
      for (int i = 0; i < n; i++) p[i][0] = edge[t] + i;
      for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) p[i][j] += q[i][j] - q[i - 1][j];
      for (int i = 0; i < n - 1; i++) for (int j = 0; j < n; j++) q[i][j] += p[i + 1][j] - p[i][j];
    }
  }), "auto_time_tile(sizes=\"steps=200 n=3000\", threads=2)", "steps=19 n=45", "tile_by", "skew");
}
