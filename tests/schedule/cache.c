// cache, cache_reduction and rfactor.
#include "harness/check.h"
#include "program/print.h"
#include "schedule/storage/copy_marks.h"
#include "selector/selector.h"

static const char matmul[] = SOURCE(
  void matmul(long m, long n, long k, const float a[m][k], const float b[k][n], float c[m][n]) {
    Li: for (long i = 0; i < m; i++)
      Lj: for (long j = 0; j < n; j++)
        Lp: for (long p = 0; p < k; p++)
          c[i][j] += a[i][p] * b[p][j];
  });

#define TILED                                                                                      \
  "io, ii = split(Li, 3)\njo, jm = split(Lj, 32)\njr, ji = split(jm, 8)\npo, pi = split(Lp, 5)\n"  \
  "reorder(jo, po, io, jr, pi, ii, ji)\n"
#define PACKED TILED "bp = cache(io, b)\nvar_split(bp, 1, 8)\nvar_reorder(bp, 1, 0, 2)\n"

Test(cache, packs_panels_and_keeps_tiles) {
  const char *sizes = "m=7 n=65 k=11; m=3 n=32 k=5";
  CHECK(matmul, TILED "cache(pi, c)", sizes, FT_FP_STRICT, "c_c[3][8]");
  CHECK(matmul, PACKED, sizes, .shows = "b_c[jio][pi][jii]");
  CHECK(matmul, PACKED "cache(pi, c)\nvectorize(ji, 4)\nunroll(ii)", sizes,
        .shows = "b_c[4][5][8]");
  CHECK(matmul, PACKED "vectorize(ji)\nunroll(ii)\ncache_reduction(pi, c)\nparallelize(io)", sizes);
  CHECK(matmul, PACKED "parallelize($cache.fill.0{bp})\nvectorize($cache.fill.2{bp})", sizes);
  CHECK(matmul, TILED "ap = cache(io, a)\nvar_split(ap, 0, 3)\nvar_reorder(a_c, 0, 2, 1)", sizes,
        .shows = "a_c[io][pi][ii]");
  CHECK(matmul, TILED "bp = cache(io, b)\nvar_split(bp, 1, 8)\nvar_reorder(bp, 2, 1, 0)", sizes);
  CHECK(matmul, TILED "cache(io, c)\ncache(pi, c_c, stack)\ncache(<-|, a, heap)", sizes);
}

Test(cache, copies_take_the_marks_of_the_uses) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, matmul, NULL), NULL);
  ft_apply_script(s,
                  PACKED "t = cache(pi, c, tier=registers)\nvectorize(ji, 4)\nunroll(ji)\n"
                         "unroll(ii)\nset_context(pi, simd)",
                  NULL);
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  Func *f = copies_inherit_marks(a, program->func);
  cr_assert_eq(select_one(a, f, "$cache.fill.0{t}")->marks.unroll, UNROLL_FULL);
  cr_assert_eq(select_one(a, f, "$cache.flush.1{t}")->marks.unroll, UNROLL_FULL);
  cr_assert_eq(select_one(a, f, "$cache.flush.1{t}")->marks.vector_width, 4);
  cr_assert_eq(select_one(a, f, "$cache.fill.2{bp}")->marks.vector_width, 4);
  cr_assert_eq(select_one(a, f, "$cache.fill.1{bp}<-$cache.fill.0{bp}")->marks.unroll, 0);
  cr_assert_eq(select_all(a, f, "$cache.flush.0{bp}").count, 0);
  cr_assert_str_eq(select_one(a, f, "t")->tier, "registers");
  cr_assert_str_eq(select_one(a, f, "pi")->context, "simd");

  s = ft_schedule_new(
      ft_parse(ctx, "void f(int y[8]) { L: for (int i = 0; i < 8; i++) { y[i] = i; y[i] *= 2; } }",
               NULL),
      NULL);
  cr_assert(ft_cache(s, "L", "y"));
  cr_assert_eq(ft_schedule_find_all(s, "$cache.fill.0{$cache{L}}", NULL, 0), 0);
  cr_assert_eq(ft_schedule_find_all(s, "$cache.flush.0{$cache{L}}", NULL, 0), 1);
  ft_context_free(ctx);
}

