// Footprints and entry tests, as text.
#include "analysis/entry.h"
#include "kernels.h"
#include "program/print.h"
#include "support/text.h"

#include <string.h>

static const char *shown(Arena *a, Expr *e) {
  return e ? print_expr(a, e) : "?";
}

static const char *describe(Arena *a, Footprint f, int rank) {
  Text t = {a};
  if (f.is_empty)
    return "empty";
  for (int d = 0; d < rank; d++)
    text_printf(&t, "[%s : %s in %s + %s]", shown(a, f.spans[d].begin), shown(a, f.spans[d].end),
                shown(a, f.spans[d].origin), shown(a, f.spans[d].extent));
  if (f.guard)
    text_printf(&t, " if %s", shown(a, f.guard));
  if (f.member)
    text_printf(&t, " where %s", shown(a, f.member));
  text_add(&t, f.is_exact ? " exact" : f.is_readable ? " readable" : "");
  return text_string(&t);
}

static Subject kernel_of(ft_context *ctx, const char *body, const char *script) {
  SCRATCH(a, ctx);
  return subject_in(ctx,
                    format(a,
                           "void f(long n, long m, long p, float *x, float y[n], float g[n][m],"
                           " const int *idx, const unsigned char *bytes, char rows[][n]) { %s }",
                           body),
                    script);
}

#define LOOP "L: for (long i = 0; i < n; i++) "

static const struct {
  const char *var, *body, *script, *expected;
} footprints[] = {
    {"g", LOOP "J: for (long j = 0; j < m; j++) g[i][j] = 1;",
     "io, L = split(L, 6)\njo, ji = split(J, 64)\nreorder(io, jo, L, ji)\nsplit(ji, 16)",
     "[io * 6 : ft_min(n, io * 6 + 6) in io * 6 + 6][jo * 64 : ft_min(m, jo * 64 + 64) in jo * 64 "
     "+ 64] exact"},
    {"y", LOOP "x[i] = (i > 0 ? y[i - 1] : 0) + y[i] + (i < n - 1 ? y[i + 1] : 0);",
     "io, L = split(L, 8)",
     "[ft_max(io * 8 - 1, 0) : ft_min(io * 8 + 9, n) in io * 8 - 1 + 10] exact"},
    {"x", LOOP "x[2 * i] = 1;", NULL,
     "[0 : n * 2 - 1 in 0 + ft_max(n * 2 - 1, 0)] where ft_floor_mod(x_0, 2) == 0 readable"},
    {"x", LOOP "if (y[i] > 0) x[i] = 1;", NULL, "[0 : n in 0 + n]"},
    // A parameter's first extent bounds nothing. A local's does, and so does an inner one.
    {"y", LOOP "if (x[i] > 0) y[i + 5] = 1;", NULL, "[5 : n + 5 in 5 + n]"},
    {"y", LOOP "y[idx[i]] = 1;", NULL, "[? : ? in ? + ?] if 0 < n"},
    {"t", "float t[n];" LOOP "if (x[i] > 0) t[i + 5] = 1;", NULL,
     "[5 : n in 5 + ft_max(n - 5, 0)] readable"},
    {"t", "float t[n];" LOOP "t[idx[i]] = 1;", NULL, "[0 : n in 0 + n] readable"},
    {"g", LOOP "g[i][idx[i]] = 1;", NULL, "[0 : n in 0 + n][0 : m in 0 + m]"},
    {"x", LOOP "x[idx[i]] = 1;", NULL, "[? : ? in ? + ?] if 0 < n"},
    {"x", LOOP "y[i] = x ? x[i] : 0;", NULL, "[0 : n in 0 + n] if x != NULL exact"},
    {"x", LOOP "x[p] += 1;", NULL, "[p : p + 1 in p + 1] if 0 < n exact"},
    {"x", LOOP "x[i + idx[p]] = 1;", NULL,
     "[(int64_t)(0 < n ? idx[p] : 0) : n + (int64_t)(0 < n ? idx[p] : 0) in (int64_t)(0 < n ? "
     "idx[p] : 0) + n] exact"},
    {"x", LOOP "x[i * i] = 1;", NULL,
     "[0 : n * (n - 1) - n + 2 in 0 + n * (n - 1) - n + 2] if 0 < n"},
    {"g", LOOP "for (long j = 0; j <= i; j++) g[i][j] = 1;", NULL,
     "[0 : n in 0 + n][0 : ft_min(n, m) in 0 + ft_min(n, m)] where g_1 <= g_0 readable"},
    {"x", LOOP "if (i < 0) x[i] = 1;", NULL, "empty"},
    {"x", "for (long r = 0; r < m; r++) L: for (long i = idx[r]; i < idx[r + 1]; i++) x[i] = 1;",
     NULL,
     "[(int64_t)idx[r] : (int64_t)idx[r + 1] in (int64_t)idx[r] + ft_max((int64_t)idx[r + 1] - "
     "(int64_t)idx[r], 0)] exact"},
};

