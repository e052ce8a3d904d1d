// Lesson: fusing the two passes of a blur.
//
// Where a temporary is computed, and how much of it is kept, trades memory traffic against repeated
// work. The program compiles each choice, checks it against the plain C function, and prints its
// time. `fused_blur -v` prints each one's loops too.
#include <ft/ft.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

FT_KERNEL(blur,
  void blur(long h, long w, const float in[h + 2][w + 2], float out[h][w]) {
    float rows[h + 2][w];
    for (long y = 0; y < h + 2; y++)
      Across: for (long x = 0; x < w; x++)
        rows[y][x] = in[y][x] + in[y][x + 1] + in[y][x + 2];
    Ly: for (long y = 0; y < h; y++)
      Lx: for (long x = 0; x < w; x++)
        out[y][x] = (rows[y][x] + rows[y + 1][x] + rows[y + 2][x]) * (1.0F / 9);
  });

static const struct {
  const char *title, *script;
} choices[] = {
    // The whole temporary is written to memory before any of it is read.
    {"two passes", "vectorize(Across)\n"
                   "vectorize(Lx)\n"},

    // At the other extreme there is no temporary, and each of its values is computed three times.
    {"inlined", "inline(rows)\n"
                "vectorize(Lx)\n"},

    // In between: each tile first computes the 34 x 256 values that it needs, which stay in the
    // cache. Only the two rows that tiles share are computed twice.
    {"tiles", "yo, xo, yi, xi = tile(Ly, Lx, 32, 256)\n"
              "compute_at(rows, xo)\n"
              "vectorize(Across)\n"
              "vectorize(xi)\n"},

    // If the storage outlives the loop that computes into it, each trip computes only the row that
    // is new. Then just three rows are in use at a time, and they fit in a ring.
    {"a sliding window", "compute_at(rows, Ly, store_at=<-|)\n"
                         "fold_storage(rows, 0)\n"
                         "vectorize(Across)\n"
                         "vectorize(Lx)\n"},

    // A sliding loop is serial: parallelize(Ly) would be refused. So slide within strips, each with
    // a ring of its own, and give the strips to threads.
    {"windows on threads", "yo, yi = split(Ly, 64)\n"
                           "compute_at(rows, yi, store_at=yo)\n"
                           "fold_storage(rows, 0)\n"
                           "vectorize(Across)\n"
                           "vectorize(Lx)\n"
                           "parallelize(yo)\n"},
};

// The C function keeps its temporary on the stack, which limits the size.
enum { H = 701, W = 1503, CHOICES = sizeof choices / sizeof *choices };

static float in[H + 2][W + 2], expected[H][W], actual[H][W];

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool run_choice(ft_context *ctx, const char *title, const char *script, bool verbose) {
  // None of these steps changes an operation, so the results can be held to the last bit.
  ft_kernel *kernel = FT_OPTIMIZE(ctx, blur, .script = script, .fp = FT_FP_STRICT);
  if (!kernel) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    return false;
  }
  memset(actual, 0, sizeof actual);
  double best = 1e9;
  for (int run = 0; run < 10; run++) {
    double start = now();
    FT_ENTRY(kernel, blur)(H, W, (void *)in, actual);
    double seconds = now() - start;
    best = seconds < best ? seconds : best;
  }
  bool agree = ft_compare(FT_F32, expected, actual, (size_t)H * W,
                          &(ft_compare_options){.fp = FT_FP_STRICT}, NULL);
  printf("%-20s %6.2f ms%s\n", title, 1e3 * best, agree ? "" : ", WRONG");
  if (verbose)
    puts(ft_program_text(ft_kernel_program(kernel)));
  ft_kernel_free(kernel);
  return agree;
}

int main(int argc, char **argv) {
  for (int y = 0; y < H + 2; y++)
    for (int x = 0; x < W + 2; x++)
      in[y][x] = (float)rand() / (float)RAND_MAX;
  blur(H, W, (void *)in, expected);

  ft_context *ctx = ft_context_new();
  bool agree = true;
  for (int i = 0; agree && i < CHOICES; i++)
    agree =
        run_choice(ctx, choices[i].title, choices[i].script, argc > 1 && !strcmp(argv[1], "-v"));
  ft_context_free(ctx);
  return !agree;
}
