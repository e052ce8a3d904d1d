// Recognises counted loops: one variable moves by an invariant step toward an invariant bound.
//
// The condition is translated with a symbol in place of the variable, and solved for that symbol.
// A loop whose variable might wrap is not counted; see iterator_range.c.
#include "ast/rewrite.h"
#include "frontend/loops.h"
#include "support/text.h"

static Node *without_casts(Node *node) {
  while (node->kind == NODE_CAST && node->type->kind == C_SCALAR &&
         node->parts.at[0]->type->kind == C_SCALAR && node->type->scalar != FT_BOOL &&
         !type_is_float(node->type->scalar))
    node = node->parts.at[0];
  return node;
}

static bool names(Node *node, Decl *decl) {
  return node->kind == NODE_NAME && node->decl == decl;
}

static bool mentions(Node *node, Decl *decl) {
  if (!node)
    return false;
  EACH (part, node->parts)
    if (mentions(part, decl))
      return true;
  return names(node, decl);
}

// The conversions in `i = i + 1` on a narrow `i` are those that `i += 1` makes.
static Node *widened_operand(Node *node) {
  Node *inner = node->kind == NODE_CAST ? node->parts.at[0] : node;
  return inner->type->kind == C_SCALAR && inner->type->size <= node->type->size ? inner : node;
}

Node *increment_amount(Node *node, int *sign) {
  if (node->kind != NODE_ASSIGN || node->parts.at[0]->kind != NODE_NAME)
    return NULL;
  Decl *decl = node->parts.at[0]->decl;
  Node *amount = node->parts.at[1];
  Op op = node->op;
  if (!op) {
    Node *sum =
        amount->kind == NODE_CAST && amount->type->kind == C_SCALAR ? amount->parts.at[0] : amount;
    if (sum->kind != NODE_OPERATOR || sum->parts.count != 2)
      return NULL;
    op = sum->op;
    bool is_first = names(widened_operand(sum->parts.at[0]), decl);
    if (!is_first && !(op == FT_OP_ADD && names(widened_operand(sum->parts.at[1]), decl)))
      return NULL;
    amount = sum->parts.at[is_first];
  }
  *sign = op == FT_OP_ADD ? 1 : -1;
  bool is_integer = amount->type->kind == C_SCALAR && !type_is_float(amount->type->scalar);
  return (op == FT_OP_ADD || op == FT_OP_SUB) && is_integer && !mentions(amount, decl) ? amount
                                                                                       : NULL;
}

Expr *counting_value(Translator *t, const Counting *c, Expr *wide) {
  return expr_fit(t->arena, c->scalar->type->scalar, wide);
}

// As in `i += size`, where only a loop further out changes `size`.
static bool can_be_read_ahead(Translator *t, Expr *step) {
  Object *owner = step->kind == EXPR_LOAD ? map_get(&t->owners, step->var) : NULL;
  if (owner && owner->is_tracked)
    return true;
  if (step->kind != EXPR_OP)
    return expr_is_speculable(step);
  EACH (arg, step->args)
    if (!can_be_read_ahead(t, arg))
      return false;
  return step->op == FT_OP_CAST || step->op == FT_OP_ADD || step->op == FT_OP_SUB ||
         step->op == FT_OP_MUL || step->op == FT_OP_SHL;
}

