// Loops as people write them: which are counted, and what their variables hold.
#include "against_c.h"

static Sample counted[] = {
    {SOURCE(void forms(int n, int y[n + 2]) {
       for (int i = 0; i <= n; ++i) y[i] += 1;
       for (long i = n; i >= 1; i = i - 1) y[i] += y[i - 1];
       for (int i = 1; n > i; i += 3) y[i] *= 2;
       for (int i = 0; i != n; i++) y[i] ^= i;
       for (int i = 0; 2 * i + 1 < n; i++) y[2 * i + 1]--;
       for (int i = n; i > 0 && i > n - 4; i -= 2) y[i] = 9;
     }), .loops = "FFFFFF"},
    {SOURCE(long afterwards(int n, int m, int y[n]) {
       int i, j = 40, k = 2;
       for (i = 0; i < n; i++) for (j = i; j < m; j += 3) y[i] += j;
       long first = i;
       for (i = n; i > m; i--) {}
       for (; k < m;  k++) ;
       return first * 1000000 + i * 10000 + j * 100 + k;
     }), .loops = "FFFF"},
    {SOURCE(int doubling(int n, int y[n]) {
       int i = -1;
       for (int size = 1; size < n; size *= 2) {
         for (i = 0; i + size < n; i += 2 * size) y[i] += y[i + size];
         for (int k = n - 1; k >= 0; k -= size) y[k] ^= size;
       }
       return i;
     }), .loops = "WFF"},
    {SOURCE(void sizes(size_t n, unsigned m, float y[n + 1][m + 1]) {
       for (size_t i = 0; i < n; i++) for (unsigned j = 0; j < m; j++) y[i + 1][j + 1] += y[i][j];
     }), "y[i + 1][j + 1] += y[i][j];", "FF"},
    {SOURCE(void wrapped_start(size_t n, int y[n + 1]) {
       for (size_t i = 0; i < n; i++) for (size_t j = i - 1; j < n; j++) y[j]++;
       for (int i = -1; i < n; i++) y[0] = 77;
       for (size_t i = 0; i < n - n - 1 && i < n; i++) y[i] += 3;
       for (size_t i = n; i-- > 0;) y[i] += y[i + 1];
       for (size_t i = n - 1; i != (size_t)-1; i--) y[i] ^= 5;
       for (unsigned i = 0; i < (unsigned)n; i += 3) y[i]++;
     }), .loops = "FFFFFFF"},
    {SOURCE(void fours(unsigned n, float y[n]) { for (unsigned i = 0; i + 4 <= n; i += 4) y[i + 3] += y[i]; }),
     "y[i + 3] += y[i];", "F"},
    {SOURCE(void real_bounds(int n, int y[n + 1]) {
       for (int i = 0; i < sqrt(n - 2); i++) y[i] += 1;
       for (int i = 0; n / 2.0 >= i; i++) y[i] += 10;
       for (int i = n; i > n * 0.3; i--) y[i] += 100;
       for (long i = n; sqrt(n - 3) <= i; i--) y[i] += 1000;
     }), .loops = "FFFF"},
    {SOURCE(void tiles(int n, int size, float y[n]) {
       for (int start = 0; start < n; start += size + 1) {
         int end = start + size + 1;
         if (end > n) end = n;
         for (int i = start; i < end; i++) y[i] += start;
       }
     }), "i < ft_min(", "FF"},
    {SOURCE(void rows(int n, const int ptr[n + 1], const int column[n + 1], const float x[n + 1], float y[n]) {
       for (int i = 0; i < n; i++)
         for (int k = ptr[i]; k < ptr[i + 1]; k++) y[i] += x[column[k]];
     }), "k = ptr[i]; k < (int64_t)ptr[i + 1]", "FF"},
    {SOURCE(int changed_start(int n, int y[n + 1]) {
       int i;
       for (i = y[0]; i < n; i++) y[0] += i;
       return i;
     }), .loops = "F"},
    {SOURCE(int packed(int n, int m, const float x[n][m], float y[n * m]) {
       int k = 0;
       for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) y[k++] = x[i][j];
       return k;
     }), "j++) {\n      y[i * (int64_t)m + j] = x[i][j];\n    }", "FF"},
    {SOURCE(void two_at_once(int n, const int x[n], int y[2 * n]) {
       for (int i = 0, j = 0, half = 0; i < n; i++, j += 2, half = i / 2) {
         if (x[i] & 1) continue;
         y[j] = half;
       }
     }), "y[i * 2] =", "F"},
    {SOURCE(int uneven(int n, const int x[n], int y[n], int z[n * n + 1]) {
       int kept = 0, at = 0;
       for (int i = 0; i < n; i++) {
         if (x[i] > 1) y[kept++] = x[i];
         for (int j = 0; j < i; j++) z[at++] = j;
       }
       return kept + 100 * at;
     }), .loops = "FF"},
    {SOURCE(void by_parameter(int n, float y[n + 1]) { for (; n > 0; n--) y[n - 1] += y[n]; y[n] = 1; }),
     .loops = "F"},
    {"#define UP_TO(i, n) for (; i < (n); /* ; */ i++)\n"
     "void hints(int n, float y[n]) {\n#pragma scop\n int i = 0;\n UP_TO(i, n) y[i] += 1;\n"
     "#pragma clang loop vectorize(enable)\n for (int j = 0; j < n; j++) y[j] *= 2;\n"
     "#pragma GCC unroll 4\n for (int j = 0; j < n; j++) y[j] -= 1;\n#pragma endscop\n}\n",
     .loops = "FFF"},
};

