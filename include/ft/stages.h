// Steps for pipelines: loops that follow one another and hand arrays on. The first two take the
// loop of each stage that runs along one direction of the arrays, as in FT_LIST("Ly1", "Ly2").
#ifndef FT_STAGES_H
#define FT_STAGES_H

#include <ft/loops.h>

typedef struct ft_overlap_options {
  int64_t size;       // the trips of the last loop in a tile
  const char *around; // null, or a statement that the new loop holds too
  int64_t multiple;   // of which loops that fill locals make a whole number of trips; 0 for 1
  void *reserved[4];
} ft_overlap_options;

// Runs the stages tile by tile. Each tile computes all that it needs of the earlier stages, so
// tiles are independent. Returns the loop over the tiles.
FT_API const char *ft_overlap(ft_schedule *s, const char *const *loops, int count,
                              const ft_overlap_options *options);

// Takes the stages forward together, for `rows` trips of the last loop at a time, and makes rings
// of the locals between them. Returns the loop that they share.
FT_API const char *ft_slide(ft_schedule *s, const char *const *loops, int count, int64_t rows);

// Puts a loop of one trip around `loop`, over the fixed row of `var` that it uses in dimension
// `dim`. A border can then be a stage of the two steps above. Returns the new loop.
FT_API const char *ft_row_loop(ft_schedule *s, const char *loop, const char *var, int dim);

// Moves the sums of exp(x - m) in `second` into `first`, which finds the maximum m, in blocks of
// `size` trips; 0 is 1,024. Returns the loop over the blocks, and the one in it that sums.
FT_API ft_loop_pair ft_rescale(ft_schedule *s, const char *first, const char *second, int64_t size);

typedef struct ft_prefetch_ahead_options {
  int64_t distance; // in trips of the outer loop; 0 for 1
  int64_t cells;    // how far along the rows a trip of the inner loop goes; 0 for 1
  void *reserved[4];
} ft_prefetch_ahead_options;

// Has `loop` prefetch the rows of `var` that a later trip of `outer` is the first to read.
FT_API void ft_prefetch_ahead(ft_schedule *s, const char *loop, const char *var, const char *outer,
                              const ft_prefetch_ahead_options *options);

// Gives rows to a local with flat subscripts, such as one from malloc.
FT_API void ft_var_unflatten(ft_schedule *s, const char *var);

#endif
