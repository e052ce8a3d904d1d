// A pipeline of stages that hand large local arrays to each other spends its time on memory. Most
// are cut by stages.c. This takes those that are left, such as ones whose margins are parameters:
// the last stage is cut into strips, and the earlier ones compute for each just what it needs.
#include "ast/walk.h"
#include "autosched/memory_bound.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"

#include <math.h>

enum { THINNEST_STRIP = 8, THICKEST_STRIP = 64 };
static const double slight_growth = 1.3, most_growth = 1.6, most_imbalance = 1.08;

// Whether the local is large, is written only by nests before `list[last]` that are bound by
// memory, and is read by that one or by a stage that has been gathered.
static bool is_stage(const Auto *au, StmtList list, int last, Stmt *def, StmtList gathered) {
  if (def->kind != FT_STMT_VAR_DEF || !def->var->rank || def->tag->hidden ||
      !stmts_read(gathered, def->var) || stmts_use(SLICE(list, last + 1, list.count), def->var) ||
      stmts_write(STMTS(list.at[last]), def->var))
    return false;
  EACH (s, SLICE(list, 0, last))
    if (stmts_write(STMTS(s), def->var) &&
        (s->kind != FT_STMT_FOR || stmts_have_marks(STMTS(s)) || !is_memory_bound(au, s)))
      return false;
  return true;
}

// The declarations of the stages that lead to `list[last]`, latest producer first.
static StmtList find_stages(const Auto *au, StmtList list, int last, StmtList *nests) {
  StmtList defs = {0};
  *nests = stmt_list(au->arena, list.at[last]);
  for (int i = last - 1; i >= 0; i--) {
    bool feeds = false;
    scenario_spend(auto_scenario(au),
                   (int64_t)EFFORT_OF_VISIT * (i * list.at[i]->size + list.count));
    EACH (def, SLICE(list, 0, i)) {
      if (def->kind != FT_STMT_VAR_DEF || !stmts_write(STMTS(list.at[i]), def->var) ||
          !is_stage(au, list, last, def, *nests))
        continue;
      feeds = true;
      if (!CONTAINS(defs, def))
        PUSH(au->arena, defs, def);
    }
    if (feeds)
      PUSH(au->arena, *nests, list.at[i]);
  }
  return defs;
}

static double total_cycles(const Auto *au) {
  return least_cycles(auto_scenario(au), auto_func(au)->root);
}

// No higher than that, in a number that the threads can share evenly.
static int64_t even_height(const Auto *au, Stmt *loop, int64_t height) {
  const Scenario *sc = auto_scenario(au);
  double trips = loop_typical_trips(sc, loop), runs = estimate_executions(sc, loop->tag->id);
  for (int64_t even = height; 2 * even > height && !sc->threads_are_guessed; even--) {
    SharedLoop strips = shared_loop(1, NULL, 1, runs * ceil(trips / (double)even));
    if (team_span(au->threads, &strips) * au->threads < most_imbalance)
      return even;
  }
  return height;
}

// A nest with several results moves whole if it can, and takes the later ones along.
static void move_stage(Auto *au, Stmt *def, const char *strips) {
  if (ft_schedule_status(au->s) || stmt_find(auto_find(au, selector_id(strips)), def->tag->id))
    return;
  int results = 0;
  EACH (nest, stmts_flatten(au->arena, auto_func(au)->root->body))
    if (nest->kind == FT_STMT_FOR && stmts_write(STMTS(nest), def->var) && !results &&
        !stmt_find(nest, selector_id(strips)))
      EACH (var, vars_written(au->arena, STMTS(nest)))
        results += var->rank && !stmt_find_def(nest, var);
  const char *var = auto_selector(au, def->tag->id);
  if (results > 1 &&
      ft_compute_at_with(au->s, var, strips, &(ft_compute_at_options){.whole = true}))
    return;
  ft_schedule_clear(au->s);
  ft_compute_at(au->s, var, strips);
}

// `most_work` is what the work may grow to, by what is computed twice.
static bool try_strips(Auto *au, Stmt *loop, int64_t height, StmtList defs, double most_work) {
  height = even_height(au, loop, height);
  double before = total_cycles(au);
  auto_try(au, "%d stages are computed for %d trips of %s at a time, which fit in cache",
           defs.count, (int)height, loop->var->name);
  const char *strips = auto_selector(au, loop->tag->id);
  if (height > 1)
    strips = ft_split(au->s, strips, height).outer;
  EACH (def, defs)
    move_stage(au, def, strips);
  if (!ft_schedule_status(au->s) && total_cycles(au) > most_work * before) {
    auto_undo(au);
    return false;
  }
  return auto_keep(au);
}

static bool try_pipeline(Auto *au, StmtList list, int last) {
  StmtList nests, defs = find_stages(au, list, last, &nests);
  if (!defs.count)
    return false;
  double bytes = 0,
         room = (double)au->target->l2_bytes * ldexp(0.5, -auto_fork(au, "thinner strips", 4));
  EACH (def, defs)
    EACH (nest, nests)
      bytes += stmts_write(STMTS(nest), def->var)
                   ? estimate_footprint(auto_scenario(au), nest, def->var)
                   : 0;
  // Down the nest, to the first loop of which a few trips fit.
  for (Stmt *loop = list.at[last];; loop = loop->body.at[0]) {
    double trips = loop_typical_trips(auto_scenario(au), loop);
    bytes /= trips;
    bool goes_on = loop->body.count == 1 && loop->body.at[0]->kind == FT_STMT_FOR;
    if (goes_on && (bytes * THINNEST_STRIP > 4 * room || trips < THINNEST_STRIP))
      continue;
    double most = loop->depth > 2 ? THICKEST_STRIP : 16 * THICKEST_STRIP;
    int64_t height = (int64_t)fmax(fmin(exp2(floor(log2(room / bytes))), most), THINNEST_STRIP);
    if (height >= THICKEST_STRIP)
      return try_strips(au, loop, height, defs, most_growth);
    return try_strips(au, loop, height, defs, slight_growth) ||
           try_strips(au, loop, 4 * height, defs, most_growth);
  }
}

// Returns after the first change, which leaves the list out of date.
static bool try_list(Auto *au, StmtList list) {
  for (int i = list.count - 1; i >= 0; i--) {
    Stmt *s = list.at[i];
    bool is_new = s->tag->derivation || s->tag->hidden;
    if (s->kind == FT_STMT_FOR && !is_new && !stmts_have_marks(STMTS(s)) &&
        try_pipeline(au, list, i))
      return true;
    if (!s->marks.vector_width && !s->tag->derivation &&
        (try_list(au, s->body) || try_list(au, s->orelse)))
      return true;
  }
  return false;
}

void rule_compute_at(Auto *au) {
  unflatten_stages(au);
  join_pointwise_stages(au);
  if (!group_stages_with_borders(au))
    group_stages(au);
  for (int round = 0; round < 16 && try_list(au, auto_func(au)->root->body); round++)
    ;
  rescale_long_sums(au);
  block_rows_of_products(au);
}
