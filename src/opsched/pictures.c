// Pictures of a solved problem and of a modulo schedule.
#include "opsched/chart.h"
#include "opsched/modulo.h"
#include "opsched/problem.h"
#include "support/number.h"

#include <inttypes.h>

enum { MOST_ITERATIONS = 8, MOST_IN_LEGEND = 8 }; // as many as there are colours

const char *ft_problem_svg(ft_problem *problem, const int64_t *times) {
  if (!problem)
    return NULL;
  ft_context *ctx = arena_context(problem->arena);
  GUARD(ctx, NULL);
  int64_t makespan;
  if (ft_problem_check(problem, times, &makespan))
    fail_again(ctx);
  SCRATCH(a, ctx);
  const Problem *p = &problem->data;
  Chart chart = {format(a, "Makespan %" PRId64, makespan),
                 "A bar is a hold on a resource. Those of one operation have one colour.", "time"};
  EACH (resource, p->resources)
    PUSH(a, chart.lanes, format(a, "%s (%" PRId64 ")", resource.name, resource.capacity));
  for (int i = 0; i < p->points.count && p->points.count <= MOST_IN_LEGEND; i++)
    PUSH(a, chart.legend, p->points.at[i].name);
  EACH (hold, p->holds) {
    const char *name = p->points.at[hold.begin.point].name;
    if (hold.end.point != hold.begin.point)
      name = format(a, "%s .. %s", name, p->points.at[hold.end.point].name);
    ChartBar bar = {hold.resource,
                    max64(0, times[hold.begin.point] + hold.begin.offset),
                    times[hold.end.point] + hold.end.offset,
                    name,
                    format(a, "amount %" PRId64, hold.amount),
                    hold.begin.point};
    if (bar.begin < bar.end)
      PUSH(a, chart.bars, bar);
  }
  return chart_svg(problem->arena, &chart);
}

const char *ft_modulo_svg(ft_modulo *modulo) {
  if (!modulo)
    return NULL;
  GUARD(arena_context(modulo->arena), NULL);
  modulo_require_schedule(modulo);
  SCRATCH(a, arena_context(modulo->arena));
  int stages = modulo_stages(modulo), iterations = (int)min64(stages + 1, MOST_ITERATIONS);
  Chart chart = {format(a, "II %d, %d stages", modulo->ii, stages),
                 format(a, "The modelled cycles of the first %d iterations.", iterations),
                 "cycles"};
  int lanes[MAX_MACHINE_PARTS] = {0}; // of each unit that is used, from 1
  for (int iteration = 0; iteration < iterations; iteration++) {
    PUSH(a, chart.legend, format(a, "iteration %d", iteration));
    EACH (operation, modulo->operations) {
      EACH (use, operation.class->uses) {
        if (!lanes[use.unit]) {
          PUSH(a, chart.lanes, modulo->machine->units.at[use.unit].name);
          lanes[use.unit] = chart.lanes.count;
        }
        int64_t cycle = operation.cycle + use.offset + iteration * modulo->ii;
        PUSH(a, chart.bars,
             (ChartBar){lanes[use.unit] - 1, cycle, cycle + 1, operation.name, operation.type,
                        iteration});
      }
    }
  }
  return chart_svg(modulo->arena, &chart);
}
