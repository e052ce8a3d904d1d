// The device that is a card. A call runs on the card that holds its device arrays, or else on that
// of the thread's current context, or else on the first. It uses that card's primary context, which
// is the one that CUDA's runtime and PyTorch use, and leaves the current context as it found it.
#include "runtime/gpu/driver.h"
#include "runtime/gpu/host.h"

#include <stdlib.h>
#include <string.h>

// A kernel on one card. The kernel's state is a list of these, and a call's session is one of them.
typedef struct Loaded {
  struct Loaded *next;
  int card;
  CudaContext context;
  CudaModule module;        // null until the first launch
  CudaFunction functions[]; // likewise each
} Loaded;

static bool succeeded(GpuCall *call, CudaResult result, const char *function) {
  if (!result)
    return true;
  char error[256];
  cuda_describe(cuda_driver(), result, error, sizeof error);
  gpu_fail(call, result == DRIVER_NO_MEMORY ? FT_NO_MEMORY : FT_GPU_FAILED, "%s failed: %s",
           function, error);
  return false;
}

#define DRIVE(call, function, ...) succeeded(call, cuda_driver()->function(__VA_ARGS__), #function)

static bool has_driver(GpuCall *call) {
  if (*cuda_driver()->flaw)
    gpu_fail(call, FT_UNSUPPORTED, "%s", cuda_driver()->flaw);
  return !call->status;
}

static bool find_default_card(GpuCall *call, int *card) {
  CudaResult result = cuda_driver()->cuCtxGetDevice(card);
  return result == DRIVER_NO_CONTEXT ? DRIVE(call, cuDeviceGet, card, 0)
                                     : succeeded(call, result, "cuCtxGetDevice");
}

static Loaded *add_card(GpuCall *call, int card) {
  size_t size = sizeof(Loaded) + call->image->function_count * sizeof(CudaFunction);
  Loaded *loaded = gpu_grow(call, NULL, 0, size);
  if (!loaded)
    return NULL;
  memset(loaded, 0, size);
  loaded->next = call->kernel->state;
  loaded->card = card;
  if (DRIVE(call, cuDevicePrimaryCtxRetain, &loaded->context, card))
    return call->kernel->state = loaded;
  free(loaded);
  return NULL;
}

static bool enter_card(GpuCall *call, int card) {
  pthread_mutex_lock(&call->kernel->lock);
  Loaded *loaded = call->kernel->state;
  while (loaded && loaded->card != card)
    loaded = loaded->next;
  loaded = loaded ? loaded : add_card(call, card);
  pthread_mutex_unlock(&call->kernel->lock);
  if (loaded && DRIVE(call, cuCtxPushCurrent, loaded->context))
    call->session = loaded;
  return call->session;
}

static bool enter_some_card(GpuCall *call) {
  int card;
  return call->session ||
         (has_driver(call) && find_default_card(call, &card) && enter_card(call, card));
}

static bool card_owns(GpuCall *call, Address address, AddressRange *mapped) {
  unsigned type = 0, asked[] = {POINTER_MEMORY_TYPE, POINTER_CARD};
  int ordinal = 0, card;
  if (!has_driver(call))
    return false;
  CudaResult result =
      cuda_driver()->cuPointerGetAttributes(2, asked, (void *[]){&type, &ordinal}, address);
  if (result == DRIVER_NO_CONTEXT || !succeeded(call, result, "cuPointerGetAttributes") ||
      type != MEMORY_OF_CARD || !DRIVE(call, cuDeviceGet, &card, ordinal))
    return false;
  const Loaded *loaded = call->session;
  if (loaded && loaded->card != card)
    gpu_fail(call, FT_INVALID, "the arrays are on different cards, %d and %d", loaded->card, card);
  CudaAddress begin;
  size_t size;
  if ((loaded || enter_card(call, card)) && mapped &&
      DRIVE(call, cuMemGetAddressRange, &begin, &size, address))
    *mapped = (AddressRange){begin, begin + size};
  return true;
}

static Address card_allocate(GpuCall *call, size_t size) {
  CudaAddress block;
  if (!enter_some_card(call))
    return 0;
  CudaResult result = cuda_driver()->cuMemAllocAsync(&block, size, ft_cuda_stream());
  return result != DRIVER_NO_MEMORY && succeeded(call, result, "cuMemAllocAsync") ? block : 0;
}

static void card_release(GpuCall *call, Address block) {
  DRIVE(call, cuMemFreeAsync, block, ft_cuda_stream());
}

