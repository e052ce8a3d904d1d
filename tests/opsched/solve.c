#include "common.h"
#include "opsched/graph.h"
#include "opsched/reduce.h"
#include "opsched/solver.h"
#include "support/number.h"

#include <math.h>
#include <stdio.h>

enum { HORIZON = 6, NONE = -1 };

// Every point has a deadline, so that trying all times is a complete search.
static Problem random_problem(Arena *a, Random *r) {
  Problem p = {0};
  int size = (int)random_between(r, 1, 4);
  for (int i = (int)random_between(r, 1, 2); i > 0; i--)
    PUSH(a, p.resources, (Resource){"r", random_between(r, 1, 3)});
  for (int i = 0; i < size; i++)
    PUSH(a, p.points,
         (Point){"p", random_between(r, 0, 3) / 3, HORIZON, random_between(r, 0, 3),
                 random_between(r, 0, 7) == 0});
  for (int i = (int)random_between(r, 0, size); i > 0; i--) {
    int from = (int)random_between(r, 0, size - 1);
    int to = (from + (int)random_between(r, 1, max64(1, size - 1))) % size;
    int64_t min = random_between(r, -3, 3), max = min + random_between(r, 0, 3);
    int64_t open = random_between(r, 0, 3);
    PUSH(a, p.lags, (Lag){from, to, open == 0 ? FT_NO_MIN : min, open == 1 ? FT_NO_MAX : max});
  }
  for (int i = (int)random_between(r, 2, 6); i > 0; i--) {
    Hold hold = {(int)random_between(r, 0, p.resources.count - 1)};
    hold.amount = random_between(r, 1, p.resources.at[hold.resource].capacity);
    hold.begin.point = (int)random_between(r, 0, size - 1);
    hold.end.point = (int)random_between(r, 0, size - 1);
    if (hold.begin.point == hold.end.point) {
      hold.begin.offset = random_between(r, -1, 2);
      hold.end.offset = hold.begin.offset + random_between(r, 0, 3);
    } else if (random_between(r, 0, 1)) {
      PUSH(a, p.lags, (Lag){hold.begin.point, hold.end.point, random_between(r, 1, 2), FT_NO_MAX});
    }
    PUSH(a, p.holds, hold);
  }
  return p;
}

static int64_t brute_force(ft_context *ctx, const Problem *p, int64_t *times, int next) {
  int64_t best = NONE;
  if (next == p->points.count) {
    SCRATCH(a, ctx);
    return problem_violation(a, p, times, &best) ? NONE : best;
  }
  Point point = p->points.at[next];
  for (times[next] = point.earliest; times[next] <= point.latest; times[next]++) {
    int64_t makespan = brute_force(ctx, p, times, next + 1);
    best = best == NONE || (makespan != NONE && makespan < best) ? makespan : best;
  }
  return best;
}

static int64_t optimum(ft_context *ctx, const Problem *p) {
  return brute_force(ctx, p, (int64_t[4]){0}, 0);
}

static bool has_positive_cycle(Arena *a, const Problem *p) {
  ArcGraph *g = problem_graph(a, p);
  return arc_graph_relax(a, g, NEW_ARRAY(a, int64_t, g->size)).count > 0;
}

Test(solve, agrees_with_brute_force) {
  ft_context *ctx = ft_context_new();
  Random r = {1};
  int feasible = 0, out_of_resources = 0;
  for (int round = 0; round < 3000; round++) {
    SCRATCH(a, ctx);
    Problem p = random_problem(a, &r);
    int64_t best = optimum(ctx, &p);
    Answer exact = solve_problem(a, &p, INFINITY, false);
    Answer list = solve_problem(a, &p, INFINITY, true), alone = {0};
    cr_assert_eq(answer_verdict(&exact), best == NONE ? FT_VERDICT_INFEASIBLE : FT_VERDICT_OPTIMAL);
    cr_assert(best == NONE || (exact.makespan == best && list.bound <= best && !list.proof));
    if (has_positive_cycle(a, &p))
      continue;
    solve_by_branching(a, &p, INFINITY, &alone);
    cr_assert_eq(alone.times ? alone.makespan : NONE, best, "round %d", round);
    feasible += best != NONE;
    out_of_resources += best == NONE;
  }
  cr_assert(feasible > 500 && out_of_resources > 500, "%d %d", feasible, out_of_resources);
  ft_context_free(ctx);
}

