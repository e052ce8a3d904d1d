// The CPUs that can be named. Every name is one that LLVM knows as a 64-bit CPU: it would print a
// warning for an unknown one, and exit for a 32-bit one.
#include "target/cpus.h"

#define AVX2 "sse4.2 avx avx2 fma f16c"
#define AVX512 AVX2 " avx512"
#define NEON "neon fma"

const CpuFamily cpu_families[] = {
    {FT_ARCH_X86_64, "x86-64 nocona core2 penryn k8 opteron athlon64 amdfam10 barcelona btver1", "",
     16, 16, 256},
    {FT_ARCH_X86_64, "x86-64-v2 nehalem corei7 westmere silvermont goldmont goldmont-plus tremont",
     "sse4.2", 16, 16, 256},
    {FT_ARCH_X86_64, "sandybridge corei7-avx bdver1", "sse4.2 avx", 32, 16, 256},
    {FT_ARCH_X86_64, "ivybridge core-avx-i btver2", "sse4.2 avx f16c", 32, 16, 256},
    {FT_ARCH_X86_64, "bdver2 bdver3", "sse4.2 avx fma f16c", 32, 16, 1024},
    {FT_ARCH_X86_64, "x86-64-v3 haswell core-avx2 broadwell skylake bdver4", AVX2, 32, 16, 256},
    {FT_ARCH_X86_64, "znver1 znver2 znver3", AVX2, 32, 16, 512},
    {FT_ARCH_X86_64,
     "alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake pantherlake gracemont "
     "sierraforest grandridge clearwaterforest",
     AVX2 " avxvnni", 32, 16, 1024},
    {FT_ARCH_X86_64, "x86-64-v4 skylake-avx512 cannonlake", AVX512, 64, 32, 1024},
    {FT_ARCH_X86_64, "cascadelake icelake-client icelake-server tigerlake rocketlake",
     AVX512 " avx512vnni", 64, 32, 1024},
    {FT_ARCH_X86_64, "cooperlake znver4", AVX512 " avx512vnni avx512bf16", 64, 32, 1024},
    {FT_ARCH_X86_64, "znver5", AVX512 " avxvnni avx512vnni avx512bf16", 64, 32, 1024},
    {FT_ARCH_X86_64, "sapphirerapids emeraldrapids graniterapids graniterapids-d",
     AVX512 " avxvnni avx512vnni avx512bf16", 64, 32, 2048},
    {FT_ARCH_AARCH64,
     "generic cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 carmel thunderx2t99 a64fx",
     NEON, 16, 32, 512},
    {FT_ARCH_AARCH64, "cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 tsv110",
     NEON " dotprod", 16, 32, 512},
    {FT_ARCH_AARCH64, "neoverse-n1 cortex-x1 apple-m1", NEON " dotprod", 16, 32, 1024},
    {FT_ARCH_AARCH64, "cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-a725",
     NEON " dotprod i8mm bf16", 16, 32, 512},
    {FT_ARCH_AARCH64,
     "neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 cortex-x2 cortex-x3 cortex-x4 "
     "cortex-x925 ampere1 ampere1a ampere1b apple-m2 apple-m3 apple-m4 oryon-1",
     NEON " dotprod i8mm bf16", 16, 32, 1024},
};

const int cpu_family_count = COUNT_OF(cpu_families);

ft_target target_of_family(const CpuFamily *family, const char *cpu) {
  ft_target t = {.arch = family->arch,
                 .triple = family->arch == FT_ARCH_X86_64 ? "x86_64-unknown-linux-gnu"
                                                          : "aarch64-unknown-linux-gnu",
                 .cpu = cpu,
                 .features = family->features,
                 .vector_bytes = family->vector_bytes,
                 .vector_registers = family->vector_registers,
                 .cache_line = 64,
                 .l1_bytes = 32 << 10,
                 .l2_bytes = family->l2_kib << 10,
                 .l3_bytes = 8 << 20,
                 .cores = FT_TYPICAL_CORES,
                 .threads_per_core = 1,
                 .cores_are_guessed = true};
  t.has_fma = target_has(&t, "fma");
  t.has_masked_memory = target_has(&t, "avx");
  t.has_gather = target_has(&t, "avx2");
  return t;
}
