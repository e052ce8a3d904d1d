// The machine that code is made for, as plain data.
#ifndef FT_TARGET_H
#define FT_TARGET_H

#include <ft/context.h>

typedef enum ft_arch { FT_ARCH_X86_64 = 1, FT_ARCH_AARCH64 } ft_arch;

// The cores that are planned for where the machine that will run the code is not known, and the
// most threads that can be asked for.
enum { FT_TYPICAL_CORES = 4, FT_MAX_THREADS = 4096 };

// For `threads`, in a schedule or a kernel that will run on machines that are not known.
enum { FT_ANY_THREADS = INT32_MIN };

// Only the library makes these, and they last as long as the context. New fields go at the end.
typedef struct ft_target {
  ft_arch arch;
  const char *triple;   // "x86_64-unknown-linux-gnu"
  const char *cpu;      // as GCC and LLVM spell it, or "native" for this machine
  const char *features; // those that shape a kernel, such as "sse4.2 avx avx2 fma"
  int vector_bytes;     // of the widest register
  int vector_registers;
  bool has_fma;
  bool has_masked_memory; // loads and stores of 32- and 64-bit lanes under a mask
  bool has_gather;
  // In bytes. The host's come from the operating system; a named CPU gets typical ones.
  int64_t cache_line, l1_bytes, l2_bytes, l3_bytes;
  // Likewise. On the host, the logical CPUs that this process may run on, up to its CPU quota.
  int cores;
  int threads_per_core;       // more than 1 if some of those are SMT siblings
  int l3_cores;               // how many of them share a last cache; 0 if all do
  bool cores_are_guessed;     // so plans are made to suit any number from 2 to 64
  const struct ft_card *card; // of the GPU that the loops run on; null if they run on this CPU
} ft_target;

// Describes this machine.
FT_API const ft_target *ft_target_host(ft_context *ctx);
// Describes another machine. `triple` is for Linux on x86-64 or AArch64, such as
// "aarch64-linux-gnu" or just "aarch64"; null is the host's. `cpu` is a name such as "x86-64-v3" or
// "neoverse-n1"; null is this machine's CPU, or the baseline of another architecture.
FT_API const ft_target *ft_target_named(ft_context *ctx, const char *triple, const char *cpu);
// The machine `host` with an NVIDIA card such as "sm_90", on which kernels then run. Null is
// "sm_80". Code for one card runs on all later ones.
FT_API const ft_target *ft_target_with_gpu(ft_context *ctx, const ft_target *host, const char *gpu);

#endif
