// Dependences in kernels written for the purpose; brute_force.c has random ones.
#include "analysis/dependence.h"
#include "kernels.h"
#include "support/text.h"

#include <string.h>

static Subject kernel_of(ft_context *ctx, const char *body, const char *script) {
  SCRATCH(a, ctx);
  return subject_in(ctx,
                    format(a,
                           "void put(long); void fill(float *);\n"
                           "void f(long n, long m, long p, unsigned u, int w, float *x, float *y,\n"
                           "       float g[n][m], const int *idx) {\n%s\n}",
                           body),
                    script);
}

static Dependence carried(Subject k, const char *loop) {
  DependenceQuery query = carried_by(k.arena, k.func, subject_stmt(k, loop), 0);
  query.ignore_reductions = true;
  return dependence_find(k.arena, &query);
}

#define LOOP "L: for (long i = 0; i < n; i++) "

static const struct {
  ft_status status;
  const char *body, *script;
} cases[] = {
    {FT_OK, LOOP "x[i] = x[i] * y[i + 1];"},
    {FT_ILLEGAL, LOOP "x[i] = x[i + 1];"},
    {FT_OK, LOOP "x[2 * i] = x[2 * i + 3];"},
    {FT_OK, LOOP "x[i] = x[i + n];"},
    {FT_ILLEGAL, LOOP "x[i] = x[i + p];"},
    {FT_OK, "ft_assume(p >= n);" LOOP "x[i] = x[i + p];"},
    {FT_OK, "ft_assert(p >= n);" LOOP "x[i] = x[i + p];"},
    {FT_OK, "if (p < n) return;" LOOP "x[i] = x[i + p];"},
    // Every read counts.
    {FT_UNPROVED, LOOP "if (x[i + 1] > 0) x[i] = 0;"},
    {FT_ILLEGAL, LOOP "{ if (x[i + 1] > 0) y[i] = 1; x[i] = 0; }"},
    {FT_ILLEGAL, "long c = 1;" LOOP "{ for (long j = 0; j < c; j++) g[i][j] = 0; c = i; }"},
    {FT_OK, LOOP "x[i] = i < 0 ? x[0] : 1;"},
    // Locals.
    {FT_OK, LOOP "{ float t = x[i]; y[i] = t * t; }"},
    {FT_ILLEGAL, "float t;" LOOP "{ t = x[i]; y[i] = t * t; }"},
    {FT_OK, LOOP "{ long r = 2 * i; long s = r + 1; x[r] = x[s]; }"},
    {FT_UNPROVED, LOOP "{ long r = i; if (y[i] > 0) r = 0; x[r] = 1; }"},
    // Reductions, indirect subscripts and promises.
    {FT_OK, LOOP "x[idx[i]] += y[i];"},
    {FT_ILLEGAL, LOOP "{ x[0] += y[i]; x[0] *= 2; }"},
    {FT_UNPROVED, LOOP "x[idx[i]] = y[i];"},
    {FT_OK, LOOP "{ ft_no_deps(x); x[idx[i]] = y[i]; }"},
    {FT_OK, LOOP "g[i][idx[i]] = 1;"},
    {FT_OK, "for (long r = 0; r < m; r++) L: for (long i = idx[r]; i < idx[r + 1]; i++) x[i + "
            "idx[r]] = 1;"},
    // Arithmetic.
    {FT_ILLEGAL, "L: for (long i = -1; i < 2; i += 2) x[i / 2] = 1;"},
    {FT_OK, "L: for (long i = -1; i < 2; i += 2) x[ft_floor_div(i, 2)] = 1;"},
    {FT_UNPROVED, LOOP "x[(unsigned char)i] = 1;"},
    {FT_OK, "L: for (long i = 0; i < 256; i++) x[(unsigned char)i] = 1;"},
    {FT_OK, "L: for (int i = 0; i < w; i++) x[i + 1] = 1;"},
    {FT_OK, "L: for (unsigned i = 0; i < u; i++) x[i + 1] = 1;"},
    // A call in which this wraps fails a test at entry, and runs the original.
    {FT_OK, "L: for (unsigned i = 0; i < u; i++) x[i * 65536] = 1;"},
    {FT_OK, "L: for (long i = 0; i < n * m; i++) g[i / m][i % m] = 1;"},
    {FT_ILLEGAL, "L: for (long i = 0; i < n * m; i++) g[i / m][0] = 1;"},
    {FT_OK, LOOP "x[i + p * m] = 1;"},
    {FT_OK, LOOP "x[i] = 1;", "L, inner = split(L, nparts=64)"},
    {FT_UNPROVED,
     "L: for (long i = 0; i < 1000000007; i++) x[i * 1099511627689ul % 1000000007] = 1;"},
    // Control and effects.
    {FT_OK, LOOP "while (x[i] > 1) { x[i] /= 2; if (x[i] == 3) break; }"},
    {FT_OK, "while (y[0] < 1) {" LOOP "x[i] = y[0]; y[0] += 1; }"},
    {FT_UNPROVED, LOOP "while (y[i] > 1) { x[0] = 1; y[i] /= 2; }"},
    {FT_OK, LOOP "{ if (y[i] > 0) continue; x[i] = 1; }"},
    {FT_OK, LOOP "{ ft_assert(i < m); x[i] = 1; }"},
    {FT_ILLEGAL, LOOP "put(i);"},
    {FT_UNPROVED, LOOP "if (y[i] > 0) fill(&x[i]);"},
};

