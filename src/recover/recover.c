// A flat subscript, multiplied out, is a sum of varying factors times invariant ones. The invariant
// ones are the strides, and dividing the subscript by each in turn gives its subscripts. That is an
// identity, so any choice of strides is right. The choice matters to speed alone: if a written
// buffer's subscripts leave their extents, the entry runs the unscheduled loops.
#include "recover/recover.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "recover/flat_buffer.h"
#include "support/number.h"

#include <stdlib.h>

static void find_in_expr(Recovery *r, Use here, Expr *e);

// `y == 0 ? at : at - n` is `at + (y == 0 ? 0 : -1) * n`, which shows its rows.
static Expr *factor_choice(const Rewriter *w, Expr *e) {
  Recovery *r = w->data;
  Arena *a = w->arena;
  if (!expr_is_op(e, FT_OP_SELECT) || e->type != FT_I64 || !expr_is_speculable(e))
    return e;
  Polynomial gap = polynomial_of(a, expr_sub(a, e->args.at[2], e->args.at[1]));
  if (gap.count != 1 || factors_of(r, gap.at[0], false).count ||
      polynomial_degree(polynomial_of(a, e->args.at[1])) < 2)
    return e;
  Expr *steps = expr_select(a, e->args.at[0], expr_int(a, 0), expr_int(a, gap.at[0].coefficient));
  gap.at[0].coefficient = 1;
  return expr_add(a, e->args.at[1], expr_mul(a, steps, polynomial_expr(a, gap)));
}

static void find_in_access(Recovery *r, Use here, Var *var, ExprList index) {
  EACH (subscript, index)
    find_in_expr(r, here, subscript);
  if (var != r->buffer.var)
    return;
  Expr *flat = invariants_expand(r->invariants, index.at[0]);
  here.flat = polynomial_of(r->arena, rewrite_expr(&(Rewriter){r->arena, r, factor_choice}, flat));
  here.index = index;
  PUSH(r->arena, r->uses, here);
}

static Use under(Recovery *r, Use here, Expr *cond) {
  cond = invariants_expand(r->invariants, cond);
  here.facts = facts_assume(r->arena, here.facts, cond);
  here.limits = LIST_COPY(r->arena, here.limits);
  PUSH(r->arena, here.limits, cond);
  return here;
}

static void find_in_expr(Recovery *r, Use here, Expr *e) {
  if (!expr_uses(e, r->buffer.var))
    return;
  r->escapes |= e->kind == EXPR_ADDRESS && e->var == r->buffer.var;
  if (e->kind == EXPR_LOAD) {
    find_in_access(r, here, e->var, e->args);
    return;
  }
  for (int i = 0; i < e->args.count; i++) {
    bool guarded = i == 1 && (expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND));
    Use operand = guarded ? under(r, here, e->args.at[0]) : here;
    operand.may_be_skipped |=
        i && !guarded && (expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_OR));
    find_in_expr(r, operand, e->args.at[i]);
  }
}

static void find_in_list(Recovery *r, Use here, StmtList list) {
  Arena *a = r->arena;
  EACH (s, list) {
    find_in_access(r, here, stmt_is_write(s) ? s->var : NULL, s->index);
    EACH (e, EXPRS(s->value, s->cond, s->begin, s->end))
      find_in_expr(r, here, e);
    Use inside = s->kind == FT_STMT_IF ? under(r, here, s->cond) : here;
    inside.may_be_skipped |= s->kind == FT_STMT_WHILE;
    if (s->kind == FT_STMT_FOR) {
      inside.may_be_skipped |= llabs(s->step) != 1;
      Expr *i = expr_symbol(a, s->var);
      inside = under(r, inside, expr_binary(a, s->step > 0 ? FT_OP_GE : FT_OP_LE, i, s->begin));
      inside = under(r, inside, expr_binary(a, s->step > 0 ? FT_OP_LT : FT_OP_GT, i, s->end));
    }
    find_in_list(r, inside, s->body);
    if (s->orelse.count)
      find_in_list(r, s->kind == FT_STMT_IF ? under(r, here, expr_not(a, s->cond)) : here,
                   s->orelse);
    here.facts = facts_after(a, here.facts, s);
    here.may_be_skipped |= s->kind == FT_STMT_IF && stmts_jump_out(STMTS(s));
  }
}

