// In `c[i][j] += a[i][p] * b[j][p] + b[i][p] * a[j][p]`, the four factors leave too few registers
// for a good tile. So where the loops are long, each product gets a nest of its own.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "cost/estimate.h"

#include <ft/recurrences.h>

enum { LONG_LOOP = 64, PRODUCT_LOOPS = 3 };

// A product of two loads, of which neither varies with both of these loops.
static bool is_outer_product(Expr *e, Var *row, Var *column) {
  if (!expr_is_op(e, FT_OP_MUL))
    return false;
  Expr *x = e->args.at[0], *y = e->args.at[1];
  if (!expr_reads_memory(x) || !expr_reads_memory(y))
    return is_outer_product(expr_reads_memory(x) ? x : y, row, column);
  return expr_uses(x, row) != expr_uses(y, row) && expr_uses(x, column) != expr_uses(y, column) &&
         expr_uses(x, row) != expr_uses(x, column);
}

static bool adds_outer_products(Expr *e, Var *row, Var *column) {
  if (expr_is_op(e, FT_OP_NEG))
    return adds_outer_products(e->args.at[0], row, column);
  return (expr_is_op(e, FT_OP_ADD) || expr_is_op(e, FT_OP_SUB)) &&
         is_outer_product(e->args.at[1], row, column) &&
         (is_outer_product(e->args.at[0], row, column) ||
          adds_outer_products(e->args.at[0], row, column));
}

static Var *iterator_of(Expr *subscript) {
  return subscript->kind == EXPR_SYMBOL ? subscript->var : NULL;
}

// The outermost of the three loops around the statement, if they are long and open; or null.
// Each product will be shared out by itself, so the outermost must be long for every thread.
static Stmt *product_nest(const Auto *au, int id) {
  StmtList path = auto_path(au, id);
  for (int depth = path.count - 1, loops = 0; depth > 0; depth--) {
    Stmt *loop = path.at[depth];
    if (loop->kind != FT_STMT_FOR)
      continue;
    double trips = loop_typical_trips(auto_scenario(au), loop);
    if (loop_is_marked(loop) || trips < LONG_LOOP)
      return NULL;
    if (++loops == PRODUCT_LOOPS)
      return trips >= LONG_LOOP * au->threads ? loop : NULL;
  }
  return NULL;
}

static void separate_last_term(Auto *au, Stmt *s) {
  if (s->kind != FT_STMT_REDUCE_TO || s->index.count < 2 || expr_uses(s->value, s->var))
    return;
  Var *row = iterator_of(s->index.at[s->index.count - 2]), *column = iterator_of(LAST(s->index));
  Stmt *nest = row && column && adds_outer_products(s->value, row, column) &&
                       !auto_is_settled(au, s->tag->id)
                   ? product_nest(au, s->tag->id)
                   : NULL;
  if (!nest)
    return;
  auto_try(au, "%s is the sum of several matrix products", s->var->name);
  ft_stmt_pair terms = ft_split_sum(au->s, auto_selector(au, s->tag->id));
  ft_split_off(au->s, terms.second, auto_selector(au, nest->tag->id),
               &(ft_split_off_options){.behind = true});
  if (auto_keep(au))
    separate_last_term(au, auto_find(au, selector_id(terms.first)));
}

void rule_terms(Auto *au) {
  EACH (s, stmts_flatten(au->arena, auto_func(au)->root->body))
    separate_last_term(au, s);
}