static void put(long value) {
  (void)value;
}

Test(dependence, carried) {
  ft_context *ctx = ft_context_new();
  ft_register_function(ctx, "put", (void (*)(void))put, false);
  ft_register_function(ctx, "fill", (void (*)(void))put, false);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Subject k = kernel_of(ctx, cases[i].body, cases[i].script);
    Dependence d = carried(k, "L");
    cr_expect_eq(d.status, cases[i].status, "%s\n%s", cases[i].body,
                 d.status ? dependence_describe(k.arena, &d) : "none");
  }
  ft_context_free(ctx);
}

Test(dependence, description) {
  Subject k = subject_new("void f(long n, int a[n]) {\n"
                          "  L: for (long i = 1; i < n; i++)\n"
                          "    a[i] = a[i - 1] * 3;\n"
                          "}",
                          NULL);
  Dependence d = carried(k, "L");
  cr_expect_str_eq(dependence_describe(k.arena, &d),
                   "illegal: the order of two accesses to `a` would change\n"
                   "  first  k.c:3:5: `a[i]` is written by `a[i] = a[i - 1] * 3;` when i = 1\n"
                   "  then   k.c:3:5: `a[i - 1]` is read by `a[i] = a[i - 1] * 3;` when i = 2\n"
                   "  both are a[1], with n = 3");
  k = kernel_of(k.ctx, LOOP "x[idx[i]] = 1;", NULL);
  d = carried(k, "L");
  cr_expect(strstr(dependence_describe(k.arena, &d), "unproved"));
  cr_expect(strstr(dependence_describe(k.arena, &d), "idx[i]` depends on data"));
  ft_context_free(k.ctx);
}

Test(dependence, between_statements) {
  Subject k = subject_new(SOURCE(void f(long n, int a[n], int b[n]) {
    T: for (long t = 1; t < n; t++) {
      A: a[t] = b[t - 1] + 1;
      B: b[t] = a[t - 1] * 2;
      C: ft_assert(t < 100);
      D: b[0] = 0;
    }
  }), NULL);
  Stmt *first = subject_stmt(k, "A"), *second = subject_stmt(k, "B");
  DependenceQuery query = {k.func, subject_stmt(k, "T"), true, STMTS(first), STMTS(second)};
  cr_expect(!dependence_may_exist(k.arena, &query));
  query.one_trip = false;
  cr_expect_eq(dependence_find(k.arena, &query).kind, DEPENDENCE_FLOW);
  query.ignored = (VarList){(Var *[]){subject_var(k, "a")}, 1};
  cr_expect(!dependence_may_exist(k.arena, &query));
  query.sources = STMTS(subject_stmt(k, "C"));
  cr_expect(!dependence_may_exist(k.arena, &query));
  query.sinks = STMTS(subject_stmt(k, "D"));
  cr_expect_eq(dependence_find(k.arena, &query).kind, DEPENDENCE_EFFECT);
  ft_context_free(k.ctx);
}

Test(dependence, distances) {
  Subject k = subject_new(SOURCE(void f(long n, int a[n][n], int s[n]) {
    I: for (long i = 2; i < n; i++)
      J: for (long j = 0; j < n - 3; j++)
        a[i][j] = a[i - 2][j + 3], s[j] += 1;
  }), NULL);
  Stmt *outer = subject_stmt(k, "I"), *inner = subject_stmt(k, "J");
  DependenceQuery query = {
      k.func, outer,
      .source_time = EXPRS(expr_symbol(k.arena, outer->var), expr_symbol(k.arena, inner->var))};
  DistanceList found = dependence_distances(k.arena, &query);
  cr_assert_eq(found.count, 2);
  cr_expect_arr_eq(found.at[0].low, ((int64_t[]){2, -3}), 2 * sizeof(int64_t));
  cr_expect_arr_eq(found.at[0].high, ((int64_t[]){2, -3}), 2 * sizeof(int64_t));
  cr_expect_arr_eq(found.at[1].low, ((int64_t[]){1, 0}), 2 * sizeof(int64_t));
  cr_expect_arr_eq(found.at[1].high, ((int64_t[]){INT64_MAX, 0}), 2 * sizeof(int64_t));
  cr_expect(found.at[1].dependence.is_reduction && !found.at[0].dependence.is_reduction);
  ft_context_free(k.ctx);
}

// Sixteen numbers of 0 or 1 with even weights never have an odd sum, but the search cannot see that
// before it has tried most of them.
Test(dependence, budget) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Text params = {a}, sum = {a};
  for (int i = 0; i < 16; i++) {
    text_printf(&params, ", long p%d", i);
    text_printf(&sum, " + (p%d > 0 ? 2 : 0)", i);
  }
  Subject k = subject_in(ctx,
                         format(a, "void f(long n, int *x%s) { " LOOP "if (0%s == 15) x[0] = i; }",
                                text_string(&params), text_string(&sum)),
                         NULL);
  Dependence d = carried(k, "L");
  cr_expect_eq(d.status, FT_UNPROVED);
  cr_expect(strstr(dependence_describe(a, &d), "budget"));
  ft_context_free(ctx);
}
