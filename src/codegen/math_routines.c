// exp, log, tanh and erf without branches or tables. Each reduces its argument to a short interval,
// on which a minimax polynomial stands for the function. They are within 4 ULP with or without
// fused multiply-add, subnormals included, and a NaN goes through every step as a NaN.
#include "codegen/math_routines.h"
#include "lower/low_build.h"

#include <math.h>

// Coefficients start at the constant term.
typedef struct {
  int count;
  double at[10];
} Polynomial;

typedef const struct {
  Type bits; // the unsigned integer of the same size
  int fraction_bits, bias;
  double ln2_high, ln2_low; // the first has few enough bits for its multiples to be exact
  Polynomial exp_tail;      // (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2
  Polynomial log_tail;      // (ln((1 + s) / (1 - s)) / s - 2) / s^2 in s^2, for |s| <= 0.1716
} Precision;

static Precision of_float = {
    .bits = FT_U32,
    .fraction_bits = 23,
    .bias = 127,
    .ln2_high = 0x1.62e4p-1,
    .ln2_low = 0x1.7f7d1cp-20,
    .exp_tail = {5, {0.499999981, 0.166665431, 0.0416672025, 0.00836659644, 0.00138824926}},
    .log_tail = {3, {0.666667764, 0.399775363, 0.298718747}}};

static Precision of_double = {
    .bits = FT_U64,
    .fraction_bits = 52,
    .bias = 1023,
    .ln2_high = 0x1.62e42feep-1,
    .ln2_low = 0x1.a39ef35793c76p-33,
    .exp_tail = {10,
                 {0.50000000000000056, 0.16666666666666588, 0.041666666666575841,
                  0.0083333333333898175, 0.0013888888931876859, 0.00019841269718615725,
                  2.4801504883258297e-05, 2.755740752967363e-06, 2.7626199012881543e-07,
                  2.5053927846714797e-08}},
    .log_tail = {7,
                 {0.6666666666666734, 0.3999999999941431, 0.28571428742475091, 0.22222198563647594,
                  0.18183564851084058, 0.15314036379905932, 0.1479609877843425}}};

// A routine as it is built.
typedef struct {
  Arena *arena;
  LowType type;
  Precision *precision;
  bool has_fma;
  LowStmtList body;
} Routine;

#define OP(r, NAME, ...) low_op((r)->arena, FT_OP_##NAME, LOWS(__VA_ARGS__))

static LowExpr *let(Routine *r, const char *name, LowExpr *value) {
  Reg *reg = MAKE(r->arena, Reg, name, value->type);
  PUSH(r->arena, r->body, MAKE(r->arena, LowStmt, LOW_LET, reg, value));
  return low_reg(r->arena, reg);
}

static LowExpr *real(Routine *r, double value) {
  return low_const(r->arena, r->type.scalar, (Value){.f = type_round(r->type.scalar, value)});
}

static LowExpr *whole(Routine *r, int64_t value) {
  return low_number(r->arena, r->precision->bits, value);
}

static LowExpr *bits_of(Routine *r, LowExpr *x) {
  return low_bitcast(r->arena, r->precision->bits, x);
}

static LowExpr *from_bits(Routine *r, LowExpr *bits) {
  return low_bitcast(r->arena, r->type.scalar, bits);
}

static LowExpr *multiply_add(Routine *r, LowExpr *x, LowExpr *y, LowExpr *z) {
  return r->has_fma ? OP(r, FMA, x, y, z) : OP(r, ADD, OP(r, MUL, x, y), z);
}

static LowExpr *evaluate(Routine *r, const Polynomial *p, LowExpr *x) {
  LowExpr *sum = real(r, p->at[p->count - 1]);
  for (int i = p->count - 2; i >= 0; i--)
    sum = let(r, "sum", multiply_add(r, sum, x, real(r, p->at[i])));
  return sum;
}

// The float whose exponent field is the low bits of `field`.
static LowExpr *with_exponent(Routine *r, LowExpr *field) {
  return from_bits(r, OP(r, SHL, field, whole(r, r->precision->fraction_bits)));
}

// e^x is 2^n * (1 + excess), and the low bits of `field` are n + bias.
typedef struct {
  LowExpr *field, *excess;
} Exponential;

