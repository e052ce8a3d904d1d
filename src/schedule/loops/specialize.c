// specialize: makes two copies of a statement, one for where a condition holds and one for where it
// does not. The condition reads no memory and cannot fault, so this is always legal. Each copy is
// simplified for its case, and later steps prove what they need under it.
#include "ast/rewrite.h"
#include "schedule/expression.h"
#include "schedule/rewrite/reshape.h"

// Where the condition says that a symbol equals a constant, the constant takes its place.
static StmtList with_constants(Arena *a, StmtList list, Expr *cond) {
  if (expr_is_op(cond, FT_OP_AND))
    return with_constants(a, with_constants(a, list, cond->args.at[0]), cond->args.at[1]);
  for (int side = 0; side < 2 && expr_is_op(cond, FT_OP_EQ); side++) {
    Expr *symbol = cond->args.at[side], *value = simplify_expr(a, NULL, cond->args.at[!side]);
    if (expr_is_op(symbol, FT_OP_CAST) && symbol->type == FT_I64)
      symbol = symbol->args.at[0];
    if (symbol->kind == EXPR_SYMBOL && type_is_integer(symbol->type) && value->kind == EXPR_CONST &&
        type_is_integer(value->type))
      return stmts_substitute(
          a, list, symbol->var,
          expr_const(a, symbol->type, value_wrap(symbol->type, value->value.u)));
  }
  return list;
}

static StmtList copy_under(Step *step, Stmt *s, Expr *cond, const char *derivation) {
  Facts *facts = facts_assume(step->arena, step_facts(step, s), cond);
  return simplify_exprs_in(
      step->arena, facts,
      with_constants(step->arena, stmts_clone(&step->tags, STMTS(s), derivation), cond));
}

static void specialize(Step *step) {
  Arena *a = step->arena;
  Stmt *s = step->args[0].stmt;
  if (s->kind == FT_STMT_FUNC || stmt_is_inert(s))
    refuse(step, FT_INVALID, s, "a <%s> cannot be specialized", ft_stmt_kind_name(s->kind));
  VarList symbols = symbols_in_scope(step->scratch, step->func, step_path(step, s));
  Expr *cond = parse_expression(a, step->args[1].text, symbols);
  if (cond->type != FT_BOOL)
    cond = expr_compare(a, FT_OP_NE, cond, expr_int(a, 0));
  StmtList special = copy_under(step, s, cond, "specialize.0");
  StmtList general = copy_under(step, s, expr_not(a, cond), "specialize.1");
  Tag *tag = tag_derive(&step->tags, "specialize", s->tag, NULL);
  step_replace(step, s, STMTS(stmt_if(a, tag, cond, special, general)));
  step_result(step, special.at[0]);
  step_result(step, general.at[0]);
}

Primitive specialize_step = {
    .name = "specialize",
    .help = "Makes two copies of a statement, to be scheduled apart: one for where a condition on "
            "the integer parameters and enclosing iterators holds, and one for the rest.",
    .params = {{"stmt", ARG_STMT}, {"condition", ARG_TEXT}},
    .results = {"special", "general"},
    .run = specialize,
};

ft_stmt_pair ft_specialize(ft_schedule *s, const char *stmt, const char *condition) {
  StepResults made = APPLY(s, specialize, {stmt}, {condition});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
