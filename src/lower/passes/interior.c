// Collects the interior tests of statements, and simplifies statements where such tests are known.
#include "lower/passes/interior.h"
#include "lower/passes/margins.h"

typedef struct {
  Region region;
  Pass *pass;          // null before unrolling has made guards
  Interior *interior;  // while collecting
  ThresholdList known; // while simplifying; they hold throughout the region
} Visit;

static Visit visit_inside(const Visit *v, Stmt *s) {
  Visit inner = *v;
  inner.region = region_inside(&v->region, s);
  return inner;
}

static bool uses_lane(Visit *v, Expr *e) {
  return v->region.vector && expr_uses(e, v->region.vector->var);
}

static ThresholdList add_tests(Visit *v, Expr *margin) {
  Parts parts;
  if (!split_margin(&v->region, margin, &parts))
    return (ThresholdList){0};
  EACH (threshold, parts.thresholds)
    thresholds_add(v->region.arena, &v->interior->tests, threshold);
  return parts.thresholds;
}

// A condition that all lanes share is cheap. It is worth an interior test only if that is
// invariant.
static bool has_invariant_tests(Visit *v, Expr *margin) {
  Parts parts;
  bool invariant = split_margin(&v->region, margin, &parts);
  EACH (threshold, parts.thresholds)
    EACH (loop, v->region.loops)
      invariant &= !expr_uses(threshold.quantity, loop->var);
  return invariant;
}

static void expect_outcome(Visit *v, Expr *cond, bool outcome) {
  if (expr_is_op(cond, FT_OP_NOT)) {
    expect_outcome(v, cond->args.at[0], !outcome);
  } else if (expr_is_op(cond, outcome ? FT_OP_AND : FT_OP_OR)) {
    EACH (operand, cond->args)
      expect_outcome(v, operand, outcome);
  } else if (uses_lane(v, cond) || has_invariant_tests(v, margin_of(&v->region, cond, outcome))) {
    add_tests(v, margin_of(&v->region, cond, outcome));
  }
}

// Of two branches, the usual one is taken to be that which does more with the lane.
typedef struct {
  Var *lane;
  int weight;
} Weighing;

static bool weigh(void *data, Expr *e) {
  Weighing *weighing = data;
  weighing->weight += expr_is_symbol(e, weighing->lane) + (e->kind == EXPR_LOAD);
  return true;
}

static int weight_of(Visit *v, StmtList list, Expr *e) {
  Weighing weighing = {v->region.vector->var, stmts_size(list)};
  Walker walker = {.expr = weigh, .data = &weighing};
  walk_stmts(&walker, list);
  walk_expr(&walker, e);
  return weighing.weight;
}

static void expect_heavier(Visit *v, Expr *cond, int if_true, int if_false) {
  if (if_true != if_false && uses_lane(v, cond))
    expect_outcome(v, cond, if_true > if_false);
}

static bool collect_in_expr(void *data, Expr *e) {
  Visit *v = data;
  if (expr_is_op(e, FT_OP_SELECT))
    expect_heavier(v, e->args.at[0], weight_of(v, (StmtList){0}, e->args.at[1]),
                   weight_of(v, (StmtList){0}, e->args.at[2]));
  else if (expr_is_extremum(e) && uses_lane(v, e->args.at[0]) != uses_lane(v, e->args.at[1]))
    add_tests(v, margin_to_choose(v->region.arena, e, uses_lane(v, e->args.at[1])));
  return true;
}

static void collect_in_stmt(Visit *v, Stmt *s) {
  bool counts_vectors = v->pass && s->tag == v->pass->vector_guard;
  if (counts_vectors || (v->pass && s->tag == v->pass->copy_guard)) {
    ThresholdList needed = add_tests(v, margin_of(&v->region, s->cond, true));
    if (counts_vectors && v->region.loops.count)
      APPEND(v->region.arena, v->interior->vector_counts, needed);
  } else if (s->kind == FT_STMT_FOR && s->marks.vector_width && s->marks.unroll == UNROLL_FULL) {
    add_tests(v, margin_to_fill(v->region.arena, s));
  } else if (v->region.vector && s->kind == FT_STMT_IF) {
    expect_heavier(v, s->cond, weight_of(v, s->body, NULL), weight_of(v, s->orelse, NULL));
  }
  if (v->region.vector)
    walk_own_exprs(&(Walker){.expr = collect_in_expr, .data = v}, s);
  Visit inner = visit_inside(v, s);
  EACH (child, s->body)
    collect_in_stmt(&inner, child);
  EACH (child, s->orelse)
    collect_in_stmt(&inner, child);
}