// Whether `node` is this loop's increment. Only its own variable may change in the header.
static bool find_iterator(Translator *t, Node *loop, Node *node, AssignedList assigned,
                          Counting *c) {
  if (node->kind == NODE_COMMA) {
    EACH (part, node->parts)
      if (find_iterator(t, loop, part, assigned, c))
        return true;
    return false;
  }
  int sign;
  Node *amount = increment_amount(node, &sign), *cond = loop->parts.at[LOOP_CONDITION];
  if (!amount || amount->has_effects || !mentions(cond, node->parts.at[0]->decl))
    return false;
  Object *object = NULL;
  EACH (variable, assigned) {
    if (variable->decl == node->parts.at[0]->decl && variable->assignments == 1)
      object = variable->object;
    else if (mentions(cond, variable->decl) || mentions(amount, variable->decl))
      return false;
  }
  if (!object || object->type->scalar == FT_BOOL)
    return false;

  Expr *step = translate_index(t, amount);
  if (object->type->kind == C_POINTER) {
    Ref pointer = pointer_read(t, node, ref_whole(t, object));
    if (ref_dimension(pointer) < 0)
      return false;
    ref_dereference(t, node, pointer, object->type->target);
    step = expr_mul(t->arena, step, ref_stride(t, node, pointer));
    object = object->subscripts.at[ref_dimension(pointer)];
  }
  c->decl = node->parts.at[0]->decl;
  c->scalar = object;
  c->increment = node;
  c->stride = sign > 0 ? step : expr_fold(t->arena, FT_OP_NEG, EXPRS(step));
  c->may_reverse = step->kind != EXPR_CONST &&
                   type_is_signed(without_casts(amount)->type->scalar) && !is_nonnegative(t, step);
  c->direction = type_is_unsigned(without_casts(amount)->type->scalar) ? sign : 0;
  return is_stable(t, step) || can_be_read_ahead(t, step);
}

// The increment of `for (i = n; i-- > 0;)`, or null.
static Node *increment_in_condition(Node *cond) {
  if (cond->kind == NODE_OPERATOR && cond->parts.count == 2 &&
      op_info(cond->op)->op_class == CLASS_COMPARISON && !cond->parts.at[1]->has_effects)
    cond = without_casts(cond->parts.at[0]);
  return cond->kind == NODE_ASSIGN && cond->is_postfix ? cond : NULL;
}

// The value that the variable has before the loop. Its initialiser is usually the last statement.
static Expr *initial_value(Translator *t, Object *scalar) {
  Stmt *last = t->out->count ? LAST(*t->out) : NULL;
  if (!scalar->state.value && last && last->kind == FT_STMT_STORE && last->var == scalar->var &&
      last->tag->hidden && !expr_uses(last->value, scalar->var))
    return widen_integer(t, last->value);
  return widen_integer(t, scalar_read(t, scalar));
}

typedef struct {
  Expr *low, *high; // the loop goes on while low < high, as signed numbers
  bool is_unsigned; // C compares them as FT_U64
} Inequality;

static bool read_inequality(Translator *t, Counting *c, Expr *cond, Inequality *result) {
  if (cond->kind != EXPR_OP || op_info(cond->op)->op_class != CLASS_COMPARISON ||
      cond->op == FT_OP_EQ || !type_is_integer(cond->args.at[0]->type))
    return false;
  Expr *x = widen_integer(t, cond->args.at[0]), *y = widen_integer(t, cond->args.at[1]);
  bool is_less = cond->op == FT_OP_LT || cond->op == FT_OP_LE;
  if (cond->op == FT_OP_NE) // it must meet the bound exactly, so it comes from one side
    is_less = expr_uses(x, c->symbol) == (c->step > 0);
  *result = (Inequality){is_less ? x : y, is_less ? y : x,
                         cond->args.at[0]->type == FT_U64 && cond->op != FT_OP_NE};
  return true;
}

static bool can_miss_bound(Translator *t, Counting *c, Expr *slack, int64_t coefficient) {
  if (!c->step || (coefficient != 1 && coefficient != -1))
    return true;
  if (!iterator_wraps(t, c))
    return false;
  Expr *first_slack = expr_substitute(t->arena, slack, c->symbol, c->begin);
  return (c->step != 1 && c->step != -1) || !is_nonnegative(t, first_slack);
}

