// Naive LU, Cholesky, trmm and symm under auto_schedule, against OpenBLAS, in double precision.
//
//     triangles [--threads N] [--size N] [--pairs N] [KERNEL...]
//
// Without --threads it runs on one thread and then on two.
#include "common/bench.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, UPPER = 121, LOWER = 122, UNIT = 132, LEFT = 141 };
// Idle threads spin for a while, and would slow the other side.
enum { SETTLING_MICROSECONDS = 40000 };
static const double target = 0.7;

static void *openblas(const char *name) {
  void *handle = dlopen("libopenblas.so.0", RTLD_NOW),
       *symbol = handle ? dlsym(handle, name) : NULL;
  bench_require(symbol, dlerror());
  return symbol;
}

// Each kernel works on `c` in place. All three matrices start out symmetric.
typedef void Routine(int n, const double *a, const double *b, double *c);

static void peer_lu(int n, const double *a, const double *b, double *c) {
  typedef void Getrf(int *m, int *n, double *a, int *lda, int *pivots, int *info);
  (void)a, (void)b;
  int pivots[n], info;
  ((Getrf *)openblas("dgetrf_"))(&n, &n, c, &n, pivots, &info);
}

static void peer_cholesky(int n, const double *a, const double *b, double *c) {
  typedef void Potrf(const char *part, int *n, double *a, int *lda, int *info);
  (void)a, (void)b;
  int info;
  ((Potrf *)openblas("dpotrf_"))("U", &n, c, &n, &info);
}

static void peer_trmm(int n, const double *a, const double *b, double *c) {
  typedef void Trmm(int order, int side, int part, int transpose, int diagonal, int m, int n,
                    double alpha, const double *a, int lda, double *b, int ldb);
  (void)b;
  ((Trmm *)openblas("cblas_dtrmm"))(ROW_MAJOR, LEFT, UPPER, NO_TRANSPOSE, UNIT, n, n, 1, a, n, c,
                                    n);
}

static void peer_symm(int n, const double *a, const double *b, double *c) {
  typedef void Symm(int order, int side, int part, int m, int n, double alpha, const double *a,
                    int lda, const double *b, int ldb, double beta, double *c, int ldc);
  ((Symm *)openblas("cblas_dsymm"))(ROW_MAJOR, LEFT, LOWER, n, n, 1, a, n, b, n, 0.5, c, n);
}

typedef struct {
  const char *name;
  int size;
  double flops; // over the cube of the size
  const char *body;
  Routine *peer;
  bool peer_transposes; // LAPACK stores by columns
} Kernel;

static const char lu[] = "for (int p = 0; p < n; p++)"
                         "  for (int i = p + 1; i < n; i++) {"
                         "    c[i][p] /= c[p][p];"
                         "    for (int j = p + 1; j < n; j++) c[i][j] -= c[i][p] * c[p][j];"
                         "  }";

static const char cholesky[] = "for (int i = 0; i < n; i++) {"
                               "  for (int j = 0; j < i; j++) {"
                               "    for (int p = 0; p < j; p++) c[i][j] -= c[i][p] * c[j][p];"
                               "    c[i][j] /= c[j][j];"
                               "  }"
                               "  for (int p = 0; p < i; p++) c[i][i] -= c[i][p] * c[i][p];"
                               "  c[i][i] = sqrt(c[i][i]);"
                               "}";

static const char trmm[] = "for (int i = 0; i < n; i++)"
                           "  for (int j = 0; j < n; j++)"
                           "    for (int p = i + 1; p < n; p++) c[i][j] += a[i][p] * c[p][j];";

static const char symm[] = "for (int i = 0; i < n; i++)"
                           "  for (int j = 0; j < n; j++) {"
                           "    double sum = 0;"
                           "    for (int p = 0; p < i; p++) {"
                           "      c[p][j] += a[i][p] * b[i][j];"
                           "      sum += a[i][p] * b[p][j];"
                           "    }"
                           "    c[i][j] = 0.5 * c[i][j] + a[i][i] * b[i][j] + sum;"
                           "  }";

