#include "codegen/corpus.h"
#include "harness/check.h"
#include "program/interpret.h"
#include "support/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
  const char *source, *script, *sizes;
  unsigned fp;
} Recipe;

// clang-format off
static const Recipe recipes[] = {
    {SOURCE(void tiled(long m, long n, long k, const float a[restrict m][k],
                       const float b[restrict k][n], float c[restrict m][n]) {
       Li: for (long i = 0; i < m; i++)
         Lj: for (long j = 0; j < n; j++)
           Lk: for (long p = 0; p < k; p++)
             c[i][j] += a[i][p] * b[p][j];
     }),
     "io, ii = split(Li, 2)\njo, ji = split(Lj, 16)\nreorder(jo, io, Lk, ii, ji)\ncache(io, b)\n"
     "cache(Lk, c)\nparallelize(jo)\nunroll(ii)\nvectorize(ji)", "m=7 n=37 k=5"},
    {SOURCE(double dot(int n, const double x[n], const double y[n]) {
       double sum = 0;
       L: for (int i = 0; i < n; i++) sum += x[i] * y[i];
       return sum;
     }), "o, i = split(L, 16)\nparallelize(o, dynamic=true)\nvectorize(i)", "n=131"},
    {SOURCE(void histogram(int n, const uint8_t key[n], const float w[n], int count[restrict 256],
                           float weight[restrict 256]) {
       L: for (int i = 0; i < n; i++) { count[key[i]]++; weight[key[i]] += w[i]; }
     }), "parallelize(L, reduction=atomic)", "n=300"},
    {SOURCE(void select(int n, const int at[n], const float x[n], float y[restrict n][3]) {
       L: for (int i = 0; i < n; i++)
         if (x[i] > 0) y[i][1] = x[at[i]] + x[n - 1 - i];
     }), "vectorize(L)", "n=45"},
    {SOURCE(void orbits(int n, const unsigned x[n], short steps[n], bool odd[n]) {
       L: for (int i = 0; i < n; i++) {
         unsigned v = x[i] + 1;
         short k = 0;
         while (v > 1 && k < 50) { v = v & 1 ? 3 * v + 1 : v / 2; k++; }
         steps[i] = k;
         odd[i] = k & 1;
       }
     }), "vectorize(L, 8)", "n=29"},
    {SOURCE(void softmax(int m, int n, const float x[m][n], float y[m][n]) {
       Li: for (int i = 0; i < m; i++) {
         float top = -INFINITY, sum = 0, e[n];
         L1: for (int j = 0; j < n; j++) top = fmaxf(top, x[i][j]);
         L2: for (int j = 0; j < n; j++) { e[j] = expf(x[i][j] - top); sum += e[j]; }
         L3: for (int j = 0; j < n; j++) y[i][j] = e[j] / sum;
       }
     }), "parallelize(Li)\nvectorize(L1)\nvectorize(L2)\nvectorize(L3, 32)", "m=3 n=41"},
    {SOURCE(void curves(int n, const float x[n], float y[4][n], double z[3][n]) {
       L: for (int i = 0; i < n; i++) {
         y[0][i] = tanhf(x[i]) + powf(x[i], 3); y[1][i] = erff(x[i]);
         y[2][i] = logf(x[i] * x[i] + 1); y[3][i] = atan2f(x[i], 2);
         z[0][i] = exp(x[i]); z[1][i] = sin(x[i]); z[2][i] = tanh(x[i]);
       }
     }), "vectorize(L, 16)", "n=19"},
    {SOURCE(void short_curves(int n, float x[n]) {
       L: for (int i = 0; i < n; i++) x[i] = cosf(x[i]);
     }), "vectorize(L, 2)", "n=5"},
    {SOURCE(static const short primes[] = {2, 3, 5, 7, 11};
            struct point { float x; int8_t tag; };
            static int first_over(int n, const struct point *p, float least) {
              for (int i = 0; i < n; i++)
                if (p[i].x > least) return i;
              return -1;
            }
            int8_t search(uint8_t n, bool flip, int8_t free, const struct point p[n], float ft_least) {
              ft_assert(n < 200);
              int found = first_over(n, p, ft_least);
              for (int i = n - 1; i >= 0; i -= 2) {
                if (i == found) break;
                if (i % 3 == 0) continue;
                found += primes[i % 5];
              }
              return flip ? -found - free : found + free;
            }), NULL, "n=23 free=9"},
    {SOURCE(bool all_positive(long n, const float *x) {
       bool all = true;
       L: for (long i = 0; i < n; i++) all = all && x[i] > -100;
       return all;
     }), NULL, "n=21"},
    {SOURCE(void unfused(int n, const double a[n], double y[n]) {
       L: for (int i = 0; i < n; i++) y[i] = a[i] / 3 * (y[i] / 7) + a[i] / 11;
     }), "vectorize(L)", "n=67", FT_FP_STRICT},
};

// Each is defined in C for any a and b. W is the unsigned type that T promotes to.
static const char *const on_integers[] = {
    "(W)a + b", "(W)a - b", "(W)a * b", "-(W)a", "a / (b > 0 ? b : 3)", "a % (b > 0 ? b : 5)",
    "a & b", "a | b", "a ^ b", "~a", "(W)a << (b & 15)", "a >> (b & 15)", "a >> 3",
    "ft_min(a, b)", "ft_max(a, b)", "ft_abs(a | 1)", "(a < b) + 2 * (a <= b) + 4 * (a > b)",
    "(a >= b) + 2 * (a == b) + 4 * (a != b)", "a && b", "!a || b > 1", "(a > 0) == (b > 0)",
    "(bool)a < (bool)b", "(int8_t)a", "(uint16_t)a", "(int64_t)a >> 9", "(float)(a / 4)",
    "(double)(a / 4)", "ft_floor_div(a, 7)", "ft_floor_mod(a, 7)", "i * 3", NULL};