// Adding `shift` rounds to an integer, and leaves it in the low bits.
static Exponential split_exponential(Routine *r, LowExpr *x, int bias) {
  Precision *p = r->precision;
  LowExpr *shift = real(r, ldexp(1.5, p->fraction_bits) + bias);
  LowExpr *shifted = let(r, "shifted", multiply_add(r, x, real(r, M_LOG2E), shift));
  LowExpr *n = let(r, "n", OP(r, SUB, shifted, shift));
  LowExpr *rough = multiply_add(r, n, real(r, -p->ln2_high), x);
  LowExpr *rest = let(r, "rest", multiply_add(r, n, real(r, -p->ln2_low), rough));
  LowExpr *tail = evaluate(r, &p->exp_tail, rest);
  return (Exponential){let(r, "field", bits_of(r, shifted)),
                       let(r, "excess", multiply_add(r, OP(r, MUL, rest, rest), tail, rest))};
}

// 2^n is applied in two halves, so that the last product overflows or underflows as e^x does.
static LowExpr *build_exp(Routine *r, LowExpr *x) {
  Precision *p = r->precision;
  double reach = ceil((p->bias + p->fraction_bits + 1) * M_LN2);
  x = let(r, "clamped", OP(r, MAX, OP(r, MIN, x, real(r, reach)), real(r, -reach)));
  Exponential e = split_exponential(r, x, 2 * p->bias);
  LowExpr *half = let(r, "half", OP(r, SHR, e.field, whole(r, 1)));
  LowExpr *scale = let(r, "scale", with_exponent(r, half));
  return OP(r, MUL, multiply_add(r, e.excess, scale, scale),
            with_exponent(r, OP(r, SUB, e.field, half)));
}

// tanh(x) is t / (t + 2) for t = e^2x - 1, which is formed without cancellation.
static LowExpr *build_tanh(Routine *r, LowExpr *x) {
  LowExpr *size = let(r, "size", OP(r, MIN, OP(r, ABS, x), real(r, 20)));
  Exponential e =
      split_exponential(r, let(r, "doubled", OP(r, ADD, size, size)), r->precision->bias);
  LowExpr *scale = let(r, "scale", with_exponent(r, e.field));
  LowExpr *t = let(r, "t", multiply_add(r, e.excess, scale, OP(r, SUB, scale, real(r, 1))));
  return OP(r, COPYSIGN, OP(r, DIV, t, OP(r, ADD, t, real(r, 2))), x);
}

// For floats. Below 1 it is an odd polynomial; above, 1 - e^q(|x| - 1), and from 4 on that is 1.
static LowExpr *build_erf(Routine *r, LowExpr *x) {
  static const Polynomial near = {7,
                                  {0.128379166, -0.376126271, 0.112836002, -0.0268544443,
                                   0.00518953478, -0.000802083626, 7.88910277e-05}};
  static const Polynomial far = {
      6, {-1.84960561, -2.6389585, -0.843227065, -0.0410259074, 0.00902618158, -0.00115052596}};
  LowExpr *size = let(r, "size", OP(r, MIN, OP(r, ABS, x), real(r, 4)));
  LowExpr *square = let(r, "square", OP(r, MUL, size, size));
  LowExpr *small = multiply_add(r, evaluate(r, &near, square), size, size);
  LowExpr *past = let(r, "past", OP(r, SUB, size, real(r, 1)));
  Exponential e = split_exponential(r, evaluate(r, &far, past), r->precision->bias);
  LowExpr *scale = let(r, "scale", with_exponent(r, e.field));
  LowExpr *large = OP(r, SUB, real(r, 1), multiply_add(r, e.excess, scale, scale));
  return OP(r, COPYSIGN, OP(r, SELECT, OP(r, LT, size, real(r, 1)), small, large), x);
}

