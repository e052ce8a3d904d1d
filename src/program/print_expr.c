// Expressions as C. Every conversion is written out, and every operator keeps its operands, so the
// text means to a C compiler what the tree means.
#include "arith/digits.h"
#include "program/printer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
  BINDS_CHOICE,
  BINDS_OR,
  BINDS_AND,
  BINDS_BITS,
  BINDS_COMPARISON,
  BINDS_SUM,
  BINDS_PRODUCT,
  BINDS_PREFIX,
  BINDS_CALL
} Binding;

static Binding binding_of(Op op) {
  switch (op) {
  case FT_OP_SELECT: return BINDS_CHOICE;
  case FT_OP_OR: return BINDS_OR;
  case FT_OP_AND: return BINDS_AND;
  case FT_OP_BIT_AND:
  case FT_OP_BIT_OR:
  case FT_OP_BIT_XOR:
  case FT_OP_SHL:
  case FT_OP_SHR: return BINDS_BITS;
  case FT_OP_ADD:
  case FT_OP_SUB: return BINDS_SUM;
  case FT_OP_MUL:
  case FT_OP_DIV:
  case FT_OP_REM: return BINDS_PRODUCT;
  case FT_OP_NEG:
  case FT_OP_NOT:
  case FT_OP_BIT_NOT:
  case FT_OP_CAST:
  case FT_OP_FIT: return BINDS_PREFIX;
  default: return op_info(op)->op_class == CLASS_COMPARISON ? BINDS_COMPARISON : BINDS_CALL;
  }
}

// The fewest digits that read back exactly. The point is put right whatever the locale.
static const char *print_float(Arena *a, Type type, double f) {
  if (!isfinite(f))
    return format(a, "%s%s%s", signbit(f) ? "-" : "", type == FT_F64 ? "(double)" : "",
                  isnan(f) ? "NAN" : "INFINITY");
  const char *digits = "";
  for (int precision = 6; precision <= 17; precision++) {
    digits = format(a, "%.*g", precision, f);
    if (*type_suffix(type) ? strtof(digits, NULL) == f : strtod(digits, NULL) == f)
      break;
  }
  int whole = (int)strspn(digits, "-0123456789");
  const char *rest = digits + whole + strcspn(digits + whole, "0123456789e");
  return format(a, "%.*s%s%s%s", whole, digits,
                *rest == 'e' ? ""
                : *rest      ? "."
                             : ".0",
                rest, type_suffix(type));
}

const char *print_value(Arena *a, Type type, Value v) {
  if (type_is_half(type))
    return format(a, "(%s)%s", ft_type_name(type), print_float(a, FT_F32, v.f));
  if (type_is_float(type))
    return print_float(a, type, v.f);
  switch (type) {
  case FT_BOOL: return v.i ? "true" : "false";
  case FT_POINTER: return v.u ? format(a, "(void *)%" PRIu64 "UL", v.u) : "NULL";
  case FT_U32: return format(a, "%" PRIu64 "U", v.u);
  case FT_U64: return format(a, "%" PRIu64 "UL", v.u);
  case FT_I32: return v.i == INT32_MIN ? "(-2147483647 - 1)" : format(a, "%" PRId64, v.i);
  default: return v.i == INT64_MIN ? "(-9223372036854775807 - 1)" : format(a, "%" PRId64, v.i);
  }
}

const char *printer_name(const Printer *p, Var *var) {
  const char *name = map_get(&p->names, var);
  return name ? name : var->name;
}

static void put(Printer *p, Expr *e, Binding least);

static void put_list(Printer *p, const char *name, const char *suffix, ExprList args) {
  text_printf(&p->text, "%s%s(", name, suffix);
  for (int i = 0; i < args.count; i++) {
    text_add(&p->text, i ? ", " : "");
    put(p, args.at[i], BINDS_CHOICE);
  }
  text_add(&p->text, ")");
}

static void put_subscripts(Printer *p, ExprList index) {
  EACH (e, index) {
    text_add(&p->text, "[");
    put(p, e, BINDS_CHOICE);
    text_add(&p->text, "]");
  }
}

// A buffer that is not its parameter's own array is shown through the pointer, as flat memory.
static void put_view(Printer *p, const Buffer *buffer, const Param *param, ExprList index) {
  if (buffer->base->kind == EXPR_LOAD || param->element != buffer->var->type ||
      param->extents.count > 1) {
    text_printf(&p->text, "((%s *)", ft_type_name(buffer->var->type));
    put(p, buffer->base, BINDS_PREFIX);
    text_add(&p->text, ")");
  } else {
    put(p, buffer->base, BINDS_CALL);
  }
  put_subscripts(p, EXPRS(buffer_position(p->text.arena, buffer, index)));
}

