// The steps that take a chain of stages: overlap and slide, and those that serve them.
#include "harness/check.h"
#include "support/number.h"

#include <stdio.h>
#include <string.h>

static const char blur[] = SOURCE(
  void blur(long h, long w, const int in[h + 2][w + 2], int out[h][w]) {
    int bx[h + 2][w];
    Py: for (long y = 0; y < h + 2; y++)
      Px: for (long x = 0; x < w; x++) bx[y][x] = in[y][x] + in[y][x + 1] + in[y][x + 2];
    Ly: for (long y = 0; y < h; y++)
      Lx: for (long x = 0; x < w; x++) out[y][x] = bx[y][x] ^ bx[y + 1][x] ^ bx[y + 2][x];
  });

static const char pyramid[] = SOURCE(
  void pyramid(int n, const unsigned in[2 * n], unsigned out[2 * n]) {
    unsigned half[n], full[2 * n];
    A: for (int i = 0; i < n; i++) half[i] = in[2 * i] + 3 * in[2 * i + 1];
    B: for (int i = 0; i < n; i++) {
      full[2 * i] = half[i] + half[i > 0 ? i - 1 : 0];
      full[2 * i + 1] = half[i] - half[i + 1 < n ? i + 1 : n - 1];
    }
    C: for (int i = 0; i < 2 * n; i++) out[i] = full[i] * half[i / 2];
  });

static const char owned_by_caller[] = SOURCE(
  void kept(int h, int w, const int in[h + 2][w], int t[h + 2][w], int side[h + 2], int out[h][w]) {
    P: for (int y = 0; y < h + 2; y++) {
      side[y] = y;
      for (int x = 0; x < w; x++) t[y][x] = in[y][x] ^ y;
    }
    L: for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) out[y][x] = t[y][x] ^ t[y + 2][x];
  });

static const char running_sum[] = SOURCE(
  void sums(int n, const unsigned in[n + 3], unsigned out[n]) {
    unsigned t[n + 3];
    P: for (int i = 0; i < n + 3; i++) t[i] = in[i] + (i ? t[i - 1] : 0);
    L: for (int i = 0; i < n; i++) out[i] = t[i + 3] - t[i];
  });

Test(overlap, gives_each_tile_locals_of_its_own) {
  CHECK(blur, "yo = overlap(Py, Ly, 4)\nparallelize(yo)", .shows = "bx[6]");
  CHECK(blur, "overlap(Py, Ly, 4, multiple=4)", .shows = "bx[8]");
  CHECK(blur, "overlap(Py, Ly, 1)", .shows = "bx[3]");
  CHECK(blur,
        "yo = overlap(Py, Ly, 4)\nxo = overlap(Px, Lx, 8)\nvectorize(Px)\n"
        "tiles = merge(yo, xo)\nparallelize(tiles)",
        .shows = "bx[6][8]");
  CHECK(pyramid, "tiles = overlap(A, B, C, 7)\nparallelize(tiles)", .sizes = "n=41",
        .shows = "half[6]");
}

Test(overlap, stores_only_the_rows_that_a_tile_owns) {
  CHECK(owned_by_caller, "tiles = overlap(P, L, 4)\nparallelize(tiles)", .shows = "t_c[6]");
}

Test(overlap, takes_loops_at_any_depth) {
  CHECK(SOURCE(void offsets(int n, const unsigned in[n + 4], unsigned out[2][n]) {
          unsigned sum[n], d[n + 1], v;
          Z: for (int i = 0; i < n; i++) sum[i] = 0;
          unsigned scale = in[0];
          for (int k = 0; k < 3; k++) {
            D: for (int i = 0; i <= n; i++) { v = in[i + k]; d[i] = v * v * scale; }
            S: for (int i = 0; i < n; i++) sum[i] += d[i] ^ d[i + 1];
          }
          for (int c = 0; c < 2; c++) O: for (int i = 0; i < n; i++) out[c][i] += sum[i];
        }), "tiles = overlap(Z, D, S, O, 5)\nparallelize(tiles)", .shows = "d[6]");
}

