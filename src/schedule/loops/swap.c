// swap: puts consecutive statements in a new order. That is legal if no two that change places
// depend on each other within one execution of their list.
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/rewrite/reshape.h"

// What dependences do not cover: scopes, jumps, and the point from which an assumption holds.
static void check_overtaking(Step *step, Stmt *s, StmtList overtaken) {
  Arena *a = step->scratch;
  EACH (other, overtaken) {
    if (other->kind == FT_STMT_VAR_DEF && stmts_use(STMTS(s), other->var))
      refuse(step, FT_INVALID, s, "`%s` would come before the declaration of `%s`",
             print_stmt_head(a, s), other->var->name);
    bool is_guarded = s->kind == FT_STMT_ASSUME && stmts_have_effects(STMTS(other));
    if (is_guarded || stmts_jump_out(STMTS(other)) ||
        (!stmt_is_inert(other) && stmts_jump_out(STMTS(s))))
      refuse(step, FT_UNPROVED, s,
             "`%s` and `%s` cannot change places, since one may skip the other",
             print_stmt_head(a, other), print_stmt_head(a, s));
  }
}

void reorder_siblings(Step *step, StmtList run, StmtList order, const char *advice) {
  Stmt *parent = step_parent(step, run.at[0]);
  for (int k = 0; k < order.count; k++) {
    Stmt *s = order.at[k];
    StmtList overtaken = {0};
    EACH (other, SLICE(run, 0, INDEX_OF(run, s)))
      if (INDEX_OF(order, other) > k)
        PUSH(step->scratch, overtaken, other);
    if (!overtaken.count)
      continue;
    check_overtaking(step, s, overtaken);
    DependenceQuery query = {.within = parent,
                             .one_trip = true,
                             .sources = overtaken,
                             .sinks = STMTS(s),
                             .ignore_reductions = true};
    require_no_dependence(step, query, advice);
  }
  step_replace_run(step, run.at[0], run.count, order);
}

// The statement with the hidden guards that hold nothing else.
static Stmt *with_own_guards(Step *step, Stmt *s) {
  for (Stmt *parent; (parent = step_parent(step, s)); s = parent)
    if (!parent->tag->hidden || parent->kind != FT_STMT_IF || parent->size != s->size + 1)
      return s;
  refuse(step, FT_INVALID, s, "the root has no siblings");
}

// Unlisted declarations go first, and a hidden statement stays with the one before it.
static StmtList complete_order(Step *step, StmtList run, StmtList listed) {
  StmtList order = {0};
  EACH (s, run) {
    if (CONTAINS(listed, s))
      continue;
    if (s->kind == FT_STMT_VAR_DEF)
      PUSH(step->scratch, order, s);
    else if (!s->tag->hidden)
      refuse(step, FT_INVALID, s, "the statements are not consecutive: `%s` stands between them",
             print_stmt_head(step->scratch, s));
  }
  EACH (s, listed) {
    PUSH(step->scratch, order, s);
    for (int i = INDEX_OF(run, s) + 1; i < run.count && !CONTAINS(listed, run.at[i]); i++)
      if (run.at[i]->kind != FT_STMT_VAR_DEF)
        PUSH(step->scratch, order, run.at[i]);
  }
  return order;
}

static void swap(Step *step) {
  StmtList listed = {0};
  EACH (s, step->args[0].stmts) {
    if (CONTAINS(listed, with_own_guards(step, s)))
      refuse(step, FT_INVALID, s, "`%s` is listed twice", step_name(step, s));
    PUSH(step->scratch, listed, with_own_guards(step, s));
  }
  StmtList siblings = stmt_siblings(step_parent(step, listed.at[0]), listed.at[0]);
  int begin = siblings.count, end = 0;
  EACH (s, listed) {
    int position = INDEX_OF(siblings, s);
    if (position < 0)
      refuse(step, FT_INVALID, s, "`%s` and `%s` are not in the same list of statements",
             step_name(step, listed.at[0]), step_name(step, s));
    begin = position < begin ? position : begin;
    end = position >= end ? position + 1 : end;
  }
  StmtList run = SLICE(siblings, begin, end);
  reorder_siblings(step, run, complete_order(step, run, listed), NULL);
}

Primitive swap_step = {
    .name = "swap",
    .help = "Puts consecutive statements in the order given.",
    .params = {{"stmts", ARG_STMTS, .repeated = true}},
    .run = swap,
};

void ft_swap(ft_schedule *s, const char *const *stmts, int count) {
  APPLY(s, swap, {.texts = stmts, .count = count});
}
