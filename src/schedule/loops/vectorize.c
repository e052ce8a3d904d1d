// vectorize: marks a loop to run several iterations at once, as the lanes of vectors.
//
// Lowering runs each statement for all lanes before the next, and a store after the loads that feed
// it. So a dependence between iterations is kept if its ends are at least a vector apart, or if its
// source comes first in the text and no inner loop repeats both. Commuting reductions are gathered
// in a vector, or applied lane by lane.
#include "ast/walk.h"
#include "program/print.h"
#include "schedule/lanes.h"
#include "schedule/legal.h"
#include "schedule/marks.h"
#include "support/number.h"
#include "target/cards.h"

#include <ft/loops.h>

enum { MAX_VECTOR_WIDTH = 256 };

static const char *why_not_in_lanes(Stmt *s) {
  return s->marks.parallel           ? "is parallel"
         : s->marks.vector_width     ? "is vectorized itself"
         : s->kind == FT_STMT_ASSERT ? "may end the call"
                                     : NULL;
}

static void check_statements(Step *step, Stmt *loop, const char *note) {
  EACH (ancestor, step_path(step, loop))
    if (ancestor != loop && ancestor->marks.vector_width)
      refuse(step, FT_UNSUPPORTED, loop, "`%s` lies inside `%s`, which is vectorized already",
             step_name(step, loop), step_name(step, ancestor));
  LaneObstacle obstacle = lane_obstacle(step->scratch, loop);
  EACH (s, stmts_flatten(step->scratch, loop->body))
    if (!obstacle.why)
      obstacle = (LaneObstacle){s, why_not_in_lanes(s)};
  if (obstacle.why)
    refuse(step, FT_UNSUPPORTED, obstacle.stmt, "`%s` cannot run in vector lanes: it %s%s%s",
           print_stmt_head(step->scratch, obstacle.stmt), obstacle.why, note ? "\nnote: " : "",
           note ? note : "");
}

// Lowering keeps such a cell in a vector until the loop ends.
static bool is_accumulator(Stmt *loop, const DependenceEnd *end) {
  return end->writes && end->stmt->kind == FT_STMT_REDUCE_TO && !exprs_use(end->index, loop->var);
}

static bool runs_forward(Step *step, Stmt *loop, const Dependence *d) {
  StmtList from = stmt_path(step->scratch, loop, d->source.stmt->tag->id);
  StmtList to = stmt_path(step->scratch, loop, d->sink.stmt->tag->id);
  int shared = 1;
  for (; shared < from.count && shared < to.count && from.at[shared] == to.at[shared]; shared++)
    if (stmt_is_loop(from.at[shared]))
      return false;
  if (shared == from.count)
    return !d->source.writes;
  if (shared == to.count)
    return false;
  StmtList siblings = stmt_siblings(from.at[shared - 1], from.at[shared]);
  return INDEX_OF(siblings, from.at[shared]) < INDEX_OF(siblings, to.at[shared]);
}

// The most lanes that keep one dependence.
static int64_t lanes_allowed_by(Step *step, Stmt *loop, const Distance *distance) {
  const Dependence *d = &distance->dependence;
  if (!d->var || is_accumulator(loop, &d->source) || is_accumulator(loop, &d->sink))
    return 1;
  if (runs_forward(step, loop, d))
    return MAX_VECTOR_WIDTH;
  int64_t nearest = loop->step > 0 ? distance->low[0] : distance->high[0];
  bool is_bounded = nearest != INT64_MIN && nearest != INT64_MAX;
  return is_bounded ? max64(nearest / loop->step, 1) : 1;
}

static bool same_access(const DependenceEnd *x, const DependenceEnd *y) {
  return x->stmt->tag->id == y->stmt->tag->id && x->writes == y->writes &&
         exprs_equal(x->index, y->index);
}

static Dependence with_witness(Step *step, DependenceQuery query, Dependence d) {
  query.only = d.var;
  query.sources = stmt_list(step->scratch, d.source.stmt);
  query.sinks = stmt_list(step->scratch, d.sink.stmt);
  EACH (found, dependences_list(step->scratch, &query, true))
    if (same_access(&found.source, &d.source) && same_access(&found.sink, &d.sink))
      return found;
  return d;
}

