// The one test of whether a scheduled kernel's result agrees with its reference.
#ifndef FT_COMPARE_H
#define FT_COMPARE_H

#include <ft/types.h>

typedef struct ft_compare_options {
  unsigned fp;      // the FT_FP flags that the kernel was compiled with
  int64_t length;   // the most rounded operations that feed one element, such as a sum's terms
  double magnitude; // the size of the terms, where they cancel and the results do not show it
  ft_type rounding; // the narrowest float type on the way, if it is not the result's own
  void *reserved[4];
} ft_compare_options;

typedef struct ft_difference {
  size_t count, first;              // how many elements disagree, and the first that does
  double expected, actual, allowed; // at that element
  // The largest error over its allowance among finite elements; at most 1 if all agree.
  double worst;
  void *reserved[4];
} ft_difference;

// Integers must be equal, and under FT_FP_STRICT floats must have the same bits, any NaN counting
// as one value. Otherwise NaNs and infinities must match, and a finite element may be off by
//
//     (16 + 4 * sqrt(length)) * epsilon * max(|expected|, rms, magnitude)
//
// where rms is the root mean square of the finite expected elements. `options` and `difference`
// may be null.
FT_API bool ft_compare(ft_type type, const void *expected, const void *actual, size_t count,
                       const ft_compare_options *options, ft_difference *difference);

#endif
