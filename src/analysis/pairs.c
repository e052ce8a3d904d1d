// Goes through the pairs of sites that might depend on each other. There may be tens of thousands,
// so a pair reaches the solver only if neither its subscripts nor an earlier pair rule it out.
#include "analysis/pairs.h"

#include "support/number.h"

// A site as the source or as the sink, on one side.
typedef struct {
  Instance *instance;
  Affine *time;
  Formula *runs; // and stays within the extents
  int twin;      // the first end of its list that the solver cannot tell from it
} End;
typedef LIST(End) EndList;

typedef struct {
  Model *model;
  const DependenceQuery *query;
  PairVisitor *visit;
  void *data;
  Link *shared; // both ends lie in one execution of it
  SiteList sources, sinks;
  Map sides; // by the link at which they fork
} Scan;

// What a whole list of pairs has in common.
typedef struct {
  Scan *scan;
  Link *shared;
  Map refuted;  // pairs of twins
  Map verdicts; // the verdicts of is_refuted_outside
} Group;

bool sites_commute(Site *x, Site *y, unsigned fp) {
  return x->var && x->writes && y->writes && !x->any_cell && !y->any_cell &&
         x->stmt->kind == FT_STMT_REDUCE_TO && y->stmt->kind == FT_STMT_REDUCE_TO &&
         x->stmt->op == y->stmt->op && reduction_commutes(x->stmt, fp) &&
         reduction_commutes(y->stmt, fp);
}

static ExprList sink_time(const DependenceQuery *q) {
  return q->sink_time.count ? q->sink_time : q->source_time;
}

static bool lies_in(Site *site, SiteList statements) {
  EACH (statement, statements)
    if (statement->position <= site->position && site->position < statement->end)
      return true;
  return !statements.count;
}

static bool are_twins(const End *x, const End *y, int times) {
  Instance *left = x->instance, *right = y->instance;
  if (left->frame != right->frame || !left->index != !right->index ||
      left->site->stmt->promises.count || right->site->stmt->promises.count)
    return false;
  for (int d = 0; left->index && d < left->site->index.count; d++)
    if (!affine_equal(left->index[d], right->index[d]))
      return false;
  for (int i = 0; i < times; i++)
    if (!affine_equal(x->time[i], y->time[i]))
      return false;
  return true;
}

static EndList ends_of(const Group *g, SiteList sites, Side *side, SiteList statements,
                       ExprList time) {
  Arena *a = g->scan->model->arena;
  EndList ends = {0};
  EACH (site, sites) {
    if (!link_holds(g->shared, site->position) || !lies_in(site, statements))
      continue;
    End end = {side_instance(side, site), NEW_ARRAY(a, Affine, time.count)};
    Frame *frame = end.instance->frame;
    for (int i = 0; i < time.count; i++)
      end.time[i] = frame_value(frame, site->position, time.at[i]);
    while (end.twin < ends.count && !are_twins(&ends.at[end.twin], &end, time.count))
      end.twin++;
    PUSH(a, ends, end);
  }
  return ends;
}

static Formula *end_runs(const Group *g, End *end, bool is_sink) {
  Arena *a = g->scan->model->arena;
  if (!end->runs) {
    Frame *frame = end->instance->frame;
    end->runs =
        formula_and(a, is_sink ? frame->inner : frame->known, instance_is_in_bounds(end->instance));
  }
  return end->runs;
}

static Formula *time_test(const Group *g, const End *source, const End *sink) {
  Arena *a = g->scan->model->arena;
  const DependenceQuery *q = g->scan->query;
  int count = q->source_time.count;
  if (q->test == TIMES_ANY)
    return formula_bool(true);
  Formula *reversed = formula_lex_less(a, sink->time, source->time, count, false);
  if (q->test == TIMES_REVERSED)
    return reversed;
  return formula_or(a, formula_lex_less(a, source->time, sink->time, count, false), reversed);
}

