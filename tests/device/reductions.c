// Reductions by shuffles, through shared memory, and by atomics.
#include "harness/check.h"
#include "support/list.h"
#include "support/text.h"

#include <math.h>

#define GPU .gpu = "sm_80"
#define OVER_GRID(threads)                                                                         \
  "B, T = split(L, " #threads ")\nparallelize(B, scope=block.x)\nparallelize(T, scope=thread.x)\n"
// The threads take the loop's trips in turn.
#define IN_TURN(loop, threads)                                                                     \
  #loop "o, " #loop "t = split(" #loop ", " #threads ")\nreorder(" #loop "t, " #loop "o)\n"        \
        "parallelize(" #loop "t, scope=thread.x)\n"

static const char sum[] = SOURCE(float f(int n, const float x[n]) {
  float s = 0;
  L: for (int i = 0; i < n; i++) s += x[i];
  return s;
});

static const char gemv[] = SOURCE(void f(int m, int n, const float a[m][n], const float x[n], float y[m]) {
  Li: for (int i = 0; i < m; i++) {
    float s = 0;
    Lj: for (int j = 0; j < n; j++) s += a[i][j] * x[j];
    y[i] = s;
  }
});

Test(reductions, combine_in_blocks_of_any_size) {
  CHECK(sum, OVER_GRID(32), GPU, .ptx = "shfl.sync", .lacks = "bar.sync");
  CHECK(sum, OVER_GRID(96), GPU, .sizes = "n=200", .ptx = "bar.sync");
  CHECK(sum, OVER_GRID(7), GPU, .lacks = "shfl");
  CHECK(sum, "B, T = split(L, 32)\nparallelize(T, scope=thread.x, reduction=atomic)", GPU,
        .ptx = ".global.add.f32", .lacks = "shfl");
}

// The card's own atomic sum would lose all but the last two of these, and the emulator's does too.
Test(reductions, atomic_sums_keep_subnormal_numbers) {
  static const struct {
    float start, terms[2];
  } cases[] = {{0, {0x1p-140F, 0x1p-149F}},        {0x1p-140F, {0, -0.0F}},
               {0x1.8p-126F, {-0x1p-126F, 0}},     {0x1p-127F, {0x1p-120F, 0x1p-110F}},
               {0x1p-127F, {0x1p-100F, 0x1p-99F}}, {-0.0F, {0, 0}}};
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(const float x[2], float y[1]) {
    L: for (int i = 0; i < 2; i++) y[0] += x[i];
  }), NULL);
  ft_kernel *kernel = ft_compile(
      program, &(ft_options){.script = "parallelize(L, block.x)", .device = FT_DEVICE_EMULATOR});
  cr_assert_not_null(kernel, "%s", ft_error_message(ctx));
  for (int i = 0; i < COUNT_OF(cases); i++) {
    float y = cases[i].start, expected = y + cases[i].terms[0] + cases[i].terms[1];
    ((void (*)(const float *, float *))ft_kernel_entry(kernel))(cases[i].terms, &y);
    cr_expect(y == expected && !signbit(y), "case %d gives %a, not %a", i, y, expected);
  }
  ft_context_free(ctx);
}

Test(reductions, take_every_type_and_operator) {
  CHECK("#include <math.h>\n" SOURCE(void f(int n, const double x[n], const short k[n], double most[1], long product[1], unsigned char bits[1], short least[1], float top[1]) {
    L: for (int i = 0; i < n; i++) {
      if (x[i] > most[0]) most[0] = x[i];
      product[0] *= k[i] == 1 ? -1 : 1;
      bits[0] ^= k[i];
      least[0] = k[i] < least[0] ? k[i] : least[0];
      top[0] = fmaxf(top[0], (float)x[i]);
    }
  }), OVER_GRID(32), GPU);
}

Test(reductions, rows_go_to_warps_or_parts_of_them) {
  static const char rows[] = "B, R = split(Li, 4)\nparallelize(B, scope=block.x)\n";
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  CHECK(gemv, format(a, "%sparallelize(R, scope=thread.y)\n" IN_TURN(Lj, 32), rows), GPU,
        .lacks = "bar.sync");
  CHECK(gemv, format(a, "%sparallelize(R, scope=thread.y)\n" IN_TURN(Lj, 8), rows), GPU,
        .lacks = "bar.sync");
  CHECK(gemv, format(a, "%sparallelize(R, scope=thread.y)\n" IN_TURN(Lj, 24), rows), GPU);
  CHECK(gemv, format(a, "%s" IN_TURN(Lj, 64), rows), GPU, .sizes = "m=5 n=130");
  CHECK(gemv,
        format(
            a,
            "%sparallelize(R, scope=thread.x)\nO, T = split(Lj, 8)\nparallelize(T, scope=thread.y)",
            rows),
        GPU);
  ft_context_free(ctx);
}

Test(reductions, every_thread_gets_the_result) {
  CHECK("#include <math.h>\n" SOURCE(void f(int m, int n, const float x[m][n], float y[m][n]) {
    Li: for (int i = 0; i < m; i++) {
      float most = x[i][0], total = 0;
      L1: for (int j = 0; j < n; j++) most = fmaxf(most, x[i][j]);
      L2: for (int j = 0; j < n; j++) total += y[i][j] = expf(x[i][j] - most);
      L3: for (int j = 0; j < n; j++) y[i][j] /= total;
    }
  }), "parallelize(Li, scope=block.x)\n" IN_TURN(L1, 64) IN_TURN(L2, 64) IN_TURN(L3, 64), GPU, .sizes = "m=2 n=150");
}

Test(reductions, a_histogram_may_gather_in_shared_memory) {
  static const char histogram[] = SOURCE(void f(int n, const unsigned char x[n], int counts[256]) {
    L: for (int i = 0; i < n; i++) counts[x[i]]++;
  });
  CHECK(histogram, OVER_GRID(32), GPU, .ptx = ".global.add.u32");
  CHECK(histogram, OVER_GRID(32) "cache_reduction(T, counts, memory=shared)", GPU,
        .ptx = ".shared.add.u32");
}
