// The simplifier. A result has the value of its input wherever the facts hold, and evaluates
// nothing that the input would not.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "support/number.h"

// (x / d) * d + x % d is x, as after a merge of loops over a dense array.
static Expr *collect(Arena *a, Expr *e) {
  Linear form = linear_of(a, e);
  EACH (low, form.terms) {
    int64_t d, scale;
    if (!expr_is_op(low.atom, FT_OP_FLOOR_MOD) || !expr_is_int(low.atom->args.at[1], &d) ||
        __builtin_mul_overflow(low.coefficient, d, &scale))
      continue;
    EACH (high, form.terms) {
      if (!expr_is_op(high.atom, FT_OP_FLOOR_DIV) || high.coefficient != scale ||
          !exprs_equal(high.atom->args, low.atom->args))
        continue;
      linear_add_term(a, &form, low.atom, -low.coefficient);
      linear_add_term(a, &form, high.atom, -scale);
      return collect(a, expr_add(a, expr_scale(a, low.atom->args.at[0], low.coefficient),
                                 linear_expr(a, form)));
    }
  }
  return linear_expr(a, form);
}

// Terms that are multiples of the divisor come out whole; what is left may have one quotient.
static Expr *simplify_division(Arena *a, Facts *known, Op op, Expr *x, int64_t d) {
  Linear form = linear_of(a, x), whole = {0}, rest = {0};
  if (form.constant % d == 0)
    whole.constant = form.constant / d;
  else
    rest.constant = form.constant;
  EACH (term, form.terms) {
    if (term.coefficient % d == 0)
      PUSH(a, whole.terms, (Term){term.atom, term.coefficient / d});
    else
      PUSH(a, rest.terms, term);
  }
  Expr *left = linear_expr(a, rest);
  Interval range = expr_interval(a, known, left);
  int64_t (*divide)(int64_t, int64_t) = op == FT_OP_CEIL_DIV ? ceil_div : floor_div;
  bool settled = range.low > INT64_MIN / 2 && range.high < INT64_MAX / 2 &&
                 divide(range.low, d) == divide(range.high, d);
  Expr *part = expr_fold(a, op, EXPRS(left, expr_int(a, d)));
  // The analysis knows only floors. A count of tiles that has been through it must cancel with
  // itself.
  if (op == FT_OP_FLOOR_DIV && rest.constant == d - 1 && !expr_uses_iterator(left))
    part = expr_ceil_div(a, linear_expr(a, (Linear){.terms = rest.terms}), d);
  if (op == FT_OP_FLOOR_MOD)
    return settled ? collect(a, expr_offset(a, left, -divide(range.low, d) * d)) : part;
  return collect(
      a, expr_add(a, linear_expr(a, whole), settled ? expr_int(a, divide(range.low, d)) : part));
}

static void gather_operands(Arena *a, Expr *e, Op op, ExprList *operands) {
  if (!expr_is_op(e, op)) {
    PUSH(a, *operands, e);
    return;
  }
  EACH (arg, e->args)
    gather_operands(a, arg, op, operands);
}

// Drops each operand of a chain of minima or maxima that another one makes needless.
static Expr *simplify_extremum(Arena *a, Facts *known, Expr *e) {
  ExprList operands = {0};
  gather_operands(a, e, e->op, &operands);
  Expr **at = operands.at;
  for (int i = 0; i < operands.count; i++) {
    for (int k = i + 1; at[i] && k < operands.count; k++) {
      if (!at[k])
        continue;
      Interval lead = expr_interval(
          a, known, e->op == FT_OP_MIN ? expr_sub(a, at[k], at[i]) : expr_sub(a, at[i], at[k]));
      if (lead.low >= 0)
        at[k] = NULL;
      else if (lead.high <= 0)
        at[i] = NULL;
    }
  }
  Expr *result = NULL;
  EACH (operand, operands)
    if (operand)
      result = result ? expr_binary(a, e->op, result, operand) : operand;
  return result;
}

// With any divisor, a dividend that is less than one period out of range needs no division.
static Expr *simplify_wrap(Arena *a, Facts *known, Expr *e) {
  Expr *x = e->args.at[0], *y = e->args.at[1], *zero = expr_int(a, 0);
  for (int periods = 0; periods < 2; periods++, x = collect(a, expr_sub(a, x, y)))
    if (facts_prove(
            a, known,
            expr_and(a, expr_compare(a, FT_OP_GE, x, zero), expr_compare(a, FT_OP_LT, x, y))))
      return x;
  return e;
}

static Expr *simplify_index(Arena *a, Facts *known, Expr *e) {
  Expr *x = e->args.at[0], *y = LAST(e->args);
  int64_t d;
  if ((e->op == FT_OP_REM || e->op == FT_OP_FLOOR_MOD) && y->kind != EXPR_CONST)
    return simplify_wrap(a, known, e);
  switch (e->op) {
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL:
  case FT_OP_NEG: return collect(a, e);
  case FT_OP_MIN:
  case FT_OP_MAX: return simplify_extremum(a, known, e);
  case FT_OP_DIV:
  case FT_OP_REM:
    if (!expr_is_int(y, &d) || d <= 0 || expr_interval(a, known, x).low < 0)
      return e;
    return simplify_division(a, known, e->op == FT_OP_DIV ? FT_OP_FLOOR_DIV : FT_OP_FLOOR_MOD, x,
                             d);
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
  case FT_OP_FLOOR_MOD:
    return expr_is_int(y, &d) && d > 0 ? simplify_division(a, known, e->op, x, d) : e;
  default: return e;
  }
}

static bool is_sum(Expr *e) {
  return e->type == FT_I64 && (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB));
}

