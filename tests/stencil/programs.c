// Stencils against the same computations in plain C.
#include "harness/check.h"

#include <math.h>
#include <string.h>

enum { CELLS = 1 << 14, ARRAYS = 4 };

static ft_context *ctx;
static ft_stencil *st;

static void set_up(void) {
  ctx = ft_context_new();
  st = ft_stencil_new(ctx, "subject");
}

static void tear_down(void) {
  ft_context_free(ctx);
}

TestSuite(programs, .init = set_up, .fini = tear_down);

typedef void Plain(int ni, int nj, int nk, void *a, void *b, void *c, void *d);

static void fill(float arrays[ARRAYS][CELLS]) {
  unsigned state = 1;
  for (int n = 0; n < ARRAYS * CELLS; n++) {
    state = state * 1664525 + 1013904223;
    arrays[n / CELLS][n % CELLS] = (float)(state >> 8) * 0x1p-23f - 1;
  }
}

// Interprets the program and runs it after each script, at every size that it accepts.
static ft_program *expect_same(Plain *plain, int least_i, int least_k, const char *script) {
  static const int sizes[][3] = {{0, 0, 0}, {1, 1, 1},  {2, 1, 2},
                                 {0, 3, 3}, {17, 5, 2}, {33, 7, 5}};
  static float expected[ARRAYS][CELLS], actual[ARRAYS][CELLS];
  ft_program *program = ft_stencil_finish(st);
  ft_kernel *kernel = ft_compile(program, &(ft_options){.script = script, .fp = FT_FP_STRICT});
  cr_assert(kernel, "%s", ft_error_message(ctx));
  for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n++) {
    const int *size = sizes[n];
    bool fits = size[0] >= least_i && size[2] >= least_k;
    ft_value args[] = {{.i = size[0]},   {.i = size[1]},   {.i = size[2]},  {.p = actual[0]},
                       {.p = actual[1]}, {.p = actual[2]}, {.p = actual[3]}};
    fill(expected);
    if (fits)
      plain(size[0], size[1], size[2], expected[0], expected[1], expected[2], expected[3]);
    for (int compiled = 0; compiled < 2; compiled++) {
      fill(actual);
      ft_outcome outcome = {0};
      ft_status status =
          compiled ? ft_kernel_call(kernel, args, &outcome) : ft_interpret(program, args, NULL);
      cr_assert_eq(status, fits ? FT_OK : FT_ASSERTION, "size %zu: %s", n, ft_error_message(ctx));
      cr_assert(!outcome.used_fallback);
      cr_assert(ft_compare(FT_F32, expected, actual, ARRAYS * CELLS,
                           &(ft_compare_options){FT_FP_STRICT}, NULL),
                "size %zu:\n%s", n, ft_program_text(program));
    }
  }
  return ft_kernel_program(kernel);
}

#define EACH_POINT(k0, k1)                                                                         \
  for (int k = k0; k < k1; k++)                                                                    \
    for (int j = 0; j < nj; j++)                                                                   \
      for (int i = 0; i < ni; i++)

static float laplacian(int width, const float *at) {
  return 4 * at[0] - (at[1] + at[-1] + at[width] + at[-width]);
}

static float limited_flux(int width, const float *at, int step) {
  float flux = laplacian(width, at + step) - laplacian(width, at);
  return flux * (at[step] - at[0]) > 0 ? 0 : flux;
}

static void diffuse(int ni, int nj, int nk, void *a, void *b, void *c, void *d) {
  (void)d;
  int w = ni + 4;
  float(*in)[nj + 4][w] = a, (*coeff)[nj][ni] = b, (*out)[nj][ni] = c;
  EACH_POINT(0, nk) {
    const float *at = &in[k][j + 2][i + 2];
    out[k][j][i] = *at - coeff[k][j][i] * (limited_flux(w, at, 1) - limited_flux(w, at - 1, 1) +
                                           limited_flux(w, at, w) - limited_flux(w, at - w, w));
  }
}

