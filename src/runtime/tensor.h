// DLPack tensors, as the rest of the runtime needs them.
#pragma once

#include "ast/type.h"
#include "support/text.h"

#include <ft/tensor.h>

enum { MAX_TENSOR_RANK = 32 };

DLManagedTensor *tensor_new(ft_context *ctx, Type type, int rank, const int64_t *shape);
// Likewise, but its elements are not zeros.
DLManagedTensor *tensor_new_unset(ft_context *ctx, Type type, int rank, const int64_t *shape);

// The bytes of that many elements; -1 if an extent is negative or the size is beyond any memory.
int64_t shape_bytes(size_t element_size, int rank, const int64_t *shape);
// "(3, 4)", as Python prints a tuple.
const char *shape_text(Arena *a, int rank, const int64_t *shape);
// As NumPy names it: "float32".
const char *dlpack_type_name(Arena *a, DLDataType type);

// Fails unless it is well formed and in main memory, calling it `name`. Returns its bytes.
int64_t tensor_require_valid(ft_context *ctx, const DLTensor *tensor, const char *name);
// Likewise, wherever it is.
int64_t tensor_require_shape(ft_context *ctx, const DLTensor *tensor, const char *name);
bool tensor_is_on_card(const DLTensor *tensor);
bool tensor_is_contiguous(const DLTensor *tensor);
char *tensor_data(const DLTensor *tensor);
// Copies the elements to `out` in row-major order.
void tensor_gather(const DLTensor *tensor, void *out);
