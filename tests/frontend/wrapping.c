// Subscripts in `unsigned` arithmetic, which are taken not to wrap once the entry has seen to it;
// and hashes, which are meant to.
#include "against_c.h"
#include "driven.h"

#include <string.h>

#define IMAGE                                                                                      \
  SOURCE(void f(unsigned h, unsigned w, const int x[h * w], int y[h * w]) {                        \
    Ly: for (unsigned r = 1; r + 1 < h; r++)                                                       \
      Lx: for (unsigned c = 0; c < w; c++) y[r * w + c] = x[(r - 1) * w + c] + x[(r + 1) * w + c]; \
  })

Test(wrapping, flat_subscripts_are_affine) {
  CHECK(IMAGE, "reorder(Lx, Ly)\nparallelize(Lx)");
  CHECK(SOURCE(void f(uint32_t n, const int a[n * n], const int b[n * n], int c[n * n]) {
          for (uint32_t i = 0; i < n; i++)
            for (uint32_t j = 0; j < n; j++)
              for (uint32_t k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }), "reorder(@k, @j)\nvectorize(@j)\nparallelize(@i)");
}

// With a stride of 2^31, rows 0 and 2 are the same.
Test(wrapping, a_subscript_that_does_wrap_takes_the_fallback) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, SOURCE(void f(unsigned h, unsigned w, unsigned pitch, int *y) {
    for (unsigned r = 0; r < h; r += 2)
      for (unsigned c = 0; c < w; c++) y[r * pitch + c] = y[r * pitch + c] * 2 + 1;
  }), NULL);
  for (int specialized = 0; specialized < 2; specialized++) {
    ft_kernel *k = ft_compile(program, &(ft_options){.script = "vectorize(@c)\nparallelize(@r)",
                                                     .specialize = specialized ? "pitch" : NULL});
    cr_assert(k, "%s", ft_error_message(ctx));
    for (int wraps = 0; wraps < 2; wraps++) {
      int y[6] = {0};
      ft_value args[] = {{.u = 3}, {.u = 2}, {.u = wraps ? 1U << 31 : 2}, {.p = y}};
      ft_outcome outcome;
      cr_assert_eq(ft_kernel_call(k, args, &outcome), FT_OK);
      cr_expect_eq(outcome.used_fallback, wraps);
      cr_expect_arr_eq(y, (wraps ? (int[]){3, 3, 0, 0, 0, 0} : (int[]){1, 1, 0, 0, 1, 1}),
                       sizeof y);
      memset(y, 0, sizeof y);
      cr_assert_eq(ft_interpret(program, args, NULL), FT_OK, "%s", ft_error_message(ctx));
      cr_expect_eq(y[0], wraps ? 3 : 1);
    }
  }
  ft_context_free(ctx);
}

static Sample hashes[] = {
    {SOURCE(uint64_t weyl(int n, int y[8], float f[n]) {
       uint64_t state = 0;
       for (int i = 0; i < n; i++) {
         state += 0x61c8864680b583eb; y[state % 7] += i; f[i] = state >> 11;
         if (state > 0x8000000000000000) y[7]++;
       }
       return state / 3;
     }), .loops = "F"},
    {SOURCE(uint64_t given_step(int n, const int x[1], int y[7]) {
       uint64_t state = 0, step = (uint64_t)(x[0] | 1) * 0x61c8864680b583eb;
       for (int i = 0; i < n; i++) { state += step; y[state % 7] += state > step; }
       return state / 3;
     })},
    {SOURCE(void signed_hash(int n, int y[16], int z[n]) {
       for (int i = 0; i < n; i++) {
         long h = (long)((uint64_t)i * 6364136223846793005);
         z[i] = h < 0; y[8 + h % 7]++; y[8 + (h >> 60)]++; y[(uint64_t)h % 8]++;
       }
     })},
    {SOURCE(void cubes(int n, int y[8]) {
       for (int i = 0; i < n; i++) {
         size_t v = (size_t)i * 100000 + 3000000;
         y[v * v * v % 7]++; y[7] += v * v * v > 1UL << 62;
       }
     })},
};

Test(wrapping, arithmetic_in_64_bits_may_pass_the_sign_bit) {
  CHECK_SAMPLES(hashes);
}

static const Driven overflow_tests[] = {
    {"passes",
     "void passes(long x, unsigned long u, int *y) { y[0] = (long)((unsigned long)x + 1) > x; "
     "y[1] = (long)(u + 1) > (long)u; y[2] = x > 0 && (unsigned long)x + 1 > 7; long z = "
     "(unsigned long)x - 1; y[3] = z < x; for (int i = 0; i < 3; i++) y[4 + i] = (long)((unsigned "
     "long)x + i) >= x; }",
     "long v[] = {0, -1, 9, INT64_MAX - 1, INT64_MAX, INT64_MIN}; for (int i = 0; i < 36; i++) { "
     "int y[7]; k(v[i / 6], v[i % 6], y); SHOW(y); }"},
};

Test(wrapping, a_test_for_overflow_finds_it) {
  CHECK_DRIVEN(overflow_tests);
}
