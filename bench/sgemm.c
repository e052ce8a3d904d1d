// sgemm against OpenBLAS, with sizes known only at run time: the demo's kernel on one thread and on
// two, auto_schedule in both precisions, and the object that examples/sgemm.sched gives over many
// shapes.
//
//     sgemm                        all of that
//     sgemm --auto [MxNxK...]      auto_schedule alone
//     sgemm SCRIPT [MxNxK...]      the object from another script, or on other shapes
//
// Each side runs in a process of its own, which is stopped while the other is timed: idle threads
// spin, and would slow each other.
#include "common/bench.h"
#include "examples/matmul.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
  long m, n, k;
} Shape;

static const Shape demo_shapes[] = {{1024, 1024, 1024}, {1000, 999, 1001}};
static const Shape object_shapes[] = {
    {64, 64, 64},       {128, 128, 128},    {256, 256, 256},  {512, 512, 512}, {1024, 1024, 1024},
    {2048, 2048, 2048}, {4096, 4096, 4096}, {67, 71, 65},     {127, 129, 131}, {333, 555, 777},
    {1000, 999, 1001},  {4096, 64, 64},     {64, 4096, 64},   {64, 64, 4096},  {4096, 4096, 64},
    {4096, 64, 4096},   {64, 4096, 4096},   {2000, 100, 300}, {100, 3001, 500}};

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

// The worker -------------------------------------------------------------------------------------

typedef void CblasSgemm(int order, int transpose_a, int transpose_b, int m, int n, int k,
                        float alpha, const float *a, int lda, const float *b, int ldb, float beta,
                        float *c, int ldc);

typedef void CblasDgemm(int order, int transpose_a, int transpose_b, int m, int n, int k,
                        double alpha, const double *a, int lda, const double *b, int ldb,
                        double beta, double *c, int ldc);

typedef struct {
  bool is_double;
  void (*ours)(int64_t m, int64_t n, int64_t k, void *a, void *b, void *c);
  void *blas;
  Shape shape;
  void *a, *b, *c;
} Product;

static void multiply(void *data) {
  enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };
  const Product *p = data;
  Shape s = p->shape;
  if (p->blas && p->is_double)
    ((CblasDgemm *)p->blas)(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, s.m, s.n, s.k, 1, p->a, s.k,
                            p->b, s.n, 0, p->c, s.n);
  else if (p->blas)
    ((CblasSgemm *)p->blas)(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, s.m, s.n, s.k, 1, p->a, s.k,
                            p->b, s.n, 0, p->c, s.n);
  else
    p->ours(s.m, s.n, s.k, p->a, p->b, p->c);
}

static double element(const Product *p, const void *matrix, long cell) {
  return p->is_double ? ((const double *)matrix)[cell] : ((const float *)matrix)[cell];
}

static void *new_matrix(const Product *p, long count, unsigned seed) {
  float *floats = bench_floats(count, seed);
  if (!p->is_double)
    return floats;
  double *doubles = (double *)bench_floats(2 * count, seed);
  for (long i = 0; i < count; i++)
    doubles[i] = floats[i];
  free(floats);
  return doubles;
}

// Some cells, and the last, against sums in double precision.
static void check_product(const Product *p) {
  Shape s = p->shape;
  for (long cell = s.m * s.n - 1; cell >= 0; cell -= s.m * s.n / 97 + 1) {
    double sum = 0;
    for (long q = 0; q < s.k; q++)
      sum += element(p, p->a, cell / s.n * s.k + q) * element(p, p->b, q * s.n + cell % s.n);
    bench_require(fabs(sum - element(p, p->c, cell)) < 1e-6 * (double)s.k + 1e-5,
                  "a product is wrong");
  }
}

static void set_shape(Product *p, Shape s) {
  free(p->a);
  free(p->b);
  free(p->c);
  p->shape = s;
  p->a = new_matrix(p, s.m * s.k, 1);
  p->b = new_matrix(p, s.k * s.n, 2);
  p->c = new_matrix(p, s.m * s.n, 3);
}

// The naive loops, scheduled with the shape as a hint.
static void schedule_automatically(Product *p, int threads) {
  char source[512], script[128];
  snprintf(source, sizeof source,
           "typedef %s T; void gemm(long m, long n, long k, const T a[restrict m][k], const T "
           "b[restrict k][n], T c[restrict m][n]) {"
           "for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) { T sum = 0;"
           "for (long p = 0; p < k; p++) sum += a[i][p] * b[p][j]; c[i][j] = sum; } }",
           p->is_double ? "double" : "float");
  snprintf(script, sizeof script, "auto_schedule(sizes=\"m=%ld n=%ld k=%ld\", threads=%d)",
           p->shape.m, p->shape.n, p->shape.k, threads);
  ft_context *ctx = ft_context_new();
  ft_kernel *kernel = ft_compile(ft_parse(ctx, source, NULL), &(ft_options){.script = script});
  bench_require(kernel, ft_error_message(ctx));
  p->ours = (__typeof__(p->ours))ft_kernel_entry(kernel);
}

