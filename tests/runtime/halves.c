// 16-bit floats by each way into the library. tests/lower/halves.c has their conversions.
#include "harness/paths.h"

#include <criterion/criterion.h>
#include <ft/ft.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

FT_KERNEL(mix,
  float mix(int n, const __bf16 w[n], const _Float16 x[n], __bf16 y[n], _Float16 z[n]) {
    float last = 0;
    L: for (int i = 0; i < n; i++) {
      y[i] = ft_to_bf16(ft_from_bf16(w[i]) * (float)x[i]);
      z[i] = (_Float16)(ft_from_bf16(w[i]) / 3);
    }
    if (n > 0)
      last = ft_from_bf16(y[n - 1]);
    return last;
  });

Test(halves, a_macro_computes_what_the_compiler_does) {
  enum { N = 101 };
  __bf16 w[N], y[2][N];
  _Float16 x[N], z[2][N];
  for (int i = 0; i < N; i++) {
    w[i] = ft_to_bf16(0.37F * (float)(i - 50));
    x[i] = (_Float16)(1.0F / (float)(i + 1));
  }
  ft_context *ctx = ft_context_new();
  ft_kernel *k = FT_OPTIMIZE(ctx, mix, .script = "vectorize(L)", .fp = FT_FP_STRICT);
  cr_assert(k, "%s", ft_error_message(ctx));
  cr_expect_eq(FT_ENTRY(k, mix)(N, w, x, y[0], z[0]), mix(N, w, x, y[1], z[1]));
  cr_expect_arr_eq(y[0], y[1], sizeof y[0]);
  cr_expect_arr_eq(z[0], z[1], sizeof z[0]);
  ft_context_free(ctx);
}

// Each type with the bits of 1, 2 and 3, and of the sum of their squares.
static const struct {
  ft_type type;
  uint8_t dlpack_code;
  uint16_t counting[3], fourteen;
} formats[] = {{FT_F16, kDLFloat, {0x3c00, 0x4000, 0x4200}, 0x4b00},
               {FT_BF16, kDLBfloat, {0x3f80, 0x4000, 0x4040}, 0x4160}};

static ft_program *sum_of_squares(ft_context *ctx, ft_type type) {
  ft_builder *b = ft_builder_new(ctx, "squares");
  const ft_var *x = ft_build_array(b, "x", type, FT_EXPRS(ft_build_int(b, 3)), FT_ARRAY_CONST);
  const ft_var *y = ft_build_array(b, "y", type, FT_EXPRS(ft_build_int(b, 1)), 0);
  ft_ops_assign(b, ft_ops_matmul(b, x, x, NULL), y);
  return ft_builder_finish(b);
}

Test(halves, builder_operators_and_gradients) {
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < 2; i++) {
    ft_program *program = sum_of_squares(ctx, formats[i].type);
    cr_assert(program, "%s", ft_error_message(ctx));
    uint16_t interpreted = 0, compiled = 0;
    ft_value args[8] = {{.p = (void *)formats[i].counting}, {.p = &interpreted}};
    ft_interpret(program, args, NULL);
    args[1].p = &compiled;
    ft_kernel_call(ft_compile(program, NULL), args, NULL);
    cr_expect(interpreted == formats[i].fourteen && compiled == formats[i].fourteen);

    ft_gradient *g = ft_grad(program, &(ft_grad_options){.tape = FT_TAPE_NOTHING});
    cr_assert(g, "%s", ft_error_message(ctx));
    float d_x[3] = {0}, d_y = 0.5F;
    args[ft_gradient_param(g, "x")].p = d_x;
    args[ft_gradient_param(g, "y")].p = &d_y;
    ft_kernel_call(ft_compile(ft_gradient_backward(g), NULL), args, NULL);
    cr_expect(d_x[0] == 1 && d_x[1] == 2 && d_x[2] == 3);
  }
  ft_context_free(ctx);
}

Test(halves, tensors_keep_their_types_in_files) {
  ft_context *ctx = ft_context_new();
  char path[4096];
  snprintf(path, sizeof path, "%s/halves-%d.npy", build_dir, (int)getpid());
  for (int i = 0; i < 2; i++) {
    DLTensor given = ft_tensor_view(formats[i].type, formats[i].counting, 1, (int64_t[]){3});
    cr_expect(given.dtype.code == formats[i].dlpack_code && given.dtype.bits == 16);
    cr_assert_eq(ft_npy_write(ctx, path, &given), FT_OK, "%s", ft_error_message(ctx));
    DLManagedTensor *read = ft_npy_read(ctx, path);
    cr_assert(read, "%s", ft_error_message(ctx));
    cr_expect_eq(ft_type_from_dlpack(read->dl_tensor.dtype), formats[i].type);
    cr_expect_arr_eq(read->dl_tensor.data, formats[i].counting, sizeof formats[i].counting);
    ft_tensor_free(read);
  }
  unlink(path);
  ft_context_free(ctx);
}
