// Steps for loops that look serial. Each case is also run after `vectorize`, which must accept it.
#include "harness/check.h"

#define LONG "n=31; n=32; n=33; n=64; n=65; n=211"

Test(serial, counters) {
  CHECK(SOURCE(int f(int n, int start, int by, const int x[restrict n], int y[restrict n]) {
    int k = start;
    size_t total = 3;
    for (int i = n - 1; i >= 0; i -= 2) {
      if (x[i] > 1) k += by; else { k += by - 1; k++; }
      total -= 2;
      y[i] = x[i] * k + total;
    }
    return k + total;
  }), "close_scalars(@i)\nvectorize(@i)", LONG);
  CHECK(SOURCE(void f(int n, float a[restrict n], float b[restrict 2 * n]) {
    int j = -1, k;
    for (int i = 0; i < n; i++) {
      k = j + 1;
      a[i] = b[k];
      j = k + 1;
      b[j] = a[i] + 1;
    }
  }), "close_scalars(@i)\nvectorize(@i)", LONG, .shows = "b[i * 2 + 1]");
}

Test(serial, float_counters_must_be_exact) {
  CHECK(SOURCE(float f(float y[100]) {
    float t = -3;
    for (int i = 0; i < 100; i++) {
      y[i] *= t;
      t += 0.25f;
    }
    return t;
  }), "close_scalars(@i)\nvectorize(@i)", .fp = FT_FP_STRICT);
  CHECK_REFUSED(FT_UNSUPPORTED, "carries no scalar", SOURCE(void f(float y[100]) {
    float t = 0;
    for (int i = 0; i < 100; i++) y[i] *= t += 0.1f;
  }), "close_scalars(@i)");
  CHECK_REFUSED(FT_UNSUPPORTED, "carries no scalar", SOURCE(void f(int n, float y[n]) {
    float t = 0;
    for (int i = 0; i < n; i++) y[i] *= t += 1;
  }), "close_scalars(@i)");
}

Test(serial, delays) {
  CHECK(SOURCE(float f(int n, int count, const float x[n], float y[n]) {
    float last = 5, before = 7;
    int seen = -1;
    for (int i = 0; i < n; i++) {
      float now = x[i] > 0 ? x[i] : 2;
      y[i] = now + 2 * last - before + seen;
      before = last;
      last = now;
      seen = count++;
    }
    return last - before + seen + count;
  }), "close_scalars(@i)\nvectorize(@i)", LONG, FT_FP_STRICT);
  CHECK(SOURCE(void f(int n, const int x[restrict n], int y[restrict n]) {
    int left = n - 1;
    for (int i = 0; i < n; i++) {
      y[i] = x[i] - x[left];
      left = i;
    }
  }), "close_scalars(@i)\nvectorize(@i)", LONG, .shows = "x[i - 1]");
}

Test(serial, scalars_that_alternate) {
  CHECK(SOURCE(float f(int n, const float x[restrict n], float y[restrict n]) {
    float sign = 1, zero = 0;
    int odd = 0;
    for (int i = 2; i < n; i++) {
      y[i] = sign * x[i - odd] + copysignf(1, zero);
      sign = -sign;
      zero = -zero;
      odd = 1 - odd;
    }
    return sign + 4 * odd;
  }), "close_scalars(@i)\nvectorize(@i)", LONG, FT_FP_STRICT);
  CHECK_REFUSED(FT_UNSUPPORTED, "carries no scalar", SOURCE(void f(int n, int y[n]) {
    int phase = 0;
    for (int i = 0; i < n; i++) y[i] = phase = (phase + 1) % 3;
  }), "close_scalars(@i)");
}

Test(serial, what_has_no_closed_form) {
  CHECK_REFUSED(FT_UNSUPPORTED, "carries no scalar", SOURCE(void f(int n, int x[n]) {
    int last = 0, kept = 0, doubled = 1;
    unsigned char narrow = 0;
    for (int i = 0; i < n; i++) {
      int now = x[i];
      x[i] = last + kept + doubled + narrow++;
      last = now;
      if (i % 3) kept = i;
      doubled = doubled * 2 % 7;
    }
  }), "close_scalars(@i)");
}

