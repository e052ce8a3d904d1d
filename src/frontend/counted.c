// Recognises counted loops: one variable moves by an invariant step toward an invariant bound.
//
// The condition is translated with a symbol in place of the variable, and solved for that symbol.
// A loop whose variable might wrap is not counted; see iterator_range.c.
#include "ast/rewrite.h"
#include "frontend/loops.h"
#include "support/text.h"

Expr *counting_value(Translator *t, const Counting *c, Expr *wide) {
  return expr_fit(t->arena, c->scalar->type->scalar, wide);
}

// The value that the variable has before the loop. Its initialiser is usually the last statement.
static Expr *initial_value(Translator *t, Object *scalar) {
  Stmt *last = t->out->count ? LAST(*t->out) : NULL;
  if (!scalar->state.value && last && last->kind == FT_STMT_STORE && last->var == scalar->var &&
      last->tag->hidden && !expr_uses(last->value, scalar->var))
    return widen_integer(t, last->value);
  return widen_integer(t, scalar_read(t, scalar));
}

typedef struct {
  Expr *low, *high; // the loop goes on while low < high, as signed numbers
  bool is_unsigned; // C compares them as FT_U64
} Inequality;

static bool read_inequality(Translator *t, Counting *c, Expr *cond, Inequality *result) {
  if (cond->kind != EXPR_OP || op_info(cond->op)->op_class != CLASS_COMPARISON ||
      cond->op == FT_OP_EQ || !type_is_integer(cond->args.at[0]->type))
    return false;
  Expr *x = widen_integer(t, cond->args.at[0]), *y = widen_integer(t, cond->args.at[1]);
  bool is_less = cond->op == FT_OP_LT || cond->op == FT_OP_LE;
  if (cond->op == FT_OP_NE) // it must meet the bound exactly, so it comes from one side
    is_less = expr_uses(x, c->symbol) == (c->step > 0);
  *result = (Inequality){is_less ? x : y, is_less ? y : x,
                         cond->args.at[0]->type == FT_U64 && cond->op != FT_OP_NE};
  return true;
}

static bool can_miss_bound(Translator *t, Counting *c, Expr *slack, int64_t coefficient) {
  if (!c->step || (coefficient != 1 && coefficient != -1))
    return true;
  if (!iterator_wraps(t, c))
    return false;
  Expr *first_slack = expr_substitute(t->arena, slack, c->symbol, c->begin);
  return (c->step != 1 && c->step != -1) || !is_nonnegative(t, first_slack);
}

// As unsigned, a negative number is larger than any other.
static Expr *respect_unsigned(Translator *t, Counting *c, Inequality bound, Expr *end,
                              bool is_alone) {
  Arena *a = t->arena;
  Expr *low = expr_substitute(a, bound.low, c->symbol, c->begin);
  Expr *high = expr_substitute(a, bound.high, c->symbol, c->begin), *zero = expr_int(a, 0);
  if (is_nonnegative(t, low) && (is_alone || is_nonnegative(t, high)))
    return end;
  Expr *low_is_huge =
      is_nonnegative(t, low) ? expr_bool(a, false) : expr_compare(a, FT_OP_LT, low, zero);
  Expr *high_is_huge = expr_compare(a, FT_OP_LT, high, zero);
  Expr *never = expr_and(a, low_is_huge, expr_not(a, high_is_huge));
  if (!is_alone) {
    Expr *far = expr_int(a, c->step > 0 ? INT64_MAX / 4 : INT64_MIN / 4);
    end = expr_select(a, expr_and(a, high_is_huge, expr_not(a, low_is_huge)), far, end);
  }
  return expr_select(a, never, c->begin, end);
}

