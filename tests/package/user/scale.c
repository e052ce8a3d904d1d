#include "factor.h"

#include <ft/language.h>

#ifndef OFFSET
#define OFFSET 0
#endif

void scale(int n, float x[n]) {
  ft_assume(n >= 0);
  for (int i = 0; i < n; i++)
    x[i] = FACTOR * x[i] + OFFSET;
}
