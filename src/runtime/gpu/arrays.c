// Arrays on the host, copied to the device for one call.
//
// A checked call tells each array's size, and the array is then copied as it is. For a bare
// pointer there is only the range that the kernel may access. That is a bound: it can reach into
// pages that are not mapped, and it covers cells between the rows that other threads may be
// writing. So such a range is read with care, and only the elements that changed are written back.
#include "runtime/gpu/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { COPY_ALIGNMENT = 256, WIDEST_UNTESTED = 1 << 30 };
#define FARTHEST_ELEMENT ((int64_t)1 << 39) // less than a scan gives for "no bound"

static _Thread_local struct {
  const AddressRange *arrays;
  int count;
} lent;

void gpu_lend_sizes(const AddressRange *arrays, int count) {
  lent.arrays = arrays;
  lent.count = count;
}

// Two arguments may start at one address, and the longer stands for both.
static const AddressRange *lent_size(const void *base) {
  const AddressRange *longest = NULL;
  for (const AddressRange *r = lent.arrays; r && r < lent.arrays + lent.count; r++)
    if (r->begin == (Address)base && (!longest || r->end > longest->end))
      longest = r;
  return longest;
}

static bool is_on_host(GpuCall *call, Address address) {
  return !call->status && !call->kernel->device->owns(call, address, NULL) && !call->status;
}

int ft_device_wants_range(const void *base) {
  return base && !lent_size(base) && is_on_host(gpu_call(), (Address)base);
}

// A range of gigabytes that is not even mapped comes from the type of a subscript, and is no bound.
static bool is_far_too_wide(AddressRange bytes) {
  Address first_page = bytes.begin - bytes.begin % sysconf(_SC_PAGESIZE);
  return bytes.end - bytes.begin >= WIDEST_UNTESTED &&
         msync((void *)first_page, bytes.end - first_page, MS_ASYNC) != 0;
}

void ft_device_array(const char *name, const void *base, int64_t begin, int64_t end,
                     int element_size, int uses) {
  GpuCall *call = gpu_call();
  HostArray array = {name, (Address)base, .element_size = element_size,
                     .is_written = uses & ARRAY_IS_WRITTEN,
                     .gives_range = uses & ARRAY_GIVES_RANGE};
  const AddressRange *whole = lent_size(base);
  bool is_bounded = whole || (begin >= -FARTHEST_ELEMENT && end <= FARTHEST_ELEMENT);
  if (!base)
    return;
  array.is_whole = whole;
  if (whole)
    array.bytes = *whole;
  else if (is_bounded && begin < end)
    array.bytes =
        (AddressRange){array.base + begin * element_size, array.base + end * element_size};
  bool is_empty = array.bytes.begin == array.bytes.end;
  // A pointer that is meant to be counted from 1 lies before its memory.
  array.is_on_device =
      !is_on_host(call, array.base) ||
      (!is_empty && array.bytes.begin != array.base && !is_on_host(call, array.bytes.begin));
  call->has_device_arrays |= array.is_on_device;
  bool lacks_bound =
      is_bounded ? !whole && is_far_too_wide(array.bytes) : begin < end || begin == INT64_MIN;
  if (!array.is_on_device && lacks_bound)
    call->unbounded = name;
  if (is_empty || (array.is_on_device && !uses))
    return;
  HostArray *list = gpu_grow(call, call->arrays, call->array_count, sizeof *list);
  if (list)
    (call->arrays = list)[call->array_count++] = array;
}

static size_t size_of(const HostArray *array) {
  return array->bytes.end - array->bytes.begin;
}

// Leaves `to` as it is where a page cannot be read.
static void read_mapped(char *to, Address from, size_t size) {
  size_t page = sysconf(_SC_PAGESIZE);
  for (size_t done = 0; done < size;) {
    struct iovec local = {to + done, size - done}, remote = {(void *)(from + done), size - done};
    ssize_t got = process_vm_readv(getpid(), &local, 1, &remote, 1, 0);
    if (got < 0 && errno != EFAULT) { // a sandbox forbids the call
      memcpy(local.iov_base, remote.iov_base, local.iov_len);
      return;
    }
    done += got > 0 ? (size_t)got : page - (from + done) % page;
  }
}

static void *allocate_like(GpuCall *call, const HostArray *array) {
  void *bytes = calloc(size_of(array), 1);
  if (!bytes)
    gpu_fail(call, FT_NO_MEMORY, "the host has no %zu bytes for copying `%s`", size_of(array),
             array->name);
  return bytes;
}

static void copy_array_in(GpuCall *call, HostArray *array) {
  if (!array->is_whole && !call->status && (array->before = allocate_like(call, array)))
    read_mapped(array->before, array->bytes.begin, size_of(array));
  if (!call->status)
    call->kernel->device->put(call, array->copy,
                              array->is_whole ? (void *)array->bytes.begin : array->before,
                              size_of(array));
}

