// From a kernel to a timeline, pass by pass.
#include "opsched/timeline.h"
#include "opsched/solver.h"

#include <math.h>
#include <string.h>

// The operations as a problem for the solver core, with the stalls that they have by now.
static Problem problem_of(Arena *a, const Timeline *t) {
  Problem p = {t->problem.resources};
  for (int i = 0; i < t->operations.count; i++) {
    const Operation *o = t->operations.at[i];
    int64_t length = o->cycles + o->shown.stall;
    PUSH(a, p.points, (Point){o->shown.name, 0, FT_NO_MAX, length});
    EACH (hazard, o->hazards)
      PUSH(a, p.lags, (Lag){hazard.earlier, i, p.points.at[hazard.earlier].duration, FT_NO_MAX});
    EACH (take, o->takes)
      PUSH(a, p.holds, (Hold){take.resource, take.amount, {i}, {i, length}});
  }
  return p;
}

// With no deadline, a timeline is the same on every run. Hazards form no cycle and no operation
// overloads a resource by itself, so the list scheduler cannot fail.
static void place_in_time(Timeline *t) {
  SCRATCH(a, arena_context(t->arena));
  Problem p = problem_of(a, t);
  Answer plan = solve_problem(a, &p, INFINITY, true);
  if (!plan.times)
    fail(arena_context(a), FT_INTERNAL, "the list scheduler found no order for the operations");
  t->bound = plan.bound;
  timeline_replay(t, plan.times);

  p = problem_of(a, t);
  int64_t *times = NEW_ARRAY(a, int64_t, t->operations.count);
  for (int i = 0; i < t->operations.count; i++)
    times[i] = t->operations.at[i]->shown.begin;
  const char *violation = problem_violation(a, &p, times, &t->makespan);
  if (violation)
    fail(arena_context(a), FT_INTERNAL, "the checker rejects the timeline: %s", violation);
}

static void trace_critical_path(Timeline *t) {
  int number = t->operations.count - 1;
  while (number >= 0 && t->operations.at[number]->shown.end != t->makespan)
    number--;
  for (; number >= 0; number = t->operations.at[number]->shown.waited_for)
    t->operations.at[number]->shown.is_critical = true;
  EACH (i, t->by_start)
    if (t->operations.at[i]->shown.is_critical)
      PUSH(t->arena, t->critical_path, i);
}

// A loop that makes no trips is no operation.
static void drop_idle_operations(Timeline *t) {
  int count = 0;
  EACH (o, t->operations)
    if (o->ranges.count || o->work[WORK_ELEMENTWISE] || o->work[WORK_CONTRACTION] ||
        o->stmt->kind == FT_STMT_ASSERT)
      t->operations.at[count++] = o;
  t->operations.count = count;
}

ft_timeline *ft_timeline_new(ft_program *program, ft_machine *machine) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  REQUIRE(ctx, machine);
  if (!machine->contexts.count || !machine->tiers.count)
    fail(ctx, FT_INVALID, "the machine `%s` lacks `contexts` or `tiers`, which a timeline needs",
         machine->name);
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  arena_hold(a, machine->arena);
  Timeline *t = MAKE(a, Timeline, a, program->func, machine);
  timeline_find_operations(t);
  timeline_place_locals(t);
  timeline_measure(t);
  drop_idle_operations(t);
  timeline_place_arguments(t);
  timeline_price(t);
  timeline_find_hazards(t);
  place_in_time(t);
  trace_critical_path(t);
  return t;
}

void ft_timeline_free(ft_timeline *timeline) {
  if (timeline)
    arena_release(timeline->arena);
}

int64_t ft_timeline_makespan(const ft_timeline *timeline) {
  return timeline ? timeline->makespan : -1;
}

const ft_operation *ft_timeline_operation(const ft_timeline *timeline, int number) {
  bool exists = timeline && number >= 0 && number < timeline->operations.count;
  return exists ? &timeline->operations.at[number]->shown : NULL;
}

int64_t ft_timeline_address(const ft_timeline *timeline, const char *var) {
  for (int i = 0; timeline && var && i < timeline->storages.count; i++)
    if (!strcmp(timeline->storages.at[i]->var->name, var))
      return timeline->storages.at[i]->address;
  return -1;
}
