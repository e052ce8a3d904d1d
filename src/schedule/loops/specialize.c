// specialize: makes two copies of a statement, one for where a condition holds and one for where it
// does not. The condition cannot fault, and the statement changes nothing that it reads, so this
// is always legal. Each copy is simplified for its case, and later steps prove what they need under
// it.
#include "arith/narrow.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/expression.h"
#include "schedule/legal.h"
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

// Arithmetic on data knows its ranges from the expression alone. So a small parameter that is added
// to data is clamped to what is known of it, which changes no value.
static Expr *with_clamped_offsets(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  if (e->type != FT_I32 || !(expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)))
    return e;
  for (int side = 0; side < 2; side++) {
    Expr *x = e->args.at[side], *other = e->args.at[!side];
    if (x->kind != EXPR_SYMBOL || !range_fits(data_range(other), FT_I16) ||
        !expr_reads_memory(other))
      continue;
    Interval range = expr_interval(a, *(Facts **)r->data, expr_cast(a, FT_I64, x));
    if (!range_fits(range, FT_I16))
      continue;
    x = expr_max(a, expr_min(a, x, expr_number(a, FT_I32, (double)range.high)),
                 expr_number(a, FT_I32, (double)range.low));
    return expr_binary(a, e->op, side ? other : x, side ? x : other);
  }
  return e;
}

// The integer globals that a statement reads and leaves alone. Symbols stand for them while the
// copies are simplified, since nothing is ever known of a value in memory.
typedef struct {
  VarList symbols;
  ExprList loads;
} Globals;

static Globals fixed_globals(Step *step, Stmt *s) {
  Arena *a = step->arena;
  Globals globals = {0};
  EACH (buffer, step->func->buffers) {
    Var *var = buffer.var;
    if (!buffer.global || var->rank || !type_is_integer(var->type) || !stmts_read(STMTS(s), var) ||
        stmts_write(STMTS(s), var) || has_impure_call(STMTS(s)))
      continue;
    PUSH(a, globals.symbols, var_new(a, VAR_PARAM, var->name, var->type, 0));
    PUSH(a, globals.loads, expr_load(a, var, (ExprList){0}));
  }
  return globals;
}

static Globals tested_by(Arena *a, Expr *cond, Globals all) {
  Globals tested = {0};
  for (int i = 0; i < all.symbols.count; i++)
    if (expr_uses(cond, all.symbols.at[i])) {
      PUSH(a, tested.symbols, all.symbols.at[i]);
      PUSH(a, tested.loads, all.loads.at[i]);
    }
  return tested;
}

static Expr *global_as_symbol(const Rewriter *r, Expr *e) {
  const Globals *globals = r->data;
  for (int i = 0; i < globals->loads.count; i++)
    if (expr_equal(e, globals->loads.at[i]))
      return expr_symbol(r->arena, globals->symbols.at[i]);
  return e;
}

static StmtList copy_under(Step *step, Stmt *s, Expr *cond, Globals globals,
                           const char *derivation) {
  Arena *a = step->arena;
  StmtList copy = rewrite_stmts(&(Rewriter){a, &globals, global_as_symbol},
                                stmts_clone(&step->tags, STMTS(s), derivation));
  copy = simplify_exprs_in(a, facts_assume(a, step_facts(step, s), cond),
                           with_constants(a, copy, cond));
  Facts *tested = facts_assume(a, NULL, cond);
  copy = rewrite_stmts(&(Rewriter){a, &tested, with_clamped_offsets}, copy);
  return globals.loads.count ? stmts_substitute_all(a, copy, globals.symbols, globals.loads) : copy;
}

static void specialize(Step *step) {
  Arena *a = step->arena;
  Stmt *s = step->args[0].stmt;
  if (s->kind == FT_STMT_FUNC || stmt_is_inert(s))
    refuse(step, FT_INVALID, s, "a <%s> cannot be specialized", ft_stmt_kind_name(s->kind));
  Globals globals = fixed_globals(step, s);
  VarList symbols = LIST_COPY(step->scratch, globals.symbols);
  APPEND(step->scratch, symbols, symbols_in_scope(step->scratch, step->func, step_path(step, s)));
  Expr *cond = parse_expression(a, step->args[1].text, symbols);
  if (cond->type != FT_BOOL)
    cond = expr_compare(a, FT_OP_NE, cond, expr_int(a, 0));
  globals = tested_by(a, cond, globals);
  if (globals.loads.count) // a pointer might reach one
    require_testable(step, STMTS(s));
  StmtList special = copy_under(step, s, cond, globals, "specialize.0");
  StmtList general = copy_under(step, s, expr_not(a, cond), globals, "specialize.1");
  cond = expr_substitute_all(a, cond, globals.symbols, globals.loads);
  Tag *tag = tag_derive(&step->tags, "specialize", s->tag, NULL);
  step_replace(step, s, STMTS(stmt_if(a, tag, cond, special, general)));
  step_result(step, special.at[0]);
  step_result(step, general.at[0]);
}

Primitive specialize_step = {
    .name = "specialize",
    .help = "Makes two copies of a statement, to be scheduled apart: one for where a condition on "
            "integer parameters, globals and iterators holds, and one for the rest.",
    .params = {{"stmt", ARG_STMT}, {"condition", ARG_TEXT}},
    .results = {"special", "general"},
    .run = specialize,
};

ft_stmt_pair ft_specialize(ft_schedule *s, const char *stmt, const char *condition) {
  StepResults made = APPLY(s, specialize, {stmt}, {condition});
  return (ft_stmt_pair){made.at[0], made.at[1]};
}
