// unswitch: a condition that stays the same throughout a loop is tested once, before it, and each
// outcome gets a copy of the loop. The condition cannot fault, so this is always legal.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"
#include "schedule/legal.h"

#include <ft/idioms.h>

enum { MOST_REMEMBERED = 32 };

typedef struct {
  Arena *arena;
  Func *func;
  Stmt *loop;
  bool two_way;
  Expr *found;
  ExprList guards;
} Search;

// A condition that guards several accesses or statements counts as a choice between two ways.
static bool guards_again(Search *s, Expr *cond) {
  EACH (other, s->guards)
    if (expr_equal(other, cond))
      return true;
  if (s->guards.count < MOST_REMEMBERED)
    PUSH(s->arena, s->guards, cond);
  return false;
}

static void consider(Search *s, Expr *cond, bool is_two_way) {
  if (!s->found && cond->kind != EXPR_CONST && (is_two_way || !s->two_way) &&
      can_precede_loop(s->arena, s->func, s->loop, cond))
    s->found = cond;
}

static bool consider_branch(void *search, Stmt *s) {
  if (s->kind == FT_STMT_IF)
    consider(search, s->cond, (s->body.count && s->orelse.count) || guards_again(search, s->cond));
  return true;
}

static bool is_element(Expr *e) {
  return e->kind == EXPR_LOAD && e->args.count;
}

static bool consider_choice(void *search, Expr *e) {
  if (!expr_is_op(e, FT_OP_SELECT))
    return true;
  Expr *cond = e->args.at[0], *x = e->args.at[1], *y = e->args.at[2];
  consider(search, cond,
           is_element(x) && is_element(y)
               ? x->var != y->var
               : (is_element(x) || is_element(y)) && guards_again(search, cond));
  return true;
}

Expr *invariant_condition(Arena *a, Func *f, Stmt *loop, bool two_way) {
  Search s = {a, f, loop, two_way};
  walk_stmts(&(Walker){consider_branch, consider_choice, .data = &s}, loop->body);
  return s.found;
}

typedef struct {
  Expr *cond, *opposite;
  bool holds;
} Outcome;

static Expr *decide(const Rewriter *r, Expr *e) {
  const Outcome *o = r->data;
  if (expr_equal(e, o->cond) || expr_equal(e, o->opposite))
    return expr_bool(r->arena, expr_equal(e, o->cond) == o->holds);
  return e->kind == EXPR_OP ? expr_refold(r->arena, e, e->args) : e;
}

static void take_branch(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  if (s->kind == FT_STMT_IF && s->cond->kind == EXPR_CONST)
    APPEND(r->arena, *out, expr_is(s->cond, 0) ? s->orelse : s->body);
  else
    PUSH(r->arena, *out, s);
}

static Stmt *copy_for(Step *step, Stmt *loop, Expr *cond, bool holds) {
  Arena *a = step->arena;
  Outcome o = {cond, expr_not(a, cond), holds};
  Stmt *copy = stmts_clone(&step->tags, STMTS(loop), holds ? "unswitch.0" : "unswitch.1").at[0];
  step_result(step, copy);
  return rewrite_parts(&(Rewriter){a, &o, decide, take_branch}, copy);
}

static void unswitch(Step *step) {
  Arena *a = step->arena;
  Stmt *loop = step->args[0].stmt;
  Expr *cond = invariant_condition(a, step->func, loop, true);
  cond = cond ? cond : invariant_condition(a, step->func, loop, false);
  if (!cond)
    refuse(step, FT_UNSUPPORTED, loop, "no condition in `%s` can be tested before it",
           step_name(step, loop));
  if (expr_reads_memory(cond))
    require_testable(step, STMTS(loop));
  Stmt *first = copy_for(step, loop, cond, true), *second = copy_for(step, loop, cond, false);
  Tag *tag = tag_derive(&step->tags, "unswitch", loop->tag, NULL);
  step_replace(step, loop, STMTS(stmt_if(a, tag, cond, STMTS(first), STMTS(second))));
}

Primitive unswitch_step = {
    .name = "unswitch",
    .help = "Tests a condition that does not change in a loop before it, and copies the loop for "
            "each outcome.",
    .params = {{"loop", ARG_LOOP}},
    .results = {"holds", "fails"},
    .run = unswitch,
};

ft_stmt_pair ft_unswitch(ft_schedule *s, const char *loop) {
  StepResults made = APPLY(s, unswitch, {loop});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
