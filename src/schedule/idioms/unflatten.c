// unflatten: a loop whose counter `t` is taken apart by `t / n` and `t % n` becomes two loops, over
// that quotient and that remainder. Iterations keep their order, so it is always legal. Unless `n`
// is known to be positive, the old loop stays for the calls in which it is not.
#include "arith/digits.h"
#include "arith/polynomial.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"
#include "schedule/legal.h"

#include <ft/idioms.h>

static bool is_quotient(Expr *e) {
  return expr_is_op(e, FT_OP_DIV) || expr_is_op(e, FT_OP_FLOOR_DIV);
}

// Of a division of `int`s or `long`s, the two operands as FT_I64. False for any other expression.
static bool read_division(Arena *a, Expr *e, Expr **dividend, Expr **divisor) {
  if ((!is_quotient(e) && !expr_is_remainder(e)) || (e->type != FT_I64 && e->type != FT_I32))
    return false;
  Expr *x = e->args.at[0];
  *dividend = expr_is_op(x, FT_OP_FIT) ? x->args.at[0] : x;
  *divisor = expr_index(a, e->args.at[1]);
  return (*dividend)->type == FT_I64;
}

typedef struct {
  Arena *arena;
  Func *func;
  Stmt *loop;
  bool as_written;
  Expr *divisor;
} Search;

// Of `t / (w * h)` and `t % w` it takes `w`, which leaves the other division to the outer loop.
static bool note_divisor(void *data, Expr *e) {
  Search *s = data;
  Arena *a = s->arena;
  Expr *dividend, *divisor;
  if (!read_division(a, e, &dividend, &divisor) || !expr_is_symbol(dividend, s->loop->var))
    return true;
  if (s->as_written && divisor_without_guard(a, divisor) != divisor)
    return true;
  divisor = divisor_without_guard(a, divisor);
  Polynomial rest = s->divisor ? polynomial_of(a, s->divisor) : (Polynomial){0};
  if ((divisor->kind == EXPR_CONST && divisor->value.i < 2) || !polynomial_of(a, divisor).count)
    return true;
  polynomial_divide(a, &rest, polynomial_of(a, divisor));
  if (!rest.count && can_precede_loop(a, s->func, s->loop, divisor))
    s->divisor = divisor;
  return true;
}

Expr *counter_divisor(Arena *a, Func *f, Stmt *loop, bool as_written) {
  Search s = {a, f, loop, as_written};
  if (loop->step == 1 && expr_is(loop->begin, 0))
    walk_stmts(&(Walker){.expr = note_divisor, .data = &s}, loop->body);
  return s.divisor;
}

typedef struct {
  Expr *length, *row, *column;
  Facts *facts;
} Digits;

// Null unless `e` is a whole number of lengths.
static Expr *in_lengths(Arena *a, const Digits *d, Expr *e) {
  Polynomial rest = polynomial_of(a, e);
  Polynomial quotient = polynomial_divide(a, &rest, polynomial_of(a, d->length));
  return rest.count ? NULL : polynomial_expr(a, quotient);
}

static bool is_natural(Arena *a, const Digits *d, Expr *e) {
  bool keeps_sign = expr_is_op(e, FT_OP_REM) && is_natural(a, d, e->args.at[0]);
  return keeps_sign || facts_prove(a, d->facts, expr_compare(a, FT_OP_GE, e, expr_int(a, 0)));
}

