// Which values last. Each answer errs toward a value's being lost, which costs only a save.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

// What is known of a variable until an edit mentions it.
struct Survey {
  Stmt *def;
  Expr *value; // if it is a settled scalar
  bool is_settled, has_dependences;
  DependenceList dependences;
};

static Expr *sole_value(Diff *d, Stmt *def) {
  StmtList path = path_to(d, def);
  Expr *value = NULL;
  EACH (s, stmt_siblings(path.at[path.count - 2], LAST(path))) {
    if (!stmts_write(STMTS(s), def->var))
      continue;
    if (value || s->kind != FT_STMT_STORE || s->var != def->var || expr_uses(s->value, def->var))
      return NULL;
    value = s->value;
  }
  return value;
}

static struct Survey *survey(Diff *d, Var *var) {
  Note *n = note(d, var);
  if (n->survey)
    return n->survey;
  struct Survey *found = n->survey = NEW(d->arena, struct Survey);
  if (var->kind == VAR_LOCAL)
    found->def = stmt_find_def(d->func->root, var);
  if (found->def && !var->rank)
    found->value = sole_value(d, found->def);
  found->is_settled = found->def ? found->value != NULL : !stmts_write(d->func->root->body, var);
  return found;
}

Stmt *declaration(Diff *d, Var *var) {
  return survey(d, var)->def;
}

bool is_settled(Diff *d, Var *var) {
  return survey(d, var)->is_settled;
}

Expr *settled_value(Diff *d, Var *var) {
  return survey(d, var)->value;
}

bool expr_is_settled(Diff *d, Expr *e) {
  if (!e)
    return true;
  EACH (arg, e->args)
    if (!expr_is_settled(d, arg))
      return false;
  if (e->kind == EXPR_CALL)
    return e->callee->pure;
  return (e->kind != EXPR_LOAD && e->kind != EXPR_ADDRESS) || is_settled(d, e->var);
}

static DependenceList dependences(Diff *d, Var *var) {
  struct Survey *known = survey(d, var);
  if (!known->is_settled && !known->has_dependences)
    known->dependences =
        dependences_list(d->arena, &(DependenceQuery){d->func, .only = var}, false);
  known->has_dependences = true;
  return known->dependences;
}

// An address lets a call reach any cell, so it is taken for every access of its statement.
static bool is_access(DependenceEnd end, Stmt *s, Expr *load) {
  return end.stmt->tag->id == s->tag->id && end.reads &&
         (load->kind == EXPR_ADDRESS || exprs_equal(end.index, load->args));
}

bool may_be_target(Diff *d, Stmt *s, Expr *load) {
  if (is_impure(s) && stmts_write(STMTS(s), load->var) && s->var != load->var)
    return true;
  if (!stmt_is_write(s) || s->var != load->var)
    return false;
  if (load->kind == EXPR_ADDRESS || exprs_equal(s->index, load->args))
    return true;
  Expr *differs = NULL;
  for (int k = 0; k < s->index.count; k++)
    differs = expr_or(d->arena, differs,
                      expr_compare(d->arena, FT_OP_NE, s->index.at[k], load->args.at[k]));
  SCRATCH(scratch, d->ctx);
  return !prove(scratch, d->func, s, differs);
}

bool is_overwritten(Diff *d, Stmt *s, Expr *load) {
  if (is_settled(d, load->var))
    return false;
  if (may_be_target(d, s, load))
    return true;
  EACH (found, dependences(d, load->var))
    if (found.sink.writes && is_access(found.source, s, load))
      return true;
  return false;
}

bool result_is_overwritten(Diff *d, Stmt *s) {
  EACH (found, dependences(d, s->var))
    if (found.sink.writes && found.source.writes && found.source.stmt->tag->id == s->tag->id)
      return true;
  return false;
}

bool overwrites_active_value(Diff *d, Stmt *s) {
  if (note(d, s->var)->is_input)
    return true;
  EACH (found, dependences(d, s->var)) {
    Stmt *earlier = found.source.stmt;
    if (found.sink.writes && found.sink.stmt->tag->id == s->tag->id && found.source.writes &&
        (remark(d, earlier)->overruled || expr_is_active(d, earlier->value)))
      return true;
  }
  return false;
}

bool is_fed_within(Diff *d, Stmt *around, Stmt *s, Expr *load) {
  SCRATCH(scratch, d->ctx);
  DependenceQuery query = {d->func, around, .sinks = STMTS(s), .only = load->var};
  EACH (found, dependences_list(scratch, &query, false))
    if (found.source.writes && is_access(found.sink, s, load))
      return true;
  return false;
}
