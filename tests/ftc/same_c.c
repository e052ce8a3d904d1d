// What ftc makes is linked with a C compiler's code, and must mean what the source does to that.
#include "shell.h"

#include <stdio.h>

TestSuite(same_c, .init = enter_folder, .fini = leave_folder);

// The kernel `k` is the part under `#ifndef MAIN`. With GCC's and each of ours, main prints
// `right`.
static void expect_output(const char *text, const char *flags, const char *right, int line) {
  save("k.c", text);
  static const char *const makers[] = {
      "gcc -w -c k.c -o k.o %s", "ftc compile k.c -f k -o k.o %s",
      "ftc compile k.c -f k --auto -o k.o %s",
      ("ftc compile k.c -f k -o ours.c %s && gcc -O2 -c ours.c -o k.o "
       "-fsanitize=undefined -fno-sanitize-recover")};
  for (size_t i = 0; i < sizeof makers / sizeof *makers; i++) {
    char maker[256], command[512];
    snprintf(maker, sizeof maker, makers[i], flags);
    snprintf(command, sizeof command,
             "%s && gcc -w -DMAIN -include stdio.h k.c k.o -fopenmp -fsanitize=undefined -lm %s && "
             "./a.out",
             maker, flags);
    expect_run(command, 0, right, line);
  }
}

#define EXPECT_OUTPUT(head, body, main, flags, right)                                              \
  expect_output(head "\n#ifndef MAIN\n" body "\n#else\n;int main(void) {" main "}\n#endif\n",      \
                flags, right, __LINE__)

Test(same_c, loops_across_the_sign_bit) {
  EXPECT_OUTPUT("typedef unsigned long U; U k(U begin, U end, U step)",
                "{ U c = 0; for (U h = begin; h < end; h += step) c++; return c; }",
                "printf(\"%lu %lu %lu.\", k(0, 15ul << 60, 1ul << 58), k(9, 10, -2), k(1, 10, 3));",
                "", "60 5 3.");
  EXPECT_OUTPUT(
      "typedef unsigned long U; U k(U begin, U end, char *y)",
      "{ U c = 0; for (U h = begin; h < end; h++) y[h - begin] = 1, c++;"
      "  for (U h = end; h > begin; h -= 2) c += 100; return c; }",
      "char y[8]; printf(\"%lu %lu.\", k((1ul << 63) - 3, (1ul << 63) + 5, y), k(2, 6, y));", "",
      "408 204.");
  EXPECT_OUTPUT(
      "typedef unsigned long U; U k(const U *ends, U step)",
      "{ U c = 0; for (U h = ends[1]; h < ends[2]; h++) c++;"
      "  for (int r = 0; r < 2; r++, step = -step) for (U i = 7; i < 20; i += step) c += 100;"
      "  return c; }",
      "printf(\"%lu.\", k((U[]){0, (1ul << 63) - 1, (1ul << 63) + 2}, 3));", "", "803.");
  EXPECT_OUTPUT("long k(long begin, long end, long step)",
                "{ long c = 0; for (long i = begin; i < end; i += step) c++; return c; }",
                "printf(\"%ld.\", k(-7l << 60, 6l << 60, 1l << 60));", "", "13.");
}

Test(same_c, narrow_iterators_wrap) {
  EXPECT_OUTPUT("long k(unsigned long n)",
                "{ long c = 0; for (short i = 0; i < n; i++) c++; return c; }",
                "printf(\"%ld %ld.\", k(40000), k(5));", "", "32768 5.");
  EXPECT_OUTPUT("long k(unsigned begin, unsigned end)",
                "{ long c = 0; for (unsigned i = begin; i < end; i += 1000000007) c++; return c; }",
                "printf(\"%ld %ld.\", k(0, 4100000000), k(0, 5));", "", "17 1.");
}

Test(same_c, signed_overflow_wraps_on_request) {
  EXPECT_OUTPUT(
      "int k(int x, int n, const int *a)",
      "{ int s = (x + 1 > x) + (x * 2 / 2 == x); for (int i = 0; i < n - 1; i++) s += a[i + x + x];"
      "  return s; }",
      "printf(\"%d %d.\", k(2147483647, 3, (int[]){10, 20, 0} + 2), k(0, 2, (int[]){5}));",
      "-fwrapv", "30 7.");
  save("k.c", "void k(int m, int n, const float *x, float *y) {\n"
              "  for (int i = 1; i < m - 1; i++) for (int j = 0; j < n; j++)\n"
              "    y[i * n + j] = x[(i - 1) * n + j] + x[(i + 1) * n + j];\n}\n");
  save("k.sched", "parallelize(@i)\nvectorize(@j)\n");
  EXPECT_RUN("ftc verify k.c -fwrapv -s k.sched -a m=9 -a n=33", 0, "");
}