ExprList factors_of(Recovery *r, Monomial term, bool invariant) {
  ExprList factors = {0};
  EACH (factor, term.factors)
    if (is_invariant(r->invariants, factor) == invariant)
      PUSH(r->arena, factors, factor);
  return factors;
}

static bool divides(Arena *a, Polynomial divisor, Polynomial p) {
  polynomial_divide(a, &p, divisor);
  return !p.count;
}

static int64_t content_of(Polynomial p) {
  int64_t content = 0;
  EACH (term, p)
    content = gcd64(term.coefficient, content);
  return content;
}

static Polynomial rescaled(Arena *a, Polynomial p, int64_t from, int64_t to) {
  p = LIST_COPY(a, p);
  for (int i = 0; i < p.count; i++)
    p.at[i].coefficient = p.at[i].coefficient / from * to;
  return p;
}

// Whether a stride is negative where it is used. A loop that runs has a positive number of trips,
// so those are divided out, as in `y * (w - k + 1)`. Sizes are positive, and if that leaves it open
// the stride is taken as it was written.
static bool is_negative(Recovery *r, const Use *use, Polynomial stride) {
  Arena *a = r->arena;
  EACH (limit, use->limits) {
    Polynomial trips =
        expr_is_op(limit, FT_OP_LT) ? polynomial_of(a, limit->args.at[1]) : (Polynomial){0};
    while (trips.count > 1 && divides(a, trips, stride))
      stride = polynomial_divide(a, &(Polynomial){stride.at, stride.count}, trips);
  }
  EACH (term, stride)
    if (term.factors.count == polynomial_degree(stride) && term.coefficient > 0)
      return false;
  return true;
}

// Multiples of one stride share a dimension. Of two of one degree, the first met is the outer.
static void add_stride(Recovery *r, const Use *use, Polynomial stride) {
  Arena *a = r->arena;
  int64_t content = is_negative(r, use, stride) ? -content_of(stride) : content_of(stride);
  Polynomial primitive = rescaled(a, stride, content, 1);
  for (int d = 0; d < r->strides.count; d++) {
    Polynomial *old = &r->strides.at[d];
    if (polynomial_degree(*old) == polynomial_degree(stride) && divides(a, primitive, *old)) {
      *old = rescaled(a, *old, content_of(*old), gcd64(content, content_of(*old)));
      return;
    }
  }
  PUSH(a, r->strides, rescaled(a, primitive, 1, llabs(content)));
  Polynomial *at = r->strides.at;
  for (int d = r->strides.count - 1;
       d > 0 && polynomial_degree(at[d - 1]) < polynomial_degree(at[d]); d--) {
    Polynomial outer = at[d];
    at[d] = at[d - 1];
    at[d - 1] = outer;
  }
}

// Of the terms of `p` with these varying factors, the sum of what is invariant.
static Polynomial coefficient_of(Recovery *r, Polynomial p, ExprList varying) {
  Polynomial sum = {0};
  EACH (term, p)
    if (exprs_equal(factors_of(r, term, false), varying))
      sum = polynomial_add(r->arena, sum, (Monomial){term.coefficient, factors_of(r, term, true)});
  return sum;
}

// `a[i*n + i]` gives n + 1, which is no new stride if n is one; so single terms go first.
static void find_strides(Recovery *r, const Use *use, bool single_terms) {
  Polynomial flat = use->flat;
  // Iterators in the order of their loops, and then whatever else varies.
  for (int pass = 0; pass <= use->limits.count; pass++) {
    EACH (term, flat) {
      ExprList varying = factors_of(r, term, false);
      if (!varying.count || (pass < use->limits.count &&
                             !(use->limits.at[pass]->args.count &&
                               exprs_equal(varying, SLICE(use->limits.at[pass]->args, 0, 1)))))
        continue;
      Polynomial stride = coefficient_of(r, flat, varying), rest = stride;
      if (!polynomial_degree(stride) || (stride.count == 1) != single_terms)
        continue;
      EACH (known, r->strides)
        if (!single_terms && polynomial_degree(known) == polynomial_degree(rest))
          polynomial_divide(r->arena, &rest, known);
      if (polynomial_degree(rest) == polynomial_degree(stride))
        add_stride(r, use, stride);
    }
  }
}

