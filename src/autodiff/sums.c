// Decisions that depend on the order of a sum. The two programs have schedules of their own, so a
// sum that is recomputed may differ in its last digits. `h[i] == top` would then hold for no `i`,
// and the gradient would be lost.
//
// So the outcome of such a decision is taped. Where no tape can have a size, both programs add the
// sum up in the order written.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

// Whether the result jumps as a floating-point operand changes.
static bool is_decision(Expr *e) {
  if (e->kind != EXPR_OP || !type_is_float(e->args.at[0]->type))
    return false;
  return !type_is_float(e->type) || e->op == FT_OP_FLOOR || e->op == FT_OP_CEIL ||
         e->op == FT_OP_TRUNC || e->op == FT_OP_ROUND || e->op == FT_OP_RINT;
}

static bool is_zero(Expr *e) {
  return e->kind == EXPR_CONST && (type_is_float(e->type) ? e->value.f == 0 : e->value.i == 0);
}

static bool is_multiple_of(Expr *e, Expr *x) {
  return expr_equal(e, x) || is_zero(e) ||
         (expr_is_op(e, FT_OP_MUL) &&
          (expr_equal(e->args.at[0], x) || expr_equal(e->args.at[1], x)));
}

// As in `s > 0 ? s : 0.1 * s`. Its sides meet where it changes over, so either is right there.
static bool is_corner(Expr *e) {
  Expr *test = expr_is_op(e, FT_OP_SELECT) ? e->args.at[0] : NULL;
  if (!test || !is_decision(test) || test->args.count != 2 || expr_is_op(test, FT_OP_EQ) ||
      expr_is_op(test, FT_OP_NE))
    return false;
  int zero = is_zero(test->args.at[1]);
  Expr *x = test->args.at[!zero];
  return is_zero(test->args.at[zero]) && is_multiple_of(e->args.at[1], x) &&
         is_multiple_of(e->args.at[2], x);
}

static bool is_term(Stmt *s) {
  return s->kind == FT_STMT_REDUCE_TO && (s->op == FT_OP_ADD || s->op == FT_OP_MUL);
}

static bool is_term_in_loop(Diff *d, Stmt *s) {
  EACH (loop, is_term(s) ? path_in_scope(d, s, s->var) : NO_STMTS)
    if (loop->kind == FT_STMT_FOR && !exprs_use(s->index, loop->var))
      return true;
  return false;
}

typedef struct {
  Diff *diff;
  VarList seen, sums;
} Search;

// Finds the sums that must be recomputed to get the value of `e` at `s`.
static void find_sums(Search *search, Stmt *s, Expr *e) {
  Diff *d = search->diff;
  if (!type_is_float(e->type) || is_decision(e))
    return;
  EACH (arg, e->args)
    find_sums(search, s, arg);
  if (e->kind != EXPR_LOAD || !declaration(d, e->var) || CONTAINS(search->seen, e->var) ||
      (would_be_taped(d, e->var) && !is_overwritten(d, s, e)))
    return;
  PUSH(d->arena, search->seen, e->var);
  EACH (write, stmts_flatten(d->arena, d->func->root->body)) {
    if (!stmt_is_write(write) || write->var != e->var)
      continue;
    if (is_term_in_loop(d, write))
      PUSH(d->arena, search->sums, e->var);
    find_sums(search, write, write->value);
  }
}

// A counted <While> is recomputed as a whole, so its decisions agree with its values.
static bool is_in_while(Diff *d, Stmt *s) {
  EACH (around, path_to(d, s))
    if (around->kind == FT_STMT_WHILE || remark(d, around)->was_while)
      return true;
  return false;
}

// Returns what stands for `e`, which `s` evaluates only if `guard` holds or is null.
static Expr *settle(Diff *d, Stmt *s, Expr *e, Expr *guard, StmtList *out) {
  Arena *a = d->arena;
  if (!e || is_corner(e))
    return e;
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  ExprList args = {0};
  for (int k = 0; k < e->args.count; k++) {
    Expr *reached = NULL;
    if (is_lazy && k)
      reached = k == 2 || e->op == FT_OP_OR ? expr_not(a, args.at[0]) : args.at[0];
    Expr *arg = settle(d, s, e->args.at[k], expr_and(a, guard, reached), out);
    PUSH(a, args, arg);
  }
  Search search = {d};
  EACH (arg, is_decision(e) ? e->args : NO_INDEX)
    find_sums(&search, s, arg);
  e = expr_with_args(a, e, args);
  if (!search.sums.count)
    return e;
  StmtList code = {0};
  Expr *outcome = declare(d, s, "outcome",
                          guard ? expr_select(a, guard, e, expr_number(a, e->type, 0)) : e, &code);
  const Home *tape = new_tape(d, s, outcome->var, NO_INDEX);
  if (!tape) {
    EACH (sum, search.sums)
      note(d, sum)->decides = true;
    return e;
  }
  *note(d, outcome->var) = (Note){.is_placed = true, .tape = tape};
  APPEND(a, *out, code);
  return outcome;
}

void settle_decisions_on_sums(Diff *d) {
  Arena *a = d->arena;
  if (d->options.tape == FT_TAPE_NOTHING)
    return;
  EACH (seen, stmts_flatten(a, d->func->root->body)) {
    if (!stmt_is_write(seen) && seen->kind != FT_STMT_IF)
      continue;
    Stmt *s = LAST(path_to(d, seen));
    if (remark(d, s)->overruled || is_in_while(d, s))
      continue;
    StmtList code = {0};
    struct ft_stmt told = *s;
    told.index = LIST_COPY(a, s->index);
    for (int k = 0; k < s->index.count; k++)
      told.index.at[k] = settle(d, s, s->index.at[k], NULL, &code);
    told.value = settle(d, s, s->value, NULL, &code);
    told.cond = settle(d, s, s->cond, NULL, &code);
    if (!code.count)
      continue;
    PUSH(a, code, stmt_new(a, told));
    replace_with(d, s, code);
  }
}

Stmt *in_written_order(Diff *d, Stmt *s) {
  if (!is_term(s) || !note(d, s->var)->keeps_order)
    return s;
  return stmt_store(d->arena, s->tag, s->var, s->index, stmt_stored_value(d->arena, s));
}
