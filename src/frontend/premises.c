// Premises: conditions on what is known at entry, under which the source's arithmetic does not
// wrap. The entry tests them, and where one is false it runs a translation that was made without
// any. Bounds are worked out in `double`, so that they cannot overflow themselves.
#include "ast/walk.h"
#include "frontend/translator.h"

#include <math.h>

enum { MAX_PREMISES = 64 };

bool is_known_early(Translator *t, Expr *e) {
  if (e->kind == EXPR_LOAD) {
    const Buffer *buffer = func_buffer(t->func, e->var);
    return buffer && (!buffer->base || buffer->base->kind == EXPR_SYMBOL) && is_portable(t, e);
  }
  if (e->kind != EXPR_OP)
    return expr_is_known_at_entry(e);
  EACH (arg, e->args)
    if (!is_known_early(t, arg))
      return false;
  return expr_is_known_at_entry(e) || is_ring_operation(e) || e->op == FT_OP_MIN ||
         e->op == FT_OP_MAX || (e->op == FT_OP_CAST && type_is_integer(e->args.at[0]->type));
}

static bool is_term_of(Expr *term, Expr *sum) {
  return expr_equal(term, sum) ||
         (expr_is_op(sum, FT_OP_ADD) &&
          (is_term_of(term, sum->args.at[0]) || is_term_of(term, sum->args.at[1])));
}

// Both say that a sum of magnitudes is at most some limit.
static bool follows_from(Expr *cond, Expr *other) {
  return expr_equal(cond, other) || (expr_is_op(cond, FT_OP_LT) && expr_is_op(other, FT_OP_LT) &&
                                     expr_equal(cond->args.at[1], other->args.at[1]) &&
                                     is_term_of(cond->args.at[0], other->args.at[0]));
}

bool add_premise(Translator *t, Expr *cond) {
  if (cond->kind == EXPR_CONST)
    return cond->value.i;
  if (t->is_exact)
    return false;
  ExprList kept = {0};
  EACH (known, t->premises) {
    if (follows_from(cond, known))
      return true;
    if (!follows_from(known, cond))
      PUSH(t->scratch, kept, known);
  }
  if (kept.count >= MAX_PREMISES)
    return false;
  PUSH(t->scratch, kept, cond);
  t->premises = kept;
  return true;
}

static Expr *combine(Translator *t, Op op, Expr *x, Expr *y) {
  return x && y ? expr_fold(t->arena, op, EXPRS(x, y)) : NULL;
}

Expr *greatest_magnitude(Translator *t, Expr *e) {
  Arena *a = t->arena;
  Stmt *loop = e->kind == EXPR_SYMBOL ? map_get(&t->headers, e->var) : NULL;
  if (loop)
    return combine(t, FT_OP_FMAX, greatest_magnitude(t, loop->begin),
                   greatest_magnitude(t, loop->end));
  if (ft_type_size(e->type) < 4 && !is_known_early(t, e))
    return expr_number(a, FT_F64, 0x1p16);
  Expr *x = e->args.count ? e->args.at[0] : NULL, *y = x ? LAST(e->args) : NULL;
  Op op = e->kind == EXPR_OP && type_is_signed(e->type) ? e->op : FT_OP_NONE;
  if (op == FT_OP_ADD || op == FT_OP_SUB || op == FT_OP_MUL)
    return combine(t, op == FT_OP_MUL ? op : FT_OP_ADD, greatest_magnitude(t, x),
                   greatest_magnitude(t, y));
  if (op == FT_OP_MIN || op == FT_OP_MAX || op == FT_OP_SELECT)
    return combine(t, FT_OP_FMAX, greatest_magnitude(t, e->args.at[op == FT_OP_SELECT]),
                   greatest_magnitude(t, y));
  bool is_conversion = (op == FT_OP_CAST || op == FT_OP_FIT) && type_is_integer(x->type);
  if (is_conversion || op == FT_OP_NEG || op == FT_OP_ABS || op == FT_OP_DIV || op == FT_OP_REM ||
      op == FT_OP_FLOOR_DIV || op == FT_OP_CEIL_DIV)
    return greatest_magnitude(t, x);
  return is_known_early(t, e) ? expr_fold(a, FT_OP_ABS, EXPRS(expr_cast(a, FT_F64, e))) : NULL;
}

bool assume_below(Translator *t, Expr *magnitude, double limit) {
  return magnitude && add_premise(t, expr_compare(t->arena, FT_OP_LT, magnitude,
                                                  expr_number(t->arena, FT_F64, limit)));
}

static bool has_large_factor(Op op, ExprList args) {
  EACH (arg, args)
    if (op == FT_OP_MUL && arg->kind == EXPR_CONST && fabs((double)arg->value.i) > MAX_COEFFICIENT)
      return true;
  return false;
}

// Analysis takes signed arithmetic not to overflow, so under -fwrapv it stays signed only where
// that is shown. Otherwise it is done without sign, which gives the same bits.
Expr *arithmetic(Translator *t, Op op, ExprList args) {
  Arena *a = t->arena;
  Expr *e = expr_fold(a, op, args);
  Type type = e->type;
  bool is_shift = op == FT_OP_SHL;
  if (!t->unit->dialect.overflow_wraps || !type_is_signed(type) || !expr_is_op(e, op) ||
      !(is_ring_operation(e) || op == FT_OP_NEG || is_shift))
    return e;
  int64_t count;
  Expr *product = is_shift && expr_is_int(args.at[1], &count) && count >= 0 && count < 31
                      ? expr_binary(a, FT_OP_MUL, args.at[0], expr_number(a, type, 1 << count))
                      : e;
  if (!has_large_factor(op, args) && is_stable(t, e) &&
      assume_below(t, greatest_magnitude(t, product), type == FT_I32 ? 0x1p31 : 0x1p62))
    return e;
  ExprList bits = {0};
  EACH (arg, args)
    PUSH(t->scratch, bits, expr_cast(a, type == FT_I32 ? FT_U32 : FT_U64, arg));
  return expr_cast(a, type, expr_fold(a, op, bits));
}

typedef struct {
  Translator *t;
  struct Func *exact;
  Expr *is_absent; // some struct that the premise reads
} Reads;

// The entry tests the premise when it has found only the exact version's buffers.
static bool share_buffer(void *data, Expr *e) {
  Reads *reads = data;
  Translator *t = reads->t;
  if (e->kind != EXPR_LOAD)
    return true;
  Buffer buffer = *func_buffer(t->func, e->var);
  if (buffer.base) {
    Expr *null = expr_const(t->arena, FT_POINTER, (Value){0});
    reads->is_absent =
        expr_or(t->arena, reads->is_absent, expr_binary(t->arena, FT_OP_EQ, buffer.base, null));
    buffer.base =
        expr_symbol(t->arena, reads->exact->params.at[buffer_param(t->func, &buffer)].var);
  }
  if (!func_buffer(reads->exact, e->var))
    PUSH(t->arena, reads->exact->buffers, buffer);
  return false;
}

Expr *whole_premise(Translator *t, struct Func *exact) {
  Expr *whole = NULL;
  EACH (cond, t->premises) {
    Reads reads = {t, exact};
    walk_expr(&(Walker){.expr = share_buffer, .data = &reads}, cond);
    whole = expr_and(t->arena, whole, expr_or(t->arena, reads.is_absent, cond));
  }
  return whole;
}
