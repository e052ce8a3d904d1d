// The steps that say how a loop is to be run.
#include "schedule/loop_kernels.h"

#define SHIFTED(statements)                                                                        \
  "void f(int n, unsigned a[n + 9], unsigned b[n + 9]) { L: for (int i = 0; i < n; i++) "          \
  "{" statements "} }"

Test(unroll, unrolls) {
  CHECK(LINE("int i = lo; i < lo + 5; i++"), "unroll(L)");
  CHECK(LINE("int i = n; i > lo; i -= 2"), "unroll(L, 3)");
  CHECK(LINE("int i = n; i > lo; i -= 2"), "unroll(L, 3, immediate=true)");
  CHECK(MATMUL, "o, j = split(Lj, 3)\nunroll(j, immediate=true)\nvectorize($unroll.2{Lk})");
}

Test(unroll, refusals) {
  CHECK_REFUSED(FT_UNSUPPORTED, "no constant bound", GRID, "unroll(Lj)");
  CHECK_REFUSED(FT_INVALID, "at least 1", GRID, "unroll(Lj, 0)");
  CHECK_REFUSED(FT_LIMIT, "16384", GRID, "unroll(Lj, 200)\nunroll(Li, 200)");
  CHECK_REFUSED(FT_LIMIT, "16384", GRID, "unroll(Lj, 2000000000, immediate=true)");
  CHECK_REFUSED(FT_LIMIT, "16384", LINE("int i = 0; i < 2000000000; i++"),
                "unroll(L, immediate=true)");
  CHECK_REFUSED(FT_UNSUPPORTED, "parallel", GRID, "o, i = split(Li, 2)\nparallelize(i)\nunroll(i)");
}

