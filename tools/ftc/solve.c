// ftc solve: times for operations that are tied by lags and compete for resources.
#include "ftc.h"

#include <inttypes.h>

static void print_solution(const ft_problem *problem, const ft_solution *solution) {
  const int64_t *times = ft_solution_times(solution);
  ft_verdict verdict = ft_solution_verdict(solution);
  for (int i = 0; times && i < ft_problem_point_count(problem); i++)
    printf("%s\t%" PRId64 "\n", ft_problem_point_name(problem, i), times[i]);
  if (verdict == FT_VERDICT_INFEASIBLE)
    puts(ft_solution_proof(solution));
  else if (verdict != FT_VERDICT_OPTIMAL)
    printf("no schedule is shorter than %" PRId64 "\n", ft_solution_bound(solution));
  if (times)
    printf("%s %" PRId64 "\n", ft_verdict_name(verdict), ft_solution_makespan(solution));
  else
    puts(ft_verdict_name(verdict));
}

static json_t *solution_json(const ft_problem *problem, const ft_solution *solution) {
  const int64_t *times = ft_solution_times(solution);
  json_t *by_name = times ? json_object() : json_null();
  for (int i = 0; times && i < ft_problem_point_count(problem); i++)
    json_object_set_new(by_name, ft_problem_point_name(problem, i), json_integer(times[i]));
  return json_pack("{ss so sI sI so so}", "verdict", ft_verdict_name(ft_solution_verdict(solution)),
                   "makespan", times ? json_integer(ft_solution_makespan(solution)) : json_null(),
                   "bound", (json_int_t)ft_solution_bound(solution), "nodes",
                   (json_int_t)ft_solution_nodes(solution), "proof",
                   json_text(ft_solution_proof(solution)), "times", by_name);
}

static int solve(Invocation *in) {
  ft_solve_options options = {option_number(in, "--time-limit", 10), has_option(in, "--list")};
  // To the library 0 means the default; here it means no time at all.
  options.time_limit = options.time_limit > 0 ? options.time_limit : 1e-9;
  note_source(in, in->operands[0]);
  ft_problem *problem = ft_problem_read(in->ctx, in->operands[0]);
  show_progress("solving %s", in->operands[0]);
  ft_solution *solution = ft_solve(problem, &options);
  if (!solution)
    give_up_with(in->ctx);
  clear_progress();
  if (has_option(in, "--svg") && ft_solution_times(solution))
    save_text(in, option_text(in, "--svg"), ft_problem_svg(problem, ft_solution_times(solution)));
  if (has_option(in, "--json"))
    print_json(solution_json(problem, solution));
  else
    print_solution(problem, solution);
  return EXIT_DONE;
}

Command solve_command = {
    .name = "solve",
    .summary = "schedule operations under time lags and resources",
    .operands = {"PROBLEM"},
    .description = "Finds the shortest schedule for a problem in Finetile's JSON format or in a\n"
                   "ProGen/max .SCH file, and prints each point's time. The last line is\n"
                   "`optimal N`, `feasible N`, `infeasible` or `unknown`; each has status 0.",
    .options = {OPTIONS({"--time-limit", 0, "SECONDS", "for the search; 10 by default"},
                        {"--list", 0, NULL, "run only the list scheduler"},
                        {"--svg", 0, "FILE", "draw the schedule, if one is found"}),
                json_option},
    .run = solve};
