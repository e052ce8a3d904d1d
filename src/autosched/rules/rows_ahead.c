// Where stages slide down an array together, only the first waits for memory, and memory is idle
// while the others compute. So those that take longest ask for the next rows of the inputs.
#include "ast/walk.h"
#include "autosched/rules/stages.h"
#include "cost/cost.h"

#include <ft/stages.h>
#include <math.h>

enum { LEAST_TRIPS = 32 };

typedef struct {
  int id;
  double trips, cycles; // the latter in a call
  double bytes;         // that it has been given to ask for
} Pass;
typedef LIST(Pass) PassList;

static PassList passes_in(const Auto *au, Stmt *outer) {
  const Scenario *sc = auto_scenario(au);
  PassList passes = {0};
  EACH (s, stmts_flatten(au->arena, outer->body))
    if (s->marks.vector_width && !s->tag->hidden && loop_typical_trips(sc, s) >= LEAST_TRIPS)
      PUSH(au->arena, passes,
           (Pass){s->tag->id, loop_typical_trips(sc, s),
                  estimate_executions(sc, s->tag->id) * estimate_cycles(sc, s)});
  return passes;
}

// The cells of a row that the busiest loop over it reads.
static double row_length(const Scenario *sc, PassList passes, Var *var) {
  double longest = 0;
  EACH (pass, passes) {
    const Nest *nest = nest_of(sc, LAST(scenario_path(sc, pass.id)));
    for (int i = 0; nest && i < nest->streams.count; i++)
      if (nest->streams.at[i].var == var)
        longest = fmax(longest, pass.trips * stream_stride(&nest->streams.at[i], nest->count - 1));
  }
  return longest;
}

static void ask_ahead(Auto *au, Stmt *outer, VarList *served) {
  PassList passes = passes_in(au, outer);
  const Scenario before = *auto_scenario(au);
  EACH (var, passes.count > 1 ? vars_read(au->arena, outer->body) : (VarList){0}) {
    double bytes =
        var->kind == VAR_BUFFER ? estimate_footprint(&before, before.func->root, var) : 0;
    double length = bytes > 4 * (double)au->target->l2_bytes ? row_length(&before, passes, var) : 0;
    if (length < LEAST_TRIPS || auto_choose(au, format(au->arena, "wait for %s", var->name), 2))
      continue;
    Pass *best = passes.at;
    for (Pass *pass = passes.at; pass < passes.at + passes.count; pass++)
      best =
          pass->cycles / (pass->bytes + bytes) > best->cycles / (best->bytes + bytes) ? pass : best;
    auto_try(au, "the next rows of %s come from memory while a busy stage runs", var->name);
    int64_t cells = llround(length / best->trips);
    ft_prefetch_ahead(au->s, auto_selector(au, best->id), var->name,
                      auto_selector(au, outer->tag->id),
                      &(ft_prefetch_ahead_options){.cells = cells > 1 ? cells : 0});
    if (auto_keep(au)) {
      best->bytes += bytes;
      PUSH(au->arena, *served, var);
    }
  }
}

VarList prefetch_rows_ahead(Auto *au) {
  VarList served = {0};
  EACH (loop, sliding_loops(au))
    ask_ahead(au, loop, &served);
  return served;
}
