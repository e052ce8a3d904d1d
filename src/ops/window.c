// Operators that slide a window over the spatial dimensions: convolution and pooling.
//
// Padding is never stored. An element outside the array is skipped by a condition, which is built
// only for the sides that have padding.
#include "ops/common.h"

// How the window moves along one spatial dimension.
typedef struct {
  int64_t stride, dilation;
  const ft_expr *size;           // of the input
  const ft_expr *before, *after; // the padding
} Slide;

enum { MAX_STEP = 1 << 30 }; // so that no product of two settings overflows

static int64_t setting(const Operator *op, const int64_t *list, int d, int64_t otherwise,
                       int64_t least) {
  int64_t value = list ? list[d] : otherwise;
  if (value >= least && value <= MAX_STEP)
    return value;
  ops_fail(op,
           "a window, stride, dilation or count of groups must be from 1 to %d, and padding "
           "from 0; one is %lld",
           MAX_STEP, (long long)value);
  return least;
}

static const ft_expr *span_of(ft_builder *b, const Slide *slide, const ft_expr *window) {
  return OP(ADD, OP(MUL, OP(SUB, window, INT(1)), INT(slide->dilation)), INT(1));
}

// Sets the padding so that the results number ceil(size / stride), and gives that number.
static const ft_expr *pad_to_same(ft_builder *b, Slide *slide, const ft_expr *span, bool is_upper) {
  bool is_dense = slide->stride == 1;
  const ft_expr *count = is_dense ? slide->size : OP(CEIL_DIV, slide->size, INT(slide->stride));
  const ft_expr *last = OP(MUL, OP(SUB, count, INT(1)), INT(slide->stride));
  const ft_expr *missing =
      is_dense ? OP(SUB, span, INT(1)) : OP(SUB, OP(ADD, last, span), slide->size);
  const ft_expr *total = OP(MAX, missing, INT(0));
  slide->before = OP(FLOOR_DIV, is_upper ? total : OP(ADD, total, INT(1)), INT(2));
  slide->after = OP(SUB, total, slide->before);
  return count;
}

// Fills `slides`, and adds the result's spatial extents to `result`.
static void plan_slides(const Operator *op, const ft_window_options *options, Dims input,
                        Dims window, Slide *slides, Dims *result) {
  ft_builder *b = op->b;
  if (options->padding < FT_PAD_AS_GIVEN || options->padding > FT_PAD_SAME_LOWER ||
      (options->padding && (options->pad_before || options->pad_after)))
    ops_fail(op, "the padding must be either given or one of the two that keep the size");
  for (int d = 0; d < window.rank; d++) {
    Slide *slide = &slides[d];
    *slide =
        (Slide){setting(op, options->strides, d, 1, 1), setting(op, options->dilations, d, 1, 1),
                input.at[d + 2], INT(setting(op, options->pad_before, d, 0, 0)),
                INT(setting(op, options->pad_after, d, 0, 0))};
    const ft_expr *span = span_of(b, slide, window.at[d]);
    if (options->padding) {
      ops_push(op, result, pad_to_same(b, slide, span, options->padding == FT_PAD_SAME_UPPER));
      continue;
    }
    const ft_expr *room = OP(ADD, slide->size, OP(SUB, OP(ADD, slide->before, slide->after), span));
    ops_require(op, OP(GE, room, INT(0)), input, window,
                "of the input and the window do not fit, even with the padding");
    // A call that fails that test must still find a shape for its result.
    const ft_expr *moves = slide->stride == 1 ? room : OP(FLOOR_DIV, room, INT(slide->stride));
    ops_push(op, result, OP(MAX, OP(ADD, moves, INT(1)), INT(0)));
  }
}

// Opens a condition if the element may be padding. Then ft_build_end must close it.
static bool open_element(const Operator *op, const Slide *slides, Dims cell, Dims offset,
                         Dims *element) {
  ft_builder *b = op->b;
  const ft_expr *inside = NULL;
  for (int d = 0; d < offset.rank; d++) {
    const Slide *slide = &slides[d];
    const ft_expr *start = OP(SUB, OP(MUL, cell.at[d + 2], INT(slide->stride)), slide->before);
    const ft_expr *at = OP(ADD, start, OP(MUL, offset.at[d], INT(slide->dilation)));
    ops_push(op, element, at);
    const ft_expr *tests[] = {OP(GE, at, INT(0)), OP(LT, at, slide->size)};
    for (int side = 0; side < 2; side++)
      if (!ft_build_same(b, side ? slide->after : slide->before, INT(0)))
        inside = inside ? OP(AND, inside, tests[side]) : tests[side];
  }
  return inside && ft_build_if(b, inside);
}

