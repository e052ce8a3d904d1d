// Loading objects into this process, through LLVM's ORC.
#pragma once

#include "support/file.h"
#include "support/list.h"

typedef struct {
  const char *name;
  uintptr_t address;
} JitSymbol;
typedef LIST(JitSymbol) JitSymbolList;

// Links an object and fills in the addresses of `wanted`. What it refers to is looked for in
// `given`, then among the context's outside symbols, then in the C, maths and OpenMP libraries.
// The code lasts as long as the arena.
void jit_load(Arena *a, Bytes object, JitSymbolList given, JitSymbolList wanted);
