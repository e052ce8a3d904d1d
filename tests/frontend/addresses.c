// Pointers that are stored, returned, chased and cast.
#include "driven.h"

static const Driven stored[] = {
    {"widen",
     "short *widen(short *to, const signed char *from, int n) { if (n < 0) return NULL; for (int "
     "i = 0; i < n; i++) to[i] = from[i] * 256; return to + n; }",
     "signed char x[35]; short y[35]; FILL(x); fprintf(out, \"%td %d\", k(y, x, 35) - y, !k(y, x,"
     " -1)); SHOW(y);",
     .script = "vectorize(@i)"},
    {"attend",
     "typedef struct { int dim; float *cache, *key, *x; } State; float *attend(State *s, int "
     "layers) { for (int l = 0; l < layers; l++) { s->key = s->cache + l * s->dim; for (int i = "
     "0; i < s->dim; i++) s->key[i] = s->x[i] + l; } return s->x; }",
     "float c[57] = {0}, x[19]; FILL(x); State s = {19, c, 0, x}; fprintf(out, \"%d\", k(&s, 3) "
     "== x); fprintf(out, \"%td\", s.key - c); SHOW(c);",
     .script = "vectorize(@i)"},
    {"flip",
     "struct grid { float *now, *next; }; void flip(struct grid *g, int n, int steps) { for (int "
     "t = 0; t < steps; t++) { for (int i = 1; i < n; i++) g->next[i] = g->now[i - 1] + "
     "g->now[i]; float *old = g->now; g->now = g->next; g->next = old; } }",
     "float a[9], b[9]; FILL(a); FILL(b); struct grid g = {a, b}; k(&g, 9, 3); fprintf(out, "
     "\"%d\", g.now == b); SHOW(a); SHOW(b);"},
    {"flip_once",
     "struct pair { int *x, *y; }; int flip_once(struct pair *p, struct pair *q) { int *old = "
     "p->x; p->x = p->y; p->y = old; return old ? *old + 10 * *q->x : -1; }",
     "int a = 1, b = 2; struct pair p = {&a, &b}, z = {0, &a}; fprintf(out, \"%d \", k(&p, &p)); "
     "fprintf(out, \"%d %d\", k(&z, &p), *p.y);"},
    {"list",
     "struct node { int value; struct node *next; }; struct node *list(struct node *p, int *sum) "
     "{ struct node *back = NULL; while (p) { struct node *next = p->next; *sum += p->value; "
     "p->next = back; back = p; p = next; } return back; }",
     "struct node n[3] = {{1, n + 2}, {2, 0}, {4, n + 1}}; int s = 0; for (struct node *p = k(n, "
     "&s); p; p = p->next) fprintf(out, \"%d \", p->value); SHOW(s);"},
    {"matrix",
     "double **matrix(int m, int n) { double **a = malloc(m * sizeof *a); for (int i = 0; i < m; "
     "i++) { a[i] = calloc(n, sizeof **a); a[i] = realloc(a[i], (n + 1) * sizeof **a); for (int j"
     " = i; j <= n; j++) a[i][j] = i + j; } return a; }",
     "double **a = k(3, 4); for (int i = 0; i < 3; i++) { SHOW(*(double(*)[5])a[i]); free(a[i]); "
     "} free(a);"},
    {"pivot",
     "void pivot(int n, double **a) { for (int i = 0; i + 1 < n; i++) { double *row = a[i]; a[i] "
     "= a[i + 1]; a[i + 1] = row; for (int j = 0; j < n; j++) row[j] += a[i][j]; } }",
     "double c[9], *a[] = {c, c + 3, c + 6}; FILL(c); k(3, a); SHOW(c); fprintf(out, \"%td\", "
     "a[2] - c);"},
    {"locals",
     "static void next(const char **at, int *value) { *value = *value * 10 + *(*at)++ - 48; } "
     "static int *larger(int *x, int *y) { if (*x > *y) return x; return y; } int locals(const "
     "char *text, int *a) { int x = 0, y = 5, *both[] = {&x, &y}, *last = NULL; while (*text) "
     "next(&text, both[*text & 1]); for (int i = 0; i < 4; i++) { if (last) ++*last; last = a + "
     "i; } *larger(&x, a) = 9; return x + y; }",
     "int a[4] = {30}; fprintf(out, \"%d \", k(\"1234\", a)); fprintf(out, \"%d\", k(\"88\", a));"
     " SHOW(a);"},
    {"history",
     "int history(int n) { int *old = NULL, sum = 0; for (int t = 0; t < n; t++) { int *now = "
     "malloc(2 * sizeof *now); now[0] = t; now[1] = old ? old[0] + old[1] : 1; free(old); old = "
     "now; sum += now[1]; } free(old); return sum; }",
     "fprintf(out, \"%d\", k(6));"},
    {"callback",
     "static int twice(int x) { return 2 * x; } static int apply(int (*f)(int), int x) { return "
     "f(x); } int callback(int (*f)(int), int x) { return apply(twice, x) + (*f)(-x) * 100 + "
     "apply(f, -1); }",
     "fprintf(out, \"%d\", k(abs, 4));"},
    {"moved",
     "struct box { int n; float *data; } the_box; void swap_box(void); float moved(struct box *b)"
     " { float *first = b->data; int n = b->n; swap_box(); return first[n] + 100 * b->data[b->n];"
     " }\n#ifndef __FINETILE__\nvoid swap_box(void) { the_box.data += 2; the_box.n++; }\n#endif",
     "float a[8]; FILL(a); the_box = (struct box){1, a}; fprintf(out, \"%g\", k(&the_box));"},
};

