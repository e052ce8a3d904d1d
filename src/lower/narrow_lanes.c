// The low bits of a sum or a product depend only on the low bits of its operands. Other operators
// need their operands whole, so the ranges of those must fit the narrow lanes. No vector is cut
// down for this, since that costs more than it saves.
#include "lower/narrow_lanes.h"
#include "arith/narrow.h"
#include "lower/low_build.h"
#include "support/map.h"
#include "support/number.h"

// Few machines multiply or shift lanes of one byte.
enum { LEAST_FOR_PRODUCTS = 2 };

typedef struct Ranged {
  LowExpr *e;
  struct Ranged *args[3];      // of an operator
  struct RegValue *definition; // of a register, if it is known
  Interval range;
  int size;         // of the narrowest lanes in which its low bits can be computed
  bool is_computed; // from other integers or truths, so that it can be computed again in such lanes
  LowExpr *result;  // what takes its place
  const struct Saturation *saturation; // or null
} Ranged;

// A value that a register of vectors was given. Its narrow copies are declared just before that.
typedef struct RegValue {
  Reg *reg;
  Ranged *value;
  int stretch;
  LowExpr *copies[8]; // by the size of their lanes
  LowStmtList declarations;
} RegValue;

// min(x + y, top) or max(x - y, 0), where x and y lie between 0 and the top of an unsigned type.
typedef const struct Saturation {
  const Ranged *sum;
  RegValue *holder; // the register that was given the sum; or null
  Type type;
} Saturation;

typedef struct {
  Arena *arena;
  Map definitions; // the latest of each register
  int stretch;     // counts the places where paths meet, after which a mutable register is unknown
} Narrower;

static int size_of(LowExpr *e) {
  return (int)ft_type_size(e->type.scalar);
}

static bool has_integer_lanes(LowExpr *e) {
  return low_is_vector(e) && type_is_integer(e->type.scalar);
}

static bool is_truth(LowExpr *e) {
  return e->type.scalar == FT_BOOL;
}

static Type type_for(Interval range, int size) {
  Type type = type_of_size(FT_KIND_SIGNED, size);
  return range_fits(range, type) ? type : type_of_size(FT_KIND_UNSIGNED, size);
}

static int size_for(Interval range) {
  int size = 1;
  while (size < 8 && !range_fits(range, type_for(range, size)))
    size *= 2;
  return size;
}

static Interval operands_range(const Ranged *t) {
  Interval x = t->args[0]->range, y = t->args[t->e->args.count - 1]->range;
  return (Interval){min64(x.low, y.low), max64(x.high, y.high)};
}

static bool needs_whole_operands(Op op) {
  return op == FT_OP_SHR || op == FT_OP_DIV || op == FT_OP_REM || op == FT_OP_MIN ||
         op == FT_OP_MAX || op == FT_OP_ABS || op_info(op)->op_class == CLASS_COMPARISON;
}

// What an operator on integers asks of the lanes, whatever its operands do.
static int size_for_operator(const Ranged *t) {
  Op op = t->e->op;
  Interval last = t->args[t->e->args.count - 1]->range;
  int size = needs_whole_operands(op) ? size_for(operands_range(t)) : 1;
  if (op == FT_OP_SHL || op == FT_OP_SHR)
    return last.low < 0 || last.high >= 32 ? 8 : (int)max64(size, last.high < 16 ? 2 : 4);
  if (op == FT_OP_DIV || op == FT_OP_REM)
    return last.low > 0 ? (int)max64(size, LEAST_FOR_PRODUCTS) : 8;
  return op == FT_OP_MUL ? LEAST_FOR_PRODUCTS : size;
}

static int size_for_all(const Ranged *t) {
  int size = size_for_operator(t);
  for (int i = 0; i < t->e->args.count; i++)
    size = (int)max64(size, t->args[i]->size);
  return size;
}

static LowExpr *in_lanes(Arena *a, const Ranged *t, int size);

