// .npy files, byte for byte as the format describes them.
#include "harness/check.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Bytes npy(Arena *a, int version, const char *header, const void *data, size_t size) {
  Text t = {a};
  uint32_t length = (uint32_t)strlen(header);
  text_add(&t, "\x93NUMPY");
  text_add_bytes(&t, (char[]){(char)version, 0}, 2);
  text_add_bytes(&t, &length, version == 1 ? 2 : 4);
  text_add(&t, header);
  text_add_bytes(&t, data, size);
  return (Bytes){t.at, t.length};
}

Test(npy, every_layout_gives_one_tensor) {
  static const struct {
    int version;
    const char *header;
    unsigned char data[12];
  } files[] = {
      {1,
       "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }   \n",
       {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 0, 1}},
      {2,
       "{'descr': '>i2', 'fortran_order': False, 'shape': (2, 3), }\n",
       {0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 1, 0}},
      {3,
       "{\"shape\":(2,3,),\"fortran_order\":True,\"descr\":\"<i2\"}",
       {1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 0, 1}},
      {1,
       "{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L)}\n",
       {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0}},
  };
  ft_context *ctx = ft_context_new();
  for (int i = 0; i < COUNT_OF(files); i++) {
    Bytes file = npy(arena_new(ctx), files[i].version, files[i].header, files[i].data, 12);
    DLManagedTensor *read = ft_npy_parse(ctx, file.at, file.size);
    cr_assert(read, "%s", ft_error_message(ctx));
    const DLTensor *t = &read->dl_tensor;
    cr_expect(t->ndim == 2 && t->shape[0] == 2 && t->shape[1] == 3);
    cr_expect_eq(ft_type_from_dlpack(t->dtype), FT_I16);
    cr_expect_arr_eq(t->data, ((int16_t[]){1, 2, 3, 4, 5, 256}), 12, "file %d", i);
    ft_tensor_free(read);
    for (size_t size = 0; size < file.size; size++)
      cr_expect_null(ft_npy_parse(ctx, arena_copy(arena_new(ctx), file.at, size, 1), size));
  }
  ft_context_free(ctx);
}

static void *allocate_noting_largest(void *largest, size_t size) {
  *(size_t *)largest = size > *(size_t *)largest ? size : *(size_t *)largest;
  return malloc(size);
}

static void release(void *user, void *block) {
  (void)user;
  free(block);
}

Test(npy, a_lying_header_is_refused_before_allocating) {
  static const char *const cases[][3] = {
      {"'<f4'", "(100000000,)", "400000000 bytes, but 8 follow"},
      {"'<f4'", "(1,)", "4 bytes, but 8 follow"},
      {"'<f4'", "(4294967296, 4294967296, 2)", "too large"},
      {"'<f4'", "(99999999999999999999,)", "too large"},
      {"'<f4'", "(-2,)", "malformed"},
      {"'<f4'", "(1 2)", "malformed"},
      {"'<f4'", "(2,), 'shape': (2,)", "malformed"},
      {"'<c8'", "(4,)", "'<c8'"},
      {"'|O'", "(1,)", "'|O'"},
      {"[('x', '<f4')]", "(2,)", "records"},
  };
  size_t largest = 0;
  ft_context *ctx =
      ft_context_new_with(&(ft_allocator){allocate_noting_largest, release, &largest});
  Arena *a = arena_new(ctx);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    const char *header =
        format(a, "{'descr': %s, 'fortran_order': False, 'shape': %s}", cases[i][0], cases[i][1]);
    Bytes file = npy(a, 1, header, "12345678", 8);
    cr_expect_null(ft_npy_parse(ctx, file.at, file.size));
    cr_expect(strstr(ft_error_message(ctx), cases[i][2]), "%s", ft_error_message(ctx));
  }
  cr_expect_lt(largest, 100000);
  Bytes future = npy(a, 4, "{}", "", 0);
  cr_expect_null(ft_npy_parse(ctx, future.at, future.size));
  cr_expect_eq(ft_error_status(ctx), FT_UNSUPPORTED);
  cr_expect_null(ft_npy_read(ctx, "/nonexistent/x.npy"));
  cr_expect_eq(ft_error_status(ctx), FT_IO);
  ft_context_free(ctx);
}

Test(npy, writing) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  const char *path = format(a, "%s/npy-%d.npy", build_dir, (int)getpid());
  DLTensor transposed = ft_tensor_view(FT_F32, (float[]){1, 4, 2, 5, 3, 6}, 2, (int64_t[]){2, 3});
  transposed.strides = (int64_t[]){1, 2};
  cr_assert_eq(ft_npy_write(ctx, path, &transposed), FT_OK, "%s", ft_error_message(ctx));
  const char *header =
      format(a, "%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }");
  Bytes expected = npy(a, 1, header, (float[]){1, 2, 3, 4, 5, 6}, 24);
  Bytes written = file_read(a, path, 1000);
  cr_assert_eq(written.size, expected.size);
  cr_expect_arr_eq(written.at, expected.at, expected.size);

  for (ft_type type = FT_BOOL; type <= FT_F64; type++) {
    int rank = (int)type % 3;
    DLTensor ones = ft_tensor_view(type, "\1\1\1\1\1\1\1\1", rank, (int64_t[]){1, 0});
    ft_npy_write(ctx, path, &ones);
    DLManagedTensor *read = ft_npy_read(ctx, path);
    cr_assert(read, "%s", ft_error_message(ctx));
    cr_expect(ft_type_from_dlpack(read->dl_tensor.dtype) == type && read->dl_tensor.ndim == rank);
    cr_expect_arr_eq(read->dl_tensor.data, ones.data, rank < 2 ? ft_type_size(type) : 0);
    ft_tensor_free(read);
  }
  unlink(path);
  ft_context_free(ctx);
}
