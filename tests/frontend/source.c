// The ways in: macros, text and files; and the tree that comes out.
#include "ast/walk.h"
#include "harness/check.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TWICE(x) ((x) + (x))

FT_DEFINE(real, typedef double real;);
FT_DEFINE_USING(tables, (real), static const real taps[] = {0.5, 0.25};);
FT_DEFINE_USING(helpers, (real), static real lesser(real x, real y) { return ft_min(x, y); });
FT_KERNEL_USING(filter, (tables, helpers, real),
  static bool is_odd(size_t i) { return i % 2; }
  real filter(size_t n, const real x[n]) {
    real sum = 0;
    assert(x != NULL);
    L: for (size_t i = 0; i < n; i++)
      sum += isnan(x[i]) ? 0 : lesser(TWICE(x[i]) * taps[is_odd(i)], fmin(INFINITY, DBL_MAX));
    return sum;
  });

enum { FORGETFUL_LINE = __LINE__ + 1 };
FT_KERNEL(forgetful, void forgetful(int n, double y[n]) { y[0] = 1; y[1] = taps[0]; });
FT_KERNEL(jumpy, void jumpy(int n, int y[n]) { if (n) { again: y[0]++; } if (y[0] < n) goto again; });

Test(source, macros) {
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse_source(ctx, FT_SOURCE(filter));
  cr_assert(p, "%s", ft_error_message(ctx));
  double x[] = {1, 2, NAN, 4};
  ft_value result;
  cr_assert_eq(ft_interpret(p, (ft_value[]){{.u = 4}, {.p = x}}, &result), FT_OK);
  cr_assert_eq(result.f, filter(4, x));

  cr_assert(!ft_parse_source(ctx, FT_SOURCE(forgetful)));
  cr_assert(strstr(ft_error_message(ctx), "FT_DEFINE"), "%s", ft_error_message(ctx));
  cr_assert_str_eq(ft_error_place(ctx).file, __FILE__);
  cr_assert_eq(ft_error_place(ctx).line, FORGETFUL_LINE);
  cr_assert_str_eq(ft_error_place(ctx).text, "y[1] = taps[0];");
  cr_assert(!ft_parse_source(ctx, FT_SOURCE(jumpy)));
  cr_assert_str_eq(ft_error_place(ctx).text, "goto again;");
  ft_context_free(ctx);
}

Test(source, macros_compile_without_warnings) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *path = format(a, "%s/tests/macros-%d.c", build_dir, getpid());
  const char *text = "#include <ft/ft.h>\n" SOURCE(
    FT_DEFINE(real, typedef float real;);
    FT_KERNEL_USING(f, (real), void f(int n, real *y) {
      ft_assert(n > 0);
      L: for (int i = 0; i < ft_min(n, 4L); i++) { ft_no_deps(y); y[i] = ft_sigmoid(y[i]) + ft_floor_mod(n, 3); }
    });) "\n";
  file_write(ctx, path, text, strlen(text));
  const char *compilers[] = {"cc -std=c11", "clang-19 -std=c11", "c++ -x c++"};
  for (int i = 0; i < COUNT_OF(compilers); i++)
    cr_expect_eq(
        system(format(a, "%s -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I'%s/include' '%s'",
                      compilers[i], source_dir, path)),
        0, "%s", compilers[i]);
  unlink(path);
  ft_context_free(ctx);
}

Test(source, text_may_define_standard_names) {
  const char *texts[] = {
      "typedef enum { false, true } bool; bool f(int64_t n) { return n > 0 ? true : false; }",
      "typedef long long int64_t; static float expf(float x) { return x; } int f(int64_t n) { "
      "return expf(n) == 1; }",
      "static int min(int x, int y) { return x < y ? x : y; } int f(size_t n) { int exp = 1; "
      "return min(n, exp); }",
      "#include <ft/ft.h>\n#include <math.h>\n#include <stddef.h>\nint f(size_t n) { return "
      "ft_min(n, sqrt(4)); }",
      "#define SINGLE(name) name##f\nint f(long n) { return SINGLE(fabs)(-n); }",
      "#include <omp.h>\nint f(long n) { return n * (omp_get_wtick() > 0); }",
      "#include <tgmath.h>\nint f(long n) { return sqrt((float)n); }",
      "#include <ft/ft.h>\nFT_KERNEL(f, int f(long n) { int k = 0; for (; k < n;) k++; return k; "
      "});",
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(texts); i++) {
    ft_value result;
    cr_assert_eq(ft_interpret(ft_parse(ctx, texts[i], NULL), &(ft_value){1}, &result), FT_OK, "%s",
                 ft_error_message(ctx));
    cr_assert_eq(result.i, 1, "%s", texts[i]);
  }
  ft_context_free(ctx);
}