Test(same_c, unsigned_subscripts_wrap) {
  EXPECT_OUTPUT("float k(unsigned long a, unsigned long b, const float *x)", "{ return x[a - b]; }",
                "printf(\"%g.\", k((1ul << 63) + 1, (1ul << 63) - 1, (float[]){5, 6, 7}));", "",
                "7.");
}

Test(same_c, symbols_and_conventions) {
  EXPECT_OUTPUT(
      "double root(double) __asm__(\"cbrt\"); int twice(int) __asm__(\"abs\"); double k(double x)",
      "{ return root(x) + twice(-4); }", "printf(\"%g.\", k(27));", "", "7.");
  EXPECT_OUTPUT("float k()", "; float k(x, c) float x; char c; { return 2 * x + c; }",
                "printf(\"%g.\", k(1.5, 257));", "", "4.");
  save("k.c",
       "extern __thread int bias;\nint local(int x) { return x + bias; }\n"
       "__attribute__((preserve_most)) int other(int);\nint call(int x) { return other(x); }\n");
  EXPECT_RUN("ftc compile k.c -f local -o k.o", 1, "each thread has its own `bias`");
  EXPECT_RUN("ftc compile k.c -f call -o k.o", 1, "calling convention");
}

Test(same_c, a_header_keeps_the_layout_of_structs) {
  save("types.h",
       "struct __attribute__((packed)) a { short id; char flag; double value; };\n"
       "#pragma pack(push, 2)\nstruct b { char c; int i; long l; };\n#pragma pack(pop)\n"
       "struct c { char c; _Alignas(32) int i; unsigned x : 3, : 0, y : 30; long double l;\n"
       "  union { int u; double d; }; void (*f)(void); struct d *next; char last; };\n"
       "struct d { struct c c; struct a a[3]; char last; };\n");
  save("k.c",
       "#include \"types.h\"\n"
       "int k(struct a *a, struct b *b, struct c *c) { return a->flag + b->c + c->last; }\n");
  save("show.c",
       "int printf(const char *, ...);\n#define AT(s, m) __builtin_offsetof(struct s, m)\n"
       "#define ALL(s) sizeof(struct s) * 100 + _Alignof(struct s)\n"
       "int main(void) { printf(\"%zu %zu %zu %zu %zu %zu %zu %zu %zu\", ALL(a), ALL(b), ALL(c),"
       " ALL(d), AT(a, value), AT(b, l), AT(c, i), AT(c, last), AT(d, last)); }\n");
  EXPECT_RUN("ftc compile k.c -o k.h && gcc -include types.h show.c && ./a.out > right &&"
             " gcc -Wall -Werror -include k.h show.c && ./a.out | cmp - right && cat right",
             0, "1101 1402");
}

Test(same_c, static_globals) {
  EXPECT_OUTPUT("static float table[3] = {1, 2}; float k(int i)", "{ return table[i]; }",
                "printf(\"%g.\", k(1));", "", "2.");
  save("k.c", "static int n;\nvoid set(int x) { n = x; }\nint k(void) { return n; }\n");
  EXPECT_RUN("ftc compile k.c -f k -o k.o", 1, "k.c:1:12: error: `n` is static");
  EXPECT_RUN("ftc compile k.c -f k -o ours.c", 1, "no other file could link to it");
  EXPECT_RUN("ftc run k.c -f k", 0, "0");
  save("k.c", "double gamma = 1.5, y0 = 2;\ndouble k(void) { return gamma + y0; }\n");
  EXPECT_RUN("ftc run k.c", 0, "3.5"); // and not the functions of libm
}

#define HOLDER "#include <string.h>\nstruct S { int *p; int n; }; struct T { int *q; };\n"
#define CELLS "int a[8] = {0}, *next = a + 4; struct S s = {a, 4};"
#define SHOW_CELLS "printf(\"%d %d.\", a[0], a[4]);"

