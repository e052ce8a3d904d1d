// Steps that give loops new coordinates; docs/steps.md has an example of each.
#ifndef FT_AFFINE_H
#define FT_AFFINE_H

#include <ft/schedule.h>

// Adds `offset` to the values that a loop's iterator takes. Returns the loop.
FT_API const char *ft_shift(ft_schedule *s, const char *loop, int64_t offset);
// Runs a loop's iterations in the opposite order. Returns the loop.
FT_API const char *ft_reverse(ft_schedule *s, const char *loop);
// Delays `inner` by `factor` for each unit that the iterator of `outer` advances. Returns `inner`.
FT_API const char *ft_skew(ft_schedule *s, const char *outer, const char *inner, int64_t factor);

enum { FT_MAX_NEST = 16 };

// Nested loops, outermost first. There are none after a refusal.
typedef struct ft_nest {
  const char *loops[FT_MAX_NEST];
  int count;
  int parallel; // how many of the first carry no dependence
} ft_nest;

// Runs the iterations of nested loops in the lexicographic order of new coordinates. `map` gives
// those in terms of the iterators, as "i + j, j". Or it names the iterators itself, as
// "[x, y] -> [y, x]".
FT_API ft_nest ft_permute(ft_schedule *s, const char *const *loops, int count, const char *map);

// Searches for coordinates in which a perfect nest can be tiled, and run in parallel if possible.
// The nest is `loop` and those inside it, `depth` in all, or as many as there are if that is 0.
FT_API ft_nest ft_pluto_permute(ft_schedule *s, const char *loop, int depth);

typedef struct ft_pluto_fuse_options {
  int first_depth, second_depth; // the loops in each nest; 0 for as many as there are
  void *reserved[4];
} ft_pluto_fuse_options;

// Fuses two consecutive nests, shifted, skewed or permuted as their dependences require. Returns
// the loops that they now share. `options` may be null.
FT_API ft_nest ft_pluto_fuse(ft_schedule *s, const char *first, const char *second,
                             const ft_pluto_fuse_options *options);

#endif
