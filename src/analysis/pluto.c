// Runs isl's scheduler with the body of each nest as one statement.
#include "analysis/nest.h"

#include "analysis/box.h"
#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/pairs.h"
#include "analysis/sets.h"
#include "support/number.h"
#include "support/watchdog.h"

#include <isl/id.h>
#include <isl/map.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>

KEPT(union_map)
KEPT(union_set)
KEPT(schedule)
KEPT(multi_aff)

// Larger coefficients would give loops that mostly idle.
enum { MAX_COEFFICIENT = 16, MAX_SHIFT = INT32_MAX };
// The scheduler's cutting planes can make numbers of thousands of digits, and isl's budget counts
// an operation on those as one. Searches that end take a small part of this time.
enum { MAX_MILLISECONDS = 3000 };

static const char *const statement_names[] = {"first", "second"};

typedef enum {
  ROLE_BINDING,    // they must keep their order
  ROLE_ATTRACTION, // they should be close
  ROLE_REDUCTION   // a loop that parts them is not parallel
} Role;

// Pairs of iterations of two nests, which may be the same one.
typedef struct {
  int source, sink;
  ColumnList iterators; // the source's and then the sink's
  Formula *formula;
  Role role;
} Relation;

typedef struct {
  Model *model;
  Remapping *remapping;
  unsigned fp;
  int source, sink; // the nests being asked about
  LIST(Relation) relations;
  ColumnList params;
  int depth; // of the deepest nest
} Problem;

static void add_iterators(Side *side, const MappedNest *nest, ColumnList *list) {
  Model *m = side->model;
  EACH (loop, nest->loops)
    PUSH(m->arena, *list, side_frame(side, survey_trip(m->survey, loop))->trip);
}

// The scheduler gives a shallow nest constant outer coordinates, which would share no loop. So such
// a nest is shown to it with idle inner loops.
static void add_dimensions(const Problem *p, Side *side, const MappedNest *nest, ColumnList *list) {
  add_iterators(side, nest, list);
  for (int k = nest->loops.count; k < p->depth; k++)
    PUSH(p->model->arena, *list, column_free(p->model, NULL, NULL));
}

static Frame *body_frame(Side *side, const MappedNest *nest) {
  return side_frame(side, survey_trip(side->model->survey, LAST(nest->loops)));
}

static void add_relation(Problem *p, Side *sink_side, Formula *f, Role role) {
  Model *m = p->model;
  Relation relation = {p->source, p->sink, .formula = f, .role = role};
  add_dimensions(p, m->side, &p->remapping->nests[p->source], &relation.iterators);
  add_dimensions(p, sink_side, &p->remapping->nests[p->sink], &relation.iterators);
  collect_kept(m, f, (Kept){0}, &p->params);
  PUSH(m->arena, p->relations, relation);
}

static bool note_dependence(void *data, const Pair *pair) {
  Problem *p = data;
  // Two nests that reduce into one cell may do so in either order, but best at the same time.
  Role if_commuting = p->source == p->sink ? ROLE_REDUCTION : ROLE_ATTRACTION;
  add_relation(p, pair->sink->frame->side, pair->formula,
               sites_commute(pair->source->site, pair->sink->site, p->fp) ? if_commuting
                                                                          : ROLE_BINDING);
  return true;
}

// Nests that do not depend on each other are drawn together at equal iterators.
static void add_attraction(Problem *p) {
  Model *m = p->model;
  const MappedNest *nests = p->remapping->nests;
  ColumnList first = {0}, second = {0};
  add_iterators(m->side, &nests[0], &first);
  add_iterators(m->side, &nests[1], &second);
  Formula *f = formula_and(m->arena, body_frame(m->side, &nests[0])->inner,
                           body_frame(m->side, &nests[1])->inner);
  for (int i = 0; i < first.count && i < second.count; i++)
    f = formula_and(m->arena, f,
                    formula_eq(m->arena, affine_column(m->arena, first.at[i]),
                               affine_column(m->arena, second.at[i])));
  add_relation(p, m->side, f, ROLE_ATTRACTION);
}

static void find_relations(Problem *p) {
  const Remapping *r = p->remapping;
  for (p->source = 0; p->source < r->count; p->source++) {
    const MappedNest *nest = &r->nests[p->source];
    collect_kept(p->model, body_frame(p->model->side, nest)->inner, (Kept){0}, &p->params);
    for (p->sink = p->source; p->sink < r->count; p->sink++) {
      DependenceQuery query = {r->func, .sources = LAST(nest->loops)->body,
                               .sinks = LAST(r->nests[p->sink].loops)->body, .fp = p->fp};
      EACH (loop, p->sink == p->source ? nest->loops : (StmtList){0}) {
        query.test = TIMES_DIFFER;
        PUSH(p->model->arena, query.source_time, expr_symbol(p->model->arena, loop->var));
      }
      int before = p->relations.count;
      if (query.sources.count && query.sinks.count)
        pairs_visit(p->model, &query, note_dependence, p);
      if (p->sink != p->source && p->relations.count == before)
        add_attraction(p);
    }
  }
}