// Returns the most lanes that keep every dependence, and refuses if that is fewer than `needed`.
static int64_t lanes_allowed(Step *step, Stmt *loop, int needed, const char *note) {
  Arena *a = step->scratch;
  DependenceQuery query = carried_by(a, step->func, loop, step->fp);
  query.source_time = LIST_COPY(a, EXPRS(expr_symbol(a, loop->var)));
  query.ignore_reductions = true;
  int64_t allowed = MAX_VECTOR_WIDTH;
  Dependence tightest = {0};
  EACH (distance, dependence_distances(a, &query)) {
    int64_t lanes = lanes_allowed_by(step, loop, &distance);
    if (lanes < allowed) {
      allowed = lanes;
      tightest = distance.dependence;
    }
  }
  if (allowed < needed) {
    Dependence d = with_witness(step, query, tightest);
    const char *narrower = format(a, "a width of at most %d would be legal", (int)allowed);
    refuse_dependence(step, d,
                      note          ? note
                      : allowed > 1 ? narrower
                                    : advice_for(step, loop, &d, NULL));
  }
  require_testable(step, STMTS(loop));
  return allowed;
}

void check_vector_loop(Step *step, Stmt *loop, const char *note) {
  check_statements(step, loop, note);
  lanes_allowed(step, loop, loop->marks.vector_width, note);
}

static bool note_widest_load(void *widest, Expr *e) {
  if (e->kind == EXPR_LOAD && e->args.count && e->type != FT_POINTER)
    *(int64_t *)widest = max64(*(int64_t *)widest, (int64_t)ft_type_size(e->type));
  return e->kind != EXPR_LOAD;
}

// As many lanes as fill a register with the widest elements that the loop computes with.
static int natural_width(Step *step, Stmt *loop) {
  int64_t widest = 0;
  EACH (s, stmts_flatten(step->scratch, loop->body)) {
    if (!stmt_is_write(s))
      continue;
    if (s->var->rank || s->kind == FT_STMT_REDUCE_TO)
      widest = max64(widest, (int64_t)ft_type_size(s->var->type));
    if (s->var->rank || s->var->type != FT_I64)
      walk_expr(&(Walker){.expr = note_widest_load, .data = &widest}, s->value);
  }
  int bytes = step->target->card ? MAX_ACCESS_BYTES : step->target->vector_bytes;
  int width = (int)max64(bytes / (widest ? widest : 4), 2);
  int64_t trips = loop_max_trips(step->scratch, step_facts(step, loop), loop);
  while (width > 2 && width / 2 >= trips)
    width /= 2;
  return width;
}

static void vectorize(Step *step) {
  int width = (int)step->args[1].number;
  step->keeps_order = !step_privatize(step, step->args[0].stmt);
  Stmt *loop = step_current(step, step->args[0].stmt);
  check_statements(step, loop, NULL);
  int64_t allowed = lanes_allowed(step, loop, width ? width : 2, NULL);
  LoopMarks marks = loop->marks;
  marks.instruction = NULL;
  marks.vector_width = width ? width : natural_width(step, loop);
  while (marks.vector_width > allowed)
    marks.vector_width /= 2;
  step_mark(step, loop, marks);
}

Primitive vectorize_step = {
    .name = "vectorize",
    .help = "Runs `width` iterations of a loop at once in vector instructions, with masks for "
            "conditions and for the tail. By default the lanes fill a register.",
    .params = {{"loop", ARG_LOOP},
               {"width", ARG_INT, .optional = true, .least = 1, .most = MAX_VECTOR_WIDTH}},
    .run = vectorize,
};

void ft_vectorize_with(ft_schedule *s, const char *loop, const ft_vectorize_options *options) {
  APPLY(s, vectorize, {loop}, {.number = options ? options->width : 0});
}

void ft_vectorize(ft_schedule *s, const char *loop) {
  ft_vectorize_with(s, loop, NULL);
}
