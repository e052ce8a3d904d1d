// The calls that passes/instructions.c leaves in vector loops.
#include "ast/instruction.h"
#include "lower/translate/translate.h"

// ---- The meaning in plain vector operations, for C that is compiled for another CPU ----

typedef struct {
  Lowerer *lowerer;
  Instruction *instruction;
  RegList inputs;
  int step; // which of the iterations that go into each lane of the result
} Expansion;

// The lane of an input that a lane of the result uses in this step.
static int source_lane(const Expansion *x, InstructionOperand input, int lane) {
  Instruction *in = x->instruction;
  int source = 0, rest = x->step;
  for (int l = in->loop_count - 1; l >= 0; l--) {
    int stride = in->result.strides[l];
    source += input.strides[l] * ((stride ? lane / stride : rest) % in->trips[l]);
    rest /= stride ? 1 : in->trips[l];
  }
  return source;
}

static LowExpr *expand(const Expansion *x, Expr *e) {
  Lowerer *t = x->lowerer;
  Arena *a = t->arena;
  if (e->kind == EXPR_CONST)
    return low_const(a, e->type, e->value);
  if (e->kind == EXPR_LOAD) {
    int i = instruction_input(x->instruction, e), lanes = x->instruction->result.lanes;
    int *picks = NEW_ARRAY(a, int, lanes);
    for (int lane = 0; lane < lanes; lane++)
      picks[lane] = source_lane(x, x->instruction->inputs.at[i], lane);
    return low_shuffle(a, low_reg(a, x->inputs.at[i]), low_reg(a, x->inputs.at[i]), picks, lanes);
  }
  LowExprList args = {0};
  EACH (arg, e->args)
    PUSH(a, args, expand(x, arg));
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return lower_cast(t, e->type, args.at[0]);
  return lower_op(t, e->op, args);
}

static Reg *param_for(Lowerer *t, InstructionOperand operand) {
  return new_reg(t, operand.var->name, (LowType){operand.var->type, operand.lanes});
}

static LowFunc *portable_form(Lowerer *t, Instruction *in) {
  Arena *a = t->arena;
  Expansion x = {t, in};
  struct LowFunc f = {in->facts.name, .result = in->result.var->type};
  if (instruction_reduces(in))
    PUSH(a, f.params, param_for(t, in->result));
  EACH (input, in->inputs)
    PUSH(a, x.inputs, param_for(t, input));
  APPEND(a, f.params, x.inputs);
  Lanes lanes = t->lanes;
  t->lanes.mask = NULL;
  LowStmtList outer = open_list(t);
  LowExpr *result = instruction_reduces(in) ? low_reg(a, f.params.at[0]) : NULL;
  for (; x.step < instruction_trips(in, 0, in->loop_count) / in->result.lanes; x.step++) {
    LowExpr *value = expand(&x, in->write->value);
    if (result)
      value = lower_op(t, in->write->op, LOWS(lower_cast(t, value->type.scalar, result), value));
    result = let_value(t, "step", lower_cast(t, f.result, value));
  }
  put_stmt(t, (struct LowStmt){LOW_RETURN, .value = result});
  f.body = close_list(t, outer);
  t->lanes = lanes;
  return arena_copy(a, &f, 1, sizeof f);
}

static Intrinsic *intrinsic_for(Lowerer *t, Instruction *in) {
  EACH (known, t->module->intrinsics)
    if (known->instruction == in)
      return known;
  PUSH(t->arena, t->module->intrinsics, MAKE(t->arena, Intrinsic, in, portable_form(t, in)));
  return LAST(t->module->intrinsics);
}

LowExpr *lower_instruction(Lowerer *t, Expr *call, LowExpr *start) {
  Arena *a = t->arena;
  Instruction *in = call->callee->instruction;
  LowType type = {call->type, in->result.lanes};
  LowExprList args = {0};
  if (instruction_reduces(in))
    PUSH(a, args,
         low_broadcast(
             a, start ? start : low_const(a, type.scalar, op_neutral(in->write->op, type.scalar)),
             type.lanes));
  for (int i = 0; i < in->inputs.count; i++) {
    LowType input = {in->inputs.at[i].var->type, in->inputs.at[i].lanes};
    PUSH(a, args,
         low_load(a, input, binding_of(t, call->args.at[i]->var)->value, low_int(a, 0), NULL));
  }
  return let_value(t, "result",
                   low_new(a, (struct LowExpr){LOW_INSTRUCTION, type, .args = args,
                                               .intrinsic = intrinsic_for(t, in)}));
}

// Adds the neighbouring runs of `unit` lanes. Within each `group` of lanes, the sums of x come
// first and then those of y.
static LowExpr *add_neighbours(Lowerer *t, LowExpr *x, LowExpr *y, int unit, int group) {
  Arena *a = t->arena;
  int lanes = x->type.lanes, *evens = NEW_ARRAY(a, int, lanes), *odds = NEW_ARRAY(a, int, lanes);
  for (int lane = 0; lane < lanes; lane++) {
    int within = lane % (group / 2), source = lane % group < group / 2 ? 0 : lanes;
    evens[lane] = source + lane / group * group + within / unit * 2 * unit + within % unit;
    odds[lane] = evens[lane] + unit;
  }
  return let_value(
      t, "pairs",
      low_add(a, low_shuffle(a, x, y, evens, lanes), low_shuffle(a, x, y, odds, lanes)));
}

// The first two rounds stay within 16 bytes, where shuffles are cheapest.
LowExpr *lower_sums_of_lanes(Lowerer *t, Expr *call) {
  LowExprList rows = {0};
  EACH (arg, call->args)
    PUSH(t->arena, rows, let_value(t, "row", lower_expr(t, arg)));
  int lanes = rows.at[0]->type.lanes, near = lanes < 4 ? lanes : 4;
  for (int summed = 1; summed < lanes; summed *= 2) {
    int pairs = (rows.count + 1) / 2;
    for (int i = 0; i < pairs; i++) {
      LowExpr *x = rows.at[i + i], *y = rows.count > 1 ? rows.at[i + i + 1] : x;
      rows.at[i] =
          summed < near ? add_neighbours(t, x, y, 1, near) : add_neighbours(t, x, y, near, lanes);
    }
    rows.count = pairs;
  }
  return rows.at[0];
}