// As unsigned, a negative number is larger than any other.
static Expr *respect_unsigned(Translator *t, Counting *c, Inequality bound, Expr *end,
                              bool is_alone) {
  Arena *a = t->arena;
  Expr *low = expr_substitute(a, bound.low, c->symbol, c->begin);
  Expr *high = expr_substitute(a, bound.high, c->symbol, c->begin), *zero = expr_int(a, 0);
  if (is_nonnegative(t, low) && (is_alone || is_nonnegative(t, high)))
    return end;
  Expr *low_is_huge =
      is_nonnegative(t, low) ? expr_bool(a, false) : expr_compare(a, FT_OP_LT, low, zero);
  Expr *high_is_huge = expr_compare(a, FT_OP_LT, high, zero);
  Expr *never = expr_and(a, low_is_huge, expr_not(a, high_is_huge));
  if (!is_alone) {
    Expr *far = expr_int(a, c->step > 0 ? INT64_MAX / 4 : INT64_MIN / 4);
    end = expr_select(a, expr_and(a, high_is_huge, expr_not(a, low_is_huge)), far, end);
  }
  return expr_select(a, never, c->begin, end);
}

// `i < x`, for a double x, is `i < ceil(x)`. Clamping x also makes a NaN end the loop.
static Expr *with_integer_bound(Translator *t, Counting *c, Expr *cond) {
  Arena *a = t->arena;
  if (cond->op < FT_OP_LT || cond->op > FT_OP_GE || cond->args.at[0]->type != FT_F64)
    return cond;
  int side = expr_uses(cond->args.at[1], c->symbol);
  Expr *counter = cond->args.at[side], *bound = cond->args.at[!side];
  if (!expr_is_op(counter, FT_OP_CAST) || !type_is_signed(counter->args.at[0]->type) ||
      expr_uses(bound, c->symbol))
    return cond;
  bool is_strict = cond->op == FT_OP_LT || cond->op == FT_OP_GT;
  bool is_upper = (cond->op == FT_OP_LT || cond->op == FT_OP_LE) != side;
  double far = is_upper ? 0x1p53 : -0x1p53;
  bound =
      expr_fold(a, is_upper ? FT_OP_FMAX : FT_OP_FMIN, EXPRS(bound, expr_number(a, FT_F64, -far)));
  bound =
      expr_fold(a, is_upper ? FT_OP_FMIN : FT_OP_FMAX, EXPRS(bound, expr_number(a, FT_F64, far)));
  bound = expr_fold(a, is_upper == is_strict ? FT_OP_CEIL : FT_OP_FLOOR, EXPRS(bound));
  Expr *sides[2];
  sides[side] = widen_integer(t, counter->args.at[0]);
  sides[!side] = expr_cast(a, FT_I64, bound);
  return expr_binary(a, cond->op, sides[0], sides[1]);
}

// Where the iterator stops for `cond`, or null. It sets the direction if that is not yet known.
static Expr *solve(Translator *t, Counting *c, Expr *cond, bool is_alone) {
  Arena *a = t->arena;
  if (expr_is_op(cond, FT_OP_AND)) {
    // The second bound will be computed even when the first ends the loop.
    Expr *x = solve(t, c, cond->args.at[0], false), *y = solve(t, c, cond->args.at[1], false);
    if (!x || !y || !(expr_is_speculable(y) || (is_stable(t, y) && y->depth <= 2)))
      return NULL;
    return c->step > 0 ? expr_min(a, x, y) : expr_max(a, x, y);
  }
  Inequality bound;
  cond = with_integer_bound(t, c, cond);
  if (!read_inequality(t, c, cond, &bound))
    return NULL;
  if (bound.is_unsigned && c->may_reverse) // `i += direction` may end by wrapping below 0
    return NULL;
  // The loop goes on while coefficient * i + rest > 0.
  bool allows_equal = cond->op == FT_OP_LE || cond->op == FT_OP_GE;
  Expr *slack = expr_offset(a, expr_sub(a, bound.high, bound.low), allows_equal), *rest;
  int64_t coefficient;
  if (!expr_is_linear_in(a, slack, c->symbol, &coefficient, &rest) || !coefficient ||
      coefficient == INT64_MIN)
    return NULL;
  if (cond->op == FT_OP_NE && (!is_alone || c->stride || can_miss_bound(t, c, slack, coefficient)))
    return NULL;
  if (!c->step)
    c->step = coefficient < 0 ? 1 : -1;
  if ((coefficient < 0) != (c->step > 0))
    return NULL;
  Expr *end =
      coefficient < 0
          ? expr_ceil_div(a, rest, -coefficient)
          : expr_floor_div(a, linear_expr(a, linear_of(a, expr_scale(a, rest, -1))), coefficient);
  return bound.is_unsigned ? respect_unsigned(t, c, bound, end, is_alone) : end;
}