Test(overlap, lets_one_loop_write_anywhere) {
  const char *totals = SOURCE(void totals(int n, const unsigned in[n + 1], unsigned out[5]) {
    unsigned t[n + 1], last = 0;
    P: for (int i = 0; i <= n; i++) t[i] = in[i] * 3;
    L: for (int i = 0; i < n; i++) { out[t[i] & 3] += t[i + 1]; last = 3 * last + t[i]; }
    out[4] = last;
  });
  CHECK(totals, "overlap(P, L, 4)", .shows = "t[5]");
  CHECK_REFUSED(FT_UNPROVED, "`count` cannot be cut",
                SOURCE(void f(int n, const int in[n + 1], unsigned count[1], int out[n]) {
                  int t[n + 1];
                  P: for (int i = 0; i <= n; i++) { t[i] = in[i]; count[0]++; }
                  L: for (int i = 0; i < n; i++) out[i] = t[i] ^ t[i + 1];
                }), "overlap(P, L, 4)");
}

Test(overlap, refuses) {
  CHECK_REFUSED(FT_UNPROVED, "may depend on all", running_sum, "overlap(P, L, 4)");
  CHECK_REFUSED(FT_UNPROVED, "does not keep pace", blur, "overlap(Py, Lx, 4)");
  CHECK_REFUSED(FT_INVALID, "inside another", blur, "overlap(Py, Px, 4)");
  CHECK_REFUSED(FT_UNPROVED, "from before the stages",
                SOURCE(void f(int n, int a[n + 2], int t[n + 2]) {
                  P: for (int i = 1; i <= n; i++) t[i] = a[i - 1] ^ a[i + 1];
                  L: for (int i = 1; i <= n; i++) a[i] = t[i];
                }), "overlap(P, L, 4)");
  CHECK_REFUSED(FT_UNPROVED, "stands between",
                SOURCE(void f(int n, const int a[n + 1], int y[n]) {
                  int t[n + 1];
                  P: for (int i = 0; i <= n; i++) t[i] = a[i];
                  t[0] = 1;
                  L: for (int i = 0; i < n; i++) y[i] = t[i];
                }), "overlap(P, L, 4)");
  CHECK_REFUSED(FT_UNPROVED, "does not keep pace",
                SOURCE(void f(int n, const int a[n], int y[n]) {
                  int t[n];
                  P: for (int i = 0; i < n; i++) t[i] = a[i];
                  L: for (int i = 0; i < n; i++) y[i] = t[i + 1 < n ? i + 1 : 0];
                }), "overlap(P, L, 4)");
}

Test(slide, makes_rings) {
  CHECK(blur, "slide(Py, Ly)", .shows = "bx[3]");
  CHECK(blur, "slide(Py, Ly, rows=4)", .shows = "bx[6]");
  CHECK(blur,
        "yo = overlap(Py, Ly, 8)\nys = slide(Py, Ly)\n"
        "overlap(Px, Lx, 16, around=ys)\nparallelize(yo)",
        .shows = "bx[3][16]");
  CHECK(pyramid, "slide(A, B, C)", .shows = "half[3]");
  CHECK(pyramid, "overlap(A, B, C, 6)\nslide(A, B, C)", .sizes = "n=41", .shows = "full[2]");
  CHECK(running_sum, "slide(P, L)", .shows = "t[4]");
  CHECK(owned_by_caller, "slide(P, L)");
}

Test(slide, lets_a_stage_overwrite_what_an_earlier_one_reads) {
  CHECK(SOURCE(void f(int n, int a[n + 2]) {
          int t[n + 2];
          P: for (int i = 1; i <= n; i++) t[i] = a[i - 1] ^ a[i + 1];
          L: for (int i = 1; i <= n; i++) a[i] = t[i];
        }), "slide(P, L)", .shows = "t[2]");
}

Test(slide, refuses) {
  CHECK_REFUSED(FT_INVALID, "not outermost", blur, "slide(Px, Lx)");
  CHECK_REFUSED(FT_INVALID, "is marked", blur, "parallelize(Py)\nslide(Py, Ly)");
  CHECK_REFUSED(FT_UNPROVED, "`s` cannot be cut",
                SOURCE(void f(int n, const unsigned a[n], unsigned y[n]) {
                  unsigned s = 0;
                  P: for (int i = 0; i < n; i++) s += a[i];
                  L: for (int i = 0; i < n; i++) y[i] = a[i] - s;
                }), "slide(P, L)");
}

