// Conditions, coverage, liveness and last writers.
#include "analysis/proof.h"
#include "kernels.h"
#include "program/print.h"
#include "support/text.h"

#include <string.h>

static Subject kernel_of(ft_context *ctx, const char *body) {
  SCRATCH(a, ctx);
  return subject_in(ctx,
                    format(a,
                           "void f(long n, long m, float x[n], float y[n], const int *idx) {"
                           " float s = 0, t[n]; %s }",
                           body),
                    NULL);
}

#define LOOP "L: for (long i = 0; i < n; i++) "
#define INNER "for (long j = 0; j < n; j++) "

typedef struct {
  bool answer;
  const char *var, *body;
} Question;

Test(proof, conditions) {
  static const Question questions[] = {
      {true, .body = "ft_assume(n % 32 == 0);" LOOP "if (i % 8 == 0) S: if (i + 7 < n) s = 1;"},
      {false, .body = "ft_assume(n % 4 == 0);" LOOP "if (i % 8 == 0) S: if (i + 7 < n) s = 1;"},
      {true, .body = "if (m > 0)" LOOP "S: if (i % m < m && i / m <= i) s = 1;"},
      {true, .body = "if (idx[0] > 3) S: if (idx[0] > 1) s = 1;"},
      {false, .body = "long k = idx[0]; if (k > 3) { k -= 9; S: if (k > 1) s = 1; }"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(questions); i++) {
    Subject k = kernel_of(ctx, questions[i].body);
    Stmt *s = subject_stmt(k, "S");
    cr_expect_eq(prove(k.arena, k.func, s, s->cond), questions[i].answer, "%s", questions[i].body);
  }
  ft_context_free(ctx);
}

Test(proof, coverage) {
  static const Question questions[] = {
      {true, "s", LOOP "{ s = x[i]; y[i] = s; }"},
      {false, "s", LOOP "{ y[i] = s; s = x[i]; }"},
      {false, "s", LOOP "{ if (x[i] > 0) s = x[i]; y[i] = s; }"},
      {true, "s", LOOP "if (x[i] > 0) { s = x[i]; y[i] = s; }"},
      {true, "s", LOOP "{ if (x[i] > 0) s = x[i]; else s = 0; y[i] = s; }"},
      {true, "s", LOOP "{ if (i % 2) s = x[i]; else s = 0; y[i] = s; }"},
      {false, "s", LOOP "{ for (long j = 0; j < m; j++) s = 1; y[i] = s; }"},
      {false, "s", LOOP "{ while (x[i] > 1) { s = 1; x[i] /= 2; } y[i] = s; }"},
      {true, "t", LOOP "{" INNER "t[j] = x[j];" INNER "y[i] += t[n - 1 - j]; }"},
      {true, "t", LOOP "{" INNER "t[j] = x[j]; y[i] = t[idx[i]]; }"},
      {true, "t", LOOP "{ t[0] = 0;" INNER "if (j > 0) t[j] = t[j - 1]; }"},
      {false, "t", LOOP "{" INNER "t[idx[j]] = x[j]; y[i] = t[0]; }"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(questions); i++) {
    Subject k = kernel_of(ctx, questions[i].body);
    cr_expect_eq(reads_are_covered(k.arena, k.func, subject_stmt(k, "L")->body,
                                   subject_var(k, questions[i].var)),
                 questions[i].answer, "%s", questions[i].body);
  }
  ft_context_free(ctx);
}

Test(proof, liveness) {
  static const Question questions[] = {
      {false, "s", LOOP "{ s = x[i]; y[i] = s; }"},
      {true, "s", LOOP "s = x[i]; y[0] = s;"},
      {false, "s", LOOP "s = x[i]; s = 1; y[0] = s;"},
      {true, "s", INNER "{ y[j] = s;" LOOP "s = x[i]; }"},
      {false, "s", INNER "{ s = 1; y[j] = s;" LOOP "s = x[i]; }"},
      {true, "s", INNER LOOP "s += x[i];"},
      {true, "y", LOOP "y[i] = 1;"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(questions); i++) {
    Subject k = kernel_of(ctx, questions[i].body);
    cr_expect_eq(
        var_is_live_after(k.arena, k.func, subject_stmt(k, "L"), subject_var(k, questions[i].var)),
        questions[i].answer, "%s", questions[i].body);
  }
  ft_context_free(ctx);
}

Test(proof, sole_writer) {
  static const char *const cases[][2] = {
      {INNER "t[n - 1 - j] = x[j];" LOOP "R: y[i] = t[i];", "n - i - 1"},
      {INNER "s = x[j];" LOOP "R: y[i] = s;", "n - 1"},
      {INNER "t[j] = x[j];" LOOP "R: y[i] = t[idx[i]];", "(int64_t)idx[i]"},
      {LOOP "{ s = x[i]; R: y[i] = s; }", "i"},
      {INNER "t[j] = x[j]; x[0] = 1;" LOOP "R: y[i] = t[i];", "i; x changed"},
      {LOOP "{ s = s * s; R: y[i] = s; }", "i; s changed"},
      {INNER "{ float u = x[j]; t[j] = u; }" LOOP "R: y[i] = t[i];", "i; u changed"},
      {LOOP "{ s = 3; s += 4; R: y[i] = s; }", "none"},
      {LOOP "{ if (x[i] > 0) s = 1; R: y[i] = s; }", "none"},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    Subject k = kernel_of(ctx, cases[i][0]);
    Stmt *reader = subject_stmt(k, "R");
    Writer w = sole_writer(k.arena, k.func, reader, reader->value);
    const char *found = w.store ? print_expr(k.arena, w.iteration.at[0]) : "none";
    if (w.changed)
      found = format(k.arena, "%s; %s changed", found, w.changed->name);
    cr_expect(!strcmp(found, cases[i][1]), "%s\n%s", cases[i][0], found);
  }
  ft_context_free(ctx);
}
