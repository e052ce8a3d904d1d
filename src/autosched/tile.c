// Plans the innermost loops one after another, the busiest first. A plan that moves loops past
// other statements gives those loops of their own, which then get plans in their turn.
#include "ast/walk.h"
#include "autosched/estimate.h"
#include "autosched/plan.h"
#include "autosched/wavefront.h"

#include <math.h>

// Bounds on the work of the search itself.
enum { MAX_ATTEMPTS = 3, MAX_SITES = 200, ALTERNATIVES = 6 };
enum { HEAVY_CYCLES = 12, LONGEST_BUFFER = 1 << 14 };

typedef struct {
  Auto *au;
  IntList finished; // loops that have had their turn, and that no later plan may move
  int sites;
} Tiling;

// The loops that a plan may touch are those inside every finished or marked one. A tile across a
// guard would have to test each of its rows, and note which cells it has written.
static int first_open_loop(const Tiling *t, const Site *site) {
  int first = site->count;
  while (first > 0) {
    Stmt *loop = site->loops[first - 1].stmt;
    if (loop->tag->hidden || CONTAINS(t->finished, loop->tag->id) ||
        stmts_have_marks(STMTS(loop)) || has_loop(site->guards, first - 1))
      break;
    first--;
  }
  return first;
}

static double cycles_as_is(const Auto *au, const Site *site) {
  Plan plan = plan_as_is(site);
  return plan_cost(au, site, &plan);
}

// All that is inside loop l runs on its lanes, in the order as written.
static double cycles_on_lanes(const Auto *au, const Site *site, int l, int lanes, int vectors) {
  Plan plan = plan_as_is(site);
  plan.vector = l;
  plan.lanes = lanes;
  plan.vectors = vectors;
  plan.levels[l].step = lanes * vectors;
  plan.levels[l].span = fmax(plan.levels[l].span, plan.levels[l].step);
  double penalty = 1;
  for (int inner = l + 1; inner < site->count; inner++)
    penalty *= has_loop(site->loops[inner].bounds, l) ? 8 : 1;
  return penalty * plan_cost(au, site, &plan);
}

typedef struct {
  double apart;       // with the best plan for each innermost loop
  double together[3]; // on 1, 2 and 4 vectors of the outer loop
  int lanes;
} Comparison;

static Comparison compare(const Tiling *t, Stmt *outer, int depth) {
  Auto *au = t->au;
  LIST(Site *) sites = {0};
  Comparison c = {.lanes = target_lanes(au->target, FT_I8)};
  EACH (s, stmts_flatten(au->arena, STMTS(outer))) {
    Site *site = s->kind == FT_STMT_FOR ? site_of(au, s) : NULL;
    if (site && !site->hidden_loops) {
      PUSH(au->arena, sites, site);
      c.lanes = (int)fmin(c.lanes, target_lanes(au->target, site->type));
    }
  }
  EACH (site, sites) {
    site_classify(au, site);
    PlanList plans =
        site->is_innermost ? plan_search(au, site, first_open_loop(t, site)) : (PlanList){0};
    c.apart += plans.count ? plans.at[0].cycles : cycles_as_is(au, site);
    for (int i = 0; i < COUNT_OF(c.together); i++)
      c.together[i] += cycles_on_lanes(au, site, depth, c.lanes, 1 << i);
  }
  return c;
}

// A loop whose body is many short loops, or work between loops, is best vectorized as it stands.
static void try_outer_lanes(Tiling *t, int id) {
  Auto *au = t->au;
  Stmt *loop = auto_find(au, id);
  if (auto_is_settled(au, id) || stmts_have_marks(STMTS(loop)) || loop->body.count < 2 ||
      !stmts_contain_kind(loop->body, FT_STMT_FOR))
    return;
  int depth = -1;
  EACH (s, auto_path(au, id))
    depth += s->kind == FT_STMT_FOR;
  bool is_dense = false;
  EACH (s, stmts_flatten(au->arena, loop->body))
    is_dense |= stmt_is_write(s) && s->index.count && expr_uses(LAST(s->index), loop->var);
  if (!is_dense || depth >= MAX_SITE_LOOPS || loop_kind(au, loop, (StmtList){0}) == LOOP_SERIAL)
    return;
  Comparison c = compare(t, loop, depth);
  int best = 0;
  for (int i = 1; i < COUNT_OF(c.together); i++)
    best = c.together[i] < 0.9 * c.together[best] ? i : best;
  if ((c.together[best] < c.apart) ==
      auto_choose(au, format(au->arena, "lanes of %s", loop->var->name), 2))
    return;
  auto_try(
      au, "%d x %d lanes along %s, around the loops inside: modelled as %.1fx planning those apart",
      1 << best, c.lanes, loop->var->name, c.apart / c.together[best]);
  ft_vectorize_with(au->s, auto_selector(au, id), &(ft_vectorize_options){c.lanes << best});
  auto_keep(au);
}

