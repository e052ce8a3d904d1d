// Steps for nests in which each result needs those before it, such as factorisations and triangular
// solves. Together they turn most of the work into matrix products.
#ifndef FT_RECURRENCES_H
#define FT_RECURRENCES_H

#include <ft/loops.h>

// Tiles a nest of any shape by the cells of `var` that it writes. There is a size for each of its
// `rank` dimensions: 0 leaves one whole, and a negative size takes its tiles backwards. `tiles` is
// null, or has room for `rank` selectors, and gets the new loops, outermost first.
FT_API void ft_tile_by(ft_schedule *s, const char *loop, const char *var, const int64_t *sizes,
                       int rank, bool by_columns, const char **tiles);

typedef struct ft_split_off_options {
  // Null for all runs of the statement. Else a loop around it, and the range of its iterator that
  // moves, over the symbols outside `from`. Either end may be null.
  const char *along, *begin, *end;
  const char *condition; // null, or a condition on those symbols without which nothing moves
  bool behind;           // the new nest follows the old one
  void *reserved[4];
} ft_split_off_options;

// Gives a statement a nest of its own, ahead of the loop `from`. Returns that nest.
FT_API const char *ft_split_off(ft_schedule *s, const char *stmt, const char *from,
                                const ft_split_off_options *options);

// Makes two statements of `c += x + y`, one for each term.
FT_API ft_stmt_pair ft_split_sum(ft_schedule *s, const char *stmt);

#endif
