// The table of CPUs, for the other files of this folder.
#pragma once

#include "support/list.h"
#include "target/target.h"

// CPUs that look alike to a kernel.
typedef struct {
  ft_arch arch;
  const char *names; // divided by spaces; the first is the plainest
  const char *features;
  int vector_bytes, vector_registers;
  int l2_kib; // typical
} CpuFamily;

// Within an architecture, the first is its baseline.
extern const CpuFamily cpu_families[];
extern const int cpu_family_count;

// A target with the family's features and typical caches.
ft_target target_of_family(const CpuFamily *family, const char *cpu);
// Null if there is no such CPU.
const CpuFamily *cpu_family_of(const char *cpu);
