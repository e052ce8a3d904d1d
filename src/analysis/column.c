// Columns for what is not affine, and the formulas that define them. A definition must have a
// solution whatever the operands are, since it is assumed even where the term is not evaluated.
#include "analysis/model.h"

#include "support/number.h"

static const Affine zero = {0}, one = {.constant = 1};

static Column *column_new(Model *m, Column fields) {
  fields.id = m->column_count++;
  return arena_copy(m->arena, &fields, 1, sizeof fields);
}

static bool formulas_equal(Formula *x, Formula *y) {
  return x == y || (x && y && x->kind == y->kind && affine_equal(x->affine, y->affine) &&
                    formulas_equal(x->left, y->left) && formulas_equal(x->right, y->right));
}

static bool columns_equal(const Column *x, const Column *y) {
  return x->kind == y->kind && x->owner == y->owner && affine_equal(x->x, y->x) &&
         affine_equal(x->y, y->y) && formulas_equal(x->cond, y->cond) &&
         (x->expr == y->expr || (x->expr && y->expr && expr_equal(x->expr, y->expr)));
}

// Finds the column, or else makes it and returns true.
static bool intern(Model *m, Column fields, Column **column) {
  uint64_t hash = hash_mix(affine_hash(fields.x), affine_hash(fields.y));
  const void *key =
      (const void *)(uintptr_t)(hash_mix(hash, fields.expr ? fields.expr->hash : 0) | 1);
  fields.older = map_get(&m->columns, key);
  for (*column = fields.older; *column; *column = (*column)->older)
    if (columns_equal(*column, &fields))
      return false;
  *column = column_new(m, fields);
  map_put(m->arena, &m->columns, key, *column);
  return true;
}

// Values of FT_U64 are modelled by the FT_I64 with the same bits.
static void bound_by_type(Arena *a, Column *column) {
  Type type = column->expr->type;
  if (type != FT_BOOL && (!type_is_integer(type) || ft_type_size(type) == 8))
    return;
  Affine low = affine_constant(type == FT_BOOL ? 0 : type_lowest(type).i);
  Affine high = affine_constant(type == FT_BOOL ? 1 : type_highest(type).i);
  Formula *range = formula_between(a, low, affine_column(a, column), high);
  *(ft_type_size(type) < 4 ? &column->definition : &column->lemma) = range;
}

Column *column_free(Model *m, Frame *owner, Expr *expr) {
  int depth = owner ? owner->link->depth : UNSTABLE;
  return column_new(
      m, (Column){COLUMN_FREE, .expr = expr, .depth = depth, .doubt = NO_DOUBT, .owner = owner});
}

Column *column_param(Model *m, Expr *symbol) {
  Column *column;
  if (intern(m, (Column){COLUMN_FREE, .expr = symbol, .doubt = NO_DOUBT}, &column))
    bound_by_type(m->arena, column);
  return column;
}

// `x & 12` lies between 0 and 12.
static void bound_by_mask(Arena *a, Column *column) {
  if (!expr_is_op(column->expr, FT_OP_BIT_AND))
    return;
  int64_t mask;
  EACH (operand, column->expr->args)
    if (expr_is_int(operand, &mask) && mask >= 0 && mask <= INT32_MAX)
      column->definition =
          formula_between(a, zero, affine_column(a, column), affine_constant(mask));
}

Column *column_opaque(Model *m, Frame *owner, Expr *e) {
  int depth = owner ? owner->link->depth : UNSTABLE;
  Column fields = {COLUMN_OPAQUE, .expr = e, .depth = depth, .doubt = depth, .owner = owner};
  Column *column = owner ? NULL : column_new(m, fields);
  if (column || intern(m, fields, &column)) {
    bound_by_type(m->arena, column);
    bound_by_mask(m->arena, column);
  }
  return column;
}

// A function of other columns varies as the deepest of them does.
static bool derive(Model *m, Column fields, bool is_exact, Column **column) {
  ColumnList operands = {0};
  affine_columns(m->arena, fields.x, &operands);
  affine_columns(m->arena, fields.y, &operands);
  formula_columns(m->arena, fields.cond, &operands);
  fields.doubt = NO_DOUBT;
  EACH (operand, operands) {
    if (operand->depth >= fields.depth) {
      fields.depth = operand->depth;
      fields.owner = operand->owner;
    }
    fields.doubt = max64(fields.doubt, is_exact ? operand->doubt : operand->depth);
  }
  return intern(m, fields, column);
}

static Formula *times_positive(Arena *a, Affine product, Affine y) {
  Formula *grows = formula_and(a, formula_le(a, one, y), formula_le(a, y, product));
  Formula *stays = formula_and(a, formula_eq(a, y, zero), formula_eq(a, product, zero));
  Formula *falls = formula_and(a, formula_lt(a, y, zero), formula_le(a, product, y));
  return formula_or(a, formula_or(a, grows, stays), falls);
}

// By the sign of x. Applied to the difference of two products with one factor y, this shows that
// `i*n + j` names a different cell for each i, as long as 0 <= j < n.
Formula *product_lemma(Arena *a, Affine product, Affine x, Affine y) {
  Formula *none = formula_and(a, formula_eq(a, x, zero), formula_eq(a, product, zero));
  Formula *positive = formula_and(a, formula_lt(a, zero, x), times_positive(a, product, y));
  Formula *negative =
      formula_and(a, formula_lt(a, x, zero), times_positive(a, affine_scale(a, product, -1), y));
  return formula_or(a, formula_or(a, none, positive), negative);
}

