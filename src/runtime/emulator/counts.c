// How well warps use memory. The lanes that make an access for the nth time are taken to make it
// together, as they do unless their loops differ in length.
#include "runtime/emulator/state.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_TURNS = 16 };

void sample_access(Emulator *m, const Thread *t, Address address, int size, bool is_write) {
  const Region *region = find_region(m, address, &(int64_t){0});
  int action = (int)(t->at - m->function->actions.at);
  uint8_t *turn = &m->turns[(size_t)t->number * m->function->actions.count + action];
  if (!region || region->space > SHARED || *turn == SAMPLED_TURNS)
    return;
  m->samples = emulator_grow(m, m->samples, m->sample_count, sizeof(Sample));
  m->samples[m->sample_count++] =
      (Sample){action, t->number, (*turn)++, address, size, region->space == SHARED, is_write};
}

// The same for the samples that one warp makes together.
static int64_t request_of(const Sample *s) {
  return (((int64_t)s->action * SAMPLED_TURNS + s->turn) * 2 + s->is_shared) * MAX_BLOCK_THREADS +
         s->thread / WARP_THREADS;
}

static int by_request(const void *x, const void *y) {
  const Sample *p = x, *q = y;
  int64_t difference = request_of(p) - request_of(q);
  return difference ? (difference > 0) - (difference < 0) : p->thread - q->thread;
}

// The same for all that one warp reads of a sector in a turn, or writes.
static int compare_sectors(const Sample *p, const Sample *q) {
  int64_t differences[] = {p->turn - q->turn, p->thread / WARP_THREADS - q->thread / WARP_THREADS,
                           p->is_write - q->is_write,
                           (int64_t)(p->address / SECTOR_BYTES - q->address / SECTOR_BYTES)};
  for (int i = 0; i < COUNT_OF(differences); i++)
    if (differences[i])
      return differences[i] > 0 ? 1 : -1;
  return 0;
}

static int by_sector(const void *x, const void *y) {
  return compare_sectors(x, y);
}

static void find_used_bytes(Sample *first, Sample *end) {
  qsort(first, end - first, sizeof *first, by_sector);
  for (Sample *next = first; first < end;) {
    uint64_t bytes = 0;
    for (; next < end && !compare_sectors(first, next); next++)
      bytes |= ((UINT64_C(1) << next->size) - 1) << next->address % SECTOR_BYTES;
    for (; first < next; first++)
      first->used_bytes = __builtin_popcountll(bytes);
  }
}

// An access is aligned to its size, so it lies in one sector, and two are the same or apart.
static bool is_first_in(const Sample *first, const Sample *s, int unit) {
  for (; first < s; first++)
    if (first->address / unit == s->address / unit)
      return false;
  return true;
}

static void count_sectors(const Sample *first, const Sample *end, ft_gpu_access *access) {
  int64_t bytes = 0;
  for (const Sample *s = first; s < end; s++) {
    access->taken += is_first_in(first, s, SECTOR_BYTES);
    bytes += is_first_in(first, s, s->size) ? s->size : 0;
  }
  access->least += ceil_div(bytes, SECTOR_BYTES);
}

// Lanes are served in groups of 128 bytes, and a group takes as many passes as its fullest bank has
// different words.
static void count_passes(const Sample *first, const Sample *end, ft_gpu_access *access) {
  int unit = (int)max64(first->size, BANK_BYTES), lanes = SHARED_BANKS * BANK_BYTES / unit;
  for (const Sample *s = first; s < end; first = s) {
    int words[SHARED_BANKS] = {0}, fullest = 0;
    for (; s < end && s->thread / lanes == first->thread / lanes; s++)
      if (is_first_in(first, s, unit))
        fullest = (int)max64(fullest, ++words[s->address / BANK_BYTES % SHARED_BANKS]);
    access->taken += fullest;
    access->least++;
  }
}

static AccessCounts *counts_for(Emulator *m, const Sample *s) {
  const Action *action = &m->function->actions.at[s->action];
  Emulation *all = m->emulation;
  AccessCounts *counts = all->accesses.at;
  for (; counts < all->accesses.at + all->accesses.count; counts++) {
    const ft_gpu_access *access = &counts->access;
    if (access->place.line == action->place->line && access->is_shared == s->is_shared &&
        access->is_write == s->is_write && !strcmp(access->array, action->array))
      return counts;
  }
  all->accesses.count++;
  *counts = (AccessCounts){{*action->place, action->array, s->is_shared, s->is_write}};
  return counts;
}

static void count_request(const Sample *first, const Sample *end, AccessCounts *counts) {
  ft_gpu_access *access = &counts->access;
  if (first->is_shared) {
    count_passes(first, end, access);
    access->is_wasteful = access->taken > access->least;
    return;
  }
  count_sectors(first, end, access);
  counts->requests++;
  counts->lanes += end - first;
  for (const Sample *s = first; s < end; s++)
    counts->used_bytes += s->used_bytes;
  // A row that starts in the middle of a sector takes one more, and is still coalesced.
  access->is_wasteful =
      2 * access->taken > 3 * access->least && access->taken > access->least + counts->requests;
  access->is_interleaved =
      access->is_wasteful && 3 * counts->used_bytes >= 2 * counts->lanes * SECTOR_BYTES;
}

void count_samples(Emulator *m) {
  if (!m->sample_count)
    return;
  find_used_bytes(m->samples, m->samples + m->sample_count);
  qsort(m->samples, m->sample_count, sizeof(Sample), by_request);
  pthread_mutex_lock(&m->call->kernel->lock);
  const Sample *end = m->samples + m->sample_count;
  for (const Sample *first = m->samples, *next = first; first < end; first = next) {
    while (next < end && request_of(next) == request_of(first))
      next++;
    count_request(first, next, counts_for(m, first));
  }
  pthread_mutex_unlock(&m->call->kernel->lock);
}
