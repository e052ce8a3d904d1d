#include "program/verify.h"
#include "support/map.h"

typedef enum { UNDECLARED, IN_SCOPE, GONE } Scope;

typedef struct {
  Arena *arena;
  Func *func;
  ft_status status;
  Map scopes; // of variables
  Map writes; // a variable's count of writes so far
  bool *id_taken;
  StmtList path; // down to the statement in hand
} Verifier;

static void expect(Verifier *v, bool holds, const char *what, const char *name) {
  if (holds)
    return;
  Stmt *s = v->path.count ? LAST(v->path) : NULL;
  fail_at(arena_context(v->arena), v->status, s && s->tag ? s->tag->place : (Place){0},
          "malformed %s: %s%s%s%s", s ? ft_stmt_kind_name(s->kind) : "signature", what,
          name ? " (`" : "", name ? name : "", name ? "`)" : "");
}

static void declare(Verifier *v, Var *var, VarKind kind) {
  expect(v, var && var->kind == kind, "it declares the wrong kind of variable", NULL);
  expect(v, map_get_int(&v->scopes, var) == UNDECLARED, "a variable is declared twice", var->name);
  map_put_int(v->arena, &v->scopes, var, IN_SCOPE);
}

static void use(Verifier *v, Var *var, bool as_memory) {
  expect(v, var && map_get_int(&v->scopes, var) == IN_SCOPE, "a variable is out of scope",
         var ? var->name : NULL);
  expect(v, as_memory == (var->kind == VAR_LOCAL || var->kind == VAR_BUFFER),
         "a symbol and memory are confused", var->name);
}

static void note_write(Verifier *v, Var *var) {
  map_put_int(v->arena, &v->writes, var, map_get_int(&v->writes, var) + 1);
}

static void verify_expr(Verifier *v, Expr *e);

static void verify_typed(Verifier *v, Expr *e, Type type, const char *complaint) {
  expect(v, e && e->type == type, complaint, NULL);
  verify_expr(v, e);
}

static void verify_access(Verifier *v, Var *var, ExprList index) {
  use(v, var, true);
  expect(v, index.count == var->rank, "the number of subscripts is not the rank", var->name);
  EACH (e, index)
    verify_typed(v, e, FT_I64, "a subscript is not a 64-bit integer");
}

static void verify_op(Verifier *v, Expr *e) {
  expect(v, e->op && ft_op_name(e->op), "an operator is unknown", NULL);
  const OpInfo *info = op_info(e->op);
  expect(v, e->args.count == info->arity, "the number of operands is wrong", info->name);
  Type operand = LAST(e->args)->type, result = operand;
  expect(v, op_accepts(e->op, operand), "an operator does not take this type", info->name);
  for (int i = 0; i < e->args.count; i++)
    verify_typed(v, e->args.at[i], e->op == FT_OP_SELECT && i == 0 ? FT_BOOL : operand,
                 "operands differ in type");
  if (info->op_class == CLASS_COMPARISON || info->op_class == CLASS_FLOAT_TEST)
    result = FT_BOOL;
  expect(v, e->type == result || e->op == FT_OP_CAST || e->op == FT_OP_FIT,
         "a result has the wrong type", info->name);
}

static void verify_call(Verifier *v, Expr *e) {
  expect(v, e->callee->pure || (v->path.count && LAST(v->path)->value == e),
         "an impure call is inside an expression", e->callee->name);
  EACH (arg, e->args) {
    verify_expr(v, arg);
    if (arg->kind == EXPR_ADDRESS && !e->callee->pure)
      note_write(v, arg->var);
  }
}

static void verify_expr(Verifier *v, Expr *e) {
  switch (e->kind) {
  case EXPR_CONST: break;
  case EXPR_SYMBOL: use(v, e->var, false); break;
  case EXPR_LOAD:
  case EXPR_ADDRESS: verify_access(v, e->var, e->args); break;
  case EXPR_OP: verify_op(v, e); break;
  case EXPR_CALL: verify_call(v, e); break;
  }
}

static void verify_write(Verifier *v, Stmt *s) {
  verify_access(v, s->var, s->index);
  expect(v, s->value, "it has no value", s->var->name);
  verify_expr(v, s->value);
  if (s->kind == FT_STMT_STORE)
    expect(v, s->value->type == s->var->type, "the value is not of the variable's type",
           s->var->name);
  else
    expect(v, op_reduces(s->op) && op_accepts(s->op, s->value->type),
           "this operator cannot reduce this type", s->var->name);
  note_write(v, s->var);
}

