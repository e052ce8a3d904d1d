// Which values have a derivative. A variable is active if it may depend on an input and an output
// may depend on it, through arithmetic alone: conditions and subscripts move only by jumps.
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "autodiff/partials.h"
#include "support/text.h"

// Each of `to` may depend on each of `from`.
typedef struct {
  VarList from, to;
} Flow;
typedef LIST(Flow) FlowList;

static bool is_number_at(Expr *e) {
  bool names = e->kind == EXPR_LOAD || e->kind == EXPR_SYMBOL || e->kind == EXPR_ADDRESS;
  return names && type_is_float(e->var->type);
}

static void find_sources(Arena *a, Expr *e, VarList *sources) {
  if (is_number_at(e))
    PUSH(a, *sources, e->var);
  for (int k = 0; k < e->args.count; k++)
    if (e->kind == EXPR_CALL || (e->kind == EXPR_OP && operand_passes(e, k)))
      find_sources(a, e->args.at[k], sources);
}

static VarList floats_among(Arena *a, VarList vars) {
  VarList floats = {0};
  EACH (var, vars)
    if (type_is_float(var->type))
      PUSH(a, floats, var);
  return floats;
}

static FlowList find_flows(Diff *d) {
  Arena *a = d->arena;
  FlowList flows = {0};
  EACH (s, stmts_flatten(a, d->func->root->body)) {
    if (!s->value)
      continue;
    Flow flow = {.to = floats_among(a, vars_written(a, STMTS(s)))};
    find_sources(a, s->value, &flow.from);
    PUSH(a, flows, flow);
    if (s->kind == FT_STMT_RETURN && d->result_is_output)
      EACH (var, flow.from)
        note(d, var)->useful = true;
  }
  // The user's code may pass a gradient on where there is none, as through a rounding.
  EACH (range, d->ranges)
    PUSH(a, flows,
         (Flow){floats_among(a, vars_free(a, range->run)),
                floats_among(a, vars_written(a, range->run))});
  return flows;
}

static bool *mark_of(Diff *d, Var *var, bool forward) {
  Note *n = note(d, var);
  n->varied |= n->is_input;
  n->useful |= n->is_output;
  return forward ? &n->varied : &n->useful;
}

// Returns whether it marked anything new.
static bool spread(Diff *d, VarList from, VarList to, bool forward) {
  bool reached = false, changed = false;
  EACH (var, from)
    reached |= *mark_of(d, var, forward);
  EACH (var, to) {
    changed |= reached && !*mark_of(d, var, forward);
    *mark_of(d, var, forward) |= reached;
  }
  return changed;
}

void find_activity(Diff *d) {
  FlowList flows = find_flows(d);
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0, j = flows.count - 1; j >= 0; i++, j--) {
      changed |= spread(d, flows.at[i].from, flows.at[i].to, true);
      changed |= spread(d, flows.at[j].to, flows.at[j].from, false);
    }
  }
}

bool is_active(Diff *d, Var *var) {
  return note(d, var)->varied && note(d, var)->useful;
}

bool expr_is_active(Diff *d, Expr *e) {
  if (is_number_at(e))
    return is_active(d, e->var);
  for (int k = 0; k < e->args.count; k++)
    if ((e->kind == EXPR_CALL || (e->kind == EXPR_OP && operand_passes(e, k))) &&
        expr_is_active(d, e->args.at[k]))
      return true;
  return false;
}

Var *derivative(Diff *d, Var *var) {
  Note *n = note(d, var);
  if (!n->derivative)
    n->derivative = var_new(d->arena, VAR_LOCAL, format(d->arena, "d_%s", var->name),
                            type_promote(var->type), var->rank);
  return n->derivative;
}

Expr *derivative_cell(Diff *d, Expr *leaf) {
  return expr_load(d->arena, derivative(d, leaf->var), leaf->args);
}

void check_effects(Diff *d, Stmt *s) {
  if (!is_impure(s))
    return;
  EACH (arg, s->value->args)
    if (arg->kind == EXPR_ADDRESS && is_active(d, arg->var))
      cannot(d, s,
             "the outside function `%s` gets the address of `%s`; give a rule for this statement",
             s->value->callee->name, arg->var->name);
}

StmtList with_workspaces(Diff *d, StmtList body) {
  Arena *a = d->arena;
  Stmt *root = d->func->root;
  EACH (buffer, d->func->buffers) {
    Var *gradient = note(d, buffer.var)->derivative;
    if (!gradient || gradient->kind != VAR_LOCAL || !stmts_use(body, gradient))
      continue;
    SavedBox box;
    if (!box_around(d, d->func, root->body, buffer.var, ACCESS_ALL, &box))
      cannot(d, root, "the size of `%s` is unknown; declare its extents, or make it an output",
             buffer.var->name);
    StmtList out = stmt_list(a, stmt_var_def(a, derive(d, "grad", root), gradient, box.extents));
    PUSH(a, out, fill_with_zeros(d, root, gradient, box.extents));
    APPEND(a, out, move_to_home(a, body, gradient, &(Home){gradient, .origin = box.origin}));
    body = out;
  }
  return body;
}
