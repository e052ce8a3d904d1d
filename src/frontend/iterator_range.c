// Whether a loop's variable keeps to the values that a <For> would give it: it neither wraps in its
// own type, nor, being unsigned, crosses 2^63, where FT_I64 would. Where only a premise shows that,
// one is added. A loop that would never end does not count, as C allows, and nor does one that
// would take 2^44 trips to go wrong.
#include "frontend/loops.h"

#include <math.h>

// Values below it can be added and subtracted freely.
static const double NEAR = 0x1p60;
enum { SMALL_STEP = 1 << 16 };

bool iterator_wraps(Translator *t, const Counting *c) {
  Type type = c->scalar->type->scalar;
  return type == FT_I32 ? t->unit->dialect.overflow_wraps : ft_type_size(type) < 8;
}

static bool compares_without_sign(Node *node) {
  EACH (part, node->parts)
    if (part && compares_without_sign(part))
      return true;
  return node->kind == NODE_OPERATOR && op_info(node->op)->op_class == CLASS_COMPARISON &&
         type_is_unsigned(node->parts.at[0]->type->scalar);
}

// A step that is a power of two comes back to values that have passed the test, so the loop never
// ends; unless a signed variable is compared without sign, which makes its negative values large.
static bool narrow_stays_in_range(Translator *t, Node *loop, const Counting *c) {
  Arena *a = t->arena;
  Type type = c->scalar->type->scalar;
  double highest = (double)type_highest(type).i;
  uint64_t size = c->step < 0 ? -(uint64_t)c->step : (uint64_t)c->step;
  if (c->stride)
    return type == FT_I32 &&
           assume_below(t, greatest_magnitude(t, expr_add(a, c->end, c->stride)), highest);
  if (size >= (uint64_t)highest / 2)
    return false;
  bool may_end = type_is_signed(type) && compares_without_sign(loop->parts.at[LOOP_CONDITION]);
  if (!(size & (size - 1)) && !may_end)
    return true;
  // Without sign a negative bound is huge, and the variable wraps on its way there.
  Expr *is_natural = expr_compare(a, FT_OP_GE, c->end, expr_int(a, 0));
  if (may_end && c->step > 0 && !is_nonnegative(t, c->end) &&
      !(is_known_early(t, c->end) && add_premise(t, is_natural)))
    return false;
  Expr *last = expr_offset(a, c->end, c->step > 0 ? c->step - 1 : c->step + 1);
  Expr *limit = expr_int(a, (c->step > 0 ? type_highest(type) : type_lowest(type)).i);
  Expr *fits = expr_compare(a, c->step > 0 ? FT_OP_LE : FT_OP_GE, last, limit);
  if (facts_prove(t->scratch, facts_here(t), fits))
    return true;
  // Going down without sign, any bound might be passed, so a premise would often be false.
  return (c->step > 0 || type_is_signed(type)) &&
         assume_below(t, greatest_magnitude(t, last), highest + 1);
}

typedef enum { NEVER, PERHAPS, IN_EVERY_TRIP } Often;

static bool is_variable(Node *node, Decl *decl) {
  while (node->kind == NODE_CAST)
    node = node->parts.at[0];
  return node->kind == NODE_NAME && node->decl == decl;
}

// How often the variable is, by itself, the subscript of an access.
static Often subscripts(Node *node, Decl *decl) {
  if (!node)
    return NEVER;
  Node *sum = node->kind == NODE_DEREFERENCE ? node->parts.at[0] : NULL;
  if (sum && sum->op == FT_OP_ADD && is_variable(LAST(sum->parts), decl))
    return IN_EVERY_TRIP;
  bool branches = node->kind == NODE_IF || node->kind == NODE_CONDITIONAL ||
                  node->kind == NODE_LOOP || node->kind == NODE_SWITCH || node->op == FT_OP_AND ||
                  node->op == FT_OP_OR;
  bool may_skip = node->kind == NODE_ADDRESS || node->kind == NODE_REGION;
  Often most = NEVER;
  EACH (part, node->parts) {
    Often own = subscripts(part, decl);
    own = own && may_skip ? PERHAPS : own;
    most = own > most ? own : most;
    may_skip |= branches || (part && part->has_continue);
  }
  return most;
}

static bool is_below(Translator *t, Expr *e, double limit) {
  return likely_magnitude(t, e) < limit || assume_below(t, greatest_magnitude(t, e), limit);
}

// With a small step, 2^63 is out of reach if either end is near 0. No array is large enough for a
// subscript to be anywhere else.
static bool has_near_end(Translator *t, Node *loop, const Counting *c) {
  Often often = subscripts(loop->parts.at[LOOP_BODY], c->decl);
  if (often == IN_EVERY_TRIP ||
      fmin(likely_magnitude(t, c->begin), likely_magnitude(t, c->end)) < NEAR)
    return true;
  Expr *magnitude = greatest_magnitude(t, c->begin);
  magnitude = magnitude ? magnitude : greatest_magnitude(t, c->end);
  return magnitude ? assume_below(t, magnitude, NEAR) : often == PERHAPS;
}

static bool is_plain_upper_bound(Node *cond, Decl *decl) {
  return (cond->op == FT_OP_LT || cond->op == FT_OP_LE) && is_variable(cond->parts.at[0], decl);
}

static bool wide_stays_in_range(Translator *t, Node *loop, Counting *c) {
  bool is_unsigned = c->scalar->type->scalar == FT_U64;
  bool wraps = is_unsigned || t->unit->dialect.overflow_wraps;
  Expr *step = c->stride ? c->stride : expr_int(t->arena, c->step);
  if (likely_magnitude(t, step) <= SMALL_STEP)
    return !wraps || has_near_end(t, loop, c);
  // Past 0, a variable without sign goes on from the top.
  double step_limit = is_unsigned && c->step < 0 ? SMALL_STEP : NEAR;
  if (!wraps) // only the distance between its ends can overflow
    return expr_is(c->begin, 0) || !greatest_magnitude(t, expr_sub(t->arena, c->end, c->begin)) ||
           (is_below(t, c->begin, NEAR) && is_below(t, c->end, NEAR));
  c->may_step_back = is_unsigned && c->stride && likely_magnitude(t, step) >= NEAR &&
                     !greatest_magnitude(t, step) &&
                     is_plain_upper_bound(loop->parts.at[LOOP_CONDITION], c->decl);
  return is_below(t, c->begin, NEAR) && is_below(t, c->end, NEAR) &&
         (c->may_step_back || is_below(t, step, step_limit));
}

bool iterator_stays_in_range(Translator *t, Node *loop, Counting *c) {
  if (iterator_wraps(t, c))
    return narrow_stays_in_range(t, loop, c);
  if (c->step < -INT32_MAX || c->step > INT32_MAX)
    return false;
  return c->decl->type->kind != C_SCALAR || c->scalar->type->size < 8 ||
         wide_stays_in_range(t, loop, c);
}
