// Finds the wishes of a statement, and grants them. A wish is a margin: an FT_I64 expression that
// should not be negative. Its thresholds are always enough for that, and sometimes also needed.
#include "lower/passes/thresholds.h"
#include "support/number.h"

#include <stdlib.h>

// Larger constants are left alone, so that the arithmetic here cannot overflow.
enum { LARGEST_CONSTANT = 1 << 30, MOST_THRESHOLDS = 16, MOST_TAPS = 7 };

typedef struct {
  Pass *pass;
  Arena *arena;
  StmtList loops; // around this point, inside the region
  Stmt *vector;   // the one among them that is a vector
  Wishes *wishes;
  ThresholdList known;
} Region;

bool same_quantity(Arena *a, Expr *x, Expr *y) {
  return expr_equal(x, y) || !linear_of(a, expr_sub(a, x, y)).terms.count;
}

void thresholds_add(Arena *a, ThresholdList *list, Threshold threshold) {
  for (int i = 0; i < list->count; i++) {
    if (same_quantity(a, list->at[i].quantity, threshold.quantity)) {
      list->at[i].least = max64(list->at[i].least, threshold.least);
      return;
    }
  }
  PUSH(a, *list, threshold);
}

Threshold threshold_opposite(Arena *a, Threshold threshold) {
  Expr *negated = linear_expr(a, linear_of(a, expr_scale(a, threshold.quantity, -1)));
  return (Threshold){negated, 1 - threshold.least};
}

// Negative terms change sides, so that a huge parameter does not make the sum wrap.
Expr *threshold_test(Arena *a, Threshold threshold) {
  Linear left = {0}, right = {.constant = threshold.least};
  EACH (term, linear_of(a, threshold.quantity).terms) {
    if (term.coefficient > 0)
      PUSH(a, left.terms, term);
    else
      PUSH(a, right.terms, (Term){term.atom, -term.coefficient});
  }
  return expr_compare(a, FT_OP_GE, linear_expr(a, left), linear_expr(a, right));
}

static bool may_be_huge(Expr *e) {
  EACH (arg, e->args)
    if (may_be_huge(arg))
      return true;
  return e->kind == EXPR_SYMBOL && e->var->kind == VAR_PARAM &&
         ft_type_size(e->type) == sizeof(int64_t);
}

bool thresholds_range(Arena *a, Stmt *loop, ThresholdList test, Expr **low, Expr **high) {
  Expr *limit = expr_int(a, INT64_MAX / 4), *invariant = NULL;
  *low = loop->begin;
  *high = loop->end;
  EACH (threshold, test) {
    int64_t coefficient;
    Expr *rest;
    if (!expr_is_linear_in(a, threshold.quantity, loop->var, &coefficient, &rest))
      return false;
    if (may_be_huge(rest))
      rest = expr_max(a, expr_min(a, rest, limit), expr_scale(a, limit, -1));
    Expr *slack = expr_offset(a, rest, -threshold.least);
    if (coefficient > 0)
      *low = expr_max(a, *low, expr_ceil_div(a, expr_scale(a, slack, -1), coefficient));
    else if (coefficient < 0)
      *high = expr_min(a, *high, expr_offset(a, expr_floor_div(a, slack, -coefficient), 1));
    else
      invariant = expr_and(a, invariant, threshold_test(a, threshold));
  }
  if (invariant)
    *high = expr_select(a, invariant, *high, expr_min(a, loop->begin, loop->end));
  return true;
}

typedef struct {
  ThresholdList thresholds;
  int64_t reach; // a loop that moves the margin by less than this in a trip is taken as a whole
  int steps;
  bool is_exact;
} Parts;

static bool decompose(Region *r, Expr *margin, Parts *parts);

static bool decompose_with(Region *r, Expr *margin, Term term, Expr *value, Parts *parts) {
  Expr *change = expr_scale(r->arena, expr_sub(r->arena, value, term.atom), term.coefficient);
  return decompose(r, expr_add(r->arena, margin, change), parts);
}

static bool has_few_trips(Arena *a, Stmt *loop) {
  int64_t trips;
  return expr_is_int(loop_trips(a, loop), &trips) && trips <= MOST_TAPS;
}

// The value of a loop's iterator that leaves the least margin; null if the term is to stay.
static Expr *worst_iteration(Region *r, Term term, int64_t reach) {
  EACH (loop, r->loops) {
    if (!expr_is_symbol(term.atom, loop->var) || loop->step <= 0 ||
        !expr_is_speculable(loop->begin) || !expr_is_speculable(loop->end))
      continue;
    if (loop != r->vector && llabs(term.coefficient) >= reach &&
        !(r->vector && has_few_trips(r->arena, loop)))
      return NULL;
    if (term.coefficient > 0)
      return loop->begin;
    if (loop == r->vector && !expr_is_int(loop->end, NULL))
      return expr_int(r->arena, loop->marks.vector_width - 1);
    return expr_offset(r->arena, loop->end, -1);
  }
  return NULL;
}

