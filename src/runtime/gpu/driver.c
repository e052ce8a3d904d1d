// Finds the driver when a kernel first runs on a card, so that nothing else depends on it.
#include "runtime/gpu/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static Driver loaded_driver;

void cuda_describe(const Driver *driver, CudaResult result, char *text, size_t size) {
  const char *name, *meaning;
  if (driver->cuGetErrorName(result, &name) || driver->cuGetErrorString(result, &meaning))
    snprintf(text, size, "error %u", result);
  else
    snprintf(text, size, "%s (%s)", name, meaning);
}

static void find_function(Driver *d, void *library, void *field, const char *symbol) {
  void *address = dlsym(library, symbol);
  memcpy(field, (const void *)&address, sizeof address);
  if (!address)
    snprintf(d->flaw, sizeof d->flaw,
             "NVIDIA's driver lacks %s; one for CUDA 11.5 or later is needed", symbol);
}

static void load_driver(void) {
  Driver *d = &loaded_driver;
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    snprintf(d->flaw, sizeof d->flaw,
             "this kernel runs on an NVIDIA card, and the driver cannot be loaded: %s", dlerror());
    return;
  }
#define FIND(name, suffix, parameters) find_function(d, library, (void *)&d->name, #name suffix);
  DRIVER_FUNCTIONS(FIND)
  CudaResult result = *d->flaw ? 0 : d->cuInit(0);
  if (result) {
    char error[256];
    cuda_describe(d, result, error, sizeof error);
    snprintf(d->flaw, sizeof d->flaw, "NVIDIA's driver cannot start: %s", error);
  }
}

const Driver *cuda_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_driver);
  return &loaded_driver;
}