// Gives the arrays one allocation, in which the first one's base is aligned as the card's own are.
static void copy_together(GpuCall *call, HostArray *first, int count, Address end) {
  Address begin = first->bytes.begin, origin = first->base;
  for (int i = 1; i < count; i++) // each stays aligned for its own elements
    if (first[i].element_size > first->element_size)
      origin = begin - begin % COPY_ALIGNMENT;
  size_t gap = (begin - origin) % COPY_ALIGNMENT, size = gap + (end - begin);
  first->block = call->kernel->device->allocate(call, size);
  if (!first->block)
    gpu_fail(call, FT_NO_MEMORY, "the GPU has no %zu bytes for a copy of `%s`", size, first->name);
  for (HostArray *array = first; array < first + count; array++) {
    array->copy = first->block + gap + (array->bytes.begin - begin);
    copy_array_in(call, array);
  }
}

static int by_address(const void *x, const void *y) {
  Address p = ((const HostArray *)x)->bytes.begin, q = ((const HostArray *)y)->bytes.begin;
  return (p > q) - (p < q);
}

// One past the last array that must lie in one block with the one at `first`: it overlaps one of
// those, or the kernel knows both by one pointer.
static int end_of_group(const GpuCall *call, int first, Address *end) {
  const HostArray *arrays = call->arrays;
  int last = first;
  for (int i = first; i <= last; i++) {
    *end = arrays[i].bytes.end > *end ? arrays[i].bytes.end : *end;
    for (int k = last + 1; k < call->array_count; k++)
      if (arrays[k].bytes.begin < *end || arrays[k].base == arrays[i].base)
        last = k;
  }
  return last + 1;
}

// Ranges follow from the values that are in memory now, so the call must not change those. Returns
// an array that gives a range and overlaps `*writer`, or null.
static const HostArray *overwritten_giver(const GpuCall *call, const HostArray **writer) {
  const HostArray *arrays = call->arrays;
  for (int i = 0; i < call->array_count; i++) {
    for (int k = 0; arrays[i].gives_range && k < call->array_count; k++) {
      *writer = &arrays[k];
      if (k != i && arrays[k].is_written && arrays[k].bytes.begin < arrays[i].bytes.end &&
          arrays[i].bytes.begin < arrays[k].bytes.end)
        return &arrays[i];
    }
  }
  return NULL;
}

int ft_device_may_scan(void) {
  return !overwritten_giver(gpu_call(), &(const HostArray *){0});
}

static bool copies_by_range(const GpuCall *call) {
  for (int i = 0; i < call->array_count; i++)
    if (!call->arrays[i].is_whole && !call->arrays[i].is_on_device)
      return true;
  return call->unbounded;
}

static void keep_host_arrays(GpuCall *call) {
  int kept = 0;
  for (int i = 0; i < call->array_count; i++)
    if (!call->arrays[i].is_on_device)
      call->arrays[kept++] = call->arrays[i];
  call->array_count = kept;
}

int ft_device_copy_in(int has_cpu_loops) {
  static const char advice[] = "pass all arrays in device memory, or as tensors in a checked call";
  GpuCall *call = gpu_call();
  const HostArray *writer, *giver = copies_by_range(call) ? overwritten_giver(call, &writer) : NULL;
  if ((giver || call->unbounded) && has_cpu_loops && !call->has_device_arrays && !call->status) {
    call->array_count = 0;
    return 1;
  }
  if (giver)
    gpu_fail(call, FT_UNPROVED,
             "`%s` tells how much of the host's arrays to copy, but overlaps `%s`, which is "
             "written; %s",
             giver->name, writer->name, advice);
  if (call->unbounded)
    gpu_fail(call, FT_UNPROVED,
             "`%s` is on the host, and the kernel does not tell how much of it to copy; %s",
             call->unbounded, advice);
  keep_host_arrays(call);
  if (call->array_count)
    qsort(call->arrays, call->array_count, sizeof *call->arrays, by_address);
  for (int first = 0, next; first < call->array_count && !call->status; first = next) {
    Address end = 0;
    next = end_of_group(call, first, &end);
    copy_together(call, &call->arrays[first], next - first, end);
  }
  return 0;
}

void *ft_device_address(const void *base) {
  GpuCall *call = gpu_call();
  for (const HostArray *array = call->arrays; array && array < call->arrays + call->array_count;
       array++)
    if (array->base == (Address)base)
      return (void *)(array->copy + (array->base - array->bytes.begin));
  return (void *)base;
}

static inline void write_changes(char *to, const char *after, const char *before, size_t size,
                                 size_t unit) {
  for (size_t at = 0; at < size; at += unit)
    if (memcmp(after + at, before + at, unit) != 0)
      memcpy(to + at, after + at, unit);
}

static void copy_array_out(GpuCall *call, const HostArray *array) {
  char *to = (char *)array->bytes.begin, *after = array->is_whole ? to : allocate_like(call, array);
  if (after)
    call->kernel->device->get(call, after, array->copy, size_of(array));
  if (array->is_whole)
    return;
  // With a constant size, the loop calls nothing.
  if (!call->status && array->element_size % 4 == 0)
    write_changes(to, after, array->before, size_of(array), 4);
  else if (!call->status)
    write_changes(to, after, array->before, size_of(array), 1);
  free(after);
}

void gpu_copy_out(GpuCall *call) {
  for (int i = 0; i < call->array_count; i++)
    if (call->arrays[i].is_written && call->has_launched && !call->status)
      copy_array_out(call, &call->arrays[i]);
  for (int i = 0; i < call->array_count; i++) {
    if (call->arrays[i].block)
      call->kernel->device->release(call, call->arrays[i].block);
    free(call->arrays[i].before);
  }
  free(call->arrays);
}
