#include "arith/bound.h"

#include "support/number.h"

Expr *bound_of(const Bounder *b, Expr *e, bool upper) {
  Arena *a = b->arena;
  Linear form = linear_of(a, e);
  Expr *sum = expr_int(a, form.constant);
  EACH (term, form.terms) {
    Expr *bound = b->atom(b, term.atom, upper == (term.coefficient > 0));
    if (!bound)
      return NULL;
    sum = expr_add(a, sum, expr_scale(a, bound, term.coefficient));
  }
  return linear_expr(a, linear_of(a, sum));
}

// A minimum is at most either operand, so one upper bound will do; likewise for a maximum.
static Expr *bound_of_extremum(const Bounder *b, Op op, Expr *x, Expr *y, bool upper) {
  x = bound_of(b, x, upper);
  y = bound_of(b, y, upper);
  if (x && y)
    return expr_fold(b->arena, op, EXPRS(x, y));
  return upper != (op == FT_OP_MIN) ? NULL : x ? x : y;
}

typedef struct {
  Expr *same, *other; // the bound on the side that is asked for, and that on the other side
} Ends;

static Ends ends_of(const Bounder *b, Expr *e, bool upper) {
  return (Ends){bound_of(b, e, upper), bound_of(b, e, !upper)};
}

static bool is_fixed(Ends ends) {
  return ends.same && ends.other && expr_equal(ends.same, ends.other);
}

// A negative factor swaps the ends, so one of unknown sign needs both.
static Expr *bound_of_multiple(const Bounder *b, Ends x, Expr *factor, bool upper) {
  Arena *a = b->arena;
  if (x.same && facts_prove(a, b->facts, expr_compare(a, FT_OP_GE, factor, expr_int(a, 0))))
    return expr_mul(a, x.same, factor);
  if (!x.same || !x.other)
    return NULL;
  return (upper ? expr_max : expr_min)(a, expr_mul(a, x.same, factor),
                                       expr_mul(a, x.other, factor));
}

Expr *bound_of_operator(const Bounder *b, Expr *e, bool upper) {
  if (e->kind != EXPR_OP || e->args.count < 2)
    return NULL;
  Arena *a = b->arena;
  Expr *x = e->args.at[e->args.count - 2], *y = LAST(e->args);
  if (e->op == FT_OP_SELECT)
    return bound_of_extremum(b, upper ? FT_OP_MAX : FT_OP_MIN, x, y, upper);
  if (e->op == FT_OP_MIN || e->op == FT_OP_MAX)
    return bound_of_extremum(b, e->op, x, y, upper);
  if (e->op == FT_OP_MUL) {
    Ends left = ends_of(b, x, upper), right = ends_of(b, y, upper);
    return is_fixed(right)  ? bound_of_multiple(b, left, right.same, upper)
           : is_fixed(left) ? bound_of_multiple(b, right, left.same, upper)
                            : NULL;
  }
  int64_t divisor;
  if (!expr_is_int(y, &divisor) || divisor <= 0)
    return NULL;
  if (e->op == FT_OP_FLOOR_MOD || e->op == FT_OP_REM) {
    Interval known = expr_interval(a, b->facts, e);
    int64_t least = e->op == FT_OP_REM ? 1 - divisor : 0;
    return expr_int(a, upper ? min64(known.high, divisor - 1) : max64(known.low, least));
  }
  bool is_quotient = e->op == FT_OP_FLOOR_DIV || e->op == FT_OP_CEIL_DIV || e->op == FT_OP_DIV;
  x = is_quotient ? bound_of(b, x, upper) : NULL;
  return x ? expr_fold(a, e->op, EXPRS(x, y)) : NULL;
}

typedef struct {
  Var *symbol;
  Expr *low, *high;
} SymbolRange;

static Expr *atom_over_range(const Bounder *b, Expr *e, bool upper) {
  const SymbolRange *range = b->data;
  if (!expr_uses(e, range->symbol))
    return e;
  if (e->kind == EXPR_SYMBOL)
    return upper ? range->high : range->low;
  // The bound of `?:` evaluates both sides, whatever the condition.
  Expr *bound = bound_of_operator(b, e, upper);
  return bound && expr_is_op(e, FT_OP_SELECT) && !expr_is_speculable(bound) ? NULL : bound;
}

Expr *bound_over_range(Arena *a, Facts *facts, Expr *e, Var *symbol, Expr *low, Expr *high,
                       bool upper) {
  Bounder b = {a, facts, atom_over_range, &(SymbolRange){symbol, low, high}};
  return expr_uses(e, symbol) ? bound_of(&b, e, upper) : e;
}

Expr *bound_of_iterator(Arena *a, Stmt *loop, bool upper) {
  return upper != (loop->step > 0) ? loop->begin : expr_offset(a, loop->end, upper ? -1 : 1);
}

Expr *bound_over_loops(Arena *a, Expr *e, StmtList loops, bool upper) {
  for (int i = loops.count - 1; i >= 0 && e; i--)
    e = bound_over_range(a, NULL, e, loops.at[i]->var, bound_of_iterator(a, loops.at[i], false),
                         bound_of_iterator(a, loops.at[i], true), upper);
  return e;
}

static Expr *atom_by_type(const Bounder *b, Expr *e, bool upper) {
  Type from = expr_is_op(e, FT_OP_CAST) ? e->args.at[0]->type : FT_I64;
  if (!type_is_integer(from) || ft_type_size(from) == 8)
    return bound_of_operator(b, e, upper);
  return expr_int(b->arena, (upper ? type_highest(from) : type_lowest(from)).i);
}

int64_t loop_max_trips_by_types(Arena *a, Facts *facts, Stmt *loop) {
  int64_t trips = loop_max_trips(a, facts, loop), most;
  Expr *bound = bound_of(&(Bounder){a, facts, atom_by_type}, loop_trips(a, loop), true);
  return bound && expr_is_int(bound, &most) && most >= 0 ? min64(most, trips) : trips;
}