// A term that every use has is where the array starts, unless the loops' own limits speak of it, as
// of the n in `a[i*n + n - 1 - j]`.
static bool is_offset(Recovery *r, Monomial term) {
  if (!term.factors.count || factors_of(r, term, false).count)
    return false;
  EACH (use, r->uses) {
    bool found = false, limited = true;
    EACH (other, use.flat)
      found |= other.coefficient == term.coefficient && exprs_equal(other.factors, term.factors);
    EACH (factor, term.factors) {
      bool named = false;
      EACH (limit, use.limits)
        named |= expr_contains(limit, factor);
      EACH (stride, r->strides)
        named |= expr_contains(polynomial_expr(r->arena, stride), factor);
      limited &= named;
    }
    if (!found || limited)
      return false;
  }
  return true;
}

static void take_offset(Recovery *r) {
  Arena *a = r->arena;
  Polynomial offset = {0};
  EACH (term, r->uses.at[0].flat)
    if (is_offset(r, term))
      offset = polynomial_add(a, offset, term);
  for (int i = 0; i < r->uses.count; i++)
    EACH (term, offset)
      r->uses.at[i].flat =
          polynomial_add(a, r->uses.at[i].flat, (Monomial){-term.coefficient, term.factors});
  if (offset.count)
    r->buffer.offset = invariant_at_entry(a, polynomial_expr(a, offset));
}

Expr *exact_extent(Recovery *r, int d) {
  Polynomial outer = r->strides.at[d - 1];
  if (d < r->strides.count) {
    Polynomial quotient = polynomial_divide(r->arena, &outer, r->strides.at[d]);
    return outer.count ? NULL : polynomial_expr(r->arena, quotient);
  }
  return polynomial_expr(r->arena, outer);
}

// Division makes `i*n + n - 1` into [i + 1][-1]. A subscript that cannot be in range borrows.
static void carry(Recovery *r, Use *use, int d, Expr *extent) {
  Arena *a = r->arena;
  Expr **index = use->index.at;
  int step = facts_prove(a, use->facts, expr_compare(a, FT_OP_LT, index[d], expr_int(a, 0))) ? -1
             : facts_prove(a, use->facts, expr_compare(a, FT_OP_GE, index[d], extent))       ? 1
                                                                                             : 0;
  index[d] = linear_expr(a, linear_of(a, expr_sub(a, index[d], expr_scale(a, extent, step))));
  index[d - 1] = linear_expr(a, linear_of(a, expr_offset(a, index[d - 1], step)));
}

// Returns whether an invariant term other than a constant is left in the last subscript.
static bool divide_use(Recovery *r, Use *use) {
  Arena *a = r->arena;
  Polynomial rest = use->flat;
  use->index = (ExprList){0};
  EACH (stride, r->strides)
    PUSH(a, use->index, polynomial_expr(a, polynomial_divide(a, &rest, stride)));
  PUSH(a, use->index, polynomial_expr(a, rest));
  for (int d = r->strides.count; d > 0; d--)
    if (exact_extent(r, d))
      carry(r, use, d, exact_extent(r, d));
  return polynomial_degree(coefficient_of(r, rest, (ExprList){0})) > 0;
}

// In `t*3*C + C + h*size + i`, nothing says that C is a whole number of `size`. It is left over,
// and would put i out of range; so a written buffer does without that stride.
void divide_uses(Recovery *r) {
  bool left_over = false;
  for (int i = 0; i < r->uses.count; i++)
    left_over |= divide_use(r, &r->uses.at[i]);
  int last = r->strides.count - 1;
  if (left_over && r->is_written && last > 0 && !exact_extent(r, last)) {
    r->strides.count--;
    divide_uses(r);
  }
}

static void describe_dimensions(Recovery *r) {
  Arena *a = r->arena;
  Buffer *b = &r->buffer;
  b->extents = b->strides = (ExprList){0};
  b->unpromised = 0;
  EACH (stride, r->strides)
    PUSH(a, b->strides, invariant_at_entry(a, polynomial_expr(a, stride)));
  PUSH(a, b->strides, expr_int(a, 1));
  PUSH(a, b->extents, NULL);
  b->recovered = r->is_written && r->strides.count;
  for (int d = 1; d < b->strides.count; d++) {
    Expr *extent = exact_extent(r, d), *stride = b->strides.at[d], *one = expr_int(a, 1);
    // A stride below 1 gives the next dimension in no room, so the entry's test fails.
    extent = extent
                 ? invariant_at_entry(a, extent)
                 : expr_binary(a, FT_OP_FLOOR_DIV, b->strides.at[d - 1], expr_max(a, stride, one));
    PUSH(a, b->extents, b->recovered ? extent : NULL);
  }
}