// What is left by the promises that both statements make about the variable.
static Formula *promises_allow(Arena *a, Instance *x, Instance *y) {
  Formula *all = formula_bool(true);
  EACH (left, x->site->stmt->promises) {
    EACH (right, y->site->stmt->promises) {
      if (left.key != right.key || left.var != x->site->var || right.var != left.var ||
          left.iteration.count != right.iteration.count)
        continue;
      Formula *allowed = formula_bool(false);
      for (int i = left.iteration.count - 1; i >= 0; i--) {
        Affine mine = frame_value(x->frame, x->site->position, left.iteration.at[i]);
        Affine theirs = frame_value(y->frame, y->site->position, right.iteration.at[i]);
        bool is_last = i == left.iteration.count - 1;
        allowed = formula_or(a, allowed,
                             is_last ? formula_eq(a, mine, theirs) : formula_ne(a, mine, theirs));
      }
      all = formula_and(a, all, allowed);
    }
  }
  return all;
}

// The test of greatest common divisors, which needs no memory.
static bool never_equal(Affine x, Affine y) {
  int64_t divisor = gcd64(affine_gcd(x), affine_gcd(y)), gap = x.constant - y.constant;
  return divisor ? gap % divisor != 0 : gap != 0;
}

static bool is_within(Affine x, int depth) {
  Column *deepest = affine_deepest(x);
  return !deepest || deepest->depth <= depth;
}

// Tries the loops that the two have in common, and the subscripts that use no others. One answer
// then serves all the pairs from a long row of inner loops over `y[i][...]`.
static bool is_refuted_outside(Group *g, const End *source, const End *sink) {
  Model *m = g->scan->model;
  Instance *x = source->instance, *y = sink->instance;
  Link *common = link_common(x->site->link, y->site->link);
  while (common->kind != LINK_TRIP && common->depth > g->shared->depth)
    common = common->outer;
  int times = g->scan->query->source_time.count,
      rank = x->index && y->index ? x->site->index.count : 0;
  if (g->scan->query->test == TIMES_ANY || common->depth <= g->shared->depth)
    return false;
  Affine *key = NEW_ARRAY(m->arena, Affine, 2 * (times + rank));
  uint64_t hash = common->begin;
  for (int i = 0; i < times + rank; i++) {
    Affine left = i < times ? source->time[i] : x->index[i - times];
    Affine right = i < times ? sink->time[i] : y->index[i - times];
    if (is_within(left, common->depth) && is_within(right, common->depth)) {
      key[2 * i] = left;
      key[2 * i + 1] = right;
      hash = hash_mix(hash_mix(hash, affine_hash(left)), affine_hash(right));
    } else if (i < times) {
      return false;
    }
  }
  typedef struct {
    Link *common;
    Affine *key;
    bool is_refuted;
  } Verdict;
  const void *slot = (const void *)(uintptr_t)(hash | 1);
  Verdict *verdict = map_get(&g->verdicts, slot);
  bool is_known = verdict && verdict->common == common;
  for (int i = 0; is_known && i < 2 * (times + rank); i++)
    is_known = affine_equal(verdict->key[i], key[i]);
  if (is_known)
    return verdict->is_refuted;
  Formula *f = formula_and(m->arena, side_frame(x->frame->side, common)->known,
                           side_frame(y->frame->side, common)->inner);
  for (int i = times; i < times + rank; i++)
    f = formula_and(m->arena, f, formula_eq(m->arena, key[2 * i], key[2 * i + 1]));
  f = formula_and(m->arena, f, time_test(g, source, sink));
  verdict = MAKE(m->arena, Verdict, common, key, !model_may_hold(m, f));
  map_put(m->arena, &g->verdicts, slot, verdict);
  return verdict->is_refuted;
}