Test(same_c, block_copies_reach_objects_of_any_type) {
  EXPECT_OUTPUT(HOLDER "void k(struct S *s, void *to, long from)",
                "{ memcpy(to, &from, 8); for (int i = 0; i < 4; i++) s->p[i]++; }",
                CELLS "k(&s, &s.p, (long)next);" SHOW_CELLS, "", "0 1.");
  EXPECT_OUTPUT(HOLDER "int k(struct S *s, float *y)",
                "{ int n = s->n; memset(y, 0, 4); return n - s->n; }",
                CELLS "printf(\"%d.\", k(&s, (float *)&s.n));", "", "4.");
  EXPECT_OUTPUT(HOLDER "void k(struct S *s, float *y, float *z)",
                "{ memset(y, 0, 4); for (int i = 0; i < s->n; i++) z[i] = 1; }",
                CELLS "float z[4] = {0}; k(&s, (float *)&s.n, z); printf(\"%g.\", z[0]);", "",
                "0.");
  EXPECT_OUTPUT(HOLDER "void k(const int *w, float *y, float one, float *z)",
                "{ z[0] = w[0]; memcpy(y, &one, 4);"
                "  for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) z[i * w[0] + j] += 1; }",
                "int w = 2; float z[4] = {0}; k(&w, (float *)&w, 0, z);"
                "printf(\"%g %g.\", z[0], z[2]);",
                "", "4 0.");
  EXPECT_OUTPUT(
      HOLDER "float k(int *x, const float *y)",
      "{ float old, new; memcpy(&old, y, 4); *x = 0; memcpy(&new, y, 4); return old + new; }",
      "int x = 0x3f800000; printf(\"%g.\", k(&x, (float *)&x));", "", "1.");
}

Test(same_c, types_that_may_alias) {
  EXPECT_OUTPUT(HOLDER "typedef float __attribute__((may_alias)) F; typedef F G;"
                       "int k(struct S *s, G *y)",
                "{ int n = s->n; *y = 0; return n - s->n; }",
                CELLS "printf(\"%d.\", k(&s, (G *)&s.n));", "", "4.");
  EXPECT_OUTPUT(HOLDER "void k(struct S *s, struct T *to, const struct T *from)",
                "{ for (int t = 0; t < 2; t++) {"
                "    to->q = from->q; for (int i = 0; i < 4; i++) s->p[i]++; } }",
                CELLS "k(&s, (void *)&s, (void *)&next);" SHOW_CELLS, "-fno-strict-aliasing",
                "0 2.");
}

Test(same_c, a_pointer_is_compared_with_what_it_was) {
  EXPECT_OUTPUT(
      HOLDER "long k(struct S *s, char *to, const char *from)",
      "{ int *old = s->p; for (int i = 0; i < 8; i++) to[i] = from[i]; return s->p - old; }",
      CELLS "printf(\"%ld.\", k(&s, (char *)&s, (char *)&next));", "", "4.");
  EXPECT_OUTPUT(HOLDER "long k(int **rows, int r, char *to, const char *from)",
                "{ int *old = rows[r]; for (int i = 0; i < 8; i++) to[i] = from[i];"
                "  return rows[r] - old + rows[r - 1][0]; }",
                CELLS "int *rows[] = {a, a};"
                      "printf(\"%ld.\", k(rows, 1, (char *)&rows[1], (char *)&next));",
                "", "4.");
}

Test(same_c, weak_definitions_can_be_replaced) {
  EXPECT_OUTPUT(
      "extern const int by;\n#ifdef MAIN\nconst int by = 30; int g(void) { return 4; }\n#else\n"
      "__attribute__((weak)) const int by = 10; __attribute__((weak)) int g(void) { return 2; }\n"
      "#endif\nint k(void)",
      "{ return by + g(); }", "printf(\"%d.\", k());", "", "34.");
}

Test(same_c, maths_sets_errno_where_the_kernel_looks) {
  EXPECT_OUTPUT(
      "#include <errno.h>\n#include <math.h>\nint k(int n, double *x)",
      "{ for (int i = 0; i < n; i++) x[i] = x[i] > -2 ? log(x[i]) : 0; return errno == EDOM; }",
      "errno = 0; int first = k(2, (double[]){1, -3}), second = k(2, (double[]){1, -1});"
      "printf(\"%d %d.\", first, second);",
      "", "0 1.");
}

