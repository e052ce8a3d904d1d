// Pointers, structs and calls.
#include "against_c.h"

static Sample pointers[] = {
    {SOURCE(void row_pointers(int n, int m, const float a[n * m], float b[n][m]) {
       for (int i = 0; i < n; i++) {
         const float *row = a + i * m; float *out = b[i];
         for (int j = 0; j < m; j++) out[j] = *(row + j) + j[row];
       }
     }), "i++) {\n    for", "FF"},
    {SOURCE(long walking(int n, const float x[n], float y[2 * n]) {
       float *to = y;
       const float *p;
       for (p = x; p < x + n; p++) { *to++ = *p; *to++ = -*p; }
       for (float *q = to; q != y; q -= 2) q[-1] += 1;
       while (to > y && *--to < 1) {}
       return (p - x) * 100 + (to - y);
     }), "y[p * 2 + 1] = -x[p];", "FFW"},
    {SOURCE(void reshaped(int n, int m, float a[n + 1][m + 1], float b[n * m]) {
       float *all = &a[0][0];
       float (*grid)[m] = (float (*)[m])b;
       for (int k = 0; k < (n + 1) * (m + 1); k++) all[k] += k;
       for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) grid[i][j] = a[i][j];
     })},
    {SOURCE(void reused(int n, float a[n], float b[n][2]) {
       float *p;
       for (int i = 0; i < n; i++) { p = a + i; *p += 1; p = b[i]; p[1] = a[i]; }
       p = a;
       if (n > 2) p += 2;
       if (n) *p = 7;
     })},
    {SOURCE(static void bias_row(int n, float *y, const float *bias) {
       for (int i = 0; i < n; i++) y[i] += bias != NULL ? bias[i] : 1;
     }
     void optional(int n, const float b[2 * n], float y[n]) {
       bias_row(n, y, NULL);
       bias_row(n, y, b ? b + n : 0);
       bias_row(n, y, n % 2 ? b : NULL);
     })},
    {SOURCE(void blocks(int n, int m, float a[n + 1][m], float b[n + 1][m], int c[m + 1], int d[n + 1][m]) {
       float t[2][3], u[6];
       memset(t, 0, sizeof t);
       memcpy(u, t, sizeof u);
       memcpy(b, a, sizeof(float) * n * m);
       memcpy(b[n], a[0], m * sizeof(float));
       memset(d[0], n, (n + 1) * m * sizeof(int));
       memmove(c + 1, c, m * sizeof *c);
       c[0] = u[5];
     }), "[element] = a[0][element];"},
    {SOURCE(void untyped(int n, void *memory) { float *y = memory; for (int i = 0; i < n; i++) y[i] += 1; })},
};

Test(pointers, arrays) {
  CHECK_SAMPLES(pointers);
}

static Sample switching[] = {
    {SOURCE(void ping_pong(int steps, int n, float a[n + 2], float b[n + 2]) {
       float *from = a, *to = b;
       for (int t = 0; t < steps; t++) {
         for (int i = 1; i <= n; i++) to[i] = (from[i - 1] + from[i + 1]) / 2;
         float *old = from; from = to; to = old;
       }
       if (from != a) memcpy(a, from, (n + 2) * sizeof *a);
     }), NULL, "FFF"},
    {SOURCE(void rotating(int steps, int n, int a[n], int b[n]) {
       int c[n + 1], *x = a, *y = b, *z = c;
       for (int i = 0; i < n; i++) c[i] = i;
       while (steps-- > 0) {
         for (int i = 0; i < n; i++) z[i] = (x[i] + y[i]) % 1000;
         int *t = x; x = y; y = z; z = t;
       }
       for (int i = 0; i < n; i++) a[i] += z[i];
     })},
    {SOURCE(void layers(int depth, int n, const float input[n], float acts[depth][n]) {
       for (int l = 0; l < depth; l++) {
         const float *residual = l == 0 ? input : acts[l - 1];
         for (int i = 0; i < n; i++) acts[l][i] = residual[i] + l;
       }
     }), NULL, "FF"},
    {SOURCE(int sometimes(int n, int a[n + 1], int b[n + 1]) {
       int *p = a, *q = b + 1, sum = 0;
       for (int i = 0; i < n; i++) {
         sum += ++*p;
         if (a[i] % 3 == 0) continue;
         int *t = p; p = q; q = t;
       }
       *(sum % 2 ? a : b) += 5;
       return sum + *p;
     })},
    {SOURCE(struct cell { float u, v; };
     void cells(int steps, int n, struct cell a[n], struct cell b[n]) {
       for (int t = 0; t < steps; t++) {
         struct cell *from = t % 2 ? a : b, *to = t % 2 ? b : a;
         for (int i = 0; i < n; i++) { to[i].u = from[i].v + 1; to[i].v += from[i].u; }
       }
     })},
    {SOURCE(void shrinking(int n, int a[n + 1], int b[n + 1]) {
       int *p = n % 2 ? a : b;
       a[0] = n;
       for (int i = 0; i < a[0]; i++) { p[0] -= 1; b[n] += i; }
     }), NULL, "W"},
};

Test(pointers, that_switch_between_arrays) {
  CHECK_SAMPLES(switching);
}

