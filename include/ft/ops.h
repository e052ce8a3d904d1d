// Operators on whole arrays of any rank, for the builder. docs/operators.md has examples.
//
// Each builds plain loops as an inlined call, which takes the labels that are waiting, so its loops
// can be selected, scheduled, fused with others and differentiated. The loop over dimension d of
// the result is labelled `Ld`, and those that are reduced are `R0`, `R1` and so on.
//
// The last argument is where the result goes. If it is null, the result is a new local. Otherwise
// it must have the result's shape, and may be an operand or share memory with one; values are
// converted to its type as in C. Either way the result is returned.
//
// Types and broadcasting are NumPy's. A negative axis counts from the end. Shapes that cannot agree
// fail the builder, and those that may not are tested in each call; either message names both.
#ifndef FT_OPS_H
#define FT_OPS_H

#include <ft/builder.h>

// An array of rank 0, to use a number as an operand. Make it before labelling the operator.
FT_API const ft_var *ft_ops_scalar(ft_builder *b, const ft_expr *value);

// Makes a local that is filled with zeros.
FT_API const ft_var *ft_ops_zeros(ft_builder *b, ft_type type, const ft_expr *const *extents,
                                  int rank);
// Makes a local that is filled with ones.
FT_API const ft_var *ft_ops_ones(ft_builder *b, ft_type type, const ft_expr *const *extents,
                                 int rank);
// Converts each element to `type`.
FT_API const ft_var *ft_ops_cast(ft_builder *b, const ft_var *x, ft_type type, const ft_var *out);
// out = x, broadcast.
FT_API const ft_var *ft_ops_assign(ft_builder *b, const ft_var *x, const ft_var *out);

// These work element by element, as do those below. Operands are also broadcast to `out`.
FT_API const ft_var *ft_ops_add(ft_builder *b, const ft_var *x, const ft_var *y, const ft_var *out);
FT_API const ft_var *ft_ops_subtract(ft_builder *b, const ft_var *x, const ft_var *y,
                                     const ft_var *out);
FT_API const ft_var *ft_ops_multiply(ft_builder *b, const ft_var *x, const ft_var *y,
                                     const ft_var *out);
// Divides x by y. Integers are divided as doubles.
FT_API const ft_var *ft_ops_divide(ft_builder *b, const ft_var *x, const ft_var *y,
                                   const ft_var *out);
// These round down, up and toward zero. An integer divided by zero gives zero.
FT_API const ft_var *ft_ops_floor_divide(ft_builder *b, const ft_var *x, const ft_var *y,
                                         const ft_var *out);
FT_API const ft_var *ft_ops_ceil_divide(ft_builder *b, const ft_var *x, const ft_var *y,
                                        const ft_var *out);
FT_API const ft_var *ft_ops_trunc_divide(ft_builder *b, const ft_var *x, const ft_var *y,
                                         const ft_var *out);
// These give the remainder with the sign of y, as in Python, and with that of x, as in C.
FT_API const ft_var *ft_ops_mod(ft_builder *b, const ft_var *x, const ft_var *y, const ft_var *out);
FT_API const ft_var *ft_ops_fmod(ft_builder *b, const ft_var *x, const ft_var *y,
                                 const ft_var *out);
// Raises x to the power y in floating point, for integers too.
FT_API const ft_var *ft_ops_power(ft_builder *b, const ft_var *x, const ft_var *y,
                                  const ft_var *out);
// These give a NaN if there is one on either side.
FT_API const ft_var *ft_ops_minimum(ft_builder *b, const ft_var *x, const ft_var *y,
                                    const ft_var *out);
FT_API const ft_var *ft_ops_maximum(ft_builder *b, const ft_var *x, const ft_var *y,
                                    const ft_var *out);
// These give bools.
FT_API const ft_var *ft_ops_less(ft_builder *b, const ft_var *x, const ft_var *y,
                                 const ft_var *out);
FT_API const ft_var *ft_ops_less_equal(ft_builder *b, const ft_var *x, const ft_var *y,
                                       const ft_var *out);
