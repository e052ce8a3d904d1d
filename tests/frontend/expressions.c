// Types, operators, declarations and the standard functions.
#include "against_c.h"

static Sample operators[] = {
    {SOURCE(void conversions(int n, const int x[n], int8_t small[n], uint16_t wide[n], float f[n], bool b[n]) {
       for (int i = 0; i < n; i++) {
         small[i] += x[i] * 100; small[i] >>= 1; small[i] /= -3;
         wide[i] -= 7; wide[i] *= 1.0; wide[i] <<= 3L;
         f[i] += 0.1; f[i]++; f[i] *= (x[i] - 3) / 2 + (x[i] - 3) % 2 + ((x[i] - 3) < 1u);
         b[i] += f[i] > 1; b[i] = b[i] && x[i] != 'a' - 96;
       }
     })},
    {SOURCE(void chains(int n, int x[n + 1], double y[n + 1]) {
       int a, b, k = 0; char c;
       a = b = c = y[0] = 3.75;
       y[n] = (a += 2, b *= a) + k++;
       a = x[0] > 0 && (k += 10) > 3;
       b = x[0] > 1 ? k++ : k--;
       x[0] || (k *= 2);
       x[n] ? k++ : (a = 5);
       x[n] = a + 10 * b + 1000 * k + sizeof y[0] + !a + -b + ~c + +k;
     })},
    {SOURCE(typedef enum { NONE, RELU = 4, CLIP } Mode; typedef float real;
     void cases(int n, const int x[n], real y[n]) {
       for (int i = 0; i < n; i++) {
         Mode mode = x[i];
         switch (mode) {
         case NONE: case 1: y[i] = 1; break;
         default: y[i] = 7;
         case RELU: { y[i] += 2; break; }
         case CLIP: continue;
         case 2: y[i] = 3;
         }
         y[i] *= 2;
       }
     }), .loops = "F"},
    {"#define LARGER(x, y) ({ __typeof__(x) p = (x); __typeof__(y) q = (y); p > q ? p : q; })\n"
     "void statement_expression(int n, int y[n + 1]) { y[0] = LARGER(y[n], LARGER(n, 3)); }"},
    {SOURCE(void maths(int n, const float x[n], double y[n], long z[n]) {
       for (int i = 0; i < n; i++) {
         y[i] = sqrtf(fabsf(x[i])) + exp(x[i]) + powf(2, x[i]) + fmax(x[i], -INFINITY) + M_PI +
                ft_sigmoid(x[i]) + ft_square(y[i]) + ldexp(x[i], 3) + fmin(DBL_MAX, FLT_MAX * 0.0);
         z[i] = lroundf(x[i]) + abs(i - 4) + isnan(x[i]) + !!isinf(1 / x[i]) + ft_abs(z[i] - 2) +
                ft_floor_div(i - 3, 4) + ft_ceil_div(i - 3, 4L) + ft_floor_mod(i - 3, -4) + ft_max(i, 2u);
         int exponent;
         y[i] += frexp(x[i], &exponent);
         z[i] += exponent;
       }
     })},
    {SOURCE(int extrema(int n, const int x[n]) {
       int high = INT_MIN, low = INT_MAX;
       assert(n >= 0);
       for (int i = 0; i < n; i++) { high = x[i] > high ? x[i] : high; low = low <= x[i] ? low : x[i]; }
       return high ^ low;
     }), "high = ft_max(high, x[i]);"},
};

Test(expressions, operators) {
  CHECK_SAMPLES(operators);
}

