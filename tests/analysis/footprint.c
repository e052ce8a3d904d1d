// Footprints and entry tests, as text.
#include "analysis/entry.h"
#include "ast/print.h"
#include "kernels.h"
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
                           " const int *idx, const unsigned char *bytes) { %s }",
                           body),
                    script);
}

#define LOOP "L: for (long i = 0; i < n; i++) "

static const struct {
  const char *var, *body, *script, *expected;
} footprints[] = {
    {"g", LOOP "J: for (long j = 0; j < m; j++) g[i][j] = 1;",
     "io, L = split(L, 6)\njo, ji = split(J, 64)\nreorder(io, jo, L, ji)\nsplit(ji, 16)", ""},
    {"y", LOOP "if (i > 0 && i < n - 1) x[i] = y[i - 1] + y[i + 1]; else x[i] = y[i];",
     "io, L = split(L, 8)", ""},
    {"x", LOOP "x[2 * i] = 1;", NULL, ""},
    {"x", LOOP "if (y[i] > 0) x[i] = 1;", NULL, ""},
    {"y", LOOP "if (x[i] > 0) y[i + 5] = 1;", NULL, ""},
    {"y", LOOP "y[idx[i]] = 1;", NULL, ""},
    {"x", LOOP "x[idx[i]] = 1;", NULL, ""},
    {"x", LOOP "y[i] = x ? x[i] : 0;", NULL, ""},
    {"x", LOOP "x[p] += 1;", NULL, ""},
    {"x", LOOP "x[i + idx[p]] = 1;", NULL, ""},
    {"x", LOOP "x[i * i] = 1;", NULL, ""},
    {"g", LOOP "for (long j = 0; j <= i; j++) g[i][j] = 1;", NULL, ""},
    {"x", LOOP "if (i < 0) x[i] = 1;", NULL, "empty"},
    {"x", "for (long r = 0; r < m; r++) L: for (long i = idx[r]; i < idx[r + 1]; i++) x[i] = 1;",
     NULL, ""},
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

static const struct {
  const char *body, *expected;
} ranges[] = {
    {LOOP "x[i + 1] = y[i];", ""},
    {LOOP "x[bytes[i]] = 1;", ""},
    {LOOP "x[ft_floor_mod(idx[i], 10)] = 1;", ""},
    {LOOP "if (x) x[i] = 1;", ""},
    {LOOP "for (long j = 0; j < m; j++) x[i * p + j] = 1;", ""},
    {LOOP "for (long k = idx[i]; k < idx[i + 1]; k++) x[k] = 1;", ""},
    {LOOP "{ int c = idx[i]; if (c >= 0) x[c] = 1; }", ""},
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
                            ? format(a, "%s%s : %s if %s", print_stmts(a, r.scan),
                                     shown(a, r.begin), shown(a, r.end), shown(a, r.accessed))
                            : "unknown";
    if (buffer->recovered)
      found = format(a, "%s given %s", found,
                     shown(a, subscripts_within_extents(&tags, k.func, buffer).holds));
    cr_expect(!strcmp(found, ranges[i].expected), "%s\n%s", ranges[i].body, found);
    cr_expect_eq(untestable_buffer(a, k.func, k.func->root->body), r.is_known ? NULL : buffer->var);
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
