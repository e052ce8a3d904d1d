// Register tiles: their values, and the shape of the code that makes them fast.
#include "../examples/matmul.h"
#include "harness/paths.h"
#include "kernels.h"
#include "lower/lower.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

// What an innermost loop holds.
typedef struct {
  int fmas, selects, masked, gathers, stores, branches;
} Census;
typedef LIST(Census) CensusList;

static void count_expr(Census *c, LowExpr *e) {
  c->fmas += e->kind == LOW_OP && e->op == FT_OP_FMA && e->type.lanes > 1;
  c->selects += e->kind == LOW_OP && e->op == FT_OP_SELECT && e->type.lanes > 1;
  c->masked += e->kind == LOW_LOAD && e->args.count == 3;
  c->gathers += e->kind == LOW_GATHER;
  EACH (arg, e->args)
    count_expr(c, arg);
}

// Returns whether the list has a loop.
static bool count_stmts(Arena *a, Census *c, LowStmtList list, CensusList *loops) {
  bool has_loop = false;
  EACH (s, list) {
    if (s->kind == LOW_FOR) {
      Census inner = {0};
      if (!count_stmts(a, &inner, s->body, loops))
        PUSH(a, *loops, inner);
      has_loop = true;
      continue;
    }
    c->stores += s->kind == LOW_STORE || s->kind == LOW_SCATTER;
    c->branches += s->kind == LOW_IF;
    if (s->value)
      count_expr(c, s->value);
    has_loop |= count_stmts(a, c, s->body, loops);
    has_loop |= count_stmts(a, c, s->orelse, loops);
  }
  return has_loop;
}

static CensusList innermost_loops(Arena *a, ft_program *program, Target *target) {
  CensusList loops = {0};
  EACH (func, lower_program(a, program, target, (LowerOptions){0})->funcs)
    if (!func->is_cold)
      count_stmts(a, &(Census){0}, func->body, &loops);
  return loops;
}

static bool has_loop_like(CensusList loops, Census wanted) {
  return CONTAINS(loops, wanted);
}

static CensusList loops_of(Arena *a, const char *source, const char *script) {
  ft_context *ctx = arena_context(a);
  Target *target = target_named(ctx, "x86_64", "x86-64-v4");
  ft_schedule *s =
      ft_schedule_new(ft_parse(ctx, source, NULL), &(ft_schedule_options){.target = target});
  ft_apply_script(s, script, NULL);
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  return innermost_loops(a, program, target);
}

static ft_program *scheduled_matmul(ft_context *ctx, Target *target) {
  ft_schedule *s = ft_schedule_new(ft_parse_source(ctx, FT_SOURCE(matmul)),
                                   &(ft_schedule_options){.target = target});
  schedule_matmul(s, (void *)target);
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  return program;
}

Test(tiles, stay_in_registers_on_every_target) {
  const struct {
    const char *triple, *cpu;
    int vectors;
  } targets[] = {{"x86_64", "x86-64-v4", 4}, {"x86_64", "x86-64-v3", 2}, {"aarch64", NULL, 4}};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(targets); i++) {
    Target *target = target_named(ctx, targets[i].triple, targets[i].cpu);
    CensusList loops = innermost_loops(a, scheduled_matmul(ctx, target), target);
    cr_assert(has_loop_like(loops, (Census){.fmas = 6 * targets[i].vectors}));
    // An edge tests its rows, and masks only the loads of its last vector.
    for (int vectors = 1; vectors <= targets[i].vectors; vectors++)
      cr_assert(has_loop_like(loops, (Census){.fmas = 6 * vectors, .masked = 6, .branches = 5}));
  }
  ft_context_free(ctx);
}

// Small whole numbers, so that the sums are exact in any order.
static void check_matmul(__typeof__(matmul) *fast, long m, long n, long k) {
  float *a = calloc(m * k + 1, sizeof *a), *b = calloc(k * n + 1, sizeof *b);
  float *expected = calloc(m * n + 1, sizeof *a), *actual = calloc(m * n + 1, sizeof *a);
  for (long i = 0; i < m * k; i++)
    a[i] = (float)(i % 7 - 3);
  for (long i = 0; i < k * n; i++)
    b[i] = (float)(i % 11 - 5);
  for (long i = 0; i <= m * n; i++)
    expected[i] = actual[i] = 99;
  matmul(m, n, k, (void *)a, (void *)b, (void *)expected);
  fast(m, n, k, (void *)a, (void *)b, (void *)actual);
  for (long i = 0; i <= m * n; i++)
    if (expected[i] != actual[i])
      cr_assert_fail("cell %ld of %ld x %ld x %ld", i, m, n, k);
  free(a);
  free(b);
  free(expected);
  free(actual);
}

