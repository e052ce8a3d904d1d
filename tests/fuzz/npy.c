// Any bytes as a .npy file, and as the header and data of one: they are refused with a reason, or
// give a tensor no larger than they are.
#include <ft/ft.h>
#include <stdlib.h>
#include <string.h>

static void parse(ft_context *ctx, const uint8_t *bytes, size_t size) {
  DLManagedTensor *tensor = ft_npy_parse(ctx, bytes, size);
  if (!tensor) {
    ft_status status = ft_error_status(ctx);
    if (status != FT_INVALID && status != FT_UNSUPPORTED && status != FT_LIMIT)
      abort();
    return;
  }
  size_t stored = tensor->dl_tensor.dtype.bits / 8;
  for (int d = 0; d < tensor->dl_tensor.ndim; d++)
    stored *= tensor->dl_tensor.shape[d];
  if (stored >= size)
    abort();
  ft_tensor_free(tensor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static ft_context *ctx;
  ctx = ctx ? ctx : ft_context_new();
  parse(ctx, data, size);
  const uint8_t *brace = memchr(data, '}', size);
  size_t length = brace ? (size_t)(brace - data) + 1 : size;
  const uint8_t start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, length & 0xff, length >> 8};
  uint8_t *file = malloc(sizeof start + size);
  memcpy(mempcpy(file, start, sizeof start), data, size);
  parse(ctx, file, sizeof start + size);
  free(file);
  return 0;
}
