// Structs and complex numbers as parameters and results, in every class that the ABIs have.
#include "driven.h"

static const Driven structs[] = {
    {"amplify",
     "typedef struct { int w, h; float gain; } Setup; static int area(Setup s) { return s.w * "
     "s.h; } int amplify(const Setup s, float *a) { for (int y = 0; y < s.h; y++) for (int x = 0;"
     " x < s.w; x++) a[y * s.w + x] *= s.gain; return area(s); }",
     "float a[111]; FILL(a); int n = k((Setup){37, 3, 3}, a); SHOW(n); SHOW(a);",
     .script = "parallelize(@y)\nvectorize(@x)"},
    {"mixed",
     "typedef struct { double d; int i; char c[4]; } Di; typedef struct { float x, y, z; } Vec; "
     "Di mixed(Vec v, char c, Di p) { p.i += c; p.c[1]++; p.d += v.x + v.y * v.z; return p; }",
     "Di p = {1.5, 7, {1, 2, 3, 4}}, r = k((Vec){1, 2, 3}, -4, p); SHOW(r); SHOW(p);"},
    {"crowded",
     "struct ll { long a, b; }; struct dd { double a, b; }; struct dd crowded(int a, int b, int "
     "c, int d, int e, struct ll p, int f, struct dd q, struct dd r, struct dd s, double x, "
     "struct dd t, float y) { return (struct dd){a + b + c + d + e + p.a * 10 + p.b * 100 + f * "
     "1000, q.a + r.b * s.a + x * t.a - t.b * y}; }",
     "struct dd r = k(1, 2, 3, 4, 5, (struct ll){6, 7}, 8, (struct dd){9, 10}, (struct dd){11, "
     "12}, (struct dd){13, 14}, 15, (struct dd){16, 17}, 18); SHOW(r);"},
    {"layer",
     "typedef struct Layer { long n; float *out; const float *in; void (*run)(struct Layer); long"
     " double unused; double taps[3]; } Layer; typedef struct { double v[5]; } Sums; Sums "
     "layer(Layer l, int m) { Sums s = {{m}}; for (int i = 0; i < l.n; i++) s.v[i % 5] += "
     "l.out[i] = l.in[i] * l.taps[i % 3]; return s; }",
     "float x[19], y[19]; FILL(x); Sums s = k((Layer){19, y, x, 0, 1, {1, 2, 3}}, 4); SHOW(s); "
     "SHOW(y);"},
    {"odd",
     "struct __attribute__((packed)) pk { char c; int i; }; union un { float f; int i; }; struct "
     "bf { unsigned a : 3; int b : 9; float f; }; struct three { char a, b, c; }; struct three "
     "odd(struct pk p, union un u, struct bf b) { return (struct three){p.c + p.i, u.i >> 23, b.a"
     " + b.b + (int)b.f}; }",
     "struct three r = k((struct pk){1, 20}, (union un){2}, (struct bf){5, -7, 30}); SHOW(r);"},
    {"passes",
     "typedef struct { float x; int n; double y; } Small; typedef struct { long v[4]; } Large; "
     "Small shrink(Large l, Small s); Large grow(Small s); long passes(long x) { Small s = "
     "shrink(grow((Small){1, x, 2}), (Small){3, 4, 5}); return s.x + s.n * 10 + s.y * 100 + "
     "ldiv(x, 7).rem; }\n#ifndef __FINETILE__\nSmall shrink(Large l, Small s) { s.n += l.v[1]; "
     "s.y += l.v[3]; return s; } Large grow(Small s) { return (Large){{s.x, s.n, 0, s.y}}; "
     "}\n#endif",
     "long r = k(12); SHOW(r);"},
};

Test(by_value, structs) {
  CHECK_DRIVEN(structs);
}

static const Driven complex_numbers[] = {
    {"mix",
     "float complex mix(int n, const float complex *a, const float complex *b, float complex *y, "
     "float complex gain) { float complex sum = 0; for (int i = 0; i < n; i++) { y[i] = a[i] * "
     "conjf(b[i]) + 2 * I * gain - 1; sum += y[i] * 0.5f; } return -sum; }",
     "float a[42], b[42], y[42]; FILL(a); for (int i = 0; i < 42; i++) b[i] = a[41 - i]; float "
     "complex r = k(21, (void *)a, (void *)b, (void *)y, 1 - I); SHOW(r); SHOW(y);"},
    {"parts",
     "double parts(double complex z, float complex *w) { *w /= 2; *w *= z; __imag__ z += 1; "
     "double x = 3; x += z; return cabs(z) + carg(*w) + creal(cexp(z)) + cimag(CMPLX(x, 4) / z) +"
     " (z == *w) + !z + (double)z; }",
     "float complex w = 1 + 2 * I; double r = k(3 + 3 * I, &w); SHOW(r); SHOW(w);"},
    {"extremes",
     "void extremes(int n, const double complex *x, double complex y[n][n][2], float complex "
     "z[n][n][2]) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) { y[i][j][0] = x[i] *"
     " x[j]; y[i][j][1] = x[i] / x[j]; z[i][j][0] = (float complex)x[i] * (float complex)x[j]; "
     "z[i][j][1] = (float complex)x[i] / (float complex)x[j]; } }",
     "static const double v[] = {0, -3, 0.7, 1e308, -1e-310, 1e30, INFINITY, NAN}; static double "
     "complex x[64], y[64 * 64 * 2]; static float complex z[64 * 64 * 2]; for (int i = 0; i < 64;"
     " i++) x[i] = CMPLX(v[i / 8], v[i % 8]); k(64, x, (void *)y, (void *)z); for (int i = 0; i <"
     " 64 * 64 * 4; i++) { double p = ((double *)y)[i], q = ((float *)z)[i]; fprintf(out, \"%a "
     "%a\\n\", p == p ? p : 0.1, q == q ? q : 0.1); }",
     .script = "vectorize(@j)"},
};

Test(by_value, complex_numbers) {
  CHECK_DRIVEN(complex_numbers);
}