// The caller owns the result. Sets in a union must agree on the names of their parameters.
static isl_set *named_set(const Problem *p, Formula *f, ColumnList dims) {
  Model *m = p->model;
  isl_set *set = isl_set_copy(formula_set(m, f, (Axes){p->params, dims}));
  for (int i = 0; i < p->params.count; i++)
    set = isl_set_set_dim_id(set, isl_dim_param, i, isl_id_alloc(m->isl, "p", p->params.at[i]));
  return set;
}

static isl_union_set *domain_of(const Problem *p) {
  Model *m = p->model;
  isl_union_set *all = keep_union_set(m, isl_union_set_empty_ctx(m->isl));
  for (int i = 0; i < p->remapping->count; i++) {
    const MappedNest *nest = &p->remapping->nests[i];
    ColumnList iterators = {0};
    add_dimensions(p, m->side, nest, &iterators);
    Formula *runs = body_frame(m->side, nest)->inner;
    EACH (idle, SLICE(iterators, nest->loops.count, iterators.count))
      runs = formula_and(m->arena, runs,
                         formula_le(m->arena, affine_constant(0), affine_column(m->arena, idle)));
    isl_set *set = named_set(p, runs, iterators);
    set = isl_set_set_tuple_name(isl_set_remove_divs(set), statement_names[i]);
    all = keep_union_set(m, isl_union_set_add_set(isl_union_set_copy(all), set));
  }
  return all;
}

// The relations with this role or an earlier one.
static isl_union_map *union_of(const Problem *p, Role last) {
  Model *m = p->model;
  isl_union_map *all = keep_union_map(m, isl_union_map_empty_ctx(m->isl));
  EACH (relation, p->relations) {
    if (relation.role > last)
      continue;
    isl_map *map = isl_map_from_range(named_set(p, relation.formula, relation.iterators));
    map = isl_map_move_dims(map, isl_dim_in, 0, isl_dim_out, 0, p->depth);
    map = isl_map_set_tuple_name(map, isl_dim_in, statement_names[relation.source]);
    map = isl_map_set_tuple_name(map, isl_dim_out, statement_names[relation.sink]);
    all = keep_union_map(m, isl_union_map_add_map(isl_union_map_copy(all), map));
  }
  return keep_union_map(m, isl_union_map_coalesce(isl_union_map_copy(all)));
}

static void stop_isl(void *isl) {
  isl_ctx_abort(isl);
}

static void resume_isl(void *isl) {
  isl_ctx_resume(isl);
}

static isl_schedule *compute_schedule(const Problem *p, isl_union_set *domain) {
  Model *m = p->model;
  SCRATCH(watched, arena_context(m->arena));
  arena_defer(watched, resume_isl, m->isl);
  watchdog_start(watched, MAX_MILLISECONDS, stop_isl, m->isl);
  isl_union_map *binding = union_of(p, ROLE_BINDING), *close = union_of(p, ROLE_ATTRACTION);
  isl_union_map *all = union_of(p, ROLE_REDUCTION);
  // Within constant bounds any distance counts as short, even that along a diagonal.
  const MappedNest *nests = p->remapping->nests;
  if (p->remapping->count > 1 && nests[0].loops.count != nests[1].loops.count) {
    close = isl_union_map_gist_domain(isl_union_map_copy(close), isl_union_set_copy(domain));
    close = keep_union_map(m, isl_union_map_gist_range(close, isl_union_set_copy(domain)));
  }
  isl_options_set_schedule_whole_component(m->isl, 1);
  isl_options_set_schedule_max_coefficient(m->isl, MAX_COEFFICIENT);
  isl_schedule_constraints *wanted = isl_schedule_constraints_on_domain(isl_union_set_copy(domain));
  wanted = isl_schedule_constraints_set_validity(wanted, isl_union_map_copy(binding));
  wanted = isl_schedule_constraints_set_coincidence(wanted, isl_union_map_copy(all));
  wanted = isl_schedule_constraints_set_proximity(wanted, isl_union_map_copy(close));
  return keep_schedule(m, isl_schedule_constraints_compute_schedule(wanted));
}

// The levels above the first node that tells the statements apart.
static int shared_levels(isl_schedule *schedule) {
  int levels = 0;
  isl_schedule_node *node = isl_schedule_node_first_child(isl_schedule_get_root(schedule));
  for (; isl_schedule_node_get_type(node) == isl_schedule_node_band;
       node = isl_schedule_node_first_child(node))
    levels += isl_schedule_node_band_n_member(node);
  isl_schedule_node_free(node);
  return levels;
}

