// Complex numbers. In memory one is a struct of two floats, and in an expression a pair of them.
//
// Products and quotients follow Annex G of the C standard: where the plain formula gives NaN in
// both parts although an operand is infinite, or a divisor is zero, the result is worked out again.
#include "frontend/translator.h"

#include <float.h>
#include <math.h>

// A real operand has no imaginary part, which is not the same as one of zero.
typedef struct {
  Expr *real, *imag;
} Complex;

#define OP(op, ...) expr_fold(t->arena, FT_OP_##op, EXPRS(__VA_ARGS__))
#define NUMBER(like, value) expr_number(t->arena, (like)->type, value)

static Ref part_of(Translator *t, Node *where, Ref whole, int part) {
  return ref_member(t, where, whole, ref_type(whole)->record->fields.at[part]);
}

static Complex load_parts(Translator *t, Node *where, Ref whole) {
  return (Complex){ref_load(t, where, part_of(t, where, whole, 0)),
                   ref_load(t, where, part_of(t, where, whole, 1))};
}

static Expr *held(Translator *t, Expr *x) {
  return x ? stabilize(t, "part", x) : NULL;
}

static Complex hold(Translator *t, Complex z) {
  Expr *real = held(t, z.real);
  return (Complex){real, held(t, z.imag)};
}

static Complex convert(Translator *t, Type type, Complex z) {
  return (Complex){expr_cast(t->arena, type, z.real),
                   z.imag ? expr_cast(t->arena, type, z.imag) : NULL};
}

static Complex with_imag(Translator *t, Complex z) {
  return (Complex){z.real, z.imag ? z.imag : NUMBER(z.real, 0)};
}

static Expr *is_infinite(Translator *t, Complex z) {
  return OP(OR, OP(ISINF, z.real), OP(ISINF, z.imag));
}

static Expr *is_finite(Translator *t, Complex z) {
  return OP(AND, OP(ISFINITE, z.real), OP(ISFINITE, z.imag));
}

// An infinite number becomes its direction, and in any other a NaN becomes 0.
static Complex tamed(Translator *t, Complex z) {
  Expr *parts[] = {z.real, z.imag};
  for (int i = 0; i < 2; i++) {
    Expr *x = parts[i], *unit = OP(COPYSIGN, expr_cast(t->arena, x->type, OP(ISINF, x)), x);
    parts[i] = OP(SELECT, OP(OR, is_infinite(t, z), OP(ISNAN, x)), unit, x);
  }
  return hold(t, (Complex){parts[0], parts[1]});
}

static Complex plain_product(Translator *t, Complex x, Complex y) {
  return (Complex){OP(SUB, OP(MUL, x.real, y.real), OP(MUL, x.imag, y.imag)),
                   OP(ADD, OP(MUL, x.real, y.imag), OP(MUL, x.imag, y.real))};
}

static Complex scaled(Translator *t, Complex z, Expr *factor) {
  return (Complex){OP(MUL, z.real, factor), OP(MUL, z.imag, factor)};
}

static Complex conjugate(Translator *t, Complex z) {
  return (Complex){z.real, OP(NEG, z.imag)};
}

static Complex choose(Translator *t, Expr *cond, Complex x, Complex y) {
  return (Complex){OP(SELECT, cond, x.real, y.real), OP(SELECT, cond, x.imag, y.imag)};
}

typedef Complex Recovery(Translator *t, Complex x, Complex y, Complex result);

static Complex recover_product(Translator *t, Complex x, Complex y, Complex result) {
  Expr *overflows =
      OP(OR, is_infinite(t, scaled(t, x, y.real)), is_infinite(t, scaled(t, x, y.imag)));
  Expr *is_lost = OP(OR, OP(OR, is_infinite(t, x), is_infinite(t, y)), overflows);
  x = tamed(t, x);
  return choose(t, is_lost, scaled(t, plain_product(t, x, tamed(t, y)), NUMBER(x.real, INFINITY)),
                result);
}

static Complex recover_quotient(Translator *t, Complex x, Complex y, Complex result) {
  Expr *zero = NUMBER(x.real, 0), *infinity = NUMBER(x.real, INFINITY);
  Expr *by_zero = OP(AND, OP(AND, OP(EQ, y.real, zero), OP(EQ, y.imag, zero)),
                     OP(NOT, OP(AND, OP(ISNAN, x.real), OP(ISNAN, x.imag))));
  Expr *grows = OP(AND, is_infinite(t, x), is_finite(t, y));
  Expr *vanishes = OP(AND, is_infinite(t, y), is_finite(t, x));
  Complex top = tamed(t, x), direction = plain_product(t, top, conjugate(t, tamed(t, y)));
  result = choose(t, OP(OR, grows, vanishes),
                  scaled(t, direction, OP(SELECT, grows, infinity, zero)), result);
  return choose(t, by_zero, scaled(t, x, OP(COPYSIGN, infinity, y.real)), result);
}