static bool visit_pair(Group *g, End *source, End *sink) {
  Scan *s = g->scan;
  Arena *a = s->model->arena;
  Instance *x = source->instance, *y = sink->instance;
  for (int d = 0; x->index && y->index && d < x->site->index.count; d++)
    if (never_equal(x->index[d], y->index[d]))
      return true;
  bool in_order = x->site->position < y->site->position;
  const void *key =
      (const void *)(((uintptr_t)source->twin << 32 | (uintptr_t)sink->twin << 2) + 2 + in_order);
  if (map_get(&g->refuted, key) || is_refuted_outside(g, source, sink))
    return true;
  Formula *f = formula_and(a, end_runs(g, source, false), end_runs(g, sink, true));
  f = formula_and(a, f, instances_share_cell(x, y));
  f = formula_and(a, f, promises_allow(a, x, y));
  f = formula_and(a, f, instance_precedes(x, y));
  f = formula_and(a, f, time_test(g, source, sink));
  if (model_may_hold(s->model, f))
    return s->visit(s->data, &(Pair){s->model, x, y, source->time, sink->time, f});
  map_put(a, &g->refuted, key, x);
  return true;
}

static bool may_conflict(const DependenceQuery *q, Site *x, Site *y) {
  if (!x->var)
    return true;
  return (x->writes || y->writes) && !(q->ignore_reductions && sites_commute(x, y, q->fp));
}

// The pairs of one of `earlier` and one of `later`, within one execution of `scope`.
static bool visit_group(Scan *s, Link *scope, SiteList earlier, SiteList later) {
  Model *m = s->model;
  Group g = {s, scope->depth > s->shared->depth ? scope : s->shared};
  Side *side = map_get(&s->sides, g.shared);
  if (!side)
    map_put(m->arena, &s->sides, g.shared, side = side_fork(m->side, g.shared));
  EndList sources = ends_of(&g, earlier, m->side, s->sources, s->query->source_time);
  if (!sources.count)
    return true;
  EndList sinks = ends_of(&g, later, side, s->sinks, sink_time(s->query));
  for (int i = 0; i < sources.count; i++)
    for (int j = 0; j < sinks.count; j++)
      if (may_conflict(s->query, sources.at[i].instance->site, sinks.at[j].instance->site) &&
          !visit_pair(&g, &sources.at[i], &sinks.at[j]))
        return false;
  return true;
}

// A jump keeps its place among all that it governs, and an assertion stays ahead of what follows it
// in its list. Impure calls keep their order among themselves, and with assertions.
static bool visit_effects(Scan *s) {
  Survey *survey = s->model->survey;
  Link *kernel = link_at_depth(survey->region, 0);
  SiteList calls = {0}, assertions = {0};
  EACH (effect, survey->effects) {
    if (!effect->governs) {
      PUSH(survey->arena, calls, effect);
      continue;
    }
    bool is_jump = stmt_is_jump(effect->stmt);
    SiteList alone = {&effect, 1}, governed = {0};
    EACH (statement, survey->statements)
      if (statement->stmt != effect->stmt && (is_jump || statement->position > effect->position))
        PUSH(survey->arena, governed, statement);
    if (!visit_group(s, effect->governs, alone, governed) ||
        (is_jump && !visit_group(s, effect->governs, governed, alone)))
      return false;
    if (!is_jump)
      PUSH(survey->arena, assertions, effect);
  }
  return visit_group(s, kernel, calls, calls) && visit_group(s, kernel, calls, assertions) &&
         visit_group(s, kernel, assertions, calls);
}

static SiteList statement_sites(const Survey *survey, StmtList list) {
  SiteList sites = {0};
  EACH (stmt, list)
    PUSH(survey->arena, sites, survey_statement(survey, stmt));
  return sites;
}

void pairs_visit(Model *m, const DependenceQuery *query, PairVisitor *visit, void *data) {
  Survey *survey = m->survey;
  bool in_trip = query->one_trip && query->within && stmt_is_loop(query->within);
  Scan s = {m,
            query,
            visit,
            data,
            in_trip ? survey_trip(survey, query->within) : survey->region,
            statement_sites(survey, query->sources),
            statement_sites(survey, query->sinks)};
  EACH (usage, survey->usages) {
    if ((query->only && usage->var != query->only) || CONTAINS(query->ignored, usage->var) ||
        !survey_writes(survey, s.shared, usage->var))
      continue;
    if (!visit_group(&s, usage->scope, usage->sites, usage->sites))
      return;
  }
  if (!query->only)
    visit_effects(&s);
}