static void *symbol_in(const char *library, const char *name) {
  void *handle = dlopen(library, RTLD_NOW), *symbol = handle ? dlsym(handle, name) : NULL;
  bench_require(symbol, dlerror());
  return symbol;
}

// Names itself on a line, and then answers each shape that it reads with a time.
static int work(const char *kind, int threads, bool is_double) {
  Product p = {is_double};
  bool is_automatic = !strcmp(kind, "auto");
  if (!strcmp(kind, "openblas")) {
    p.blas = symbol_in("libopenblas.so.0", is_double ? "cblas_dgemm" : "cblas_sgemm");
    puts(((char *(*)(void))symbol_in("libopenblas.so.0", "openblas_get_config"))());
  } else if (!strcmp(kind, "demo")) {
    ft_context *ctx = ft_context_new();
    ft_kernel *kernel =
        FT_OPTIMIZE(ctx, matmul, .schedule = schedule_matmul, .user = (void *)ft_target_host(ctx));
    bench_require(kernel, ft_error_message(ctx));
    p.ours = (__typeof__(p.ours))ft_kernel_entry(kernel);
    puts(kind);
  } else {
    p.ours = is_automatic ? NULL : (__typeof__(p.ours))symbol_in(kind, "sgemm");
    puts(kind);
  }
  for (Shape s; !fflush(stdout) && fread(&s, sizeof s, 1, stdin);) {
    if (memcmp(&s, &p.shape, sizeof s) != 0) {
      set_shape(&p, s);
      if (is_automatic)
        schedule_automatically(&p, threads);
    }
    double seconds = bench_sample((Job){multiply, &p}, 0.02);
    check_product(&p);
    fwrite(&seconds, sizeof seconds, 1, stdout);
  }
  return 0;
}

// The driver -------------------------------------------------------------------------------------

typedef struct {
  pid_t pid;
  FILE *to, *from;
  char name[256];
} Worker;

typedef struct {
  int threads;
  const char *core; // OpenBLAS's kernels; null leaves the choice to it
  bool is_double;
} Terms;

static Worker start_worker(const char *kind, Terms terms) {
  int down[2], up[2];
  bench_require(!pipe2(down, O_CLOEXEC) && !pipe2(up, O_CLOEXEC), "no pipe");
  Worker worker = {fork()};
  bench_require(worker.pid >= 0, "no process");
  if (!worker.pid) {
    char count[16];
    snprintf(count, sizeof count, "%d", terms.threads);
    setenv("OMP_NUM_THREADS", count, 1);
    setenv("OPENBLAS_NUM_THREADS", count, 1);
    unsetenv("OPENBLAS_L2_SIZE");
    terms.core ? setenv("OPENBLAS_CORETYPE", terms.core, 1) : unsetenv("OPENBLAS_CORETYPE");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(down[0], STDIN_FILENO);
    dup2(up[1], STDOUT_FILENO);
    execl("/proc/self/exe", "sgemm", "--worker", kind, count, terms.is_double ? "double" : "float",
          NULL);
    _exit(1);
  }
  close(down[0]);
  close(up[1]);
  worker.to = fdopen(down[1], "w");
  worker.from = fdopen(up[0], "r");
  bench_require(fgets(worker.name, sizeof worker.name, worker.from), "a worker did not start");
  kill(worker.pid, SIGSTOP);
  return worker;
}

static void end_worker(Worker *worker) {
  fclose(worker->to);
  fclose(worker->from);
  kill(worker->pid, SIGCONT);
  waitpid(worker->pid, NULL, 0);
}

static double time_worker(Worker *worker, Shape shape) {
  double seconds;
  kill(worker->pid, SIGCONT);
  fwrite(&shape, sizeof shape, 1, worker->to);
  fflush(worker->to);
  bench_require(fread(&seconds, sizeof seconds, 1, worker->from), "a worker failed");
  kill(worker->pid, SIGSTOP);
  return seconds;
}

typedef struct {
  Worker ours, peer;
  Shape shape;
} Match;

static double time_side(void *data, bool ours) {
  Match *match = data;
  return time_worker(ours ? &match->ours : &match->peer, match->shape);
}

// An OpenBLAS that is older than the CPU may choose slow kernels. Then the best that the CPU can
// run are forced.
static const char *best_core(const ft_target *host) {
  const char *forced = strstr(host->features, "avx512") ? "SkylakeX"
                       : strstr(host->features, "avx2") ? "Haswell"
                                                        : NULL;
  if (!forced)
    return NULL;
  Match match = {start_worker("openblas", (Terms){1, forced}), start_worker("openblas", (Terms){1}),
                 demo_shapes[0]};
  double gain = bench_pairs(time_side, &match, 7).speedup;
  end_worker(&match.ours);
  end_worker(&match.peer);
  return gain > 1.03 ? forced : NULL;
}

