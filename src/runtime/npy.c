// NumPy's .npy format: a magic string, a version, the header's length, the header, and the data.
// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include "runtime/tensor.h"
#include "support/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };
static const char foreign_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
static const size_t largest_stream = (size_t)1 << 31;

typedef struct {
  ft_context *ctx;
  const char *path;
  const char *at, *end; // of the header
  Type type;
  bool is_swapped, is_fortran;
  int rank;
  int64_t shape[MAX_TENSOR_RANK];
} Header;

static _Noreturn void refuse(const Header *h, const char *reason) {
  fail_at(h->ctx, FT_INVALID, (Place){h->path}, "%s", reason);
}

static _Noreturn void malformed(const Header *h) {
  refuse(h, "the header of this .npy file is malformed");
}

static bool accept(Header *h, const char *word) {
  while (h->at < h->end && *h->at && strchr(" \t\r\n", *h->at))
    h->at++;
  size_t length = strlen(word);
  bool found = length <= (size_t)(h->end - h->at) && !memcmp(h->at, word, length);
  h->at += found ? length : 0;
  return found;
}

static void expect(Header *h, const char *word) {
  if (!accept(h, word))
    malformed(h);
}

// A long string is cut short.
static void read_string(Header *h, char *out, size_t size) {
  if (!accept(h, "'"))
    expect(h, "\"");
  const char *closer = memchr(h->at, h->at[-1], h->end - h->at);
  if (!closer)
    malformed(h);
  size_t length = 0;
  for (; h->at + length < closer && length + 1 < size; length++)
    out[length] = h->at[length] >= ' ' && h->at[length] <= '~' ? h->at[length] : '?';
  out[length] = '\0';
  h->at = closer + 1;
}

// NumPy has no bfloat16, and saves the one of ml_dtypes as two bytes of no type.
static char kind_letter(Type type) {
  if (type == FT_BF16)
    return 'V';
  return type == FT_BOOL ? 'b' : type_is_float(type) ? 'f' : type_is_signed(type) ? 'i' : 'u';
}

static void read_type(Header *h) {
  if (accept(h, "["))
    fail_at(h->ctx, FT_UNSUPPORTED, (Place){h->path}, "an array of records cannot be read");
  char descr[16];
  read_string(h, descr, sizeof descr);
  const char *code = descr + (*descr && strchr("<>|=", *descr));
  h->is_swapped = *descr == foreign_order;
  for (h->type = FT_VOID; ft_type_name(h->type); h->type++)
    if (type_is_number(h->type) &&
        !strcmp(code, (char[]){kind_letter(h->type), '0' + ft_type_size(h->type), '\0'}))
      return;
  fail_at(h->ctx, FT_UNSUPPORTED, (Place){h->path},
          "the array's type is '%s'; save it as bool, an integer type, float16, bfloat16, float32 "
          "or float64",
          descr);
}

static void read_order(Header *h) {
  if (!(h->is_fortran = accept(h, "True")))
    expect(h, "False");
}

static int64_t read_extent(Header *h) {
  const char *start = h->at;
  int64_t extent = 0;
  for (; h->at < h->end && *h->at >= '0' && *h->at <= '9'; h->at++)
    if (__builtin_mul_overflow(extent, 10, &extent) ||
        __builtin_add_overflow(extent, *h->at - '0', &extent))
      refuse(h, "the shape in this .npy file is too large");
  if (h->at == start)
    malformed(h);
  accept(h, "L"); // as Python 2 wrote it
  return extent;
}

static void read_shape(Header *h) {
  expect(h, "(");
  for (bool more = true; !accept(h, ")"); more = accept(h, ",")) {
    if (!more)
      malformed(h);
    if (h->rank == MAX_TENSOR_RANK)
      fail_at(h->ctx, FT_LIMIT, (Place){h->path}, "the array has more than %d dimensions",
              MAX_TENSOR_RANK);
    h->shape[h->rank++] = read_extent(h);
  }
}

static void read_dictionary(Header *h) {
  static const struct {
    const char *key;
    void (*read)(Header *h);
  } entries[] = {{"descr", read_type}, {"fortran_order", read_order}, {"shape", read_shape}};
  int seen = 0;
  expect(h, "{");
  for (bool more = true; !accept(h, "}"); more = accept(h, ",")) {
    char key[16];
    read_string(h, key, sizeof key);
    int k = 0;
    while (k < COUNT_OF(entries) && strcmp(key, entries[k].key) != 0)
      k++;
    if (!more || k == COUNT_OF(entries) || seen & 1 << k || !accept(h, ":"))
      malformed(h);
    seen |= 1 << k;
    entries[k].read(h);
  }
  accept(h, "");
  if (seen != (1 << COUNT_OF(entries)) - 1 || h->at != h->end)
    malformed(h);
}

