#include "autodiff/sweep.h"
#include "autodiff/partials.h"

// A weight is written out again for each use if it has no more operations than the first, and is
// cut off in a temporary when it gets deeper than the second.
enum { CHEAP_OPERATIONS = 2, MAX_WEIGHT_DEPTH = 32 };

static int operations(Expr *e) {
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_CALL ? CHEAP_OPERATIONS + 1 : 0;
  if (e->op == FT_OP_DIV || op_info(e->op)->op_class != CLASS_ARITHMETIC)
    return e->op == FT_OP_CAST ? operations(e->args.at[0]) : CHEAP_OPERATIONS + 1;
  int count = 1;
  EACH (arg, e->args)
    count += operations(arg);
  return count;
}

static bool is_leaf(Expr *e) {
  return e->kind == EXPR_LOAD || e->kind == EXPR_SYMBOL;
}

static void add_share(Arena *a, Shares *found, Expr *leaf, Expr *weight) {
  for (int i = 0; i < found->shares.count; i++)
    if (expr_equal(found->shares.at[i].leaf, leaf)) {
      found->shares.at[i].weight = expr_add(a, found->shares.at[i].weight, weight);
      return;
    }
  PUSH(a, found->shares, (Share){leaf, weight});
}

static void descend(const Sweep *sw, Expr *e, Expr *weight, Shares *found);

// A branch, rather than a weight of 0: what is not picked may have no value or an infinite slope.
// The operands of a minimum or a maximum are always evaluated, so a mere leaf needs none.
static void descend_if(const Sweep *sw, Expr *picked, Expr *parent, Expr *e, Expr *weight,
                       Shares *found) {
  Arena *a = sw->diff->arena;
  if (is_leaf(e) && (parent->op != FT_OP_SELECT || !e->args.count)) {
    add_share(a, found, e, expr_select(a, picked, weight, expr_number(a, weight->type, 0)));
    return;
  }
  Shares inner = sweep(sw, e, weight);
  StmtList body = inner.temporaries;
  APPEND(a, body, shares_paid(sw, inner));
  PUSH(a, found->branches,
       stmt_if(a, derive(sw->diff, sw->derivation, sw->stmt), picked, body, NO_STMTS));
}

// The u of 1 / (1 + exp(u)), or null.
static Expr *logistic_exponent(Expr *e) {
  Expr *below = expr_is_op(e, FT_OP_DIV) ? e->args.at[1] : NULL;
  if (!below || !expr_is_op(below, FT_OP_ADD) || e->args.at[0]->kind != EXPR_CONST ||
      e->args.at[0]->value.f != 1)
    return NULL;
  for (int k = 0; k < 2; k++)
    if (expr_equal(below->args.at[k], e->args.at[0]) && expr_is_op(below->args.at[!k], FT_OP_EXP))
      return below->args.at[!k]->args.at[0];
  return NULL;
}

static bool counts(Diff *d, Expr *e, int operand) {
  return (e->kind == EXPR_CALL || operand_passes(e, operand)) &&
         expr_is_active(d, e->args.at[operand]);
}

static void descend_operands(const Sweep *sw, Expr *e, Expr *result, Expr *weight, Shares *found) {
  Diff *d = sw->diff;
  Arena *a = d->arena;
  int uses = 0;
  for (int k = 0; k < e->args.count; k++)
    uses += counts(d, e, k);
  if (weight->depth > MAX_WEIGHT_DEPTH || (uses > 1 && operations(weight) > CHEAP_OPERATIONS))
    weight = declare(d, sw->stmt, "weight", weight, &found->temporaries);
  for (int k = 0; k < e->args.count; k++) {
    Expr *operand = e->args.at[k];
    if (!counts(d, e, k))
      continue;
    if (e->kind == EXPR_CALL) {
      Expr *partial = call_partial(d, sw->stmt, e, k, &found->temporaries);
      descend(sw, operand, expr_cast(a, operand->type, weighted(a, weight, partial)), found);
      continue;
    }
    Expr *picked = operand_is_picked(a, e, k), *passed = chain(a, e, k, result, weight);
    if (picked)
      descend_if(sw, picked, e, operand, passed, found);
    else
      descend(sw, operand, passed, found);
  }
}

static void descend(const Sweep *sw, Expr *e, Expr *weight, Shares *found) {
  Arena *a = sw->diff->arena;
  Expr *result = e == sw->root && sw->result ? sw->result : e, *exponent = logistic_exponent(e);
  if (is_leaf(e)) {
    add_share(a, found, e, weight);
  } else if (exponent) { // step by step, it would be 0 times infinity where exp overflows
    Expr *slope = expr_mul(a, result, expr_sub(a, result, e->args.at[0]));
    descend(sw, exponent, weighted(a, weight, slope), found);
  } else if (expr_is_op(e, FT_OP_MUL) && expr_equal(e->args.at[0], e->args.at[1])) {
    Expr *x = e->args.at[0];
    descend(sw, x, weighted(a, weight, expr_mul(a, expr_number(a, x->type, 2), x)), found);
  } else {
    descend_operands(sw, e, result, weight, found);
  }
}

Shares sweep(const Sweep *sw, Expr *e, Expr *weight) {
  Shares found = {0};
  if (expr_is_active(sw->diff, e))
    descend(sw, e, expr_cast(sw->diff->arena, type_promote(e->type), weight), &found);
  return found;
}

Expr *shares_total(const Sweep *sw, Shares found) {
  Arena *a = sw->diff->arena;
  Expr *total = NULL;
  EACH (share, found.shares) {
    Expr *term = weighted(a, share.weight,
                          expr_cast(a, share.weight->type, derivative_cell(sw->diff, share.leaf)));
    term = expr_cast(a, sw->sum->type, term);
    total = total ? expr_add(a, total, term) : term;
  }
  return total;
}

StmtList shares_paid(const Sweep *sw, Shares found) {
  Diff *d = sw->diff;
  Arena *a = d->arena;
  StmtList out = {0};
  if (sw->sum && found.shares.count)
    PUSH(a, out,
         stmt_reduce(a, derive(d, sw->derivation, sw->stmt), FT_OP_ADD, sw->sum, NO_INDEX,
                     shares_total(sw, found)));
  for (int i = 0; !sw->sum && i < found.shares.count; i++) {
    Expr *cell = derivative_cell(d, found.shares.at[i].leaf);
    PUSH(a, out,
         stmt_reduce(a, derive(d, sw->derivation, sw->stmt), FT_OP_ADD, cell->var, cell->args,
                     found.shares.at[i].weight));
  }
  APPEND(a, out, found.branches);
  return out;
}