void interior_add(Pass *p, Interior *interior, Stmt *s) {
  collect_in_stmt(&(Visit){{p->arena}, p, interior}, s);
}

bool loop_has_boundaries(Arena *a, Stmt *loop) {
  Interior interior = {0};
  if (!loop->marks.vector_width)
    return false;
  struct ft_stmt vector = *loop;
  vector.marks.unroll = 0;
  vector.end = expr_symbol(a, var_iterator(a, "count"));
  collect_in_stmt(&(Visit){{a}, .interior = &interior}, &vector);
  return interior.tests.count > 0;
}

static bool is_known(Visit *v, Threshold threshold) {
  EACH (known, v->known)
    if (known.least >= threshold.least &&
        same_quantity(v->region.arena, known.quantity, threshold.quantity))
      return true;
  return false;
}

// Whether the margin is certainly not negative.
static Truth margin_holds(Visit *v, Expr *margin) {
  Parts parts;
  if (!split_margin(&v->region, margin, &parts))
    return TRUTH_UNKNOWN;
  Truth truth = TRUTH_TRUE;
  EACH (threshold, parts.thresholds) {
    if (is_known(v, threshold))
      continue;
    if (parts.is_exact && is_known(v, threshold_opposite(v->region.arena, threshold)))
      return TRUTH_FALSE;
    truth = TRUTH_UNKNOWN;
  }
  return truth;
}

static Expr *decide_in_expr(const Rewriter *rewriter, Expr *e) {
  Visit *v = rewriter->data;
  bool is_bound = e->type == FT_I64 && expr_is_extremum(e) && !expr_reads_memory(e);
  if (e->kind != EXPR_OP)
    return e;
  if (op_info(e->op)->op_class == CLASS_LOGIC || e->op == FT_OP_SELECT)
    return expr_fold(v->region.arena, e->op, e->args);
  if (e->type != FT_BOOL && !is_bound && !(expr_is_extremum(e) && uses_lane(v, e)))
    return e;
  for (int k = 0; k < 2; k++) {
    Expr *margin =
        expr_is_extremum(e) ? margin_to_choose(v->region.arena, e, k) : margin_of(&v->region, e, k);
    if (margin_holds(v, margin) == TRUTH_TRUE)
      return expr_is_extremum(e) ? e->args.at[k] : expr_bool(v->region.arena, k);
  }
  return e;
}

static void decide_in_stmt(const Rewriter *rewriter, Stmt *s, StmtList *out) {
  Visit *v = rewriter->data;
  Arena *a = v->region.arena;
  Truth truth = TRUTH_UNKNOWN;
  if (s->tag == v->pass->copy_guard || s->tag == v->pass->vector_guard)
    truth = margin_holds(v, margin_of(&v->region, s->cond, true));
  struct ft_stmt t = *rewrite_own_exprs(rewriter, s);
  if (t.kind == FT_STMT_IF && t.cond->kind == EXPR_CONST)
    truth = t.cond->value.i ? TRUTH_TRUE : TRUTH_FALSE;
  if (truth != TRUTH_UNKNOWN) {
    APPEND(a, *out, rewrite_stmts(rewriter, truth == TRUTH_TRUE ? s->body : s->orelse));
    return;
  }
  if (t.marks.vector_width && margin_holds(v, margin_to_fill(a, s)) == TRUTH_TRUE)
    t.end = expr_int(a, t.marks.vector_width);
  Visit deeper = visit_inside(v, s);
  Rewriter inner = {a, &deeper, decide_in_expr, decide_in_stmt};
  t.body = rewrite_stmts(&inner, s->body);
  t.orelse = rewrite_stmts(&inner, s->orelse);
  PUSH(a, *out, stmt_new(a, t));
}

StmtList thresholds_apply(Pass *p, ThresholdList known, StmtList list) {
  Visit visit = {{p->arena, .is_closed = known.count > 0}, p, .known = known};
  return rewrite_stmts(&(Rewriter){p->arena, &visit, decide_in_expr, decide_in_stmt}, list);
}
