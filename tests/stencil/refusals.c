// What a stencil may not do, and what it is told.
#include "harness/check.h"

#include <stdlib.h>
#include <string.h>

static ft_context *ctx;
static ft_stencil *st;

static void start(void) {
  st = ft_stencil_new(ctx, "subject");
  ft_stencil_fields(st, "a, b", FT_F32, &(ft_field_options){.i = {1, 1}, .j = {1, 0}});
  ft_stencil_fields(st, "ground", FT_F32, &(ft_field_options){.axes = FT_AXIS_I | FT_AXIS_J});
  ft_stencil_fields(st, "column", FT_F32, &(ft_field_options){.axes = FT_AXIS_K});
  ft_stencil_temporaries(st, "t, u", FT_F32);
  ft_stencil_scalars(st, "dt", FT_F32);
}

static void set_up(void) {
  ctx = ft_context_new();
  start();
}

static void tear_down(void) {
  ft_context_free(ctx);
}

TestSuite(refusals, .init = set_up, .fini = tear_down);

// Each starts a fresh stencil for the next case.
static void expect_refusal(const char *words) {
  cr_expect(!ft_stencil_finish(st) && strstr(ft_error_message(ctx), words), "no `%s` in: %s", words,
            ft_error_message(ctx));
  ft_error_clear(ctx);
  start();
}

static void expect_acceptance(void) {
  cr_expect(ft_stencil_finish(st), "%s", ft_error_message(ctx));
  start();
}

#define OVER(order, begin, end, ...)                                                               \
  FT_COMPUTATION (st, order)                                                                       \
    FT_INTERVAL (st, begin, end) {                                                                 \
      __VA_ARGS__;                                                                                 \
    }
#define EVERYWHERE(...) OVER(FT_PARALLEL, 0, FT_K_END, __VA_ARGS__)

Test(refusals, races) {
  EVERYWHERE(FT_ASSIGN(st, a, a(1, 0, 0)))
  expect_refusal("a race: an assignment reads `a` at offset (1, 0, 0)");
  EVERYWHERE(FT_ASSIGN(st, t, 1), FT_ASSIGN(st, t, t(0, -1, 0)))
  expect_refusal("a race: an assignment reads `t` at offset (0, -1, 0)");
  EVERYWHERE(FT_ASSIGN(st, t, a), FT_ASSIGN(st, u, t(-1, 0, 0)), FT_ASSIGN(st, a, u))
  expect_refusal("a race: `a` at offset (-1, 0, 0) feeds a write");
  EVERYWHERE(FT_MASK (st, a(1, 0, 0) > 0) FT_ASSIGN(st, a, 0))
  expect_refusal("a race: `a` at offset (1, 0, 0) feeds a write");
  OVER(FT_PARALLEL, 1, FT_K_END, FT_ASSIGN(st, a, b), FT_ASSIGN(st, b, a(0, 0, -1)))
  expect_refusal("a race: a PARALLEL computation reads `a` at offset (0, 0, -1)");
  OVER(FT_PARALLEL, 0, 1, FT_ASSIGN(st, a, a(0, 0, 1)))
  expect_acceptance();
  EVERYWHERE(FT_ASSIGN(st, ground, a))
  expect_refusal("a race: `ground` at offset (0, 0, 0) is written in parallel along K");
  OVER(FT_PARALLEL, -1, FT_K_END, FT_ASSIGN(st, ground, a))
  expect_acceptance();
  OVER(FT_FORWARD, 0, FT_K_END, FT_ASSIGN(st, column, a))
  expect_refusal("`column` at offset (0, 0, 0) is written in parallel along I");
}

Test(refusals, intervals) {
  FT_COMPUTATION (st, FT_FORWARD) {
    FT_INTERVAL (st, 2, FT_K_END)
      FT_ASSIGN(st, a, 1);
    FT_INTERVAL (st, 0, -1)
      FT_ASSIGN(st, a, 2);
  }
  expect_refusal("[0, -1) and [2, FT_K_END) overlap from level 2; both write `a`");
  OVER(FT_FORWARD, 0, 0, FT_ASSIGN(st, a, 1))
  expect_refusal("FT_K_END takes in the last level");
  OVER(FT_FORWARD, -1, 3, FT_ASSIGN(st, a, 1))
  expect_refusal("does not end after it begins");
  OVER(FT_FORWARD, INT32_MIN, 3, FT_ASSIGN(st, a, 1))
  expect_refusal("past the limit of 1024");
}