Test(same_c, openmp_gives_copies_of_private_variables) {
  EXPECT_OUTPUT("int k(int n, int *x)",
                "{ int t = 7, u = 20, last = 0, v[2] = {300, 0}, *p = x;\n"
                "#pragma omp parallel for private(t, p) firstprivate(u, v) lastprivate(last)\n"
                "for (int i = 0; i < n; i++) {"
                "  p = x + i, t = *p + u + v[0], last = t; if (i == n - 1) u = v[0] = 0; }\n"
                "return t + u + v[0] + 1000 * last + 1000000 * *p; }",
                "printf(\"%d.\", k(3, (int[]){1, 2, 3}));", "-fopenmp", "1323327.");
}

Test(same_c, openmp_pragmas_are_found_as_the_compiler_finds_them) {
  EXPECT_OUTPUT("#define DOUBLE(x) for (i = 0; i < 2; i++) x[i] *= 2\nint k(int x[])",
                "{ int i = 10, t = 100, u = 1000;\n"
                "#pragma omp parallel for\n/* a comment\n of two lines */\nDOUBLE(x);\n"
                "_Pragma(\"omp parallel for private(t) firstprivate(x)\")\n"
                "for (int j = 0; j < 1; j++) t = *x++;\n"
                "#if 0\n#pragma omp parallel for private(u)\n#endif\n"
                "for (int j = 0; j < 2; j++) u += 1000;\n"
                "return x[0] + i + t + u; }",
                "printf(\"%d.\", k((int[]){1, 2}));", "-fopenmp", "3112.");
}

Test(same_c, an_iterator_outlives_a_continue_in_what_is_skipped) {
  EXPECT_OUTPUT(
      "void k(int n, int *x)",
      "{ for (int j = 0; j < n; j++) {"
      "    if (x[j] == 2) goto scale; if (x[j] == 1) continue; x[j] += 2; scale: x[j] *= 2; }"
      "  for (int *p = x; p < x + n; p++) {"
      "    switch (*p > 1) { case 1: if (*p > 4) { if (*p == 10) break; ++*p; } if (*p == 4) "
      "continue; }"
      "    *p += 100; } }",
      "int x[] = {1, 2, 3, 4}; k(4, x); printf(\"%d %d %d %d.\", x[0], x[1], x[2], x[3]);", "",
      "101 4 110 113.");
}

Test(same_c, what_a_loop_skips_is_not_done) {
  EXPECT_OUTPUT("int k(int n, const int *x)",
                "{ int s = 0, i = 0;"
                "  while (i < n) { int c = x[i++]; if (c) goto plain; c = x[i++]; plain: s += c; }"
                "  return s; }",
                "printf(\"%d.\", k(5, (int[]){1, 2, 0, 40, 300}));", "", "343.");
  EXPECT_OUTPUT("long k(long n, long w)",
                "{ long s = 0, i; for (i = 0; i < n; i += n / w) s++;"
                "  for (long j = 0; j < w && j < 50 / w; j++) s += 10; return s + 100 * i; }",
                "printf(\"%ld %ld.\", k(0, 0), k(7, 3));", "", "0 834.");
}

Test(same_c, only_a_recurrence_is_regrouped) {
  EXPECT_OUTPUT("float k(int n, const float *x, float m)",
                "{ float p = 0, q = 0; for (int i = 0; i < n; i++) {"
                "    float v = x[i]; v = (v + m) - 12582912 * x[0]; p = p * 0.5f + v;"
                "    q = (q * 0.5f + x[i] + m) - m; }"
                "  return p + 100 * q; }",
                "printf(\"%g.\", k(2, (float[]){1, 2.25f}, 12582912));", "", "302.5.");
  EXPECT_OUTPUT("float k(int n)",
                "{ float s = 0, c = 0; for (int i = 0; i < n; i++) {"
                "    float y = 0.1f - c, t = s + y; s = (t - s) - y; c = s; s = t; } return s; }",
                "printf(\"%.1f.\", k(1 << 20));", "", "104857.6.");
}

