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
  bool was_cut_short; // some rule has spent its budget
  double cycles;      // of where it ends; NaN if that was too much work to find
} Route;

typedef struct {
  Version *version;
  ForkList forks;
  double cycles;
  bool was_cut_short;
} Outcome;

static const Fork *fork_named(ForkList forks, const char *name) {
  for (int i = 0; i < forks.count; i++)
    if (!strcmp(forks.at[i].name, name))
      return &forks.at[i];
  return NULL;
}

bool auto_is_tuned(const Auto *au) {
  return au->s->lineage->choose && (!au->route || au->route->asks_tuner);
}

int auto_choose(Auto *au, const char *name, int count) {
  return count > 1 && auto_is_tuned(au) ? schedule_choose(au->s, name, count) : 0;
}

int auto_fork(Auto *au, const char *name, int count) {
  Route *route = au->route;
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
  if (au->route)
    au->route->was_cut_short |= is_spent;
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
  View view = *outer->view;
  view.written = NULL;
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
  return (Outcome){version, route.met, route.cycles, route.was_cut_short};
}

static void adopt(Auto *au, Outcome outcome) {
  arena_retain(outcome.version->arena);
  schedule_set_version(au->s, outcome.version);
}

void auto_run_apart(Auto *au, Rule *rules, View view) {
  Auto apart = *au;
  apart.view = &view;
  adopt(au, explore(&apart, rules, (ForkList){0}, false));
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

// What the search has settled on, for some options.
typedef const struct Verdict {
  const char *options;
  ForkList forks;
  bool keeps_plain_loops;
} Verdict;

// A program that has got no marks is left to LLVM in any case, and would only pay for entry tests.
// So it is then the steps that must show a clear gain. If the kernel was too hard to analyse, its
// entry tests are likely to be scans, which cost more than their price.
static bool is_better_untouched(Auto *au, Outcome best) {
  if (best.version->func == schedule_func(au->s))
    return false;
  double plain = explore(au, NULL, (ForkList){0}, false).cycles;
  return stmts_have_marks(best.version->func->root->body)
             ? plain < clear_gain_of_nothing * best.cycles
             : best.was_cut_short || !(best.cycles < clear_gain * plain);
}

// A tuner runs the rules on one program again and again, and needs the search only once.
static Verdict *verdict_for_tuner(Auto *au, Rule *rules) {
  Lineage *lineage = au->s->lineage;
  bool is_first = !au->s->version->previous;
  const char *options = format(au->arena, "%d %d %s", au->threads, au->use_libraries,
                               au->view->hints ? au->view->hints : "");
  if (is_first && lineage->verdict && !strcmp(lineage->verdict->options, options))
    return lineage->verdict;
  Outcome best = cheapest(au, rules);
  Arena *a = is_first ? lineage->arena : au->arena;
  ForkList forks = LIST_COPY(a, best.forks);
  for (int i = 0; i < forks.count; i++)
    forks.at[i].name = arena_string(a, forks.at[i].name);
  Verdict *verdict =
      MAKE(a, struct Verdict, arena_string(a, options), forks, is_better_untouched(au, best));
  lineage->verdict = is_first ? verdict : lineage->verdict;
  return verdict;
}

void auto_search(Auto *au, Rule *rules) {
  if (!auto_is_tuned(au)) {
    Outcome best = cheapest(au, rules);
    if (!is_better_untouched(au, best))
      adopt(au, best);
    return;
  }
  Verdict *verdict = verdict_for_tuner(au, rules);
  if (verdict->keeps_plain_loops == auto_choose(au, "plain loops", 2))
    adopt(au, explore(au, rules, verdict->forks, true));
}
