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

// ---- Sums of the lanes of several rows ----

// A vector, and for each lane the row of whose sum it is a part.
typedef struct {
  LowExpr *value;
  int *rows;
} Parts;

// Adds the neighbouring runs of `unit` lanes. Within each `group` of lanes, the sums of x come
// first and then those of y.
static Parts add_neighbours(Lowerer *t, Parts x, Parts y, int unit, int group) {
  Arena *a = t->arena;
  int lanes = x.value->type.lanes, *rows = NEW_ARRAY(a, int, lanes);
  int *evens = NEW_ARRAY(a, int, lanes), *odds = NEW_ARRAY(a, int, lanes);
  for (int lane = 0; lane < lanes; lane++) {
    int within = lane % (group / 2);
    int source = lane / group * group + within / unit * 2 * unit + within % unit;
    bool is_of_x = lane % group < group / 2;
    rows[lane] = (is_of_x ? x : y).rows[source];
    evens[lane] = source + (is_of_x ? 0 : lanes);
    odds[lane] = evens[lane] + unit;
  }
  LowExpr *sums = low_add(a, low_shuffle(a, x.value, y.value, evens, lanes),
                          low_shuffle(a, x.value, y.value, odds, lanes));
  return (Parts){let_value(t, "pairs", sums), rows};
}

static LowExpr *in_order_of_rows(Arena *a, Parts sums) {
  int lanes = sums.value->type.lanes, *picks = NEW_ARRAY(a, int, lanes);
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = lane;
  for (int lane = lanes - 1; lane >= 0; lane--)
    picks[sums.rows[lane]] = lane;
  return low_shuffle(a, sums.value, sums.value, picks, lanes);
}

// The first two rounds stay within 16 bytes, where shuffles are cheapest.
LowExpr *lower_sums_of_lanes(Lowerer *t, Expr *call) {
  Arena *a = t->arena;
  int lanes = t->lanes.count, near = lanes < 4 ? lanes : 4, count = call->args.count - 1;
  int share = lanes / (int)call->args.at[0]->value.i;
  Parts *all = NEW_ARRAY(a, Parts, count);
  for (int i = 0; i < count; i++) {
    all[i] =
        (Parts){let_value(t, "row", lower_expr(t, call->args.at[i + 1])), NEW_ARRAY(a, int, lanes)};
    for (int lane = 0; lane < lanes; lane++)
      all[i].rows[lane] = i + lane / share * count;
  }
  for (int summed = 1; summed < share; summed *= 2, count = (count + 1) / 2)
    for (int i = 0; i < count; i += 2)
      all[i / 2] = add_neighbours(t, all[i], all[count > 1 ? i + 1 : i], summed < near ? 1 : near,
                                  summed < near ? near : lanes);
  return in_order_of_rows(a, *all);
}
