// DLPack tensors: their types, their checks, and those that the library allocates.
#include "runtime/tensor.h"
#include "support/context.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// DLPack has had this code since version 0.8.
enum { DLPACK_BOOL = 6 };
enum { DATA_ALIGNMENT = 64 };

DLDataType ft_type_to_dlpack(ft_type type) {
  static const uint8_t codes[] = {
      [FT_KIND_VOID] = kDLOpaqueHandle, [FT_KIND_BOOL] = DLPACK_BOOL,
      [FT_KIND_SIGNED] = kDLInt,        [FT_KIND_UNSIGNED] = kDLUInt,
      [FT_KIND_FLOAT] = kDLFloat,       [FT_KIND_POINTER] = kDLOpaqueHandle};
  uint8_t code = type == FT_BF16 ? kDLBfloat : codes[ft_type_kind(type)];
  return (DLDataType){code, (uint8_t)(8 * ft_type_size(type)), 1};
}

ft_type ft_type_from_dlpack(DLDataType type) {
  for (Type t = FT_VOID; ft_type_name(t); t++) {
    DLDataType ours = ft_type_to_dlpack(t);
    if (type_is_number(t) && ours.code == type.code && ours.bits == type.bits && type.lanes == 1)
      return t;
  }
  return FT_VOID;
}

const char *dlpack_type_name(Arena *a, DLDataType type) {
  static const char *const kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  const char *name = type.code == DLPACK_BOOL && type.bits == 8 ? "bool"
                     : type.code < COUNT_OF(kinds) ? format(a, "%s%d", kinds[type.code], type.bits)
                                                   : format(a, "DLPack type %d", type.code);
  return type.lanes == 1 ? name : format(a, "%sx%d", name, type.lanes);
}

int64_t shape_bytes(size_t element_size, int rank, const int64_t *shape) {
  int64_t bytes = (int64_t)element_size;
  bool is_empty = false, is_huge = false;
  for (int d = 0; d < rank; d++) {
    if (shape[d] < 0)
      return -1;
    is_empty |= shape[d] == 0;
    is_huge |= shape[d] && __builtin_mul_overflow(bytes, shape[d], &bytes);
  }
  return is_huge || bytes > INT64_C(1) << 60 ? -1 : is_empty ? 0 : bytes;
}

const char *shape_text(Arena *a, int rank, const int64_t *shape) {
  Text t = {a};
  for (int d = 0; d < rank; d++)
    text_printf(&t, "%s%" PRId64, d ? ", " : "", shape[d]);
  return format(a, "(%s%s)", text_string(&t), rank == 1 ? "," : "");
}

static size_t element_size(const DLTensor *tensor) {
  return ((size_t)tensor->dtype.bits * tensor->dtype.lanes + 7) / 8;
}

char *tensor_data(const DLTensor *tensor) {
  return (char *)((uintptr_t)tensor->data + tensor->byte_offset);
}

bool tensor_is_on_card(const DLTensor *tensor) {
  return tensor->device.device_type == kDLCUDA || tensor->device.device_type == kDLCUDAManaged;
}

int64_t tensor_require_valid(ft_context *ctx, const DLTensor *tensor, const char *name) {
  DLDeviceType device = tensor ? tensor->device.device_type : kDLCPU;
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost)
    fail(ctx, FT_INVALID, "`%s` is on a device of DLPack type %d, and must be in the CPU's memory",
         name, (int)device);
  return tensor_require_shape(ctx, tensor, name);
}

int64_t tensor_require_shape(ft_context *ctx, const DLTensor *tensor, const char *name) {
  if (!tensor)
    fail(ctx, FT_INVALID, "the tensor for `%s` is null", name);
  if (tensor->ndim < 0 || tensor->ndim > MAX_TENSOR_RANK)
    fail(ctx, FT_INVALID, "`%s` has rank %d, and a tensor's is from 0 to %d", name, tensor->ndim,
         MAX_TENSOR_RANK);
  bool has_shape = tensor->shape || !tensor->ndim;
  int64_t bytes = has_shape ? shape_bytes(element_size(tensor), tensor->ndim, tensor->shape) : -1;
  if (bytes < 0)
    fail(ctx, FT_INVALID, "`%s` has a shape that is missing, negative or too large", name);
  if (bytes && !tensor->data)
    fail(ctx, FT_INVALID, "`%s` has elements but no data", name);
  return bytes;
}