static Sample structs[] = {
    {SOURCE(struct body { float x, v[2]; struct { float mass; } of; };
     void bodies(int n, struct body p[n], const struct body *centre) {
       for (int i = 0; i < n; i++) {
         struct body *b = p + i;
         for (int k = 0; k < 2; k++) p[i].x += b->v[k] * centre->of.mass;
       }
     }), "p[i].x += p[i].v[k] * centre[0].of.mass;"},
    {SOURCE(typedef struct { float re, im; } Complex;
     static Complex times(Complex a, Complex b) {
       a.re += 0;
       return (Complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
     }
     void products(int n, Complex y[n + 1]) {
       Complex w = {.im = 1};
       for (int i = 0; i < n; i++) { Complex old = y[i]; y[i] = i % 2 ? times(old, w) : y[i + 1]; w = old; }
       memset(y + n, 0, sizeof *y);
     })},
    {SOURCE(typedef struct { float *data; int size; } View;
     static void double_all(const View *v) { for (int i = 0; i < v->size; i++) v->data[i] *= 2; }
     void views(int n, float y[n + 1]) { View v = {y + 1, n}; double_all(&v); })},
};

Test(pointers, structs) {
  CHECK_SAMPLES(structs);
}

static Sample calls[] = {
    {SOURCE(static inline int at(int i, int j, int m) { return i * m + j; }
     void index_helper(int n, int m, float y[n * m]) {
       for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) y[at(i, j, m)] += j;
     }), "y[i * (int64_t)m + j] +="},
    {SOURCE(static int find(int n, const int x[n], int wanted) {
       for (int i = 0; i < n; i++) if (x[i] == wanted) return i;
       return -1;
     }
     static void exchange(int *x, int *y) { if (x == y) return; int t = *x; *x = *y; *y = t; }
     static void bump(int by, int *x) { by++; *x += by; }
     static int *row_of(int n, int *x, int i) { return x + i * n; }
     int nested_calls(int n, int x[n * n]) {
       int total = 0;
       for (int i = 0; i < n; i++) {
         int k = i > 0 && find(n, x, 0) >= 0 ? find(n, row_of(n, x, i), find(n, x, 1)) : 0;
         if (k >= 0) exchange(&x[k], x + i);
         bump(k, &total);
       }
       return total;
     })},
    {SOURCE(static void clear_row(int v[4]) { for (int x = 0; x < 4; x++) v[x] = x; }
     static void clear_plane(int rows, int v[rows][4]) { for (int y = 0; y < rows; y++) clear_row(v[y]); }
     void slices(int n, int w[2][n][4]) { for (int z = 0; z < 2; z++) clear_plane(n, w[z]); }),
     "w[z][y][x] ="},
};

Test(pointers, calls) {
  CHECK_SAMPLES(calls);
}

FT_DEFINE(model, typedef struct { int dim; const float *scale, *bias; } Layer;);
FT_KERNEL_USING(normalise, (model),
  void normalise(int rows, const Layer *w, float *y) {
    int dim = w->dim;
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < dim; j++) y[i * dim + j] = y[i * dim + j] * w->scale[j] + (w->bias ? w->bias[j] : 0);
  });

Test(pointers, fields_that_point) {
  ft_context *ctx = ft_context_new();
  ft_kernel *k = FT_OPTIMIZE(ctx, normalise, .script = "parallelize(@i)\nvectorize(@j)");
  cr_assert(k, "%s", ft_error_message(ctx));
  const float scale[3] = {1, 2, 3}, bias[3] = {4, 5, 6};
  for (int has_bias = 0; has_bias < 2; has_bias++) {
    Layer layer = {3, scale, has_bias ? bias : NULL};
    float expected[6] = {1, 2, 3, 4, 5, 6}, actual[6] = {1, 2, 3, 4, 5, 6};
    normalise(2, &layer, expected);
    FT_ENTRY(k, normalise)(2, &layer, actual);
    cr_assert_arr_eq(actual, expected, sizeof actual);
  }
  cr_assert(ft_parse(ctx, ft_program_text(ft_parse_source(ctx, FT_SOURCE(normalise))), NULL), "%s",
            ft_error_message(ctx));
  ft_context_free(ctx);
}

// A field that was read into a local keeps its old value, even if a store then changes the field.
Test(pointers, a_field_may_be_overwritten) {
  ft_context *ctx = ft_context_new();
  ft_program *p = ft_parse(ctx, SOURCE(struct size { int n; };
    int f(const struct size *s, int *y) { int n = s->n; y[0] = 5; return n; }), NULL);
  int cell = 3;
  ft_value result;
  cr_assert_eq(ft_interpret(p, (ft_value[]){{.p = &cell}, {.p = &cell}}, &result), FT_OK);
  cr_assert_eq(result.i, 3);
  ft_context_free(ctx);
}

static Sample chosen_then_moved[] = {
    {SOURCE(void walks(int n, int x[n], int y[n]) {
       int *p, *end;
       if (n & 1) p = x; else p = y;
       for (int i = 0; i < n; i++) *p++ = i;
       if (n & 2) { p = x; end = x + n; } else { p = y; end = y + n; }
       for (; p < end; p++) *p += 2;
     })},
    {SOURCE(static int walk_sum(int n, const int *p) { int s = 0; while (n--) s += *p++; return s; }
     int passes_its_choice(int n, int x[n], int y[n]) {
       int *p = x;
       if (n & 1) p = y;
       return walk_sum(n, p);
     })},
    {SOURCE(int rows_on_the_heap(int n, int m) {
       int k = m + 1;
       typedef int unused[k++];
       int (*g)[m + 1] = malloc((n + 1) * sizeof *g);
       for (int i = 0; i <= n; i++) for (int j = 0; j <= m; j++) g[i][j] = i * k + j;
       int sum = g[n][m] + g[n / 2][0];
       free(g);
       return sum;
     })},
};

Test(pointers, chosen_then_moved) {
  CHECK_SAMPLES(chosen_then_moved);
}
