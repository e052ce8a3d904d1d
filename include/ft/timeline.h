// Timelines: a kernel as operations on a machine model, placed in time. Its statements say where
// they run and where their memory is through `set_context` and `cache(..., tier=NAME)`.
// Every cycle count here is modelled, not measured.
#ifndef FT_TIMELINE_H
#define FT_TIMELINE_H

#include <ft/machine.h>
#include <ft/program.h>

typedef struct ft_timeline ft_timeline;

// Why an operation did not start sooner.
typedef enum ft_wait {
  FT_WAIT_NONE, // it starts at cycle 0
  FT_WAIT_READ_AFTER_WRITE,
  FT_WAIT_WRITE_AFTER_READ,
  FT_WAIT_WRITE_AFTER_WRITE,
  FT_WAIT_RESOURCE
} ft_wait;

// The timeline owns these. Fields may be added at the end.
typedef struct ft_operation {
  const char *name, *context;
  int64_t begin, end;
  int64_t stall; // cycles of that which were lost to another context on the same banks
  ft_wait wait;
  int waited_for;    // the operation whose end let it start, or -1
  const char *cause; // the variable or the resource that it waited for, or ""
  bool is_transfer, is_critical;
} ft_operation;

// The parameters that sizes depend on must have been fixed with ft_program_bind. Fails with
// FT_INVALID for a kernel that the machine cannot run, such as one that overfills a tier.
FT_API ft_timeline *ft_timeline_new(ft_program *program, ft_machine *machine);
// Frees the timeline with its operations and strings.
FT_API void ft_timeline_free(ft_timeline *timeline);

// Returns the cycle at which the last operation ends.
FT_API int64_t ft_timeline_makespan(const ft_timeline *timeline);
// Operations are numbered in program order. Null past the last.
FT_API const ft_operation *ft_timeline_operation(const ft_timeline *timeline, int number);
// Where a variable is in its tier, or -1 if no operation uses one of that name.
FT_API int64_t ft_timeline_address(const ft_timeline *timeline, const char *var);

typedef enum ft_timeline_format {
  FT_TIMELINE_REPORT, // the makespan, the critical path and its waits, for people
  FT_TIMELINE_JSON,
  FT_TIMELINE_SVG,
  FT_TIMELINE_PERFETTO
} ft_timeline_format;

// Returns the timeline in one of those forms. The timeline owns the string.
FT_API const char *ft_timeline_text(ft_timeline *timeline, ft_timeline_format form);
// How `timeline` differs from `baseline`, for people. Both are on the same machine.
FT_API const char *ft_timeline_compare(ft_timeline *timeline, const ft_timeline *baseline);

// Interprets the operations on the host in the order in which they start, with every local at its
// address in a copy of its tier. The arguments are as for ft_interpret, and may not overlap.
FT_API ft_status ft_timeline_run(ft_timeline *timeline, const ft_value *args, ft_value *result);

#endif
