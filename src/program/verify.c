#include "program/verify.h"
#include "ast/lowered.h"
#include "ast/scopes.h"
#include "support/map.h"
#include "support/text.h"

typedef enum { UNDECLARED, IN_SCOPE, GONE } Scope;

typedef struct {
  Arena *arena;
  Func *func;
  ft_status status;
  Stage stage;
  const char *when; // the start of a message
  Map scopes;       // of variables
  Map writes;       // a variable's count of writes so far
  bool *id_taken;
  StmtList path; // down to the statement in hand
} Verifier;

static void expect(Verifier *v, bool holds, const char *what, const char *name) {
  if (holds)
    return;
  Stmt *s = v->path.count ? LAST(v->path) : NULL;
  fail_at(arena_context(v->arena), v->status, s && s->tag ? s->tag->place : (Place){0},
          "%smalformed %s: %s%s%s%s", v->when, s ? stmt_kind_name(s->kind) : "signature", what,
          name ? " (`" : "", name ? name : "", name ? "`)" : "");
}

static void declare(Verifier *v, Var *var, VarKind kind) {
  expect(v, var && var->kind == kind, "it declares the wrong kind of variable", NULL);
  Scope scope = (Scope)map_get_int(&v->scopes, var);
  expect(v, scope == UNDECLARED || (scope == GONE && v->stage >= STAGE_TEAMS),
         "a variable is declared twice", var->name);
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
  Type operand = LAST(e->args)->type, result = op_result(e->op, operand);
  expect(v, op_accepts(e->op, operand), "an operator does not take this type", info->name);
  for (int i = 0; i < e->args.count; i++)
    verify_typed(v, e->args.at[i], e->op == FT_OP_SELECT && i == 0 ? FT_BOOL : operand,
                 "operands differ in type");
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
    expect(v, outer->kind != STMT_TEAM && outer->kind != STMT_CRITICAL, "it leaves its thread",
           NULL);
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

// The teams and the parallel loops around the statement in hand, by their scopes, and the vector
// loop.
typedef struct {
  ScopeSet teams, loops;
  bool in_vector;
} Around;

static Around around(const Verifier *v) {
  Around all = {0};
  EACH (s, SLICE(v->path, 0, v->path.count - 1)) {
    if (s->marks.parallel)
      *(s->kind == STMT_TEAM ? &all.teams : &all.loops) |= SCOPE_BIT(s->marks.parallel);
    all.teams |= s->kind == STMT_LAUNCH ? DEVICE_SCOPES : NO_SCOPES;
    all.in_vector |= s->marks.vector_width != 0;
  }
  return all;
}

static void verify_lowered_marks(Verifier *v, Stmt *loop) {
  LoopMarks marks = loop->marks;
  Around outer = around(v);
  expect(v, !marks.parallel || outer.teams & ~outer.loops & SCOPE_BIT(marks.parallel),
         "a parallel loop has no team of its own", NULL);
  expect(v, !outer.in_vector || (!marks.parallel && !marks.vector_width),
         "it is marked, inside a vector loop", NULL);
  if (v->stage < STAGE_VECTORS)
    return;
  expect(v,
         (!marks.parallel && !marks.vector_width) || (expr_is(loop->begin, 0) && loop->step == 1),
         "a marked loop does not count from 0 by 1", NULL);
  expect(v, !marks.parallel || !marks.vector_width, "one vector is shared among threads", NULL);
  expect(v, marks.vector_width || marks.unroll == 0 || marks.unroll == 1,
         "it is still to be unrolled", NULL);
}

static void verify_team(Verifier *v, Stmt *team) {
  Around outer = around(v);
  expect(v,
         team->marks.parallel && scope_may_nest(team->marks.parallel, outer.teams) &&
             !outer.in_vector,
         "it cannot start here", NULL);
}

static void verify_let(Verifier *v, Stmt *s) {
  verify_typed(v, s->value, FT_I64, "the value is not a 64-bit integer");
  declare(v, s->var, VAR_ITERATOR);
  verify_list(v, s->body);
  map_put_int(v->arena, &v->scopes, s->var, GONE);
}

static void verify_for(Verifier *v, Stmt *s) {
  if (v->stage >= STAGE_TEAMS)
    verify_lowered_marks(v, s);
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
  expect(v, v->stage >= STAGE_TEAMS || ft_stmt_kind_name(s->kind), "only lowering makes it", NULL);
  expect(v,
         s->kind == FT_STMT_FOR || s->kind == STMT_TEAM ||
             (!s->marks.parallel && !s->marks.vector_width),
         "it has the marks of a loop", NULL);
  switch ((int)s->kind) {
  case STMT_TEAM: verify_team(v, s); break;
  case STMT_CRITICAL: expect(v, around(v).teams, "it is outside a team", NULL); break;
  case STMT_LET: verify_let(v, s); return;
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

static void take_id(Verifier *v, int id) {
  expect(v, id >= 0 && id < v->func->next_id, "its ID is out of range", NULL);
  expect(v, !v->id_taken[id], "its ID is not unique", NULL);
  v->id_taken[id] = true;
}

static void verify_list(Verifier *v, StmtList list) {
  EACH (s, list) {
    expect(v, (s->kind == FT_STMT_FUNC) == (v->path.count == 0), "<Func> is not the root", NULL);
    PUSH(v->arena, v->path, s);
    expect(v, s->tag, "it has no tag", NULL);
    if (v->stage == STAGE_SCHEDULED)
      take_id(v, s->tag->id);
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

static void verify_all(Verifier *v) {
  v->id_taken = NEW_ARRAY(v->arena, bool, v->func->next_id);
  EACH (param, v->func->params)
    declare(v, param.var, VAR_PARAM);
  EACH (buffer, v->func->buffers)
    verify_buffer(v, buffer);
  verify_list(v, STMTS(v->func->root));
}

void verify_func(ft_context *ctx, Func *f, ft_status status) {
  SCRATCH(a, ctx);
  verify_all(&(Verifier){a, f, status, STAGE_SCHEDULED, ""});
}

void verify_lowered(ft_context *ctx, Func *f, Stage stage, const char *pass) {
  SCRATCH(a, ctx);
  verify_all(&(Verifier){a, f, FT_INTERNAL, stage, format(a, "after %s: ", pass)});
}
