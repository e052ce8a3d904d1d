// The other ways to get sgemm's code: from the disk cache, against compiling it; and as emitted C,
// against the emitted object.
#include "common/bench.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef void Sgemm(long m, long n, long k, const float *a, const float *b, float *c);

typedef struct {
  ft_program *program;
  ft_options options;
  char folder[32];
} Setup;

static const char *example(const char *name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/examples/%s", bench_source_dir, name);
  return path;
}

static const char *read_script(void) {
  static char text[1 << 14];
  FILE *file = fopen(example("sgemm.sched"), "r");
  bench_require(file && fread(text, 1, sizeof text - 1, file), "cannot read sgemm.sched");
  fclose(file);
  return text;
}

static double time_compile(void *data, bool cached) {
  Setup *setup = data;
  ft_options options = setup->options;
  options.cache_folder = cached ? setup->folder : NULL;
  double start = bench_now();
  ft_kernel *k = ft_compile(setup->program, &options);
  double seconds = bench_now() - start;
  bench_require(k, ft_error_message(ft_program_context(setup->program)));
  ft_kernel_free(k);
  return seconds;
}

static void compare_cache(Setup *setup) {
  time_compile(setup, true);
  Comparison c = bench_pairs(time_compile, setup, 9);
  printf("disk cache: %.1f ms for a hit, %.1f ms to compile: %.0fx, %s\n", 1e3 * c.ours,
         1e3 * c.peer, c.speedup, bench_verdict(c.speedup >= 5));
}

static Sgemm *build(Setup *setup, ft_format format, const char *compiler) {
  static int count;
  char path[64], command[512];
  snprintf(path, sizeof path, "%s/k.%s", setup->folder, format == FT_EMIT_C ? "c" : "o");
  bench_require(ft_emit_file(setup->program, format, &setup->options, path) == FT_OK,
                ft_error_message(ft_program_context(setup->program)));
  snprintf(command, sizeof command, "%s -fPIC -shared %s -lm -o %s/%d.so", compiler, path,
           setup->folder, ++count);
  snprintf(path, sizeof path, "%s/%d.so", setup->folder, count);
  void *library = system(command) == 0 ? dlopen(path, RTLD_NOW) : NULL;
  bench_require(library, command);
  return (Sgemm *)dlsym(library, "sgemm");
}

typedef struct {
  Sgemm *sgemm;
  const long *size;
  float *a, *b, *c;
} Product;

static void multiply(void *data) {
  Product *p = data;
  p->sgemm(p->size[0], p->size[1], p->size[2], p->a, p->b, p->c);
}

static void compare_c(Setup *setup, Sgemm *object, const char *compiler) {
  static const long sizes[][3] = {{1024, 1024, 1024}, {1000, 999, 1001}, {100, 100, 100}};
  Sgemm *from_c = build(setup, FT_EMIT_C, compiler);
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const long *size = sizes[i];
    size_t cells = size[0] * size[1];
    float *a = bench_floats(size[0] * size[2], 1), *b = bench_floats(size[2] * size[1], 2);
    Product ours = {from_c, size, a, b, bench_floats(cells, 3)};
    Product peer = {object, size, a, b, bench_floats(cells, 4)};
    Comparison c = bench_compare((Job){multiply, &ours}, (Job){multiply, &peer}, 15, 0.02);
    bench_require(ft_compare(FT_F32, peer.c, ours.c, cells, NULL, NULL), "the results differ");
    printf("C by %-31s %4ldx%4ldx%4ld: %5.1f GFLOP/s, %.2fx the object, %s\n", compiler, size[0],
           size[1], size[2], 2e-9 * (double)(cells * size[2]) / c.ours, c.speedup,
           bench_verdict(c.speedup >= 0.9));
    free(a), free(b), free(ours.c), free(peer.c);
  }
}

int main(void) {
  void (*set_threads)(int) =
      (void (*)(int))dlsym(dlopen("libgomp.so.1", RTLD_NOW), "omp_set_num_threads");
  bench_require(set_threads, "OpenMP is not loaded");
  set_threads(1);
  ft_context *ctx = ft_context_new();
  Setup setup = {ft_parse_file(ctx, example("sgemm.c"), NULL), {0}, "/tmp/finetile-XXXXXX"};
  setup.options.script = read_script();
  bench_require(setup.program, ft_error_message(ctx));
  bench_require(mkdtemp(setup.folder), "cannot make a temporary folder");
  compare_cache(&setup);
  Sgemm *object = build(&setup, FT_EMIT_OBJECT, "gcc -fopenmp");
  compare_c(&setup, object, "gcc -O2 -fopenmp");
  compare_c(&setup, object, "gcc -O3 -march=native -fopenmp");
  compare_c(&setup, object, "clang-19 -O2");
  char command[64];
  snprintf(command, sizeof command, "rm -r %s", setup.folder);
  ft_context_free(ctx);
  return system(command) != 0;
}
