// The tuner: a search, by timing, for a faster schedule. docs/tuning.md describes it.
#ifndef FT_TUNE_H
#define FT_TUNE_H

#include <ft/call.h>
#include <ft/schedule.h>

// Choices that a schedule callback leaves to the tuner. Outside tuning each gives its default. The
// name tells one choice from another, and a choice may depend on earlier ones. Bad arguments become
// the schedule's refusal.

// One of the values; the first is the default.
FT_API int64_t ft_choose(ft_schedule *s, const char *name, const int64_t *values, int count);
// `usual`, or a number from `least` to `most` that is a power of two or three times one.
FT_API int64_t ft_choose_factor(ft_schedule *s, const char *name, int64_t usual, int64_t least,
                                int64_t most);
// Chooses true or false; `usual` is the default.
FT_API bool ft_choose_flag(ft_schedule *s, const char *name, bool usual);
// Permutes the selectors in place, as for ft_reorder. The default is the order given.
FT_API void ft_choose_order(ft_schedule *s, const char *name, const char **loops, int count);

// Stands for a list of integers and its count, in C: ft_choose(s, "rows", FT_VALUES(6, 4, 8)).
#define FT_VALUES(...)                                                                             \
  (const int64_t[]){__VA_ARGS__}, (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

typedef enum ft_trial_result {
  FT_TRIAL_TIMED,
  FT_TRIAL_REFUSED, // by a step, or by the compiler
  FT_TRIAL_WRONG,   // its output differed, or its call failed
  FT_TRIAL_CRASHED,
  FT_TRIAL_TIMED_OUT
} ft_trial_result;

// The word that records use, such as "crashed"; null past the last.
FT_API const char *ft_trial_result_name(ft_trial_result result);

// How a search stands. Only the library makes these, and new fields go at the end.
typedef struct ft_tune_report {
  int trials;     // with the starting point, those of earlier runs and those of like ranks
  int resumed;    // of them, how many the record already had
  int results[8]; // and how many had each ft_trial_result
  double elapsed;
  // Seconds for a call. At the end, both are from timing the winner again, beside the start.
  double start_seconds, best_seconds;
  bool was_stopped;   // by `should_stop`
  bool was_exhausted; // nothing was left to try
  // The unscheduled loops were too slow for the budget, so outputs were compared with the start's.
  bool checked_against_start;
  int rank;       // under MPI; else 0
  bool is_leader; // the lowest rank with this CPU, which chose the winner for all of them
} ft_tune_report;

typedef struct ft_tune_options {
  double budget; // wall-clock seconds; 60 by default
  // `script` is applied first, and stays as it is. `schedule`, if given, declares the choices;
  // otherwise the search starts from ft_auto_schedule. Also used: `user`, `fp`, `cpu`.
  ft_options compile;
  const char *record; // a file of trials, which is resumed from and added to
  // The shared libraries that define the kernel's outside functions, ending with a null.
  const char *const *libraries;
  int max_trials; // to make in this run, beside the starting point; 0 for no limit
  uint64_t seed;
  bool at_random; // learn nothing: for comparisons
  bool use_mpi;   // share the search with the other ranks of MPI_COMM_WORLD, which all call ft_tune
  const char *worker; // the path of ft-tune-worker, if it is not where it was built or installed
  void (*progress)(void *user, const ft_tune_report *report); // after each trial
  // Asked many times a second. True ends the search, and the best so far is the result.
  bool (*should_stop)(void *user);
  void *user; // for these two
  void *reserved[8];
} ft_tune_options;

typedef struct ft_tuning ft_tuning;

// Searches for the fastest schedule on the call's arguments, which are left as they were. Failures
// are reported in the program's context. `options` may be null.
FT_API ft_tuning *ft_tune(ft_program *program, ft_call *call, const ft_tune_options *options);
// Frees the tuning with its script, report and plot.
FT_API void ft_tuning_free(ft_tuning *tuning);

// Returns the winner's script, which applies to the unscheduled program. The tuning owns it.
FT_API const char *ft_tuning_script(const ft_tuning *tuning);
// Returns how the search ended. The tuning owns the report.
FT_API const ft_tune_report *ft_tuning_report(const ft_tuning *tuning);
// The time of each trial, and the best so far, as SVG.
FT_API const char *ft_tuning_plot(ft_tuning *tuning);

// The whole of ft-tune-worker, which ft_tune starts: serves trials until the tuner is done.
FT_API ft_status ft_tune_serve(ft_context *ctx);

#endif
