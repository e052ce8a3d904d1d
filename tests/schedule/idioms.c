// The steps that undo a way of writing: reroll, unblock, unflatten and unswitch.
#include "harness/check.h"

#include <stdio.h>

Test(idioms, reroll_finds_the_copies) {
  CHECK(SOURCE(void f(int n, const float x[n], float y[n]) {
          for (int i = 0; i + 3 < n; i += 4) {
            float a = x[i], b = x[i + 1], c = x[i + 2], d = x[i + 3];
            y[i] += a * 2;
            y[i + 1] += b * 2;
            y[i + 2] += c * 2;
            y[i + 3] += d * 2;
          }
        }),
        "r = reroll(@i)\nvectorize(r)", .shows = "y[i] += x[i] * 2");
  CHECK(SOURCE(void f(int n, int y[2 * n]) {
          for (int i = n - 1; i >= 0; i--) {
            int t = y[2 * i + 1];
            if (t > 9)
              t = 9;
            y[2 * i + 1] = t;
            t = y[2 * i];
            if (t > 9)
              t = 9;
            y[2 * i] = t;
          }
        }),
        "reroll(@i)");
}

Test(idioms, reroll_keeps_a_recurrence_in_order) {
  CHECK(SOURCE(void f(int n, unsigned y[2 * n + 1]) {
          for (int i = 0; i < n; i++) {
            y[2 * i + 1] += 3 * y[2 * i];
            y[2 * i + 2] += 3 * y[2 * i + 1];
          }
        }),
        "reroll(@i)");
  CHECK_REFUSED(FT_UNSUPPORTED, "not copies", SOURCE(void f(int n, unsigned y[2 * n + 1]) {
                  for (int i = 0; i < n; i++) {
                    unsigned a = y[2 * i], b = y[2 * i + 1];
                    y[2 * i + 1] += 3 * a;
                    y[2 * i + 2] += 3 * b;
                  }
                }),
                "reroll(@i)");
}

Test(idioms, reroll_cuts_a_sum_only_where_it_may_be_regrouped) {
  const char *source = SOURCE(float f(int n, const float x[n]) {
    float s = 0;
    for (int i = 0; i < n - 2; i += 3)
      s += x[i] * x[i] + x[i + 1] * x[i + 1] + x[i + 2] * x[i + 2];
    return s;
  });
  CHECK(source, "reroll(@i)", .shows = "s += x[i] * x[i];");
  CHECK_REFUSED(FT_UNSUPPORTED, "not copies", source, "reroll(@i)", .fp = FT_FP_STRICT);
  source = SOURCE(float f(int n, const float x[n]) {
    float s = 0;
    for (int i = 0; i < n - 2; i += 3)
      s = s + x[i] * x[i] + x[i + 1] * x[i + 1] + x[i + 2] * x[i + 2];
    return s;
  });
  CHECK(source, "reroll(@i)", .shows = "s += x[i] * x[i];");
  CHECK_REFUSED(FT_UNSUPPORTED, "not copies", source, "reroll(@i)", .fp = FT_FP_STRICT);
}

Test(idioms, reroll_refuses_copies_that_differ) {
  CHECK_REFUSED(FT_UNSUPPORTED, "not copies", SOURCE(void f(int n, float y[3 * n]) {
                  for (int i = 0; i < n; i++) {
                    y[3 * i] *= 2;
                    y[3 * i + 1] *= 2;
                  }
                }),
                "reroll(@i)");
  CHECK_REFUSED(FT_UNSUPPORTED, "not copies", SOURCE(void f(int n, float y[2 * n]) {
                  for (int i = 0; i < n; i++) {
                    y[2 * i] *= 2;
                    y[2 * i + 1] *= 3;
                  }
                }),
                "reroll(@i)");
}