static void predict(Arena *a, Reduction *r) {
  if (!reduce_predict_hazards(a, r))
    cr_assert_eq(optimum(arena_context(a), &r->problem), NONE);
}

Test(solve, each_reduction_keeps_the_optimum) {
  void (*const steps[])(Arena *, Reduction *) = {reduce_normalise, reduce_pack, reduce_prune,
                                                 reduce_shift, predict};
  ft_context *ctx = ft_context_new();
  Random random = {2};
  int changed[COUNT_OF(steps)] = {0};
  for (int round = 0; round < 600; round++) {
    SCRATCH(a, ctx);
    Problem p = random_problem(a, &random);
    if (has_positive_cycle(a, &p))
      continue;
    int64_t best = optimum(ctx, &p), makespan;
    for (int i = 0; i < COUNT_OF(steps); i++) {
      Reduction r = reduction_start(a, &p);
      steps[i](a, &r);
      if (r.problem.lags.count == p.lags.count &&
          (!p.lags.count || !memcmp(r.problem.lags.at, p.lags.at, p.lags.count * sizeof(Lag))))
        continue;
      changed[i]++;
      cr_assert_eq(optimum(ctx, &r.problem), best, "round %d, step %d", round, i);
      Answer answer = solve_problem(a, &r.problem, INFINITY, false);
      if (answer.times)
        cr_assert(!problem_violation(a, &p, reduction_restore(a, &r, answer.times), &makespan) &&
                  makespan == best);
    }
  }
  for (int i = 0; i < COUNT_OF(steps); i++)
    cr_assert_geq(changed[i], 10, "step %d changed %d", i, changed[i]);
  ft_context_free(ctx);
}

// Points named by the letters of `names`.
static ft_problem *with_points(ft_context *ctx, const char *names) {
  ft_problem *p = ft_problem_new(ctx);
  for (; *names; names++)
    ft_problem_add_point(p, (char[]){*names, 0}, 0);
  return p;
}

static bool has_lag(const Reduction *r, Lag lag) {
  return CONTAINS(r->problem.lags, lag);
}

Test(solve, reductions_do_what_they_say) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_problem *p = with_points(ctx, "uv");
  ft_problem_add_lag(p, 0, 1, -2, 2);
  Reduction r = reduction_start(a, &p->data);
  reduce_shift(a, &r);
  cr_assert(has_lag(&r, (Lag){0, 1, 1, 5}));

  p = with_points(ctx, "uvw");
  ft_problem_add_lag(p, 0, 1, 1, 5);
  ft_problem_add_lag(p, 0, 2, 1, 1);
  ft_problem_add_lag(p, 1, 2, -2, 0);
  r = reduction_start(a, &p->data);
  reduce_prune(a, &r);
  cr_assert(r.problem.lags.count == 2 && has_lag(&r, (Lag){0, 2, 1, 1}));
  reduce_pack(a, &r);
  cr_assert(r.problem.points.count == 2 && r.places.at[2].offset == 1);

  p = with_points(ctx, "uv");
  ft_problem_add_lag(p, 0, 1, FT_NO_MIN, 4);
  ft_problem_add_lag(p, 0, 1, -3, -1);
  r = reduction_start(a, &p->data);
  reduce_normalise(a, &r);
  cr_assert(has_lag(&r, (Lag){1, 0, -4, FT_NO_MAX}) && has_lag(&r, (Lag){1, 0, 1, 3}));
  ft_context_free(ctx);
}

// c has the longest way to go and so is placed first. But its key d waits for e, which waits for a,
// which needs the resource that c has locked.
Test(solve, hazard_prediction_avoids_a_deadlock) {
  enum { A, B, C, D, E, F, G, H };
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_problem *p = with_points(ctx, "abcdefgh");
  int resource = ft_problem_add_resource(p, "r", 1);
  ft_problem_add_hold(p, C, D, resource, 1);
  ft_problem_add_hold(p, A, B, resource, 1);
  const int lags[][2] = {{A, E}, {E, B}, {E, D}, {C, F}, {F, G}, {G, H}, {H, D}};
  for (int i = 0; i < COUNT_OF(lags); i++)
    ft_problem_add_lag(p, lags[i][0], lags[i][1], 1, FT_NO_MAX);
  Reduction r = reduction_start(a, &p->data);
  cr_assert(reduce_predict_hazards(a, &r) && has_lag(&r, (Lag){B, C, 0, FT_NO_MAX}));
  ft_solution *s = ft_solve(p, &(ft_solve_options){.list_only = true});
  cr_assert_eq(ft_solution_verdict(s), FT_VERDICT_OPTIMAL);
  cr_assert_eq(ft_solution_makespan(s), 6);

  ft_problem_add_lag(p, C, B, 1, FT_NO_MAX);
  cr_assert_eq(ft_solution_verdict(ft_solve(p, NULL)), FT_VERDICT_INFEASIBLE);
  ft_context_free(ctx);
}