static LowExpr *copy_in(Arena *a, RegValue *d, int size) {
  if (!d->copies[size]) {
    LowExpr *value = in_lanes(a, d->value, size);
    Reg *reg = MAKE(a, Reg, d->reg->name, value->type);
    PUSH(a, d->declarations, MAKE(a, LowStmt, LOW_LET, reg, value));
    d->copies[size] = low_reg(a, reg);
  }
  return d->copies[size];
}

static LowExpr *low_bits(Arena *a, const Ranged *t, Type type) {
  LowExpr *value = in_lanes(a, t, (int)ft_type_size(type));
  return is_truth(t->e) ? value : low_cast(a, type, value);
}

static LowExpr *operator_in(Arena *a, const Ranged *t, int size) {
  Op op = t->e->op;
  Type type = needs_whole_operands(op) ? type_for(operands_range(t), size)
                                       : type_of_size(FT_KIND_SIGNED, size);
  LowExprList args = {0};
  for (int i = 0; i < t->e->args.count; i++)
    PUSH(a, args, low_bits(a, t->args[i], type));
  return low_op(a, op, args);
}

// An operand of a sum in a register is read where that was set, since it may have changed since.
static LowExpr *saturated_operand(Arena *a, Saturation *s, int i) {
  if (!s->holder)
    return low_bits(a, s->sum->args[i], s->type);
  RegValue operand = {s->holder->reg, s->sum->args[i]};
  LowExpr *copy = copy_in(a, &operand, (int)ft_type_size(s->type));
  APPEND(a, s->holder->declarations, operand.declarations);
  return low_cast(a, s->type, copy);
}

// These forms never leave the type, and compilers make one saturating instruction of each.
static LowExpr *saturated(Arena *a, Saturation *s) {
  LowExpr *x = saturated_operand(a, s, 0), *y = saturated_operand(a, s, 1);
  if (s->sum->e->op == FT_OP_SUB)
    return low_binary(a, FT_OP_SUB, low_binary(a, FT_OP_MAX, x, y), y);
  return low_binary(a, FT_OP_ADD, low_binary(a, FT_OP_MIN, x, low_op(a, FT_OP_BIT_NOT, LOWS(y))),
                    y);
}

// An integer with the same bits as far as lanes of that size go; or the same mask, from comparisons
// in such lanes. The size is at least the term's own.
static LowExpr *in_lanes(Arena *a, const Ranged *t, int size) {
  LowExpr *e = t->e;
  if (!low_is_vector(e) || (is_truth(e) ? !t->is_computed : size_of(e) <= size))
    return t->result;
  if (t->definition)
    return copy_in(a, t->definition, size);
  if (!t->is_computed)
    return t->result;
  if (t->saturation)
    return saturated(a, t->saturation);
  return e->op == FT_OP_CAST ? in_lanes(a, t->args[0], size) : operator_in(a, t, size);
}

static Ranged *read_ranged(Narrower *n, LowExpr *e);

// Since `n - 1` may not fit an int where `n` does, `x > n - 1` is taken as `x >= n`.
static LowExpr *without_decrement(Narrower *n, LowExpr *e) {
  LowExpr *y = LAST(e->args)->kind == LOW_BROADCAST ? LAST(e->args)->args.at[0] : NULL;
  int64_t addend;
  if (!y || y->type.scalar != FT_I64 || (!low_is_op(y, FT_OP_ADD) && !low_is_op(y, FT_OP_SUB)) ||
      !low_is_int(y->args.at[1], &addend) || addend != (y->op == FT_OP_ADD ? -1 : 1) ||
      !range_fits(read_ranged(n, y->args.at[0])->range, FT_I32))
    return e;
  return low_binary(n->arena, e->op == FT_OP_GT ? FT_OP_GE : FT_OP_LT, e->args.at[0],
                    y->args.at[0]);
}

