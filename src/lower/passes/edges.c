// Separates full tiles from edges. Where the interior tests (see interior.h) of some consecutive
// statements do not change while they run, this run of statements gets a second version that takes
// the tests to hold, and one <If> chooses it. Each version is the same code less tests whose
// outcome is known, so this is legal.
//
// No run is copied inside a copy, so code grows by a constant factor.
#include "lower/passes/interior.h"
#include "support/number.h"

enum {
  LARGEST_RUN = 4000, // statements
  LARGEST_EDGE = 3000 // in all the versions for an edge
};

static StmtList separate(Pass *p, Facts *known, StmtList list);

static Stmt *version(Pass *p, ThresholdList assumed, StmtList run) {
  return stmt_block(p->arena, run.at[0]->tag, thresholds_apply(p, assumed, run));
}

// The thresholds on the first quantity that decides how many vectors a row has, lowest first.
static ThresholdList sorted_counts(Arena *a, ThresholdList counts) {
  ThresholdList steps = {0};
  for (int64_t last = INT64_MIN;;) {
    int64_t next = INT64_MAX;
    EACH (count, counts)
      if (count.least > last && same_quantity(a, count.quantity, counts.at[0].quantity))
        next = min64(next, count.least);
    if (next == INT64_MAX)
      return steps;
    PUSH(a, steps, (Threshold){counts.at[0].quantity, next});
    last = next;
  }
}

// Guards on vectors inside a hot loop would cost as much as the vectors do. So an edge gets a
// version for each number of them, or for some of the numbers if that is too much code.
static Stmt *edge_versions(Pass *p, Interior interior, StmtList run) {
  Arena *a = p->arena;
  ThresholdList steps = sorted_counts(a, interior.vector_counts);
  int stride = 1 + steps.count * stmts_size(run) / LARGEST_EDGE;
  Stmt *edge = NULL;
  for (int below = -1, above; below < steps.count; below = above) {
    above = below + stride;
    ThresholdList assumed = {0};
    if (below >= 0)
      PUSH(a, assumed, steps.at[below]);
    if (above < steps.count)
      PUSH(a, assumed, threshold_opposite(a, steps.at[above]));
    Stmt *next = assumed.count ? version(p, assumed, run) : stmt_block(a, run.at[0]->tag, run);
    edge = edge
               ? stmt_if(a, next->tag, threshold_test(a, steps.at[below]), STMTS(next), STMTS(edge))
               : next;
  }
  return edge;
}

// Leaves out the tests that can never hold here, or the full version would never run.
static ThresholdList feasible(Arena *a, Facts *known, ThresholdList tests) {
  ThresholdList kept = {0};
  EACH (test, tests)
    if (facts_decide(a, known, threshold_test(a, test)) != TRUTH_FALSE)
      PUSH(a, kept, test);
  return kept;
}

typedef struct {
  ThresholdList test;
  Stmt *full, *edge; // the edge is null if the test always holds
} Versions;

static Expr *all_tests(Arena *a, ThresholdList thresholds) {
  Expr *test = NULL;
  EACH (threshold, thresholds)
    test = expr_and(a, test, threshold_test(a, threshold));
  return test ? test : expr_bool(a, true);
}

static Versions make_versions(Pass *p, Facts *known, StmtList run) {
  Arena *a = p->arena;
  Interior interior = {0};
  EACH (s, run)
    interior_add(p, &interior, s);
  Versions versions = {feasible(a, known, interior.tests)};
  versions.full = version(p, versions.test, run);
  if (!facts_prove(a, known, all_tests(a, versions.test)))
    versions.edge = edge_versions(p, interior, run);
  return versions;
}

static Stmt *choose_version(Arena *a, Versions versions) {
  if (!versions.edge)
    return versions.full;
  return stmt_if(a, versions.full->tag, all_tests(a, versions.test), STMTS(versions.full),
                 STMTS(versions.edge));
}

// Whether a statement has interior tests, and whether one evaluation ahead of it settles them.
typedef enum { NO_TESTS, INVARIANT_TESTS, VARYING_TESTS } TestKind;

static TestKind classify(Pass *p, Stmt *s) {
  Arena *a = p->arena;
  Interior interior = {0};
  interior_add(p, &interior, s);
  if (!interior.tests.count)
    return NO_TESTS;
  Map declared = {0};
  EACH (inner, stmts_flatten(a, STMTS(s))) {
    if (inner->marks.parallel)
      return VARYING_TESTS;
    if (inner->var)
      map_put(a, &declared, inner->var, inner->var);
  }
  EACH (test, interior.tests)
    if (expr_uses_any(test.quantity, &declared))
      return VARYING_TESTS;
  return s->size > LARGEST_RUN ? VARYING_TESTS : INVARIANT_TESTS;
}

