// Schedules and compiles a point, within a time limit. A few points take a hundred times as long as
// the rest. Every pass allocates as it goes, and unwinds cleanly when memory runs out, so once the
// time is up the context's allocator says that it has. Only LLVM and isl cannot be cut short so.
#include "support/clock.h"
#include "support/context.h"
#include "tuner/tuner.h"

#include <math.h>

// The limit is the greatest of a part of the budget, a multiple of what the start took, and this.
static const double share_of_budget = 0.05, multiple_of_start = 6, least_seconds = 1;
static const double seconds_between_stop_checks = 0.02;

typedef struct {
  ft_allocator inner;
  const Worker *worker;
  double limit, next_check; // by the clock
  bool has_expired;
} Fuse;

static void *allocate(void *user, size_t size) {
  Fuse *f = user;
  double now = clock_seconds();
  if (!f->has_expired && now > f->next_check) {
    f->has_expired = now > f->limit || worker_is_out_of_time(f->worker);
    f->next_check = now + seconds_between_stop_checks;
  }
  return f->has_expired ? NULL : f->inner.allocate(f->inner.user, size);
}

static void release(void *user, void *block) {
  const Fuse *f = user;
  f->inner.release(f->inner.user, block);
}

static void free_kernel(void *kernel) {
  ft_kernel_free(kernel);
}

ft_kernel *compile_candidate(const Tuner *t, Arena *a, ft_program *program, const char *script) {
  // An empty script keeps the source's OpenMP pragmas out, as a replay of the winner's does.
  ft_options options = {.script = script,
                        .fp = t->judge.fp,
                        .cpu = t->options.compile.cpu,
                        .device = t->options.compile.device,
                        .gpu = t->options.compile.gpu};
  ft_kernel *kernel = ft_compile(program, &options);
  if (kernel)
    arena_defer(a, free_kernel, kernel);
  return kernel;
}

// A refusal is no failure.
static bool try_advance(Tuner *t, Arena *a, Candidate *c, bool compiles) {
  GUARD(t->ctx, false);
  if (compiles)
    c->kernel = compile_candidate(t, a, c->built.program, "");
  else
    c->built = space_build(&t->space, a, c->built.point, c->is_priced);
  return true;
}

static void advance(Tuner *t, Arena *a, Candidate *c, bool compiles) {
  double began = clock_seconds();
  double limit =
      fmax(share_of_budget * t->options.budget, multiple_of_start * t->start_build_seconds);
  Fuse fuse = {t->ctx->allocator, t->judge.worker, began + fmax(limit, least_seconds) - c->seconds,
               began};
  // The user's callback is not starved: it may want memory for itself.
  if (compiles || !t->options.compile.schedule)
    t->ctx->allocator = (ft_allocator){allocate, release, &fuse};
  bool went_well = try_advance(t, a, c, compiles);
  t->ctx->allocator = fuse.inner;
  c->seconds += clock_seconds() - began;
  c->took_too_long = fuse.has_expired;
  if (!went_well && !fuse.has_expired)
    fail_again(t->ctx);
}

Candidate candidate_schedule(Tuner *t, Arena *a, Point wanted, bool is_priced) {
  Candidate c = {{wanted}, .is_priced = is_priced};
  advance(t, a, &c, false);
  if (c.took_too_long)
    c.built = (Built){wanted};
  return c;
}

void candidate_compile(Tuner *t, Arena *a, Candidate *c) {
  advance(t, a, c, true);
}