// What is kept of a right shift may come from low bits alone, however large its operand is. Null
// if that gives no narrower lanes.
static LowExpr *low_part_of_shift(Arena *a, const Ranged *shift, Type type) {
  int64_t places;
  if (!low_is_op(shift->e, FT_OP_SHR) || !low_is_int(shift->e->args.at[1], &places) || places < 0)
    return NULL;
  for (int size = LEAST_FOR_PRODUCTS; size < shift->size; size *= 2) {
    Type lanes = type_of_size(FT_KIND_UNSIGNED, size);
    if (size >= shift->args[0]->size && places <= 8 * (size - (int64_t)ft_type_size(type)))
      return low_cast(a, type,
                      low_binary(a, FT_OP_SHR, low_bits(a, shift->args[0], lanes),
                                 low_number(a, lanes, places)));
  }
  return NULL;
}

static LowExpr *narrow_conversion(Arena *a, const Ranged *t) {
  Type type = t->e->type.scalar;
  const Ranged *x = t->args[0];
  if (type_is_float(type) && size_of(x->e) == 8 && x->size < 8 && range_fits(x->range, FT_I32))
    return low_cast(a, type, low_bits(a, x, FT_I32));
  LowExpr *part = type_is_integer(type) ? low_part_of_shift(a, x, type) : NULL;
  if (part)
    return part;
  int size = (int)max64(x->size, size_of(t->e));
  if (!type_is_integer(type) || size >= size_of(x->e))
    return t->e;
  return low_cast(a, type, in_lanes(a, x, size));
}

// A comparison on its own goes no narrower than an int, since its mask mostly selects among ints
// or floats.
static LowExpr *narrowed(Arena *a, const Ranged *t) {
  if (t->e->kind != LOW_OP || !has_integer_lanes(t->e->args.at[0]))
    return t->e;
  if (t->e->op == FT_OP_CAST)
    return narrow_conversion(a, t);
  return is_truth(t->e) && size_of(t->args[0]->e) == 8 && t->size < 8 ? operator_in(a, t, 4) : t->e;
}

static bool is_integer_operator(LowExpr *e) {
  Type operand = e->kind == LOW_OP ? LAST(e->args)->type.scalar : FT_VOID;
  return type_is_integer(operand) || operand == FT_BOOL;
}

// Looks through registers, and through bounds that the value cannot reach.
static const Ranged *origin_of(const Ranged *t, RegValue **holder) {
  if (t->definition)
    return origin_of((*holder = t->definition)->value, holder);
  for (int i = 0; i < 2 && (low_is_op(t->e, FT_OP_MIN) || low_is_op(t->e, FT_OP_MAX)); i++) {
    Interval x = t->args[i]->range, y = t->args[!i]->range;
    if (t->e->op == FT_OP_MIN ? x.high <= y.low : x.low >= y.high)
      return origin_of(t->args[i], holder);
  }
  return t;
}

static void find_saturation(Arena *a, Ranged *t) {
  bool is_min = t->e->op == FT_OP_MIN;
  Type type = type_of_size(FT_KIND_UNSIGNED, size_for(t->range));
  for (int i = 0; i < 2 && (is_min || t->e->op == FT_OP_MAX) && size_for(t->range) < t->size; i++) {
    RegValue *holder = NULL;
    const Ranged *sum = origin_of(t->args[i], &holder);
    Interval limit = t->args[!i]->range;
    if (limit.low != limit.high || limit.low != (is_min ? type_highest(type).i : 0) ||
        !low_is_op(sum->e, is_min ? FT_OP_ADD : FT_OP_SUB) || !low_is_vector(sum->e) ||
        !range_fits(operands_range(sum), type) || sum->size > size_for(t->range))
      continue;
    t->saturation = MAKE(a, struct Saturation, sum, holder, type);
    t->size = size_for(t->range);
  }
}