static void verify_jump(Verifier *v, Stmt *s) {
  for (int i = v->path.count - 2; i >= 0; i--) {
    Stmt *outer = v->path.at[i];
    if (s->kind == FT_STMT_CONTINUE && stmt_is_loop(outer))
      return;
    expect(v, outer->kind != FT_STMT_FOR, "it leaves a <For>", NULL);
    if (s->kind == FT_STMT_BREAK ? stmt_is_loop(outer) : s->exits && outer->exits == s->exits)
      return;
  }
  expect(v, s->kind == FT_STMT_RETURN && !s->exits, "it has nothing to leave", NULL);
  if (s->value)
    verify_typed(v, s->value, v->func->result, "the value is not of the result type");
}

static intptr_t writes_to_operands(Verifier *v, Expr *e) {
  intptr_t count = e->kind == EXPR_LOAD ? map_get_int(&v->writes, e->var) : 0;
  EACH (arg, e->args)
    count += writes_to_operands(v, arg);
  return count;
}

static void verify_list(Verifier *v, StmtList list);

static void verify_for(Verifier *v, Stmt *s) {
  verify_typed(v, s->begin, FT_I64, "a bound is not a 64-bit integer");
  verify_typed(v, s->end, FT_I64, "a bound is not a 64-bit integer");
  expect(v, s->step != 0 && s->step != INT64_MIN, "its step is 0 or out of range", NULL);
  declare(v, s->var, VAR_ITERATOR);
  intptr_t before = writes_to_operands(v, s->begin) + writes_to_operands(v, s->end);
  verify_list(v, s->body);
  expect(v, before == writes_to_operands(v, s->begin) + writes_to_operands(v, s->end),
         "its body writes what its bounds read", s->var->name);
  map_put_int(v->arena, &v->scopes, s->var, GONE);
}

static void verify_kind(Verifier *v, Stmt *s) {
  switch (s->kind) {
  case FT_STMT_VAR_DEF:
    EACH (extent, s->index)
      verify_typed(v, extent, FT_I64, "an extent is not a 64-bit integer");
    declare(v, s->var, VAR_LOCAL);
    expect(v, s->index.count == s->var->rank, "the number of extents is not the rank",
           s->var->name);
    break;
  case FT_STMT_STORE:
  case FT_STMT_REDUCE_TO: verify_write(v, s); break;
  case FT_STMT_FOR: verify_for(v, s); return;
  case FT_STMT_WHILE:
  case FT_STMT_IF:
  case FT_STMT_ASSERT:
  case FT_STMT_ASSUME: verify_typed(v, s->cond, FT_BOOL, "the condition is not a bool"); break;
  case FT_STMT_EVAL:
    expect(v, s->value, "it has no value", NULL);
    verify_expr(v, s->value);
    break;
  case FT_STMT_BREAK:
  case FT_STMT_CONTINUE:
  case FT_STMT_RETURN: verify_jump(v, s); break;
  default: break;
  }
  verify_list(v, s->body);
  verify_list(v, s->orelse);
}

static void verify_list(Verifier *v, StmtList list) {
  EACH (s, list) {
    expect(v, (s->kind == FT_STMT_FUNC) == (v->path.count == 0), "<Func> is not the root", NULL);
    PUSH(v->arena, v->path, s);
    expect(v, s->tag && s->tag->id >= 0 && s->tag->id < v->func->next_id, "its ID is out of range",
           NULL);
    expect(v, !v->id_taken[s->tag->id], "its ID is not unique", NULL);
    v->id_taken[s->tag->id] = true;
    verify_kind(v, s);
    v->path.count--;
  }
  EACH (s, list)
    if (s->kind == FT_STMT_VAR_DEF)
      map_put_int(v->arena, &v->scopes, s->var, GONE);
}

static void verify_buffer(Verifier *v, Buffer buffer) {
  const char *name = buffer.var->name;
  expect(v, buffer.extents.count == buffer.var->rank && buffer.strides.count == buffer.var->rank,
         "the number of extents or strides is not the rank", name);
  if (buffer.base)
    verify_typed(v, buffer.base, FT_POINTER, "a buffer's base is not a pointer");
  if (buffer.offset)
    verify_typed(v, buffer.offset, FT_I64, "a buffer's offset is not a 64-bit integer");
  EACH (extent, buffer.extents)
    if (extent)
      verify_typed(v, extent, FT_I64, "an extent is not a 64-bit integer");
  EACH (stride, buffer.strides)
    verify_typed(v, stride, FT_I64, "a stride is not a 64-bit integer");
  declare(v, buffer.var, VAR_BUFFER);
}

void verify_func(ft_context *ctx, Func *f, ft_status status) {
  SCRATCH(a, ctx);
  Verifier v = {a, f, status, .id_taken = NEW_ARRAY(a, bool, f->next_id)};
  EACH (param, f->params)
    declare(&v, param.var, VAR_PARAM);
  EACH (buffer, f->buffers)
    verify_buffer(&v, buffer);
  verify_list(&v, STMTS(f->root));
}
