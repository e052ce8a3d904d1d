// Calls a kernel that ftc compiled during the build, and prints one of its results.
#include "scale.h"

#include <stdio.h>

int main(void) {
  float x[100];
  for (int i = 0; i < 100; i++)
    x[i] = (float)i;
  scale(100, x);
  printf("%g\n", x[99]);
  return 0;
}
