#include "arith/polynomial.h"
#include "arith/simplify.h"

// Terms and coefficients stay so small that no product or sum of two can overflow.
enum { MAX_TERMS = 64, MAX_COEFFICIENT = INT32_MAX };

static int compare_factors(ExprList x, ExprList y) {
  if (x.count != y.count)
    return y.count - x.count;
  for (int i = 0; i < x.count; i++)
    if (x.at[i]->hash != y.at[i]->hash)
      return x.at[i]->hash < y.at[i]->hash ? -1 : 1;
  return 0;
}

Polynomial polynomial_add(Arena *a, Polynomial p, Monomial term) {
  Polynomial sum = {0};
  EACH (old, p) {
    if (term.coefficient && exprs_equal(old.factors, term.factors)) {
      old.coefficient += term.coefficient;
      term.coefficient = 0;
    }
    if (old.coefficient)
      PUSH(a, sum, old);
  }
  if (!term.coefficient)
    return sum;
  PUSH(a, sum, term);
  for (int i = sum.count - 1; i > 0 && compare_factors(sum.at[i - 1].factors, term.factors) > 0;
       i--) {
    sum.at[i] = sum.at[i - 1];
    sum.at[i - 1] = term;
  }
  return sum;
}

static Monomial multiply(Arena *a, Monomial x, Monomial y) {
  Monomial product = {x.coefficient * y.coefficient};
  for (int i = 0, k = 0; i < x.factors.count || k < y.factors.count;) {
    bool from_x = k == y.factors.count ||
                  (i < x.factors.count && x.factors.at[i]->hash <= y.factors.at[k]->hash);
    PUSH(a, product.factors, from_x ? x.factors.at[i++] : y.factors.at[k++]);
  }
  return product;
}

static bool is_small(Polynomial p) {
  EACH (term, p)
    if (term.coefficient > MAX_COEFFICIENT || term.coefficient < -MAX_COEFFICIENT)
      return false;
  return p.count <= MAX_TERMS;
}

// Adds x * y to `sum`. False if that grows too large.
static bool add_product(Arena *a, Polynomial *sum, Polynomial x, Polynomial y) {
  if (!is_small(x) || !is_small(y))
    return false;
  EACH (left, x)
    EACH (right, y)
      if (!is_small(*sum = polynomial_add(a, *sum, multiply(a, left, right))))
        return false;
  return true;
}

static Polynomial single(Arena *a, int64_t coefficient, Expr *factor) {
  return polynomial_add(
      a, (Polynomial){0},
      (Monomial){coefficient, factor ? LIST_COPY(a, EXPRS(factor)) : (ExprList){0}});
}

Polynomial polynomial_of(Arena *a, Expr *e) {
  if (expr_is_op(e, FT_OP_MUL)) {
    Polynomial product = {0};
    bool small =
        add_product(a, &product, polynomial_of(a, e->args.at[0]), polynomial_of(a, e->args.at[1]));
    return small ? product : single(a, 1, e);
  }
  Linear form = linear_of(a, e);
  Polynomial sum = single(a, form.constant, NULL);
  bool small = is_small(sum);
  EACH (term, form.terms) {
    Polynomial atom =
        expr_is_op(term.atom, FT_OP_MUL) ? polynomial_of(a, term.atom) : single(a, 1, term.atom);
    small = small && add_product(a, &sum, single(a, term.coefficient, NULL), atom);
  }
  return small ? sum : single(a, 1, e);
}

Expr *polynomial_expr(Arena *a, Polynomial p) {
  Linear form = {0};
  EACH (term, p) {
    Expr *product = expr_int(a, 1);
    EACH (factor, term.factors)
      product = expr_mul(a, product, factor);
    if (term.factors.count)
      PUSH(a, form.terms, (Term){product, term.coefficient});
    else
      form.constant = term.coefficient;
  }
  return linear_expr(a, form);
}

// Whether `divisor` divides the term; then the term becomes the quotient.
static bool divide_term(Arena *a, Monomial *term, Monomial divisor) {
  Monomial quotient = {term->coefficient / divisor.coefficient};
  int matched = 0;
  EACH (factor, term->factors) {
    if (matched < divisor.factors.count && expr_equal(factor, divisor.factors.at[matched]))
      matched++;
    else
      PUSH(a, quotient.factors, factor);
  }
  if (matched < divisor.factors.count || term->coefficient % divisor.coefficient)
    return false;
  *term = quotient;
  return true;
}

Polynomial polynomial_divide(Arena *a, Polynomial *p, Polynomial divisor) {
  Polynomial quotient = {0};
  for (int i = 0, steps = 0; i < p->count && steps < MAX_TERMS; i++) {
    Monomial term = p->at[i];
    if (!divide_term(a, &term, divisor.at[0]))
      continue;
    Polynomial rest = *p;
    if (!add_product(a, &rest, (Polynomial){&(Monomial){-term.coefficient, term.factors}, 1, 0},
                     divisor))
      break;
    quotient = polynomial_add(a, quotient, term);
    *p = rest;
    i = -1;
    steps++;
  }
  return quotient;
}

int polynomial_degree(Polynomial p) {
  return p.count ? p.at[0].factors.count : 0;
}
