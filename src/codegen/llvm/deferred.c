#include "codegen/llvm/deferred.h"
#include "support/context.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COMPILER_STACK = 8 << 20 }; // bytes

struct Deferred {
  const JitSymbolList *imports;
  ft_context *ctx; // made on first use
  pthread_mutex_t lock;
  _Atomic(pid_t) process; // the first to take the lock
  atomic_bool was_tried;  // set after `code`
  void *code;
};

static void free_deferred(void *data) {
  ft_context_free(((Deferred *)data)->ctx);
}

Deferred *deferred_new(Arena *a, const JitSymbolList *imports) {
  Deferred *d = MAKE(a, Deferred, imports, .lock = PTHREAD_MUTEX_INITIALIZER);
  arena_defer(a, free_deferred, d);
  return d;
}

typedef struct {
  Deferred *d;
  Bytes bitcode;
} Job;

static void *compile_and_load(const Job *job) {
  GUARD(job->d->ctx, NULL);
  Arena *a = arena_new(job->d->ctx);
  JitSymbol function = {JIT_BITCODE};
  jit_load(a, llvm_compile_bitcode(a, job->bitcode), *job->d->imports,
           (JitSymbolList){&function, 1});
  return (void *)function.address;
}

static void *run_job(void *data) {
  const Job *job = data;
  fesetenv(FE_DFL_ENV);
  if (!job->d->ctx)
    job->d->ctx = ft_context_new();
  return job->d->ctx ? compile_and_load(job) : NULL;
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

void *deferred_code(Deferred *d, const char *bitcode, size_t size) {
  if (atomic_load(&d->was_tried))
    return d->code;
  // In a forked child the lock may be held by a thread that is not there.
  pid_t first = 0;
  if (!atomic_compare_exchange_strong(&d->process, &first, getpid()) && first != getpid())
    return NULL;
  int error = errno;
  pthread_mutex_lock(&d->lock);
  if (!atomic_load(&d->was_tried)) {
    d->code = compile_on_new_thread((Job){d, {bitcode, size}});
    atomic_store(&d->was_tried, true);
  }
  pthread_mutex_unlock(&d->lock);
  errno = error;
  return d->code;
}
