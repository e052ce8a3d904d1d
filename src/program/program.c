// The public face of a Func.
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/interpret.h"
#include "program/print.h"
#include "support/text.h"

#include <inttypes.h>

ft_program *program_new(Arena *a, Func *f) {
  return MAKE(a, ft_program, .arena = a, .func = f, .original = f);
}

void ft_program_free(ft_program *program) {
  if (program)
    arena_release(program->arena);
}

ft_context *ft_program_context(const ft_program *program) {
  return program ? arena_context(program->arena) : NULL;
}

const char *ft_program_name(const ft_program *program) {
  return program ? program->func->name : NULL;
}

const char *ft_program_text(ft_program *program) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  if (!program->text) {
    SCRATCH(scratch, ctx);
    program->text = arena_string(program->arena, print_func(scratch, program->func));
  }
  return program->text;
}

int ft_program_param_count(const ft_program *program) {
  return program ? program->func->params.count : 0;
}

static const Param *param_at(const ft_program *program, int param) {
  return param >= 0 && param < ft_program_param_count(program) ? &program->func->params.at[param]
                                                               : NULL;
}

const char *ft_program_param_name(const ft_program *program, int param) {
  const Param *p = param_at(program, param);
  return p ? p->var->name : NULL;
}

ft_type ft_program_param_type(const ft_program *program, int param) {
  const Param *p = param_at(program, param);
  return !p ? FT_VOID : p->var->type == FT_POINTER ? p->element : p->var->type;
}

int ft_program_param_rank(const ft_program *program, int param) {
  const Param *p = param_at(program, param);
  return p ? p->extents.count : 0;
}

static const char *as_formula(Arena *a, Expr *e) {
  int64_t value;
  if (type_is_float(e->type))
    return NULL;
  if (expr_is_int(e, &value))
    return format(a, "%" PRId64, value);
  if (e->kind != EXPR_OP)
    return e->kind == EXPR_SYMBOL ? e->var->name : NULL;
  if (e->op == FT_OP_CAST || e->op == FT_OP_FIT)
    return as_formula(a, e->args.at[0]);
  StringList operands = {0};
  EACH (arg, e->args) {
    PUSH(a, operands, as_formula(a, arg));
    if (!LAST(operands))
      return NULL;
  }
  return format(a, "%s(%s)", ft_op_name(e->op), join(a, operands, ", "));
}

const char *ft_program_param_extent(ft_program *program, int param, int dimension) {
  const Param *p = param_at(program, param);
  if (!p || dimension < 0 || dimension >= p->extents.count || !p->extents.at[dimension])
    return NULL;
  GUARD(ft_program_context(program), NULL);
  return as_formula(program->arena, p->extents.at[dimension]);
}

bool ft_program_param_is_single(const ft_program *program, int param) {
  const Param *p = param_at(program, param);
  if (!p || p->element == FT_VOID || p->extents.count != 1 || !p->extents.at[0] ||
      !expr_is(p->extents.at[0], 1))
    return false;
  EACH (buffer, program->original->buffers)
    if (buffer_param(program->original, &buffer) == param && !buffer.var->rank)
      return true;
  return false;
}

static bool param_is_used(const ft_program *program, int param, bool (*uses)(StmtList, Var *)) {
  const Param *p = param_at(program, param);
  if (!p)
    return false;
  Func *f = program->original;
  if (p->var->type != FT_POINTER)
    return uses == stmts_read;
  EACH (buffer, f->buffers)
    if (buffer_param(f, &buffer) == param && uses(f->root->body, buffer.var))
      return true;
  return false;
}

bool ft_program_param_is_read(const ft_program *program, int param) {
  return param_is_used(program, param, stmts_read);
}

bool ft_program_param_is_written(const ft_program *program, int param) {
  return param_is_used(program, param, stmts_write);
}

ft_type ft_program_result_type(const ft_program *program) {
  return program ? program->func->result : FT_VOID;
}

static Expr *put_value(const Rewriter *r, Expr *e) {
  Expr **binding = r->data;
  return expr_equal(e, binding[0]) ? binding[1]
         : e->args.count           ? expr_refold(r->arena, e, e->args)
                                   : e;
}

// No comparison of floats tells 0 from -0, or finds a NaN equal to itself.
static Expr *has_value(Arena *a, Expr *symbol, Expr *value) {
  Expr *equal = expr_compare(a, FT_OP_EQ, symbol, value);
  if (!type_is_float(symbol->type))
    return equal;
  if (value->value.f != value->value.f)
    return expr_unary(a, FT_OP_ISNAN, symbol);
  Expr *negative = expr_fold(a, FT_OP_SIGNBIT, EXPRS(value)),
       *sign = expr_unary(a, FT_OP_SIGNBIT, symbol);
  return expr_and(a, equal, negative->value.i ? sign : expr_not(a, sign));
}

static Func *bind(Arena *a, Func *f, Var *param, Value value) {
  Expr *binding[] = {expr_symbol(a, param), expr_const(a, param->type, value)};
  Rewriter r = {a, binding, put_value};
  struct Func *bound = func_copy(a, f);
  for (int i = 0; i < bound->buffers.count; i++) {
    Buffer *buffer = &bound->buffers.at[i];
    buffer->offset = rewrite_expr(&r, buffer->offset);
    buffer->length = rewrite_expr(&r, buffer->length);
    buffer->extents = rewrite_exprs(&r, buffer->extents);
    buffer->strides = rewrite_exprs(&r, buffer->strides);
  }
  Tags tags = {a, f->next_id};
  struct ft_stmt check = {FT_STMT_ASSERT, tag_hidden(&tags, f->root->tag),
                          .cond = has_value(a, binding[0], binding[1])};
  StmtList body = stmt_list(a, stmt_new(a, check));
  APPEND(a, body, simplify_exprs_in(a, NULL, rewrite_stmts(&r, f->root->body)));
  bound->root = stmt_with_body(a, f->root, body);
  bound->next_id = tags.next_id;
  if (f->exact) {
    bound->premise = rewrite_expr(&r, f->premise);
    bound->exact =
        bind(a, f->exact, f->exact->params.at[func_param_named(f, param->name)].var, value);
  }
  return bound;
}

ft_program *ft_program_bind(ft_program *program, const char *param, ft_value value) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  REQUIRE(ctx, param);
  const Param *p = param_at(program, func_param_named(program->func, param));
  if (!p || p->var->type == FT_POINTER)
    fail(ctx, FT_INVALID, "`%s` has no scalar parameter `%s`", program->func->name, param);
  if (!type_is_float(p->var->type) && value_wrap(p->var->type, value.u).u != value.u)
    fail(ctx, FT_INVALID, "the value for `%s` does not fit in %s", param,
         ft_type_name(p->var->type));
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  ft_program *bound = program_new(a, bind(a, program->func, p->var, value));
  if (program->original != program->func)
    bound->original = bind(a, program->original, p->var, value);
  bound->fp = program->fp;
  bound->script = program->script;
  return bound;
}

ft_status ft_interpret(ft_program *program, const ft_value *args, ft_value *result) {
  if (!program)
    return FT_INVALID;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, ft_error_status(ctx));
  if (program->func->params.count)
    REQUIRE(ctx, args);
  Value value = interpret(ctx, func_exact(program->original), args, NULL);
  if (result)
    *result = value;
  return FT_OK;
}
