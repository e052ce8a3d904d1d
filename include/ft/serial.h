// Steps for loops that look serial as they are written. Each gives the loop, or a part of its work,
// a form that ft_vectorize accepts.
#ifndef FT_SERIAL_H
#define FT_SERIAL_H

#include <ft/loops.h>

// Computes from the iterator the scalars that each trip hands to the next: counters, and values
// kept from earlier trips. Returns the loop, whose first trips may have moved to a loop ahead of
// it.
FT_API const char *ft_close_scalars(ft_schedule *s, const char *loop);

// Where trips only overwrite a cell, as with a flag or the last index that passes a test, the loop
// finds which trip is the last to do so, and the store follows it.
FT_API void ft_defer_stores(ft_schedule *s, const char *loop);

// Orders the statements of a loop so that each depends only on earlier ones, also across trips.
FT_API void ft_sort_body(ft_schedule *s, const char *loop);

// For a loop that ends in an `if`: tests `size` trips at a time, and runs only the blocks in which
// the condition holds somewhere. Returns the loop that tests. A size of 0 is the default.
FT_API const char *ft_skip_blocks(ft_schedule *s, const char *loop, int size);

// For such a loop whose trips do not change the condition: lists the trips of each block that pass,
// and runs those without a branch. `first` is the loop that tests, and `second` the one that runs a
// block in which all pass.
FT_API ft_stmt_pair ft_compact(ft_schedule *s, const char *loop, int size);

// For a counting loop that may leave early: tests `size` trips at a time for a way out, where their
// cells are known to exist. `first` is the loop that tests, and `second` the one that runs a block
// without a way out, or null if such trips do nothing.
FT_API ft_stmt_pair ft_look_ahead(ft_schedule *s, const char *loop, int size);

#endif