Test(serial, flags_and_last_indices) {
  CHECK(SOURCE(int f(int n, const int x[n], int y[n], int out[1]) {
    int last = -1, value = 9, other = -2;
    bool changed = false;
    for (int i = n - 1; i >= 0; i--) {
      int v = x[i] * 2;
      if (v > 4) { last = i; value = v + 1; }
      if (y[i] != v) changed = true; else if (i % 5 == 0) changed = true;
      other = v == 2 ? i : other;
      if (v == 6) out[0] = i;
      y[i] = v;
    }
    return last + 100 * value + 10000 * changed + other;
  }), "defer_stores(@i)\nvectorize(@i)", LONG);
  CHECK(SOURCE(int f(int n, const int x[n]) {
    int last = -1;
    for (int i = 0; i < n; i++) if (x[i] > 1) last = i;
    return last;
  }), "defer_stores(@i)\nvectorize(@i)", LONG, .shows = "int32_t last_trips");
  CHECK_REFUSED(FT_UNSUPPORTED, "only overwrites", SOURCE(int f(int n, int x[n]) {
    int old = 0, read = 0, mixed = 0;
    for (int i = 0; i < n; i++) {
      if (x[i] > 1) old = x[i];
      if (x[i] > read) read = i;
      if (x[i] > 2) mixed = 1; else mixed = 2;
      x[i] = 0;
    }
    return old + read + mixed;
  }), "defer_stores(@i)");
}

Test(serial, statements_in_a_new_order) {
  CHECK(SOURCE(void f(int n, int a[n + 1], int b[n + 1], int c[n + 1]) {
    int t;
    for (int i = 1; i < n; i++) {
      t = a[i] + b[i];
      a[i] = t + c[i - 1];
      t = b[i] * 3;
      c[i] = t;
    }
  }), "sort_body(@i)\nvectorize(@i)", LONG);
  CHECK(SOURCE(void f(int n, int a[n + 1], int b[n + 1]) {
    for (int i = 0; i < n; i++) {
      a[i] = b[i] * 2;
      b[i] = b[i] + 1;
      if (a[i + 1] > 1) b[i] = 3;
      a[i + 1] = b[i] + a[i + 1];
    }
  }), "sort_body(@i)\nvectorize(@i)", LONG);
  CHECK_REFUSED(FT_UNPROVED, "cycle", SOURCE(void f(int n, int a[n], int b[n]) {
    for (int i = 1; i < n; i++) {
      a[i] = b[i - 1] + 1;
      b[i] = a[i] % 3;
    }
  }), "sort_body(@i)");
}

Test(serial, blocks_are_skipped) {
  const char *script = "test = skip_blocks(@i, 16)\nvectorize(test)";
  CHECK(SOURCE(int f(int n, const float x[n], float *most) {
    float best = -1, v;
    int at = -1;
    for (int i = 0; i < n; i++) {
      v = fabsf(x[i]) + i % 40;
      if (v <= best) continue;
      best = v;
      at = i;
    }
    *most = best;
    return at;
  }), script, LONG, FT_FP_STRICT);
  CHECK(SOURCE(int f(int n, const int x[n]) {
    int at = n - 1;
    for (int i = n - 2; i >= 0; i -= 3)
      if (x[i] <= x[at]) at = i;
    return at;
  }), script, LONG);
}

Test(serial, blocks_with_several_conditions) {
  CHECK(SOURCE(int f(int n, const int x[n]) {
    int low = 50, high = -1, first = 0, last = 0, top = -3;
    for (int i = 0; i < n; i++) {
      int v = x[i] + i / 20;
      if (x[i] < low) { low = x[i]; first = i; }
      else if (x[i] > high) high = x[i];
      last = v > top ? i : last;
      top = v > top ? v : top;
    }
    return low + 10 * high + 100 * first + 10000 * last + top;
  }), "test = skip_blocks(@i, 8)\nvectorize(test)", LONG);
  CHECK_REFUSED(FT_UNPROVED, "earlier trips", SOURCE(int f(int n, const int x[n], const int *y) {
    int low = 50, at = 0;
    for (int i = 0; i < n; i++)
      if (x[i] < low) { low = x[i]; at = i; }
      else if (y[i] > at) at++;
    return at;
  }), "skip_blocks(@i)");
}

