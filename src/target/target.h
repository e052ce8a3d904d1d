// Targets, from our own table of CPU features and from the operating system.
#pragma once

#include "ast/type.h"

#include <ft/target.h>

typedef const ft_target Target;

// As ft_target_host and ft_target_named.
Target *target_host(ft_context *ctx);
Target *target_named(ft_context *ctx, const char *triple, const char *cpu);
// The same machine with a core for each of the threads that were asked for, or `t` if that is 0.
// FT_ANY_THREADS is for code that will run on machines that are not known.
Target *target_for_threads(ft_context *ctx, Target *t, int threads);
// As ft_target_with_gpu. cards.h describes the card.
Target *target_with_gpu(ft_context *ctx, Target *host, const char *gpu);
// Fills in the caches and the cores from Linux's files, which lie under `root`, "" on a real
// system. `cpus` is how many the process may run on.
void target_read_system(ft_target *t, const char *root, int cpus);

bool target_is_native(Target *t);
// `feature` is one of sse4.2, avx, avx2, fma, f16c, avxvnni, avx512 (F, VL, BW and DQ together),
// avx512vnni and avx512bf16; or neon, fma, dotprod, i8mm and bf16.
bool target_has(Target *t, const char *feature);
// Whether `host` has every feature of `t`.
bool target_runs_on(Target *t, Target *host);

// How many values of the type fill a vector register.
static inline int target_lanes(Target *t, Type type) {
  return t->vector_bytes / (int)ft_type_size(type);
}