static bool is_moderate(int64_t value) {
  return value >= -LARGEST_CONSTANT && value <= LARGEST_CONSTANT;
}

// The form is divided by its common factor first.
static bool add_threshold(Region *r, Linear form, Parts *parts) {
  Arena *a = r->arena;
  int64_t factor = 0, divisor;
  EACH (term, form.terms)
    factor = gcd64(factor, term.coefficient);
  Linear quantity = {0};
  EACH (term, form.terms)
    PUSH(a, quantity.terms, (Term){term.atom, term.coefficient / factor});
  int64_t least = ceil_div(-form.constant, factor);
  Expr *e = linear_expr(a, quantity);
  bool rounds_up = expr_is_op(e, FT_OP_CEIL_DIV);
  if ((rounds_up || expr_is_op(e, FT_OP_FLOOR_DIV)) && expr_is_int(e->args.at[1], &divisor) &&
      divisor > 0 && is_moderate(divisor)) {
    least = rounds_up ? (least - 1) * divisor + 1 : least * divisor;
    return decompose(r, expr_offset(a, e->args.at[0], -least), parts);
  }
  thresholds_add(a, &parts->thresholds, (Threshold){e, least});
  return expr_is_speculable(e) && !(r->vector && expr_uses(e, r->vector->var));
}

// False if no thresholds are enough.
static bool decompose(Region *r, Expr *margin, Parts *parts) {
  Linear form = linear_of(r->arena, margin);
  if (!form.terms.count)
    return form.constant >= 0;
  bool fits = is_moderate(form.constant) && ++parts->steps <= 4 * MOST_THRESHOLDS;
  EACH (term, form.terms)
    fits &= is_moderate(term.coefficient);
  if (!fits)
    return false;
  EACH (term, form.terms) {
    if (expr_is_op(term.atom, term.coefficient > 0 ? FT_OP_MIN : FT_OP_MAX))
      return decompose_with(r, margin, term, term.atom->args.at[0], parts) &&
             decompose_with(r, margin, term, term.atom->args.at[1], parts);
    Expr *worst = worst_iteration(r, term, parts->reach);
    if (worst) {
      parts->is_exact = false;
      return decompose_with(r, margin, term, worst, parts);
    }
  }
  return add_threshold(r, form, parts);
}

static int64_t lane_coefficient(Region *r, Expr *e) {
  int64_t coefficient;
  bool is_linear = r->vector && expr_is_linear_in(r->arena, e, r->vector->var, &coefficient, NULL);
  return is_linear && is_moderate(coefficient) ? coefficient : 0;
}

// Loops that move a test more slowly than vectors do, such as those over the taps of a filter,
// count as part of the tile.
static bool split_margin(Region *r, Expr *margin, Parts *parts) {
  int64_t width = r->vector ? r->vector->marks.vector_width : 0;
  *parts =
      (Parts){.reach = margin ? llabs(lane_coefficient(r, margin)) * width : 0, .is_exact = true};
  if (r->known.count) // what is known holds throughout the region
    parts->reach = INT64_MAX;
  return margin && decompose(r, margin, parts);
}

static Expr *difference(Arena *a, Expr *x, Expr *y) {
  if (x->type != FT_I64 && x->type != FT_I32)
    return NULL;
  return expr_sub(a, expr_index(a, x), expr_index(a, y));
}

// An iterator that differs from something is taken to be past it if it is near 0, else short of it.
static Expr *margin_to_differ(Region *r, Expr *gap) {
  Arena *a = r->arena;
  if (lane_coefficient(r, gap) < 0)
    gap = expr_scale(a, gap, -1);
  Linear form = linear_of(a, gap);
  bool is_short = form.constant < -4;
  EACH (term, form.terms)
    is_short |= term.coefficient < 0;
  return expr_offset(a, is_short ? expr_scale(a, gap, -1) : gap, -1);
}

// A margin that makes a comparison come out as wanted; or null.
static Expr *margin_of(Region *r, Expr *cond, bool wanted) {
  Arena *a = r->arena;
  if (cond->kind != EXPR_OP || op_info(cond->op)->op_class != CLASS_COMPARISON)
    return NULL;
  Expr *gap = difference(a, cond->args.at[0], cond->args.at[1]);
  if (!gap)
    return NULL;
  if (cond->op == FT_OP_EQ || cond->op == FT_OP_NE)
    return wanted == (cond->op == FT_OP_NE) ? margin_to_differ(r, gap) : NULL;
  bool is_above = (cond->op == FT_OP_GT || cond->op == FT_OP_GE) == wanted;
  bool is_strict = (cond->op == FT_OP_GT || cond->op == FT_OP_LT) == wanted;
  return expr_offset(a, is_above ? gap : expr_scale(a, gap, -1), is_strict ? -1 : 0);
}