// Memory that is not pinned has been read when this returns. Pinned memory is only ever the
// caller's, and the call waits for that.
static void card_put(GpuCall *call, Address to, const void *from, size_t size) {
  DRIVE(call, cuMemcpyHtoDAsync, to, from, size, ft_cuda_stream());
}

void cuda_wait(GpuCall *call) {
  DRIVE(call, cuStreamSynchronize, ft_cuda_stream());
}

static void card_get(GpuCall *call, void *to, Address from, size_t size) {
  if (DRIVE(call, cuMemcpyDtoHAsync, to, from, size, ft_cuda_stream()))
    cuda_wait(call);
}

static const char *text_at(const GpuCall *call, int32_t offset) {
  return (const char *)call->image + offset;
}

static bool load_module(GpuCall *call, Loaded *loaded) {
  char log[512] = "", error[256];
  unsigned options[] = {ERROR_LOG, ERROR_LOG_SIZE};
  void *values[] = {log, (void *)(sizeof log - 1)};
  CudaModule module;
  CudaResult result = cuda_driver()->cuModuleLoadDataEx(&module, text_at(call, call->image->ptx_at),
                                                        2, options, values);
  if (!result)
    return (loaded->module = module);
  cuda_describe(cuda_driver(), result, error, sizeof error);
  gpu_fail(call, FT_GPU_FAILED, "cuModuleLoadDataEx failed: %s%s%s", error, *log ? ": " : "", log);
  return false;
}

static CudaFunction load_function(GpuCall *call, Loaded *loaded, int index) {
  enum { SHARED_WITHOUT_ASKING = 48 << 10 };
  const DeviceFunction *function = &call->image->functions[index];
  CudaFunction f = loaded->functions[index];
  if (f)
    return f;
  if ((!loaded->module && !load_module(call, loaded)) ||
      !DRIVE(call, cuModuleGetFunction, &f, loaded->module, text_at(call, function->name_at)))
    return NULL;
  if (function->shared_bytes > SHARED_WITHOUT_ASKING &&
      !succeeded(call,
                 cuda_driver()->cuFuncSetAttribute(f, MOST_SHARED_BYTES, function->shared_bytes),
                 "the kernel wants more shared memory than this card gives: cuFuncSetAttribute"))
    return NULL;
  return loaded->functions[index] = f;
}

static void card_launch(GpuCall *call, const Launch *launch) {
  if (!enter_some_card(call))
    return;
  pthread_mutex_lock(&call->kernel->lock);
  CudaFunction f = load_function(call, call->session, launch->function);
  pthread_mutex_unlock(&call->kernel->lock);
  const DeviceFunction *function = &call->image->functions[launch->function];
  void *args[function->arg_count + 1];
  for (int i = 0; i < function->arg_count; i++)
    args[i] = (void *)&launch->args[i];
  const int64_t *grid = launch->grid;
  const int32_t *block = function->threads;
  if (f)
    DRIVE(call, cuLaunchKernel, f, grid[0], grid[1], grid[2], block[0], block[1], block[2],
          function->shared_bytes, ft_cuda_stream(), args, NULL);
}

static void card_finish(GpuCall *call, bool waits) {
  CudaContext ours;
  if (call->session && waits)
    cuda_wait(call);
  if (call->session)
    DRIVE(call, cuCtxPopCurrent, &ours);
}

Device cuda_device = {card_owns, card_allocate, card_release, card_put,
                      card_get,  card_launch,   card_finish};

// There is nobody to tell of an error here, and the driver may already have shut down.
void cuda_unload(GpuKernel *kernel) {
  for (Loaded *loaded = kernel->state, *next; loaded; loaded = next) {
    const Driver *driver = cuda_driver();
    CudaContext ours;
    if (loaded->module && !driver->cuCtxPushCurrent(loaded->context)) {
      driver->cuCtxSynchronize(); // a launch may still be waiting in a stream
      driver->cuModuleUnload(loaded->module);
      driver->cuCtxPopCurrent(&ours);
    }
    driver->cuDevicePrimaryCtxRelease(loaded->card);
    next = loaded->next;
    free(loaded);
  }
  kernel->state = NULL;
}

int cuda_capability(void) {
  GpuCall call = {0};
  int card, major, minor;
  return has_driver(&call) && find_default_card(&call, &card) &&
                 DRIVE(&call, cuDeviceGetAttribute, &major, CAPABILITY_MAJOR, card) &&
                 DRIVE(&call, cuDeviceGetAttribute, &minor, CAPABILITY_MINOR, card)
             ? 10 * major + minor
             : 0;
}