static AffineList coordinates_of(const Problem *p, isl_union_map *times, int position) {
  Model *m = p->model;
  Axes axes = {p->params};
  const MappedNest *nest = &p->remapping->nests[position];
  add_dimensions(p, m->side, nest, &axes.dims);
  isl_set *all = named_set(p, formula_bool(true), axes.dims);
  all = isl_set_set_tuple_name(all, statement_names[position]);
  isl_space *space = isl_space_params(isl_set_get_space(all));
  isl_union_map *own =
      isl_union_map_intersect_domain(isl_union_map_copy(times), isl_union_set_from_set(all));
  isl_map *map = isl_map_align_params(isl_map_from_union_map(own), space);
  isl_multi_aff *time =
      keep_multi_aff(m, isl_pw_multi_aff_as_multi_aff(isl_pw_multi_aff_from_map(map)));
  AffineList coordinates = {0};
  for (int k = 0; k < isl_multi_aff_size(time); k++) {
    isl_aff *coordinate = isl_multi_aff_get_at(time, k);
    for (int idle = nest->loops.count; idle < p->depth; idle++)
      coordinate = isl_aff_set_coefficient_si(coordinate, isl_dim_in, idle, 0);
    PUSH(m->arena, coordinates, aff_affine(m, keep_aff(m, coordinate), axes));
  }
  return coordinates;
}

static bool varies(const Model *m, Affine x) {
  return x.terms.count && !column_is_invariant(m, affine_deepest(x));
}

// Shifting one nest past the other is always legal, and is no fusion.
static bool nests_overlap(const Problem *p, Affine first, Affine second) {
  Model *m = p->model;
  Arena *a = m->arena;
  Formula *both = formula_and(a, body_frame(m->side, &p->remapping->nests[0])->known,
                              body_frame(m->side, &p->remapping->nests[1])->inner);
  return varies(m, first) && varies(m, second) &&
         model_may_hold(m, formula_and(a, both, formula_lt(a, second, first)));
}

// What does not vary in a coordinate only shifts its loop. The scheduler shifts every coordinate
// to be positive, by as much as an assertion allows a size to be.
static Affine without_shift(const Model *m, Affine x) {
  Affine rest = affine_constant(0);
  EACH (term, x.terms)
    if (!column_is_invariant(m, term.column))
      rest = affine_combine(m->arena, rest, term.coefficient, affine_column(m->arena, term.column));
  return rest;
}

// In a shared loop only the distance between the nests matters. False if it could make the loop's
// bounds overflow.
static bool reduce_shifts(Affine *first, Affine *second) {
  int64_t distance;
  if (__builtin_sub_overflow(second->constant, first->constant, &distance) ||
      distance > MAX_SHIFT || distance < -MAX_SHIFT)
    return false;
  first->constant = max64(-distance, 0);
  second->constant = max64(distance, 0);
  return true;
}

// A coordinate that does not vary needs no loop, unless it is shared or there is no other.
static ExprList map_of(Model *m, AffineList coordinates, int shared) {
  ExprList map = {0};
  for (int k = 0; k < coordinates.count; k++)
    if (k < shared)
      PUSH(m->results, map, affine_expr(m, coordinates.at[k]));
    else if (varies(m, coordinates.at[k]))
      PUSH(m->results, map, affine_expr(m, without_shift(m, coordinates.at[k])));
  if (!map.count)
    PUSH(m->results, map, expr_int(m->results, 0));
  return map;
}

const char *remapping_search(Arena *a, Remapping *r, unsigned fp) {
  static const char too_hard[] = "the scheduler found no schedule within its budget";
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, r->func, r->region);
  Problem p = {m, r, fp};
  for (int i = 0; i < r->count; i++)
    p.depth = (int)max64(p.depth, r->nests[i].loops.count);
  find_relations(&p);
  if (!hoist_terms(m))
    return too_hard;
  sets_begin(m);
  isl_union_set *domain = domain_of(&p);
  if (isl_union_set_n_set(domain) != r->count && !sets_failed(m))
    return "a nest has no iterations";
  isl_schedule *schedule = compute_schedule(&p, domain);
  int levels = r->count > 1 ? shared_levels(schedule) : 0;
  isl_union_map *times = keep_union_map(m, isl_schedule_get_map(schedule));
  AffineList maps[2] = {0};
  for (int i = 0; i < r->count; i++)
    maps[i] = coordinates_of(&p, times, i);
  if (sets_failed(m))
    return too_hard;
  r->shared = 0;
  while (r->shared < levels && nests_overlap(&p, maps[0].at[r->shared], maps[1].at[r->shared]) &&
         reduce_shifts(&maps[0].at[r->shared], &maps[1].at[r->shared]))
    r->shared++;
  if (r->count > 1 && !r->shared)
    return "the dependences between the nests leave no level at which they can be fused";
  for (int i = 0; i < r->count; i++)
    r->nests[i].map = map_of(m, maps[i], r->shared);
  return NULL;
}