Test(source, files) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *name = format(a, "sizes-%d.h", getpid()), *folder = format(a, "%s/tests", build_dir);
  const char *header = format(a, "%s/%s", folder, name), *path = format(a, "%s.c", header);
  const char *text = format(a,
                            "\xef\xbb\xbf#include <%s>\r\n\r\nvoid f(int y[N]) {\r\n"
                            "#pragma omp parallel \\\r\n  for\r\n\t// why\r\n"
                            "\tL: for (int i = 0; i < N; i++) y[i] = VALUE;\r\n}\r\n"
                            "int main(void) { goto end; end: f((int[N]){0}); }",
                            name);
  file_write(ctx, header, "#define N 4\n", strlen("#define N 4\n"));
  file_write(ctx, path, text, strlen(text));
  ft_source_options options = {"f", .defines = (const char *[]){"VALUE=7", NULL},
                               .include_dirs = (const char *[]){folder, NULL}};
  ft_program *p = ft_parse_file(ctx, path, &options);
  unlink(header);
  unlink(path);
  cr_assert(p, "%s", ft_error_message(ctx));
  cr_assert(strstr(ft_program_text(p), "y[i] = 7;"));
  cr_assert_str_eq(ft_program_file(p, 0), path);
  cr_assert_str_eq(ft_program_file(p, 1), header);
  cr_assert_null(ft_program_file(p, 2));
  Stmt *loop = p->func->root->body.at[0];
  cr_assert(loop->wants_threads && loop->tag->place.line == 7 && loop->tag->place.column == 5);

  cr_assert(!ft_parse(ctx, "\nint f(", &(ft_source_options){.file = "host.py", .line = 10}));
  cr_assert_eq(ft_error_place(ctx).line, 11);
  ft_context_free(ctx);
}

// Its visible statements in preorder, as `Kind:label<site`.
static const char *outline(Arena *a, const char *text) {
  ft_program *p = ft_parse(arena_context(a), text, NULL);
  cr_assert(p, "%s", ft_error_message(arena_context(a)));
  Text out = {a};
  int id = 0;
  EACH (s, stmts_flatten(a, p->func->root->body)) {
    if (s->tag->hidden)
      continue;
    cr_assert_eq(s->tag->id, ++id);
    text_printf(&out, "%s%s", id > 1 ? " " : "", ft_stmt_kind_name(s->kind));
    EACH (label, s->tag->labels)
      text_printf(&out, ":%s", label);
    if (s->tag->loop_name)
      text_printf(&out, "@%s.%d", s->tag->loop_name, s->tag->loop_ordinal);
    for (CallSite *site = s->tag->call; site; site = site->caller)
      text_printf(&out, "<%s", site->labels.count ? site->labels.at[0] : "");
  }
  return text_string(&out);
}