Test(vectorize, keeps_dependences) {
  CHECK(SHIFTED("a[i] = a[i + 1] * 3;"), "vectorize(L)");
  CHECK(SHIFTED("a[i + 1] = b[i] * 3; if (i % 3) b[i] = a[i];"), "vectorize(L, 8)");
  CHECK(SHIFTED("a[i + 4] = a[i] * 3;"), "vectorize(L, 4)");
  CHECK(SHIFTED("a[i + 5] = a[i] * 3;"), "vectorize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "at most 4", SHIFTED("a[i + 4] = a[i] * 3;"), "vectorize(L, 8)");
  CHECK_REFUSED(FT_ILLEGAL, "a[i + 1]", SHIFTED("a[i + 1] = a[i] * 3;"), "vectorize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "a[i + 1]", SHIFTED("b[i] = a[i]; a[i + 1] = i;"), "vectorize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "a[0]", SHIFTED("a[0] += i; if (i == n - 1) b[0] = a[0];"),
                "vectorize(L)");
  CHECK_REFUSED(FT_UNPROVED, "ft_no_deps(a)", SHIFTED("a[b[i]] = i;"), "vectorize(L)");
}

Test(vectorize, outer_loops_and_reductions) {
  CHECK(MATMUL, "vectorize(Lj)");
  CHECK(MATMUL, "vectorize(Lk, 3)");
  CHECK(TRIANGLE, "vectorize(Li, 4)");
  CHECK(SHIFTED("while (a[i] > 2) { a[i] /= 2; if (a[i] == b[i]) break; }"), "vectorize(L)");
  const char *extremes = SOURCE(float f(int n, const float x[n]) {
    float most = -1, sum = 0, t;
    L: for (int i = 0; i < n; i++) { t = x[i] * 2; if (t > most) most = t; sum += t; }
    return most + sum;
  });
  CHECK(extremes, "vectorize(L)");
  CHECK(extremes, "parallelize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "reassociating", extremes, "vectorize(L)", .fp = FT_FP_STRICT);
}

Test(vectorize, refuses_what_has_no_vector_code) {
  CHECK_REFUSED(FT_UNSUPPORTED, "size that varies", SHIFTED("int t[i + 1]; t[i] = 1; a[i] = t[i];"),
                "vectorize(L)");
  CHECK_REFUSED(FT_UNSUPPORTED, "may end the call", SHIFTED("ft_assert(a[i] < 99);"),
                "vectorize(L)");
  CHECK_REFUSED(FT_UNSUPPORTED, "vectorized", GRID, "vectorize(Li)\nvectorize(Lj)");
  CHECK_REFUSED(FT_UNSUPPORTED, "vectorized", GRID, "vectorize(Lj)\nvectorize(Li)");
  CHECK_REFUSED(FT_UNSUPPORTED, "parallel", GRID, "vectorize(Li)\nparallelize(Lj)");
}

Test(parallelize, modes) {
  CHECK(TRIANGLE, "parallelize(Li, openmp, dynamic=true, chunk=2)");
  CHECK(MATMUL, "parallelize(Lk, reduction=atomic)");
  CHECK(MATMUL, "parallelize(Lk, reduction=private)");
  CHECK(SOURCE(int f(int n, int y[n]) {
          int t = -1;
          L: for (int i = 0; i < n; i++) { t = y[i] + i; y[i] = t * 2; }
          return t;
        }), "parallelize(L, reduction=none)");
}

Test(parallelize, refusals) {
  CHECK_REFUSED(FT_ILLEGAL, "g[i - 1][j + 1]", WAVE, "parallelize(Li)");
  CHECK_REFUSED(FT_ILLEGAL, "rfactor", MATMUL, "parallelize(Lk, allow_reduction=false)");
  CHECK_REFUSED(FT_ILLEGAL, "privatize", SHIFTED("b[0] = a[i]; a[i] = b[0] * 2;"),
                "parallelize(L)");
  CHECK_REFUSED(FT_UNPROVED, "restrict", SOURCE(void f(int n, int *next, const int *x, int *y) {
                  L: for (int i = 0; i < n; i++) { next[i] += 1; y[i] = x[next[i]]; }
                }), "parallelize(L)");
  CHECK_REFUSED(FT_ILLEGAL, "t[i + 1]", SOURCE(void f(int n, int t[n + 1], int y[n]) {
                  P: for (int i = 0; i < n; i++) t[i + 1] = i;
                  C: for (int i = 0; i < n; i++) y[i] = t[i];
                }), "parallelize(P)\nfuse(P, C)\nparallelize($fuse{P, C})");
}

Test(parallelize_as, follows_the_reference) {
  const char *source = SOURCE(void f(int m, int n, int t[m][n], int y[m][n]) {
    P: for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) t[i][j] = i - j;
    C: for (int j = 0; j < n; j++) for (int i = 1; i < m; i++) y[i][j] += t[i][j];
  });
  CHECK(source, "o, i = split(P, 4)\nparallelize(o)\nparallelize_as(C, o, t)",
        .shows = "io2++) { // parallel");
  CHECK_REFUSED(FT_INVALID, "no parallel loop", source, "parallelize_as(C, P, t)");
  CHECK_REFUSED(FT_UNSUPPORTED, "band", source, "parallelize(P)\nparallelize_as(C, P, y)");
  CHECK_REFUSED(FT_UNPROVED, "outside", source,
                "a, b = peel(P, 2)\nparallelize(b)\nparallelize_as(C, b, t)");
}

Test(parallelize_as, adds_no_second_loop_over_the_same_bands) {
  CHECK(SOURCE(void f(int n, int t[n], int y[n]) {
    P: for (int i = 0; i < n; i++) t[i] = i;
    C: for (int i = 0; i < n; i++) y[i] += t[i];
  }), "o, i = split(P, 4)\nparallelize(o)\na = parallelize_as(C, o, t)\nb = parallelize_as(a, o, t)\n"
      "c = parallelize_as(C, b, t)\nd = parallelize_as(c, c, t)\ne = parallelize_as(d, o, t)\n"
      "parallelize_as(e, o, t)", .sizes = "n=4000");
}

Test(marks, a_choice_between_constants_bounds_a_loop) {
  CHECK(SOURCE(void f(int n, int k, int y[n][2]) {
          for (int i = 0; i < n; i++) for (int v = 0; v < (i < k ? 2 : 1); v++) y[i][v] += v + 1;
        }), "unroll(@v)");
}

Test(marks, a_stride_from_a_field_that_is_read_late) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(struct config { int layers, heads, length; };
    void f(const struct config *p, int used, float *y) {
      for (int l = 0; l < p->layers; l++) {
        ft_assert(used > 0);
        for (int h = 0; h < p->heads; h++) for (int t = 0; t < used; t++) y[h * p->length + t] *= y[h * p->length];
      }
    }), NULL);
  cr_expect(ft_compile(program, &(ft_options){.script = "parallelize(@h)"}), "%s",
            ft_error_message(ctx));
  ft_context_free(ctx);
}
