// merge_sums: a loop often keeps several sums, such as one for each copy if it was unrolled by
// hand. If all that is ever done with them is to add them together, it does not matter which of
// them gets a term.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/idioms/idioms.h"

#include <ft/idioms.h>

static bool adds_to(Stmt *s, Var *sum, unsigned fp) {
  return s->kind == FT_STMT_REDUCE_TO && s->var == sum && s->op == FT_OP_ADD &&
         s->value->type == sum->type && reduction_commutes(s, fp);
}

static bool own_exprs_use(Stmt *s, Var *var) {
  return exprs_use(s->index, var) || exprs_use(EXPRS(s->value, s->cond, s->begin, s->end), var);
}

static bool only_adds_to(Arena *a, StmtList list, VarList sums, unsigned fp) {
  EACH (s, stmts_flatten(a, list))
    EACH (sum, sums)
      if (own_exprs_use(s, sum) || (s->var == sum && !adds_to(s, sum, fp)))
        return false;
  return true;
}

static int count_terms(Expr *e, Var *sum) {
  if (expr_is_op(e, FT_OP_ADD))
    return count_terms(e->args.at[0], sum) + count_terms(e->args.at[1], sum);
  return e->kind == EXPR_LOAD && e->var == sum ? 1 : expr_uses(e, sum) ? 2 : 0;
}

// Whether `e` uses the sums only in totals that have each of them once.
static bool uses_only_total(Expr *e, VarList sums) {
  bool is_total = true, is_one = false;
  EACH (sum, sums) {
    is_total &= count_terms(e, sum) == 1;
    is_one |= e->kind != EXPR_OP && e->kind != EXPR_CONST && e->var == sum;
  }
  EACH (arg, is_total ? (ExprList){0} : e->args)
    if (!uses_only_total(arg, sums))
      return false;
  return is_total || !is_one;
}

static bool are_added_together(Arena *a, Func *f, Stmt *loop, VarList sums, unsigned fp) {
  StmtList path = stmt_path(a, f->root, loop->tag->id);
  StmtList siblings = stmt_siblings(path.at[path.count - 2], LAST(path));
  EACH (s, SLICE(siblings, INDEX_OF(siblings, LAST(path)), siblings.count)) {
    if (only_adds_to(a, STMTS(s), sums, fp) && !stmts_jump_out(STMTS(s)))
      continue;
    if (!s->value || !uses_only_total(s->value, sums))
      return false;
    EACH (sum, sums)
      if (s->var == sum || exprs_use(s->index, sum) ||
          (s->kind != FT_STMT_RETURN ? var_is_live_after(a, f, s, sum) : s->exits != NULL))
        return false;
    return true;
  }
  return false;
}

StmtList with_one_sum(Arena *a, Func *f, Stmt *loop, StmtList body, unsigned fp) {
  VarList sums = {0};
  EACH (var, vars_written(a, body))
    if (var->kind == VAR_LOCAL && !var->rank && !stmt_find_def(loop, var) &&
        (!sums.count || var->type == sums.at[0]->type))
      PUSH(a, sums, var);
  if (sums.count < 2 || !are_added_together(a, f, loop, sums, fp))
    return body;
  EACH (sum, SLICE(sums, 1, sums.count))
    body = stmts_redirect(a, body, sum, sums.at[0], NULL, NULL);
  return body;
}

static void merge_sums(Step *step) {
  Stmt *loop = step->args[0].stmt;
  StmtList body = with_one_sum(step->arena, step->func, loop, loop->body, step->fp);
  if (stmts_same(body, loop->body))
    refuse(step, FT_INVALID, loop,
           "`%s` does not keep several sums that may be reordered and are only added together",
           step_name(step, loop));
  step_replace(step, loop, STMTS(stmt_with_body(step->arena, loop, body)));
}

Primitive merge_sums_step = {
    .name = "merge_sums",
    .help = "Keeps in one scalar the sums of a loop that are only added together after it.",
    .params = {{"loop", ARG_LOOP}},
    .run = merge_sums,
};

void ft_merge_sums(ft_schedule *s, const char *loop) {
  APPLY(s, merge_sums, {loop});
}
