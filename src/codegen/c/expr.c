// Low expressions as C. Writing one may write helpers, so operands are always written one statement
// at a time, in order: the file must not depend on how our compiler orders a call's arguments.
#include "codegen/c/c.h"
#include "program/print.h"

#include <math.h>

static const char *constant(CWriter *w, Type type, Value value) {
  if (type_is_half(type)) {
    value_store(type, &value, value);
    return format(w->arena, "0x%04x", (uint16_t)value.u);
  }
  if (!type_is_float(type) || isfinite(value.f))
    return print_value(w->arena, type, value);
  const char *sign = signbit(value.f) ? "-" : "", *suffix = type_suffix(type);
  return format(w->arena, isnan(value.f) ? "%s__builtin_nan%s(\"\")" : "%s__builtin_inf%s()", sign,
                suffix);
}

// What C takes a pointer expression to point at.
typedef struct {
  Type element;
  bool is_const;
} Pointee;

static Type in_memory(Type element) {
  return element == FT_BOOL ? FT_U8 : element;
}

static Pointee pointee_of(LowExpr *e) {
  switch (e->kind) {
  case LOW_REG: return (Pointee){in_memory(e->reg->element), e->reg->is_const};
  case LOW_ADDRESS:
    return (Pointee){e->element == FT_VOID ? FT_U8 : in_memory(e->element),
                     pointee_of(e->args.at[0]).is_const};
  default: return (Pointee){FT_VOID};
  }
}

static const char *pointer_to(CWriter *w, Type element, LowExpr *pointer) {
  Pointee known = pointee_of(pointer);
  if (known.element == element)
    return c_operand(w, pointer);
  return format(w->arena, "((%s)%s)", c_pointer_type(w, element, known.is_const),
                c_operand(w, pointer));
}

const char *c_value_for(CWriter *w, Reg *reg, LowExpr *e) {
  if (reg->type.scalar != FT_POINTER)
    return c_expr(w, e);
  Pointee known = pointee_of(e);
  bool converts = known.element == FT_VOID || reg->element == FT_VOID ||
                  known.element == in_memory(reg->element);
  if (converts && (reg->is_const || !known.is_const))
    return c_expr(w, e);
  return format(w->arena, "(%s)%s", c_pointer_type(w, reg->element, reg->is_const),
                c_operand(w, e));
}

static bool is_zero(LowExpr *e) {
  return e->kind == LOW_CONST && e->value.i == 0;
}

const char *c_cell(CWriter *w, Type element, LowExprList args) {
  const char *pointer = pointer_to(w, element == FT_VOID ? FT_U8 : in_memory(element), args.at[0]);
  return format(w->arena, "%s[%s]", pointer, c_expr(w, args.at[1]));
}

const char *c_address(CWriter *w, Type element, LowExprList args) {
  if (is_zero(args.at[1]))
    return pointer_to(w, element == FT_VOID ? FT_U8 : in_memory(element), args.at[0]);
  return format(w->arena, "&%s", c_cell(w, element, args));
}

static const char *converted(CWriter *w, const char *value, LowType from, Type to) {
  if (from.scalar == to)
    return value;
  return format(w->arena, "%s(%s)", c_convert_helper(w, (LowType){to, from.lanes}, from), value);
}

const char *c_mask(CWriter *w, LowExpr *mask, LowType type) {
  LowType bits = c_bits(w, type);
  if (!mask)
    return format(w->arena, "%s(-1)", c_helper(w, "splat", bits));
  return converted(w, c_expr(w, mask), c_storage(w, mask->type), bits.scalar);
}

const char *c_call(CWriter *w, const char *function, LowExprList args) {
  StringList values = {0};
  EACH (arg, args)
    PUSH(w->arena, values, c_expr(w, arg));
  return format(w->arena, "%s(%s)", function, join(w->arena, values, ", "));
}

