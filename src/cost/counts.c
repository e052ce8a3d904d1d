// How often each statement runs. The tree is run without its data, and a loop whose trips differ is
// run at a few evenly spaced ones, which stand for the others.
#include "ast/walk.h"
#include "cost/summary.h"

#include <math.h>

// About how many times the innermost body is visited, and the most trips that one loop samples.
enum { MAX_VISITS = 600, MAX_SAMPLES = 32 };
// The first loops to vary get enough to show how uneven their trips are.
enum { OUTER_SAMPLES = 6, OUTER_VISITS = 100 };

typedef struct {
  const Scenario *sc;
  SummaryTree *tree;
  TripValues trip;
  double work; // statements executed so far
} TripCounter;

typedef struct {
  Summary *loop;
  double times;  // that this visit stands for
  double visits; // that the loops inside may spend on samples
} ListVisit;

static void note_variation(Summary *around, Expr *e) {
  for (Summary *loop = around; e && loop; loop = loop->outer)
    loop->varies |= loop->stmt->kind == FT_STMT_FOR && expr_uses(e, loop->stmt->var);
}

static void find_variation(const TripCounter *c, StmtList list, Summary *around) {
  Arena *a = c->sc->arena;
  EACH (s, list) {
    if (s->kind == FT_STMT_IF && !expr_reads_memory(s->cond))
      note_variation(around, s->cond);
    if (s->kind == FT_STMT_FOR && !expr_reads_memory(s->begin))
      note_variation(around, linear_expr(a, linear_of(a, expr_sub(a, s->end, s->begin))));
    Summary *loop = stmt_is_loop(s) ? map_get(&c->tree->by_stmt, s) : around;
    find_variation(c, s->body, loop);
    find_variation(c, s->orelse, loop);
    if (loop != around) {
      loop->height += loop->varies;
      around->height = loop->height > around->height ? loop->height : around->height;
    }
  }
}

static void note_rough(Summary *loop) {
  for (; loop && !loop->is_rough; loop = loop->outer)
    loop->is_rough = true;
}

// The first trip that a sample stands for. The first and the last trip stand for themselves.
static double stratum(double trips, int samples, int sample) {
  if (sample == 0 || sample == samples)
    return sample ? trips : 0;
  return samples < 3 ? 1 : 1 + floor((trips - 2) * (sample - 1) / (samples - 2));
}

static Stmt *count_list(TripCounter *c, StmtList list, ListVisit visit);

static void count_loop(TripCounter *c, Stmt *s, ListVisit visit) {
  Summary *loop = map_get(&c->tree->by_stmt, s);
  double begin = trip_value(&c->trip, s->begin);
  double trips = ceil((trip_value(&c->trip, s->end) - begin) / (double)s->step);
  if (isnan(trips)) {
    note_rough(loop);
    trips = loop->entries > 0 ? loop->trips / loop->entries : estimate_trips(c->sc, loop->path);
  }
  trips = fmax(trips, 0);
  double wanted = fmin(fmax(pow(visit.visits, 1 / fmax(loop->height, 1)),
                            visit.visits >= OUTER_VISITS ? OUTER_SAMPLES : 3),
                       MAX_SAMPLES);
  int samples = (int)fmin(trips, loop->varies && visit.visits >= 1 ? wanted : 1);
  double start = c->work, longest = 0, moment = 0;
  for (int sample = 0; sample < samples; sample++) {
    double first = stratum(trips, samples, sample), end = stratum(trips, samples, sample + 1);
    // Of two middle trips, samples take the earlier and the later in turn.
    double middle = floor((first + end - sample % 2) / 2), before = c->work;
    ListVisit inner = {loop, visit.times * (end - first), visit.visits / samples};
    trip_enter(&c->trip, s->var, begin + middle * (double)s->step);
    count_list(c, s->body, inner);
    count_list(c, s->orelse, inner);
    c->trip.count--;
    moment += (c->work - before) * ((first + end) / trips - 1);
    longest = fmax(longest, (c->work - before) / (end - first));
  }
  loop->entries += visit.times;
  loop->empty_entries += trips ? 0 : visit.times;
  loop->trips += visit.times * trips;
  double work = c->work - start;
  PUSH(c->sc->arena, loop->runs,
       (RunSample){visit.times, trips, work, work > 0 ? longest * trips / work : 1,
                   samples > 1 && moment > 0});
}

static bool tests_for_finite(Expr *cond) {
  Expr *limit = expr_is_op(cond, FT_OP_LT) ? cond->args.at[1] : NULL;
  return limit && limit->kind == EXPR_CONST && type_is_float(limit->type) &&
         limit->value.f == INFINITY;
}

// A branch on data counts as taken, and each side of an `if`-`else` as half. Data is finite.
static Stmt *count_branch(TripCounter *c, Stmt *s, ListVisit visit) {
  double truth = tests_for_finite(s->cond) ? 1 : trip_value(&c->trip, s->cond);
  EACH (flag, c->sc->flags)
    truth = expr_uses(s->cond, flag) ? NAN : truth;
  if (!isnan(truth))
    return count_list(c, truth != 0 ? s->body : s->orelse, visit);
  note_rough(visit.loop);
  visit.times *= s->orelse.count ? 0.5 : 1;
  count_list(c, s->body, visit);
  count_list(c, s->orelse, visit);
  return NULL;
}

static void add_executions(TripCounter *c, Stmt *s, ListVisit visit) {
  double *count = map_get(&c->tree->executions, s);
  if (!count)
    map_put(c->sc->arena, &c->tree->executions, s, count = NEW(c->sc->arena, double));
  *count += visit.times;
  if (stmt_is_write(s) || s->kind == FT_STMT_EVAL ||
      (s->kind == FT_STMT_IF && expr_reads_memory(s->cond))) {
    c->work += visit.times;
    visit.loop->work_trips = fmax(visit.loop->work_trips, *count);
  }
}

// Returns the jump that surely leaves the list, or null.
static Stmt *count_list(TripCounter *c, StmtList list, ListVisit visit) {
  EACH (s, list) {
    add_executions(c, s, visit);
    Stmt *jump = stmt_is_jump(s) ? s : NULL;
    if (stmt_is_loop(s))
      count_loop(c, s, visit);
    else if (s->kind == FT_STMT_IF)
      jump = count_branch(c, s, visit);
    else if (s->body.count)
      jump = count_list(c, s->body, visit);
    if (jump && !(s->kind == FT_STMT_BLOCK && s->exits && jump->exits == s->exits))
      return jump;
  }
  return NULL;
}

void count_executions(const Scenario *sc, SummaryTree *tree, StmtList body) {
  TripCounter c = {sc, tree};
  trip_start(&c.trip, sc);
  find_variation(&c, body, tree->root);
  tree->root->entries = tree->root->trips = 1;
  count_list(&c, body, (ListVisit){tree->root, 1, MAX_VISITS});
}
