// Lesson: tiling a stencil in time.
//
// Each sweep of a stencil reads the whole grid, so a large one comes from memory every time. A tile
// that takes a few rows through many sweeps loads them once. The program shows why plain tiling is
// refused, mends that by a skew, checks the results and prints the times. `time_tiled_stencil -v`
// prints the loops too.
#include <ft/ft.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

FT_KERNEL(heat,
  void heat(long sweeps, long n, float u[2][n][n]) {
    Lt: for (long t = 0; t < sweeps; t++)
      Li: for (long i = 1; i < n - 1; i++)
        Lj: for (long j = 1; j < n - 1; j++)
          u[(t + 1) % 2][i][j] = 0.25F * (u[t % 2][i - 1][j] + u[t % 2][i + 1][j] +
                                          u[t % 2][i][j - 1] + u[t % 2][i][j + 1]);
  });

static const char sweep_by_sweep[] = "vectorize(Lj)\n";

// Row i needs row i + 1 of the sweep before, which an upright tile would not have computed yet.
static const char upright_tiles[] = "tile(Lt, Li, 16, 8)\n";

// Delay each sweep by one row more than the last. Every dependence then points forwards in both
// loops, so they can be tiled, and the tiles lean backwards over the grid.
static const char leaning_tiles[] = "rows = skew(Lt, Li, 1)\n"
                                    "tile(Lt, rows, 16, 8)\n"
                                    "vectorize(Lj)\n";

enum { SWEEPS = 32, N = 2001 };

static float start[2][N][N], expected[2][N][N], actual[2][N][N];

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool run_schedule(ft_context *ctx, const char *title, const char *script, bool verbose) {
  ft_kernel *kernel = FT_OPTIMIZE(ctx, heat, .script = script, .fp = FT_FP_STRICT);
  if (!kernel) {
    printf("%s:\n%s\n\n", title, ft_error_message(ctx));
    return false;
  }
  memcpy(actual, start, sizeof actual);
  double before = now();
  FT_ENTRY(kernel, heat)(SWEEPS, N, actual);
  double seconds = now() - before;
  bool agree = ft_compare(FT_F32, expected, actual, (size_t)2 * N * N,
                          &(ft_compare_options){.fp = FT_FP_STRICT}, NULL);
  printf("%-16s %6.1f ms%s\n", title, 1e3 * seconds, agree ? "" : ", WRONG");
  if (verbose)
    puts(ft_program_text(ft_kernel_program(kernel)));
  ft_kernel_free(kernel);
  return agree;
}

int main(int argc, char **argv) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++)
      start[0][i][j] = start[1][i][j] = (float)rand() / (float)RAND_MAX;
  memcpy(expected, start, sizeof expected);
  heat(SWEEPS, N, expected);

  ft_context *ctx = ft_context_new();
  bool verbose = argc > 1 && !strcmp(argv[1], "-v");
  bool is_refused = !run_schedule(ctx, "upright tiles", upright_tiles, verbose) &&
                    ft_error_status(ctx) == FT_ILLEGAL;
  bool agree = run_schedule(ctx, "sweep by sweep", sweep_by_sweep, verbose) &&
               run_schedule(ctx, "leaning tiles", leaning_tiles, verbose);
  ft_context_free(ctx);
  return !(is_refused && agree);
}
