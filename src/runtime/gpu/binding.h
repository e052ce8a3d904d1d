// Joins a lowered kernel for a GPU with the host's side of its calls.
#pragma once

#include "codegen/llvm/jit.h"
#include "lower/lower.h"
#include "runtime/gpu/host.h"

#include <ft/kernel.h>

// The module with its device code as constant data, and an entry that begins and ends the call.
// It is `lowered` itself if that is for the CPU.
const Lowered *gpu_complete(Arena *a, const Lowered *lowered, const ft_options *options);

// The card whose limits and rates suit the one that a call would use; null without one.
const char *gpu_at_hand(void);

// A kernel for a card, which is unloaded with the arena; or with `emulated`, for the emulator.
GpuKernel *gpu_kernel_new(Arena *a, const Lowered *emulated);
// What the JIT must be given for it.
JitSymbolList gpu_symbols(Arena *a, GpuKernel *kernel);
// For an entry that has failed with FT_GPU_FAILED on this thread: what really happened.
Failure gpu_failure(void);