Test(cache, any_footprint) {
  CHECK(SOURCE(void f(long n, const int x[n][n], int y[n][n]) {
          Li: for (long i = 1; i < n - 1; i++)
            Lj: for (long j = 1; j < n - 1; j++)
              y[i][j] = x[i - 1][j] + x[i + 1][j] + x[i][j - 1] + x[i][j + 1];
        }), "cache(Lj, x)\ncache(Lj, y)", .shows = "x_c[3]");
  CHECK(SOURCE(void f(long n, int y[n][n]) {
          Li: for (long i = n - 1; i >= 0; i--)
            for (long j = 0; j <= i; j++) y[i][j] += y[j][i];
        }), "cache(Li, y)");
  CHECK(SOURCE(void f(long n, long ld, const float *x, float *y) {
          Li: for (long i = 0; i < n; i++)
            Lj: for (long j = 0; j < n; j++) y[i] += x[i * ld + j];
        }), "cache(Li, x)\ncache(Lj, y)", "n=3 ld=7");
  CHECK(SOURCE(void f(long n, const int rowptr[n + 1], const int x[n], int y[n]) {
          for (long i = 0; i < n; i++)
            Lk: for (long k = rowptr[i]; k < rowptr[i + 1]; k++) y[i] += x[k];
        }), "cache(Lk, x)\ncache(Lk, y)");
  CHECK(SOURCE(void f(long n, const int at[n], const int x[n], int y[n]) {
          L: for (long i = 0; i < n; i++) if (x[at[i]] > 1) y[at[i]] = y[i] + 1;
        }), "cache(L, x)\ncache(L, y)\ncache(L, at)", .shows = "y_c_written");
  CHECK(SOURCE(int f(long n, const int x[n]) {
          int s = 1;
          L: for (long i = 0; i < n; i++) s = s * 3 % 1001 + x[i];
          return s;
        }), "cache(L, s)");
}

Test(cache, flushes_on_every_way_out) {
  static const char source[] = SOURCE(int f(long n, const int x[n], int y[n], int z[2]) {
    long i = 0;
    while (i < n) {
      B: {
        z[0] += 1;
        i++;
        if (x[i - 1] == 1) continue;
        if (x[i - 1] == 2) break;
        z[1] += 1;
        if (x[i - 1] == 3) return z[0];
        y[i - 1] = z[1];
      }
    }
    return -z[1];
  });
  CHECK(source, "cache(B, z)");
  CHECK(source, "cache(<-|, z)\ncache(<While>, y)");
}

Test(cache, touches_nothing_that_the_loops_would_not) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(
    void f(long n, long k, const float bias[n], const float x[n], float y[n]) {
      Li: for (long i = 0; i < n; i++) {
        if (bias) y[i] += bias[i];
        for (long p = 0; p < k; p++) y[i] += x[i];
      }
    }), NULL);
  ft_kernel *kernel =
      ft_compile(program, &(ft_options){.script = "cache(Li, bias)\ncache(Li, x)\ncache(Li, y)"});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  ft_value args[] = {{.i = 5}, {.i = 0}, {.p = NULL}, {.p = NULL}, {.p = NULL}};
  cr_assert_eq(ft_kernel_call(kernel, args, NULL), FT_OK);
  ft_context_free(ctx);
}

Test(cache, refusals) {
  static const char source[] = SOURCE(
    void f(long n, const int at[n], const int *x, int y[restrict n], int z[n]) {
      L: for (long i = 0; i < n; i++) { int t = x[at[i] * at[i]]; y[i] = t; }
      M: for (long i = 0; i < n; i++) z[i] = 0;
    });
  CHECK_REFUSED(FT_INVALID, "does not use `z`", source, "cache(L, z)");
  CHECK_REFUSED(FT_INVALID, "declared inside", source, "cache(L, t)");
  CHECK_REFUSED(FT_UNPROVED, "no known bounds", SOURCE(void f(long n, const int *x, int *restrict y) {
    L: for (long i = 1; i < n; i++) y[i] = x[y[i - 1]];
  }), "cache(L, x)");
  CHECK_REFUSED(FT_UNSUPPORTED, "constant extents", source, "cache(M, z, stack)");
}

static const char reductions[] = SOURCE(
  void f(long m, long n, const float x[m][n], const int at[n], float sum[n], int count[n],
         float most[1], unsigned char bits[1]) {
    Li: for (long i = 0; i < m; i++)
      Lj: for (long j = 0; j < n; j++) {
        sum[j] -= x[i][j];
        count[at[j]] += 1;
        if (x[i][j] > most[0]) most[0] = x[i][j];
        bits[0] ^= at[j];
      }
  });