static bool has_constant_extents(Stmt *def) {
  EACH (extent, def->index)
    if (!expr_is_int(extent, NULL))
      return false;
  return true;
}

// The end of the longest run from `first` that can be copied. It takes in the statements between
// those with tests, so that a register tile is set, used and stored inside one version.
static int end_of_run(StmtList list, const TestKind *kinds, int first) {
  int end = first, size = 0;
  for (int i = first; i < list.count && kinds[i] != VARYING_TESTS; i++) {
    Stmt *s = list.at[i];
    size += s->size;
    bool is_fixed = (s->kind == FT_STMT_VAR_DEF && !has_constant_extents(s)) || s->marks.parallel;
    if (is_fixed || size > LARGEST_RUN)
      break;
    if (kinds[i] == INVARIANT_TESTS)
      end = i + 1;
  }
  return end;
}

// An innermost loop is too short to bear a test on each trip, and is cut into ranges instead. If
// there are edges on both sides, their code is shared by running it twice.
static Stmt *partition(Arena *a, Stmt *loop, Versions versions) {
  Expr *low, *high;
  if (!versions.edge || !thresholds_range(a, loop, versions.test, &low, &high))
    return stmt_with_body(a, loop, STMTS(choose_version(a, versions)));
  if (low != loop->begin)
    low = expr_min(a, low, loop->end);
  high = expr_max(a, low, high);
  Stmt *middle = stmt_for(a, loop->tag, loop->var, low, high, STMTS(versions.full));
  if (low == loop->begin) {
    Stmt *after = stmt_for(a, loop->tag, loop->var, high, loop->end, STMTS(versions.edge));
    return stmt_block(a, loop->tag, STMTS(middle, after));
  }
  Var *side = var_iterator(a, "side");
  Expr *is_first = expr_compare(a, FT_OP_EQ, expr_symbol(a, side), expr_int(a, 0));
  Stmt *edge = stmt_for(a, loop->tag, loop->var, expr_select(a, is_first, loop->begin, high),
                        expr_select(a, is_first, low, loop->end), STMTS(versions.edge));
  Stmt *between = stmt_if(a, loop->tag, is_first, STMTS(middle), (StmtList){0});
  return stmt_counted(a, loop->tag, side, expr_int(a, 2), (LoopMarks){0}, STMTS(edge, between));
}

static bool can_partition(Pass *p, Stmt *s) {
  if (s->kind != FT_STMT_FOR || s->step != 1 || s->marks.parallel || s->marks.vector_width ||
      !expr_is_speculable(s->begin) || !expr_is_speculable(s->end))
    return false;
  EACH (inner, stmts_flatten(p->arena, s->body))
    if (stmt_is_loop(inner) && !inner->marks.vector_width)
      return false;
  return classify(p, stmt_block(p->arena, s->tag, s->body)) == INVARIANT_TESTS;
}

static Stmt *separate_inside(Pass *p, Facts *known, Stmt *s) {
  Arena *a = p->arena;
  Facts *in_body = facts_inside(a, known, s, false);
  if (can_partition(p, s))
    return partition(a, s, make_versions(p, in_body, s->body));
  struct ft_stmt t = *s;
  t.body = separate(p, in_body, s->body);
  t.orelse = separate(p, facts_inside(a, known, s, true), s->orelse);
  return stmt_new(a, t);
}

// Locals that outlive the run are declared ahead of it.
static void separate_run(Pass *p, Facts *known, StmtList run, StmtList later, StmtList *out) {
  StmtList copied = {0};
  EACH (s, run) {
    if (s->kind == FT_STMT_VAR_DEF && stmts_use(later, s->var))
      PUSH(p->arena, *out, s);
    else
      PUSH(p->arena, copied, s);
  }
  PUSH(p->arena, *out, choose_version(p->arena, make_versions(p, known, copied)));
}

static StmtList separate(Pass *p, Facts *known, StmtList list) {
  Arena *a = p->arena;
  TestKind *kinds = NEW_ARRAY(a, TestKind, list.count);
  for (int i = 0; i < list.count; i++)
    kinds[i] = classify(p, list.at[i]);
  StmtList out = {0};
  for (int i = 0; i < list.count;) {
    Stmt *s = list.at[i];
    bool starts_run = kinds[i] == INVARIANT_TESTS || (s->kind == FT_STMT_VAR_DEF && s->var->rank);
    int end = starts_run ? end_of_run(list, kinds, i) : i;
    if (end > i) {
      separate_run(p, known, SLICE(list, i, end), SLICE(list, end, list.count), &out);
    } else {
      PUSH(a, out, kinds[i] == VARYING_TESTS ? separate_inside(p, known, s) : s);
      end = i + 1;
    }
    for (; i < end; i++)
      known = facts_after(a, known, list.at[i]);
  }
  return out;
}

StmtList separate_edges(Pass *p, StmtList list) {
  return separate(p, NULL, list);
}