Test(footprint, boxes) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(footprints); i++) {
    Subject k = kernel_of(ctx, footprints[i].body, footprints[i].script);
    Var *var = subject_var(k, footprints[i].var);
    Footprint f = footprint_of(k.arena, k.func, STMTS(subject_stmt(k, "L")), var, ACCESS_ALL);
    const char *found = describe(k.arena, f, var->rank);
    cr_expect(!strcmp(found, footprints[i].expected), "%s\n%s", footprints[i].body, found);
  }
  ft_context_free(ctx);
}

// Joining the pieces of such a set would hide its quotients.
Test(footprint, strided_pieces) {
  Subject k = kernel_of(ft_context_new(),
                        "for (long i = m - n + 1; i < m; i += 3) L: for (long j = i; j < m; j += 3)"
                        "  if (j != 2 * m) x[i] = 1; else x[3 * i - 2 * j] = 2;",
                        NULL);
  Var *x = subject_var(k, "x");
  Footprint f = footprint_of(k.arena, k.func, STMTS(subject_stmt(k, "L")), x, ACCESS_WRITES);
  cr_expect(f.is_bounded && (f.is_exact || f.member));
  ft_context_free(k.ctx);
}

static const struct {
  const char *body, *expected;
} ranges[] = {
    {LOOP "x[i + 1] = y[i];", "1 : n + 1 if 0 < n"},
    {LOOP "x[bytes[i]] = 1;", "0 : 256 if 0 < n"},
    {LOOP "x[ft_floor_mod(idx[i], 10)] = 1;", "0 : 10 if 0 < n"},
    {LOOP "if (x) x[i] = 1;", "0 : n if x != NULL && 0 < n"},
    {LOOP "for (long j = 0; j < m; j++) x[i * p + j] = 1;",
     "ft_min(0, (n - 1) * p) : ft_max(0, (n - 1) * p) + ft_min(m - 1, p - 1) + 1 if 0 < n && 0 < m "
     "given m <= p || m <= 0 || n <= 0"},
    {LOOP "for (long k = idx[i]; k < idx[i + 1]; k++) x[k] = 1;",
     "scan x_least : x_greatest + 1 if 0 < n && x_least <= x_greatest"},
    {LOOP "{ int c = idx[i]; if (c >= 0) x[c] = 1; }",
     "scan x_least : x_greatest + 1 if 0 < n && x_least <= x_greatest"},
    {LOOP "{ x[(long)y[i]] = 1; y[i] = 0; }", "unknown"},
    {LOOP "if (y[i] > 0) y[i] = x[idx[i]];", "unknown"},
};

Test(entry, ranges) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(ranges); i++) {
    Subject k = kernel_of(ctx, ranges[i].body, NULL);
    Arena *a = k.arena;
    Tags tags = {a, k.func->next_id};
    const Buffer *buffer = func_buffer(k.func, subject_var(k, "x"));
    BufferRange r = buffer_range(&tags, k.func, buffer, ACCESS_ALL, true);
    const char *found = r.is_known
                            ? format(a, "%s%s : %s if %s", r.scan.count ? "scan " : "",
                                     shown(a, r.begin), shown(a, r.end), shown(a, r.accessed))
                            : "unknown";
    if (buffer->recovered)
      found = format(a, "%s given %s", found,
                     shown(a, subscripts_within_extents(&tags, k.func, buffer).holds));
    cr_expect(!strcmp(found, ranges[i].expected), "%s\n%s", ranges[i].body, found);
    Testability testability = testability_of(a, k.func);
    cr_expect_eq(find_untestable(&testability, k.func->root->body).var,
                 r.is_known ? NULL : buffer->var);
  }
  ft_context_free(ctx);
}

static const struct {
  bool is_safe;
  const char *body, *script;
} in_place[] = {
    {true, LOOP "y[i] = 2 * x[i];", "vectorize(L)"},
    {true, LOOP "y[i] = x[i + 1];"},
    {false, LOOP "y[i] = x[i + 1];", "parallelize(L)"},
    {false, LOOP "y[i] = x[i + 1];", "reverse(L)"},
    {false, LOOP "y[i] = x[i - 1];"},
    {false, LOOP "{ y[i] = 1; y[i] += x[i]; }"},
    {false, LOOP "K: for (long k = x[i]; k < 4; k++) y[i] += k;", "parallelize(K)"},
};

Test(entry, in_place) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(in_place); i++) {
    Subject k = kernel_of(ctx, in_place[i].body, NULL);
    ft_schedule *s = ft_schedule_new(k.program, NULL);
    ft_apply_script(s, in_place[i].script ? in_place[i].script : "", NULL);
    ft_program *scheduled = ft_schedule_program(s);
    cr_assert(scheduled, "%s", ft_error_message(ctx));
    cr_expect_eq(may_run_in_place(k.arena, k.func, scheduled->func, subject_var(k, "x"),
                                  subject_var(k, "y")),
                 in_place[i].is_safe, "case %d", i);
  }
  ft_context_free(ctx);
}