// Chains over a few arrays, local or not, at several scales, which stages may read and write again.
static void write_random_chain(Random *random, bool keeps_input, char *text, size_t size) {
  static const char *const arrays[] = {"t", "u", "a", "b"};
  int scales[4], used = snprintf(text, size,
                                 "void f(int n, unsigned a[4 * n + 9], unsigned b[4 * n + 9]) {"
                                 "unsigned t[4 * n + 9], u[4 * n + 9];");
  for (int k = 0; k < 4; k++)
    scales[k] = 1 << random_between(random, 0, 2);
  for (int stage = 0; stage < 5; stage++) {
    int to = stage < 2 ? stage : stage == 4 ? 3 : (int)random_between(random, 0, 3);
    to = to == 2 && keeps_input ? 1 : to;
    int from = stage ? (int)random_between(random, 0, stage > 1) : 2;
    from = from == to && keeps_input ? !to : from;
    int near = (int)random_between(random, 0, 2), far = (int)random_between(random, 0, 6);
    used +=
        snprintf(text + used, size - used,
                 "L%d: for (int i = %d; i < %d * n + %d; i++) {"
                 "int j = i * %d / %d + %d, last = %d * n + 1;"
                 "%s[i] %s= %s[j < last ? j : last] * 3 + %s[j - %d < 0 ? 0 : j - %d < last ? "
                 "j - %d : last];}",
                 stage, stage < 2 ? 0 : (int)random_between(random, 0, 2), scales[to],
                 stage < 2 ? 2 : (int)random_between(random, 0, 2), scales[from], scales[to], near,
                 scales[from], arrays[to], stage > 1 && random_between(random, 0, 1) ? "+" : "",
                 arrays[from], arrays[from], far, far, far);
  }
  snprintf(text + used, size - used, "}");
}

static bool runs_if_accepted(const char *source, const char *script) {
  ft_context *ctx = ft_context_new();
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, source, NULL), NULL);
  ft_status status = ft_apply_script(s, script, NULL);
  cr_assert(status == FT_OK || status == FT_UNPROVED || status == FT_INVALID, "%s\n%s", source,
            ft_schedule_message(s));
  ft_context_free(ctx);
  if (status == FT_OK)
    CHECK(source, script, .sizes = "n=23");
  return status == FT_OK;
}

Test(stages, random_chains_keep_their_results) {
  Random random = {17};
  int overlapped = 0, slid = 0;
  for (int round = 0; round < 40; round++) {
    char source[2048];
    write_random_chain(&random, round % 4, source, sizeof source);
    overlapped += runs_if_accepted(
        source, round % 3 ? "tiles = overlap(L0, L1, L2, L3, L4, 3)\nparallelize(tiles)"
                          : "overlap(L0, L1, L2, L3, L4, 5, multiple=4)");
    slid += runs_if_accepted(source, round % 2 ? "slide(L0, L1, L2, L3, L4)" : "slide(L1, L2, L3)");
  }
  cr_assert(overlapped >= 5 && slid >= 20, "%d and %d", overlapped, slid);
}

Test(stages, lanes_look_up_in_a_short_row) {
  CHECK(SOURCE(void curve(int m, int n, const float knots[m][10], const int bins[m][8],
                          const unsigned char x[m][n], float y[m][n]) {
          for (int i = 0; i < m; i++)
            L: for (int j = 0; j < n; j++) y[i][j] = knots[i][x[i][j] % 9 + 1] + bins[i][x[i][j] & 7];
        }), "vectorize(L, 8)", .sizes = "m=3 n=67");
}

Test(prefetch_ahead, asks_for_new_rows_in_another_stage) {
  CHECK(blur, "ys = slide(Py, Ly)\nprefetch_ahead(Lx, in, ys)\nvectorize(Lx)",
        .shows = "&in[ys + 3][x]");
  CHECK_REFUSED(FT_INVALID, "is not a loop around", blur, "prefetch_ahead(Lx, in, Py)");
}

