#include "codegen/llvm/deferred.h"
#include "support/context.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
  MOST_FUNCTIONS = 4,      // a kernel has at most two fallbacks
  COMPILER_STACK = 8 << 20 // bytes
};

typedef struct {
  _Atomic(const char *) bitcode; // set last, whether or not there is code
  void *code;
} Compiled;

struct Deferred {
  const JitSymbolList *imports;
  ft_context *ctx; // made on first use
  pthread_mutex_t lock;
  _Atomic(pid_t) process; // the first to take the lock
  Compiled compiled[MOST_FUNCTIONS];
};

static void free_deferred(void *data) {
  ft_context_free(((Deferred *)data)->ctx);
}

Deferred *deferred_new(Arena *a, const JitSymbolList *imports) {
  Deferred *all = MAKE(a, Deferred, imports, .lock = PTHREAD_MUTEX_INITIALIZER);
  arena_defer(a, free_deferred, all);
  return all;
}

typedef struct {
  Deferred *all;
  Bytes bitcode;
} Job;

static void *compile_and_load(const Job *job) {
  GUARD(job->all->ctx, NULL);
  Arena *a = arena_new(job->all->ctx);
  JitSymbol function = {JIT_BITCODE};
  jit_load(a, llvm_compile_bitcode(a, job->bitcode), *job->all->imports,
           (JitSymbolList){&function, 1});
  return (void *)function.address;
}

static void *run_job(void *data) {
  const Job *job = data;
  fesetenv(FE_DFL_ENV);
  if (!job->all->ctx)
    job->all->ctx = ft_context_new();
  return job->all->ctx ? compile_and_load(job) : NULL;
}

// The caller's stack may be small, and its rounding mode and exception flags are its own.
static void *compile_on_new_thread(Job job) {
  pthread_attr_t attributes;
  pthread_t thread;
  void *code = NULL;
  if (pthread_attr_init(&attributes))
    return NULL;
  pthread_attr_setstacksize(&attributes, COMPILER_STACK);
  if (!pthread_create(&thread, &attributes, run_job, &job))
    pthread_join(thread, &code);
  pthread_attr_destroy(&attributes);
  return code;
}

// The place of this bitcode, or else the first free one; null if there is neither.
static Compiled *place_of(Deferred *all, const char *bitcode) {
  for (Compiled *at = all->compiled; at < all->compiled + MOST_FUNCTIONS; at++) {
    const char *held = atomic_load(&at->bitcode);
    if (!held || held == bitcode)
      return at;
  }
  return NULL;
}

void *deferred_code(Deferred *all, const char *bitcode, size_t size) {
  Compiled *place = place_of(all, bitcode);
  if (place && atomic_load(&place->bitcode) == bitcode)
    return place->code;
  // In a forked child the lock may be held by a thread that is not there.
  pid_t first = 0;
  if (!atomic_compare_exchange_strong(&all->process, &first, getpid()) && first != getpid())
    return NULL;
  int error = errno;
  pthread_mutex_lock(&all->lock);
  place = place_of(all, bitcode);
  if (place && !atomic_load(&place->bitcode)) {
    place->code = compile_on_new_thread((Job){all, {bitcode, size}});
    atomic_store(&place->bitcode, bitcode);
  }
  pthread_mutex_unlock(&all->lock);
  errno = error;
  return place ? place->code : NULL;
}
