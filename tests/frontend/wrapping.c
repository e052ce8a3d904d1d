// Subscripts in `unsigned` arithmetic, which are taken not to wrap once the entry has seen to it.
#include "harness/check.h"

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
