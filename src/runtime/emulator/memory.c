// Memory, and the history of each cell by which races are found. Only a barrier orders two threads
// of a block, and nothing orders two blocks. So a race is reported whichever access came first
// here.
#include "runtime/emulator/state.h"

#include <inttypes.h>
#include <string.h>

Region *find_region(Emulator *m, Address address, int64_t *offset) {
  uint64_t index = (address - region_address(0) + ((Address)1 << (REGION_BITS - 1))) >> REGION_BITS;
  *offset = (int64_t)(address - region_address((int64_t)index));
  if (m->own && index < (uint64_t)FIRST_FIXED_REGION + m->function->fixed.count)
    return &m->own[index];
  index -= FIRST_ALLOCATED_REGION;
  return index < (uint64_t)m->allocated_count && m->allocated[index].bytes ? &m->allocated[index]
                                                                           : NULL;
}

void require_aligned(Emulator *m, const Thread *t, Address address, int alignment) {
  if (address % alignment)
    report(m, t, FT_UNDEFINED,
           "misaligned access: one to `%s` must be at a multiple of %d bytes, and is %d past one",
           t->at->array, alignment, (int)(address % alignment));
}

// The bytes of one access.
typedef struct {
  Region *region;
  char *bytes;
  History *first, *end;
} Cells;

static Cells locate(Emulator *m, const Thread *t, Address address, int size, const char *access) {
  int64_t offset;
  Region *region = find_region(m, address, &offset);
  if (!region)
    report(m, t, FT_OUT_OF_BOUNDS, "stray access: a %s of `%s` is far from any array", access,
           t->at->array);
  if (offset < region->begin || offset + size > region->end)
    report(m, t, FT_OUT_OF_BOUNDS,
           "stray access: a %s of `%s` is at byte %" PRId64 ", and %s has %" PRId64, access,
           t->at->array, offset - region->begin,
           region->space == SHARED ? "the block's shared memory" : "the array",
           region->end - region->begin);
  offset += region->space == PRIVATE ? t->number * region->end : 0;
  int grain = m->emulation->grain;
  return (Cells){region, region->bytes + offset, region->history + offset / grain,
                 region->history + (offset + size + grain - 1) / grain};
}

// Each block has shared memory of its own.
static bool is_of_other_block(const Emulator *m, Space space, Visit visit) {
  return space == ON_DEVICE && visit.time >= m->launch_time && visit.time < m->block_time;
}

static bool is_unordered(const Emulator *m, const Thread *t, Space space, Visit visit) {
  return is_of_other_block(m, space, visit) ||
         (visit.time == m->time && (visit.has_company || visit.thread != t->number));
}

static const Action *action_of(const Emulator *m, Visit visit) {
  return &m->function->actions.at[visit.action];
}

static void require_ordered(Emulator *m, const Thread *t, Space space, Visit earlier,
                            const char *does, const char *did) {
  if (!is_unordered(m, t, space, earlier))
    return;
  int line = action_of(m, earlier)->place->line;
  if (earlier.time < m->block_time)
    report(m, t, FT_UNDEFINED,
           "race: this thread %s a cell of `%s` that another block %s on line %d", does,
           t->at->array, did, line);
  report(
      m, t, FT_UNDEFINED,
      "race: this thread %s a cell of %s`%s` that thread %s %s on line %d, with no barrier between",
      does, space == SHARED ? "the shared " : "", t->at->array,
      thread_coordinates(m, earlier.thread).text, did, line);
}

// Of several readers, it keeps the one that the most later accesses would race with.
static void note_visit(const Emulator *m, const Thread *t, Space space, Visit *visit) {
  if (is_of_other_block(m, space, *visit))
    return;
  bool has_company = is_unordered(m, t, space, *visit);
  if (has_company)
    visit->has_company = true;
  else
    *visit = (Visit){m->time, t->at - m->function->actions.at, t->number};
}

static bool is_atomic(const Action *action) {
  return action->kind == DO_FETCH_ADD || action->kind == DO_COMPARE_SWAP;
}

static void require_landed(Emulator *m, const Thread *t, const History *h) {
  if (h->is_awaited && h->write.time >= m->block_time)
    report(m, t, FT_UNDEFINED,
           "race: a cell of `%s` is accessed while the copy that line %d started is under way",
           t->at->array, action_of(m, h->write)->place->line);
}

