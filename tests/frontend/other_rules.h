// Kernels that the C compiler has read under unusual rules. Each takes bytes and a number.
#pragma once

#include <ft/source.h>

typedef struct {
  const ft_source *source;
  int (*function)(const void *bytes, int x);
} OtherRules;

extern const OtherRules other_rules[5];
