// Steps on loops and statements; docs/steps.md has an example of each. Options may be null.
#ifndef FT_LOOPS_H
#define FT_LOOPS_H

#include <ft/schedule.h>

// A loop and one inside it.
typedef struct ft_loop_pair {
  const char *outer, *inner;
} ft_loop_pair;

// A statement and one after it.
typedef struct ft_stmt_pair {
  const char *first, *second;
} ft_stmt_pair;

typedef enum ft_side { FT_BEFORE, FT_AFTER } ft_side;

typedef struct ft_split_options {
  int64_t factor; // the most trips of the inner loop; or else
  int64_t nparts; // the trips of the outer loop
  int64_t shift;  // idle slots before the first iteration
  bool aligned;   // cut at the multiples of `factor`, wherever the loop begins
  void *reserved[4];
} ft_split_options;

// Makes two nested loops of one.
FT_API ft_loop_pair ft_split(ft_schedule *s, const char *loop, int64_t factor);
FT_API ft_loop_pair ft_split_with(ft_schedule *s, const char *loop,
                                  const ft_split_options *options);

// What becomes of statements that stand between the loops.
typedef enum ft_reorder_mode {
  FT_REORDER_MOVE_OUT, // they get loops of their own
  FT_REORDER_PERFECT,  // the step is refused
  FT_REORDER_MOVE_IN   // they run in the first or last iteration of the inner loop
} ft_reorder_mode;

typedef struct ft_reorder_options {
  ft_reorder_mode mode;
  void *reserved[4];
} ft_reorder_options;

// Puts nested loops in the order given, outermost first. Loops between them keep their depth.
FT_API void ft_reorder(ft_schedule *s, const char *const *loops, int count);
FT_API void ft_reorder_with(ft_schedule *s, const char *const *loops, int count,
                            const ft_reorder_options *options);

// Splits each of `count` nested loops by its factor and moves the outer halves outermost. `tiled`,
// if not null, receives a pair for each loop.
FT_API void ft_tile(ft_schedule *s, const char *const *loops, int count, const int64_t *factors,
                    ft_loop_pair *tiled);

// Makes one loop of two nested ones.
FT_API const char *ft_merge(ft_schedule *s, const char *outer, const char *inner);

typedef struct ft_fission_options {
  bool no_enlarge; // refuse, where a local that crosses the cut would gain a dimension
  void *reserved[4];
} ft_fission_options;

// Makes two consecutive loops of one, cut before the first match of `cut` or after its last. The
// result is null for a half that would be empty.
FT_API ft_stmt_pair ft_fission(ft_schedule *s, const char *loop, ft_side side, const char *cut);
FT_API ft_stmt_pair ft_fission_with(ft_schedule *s, const char *loop, ft_side side, const char *cut,
                                    const ft_fission_options *options);

typedef struct ft_fuse_options {
  bool strict; // refuse, where the loops are not known to make as many trips
  int64_t lag; // the second loop runs this many trips behind the first
  void *reserved[4];
} ft_fuse_options;

// Makes one loop of two consecutive ones. A null `second` is the loop that follows `first`.
FT_API const char *ft_fuse(ft_schedule *s, const char *first, const char *second);
FT_API const char *ft_fuse_with(ft_schedule *s, const char *first, const char *second,
                                const ft_fuse_options *options);

// Puts consecutive statements in the order given. Each selector may match several.
FT_API void ft_swap(ft_schedule *s, const char *const *stmts, int count);

// Moves a statement before the first match of `destination` or after its last. `inner` is the
// statement; `outer` is the outermost copy of a loop that it left, or else the statement again.
FT_API ft_loop_pair ft_move_to(ft_schedule *s, const char *stmt, ft_side side,
                               const char *destination);

// Gives the first `count` iterations a loop of their own, or with a negative count the last ones.
FT_API ft_stmt_pair ft_peel(ft_schedule *s, const char *loop, int64_t count);
// Likewise those before the iterator reaches `until`: C, over integer parameters and outer
// iterators.
FT_API ft_stmt_pair ft_peel_until(ft_schedule *s, const char *loop, const char *until);

typedef struct ft_unroll_options {
  int factor;     // copies of the body; 0 for one for each trip
  bool immediate; // copy now, so that later steps can select the copies
  void *reserved[4];
} ft_unroll_options;

// Marks a loop to be written out, a copy of its body for each trip.
FT_API void ft_unroll(ft_schedule *s, const char *loop);
FT_API void ft_unroll_with(ft_schedule *s, const char *loop, const ft_unroll_options *options);

// Runs `factor` iterations of a loop together, inside the loops of its body. `outer` counts the
// groups, and `inner` is the unrolled loop over one group.
FT_API ft_loop_pair ft_unroll_and_jam(ft_schedule *s, const char *loop, int factor);

// Unrolls a loop and interleaves the copies: all of its first statement, then all of its second.
FT_API void ft_blend(ft_schedule *s, const char *loop);

typedef struct ft_vectorize_options {
  int width; // lanes; 0 to fill a register
  void *reserved[4];
} ft_vectorize_options;

// Runs a loop's iterations in the lanes of vectors. It may be an outer loop, and of any length.
FT_API void ft_vectorize(ft_schedule *s, const char *loop);
FT_API void ft_vectorize_with(ft_schedule *s, const char *loop,
                              const ft_vectorize_options *options);

// How threads that update one cell combine their results.
typedef enum ft_reduction_mode {
  FT_REDUCTION_AUTO,
  FT_REDUCTION_PRIVATE,
  FT_REDUCTION_ATOMIC,
  FT_REDUCTION_NONE // the step is refused if they would have to
} ft_reduction_mode;

typedef struct ft_parallelize_options {
  bool dynamic;  // threads take chunks as they become free
  int64_t chunk; // iterations in one; 0 for the default
  ft_reduction_mode reduction;
  int64_t min_trips; // with fewer, the loop runs on the calling thread
  int64_t min_work;  // likewise if its innermost loops make fewer trips than this in all
  void *reserved[3];
} ft_parallelize_options;

// Shares a loop's iterations among threads.
FT_API void ft_parallelize(ft_schedule *s, const char *loop, ft_parallel_scope scope);
FT_API void ft_parallelize_with(ft_schedule *s, const char *loop, ft_parallel_scope scope,
                                const ft_parallelize_options *options);

// Gives `nest` the parallel loop of `reference`, so that each element of `var` stays with one
// thread. Returns the new loop.
FT_API const char *ft_parallelize_as(ft_schedule *s, const char *nest, const char *reference,
                                     const char *var);

typedef struct ft_separate_tail_options {
  const char *within;      // the statement to work in; null for the whole kernel
  bool no_duplicated_defs; // pass over loops that declare locals
  void *reserved[4];
} ft_separate_tail_options;

// Cuts serial loops where a condition or a bound inside them flips, so that it vanishes.
FT_API void ft_separate_tail(ft_schedule *s);
FT_API void ft_separate_tail_with(ft_schedule *s, const ft_separate_tail_options *options);

// Makes two copies of a statement, to be scheduled apart: `first` runs where `condition` holds and
// `second` elsewhere. The condition is C, over integer parameters and enclosing iterators.
FT_API ft_stmt_pair ft_specialize(ft_schedule *s, const char *stmt, const char *condition);

#endif