Test(addresses, stored) {
  CHECK_DRIVEN(stored);
}

static const Driven reinterpreted[] = {
    {"unpack",
     "void unpack(int n, const uint16_t *x, float *y, float *z) { for (int i = 0; i < n; i++) { "
     "union { uint32_t u; float f; } pun = {(uint32_t)x[i] << 16}; uint32_t bits; y[i] = pun.f; "
     "memcpy(&bits, &y[i], sizeof bits); bits ^= 1u << 31; z[i] = *(float *)&bits; } }",
     "uint16_t x[21]; float y[21], z[21]; for (int i = 0; i < 21; i++) x[i] = 0x3f80 + 9 * i; "
     "k(21, x, y, z); SHOW(y); SHOW(z);",
     .script = "vectorize(@i)"},
    {"words",
     "uint64_t words(int n, const char *bytes, double d) { uint64_t sum = 0; for (int i = 0; i < "
     "n; i++) { uint32_t word; memcpy(&word, bytes + 3 * i + 1, 4); sum += "
     "__builtin_bswap32(word) + ((const unsigned char *)bytes)[i] + __builtin_clz(word | 1) + "
     "__builtin_ctzl(word | 1ul << 40); } union { double d; struct { uint32_t low, high; }; "
     "uint8_t b[8]; } u = {d}; u.b[1] = 7; return sum + u.low + u.high; }",
     "char b[40]; FILL(b); uint64_t r = k(11, b, 0.1); SHOW(r);"},
    {"strided",
     "void strided(void *image, long pitch, int m, int n) { for (int y = 0; y < m; y++) { float "
     "*row = (float *)((char *)image + y * pitch); for (int x = 0; x < n; x++) row[x] += x + "
     "((uintptr_t)row % 4 == 0); } }",
     "float a[60]; FILL(a); k(a, 80, 3, 17); SHOW(a);"},
    {"fields",
     "struct flags { unsigned low : 3; int mid : 11, : 2; _Bool on : 1; unsigned long high : 40; "
     "}; struct __attribute__((packed)) record { char tag; int value; short pair[2]; }; static "
     "const struct flags start = {5, -3, 1, 77}; long fields(struct flags *f, struct record *r, "
     "int n) { struct flags g = start; for (int i = 0; i < n; i++) { g.mid -= r[i].value++; "
     "r[i].pair[1] = g.low++; } f->high += g.high << 30; f->mid = g.mid; return g.on + (f->low = "
     "9); }",
     "struct flags f[1]; struct record r[5]; memset(f, 3, sizeof f); memset(r, 1, sizeof r); long"
     " x = k(f, r, 5); SHOW(x); SHOW(f); SHOW(r);"},
    {"variant",
     "typedef struct { int kind; union { int i; double d; char s[8]; }; } Variant; double "
     "variant(int n, Variant *v) { double sum = 0; for (int i = 0; i < n; i++) { Variant own = "
     "v[i]; sum += own.kind ? own.d : own.i + own.s[0]; v[i] = (Variant){.kind = 1, .d = sum}; } "
     "return sum; }",
     "Variant v[] = {{0, {.i = 3}}, {1, {.d = 0.5}}}; fprintf(out, \"%g \", k(2, v)); "
     "fprintf(out, \"%g\", v[0].d);"},
    {"either_pointer",
     "typedef struct { int n; union { float *real; unsigned char *bytes; }; } Image; void "
     "either_pointer(Image from, Image *to) { for (int i = 0; i < from.n; i++) to->real[i] = "
     "from.bytes[i] * 0.5f; }",
     "unsigned char x[19]; float y[19]; FILL(x); Image a = {19, {.bytes = x}}, b = {19, {y}}; "
     "k(a, &b); SHOW(y);",
     .script = "vectorize(@i)"},
    {"other_pointer",
     "union any { float *real; int *whole; long bits; }; long other_pointer(union any *u, int *to)"
     " { float first = *u->real; u->whole = to; return first + (u->real == (float *)to) + "
     "u->bits % 4; }",
     "float x = 7; int y = 0; union any u = {&x}; fprintf(out, \"%ld\", k(&u, &y));"},
    {"overwritten_holder",
     "struct holder { int *p; }; void overwritten_holder(struct holder *h, void *to, const void "
     "*from, size_t bytes) { memcpy(to, from, bytes); h->p[0] = 1; }",
     "int y[2] = {0}; struct holder a = {y}, b = {y + 1}; k(&a, &a, &b, sizeof a); SHOW(y);"},
    {"ragged",
     "struct two { int a, b, c; }; void ragged(float *y, const float *x, size_t bytes, struct two"
     " *t, int byte) { memcpy(y, x, bytes); memset(&t->a, 1, 8); memset(y + 6, byte, 2 * sizeof "
     "*y); }",
     "float x[8], y[8] = {0}; struct two t = {0}; FILL(x); k(y, x, 8, &t, 0); SHOW(y); k(y, x, "
     "15, &t, 65); SHOW(y); SHOW(t);"},
};

Test(addresses, reinterpreted) {
  CHECK_DRIVEN(reinterpreted);
}
