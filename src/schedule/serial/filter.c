#include "schedule/serial/filter.h"

#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/storage/variable.h"

int replacing_operand(Arena *a, Stmt *s) {
  if (s->kind != FT_STMT_STORE || s->index.count || !expr_is_op(s->value, FT_OP_SELECT))
    return 0;
  Expr *old = expr_load(a, s->var, s->index);
  return expr_equal(s->value->args.at[2], old) ? 1 : expr_equal(s->value->args.at[1], old) ? 2 : 0;
}

// Null if it has none.
static Expr *condition_of(Arena *a, Stmt *s) {
  int operand = replacing_operand(a, s);
  if (operand)
    return operand == 1 ? s->value->args.at[0] : expr_not(a, s->value->args.at[0]);
  if (s->kind == FT_STMT_REDUCE_TO && (s->op == FT_OP_MAX || s->op == FT_OP_MIN) &&
      s->value->type == s->var->type)
    return expr_compare(a, s->op == FT_OP_MAX ? FT_OP_GT : FT_OP_LT, s->value,
                        expr_load(a, s->var, s->index));
  if (s->kind != FT_STMT_IF)
    return NULL;
  return s->body.count ? s->cond : expr_not(a, s->cond);
}

static bool add_triggers(Arena *a, Filter *filter, StmtList list, bool is_certain) {
  EACH (s, list) {
    Expr *cond = condition_of(a, s);
    if (!cond)
      return false;
    PUSH(a, filter->triggers, (Trigger){s, cond, is_certain});
    if (s->body.count && !add_triggers(a, filter, s->orelse, false))
      return false;
  }
  return true;
}

static bool sets_only_temporaries(Arena *a, Stmt *loop, Stmt *s) {
  EACH (var, vars_written(a, STMTS(s)))
    if (!stmt_find_def(loop, var))
      return false;
  return true;
}

bool filter_of(Arena *a, Stmt *loop, Filter *filter) {
  StmtList body = loop->body;
  int first = body.count;
  while (first && add_triggers(a, &(Filter){0}, SLICE(body, first - 1, first), true) &&
         !sets_only_temporaries(a, loop, body.at[first - 1]))
    first--;
  *filter = (Filter){loop, SLICE(body, 0, first), SLICE(body, first, body.count)};
  return filter->rest.count && add_triggers(a, filter, filter->rest, true);
}

Filter require_filter(Step *step, Stmt *loop) {
  if (loop->marks.parallel || loop->marks.vector_width || loop->marks.unroll)
    refuse(step, FT_UNSUPPORTED, loop, "`%s` is parallel, vectorized or unrolled",
           step_name(step, loop));
  if (__builtin_mul_overflow(loop->step, 2 * LARGEST_BLOCK, &(int64_t){0}))
    refuse(step, FT_LIMIT, loop, "the steps of a block do not fit in 64 bits");
  step_privatize(step, loop);
  Filter filter;
  if (!filter_of(step->arena, step_current(step, loop), &filter))
    refuse(step, FT_UNSUPPORTED, loop, "`%s` does not end in an `if` that may do nothing",
           step_name(step, loop));
  if (stmts_have_effects(loop->body) || stmts_contain_kind(loop->body, FT_STMT_ASSUME) ||
      stmts_jump_out(loop->body))
    refuse(step, FT_UNSUPPORTED, loop, "`%s` has an assertion, an assumption or a call",
           step_name(step, loop));
  EACH (var, vars_written(step->scratch, filter.setup))
    if (!stmt_find_def(filter.loop, var))
      refuse(step, FT_UNSUPPORTED, loop, "`%s` writes `%s` whether or not its condition holds",
             step_name(step, loop), var->name);
  return filter;
}

Stmt *block_loop(Step *step, Stmt *loop, int64_t size, const char *derivation) {
  Arena *a = step->arena;
  Var *block = var_iterator(a, step_fresh_name(step, format(a, "%s_block", loop->var->name)));
  return stmt_for(a, tag_derive(&step->tags, derivation, loop->tag, NULL), block, expr_int(a, 0),
                  expr_ceil_div(a, loop_trips(a, loop), size), (StmtList){0});
}

Stmt *loop_in_block(Step *step, Stmt *loop, Stmt *blocks, int64_t size, StmtList body) {
  Arena *a = step->arena;
  Expr *begin = loop_value(a, loop, expr_scale(a, expr_symbol(a, blocks->var), size));
  Expr *end = loop_sooner(a, loop, expr_offset(a, begin, size * loop->step), loop->end);
  return stmt_with_body(a, loop_with_bounds(a, loop, begin, end), body);
}

Var *declare_zero(Step *step, Stmt *near, const char *name, Type type, StmtList *out) {
  Arena *a = step->arena;
  ExprList scalar = {0};
  Var *var = var_new(a, VAR_LOCAL, step_fresh_name(step, name), type, 0);
  PUSH(a, *out, stmt_var_def(a, tag_hidden(&step->tags, near->tag), var, scalar));
  PUSH(a, *out,
       stmt_store(a, tag_hidden(&step->tags, near->tag), var, scalar, expr_number(a, type, 0)));
  return var;
}

bool op_never_faults(Expr *e) {
  switch (e->op) {
  case FT_OP_CAST: return !type_is_float(e->args.at[0]->type) || type_is_float(e->type);
  case FT_OP_ABS:
  case FT_OP_NEG:
  case FT_OP_ADD:
  case FT_OP_SUB:
  case FT_OP_MUL:
  case FT_OP_MIN:
  case FT_OP_MAX:
  case FT_OP_BIT_AND:
  case FT_OP_BIT_OR:
  case FT_OP_BIT_XOR:
  case FT_OP_FIT:
  case FT_OP_SELECT:
  case FT_OP_AND:
  case FT_OP_OR:
  case FT_OP_NOT: return true;
  default:
    return type_is_float(e->args.at[0]->type) || op_info(e->op)->op_class == CLASS_COMPARISON;
  }
}
