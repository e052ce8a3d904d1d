#include "lower/low_verify.h"
#include "support/map.h"

typedef struct {
  Arena *arena;
  LowFunc *func;
  Map in_scope;   // of registers
  IntList labels; // that a jump from here may go to
  bool may_break;
} LowVerifier;

static void expect(LowVerifier *v, bool holds, const char *what) {
  if (!holds)
    fail(arena_context(v->arena), FT_INTERNAL, "malformed low form in '%s': %s", v->func->name,
         what);
}

static bool same_type(LowType x, LowType y) {
  return x.scalar == y.scalar && x.lanes == y.lanes;
}

static bool is_scalar(LowExpr *e, Type type) {
  return same_type(e->type, (LowType){type, 1});
}

static void verify_access(LowVerifier *v, LowExprList args, LowType type, bool has_offsets) {
  expect(v, args.count >= 2 && is_scalar(args.at[0], FT_POINTER), "an access has no pointer");
  expect(v, has_offsets ? args.at[1]->type.lanes == type.lanes : is_scalar(args.at[1], FT_I64),
         "an access has the wrong type of offset");
  expect(v, args.count == 2 || same_type(args.at[2]->type, (LowType){FT_BOOL, type.lanes}),
         "an access has the wrong type of mask");
  expect(v, type.scalar != FT_BOOL, "memory is accessed as bool");
}

static void verify_op(LowVerifier *v, LowExpr *e) {
  expect(v, e->op != FT_OP_FIT && e->op != FT_OP_FLOOR_MOD, "an operator was not lowered");
  expect(v, e->args.count == op_info(e->op)->arity, "the number of operands is wrong");
  for (int i = 0; i < e->args.count; i++) {
    Type type = e->op == FT_OP_SELECT && i == 0 ? FT_BOOL : LAST(e->args)->type.scalar;
    expect(v, same_type(e->args.at[i]->type, (LowType){type, e->type.lanes}),
           "operands differ in type");
  }
}

static void verify_expr(LowVerifier *v, LowExpr *e, bool may_have_effect) {
  int lanes = e->type.lanes;
  expect(v, lanes > 0 && !(lanes & (lanes - 1)), "the lanes are not a power of two");
  expect(v, e->kind < LOW_CALL || may_have_effect, "an effect is inside an expression");
  if (e->kind == LOW_REG)
    expect(v, map_get_int(&v->in_scope, e->reg), "a register is out of scope");
  else if (e->kind == LOW_OP)
    verify_op(v, e);
  else if (e->kind == LOW_LOAD || e->kind == LOW_GATHER)
    verify_access(v, e->args, e->type, e->kind == LOW_GATHER);
  else if (e->kind == LOW_INVOKE)
    expect(v, e->args.count == e->func->params.count, "the number of arguments is wrong");
  EACH (arg, e->args)
    verify_expr(v, arg, false);
}

static void verify_kind(LowVerifier *v, LowStmt *s) {
  if (s->kind == LOW_LET || s->kind == LOW_SET)
    expect(v, same_type(s->reg->type, s->value->type), "a register gets another type");
  if (s->kind == LOW_SET)
    expect(v, s->reg->is_mutable && map_get_int(&v->in_scope, s->reg), "a register cannot be set");
  else if (s->kind == LOW_STORE || s->kind == LOW_SCATTER)
    verify_access(v, s->args, s->value->type, s->kind == LOW_SCATTER);
  else if (s->kind == LOW_IF)
    expect(v, is_scalar(s->value, FT_BOOL), "a branch is not on one bool");
  else if (s->kind == LOW_BREAK)
    expect(v, v->may_break, "a break has no loop to leave");
  else if (s->kind == LOW_GOTO)
    expect(v, CONTAINS(v->labels, s->label), "a jump has no label ahead");
  else if (s->kind == LOW_RETURN)
    expect(v, s->value ? is_scalar(s->value, v->func->result) : v->func->result == FT_VOID,
           "the result has the wrong type");
}

static void verify_list(LowVerifier *v, LowStmtList list);

static void verify_stmt(LowVerifier *v, LowStmt *s) {
  if (s->value)
    verify_expr(v, s->value, s->kind == LOW_LET || s->kind == LOW_EVAL || s->kind == LOW_PARALLEL);
  EACH (arg, s->args)
    verify_expr(v, arg, false);
  verify_kind(v, s);
  if (s->reg && s->kind != LOW_SET)
    map_put_int(v->arena, &v->in_scope, s->reg, true);
  bool may_break = v->may_break;
  v->may_break = s->kind == LOW_LOOP || (may_break && s->kind != LOW_FOR);
  verify_list(v, s->body);
  verify_list(v, s->orelse);
  v->may_break = may_break;
  if (s->kind == LOW_FOR)
    map_put_int(v->arena, &v->in_scope, s->reg, false);
}

static void verify_list(LowVerifier *v, LowStmtList list) {
  for (int i = list.count - 1; i >= 0; i--)
    if (list.at[i]->kind == LOW_LABEL)
      PUSH(v->arena, v->labels, list.at[i]->label);
  EACH (s, list) {
    v->labels.count -= s->kind == LOW_LABEL;
    verify_stmt(v, s);
  }
  EACH (s, list)
    if (s->kind == LOW_LET || s->kind == LOW_STACK)
      map_put_int(v->arena, &v->in_scope, s->reg, false);
}

void verify_low(ft_context *ctx, LowFunc *f) {
  SCRATCH(a, ctx);
  LowVerifier v = {a, f};
  EACH (param, f->params)
    map_put_int(a, &v.in_scope, param, true);
  verify_list(&v, f->body);
}
