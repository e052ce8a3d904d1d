// Automatic scheduling. It runs nothing, is deterministic, and applies only the public steps, so
// the log is a script that replays without it, with its reasons as comments. Loops that already
// have threads, vectors or unrolling are left as they are. Options may be null.
#ifndef FT_AUTO_H
#define FT_AUTO_H

#include <ft/schedule.h>

typedef struct ft_auto_options {
  // Typical values of integer parameters, such as "m=1024 n=64". They guide the choices; the result
  // is right at every size. Those not given are guessed from the arrays' ranks.
  const char *sizes;
  int threads;        // to plan for; 0 for the target's cores, 1 for no threads
  bool use_libraries; // matrix products may become calls of CBLAS
  void *reserved[4];
} ft_auto_options;

// What the cost model expects of one call. It is usually within a factor of two.
typedef struct ft_estimate {
  double seconds; // of the program as it is scheduled, with its entry tests and thread starts
  // Of the loops that it was scheduled from, as a C compiler would vectorize them, with threads
  // where they have OpenMP pragmas.
  double plain_seconds;
  double busy; // the part of the threads that the schedule gives work to, from 0 to 1
  void *reserved[4];
} ft_estimate;

// Estimates the time of the schedule for the `sizes` and `threads` of the options, which need not
// be those that were planned for. It runs nothing and leaves the schedule as it is. A failure is
// reported in the context.
FT_API ft_status ft_schedule_estimate(ft_schedule *s, const ft_auto_options *options,
                                      ft_estimate *estimate);

// Runs the passes below in their order, except for ft_auto_pluto and ft_auto_reorder.
FT_API void ft_auto_schedule(ft_schedule *s, const ft_auto_options *options);

// Where a stride is a parameter, gives the nest a version for its usual value, such as 1.
FT_API void ft_auto_strides(ft_schedule *s, const ft_auto_options *options);
// Brings loops that were unrolled, blocked or flattened by hand back to their plain form, by the
// steps of <ft/idioms.h>.
FT_API void ft_auto_normalize(ft_schedule *s, const ft_auto_options *options);
// Gives each iteration its own copy of an array that the loop only uses as scratch.
FT_API void ft_auto_privatize(ft_schedule *s, const ft_auto_options *options);
// Recomputes locals where that costs less than storing and loading them.
FT_API void ft_auto_inline(ft_schedule *s, const ft_auto_options *options);
// Makes matrix products calls of CBLAS. ft_auto_schedule does so only with `use_libraries`.
FT_API void ft_auto_use_lib(ft_schedule *s, const ft_auto_options *options);
// Tiles factorisations and triangular solves, so that most of their work is matrix products.
FT_API void ft_auto_recurrences(ft_schedule *s, const ft_auto_options *options);
// Takes pivots in blocks, so that other rows get all their updates while in cache.
FT_API void ft_auto_pivots(ft_schedule *s, const ft_auto_options *options);
// Brings nests that share a large array next to each other.
FT_API void ft_auto_swap(ft_schedule *s, const ft_auto_options *options);
// Computes large temporaries strip by strip, inside the loop that reads them.
FT_API void ft_auto_compute_at(ft_schedule *s, const ft_auto_options *options);
// Separates statements that could be vectorized from those that cannot, and fuses neighbouring
// nests that pass over the same large array.
FT_API void ft_auto_fission_fuse(ft_schedule *s, const ft_auto_options *options);
// Gives the trips at a clamped or periodic border loops of their own, so that the rest are dense.
FT_API void ft_auto_peel(ft_schedule *s, const ft_auto_options *options);
// Gives lanes to independent recurrences, in transposed copies of their rows.
FT_API void ft_auto_transpose(ft_schedule *s, const ft_auto_options *options);
// Keeps the arrays of repeated in-place sweeps by diagonals, which then fill vectors.
FT_API void ft_auto_diagonals(ft_schedule *s, const ft_auto_options *options);
// Skews and tiles repeated sweeps, so that several run while their data is in cache.
FT_API void ft_auto_time_tile(ft_schedule *s, const ft_auto_options *options);
// Gives each matrix product in a sum of several a nest of its own.
FT_API void ft_auto_split_sum(ft_schedule *s, const ft_auto_options *options);
// Puts sums of products of narrow numbers onto instructions, with the packing that those need.
FT_API void ft_auto_tensorize(ft_schedule *s, const ft_auto_options *options);
// Chooses loop order, cache tiles, packing, register tiles and vector loops.
FT_API void ft_auto_tile(ft_schedule *s, const ft_auto_options *options);
// Frees the loops whose trips only scalars tie together: counters, earlier values and flags.
FT_API void ft_auto_untangle(ft_schedule *s, const ft_auto_options *options);
// Vectorizes innermost loops whose trips depend on each other, by the steps of <ft/serial.h>.
FT_API void ft_auto_vectorize_serial(ft_schedule *s, const ft_auto_options *options);
// Writes results that no cache could hold past the caches.
FT_API void ft_auto_stream(ft_schedule *s, const ft_auto_options *options);
// Asks early for rows that must come from memory.
FT_API void ft_auto_prefetch(ft_schedule *s, const ft_auto_options *options);
// Gives threads to the loops whose work pays for them.
FT_API void ft_auto_parallelize(ft_schedule *s, const ft_auto_options *options);
// Unrolls serial loops of a few trips.
FT_API void ft_auto_unroll(ft_schedule *s, const ft_auto_options *options);

// Fuses neighbouring nests that depend on each other, by the Pluto search.
FT_API void ft_auto_pluto(ft_schedule *s, const ft_auto_options *options);
// Only reorders loops: those with the longest strides go outermost.
FT_API void ft_auto_reorder(ft_schedule *s, const ft_auto_options *options);

#endif