// `i < x`, for a double x, is `i < ceil(x)`. Clamping x also makes a NaN end the loop.
static Expr *with_integer_bound(Translator *t, Counting *c, Expr *cond) {
  Arena *a = t->arena;
  if (cond->op < FT_OP_LT || cond->op > FT_OP_GE || cond->args.at[0]->type != FT_F64)
    return cond;
  int side = expr_uses(cond->args.at[1], c->symbol);
  Expr *counter = cond->args.at[side], *bound = cond->args.at[!side];
  if (!expr_is_op(counter, FT_OP_CAST) || !type_is_signed(counter->args.at[0]->type) ||
      expr_uses(bound, c->symbol))
    return cond;
  bool is_strict = cond->op == FT_OP_LT || cond->op == FT_OP_GT;
  bool is_upper = (cond->op == FT_OP_LT || cond->op == FT_OP_LE) != side;
  double far = is_upper ? 0x1p53 : -0x1p53;
  bound =
      expr_fold(a, is_upper ? FT_OP_FMAX : FT_OP_FMIN, EXPRS(bound, expr_number(a, FT_F64, -far)));
  bound =
      expr_fold(a, is_upper ? FT_OP_FMIN : FT_OP_FMAX, EXPRS(bound, expr_number(a, FT_F64, far)));
  bound = expr_fold(a, is_upper == is_strict ? FT_OP_CEIL : FT_OP_FLOOR, EXPRS(bound));
  Expr *sides[2];
  sides[side] = widen_integer(t, counter->args.at[0]);
  sides[!side] = expr_cast(a, FT_I64, bound);
  return expr_binary(a, cond->op, sides[0], sides[1]);
}

// Where the iterator stops for `cond`, or null. It sets the direction if that is not yet known.
static Expr *solve(Translator *t, Counting *c, Expr *cond, bool is_alone) {
  Arena *a = t->arena;
  if (expr_is_op(cond, FT_OP_AND)) {
    // The second bound will be computed even when the first ends the loop.
    Expr *x = solve(t, c, cond->args.at[0], false), *y = solve(t, c, cond->args.at[1], false);
    if (!x || !y ||
        !(expr_is_speculable(y) || (is_stable(t, y) && y->depth <= 2 && !expr_may_trap(y))))
      return NULL;
    return c->step > 0 ? expr_min(a, x, y) : expr_max(a, x, y);
  }
  Inequality bound;
  cond = with_integer_bound(t, c, cond);
  if (!read_inequality(t, c, cond, &bound))
    return NULL;
  if (bound.is_unsigned && c->may_reverse) // `i += direction` may end by wrapping below 0
    return NULL;
  // The loop goes on while coefficient * i + rest > 0.
  bool allows_equal = cond->op == FT_OP_LE || cond->op == FT_OP_GE;
  Expr *slack = expr_offset(a, expr_sub(a, bound.high, bound.low), allows_equal), *rest;
  int64_t coefficient;
  if (!expr_is_linear_in(a, slack, c->symbol, &coefficient, &rest) || !coefficient ||
      coefficient == INT64_MIN)
    return NULL;
  if (cond->op == FT_OP_NE && (!is_alone || c->stride || can_miss_bound(t, c, slack, coefficient)))
    return NULL;
  if (!c->step)
    c->step = coefficient < 0 ? 1 : -1;
  if ((coefficient < 0) != (c->step > 0))
    return NULL;
  Expr *end =
      coefficient < 0
          ? expr_ceil_div(a, rest, -coefficient)
          : expr_floor_div(a, linear_expr(a, linear_of(a, expr_scale(a, rest, -1))), coefficient);
  return bound.is_unsigned ? respect_unsigned(t, c, bound, end, is_alone) : end;
}

// As `i-- > 0` does.
static bool tests_old_value(const Counting *c) {
  return c->moves_in == LOOP_CONDITION && c->increment->is_postfix;
}

// Whether the loop goes on to a trip in which the variable starts as the symbol.
static Expr *translate_test(Translator *t, Node *loop, Counting *c) {
  Arena *a = t->arena;
  Expr *iterator = expr_symbol(a, c->symbol);
  Expr *tested = tests_old_value(c) ? expr_offset(a, iterator, -c->step) : iterator;
  if (c->step)
    assume_here(t, expr_compare(a, c->step > 0 ? FT_OP_GE : FT_OP_LE, iterator, c->begin));
  // In `i + 4 <= n`, the sum too would wrap only in a loop that never ends.
  Expr *ceiling = expr_int(a, UINT32_MAX - UINT16_MAX);
  if (c->scalar->type->scalar == FT_U32 && c->step > 0 && !(c->step & (c->step - 1)) &&
      is_nonnegative(t, expr_sub(a, ceiling, c->begin)))
    assume_here(t, expr_compare(a, FT_OP_LE, iterator, ceiling));
  state_set(t, c->scalar, (State){counting_value(t, c, tested)});
  return translate_condition(t, without_increment(t, loop->parts.at[LOOP_CONDITION], c->increment));
}

