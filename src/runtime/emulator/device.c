// The emulator as the host sees it. All the caller's arrays are on the host, so each is copied into
// a region of its own, whose bounds are then known.
#include "runtime/emulator/state.h"

#include <stdlib.h>
#include <string.h>

// Null after a failure.
static Emulator *emulator_of(GpuCall *call) {
  if (call->session)
    return call->session;
  Emulation *emulation = call->kernel->state;
  Emulator *m = gpu_grow(call, NULL, 0, sizeof *m + emulation->functions.count * sizeof(bool));
  if (m) {
    *m = (Emulator){call, emulation, .is_counted = (bool *)(m + 1)};
    memset(m->is_counted, 0, emulation->functions.count * sizeof(bool));
  }
  return call->session = m;
}

static bool emulator_owns(GpuCall *call, Address address, AddressRange *mapped) {
  (void)call;
  if (mapped)
    *mapped = (AddressRange){address, address + 1};
  return address >= region_address(0);
}

static void free_region(Region *region) {
  free(region->bytes);
  free(region->history);
  *region = (Region){0};
}

static Address emulator_allocate(GpuCall *call, size_t size) {
  Emulator *m = emulator_of(call);
  if (!m || size >> (REGION_BITS - 2))
    return 0;
  int i = 0;
  while (i < m->allocated_count && m->allocated[i].bytes)
    i++;
  if (i == m->allocated_count) {
    Region *list = gpu_grow(call, m->allocated, i, sizeof *list);
    if (!list)
      return 0;
    m->allocated = list;
    m->allocated_count++;
  }
  Region *region = &m->allocated[i];
  *region = (Region){ON_DEVICE,       0,
                     (int64_t)size,   false,
                     calloc(size, 1), calloc(size / m->emulation->grain + 1, sizeof(History))};
  if (region->bytes && region->history)
    return region_address(FIRST_ALLOCATED_REGION + i);
  free_region(region);
  return 0;
}

static void emulator_release(GpuCall *call, Address block) {
  free_region(find_region(call->session, block, &(int64_t){0}));
}

static void emulator_put(GpuCall *call, Address to, const void *from, size_t size) {
  int64_t offset;
  Region *region = find_region(call->session, to, &offset);
  memcpy(region->bytes + offset, from, size);
  if (!region->is_callers) // what lies before the first array only aligns it
    region->begin = offset;
  region->is_callers = true;
}

static void emulator_get(GpuCall *call, void *to, Address from, size_t size) {
  int64_t offset;
  Region *region = call->session ? find_region(call->session, from, &offset) : NULL;
  if (region && offset >= region->begin && offset + (int64_t)size <= region->end)
    memcpy(to, region->bytes + offset, size);
  else
    gpu_fail(call, FT_OUT_OF_BOUNDS, "the host reads outside an array on the device");
}

static void emulator_launch(GpuCall *call, const Launch *launch) {
  Emulator *m = emulator_of(call);
  if (m)
    emulate_launch(m, launch);
}

static void emulator_finish(GpuCall *call, bool waits) {
  (void)waits;
  Emulator *m = call->session;
  if (m)
    free(m->allocated);
  free(m);
}

Device emulated_device = {emulator_owns, emulator_allocate, emulator_release, emulator_put,
                          emulator_get,  emulator_launch,   emulator_finish};