bool thresholds_of_condition(Arena *a, Expr *cond, ThresholdList *thresholds) {
  if (expr_is_op(cond, FT_OP_AND))
    return thresholds_of_condition(a, cond->args.at[0], thresholds) &&
           thresholds_of_condition(a, cond->args.at[1], thresholds);
  Region region = {.arena = a};
  Parts parts;
  bool wanted = !expr_is_op(cond, FT_OP_NOT);
  cond = wanted ? cond : cond->args.at[0];
  if (expr_is_op(cond, FT_OP_EQ) || expr_is_op(cond, FT_OP_NE) ||
      !split_margin(&region, margin_of(&region, cond, wanted), &parts))
    return false;
  APPEND(a, *thresholds, parts.thresholds);
  return true;
}

// For an integer MIN or MAX: a margin that makes it choose that operand; or null.
static Expr *margin_to_choose(Arena *a, Expr *e, int operand) {
  Expr *chosen = e->args.at[operand], *other = e->args.at[1 - operand];
  return e->op == FT_OP_MAX ? difference(a, chosen, other) : difference(a, other, chosen);
}

static Expr *margin_to_fill(Arena *a, Stmt *vector) {
  return expr_offset(a, vector->end, -vector->marks.vector_width);
}

static Region inside(const Region *r, Stmt *s) {
  Region inner = *r;
  if (s->kind == FT_STMT_FOR) {
    inner.loops = SLICE(r->loops, 0, r->loops.count);
    PUSH(r->arena, inner.loops, s);
    inner.vector = s->marks.vector_width ? s : r->vector;
  }
  return inner;
}

static bool uses_lane(Region *r, Expr *e) {
  return r->vector && expr_uses(e, r->vector->var);
}

static bool is_extremum(Expr *e) {
  return expr_is_op(e, FT_OP_MIN) || expr_is_op(e, FT_OP_MAX);
}

static ThresholdList wish(Region *r, Expr *margin) {
  Parts parts;
  if (!split_margin(r, margin, &parts))
    return (ThresholdList){0};
  EACH (threshold, parts.thresholds)
    thresholds_add(r->arena, &r->wishes->all, threshold);
  return parts.thresholds;
}

// A test that is the same for all lanes is cheap, and not worth a wish that changes in the region.
static bool is_steady(Region *r, Expr *margin) {
  Parts parts;
  bool steady = split_margin(r, margin, &parts);
  EACH (threshold, parts.thresholds)
    EACH (loop, r->loops)
      steady &= !expr_uses(threshold.quantity, loop->var);
  return steady;
}

static void wish_outcome(Region *r, Expr *cond, bool wanted) {
  if (expr_is_op(cond, FT_OP_NOT)) {
    wish_outcome(r, cond->args.at[0], !wanted);
  } else if (expr_is_op(cond, wanted ? FT_OP_AND : FT_OP_OR)) {
    EACH (operand, cond->args)
      wish_outcome(r, operand, wanted);
  } else if (uses_lane(r, cond) || is_steady(r, margin_of(r, cond, wanted))) {
    wish(r, margin_of(r, cond, wanted));
  }
}

// Of two branches, the usual one is taken to be that which does more with the lane.
typedef struct {
  Var *lane;
  int weight;
} Scales;

static bool weigh(void *data, Expr *e) {
  Scales *scales = data;
  scales->weight += expr_is_symbol(e, scales->lane) + (e->kind == EXPR_LOAD);
  return true;
}

static int weight_of(Region *r, StmtList list, Expr *e) {
  Scales scales = {r->vector->var, stmts_size(list)};
  Walker walker = {.expr = weigh, .data = &scales};
  walk_stmts(&walker, list);
  walk_expr(&walker, e);
  return scales.weight;
}

static void wish_heavier(Region *r, Expr *cond, int if_true, int if_false) {
  if (if_true != if_false && uses_lane(r, cond))
    wish_outcome(r, cond, if_true > if_false);
}

static bool wish_in_expr(void *data, Expr *e) {
  Region *r = data;
  if (expr_is_op(e, FT_OP_SELECT))
    wish_heavier(r, e->args.at[0], weight_of(r, (StmtList){0}, e->args.at[1]),
                 weight_of(r, (StmtList){0}, e->args.at[2]));
  else if (is_extremum(e) && uses_lane(r, e->args.at[0]) != uses_lane(r, e->args.at[1]))
    wish(r, margin_to_choose(r->arena, e, uses_lane(r, e->args.at[1])));
  return true;
}