Test(loops, counted) {
  CHECK_SAMPLES(counted);
}

static Sample uncounted[] = {
    {SOURCE(int search(int n, const int x[n], int y[n]) {
       int i;
       for (i = 0; i < n; i++) {
         if (x[i] == 1) continue;
         if (x[i] == 2) break;
         for (int j = 0; j < i; j++) y[j]++;
       }
       for (int j = 0; j < n; j++) if (x[j] == 3) return -j;
       return i;
     }), .loops = "WFW"},
    {SOURCE(void moving(int n, int y[n + 1]) {
       for (int i = 0; i < n; i++) { y[i] += 1; i += y[i] & 1; }
       for (int i = 0; i < y[0]; i++) y[0]--;
       for (int i = 1; i < n; i *= 2) y[i] = i;
       for (int i = 0, j = n - 1; i < j; i++, j--) y[i] -= y[j];
       for (int i = 0; i * i < n; i++) y[i]++;
       for (float f = 0; f < n; f += 0.5f) y[0]++;
     }), .loops = "WWWWWW"},
    {SOURCE(int wrapping(size_t n, int y[n]) {
       int trips = 0;
       for (uint8_t i = 250; i != 4; i++) trips++;
       for (uint8_t i = 1; i < 255; i += 3) trips++;
       for (size_t i = n - 1; i < n; i--) y[i] += trips++;
       int direction = n % 2 ? -1 : 1;
       for (size_t i = n / 2; i < n; i += direction) y[i] += trips++;
       return trips;
     }), .loops = "WWWW"},
    {SOURCE(static int halve(int *k) { return *k /= 2; }
     int conditions(int n, int y[n + 1]) {
       int k = n, trips = 0;
       while (halve(&k)) { if (k == 2) continue; y[k]++; }
       do { if (++trips == 2) continue; y[0]++; } while (k++ < n);
       for (;;) if (trips++ > 5) break;
       for (k = 0;; k++) if (k >= n) break;
       while (n--) y[n] += n;
       do y[0]++; while (0);
       return trips + k + n;
     }), .loops = "WWWWF"},
};

Test(loops, uncounted) {
  CHECK_SAMPLES(uncounted);
}

Test(loops, schedule_as_plain_ones_do) {
  CHECK(SOURCE(void f(size_t n, size_t m, const float x[n][m], float y[n][m]) {
          size_t i, j;
          for (i = 0; i < n; i++) for (j = 0; j < m; j++) y[i][j] = x[i][j] + 1;
        }), "reorder(@j, @i)\nparallelize(@j)");
  CHECK(SOURCE(int f(int n, int m, const float x[n][m], float y[n * m]) {
          int k = 0, i, j = 0;
          for (i = 0; i < n; i++) for (j = 0; j < m; j++) y[k++] = x[i][j];
          return k + i;
        }), "parallelize(@i)\nvectorize(@j)");
  CHECK(SOURCE(void f(int n, int m, const float *x, float *y) {
          for (int i = 0; i < n; i++, x += m) for (int j = 0; j < m; j++) *y++ = x[j] * 2;
        }), "reorder(@j, @i)\nparallelize(@j)");
  CHECK(SOURCE(void f(int n, const int x[n][n], int y[n]) {
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { if (x[i][j] == 1) break; y[i] += j; }
        }), "parallelize(@i)");
}