// What an operand may take for granted, given the operands before it.
static Facts *facts_for_operand(Arena *a, Facts *known, Expr *e, int i, Expr *first) {
  if (i > 0 && (expr_is_op(e, FT_OP_AND) || (expr_is_op(e, FT_OP_SELECT) && i == 1)))
    return facts_assume(a, known, first);
  if (i > 0 && (expr_is_op(e, FT_OP_OR) || expr_is_op(e, FT_OP_SELECT)))
    return facts_assume(a, known, expr_not(a, first));
  return known;
}

// A sum is collected once, at its top.
static Expr *simplify_operands(Arena *a, Facts *known, Expr *e) {
  ExprList args = LIST_COPY(a, e->args);
  for (int i = 0; i < args.count; i++) {
    if (is_sum(e) && is_sum(args.at[i]))
      args.at[i] = simplify_operands(a, known, args.at[i]);
    else
      args.at[i] = simplify_expr(a, facts_for_operand(a, known, e, i, args.at[0]), args.at[i]);
  }
  return expr_refold(a, e, args);
}

static bool is_extremum(Expr *e) {
  return e->type == FT_I64 && expr_is_extremum(e);
}

// How deeply minima and maxima stand in the sums of others.
static int layers_of_extrema(Expr *e, bool is_in_chain) {
  int layers = 0;
  EACH (arg, e->args)
    layers = (int)max64(layers, layers_of_extrema(arg, is_extremum(e)));
  return layers + (is_extremum(e) && !is_in_chain);
}

Expr *simplify_expr(Arena *a, Facts *known, Expr *e) {
  // Such a bound comes from many steps, which have simplified its parts. Every copy of it would
  // cost as much again.
  enum { MOST_LAYERS = 2, DEEP = 12 };
  if (!e || (is_extremum(e) && e->depth > DEEP && layers_of_extrema(e, false) > MOST_LAYERS))
    return e;
  Expr *result = e->args.count ? simplify_operands(a, known, e) : e;
  bool is_logic = result->kind == EXPR_OP && op_info(result->op)->op_class == CLASS_LOGIC;
  if (result->type == FT_I64 && result->kind == EXPR_OP) {
    result = simplify_index(a, known, result);
  } else if (result->type == FT_BOOL && !is_logic) {
    Truth truth = facts_decide(a, known, result);
    if (truth != TRUTH_UNKNOWN)
      result = expr_bool(a, truth == TRUTH_TRUE);
  }
  return expr_equal(result, e) ? e : result;
}

static StmtList simplify_list(Arena *a, Facts *known, StmtList list, bool prune);

static Stmt *simplify_own_exprs(Arena *a, Facts *known, Stmt *s) {
  struct ft_stmt t = *s;
  t.index = LIST_COPY(a, s->index);
  for (int i = 0; i < t.index.count; i++)
    t.index.at[i] = simplify_expr(a, known, t.index.at[i]);
  t.value = simplify_expr(a, known, s->value);
  t.cond = simplify_expr(a, known, s->cond);
  t.begin = simplify_expr(a, known, s->begin);
  t.end = simplify_expr(a, known, s->end);
  bool same = exprs_equal(t.index, s->index) && t.value == s->value && t.cond == s->cond &&
              t.begin == s->begin && t.end == s->end;
  return same ? s : stmt_new(a, t);
}

// Whether the statement is needless as a wrapper; then `inside` is what takes its place.
static bool opens(Arena *a, Facts *known, Stmt *s, StmtList *inside) {
  *inside = (StmtList){0};
  if (s->kind == FT_STMT_IF && s->cond->kind == EXPR_CONST) {
    *inside = s->cond->value.i ? s->body : s->orelse;
    return true;
  }
  if (s->kind == FT_STMT_ASSERT || s->kind == FT_STMT_ASSUME)
    return expr_is(s->cond, 1);
  if (s->kind != FT_STMT_FOR)
    return false;
  Interval trips = expr_interval(a, known, loop_trips(a, s));
  if (trips.high <= 0)
    return true;
  if (trips.low != 1 || trips.high != 1 || s->marks.parallel || s->marks.vector_width ||
      stmts_jump_out(s->body))
    return false;
  *inside = stmts_substitute(a, s->body, s->var, s->begin);
  return true;
}

static void simplify_stmt(Arena *a, Facts *known, Stmt *s, bool prune, StmtList *out) {
  s = simplify_own_exprs(a, known, s);
  StmtList inside;
  if (prune && opens(a, known, s, &inside)) {
    APPEND(a, *out, simplify_list(a, known, inside, prune));
    return;
  }
  struct ft_stmt t = *s;
  if (s->body.count)
    t.body = simplify_list(a, facts_inside(a, known, s, false), s->body, prune);
  if (s->orelse.count)
    t.orelse = simplify_list(a, facts_inside(a, known, s, true), s->orelse, prune);
  if (prune && (s->kind == FT_STMT_FOR || s->kind == FT_STMT_IF) && !t.body.count &&
      !t.orelse.count)
    return;
  PUSH(a, *out,
       stmts_same(t.body, s->body) && stmts_same(t.orelse, s->orelse) ? s : stmt_new(a, t));
}

static StmtList simplify_list(Arena *a, Facts *known, StmtList list, bool prune) {
  StmtList out = {0};
  EACH (s, list) {
    simplify_stmt(a, known, s, prune, &out);
    known = facts_after(a, known, s);
  }
  return out;
}

StmtList simplify_exprs_in(Arena *a, Facts *known, StmtList list) {
  return simplify_list(a, known, list, false);
}

StmtList simplify_stmts(Arena *a, Facts *known, StmtList list) {
  return simplify_list(a, known, list, true);
}