Test(idioms, unblock_shrinks_a_register_block) {
  CHECK(SOURCE(void f(int m, int n, const float x[2 * m][n], const float w[4 * n][n],
                      float y[2 * m][4 * n]) {
          for (int i = 0; i < 2 * m; i += 2)
            for (int j = 0; j < n; j++) {
              float acc[2][4] = {0};
              for (int p = 0; p < n; p++)
                for (int c = 0; c < 4; c++) {
                  float weight = w[4 * j + c][p];
                  for (int r = 0; r < 2; r++) {
                    int row = i + r;
                    acc[r][c] += x[row][p] * weight;
                  }
                }
              for (int r = 0; r < 2; r++)
                for (int c = 0; c < 4; c++)
                  y[i + r][4 * j + c] = acc[r][c];
            }
        }),
        "unblock(@i)\nunblock(@j)", .shows = "float acc;");
}

Test(idioms, unblock_joins_cache_tiles_with_short_ends) {
  CHECK(SOURCE(void f(int m, int n, const float x[m][n], float y[n][m]) {
          int i, j;
          float t;
          for (int ii = 1; ii < m; ii += 8)
            for (int jj = 0; jj < n; jj += 4)
              for (i = ii; i < ii + 8 && i < m; i++)
                for (j = jj; j < (jj + 4 < n ? jj + 4 : n); j++) {
                  t = x[i][j];
                  y[j][i] = t * t;
                }
        }),
        "unblock(@ii)\nunblock(@jj)", .shows = "y[jj][ii]");
}

Test(idioms, unblock_refuses_elements_that_meet) {
  CHECK_REFUSED(FT_ILLEGAL, "y", SOURCE(void f(int n, float y[4 * n + 1]) {
                  for (int b = 0; b < 4 * n; b += 4)
                    for (int t = 0; t < 2; t++)
                      for (int r = 0; r < 4; r++)
                        y[b + r] = y[b + r + 1] * 2;
                }),
                "unblock(@b)");
  CHECK_REFUSED(FT_UNSUPPORTED, "`s` is set once", SOURCE(void f(int n, float y[4 * n]) {
                  for (int b = 0; b < 4 * n; b += 4) {
                    float s = 0;
                    for (int r = 0; r < 4; r++)
                      s += y[b + r];
                    for (int r = 0; r < 4; r++)
                      y[b + r] = s;
                  }
                }),
                "unblock(@b)");
  CHECK_REFUSED(FT_UNSUPPORTED, "share entries", SOURCE(void f(int n, float y[4 * n]) {
                  for (int b = 0; b < 4 * n; b += 4) {
                    float t[4];
                    for (int r = 0; r < 4; r++)
                      t[r] = y[b + r];
                    for (int r = 0; r < 4; r++)
                      y[b + r] = t[3 - r];
                  }
                }),
                "unblock(@b)");
}

Test(idioms, unflatten_takes_a_counter_apart) {
  CHECK(SOURCE(void f(int l, int m, int n, const float u[l], const float v[m][n],
                      float y[l * m * n]) {
          for (int t = 0; t < l * m * n; t++)
            y[t] = u[t / (m * n)] * v[t % (m * n) / n][t % n] + (float)(t / n % m);
        }),
        "o, i = unflatten(@t)\nvectorize(i)\nunflatten(o)");
}

Test(idioms, unflatten_allows_a_short_last_row_and_any_divisor) {
  CHECK(SOURCE(void f(int n, int d, int y[n]) {
          for (int t = 0; t < n; t++)
            if (d != 3)
              y[t] = t / (d - 3) * 100 + t % (d - 3);
        }),
        "unflatten(@t)", "n=17 d=0; n=17 d=3; n=17 d=8");
  CHECK_REFUSED(FT_UNSUPPORTED, "known before it", SOURCE(void f(int n, int y[n]) {
                  for (int t = 0; t < n; t++)
                    y[t] = t % (t / 1 + 1);
                }),
                "unflatten(@t)");
}

Test(idioms, unflatten_finds_the_rows_of_an_array_that_is_also_used_flat) {
  CHECK(SOURCE(void f(int m, int n, float y[m * n]) {
          for (int i = 1; i < m; i++)
            for (int j = 0; j < n; j++)
              y[i * n + j] += y[(i - 1) * n + j];
          for (int e = 0; e < m * n; e++)
            y[e] *= 2;
        }),
        "o, i = unflatten(@e)\nparallelize(o)");
}

