// The whole of solving, in order.
#include "opsched/graph.h"
#include "opsched/reduce.h"
#include "opsched/solver.h"

#include <inttypes.h>
#include <time.h>

enum { DEFAULT_SECONDS = 10 };

struct ft_solution {
  Arena *arena;
  Answer answer;
};

double solver_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

ft_verdict answer_verdict(const Answer *answer) {
  if (answer->times)
    return answer->bound >= answer->makespan ? FT_VERDICT_OPTIMAL : FT_VERDICT_FEASIBLE;
  return answer->proof ? FT_VERDICT_INFEASIBLE : FT_VERDICT_UNKNOWN;
}

static const char *node_name(Arena *a, const Problem *p, int node) {
  return node == origin_node(p) ? "time 0" : format(a, "`%s`", p->points.at[node].name);
}

static const char *refute_lags(Arena *a, const Problem *p) {
  ArcGraph *g = problem_graph(a, p);
  ArcList cycle = arc_graph_relax(a, g, NEW_ARRAY(a, int64_t, g->size));
  if (!cycle.count)
    return NULL;
  Text steps = {a};
  int64_t total = 0;
  EACH (arc, cycle) {
    total += arc.weight;
    text_printf(&steps, "\n  %s -> %s: at least %" PRId64, node_name(a, p, arc.from),
                node_name(a, p, arc.to), arc.weight);
  }
  return format(a, "a cycle of lags puts %s at least %" PRId64 " after itself:%s",
                node_name(a, p, cycle.at[0].from), total, text_string(&steps));
}

static const char *refute_demands(Arena *a, const Problem *p) {
  EACH (hold, p->holds) {
    Resource resource = p->resources.at[hold.resource];
    if (hold.amount > resource.capacity && hold.begin.point == hold.end.point &&
        hold.begin.offset < hold.end.offset)
      return format(a, "`%s` needs %" PRId64 " of `%s`, whose capacity is %" PRId64,
                    p->points.at[hold.begin.point].name, hold.amount, resource.name,
                    resource.capacity);
  }
  return NULL;
}

static void judge(Arena *a, const Problem *p, const Answer *answer) {
  int64_t makespan;
  const char *violation = problem_violation(a, p, answer->times, &makespan);
  if (!violation && (makespan != answer->makespan || makespan < answer->bound))
    violation = format(a, "its makespan is %" PRId64 ", against %" PRId64 " with bound %" PRId64,
                       makespan, answer->makespan, answer->bound);
  if (violation)
    fail(arena_context(a), FT_INTERNAL, "the checker rejects the solver's schedule: %s", violation);
}

Answer solve_problem(Arena *a, const Problem *p, double deadline, bool list_only) {
  Answer answer = {.proof = refute_lags(a, p)};
  answer.proof = answer.proof ? answer.proof : refute_demands(a, p);
  if (answer.proof)
    return answer;

  Reduction r = reduction_start(a, p);
  reduce_normalise(a, &r);
  reduce_pack(a, &r);
  if (!reduce_predict_hazards(a, &r))
    return (Answer){.proof = "the lags force holds to overlap that a resource cannot take at once"};
  reduce_prune(a, &r);
  reduce_shift(a, &r);

  solve_by_list(a, &r.problem, deadline, &answer);
  if (!list_only && answer_verdict(&answer) != FT_VERDICT_OPTIMAL)
    solve_by_branching(a, &r.problem, deadline, &answer);
  if (answer.times) {
    answer.times = reduction_restore(a, &r, answer.times);
    judge(a, p, &answer);
  }
  return answer;
}

ft_solution *ft_solve(ft_problem *problem, const ft_solve_options *options) {
  if (!problem)
    return NULL;
  ft_context *ctx = arena_context(problem->arena);
  GUARD(ctx, NULL);
  ft_solve_options chosen = options ? *options : (ft_solve_options){0};
  if (!(chosen.time_limit >= 0))
    fail(ctx, FT_INVALID, "the time limit must be a number of seconds that is not negative");
  double deadline = solver_clock() + (chosen.time_limit > 0 ? chosen.time_limit : DEFAULT_SECONDS);
  SCRATCH(scratch, ctx);
  Answer answer = solve_problem(scratch, &problem->data, deadline, chosen.list_only);

  Arena *a = arena_new(ctx);
  int count = problem->data.points.count;
  answer.proof = arena_string(a, answer.proof);
  if (answer.times)
    answer.times = count ? arena_copy(a, answer.times, count, sizeof(int64_t)) : NEW(a, int64_t);
  return MAKE(a, ft_solution, a, answer);
}

void ft_solution_free(ft_solution *solution) {
  if (solution)
    arena_release(solution->arena);
}

const char *ft_verdict_name(ft_verdict verdict) {
  static const char *const names[] = {"unknown", "feasible", "optimal", "infeasible"};
  return names[(unsigned)verdict < COUNT_OF(names) ? verdict : FT_VERDICT_UNKNOWN];
}

ft_verdict ft_solution_verdict(const ft_solution *solution) {
  return solution ? answer_verdict(&solution->answer) : FT_VERDICT_UNKNOWN;
}

const int64_t *ft_solution_times(const ft_solution *solution) {
  return solution ? solution->answer.times : NULL;
}

int64_t ft_solution_makespan(const ft_solution *solution) {
  return ft_solution_times(solution) ? solution->answer.makespan : -1;
}

int64_t ft_solution_bound(const ft_solution *solution) {
  return solution ? solution->answer.bound : 0;
}

const char *ft_solution_proof(const ft_solution *solution) {
  return solution && solution->answer.proof ? solution->answer.proof : "";
}

int64_t ft_solution_nodes(const ft_solution *solution) {
  return solution ? solution->answer.nodes : 0;
}
