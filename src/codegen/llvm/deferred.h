// A fallback is optimized when it is first called. Most kernels never run theirs,
// so an object for the JIT has it twice: compiled quickly, and as bitcode. A call asks
// JIT_OPTIMIZED for the good code, and runs the quick code if there is none.
#pragma once

#include "codegen/llvm/jit.h"

#define JIT_OPTIMIZED "ft.optimized" // deferred_code
#define JIT_DEFERRED "ft.deferred"   // the object's Deferred
#define JIT_BITCODE "ft.bitcode"     // the one function of such bitcode

typedef struct Deferred Deferred;

// For one object, whose code has these imports. It lasts as long as the arena.
Deferred *deferred_new(Arena *a, const JitSymbolList *imports);
// Null if it cannot be compiled. Any thread may call this, and it touches no context of the user.
void *deferred_code(Deferred *d, const char *bitcode, size_t size);

// module.c: an object for this machine, through -O3.
Bytes llvm_compile_bitcode(Arena *a, Bytes bitcode);
