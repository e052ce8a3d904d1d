// Kernels that the C compiler has read under unusual rules. Each takes bytes and a number.
#pragma once

#include <ft/source.h>

typedef struct {
  const ft_source *source;
  int (*function)(const void *bytes, int x);
} OtherRules;

extern const OtherRules other_rules[5];
// This one reads an integer before and after it stores the float 0, and returns the sum.
extern const ft_source *const aliasing_source;