// The stride of a dimension with one element means nothing, and an empty tensor's mean nothing.
bool tensor_is_contiguous(const DLTensor *tensor) {
  bool contiguous = true;
  int64_t dense = 1;
  for (int d = tensor->ndim - 1; d >= 0 && tensor->strides; d--) {
    contiguous &= tensor->shape[d] == 1 || tensor->strides[d] == dense;
    dense *= tensor->shape[d];
  }
  return contiguous || !dense;
}

static char *gather_from(const DLTensor *tensor, int d, const char *from, char *out) {
  int64_t size = (int64_t)element_size(tensor);
  if (d == tensor->ndim)
    return mempcpy(out, from, size);
  for (int64_t i = 0; i < tensor->shape[d]; i++)
    out = gather_from(tensor, d + 1, from + i * tensor->strides[d] * size, out);
  return out;
}

void tensor_gather(const DLTensor *tensor, void *out) {
  int64_t bytes = shape_bytes(element_size(tensor), tensor->ndim, tensor->shape);
  if (!tensor_is_contiguous(tensor))
    gather_from(tensor, 0, tensor_data(tensor), out);
  else if (bytes)
    memcpy(out, tensor_data(tensor), bytes);
}

// One block, with the data after it.
typedef struct {
  DLManagedTensor managed;
  ft_allocator allocator;
  int64_t shape[MAX_TENSOR_RANK], strides[MAX_TENSOR_RANK];
} OwnedTensor;

static void delete_tensor(DLManagedTensor *managed) {
  OwnedTensor *owned = managed->manager_ctx;
  owned->allocator.release(owned->allocator.user, owned);
}

// The system may promise that much, and then end the process when it is filled with zeros.
static bool exceeds_machine(size_t size) {
  return size > 1 << 28 && size / sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES);
}

// Faults on small pages would cost a fresh output more than most kernels take to fill it.
static void ask_for_huge_pages(char *block, size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  size_t gap = -(uintptr_t)block % HUGE_PAGE;
  if (size >= 2 * (size_t)HUGE_PAGE)
    madvise(block + gap, (size - gap) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

DLManagedTensor *tensor_new_unset(ft_context *ctx, Type type, int rank, const int64_t *shape) {
  int64_t bytes = shape_bytes(ft_type_size(type), rank, shape);
  if (bytes < 0)
    fail(ctx, FT_INVALID, "a tensor's shape is negative or too large");
  size_t size = sizeof(OwnedTensor) + DATA_ALIGNMENT + bytes;
  OwnedTensor *owned =
      exceeds_machine(size) ? NULL : ctx->allocator.allocate(ctx->allocator.user, size);
  if (!owned)
    fail(ctx, FT_NO_MEMORY, "there is no memory for a tensor of %" PRId64 " bytes", bytes);
  ask_for_huge_pages((char *)owned, size);
  memset(owned, 0, sizeof *owned);
  owned->allocator = ctx->allocator;
  for (int d = rank - 1; d >= 0; d--) {
    owned->shape[d] = shape[d];
    owned->strides[d] = d == rank - 1 ? 1 : owned->strides[d + 1] * shape[d + 1];
  }
  char *data = (char *)(owned + 1);
  data += -(uintptr_t)data % DATA_ALIGNMENT;
  owned->managed =
      (DLManagedTensor){ft_tensor_view(type, data, rank, owned->shape), owned, delete_tensor};
  owned->managed.dl_tensor.strides = owned->strides;
  return &owned->managed;
}

DLManagedTensor *tensor_new(ft_context *ctx, Type type, int rank, const int64_t *shape) {
  DLManagedTensor *tensor = tensor_new_unset(ctx, type, rank, shape);
  memset(tensor->dl_tensor.data, 0, shape_bytes(ft_type_size(type), rank, shape));
  return tensor;
}

DLManagedTensor *ft_tensor_new(ft_context *ctx, ft_type type, int rank, const int64_t *shape) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  if (!type_is_number(type) || rank < 0 || rank > MAX_TENSOR_RANK)
    fail(ctx, FT_INVALID, "a tensor holds bools or numbers, and its rank is from 0 to %d",
         MAX_TENSOR_RANK);
  if (rank)
    REQUIRE(ctx, shape);
  return tensor_new(ctx, type, rank, shape);
}

void ft_tensor_free(DLManagedTensor *tensor) {
  if (tensor && tensor->deleter)
    tensor->deleter(tensor);
}

DLTensor ft_tensor_view(ft_type type, const void *data, int rank, const int64_t *shape) {
  return (DLTensor){(void *)data, {kDLCPU}, rank, ft_type_to_dlpack(type), (int64_t *)shape};
}
