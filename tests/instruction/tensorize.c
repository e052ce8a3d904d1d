// The step, on instructions that are declared here in plain LLVM and so run on every CPU.
#include "harness/check.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

#define PAIRS                                                                                      \
  "static void pairs(int32_t r[4], const int16_t a[4][2], const int16_t b[4][2]) {\n"              \
  "  for (int i = 0; i < 4; i++) for (int k = 0; k < 2; k++) r[i] += a[i][k] * b[i][k]; }\n"       \
  "FT_INSTRUCTION(pairs, \"\", 1, \"%x = sext <8 x i16> %a to <8 x i32>\\n\"\n"                    \
  "  \"%y = sext <8 x i16> %b to <8 x i32>\\n%p = mul <8 x i32> %x, %y\\n\"\n"                     \
  "  \"%e = shufflevector <8 x i32> %p, <8 x i32> %p, <4 x i32> <i32 0, i32 2, i32 4, i32 6>\\n\"" \
  "  \"%o = shufflevector <8 x i32> %p, <8 x i32> %p, <4 x i32> <i32 1, i32 3, i32 5, i32 7>\\n\"" \
  "  \"%t = add <4 x i32> %e, %o\\n%s = add <4 x i32> %r, %t\\nret <4 x i32> %s\", \"\");\n"

#define CLAMPED(llvm)                                                                              \
  "static void clamped(uint8_t r[16], const uint8_t a[16], const uint8_t b[16]) {\n"               \
  "  for (int i = 0; i < 16; i++) r[i] = ft_min(a[i] + b[i], 255); }\n"                            \
  "FT_INSTRUCTION(clamped, \"\", 1, \"" llvm "\", \"\");\n"

static const char dot[] = PAIRS SOURCE(long f(int m, int n, const int8_t a[m][n], const uint8_t x[n], int y[m]) {
  long total = 0;
  I: for (int i = 0; i < m; i++) {
    int s = 0;
    P: for (int p = 0; p < n; p++) {
      int low = (x[p] & 15) - 8;
      s += low * a[i][p] + (a[i][p] >> 1) * (x[p] - 100);
    }
    y[i] = 2 * s;
  }
  Q: for (int p = n - 1; p >= 0; p--) total += x[p] * (x[p] - 7);
  return total;
});

Test(tensorize, a_sum_of_any_length) {
  CHECK(dot, "tensorize(P, pairs)\ntensorize(Q, pairs)", .shows = "as pairs");
  CHECK(dot, "tensorize(P, pairs)\nunroll(P, 2)\nparallelize(I)");
  CHECK(dot, "tensorize(Q, pairs)\nparallelize(Q)");
  CHECK(dot, "tensorize(P, pairs)\nsplit(P, 24)", .shows = "as pairs");
  for (int rows = 2; rows <= 5; rows++) {
    char script[64];
    snprintf(script, sizeof script, "unroll_and_jam(I, %d)\ntensorize(P, pairs)", rows);
    CHECK(dot, script);
  }
}

static const char product[] = PAIRS SOURCE(void f(int m, int n, int k, const int8_t a[m][k], const int8_t b[k][n], int c[m][n]) {
  I: for (int i = 0; i < m; i++)
    J: for (int j = 0; j < n; j++)
      P: for (int p = 0; p < k; p++) c[i][j] += (a[i][p] - 9) * b[p][j];
});

Test(tensorize, lanes_along_the_results) {
  CHECK(product, "po, pi = split(P, 2)\nreorder(po, J, pi)\ntensorize(J, pairs)");
  CHECK(product, "po, pi = split(P, 2)\njo, ji = split(J, 8)\nreorder(jo, I, po, ji, pi)\n"
                 "packed = cache(I, b)\nvar_split(packed, 0, 2)\nvar_reorder(packed, 0, 2, 1)\n"
                 "var_widen(packed)\ncache(po, c)\ntensorize(ji, pairs)\nunroll(ji)");
}

Test(tensorize, another_spelling_of_bytes) {
  const char *source = CLAMPED("llvm.uadd.sat.v16i8") SOURCE(void f(int n, const uint8_t x[n], const uint8_t y[n], uint8_t z[n]) {
    A: for (int i = 0; i < n; i++) z[i] = 255 - y[i] < x[i] ? 255 : y[i] + x[i];
    B: for (int i = 0; i < n; i++) z[i] = x[i] + y[i] > 253 ? 255 : x[i] + y[i];
  });
  CHECK(source, "tensorize(A, clamped)");
  CHECK_REFUSED(FT_UNSUPPORTED, "it gives 255 and the instruction 254", source,
                "tensorize(B, clamped)");
}