static void wish_in_stmt(Region *r, Stmt *s) {
  bool counts_vectors = r->pass && s->tag == r->pass->vector_guard;
  if (counts_vectors || (r->pass && s->tag == r->pass->copy_guard)) {
    ThresholdList needed = wish(r, margin_of(r, s->cond, true));
    if (counts_vectors && r->loops.count)
      APPEND(r->arena, r->wishes->vector_counts, needed);
  } else if (s->kind == FT_STMT_FOR && s->marks.vector_width && s->marks.unroll == UNROLL_FULL) {
    wish(r, margin_to_fill(r->arena, s));
  } else if (r->vector && s->kind == FT_STMT_IF) {
    wish_heavier(r, s->cond, weight_of(r, s->body, NULL), weight_of(r, s->orelse, NULL));
  }
  if (r->vector)
    walk_own_exprs(&(Walker){.expr = wish_in_expr, .data = r}, s);
  Region inner = inside(r, s);
  EACH (child, s->body)
    wish_in_stmt(&inner, child);
  EACH (child, s->orelse)
    wish_in_stmt(&inner, child);
}

void wishes_add(Pass *p, Wishes *wishes, Stmt *s) {
  wish_in_stmt(&(Region){p, p->arena, .wishes = wishes}, s);
}

bool loop_has_boundaries(Arena *a, Stmt *loop) {
  Wishes wishes = {0};
  if (!loop->marks.vector_width)
    return false;
  struct ft_stmt vector = *loop;
  vector.marks.unroll = 0;
  vector.end = expr_symbol(a, var_iterator(a, "count"));
  wish_in_stmt(&(Region){.arena = a, .wishes = &wishes}, &vector);
  return wishes.all.count > 0;
}

static bool is_known(Region *r, Threshold threshold) {
  EACH (known, r->known)
    if (known.least >= threshold.least &&
        same_quantity(r->arena, known.quantity, threshold.quantity))
      return true;
  return false;
}

// Whether the margin is certainly not negative.
static Truth margin_holds(Region *r, Expr *margin) {
  Parts parts;
  if (!split_margin(r, margin, &parts))
    return TRUTH_UNKNOWN;
  Truth truth = TRUTH_TRUE;
  EACH (threshold, parts.thresholds) {
    if (is_known(r, threshold))
      continue;
    if (parts.is_exact && is_known(r, threshold_opposite(r->arena, threshold)))
      return TRUTH_FALSE;
    truth = TRUTH_UNKNOWN;
  }
  return truth;
}

static Expr *grant_in_expr(const Rewriter *rewriter, Expr *e) {
  Region *r = rewriter->data;
  bool is_bound = e->type == FT_I64 && is_extremum(e) && !expr_reads_memory(e);
  if (e->kind != EXPR_OP)
    return e;
  if (op_info(e->op)->op_class == CLASS_LOGIC || e->op == FT_OP_SELECT)
    return expr_fold(r->arena, e->op, e->args);
  if (e->type != FT_BOOL && !is_bound && !(is_extremum(e) && uses_lane(r, e)))
    return e;
  for (int k = 0; k < 2; k++) {
    Expr *margin = is_extremum(e) ? margin_to_choose(r->arena, e, k) : margin_of(r, e, k);
    if (margin_holds(r, margin) == TRUTH_TRUE)
      return is_extremum(e) ? e->args.at[k] : expr_bool(r->arena, k);
  }
  return e;
}

static void grant_in_stmt(const Rewriter *rewriter, Stmt *s, StmtList *out) {
  Region *r = rewriter->data;
  Arena *a = r->arena;
  Truth truth = TRUTH_UNKNOWN;
  if (s->tag == r->pass->copy_guard || s->tag == r->pass->vector_guard)
    truth = margin_holds(r, margin_of(r, s->cond, true));
  struct ft_stmt t = *rewrite_own_exprs(rewriter, s);
  if (t.kind == FT_STMT_IF && t.cond->kind == EXPR_CONST)
    truth = t.cond->value.i ? TRUTH_TRUE : TRUTH_FALSE;
  if (truth != TRUTH_UNKNOWN) {
    APPEND(a, *out, rewrite_stmts(rewriter, truth == TRUTH_TRUE ? s->body : s->orelse));
    return;
  }
  if (t.marks.vector_width && margin_holds(r, margin_to_fill(a, s)) == TRUTH_TRUE)
    t.end = expr_int(a, t.marks.vector_width);
  Region region = inside(r, s);
  Rewriter inner = {a, &region, grant_in_expr, grant_in_stmt};
  t.body = rewrite_stmts(&inner, s->body);
  t.orelse = rewrite_stmts(&inner, s->orelse);
  PUSH(a, *out, stmt_new(a, t));
}

StmtList thresholds_apply(Pass *p, ThresholdList known, StmtList list) {
  Region region = {p, p->arena, .known = known};
  return rewrite_stmts(&(Rewriter){p->arena, &region, grant_in_expr, grant_in_stmt}, list);
}