Test(solve, verdicts_claim_only_what_is_proved) {
  ft_context *ctx = ft_context_new();
  ft_problem *p = with_points(ctx, "abc");
  ft_problem_add_lag(p, 0, 1, 2, FT_NO_MAX);
  ft_problem_add_lag(p, 1, 2, 3, FT_NO_MAX);
  ft_problem_add_lag(p, 0, 2, FT_NO_MIN, 4);
  const char *proof = ft_solution_proof(ft_solve(p, NULL));
  ASSERT_SAYS(proof, "at least 1 after itself");
  ASSERT_SAYS(proof, "`a` -> `b`: at least 2");
  ASSERT_SAYS(proof, "`c` -> `a`: at least -4");

  // Three that must overlap, on a resource for two: no pair shows it.
  p = with_points(ctx, "abc");
  ft_problem_add_resource(p, "r", 2);
  for (int i = 0; i < 3; i++) {
    ft_problem_add_use(p, i, 0, 1, 0, 3);
    ft_problem_add_lag(p, i, (i + 1) % 3, -2, 2);
  }
  cr_assert_eq(ft_solution_verdict(ft_solve(p, &(ft_solve_options){.list_only = true})),
               FT_VERDICT_UNKNOWN);
  cr_assert_eq(ft_solution_verdict(ft_solve(p, &(ft_solve_options){1e-12})), FT_VERDICT_UNKNOWN);
  cr_assert_eq(ft_solution_verdict(ft_solve(p, NULL)), FT_VERDICT_INFEASIBLE);
  cr_assert_eq(ft_solution_makespan(ft_solve(ft_problem_new(ctx), NULL)), 0);
  ft_context_free(ctx);
}

Test(solve, large_problems_go_to_the_list_scheduler) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  ft_problem *p = ft_problem_new(ctx);
  ft_problem_add_resource(p, "r", 1);
  for (int i = 0; i < 20000; i++) {
    ft_problem_add_use(p, ft_problem_add_point(p, format(a, "%d", i), 2), 0, 1, 0, 2);
    if (i >= 2)
      ft_problem_add_lag(p, i - 2, i, 3, 9);
  }
  ft_solution *s = ft_solve(p, &(ft_solve_options){60});
  cr_assert_eq(ft_solution_verdict(s), FT_VERDICT_OPTIMAL);
  cr_assert_eq(ft_solution_makespan(s), 40000);
  ft_context_free(ctx);
}

Test(solve, matches_published_answers) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  int count = 0;
  for (int set = 10; set <= 30; set += 10) {
    const char *folder = data_path(a, format(a, "rcpsp-max/sm_j%d", set));
    char *table = (char *)file_read_text(a, format(a, "%s/optimum.csv", folder), 1 << 20);
    for (char *row = strtok(table, "\r\n"); row; row = strtok(NULL, "\r\n")) {
      const char *answer = strchr(row, ',') + 1;
      const char *path = format(a, "%s/%.*s", folder, (int)(answer - row - 1), row);
      if (access(path, R_OK) != 0 || strstr(answer, ".."))
        continue;
      ft_solution *s = ft_solve(ft_problem_read(ctx, path), &(ft_solve_options){120});
      bool is_unsat = !strcmp(answer, "unsat");
      cr_assert_eq(ft_solution_verdict(s), is_unsat ? FT_VERDICT_INFEASIBLE : FT_VERDICT_OPTIMAL,
                   "%s %s", path, ft_error_message(ctx));
      cr_assert(is_unsat || ft_solution_makespan(s) == strtol(answer, NULL, 10), "%s", path);
      count++;
    }
  }
  cr_assert_gt(count, 0);
  ft_context_free(ctx);
}