Test(same_c, a_rescaled_sum_outlives_a_factor_that_underflows) {
  EXPECT_OUTPUT("#include <math.h>\nfloat k(int n, const float *x, const float *z)",
                "{ float m = -INFINITY, s = 0; for (int i = 0; i < n; i++) m = fmaxf(m, x[i]);"
                "  for (int i = 0; i < n; i++) s += expf(z[i] - m); return logf(s) + m; }",
                "enum { N = 1 << 22 }; static float x[N], z[N]; z[0] = 80, x[N - 1] = 110;"
                "printf(\"%.2f.\", k(N, x, z));",
                "", "80.00.");
}

#define NESTED "struct In { int n, *p; }; struct S { int has; struct In *in; };"
#define NESTED_CALLS(call)                                                                         \
  "int x[2] = {0}, cells[] = {5, 6}; struct S unset = {0, (struct In *)8}, set = {1, &(struct "    \
  "In){2, cells}};"                                                                                \
  "struct S *s = &unset;" call "; s = &set;" call "; printf(\"%d.\", x[1]);"

Test(same_c, a_pointer_that_is_never_followed_may_be_unset) {
  EXPECT_OUTPUT(NESTED "void k(struct S *s, int *x, int n)",
                "{ for (int i = 0; i < n; i++) x[i] += s->has ? s->in->p[i] : 10; }",
                NESTED_CALLS("k(s, x, 2)"), "", "16.");
  EXPECT_OUTPUT(NESTED "void k(struct S *s, int *x)",
                "{ if (!s->has) return; for (int i = 0; i < s->in->n; i++) x[i] += s->in->p[i]; }",
                NESTED_CALLS("k(s, x)"), "", "6.");
  EXPECT_OUTPUT(NESTED "void k(struct S *s, int *x, int n)",
                "{ for (int i = 0; i < n; i++) x[i] += s->in->p[i]; }",
                NESTED_CALLS("k(s, x, 2 * s->has)"), "", "6.");
}

Test(same_c, pointers_keep_what_c_says_of_them) {
  EXPECT_OUTPUT("struct V { int *restrict d; }; void k(struct V *o, struct V *v, int n)",
                "{ for (int i = 0; i < n; i++) o->d[i + 1] = v->d[i] + 1; }",
                "int a[65] = {0}; struct V v = {a}; k(&v, &v, 64); printf(\"%d.\", a[64]);", "",
                "64.");
  EXPECT_OUTPUT("static int g(void) { return 0; } int k(int *p, int *w, int *a)",
                "{ int *q = &*p, (*f)(void) = p ? g : 0, *r = w ? ((int(*)[*w])a)[1] : a;"
                "  return (q ? 100 : 0) + 10 * (f == g) + *r; }",
                "int a[] = {1, 2}; printf(\"%d %d.\", k(0, 0, a), k(a, a, a));", "", "1 112.");
  EXPECT_OUTPUT("#include <stdlib.h>\nvoid keep(int *);\n#ifdef MAIN\n"
                "void keep(int *p) { printf(\"%d.\", *p); free(p); }\n#endif\nvoid k(int gives)",
                "{ int *p = malloc(4); *p = 7; if (gives) { keep(p); return; } free(p); }",
                "k(0); k(1);", "", "7.");
}

Test(same_c, initialisers_padding_and_narrow_operands) {
  EXPECT_OUTPUT("static const char digits[] = {\"012\"}; struct B { unsigned a : 4; };"
                "static const struct B last = {.a = 1, .a = 2}; int k(int by)",
                "{ char s[2][4] = {{\"abc\"}, {\"x\"}}; struct B b = {7}; b.a %= by;"
                "  return (s[0][2] == 'c' && !s[1][2] && digits[-by - 1] == '2') + 10 * b.a + 100 "
                "* last.a; }",
                "printf(\"%d.\", k(-3));", "", "211.");
  EXPECT_OUTPUT("#include <string.h>\nstruct S { char c; int x; }; void k(struct S *s)",
                "{ memset(s, 0, sizeof *s); }",
                "struct S s; memset(&s, 1, sizeof s); k(&s); printf(\"%d.\", ((char *)&s)[1]);", "",
                "0.");
  EXPECT_OUTPUT("#include <complex.h>\nint k(int x)", "{ _Bool b = 0; b += x * I; return b; }",
                "printf(\"%d.\", k(1));", "", "1.");
  const char *const refused[][2] = {
      {"int k(void) { char s[1][4] = {[0] = \"abc\", [0] = \"x\"}; return s[0][1]; }", "overrides"},
      {"int k(void) { union { struct { int a, b; } s, t; } u = {.s.b = 1, .t.a = 2}; return u.t.b; "
       "}",
       "overrides"},
      {"extern int n; int k(int a[][n]) { n = 2; return sizeof a[0]; }", "its extents"}};
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
    save("k.c", refused[i][0]);
    EXPECT_RUN("ftc compile k.c -o k.o", 1, refused[i][1]);
  }
}

