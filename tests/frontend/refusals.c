// What is outside the language, and the limits.
#include "harness/check.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *text; // the error is on its last line
  const char *words;
  ft_status status; // FT_UNSUPPORTED by default
} Refusal;

static void expect_refusal(ft_context *ctx, Refusal r) {
  cr_expect(!ft_parse(ctx, r.text, &(ft_source_options){.file = "k.c"}), "accepted: %.200s",
            r.text);
  const char *message = ft_error_message(ctx);
  cr_expect(strstr(message, r.words), "no `%s` in: %s", r.words, message);
  cr_expect_eq(ft_error_status(ctx), r.status ? r.status : FT_UNSUPPORTED, "%s", message);
  ft_error_clear(ctx);
}

static const Refusal refusals[] = {
    {"void f(int *y) { if (*y) { in: y[0]++; }\n if (y[0] < 3) goto in; }",
     "k.c:2:16: error: this `goto` jumps into"},
    {"void f(int *y) { while (*y) { again: if (y[1]) break; if (y[2]--) goto again; } }",
     "jumps back over"},
    {"int f(int n) {\n return n ? f(n - 1) : 0; }",
     "k.c:2:13: error: this call of `f` is recursion"},
    {"int g(int); int h(int n) { return g(n); } int g(int n) { return h(n); } int f(void) { return "
     "g(1); }",
     "recursion"},
    {"void each(void (*)(void)); static void g(void) {} void f(void) { each(g); }",
     "the address of `g`"},
    {"static int sum(int n, ...) { return n; } int f(void) { return sum(1, 2); }",
     "variable number"},
    {"int f(int n) { return L\"ab\"[n]; }", "wide strings"},
    {"void f(volatile int *y) { *y = 1; }", "volatile"},
    {"void f(double *y) { *y = *y * 2.0L; }", "long double"},
    {"void f(void) { __asm__(\"nop\"); }", "this statement"},
    {"int f(int n) { return n ?: 3; }", "this expression"},
    {"int f(int n) { int t[9] = {[1 ... 3] = 1}; return t[n]; }", "ranges"},
    {"void g(int *); void f(int n) { int t __attribute__((cleanup(g))) = n; }", "`cleanup`"},
    {"int f(int n) { return __builtin_parity((n++, 8)) + n; }", "this expression"},
    {"float f(int n) { return (float)(n++, 2.0L); }", "long double"},
    {"int f(int n) { int t[2][2] = {[0] = {1, 2}, [0] = {n}}; return t[0][1]; }", "overrides"},
    {"void f(int n, float *y) { typedef float row[n]; row t; t[0] = 1; }", "typedef hides"},
    {"void f(int *y) { ft_no_deps(y); y[0] = 1; }", "no loop"},
    {"void f(int c, int *y) { int *p; if (c) { int t[2] = {0}; p = t; } *y = *p; }",
     "no longer exists"},
    {"void f(int *y) {} int main(void) { f(0); __asm__(\"nop\"); }", "`main` was taken"},
    {"static void g(int *y) {\n __asm__(\"nop\"); }\nvoid f(int *y) {\n g(y); }",
     "k.c:4: note: in this call of `g`"},
    {"void f(int *y) {\n y[0] = 1\n}", "k.c:2:10: error: expected ';'", FT_INVALID},
    {"void f(int *y) { y[0] = g(1); }", "undeclared function 'g'", FT_INVALID},
    {"void f(int n) { ft_assume(n > 4); ft_assert(n < 2); }", "fails in every call", FT_INVALID},
    {"void f(void) {} void g(void) {}", "it could be: f, g", FT_INVALID},
    {"", "no function", FT_INVALID},
    {"#include \"no-such-file.h\"", "not found", FT_INVALID},
};

Test(refusals, are_all_reported_at_once) {
  const char *text = "float f(long double wide, volatile int *flag, int n) {\n"
                     "  __int128 big = n;\n"
                     "  for (int i = 0; i < n; i++) {\n"
                     "    *flag = i;\n"
                     "    __asm__(\"nop\");\n"
                     "    n += (int)big + (int)wide;\n"
                     "  }\n"
                     "  return n ? f(1, flag, 0) : 0;\n}";
  ft_context *ctx = ft_context_new();
  cr_assert(!ft_parse(ctx, text, &(ft_source_options){.file = "k.c"}));
  static const char *const expected[] = {
      "k.c:1:21: error: the type `long double`", "k.c:2:12: error: the type `__int128`",
      "k.c:4:5: error: `volatile`", "k.c:5:5: error: this statement", "k.c:8:14: error: this call"};
  const char *at = ft_error_message(ctx);
  for (int i = 0; i < COUNT_OF(expected); i++)
    cr_assert(at = strstr(at, expected[i]), "no `%s` in: %s", expected[i], ft_error_message(ctx));
  ft_context_free(ctx);
}

