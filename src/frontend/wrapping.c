// Subscripts in 32-bit `unsigned` arithmetic, such as `a[y * width + x]`.
//
// They wrap, so they are not affine. But modulo 2^32 such a subscript is the same polynomial in
// 64 bits, and so it is equal to that wherever the polynomial is in range. The facts must show that
// it is not negative, unless the entry can test it. That it is not too large becomes a premise.
#include "frontend/loops.h"

// An FT_I64 expression with the same low 32 bits.
static Expr *unwrapped(Translator *t, Expr *e) {
  Arena *a = t->arena;
  int64_t count;
  if (e->kind == EXPR_CONST)
    return expr_int(a, (int32_t)e->value.u);
  if (ft_type_size(e->type) < 4)
    return widen_integer(t, e);
  if (is_ring_operation(e))
    return expr_fold(a, e->op, EXPRS(unwrapped(t, e->args.at[0]), unwrapped(t, e->args.at[1])));
  if (expr_is_op(e, FT_OP_SHL) && expr_is_int(e->args.at[1], &count) && count >= 0 && count < 31)
    return expr_scale(a, unwrapped(t, e->args.at[0]), (int64_t)1 << count);
  if (expr_is_op(e, FT_OP_CAST) && type_is_integer(e->args.at[0]->type))
    return unwrapped(t, e->args.at[0]);
  return widen_integer(t, e);
}

static bool is_product_of_nonnegatives(Translator *t, Expr *e) {
  return expr_is_op(e, FT_OP_MUL) && is_never_negative(t, e->args.at[0]) &&
         is_never_negative(t, e->args.at[1]);
}

// The facts are linear, so products that can only add to the sum are set aside.
bool is_never_negative(Translator *t, Expr *e) {
  Linear form = linear_of(t->arena, e), rest = {.constant = form.constant};
  EACH (term, form.terms)
    if (term.coefficient < 0 || !is_product_of_nonnegatives(t, term.atom))
      PUSH(t->scratch, rest.terms, term);
  return is_nonnegative(t, linear_expr(t->arena, rest));
}

static Expr *upper_bound(Translator *t, Expr *e);

static Expr *upper_bound_of_atom(Translator *t, Expr *atom) {
  Arena *a = t->arena;
  if (atom->kind == EXPR_SYMBOL && map_get(&t->highest, atom->var))
    return upper_bound(t, map_get(&t->highest, atom->var));
  Expr *x = atom->kind == EXPR_OP ? atom->args.at[0] : NULL, *y = x ? LAST(atom->args) : NULL;
  if (is_product_of_nonnegatives(t, atom) || expr_is_op(atom, FT_OP_MAX)) {
    Expr *first = upper_bound(t, x), *second = upper_bound(t, y);
    Op op = atom->op == FT_OP_MUL ? FT_OP_MUL : FT_OP_FMAX;
    return first && second ? expr_fold(a, op, EXPRS(first, second)) : NULL;
  }
  if (is_known_early(t, atom))
    return expr_cast(a, FT_F64, atom);
  int64_t high = expr_interval(t->scratch, facts_here(t), atom).high;
  if (high <= UINT16_MAX)
    return expr_number(a, FT_F64, (double)high);
  if (expr_is_op(atom, FT_OP_MIN)) {
    Expr *second = upper_bound(t, y);
    return second ? second : upper_bound(t, x);
  }
  bool divides = expr_is_op(atom, FT_OP_DIV) || expr_is_op(atom, FT_OP_FLOOR_DIV) ||
                 expr_is_op(atom, FT_OP_REM);
  return divides && is_never_negative(t, x) && is_never_negative(t, y) ? upper_bound(t, x) : NULL;
}

// A `double` over the parameters that `e` does not exceed here; null if there is none.
static Expr *upper_bound(Translator *t, Expr *e) {
  Arena *a = t->arena;
  Linear form = linear_of(a, e);
  if (form.constant < -MAX_COEFFICIENT || form.constant > MAX_COEFFICIENT || --t->bound_budget < 0)
    return NULL;
  // What is subtracted is only ever bounded by a constant, so no large terms cancel.
  double constant = (double)form.constant;
  Expr *sum = NULL;
  EACH (term, form.terms) {
    if (term.coefficient < -MAX_COEFFICIENT || term.coefficient > MAX_COEFFICIENT)
      return NULL;
    if (term.coefficient < 0) {
      int64_t low = expr_interval(t->scratch, facts_here(t), term.atom).low;
      if (low < -UINT16_MAX && !is_never_negative(t, term.atom))
        return NULL;
      constant += low < -UINT16_MAX || low > 0 ? 0 : (double)(low * term.coefficient);
      continue;
    }
    Expr *part = upper_bound_of_atom(t, term.atom);
    if (!part)
      return NULL;
    if (!is_never_negative(t, term.atom))
      part = expr_fold(a, FT_OP_FMAX, EXPRS(part, expr_number(a, FT_F64, 0)));
    if (term.coefficient != 1)
      part = expr_fold(a, FT_OP_MUL, EXPRS(part, expr_number(a, FT_F64, (double)term.coefficient)));
    sum = sum ? expr_fold(a, FT_OP_ADD, EXPRS(sum, part)) : part;
  }
  Expr *addend = expr_number(a, FT_F64, constant);
  return !sum ? addend : constant > 0 ? expr_fold(a, FT_OP_ADD, EXPRS(sum, addend)) : sum;
}

// Such as `taps - 1`, which the entry can compute without overflow.
static bool is_early_difference(Translator *t, Expr *wide) {
  Linear form = linear_of(t->arena, wide);
  return form.terms.count == 1 && form.terms.at[0].coefficient == 1 &&
         !is_ring_operation(form.terms.at[0].atom) && is_known_early(t, wide);
}

Expr *assume_no_wrapping(Translator *t, Expr *subscript) {
  enum { MAX_BOUND_STEPS = 200 };
  Arena *a = t->arena;
  if (t->is_exact)
    return subscript;
  if (is_ring_operation(subscript))
    return expr_refold(a, subscript,
                       EXPRS(assume_no_wrapping(t, subscript->args.at[0]),
                             assume_no_wrapping(t, subscript->args.at[1])));
  Expr *narrow = expr_is_op(subscript, FT_OP_CAST) ? subscript->args.at[0] : NULL;
  if (!narrow || (narrow->type != FT_U32 && narrow->type != FT_I32))
    return subscript;
  Expr *wide = unwrapped(t, narrow);
  if (narrow->type == FT_I32 && !expr_equal(wide, subscript) && !is_never_negative(t, wide))
    return assume_below(t, has_large_constant(wide) ? NULL : greatest_magnitude(t, wide), 0x1p31)
               ? wide
               : subscript;
  t->bound_budget = MAX_BOUND_STEPS;
  bool is_natural = is_never_negative(t, wide);
  Expr *highest = !expr_equal(wide, subscript) && (is_natural || is_early_difference(t, wide))
                      ? upper_bound(t, wide)
                      : NULL;
  if (!highest || (!is_natural && !add_premise(t, expr_compare(a, FT_OP_GE, wide, expr_int(a, 0)))))
    return subscript;
  Expr *limit = expr_number(a, FT_F64, (double)type_highest(narrow->type).i);
  Expr *fits = expr_fold(a, FT_OP_LE, EXPRS(highest, limit));
  return add_premise(t, fits) ? wide : subscript;
}