static Complex with_recovery(Translator *t, Recovery *recover, Complex x, Complex y,
                             Complex result) {
  if (t->unit->dialect.has_limited_range)
    return result;
  Expr *real = emit_snapshot(t, "real", result.real), *imag = emit_snapshot(t, "imag", result.imag);
  Nested rare;
  nested_open(t, &rare, NULL);
  Complex again = hold(t, recover(t, x, y, (Complex){real, imag}));
  emit_stmt(t, stmt_store(t->arena, helper_tag(t), real->var, (ExprList){0}, again.real));
  emit_stmt(t, stmt_store(t->arena, helper_tag(t), imag->var, (ExprList){0}, again.imag));
  emit_stmt(t, stmt_if(t->arena, helper_tag(t), OP(AND, OP(ISNAN, real), OP(ISNAN, imag)),
                       nested_close(t, &rare), (StmtList){0}));
  return (Complex){real, imag};
}

static Complex multiply(Translator *t, Complex x, Complex y) {
  if (!x.imag || !y.imag)
    return x.imag ? scaled(t, x, y.real) : scaled(t, y, x.real);
  return with_recovery(t, recover_product, x, y, plain_product(t, x, y));
}

// The power of two by which both operands of a quotient are kept from the ends of the range.
static Expr *quotient_scale(Translator *t, Complex x, Complex y) {
  Expr *larger = held(t, OP(MAX, OP(ABS, y.real), OP(ABS, y.imag)));
  Expr *a = OP(ABS, x.real), *b = OP(ABS, x.imag), *big = NUMBER(a, DBL_MAX / 2 * DBL_EPSILON);
  Expr *is_tiny = OP(OR, OP(AND, OP(LT, a, NUMBER(a, DBL_MIN)), OP(LT, b, big)),
                     OP(AND, OP(LT, b, NUMBER(a, DBL_MIN)), OP(LT, a, big)));
  is_tiny = OP(OR, OP(LT, larger, NUMBER(a, DBL_EPSILON)), OP(AND, is_tiny, OP(LT, larger, big)));
  return held(t, OP(SELECT, OP(GE, larger, NUMBER(a, DBL_MAX / 2)), NUMBER(a, 0.5),
                    OP(SELECT, is_tiny, NUMBER(a, 1 / DBL_EPSILON), NUMBER(a, 1))));
}

// Smith's method, which divides by the larger part of the divisor first.
static Complex wide_quotient(Translator *t, Complex x, Complex y) {
  Expr *is_steep = held(t, OP(LT, OP(ABS, y.real), OP(ABS, y.imag)));
  y = hold(t, choose(t, is_steep, (Complex){y.imag, y.real}, y));
  Expr *ratio = held(t, OP(DIV, y.imag, y.real));
  Expr *divisor = held(t, OP(ADD, OP(MUL, y.imag, ratio), y.real));
  Complex slowly = scaled(t, (Complex){OP(DIV, x.real, y.real), OP(DIV, x.imag, y.real)}, y.imag);
  Complex part = hold(
      t, choose(t, OP(GT, OP(ABS, ratio), NUMBER(ratio, DBL_MIN)), scaled(t, x, ratio), slowly));
  Complex top =
      choose(t, is_steep, (Complex){OP(ADD, part.real, x.imag), OP(SUB, part.imag, x.real)},
             (Complex){OP(ADD, part.imag, x.real), OP(SUB, x.imag, part.real)});
  return (Complex){OP(DIV, top.real, divisor), OP(DIV, top.imag, divisor)};
}

static Complex plain_quotient(Translator *t, Complex x, Complex y) {
  Expr *norm = held(t, OP(ADD, OP(MUL, y.real, y.real), OP(MUL, y.imag, y.imag)));
  return (Complex){OP(DIV, OP(ADD, OP(MUL, x.real, y.real), OP(MUL, x.imag, y.imag)), norm),
                   OP(DIV, OP(SUB, OP(MUL, x.imag, y.real), OP(MUL, x.real, y.imag)), norm)};
}

// In doubles, the squares of floats cannot overflow.
static Complex divide(Translator *t, Complex x, Complex y) {
  if (!y.imag)
    return (Complex){OP(DIV, x.real, y.real), OP(DIV, x.imag, y.real)};
  x = with_imag(t, x);
  Type type = x.real->type;
  if (type == FT_F64 && !t->unit->dialect.has_limited_range) {
    Expr *scale = quotient_scale(t, x, y);
    x = hold(t, scaled(t, x, scale));
    y = hold(t, scaled(t, y, scale));
    return with_recovery(t, recover_quotient, x, y, wide_quotient(t, x, y));
  }
  Complex result =
      convert(t, type, plain_quotient(t, convert(t, FT_F64, x), convert(t, FT_F64, y)));
  return with_recovery(t, recover_quotient, x, y, result);
}

