// Makes a scalar of a local array whose cells each live for one trip of a loop, as fusion leaves
// them. Every access then has the same subscripts, and no trip reads what another wrote.
#include "analysis/proof.h"
#include "lower/passes/passes.h"
#include "schedule/storage/variable.h"

// The innermost loop that holds all of the uses, or null.
static Stmt *loop_around(Arena *a, Stmt *root, UseList uses) {
  StmtList first = stmt_path(a, root, uses.at[0].stmt->tag->id);
  StmtList last = stmt_path(a, root, LAST(uses).stmt->tag->id);
  Stmt *loop = NULL;
  for (int k = 0; k + 1 < first.count && k + 1 < last.count && first.at[k] == last.at[k]; k++)
    loop = first.at[k]->kind == FT_STMT_FOR ? first.at[k] : loop;
  return loop;
}

static bool name_one_cell(Arena *a, Stmt *loop, UseList uses) {
  EACH (use, uses)
    if (!exprs_equal(use.index, uses.at[0].index))
      return false;
  EACH (subscript, uses.at[0].index)
    if (!expr_is_speculable(subscript) || !is_invariant_in(a, loop->body, subscript))
      return false;
  return true;
}

static Func *contract(Pass *p, Func *f, Stmt *def) {
  Arena *a = p->arena;
  UseList uses = uses_of(a, f->root->body, def->var);
  bool may_be_one = uses.count && exprs_equal(uses.at[0].index, LAST(uses).index);
  Stmt *loop = may_be_one ? loop_around(a, f->root, uses) : NULL;
  if (!loop || stmt_find(loop, def->tag->id) || !name_one_cell(a, loop, uses) ||
      address_taken(f->root->body, def->var) || !reads_are_covered(a, f, loop->body, def->var))
    return f;
  Var *scalar = var_new(a, VAR_LOCAL, def->var->name, def->var->type, 0);
  StmtList body = stmt_list(a, stmt_var_def(a, def->tag, scalar, (ExprList){0}));
  // Prefetches and promises are no uses, so they may stand outside the loop too.
  StmtList all =
      stmts_drop_prefetches(a, stmts_drop_promises(a, f->root->body, def->var), def->var);
  Stmt *root = stmt_replace(a, stmt_with_body(a, f->root, all), def->tag->id, (StmtList){0});
  loop = stmt_find(root, loop->tag->id);
  APPEND(a, body, stmts_redirect(a, loop->body, def->var, scalar, no_subscripts, NULL));
  root = stmt_replace(a, root, loop->tag->id, STMTS(stmt_with_body(a, loop, body)));
  return func_with_root(a, f, root, f->next_id);
}

// A check of bounds needs the subscripts.
Func *contract_arrays(Pass *p, Func *f) {
  if (p->options.check_bounds)
    return f;
  EACH (s, stmts_flatten(p->arena, f->root->body))
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank && s->memory == FT_MEM_AUTO)
      f = contract(p, f, s);
  return f;
}
