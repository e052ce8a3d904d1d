// The step that overlaps successive trips of a loop. docs/pipelining.md describes it.
#ifndef FT_PIPELINE_H
#define FT_PIPELINE_H

#include <ft/schedule.h>

typedef struct ft_pipeline_options {
  int stages; // the most that the scheduler may use; 0 for 4
  int ii;     // the least initiation interval to try; with `cycles`, the interval itself
  // A schedule of your own: a cycle for each operation, in the order of their keys in a dump.
  const int *cycles;
  int cycle_count;
  // Pairs of an operation and the cycles that it then moves by. Others move to make room.
  const int *moves;
  int move_count;
  int buffers;      // copies of each array that the body declares; 0 for as few as it needs
  const char *dump; // a file to write the schedule to
  const char *load; // a file to take it from
  void *reserved[4];
} ft_pipeline_options;

// `fill` and `drain` are null if the schedule has one stage.
typedef struct ft_pipelined {
  const char *fill, *kernel, *drain;
} ft_pipelined;

// Starts each trip before the earlier ones have finished. `options` may be null.
FT_API ft_pipelined ft_pipeline(ft_schedule *s, const char *loop);
FT_API ft_pipelined ft_pipeline_with(ft_schedule *s, const char *loop,
                                     const ft_pipeline_options *options);

#endif