// Products are compared with those that have the same `factor`.
static Affine product_by(Model *m, Affine x, Affine factor) {
  Arena *a = m->arena;
  Affine varying = {x.terms};
  Column *column;
  if (derive(m, (Column){COLUMN_PRODUCT, .x = varying, .y = factor}, false, &column))
    column->lemma = product_lemma(a, affine_column(a, column), varying, factor);
  return affine_combine(a, affine_column(a, column), x.constant, factor);
}

Affine model_product(Model *m, Affine x, Affine y) {
  Column *left = affine_deepest(x), *right = affine_deepest(y);
  if (!left || !right)
    return left ? affine_scale(m->arena, x, y.constant) : affine_scale(m->arena, y, x.constant);
  bool x_varies = left->depth != right->depth ? left->depth > right->depth : left->id >= right->id;
  return x_varies ? product_by(m, x, y) : product_by(m, y, x);
}

// Multiples of the divisor come out, so that (8*i + j) / 4 is 2*i + j / 4.
static Affine quotient_by_constant(Model *m, Affine x, int64_t divisor) {
  Arena *a = m->arena;
  Affine whole = affine_constant(floor_div(x.constant, divisor));
  EACH (term, x.terms)
    if (term.coefficient % divisor == 0)
      whole = affine_combine(a, whole, term.coefficient / divisor, affine_column(a, term.column));
  Affine rest = affine_combine(a, x, -divisor, whole);
  if (!rest.terms.count)
    return whole;
  Column *column;
  if (derive(m, (Column){COLUMN_QUOTIENT, .x = rest, .y = affine_constant(divisor)}, true,
             &column)) {
    Affine remainder = affine_combine(a, rest, -divisor, affine_column(a, column));
    column->definition = formula_between(a, zero, remainder, affine_constant(divisor - 1));
  }
  return affine_add(a, whole, affine_column(a, column));
}

// Makes both columns, tied by x = quotient * divisor + remainder.
static Column *divide_by_variable(Model *m, ColumnKind wanted, Affine x, Affine divisor) {
  Arena *a = m->arena;
  Column *quotient, *remainder;
  derive(m, (Column){COLUMN_QUOTIENT, .x = x, .y = divisor}, false, &quotient);
  if (derive(m, (Column){COLUMN_REMAINDER, .x = x, .y = divisor}, false, &remainder)) {
    Affine q = affine_column(a, quotient), r = affine_column(a, remainder);
    Formula *undefined = formula_le(a, divisor, zero);
    Formula *in_range =
        formula_or(a, formula_lt(a, r, divisor), formula_and(a, undefined, formula_eq(a, r, zero)));
    Formula *adds_up = formula_eq(a, x, affine_add(a, product_by(m, q, divisor), r));
    remainder->definition = formula_and(a, formula_le(a, zero, r), in_range);
    remainder->lemma = quotient->lemma = formula_or(a, adds_up, undefined);
    // The quotient lies between 0 and x.
    quotient->definition =
        formula_or(a, formula_between(a, zero, q, x),
                   formula_and(a, formula_lt(a, x, zero), formula_between(a, x, q, zero)));
  }
  return wanted == COLUMN_QUOTIENT ? quotient : remainder;
}

Affine model_quotient(Model *m, Affine x, Affine divisor) {
  if (!divisor.terms.count)
    return divisor.constant > 0 ? quotient_by_constant(m, x, divisor.constant) : zero;
  return affine_column(m->arena, divide_by_variable(m, COLUMN_QUOTIENT, x, divisor));
}

Affine model_remainder(Model *m, Affine x, Affine divisor) {
  if (!divisor.terms.count)
    return affine_combine(m->arena, x, -divisor.constant, model_quotient(m, x, divisor));
  return affine_column(m->arena, divide_by_variable(m, COLUMN_REMAINDER, x, divisor));
}

Affine model_extremum(Model *m, ColumnKind kind, Affine x, Affine y) {
  Arena *a = m->arena;
  Affine gap = affine_sub(a, y, x);
  if (!gap.terms.count)
    return (gap.constant >= 0) == (kind == COLUMN_MIN) ? x : y;
  Column *column;
  if (derive(m, (Column){kind, .x = x, .y = y}, true, &column)) {
    int sign = kind == COLUMN_MIN ? 1 : -1;
    Affine to_x = affine_scale(a, affine_sub(a, x, affine_column(a, column)), sign);
    Affine to_y = affine_scale(a, affine_sub(a, y, affine_column(a, column)), sign);
    Formula *bounded = formula_and(a, formula_le(a, zero, to_x), formula_le(a, zero, to_y));
    Formula *attained = formula_or(a, formula_eq(a, to_x, zero), formula_eq(a, to_y, zero));
    column->definition = formula_and(a, bounded, attained);
  }
  return affine_column(a, column);
}

Affine model_choice(Model *m, Formula *cond, Affine x, Affine y) {
  Arena *a = m->arena;
  if (cond->kind == FORMULA_TRUE || affine_equal(x, y))
    return x;
  if (cond->kind == FORMULA_FALSE)
    return y;
  Column *column;
  if (derive(m, (Column){COLUMN_CHOICE, .x = x, .y = y, .cond = cond}, true, &column)) {
    Affine value = affine_column(a, column);
    column->definition = formula_or(a, formula_and(a, cond, formula_eq(a, value, x)),
                                    formula_and(a, formula_not(a, cond), formula_eq(a, value, y)));
  }
  return affine_column(a, column);
}