// False if steps have given the field other dimensions than its path has.
static bool put_field(Printer *p, const Buffer *buffer, ExprList index) {
  int rank = 0;
  for (const char *c = buffer->path; *c; c++)
    rank += *c == '[';
  if (rank != index.count)
    return false;
  put(p, buffer->base, BINDS_CALL);
  int next = 0;
  for (const char *c = buffer->path; *c; c++) {
    text_add_bytes(&p->text, c, 1);
    if (*c == '[')
      put(p, index.at[next++], BINDS_CHOICE);
  }
  return true;
}

static bool is_declared_array(Arena *a, const Buffer *buffer, const Param *param) {
  if (buffer->base->kind != EXPR_SYMBOL || param->element != buffer->var->type ||
      param->extents.count != buffer->var->rank || (buffer->offset && !expr_is(buffer->offset, 0)))
    return false;
  ExprList dense = dense_strides(a, param->extents);
  for (int d = 0; d < dense.count; d++)
    if (!expr_equal(dense.at[d], buffer->strides.at[d]) ||
        (d && (buffer->recovered || !buffer->extents.at[d])))
      return false;
  return true;
}

// Through the row's pointer, or the address.
static void put_indirect(Printer *p, const Buffer *buffer, ExprList index) {
  Arena *a = p->text.arena;
  int own = buffer->table ? buffer->table->rank : 1;
  text_printf(&p->text, "((%s *)", ft_type_name(buffer->var->type));
  put(p, buffer->table ? expr_load(a, buffer->table, SLICE(index, 0, own)) : index.at[0],
      BINDS_PREFIX);
  text_add(&p->text, ")");
  Buffer row = *buffer;
  row.strides = SLICE(row.strides, own, row.strides.count);
  put_subscripts(p, EXPRS(buffer_position(a, &row, SLICE(index, own, index.count))));
}

void printer_access(Printer *p, Var *var, ExprList index) {
  const Buffer *buffer = p->func && var->kind == VAR_BUFFER ? func_buffer(p->func, var) : NULL;
  if (buffer && buffer_is_indirect(buffer)) {
    put_indirect(p, buffer, index);
    return;
  }
  if (buffer && buffer->base) {
    if (buffer->path && put_field(p, buffer, index))
      return;
    int position = buffer_param(p->func, buffer); // there is none behind a global pointer
    const Param *param = position < 0 ? &(Param){0} : &p->func->params.at[position];
    if (!is_declared_array(p->text.arena, buffer, param)) {
      put_view(p, buffer, param, join_digits(p->text.arena, index, buffer->strides));
      return;
    }
    var = param->var;
  }
  text_add(&p->text, printer_name(p, var));
  put_subscripts(p, p->func ? index : digits_for_messages(p->text.arena, index));
}

// Small 64-bit constants are written plain, so to C they and what is made of them alone are `int`.
static bool looks_like_int(Expr *e) {
  if (e->type != FT_I64 || e->kind == EXPR_CONST)
    return e->type == FT_I64 && e->value.i >= INT32_MIN && e->value.i <= INT32_MAX;
  if (expr_is_op(e, FT_OP_SELECT))
    return looks_like_int(e->args.at[1]) && looks_like_int(e->args.at[2]);
  return false;
}

static void put_infix(Printer *p, Expr *e) {
  Binding binding = binding_of(e->op);
  Expr *x = e->args.at[0], *y = e->args.at[1];
  // Compilers warn of these mixtures without parentheses, however right they are.
  bool fussy = binding == BINDS_BITS || binding == BINDS_COMPARISON;
  Binding least = binding == BINDS_BITS ? BINDS_PREFIX
                  : binding == BINDS_OR ? BINDS_COMPARISON
                                        : binding + 1;
  if (e->type == FT_I64 && looks_like_int(x) &&
      (looks_like_int(y) || e->op == FT_OP_SHL || e->op == FT_OP_SHR)) {
    text_add(&p->text, "(int64_t)");
    put(p, x, BINDS_PREFIX);
  } else {
    put(p, x, !fussy && x->kind == EXPR_OP && binding_of(x->op) == binding ? binding : least);
  }
  text_printf(&p->text, " %s ", op_info(e->op)->spelling);
  put(p, y, least);
}