static void require_channels(const Operator *op, Dims input, Dims weights, int64_t groups,
                             const ft_var *bias) {
  ft_builder *b = op->b;
  ops_require(op, INT(input.rank == weights.rank), input, weights,
              "of the input and the weights differ in rank");
  ops_require(op, ops_equal(b, input.at[1], OP(MUL, weights.at[1], INT(groups))), input, weights,
              "of the input and the weights differ in their channels");
  if (groups > 1)
    ops_require(op, OP(EQ, OP(FLOOR_MOD, weights.at[0], INT(groups)), INT(0)), input, weights,
                "of the input and the weights do not divide into the groups");
  if (bias)
    ops_require_same(op, ops_shape(op, bias), ops_range(weights, 0, 1),
                     "of the bias and the filters differ");
}

const ft_var *ft_ops_conv(ft_builder *b, const ft_var *x, const ft_var *weights, const ft_var *bias,
                          const ft_window_options *options, const ft_var *out) {
  Operator op = ops_begin(b, "conv", out);
  ft_window_options o = options ? *options : (ft_window_options){0};
  if (!ops_require_rank(&op, x, 3) || !ops_require_rank(&op, weights, 3))
    return NULL;
  Dims input = ops_shape(&op, x), filters = ops_shape(&op, weights);
  int64_t groups = o.groups ? setting(&op, &o.groups, 0, 1, 1) : 1;
  require_channels(&op, input, filters, groups, bias);
  if (ops_failed(&op))
    return NULL;
  Slide slides[OPS_MAX_RANK];
  Dims shape = {2, {input.at[0], filters.at[0]}};
  plan_slides(&op, &o, input, ops_range(filters, 2, filters.rank), slides, &shape);
  ft_type type = ops_common_type(ft_var_type(x), ft_var_type(weights));
  type = bias ? ops_common_type(type, ft_var_type(bias)) : type;
  type = ops_place_sum(&op, type, shape, OPERANDS(x, weights, bias));

  Dims cell = ops_open_loops(&op, 'L', shape);
  ops_store(&op, cell, bias ? ft_build_load(b, bias, &cell.at[1], 1) : INT(0));
  Dims inner = ops_open_loops(&op, 'R', ops_range(filters, 1, filters.rank));
  Dims element = {2, {cell.at[0], inner.at[0]}}, weight = {1, {cell.at[1]}};
  if (groups > 1) {
    const ft_expr *group = OP(FLOOR_DIV, cell.at[1], OP(FLOOR_DIV, filters.at[0], INT(groups)));
    element.at[1] = OP(ADD, OP(MUL, group, filters.at[1]), inner.at[0]);
  }
  for (int d = 0; d < inner.rank; d++)
    ops_push(&op, &weight, inner.at[d]);
  bool is_guarded = open_element(&op, slides, cell, ops_range(inner, 1, inner.rank), &element);
  ops_accumulate(&op, FT_OP_ADD, cell,
                 OP(MUL, ft_build_cast(b, type, ops_load(&op, x, element)),
                    ft_build_cast(b, type, ops_load(&op, weights, weight))));
  if (is_guarded)
    ft_build_end(b);
  ops_close_loops(&op, inner);
  ops_close_loops(&op, cell);
  return ops_end(&op);
}

const ft_var *ft_ops_max_pool(ft_builder *b, const ft_var *x, const int64_t *window,
                              const ft_window_options *options, const ft_var *out) {
  Operator op = ops_begin(b, "max_pool", out);
  ft_window_options o = options ? *options : (ft_window_options){0};
  if (!ops_require_rank(&op, x, 3))
    return NULL;
  Dims input = ops_shape(&op, x), sizes = {0}, shape = ops_range(input, 0, 2);
  for (int d = 2; d < input.rank; d++)
    ops_push(&op, &sizes, ft_build_cast(b, FT_I64, INT(setting(&op, window, d - 2, 0, 1))));
  o.strides = o.strides ? o.strides : window;
  Slide slides[OPS_MAX_RANK];
  plan_slides(&op, &o, input, sizes, slides, &shape);
  ops_place_result(&op, ft_var_type(x), shape, OPERANDS(x));

  Dims cell = ops_open_loops(&op, 'L', shape), element = ops_range(cell, 0, 2);
  Extremum greatest = ops_extremum_start(b, FT_OP_MAX, ft_var_type(x));
  Dims offset = ops_open_loops(&op, 'R', sizes);
  bool is_guarded = open_element(&op, slides, cell, offset, &element);
  ops_extremum_add(b, greatest, ops_load(&op, x, element));
  if (is_guarded)
    ft_build_end(b);
  ops_close_loops(&op, offset);
  ops_store(&op, cell, ops_extremum_value(b, greatest));
  ops_close_loops(&op, cell);
  return ops_end(&op);
}