static const Kernel kernels[] = {{"lu", 2000, 2.0 / 3, lu, peer_lu, true},
                                 {"cholesky", 2000, 1.0 / 3, cholesky, peer_cholesky},
                                 {"trmm", 1200, 1, trmm, peer_trmm},
                                 {"symm", 1200, 2, symm, peer_symm}};

typedef struct {
  int n;
  Routine *routines[2]; // the peer's and ours
  double *start, *results[2];
} Match;

// Its diagonal is so large that no pivot moves.
static double *new_matrix(int n) {
  double *matrix = (double *)bench_floats(2 * (size_t)n * n, 1);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      matrix[i * n + j] = (double)((i + 1) * (j + 1) % 101) / 101 + (i == j ? n : 0);
  return matrix;
}

static double time_side(void *data, bool ours) {
  Match *m = data;
  usleep(SETTLING_MICROSECONDS);
  memcpy(m->results[ours], m->start, sizeof(double) * m->n * m->n);
  double began = bench_now();
  m->routines[ours](m->n, m->start, m->start, m->results[ours]);
  return bench_now() - began;
}

static void check_results(const Kernel *k, const Match *m) {
  for (long i = 0; i < m->n; i++)
    for (long j = 0; j < m->n; j++) {
      double peer = m->results[0][k->peer_transposes ? j * m->n + i : i * m->n + j];
      bench_require(fabs(m->results[1][i * m->n + j] - peer) <= 1e-9 * (1 + fabs(peer)),
                    "a result differs from OpenBLAS's");
    }
}

static void compare(const Kernel *k, int n, int threads, int pairs) {
  char source[1024], script[128];
  snprintf(
      source, sizeof source,
      "#include <math.h>\nvoid kernel(int n, double a[n][n], double b[n][n], double c[n][n]) {%s}",
      k->body);
  snprintf(script, sizeof script, "auto_schedule(sizes=\"n=%d\", threads=%d)", n, threads);
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel =
      ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = script, .threads = threads});
  bench_require(kernel, ft_error_message(ctx));
  ((void (*)(int))openblas("openblas_set_num_threads"))(threads);
  Match m = {n,
             {k->peer, (Routine *)ft_kernel_entry(kernel)},
             new_matrix(n),
             {new_matrix(n), new_matrix(n)}};
  Comparison c = bench_pairs(time_side, &m, pairs);
  check_results(k, &m);
  double gflop = 1e-9 * k->flops * pow(n, 3);
  printf("%-9s %5d %7d %9.1f %9.1f %7.2f %s\n", k->name, n, threads, gflop / c.ours, gflop / c.peer,
         c.speedup, bench_verdict(c.speedup >= target));
  fflush(stdout);
  free(m.start);
  free(m.results[0]);
  free(m.results[1]);
  ft_context_free(ctx);
}

static bool is_named(const Kernel *k, char **names) {
  bool named = !*names;
  for (; *names; names++)
    named |= !strcmp(*names, k->name);
  return named;
}

int main(int argc, char **argv) {
  int threads = 0, size = 0, pairs = 7, at = 1;
  for (; at < argc && argv[at][0] == '-'; at += 2) {
    int *setting = !strcmp(argv[at], "--threads") ? &threads
                   : !strcmp(argv[at], "--size")  ? &size
                   : !strcmp(argv[at], "--pairs") ? &pairs
                                                  : NULL;
    bench_require(setting && at + 1 < argc && (*setting = (int)strtol(argv[at + 1], NULL, 10)) > 0,
                  "usage: triangles [--threads N] [--size N] [--pairs N] [KERNEL...]");
  }
  printf("Against %s (target %.1f)\n", ((char *(*)(void))openblas("openblas_get_config"))(),
         target);
  printf("%-9s %5s %7s %9s %9s %7s\n", "kernel", "size", "threads", "GFLOP/s", "OpenBLAS", "ratio");
  for (int team = threads ? threads : 1; team <= (threads ? threads : 2); team++)
    for (const Kernel *k = kernels; k < kernels + sizeof kernels / sizeof *kernels; k++)
      if (is_named(k, argv + at))
        compare(k, size ? size : k->size, team, pairs);
  return 0;
}
