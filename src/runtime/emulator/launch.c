// One launch: the order of its blocks and threads, and their meetings.
#include "runtime/emulator/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int thread_index(const Emulator *m, int thread, int axis) {
  for (int d = 0; d < axis; d++)
    thread /= m->function->threads[d];
  return thread % m->function->threads[axis];
}

static Coordinates coordinates(int64_t x, int64_t y, int64_t z) {
  Coordinates c;
  snprintf(c.text, sizeof c.text, "(%" PRId64 ", %" PRId64 ", %" PRId64 ")", x, y, z);
  return c;
}

Coordinates thread_coordinates(const Emulator *m, int thread) {
  return coordinates(thread_index(m, thread, 0), thread_index(m, thread, 1),
                     thread_index(m, thread, 2));
}

void report(Emulator *m, const Thread *t, ft_status status, const char *format, ...) {
  char fault[768];
  va_list args;
  va_start(args, format);
  vsnprintf(fault, sizeof fault, format, args);
  va_end(args);
  m->call->place = *t->at->place;
  gpu_fail(m->call, status, "%s\nnote: in thread %s of block %s", fault,
           thread_coordinates(m, t->number).text,
           coordinates(m->block[0], m->block[1], m->block[2]).text);
  longjmp(m->escape, 1);
}

static void *require_memory(Emulator *m, void *block) {
  if (block)
    return block;
  gpu_fail(m->call, FT_NO_MEMORY, "the emulator has run out of memory");
  longjmp(m->escape, 1);
}

void *emulator_memory(Emulator *m, size_t count, size_t size) {
  return require_memory(m, calloc(count + 1, size));
}

void *emulator_grow(Emulator *m, void *list, int count, size_t size) {
  return count & (count - 1) ? list : require_memory(m, realloc(list, (2 * count + 1) * size));
}

static void make_region(Emulator *m, Region *region, Space space, FixedMemory memory) {
  size_t size = memory.size * (space == PRIVATE ? m->thread_count : 1);
  *region = (Region){space, 0, memory.size, .bytes = emulator_memory(m, size, 1)};
  region->history = emulator_memory(m, size / m->emulation->grain, sizeof(History));
  if (memory.data)
    memcpy(region->bytes, memory.data, size);
}

static void set_up(Emulator *m) {
  const FlatFunction *f = m->function;
  int count = f->threads[0] * f->threads[1] * f->threads[2];
  m->threads = emulator_memory(m, count, sizeof(Thread));
  m->thread_count = count;
  m->slots = emulator_memory(m, (size_t)count * f->slot_count, sizeof(Slot));
  m->own = emulator_memory(m, FIRST_FIXED_REGION + f->fixed.count, sizeof(Region));
  make_region(m, m->own, SHARED, (FixedMemory){f->shared_bytes});
  for (int i = 0; i < f->fixed.count; i++)
    make_region(m, &m->own[FIRST_FIXED_REGION + i], f->fixed.at[i].data ? CONSTANT : PRIVATE,
                f->fixed.at[i]);
}

static void stop_sampling(Emulator *m) {
  free(m->turns);
  free(m->samples);
  m->turns = NULL;
  m->samples = NULL;
  m->sample_count = 0;
}

static void tear_down(Emulator *m) {
  for (int i = 0; m->own && i < FIRST_FIXED_REGION + m->function->fixed.count; i++) {
    free(m->own[i].bytes);
    free(m->own[i].history);
  }
  for (int i = 0; i < m->thread_count; i++)
    free(m->threads[i].copies);
  stop_sampling(m);
  free(m->own);
  free(m->threads);
  free(m->slots);
  m->own = NULL, m->threads = NULL, m->slots = NULL;
  m->thread_count = 0;
}

static bool is_barrier(const Action *action) {
  return action->kind == DO_DEVICE && action->op == DEVICE_BARRIER;
}

static bool waits_for_warp(const Thread *t) {
  return t->at->kind == DO_DEVICE && !is_barrier(t->at);
}

static void require_together(Emulator *m, const Thread *waiter, const Thread *first, int count) {
  const char *what = is_barrier(waiter->at) ? "barrier" : "operation of a warp";
  for (const Thread *t = first; t < first + count; t++) {
    if (t->at == waiter->at)
      continue;
    Coordinates other = thread_coordinates(m, t->number);
    if (t->at->kind == DO_END)
      report(m, waiter, FT_UNDEFINED, "divergent %s: thread %s has ended without coming to it",
             what, other.text);
    report(m, waiter, FT_UNDEFINED, "divergent %s: thread %s waits at another, on line %d", what,
           other.text, t->at->place->line);
  }
}