const char *c_indexed(CWriter *w, LowType type, LowExprList args, LowExpr *value) {
  StringList values = {0};
  PUSH(w->arena, values, pointer_to(w, type.scalar, args.at[0]));
  PUSH(w->arena, values, c_expr(w, args.at[1]));
  PUSH(w->arena, values, c_mask(w, args.count > 2 ? args.at[2] : NULL, type));
  if (value)
    PUSH(w->arena, values, c_expr(w, value));
  const char *helper = c_indexed_helper(w, value ? "scatter" : "gather", type, args.at[1]->type);
  return format(w->arena, "%s(%s)", helper, join(w->arena, values, ", "));
}

// Memory of another declared type is read with memcpy, which C's aliasing rules allow.
static const char *load(CWriter *w, LowExpr *e) {
  if (e->type.lanes == 1 && pointee_of(e->args.at[0]).element == e->type.scalar)
    return c_cell(w, e->type.scalar, e->args);
  const char *address = c_address(w, e->type.scalar, e->args);
  if (e->args.count == 2)
    return format(w->arena, "%s(%s)", c_helper(w, "load", e->type), address);
  const char *mask = c_mask(w, e->args.at[2], e->type);
  return format(w->arena, "%s(%s, %s)", c_helper(w, "load_if", e->type), address, mask);
}

static const char *reinterpret(CWriter *w, LowExpr *e) {
  LowExpr *x = e->args.at[0];
  if (type_is_half(e->type.scalar) || type_is_half(x->type.scalar))
    return format(w->arena, "(%s)%s", c_type(w, e->type), c_operand(w, x));
  if (e->type.lanes == 1 && type_is_float(e->type.scalar))
    return c_call(w, c_helper(w, "from_bits", e->type), e->args);
  const char *value = x->type.lanes == 1 && type_is_float(x->type.scalar)
                          ? c_call(w, c_helper(w, "bits", x->type), e->args)
                          : c_operand(w, x);
  return format(w->arena, "(%s)%s", c_type(w, e->type), value);
}

static const char *list_of_lanes(CWriter *w, int lanes, const int *values) {
  Text t = {w->arena};
  for (int i = 0; i < lanes; i++)
    text_printf(&t, "%s%d", i ? ", " : "", values ? values[i] : i);
  return text_string(&t);
}

// Masks of different lengths may have lanes of different sizes, and are shuffled in the smaller.
static const char *shuffle(CWriter *w, LowExpr *e) {
  LowType from = c_storage(w, e->args.at[0]->type), to = c_storage(w, e->type);
  Type lane = ft_type_size(to.scalar) < ft_type_size(from.scalar) ? to.scalar : from.scalar;
  const char *x = converted(w, c_expr(w, e->args.at[0]), from, lane);
  const char *y = converted(w, c_expr(w, e->args.at[1]), from, lane);
  const char *value = format(w->arena, "__builtin_shufflevector(%s, %s, %s)", x, y,
                             list_of_lanes(w, to.lanes, e->picks));
  return converted(w, value, (LowType){lane, to.lanes}, to.scalar);
}

// A scalar as a lane of a vector.
static const char *lane_value(CWriter *w, LowExpr *e) {
  return e->type.scalar == FT_BOOL ? format(w->arena, "-%s", c_operand(w, e)) : c_expr(w, e);
}

static const char *on_lanes(CWriter *w, LowExpr *e) {
  if (e->kind == LOW_BROADCAST) {
    const char *value = lane_value(w, e->args.at[0]);
    return format(w->arena, "%s(%s)", c_helper(w, "splat", e->type), value);
  }
  const char *vector = c_expr(w, e->args.at[0]), *lane = c_expr(w, e->args.at[1]);
  if (e->kind == LOW_INSERT) {
    const char *value = lane_value(w, e->args.at[2]);
    return format(w->arena, "%s(%s, %s, %s)", c_helper(w, "insert", e->type), vector, lane, value);
  }
  return format(w->arena, e->args.at[0]->kind == LOW_REG ? "%s%s[%s]" : "%s(%s)[%s]",
                e->type.scalar == FT_BOOL ? "(bool)" : "", vector, lane);
}

