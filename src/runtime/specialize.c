// Kernels that keep a compiled version for each value of chosen parameters.
//
// A call may come from any thread and must not touch the user's context, so versions are compiled
// in a private one, under a lock. It reads the program's nodes, which never change and which the
// kernel keeps alive. Finding a version takes no lock: the lists only grow, at their heads.
#include "ast/walk.h"
#include "runtime/kernel.h"
#include "runtime/options.h"
#include "support/context.h"
#include "support/map.h"
#include "support/text.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { BUCKETS = 64 };

typedef const struct Version {
  const struct Version *next;
  const uint64_t *bits;    // of each chosen parameter
  const ft_kernel *kernel; // null if it could not be compiled
  Failure failure;
} Version;

typedef struct Versions {
  const ft_kernel *owner;
  IntList chosen; // positions of parameters
  ft_context *ctx;
  Arena *arena; // of that context
  pthread_mutex_t lock;
  _Atomic(Version *) buckets[BUCKETS];
  atomic_int count;
} Versions;

static IntList chosen_params(Arena *a, Func *f, const char *names) {
  const char *separators = ", \t\r\n";
  IntList chosen = {0};
  for (const char *at = names; *(at += strspn(at, separators));) {
    const char *name = arena_substring(a, at, strcspn(at, separators));
    at += strlen(name);
    int position = func_param_named(f, name);
    if (position < 0 || f->params.at[position].var->type == FT_POINTER)
      fail(arena_context(a), FT_INVALID,
           "cannot specialize on '%s': '%s' has no scalar parameter of that name", name, f->name);
    if (!CONTAINS(chosen, position))
      PUSH(a, chosen, position);
  }
  return chosen;
}

static void free_versions(void *data) {
  Versions *v = data;
  ft_context_free(v->ctx);
  pthread_mutex_destroy(&v->lock);
}

static Arena *try_new_arena(ft_context *ctx) {
  GUARD(ctx, NULL);
  return arena_new(ctx);
}

Versions *versions_new(ft_kernel *k) {
  ft_context *ctx = arena_context(k->arena);
  Versions *v = NEW(k->arena, Versions);
  v->owner = k;
  v->chosen = chosen_params(k->arena, k->given->func, k->options.specialize);
  pthread_mutex_init(&v->lock, NULL);
  arena_defer(k->arena, free_versions, v);
  v->ctx = ft_context_new_with(&ctx->allocator);
  if (!v->ctx || !(v->arena = try_new_arena(v->ctx)))
    fail(ctx, FT_NO_MEMORY, "out of memory");
  v->ctx->verbose = ctx->verbose;
  v->ctx->warning = ctx->warning;
  if (share_symbols(ctx, v->ctx, k->given->original))
    fail(ctx, ft_error_status(v->ctx), "%s", ft_error_reason(v->ctx));
  return v;
}

static Var *chosen_var(const Versions *v, int i) {
  return v->owner->given->func->params.at[v->chosen.at[i]].var;
}

// As the kernel sees it: without the bits that its type has no room for.
static uint64_t chosen_bits(const Versions *v, const Value *args, int i) {
  uint64_t bits = 0;
  value_store(chosen_var(v, i)->type, &bits, args[v->chosen.at[i]]);
  return bits;
}

static bool version_fits(const Versions *v, Version *version, const Value *args) {
  for (int i = 0; i < v->chosen.count; i++)
    if (version->bits[i] != chosen_bits(v, args, i))
      return false;
  return true;
}

static Version *find_version(const Versions *v, Version *first, const Value *args) {
  while (first && !version_fits(v, first, args))
    first = first->next;
  return first;
}

static const ft_kernel *try_to_compile(Versions *v, const uint64_t *bits) {
  GUARD(v->ctx, NULL);
  SCRATCH(scratch, v->ctx);
  Func *func = v->owner->given->func, *original = v->owner->given->original;
  ft_program *program = MAKE(scratch, ft_program, v->arena, func, original, v->owner->given->fp,
                             v->owner->given->script);
  for (int i = 0; i < v->chosen.count; i++) {
    Var *param = chosen_var(v, i);
    Value value = value_load(param->type, &bits[i]);
    if (!type_is_float(param->type) || !isnan(value.f)) // a NaN equals no constant
      program = program_adopt(scratch, ft_program_bind(program, param->name, value));
  }
  ft_options options = v->owner->options;
  options.specialize = NULL;
  return ft_compile(program, &options);
}

// A refusal is kept like a version, so that it is not worked out at every call. Null if memory ran
// out, which may pass.
static Version *make_version(Versions *v, Version *next, const Value *args) {
  GUARD(v->ctx, NULL);
  uint64_t *bits = NEW_ARRAY(v->arena, uint64_t, v->chosen.count);
  for (int i = 0; i < v->chosen.count; i++)
    bits[i] = chosen_bits(v, args, i);
  struct Version *version = MAKE(v->arena, struct Version, next, bits);
  if ((version->kernel = try_to_compile(v, bits))) {
    atomic_fetch_add(&v->count, 1);
    return version;
  }
  if (ft_error_status(v->ctx) == FT_NO_MEMORY)
    return NULL;
  Failure refusal = {ft_error_status(v->ctx), ft_error_place(v->ctx), ft_error_reason(v->ctx)};
  version->failure = failure_copy(v->arena, refusal);
  return version;
}

const ft_kernel *version_for(Versions *v, const Value *args, Failure *failure) {
  uint64_t hash = 0;
  for (int i = 0; i < v->chosen.count; i++)
    hash = hash_mix(hash, chosen_bits(v, args, i));
  _Atomic(Version *) *bucket = &v->buckets[hash % BUCKETS];
  Version *version = find_version(v, atomic_load(bucket), args);
  if (!version) {
    pthread_mutex_lock(&v->lock);
    Version *first = atomic_load(bucket);
    version = find_version(v, first, args);
    if (!version && (version = make_version(v, first, args)))
      atomic_store(bucket, version);
    pthread_mutex_unlock(&v->lock);
  }
  *failure = version ? version->failure : (Failure){FT_NO_MEMORY, .reason = "out of memory"};
  return version ? version->kernel : NULL;
}

int versions_count(const Versions *v) {
  return atomic_load(&v->count);
}
