// Separates full tiles from edges. A run of statements whose wishes (see thresholds.h) stay the
// same while it runs gets a version in which they are granted, and one test chooses it. Each
// version is the same code less tests whose outcome is known, so this is legal.
//
// No run is copied inside a copy, so code grows by a constant factor.
#include "lower/passes/thresholds.h"
#include "support/number.h"

enum {
  LARGEST_RUN = 4000,   // statements
  LARGEST_LADDER = 3000 // in all the versions for an edge
};

static StmtList separate(Pass *p, Facts *known, StmtList list);

static Stmt *version(Pass *p, ThresholdList granted, StmtList run) {
  return stmt_block(p->arena, run.at[0]->tag, (LoopMarks){0}, thresholds_apply(p, granted, run));
}

// The thresholds on the first quantity that decides how many vectors a row has, lowest first.
static ThresholdList ladder_rungs(Arena *a, ThresholdList counts) {
  ThresholdList rungs = {0};
  for (int64_t last = INT64_MIN;;) {
    int64_t next = INT64_MAX;
    EACH (count, counts)
      if (count.least > last && same_quantity(a, count.quantity, counts.at[0].quantity))
        next = min64(next, count.least);
    if (next == INT64_MAX)
      return rungs;
    PUSH(a, rungs, (Threshold){counts.at[0].quantity, next});
    last = next;
  }
}

// Guards on vectors inside a hot loop would cost as much as the vectors do. So an edge gets a
// version for each number of them, or for some of the numbers if that is too much code.
static Stmt *edge_versions(Pass *p, Wishes wishes, StmtList run) {
  Arena *a = p->arena;
  ThresholdList rungs = ladder_rungs(a, wishes.vector_counts);
  int stride = 1 + rungs.count * stmts_size(run) / LARGEST_LADDER;
  Stmt *edge = NULL;
  for (int below = -1, above; below < rungs.count; below = above) {
    above = below + stride;
    ThresholdList granted = {0};
    if (below >= 0)
      PUSH(a, granted, rungs.at[below]);
    if (above < rungs.count)
      PUSH(a, granted, threshold_opposite(a, rungs.at[above]));
    Stmt *rung = granted.count ? version(p, granted, run)
                               : stmt_block(a, run.at[0]->tag, (LoopMarks){0}, run);
    edge = edge
               ? stmt_if(a, rung->tag, threshold_test(a, rungs.at[below]), STMTS(rung), STMTS(edge))
               : rung;
  }
  return edge;
}

// Wishes that the facts decide need no test: those that cannot come true are given up.
static ThresholdList feasible(Arena *a, Facts *known, ThresholdList wishes) {
  ThresholdList kept = {0};
  EACH (wish, wishes)
    if (facts_decide(a, known, threshold_test(a, wish)) != TRUTH_FALSE)
      PUSH(a, kept, wish);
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
  Wishes wishes = {0};
  EACH (s, run)
    wishes_add(p, &wishes, s);
  Versions versions = {feasible(a, known, wishes.all)};
  versions.full = version(p, versions.test, run);
  if (!facts_prove(a, known, all_tests(a, versions.test)))
    versions.edge = edge_versions(p, wishes, run);
  return versions;
}

static Stmt *choose_version(Arena *a, Versions versions) {
  if (!versions.edge)
    return versions.full;
  return stmt_if(a, versions.full->tag, all_tests(a, versions.test), STMTS(versions.full),
                 STMTS(versions.edge));
}

typedef enum { NO_WISHES, STEADY_WISHES, CHANGING_WISHES } Steadiness;

static Steadiness steadiness_of(Pass *p, Stmt *s) {
  Arena *a = p->arena;
  Wishes wishes = {0};
  wishes_add(p, &wishes, s);
  if (!wishes.all.count)
    return NO_WISHES;
  Map declared = {0};
  EACH (inner, stmts_flatten(a, STMTS(s))) {
    if (inner->marks.parallel)
      return CHANGING_WISHES;
    if (inner->var)
      map_put(a, &declared, inner->var, inner->var);
  }
  EACH (wish, wishes.all)
    if (expr_uses_any(wish.quantity, &declared))
      return CHANGING_WISHES;
  return s->size > LARGEST_RUN ? CHANGING_WISHES : STEADY_WISHES;
}

static bool has_constant_extents(Stmt *def) {
  EACH (extent, def->index)
    if (!expr_is_int(extent, NULL))
      return false;
  return true;
}

// The end of the longest run from `first` that can be copied. It takes in the statements between
// those with wishes, so that a register tile is set, used and stored inside one version.
static int end_of_run(StmtList list, const Steadiness *steadiness, int first) {
  int end = first, size = 0;
  for (int i = first; i < list.count && steadiness[i] != CHANGING_WISHES; i++) {
    Stmt *s = list.at[i];
    size += s->size;
    bool is_fixed = (s->kind == FT_STMT_VAR_DEF && !has_constant_extents(s)) || s->marks.parallel;
    if (is_fixed || size > LARGEST_RUN)
      break;
    if (steadiness[i] == STEADY_WISHES)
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
    return stmt_block(a, loop->tag, (LoopMarks){0}, STMTS(middle, after));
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
  return steadiness_of(p, stmt_block(p->arena, s->tag, (LoopMarks){0}, s->body)) == STEADY_WISHES;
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
  Steadiness *steadiness = NEW_ARRAY(a, Steadiness, list.count);
  for (int i = 0; i < list.count; i++)
    steadiness[i] = steadiness_of(p, list.at[i]);
  StmtList out = {0};
  for (int i = 0; i < list.count;) {
    Stmt *s = list.at[i];
    bool starts_run =
        steadiness[i] == STEADY_WISHES || (s->kind == FT_STMT_VAR_DEF && s->var->rank);
    int end = starts_run ? end_of_run(list, steadiness, i) : i;
    if (end > i) {
      separate_run(p, known, SLICE(list, i, end), SLICE(list, end, list.count), &out);
    } else {
      PUSH(a, out, steadiness[i] == CHANGING_WISHES ? separate_inside(p, known, s) : s);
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