static Expr *translate_test(Translator *t, Node *loop, Counting *c) {
  Arena *a = t->arena;
  Expr *iterator = expr_symbol(a, c->symbol);
  Expr *tested = c->tests_first ? expr_offset(a, iterator, -c->step) : iterator;
  if (c->step)
    assume_here(t, expr_compare(a, c->step > 0 ? FT_OP_GE : FT_OP_LE, iterator, c->begin));
  // In `i + 4 <= n`, the sum too would wrap only in a loop that never ends.
  Expr *ceiling = expr_int(a, UINT32_MAX - UINT16_MAX);
  if (c->scalar->type->scalar == FT_U32 && c->step > 0 && !(c->step & (c->step - 1)) &&
      is_nonnegative(t, expr_sub(a, ceiling, c->begin)))
    assume_here(t, expr_compare(a, FT_OP_LE, iterator, ceiling));
  state_set(t, c->scalar, (State){counting_value(t, c, tested)});
  return translate_condition(t, loop->parts.at[LOOP_CONDITION]);
}

static bool probe(Translator *t, Node *loop, AssignedList assigned, Counting *c, StmtList *before) {
  Node *cond = loop->parts.at[LOOP_CONDITION];
  Node *step = cond->has_effects ? increment_in_condition(cond) : loop->parts.at[LOOP_STEP];
  if (!step || (cond->has_effects && loop->parts.at[LOOP_STEP]) ||
      !find_iterator(t, loop, step, assigned, c))
    return false;
  if (expr_is_int(c->stride, &c->step))
    c->stride = NULL;
  if (!c->stride && !c->step)
    return false;
  c->tests_first = cond->has_effects;
  c->symbol = var_iterator(t->arena, c->decl->name);

  StmtList *out = t->out;
  t->out = before;
  c->begin = expr_offset(t->arena, initial_value(t, c->scalar), c->tests_first ? c->step : 0);
  if (c->stride && !is_stable(t, c->stride))
    c->stride = stabilize(t, format(t->scratch, "%s_step", c->decl->name), c->stride);
  t->out = out;
  Assumption *outside = t->assumed;
  Expr *test = translate_test(t, loop, c);
  if (out->count != c->tests_first || (c->tests_first && c->stride))
    return false;
  c->end = solve(t, c, test, true);
  t->assumed = outside;
  if (c->stride && c->direction == -c->step) // it gets to its bound by wrapping
    return false;
  return c->end && iterator_stays_in_range(t, loop, c);
}

bool recognise_counting(Translator *t, Node *loop, AssignedList assigned, Counting *c) {
  Node *body = loop->parts.at[LOOP_BODY];
  if (!loop->is_for || loop->is_uncounted || !loop->parts.at[LOOP_CONDITION] || body->has_break ||
      body->has_return)
    return false;
  Nested trial;
  nested_open(t, &trial, NULL);
  bool is_counted = probe(t, loop, assigned, c, trial.outer);
  nested_close(t, &trial);
  if (is_counted && c->stride && c->step < 0)
    c->stride = linear_expr(t->arena, linear_of(t->arena, expr_scale(t->arena, c->stride, -1)));
  return is_counted;
}
