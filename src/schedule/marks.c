// A step proves that it keeps the meaning of the serial program. It may still bring a dependence
// into a loop that an earlier step marked, so the marks are proved again after each one.
#include "schedule/marks.h"

#include "analysis/dependence.h"
#include "arith/trips.h"
#include "ast/walk.h"
#include "schedule/device/steps.h"
#include "support/map.h"
#include "support/number.h"

typedef struct {
  Step *step;
  Map known;     // from each marked loop of the earlier program to the hash of its surroundings
  bool checking; // otherwise `known` is being filled
} Survey;

Stmt *step_mark(Step *step, Stmt *loop, LoopMarks marks) {
  Stmt *marked = stmt_with_marks(step->arena, step_current(step, loop), marks);
  step_replace(step, loop, STMTS(marked));
  return marked;
}

static bool reorders_a_product(Step *step, Stmt *loop) {
  Arena *a = step->scratch;
  EACH (s, stmts_flatten(a, loop->body)) {
    if (s->kind != FT_STMT_REDUCE_TO || !reduction_commutes(s, step->fp) ||
        reduction_commutes(s, step->fp | FP_KEEP_PRODUCTS))
      continue;
    DependenceQuery query = carried_by(a, step->func, loop, step->fp);
    query.sources = query.sinks = stmt_list(a, s);
    query.only = s->var;
    query.ignore_reductions = false;
    if (dependence_may_exist(a, &query))
      return true;
  }
  return false;
}

bool marks_reorder_a_product(Step *step) {
  EACH (s, stmts_flatten(step->scratch, step->func->root->body))
    if ((s->marks.parallel || s->marks.vector_width) && reorders_a_product(step, s))
      return true;
  return false;
}

static const char *mark_note(Step *step, Stmt *loop, const char *mark) {
  return format(step->scratch, "`%s` is %s, and could not stay so after this step",
                step_name(step, loop), mark);
}

static void visit_marked(Survey *survey, Stmt *loop, uint64_t surroundings) {
  Step *step = survey->step;
  if (!survey->checking) {
    map_put_int(step->scratch, &survey->known, loop, (intptr_t)(surroundings | 1));
    return;
  }
  if (map_get_int(&survey->known, loop) == (intptr_t)(surroundings | 1))
    return;
  if (loop->marks.parallel)
    check_parallel_loop(step, loop, mark_note(step, loop, "parallel"));
  if (loop->marks.instruction)
    check_tensorized_loop(step, loop, mark_note(step, loop, "tensorized"));
  if (loop->marks.vector_width)
    check_vector_loop(step, loop, mark_note(step, loop, "vectorized"));
}

static void survey_list(Survey *survey, StmtList list, uint64_t surroundings) {
  EACH (s, list) {
    if (s->marks.parallel || s->marks.vector_width)
      visit_marked(survey, s, surroundings);
    uint64_t inside = s->cond ? hash_mix(surroundings, s->cond->hash) : surroundings;
    if (s->kind == FT_STMT_FOR)
      inside = hash_mix(hash_mix(hash_mix(inside, s->begin->hash), s->end->hash), s->step);
    survey_list(survey, s->body, inside);
    survey_list(survey, s->orelse, hash_mix(inside, 1));
    if (s->kind == FT_STMT_ASSERT || s->kind == FT_STMT_ASSUME)
      surroundings = inside;
  }
}

static int64_t unrolled_copies(Step *step, Stmt *loop, bool is_exact) {
  if (loop->marks.unroll != UNROLL_FULL)
    return loop->marks.unroll > 1 ? loop->marks.unroll + 1 : 1; // one for the remainder
  int64_t trips = is_exact ? check_full_unroll(step, loop, mark_note(step, loop, "unrolled"))
                           : min64(loop_max_trips(step->scratch, NULL, loop), INT32_MAX);
  return max64(ceil_div(trips, max64(loop->marks.vector_width, 1)), 1);
}

// How many statements unrolling will add to the list. Unless it `is_exact`, this is an upper bound
// that ignores what is known around each loop, and is much quicker to find.
static int64_t unrolled_growth(Step *step, StmtList list, bool is_exact) {
  int64_t growth = 0;
  EACH (s, list) {
    int64_t inner =
        unrolled_growth(step, s->body, is_exact) + unrolled_growth(step, s->orelse, is_exact);
    int64_t copies = min64(unrolled_copies(step, s, is_exact), MAX_UNROLLED_SIZE + 2);
    growth = min64(growth + inner + (copies - 1) * (inner + s->size - 1), MAX_UNROLLED_SIZE + 1);
    if (growth > MAX_UNROLLED_SIZE && is_exact)
      refuse(step, FT_LIMIT, s, "unrolling would add more than %d statements, which is the limit",
             MAX_UNROLLED_SIZE);
  }
  return growth;
}

void recheck_marks(Step *step, Func *before) {
  if (unrolled_growth(step, step->func->root->body, false) > MAX_UNROLLED_SIZE)
    unrolled_growth(step, step->func->root->body, true);
  // Any change to a nest can spoil its likeness to an instruction.
  EACH (s, stmts_flatten(step->scratch, step->func->root->body))
    if (s->marks.instruction && stmt_find(before->root, s->tag->id) != s)
      check_tensorized_loop(step, s, mark_note(step, s, "tensorized"));
  if (!step->keeps_order) {
    Survey survey = {step};
    survey_list(&survey, before->root->body, 0);
    survey.checking = true;
    survey_list(&survey, step->func->root->body, 0);
  }
  check_launches(step, before);
}
