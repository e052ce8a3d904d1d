// What the analysis knows about a schedule's program, for those who write their own schedulers.
// Whether a step would be legal is a question for ft_schedule_probe.
//
// These change nothing, also while a refusal sticks, and report a failure in the context. The
// strings in their results last until the schedule next changes.
#ifndef FT_QUERY_H
#define FT_QUERY_H

#include <ft/schedule.h>

typedef enum ft_dependence_kind {
  FT_DEPENDENCE_FLOW,   // a write, then a read or an update
  FT_DEPENDENCE_ANTI,   // a read, then a write
  FT_DEPENDENCE_OUTPUT, // two writes
  FT_DEPENDENCE_EFFECT  // an impure call, an assertion or a jump
} ft_dependence_kind;

// A least and a greatest value; INT64_MIN and INT64_MAX where there is no small constant one.
typedef struct ft_bounds {
  int64_t least, greatest;
} ft_bounds;

typedef struct ft_dependence {
  ft_dependence_kind kind;
  const char *var;           // null for an effect
  const char *source, *sink; // selectors of the earlier and the later statement
  bool certain;              // otherwise it could only not be ruled out
  bool reduction;            // two updates that the floating-point flags allow in either order
  ft_bounds distance;        // the later value of the loop's iterator, less the earlier
  const char *description;   // as in a refusal
  void *reserved[4];
} ft_dependence;

// Counts the pairs of accesses that make different iterations of a loop depend on each other, and
// stores the first `capacity`. Returns -1 after a failure.
FT_API int ft_schedule_dependences(ft_schedule *s, const char *loop, ft_dependence *found,
                                   int capacity);

typedef enum ft_access { FT_ACCESS_ANY, FT_ACCESS_READ, FT_ACCESS_WRITE } ft_access;

// The subscripts of one dimension lie in [begin, end). These are C expressions, or null if unknown.
typedef struct ft_span {
  const char *begin, *end;
  int64_t max_length; // a constant bound of end - begin, or -1
} ft_span;

typedef struct ft_footprint {
  bool empty;            // nothing is accessed; then the other fields are zero
  bool exact;            // if `condition` holds, every cell of the box is accessed
  const char *condition; // in C; nothing is accessed unless it holds
  int rank;
  const ft_span *spans;
  void *reserved[4];
} ft_footprint;

// The box around the cells of `var` that one execution of a statement accesses.
FT_API ft_status ft_schedule_footprint(ft_schedule *s, const char *stmt, const char *var,
                                       ft_access access, ft_footprint *footprint);

#endif