Test(serial, a_test_reads_only_what_c_reads) {
  CHECK_REFUSED(FT_UNPROVED, "earlier trips", SOURCE(int f(int n, const int *x) {
    int at = -1;
    for (int i = 0; i < n; i++)
      if (at < 0 && x[i] == 2) at = i;
    return at;
  }), "skip_blocks(@i)");
  CHECK_REFUSED(FT_UNPROVED, "earlier trips", SOURCE(int f(int n, const int x[n]) {
    int dropped = 0;
    for (int i = 0; i < n; i++)
      if (x[i - dropped] > 1) dropped++;
    return dropped;
  }), "skip_blocks(@i)");
  CHECK_REFUSED(FT_UNSUPPORTED, "whether or not", SOURCE(int f(int n, int x[n]) {
    int at = 0;
    for (int i = 0; i < n; i++) {
      x[i]++;
      if (x[i] > x[at]) at = i;
    }
    return at;
  }), "skip_blocks(@i)");
}

Test(serial, compaction) {
  const char *source = SOURCE(int f(int n, int least, const int x[restrict n], int y[restrict n]) {
    int kept = 0;
    for (int i = 0; i < n; i++)
      if (x[i] + 3 >= least) y[kept++] = x[i] + i;
    return kept;
  });
  const char *sizes = "n=100 least=-9; n=100 least=5; n=100 least=999; n=64 least=-9";
  CHECK(source, "compact(@i, 1)", sizes);
  CHECK(source, "test, all = compact(@i, 16)\nvectorize(test)\nclose_scalars(all)\nvectorize(all)",
        sizes);
  CHECK_REFUSED(FT_UNPROVED, "skip_blocks", SOURCE(void f(int n, int x[n + 1]) {
    for (int i = 0; i < n; i++)
      if (x[i] > 1) x[i + 1] = 0;
  }), "compact(@i)");
}

Test(serial, searches_look_ahead) {
  const char *sizes = "m=3 n=100 key=-7; m=2 n=64 key=3; m=1 n=33 key=99";
  CHECK(SOURCE(void f(int m, int n, int key, const int x[m][n], int first[restrict m]) {
    for (int r = 0; r < m; r++) {
      int j;
      L: for (j = 0; j < n; j++) {
        int v = x[r][j];
        if (v < 1) continue;
        if (v + j == 20 * key) break;
      }
      first[r] = j;
    }
  }), "test = look_ahead(L, 8)\nvectorize(test)", sizes);
  CHECK(SOURCE(static const short table[70] = {[3] = 5, [41] = 2, [66] = 9};
  int f(int m, int n, int key, int y[restrict n]) {
    L: for (int i = (n < 70 ? n : 70) - 1; i >= m; i--) {
      y[i] += table[i] + i;
      if (table[i] > key + 2) return i;
    }
    return -1;
  }), "test, work = look_ahead(L, 8)\nvectorize(test)\nvectorize(work)", sizes);
}

Test(serial, a_search_reads_only_what_exists) {
  CHECK_REFUSED(FT_UNPROVED, "may not exist", SOURCE(int f(int n, const int x[n]) {
    L: for (int i = 0; i < n; i++) if (x[i] == 2) return i;
    return -1;
  }), "look_ahead(L)");
  CHECK_REFUSED(FT_UNPROVED, "may not exist", SOURCE(int f(int n, const int x[][n], const int y[][n]) {
    L: for (int i = 0; i < n; i++) if (x[0][i] == 2 || y[0][i] == 2) return i;
    return -1;
  }), "look_ahead(L)");
  CHECK_REFUSED(FT_UNPROVED, "undefined", SOURCE(int f(int n, const int x[1][n]) {
    L: for (int i = 0; i < n; i++) if (!x[0][i] || 6 / x[0][i] == 2) return i;
    return -1;
  }), "look_ahead(L)");
  CHECK_REFUSED(FT_UNPROVED, "earlier trips", SOURCE(int f(int n, int x[1][n]) {
    L: for (int i = 1; i < n; i++) if ((x[0][i] += x[0][i - 1]) > 9) return i;
    return -1;
  }), "look_ahead(L)");
}