Test(refusals, say_what_and_where) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(refusals); i++)
    expect_refusal(ctx, refusals[i]);
  cr_assert(!ft_parse(ctx, NULL, NULL) && strstr(ft_error_message(ctx), "null"));
  cr_assert(!ft_parse(NULL, "", NULL) && !ft_parse_source(ctx, NULL));
  cr_assert(!ft_parse_file(ctx, "no-such-file.c", NULL) && ft_error_status(ctx) == FT_IO);
  ft_context_free(ctx);
}

static const char *repeated(Arena *a, const char *before, const char *piece, int count,
                            const char *after) {
  Text text = {a};
  text_add(&text, before);
  for (int i = 0; i < count; i++)
    text_add(&text, piece);
  text_add(&text, after);
  return text_string(&text);
}

Test(refusals, limits, .timeout = 60) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *head = "int f(int n) { ";
  const char *texts[] = {
      repeated(a, head, "if (n) ", 300, "n++; return n; }"),
      repeated(a, head, "if (n) n--; else ", 100000, "n++; return n; }"),
      repeated(a, head, "{", 100000, "}"),
      repeated(a, "int f(int n) { return ", "n + ", 2000, "n; }"),
      repeated(a, "int f(int n) { return ", "n + ", 500000, "n; }"),
      repeated(a, "int f(int n) { return ", "~", 100000, "n; }"),
      repeated(a, "int f(int n) { return ", "(int)", 900, "n; }"),
      repeated(a, head, "n++, ", 100000, "n++; }"),
  };
  for (int i = 0; i < COUNT_OF(texts); i++)
    expect_refusal(ctx, (Refusal){texts[i], "", FT_LIMIT});

  const char *pieces[] = {"if (n)", "if (n) n--; else", "-", "n +", "n++;"};
  for (int i = 0; i < COUNT_OF(pieces); i++) {
    Text macros = {a};
    text_printf(&macros, "#define M0 %s\n#define FOUR(x) x x \\\r\n x x\n", pieces[i]);
    for (int k = 1; k <= 20; k++)
      text_printf(&macros, "#define M%d FOUR(M%d)\n", k, k - 1);
    text_add(&macros, "void f(int n) { M20 n; }");
    expect_refusal(ctx, (Refusal){text_string(&macros), "k.c:24", FT_LIMIT});
  }

  Text doubling = {a};
  text_add(&doubling, "void f0(int *y) { ++*y; }\n");
  for (int i = 1; i < 60; i++)
    text_printf(&doubling, "void f%d(int *y) { f%d(y); f%d(y); }\n", i, i - 1, i - 1);
  expect_refusal(ctx, (Refusal){text_string(&doubling), "with its calls inlined", FT_LIMIT});

  // Written out, the last of these values would have 2^200 terms.
  const char *sums =
      repeated(a, "unsigned f(unsigned n) { ", "n = n * 3 + (n >> 1); ", 200, "return n; }");
  cr_assert(ft_parse(ctx, sums, NULL), "%s", ft_error_message(ctx));
  ft_context_free(ctx);
}

static void *allocate_some(void *user, size_t size) {
  int *left = user;
  return --*left < 0 ? NULL : malloc(size);
}

static void release(void *user, void *block) {
  (void)user;
  free(block);
}

Test(refusals, memory_runs_out) {
  const char *text = SOURCE(static float twice(float x) { return 2 * x; }
    void f(int n, float *y) { for (int i = 0; i < n; i++) *y++ = twice(i); });
  ft_program *program = NULL;
  for (int allowed = 1; !program; allowed++) {
    int left = allowed;
    ft_context *ctx = ft_context_new_with(&(ft_allocator){allocate_some, release, &left});
    program = ft_parse(ctx, text, NULL);
    cr_assert(program || ft_error_status(ctx) == FT_NO_MEMORY, "%s", ft_error_message(ctx));
    ft_context_free(ctx);
  }
}