// F names the function of T's precision.
static const char *const on_floats[] = {
    "a + b", "a - b", "a * b", "a / b", "-a", "F(fabs)(a)", "ft_min(a, b)", "ft_max(a, b)",
    "(a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b)",
    "a ? b : 2", "(float)a", "F(fabs)(a) < 100 ? (int8_t)a : 0", "F(fabs)(a) < 100 ? (int64_t)a : 0",
    "a > 0 && a < 4e9 ? (uint32_t)a : 0", "a > 0 && a < 1e19 ? (uint64_t)a : 0", "F(sqrt)(a)",
    "F(floor)(a)", "F(ceil)(a)", "F(trunc)(a)", "F(round)(a)", "F(rint)(a)", "F(fmin)(a, b)",
    "F(fmax)(a, b)", "F(fmod)(a, b)", "F(copysign)(a, b)", "F(fma)(a, b, a)", "F(exp)(a)",
    "F(pow)(a, b)", "!!isnan(a) + 2 * !!isinf(a) + 4 * !!isfinite(a) + 8 * !!signbit(a)", NULL};
// clang-format on

// Each formula in a scalar loop and in a vector loop.
static Recipe operators_on(Arena *a, Type type) {
  const char *const *formulas = type_is_float(type) ? on_floats : on_integers;
  int count = 0;
  while (formulas[count])
    count++;
  Text t = {a};
  text_add(&t, "#include <ft/language.h>\n#include <math.h>\n#include <stdbool.h>\n"
               "#include <stdint.h>\n");
  text_printf(&t, "typedef %s T;\ntypedef uint%d_t W;\n#define F(name) name%s\n",
              ft_type_name(type), ft_type_size(type) == 8 ? 64 : 32, type == FT_F32 ? "##f" : "");
  text_printf(&t, "void on_%s(long n, const T edges[2][n], T y[restrict 2][%d][n]) {\n",
              ft_type_name(type), count);
  for (int loop = 0; loop < 2; loop++) {
    text_printf(&t, "L%d: for (long i = 0; i < n; i++) {\nT a = edges[0][i], b = edges[1][i];\n",
                loop);
    for (int i = 0; i < count; i++)
      text_printf(&t, "y[%d][%d][i] = %s;\n", loop, i, formulas[i]);
    text_add(&t, "}\n");
  }
  text_add(&t, "}\n");
  return (Recipe){text_string(&t), "vectorize(L1)", "n=169", FT_FP_STRICT};
}

enum { EDGES = 13 };

static Value edge_value(Type type, int i) {
  static const double floats[EDGES] = {0,    -0.0,  1,       -2.5,     0.5,       3.5, 3e9,
                                       1e18, 1e-40, FLT_MAX, INFINITY, -INFINITY, NAN};
  static const int64_t integers[EDGES - 2] = {0,   1,   -1,     2,     -7,      15,
                                              127, 128, -32768, 65535, 1L << 40};
  if (type_is_float(type))
    return (Value){.f = floats[i]};
  return i < 2 ? (i ? type_highest : type_lowest)(type) : (Value){.i = integers[i - 2]};
}

// Every pair of edge values.
static void set_edges(Trial *trial, Type type) {
  char *cells = trial->args[1].p;
  for (int i = 0; i < EDGES * EDGES; i++) {
    value_store(type, cells + i * ft_type_size(type), edge_value(type, i / EDGES));
    value_store(type, cells + (EDGES * EDGES + i) * ft_type_size(type),
                edge_value(type, i % EDGES));
  }
}

static void add_recipe(Arena *a, Corpus *corpus, Recipe recipe, Target *target) {
  ft_context *ctx = arena_context(a);
  ft_source_options parsing = {.triple = target ? target->triple : NULL};
  ft_schedule *s = ft_schedule_new(ft_parse(ctx, recipe.source, &parsing),
                                   &(ft_schedule_options){.fp = recipe.fp, .target = target});
  if (s && recipe.script)
    ft_apply_script(s, recipe.script, "script");
  ft_program *program = ft_schedule_program(s);
  cr_assert(program, "%s", ft_error_message(ctx));
  PUSH(a, corpus->programs, program);

  Func *f = program->original;
  Trial *start = trial_new(a, f, &(Random){1}, recipe.sizes, 9);
  if (func_param_named(f, "edges") == 1)
    set_edges(start, f->params.at[1].element);
  Trial *expected = trial_copy(a, start);
  expected->result = interpret(ctx, f, expected->args, NULL);
  PUSH(a, corpus->samples, (Sample){program, start, expected});
}

Corpus corpus_new(Arena *a, Target *target, unsigned parts) {
  Corpus corpus = {0};
  for (int i = 0; i < COUNT_OF(recipes) && parts & CORPUS_STATEMENTS; i++)
    add_recipe(a, &corpus, recipes[i], target);
  for (Type type = FT_I8; type <= FT_F64 && parts & CORPUS_OPERATORS; type++)
    add_recipe(a, &corpus, operators_on(a, type), target);
  return corpus;
}

void sample_check(Arena *a, Sample sample, const Trial *actual, const char *how) {
  const char *problem = trial_compare(a, sample.expected, actual, sample.program->fp);
  cr_expect(!problem, "%s, %s: %s", ft_program_name(sample.program), how, problem);
}