Test(cache_reduction, operators_and_footprints) {
  CHECK(reductions, "cache_reduction(Li, sum)\ncache_reduction(Lj, count)\n"
                    "cache_reduction(Lj, most)\ncache_reduction(Li, bits)");
  CHECK(reductions, "cache_reduction(Li, count)", .fp = FT_FP_STRICT);
  CHECK_REFUSED(FT_UNPROVED, "floating-point", reductions, "cache_reduction(Li, sum)",
                .fp = FT_FP_STRICT);
  CHECK_REFUSED(FT_INVALID, "is read here", reductions, "cache_reduction(Li, x)");
  const char *solve = "void f(int n, int x[n]) { Li: for (int i = 0; i < n && i < 9; i++)"
                      " Lj: for (int j = 0; j < i; j++) x[i] -= x[j]; }";
  CHECK(solve, "cache_reduction(Lj, x)");
  CHECK_REFUSED(FT_INVALID, "is read here", solve, "cache_reduction(Li, x)");
  CHECK_REFUSED(FT_INVALID, "both add and mul",
                "void f(int y[1]) { L: for (int i = 0; i < 3; i++) { y[0] += i; y[0] *= 2; } }",
                "cache_reduction(L, y)");
}

Test(rfactor, inner_and_outer) {
  CHECK(matmul, "po, pi = split(Lp, 4)\nrfactor(pi)\nvectorize(pi)", .shows = "c_r[1][1][4]");
  CHECK(matmul, "po, pi = split(Lp, 4)\nrfactor(po)\nparallelize(po, allow_reduction=false)");
  CHECK(matmul, "rfactor(Lp, at=Li)");
  CHECK(reductions, "io, ii = split(Li, nparts=2)\nrfactor(io, sum)\nrfactor(io, count)");
  CHECK_REFUSED(FT_INVALID, "name one", reductions, "rfactor(Li)");
  CHECK_REFUSED(FT_INVALID, "not the loop of a reduction", matmul, "rfactor(Li)");
}

Test(cache, along_a_loop_copies_one_factor) {
  const char *gram = SOURCE(void gram(long n, long k, const float a[n][k], float c[n][n]) {
    Li: for (long i = 0; i < n; i++)
      Lj: for (long j = 0; j < n; j++)
        Lp: for (long p = 0; p < k; p++) c[i][j] += a[i][p] * a[j][p];
  });
  CHECK(gram, "jo, ji = split(Lj, 4)\nreorder(jo, Li)\ncache(Li, a, along=ji)",
        .shows = "a[i][p] * a_c[ji][p]");
  CHECK_REFUSED(FT_INVALID, "`c`", gram, "cache(Li, c, along=Lj)");
  CHECK_REFUSED(FT_INVALID, "must be a loop in", gram, "cache(Lp, a, along=Li)");
}

Test(cache, along_a_loop_keeps_old_values_of_what_is_overwritten) {
  const char *later = SOURCE(void later(long n, const int w[n][n], int x[n][n]) {
    Lr: for (long r = 0; r < n; r++)
      for (long c = 0; c < n; c++) {
        Ls: for (long s = r + 1; s < n; s++) x[r][c] += w[r][s] * x[s][c];
        x[r][c] = x[r][c] / 2;
      }
  });
  CHECK_REFUSED(FT_ILLEGAL, "x", later, "parallelize(Lr)");
  CHECK(later, "cache(Lr, x, along=Ls)\nparallelize(Lr)", .shows = "x[r][c] += w[r][s] * x_c[");
  const char *local = SOURCE(void local(long n, const int x[n], int y[n]) {
    int t[n];
    for (long i = 0; i < n; i++) t[i] = x[i];
    Li: for (long i = 1; i < n; i++) t[i - 1] += t[i];
    Lj: for (long j = 1; j < n; j++) t[j] += t[j - 1];
    for (long i = 0; i < n; i++) y[i] = t[i];
  });
  CHECK(local, "cache(Li, t, along=Li)\nparallelize(Li)", .shows = "+= t_c[");
  CHECK_REFUSED(FT_ILLEGAL, "would not have this value", local, "cache(Lj, t, along=Lj)");
}

Test(cache, across_a_loop_copies_what_its_trips_share) {
  const char *pivot = SOURCE(void pivot(long n, unsigned a[n][n]) {
    for (long k = 0; k < n; k++) {
      Li: for (long i = 0; i < k; i++) for (long j = 0; j < n; j++) a[i][j] = a[i][j] ^ a[k][j];
      Lr: for (long r = 0; r < n; r++) for (long j = 0; j < n; j++) a[r][j] += a[k][j];
    }
  });
  CHECK(pivot, "cache(Li, a, across=Li)", .shows = "a[i][j] ^= a_c[0][j]");
  CHECK_REFUSED(FT_ILLEGAL, "would not have this value", pivot, "cache(Lr, a, across=Lr)");
  CHECK_REFUSED(FT_INVALID, "not both", pivot, "cache(Li, a, along=Li, across=Li)");
}