// Splits a subscript into a multiple of `factor` and a rest that is provably below it.
static bool split_subscript(Arena *a, const Use *use, int d, int64_t factor, Expr **parts) {
  Linear form = linear_of(a, use->index.at[d]), outer = {0}, inner = {.constant = form.constant};
  EACH (term, form.terms) {
    if (term.coefficient % factor == 0)
      PUSH(a, outer.terms, (Term){term.atom, term.coefficient / factor});
    else
      PUSH(a, inner.terms, term);
  }
  Interval range = expr_interval(a, use->facts, linear_expr(a, inner));
  if (range.low == INT64_MIN || floor_div(range.low, factor) != floor_div(range.high, factor))
    return false;
  outer.constant = floor_div(range.low, factor);
  inner.constant -= outer.constant * factor;
  parts[0] = linear_expr(a, outer);
  parts[1] = linear_expr(a, inner);
  return true;
}

static ExprList with_pair(Arena *a, ExprList list, int d, Expr *outer, Expr *inner) {
  ExprList result = SLICE(list, 0, d);
  APPEND(a, result, EXPRS(outer, inner));
  APPEND(a, result, SLICE(list, d + 1, list.count));
  return result;
}

// Whether a use that reaches one cell of a row reaches them all, so that the whole row exists: its
// subscript is an iterator that only its own two constant bounds limit.
static bool covers_row(Arena *a, const Use *use, Expr *subscript, int64_t length) {
  Linear form = linear_of(a, subscript);
  if (use->may_be_skipped || form.terms.count != 1 || llabs(form.terms.at[0].coefficient) != 1 ||
      form.terms.at[0].atom->kind != EXPR_SYMBOL)
    return false;
  Expr *iterator = form.terms.at[0].atom;
  EACH (limit, use->limits) {
    bool is_constant_bound = limit->args.count == 2 && expr_equal(limit->args.at[0], iterator) &&
                             expr_is_int(limit->args.at[1], NULL) && limit->op != FT_OP_NE;
    if (expr_uses(limit, iterator->var) && !is_constant_bound)
      return false;
  }
  Interval range = expr_interval(a, use->facts, subscript);
  return iterator->var->kind == VAR_ITERATOR && range.low == 0 && range.high == length - 1;
}

static bool split_dimension(Recovery *r, int d, int64_t factor) {
  Arena *a = r->arena;
  Buffer *b = &r->buffer;
  Polynomial extent = b->extents.at[d] ? polynomial_of(a, b->extents.at[d]) : (Polynomial){0};
  Polynomial rows = polynomial_divide(a, &extent, polynomial_of(a, expr_int(a, factor)));
  Expr **parts = NEW_ARRAY(a, Expr *, 2 * r->uses.count);
  bool varies = false, rows_exist = true;
  for (int i = 0; i < r->uses.count; i++) {
    if (extent.count || !split_subscript(a, &r->uses.at[i], d, factor, parts + 2 * i))
      return false;
    // The loop over what an unrolled one leaves starts at `n / 4 * 4`, and shows no rows.
    bool is_rest = parts[2 * i]->kind != EXPR_CONST && is_invariant(r->invariants, parts[2 * i]);
    varies |= parts[2 * i + 1]->kind != EXPR_CONST && !is_rest;
    rows_exist &= covers_row(a, &r->uses.at[i], parts[2 * i + 1], factor);
  }
  if (!varies)
    return false;
  unsigned before = b->unpromised & ((2U << d) - 1), after = b->unpromised >> d << (d + 1);
  b->unpromised = before | after | (unsigned)!(rows_exist || b->recovered) << (d + 1);
  for (int i = 0; i < r->uses.count; i++)
    r->uses.at[i].index = with_pair(a, r->uses.at[i].index, d, parts[2 * i], parts[2 * i + 1]);
  b->extents = with_pair(a, b->extents, d, b->extents.at[d] ? polynomial_expr(a, rows) : NULL,
                         expr_int(a, factor));
  b->strides =
      with_pair(a, b->strides, d, expr_scale(a, b->strides.at[d], factor), b->strides.at[d]);
  return true;
}