Test(tensorize, says_where_a_nest_differs) {
  CHECK_REFUSED(FT_INVALID, "did you mean `pairs`", dot, "tensorize(P, pair)");
  CHECK_REFUSED(FT_UNSUPPORTED, "`pi` makes 3 trips, and the instruction's loop 2", product,
                "po, pi = split(P, 3)\nreorder(po, J, pi)\ntensorize(J, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "moves with `j`", product, "reorder(P, J)\ntensorize(J, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "it has 3 loops", product, "tensorize(I, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "could not stay so", product,
                "po, pi = split(P, 2)\nreorder(po, J, pi)\ntensorize(J, pairs)\nunroll(pi)");
  const char *others = PAIRS SOURCE(void f(int n, const uint16_t x[n], short y[n], float z[1], int s[1]) {
    A: for (int i = 0; i < n; i++) s[0] += x[i] * y[i];
    B: for (int i = 0; i < n; i++) s[0] ^= y[i] * y[i];
    C: for (int i = 0; i < n; i++) if (y[i]) s[0] += y[i] * y[i];
    D: for (int i = 0; i < n; i++) y[0] += y[i] * y[i];
    E: for (int i = 0; i < n; i++) z[0] += y[i] * y[i];
  });
  CHECK_REFUSED(FT_UNSUPPORTED, "which is int16_t", others, "tensorize(A, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "reduces by `^`", others, "tensorize(B, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "depends on `i`", others, "tensorize(C, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "the nest itself changes", others, "tensorize(D, pairs)");
  CHECK_REFUSED(FT_UNSUPPORTED, "of type int32_t", others, "tensorize(E, pairs)");
}

static const char *verdict(ft_context *ctx, const char *source) {
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_status status =
      program ? ft_instruction_verify(ctx, ft_program_instruction(program, 0), 200) : FT_INVALID;
  return status ? ft_error_message(ctx) : "it agrees";
}

Test(tensorize, declarations_are_checked) {
  static const char *const cases[][2] = {
      {PAIRS, "it agrees"},
      {CLAMPED("llvm.uadd.sat.v16i8"), "it agrees"},
      {CLAMPED("llvm.sadd.sat.v16i8"), "and its meaning"},
      {CLAMPED("%s = add <16 x i8> %a, %b\\nret <16 x i8> %s"), "and its meaning 255"},
      {CLAMPED("ret <16 x i8> %c"), "is not valid: use of undefined value '%c'"},
      {CLAMPED("llvm.no.such.thing"), "is not valid"},
      {"void g(int r[3], int a[3]) { for (int i = 0; i < 3; i++) r[i] = a[i]; }\n"
       "FT_INSTRUCTION(g, \"\", 1, \"x\", \"\");",
       "must number 2, 4"},
      {"void g(int r[4], int a[4]) { for (int i = 0; i < 4; i++) r[i] = a[3 - i]; }\n"
       "FT_INSTRUCTION(g, \"\", 1, \"x\", \"\");",
       "must be iterators"},
      {"void g(int r[4], int a[4]) { r[0] = a[0]; }\nFT_INSTRUCTION(g, \"\", 1, \"x\", \"\");",
       "nested loops"},
      {"void g(int r[4], int a[4]) { for (int i = 0; i < 4; i++) r[i] = a[i]; }\n"
       "FT_INSTRUCTION(g, \"amx\", 1, \"x\", \"\");",
       "needs amx"}};
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *message = verdict(ctx, cases[i][0]);
    cr_expect(strstr(message, cases[i][1]), "case %d: %s", i, message);
  }
  ft_context_free(ctx);
}

static const char *outcome_for(Arena *a, const char *features, const char *llvm, const char *cpu) {
  ft_context *ctx = arena_context(a);
  const char *source =
      format(a,
             "static void g(short r[8], const short a[8], const short b[8]) {\n"
             "  for (int i = 0; i < 8; i++) r[i] = (a[i] * b[i] + 16384) >> 15; }\n"
             "FT_INSTRUCTION(g, \"%s\", 1, \"%s\", \"\");\n"
             "void f(int n, short x[n], const short y[n]) {\n"
             "  L: for (int i = 0; i < n; i++) x[i] = (y[i] * y[i] + 16384) >> 15; }",
             features, llvm);
  ft_options options = {.script = "tensorize(L, g)", .triple = "x86_64", .cpu = cpu};
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.triple = options.triple});
  return ft_emit(program, FT_EMIT_OBJECT, &options) ? "it compiles" : ft_error_message(ctx);
}

Test(tensorize, a_feature_that_the_declaration_leaves_out) {
  static const char ssse3[] = "llvm.x86.ssse3.pmul.hr.sw.128";
  static const char *const cases[][4] = {
      {"ssse3", ssse3, "haswell", "it compiles"},
      {"ssse3", ssse3, "x86-64", "needs ssse3"},
      {"", ssse3, "haswell", "it compiles"},
      {"", ssse3, "x86-64", "cannot compile the instruction `g` for the CPU x86-64"},
      {"", ssse3, "haswell,x86-64", "cannot compile the instruction `g`"},
      {"", "llvm.aarch64.neon.sqrdmulh.v8i16", "haswell", "cannot compile the instruction `g`"}};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *message = outcome_for(a, cases[i][0], cases[i][1], cases[i][2]);
    cr_expect(strstr(message, cases[i][3]), "case %d: %s", i, message);
  }
  ft_context_free(ctx);
}
