// The builder's expressions, with C's implicit conversions.
#include "arith/simplify.h"
#include "builder/builder.h"
#include "program/print.h"
#include "support/text.h"

Expr *builder_operand(ft_builder *b, Expr *e) {
  if (!e || e->type == FT_VOID)
    builder_refuse(b, "an expression is null, or has no value");
  return e;
}

static bool has_wrapping_part(Expr *e) {
  if (e->kind != EXPR_OP)
    return false;
  EACH (arg, e->args)
    if ((e->op == FT_OP_CAST && e->type == FT_I64 && arg->type == FT_U64 && arg->kind == EXPR_OP) ||
        has_wrapping_part(arg))
      return true;
  return false;
}

// Arithmetic that was done unsigned and then made signed is meant to wrap. As an index it would be
// taken not to.
static Expr *widened(Arena *a, Expr *e) {
  return has_wrapping_part(e) ? expr_cast(a, FT_I64, e) : expr_index(a, e);
}

Expr *builder_index(ft_builder *b, Expr *e) {
  if (type_is_float(builder_operand(b, e)->type))
    builder_refuse(b, format(b->arena, "`%s` must be an integer here", print_expr(b->arena, e)));
  return widened(b->arena, e);
}

const ft_expr *ft_build_constant(ft_builder *b, ft_type type, ft_value value) {
  BUILDING(b, NULL);
  builder_check_type(b, type);
  return expr_const(b->arena, type, value);
}

const ft_expr *ft_build_int(ft_builder *b, int64_t value) {
  return ft_build_constant(b, value == (int32_t)value ? FT_I32 : FT_I64, (Value){.i = value});
}

const ft_expr *ft_build_float(ft_builder *b, ft_type type, double value) {
  return ft_build_cast(b, type, ft_build_constant(b, FT_F64, (Value){.f = value}));
}

const ft_expr *ft_build_cast(ft_builder *b, ft_type type, const ft_expr *x) {
  BUILDING(b, NULL);
  builder_check_type(b, type);
  return expr_cast(b->arena, type, builder_operand(b, x));
}

const ft_expr *ft_build_load(ft_builder *b, const ft_var *var, const ft_expr *const *index,
                             int count) {
  BUILDING(b, NULL);
  ExprList subscripts = builder_subscripts(b, var, index, count);
  return expr_load(b->arena, builder_array(b, var)->var, subscripts);
}

// The type in which C would apply the operator to these operands.
static Type working_type(Op op, ExprList operands) {
  OpClass op_class = op_info(op)->op_class;
  Type type = type_promote(operands.at[0]->type);
  if (op != FT_OP_SHL && op != FT_OP_SHR)
    EACH (x, operands)
      type = type_common(type, x->type);
  if (op_class == CLASS_LOGIC)
    return FT_BOOL;
  return op_accepts(op, type) || op_class == CLASS_INTEGER ? type : FT_F64;
}

Expr *builder_op(ft_builder *b, Op op, ExprList args) {
  Arena *a = b->arena;
  if (!op || !ft_op_name(op) || op == FT_OP_CAST || op == FT_OP_FIT)
    builder_refuse(b, "there is no such operator; for a conversion, use ft_build_cast");
  if (args.count != op_info(op)->arity || !args.at)
    builder_refuse(b, format(a, "`%s` takes %d operands", ft_op_name(op), op_info(op)->arity));
  EACH (x, args)
    builder_operand(b, x);
  int first = op == FT_OP_SELECT;
  Type type = working_type(op, SLICE(args, first, args.count));
  if (!op_accepts(op, type) ||
      (op_info(op)->op_class == CLASS_INTEGER && type_is_float(LAST(args)->type)))
    builder_refuse(b, format(a, "`%s` takes integers", ft_op_name(op)));
  ExprList converted = {0};
  for (int i = 0; i < args.count; i++) {
    Expr *x = args.at[i];
    PUSH(a, converted,
         i >= first && type == FT_I64 ? widened(a, x)
                                      : expr_cast(a, i < first ? FT_BOOL : type, x));
  }
  return expr_fold(a, op, converted);
}

const ft_expr *ft_build_op(ft_builder *b, ft_op op, const ft_expr *const *args, int count) {
  BUILDING(b, NULL);
  return builder_op(b, op, (ExprList){(Expr **)args, count, 0});
}

const ft_expr *ft_build_unary(ft_builder *b, ft_op op, const ft_expr *x) {
  return ft_build_op(b, op, FT_EXPRS(x));
}

const ft_expr *ft_build_binary(ft_builder *b, ft_op op, const ft_expr *x, const ft_expr *y) {
  return ft_build_op(b, op, FT_EXPRS(x, y));
}

const ft_expr *ft_build_is_null(ft_builder *b, const ft_var *array) {
  BUILDING(b, NULL);
  const Buffer *buffer = func_buffer(&b->func, builder_array(b, array)->var);
  if (!buffer || !buffer->base)
    builder_refuse(b, format(b->arena, "`%s` is not a parameter", array->name));
  return expr_compare(b->arena, FT_OP_EQ, buffer->base,
                      expr_const(b->arena, FT_POINTER, (Value){0}));
}

const ft_expr *ft_build_outside_call(ft_builder *b, const char *name, ft_type result,
                                     const ft_expr *const *args, int count) {
  BUILDING(b, NULL);
  Arena *a = b->arena;
  name = builder_name(b, name);
  if (result != FT_VOID)
    builder_check_type(b, result);
  if (count < 0 || (count && !args))
    builder_refuse(b, "the arguments of a call are missing");
  struct ft_expr call = {EXPR_CALL, result, .args = {(Expr **)args, count, 0}};
  StringList types = {0};
  bool has_half = type_is_half(result);
  EACH (arg, call.args) {
    PUSH(a, types, ft_type_name(builder_operand(b, arg)->type));
    has_half |= type_is_half(arg->type);
  }
  if (has_half)
    builder_refuse(b, "an outside function cannot take or return a 16-bit float; use a float");
  const char *prototype =
      format(a, "%s %s(%s)", ft_type_name(result), name, count ? join(a, types, ", ") : "void");
  call.callee =
      MAKE(a, Outside, name, prototype, result, outside_symbol(arena_context(a), name).pure);
  Expr *e = expr_new(a, call);
  if (result == FT_VOID)
    builder_add(b, stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, builder_tag(b), .value = e}));
  return result == FT_VOID || call.callee->pure ? e : builder_snapshot(b, "result", e);
}

ft_type ft_expr_type(const ft_expr *e) {
  return e ? e->type : FT_VOID;
}

bool ft_expr_is_int(const ft_expr *e, int64_t *value) {
  return expr_is_int(e, value);
}

bool ft_build_same(ft_builder *b, const ft_expr *x, const ft_expr *y) {
  BUILDING(b, false);
  if (type_is_float(builder_operand(b, x)->type) || type_is_float(builder_operand(b, y)->type))
    return expr_equal(x, y);
  return expr_is(
      simplify_expr(b->arena, NULL, expr_sub(b->arena, builder_index(b, x), builder_index(b, y))),
      0);
}

const char *ft_build_text(ft_builder *b, const ft_expr *e) {
  BUILDING(b, NULL);
  return print_expr(b->arena, builder_operand(b, e));
}
