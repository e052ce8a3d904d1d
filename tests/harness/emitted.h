// Runs emitted objects and C in this process: a compiler links them into a shared library, with
// nothing but -fopenmp -lm, and libffi calls them. This part does not depend on Criterion.
#pragma once

#include "harness/trial.h"

#include <ft/emit.h>

// A new folder, which is removed with the arena.
const char *temporary_folder(Arena *a);
// Runs a shell command. Null if it succeeds and prints nothing; else the command and its output.
const char *run_quietly(Arena *a, const char *command);

typedef LIST(ft_program *) ProgramList;

// Emits programs that have different names, as FT_EMIT_OBJECT, _C, _ASSEMBLY or _LLVM, and builds
// them with `compiler`, such as "gcc -O2 -fopenmp", under -Wall -Wextra. A failure or a warning is
// a fail(). The library stays loaded as long as the arena.
void *emitted_load(Arena *a, ProgramList programs, ft_format kind, const ft_options *options,
                   const char *compiler);
// Calls the trial's function in that library, and stores its result in the trial.
void emitted_call(Arena *a, void *library, Trial *trial);
// Likewise, for any function with the right signature, such as a typed entry.
void typed_call(Arena *a, void (*function)(void), Trial *trial);