static Sample whiles[] = {
    {SOURCE(int tests_first(int n, int y[n + 2]) {
       int i = 0, left = n, *p = y, *end = y + n;
       while (i < n) { y[i] += 1; i++; y[i] *= 2; }
       while (left--) *p++ += left;
       left = n;
       while (--left >= 0) { if (y[left] & 1) continue; y[left] ^= i; }
       for (p = y; p + 1 < end;) { *p++ += 3; *p++ -= i; }
       for (int k = n; k >= 3; ) { y[k] += k; k -= 3; }
       return i * 10000 + left * 100 + (int)(p - y);
     }), .loops = "FFFFF"},
    {SOURCE(int tests_last(int n, int m, int y[n + m + 3]) {
       int i = m, k = n + 1, j = 0;
       do y[i] += i; while (++i < n);
       do { y[k] *= 3; if (k & 2) continue; y[0]++; } while (--k);
       do { y[j] -= j; j += 2; } while (j <= n);
       do y[n] ^= j; while (m-- > 0);
       return i * 1000000 + k * 10000 + j * 100 + m;
     }), .loops = "FFFF"},
    {SOURCE(unsigned without_sign(unsigned n, size_t m, int y[n + m + 1]) {
       unsigned blocks = n >> 1, once = n + 1;
       int *p = y;
       while (blocks > 0) { *p++ += 1; *p++ += 2; blocks--; }
       while (n--) y[n] *= 3;
       while (m >= 4) { y[m] += (int)m; m -= 4; }
       if (once) do y[0]++; while (--once);
       return n + blocks + once + (unsigned)m;
     })},
    {SOURCE(int wraps_at_once(int n, int y[1]) {
       uint8_t left = (uint8_t)n, up = (uint8_t)(255 - n);
       do y[0]++; while (--left);
       do y[0] += 3; while (++up < 200);
       return left + up;
     })},
    {SOURCE(void moves_unevenly(int n, int y[n + 2]) {
       int i = 0, j = 0, k = 0;
       while (i < n) { if (y[i] & 1) i++; i++; }
       while (j < n) { y[j]++; for (int t = 0; t < 2; t++) j++; }
       while (k < n) { int step = 1 + (k & 1); y[k]--; k += step; }
     }), .loops = "WWFW"},
    {SOURCE(int swaps(int n, int a[n + 1], int b[n + 1]) {
       for (int left = n; left > 0; left /= 2) {
         for (int i = 1; i <= n; i++) b[i] = (a[i - 1] + a[i]) % 100;
         if (b[n] == 7) break;
         int *t = a; a = b; b = t;
       }
       return a[n];
     }), .loops = "WF"},
};

Test(loops, whiles) {
  CHECK_SAMPLES(whiles);
}

Test(loops, whiles_are_named_and_scheduled) {
  CHECK(SOURCE(void f(unsigned m, unsigned n, const float *x, float *y) {
          while (m--) { unsigned left = n; while (left > 0) { *y++ = *x++ * 2; left--; } }
        }), "parallelize(@while.1)\nvectorize(@while.2)");
  CHECK(SOURCE(void f(int n, float y[n + 1]) { int i = 0; do y[i] *= 2; while (++i < n); }),
        "vectorize(@do)");
}

static Sample continued[] = {
    {SOURCE(int amount_by_path(int n, const int x[n], int y[2 * n]) {
       int k = 0, d = 0;
       for (int i = 0; i < n; i++, k += d) { d = 1; y[k] = i; if (x[i] & 1) continue; d = 2; }
       return k;
     }), .loops = "F"},
};

static Sample wrapping_steps[] = {
    {SOURCE(int adds_a_huge_step(int n, const int x[1], int y[n + 1]) {
       unsigned step = x[0] & 1 ? -1 : -2; int i;
       for (i = n; i > 0; i += step) y[i]++;
       return i;
     }), .loops = "W"},
};

Test(loops, an_unsigned_step_may_go_backward) {
  CHECK_SAMPLES(wrapping_steps);
}

Test(loops, a_step_clause_sees_the_path_that_reached_it) {
  CHECK_SAMPLES(continued);
}

Test(loops, a_subscript_that_is_clamped_by_choosing_keeps_its_rows) {
  CHECK(SOURCE(void f(int h, int w, float *x, float *y) {
          for (int r = 0; r < h; r++) for (int c = 0; c < w; c++) {
            int at = r * w + c, up = r == 0 ? at : at - w, right = c == w - 1 ? at : at + 1;
            y[at] = x[up] + x[right];
          }
          for (int r = 0; r < h; r++) for (int c = 0; c < w; c++) x[r * w + c] = y[r * w + c];
        }), "parallelize(@r.1)\nvectorize(@c.1)");
}

static Sample unsigned_counters[] = {
    {SOURCE(unsigned rows(unsigned m, unsigned n, int y[m * n + 1]) {
       unsigned k = 0, row = 0, back = m * n;
       for (unsigned i = 0; i < m; i++) for (unsigned j = 0; j < n; j++) y[k++] += (int)(i - j);
       for (unsigned i = 0; i < m; i++, row += n) for (unsigned j = 0; j < n; j++) y[row + j] *= 3;
       for (unsigned i = 0; i < m; i++) { y[back] -= 1; back -= n; }
       return k + 2 * row + 3 * back;
     }), .loops = "FFFFF"},
    {SOURCE(void wraps(int n, int y[4]) {
       unsigned k = 4294967290U, step = 0x9e3779b9U;
       for (int i = 0; i < n; i++) y[k++ % 4] += i;
       for (int i = 0; i < n; i++, k += step) y[k >> 30] += i;
     }), .loops = "FF"},
};

Test(loops, unsigned_counters) {
  CHECK_SAMPLES(unsigned_counters);
  CHECK(SOURCE(void f(unsigned m, unsigned n, const float *x, float *y) {
          unsigned k = 0;
          for (unsigned i = 0; i < m; i++) for (unsigned j = 0; j < n; j++) y[k++] = x[j];
        }), "parallelize(@i)\nvectorize(@j)");
}

Test(loops, a_while_that_counts_is_selected_as_it_was_written) {
  CHECK(SOURCE(void f(long n, int y[n]) {
    long k = 0;
    while (k < n) y[k++] = 1;
    for (long i = 0; i < n; i++) y[i] += 2;
  }), "vectorize(<For>)\ncache(<While>, y)");
}