// Returns the geometric mean of the speedups. `target` is for each shape, or 0.
static double compare(const char *kind, Terms terms, const Shape *shapes, int count,
                      double target) {
  Match match = {start_worker(kind, terms), start_worker("openblas", terms)};
  printf("%d thread%s, against %s", terms.threads, terms.threads > 1 ? "s" : "", match.peer.name);
  printf("%18s %9s %9s %7s\n", "m x n x k", "GFLOP/s", "OpenBLAS", "ratio");
  double sum = 0;
  for (int i = 0; i < count; i++) {
    Shape s = match.shape = shapes[i];
    double gflop = 2e-9 * (double)s.m * (double)s.n * (double)s.k;
    Comparison c = bench_pairs(time_side, &match, gflop > 50 ? 3 : target > 0 ? 21 : 9);
    printf("%4ld x %4ld x %4ld %9.1f %9.1f %7.2f %s\n", s.m, s.n, s.k, gflop / c.ours,
           gflop / c.peer, c.speedup, target > 0 ? bench_verdict(c.speedup >= target) : "");
    fflush(stdout);
    sum += log(c.speedup);
  }
  end_worker(&match.ours);
  end_worker(&match.peer);
  return exp(sum / count);
}

static void build_library(ft_context *ctx, const char *script, char *library) {
  char source[4096], object[4096], text[16384] = "";
  snprintf(source, sizeof source, "%s/examples/sgemm.c", bench_source_dir);
  snprintf(object, sizeof object, "%s/bench/sgemm.o", bench_build_dir);
  FILE *file = fopen(script, "r");
  bench_require(file && fread(text, 1, sizeof text - 1, file) && feof(file),
                "cannot read the script");
  fclose(file);
  ft_options options = {.script = text, .script_name = script};
  bench_require(ft_emit_file(ft_parse_file(ctx, source, NULL), FT_EMIT_OBJECT, &options, object) ==
                    FT_OK,
                ft_error_message(ctx));
  char *link[] = {"cc", "-shared", "-fopenmp", object, "-o", library, NULL};
  pid_t pid;
  int status;
  bench_require(!posix_spawnp(&pid, link[0], NULL, NULL, link, environ) &&
                    waitpid(pid, &status, 0) == pid && !status,
                "cannot link the object");
}

static void compare_automatic(const char *core, const Shape *shapes, int count) {
  for (int i = 0; i < 4; i++) {
    printf("auto_schedule in %s (target 0.9), on ", i / 2 ? "double" : "float");
    compare("auto", (Terms){i % 2 + 1, core, i / 2}, shapes, count, 0.9);
  }
}

int main(int argc, char **argv) {
  if (argc == 5 && !strcmp(argv[1], "--worker"))
    return work(argv[2], (int)strtol(argv[3], NULL, 10), !strcmp(argv[4], "double"));
  Shape given[64];
  int count = 0;
  for (; count + 2 < argc && count < COUNT_OF(given); count++) {
    Shape *s = &given[count];
    bench_require(sscanf(argv[count + 2], "%ldx%ldx%ld", &s->m, &s->n, &s->k) == 3 && s->m > 0 &&
                      s->n > 0 && s->k > 0,
                  "usage: sgemm [SCRIPT | --auto] [MxNxK...]");
  }
  ft_context *ctx = ft_context_new();
  const char *core = best_core(ft_target_host(ctx));
  for (int threads = 1; argc == 1 && threads <= 2; threads++) {
    printf("The demo's kernel (target 0.9), on ");
    compare("demo", (Terms){threads, core}, demo_shapes, COUNT_OF(demo_shapes), 0.9);
  }
  bool only_automatic = argc > 1 && !strcmp(argv[1], "--auto");
  if (argc == 1 || only_automatic)
    compare_automatic(core, count ? given : demo_shapes, count ? count : COUNT_OF(demo_shapes));
  if (only_automatic)
    return 0;

  char script[4096], library[4096];
  snprintf(script, sizeof script, "%s/examples/sgemm.sched", bench_source_dir);
  snprintf(library, sizeof library, "%s/bench/sgemm.so", bench_build_dir);
  build_library(ctx, argc > 1 ? argv[1] : script, library);
  printf("The script's object, on ");
  double mean = count
                    ? compare(library, (Terms){1, core}, given, count, 0)
                    : compare(library, (Terms){1, core}, object_shapes, COUNT_OF(object_shapes), 0);
  printf("geometric mean %.2f (target 0.95) %s\n", mean, bench_verdict(mean >= 0.95));
  ft_context_free(ctx);
  return 0;
}
