// One call on a GPU: its start and end, its scratch memory and its launches.
#include "runtime/gpu/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// A call runs none of the user's code, so a thread is in at most one.
static _Thread_local GpuCall present_call;

GpuCall *gpu_call(void) {
  return &present_call;
}

void gpu_fail(GpuCall *call, ft_status status, const char *format, ...) {
  if (call->status)
    return;
  call->status = status;
  va_list args;
  va_start(args, format);
  vsnprintf(call->reason, sizeof call->reason, format, args);
  va_end(args);
}

void *gpu_grow(GpuCall *call, void *list, int count, size_t size) {
  void *longer = realloc(list, (count + 1) * size);
  if (!longer)
    gpu_fail(call, FT_NO_MEMORY, "the host has no memory for a call on the GPU");
  return longer;
}

void ft_device_begin(GpuKernel *kernel, const DeviceImage *image) {
  present_call = (GpuCall){kernel, image};
}

void *ft_device_allocate(int64_t size) {
  GpuCall *call = gpu_call();
  AddressRange *list =
      call->status ? NULL : gpu_grow(call, call->scratch, call->scratch_count, sizeof *list);
  if (!list)
    return NULL;
  call->scratch = list;
  Address block = call->kernel->device->allocate(call, size ? size : 1);
  if (block)
    list[call->scratch_count++] = (AddressRange){block, block + size};
  return (void *)block;
}

void ft_device_free(void *block) {
  GpuCall *call = gpu_call();
  for (int i = call->scratch_count - 1; i >= 0; i--) {
    if (call->scratch[i].begin != (Address)block)
      continue;
    call->scratch[i] = call->scratch[--call->scratch_count];
    call->kernel->device->release(call, (Address)block);
    gpu_forget_reads(call);
    return;
  }
}

int32_t ft_device_launch(int32_t function, int64_t x, int64_t y, int64_t z, const int64_t *args) {
  GpuCall *call = gpu_call();
  gpu_forget_reads(call);
  call->has_launched = true;
  if (!call->status)
    call->kernel->device->launch(call, &(Launch){function, {x, y, z}, args});
  return call->status;
}

int ft_device_end(void) {
  GpuCall *call = gpu_call();
  // The caller may change its own arrays as soon as the call returns.
  bool waits = call->array_count > 0;
  gpu_copy_out(call);
  while (call->scratch_count)
    ft_device_free((void *)call->scratch[0].begin);
  free(call->scratch);
  gpu_forget_reads(call);
  call->kernel->device->finish(call, waits);
#ifdef FT_IN_OBJECT
  if (call->status) // the entry then aborts, with a message that cannot tell why
    fprintf(stderr, "%s\n", call->reason);
#endif
  return call->status;
}

#ifdef FT_IN_OBJECT
GpuKernel ft_device_kernel = {&cuda_device, .lock = PTHREAD_MUTEX_INITIALIZER};
#endif