// `a[i*64 + j]` is affine as it is, but its tiles are boxes only in two dimensions. The largest
// factor goes first, and the loop comes to the rest as the next dimension.
static void split_constant_strides(Recovery *r) {
  for (int d = 0; d < r->buffer.strides.count && r->buffer.strides.count < MAX_RANK; d++) {
    for (int64_t below = INT32_MAX, tries = 0; below > 1 && tries < 4; tries++) {
      int64_t factor = 1;
      EACH (use, r->uses)
        EACH (term, linear_of(r->arena, use.index.at[d]).terms)
          if (llabs(term.coefficient) < below)
            factor = max64(factor, llabs(term.coefficient));
      below = factor > 1 && split_dimension(r, d, factor) ? 0 : factor;
    }
  }
}

static ExprList next_index(Recovery *r) {
  return r->uses.at[r->next_use++].index;
}

static Expr *replace_load(const Rewriter *w, Expr *e) {
  Recovery *r = w->data;
  return e->kind == EXPR_LOAD && e->var == r->flat
             ? expr_load(w->arena, r->buffer.var, next_index(r))
             : e;
}

static void replace_store(const Rewriter *w, Stmt *s, StmtList *out) {
  Recovery *r = w->data;
  bool stores = stmt_is_write(s) && s->var == r->flat;
  ExprList index = stores ? next_index(r) : s->index;
  struct ft_stmt fields = *rewrite_parts(w, s);
  if (stores) {
    fields.var = r->buffer.var;
    fields.index = index;
  }
  fields.promises = LIST_COPY(w->arena, fields.promises);
  for (int i = 0; i < fields.promises.count; i++)
    if (fields.promises.at[i].var == r->flat)
      fields.promises.at[i].var = r->buffer.var;
  PUSH(w->arena, *out, stmt_new(w->arena, fields));
}

static bool choose_dimensions(Recovery *r) {
  EACH (use, r->uses)
    r->escapes |= exprs_use(use.index, r->buffer.var);
  if (r->escapes || !r->uses.count)
    return false;
  for (int pass = 0; pass < 2; pass++)
    EACH (use, r->uses)
      find_strides(r, &use, pass == 0);
  if (r->strides.count >= MAX_RANK)
    return false;
  if (r->strides.count)
    take_offset(r);
  divide_uses(r);
  if (r->is_written && !fit_uses_to_rows(r))
    return false;
  describe_dimensions(r);
  split_constant_strides(r);
  return r->buffer.strides.count > 1;
}

// Other buffers' descriptions and the invariants name their cells as they are.
static bool is_candidate(Func *f, const Invariants *invariants, const Buffer *b) {
  if (b->var->rank != 1 || !b->base || b->offset || !expr_is(b->strides.at[0], 1) ||
      b->fixed_cells.count || exprs_use(invariants->loads, b->var))
    return false;
  EACH (other, f->buffers)
    if (exprs_use(EXPRS(other.base, other.offset, other.length), b->var) ||
        exprs_use(other.extents, b->var) || exprs_use(other.strides, b->var))
      return false;
  return true;
}

// A description may load only from buffers before it.
static bool loads_from_later(Func *f, int position, const Buffer *b) {
  EACH (later, SLICE(f->buffers, position, f->buffers.count))
    if (expr_uses(b->offset, later.var) || exprs_use(b->strides, later.var))
      return true;
  return false;
}

Func *recover_dimensions(Arena *a, Func *original) {
  struct Func *f = func_copy(a, original);
  Invariants invariants = invariants_of(a, original);
  for (int i = 0, left = f->buffers.count; left > 0; left--, i++) {
    Buffer old = f->buffers.at[i];
    if (!is_candidate(f, &invariants, &old))
      continue;
    Recovery r = {a, &invariants, old, old.var, stmts_write(f->root->body, old.var)};
    find_in_list(&r, (Use){0}, f->root->body);
    if (!choose_dimensions(&r))
      continue;
    r.buffer.var = var_new(a, VAR_BUFFER, old.var->name, old.var->type, r.buffer.strides.count);
    r.buffer.length = old.extents.at[0];
    f->root = rewrite_stmts(&(Rewriter){a, &r, replace_load, replace_store}, STMTS(f->root)).at[0];
    int position = i;
    if (loads_from_later(f, i, &r.buffer))
      for (i--; position + 1 < f->buffers.count; position++)
        f->buffers.at[position] = f->buffers.at[position + 1];
    f->buffers.at[position] = r.buffer;
  }
  return f;
}
