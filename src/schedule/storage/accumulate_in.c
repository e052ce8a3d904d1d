// accumulate_in(var): a scalar lives in the array element that it is finally stored in.
//
//     float s = 0; for k: s += ...; c[i][j] = s;   =>   c[i][j] = 0; for k: c[i][j] += ...;
//
// Legal where that store is certain to follow, and nothing else uses the element meanwhile. If it
// is a reduction, as in `c[i][j] += s`, every update of the scalar must be one of the same kind.
#include "analysis/dependence.h"
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/legal.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

// One life of the scalar: siblings from its first use to the store.
typedef struct {
  Step *step;
  Var *var;
  Stmt *store;
  StmtList run;
} Life;

static bool starts_afresh(Arena *a, Stmt *s, Var *var) {
  return s->kind == FT_STMT_STORE && s->var == var && uses_of(a, STMTS(s), var).count == 1;
}

static Life last_life(Step *step, Var *var, Stmt *store) {
  Arena *a = step->scratch;
  if (!stmt_is_write(store) || store->var == var || exprs_use(store->index, var))
    refuse(step, FT_INVALID, store, "the last use of `%s` does not store it in an array",
           var->name);
  if (store->var->type != var->type)
    refuse(step, FT_UNSUPPORTED, store, "`%s` is a %s, and `%s` holds %s", var->name,
           ft_type_name(var->type), store->var->name, ft_type_name(store->var->type));
  StmtList siblings = stmt_siblings(step_parent(step, store), store);
  int end = INDEX_OF(siblings, store) + 1, first = end - 1;
  for (int i = first - 1; i >= 0 && !starts_afresh(a, siblings.at[first], var); i--)
    if (uses_of(a, SLICE(siblings, i, i + 1), var).count)
      first = i;
  return (Life){step, var, store, SLICE(siblings, first, end)};
}

static void require_self_contained(const Life *life) {
  Step *step = life->step;
  Stmt *store = life->store;
  if (!reads_are_covered(step->scratch, step->func, life->run, life->var) ||
      var_is_live_after(step->scratch, step->func, store, life->var))
    refuse(step, FT_UNPROVED, store, "`%s` may carry a value from one store to the next",
           life->var->name);
  if (stmts_jump_out(life->run) || stmts_have_effects(life->run))
    refuse(step, FT_UNPROVED, store, "this store may not be reached");
  bool is_fixed = !stmts_declare(life->run, store->var);
  EACH (subscript, store->index)
    is_fixed &= is_invariant_in(step->scratch, life->run, subscript);
  if (!is_fixed)
    refuse(step, FT_UNPROVED, store, "the element is not known when `%s` is first set",
           life->var->name);
}

static void require_element_unused(const Life *life) {
  Step *step = life->step;
  Arena *a = step->scratch;
  Stmt *store = life->store;
  EACH (use, uses_of(a, STMTS(store), store->var)) {
    Expr *differs = expr_bool(a, false);
    for (int d = 0; d < use.index.count; d++)
      differs = expr_or(a, differs, expr_compare(a, FT_OP_NE, use.index.at[d], store->index.at[d]));
    if (use.load && !prove(a, step->func, store, differs))
      refuse(step, FT_UNPROVED, store,
             "the old value of `%s` is still needed here\n`fission` before this store keeps the "
             "sums in scratch instead",
             print_access(a, store->var, store->index));
  }
  // The first assignment reads its operands before it writes the element.
  StmtList others =
      SLICE(life->run, starts_afresh(a, life->run.at[0], life->var), life->run.count - 1);
  if (!stmts_use(others, store->var))
    return;
  Dependence d = dependence_find(step->arena, &(DependenceQuery){.func = step->func,
                                                                 .within = step_parent(step, store),
                                                                 .one_trip = true,
                                                                 .sources = others,
                                                                 .sinks = STMTS(store),
                                                                 .only = store->var});
  if (d.status)
    refuse_dependence(step, d, "the element is in use while the scalar is");
}

// For `c op= s`: the first assignment becomes a reduction, as all the other uses must be already.
static StmtList as_reductions(const Life *life) {
  Step *step = life->step;
  Arena *a = step->arena;
  Stmt *store = life->store, *first = life->run.at[0];
  bool is_alike = starts_afresh(a, first, life->var) && store->value->kind == EXPR_LOAD &&
                  store->value->var == life->var && reduction_commutes(store, step->fp);
  StmtList updates = SLICE(life->run, 1, life->run.count - 1);
  EACH (use, uses_of(a, updates, life->var))
    is_alike &= !use.load && use.stmt->kind == FT_STMT_REDUCE_TO && use.stmt->op == store->op &&
                reduction_commutes(use.stmt, step->fp);
  if (!is_alike)
    refuse(step, FT_UNPROVED, store,
           "`%s` is reduced into `%s`, and its own updates cannot be regrouped with that",
           life->var->name, store->var->name);
  struct ft_stmt start = *first;
  start.kind = FT_STMT_REDUCE_TO;
  start.op = store->op;
  StmtList list = stmt_list(a, stmt_new(a, start));
  APPEND(a, list, updates);
  return list;
}

static ExprList element_index(Arena *a, ExprList index, void *store) {
  (void)a, (void)index;
  return ((Stmt *)store)->index;
}

static void move_life(const Life *life) {
  Stmt *store = life->store;
  require_self_contained(life);
  require_element_unused(life);
  require_testable(life->step, life->run);
  StmtList list = life->run;
  if (store->kind == FT_STMT_REDUCE_TO)
    list = as_reductions(life);
  else if (store->value->kind == EXPR_LOAD && store->value->var == life->var)
    list.count--;
  // `s = c[i][j]` would become a store that changes nothing.
  Stmt *first = list.at[0];
  if (list.count > 1 && first->kind == FT_STMT_STORE && first->var == life->var &&
      !first->tag->labels.count &&
      expr_equal(first->value, expr_load(life->step->scratch, store->var, store->index)))
    list = SLICE(list, 1, list.count);
  replace_region(
      life->step, life->run,
      stmts_redirect(life->step->arena, list, life->var, store->var, element_index, (void *)store));
}

static void run(Step *step) {
  Stmt *def = require_local(step, &step->args[0]);
  Var *var = def->var;
  if (var->rank)
    refuse(step, FT_INVALID, def, "`%s` is not a scalar", var->name);
  require_unshared(step, var_scope(step, def), var);
  if (!stmts_read(var_scope(step, def), var))
    refuse(step, FT_INVALID, def, "`%s` is never read", var->name);
  // What remains when nothing reads it, such as a first value that is never used, is dead.
  while (stmts_read(var_scope(step, def), var)) {
    Stmt *reader = NULL;
    EACH (use, uses_of(step->scratch, var_scope(step, def), var))
      if (use.load || use.stmt->kind == FT_STMT_REDUCE_TO)
        reader = use.stmt;
    Life life = last_life(step, var, reader);
    move_life(&life);
  }
  StmtList scope = var_scope(step, def);
  StmtList rest = stmts_drop_writes(step->arena, scope, var);
  step_replace_run(step, def, scope.count + 1, stmts_drop_promises(step->arena, rest, var));
}

Primitive accumulate_in_step = {
    .name = "accumulate_in",
    .help = "Keeps a scalar in the array element that it is finally stored in.",
    .params = {{"var", ARG_VAR}},
    .run = run,
};

void ft_accumulate_in(ft_schedule *s, const char *var) {
  APPLY(s, accumulate_in, {var});
}