FT_API const ft_var *ft_ops_greater(ft_builder *b, const ft_var *x, const ft_var *y,
                                    const ft_var *out);
FT_API const ft_var *ft_ops_greater_equal(ft_builder *b, const ft_var *x, const ft_var *y,
                                          const ft_var *out);
FT_API const ft_var *ft_ops_equal(ft_builder *b, const ft_var *x, const ft_var *y,
                                  const ft_var *out);
FT_API const ft_var *ft_ops_not_equal(ft_builder *b, const ft_var *x, const ft_var *y,
                                      const ft_var *out);
FT_API const ft_var *ft_ops_logical_and(ft_builder *b, const ft_var *x, const ft_var *y,
                                        const ft_var *out);
FT_API const ft_var *ft_ops_logical_or(ft_builder *b, const ft_var *x, const ft_var *y,
                                       const ft_var *out);
FT_API const ft_var *ft_ops_logical_xor(ft_builder *b, const ft_var *x, const ft_var *y,
                                        const ft_var *out);
FT_API const ft_var *ft_ops_logical_not(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_isnan(ft_builder *b, const ft_var *x, const ft_var *out);
// These keep the type.
FT_API const ft_var *ft_ops_negative(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_abs(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_square(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_floor(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_ceil(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_relu(ft_builder *b, const ft_var *x, const ft_var *out);
// These give floats.
FT_API const ft_var *ft_ops_sqrt(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_exp(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_log(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_sin(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_cos(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_tan(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_tanh(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_erf(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_sigmoid(ft_builder *b, const ft_var *x, const ft_var *out);
FT_API const ft_var *ft_ops_leaky_relu(ft_builder *b, const ft_var *x, const ft_var *slope,
                                       const ft_var *out);
// cond ? x : y
FT_API const ft_var *ft_ops_where(ft_builder *b, const ft_var *cond, const ft_var *x,
                                  const ft_var *y, const ft_var *out);

// The dimensions that an operator works on. Null stands for all of them.
typedef struct ft_axes {
  const int *at;
  int count;
} ft_axes;

// Stands for a list of axes, in C: ft_ops_sum(b, x, FT_AXES(0, -1), false, NULL).
#define FT_AXES(...)                                                                               \
  (&(const ft_axes){(const int[]){__VA_ARGS__},                                                    \
                    (int)(sizeof((const int[]){__VA_ARGS__}) / sizeof(int))})

// These are reductions. With `keep`, each reduced dimension stays, with extent 1. Over no elements
// the result is the identity, such as minus infinity for a maximum. Integers are summed and
// multiplied in 64 bits. A minimum or a maximum is NaN if an element is.
FT_API const ft_var *ft_ops_sum(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                const ft_var *out);
FT_API const ft_var *ft_ops_prod(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                 const ft_var *out);
FT_API const ft_var *ft_ops_mean(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                 const ft_var *out);
FT_API const ft_var *ft_ops_min(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                const ft_var *out);
FT_API const ft_var *ft_ops_max(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                const ft_var *out);
FT_API const ft_var *ft_ops_all(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                const ft_var *out);
FT_API const ft_var *ft_ops_any(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                                const ft_var *out);
FT_API const ft_var *ft_ops_logsumexp(ft_builder *b, const ft_var *x, const ft_axes *axes,
                                      bool keep, const ft_var *out);
// These give the softmax along an axis, and its logarithm. The loops along the axis are `Rmax`,
// `Rsum` and `Rscale`.
FT_API const ft_var *ft_ops_softmax(ft_builder *b, const ft_var *x, int axis, const ft_var *out);
FT_API const ft_var *ft_ops_log_softmax(ft_builder *b, const ft_var *x, int axis,
                                        const ft_var *out);

// As NumPy's: leading dimensions are broadcast, and an operand of rank 1 is a row or a column.
FT_API const ft_var *ft_ops_matmul(ft_builder *b, const ft_var *x, const ft_var *y,
                                   const ft_var *out);

typedef struct ft_gemm_options {
  bool transpose_x, transpose_y;
  const ft_expr *alpha, *beta; // null for 1
  void *reserved[2];
} ft_gemm_options;

// alpha * x @ y + beta * c, of matrices. `c` is broadcast, and may be null, as may `options`.
FT_API const ft_var *ft_ops_gemm(ft_builder *b, const ft_var *x, const ft_var *y, const ft_var *c,
                                 const ft_gemm_options *options, const ft_var *out);
// As NumPy's, such as "bij,bjk->bik", "ii" or "...i,...i->...", with 1 to 8 operands in one nest.
FT_API const ft_var *ft_ops_einsum(ft_builder *b, const char *equation,
                                   const ft_var *const *operands, int count, const ft_var *out);

typedef enum ft_padding {
  FT_PAD_AS_GIVEN,
  // As much as leaves ceil(extent / stride) results. An odd element goes after, or before.
  FT_PAD_SAME_UPPER,
  FT_PAD_SAME_LOWER
} ft_padding;

// How a window slides. Each list has a number for each spatial dimension, and may be null.
typedef struct ft_window_options {
  const int64_t *strides;   // by default 1 for a convolution, and the window's size for pooling
  const int64_t *dilations; // by default 1
  const int64_t *pad_before, *pad_after;
  ft_padding padding;
  int64_t groups; // of a convolution's channels; 0 means 1
  void *reserved[4];
} ft_window_options;

// `x` is (batch, channels, spatial...), with any number of spatial dimensions. `weights` is
// (filters, channels / groups, window...), and `bias` is (filters) or null. `options` may be null.
FT_API const ft_var *ft_ops_conv(ft_builder *b, const ft_var *x, const ft_var *weights,
                                 const ft_var *bias, const ft_window_options *options,
                                 const ft_var *out);
// `window` has a size for each spatial dimension. Padding is passed over.
FT_API const ft_var *ft_ops_max_pool(ft_builder *b, const ft_var *x, const int64_t *window,
                                     const ft_window_options *options, const ft_var *out);
// Gives (batch, channels).
FT_API const ft_var *ft_ops_global_avg_pool(ft_builder *b, const ft_var *x, const ft_var *out);

// These copy, and `inline` takes a copy away again.
// One extent may be the constant -1, and is then whatever the others leave.
FT_API const ft_var *ft_ops_reshape(ft_builder *b, const ft_var *x, const ft_expr *const *extents,
                                    int rank, const ft_var *out);
// Merges the dimensions from `first` to `last`, both included.
FT_API const ft_var *ft_ops_flatten(ft_builder *b, const ft_var *x, int first, int last,
                                    const ft_var *out);
// Drops dimensions of extent 1; for null `axes`, all whose extent is the constant 1.
FT_API const ft_var *ft_ops_squeeze(ft_builder *b, const ft_var *x, const ft_axes *axes,
                                    const ft_var *out);
// Adds dimensions of extent 1, at these axes of the result.
FT_API const ft_var *ft_ops_unsqueeze(ft_builder *b, const ft_var *x, const ft_axes *axes,
                                      const ft_var *out);
// Broadcasts to a shape, in which the constant -1 keeps an extent as it is.
FT_API const ft_var *ft_ops_expand(ft_builder *b, const ft_var *x, const ft_expr *const *extents,
                                   int rank, const ft_var *out);
// Dimension d of the result is dimension `order->at[d]` of x. Null reverses them.
FT_API const ft_var *ft_ops_transpose(ft_builder *b, const ft_var *x, const ft_axes *order,
                                      const ft_var *out);
// These join along an axis that the operands have, and along a new one. Each operand has a nest of
// its own.
FT_API const ft_var *ft_ops_concat(ft_builder *b, const ft_var *const *operands, int count,
                                   int axis, const ft_var *out);
FT_API const ft_var *ft_ops_stack(ft_builder *b, const ft_var *const *operands, int count, int axis,
                                  const ft_var *out);

#endif
