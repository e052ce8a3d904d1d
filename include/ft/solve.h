// Scheduling operations in time: points tied by minimum and maximum lags, which hold resources of
// limited capacity. The aim is the least makespan, the latest time + duration of any point.
#ifndef FT_SOLVE_H
#define FT_SOLVE_H

#include <ft/context.h>

typedef struct ft_problem ft_problem;
typedef struct ft_solution ft_solution;

// For a side of a lag or a window that has no bound. Other numbers lie within +-10^12.
#define FT_NO_MIN INT64_MIN
#define FT_NO_MAX INT64_MAX

// Makes an empty problem.
FT_API ft_problem *ft_problem_new(ft_context *ctx);
// Reads a file in Finetile's JSON format, or a ProGen/max file.
FT_API ft_problem *ft_problem_read(ft_context *ctx, const char *path);
// Reads either format from text. `file` names the text in messages, and may be null.
FT_API ft_problem *ft_problem_parse(ft_context *ctx, const char *text, const char *file);
// Frees the problem.
FT_API void ft_problem_free(ft_problem *problem);
// The problem in our JSON format. The problem owns the string.
FT_API const char *ft_problem_json(ft_problem *problem);

// These return the new item's number, counting from 0, or -1. Names must differ.
FT_API int ft_problem_add_resource(ft_problem *problem, const char *name, int64_t capacity);
FT_API int ft_problem_add_point(ft_problem *problem, const char *name, int64_t duration);
// earliest <= time(point) <= latest. At first the window is 0 to FT_NO_MAX.
FT_API ft_status ft_problem_set_window(ft_problem *problem, int point, int64_t earliest,
                                       int64_t latest);
// min <= time(to) - time(from) <= max.
FT_API ft_status ft_problem_add_lag(ft_problem *problem, int from, int to, int64_t min,
                                    int64_t max);
// The point takes `amount` of the resource for `length` cycles, from `offset` after its time.
FT_API ft_status ft_problem_add_use(ft_problem *problem, int point, int resource, int64_t amount,
                                    int64_t offset, int64_t length);
// `amount` is taken at time(lock) and is free again at time(key), which may not be earlier.
FT_API ft_status ft_problem_add_hold(ft_problem *problem, int lock, int key, int resource,
                                     int64_t amount);

// Returns how many points the problem has.
FT_API int ft_problem_point_count(const ft_problem *problem);
// Returns the name of the point with that number.
FT_API const char *ft_problem_point_name(const ft_problem *problem, int point);

// Judges a time for each point: FT_ILLEGAL names what they break. `makespan` may be null.
FT_API ft_status ft_problem_check(ft_problem *problem, const int64_t *times, int64_t *makespan);
// A picture of who holds each resource at these times. The problem owns the string.
FT_API const char *ft_problem_svg(ft_problem *problem, const int64_t *times);

typedef enum ft_verdict {
  FT_VERDICT_UNKNOWN,  // no schedule was found, and none was ruled out
  FT_VERDICT_FEASIBLE, // a schedule was found; there may be a shorter one
  FT_VERDICT_OPTIMAL,
  FT_VERDICT_INFEASIBLE
} ft_verdict;

// "unknown", "feasible", "optimal" or "infeasible".
FT_API const char *ft_verdict_name(ft_verdict verdict);

typedef struct ft_solve_options {
  double time_limit; // in seconds; 0 for 10
  bool list_only;    // run the list scheduler and no exact search
  void *reserved[4];
} ft_solve_options;

// Searches for the shortest schedule. Every schedule that it gives has passed ft_problem_check, and
// any verdict is a success. `options` may be null.
FT_API ft_solution *ft_solve(ft_problem *problem, const ft_solve_options *options);
// Frees the solution.
FT_API void ft_solution_free(ft_solution *solution);
// Returns what the search found out.
FT_API ft_verdict ft_solution_verdict(const ft_solution *solution);
// Returns a time for each point, or null if no schedule was found.
FT_API const int64_t *ft_solution_times(const ft_solution *solution);
// Returns the schedule's makespan, or -1 if none was found.
FT_API int64_t ft_solution_makespan(const ft_solution *solution);
// No schedule is shorter than this.
FT_API int64_t ft_solution_bound(const ft_solution *solution);
// Why the problem is infeasible, such as a cycle of lags; else "".
FT_API const char *ft_solution_proof(const ft_solution *solution);
// How many nodes the exact search visited.
FT_API int64_t ft_solution_nodes(const ft_solution *solution);

#endif