Test(idioms, unswitch_tells_swapped_buffers_apart) {
  const char *source = SOURCE(void f(int n, int sweeps, float a[n], float b[n]) {
    for (int left = sweeps; left > 0; left /= 2) {
      for (int i = 1; i < n - 1; i++)
        b[i] = (a[i - 1] + a[i + 1]) / 2;
      float *t = a;
      a = b;
      b = t;
    }
  });
  CHECK(source, "auto_normalize()\nparallelize(<For>&!:>><For>)");
}

Test(idioms, unswitch_leaves_what_changes_or_may_fault) {
  CHECK_REFUSED(FT_UNSUPPORTED, "no condition", SOURCE(void f(int n, int d, int y[n]) {
                  int flag = 0;
                  for (int i = 0; i < n; i++) {
                    if (flag)
                      y[i] = 1;
                    if (n / d > 2)
                      flag = y[i] > 0;
                  }
                }),
                "unswitch(@i)");
}

Test(idioms, prune_drops_only_what_nothing_reads) {
  CHECK(SOURCE(int f(int n, int y[2 * n]) {
          int k = 0, sum = 0;
          for (int i = 0; i < n; i++) {
            sum += y[k];
            k += 2;
          }
          return sum + k;
        }),
        "prune(@i)", .shows = "sum += y[i * 2];\n  }");
  CHECK_REFUSED(FT_INVALID, "may be read", SOURCE(int f(int n, int y[n]) {
                  int last = 0;
                  for (int i = 0; i < n; i++)
                    last = y[i];
                  return last;
                }),
                "prune(@i)");
}

Test(idioms, renumber_counts_the_trips) {
  CHECK(SOURCE(void f(int n, int y[n + 1]) {
          for (int i = 1; i < n; i += 2)
            y[i] += y[i - 1] + i;
          for (int k = n; k > 2; k -= 3)
            y[k] -= y[k - 3];
        }),
        "renumber(@i)\nrenumber(@k)\nvectorize(@i)", .shows = "y[i * 2 + 1] +=");
}

Test(idioms, the_fields_of_a_record_are_stored_together) {
  CHECK(SOURCE(void f(int n, const short x[3 * n], short y[3 * n], int z[2 * n + 2]) {
          for (int i = 0; i < n; i++) {
            y[3 * i + 2] = x[3 * i];
            int t = y[3 * i] * 3;
            if (t > 9)
              t = 9;
            y[3 * i] += t;
            y[3 * i + 1] = y[3 * i + 1] - x[3 * i + 1];
          }
          for (int k = 0; k < n; k++) {
            z[2 * k + 2] = k;
            z[2 * k + 3] = z[2 * k] + z[2 * k + 2];
          }
        }),
        "vectorize(@i, 8)\nvectorize(@k, 4)", "n=19");
}

Test(idioms, reroll_joins_sums_that_are_only_added_together) {
  CHECK(SOURCE(int f(int n, const int x[n]) {
          int even = 1, odd = 2, i = 0;
          for (; i + 1 < n; i += 2) {
            even += x[i];
            odd += x[i + 1];
          }
          for (; i < n; i++)
            odd += x[i];
          return 3 * (odd + n + even);
        }),
        "reroll(@i.1)");
  static const char *const endings[] = {
      "return even - odd;", "return even + odd + odd;", "odd = 0; return even + odd;",
      "int all = even + odd; return all * odd;", "if (n > 3) return even; return even + odd;"};
  for (size_t k = 0; k < sizeof endings / sizeof *endings; k++) {
    char source[300];
    snprintf(source, sizeof source,
             "int f(int n, const int x[2 * n]) { int even = 0, odd = 0;"
             "for (int i = 0; i < n; i++) { even += x[2 * i]; odd += x[2 * i + 1]; } %s }",
             endings[k]);
    CHECK_REFUSED(FT_UNSUPPORTED, "not copies", source, "reroll(@i)");
  }
}

Test(idioms, a_tail_of_bytes_that_cannot_step_back) {
  CHECK(SOURCE(int f(int n, const signed char x[n], signed char y[n]) {
          int sum = 0;
          for (int i = 0; i < n; i++) {
            int t = x[i] + y[i];
            y[i] = t > 100 ? 100 : t;
            sum += t;
          }
          return sum;
        }),
        "vectorize(@i, 16)\nunroll(@i, 2)", "n=31; n=47; n=49");
}
