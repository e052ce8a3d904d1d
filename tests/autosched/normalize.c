// Loops that were tuned by hand get their plain form back before they are planned.
#include "harness/check.h"

Test(normalize, a_countdown_that_was_unrolled) {
  CHECK(SOURCE(void f(unsigned n, const float *x, float *y) {
          unsigned pairs = n >> 1;
          while (pairs > 0) { *y++ = *x++ * 2; *y++ = *x++ * 2; pairs--; }
        }),
        "auto_normalize()\nvectorize($reroll{@while})");
}

Test(normalize, blocks_and_a_flat_counter) {
  CHECK(SOURCE(void f(int m, int n, const float x[n], float y[m * n], float z[n][n]) {
          for (int top = 0; top < n; top += 4)
            for (int j = 0; j < n; j++)
              for (int i = top; i < top + 4 && i < n; i++) z[i][j] = x[i] * x[j];
          for (int e = 0; e < m * n; e++) y[e] += x[e % n];
        }),
        "auto_normalize()\nparallelize($unblock{@top})\nvectorize($unflatten.1{@e})");
}

Test(normalize, channels_that_are_treated_alike_join_the_pixels) {
  CHECK(SOURCE(void f(int n, const float x[n + 1][3], float y[n][3]) {
          for (int i = 0; i < n; i++) for (int c = 0; c < 3; c++) y[i][c] = x[i][c] + x[i + 1][c];
        }),
        "auto_normalize()\nvectorize($merge{@i, @c})");
}

Test(normalize, other_channels_are_unrolled) {
  CHECK(SOURCE(void f(int n, const float gain[3], float y[n][3]) {
          for (int i = 0; i < n; i++) for (int c = 0; c < 3; c++) y[i][c] *= gain[c];
        }),
        "auto_normalize()\nvectorize(@i)", .shows = "y[i][2] *= gain[2]");
}

Test(normalize, a_vector_that_is_also_used_by_rows_keeps_its_lanes) {
  CHECK(SOURCE(void f(int m, int n, const float *w, float *x, float y[m * n]) {
          for (int h = 0; h < m; h++) for (int e = 0; e < n; e++) x[h * n + e] *= 2;
          for (int i = 0; i < m * n; i++) {
            float sum = 0;
            for (int j = 0; j < m * n; j++) sum += w[i * m * n + j] * x[j];
            y[i] = sum;
          }
        }),
        "auto_schedule(sizes=\"m=6 n=48\", threads=1)", .shows = "(int64_t)m * (int64_t)n; j++) { // vector");
}
