// The step that lays a product over a GPU.
#ifndef FT_PRODUCT_H
#define FT_PRODUCT_H

#include <ft/loops.h>

typedef struct ft_tile_product_options {
  int rows, columns;               // of the result, for one block
  int depth;                       // the terms of each sum that go through shared memory at a time
  int thread_rows, thread_columns; // for one thread
  const char *instruction;         // of the tensor cores, such as "mma_bf16"; or null
  void *reserved[2];
} ft_tile_product_options;

// Lays a matrix product, a convolution or another such sum over blocks and threads. `first` is the
// loop over the steps of the sum, which ft_pipeline takes. `second` stores a run of neighbouring
// results, and ft_vectorize takes it.
FT_API ft_stmt_pair ft_tile_product(ft_schedule *s, const char *nest,
                                    const ft_tile_product_options *options);

#endif
