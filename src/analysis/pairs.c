// Goes through the pairs of sites that might depend on each other. There may be tens of thousands,
// so sites that the solver could not tell apart are taken together, and a pair reaches it only if
// neither its subscripts nor the loops that it has in common rule it out.
#include "analysis/pairs.h"

#include "support/number.h"

// What an end looks like from a loop around it: its time and subscripts, as far as they do not use
// the loops inside `link`. That is the loop itself, or what the first subscript needs beyond it.
typedef struct {
  Link *loop, *link;
  Affine *values;
  bool *is_known;
  bool has_time;
  Map verdicts[2]; // by the sink's profile, for a source that stands after or before it
} Profile;

// Sites on one side that are alike in their link, their subscripts, their time and their kind.
typedef struct {
  LIST(Instance *) members; // by position
  Affine *time;
  Formula *runs;    // and stays within the extents
  Profile *profile; // the one last used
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

// With more pairs than this, one answer serves all that lie the same distance apart.
enum { MANY_PAIRS = 100 };

// Whether two ends can depend on each other, whatever their extents and promises say.
typedef struct {
  const End *source, *sink;
  bool in_order, is_refuted;
} Precedent;

// What a whole list of pairs has in common.
typedef struct {
  Scan *scan;
  Link *shared;
  LIST(Profile *) profiles;
  bool has_many_pairs;
  Map precedents; // by a hash of the distance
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

static bool is_alike(const End *end, Instance *y, const Affine *time, int times) {
  Instance *x = end->members.at[0];
  Site *left = x->site, *right = y->site;
  if (x->frame != y->frame || !x->index != !y->index || left->reads != right->reads ||
      left->writes != right->writes || left->stmt->promises.count || right->stmt->promises.count ||
      (left->reads && left->writes &&
       (left->stmt->op != right->stmt->op || left->stmt->value->type != right->stmt->value->type)))
    return false;
  for (int d = 0; x->index && d < left->index.count; d++)
    if (!affine_equal(x->index[d], y->index[d]))
      return false;
  for (int i = 0; i < times; i++)
    if (!affine_equal(end->time[i], time[i]))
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
    Instance *x = side_instance(side, site);
    Affine *values = NEW_ARRAY(a, Affine, time.count);
    for (int i = 0; i < time.count; i++)
      values[i] = frame_value(x->frame, site->position, time.at[i]);
    int k = 0;
    while (k < ends.count && !is_alike(&ends.at[k], x, values, time.count))
      k++;
    if (k == ends.count)
      PUSH(a, ends, (End){.time = values});
    PUSH(a, ends.at[k].members, x);
  }
  return ends;
}

static Formula *end_runs(const Group *g, End *end, bool is_sink) {
  Instance *x = end->members.at[0];
  if (!end->runs)
    end->runs = formula_and(g->scan->model->arena, is_sink ? x->frame->inner : x->frame->known,
                            instance_is_in_bounds(x));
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

static bool profiles_equal(const Profile *x, const Profile *y, int count) {
  if (x->loop != y->loop || x->link != y->link)
    return false;
  for (int i = 0; i < count; i++)
    if (x->is_known[i] != y->is_known[i] || !affine_equal(x->values[i], y->values[i]))
      return false;
  return true;
}

static int profile_length(const Group *g, Instance *x) {
  return g->scan->query->source_time.count + (x->site->var ? x->site->var->rank : 0);
}

static Profile *profile_of(Group *g, End *end, Link *loop) {
  if (end->profile && end->profile->loop == loop)
    return end->profile;
  Arena *a = g->scan->model->arena;
  Instance *x = end->members.at[0];
  int times = g->scan->query->source_time.count, count = profile_length(g, x);
  Column *leading = x->index && count > times ? affine_deepest(x->index[0]) : NULL;
  bool goes_deeper =
      leading && leading->depth > loop->depth && leading->depth < x->site->link->depth;
  Link *link = goes_deeper ? link_at_depth(x->site->link, leading->depth) : loop;
  Profile *profile =
      MAKE(a, Profile, loop, link, NEW_ARRAY(a, Affine, count), NEW_ARRAY(a, bool, count), true);
  for (int i = 0; i < (x->index ? count : times); i++) {
    Affine value = i < times ? end->time[i] : x->index[i - times];
    Column *deepest = affine_deepest(value);
    profile->is_known[i] = !deepest || deepest->depth <= link->depth;
    profile->has_time &= profile->is_known[i] || i >= times;
    if (profile->is_known[i])
      profile->values[i] = value;
  }
  EACH (other, g->profiles)
    if (profiles_equal(other, profile, count))
      return end->profile = other;
  PUSH(a, g->profiles, profile);
  return end->profile = profile;
}

// Tries the two profiles alone, as seen from the innermost common loop. One answer then serves
// all the pairs from a long row of inner loops over `y[i][...]`.
static bool is_refuted_outside(Group *g, End *source, End *sink, Instance *x, Instance *y) {
  enum { POSSIBLE = 1, REFUTED };
  Model *m = g->scan->model;
  Arena *a = m->arena;
  bool in_order = x->site->position < y->site->position;
  Link *loop = link_common(x->site->link, y->site->link);
  while (loop->kind != LINK_TRIP && loop->depth > g->shared->depth)
    loop = loop->outer;
  if (loop->depth <= g->shared->depth)
    return !in_order;
  if (loop == x->site->link && loop == y->site->link)
    return false;
  Profile *left = profile_of(g, source, loop), *right = profile_of(g, sink, loop);
  Map *verdicts = &left->verdicts[in_order];
  if (!map_get_int(verdicts, right)) {
    Formula *f = formula_and(a, side_frame(x->frame->side, left->link)->known,
                             side_frame(y->frame->side, right->link)->inner);
    for (int i = g->scan->query->source_time.count; i < profile_length(g, x); i++)
      if (left->is_known[i] && right->is_known[i])
        f = formula_and(a, f, formula_eq(a, left->values[i], right->values[i]));
    f = formula_and(a, f, instance_precedes(x, y));
    if (left->has_time && right->has_time)
      f = formula_and(a, f, time_test(g, source, sink));
    map_put_int(a, verdicts, right, model_may_hold(m, f) ? POSSIBLE : REFUTED);
  }
  return map_get_int(verdicts, right) == REFUTED;
}

// The source's subscript less the sink's.
static Affine distance_in(Arena *a, const End *source, const End *sink, int dim) {
  return affine_sub(a, source->members.at[0]->index[dim], sink->members.at[0]->index[dim]);
}

static bool runs_alike(const Group *g, const End *x, const End *y) {
  for (int i = 0; i < g->scan->query->source_time.count; i++)
    if (!affine_equal(x->time[i], y->time[i]))
      return false;
  return x->members.at[0]->frame == y->members.at[0]->frame;
}

static bool applies_to(Arena *a, const Group *g, const Precedent *old, Precedent new) {
  for (int d = 0; d < new.source->members.at[0]->site->index.count; d++) {
    Affine distance = distance_in(a, new.source, new.sink, d);
    if (distance.overflowed || !affine_equal(distance_in(a, old->source, old->sink, d), distance))
      return false;
  }
  return old->in_order == new.in_order &&runs_alike(g, old->source, new.source) &&
         runs_alike(g, old->sink, new.sink);
}

// Stores to `y[k*n + i]` for a hundred values of k make ten thousand pairs, but few distances.
static bool is_refuted_by_distance(Group *g, End *source, End *sink, Instance *x, Instance *y) {
  Model *m = g->scan->model;
  SCRATCH(a, arena_context(m->arena));
  Precedent pair = {source, sink, x->site->position < y->site->position};
  uint64_t hash = hash_mix(hash_mix(x->site->link->begin, y->site->link->begin), pair.in_order);
  for (int d = 0; d < x->site->index.count; d++)
    hash = hash_mix(hash, affine_hash(distance_in(a, source, sink, d)));
  const void *key = (const void *)(uintptr_t)(hash | 1);
  const Precedent *old = map_get(&g->precedents, key);
  if (old)
    return old->is_refuted && applies_to(a, g, old, pair);
  Formula *f = formula_and(a, x->frame->known, y->frame->inner);
  f = formula_and(a, f, instances_share_cell(x, y));
  f = formula_and(a, f, instance_precedes(x, y));
  pair.is_refuted = !model_may_hold(m, formula_and(a, f, time_test(g, source, sink)));
  map_put(m->arena, &g->precedents, key, arena_copy(m->arena, &pair, 1, sizeof pair));
  return pair.is_refuted;
}

// Null if it cannot hold.
static Formula *pair_formula(Group *g, End *source, End *sink, Instance *x, Instance *y) {
  Arena *a = g->scan->model->arena;
  if (is_refuted_outside(g, source, sink, x, y) ||
      (g->has_many_pairs && x->index && y->index && x->frame->link == y->frame->link &&
       is_refuted_by_distance(g, source, sink, x, y)))
    return NULL;
  Formula *f = formula_and(a, end_runs(g, source, false), end_runs(g, sink, true));
  f = formula_and(a, f, instances_share_cell(x, y));
  f = formula_and(a, f, promises_allow(a, x, y));
  f = formula_and(a, f, instance_precedes(x, y));
  f = formula_and(a, f, time_test(g, source, sink));
  return model_may_hold(g->scan->model, f) ? f : NULL;
}

// Among members only the order matters, and a source that stands first has more ways to run first.
static bool visit_ends(Group *g, End *source, End *sink) {
  Instance *first = source->members.at[0], *last = LAST(sink->members);
  for (int d = 0; first->index && last->index && d < first->site->index.count; d++)
    if (never_equal(first->index[d], last->index[d]))
      return true;
  Formula *forward = pair_formula(g, source, sink, first, last), *backward = forward;
  if (!forward)
    return true;
  Instance *latest = LAST(source->members), *earliest = sink->members.at[0];
  if (first->site->position < last->site->position &&
      latest->site->position >= earliest->site->position)
    backward = pair_formula(g, source, sink, latest, earliest);
  Scan *s = g->scan;
  EACH (x, source->members) {
    EACH (y, sink->members) {
      Formula *f = x->site->position < y->site->position ? forward : backward;
      if (f && !s->visit(s->data, &(Pair){s->model, x, y, source->time, sink->time, f}))
        return false;
    }
  }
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
  g.has_many_pairs = (int64_t)sources.count * sinks.count > MANY_PAIRS;
  for (int i = 0; i < sources.count; i++)
    for (int j = 0; j < sinks.count; j++)
      if (may_conflict(s->query, sources.at[i].members.at[0]->site,
                       sinks.at[j].members.at[0]->site) &&
          !visit_ends(&g, &sources.at[i], &sinks.at[j]))
        return false;
  return true;
}

// A function of which nothing is known may reach any memory that is not the kernel's own.
static bool visit_exposed(Scan *s, Link *kernel, SiteList calls) {
  Survey *survey = s->model->survey;
  SiteList unknown = {0}, exposed = {0};
  EACH (call, calls)
    if (!call->stmt->value->callee->is_confined)
      PUSH(survey->arena, unknown, call);
  for (int i = 0; unknown.count && i < survey->usages.count; i++) {
    const Buffer *buffer = func_buffer(survey->func, survey->usages.at[i]->var);
    if (buffer && !buffer->is_restrict && !buffer->data)
      EACH (site, survey->usages.at[i]->sites)
        if (!CONTAINS(exposed, survey_statement(survey, site->stmt)))
          PUSH(survey->arena, exposed, survey_statement(survey, site->stmt));
  }
  return visit_group(s, kernel, unknown, exposed) && visit_group(s, kernel, exposed, unknown);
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
         visit_group(s, kernel, assertions, calls) && visit_exposed(s, kernel, calls);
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
