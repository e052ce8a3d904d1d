// Lesson: tiling a matrix product.
//
// Each stage takes a few more steps. The program compiles them all, checks each against the
// plain C function, and prints its speed. `tiled_matmul -v` prints each stage's loops too.
#include <ft/ft.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

FT_KERNEL(product,
  void product(long n, const float a[n][n], const float b[n][n], float c[n][n]) {
    Li: for (long i = 0; i < n; i++)
      Lj: for (long j = 0; j < n; j++)
        Lk: for (long k = 0; k < n; k++)
          c[i][j] += a[i][k] * b[k][j];
  });

typedef struct {
  const char *title, *steps;
  bool starts_afresh;
} Stage;

static const Stage stages[] = {
    // The innermost loop walks down a column of b, and each sum waits for the one before.
    {"as written", ""},

    // With j innermost, b and c are read along their rows, and the trips are independent. The last
    // vector of a row runs under a mask, so n can be anything.
    {"vectors along a row", "reorder(Lk, Lj)\n"
                            "vectorize(Lj)\n"},

    // That loads and stores c for every multiplication. So cut out a tile of 4 x 32 cells, and run
    // the whole sum for one tile before the next. A vector of b now serves four rows.
    {"tiles",
     "io, ii = split(Li, 4)\n"
     "jo, ji = split(Lj, 32)\n"
     "reorder(jo, io, Lk, ii, ji)\n"
     "vectorize(ji)\n",
     .starts_afresh = true},

    // A cache of c around the sum is a local with constant extents. Once its loops are unrolled,
    // all its subscripts are constants, and it lives in registers.
    {"the tile in registers", "cache(Lk, c)\n"
                              "unroll(ii)\n"
                              "unroll(ji)\n"},

    // All the tiles of a column read the same strip of b, whose rows lie far apart. A cache around
    // the loop over those tiles packs the strip. Full tiles get code of their own, without tests.
    {"a packed strip of b", "cache(io, b)\n"},

    // Strips share no cell of c, which the step proves. Each thread packs its own. For matrices
    // that outgrow the caches, matmul.h goes on to cut the sum into blocks as well.
    {"threads", "parallelize(jo)\n"},
};

enum { N = 500, STAGES = sizeof stages / sizeof *stages };

static float a[N][N], b[N][N], expected[N][N], actual[N][N];

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool run_stage(ft_context *ctx, const char *title, const char *script, bool verbose) {
  ft_kernel *kernel = FT_OPTIMIZE(ctx, product, .script = script);
  if (!kernel) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    return false;
  }
  double best = 1e9;
  for (int run = 0; run < 3; run++) {
    memset(actual, 0, sizeof actual);
    double start = now();
    FT_ENTRY(kernel, product)(N, (void *)a, (void *)b, actual);
    double seconds = now() - start;
    best = seconds < best ? seconds : best;
  }
  bool agree =
      ft_compare(FT_F32, expected, actual, (size_t)N * N, &(ft_compare_options){.length = N}, NULL);
  printf("%-24s %7.1f GFLOP/s%s\n", title, 2e-9 * N * N * N / best, agree ? "" : ", WRONG");
  if (verbose)
    puts(ft_program_text(ft_kernel_program(kernel)));
  ft_kernel_free(kernel);
  return agree;
}

int main(int argc, char **argv) {
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < N; j++) {
      a[i][j] = (float)rand() / (float)RAND_MAX;
      b[i][j] = (float)rand() / (float)RAND_MAX;
    }
  }
  product(N, (void *)a, (void *)b, expected);

  ft_context *ctx = ft_context_new();
  char script[1024] = "";
  bool agree = true;
  for (int i = 0; agree && i < STAGES; i++) {
    size_t kept = stages[i].starts_afresh ? 0 : strlen(script);
    snprintf(script + kept, sizeof script - kept, "%s", stages[i].steps);
    agree = run_stage(ctx, stages[i].title, script, argc > 1 && !strcmp(argv[1], "-v"));
  }
  ft_context_free(ctx);
  return !agree;
}