static Stmt *busiest_loop(const Tiling *t) {
  Stmt *best = NULL;
  double most = 0;
  EACH (id, auto_loop_ids(t->au)) {
    Stmt *loop = auto_find(t->au, id);
    if (CONTAINS(t->finished, id) || loop_is_marked(loop) ||
        stmts_contain_kind(loop->body, FT_STMT_FOR) || auto_is_settled(t->au, id))
      continue;
    double cycles = estimate_executions(t->au, id) * estimate_cycles(t->au, loop);
    if (!best || cycles > most) {
      best = loop;
      most = cycles;
    }
  }
  return best;
}

// LLVM cannot keep a cell in a register while other cells of its array are read.
static void keep_scalar_sums(Auto *au, const Site *site) {
  const SiteLoop *loop = &site->loops[site->count - 1];
  EACH (stream, site->streams) {
    bool is_shared = false;
    EACH (other, site->streams)
      is_shared |= other.var == stream.var && !other.reduces;
    if (!is_shared || !stream.reduces || has_loop(stream.varies, site->count - 1) ||
        loop->kind != LOOP_REDUCES || loop->trips < 8)
      continue;
    auto_try(au, "the sum into %s stays in a register", stream.var->name);
    ft_cache_reduction(au->s, auto_selector(au, loop->stmt->tag->id), stream.var->name);
    auto_keep(au);
  }
}

static int unpackable_streams(const Site *site) {
  int count = 0;
  EACH (stream, site->streams)
    count += stream.stays_put;
  return count;
}

// Tries the best plans that touch no loop outside `*first`. If all are refused, moves that further
// in.
static bool try_plans(Tiling *t, const Site *site, int *first) {
  Auto *au = t->au;
  PlanList plans = plan_search(au, site, *first);
  double as_is = cycles_as_is(au, site);
  int worthy = 0;
  while (worthy < plans.count && plans.at[worthy].cycles < 0.95 * as_is)
    worthy++;
  int chosen = auto_choose(au, format(au->arena, "plan %d.%d", t->sites, *first),
                           worthy < ALTERNATIVES ? worthy : ALTERNATIVES);
  for (int i = chosen, before = unpackable_streams(site); i < worthy && i < chosen + MAX_ATTEMPTS;
       i++) {
    if (plan_apply(au, site, &plans.at[i], &t->finished))
      return true;
    if (unpackable_streams(site) > before)
      return try_plans(t, site, first);
  }
  *first = worthy ? (int)fmax(*first, plans.at[chosen].first) + 1 : site->count;
  return false;
}

static void plan_site(Tiling *t, Site *site) {
  int first = first_open_loop(t, site);
  site_classify(t->au, site);
  if (try_wavefront(t->au, site, first, &t->finished))
    return;
  while (first < site->count)
    if (try_plans(t, site, &first))
      return;
  keep_scalar_sums(t->au, site);
}

static void plan_sites(Tiling *t) {
  for (Stmt *loop; t->sites < MAX_SITES && (loop = busiest_loop(t)); t->sites++) {
    Site *site = site_of(t->au, loop);
    if (site)
      plan_site(t, site);
    PUSH(t->au->arena, t->finished, loop->tag->id);
  }
}

// Scalar work after a short inner loop, such as the exponential of a dot product, may take as long
// as that loop. In a loop of its own it can have vectors too.
static void separate_scalar_tail(Auto *au, int id) {
  Stmt *loop = auto_is_settled(au, id) ? NULL : auto_find(au, id);
  int cut = loop && !loop_is_marked(loop) ? loop->body.count : 0;
  while (cut > 0 && !stmts_contain_kind(SLICE(loop->body, cut - 1, cut), FT_STMT_FOR))
    cut--;
  if (!cut || cut == loop->body.count || loop->body.at[cut - 1]->tag->hidden)
    return;
  StmtList tail = SLICE(loop->body, cut, loop->body.count);
  double cycles = 0, trips = loop_typical_trips(au, loop);
  EACH (s, tail)
    cycles += estimate_cycles(au, s);
  if (cycles < HEAVY_CYCLES || cycles * trips < 0.2 * estimate_cycles(au, loop) || trips < 8 ||
      trips > LONGEST_BUFFER || loop_kind(au, loop, tail) == LOOP_SERIAL)
    return;
  auto_try(au, "the scalar work at the end of %s could use vectors in a loop of its own",
           loop->var->name);
  ft_fission(au->s, auto_selector(au, id), FT_AFTER,
             auto_selector(au, loop->body.at[cut - 1]->tag->id));
  auto_keep(au);
}

void rule_tile(Auto *au) {
  Tiling t = {au};
  EACH (id, auto_loop_ids(au))
    try_outer_lanes(&t, id);
  plan_sites(&t);
  EACH (id, auto_loop_ids(au))
    separate_scalar_tail(au, id);
  plan_sites(&t);
}
