// Budgets count work and not time, so the same program always gets the same script.
#include "autosched/forks.h"
#include "cost/cost.h"
#include "schedule/state.h"
#include "support/context.h"

#include <math.h>
#include <string.h>

enum { RULE_EFFORT = 50000000, SEARCH_EFFORT = 20000000, SKIPS_EFFORT = 150000000 };
// The model is not exact, so an alternative must leave no more than this part of the time.
static const double clear_gain = 0.88, clear_gain_of_nothing = 0.8;

typedef struct {
  const char *name;
  int count, taken;
  bool skips_rule;
} Fork;
typedef LIST(Fork) ForkList;

// The way through the forks that one run of the rules takes.
typedef struct Route {
  Arena *arena;
  ForkList given, met;
  bool asks_tuner;
  double cycles; // of where it ends; NaN if that was too much work to find
} Route;

typedef struct {
  Version *version;
  ForkList forks;
  double cycles;
} Outcome;

static const Fork *fork_named(ForkList forks, const char *name) {
  for (int i = 0; i < forks.count; i++)
    if (!strcmp(forks.at[i].name, name))
      return &forks.at[i];
  return NULL;
}

int auto_choose(Auto *au, const char *name, int count) {
  bool asks = count > 1 && !au->small.are_planned_now && (!au->route || au->route->asks_tuner);
  return asks ? schedule_choose(au->s, name, count) : 0;
}

int auto_fork(Auto *au, const char *name, int count) {
  Route *route = au->small.are_planned_now ? NULL : au->route;
  const Fork *given = route ? fork_named(route->given, name) : NULL;
  int taken = ((given ? given->taken : 0) + auto_choose(au, name, count)) % count;
  if (route && !fork_named(route->met, name))
    PUSH(route->arena, route->met,
         (Fork){arena_string(route->arena, name), count, taken, given && given->skips_rule});
  return taken;
}

static bool finishes(Auto *au, Rule *rule) {
  GUARD(au->ctx, false);
  rule(au);
  return true;
}

void auto_run(Auto *au, Rule *rule, int share) {
  Scenario *sc = &au->view->scenario;
  sc->deadline = au->ctx->effort + (int64_t)share * RULE_EFFORT;
  bool finished = finishes(au, rule);
  sc->deadline = 0;
  if (finished)
    return;
  if (ft_error_status(au->ctx) == FT_NO_MEMORY)
    fail_again(au->ctx);
  bool is_spent = ft_error_status(au->ctx) == FT_LIMIT;
  while (au->open)
    auto_undo(au);
  au->view->written = NULL;
  ft_error_clear(au->ctx);
  if (is_spent)
    ft_schedule_comment(au->s, "the kernel is large, so a pass has stopped here at its limit");
}

void auto_run_optional(Auto *au, Rule *rule, const char *name) {
  Route *route = au->route;
  Func *before = schedule_func(au->s);
  int position = route->met.count;
  if (fork_named(route->given, name) && auto_fork(au, name, 2))
    return;
  auto_run(au, rule, 1);
  if (schedule_func(au->s) == before || fork_named(route->met, name))
    return;
  // It goes before the rule's own forks, as the first to be tried.
  PUSH(route->arena, route->met, (Fork){0});
  Fork *at = route->met.at + position;
  memmove(at + 1, at, (route->met.count - 1 - position) * sizeof *at);
  *at = (Fork){name, 2, .skips_rule = true};
}

static void find_price(Auto *au) {
  const Scenario *sc = auto_scenario(au);
  au->route->cycles =
      kernel_cycles(sc) + (schedule_func(au->s) == au->s->lineage->original ? 0 : entry_cycles(sc));
  au->route->cycles *= idle_factor(sc, busy_part(sc, cost_of(sc, sc->func->root)));
}

// Leaves the schedule as it was. What the rules allocate is freed, and their result is held.
static Outcome explore(Auto *outer, Rule *rules, ForkList given, bool asks_tuner) {
  SCRATCH(a, outer->ctx);
  Route route = {outer->arena, given, .asks_tuner = asks_tuner, .cycles = NAN};
  View view = {.scenario = outer->view->scenario};
  view.scenario.arena = a;
  Auto au = *outer;
  au.open = 0;
  au.arena = a;
  au.view = &view;
  au.route = &route;
  auto_begin(outer);
  if (rules)
    rules(&au);
  Version *version = au.s->version;
  arena_hold(outer->arena, version->arena);
  auto_run(&au, find_price, 2);
  auto_undo(outer);
  return (Outcome){version, route.met, route.cycles};
}

// The first fork of the best outcome that has not been tried, or null.
static const Fork *next_fork(ForkList forks, ForkList tried) {
  for (int i = 0; i < forks.count; i++)
    if (!fork_named(tried, forks.at[i].name))
      return &forks.at[i];
  return NULL;
}

static Outcome cheapest(Auto *au, Rule *rules) {
  int64_t start = au->ctx->effort;
  Outcome best = explore(au, rules, (ForkList){0}, false);
  int64_t each = au->ctx->effort - start;
  ForkList tried = {0};
  for (const Fork *fork; (fork = next_fork(best.forks, tried));) {
    PUSH(au->arena, tried, *fork);
    ForkList forks = best.forks;
    int64_t end = start + (fork->skips_rule ? SKIPS_EFFORT : SEARCH_EFFORT);
    for (int other = 1; other < fork->count && au->ctx->effort + each <= end; other++) {
      ForkList given = LIST_COPY(au->arena, forks);
      given.at[fork - forks.at].taken = other;
      Outcome outcome = explore(au, rules, given, false);
      if (outcome.cycles < clear_gain * best.cycles)
        best = outcome;
    }
  }
  return best;
}

void auto_search(Auto *au, Rule *rules) {
  Outcome best = cheapest(au, rules);
  if (au->s->lineage->choose) {
    best = explore(au, rules, best.forks, true);
  } else if (best.version->func != schedule_func(au->s)) {
    Outcome untouched = explore(au, NULL, (ForkList){0}, false);
    if (untouched.cycles < clear_gain_of_nothing * best.cycles)
      return;
  }
  arena_retain(best.version->arena);
  schedule_set_version(au->s, best.version);
}
