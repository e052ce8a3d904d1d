#include "measure/card_copy.h"
#include "support/error.h"

static void require_success(const CardCopy *copy) {
  if (copy->call.status)
    fail(copy->ctx, copy->call.status, "%s", copy->call.reason);
}

static void free_copy(void *data) {
  CardCopy *copy = data;
  if (copy->base)
    cuda_device.release(&copy->call, copy->base);
  cuda_device.finish(&copy->call, false);
  cuda_unload(&copy->holder);
}

CardCopy *card_copy_new(Arena *a, size_t size) {
  static const DeviceImage no_code;
  CardCopy *copy =
      MAKE(a, CardCopy, arena_context(a), {&cuda_device, .lock = PTHREAD_MUTEX_INITIALIZER});
  copy->call = (GpuCall){&copy->holder, &no_code};
  arena_defer(a, free_copy, copy);
  copy->base = cuda_device.allocate(&copy->call, size + 1);
  if (!copy->base)
    gpu_fail(&copy->call, FT_NO_MEMORY, "the GPU has no memory for the arguments");
  require_success(copy);
  return copy;
}

void card_copy_put(CardCopy *copy, int64_t at, const void *from, size_t size) {
  cuda_device.put(&copy->call, copy->base + at, from, size);
  card_copy_wait(copy);
}

void card_copy_get(CardCopy *copy, void *to, int64_t at, size_t size) {
  cuda_device.get(&copy->call, to, copy->base + at, size);
  require_success(copy);
}

void card_copy_wait(CardCopy *copy) {
  cuda_wait(&copy->call);
  require_success(copy);
}