Test(tiles, every_edge_of_the_matrix_product) {
  ft_context *ctx = ft_context_new();
  const char *cpus[] = {NULL, "x86-64-v3", "x86-64"};
  for (int i = 0; i < COUNT_OF(cpus); i++) {
    Target *target = ft_target_named(ctx, NULL, cpus[i]);
    if (!target || !target_runs_on(target, target_host(ctx)))
      continue;
    ft_kernel *kernel =
        ft_compile(scheduled_matmul(ctx, target), &(ft_options){.cpu = cpus[i], .poison = true});
    cr_assert(kernel, "%s", ft_error_message(ctx));
    for (long n = 0; n <= 70; n++)
      check_matmul(FT_ENTRY(kernel, matmul), n % 14, n, n % 5);
    check_matmul(FT_ENTRY(kernel, matmul), 7, 259, 2051);
  }
  char *path = (char *)format(arena_new(ctx), "%s/examples/sgemm", source_dir);
  ft_schedule *s =
      ft_schedule_new(ft_parse_file(ctx, format(arena_new(ctx), "%s.c", path), NULL), NULL);
  ft_apply_script_file(s, format(arena_new(ctx), "%s.sched", path));
  ft_kernel *kernel = ft_compile(ft_schedule_program(s), NULL);
  cr_assert(kernel, "%s", ft_error_message(ctx));
  check_matmul(FT_ENTRY(kernel, matmul), 13, 135, 1030);
  check_matmul(FT_ENTRY(kernel, matmul), 3, 5, 0);
  ft_context_free(ctx);
}

static const char convolution[] = SOURCE(
  void f(int c, int k, int h, int w, const float x[c][h][w], const float f[k][c][3][3], float y[k][h][w]) {
    K: for (int o = 0; o < k; o++)
      I: for (int i = 0; i < h; i++)
        J: for (int j = 0; j < w; j++)
          C: for (int d = 0; d < c; d++)
            P: for (int p = 0; p < 3; p++)
              Q: for (int q = 0; q < 3; q++) {
                int row = i + p - 1, column = j + q - 1;
                if (row >= 0 && row < h && column >= 0 && column < w)
                  y[o][i][j] += x[d][row][column] * f[o][d][p][q];
              }
  });

Test(tiles, padding_is_tested_only_at_borders) {
  const char *script = "ko, ki = split(K, 3)\n"
                       "jo, ji = split(J, 8)\n"
                       "reorder(ko, I, jo, C, P, Q, ki, ji)\n"
                       "cache(C, y)\nunroll(ki)\nvectorize(ji, 4)\nunroll(ji)";
  CHECK(convolution, script, .sizes = "c=2 k=4 h=3 w=29; c=1 k=3 h=2 w=24");
  ft_context *ctx = ft_context_new();
  cr_assert(has_loop_like(loops_of(arena_new(ctx), convolution, script), (Census){.fmas = 6}));
  ft_context_free(ctx);
}

Test(tiles, hot_loops_are_plain) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *rows = SOURCE(void f(long m, long n, const float a[m][n], const float x[n], float y[m]) {
    I: for (long i = 0; i < m; i++) J: for (long j = 0; j < n; j++) y[i] += a[i][j] * x[j];
  });
  cr_assert(has_loop_like(loops_of(a, rows, "vectorize(J)\nunroll(J, 4)"), (Census){.fmas = 4}));
  const char *jammed =
      "io, ii = split(I, 4)\njo, ji = split(J, 32)\nreorder(jo, ii)\nunroll(ii)\nvectorize(ji)";
  cr_assert(has_loop_like(loops_of(a, rows, jammed), (Census){.fmas = 8}));
  CHECK(rows, jammed, .sizes = "m=9 n=70");

  const char *stencil = SOURCE(void f(long n, const float a[2 * n], float y[n]) {
    L: for (long i = 0; i < n; i++)
      y[i] = a[i > 0 ? i - 1 : 0] + a[2 * i] + a[n - 1 - i] + a[i / 2] + (i + 1 < n ? a[i + 1] : 0);
  });
  cr_assert(has_loop_like(loops_of(a, stencil, "vectorize(L)"), (Census){.stores = 1}));

  const char *whole = SOURCE(void f(long n, float y[n]) {
    ft_assume(n % 32 == 0);
    L: for (long i = 0; i < n; i++) y[i] *= 2;
  });
  cr_assert_eq(loops_of(a, whole, "o, i = split(L, 32)\nvectorize(i)").count, 1);
  ft_context_free(ctx);
}