static const char framed[] = SOURCE(
  void framed(int h, int w, const int in[h + 3][w], int out[h + 3][w]) {
    int t[h + 3][w];
    P: for (int y = 1; y < h + 2; y++) for (int x = 0; x < w; x++) t[y][x] = in[y - 1][x] ^ in[y + 1][x] ^ y;
    Top: for (int x = 0; x < w; x++) t[0][x] = t[1][x];
    Bottom: for (int x = 0; x < w; x++) t[h + 2][x] = t[h + 1][x] ^ in[0][x];
    L: for (int y = 1; y < h + 2; y++) Lx: for (int x = 0; x < w; x++) out[y][x] = t[y - 1][x] ^ t[y + 1][x];
    Edge: for (int x = 0; x < w; x++) out[h + 2][x] = t[h + 2][x];
  });

Test(row_loop, makes_stages_of_borders) {
#define BORDERS "a = row_loop(Top, t)\nb = row_loop(Bottom, t)\nc = row_loop(Edge, out)\n"
  CHECK(framed, BORDERS, .shows = "t[row][x] = t[row + 1][x]");
  CHECK(framed, BORDERS "slide(P, a, b, L, c)", .shows = "t[4]");
  CHECK(framed,
        BORDERS "tiles = overlap(P, a, b, L, c, 4)\nslide(P, a, b, L, c)\nparallelize(tiles)");
  CHECK_REFUSED(FT_UNPROVED, "stands between", framed, "slide(P, L)");
  CHECK_REFUSED(FT_INVALID, "does not keep to one row", framed, "row_loop(L, t)");
  CHECK_REFUSED(FT_INVALID, "does not keep to one row", framed, "row_loop(Top, t, 1)");
}

Test(var_unflatten, finds_rows) {
  CHECK(SOURCE(void f(int h, int w, int out[h]) {
          int t[h * w];
          if (h * w == 0) return;
          for (int y = 0; y < h; y++) { t[y * w] = 1; t[y * w + w - 1] = y; }
          for (int y = 0; y < h; y++) out[y] = t[y * w];
        }), "var_unflatten(t)", .shows = "t[y][0]");
  CHECK(SOURCE(void *calloc(unsigned long, unsigned long); void free(void *);
        void f(int h, int w, const int *in, int out[h][w]) {
          int *t = calloc(h * w, sizeof(int));
          P: for (int y = 0; y < h; y++) for (int x = 1; x < w; x++) t[y * w + w - x] = y ^ x;
          L: for (int y = 1; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = t[(y - 1) * w + x];
          free(t);
        }), "var_unflatten(t)\noverlap($var_unflatten.0{@memset}, P, L, 4)", .shows = "t[4]");
  CHECK(SOURCE(void f(int h, int out[h][20]) {
          int t[20 * (h + 2)];
          for (int i = 0; i < 20 * h + 40; i++) t[i] = i;
          for (int y = 2; y < h + 2; y++) for (int x = 1; x < 20; x++) out[y - 2][x] = t[(y - 2) * 20 + x - 1];
        }), "var_unflatten(t)", .shows = "t[y - 2][x - 1]");
  CHECK_REFUSED(FT_UNPROVED, "may not keep to rows",
                SOURCE(void f(int h, int w, int out[h][w]) {
                  int t[(h + 1) * w];
                  for (int i = 0; i < (h + 1) * w; i++) t[i] = i;
                  for (int y = 0; y < h; y++) for (int x = 0; x < w; x++) out[y][x] = t[y * w + x + 1];
                }), "var_unflatten(t)");
}

Test(compute_at, moves_a_nest_with_several_results_whole) {
  const char *moments = SOURCE(void moments(int n, const unsigned in[n + 3], unsigned out[n]) {
    unsigned p[n + 2], q[n + 2];
    P: for (int i = 0; i < n + 2; i++) { unsigned m = in[i] + in[i + 1]; p[i] = m + 1; q[i] = m * p[i]; }
    L: for (int i = 0; i < n; i++) out[i] = p[i] * q[i + 2] + q[i + 1];
  });
  CHECK(moments, "io, ii = split(L, 8)\ncompute_at(p, io, whole=true)\nvectorize(P)",
        .shows = "q[10]");
  CHECK(moments,
        "io, ii = split(L, 8)\ncompute_at(q, ii, store_at=io, whole=true)\nparallelize(io)");
}