// (x * n + column) / (c * n) is x / c, and the remainder is (x % c) * n + column. That needs x >= 0
// and, for a division that rounds down, c > 0.
static Expr *cancel_length(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  const Digits *d = r->data;
  Expr *dividend, *divisor;
  if (!read_division(a, e, &dividend, &divisor))
    return e;
  if (expr_equal(divisor_without_guard(a, divisor), d->length))
    divisor = d->length;
  Expr *x = in_lengths(a, d, expr_sub(a, dividend, d->column)), *c = in_lengths(a, d, divisor);
  bool truncates = e->op == FT_OP_DIV || e->op == FT_OP_REM;
  if (!x || !c || !is_natural(a, d, x) || expr_is(c, 0) ||
      !(truncates || (c->kind == EXPR_CONST && c->value.i > 0)))
    return e;
  Expr *high = !expr_is(c, 1)   ? expr_fold(a, e->op, EXPRS(x, c))
               : is_quotient(e) ? x
                                : expr_int(a, 0);
  Expr *value = is_quotient(e) ? high : expr_add(a, expr_mul(a, high, d->length), d->column);
  return e->type == FT_I64 ? value : expr_fit(a, e->type, value);
}

static Expr *new_digit(Step *step, Stmt *loop, const char *suffix) {
  const char *name = step_fresh_name(step, format(step->scratch, "%s%s", loop->var->name, suffix));
  return expr_symbol(step->arena, var_iterator(step->arena, name));
}

static Stmt *unflattened(Step *step, Stmt *loop, Expr *length, Facts *facts) {
  Arena *a = step->arena;
  Expr *zero = expr_int(a, 0);
  Digits d = {length, new_digit(step, loop, "o"), new_digit(step, loop, "i")};
  d.facts = facts_assume(a, facts, expr_compare(a, FT_OP_GE, d.row, zero));
  Expr *start = expr_mul(a, d.row, length), *rows = in_lengths(a, &d, loop->end), *columns = length;
  if (!rows) {
    rows = expr_fold(a, FT_OP_CEIL_DIV, EXPRS(loop->end, length));
    columns = expr_min(a, length, expr_sub(a, loop->end, start));
  }
  StmtList body = stmts_substitute(a, loop->body, loop->var, expr_add(a, start, d.column));
  body = rewrite_stmts(&(Rewriter){a, &d, cancel_length}, body);
  Stmt *inner = stmt_for(a, tag_derive(&step->tags, "unflatten.1", loop->tag, NULL), d.column->var,
                         zero, columns, body);
  Stmt *outer = stmt_for(a, tag_derive(&step->tags, "unflatten.0", loop->tag, NULL), d.row->var,
                         zero, rows, STMTS(inner));
  step_result(step, outer);
  step_result(step, inner);
  return simplify_exprs_in(a, facts, STMTS(outer)).at[0];
}

static void unflatten(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  if (loop->marks.parallel || loop->marks.vector_width || loop->marks.unroll)
    refuse(step, FT_UNSUPPORTED, loop, "a marked loop cannot be unflattened");
  Expr *length = counter_divisor(a, step->func, loop, false);
  if (!length)
    refuse(step, FT_UNSUPPORTED, loop,
           "`%s` does not count from 0 and divide its counter by a value known before it",
           step_name(step, loop));
  if (expr_reads_memory(length) || expr_reads_memory(loop->end))
    require_testable(step, STMTS(loop));
  Facts *facts = step_facts(step, loop);
  Expr *is_positive = expr_compare(a, FT_OP_GT, length, expr_int(a, 0));
  Stmt *result = unflattened(step, without_unread_stores(a, step->func, loop), length,
                             facts_assume(a, facts, is_positive));
  if (!facts_prove(a, facts, is_positive))
    result = stmt_if(a, tag_hidden(&step->tags, loop->tag), is_positive, STMTS(result),
                     stmts_clone(&step->tags, STMTS(loop), NULL));
  step_replace(step, loop, STMTS(result));
}

Primitive unflatten_step = {
    .name = "unflatten",
    .help = "Makes two loops of one whose counter is taken apart by `/` and `%`.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"outer", "inner"},
    .run = unflatten,
};

ft_loop_pair ft_unflatten(ft_schedule *s, const char *loop) {
  StepResults made = APPLY(s, unflatten, {loop});
  return (ft_loop_pair){made.at[0], made.at[1]};
}
