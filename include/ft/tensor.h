// Tensors, which are DLPack's, and NumPy's .npy files.
//
// A tensor that the library makes is contiguous and row-major, and its data is aligned to 64 bytes.
// It takes memory from the context's allocator but does not belong to the context: it lasts until
// its deleter runs, on any thread, so it can be handed to NumPy or PyTorch.
#ifndef FT_TENSOR_H
#define FT_TENSOR_H

#include <dlpack/dlpack.h>
#include <ft/types.h>

// These convert between the two kinds of type. FT_VOID stands for one that kernels do not have.
FT_API DLDataType ft_type_to_dlpack(ft_type type);
FT_API ft_type ft_type_from_dlpack(DLDataType type);

// Makes a tensor of zeros. The rank is at most 32.
FT_API DLManagedTensor *ft_tensor_new(ft_context *ctx, ft_type type, int rank,
                                      const int64_t *shape);
// Frees a tensor by running its deleter.
FT_API void ft_tensor_free(DLManagedTensor *tensor);
// Describes a row-major array of the caller's. It borrows `data` and `shape`.
FT_API DLTensor ft_tensor_view(ft_type type, const void *data, int rank, const int64_t *shape);

// Reads versions 1 to 3 of the format, in either order of elements and of bytes. The header is
// checked against the file's size before the tensor is allocated.
FT_API DLManagedTensor *ft_npy_read(ft_context *ctx, const char *path);
// Does the same with the bytes of such a file.
FT_API DLManagedTensor *ft_npy_parse(ft_context *ctx, const void *bytes, size_t size);
// Writes a tensor, which may have any strides. The file is renamed into place.
FT_API ft_status ft_npy_write(ft_context *ctx, const char *path, const DLTensor *tensor);

#endif
