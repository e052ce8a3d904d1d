// Vectors of integers are computed in narrow lanes only where that changes nothing.
#include "lower/kernels.h"
#include "support/number.h"
#include "support/text.h"

#include <string.h>

#define PICK(random, ...)                                                                          \
  ((const char *[]){                                                                               \
      __VA_ARGS__})[random_between(random, 0, COUNT_OF(((const char *[]){__VA_ARGS__})) - 1)]

static const char *random_type(Random *r) {
  return PICK(r, "uint8_t", "uint8_t", "int8_t", "int16_t", "uint16_t");
}

static const char *random_value(Arena *a, Random *r, int depth) {
  if (!depth)
    return PICK(r, "a[i]", "b[i]", "v", "v", "3", "127", "255", "-128", "n");
  const char *x = random_value(a, r, depth - 1), *y = random_value(a, r, depth - 1);
  switch (random_between(r, 0, 7)) {
  case 0: return format(a, "(%s %s)", x, PICK(r, ">> 1", ">> 7", ">> 9", "/ 3", "% 5", "* 9"));
  case 1: return format(a, "(%s)%s", random_type(r), x);
  case 2: return format(a, "(%s %s %s ? %s : %s)", x, PICK(r, "<", ">="), y, x, y);
  case 3: return format(a, "((unsigned)%s > 255 ? %s : v)", x, y);
  case 4: return format(a, "(%s > %s - 1)", x, y);
  case 5: return format(a, "abs(%s)", x);
  default: return format(a, "(%s %s %s)", x, PICK(r, "+", "-", "&", "|", "^"), y);
  }
}

// The first loop fills the inputs with all sorts of values, and their extremes often.
static const char kernel[] = "#include <stdint.h>\n"
                             "#include <stdlib.h>\n"
                             "void f(int n, %s y[n]) {\n"
                             "  %s a[n + 1]; %s b[n + 1];\n"
                             "  for (int i = 0; i < n; i++) {\n"
                             "    unsigned h = (i + 1) * 2654435761u;\n"
                             "    a[i] = i %% 3 ? h >> 9 : 0x8080 - (h >> 31);\n"
                             "    b[i] = i %% 4 ? h >> 15 : -(h >> 30 & 1);\n"
                             "  }\n"
                             "  L: for (int i = 0; i < n; i++) {\n"
                             "    int v = a[i] %s b[i];\n"
                             "    if (%s < %s) v = %s;\n"
                             "    y[i] = %s;\n"
                             "  }\n"
                             "}\n";

Test(narrow_lanes, random_arithmetic_on_bytes_and_shorts) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  Random r = {7};
  for (int i = 0; i < 40; i++) {
    const char *parts[] = {random_type(&r),         random_type(&r),        random_type(&r),
                           PICK(&r, "+", "-", "&"), random_value(a, &r, 1), random_value(a, &r, 0),
                           random_value(a, &r, 1),  random_value(a, &r, 2)};
    CHECK(format(a, kernel, parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6],
                 parts[7]),
          "vectorize(L, 16)", .sizes = "n=200");
  }
  arena_release(a);
  ft_context_free(ctx);
}

static bool emits(const char *source, const char *text) {
  ft_context *ctx = ft_context_new();
  ft_options options = {.script = "vectorize(L, 16)", .triple = "x86_64", .cpu = "x86-64-v3"};
  ft_output *code = ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_LLVM, &options);
  cr_assert(code, "%s", ft_error_message(ctx));
  bool is_there = strstr(code->data, text);
  ft_context_free(ctx);
  return is_there;
}

Test(narrow_lanes, a_blend_of_bytes_needs_no_ints) {
  cr_assert_not(emits(SOURCE(void f(const uint8_t a[restrict 64], const uint8_t b[restrict 64], uint8_t y[restrict 64]) {
    L: for (int i = 0; i < 64; i++) y[i] = (3 * a[i] + b[i] + 2) >> 2;
  }), "x i32>"));
}

Test(narrow_lanes, ints_are_compared_as_ints) {
  cr_assert_not(emits(SOURCE(void f(int top, const int a[restrict 64], int y[restrict 64]) {
    L: for (int i = 0; i < 64; i++) { int v = a[i]; y[i] = v * v + 3 > top ? 0 : v > top - 1 ? 1 : v; }
  }), "x i64>"));
}

static const char *clamping(Arena *a, const char *type, const char *statements) {
  return format(a,
                "void f(int n, %s y[restrict n]) {\n"
                "  L: for (int i = 0; i < n; i++) {\n"
                "    int v = i < 600 ? i - 300 : i < 700 ? (i << 6) - 74000 : (i << 6) - 14000;\n"
                "    %s\n"
                "  }\n"
                "}\n",
                type, statements);
}

Test(narrow_lanes, clamps_in_any_spelling) {
  static const char *const clamps[] = {
      "if ((unsigned)v > 255) v = v < 0 ? 0 : 255; y[i] = v;",
      "if ((unsigned)(v + 32768) > 65535) v = v < 0 ? -32768 : 32767; y[i] = v;",
      "y[i] = v & ~255 ? (v > 0 ? 255 : 0) : v;",
      "if (v > 127) y[i] = 127; else if (v < -128) y[i] = -128; else y[i] = v;",
      "if (v < 16 || v > 235) { if (v < 99) v = 16; else v = 235; } y[i] = v;"};
  static const char *const others[] = {"if ((unsigned)v > 255) v = v < 0 ? 255 : 0; y[i] = v;",
                                       "if ((unsigned)v > 256) v = v < 0 ? 0 : 255; y[i] = v;",
                                       "y[i] = v & ~254 ? (v > 0 ? 255 : 0) : v;",
                                       "y[i] = v > 9 ? 9 : v == 3 ? 4 : v;",
                                       "if (v > 127) y[i] = 127; else if (v < -128) y[i] = -128;"};
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(clamps); i++) {
    const char *source = clamping(a, i % 2 ? "short" : "unsigned char", clamps[i]);
    CHECK(source, "vectorize(L, 16)", .sizes = "n=800");
    cr_expect(emits(source, "llvm.smin") && emits(source, "llvm.smax"), "%s", clamps[i]);
    CHECK(clamping(a, "int", others[i]), "vectorize(L, 16)", .sizes = "n=800");
  }
  arena_release(a);
  ft_context_free(ctx);
}
