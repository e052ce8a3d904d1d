#include "cost/operators.h"

OpCost op_cost(Expr *e) {
  const CoreCosts *c = &core_costs;
  if (e->kind == EXPR_CALL)
    return c->call;
  if (op_info(e->op)->op_class == CLASS_MATH)
    return c->math;
  if (op_divides(e->op))
    return type_is_float(e->type)              ? c->divide
           : e->args.at[1]->kind == EXPR_CONST ? c->divide_by_constant
                                               : c->divide_integers;
  switch (e->op) {
  case FT_OP_SQRT: return c->square_root;
  case FT_OP_FMOD:
  case FT_OP_REMAINDER: return c->call;
  case FT_OP_FIT: return (OpCost){0};
  case FT_OP_ADD:
  case FT_OP_SUB: // fuses with a product
    return expr_is_op(e->args.at[0], FT_OP_MUL) || expr_is_op(e->args.at[1], FT_OP_MUL)
               ? (OpCost){0}
               : c->simple;
  default: return e->type == FT_I64 ? c->index : c->simple;
  }
}

double expr_cycles(Expr *e, bool on_vectors) {
  if (!e || (e->kind != EXPR_OP && e->kind != EXPR_CALL))
    return 0;
  double cycles = on_vectors ? op_cost(e).vector : op_cost(e).scalar;
  EACH (arg, e->args)
    cycles += expr_cycles(arg, on_vectors);
  return cycles;
}