Test(source, the_tree_is_what_was_written) {
  static const char *const cases[][2] = {
      {"void f(int n, int *y) { int i; int t = 1; A: B: for (i = 0; i < n; i++) { S: t = t + i; } "
       "}",
       "VarDef Store For:A:B@i.1 ReduceTo:S"},
      {"void f(int n, int *y) { B: { S: y[0] = y[1] = n; } { n++; } I: if (0) y[0] = 1; else "
       "return; }",
       "Block:B Store Store:S ReduceTo If:I Store Return"},
      {"void f(int n, int *y) { for (int i = 0; i < n; i++) if (y[i]) break; for (int i = 0; i < "
       "n; i++) continue; }",
       "While@i.1 If Break For@i.2 Continue"},
      {"int g(int x) { if (x) return 1; T: return 2; } void h(int *y) { *y = g(3); } void f(int "
       "*y) { c: h(y); }",
       "If<<c Return<<c Store:T<<c Store<c"},
      {"int g(int x) { return x; } void f(int n, int *y) { S: *y = n && g(n); for (int i = 0; i < "
       "g(n); i++) ; }",
       "If Store<S Store:S While@i.1 Store<"},
      {"void g(int); void f(int n, int *y) { ft_assert(n); A: ft_assume(n); E: g(n); Z: memset(y, "
       "0, 4 * n); P: y++; }",
       "Assert Assume:A Eval:E For:Z@memset.1 Store ReduceTo:P"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++)
    cr_expect_str_eq(outline(arena_new(ctx), cases[i][0]), cases[i][1]);
  ft_context_free(ctx);
}

Test(source, qualifiers) {
  ft_context *ctx = ft_context_new();
  ft_program *p =
      ft_parse(ctx, SOURCE(void f(int n, float a[restrict n][n], const float b[n][n],
                                              float *restrict c, float d[const restrict n], float *e) {}), NULL);
  for (int i = 1; i < 6; i++) {
    cr_expect_eq(p->func->params.at[i].is_restrict, i == 1 || i == 3 || i == 4, "%d", i);
    cr_expect_eq(p->func->params.at[i].is_const, i == 2, "%d", i);
  }
  ft_context_free(ctx);
}

static int calls_made;

static int count_call(int x) {
  return x + ++calls_made;
}

static int thrice(int x) {
  return 3 * x;
}

Test(source, outside_functions_and_globals) {
  ft_context *ctx = ft_context_new();
  int step = 10, y[3];
  ft_register_function(ctx, "count_call", (void (*)(void))count_call, false);
  ft_register_function(ctx, "thrice", (void (*)(void))thrice, true);
  ft_register_global(ctx, "step", &step);
  ft_program *p = ft_parse(ctx, SOURCE(int count_call(int), thrice(int), step = 1;
    void f(int y[3]) { for (int i = 0; i < 3; i++) y[i] = thrice(i) + (i ? count_call(step) : 0); }), NULL);
  cr_assert_eq(ft_interpret(p, &(ft_value){.p = y}, NULL), FT_OK, "%s", ft_error_message(ctx));
  cr_assert_arr_eq(y, ((int[]){0, 14, 18}), sizeof y);
  step = 20;
  cr_assert_eq(ft_kernel_call(ft_compile(p, NULL), &(ft_value){.p = y}, NULL), FT_OK);
  cr_assert_arr_eq(y, ((int[]){0, 26, 30}), sizeof y);
  ft_context_free(ctx);
}

Test(source, a_global_may_point_at_an_array) {
  ft_context *ctx = ft_context_new();
  float cells[] = {1, 2, 4}, *weights = cells;
  ft_register_global(ctx, "weights", &weights);
  ft_program *p = ft_parse(ctx, SOURCE(float *weights;
    float f(int n) { float sum = 0; for (int i = 0; i < n; i++) sum += weights[i]; return sum; }), NULL);
  ft_outcome outcome;
  cr_assert(ft_program_text(p), "%s", ft_error_message(ctx));
  cr_assert_eq(ft_interpret(p, &(ft_value){3}, &outcome.result), FT_OK);
  cr_assert_eq(outcome.result.f, 7);
  cr_assert_eq(ft_kernel_call(ft_compile(p, NULL), &(ft_value){2}, &outcome), FT_OK);
  cr_assert_eq(outcome.result.f, 3);
  ft_context_free(ctx);
}

Test(source, promises) {
  const char *plain = SOURCE(void f(int n, const int ptr[n + 1], float y[n]) {
    for (int i = 0; i < n; i++) for (int k = ptr[i]; k < ptr[i + 1]; k++) y[k] = y[k] * y[k] + i; });
  CHECK_REFUSED(FT_UNPROVED, "y", plain, "parallelize(@i)");
  CHECK(SOURCE(void f(int n, const int ptr[n + 1], float y[n]) {
    ft_no_deps(y);
    for (int i = 0; i < n; i++) for (int k = ptr[i]; k < ptr[i + 1]; k++) y[k] = y[k] * y[k] + i; }),
        "parallelize(@i)");
  CHECK(SOURCE(void f(int n, const int ptr[n + 1], float y[n]) {
    for (int i = 0; i < n; i++) { for (int k = ptr[i]; k < ptr[i + 1]; k++) y[k] = y[k] * y[k] + i; ft_no_deps(y); } }),
        "parallelize(@i)");
}