// Visits each of `count` numbers once, in an order that is cheap to draw.
typedef struct {
  int64_t count, next, stride;
} Shuffle;

static Shuffle shuffle_new(Emulator *m, int64_t count) {
  Shuffle s = {count, random_between(&m->random, 0, count - 1),
               random_between(&m->random, 1, count)};
  while (gcd64(s.stride, count) != 1)
    s.stride++;
  return s;
}

static int64_t shuffle_next(Shuffle *s) {
  return s->next = (s->next + s->stride) % s->count;
}

static bool has_failed(Emulator *m, const Launch *launch) {
  if (!m->function->can_fail)
    return false;
  int64_t offset;
  Region *region = find_region(m, launch->args[m->function->params.count - 1], &offset);
  return value_load(FT_I32, region->bytes + offset).i;
}

// Until each of its lanes has ended or waits at a barrier. False if a thread has failed.
static bool advance_warp(Emulator *m, const Launch *launch, Thread *lanes, int count) {
  for (;;) {
    Shuffle order = shuffle_new(m, count);
    const Thread *waiter = NULL;
    for (int i = 0; i < count; i++) {
      Thread *t = &lanes[shuffle_next(&order)];
      run_thread(m, t);
      if (t->at->kind == DO_END && has_failed(m, launch))
        return false;
      waiter = waits_for_warp(t) ? t : waiter;
    }
    if (!waiter)
      return true;
    if (count < WARP_THREADS)
      report(m, waiter, FT_UNDEFINED, "an operation of a warp is reached in one of %d threads",
             count);
    require_together(m, waiter, lanes, count);
    run_warp(m, lanes);
    for (int i = 0; i < count; i++)
      lanes[i].at++;
  }
}

static void start_threads(Emulator *m, const Launch *launch) {
  const FlatFunction *f = m->function;
  for (int i = 0; i < m->thread_count; i++) {
    Thread *t = &m->threads[i];
    *t = (Thread){i, f->actions.at, m->slots + (size_t)i * f->slot_count, t->copies};
    for (int k = 0; k < f->params.count; k++)
      t->slots[k] = (Slot){value_load(f->params.at[k], &launch->args[k])};
  }
}

// False if a thread has failed.
static bool run_block(Emulator *m, const Launch *launch) {
  start_threads(m, launch);
  for (m->block_time = ++m->time;; m->time++) {
    Shuffle warps = shuffle_new(m, ceil_div(m->thread_count, WARP_THREADS));
    for (int i = 0; i < warps.count; i++) {
      int first = (int)shuffle_next(&warps) * WARP_THREADS;
      if (!advance_warp(m, launch, &m->threads[first],
                        (int)min64(m->thread_count - first, WARP_THREADS)))
        return false;
    }
    const Thread *waiter = NULL;
    for (int i = m->thread_count - 1; i >= 0; i--)
      waiter = is_barrier(m->threads[i].at) ? &m->threads[i] : waiter;
    if (!waiter)
      return true;
    require_together(m, waiter, m->threads, m->thread_count);
    for (int i = 0; i < m->thread_count; i++)
      m->threads[i].at++;
  }
}

static void run_grid(Emulator *m, const Launch *launch) {
  const int64_t *grid = launch->grid;
  Shuffle blocks = shuffle_new(m, grid[0] * grid[1] * grid[2]);
  m->launch_time = m->time + 1;
  for (int64_t i = 0; i < blocks.count; i++) {
    int64_t block = shuffle_next(&blocks);
    m->block[0] = block % grid[0];
    m->block[1] = block / grid[0] % grid[1];
    m->block[2] = block / grid[0] / grid[1];
    if (!block && !m->is_counted[launch->function])
      m->turns = emulator_memory(m, m->thread_count, m->function->actions.count);
    if (!run_block(m, launch))
      return;
    m->is_counted[launch->function] |= m->sample_count > 0;
    count_samples(m);
    stop_sampling(m);
  }
}

void emulate_launch(Emulator *m, const Launch *launch) {
  m->function = &m->emulation->functions.at[launch->function];
  if (!setjmp(m->escape)) {
    set_up(m);
    run_grid(m, launch);
  }
  tear_down(m);
}
