// Single values that the host reads from memory that may be the device's: a struct's field,
// an index array that the entry scans, the condition of a loop around launches.
//
// Each fetch waits for the device, so what has been fetched is kept until the next launch, and a
// fetch that goes on from an earlier one takes more at a time.
#include "runtime/gpu/host.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, LARGEST_FETCH = 4 << 20, FETCH_GROWTH = 8 };

static bool covers(AddressRange range, Address address, size_t size) {
  return range.begin <= address && address + size <= range.end;
}

void gpu_forget_reads(GpuCall *call) {
  for (Window *w = call->windows; w < call->windows + WINDOW_COUNT; w++) {
    free(w->fetched);
    *w = (Window){0};
  }
}

static AddressRange copy_range(const HostArray *array) {
  return (AddressRange){array->copy, array->copy + (array->bytes.end - array->bytes.begin)};
}

// The host's own bytes, where the copy cannot have changed; else null.
static const void *unchanged_original(const GpuCall *call, Address address, size_t size) {
  const void *original = NULL;
  for (int i = 0; i < call->array_count; i++) {
    const HostArray *array = &call->arrays[i];
    if (!array->copy || !covers(copy_range(array), address, size))
      continue;
    if (array->is_written && call->has_launched)
      return NULL;
    original = (const void *)(array->bytes.begin + (address - array->copy));
  }
  return original;
}

// The driver need not be asked about the call's own memory.
static bool is_on_device(GpuCall *call, Address address, AddressRange *mapped) {
  for (int i = 0; i < call->scratch_count; i++)
    if (covers(*mapped = call->scratch[i], address, 1))
      return true;
  for (int i = 0; i < call->array_count; i++)
    if (call->arrays[i].copy && covers(*mapped = copy_range(&call->arrays[i]), address, 1))
      return true;
  return call->kernel->device->owns(call, address, mapped);
}

static Window *fetch(GpuCall *call, Address address, size_t size) {
  Window *w = NULL;
  size_t length = size;
  for (Window *before = call->windows; before < call->windows + WINDOW_COUNT; before++)
    if (before->fetched && address - before->range.end < PAGE_BYTES) {
      w = before;
      length += FETCH_GROWTH * (w->range.end - w->range.begin);
    }
  if (!w)
    w = &call->windows[call->oldest_window++ % WINDOW_COUNT];
  free(w->fetched);
  Address page = address - address % PAGE_BYTES;
  *w = (Window){{page, page + PAGE_BYTES}};
  AddressRange mapped;
  if (!is_on_device(call, address, &mapped) || call->status)
    return w;
  length = length < LARGEST_FETCH ? length : LARGEST_FETCH;
  length = address + length <= mapped.end ? length : mapped.end - address;
  length = length > size ? length : size;
  *w = (Window){{address, address + length}, malloc(length)};
  if (w->fetched)
    call->kernel->device->get(call, w->fetched, address, length);
  else
    gpu_fail(call, FT_NO_MEMORY, "the host has no memory for reading from the GPU");
  return w;
}

static const void *readable(GpuCall *call, Address address, size_t size) {
  const void *original = unchanged_original(call, address, size);
  if (original)
    return original;
  Window *w = call->windows;
  while (w < call->windows + WINDOW_COUNT && !covers(w->range, address, size))
    w++;
  if (w == call->windows + WINDOW_COUNT)
    w = fetch(call, address, size);
  return w->fetched ? w->fetched + (address - w->range.begin) : (const void *)address;
}

int32_t ft_device_read(void *to, const void *from, int64_t size) {
  GpuCall *call = gpu_call();
  const void *bytes = call->status ? NULL : readable(call, (Address)from, size);
  if (bytes && !call->status)
    memcpy(to, bytes, size);
  return call->status;
}
