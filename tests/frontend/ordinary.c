// What programs are full of, though loops over arrays have no need of it.
#include "driven.h"

static const Driven state_and_text[] = {
    {"relax",
     "double now[100], next[100]; int rounds; void relax(void) { for (int i = 1; i < 99; i++) "
     "next[i] = (now[i - 1] + now[i + 1]) / 2; rounds++; }",
     "FILL(now); FILL(next); rounds = 2; k(); SHOW(next); SHOW(rounds);",
     .script = "vectorize(@i)"},
    {"draw",
     "static unsigned seed = 7; static unsigned step(void) { static int calls; return seed = seed"
     " * 1103515245 + ++calls; } unsigned draw(int n) { static float table[16]; static int ready;"
     " if (!ready++) for (int i = 0; i < 16; i++) table[i] = i * n; return step() + "
     "(unsigned)table[n]; }",
     "for (int i = 1; i < 4; i++) fprintf(out, \"%u \", k(i));"},
    {"bounded",
     "int limit; int bounded(int *a) { int n = limit, trips = 0; for (int i = 0; i < limit; i++) "
     "a[0]--, trips++; return n * 100 + trips; }",
     "limit = 8; fprintf(out, \"%d\", k(&limit));"},
    {"report",
     "void report(FILE *f, int n, float *x) { static const char unit[] = \"m\\t\\0\"; char "
     "line[32] = \"sum \"; if (n < 0) { fprintf(stderr, \"bad\\n\"); exit(1); } for (int i = 0; i"
     " < n; i++) { x[i] *= 2; fprintf(f, \"%s %d %g%s %c\\n\", __func__, i, x[i], unit, "
     "\"a\\\"\\377\"[i % 2]); } snprintf(line + 4, 20, \"%ld|%s\", 1l << 40, n > 2 ? \"many\" : "
     "\"few\"); fputs(line, f); fputs(strchr(line, 124), f); }",
     "float x[3]; FILL(x); k(out, 3, x);"},
    {"watched",
     "float *watch; float peek(int i); void watched(int n, float *x, float *y) { for (int i = 0; "
     "i < n; i++) { x[i] = i; y[i] = peek(i); } }\n#ifndef __FINETILE__\nfloat peek(int i) { "
     "return watch[i] + watch[i + 1]; }\n#endif",
     "float x[41], y[40]; FILL(x); watch = x; k(40, x, y); SHOW(y);"},
};

Test(ordinary, state_and_text) {
  CHECK_DRIVEN(state_and_text);
}

static const Driven jumps[] = {
    {"branches",
     "void branches(int n, float *a, float *b, float *c) { for (int i = 0; i < n; i++) { if (a[i]"
     " > 0) goto L20; b[i] = -b[i]; if (b[i] <= a[i]) goto L30; c[i] += 1; goto L30; L20: c[i] = "
     "-c[i]; L30: a[i] = b[i] + c[i]; } }",
     "float a[21], bb[21], ccc[21]; FILL(a); FILL(bb); FILL(ccc); k(21, a, bb, ccc); SHOW(a); "
     "SHOW(bb); SHOW(ccc);",
     .script = "vectorize(@i)"},
    {"search",
     "int search(int n, const int *a, int x) { int status = -1, i, j; const int *at = a; int "
     "*work = malloc(n * sizeof *work); if (!work) goto done; if (n < 2) goto clean; int steps = "
     "0, pair[2] = {1, 2}; for (i = 0; i < n; i++) for (j = 0; j < i; j++) { steps++; if (a[i] + "
     "a[j] == x) { at = pair; goto found; } } goto clean; found: work[0] = steps; status = 100 * "
     "i + j + work[0] * pair[1]; clean: free(work); done: return status + at[1]; }",
     "int a[9]; FILL(a); for (int x = -9; x < 9; x++) fprintf(out, \"%d \", k(x % 5 + 5, a, x));"},
    {"retry",
     "int retry(int x) { int tries = 0; if (x > 20) goto halve; again: tries++; int odd = x % 2; "
     "if (!odd) goto out; x = 3 * x + 1; if (tries < 3) goto again; out: x += odd; halve: x /= 2;"
     " if (x > 9) goto halve; return x * 10 + tries; }",
     "for (int x = 0; x < 50; x++) fprintf(out, \"%d \", k(x));"},
    {"cases",
     "int cases(int x) { int r = 0; for (int i = 0; i < 3; i++) switch (x % 3) { case 0: if (x > "
     "2) { if (x > 5) break; for (;;) if (++r > 3) break; } r += 10; case 1: r += 100; break; "
     "default: continue; } return r; }",
     "for (int x = 0; x < 9; x++) fprintf(out, \"%d \", k(x));"},
};

Test(ordinary, jumps) {
  CHECK_DRIVEN(jumps);
}