static void write_diffusion(void) {
  ft_stencil_fields(st, "in", FT_F32, &(ft_field_options){.i = {2, 2}, .j = {2, 2}});
  ft_stencil_fields(st, "coeff, out", FT_F32, NULL);
  ft_stencil_temporaries(st, " lap,flux ,\tflx,\r\nfly", FT_F32);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END) {
      FT_ASSIGN(st, lap, 4 * in - (in(1, 0, 0) + in(-1, 0, 0) + in(0, 1, 0) + in(0, -1, 0)));
      FT_ASSIGN(st, flux, lap(1, 0, 0) - lap);
      FT_ASSIGN(st, flx, flux * (in(1, 0, 0) - in) > 0 ? 0 : flux);
      FT_ASSIGN(st, flux, lap(0, 1, 0) - lap);
      FT_MASK (st, flux * (in(0, 1, 0) - in) > 0)
        FT_ASSIGN(st, fly, 0);
      FT_OTHERWISE (st)
        FT_ASSIGN(st, fly, flux);
      FT_ASSIGN(st, out, in - coeff * (flx - flx(-1, 0, 0) + fly - fly(0, -1, 0)));
    }
}

Test(programs, diffusion_by_hand) {
  write_diffusion();
  ft_program *program = expect_same(diffuse, 0, 0, "parallelize(K1)\nvectorize(I_out)");
  const char *text = ft_program_text(program);
  cr_expect(strstr(text, "float lap[nj + 2][ni + 2];") && strstr(text, "float flx[nj][ni + 1];") &&
                strstr(text, "float flux;") && strstr(text, "const float in[") &&
                !strstr(text, "zero"),
            "%s", text);
  cr_expect_eq(ft_program_find_all(program, "<For>", NULL, 0), 9);
  ft_place place = ft_match_place(ft_program_find(program, "set_flux_2<<-J_fly"));
  cr_expect(strstr(place.file, "programs.c") && place.line > 0);
}

Test(programs, diffusion_automatically) {
  write_diffusion();
  expect_same(diffuse, 0, 0, "auto_schedule(sizes=\"ni=256 nj=256 nk=160\", threads=2)");
}

static void solve(int ni, int nj, int nk, void *a, void *b, void *c, void *d) {
  (void)d;
  float(*off)[nj][ni] = a, (*rhs)[nj][ni] = b, (*x)[nj][ni] = c;
  for (int j = 0; j < nj; j++)
    for (int i = 0; i < ni; i++) {
      float upper[nk], right[nk];
      for (int k = 0; k < nk; k++) {
        float pivot = k ? 4 - off[k][j][i] * upper[k - 1] : 4;
        upper[k] = off[k][j][i] / pivot;
        right[k] = (k ? rhs[k][j][i] - off[k][j][i] * right[k - 1] : rhs[k][j][i]) / pivot;
      }
      for (int k = nk - 1; k >= 0; k--)
        x[k][j][i] = k < nk - 1 ? right[k] - upper[k] * x[k + 1][j][i] : right[k];
    }
}

Test(programs, tridiagonal) {
  ft_stencil_fields(st, "off, rhs, x", FT_F32, NULL);
  ft_stencil_temporaries(st, "upper, right, pivot", FT_F32);
  FT_COMPUTATION (st, FT_FORWARD) {
    FT_INTERVAL (st, 1, FT_K_END) { // out of order on purpose
      FT_ASSIGN(st, pivot, 4 - off * upper(0, 0, -1));
      FT_ASSIGN(st, upper, off / pivot);
      FT_ASSIGN(st, right, (rhs - off * right(0, 0, -1)) / pivot);
    }
    FT_INTERVAL (st, 0, 1) {
      FT_ASSIGN(st, upper, off / 4);
      FT_ASSIGN(st, right, rhs / 4);
    }
  }
  FT_COMPUTATION (st, FT_BACKWARD) {
    FT_INTERVAL (st, -1, FT_K_END)
      FT_ASSIGN(st, x, right);
    FT_INTERVAL (st, 0, -1)
      FT_ASSIGN(st, x, right - upper * x(0, 0, 1));
  }
  expect_same(solve, 0, 1, "auto_schedule(sizes=\"ni=256 nj=256 nk=160\", threads=2)");
}

static void slope(int ni, int nj, int nk, void *a, void *b, void *c, void *d) {
  (void)c, (void)d;
  float(*h)[nj][ni] = a, (*out)[nj][ni] = b;
  EACH_POINT(0, nk) {
    float left = h[k][j][i ? i - 1 : i], right = h[k][j][i < ni - 1 ? i + 1 : i];
    out[k][j][i] = j ? right - left : 0;
  }
}

