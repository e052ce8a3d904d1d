// The functions of <math.h> on a GPU, against libm's.
#include "ast/type.h"
#include "harness/check.h"
#include "harness/ptxas.h"
#include "support/number.h"
#include "support/text.h"

#include <math.h>

static const double special[] = {0,    1,     2,         3,        10,       0.5,
                                 0.75, 27,    1000,      171.5,    709.9,    1e9,
                                 1e22, 1e300, 0x1p-1074, 0x1p-140, INFINITY, NAN};
enum { SPECIALS = 2 * COUNT_OF(special), COUNT = SPECIALS * SPECIALS + 600 };

// Every pair of special values, and then numbers of every size, most of them near 1.
static double operand(Random *random, int i, int position) {
  int which = position ? i / SPECIALS : i % SPECIALS;
  if (i < SPECIALS * SPECIALS)
    return which % 2 ? -special[which / 2] : special[which / 2];
  int64_t reach = i % 4 ? 4 : 1020;
  return ldexp(2 * random_unit(random) - 1, (int)random_between(random, -reach, reach));
}

// In units in the last place. Near its zeros, lgamma has only the absolute error of other places.
static double error_of(Op op, Type type, double got, double wanted) {
  if (isnan(wanted) || isinf(wanted) || isnan(got))
    return got == wanted || (isnan(got) && isnan(wanted)) ? 0 : INFINITY;
  if (!got && !wanted && signbit(got) != signbit(wanted))
    return INFINITY;
  double size = fmax(fabs(wanted), op == FT_OP_LGAMMA ? 1 : type_least_normal(type));
  return fabs(got - wanted) / ldexp(type_epsilon(type), ilogb(size));
}

static void check_function(Op op, Type type) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const OpInfo *info = op_info(op);
  const char *name = format(a, "%s%s", info->spelling, type_suffix(type));
  const char *source =
      format(a,
             "#include <math.h>\ntypedef %s T;\nvoid f(const T *restrict x, const T *restrict y, T "
             "*restrict z) {"
             " for (int i = 0; i < %d; i++) z[i] = %s(%s); }",
             ft_type_name(type), COUNT, name, info->arity > 1 ? "x[i], y[i]" : "x[i]");
  ft_program *program = ft_parse(ctx, source, NULL);
  ft_options options = {.device = FT_DEVICE_EMULATOR};
  ft_kernel *kernel = ft_compile(program, &options);
  cr_assert(kernel, "%s: %s", name, ft_error_message(ctx));
  assemble_ptx(program, options);
  size_t size = ft_type_size(type);
  char *arrays[3];
  Random random = {op};
  for (int k = 0; k < 3; k++) {
    arrays[k] = arena_alloc(a, COUNT, size);
    for (int i = 0; i < COUNT; i++)
      value_store(type, arrays[k] + i * size, (Value){.f = operand(&random, i, k)});
  }
  cr_assert_eq(
      ft_kernel_call(kernel, (Value[]){{.p = arrays[0]}, {.p = arrays[1]}, {.p = arrays[2]}}, NULL),
      FT_OK, "%s: %s", name, ft_error_message(ctx));
  bool is_series = op == FT_OP_TGAMMA || op == FT_OP_LGAMMA || op == FT_OP_ERFC;
  double allowed = info->op_class == CLASS_EXACT_MATH ? 0
                   : op == FT_OP_POW                  ? 1
                   : is_series && type == FT_F64      ? 10
                                                      : 4;
  for (int i = 0; i < COUNT; i++) {
    Value cells[3], wanted;
    for (int k = 0; k < 3; k++)
      cells[k] = value_load(type, arrays[k] + i * size);
    op_apply(op, type, cells, &wanted);
    cr_assert_leq(error_of(op, type, cells[2].f, wanted.f), allowed, "%s(%a, %a) is %a, not %a",
                  name, cells[0].f, cells[1].f, cells[2].f, wanted.f);
  }
  ft_context_free(ctx);
}

static void check_all(Type type) {
  for (Op op = FT_OP_SQRT; op <= FT_OP_LGAMMA; op++)
    if (op != FT_OP_FMA && op != FT_OP_FMIN && op != FT_OP_FMAX)
      check_function(op, type);
}

Test(maths, in_double) {
  check_all(FT_F64);
}

Test(maths, in_float) {
  check_all(FT_F32);
}

Test(maths, of_libm_itself_and_of_the_program_are_refused) {
  ft_context *ctx = ft_context_new();
  ft_options options = {.device = FT_DEVICE_CUDA, .fp = FT_FP_STRICT};
  cr_expect(!ft_emit(ft_parse(ctx, "#include <math.h>\nvoid f(float *x) { *x = expf(*x); }", NULL),
                     FT_EMIT_PTX, &options));
  cr_expect(strstr(ft_error_message(ctx), "libm's own `exp`"), "%s", ft_error_message(ctx));
  cr_expect(!ft_emit(ft_parse(ctx, "float g(float);\nvoid f(float *x) { *x = g(*x); }", NULL),
                     FT_EMIT_PTX, &options));
  cr_expect(strstr(ft_error_message(ctx), "`g` is a function of the CPU"), "%s",
            ft_error_message(ctx));
  ft_context_free(ctx);
}