static const Action *unset_of(const Emulator *m, const Thread *t, const Region *region,
                              const History *h) {
  if (region->is_callers || region->space == CONSTANT)
    return NULL;
  uint32_t since = region->space == ON_DEVICE ? 1 : m->block_time;
  return h->write.time >= since || h->atomic.time >= since ? h->unset : t->at;
}

const Action *read_memory(Emulator *m, const Thread *t, Address address, int size, void *to) {
  Cells cells = locate(m, t, address, size, "read");
  Space space = cells.region->space;
  const Action *unset = NULL;
  for (History *h = cells.first; h < cells.end; h++) {
    require_landed(m, t, h);
    require_ordered(m, t, space, h->write, "reads", "writes");
    unset = unset ? unset : unset_of(m, t, cells.region, h);
    if (is_atomic(t->at))
      continue;
    // A loop around a compare-and-swap starts from a plain read, and does not trust it.
    if (is_unordered(m, t, space, h->atomic) && action_of(m, h->atomic)->kind != DO_COMPARE_SWAP)
      require_ordered(m, t, space, h->atomic, "reads", "updates atomically");
    note_visit(m, t, space, &h->read);
  }
  memcpy(to, cells.bytes, size);
  return unset;
}

// Two threads may write one value to a cell, as all do that run the same statement.
static void note_write(Emulator *m, const Thread *t, Space space, History *h, bool changes) {
  require_landed(m, t, h);
  if (changes)
    require_ordered(m, t, space, h->write, "writes", "also writes");
  if (t->at->kind != DO_COMPARE_SWAP)
    require_ordered(m, t, space, h->read, "writes", "reads");
  if (is_atomic(t->at)) {
    note_visit(m, t, space, &h->atomic);
    return;
  }
  require_ordered(m, t, space, h->atomic, "writes", "updates atomically");
  h->write = (Visit){m->time, t->at - m->function->actions.at, t->number};
  h->is_awaited = false;
}

void write_memory(Emulator *m, const Thread *t, Address address, int size, const void *from,
                  const Action *unset) {
  Cells cells = locate(m, t, address, size, "write");
  if (cells.region->space == CONSTANT)
    report(m, t, FT_UNDEFINED, "`%s` is constant, and is written", t->at->array);
  if (unset && cells.region->is_callers)
    report(
        m, t, FT_UNDEFINED,
        "unset memory: what is stored in `%s` depends on a cell of `%s` that nothing had written "
        "when line %d read it",
        t->at->array, unset->array, unset->place->line);
  bool changes = memcmp(cells.bytes, from, size) != 0;
  for (History *h = cells.first; h < cells.end; h++) {
    note_write(m, t, cells.region->space, h, changes);
    h->unset = unset;
  }
  memcpy(cells.bytes, from, size);
}

void start_copy(Emulator *m, Thread *t, Address to, Address from, bool is_inside) {
  int size = t->at->number;
  Copy copy = {t->at, to, t->groups};
  require_aligned(m, t, to, size);
  if (is_inside) {
    require_aligned(m, t, from, size);
    copy.unset = read_memory(m, t, from, size, copy.bytes);
  }
  Cells cells = locate(m, t, to, size, "copy");
  if (cells.region->space != SHARED)
    report(m, t, FT_UNDEFINED, "a copy of `%s` does not go to shared memory", t->at->array);
  if (m->turns && is_inside)
    sample_access(m, t, from, size, false);
  if (m->turns)
    sample_access(m, t, to, size, true);
  for (History *h = cells.first; h < cells.end; h++) {
    note_write(m, t, SHARED, h, true);
    h->is_awaited = true;
  }
  t->copies = emulator_grow(m, t->copies, t->copy_count, sizeof copy);
  t->copies[t->copy_count++] = copy;
}

void await_copies(Emulator *m, Thread *t, int groups_left) {
  int kept = 0;
  for (const Copy *copy = t->copies; copy && copy < t->copies + t->copy_count; copy++) {
    if (copy->group >= t->groups - groups_left) {
      t->copies[kept++] = *copy;
      continue;
    }
    Cells cells = locate(m, t, copy->to, copy->action->number, "copy");
    memcpy(cells.bytes, copy->bytes, copy->action->number);
    for (History *h = cells.first; h < cells.end; h++) {
      h->write.time = m->time;
      h->is_awaited = false;
      h->unset = copy->unset;
    }
  }
  t->copy_count = kept;
}
