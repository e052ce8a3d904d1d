// Schedules: a program, and the checked steps that have been applied to it.
//
// A step takes selector strings and returns selector strings, which the schedule owns. A refused
// step returns null ones, leaves the program as it was, and sticks: later steps do nothing until
// the refusal is cleared, so a run of steps needs one check at its end. docs/steps.md
// describes the steps, which are in <ft/loops.h>, <ft/variables.h> and other headers.
#ifndef FT_SCHEDULE_H
#define FT_SCHEDULE_H

#include <ft/program.h>
#include <ft/target.h>

typedef struct ft_schedule ft_schedule;

// Applies steps to `s`.
typedef void ft_schedule_fn(ft_schedule *s, void *user);

typedef struct ft_schedule_options {
  unsigned fp;             // the FT_FP flags that steps keep to
  int verbose;             // at 2, the program is printed after every step
  const ft_target *target; // for defaults such as a vector's width; null for the host
  int threads;             // to plan for, in place of the target's cores; 0 keeps those
  void *reserved[3];
} ft_schedule_options;

// Starts a schedule. If `program` came from a schedule, this one goes on from there. `options` may
// be null.
FT_API ft_schedule *ft_schedule_new(ft_program *program, const ft_schedule_options *options);
// An independent copy, with the same program, log and refusal and no open transaction. It shares
// the program's nodes, so it costs almost nothing, and either may be freed first.
FT_API ft_schedule *ft_schedule_fork(ft_schedule *s);
// Frees the schedule and its strings.
FT_API void ft_schedule_free(ft_schedule *s);
// Returns the context that the schedule belongs to.
FT_API ft_context *ft_schedule_context(const ft_schedule *s);

// The program as it stands, which the caller frees and which outlives the schedule. While a refusal
// sticks the result is null, and the refusal is the context's error.
FT_API ft_program *ft_schedule_program(ft_schedule *s);
// Returns the steps so far, as a script that replays to the same program. The string lasts until
// the schedule next changes.
FT_API const char *ft_schedule_log(ft_schedule *s);
// Returns the program as C. The string lasts as long as that of the log.
FT_API const char *ft_schedule_text(ft_schedule *s);
// Adds a comment to the log, such as the reason for the steps that follow.
FT_API void ft_schedule_comment(ft_schedule *s, const char *text);

// Returns the status of the refusal that sticks, or FT_OK if there is none.
FT_API ft_status ft_schedule_status(const ft_schedule *s);
// Returns its message, or "". The string lasts until the refusal is cleared.
FT_API const char *ft_schedule_message(const ft_schedule *s);
// Forgets the refusal, so that steps apply again.
FT_API void ft_schedule_clear(ft_schedule *s);

// Begins a transaction. Transactions nest.
FT_API void ft_schedule_begin(ft_schedule *s);
// Ends it, and keeps its steps if none was refused. Otherwise it undoes them all and the refusal
// stays. Returns the schedule's status.
FT_API ft_status ft_schedule_commit(ft_schedule *s);
// Ends it, and takes the program, the log and the refusal back to where they stood when it began.
FT_API void ft_schedule_abort(ft_schedule *s);
// Whether the steps that `steps` applies would be accepted. The schedule does not change; the
// reason for a refusal is left in the context.
FT_API ft_status ft_schedule_probe(ft_schedule *s, ft_schedule_fn *steps, void *user);

// Counts the statements that a selector matches, and stores a selector for each of the first
// `capacity`, in source order. A malformed selector gives -1 and is reported in the context.
FT_API int ft_schedule_find_all(ft_schedule *s, const char *selector, const char **matches,
                                int capacity);

// Gives a statement a label, taking it from any other that has it. Returns the statement.
FT_API const char *ft_label(ft_schedule *s, const char *stmt, const char *name);

// Stands for a list of selectors and its count, in C: ft_reorder(s, FT_LIST("Lj", "Li")).
#define FT_LIST(...)                                                                               \
  (const char *const[]){__VA_ARGS__},                                                              \
      (int)(sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

#endif