Test(refusals, halos) {
  EVERYWHERE(FT_ASSIGN(st, b, a(0, 1, 0)))
  expect_refusal("`a` at offset (0, 1, 0) needs a halo of 1 after the domain along J, and the "
                 "field's is 0");
  EVERYWHERE(FT_ASSIGN(st, t, a(-1, 0, 0)), FT_ASSIGN(st, b, t(-1, 0, 0)))
  expect_refusal("needs a halo of 2 before the domain along I, and the field's is 1; `t` is");
  EVERYWHERE(FT_ASSIGN(st, t, a(1, 0, 0)), FT_ASSIGN(st, t, 2), FT_ASSIGN(st, b, t(1, 0, 0)))
  expect_acceptance();
  EVERYWHERE(FT_ASSIGN(st, b, a(0, 0, 1)))
  expect_refusal("`a` at offset (0, 0, 1) in the interval [0, FT_K_END) needs a halo of 1 after");
  EVERYWHERE(FT_REGION (st, .j_end = FT_FROM_END(-1)) FT_ASSIGN(st, b, a(0, 2, 0)))
  expect_refusal("needs a halo of 1 after the domain along J");
  OVER(FT_FORWARD, 0, 1, FT_ASSIGN(st, t, 1))
  OVER(FT_FORWARD, 1, FT_K_END, FT_ASSIGN(st, t, t(1, 0, -1)))
  expect_refusal("no halo is large enough: `t` at offset (1, 0, -1)");
}

Test(refusals, temporaries_that_are_not_set) {
  EVERYWHERE(FT_ASSIGN(st, b, t), FT_ASSIGN(st, t, 1))
  expect_refusal("`t` at offset (0, 0, 0) is read before it is assigned");
  OVER(FT_FORWARD, 1, FT_K_END, FT_ASSIGN(st, t, t(0, 0, -1)))
  expect_refusal("`t` at offset (0, 0, -1) is read before it is assigned, as at level 0");
  OVER(FT_PARALLEL, 0, -1, FT_ASSIGN(st, t, 1))
  OVER(FT_PARALLEL, 2, FT_K_END, FT_ASSIGN(st, t, 2))
  EVERYWHERE(FT_ASSIGN(st, b, t))
  expect_refusal("as at level 1 when nk is 2");
}

Test(refusals, expressions) {
  static const char *const cases[][2] = {
      {"a + nothing", "in `a + nothing`: "},
      {"a(i, 0, 0)", "an offset must be a constant"},
      {"a(1, 0)", "in `a(1, 0)`: "},
      {"a(5000000000, 0, 0)", "an offset of 5000000000 is past the limit"},
      {"ground(0, 0, 1)", "`ground` at offset (0, 0, 1): it has no K axis"},
      {"a = 1", "in `a = 1`: "},
      {"", "in ``: "},
      {"({ float x = 0; while (x < a) x++; x; })", "in `({"},
      {NULL, "null"}};
  for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
    cr_expect_null(ft_stencil_expr(st, cases[n][0]));
    expect_refusal(cases[n][1]);
  }
  ft_stencil_at(st, "dt", 1, 0, 0);
  expect_refusal("`dt` is a scalar");
  EVERYWHERE(FT_ASSIGN(st, dt, 1))
  expect_refusal("refusals.c:");
}

Test(refusals, structure) {
  FT_ASSIGN(st, a, 1);
  expect_refusal("an assignment goes inside an interval");
  ft_stencil_interval(st, 0, 1);
  expect_refusal("directly inside a computation");
  ft_stencil_computation(st, FT_FORWARD);
  expect_refusal("still open");
  ft_stencil_end(st);
  expect_refusal("no open scope");
  EVERYWHERE(FT_ASSIGN(st, a, 1); FT_OTHERWISE (st) FT_ASSIGN(st, a, 2))
  expect_refusal("straight after a mask or a region");
  ft_stencil_temporaries(st, "v, nk", FT_F32);
  expect_refusal("`nk` is taken");
  ft_stencil_fields(st, "v w", FT_F32, NULL);
  expect_refusal("`v w` is not a C identifier");
  ft_stencil_fields(st, "v", FT_F32, &(ft_field_options){.k = {-1, 0}});
  expect_refusal("cannot be negative");
  ft_build_local(ft_stencil_builder(st), "v", FT_F32, NULL, 0);
  expect_refusal("only for expressions");
  cr_expect_null(ft_stencil_finish(ft_stencil_new(ctx, "no name")));
  expect_acceptance();
}

static void *allocate(void *left, size_t size) {
  return (*(int *)left)-- == 0 ? NULL : malloc(size);
}

static void release(void *left, void *block) {
  (void)left;
  free(block);
}

Test(refusals, memory_may_run_out_anywhere) {
  ft_program *program = NULL;
  for (int allowed = 0; !program; allowed++) {
    int left = -1;
    ft_context_free(ctx);
    ctx = ft_context_new_with(&(ft_allocator){allocate, release, &left});
    left = allowed;
    start();
    EVERYWHERE(FT_ASSIGN(st, b, a(1, 0, 0)))
    program = ft_stencil_finish(st);
    cr_assert(program || ft_error_status(ctx) == FT_NO_MEMORY, "%s", ft_error_message(ctx));
    cr_assert_eq(!program, left < 0);
    ft_context_free(ctx);
    ctx = NULL;
  }
}
