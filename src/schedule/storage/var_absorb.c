// var_absorb(var): where every load of a local is an operand of one and the same operation, its
// stores do that operation instead.
//
//     for j: t[j] = x[j];  for i: for j: y[i] += alpha * t[j] * ...
//  => for j: t[j] = alpha * x[j];  for i: for j: y[i] += t[j] * ...
//
// The other operands do not change while the local lives, so each use gets the value that it got.
// The operation is on floats, and so cannot fault on a cell that was never going to be read.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

typedef struct {
  Arena *arena;
  Var *var;
  StmtList scope;
  Expr *operation; // the first that was found
  int position;    // of the load among its operands
  int count;       // of those that are like it
} Absorption;

static bool loads(Expr *e, Var *var) {
  return e->kind == EXPR_LOAD && e->var == var;
}

// The operand that is a load of the variable, if all others are fixed; or -1.
static int absorbing_operand(const Absorption *b, Expr *e) {
  if (e->kind != EXPR_OP || e->type != b->var->type || e->op == FT_OP_SELECT)
    return -1;
  int found = -1;
  for (int i = 0; i < e->args.count; i++)
    found = loads(e->args.at[i], b->var) ? i : found;
  for (int i = 0; i < e->args.count && found >= 0; i++)
    if (i != found && !(expr_is_harmless(b->arena, e->args.at[i]) &&
                        is_invariant_in(b->arena, b->scope, e->args.at[i])))
      return -1;
  return found;
}

static Expr *applied_to(const Absorption *b, Expr *operand) {
  return expr_with_args(b->arena, b->operation,
                        exprs_splice(b->arena, b->operation->args, b->position, 1, EXPRS(operand)));
}

static bool is_absorbed(const Absorption *b, Expr *e) {
  return absorbing_operand(b, e) == b->position &&
         expr_equal(e, applied_to(b, e->args.at[b->position]));
}

static bool count_operation(void *data, Expr *e) {
  Absorption *b = data;
  if (!b->operation && (b->position = absorbing_operand(b, e)) >= 0)
    b->operation = e;
  b->count += b->operation && is_absorbed(b, e);
  return true;
}

// From the top, since in `t * 2 * 2` only the inner product is absorbed.
static Expr *without_operation(const Absorption *b, Expr *e) {
  if (!e || !expr_uses(e, b->var))
    return e;
  e = is_absorbed(b, e) ? e->args.at[b->position] : e;
  ExprList args = LIST_COPY(b->arena, e->args);
  for (int i = 0; i < args.count; i++)
    args.at[i] = without_operation(b, args.at[i]);
  return args.count ? expr_with_args(b->arena, e, args) : e;
}

static void store_result(const Rewriter *r, Stmt *s, StmtList *out) {
  const Absorption *b = r->data;
  struct ft_stmt fields = *rewrite_parts(r, s);
  fields.value = without_operation(b, fields.value);
  if (s->kind == FT_STMT_STORE && s->var == b->var)
    fields.value = applied_to(b, fields.value);
  PUSH(r->arena, *out, stmt_new(r->arena, fields));
}

static void run(Step *step) {
  Arena *a = step->arena;
  Stmt *def = require_local(step, &step->args[0]);
  Absorption b = {a, def->var, var_scope(step, def)};
  require_unshared(step, b.scope, b.var);
  if (!type_is_float(b.var->type) || stmts_contain_kind(b.scope, FT_STMT_MATMUL))
    refuse(step, FT_UNSUPPORTED, def, "`%s` must hold floats, outside calls of a library",
           b.var->name);
  int load_count = 0;
  EACH (use, uses_of(step->scratch, b.scope, b.var)) {
    if (!use.load && use.stmt->kind == FT_STMT_REDUCE_TO)
      refuse(step, FT_INVALID, use.stmt, "`%s` is reduced into", b.var->name);
    load_count += use.load != NULL;
  }
  EACH (s, stmts_flatten(step->scratch, b.scope))
    walk_expr(&(Walker){.expr = count_operation, .data = &b}, s->value);
  if (!load_count || b.count != load_count)
    refuse(step, FT_INVALID, def,
           "the loads of `%s` are not all operands of one operation whose other operands are fixed",
           b.var->name);
  replace_region(step, b.scope, rewrite_stmts(&(Rewriter){a, &b, .stmt = store_result}, b.scope));
}

Primitive var_absorb_step = {
    .name = "var_absorb",
    .help = "Moves into the stores of a local the operation, such as a scaling, that is done to "
            "all of its loads.",
    .params = {{"var", ARG_VAR}},
    .run = run,
};

void ft_var_absorb(ft_schedule *s, const char *var) {
  APPLY(s, var_absorb, {var});
}
