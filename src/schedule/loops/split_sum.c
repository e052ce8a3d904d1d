// split_sum(S): `c += x + y` becomes `c += x; c += y`, so that each term can have a nest of its
// own.
//
// That only regroups the sum, as long as the second statement reads nothing that the first writes.
#include "ast/walk.h"
#include "schedule/legal.h"

#include <ft/recurrences.h>

static Stmt *term_of(Step *step, Stmt *sum, const char *derivation, Expr *value) {
  struct ft_stmt term = *sum;
  term.tag = tag_derive(&step->tags, derivation, sum->tag, NULL);
  term.value = value;
  return stmt_new(step->arena, term);
}

static void split_sum(Step *step) {
  Arena *a = step->arena;
  Stmt *s = step->args[0].stmt;
  bool adds = s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD && s->value->type == s->var->type;
  bool is_negated = adds && expr_is_op(s->value, FT_OP_NEG);
  Expr *terms = is_negated ? s->value->args.at[0] : s->value;
  if (!adds || !(expr_is_op(terms, FT_OP_ADD) || expr_is_op(terms, FT_OP_SUB)))
    refuse(step, FT_INVALID, s, "`%s` does not add a sum of two terms to a cell of their type",
           step_name(step, s));
  if (!type_is_float(terms->type) && type_is_signed(terms->type))
    refuse(step, FT_UNSUPPORTED, s, "a part of a sum of signed integers might overflow");
  if (!reduction_commutes(s, step->fp))
    refuse(step, FT_UNSUPPORTED, s, "the floating-point flags forbid regrouping the sum");
  if (expr_uses(terms, s->var) || exprs_use(s->index, s->var) || stmts_have_effects(STMTS(s)))
    refuse(step, FT_UNPROVED, s, "the second term might see what the first has added to `%s`",
           s->var->name);
  Expr *x = terms->args.at[0], *y = terms->args.at[1];
  Stmt *first = term_of(step, s, "split_sum.0", is_negated ? expr_unary(a, FT_OP_NEG, x) : x);
  Stmt *second = term_of(step, s, "split_sum.1",
                         is_negated != (terms->op == FT_OP_SUB) ? expr_unary(a, FT_OP_NEG, y) : y);
  require_testable(step, STMTS(s));
  step_replace(step, s, STMTS(first, second));
  step_result(step, first);
  step_result(step, second);
}

Primitive split_sum_step = {
    .name = "split_sum",
    .help = "Makes two statements of one that adds two terms to a cell.",
    .params = {{"stmt", ARG_STMT}},
    .results = {"first", "second"},
    .run = split_sum,
};

ft_stmt_pair ft_split_sum(ft_schedule *s, const char *stmt) {
  StepResults made = APPLY(s, split_sum, {stmt});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
