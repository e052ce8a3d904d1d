// Targets by name, and questions about them.
#include "support/context.h"
#include "support/map.h"
#include "support/text.h"
#include "target/cards.h"
#include "target/cpus.h"

#include <ctype.h>
#include <string.h>

static bool has_word(const char *words, const char *word, size_t length) {
  for (const char *at = words; *at; at += strspn(at, " ")) {
    size_t size = strcspn(at, " ");
    if (size == length && memcmp(at, word, length) == 0)
      return true;
    at += size;
  }
  return false;
}

bool target_has(Target *t, const char *feature) {
  return has_word(t->features, feature, strlen(feature));
}

bool target_is_native(Target *t) {
  return strcmp(t->cpu, "native") == 0;
}

bool target_runs_on(Target *t, Target *host) {
  for (const char *at = t->features; *at; at += strspn(at, " ")) {
    size_t size = strcspn(at, " ");
    if (!has_word(host->features, at, size))
      return false;
    at += size;
  }
  return t->arch == host->arch;
}

const CpuFamily *cpu_family_of(const char *cpu) {
  for (int i = 0; i < cpu_family_count; i++)
    if (has_word(cpu_families[i].names, cpu, strlen(cpu)))
      return &cpu_families[i];
  return NULL;
}

static const char *baseline_cpu(ft_arch arch) {
  return arch == FT_ARCH_X86_64 ? "x86-64" : "generic";
}

// Null for a missing or empty name.
static const char *lower_case(Arena *a, const char *name) {
  if (!name || !*name)
    return NULL;
  char *copy = arena_string(a, name);
  for (char *at = copy; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return copy;
}

static ft_arch arch_of_triple(ft_context *ctx, const char *triple) {
  static const struct {
    const char *name;
    ft_arch arch;
  } archs[] = {{"x86_64", FT_ARCH_X86_64},
               {"x86-64", FT_ARCH_X86_64},
               {"amd64", FT_ARCH_X86_64},
               {"aarch64", FT_ARCH_AARCH64},
               {"arm64", FT_ARCH_AARCH64}};
  const char *systems = "-linux -linux-gnu -pc-linux -pc-linux-gnu -unknown-linux "
                        "-unknown-linux-gnu -none-linux-gnu -redhat-linux -suse-linux";
  for (int i = 0; i < COUNT_OF(archs); i++) {
    size_t length = strlen(archs[i].name);
    if (strncmp(triple, archs[i].name, length) != 0)
      continue;
    const char *rest = triple + length;
    if (!*rest || has_word(systems, rest, strlen(rest)))
      return archs[i].arch;
  }
  fail(ctx, FT_UNSUPPORTED,
       "unknown target '%s'; the targets are x86_64-linux-gnu and aarch64-linux-gnu", triple);
}

static _Noreturn void refuse_cpu(Arena *a, ft_arch arch, const char *cpu) {
  StringList known = {0}, examples = {0};
  for (int i = 0; i < cpu_family_count; i++) {
    if (cpu_families[i].arch != arch)
      continue;
    int first = known.count;
    for (const char *at = cpu_families[i].names; *at; at += strspn(at, " ")) {
      PUSH(a, known, arena_substring(a, at, strcspn(at, " ")));
      at += strlen(LAST(known));
    }
    PUSH(a, examples, known.at[first]);
  }
  const char *near = nearest_word(cpu, known);
  fail(arena_context(a), FT_INVALID, "unknown CPU '%s' for %s; %s", cpu,
       arch == FT_ARCH_X86_64 ? "x86-64" : "AArch64",
       near ? format(a, "did you mean '%s'?", near)
            : format(a, "some known ones are %s", join(a, examples, ", ")));
}

typedef struct {
  Arena *arena;
  Map by_cpu;
} NamedTargets;

static void *new_named_targets(Arena *a) {
  return MAKE(a, NamedTargets, a);
}

Target *target_named(ft_context *ctx, const char *triple, const char *cpu) {
  Target *host = target_host(ctx);
  if (!triple && !cpu)
    return host;
  SCRATCH(a, ctx);
  triple = lower_case(a, triple);
  cpu = lower_case(a, cpu);
  ft_arch arch = triple && strcmp(triple, "native") != 0 ? arch_of_triple(ctx, triple) : host->arch;
  if (arch == host->arch && (!cpu || strcmp(cpu, "native") == 0))
    return host;
  if (!cpu || strcmp(cpu, "generic") == 0)
    cpu = baseline_cpu(arch);
  const CpuFamily *family = cpu_family_of(cpu);
  if (!family || family->arch != arch)
    refuse_cpu(a, arch, cpu);

  NamedTargets *named = context_state(ctx, new_named_targets);
  ft_target *t = map_get_string(&named->by_cpu, cpu);
  if (!t) {
    t = NEW(named->arena, ft_target);
    *t = target_of_family(family, arena_string(named->arena, cpu));
    map_put_string(named->arena, &named->by_cpu, t->cpu, t);
  }
  return t;
}

// The context's one copy of a variant of a named target.
static Target *intern(ft_context *ctx, ft_target t) {
  SCRATCH(a, ctx);
  NamedTargets *named = context_state(ctx, new_named_targets);
  const char *name = format(a, "%s with %d %d %d %d %s", t.cpu, t.cores, t.cores_are_guessed,
                            t.threads_per_core, t.l3_cores, t.card ? t.card->name : "");
  ft_target *kept = map_get_string(&named->by_cpu, name);
  if (!kept) {
    kept = arena_copy(named->arena, &t, 1, sizeof t);
    map_put_string(named->arena, &named->by_cpu, arena_string(named->arena, name), kept);
  }
  return kept;
}

Target *target_for_threads(ft_context *ctx, Target *t, int threads) {
  bool is_guess = threads == FT_ANY_THREADS;
  threads = is_guess ? FT_TYPICAL_CORES : threads;
  if (threads < 0 || threads > FT_MAX_THREADS)
    fail(ctx, FT_INVALID, "the option `threads` is %d, which is not between 0 and %d", threads,
         FT_MAX_THREADS);
  if (!threads || (threads == t->cores && !is_guess && !t->cores_are_guessed))
    return t;
  ft_target resized = *t;
  resized.cores = threads;
  resized.cores_are_guessed = is_guess;
  resized.threads_per_core = 1;
  resized.l3_cores = 0;
  return intern(ctx, resized);
}

Target *target_with_gpu(ft_context *ctx, Target *host, const char *gpu) {
  ft_target t = *host;
  t.card = card_named(ctx, gpu);
  return intern(ctx, t);
}

const ft_target *ft_target_named(ft_context *ctx, const char *triple, const char *cpu) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  return target_named(ctx, triple, cpu);
}

const ft_target *ft_target_with_gpu(ft_context *ctx, const ft_target *host, const char *gpu) {
  if (!ctx || !host)
    return NULL;
  GUARD(ctx, NULL);
  return target_with_gpu(ctx, host, gpu);
}