// The first test of `do` or of `while (--n)` sees the variable after a step, which must not wrap.
// A byte is often meant to, for 256 trips, so it gets no premise.
static bool first_step_fits(Translator *t, const Counting *c) {
  if (!iterator_wraps(t, c) || tests_old_value(c))
    return true;
  Type type = c->scalar->type->scalar;
  Expr *limit = expr_int(t->arena, (c->step > 0 ? type_highest(type) : type_lowest(type)).i);
  Expr *fits = expr_compare(t->arena, c->step > 0 ? FT_OP_LE : FT_OP_GE, c->begin, limit);
  if (!facts_prove(t->scratch, facts_here(t), fits) &&
      !(ft_type_size(type) > 1 && is_known_early(t, c->begin) && add_premise(t, fits)))
    return false;
  assume_here(t, fits);
  return true;
}

// The bounds so far are those of the trips that a test lets through. `do` makes one before them.
// A variable that must meet its bound exactly is not past it, or the loop would never end; and
// first_step_fits has shown that one without sign starts above 0.
static void add_first_trip(Translator *t, Counting *c, Expr *test) {
  Arena *a = t->arena;
  c->begin = simplify_expr(a, NULL, expr_offset(a, c->begin, -c->step));
  bool is_above_zero = c->step < 0 && expr_is(c->end, 0) && iterator_wraps(t, c) &&
                       type_is_unsigned(c->scalar->type->scalar) && !tests_old_value(c);
  if (is_above_zero || (expr_is_op(test, FT_OP_NE) && is_stable(t, c->end)))
    return;
  Expr *once = expr_offset(a, c->begin, c->step > 0 ? 1 : -1);
  c->end = simplify_expr(a, facts_here(t),
                         c->step > 0 ? expr_max(a, c->end, once) : expr_min(a, c->end, once));
}

static bool probe(Translator *t, Node *loop, AssignedList assigned, Counting *c, StmtList *before) {
  if (!find_iterator(t, loop, assigned, c))
    return false;
  if (expr_is_int(c->stride, &c->step))
    c->stride = NULL;
  bool steps_first = c->moves_in == LOOP_CONDITION || loop->tests_after;
  if (c->stride ? steps_first : !c->step)
    return false;
  c->symbol = var_iterator(t->arena, c->decl->name);

  StmtList *out = t->out;
  t->out = before;
  c->begin = expr_offset(t->arena, initial_value(t, c->scalar), steps_first ? c->step : 0);
  if (c->stride && !is_stable(t, c->stride))
    c->stride = stabilize(t, format(t->scratch, "%s_step", c->decl->name), c->stride);
  t->out = out;
  Assumption *outside = t->assumed;
  if (steps_first && !first_step_fits(t, c))
    return false;
  Expr *test = translate_test(t, loop, c);
  if (out->count)
    return false;
  c->end = solve(t, c, test, true);
  t->assumed = outside;
  if (c->stride && c->direction == -c->step) // it gets to its bound by wrapping
    return false;
  if (!c->end || !iterator_stays_in_range(t, loop, c))
    return false;
  if (loop->tests_after)
    add_first_trip(t, c, test);
  return true;
}

bool recognise_counting(Translator *t, Node *loop, AssignedList assigned, Counting *c) {
  Node *body = loop->parts.at[LOOP_BODY];
  if (loop->is_uncounted || !loop->parts.at[LOOP_CONDITION] || body->has_break || body->has_return)
    return false;
  Nested trial;
  nested_open(t, &trial, NULL);
  bool is_counted = probe(t, loop, assigned, c, trial.outer);
  nested_close(t, &trial);
  if (is_counted && c->stride && c->step < 0)
    c->stride = linear_expr(t->arena, linear_of(t->arena, expr_scale(t->arena, c->stride, -1)));
  // Such a loop mostly moves other variables too, which are simplest in terms of its trips.
  if (is_counted && !loop->is_for && !c->stride && c->step != 1) {
    c->stride = expr_int(t->arena, c->step < 0 ? -c->step : c->step);
    c->step = c->step < 0 ? -1 : 1;
  }
  return is_counted;
}
