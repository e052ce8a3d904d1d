// Minima and maxima over loops. Only one trip gives the result, so its number is all that the
// backward program needs, and there the trips are independent.
//
// To find that trip by comparing with the result would be wrong: two schedules may round the same
// expression differently, and then no trip would get the gradient.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "autodiff/partials.h"

static bool is_contest(Diff *d, Stmt *s) {
  bool picks =
      s->op == FT_OP_MIN || s->op == FT_OP_MAX || s->op == FT_OP_FMIN || s->op == FT_OP_FMAX;
  if (s->kind != FT_STMT_REDUCE_TO || !picks || remark(d, s)->overruled)
    return false;
  EACH (subscript, s->index)
    if (!expr_is_settled(d, subscript))
      return false;
  return is_active(d, s->var) && expr_is_active(d, s->value) && s->value->type == s->var->type &&
         !expr_uses(s->value, s->var);
}

// Whether all instances of `s` in `around` update one cell, which nothing else there accesses.
static bool holds_contest(Diff *d, Stmt *around, Stmt *s) {
  if (around->kind == FT_STMT_FUNC || around->kind == FT_STMT_WHILE || remark(d, around)->was_while)
    return false;
  EACH (subscript, s->index)
    if (stmts_change(STMTS(around), subscript) ||
        (around->var && expr_uses(subscript, around->var)))
      return false;
  Stmt *rest = stmt_replace(d->arena, around, s->tag->id, NO_STMTS);
  return !stmts_use(STMTS(rest), s->var);
}

// The store that gives the cell its value before the loop, or null.
static Stmt *first_value(Stmt *parent, Stmt *loop, Stmt *s) {
  StmtList list = stmt_siblings(parent, loop);
  for (int i = INDEX_OF(list, loop) - 1; i >= 0; i--) {
    Stmt *earlier = list.at[i];
    if (stmts_write(STMTS(earlier), s->var))
      return earlier->kind == FT_STMT_STORE && earlier->var == s->var &&
                     exprs_equal(earlier->index, s->index)
                 ? earlier
                 : NULL;
  }
  return NULL;
}

// `path` goes from the outermost loop down to the reduction.
static void mark_winner(Diff *d, StmtList path, Stmt *first) {
  Arena *a = d->arena;
  Stmt *s = LAST(path);
  Expr *cell = expr_load(a, s->var, s->index), *wins = NULL, *someone_wins = NULL;
  StmtList start = {0}, update = {0};
  Expr *best =
      declare(d, s, "best", expr_is_settled(d, first->value) ? first->value : cell, &start);
  Stmt *anchor = LAST(start);
  PUSH(a, update, stmt_store(a, derive(d, "tape", s), best->var, NO_INDEX, s->value));
  EACH (loop, path) {
    if (loop->kind != FT_STMT_FOR)
      continue;
    Type type = loop_max_trips(a, NULL, loop) <= INT32_MAX ? FT_I32 : FT_I64;
    Expr *none = expr_number(a, type, -1), *trip = expr_fit(a, type, trip_number(a, loop));
    Expr *winner = declare(d, s, "winner", none, &start);
    note(d, winner->var)->wish = note(d, s->var)->wish;
    PUSH(a, update, stmt_store(a, derive(d, "tape", s), winner->var, NO_INDEX, trip));
    wins = expr_and(a, wins, expr_compare(a, FT_OP_EQ, winner, trip));
    someone_wins = expr_compare(a, FT_OP_NE, winner, none);
  }
  Expr *better = operand_is_picked(a, expr_binary(a, s->op, best, s->value), 1);
  insert_before(d, s, STMTS(stmt_if(a, derive(d, "tape", s), better, update, NO_STMTS)));
  insert_before(d, path.at[0], start);
  remark(d, s)->wins = wins;
  if (!expr_is_active(d, first->value) && !remark(d, first)->overruled)
    return;
  Stmt *clear = stmt_store(a, derive(d, "grad", s), derivative(d, s->var), s->index,
                           expr_number(a, s->var->type, 0));
  remark(d, anchor)->code =
      stmt_list(a, stmt_if(a, derive(d, "grad", s), someone_wins, STMTS(clear), NO_STMTS));
}

// Any other minimum or maximum is differentiated as the assignment that it is.
void mark_winners(Diff *d) {
  EACH (s, stmts_flatten(d->arena, d->func->root->body)) {
    if (!is_contest(d, s))
      continue;
    StmtList path = path_to(d, s);
    int outer = path.count - 1;
    bool has_loop = false;
    while (holds_contest(d, path.at[outer - 1], s))
      has_loop |= path.at[--outer]->kind == FT_STMT_FOR;
    Stmt *first = first_value(path.at[outer - 1], path.at[outer], s);
    if (has_loop && first)
      mark_winner(d, SLICE(path, outer, path.count), first);
  }
}