Test(same_c, names_and_flags_in_the_text) {
  EXPECT_OUTPUT(
      "void memsetf(float *, int, int);\n#ifdef MAIN\n"
      "void memsetf(float *x, int v, int n) { while (n--) x[n] = v; }\n#endif\nfloat k(float *x)",
      "{ memsetf(x, 7, 4); return x[0]; }", "printf(\"%g.\", k((float[4]){0}));", "", "7.");
  EXPECT_OUTPUT(
      "double exp(double);\n#ifdef MAIN\ndouble exp(double x) { return 9; }\n#endif\nint k(int x)",
      "{ return exp(x); }", "printf(\"%d.\", k(1));", "-fno-builtin", "9.");
  EXPECT_OUTPUT("#ifdef MAIN\nint g(void) { return 4; }\n#else\n#pragma weak g\n"
                "int g(void) { return 2; }\n#endif\nint k(void)",
                "{ return g(); }", "printf(\"%d.\", k());", "", "4.");
  EXPECT_OUTPUT("#pragma GCC optimize(\"wrapv\")\nint k(int x)", "{ return x + 1 > x; }",
                "printf(\"%d.\", k(2147483647));", "", "0.");
  EXPECT_OUTPUT("int k(int n, int *x)", "{ (void)(int(*)[n++])x; return n; }",
                "printf(\"%d.\", k(1, 0));", "", "2.");
  EXPECT_OUTPUT(
      "#include <errno.h>\n#include <stdlib.h>\nint k(size_t n)",
      "{ errno = 0; char *p = malloc(n); if (!p) return errno == ENOMEM; free(p); return 2; }",
      "printf(\"%d.\", k(1ul << 60));", "", "1.");
}

Test(same_c, what_cannot_mean_the_same_is_refused) {
  save("k.c", "#include <omp.h>\nvoid k(int *x) {\n#pragma omp parallel num_threads(2)\n"
              "x[omp_get_thread_num()] = 1; }");
  EXPECT_RUN("ftc compile k.c -fopenmp -o k.o", 1, "counts on having several threads");
  save("k.c", "void k(int *x, int j) {\n#pragma omp parallel for linear(j : 2)\n"
              "for (int i = 0; i < 4; i++) x[j] = 1; }");
  EXPECT_RUN("ftc compile k.c -fopenmp -o k.o", 1, "cannot follow OpenMP's `linear`");
  save("k.c", "void g(void *); void k(void) { _Alignas(4096) char page[9]; g(page); }");
  EXPECT_RUN("ftc compile k.c -o k.o", 1, "`page` asks for more");
  save("k.c", "struct __attribute__((scalar_storage_order(\"big-endian\"))) S { int n; };"
              "int k(struct S *s) { return s->n; }");
  EXPECT_RUN("ftc compile k.c -o k.o", 1, "swap the bytes yourself");
  save("k.c", "#pragma redefine_extname g h\nint g(void); int k(void) { return g(); }");
  EXPECT_RUN("ftc compile k.c -o k.o", 1, "redefine_extname");
  save("k.c", "int k(int x) { switch (x) { case 0: { return 1; case 1: return 2; } } return 0; }");
  EXPECT_RUN("ftc compile k.c -o k.o", 1, "this case is inside another statement");
  const char *const hidden_users[] = {
      "__attribute__((constructor)) static void set(void) { n = 5; }",
      "static void set(void) { n = 5; } void other(void) __attribute__((alias(\"set\")));",
      "static void set(int *p) { n = 5; } void g(void) { int x __attribute__((cleanup(set))); }",
      "extern int m __attribute__((__alias__(\"n\")));"};
  for (size_t i = 0; i < sizeof hidden_users / sizeof *hidden_users; i++) {
    char text[256];
    snprintf(text, sizeof text, "static int n = 1; %s int k(void) { return n; }", hidden_users[i]);
    save("k.c", text);
    EXPECT_RUN("ftc compile k.c -f k -o k.o", 1, "the kernel is not its only user");
  }
}