static Sample declarations[] = {
    {SOURCE(static const float weights[][3] = {{1, 2.5f, -1}, 4, 5, 6, [3] = {[1] = 1.0 / 3}};
     static const int limit = 2 * 2; enum { WIDTH = 3 };
     void tables(int n, float y[n]) {
       static const short order[] = {2, 0, 1};
       for (int i = 0; i < n; i++) y[i] = weights[i % limit][order[i % WIDTH]] + weights[0][1];
     }), "+ 2.5f"},
    {SOURCE(typedef struct { short id; double at[2]; } Site;
     static const Site sites[] = {{1, {2, 3}}, {.at[1] = 5, .id = 4}, 6, 7, 8};
     void struct_table(int n, double y[n]) {
       for (int i = 0; i < n; i++) y[i] = sites[i % 3].id * sites[i % 3].at[i % 2];
     })},
    {SOURCE(float gain = 1.5f; int offsets[2] = {3, 4};
     void globals(int n, float y[n]) { for (int i = 0; i < n; i++) y[i] = gain * offsets[i & 1]; })},
    {SOURCE(void locals(int n, int y[n + 1]) {
       int size = y[0] + 1, zeros[3][2] = {0}, some[4] = {n, [2] = size}, one = {1};
       int t[size][n + 1];
       size = 100;
       for (size_t i = 0; i < sizeof t / sizeof t[0]; i++) t[i][n] = zeros[i % 3][1] + some[i % 4] + one;
       { int n = 0; y[n] = t[y[0]][sizeof t[0] / sizeof(int) - 1] + (int[]){5, 6}[one]; }
     })},
    {SOURCE(void forwarded(int n, int heads, float y[n + 1]) {
       int size = n / (heads + 1);
       for (int i = 0; i < size; i++) { int next = i + 1; bool inside = next < n; if (inside) y[next] = y[i]; }
     }), "y[i + 1] = y[i];"},
    {SOURCE(void heap(int n, float y[n]) {
       float *t = malloc(n * sizeof *t);
       int *counts = (int *)calloc(n, sizeof(int));
       if (!t) return;
       for (int i = 0; i < n; i++) t[n - 1 - i] = y[i];
       for (int i = 0; i < n; i++) y[i] = t[i] + counts[i];
       free(t); free(counts);
     })},
    {SOURCE(void allocated_later(int n, float y[n]) {
       float *t, *u;
       if ((t = (float *)aligned_alloc(64, 64 * n)) == NULL) abort();
       for (int i = 0; i < n; i++) {
         u = calloc(i + 1, sizeof *u);
         u[i] += y[i];
         t[i] = u[0] + u[i];
         free(u);
       }
       u = __builtin_alloca(4);
       for (int i = 0; i < n; i++) { *u = t[n - 1 - i]; y[i] = *u; }
       free(t);
     }), .loops = "FFF"},
    {SOURCE(int swapped_and_freed(int n, const int x[n]) {
       int *old = calloc(n + 1, sizeof(int)), *new = calloc(n + 1, sizeof(int));
       for (int i = 0; i < n; i++) {
         for (int j = 0; j < n; j++) new[j + 1] = old[j] + x[j];
         int *t = old; old = new; new = t;
       }
       int last = old[n];
       free(old); free(new);
       return last;
     })},
    {SOURCE(void perror(const char *);
     void messages(int n, float y[n]) {
       ft_assert(n >= 0 && "a size");
       float *t = malloc((n + 1) * sizeof *t), *u = malloc(4);
       if (!t || u == NULL) { perror("malloc"); abort(); }
       if (t) *t = 2; else perror("malloc");
       for (int i = 0; i < n; i++) y[i] *= *t;
       free(t); free(u);
     })},
};

Test(expressions, declarations) {
  CHECK_SAMPLES(declarations);
}

static Sample bit_counts[] = {
    {SOURCE(void hamming(int n, const long x[n], int y[n]) {
       for (int i = 0; i < n; i++) {
         y[i] = __builtin_popcountll(x[i] * 0x9e3779b97f4a7c15ULL) + 100 * __builtin_popcount(~i);
         if (i && __builtin_popcountl(-x[i - 1]) > 32) y[i] = -y[i];
         y[i] += i + 1 < n ? __builtin_popcount(x[i + 1]) : 0;
       }
     }), .loops = "F"},
};

Test(expressions, bit_counts) {
  CHECK_SAMPLES(bit_counts);
}

static Sample switches[] = {
    {SOURCE(void breaks_in_ifs(int n, const int x[n], int y[n]) {
       for (int i = 0; i < n; i++)
         switch (i % 4) {
         case 0: { if (x[i] > 1) { y[i] = 5; break; } else y[i]++; }
         case 1: if (x[i] & 1) y[i] *= 2; else break; if (x[i] > 2) continue; y[i] += 2; break;
         case 2: if (y[i]) { if (y[i] > 3) break; y[i] = 0; break; }
         default: y[i]--;
         }
     }), .loops = "F"},
    {SOURCE(void shared_declarations(int n, const int x[n], int y[n]) {
       for (int i = 0; i < n; i++)
         switch (i % 2) {
           const int *p;
         case 0:; int t = 3; p = x; y[i] = t * p[i]; break;
         default: t = 4; p = y; y[i] = t * p[i];
         }
     })},
};

Test(expressions, switches) {
  CHECK_SAMPLES(switches);
}

Test(expressions, an_assignment_has_its_value_even_if_it_changes_its_subscript) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, "int f(int *a, int *b) { return a[b[0]] = b[2] + 1; }", NULL);
  ft_kernel *k = ft_compile(program, NULL);
  cr_assert(k, "%s", ft_error_message(ctx));
  int x[] = {0, 9, 0};
  ft_outcome outcome;
  cr_assert_eq(ft_kernel_call(k, (ft_value[]){{.p = x}, {.p = x}}, &outcome), FT_OK);
  cr_expect_eq(outcome.result.i, 1);
  ft_context_free(ctx);
}
