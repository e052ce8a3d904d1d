// How long a call takes, how much work it is, and which loops the time goes to. Each function takes
// its arguments from a call, reports in that call's context, and leaves the arguments as they were.
#ifndef FT_TIMING_H
#define FT_TIMING_H

#include <ft/call.h>

// What the unscheduled loops do with the call's arguments.
typedef struct ft_work {
  double float_ops;   // an operator or a maths function is one, and a fused multiply-add two
  double integer_ops; // on data; subscripts and loop control are left out
  // The least traffic: each array's reads and its writes, up to its size for each.
  double bytes_read, bytes_written;
  void *reserved[4];
} ft_work;

// Runs only what decides the trips of loops and the branches taken.
FT_API ft_status ft_call_count(ft_call *call, ft_work *work);

typedef struct ft_timing_options {
  double seconds; // to spend on each kernel; 0.5 by default. A slow one still runs a few times.
  // Told now and then what fraction is done.
  void (*progress)(void *user, double fraction);
  void *user;
  void *reserved[4];
} ft_timing_options;

// In seconds for one call.
typedef struct ft_timing {
  double median, fastest, slowest;
  double spread; // the range of the middle half of the samples, over the median
  int samples;
  int64_t calls_per_sample;
  bool used_fallback;
  void *reserved[4];
} ft_timing;

// Times `count` kernels, which take turns so that a change in the machine's speed touches all. Each
// is warmed up first. What a kernel both reads and writes is restored before every call, outside
// the time measured. `options` may be null.
FT_API ft_status ft_call_time(ft_call *call, ft_kernel *const *kernels, int count,
                              const ft_timing_options *options, ft_timing *timings);

typedef struct ft_loop_time {
  int id;          // the selector is `#id`, in ft_kernel_program(kernel)
  int depth;       // how many of the listed loops are around it
  int64_t entries; // in one call
  double seconds;  // in one call, with all that is inside it
  double share;    // of the whole call
  void *reserved[2];
} ft_loop_time;

// Times the loops of a scheduled kernel, by compiling it again with a clock around them. A loop
// that is entered too often to time without slowing it is left out. Inside a parallel loop, the
// figures are those of the calling thread. Returns how many loops there are, or -1 on failure, and
// stores the first `capacity` in source order. Of `options`, which may be null, `cpu` is used.
FT_API int ft_call_profile(ft_call *call, ft_kernel *kernel, const ft_options *options,
                           ft_loop_time *loops, int capacity);

#endif
