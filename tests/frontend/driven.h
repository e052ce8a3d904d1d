// Checks kernels whose arguments cannot be made up: each comes with C that calls it and prints what
// happened. What it prints for the C function it must also print for the interpreter, the JIT with
// and without a schedule, an object, and emitted C.
#pragma once

#include "harness/check.h"

typedef struct {
  const char *name; // of the kernel. No name at file scope is that of another sample
  const char *text; // it has the standard headers
  // Statements, in which `k` is the kernel and `out` a stream. SHOW(x) prints the bytes of a
  // variable, and FILL(array) gives it small numbers of both signs.
  const char *driver;
  const char *script; // by default, auto_schedule
  const char *shows;  // text that the program must contain before that; may be null
} Driven;

void check_driven(const Driven *samples, int count);
#define CHECK_DRIVEN(array) check_driven(array, sizeof(array) / sizeof *(array))