// Arguments keep their exact types, in case the function is variadic.
static const char *call_outside(CWriter *w, LowExpr *e) {
  Arena *a = w->arena;
  Outside *callee = e->callee;
  StringList values = {0};
  for (int i = 0; i < e->args.count; i++) {
    LowExpr *arg = e->args.at[i];
    const Aggregate *whole = outside_by_value(callee, i);
    bool needs_cast = arg->type.scalar == FT_POINTER ||
                      (arg->kind == LOW_CONST && ft_type_size(arg->type.scalar) == 8);
    const char *value =
        needs_cast ? format(a, "(%s)%s", c_type(w, arg->type), c_operand(w, arg)) : c_expr(w, arg);
    PUSH(a, values, whole ? format(a, "*(%s *)%s", whole->name, value) : value);
  }
  int first = outside_first_argument(callee);
  const char *function =
      callee->is_indirect ? format(a, "((%s)%s)", callee->name, values.at[0]) : callee->name;
  const char *call =
      format(a, "%s(%s)", function, join(a, SLICE(values, first, values.count), ", "));
  if (callee->returned)
    return format(a, "*(%s *)%s = %s", callee->returned->name, values.at[first - 1], call);
  return format(a, "%s%s", e->type.scalar == FT_POINTER ? "(void *)" : "", call);
}

static const char *invoke(CWriter *w, LowExpr *e) {
  StringList values = {0};
  for (int i = 0; i < e->args.count; i++)
    PUSH(w->arena, values, c_value_for(w, e->func->params.at[i], e->args.at[i]));
  return format(w->arena, "%s(%s)", (const char *)map_get(&w->names, e->func),
                join(w->arena, values, ", "));
}

static const char *atomic(CWriter *w, LowExpr *e) {
  const char *address = c_address(w, e->type.scalar, e->args), *value = c_expr(w, e->args.at[2]);
  if (e->kind == LOW_FETCH_ADD)
    return format(w->arena, "__atomic_fetch_add(%s, %s, __ATOMIC_RELAXED)", address, value);
  const char *desired = c_expr(w, e->args.at[3]);
  return format(w->arena, "%s(%s, %s, %s)", c_helper(w, "compare_swap", e->type), address, value,
                desired);
}

const char *c_expr(CWriter *w, LowExpr *e) {
  switch (e->kind) {
  case LOW_CONST: return constant(w, e->type.scalar, e->value);
  case LOW_REG: return map_get(&w->names, e->reg);
  case LOW_GLOBAL:
    return format(w->arena, "(void *)%s",
                  e->buffer->data ? (const char *)map_get(&w->names, e->buffer->data)
                                  : e->buffer->global);
  case LOW_ADDRESS: return c_address(w, e->element, e->args);
  case LOW_OP: return c_op(w, e);
  case LOW_BITCAST: return reinterpret(w, e);
  case LOW_LOAD: return load(w, e);
  case LOW_GATHER: return c_indexed(w, e->type, e->args, NULL);
  case LOW_IOTA:
    return format(w->arena, "(%s){%s}", c_type(w, e->type), list_of_lanes(w, e->type.lanes, NULL));
  case LOW_SHUFFLE: return shuffle(w, e);
  case LOW_BROADCAST:
  case LOW_EXTRACT:
  case LOW_INSERT: return on_lanes(w, e);
  case LOW_ANY: return c_call(w, c_helper(w, "any", e->args.at[0]->type), e->args);
  case LOW_CALL: return call_outside(w, e);
  case LOW_INSTRUCTION: return c_call(w, c_instruction(w, e), e->args);
  case LOW_INVOKE: return invoke(w, e);
  case LOW_ALLOCATE: return c_call(w, c_helper(w, "allocate", (LowType){FT_I64, 1}), e->args);
  default: return atomic(w, e);
  }
}

const char *c_operand(CWriter *w, LowExpr *e) {
  const char *value = c_expr(w, e);
  // A pointer may be subscripted, which binds more tightly than a cast or an ampersand.
  bool is_loose = e->type.scalar == FT_POINTER ? e->kind != LOW_REG : c_is_infix(e);
  return is_loose ? format(w->arena, "(%s)", value) : value;
}
