// Chooses the functions of <math.h> that a kernel approximates. A function has one form throughout,
// in scalar code and the plain loops too, so that equal operands give equal bits. It is the vector
// form if some vector loop needs that, and otherwise libm's, which is quicker on scalars.
//
// The halves of a gradient are scheduled apart, so there each function that both have takes its
// vector form.
#include "lower/floats/decisions.h"

typedef struct {
  Arena *arena;
  ExprList exact;
  const Map *changing; // in the vector loop that is being searched; null if any call counts
  Approximations found;
} Search;

static bool is_function(Expr *e) {
  return e->kind == EXPR_OP && op_info(e->op)->op_class == CLASS_MATH;
}

static bool note_function(void *data, Expr *e) {
  Search *s = data;
  if (!is_function(e) || approximates(&s->found, e->op, e->type) ||
      (s->changing && !expr_uses_any(e, s->changing)))
    return true;
  EACH (call, s->exact)
    if (call->op == e->op && call->type == e->type)
      return true;
  PUSH(s->arena, s->found.functions, (MathFunction){e->op, e->type});
  return true;
}

static bool may_become_constant(Expr *e) {
  bool may = e->kind != EXPR_SYMBOL || e->var->kind == VAR_ITERATOR;
  if (e->kind == EXPR_LOAD)
    return e->var->kind == VAR_LOCAL;
  EACH (arg, e->args)
    may &= may_become_constant(arg);
  return may;
}

// Unrolling would turn `pow(x, k)` into a cube in one loop, and leave it a power in the next.
static bool note_exponent(void *data, Expr *e) {
  Search *s = data;
  if (expr_is_op(e, FT_OP_POW) && e->args.at[1]->kind != EXPR_CONST)
    s->found.exponents_vary |= may_become_constant(e->args.at[1]);
  return true;
}

Approximations choose_approximations(Pass *p, const Decisions *d, Func *source, StmtList lowered) {
  Arena *a = p->arena;
  Search s = {a, d->exact};
  if (p->fp & FT_FP_EXACT_MATH || p->options.baseline)
    return s.found;
  walk_stmt(&(Walker){.expr = note_exponent, .data = &s}, source->root);
  if (source->twin) {
    walk_stmt(&(Walker){.expr = note_exponent, .data = &s}, source->twin->root);
    walk_stmt(&(Walker){.expr = note_function, .data = &s}, source->twin->root);
  }
  EACH (loop, stmts_flatten(a, lowered)) {
    if (!loop->marks.vector_width)
      continue;
    Map *changing = NEW(a, Map);
    note_changing(a, changing, STMTS(loop));
    s.changing = changing;
    walk_stmt(&(Walker){.expr = note_function, .data = &s}, loop);
  }
  return s.found;
}

bool approximates(const Approximations *all, Op op, Type type) {
  EACH (function, all->functions)
    if (function.op == op && function.type == type)
      return true;
  return false;
}