Test(programs, regions_need_no_halo_and_split_away) {
  ft_stencil_fields(st, "h, out", FT_F32, NULL);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END) {
      FT_REGION (st, .j_begin = FT_FROM_START(1)) {
        FT_REGION (st, .i_end = FT_FROM_START(1))
          FT_ASSIGN(st, out, h(1, 0, 0) - h);
        FT_REGION (st, .i_begin = FT_FROM_START(1), .i_end = FT_FROM_END(-1))
          FT_ASSIGN(st, out, h(1, 0, 0) - h(-1, 0, 0));
        FT_REGION (st, .i_begin = FT_FROM_END(-1))
          FT_ASSIGN(st, out, h - h(-1, 0, 0));
      }
      FT_OTHERWISE (st)
        FT_ASSIGN(st, out, 0);
    }
  ft_program *program = expect_same(slope, 2, 0, "separate_tail()");
  cr_expect_eq(ft_program_find_all(program, "<If>", NULL, 0), 0, "%s", ft_program_text(program));
}

static void flip(int ni, int nj, int nk, void *a, void *b, void *c, void *d) {
  (void)d;
  float(*x)[nj][ni] = a, (*y)[nj + 1][ni] = b, (*out)[nj][ni] = c;
  EACH_POINT(0, nk) {
    if (x[k][j][i] > 0)
      x[k][j][i] = -sqrtf(x[k][j][i]) - 1;
    out[k][j][i] = (y[k][j + 1][i] < 0 ? y[k][j + 1][i] : 0) + (float)(i + 10 * k);
  }
}

Test(programs, a_mask_is_evaluated_once_and_leaves_zeros) {
  ft_stencil_fields(st, "x", FT_F32, NULL);
  ft_stencil_fields(st, "y", FT_F32, &(ft_field_options){.j = {0, 1}});
  ft_stencil_fields(st, "out", FT_F32, NULL);
  ft_stencil_temporaries(st, "low", FT_F32);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END) {
      FT_MASK (st, x > 0) {
        FT_ASSIGN(st, x, -sqrtf(x));
        FT_ASSIGN(st, x, x - 1);
      }
      FT_MASK (st, y < 0)
        FT_ASSIGN(st, low, y);
      FT_ASSIGN(st, out, low(0, 1, 0) + (i + 10 * k));
    }
  expect_same(flip, 0, 0, "auto_schedule()");
}

static void integrate(int ni, int nj, int nk, void *a, void *b, void *c, void *d) {
  (void)d;
  float(*x)[nj][ni] = a, *weight = b, (*total)[ni] = c;
  EACH_POINT(0, nk)
  total[j][i] += weight[k] * x[k + 1][j][i] * x[k][j][i];
}

Test(programs, fields_with_fewer_axes_and_generated_expressions) {
  ft_stencil_fields(st, "x", FT_F32, &(ft_field_options){.k = {1, 0}});
  ft_stencil_fields(st, "weight", FT_F32, &(ft_field_options){.axes = FT_AXIS_K});
  ft_stencil_fields(st, "total", FT_F32, &(ft_field_options){.axes = FT_AXIS_I | FT_AXIS_J});
  ft_builder *b = ft_stencil_builder(st);
  const ft_expr *term = ft_stencil_expr(st, "weight");
  for (int dk = 0; dk >= -1; dk--)
    term = ft_build_binary(b, FT_OP_MUL, term, ft_stencil_at(st, "x", 0, 0, dk));
  FT_COMPUTATION (st, FT_FORWARD)
    FT_INTERVAL (st, 0, FT_K_END)
      ft_stencil_assign(st, "total",
                        ft_build_binary(b, FT_OP_ADD, ft_stencil_at(st, "total", 0, 0, 0), term));
  expect_same(integrate, 0, 0, NULL);
}

#define TWO 2

Test(programs, scalars_types_and_macros) {
  ft_stencil_scalars(st, "gain", FT_F64);
  ft_stencil_fields(st, "count", FT_I16, &(ft_field_options){.i = {0, TWO}});
  ft_stencil_fields(st, "out", FT_F64, NULL);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END)
      FT_ASSIGN(st, out, gain * ft_square(count(TWO, 0, 0) / TWO + ft_max(count, ni)));
  int16_t count[] = {1, 5, 7, -3};
  double out[2];
  ft_value args[] = {{.i = 2}, {.i = 1}, {.i = 1}, {.f = 0.5}, {.p = count}, {.p = out}};
  cr_assert_eq(ft_interpret(ft_stencil_finish(st), args, NULL), FT_OK, "%s", ft_error_message(ctx));
  cr_expect(out[0] == 12.5 && out[1] == 8);
}