static void put_call(Printer *p, Expr *e) {
  Outside *callee = e->callee;
  int first = outside_first_argument(callee);
  if (callee->returned) {
    text_printf(&p->text, "*(%s *)", callee->returned->name);
    put(p, e->args.at[first - 1], BINDS_PREFIX);
    text_add(&p->text, " = ");
  }
  text_printf(&p->text, callee->is_indirect ? "((%s)" : "%s(", callee->name);
  if (callee->is_indirect) {
    put(p, e->args.at[0], BINDS_PREFIX);
    text_add(&p->text, ")(");
  }
  for (int i = first; i < e->args.count; i++) {
    const Aggregate *whole = outside_by_value(callee, i);
    text_add(&p->text, i > first ? ", " : "");
    if (whole)
      text_printf(&p->text, "*(%s *)", whole->name);
    put(p, e->args.at[i], whole ? BINDS_PREFIX : BINDS_CHOICE);
  }
  text_add(&p->text, ")");
}

static void put_op(Printer *p, Expr *e) {
  const OpInfo *info = op_info(e->op);
  Expr *x = e->args.at[0];
  Binding binding = binding_of(e->op);
  if (e->op == FT_OP_TO_BITS || e->op == FT_OP_FROM_BITS) {
    text_printf(&p->text, "(union { %s from; %s to; }){", ft_type_name(x->type),
                ft_type_name(e->type));
    put(p, x, BINDS_CHOICE);
    text_add(&p->text, "}.to");
  } else if (binding == BINDS_CALL) {
    bool is_math = info->op_class == CLASS_MATH || info->op_class == CLASS_EXACT_MATH;
    text_add(&p->text, info->op_class == CLASS_FLOAT_TEST ? "(bool)" : "");
    put_list(p, info->spelling, is_math ? type_suffix(e->type) : "", e->args);
  } else if (binding == BINDS_CHOICE) {
    put(p, x, BINDS_OR);
    text_add(&p->text, " ? ");
    put(p, e->args.at[1], BINDS_OR);
    text_add(&p->text, " : ");
    put(p, e->args.at[2], BINDS_CHOICE);
  } else if (e->op == FT_OP_CAST || e->op == FT_OP_FIT) {
    text_printf(&p->text, "(%s)", ft_type_name(e->type));
    put(p, x, BINDS_PREFIX);
  } else if (binding == BINDS_PREFIX) {
    text_add(&p->text, info->spelling);
    put(p, x, x->kind == EXPR_CONST || expr_is_op(x, FT_OP_NEG) ? BINDS_CALL : BINDS_PREFIX);
  } else {
    put_infix(p, e);
  }
}

// C would compute this in `int`, and must be told to cut the result back.
static bool is_promoted(Expr *e) {
  return e->kind == EXPR_OP && type_is_integer(e->type) && type_promote(e->type) != e->type &&
         e->op != FT_OP_CAST && e->op != FT_OP_FIT;
}

static void put(Printer *p, Expr *e, Binding least) {
  const char *constant = e->kind == EXPR_CONST ? print_value(p->text.arena, e->type, e->value) : "";
  Binding binding = e->kind == EXPR_OP                            ? binding_of(e->op)
                    : e->kind == EXPR_ADDRESS || *constant == '-' ? BINDS_PREFIX
                                                                  : BINDS_CALL;
  bool wrapped = binding < least || is_promoted(e);
  if (is_promoted(e))
    text_printf(&p->text, "(%s)", ft_type_name(e->type));
  text_add(&p->text, wrapped ? "(" : "");
  switch (e->kind) {
  case EXPR_CONST: text_add(&p->text, constant); break;
  case EXPR_SYMBOL: text_add(&p->text, printer_name(p, e->var)); break;
  case EXPR_LOAD:
  case EXPR_ADDRESS:
    text_add(&p->text, e->kind == EXPR_ADDRESS ? "&" : "");
    printer_access(p, e->var, e->args);
    break;
  case EXPR_OP: put_op(p, e); break;
  case EXPR_CALL: put_call(p, e); break;
  }
  text_add(&p->text, wrapped ? ")" : "");
}

void printer_expr(Printer *p, Expr *e) {
  put(p, e, BINDS_CHOICE);
}

void printer_assigned(Printer *p, Type type, Expr *e) {
  bool implied =
      e->type == type && expr_is_op(e, FT_OP_CAST) && type_holds(type, e->args.at[0]->type);
  printer_expr(p, implied ? e->args.at[0] : e);
}

const char *print_expr(Arena *a, Expr *e) {
  Printer p = {{a}};
  printer_expr(&p, e);
  return text_string(&p.text);
}

const char *print_access(Arena *a, Var *var, ExprList index) {
  Printer p = {{a}};
  printer_access(&p, var, index);
  return text_string(&p.text);
}