Test(tiles, are_transposed_in_registers) {
  const char *source = SOURCE(void f(long m, long n, const float a[n][m], float y[m][n]) {
    I: for (long i = 0; i < m; i++) J: for (long j = 0; j < n; j++) y[i][j] = a[j][i];
  });
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const int shapes[][3] = {{16, 16, 16}, {8, 12, 8}, {6, 4, 4}};
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    const char *script = format(a,
                                "io, ii = split(I, %d)\njo, ji = split(J, %d)\nreorder(jo, ii)\n"
                                "t = cache(ii, a)\nunroll(ii)\nvectorize(ji, %d)\n"
                                "unroll($cache.fill.0{t})\nvectorize($cache.fill.1{t}, %d)",
                                shapes[i][0], shapes[i][1], shapes[i][2], shapes[i][2]);
    CHECK(source, script, .sizes = "m=37 n=35");
    EACH (loop, loops_of(a, source, script))
      cr_assert_eq(loop.gathers, 0);
  }
  ft_context_free(ctx);
}

Test(tiles, are_transposed_whatever_the_type) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *types[] = {"unsigned char", "short", "int", "double"};
  for (int i = 0; i < COUNT_OF(types); i++)
    for (int lanes = 4; lanes <= 16; lanes *= 2)
      CHECK(format(a,
                   "void f(long m, long n, const %s a[n][m], %s y[m][n]) { I: for (long i = 0; "
                   "i < m; i++) J: for (long j = 0; j < n; j++) y[i][j] = a[j][i]; }",
                   types[i], types[i]),
            format(a,
                   "io, ii = split(I, %d)\njo, ji = split(J, %d)\nreorder(jo, ii)\nunroll(ii)\n"
                   "vectorize(ji, %d)",
                   lanes, lanes, lanes),
            .sizes = "m=37 n=35");
  ft_context_free(ctx);
}

Test(tiles, keep_their_full_version_in_merged_loops) {
  const char *source = SOURCE(void f(long l, long m, long n, const float a[l][m][n], float y[l][m][n]) {
    H: for (long h = 0; h < l; h++) I: for (long i = 0; i < m; i++) J: for (long j = 0; j < n; j++)
      y[h][i][j] = 2 * a[h][i][j];
  });
  const char *script = "io, ii = split(I, 4)\njo, ji = split(J, 16)\nreorder(jo, ii)\nunroll(ii)\n"
                       "vectorize(ji, 8)\nunroll(ji)\nrows = merge(H, io)\nmerge(rows, jo)";
  CHECK(source, script, .sizes = "l=2 m=9 n=35; l=3 m=0 n=5; l=3 m=5 n=0");
  ft_context *ctx = ft_context_new();
  // Without one, each of the 8 vectors has a version of its own, and each row a guard.
  EACH (loop, loops_of(arena_new(ctx), source, script))
    cr_expect_eq(loop.stores, 2 * 8, "%d", loop.stores);
  ft_context_free(ctx);
}

Test(tiles, unrolled_gathers_become_rows) {
  const char *source = SOURCE(void f(long m, long n, const float a[2 * n][m + 1], float y[m][n]) {
    I: for (long i = 0; i < m; i++) J: for (long j = 0; j < n; j++) y[i][j] = a[2 * j][i + 1] - a[j][i];
  });
  const char *scripts[] = {"io, ii = split(I, 16)\njo, ji = split(J, 16)\nreorder(jo, "
                           "ii)\nunroll(ii)\nvectorize(ji, 16)",
                           "jo, ji = split(J, 11)\nreorder(jo, I)\nunroll(I, 4)\nvectorize(ji, 4)"};
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(scripts); i++) {
    CHECK(source, scripts[i], .sizes = "m=37 n=35");
    int plain = 0;
    EACH (loop, loops_of(arena_new(ctx), source, scripts[i]))
      plain += loop.stores >= 12 && !loop.gathers && !loop.masked;
    cr_assert_gt(plain, 0);
  }
  ft_context_free(ctx);
}

// The loop of tiles ends before it begins, and a test that does not vary in it rules full ones out.
Test(tiles, no_full_tile_in_an_empty_loop) {
  CHECK(SOURCE(void f(long n, double y[n][n][5]) {
    I: for (long i = 0; i < n; i++)
      J: for (long j = 0; j < 3; j++)
        K: for (long k = 2; k >= 0; k--)
          y[i][i][k + 2] = 1;
  }), "unroll(K)\no, v = split(I, 8, shift=3)\nvectorize(v)\nreorder(J, v, o, mode=move_in)\n"
      "reorder(o, K, v)", .sizes = "n=0");
}