static Complex combine(Translator *t, Op op, Complex x, Complex y) {
  Type type = type_common(x.real->type, y.real->type);
  x = convert(t, type, x);
  y = convert(t, type, y);
  if (op == FT_OP_MUL || op == FT_OP_DIV) {
    x = hold(t, x);
    return (op == FT_OP_MUL ? multiply : divide)(t, x, hold(t, y));
  }
  Expr *imag = !y.imag           ? x.imag
               : x.imag          ? expr_fold(t->arena, op, EXPRS(x.imag, y.imag))
               : op == FT_OP_SUB ? OP(NEG, y.imag)
                                 : y.imag;
  return (Complex){expr_fold(t->arena, op, EXPRS(x.real, y.real)), imag};
}

static Type part_type(CType *type) {
  return type->record->fields.at[0]->type->scalar;
}

static Complex translate_parts(Translator *t, Node *node);

static Complex translate_complex_operator(Translator *t, Node *node) {
  Complex x = translate_parts(t, node->parts.at[0]);
  if (node->parts.count == 1)
    return (Complex){node->op == FT_OP_NEG ? OP(NEG, x.real) : x.real, OP(NEG, x.imag)};
  x = node->parts.at[1]->has_effects ? hold(t, x) : x;
  return combine(t, node->op, x, translate_parts(t, node->parts.at[1]));
}

static Complex translate_parts(Translator *t, Node *node) {
  if (!ctype_is_complex(node->type))
    return (Complex){translate_value(t, node)};
  switch (node->kind) {
  case NODE_OPERATOR: return translate_complex_operator(t, node);
  case NODE_CAST:
    return with_imag(t, convert(t, part_type(node->type), translate_parts(t, node->parts.at[0])));
  case NODE_COMPLEX: {
    Expr *real = node->parts.at[0] ? held(t, translate_value(t, node->parts.at[0])) : NULL;
    Expr *imag = translate_value(t, node->parts.at[1]);
    return (Complex){real ? real : NUMBER(imag, 0), imag};
  }
  default: return load_parts(t, node, translate_lvalue(t, node));
  }
}

static void store_parts(Translator *t, Node *where, Tag *tag, Ref target, Complex z) {
  struct Tag *second = arena_copy(t->arena, tag, 1, sizeof *tag);
  second->labels = (StringList){0};
  ref_store(t, where, tag, part_of(t, where, target, 0), z.real);
  ref_store(t, where, second, part_of(t, where, target, 1), z.imag);
}

void store_complex(Translator *t, Node *where, Tag *tag, Ref target, Node *value) {
  store_parts(t, where, tag, target, with_imag(t, hold(t, translate_parts(t, value))));
}

static Expr *is_not_zero(Translator *t, Complex z) {
  return OP(OR, OP(NE, z.real, NUMBER(z.real, 0)), OP(NE, z.imag, NUMBER(z.real, 0)));
}

// A sum leaves the target's own parts in view, so that each is a reduction.
void update_complex(Translator *t, Node *node, Ref target) {
  Complex y = hold(t, translate_parts(t, node->parts.at[1]));
  if (ctype_is_complex(node->parts.at[0]->type)) {
    store_parts(t, node, node_tag(t, node), target,
                combine(t, node->op, load_parts(t, node, target), y));
    return;
  }
  Complex z = combine(t, node->op, (Complex){ref_load(t, node, target)}, y);
  bool is_truth = node->parts.at[0]->type->scalar == FT_BOOL;
  ref_store(t, node, node_tag(t, node), target,
            is_truth ? is_not_zero(t, with_imag(t, z)) : z.real);
}

Expr *translate_from_complex(Translator *t, Node *node, Node *operand) {
  Complex x = with_imag(t, translate_parts(t, operand));
  if (!node || node->type->scalar == FT_BOOL)
    return is_not_zero(t, x);
  if (node->kind == NODE_CAST)
    return x.real;
  if (node->kind == NODE_CALL)
    return node->function->op == FT_OP_HYPOT ? OP(HYPOT, x.real, x.imag)
                                             : OP(ATAN2, x.imag, x.real);
  Complex y = with_imag(t, translate_parts(t, node->parts.at[1]));
  Type type = type_common(x.real->type, y.real->type);
  x = convert(t, type, x);
  y = convert(t, type, y);
  Expr *equal = OP(AND, OP(EQ, x.real, y.real), OP(EQ, x.imag, y.imag));
  return node->op == FT_OP_EQ ? equal : OP(NOT, equal);
}
