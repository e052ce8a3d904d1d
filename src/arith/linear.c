// Linear forms: the normal form of FT_I64 sums. Collecting terms is exact even if they wrap.
#include "arith/simplify.h"

bool linear_add_term(Arena *a, Linear *form, Expr *atom, int64_t coefficient) {
  for (int i = 0; i < form->terms.count; i++) {
    Term *term = &form->terms.at[i];
    if (!expr_equal(term->atom, atom))
      continue;
    if (__builtin_add_overflow(term->coefficient, coefficient, &term->coefficient))
      return false;
    if (term->coefficient == 0)
      for (form->terms.count--; i < form->terms.count; i++)
        form->terms.at[i] = form->terms.at[i + 1];
    return true;
  }
  if (coefficient)
    PUSH(a, form->terms, (Term){atom, coefficient});
  return true;
}

// Adds scale * e. False if a coefficient overflows.
static bool add_scaled(Arena *a, Linear *form, Expr *e, int64_t scale) {
  int64_t value, product;
  if (scale == INT64_MIN)
    return false;
  if (expr_is_int(e, &value))
    return !__builtin_mul_overflow(value, scale, &product) &&
           !__builtin_add_overflow(form->constant, product, &form->constant);
  if (e->kind != EXPR_OP || e->type != FT_I64)
    return linear_add_term(a, form, e, scale);
  Expr *x = e->args.at[0], *y = LAST(e->args);
  switch (e->op) {
  case FT_OP_ADD: return add_scaled(a, form, x, scale) && add_scaled(a, form, y, scale);
  case FT_OP_SUB: return add_scaled(a, form, x, scale) && add_scaled(a, form, y, -scale);
  case FT_OP_NEG: return add_scaled(a, form, x, -scale);
  case FT_OP_MUL:
    if (expr_is_int(y, &value) || expr_is_int(x, &value))
      return !__builtin_mul_overflow(value, scale, &product) &&
             add_scaled(a, form, y->kind == EXPR_CONST ? x : y, product);
    break;
  default: break;
  }
  return linear_add_term(a, form, e, scale);
}

Linear linear_of(Arena *a, Expr *e) {
  Linear form = {0};
  bool exact = add_scaled(a, &form, e, 1) && form.constant != INT64_MIN;
  EACH (term, form.terms)
    exact &= term.coefficient != INT64_MIN;
  if (!exact) {
    form = (Linear){0};
    linear_add_term(a, &form, e, 1);
  }
  return form;
}

// Added terms come first, so that `n - i` does not print as `-i + n`.
Expr *linear_expr(Arena *a, Linear form) {
  Expr *sum = NULL;
  EACH (term, form.terms) {
    if (term.coefficient <= 0)
      continue;
    Expr *product = expr_scale(a, term.atom, term.coefficient);
    sum = sum ? expr_add(a, sum, product) : product;
  }
  if (!sum && form.constant) {
    sum = expr_int(a, form.constant);
    form.constant = 0;
  }
  EACH (term, form.terms) {
    if (term.coefficient >= 0)
      continue;
    Expr *product = expr_scale(a, term.atom, (int64_t)-(uint64_t)term.coefficient);
    sum = sum ? expr_sub(a, sum, product) : expr_unary(a, FT_OP_NEG, product);
  }
  return sum ? expr_offset(a, sum, form.constant) : expr_int(a, 0);
}

bool expr_is_linear_in(Arena *a, Expr *e, Var *symbol, int64_t *coefficient, Expr **rest) {
  Linear form = linear_of(a, e), others = {.constant = form.constant};
  *coefficient = 0;
  EACH (term, form.terms) {
    if (expr_is_symbol(term.atom, symbol))
      *coefficient = term.coefficient;
    else if (expr_uses(term.atom, symbol))
      return false;
    else
      PUSH(a, others.terms, term);
  }
  if (rest)
    *rest = linear_expr(a, others);
  return true;
}
