// The inside of a kernel.
#pragma once

#include "codegen/codegen.h"
#include "runtime/gpu/host.h"
#include "runtime/image.h"

struct ft_kernel {
  Arena *arena;
  ft_options options;
  ft_program *given;
  ft_program *scheduled; // null after a cache hit on a script, until somebody asks for it
  Image image;
  Bytes packed; // the image as bytes, once they have been needed
  bool was_cached;
  bool takes_halves;
  InnerEntry *inner;
  void (*typed)(void);
  GpuKernel *gpu;            // null for the CPU
  struct Versions *versions; // of a kernel that specializes, which has no inner entry of its own
};

// A kernel without code, in a new arena.
ft_kernel *kernel_new(ft_program *program, const ft_options *options);
// Loads its image's object, and finds the entries.
void kernel_link(ft_kernel *k);
bool kernel_runs_on_card(const ft_kernel *k);

// specialize.c
struct Versions *versions_new(ft_kernel *k);
// The version for these arguments, compiled if need be. If it cannot be, null, and `failure` says
// why. Threads may call this at once.
const ft_kernel *version_for(struct Versions *versions, const Value *args, Failure *failure);
int versions_count(const struct Versions *versions);