// For an integer or a truth.
static void describe(Narrower *n, Ranged *t) {
  LowExpr *e = t->e;
  int64_t value;
  RegValue *d = e->kind == LOW_REG ? map_get(&n->definitions, e->reg) : NULL;
  if (low_is_int(e, &value) && (e->type.scalar != FT_U64 || value >= 0)) {
    t->range = (Interval){value, value};
  } else if (d && (!e->reg->is_mutable || d->stretch == n->stretch)) {
    *t = (Ranged){e, .definition = d, d->value->range, d->value->size, d->value->is_computed};
  } else if (e->kind == LOW_BROADCAST) {
    t->range = t->args[0]->range;
  } else if (e->kind == LOW_IOTA && range_fits((Interval){0, e->type.lanes}, e->type.scalar)) {
    *t = (Ranged){e, .range = {0, e->type.lanes - 1}, 1};
  } else if (is_integer_operator(e) && is_truth(e)) {
    t->is_computed = e->op != FT_OP_CAST;
    t->size = t->is_computed ? size_for_all(t) : size_of(e->args.at[0]);
  } else if (is_integer_operator(e)) {
    t->is_computed = true;
    t->range = operator_range(e->op, e->type.scalar, t->args[e->op == FT_OP_SELECT]->range,
                              t->args[e->args.count - 1]->range);
    t->size = (int)min64(t->size, size_for_all(t));
    find_saturation(n->arena, t);
  } else if (e->kind == LOW_OP && is_truth(e)) {
    t->size = size_of(e->args.at[0]);
  }
  if (!low_is_vector(e) || e->kind == LOW_BROADCAST)
    t->size = 1;
}

static Ranged *read_ranged(Narrower *n, LowExpr *e) {
  Arena *a = n->arena;
  if (low_is_op(e, FT_OP_GT) || low_is_op(e, FT_OP_LE))
    e = without_decrement(n, e);
  Ranged *t = MAKE(a, Ranged, e, .range = range_of_type(e->type.scalar), size_of(e));
  for (int i = 0; i < e->args.count; i++) {
    Ranged *arg = read_ranged(n, e->args.at[i]);
    if (i < COUNT_OF(t->args))
      t->args[i] = arg;
    if (arg->result != e->args.at[i]) {
      t->e = low_new(a, *t->e);
      t->e->args.at[i] = arg->result;
    }
  }
  if (type_is_integer(e->type.scalar) || is_truth(e))
    describe(n, t);
  t->result = narrowed(a, t);
  return t;
}

static LowStmtList narrow_list(Narrower *n, LowStmtList list);

// Returns its definition, if it gives a value to a register of integers.
static RegValue *narrow_stmt(Narrower *n, struct LowStmt *s) {
  Arena *a = n->arena;
  Ranged *value = s->value ? read_ranged(n, s->value) : NULL;
  s->value = value ? value->result : NULL;
  s->args = LIST_COPY(a, s->args);
  for (int i = 0; i < s->args.count; i++)
    s->args.at[i] = read_ranged(n, s->args.at[i])->result;
  if (s->kind == LOW_LABEL || s->body.count || s->orelse.count) {
    n->stretch += s->kind != LOW_IF;
    s->body = narrow_list(n, s->body);
    s->orelse = narrow_list(n, s->orelse);
  }
  if ((s->kind != LOW_LET && s->kind != LOW_SET) ||
      !(type_is_integer(s->reg->type.scalar) || is_truth(s->value)))
    return NULL;
  RegValue *d = MAKE(a, RegValue, s->reg, value, n->stretch);
  map_put(a, &n->definitions, s->reg, d);
  return d;
}

static LowStmtList narrow_list(Narrower *n, LowStmtList list) {
  Arena *a = n->arena;
  struct LowStmt *stmts = NEW_ARRAY(a, struct LowStmt, list.count);
  RegValue **definitions = NEW_ARRAY(a, RegValue *, list.count);
  for (int i = 0; i < list.count; i++) {
    stmts[i] = *list.at[i];
    definitions[i] = narrow_stmt(n, &stmts[i]);
  }
  n->stretch++;
  LowStmtList out = {0};
  for (int i = 0; i < list.count; i++) {
    if (definitions[i])
      APPEND(a, out, definitions[i]->declarations);
    PUSH(a, out, &stmts[i]);
  }
  return out;
}

LowStmtList narrow_lanes(Arena *a, LowStmtList body) {
  return narrow_list(&(Narrower){a}, body);
}