static void find_header(Header *h, const unsigned char *bytes, size_t size) {
  if (size >= 2 && !memcmp(bytes, "PK", 2))
    refuse(h, "this is a .npz archive; save each array with numpy.save");
  if (size < MAGIC_SIZE + 2 || memcmp(bytes, magic, MAGIC_SIZE) != 0)
    refuse(h, "this is not a .npy file");
  int major = bytes[MAGIC_SIZE], minor = bytes[MAGIC_SIZE + 1];
  if (major < 1 || major > 3 || minor)
    fail_at(h->ctx, FT_UNSUPPORTED, (Place){h->path},
            "this is version %d.%d of the .npy format, and only 1.0 to 3.0 are read", major, minor);
  size_t start = MAGIC_SIZE + 2 + (major == 1 ? 2 : 4), length = 0;
  for (size_t i = start; i > MAGIC_SIZE + 2 && start <= size; i--)
    length = length << 8 | bytes[i - 1];
  if (start + length > size)
    refuse(h, "this .npy file ends inside its header");
  h->at = (const char *)bytes + start;
  h->end = h->at + length;
}

static void make_native(const Header *h, char *data, int64_t bytes) {
  int64_t size = (int64_t)ft_type_size(h->type);
  for (int64_t i = 0; i < bytes && h->type == FT_BOOL; i++)
    data[i] = data[i] != 0;
  for (int64_t i = 0; i < bytes && h->is_swapped; i += size)
    for (char *low = data + i, *high = low + size - 1; low < high; low++, high--) {
      char byte = *low;
      *low = *high;
      *high = byte;
    }
}

static DLManagedTensor *parse(Arena *a, const char *path, const char *bytes, size_t size) {
  Header h = {arena_context(a), path};
  find_header(&h, (const unsigned char *)bytes, size);
  read_dictionary(&h);
  int64_t promised = shape_bytes(ft_type_size(h.type), h.rank, h.shape);
  int64_t present = bytes + size - h.end;
  if (promised < 0)
    refuse(&h, "the shape in this .npy file is too large");
  if (promised != present)
    fail_at(h.ctx, FT_INVALID, (Place){path},
            "the header promises %s %s, which is %" PRId64 " bytes, but %" PRId64 " follow it",
            shape_text(a, h.rank, h.shape), dlpack_type_name(a, ft_type_to_dlpack(h.type)),
            promised, present);
  DLTensor stored = ft_tensor_view(h.type, h.end, h.rank, h.shape);
  int64_t strides[MAX_TENSOR_RANK];
  for (int d = 0; d < h.rank; d++)
    strides[d] = d ? strides[d - 1] * h.shape[d - 1] : 1;
  stored.strides = h.is_fortran ? strides : NULL;
  DLManagedTensor *tensor = tensor_new(h.ctx, h.type, h.rank, h.shape);
  tensor_gather(&stored, tensor->dl_tensor.data);
  make_native(&h, tensor->dl_tensor.data, present);
  return tensor;
}

DLManagedTensor *ft_npy_parse(ft_context *ctx, const void *bytes, size_t size) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, bytes);
  SCRATCH(scratch, ctx);
  return parse(scratch, NULL, bytes, size);
}

static void unmap(void *data) {
  const Bytes *mapped = data;
  munmap((void *)mapped->at, mapped->size);
}

// A regular file is mapped, so nothing is allocated for it. Anything else is read to its end.
static Bytes contents(Arena *a, const char *path) {
  Bytes *mapped = NEW(a, Bytes);
  struct stat status;
  int descriptor =
      !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0)
    return file_read(a, path, largest_stream);
  *mapped = (Bytes){mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0),
                    (size_t)status.st_size};
  close(descriptor);
  if (mapped->at == MAP_FAILED)
    return file_read(a, path, largest_stream);
  arena_defer(a, unmap, mapped);
  return *mapped;
}

DLManagedTensor *ft_npy_read(ft_context *ctx, const char *path) {
  if (!ctx)
    return NULL;
  GUARD(ctx, NULL);
  REQUIRE(ctx, path);
  SCRATCH(scratch, ctx);
  Bytes bytes = contents(scratch, path);
  return parse(scratch, path, bytes.at, bytes.size);
}

static const char *header_text(Arena *a, Type type, const DLTensor *tensor) {
  size_t size = ft_type_size(type);
  char order = size == 1 ? '|' : foreign_order == '>' ? '<' : '>';
  const char *text = format(a, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }", order,
                            kind_letter(type), size, shape_text(a, tensor->ndim, tensor->shape));
  int padding = (int)(-(MAGIC_SIZE + 4 + strlen(text) + 1) % HEADER_ALIGNMENT);
  return format(a, "%s%*s\n", text, padding, "");
}

ft_status ft_npy_write(ft_context *ctx, const char *path, const DLTensor *tensor) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, path);
  REQUIRE(ctx, tensor);
  SCRATCH(a, ctx);
  int64_t bytes = tensor_require_valid(ctx, tensor, "tensor");
  Type type = ft_type_from_dlpack(tensor->dtype);
  if (type == FT_VOID)
    fail(ctx, FT_UNSUPPORTED, "a tensor of %s cannot be saved", dlpack_type_name(a, tensor->dtype));
  const char *header = header_text(a, type, tensor);
  size_t length = strlen(header), size = MAGIC_SIZE + 4 + length + bytes;
  char *file = arena_alloc(a, size, 1), *at = mempcpy(file, magic, MAGIC_SIZE);
  at = mempcpy(at, (unsigned char[]){1, 0, length & 0xff, length >> 8}, 4);
  tensor_gather(tensor, mempcpy(at, header, length));
  file_write(ctx, path, file, size);
  return FT_OK;
}