// x is 2^n * (1 + f), with 1 + f between the square roots of 1/2 and 2. Subnormals are scaled
// first.
static LowExpr *build_log(Routine *r, LowExpr *x) {
  Precision *p = r->precision;
  LowExpr *is_tiny = let(r, "is_tiny", OP(r, LT, x, real(r, ldexp(1, 1 - p->bias))));
  LowExpr *normal = OP(r, SELECT, is_tiny, OP(r, MUL, x, real(r, ldexp(1, p->fraction_bits))), x);
  int64_t unit = (int64_t)1 << p->fraction_bits; // of the exponent field
  int64_t lowest = (p->bias - 1) * unit + (int64_t)ldexp(M_SQRT2 - 1, p->fraction_bits);
  LowExpr *moved =
      let(r, "moved", OP(r, ADD, bits_of(r, normal), whole(r, p->bias * unit - lowest)));
  LowExpr *fraction = OP(r, ADD, OP(r, BIT_AND, moved, whole(r, unit - 1)), whole(r, lowest));
  LowExpr *f = let(r, "f", OP(r, SUB, from_bits(r, fraction), real(r, 1)));
  // The exponent field becomes a float by standing in the low bits of 2^fraction_bits.
  LowExpr *field = OP(r, BIT_OR, OP(r, SHR, moved, whole(r, p->fraction_bits)),
                      whole(r, (p->bias + p->fraction_bits) * unit));
  double offset = (double)(unit + p->bias);
  LowExpr *n = let(r, "n",
                   OP(r, SUB, from_bits(r, field),
                      OP(r, SELECT, is_tiny, real(r, offset + p->fraction_bits), real(r, offset))));

  LowExpr *s = let(r, "s", OP(r, DIV, f, OP(r, ADD, f, real(r, 2))));
  LowExpr *square = let(r, "square", OP(r, MUL, s, s));
  LowExpr *lack = multiply_add(r, evaluate(r, &p->log_tail, square), square, OP(r, NEG, f));
  LowExpr *small = OP(r, ADD, multiply_add(r, s, lack, OP(r, MUL, n, real(r, p->ln2_low))), f);
  LowExpr *ordinary = multiply_add(r, n, real(r, p->ln2_high), small);
  LowExpr *positive = OP(r, SELECT, OP(r, EQ, x, real(r, INFINITY)), x, ordinary);
  LowExpr *other = OP(r, SELECT, OP(r, EQ, x, real(r, 0)), real(r, -INFINITY), real(r, NAN));
  return OP(r, SELECT, OP(r, GT, x, real(r, 0)), positive, other);
}

static LowExpr *build_square(Routine *r, LowExpr *x) {
  return OP(r, MUL, x, x);
}

static LowExpr *build_cube(Routine *r, LowExpr *x) {
  return OP(r, MUL, build_square(r, x), x);
}

typedef const struct {
  const char *name;
  Op op;
  LowExpr *(*build)(Routine *r, LowExpr *x);
  bool floats_only;
  double exponent; // of a POW
} Recipe;

static Recipe recipes[] = {{"exp", FT_OP_EXP, build_exp},
                           {"log", FT_OP_LOG, build_log},
                           {"tanh", FT_OP_TANH, build_tanh},
                           {"erf", FT_OP_ERF, build_erf, .floats_only = true},
                           {"square", FT_OP_POW, build_square, .exponent = 2},
                           {"cube", FT_OP_POW, build_cube, .exponent = 3}};

static bool is_splat_of(LowExpr *e, double value) {
  if (e->kind == LOW_BROADCAST)
    e = e->args.at[0];
  return e->kind == LOW_CONST && e->value.f == value;
}

static Recipe *recipe_for(LowExpr *e) {
  for (Recipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++)
    if (recipe->op == e->op && (e->type.scalar == FT_F32 || !recipe->floats_only) &&
        (e->op != FT_OP_POW || is_splat_of(e->args.at[1], recipe->exponent)))
      return recipe;
  return NULL;
}

const char *math_routine_name(LowExpr *e) {
  Recipe *recipe = recipe_for(e);
  return recipe ? recipe->name : NULL;
}

LowFunc *math_routine(Arena *a, LowExpr *e, bool has_fma) {
  Precision *const precisions[] = {[FT_F32] = &of_float, [FT_F64] = &of_double};
  Routine r = {a, e->type, precisions[e->type.scalar], has_fma};
  RegList params = {0};
  for (int i = 0; i < e->args.count; i++)
    PUSH(a, params, MAKE(a, Reg, i ? "y" : "x", e->type));
  LowExpr *result = recipe_for(e)->build(&r, low_reg(a, params.at[0]));
  PUSH(a, r.body, MAKE(a, LowStmt, LOW_RETURN, .value = result));
  return MAKE(a, LowFunc, recipe_for(e)->name, params, e->type.scalar, r.body);
}
