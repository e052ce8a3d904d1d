// Operators that only move elements.
#include "ops/common.h"

// How many extents two shapes plainly share at their start, and then at their end.
typedef struct {
  int leading, trailing;
} Shared;

static Shared shared_extents(ft_builder *b, Dims x, Dims y) {
  int most = x.rank < y.rank ? x.rank : y.rank;
  Shared shared = {0};
  while (shared.leading < most && ft_build_same(b, x.at[shared.leading], y.at[shared.leading]))
    shared.leading++;
  while (shared.leading + shared.trailing < most &&
         ft_build_same(b, x.at[x.rank - 1 - shared.trailing], y.at[y.rank - 1 - shared.trailing]))
    shared.trailing++;
  return shared;
}

static Dims middle(Dims dims, Shared shared) {
  return ops_range(dims, shared.leading, dims.rank - shared.trailing);
}

// The subscripts in the shape `to` of the element that has `index` in the shape `from`. Only the
// dimensions in which they differ go through a position in row-major order.
static Dims reindex(ft_builder *b, Dims index, Dims from, Dims to) {
  Shared shared = shared_extents(b, from, to);
  const ft_expr *position = INT(0);
  for (int d = shared.leading; d < from.rank - shared.trailing; d++)
    position = OP(ADD, OP(MUL, position, from.at[d]), index.at[d]);
  Dims result = {to.rank};
  for (int d = to.rank - 1; d >= 0; d--) {
    if (d < shared.leading) {
      result.at[d] = index.at[d];
    } else if (d >= to.rank - shared.trailing) {
      result.at[d] = index.at[d - to.rank + from.rank];
    } else if (d == shared.leading || ops_is(to.at[d], 0)) {
      result.at[d] = position;
    } else {
      result.at[d] = OP(FLOOR_MOD, position, to.at[d]);
      position = OP(FLOOR_DIV, position, to.at[d]);
    }
  }
  return result;
}

// The loops go over the side that has more dimensions, so merging or splitting divides nothing.
static const ft_var *copy_in_order(Operator *op, const ft_var *x, Dims shape) {
  Dims input = ops_shape(op, x);
  ops_place_result(op, ft_var_type(x), shape, OPERANDS(x));
  bool over_input = input.rank > shape.rank;
  Dims index = ops_open_loops(op, 'L', over_input ? input : shape);
  if (over_input)
    ops_store(op, reindex(op->b, index, input, shape), ops_load(op, x, index));
  else
    ops_store(op, index, ops_load(op, x, reindex(op->b, index, shape, input)));
  ops_close_loops(op, index);
  return ops_end(op);
}

// Gives the extent that is -1, if there is one, the value that the others leave.
static Dims fill_unknown_extent(const Operator *op, Dims input, Dims shape) {
  ft_builder *b = op->b;
  unsigned unknown = 0;
  for (int d = 0; d < shape.rank; d++)
    unknown |= (unsigned)ops_is(shape.at[d], -1) << d;
  if (!unknown)
    return shape;
  if (unknown & (unknown - 1))
    ops_fail(op, "only one extent may be -1");
  Shared shared = shared_extents(b, input, shape);
  const ft_expr *total = ops_product(b, middle(input, shared));
  const ft_expr *others =
      ops_product(b, ops_pick(middle(shape, shared), ~unknown >> shared.leading));
  shape.at[__builtin_ctz(unknown)] =
      ops_is(others, 1) ? total : OP(FLOOR_DIV, total, OP(MAX, others, INT(1)));
  return shape;
}

const ft_var *ft_ops_reshape(ft_builder *b, const ft_var *x, const ft_expr *const *extents,
                             int rank, const ft_var *out) {
  Operator op = ops_begin(b, "reshape", out);
  Dims input = ops_shape(&op, x), asked = ops_dims(&op, extents, rank);
  Dims shape = fill_unknown_extent(&op, input, asked);
  Shared shared = shared_extents(b, input, shape);
  const ft_expr *fits =
      ops_equal(b, ops_product(b, middle(input, shared)), ops_product(b, middle(shape, shared)));
  if (!ops_is(fits, 1))
    fits = ops_equal(b, ops_product(b, input), ops_product(b, shape));
  ops_require(&op, fits, input, asked, "differ in their numbers of elements");
  for (int d = 0; d < shape.rank; d++)
    if (shape.at[d] == asked.at[d] && d >= shared.leading && d < shape.rank - shared.trailing)
      ops_require(&op, OP(GE, shape.at[d], INT(0)), input, asked, "include a negative extent");
  return copy_in_order(&op, x, shape);
}

const ft_var *ft_ops_flatten(ft_builder *b, const ft_var *x, int first, int last,
                             const ft_var *out) {
  Operator op = ops_begin(b, "flatten", out);
  Dims input = ops_shape(&op, x);
  int begin = ops_axis(&op, first, input.rank ? input.rank : 1);
  int end = ops_axis(&op, last, input.rank ? input.rank : 1) + 1;
  if (begin >= end)
    ops_fail(&op, "the axis %d comes after the axis %d", first, last);
  Dims shape = ops_range(input, 0, begin);
  ops_push(&op, &shape, ops_product(b, ops_range(input, begin, end)));
  for (int d = end; d < input.rank; d++)
    ops_push(&op, &shape, input.at[d]);
  return copy_in_order(&op, x, shape);
}

const ft_var *ft_ops_squeeze(ft_builder *b, const ft_var *x, const ft_axes *axes,
                             const ft_var *out) {
  Operator op = ops_begin(b, "squeeze", out);
  Dims input = ops_shape(&op, x), element = input;
  unsigned dropped = axes ? ops_axes(&op, axes, input.rank) : 0;
  for (int d = 0; d < input.rank && !axes; d++)
    dropped |= (unsigned)ops_is(input.at[d], 1) << d;
  Dims shape = ops_pick(input, ~dropped);
  for (int d = 0; d < input.rank; d++)
    if (dropped >> d & 1)
      ops_require(&op, ops_equal(b, input.at[d], INT(1)), input, shape,
                  "differ by an extent that is not 1");
  ops_place_result(&op, ft_var_type(x), shape, OPERANDS(x));
  Dims index = ops_open_loops(&op, 'L', shape);
  for (int d = 0, next = 0; d < input.rank; d++)
    element.at[d] = dropped >> d & 1 ? INT(0) : index.at[next++];
  ops_store(&op, index, ops_load(&op, x, element));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

const ft_var *ft_ops_unsqueeze(ft_builder *b, const ft_var *x, const ft_axes *axes,
                               const ft_var *out) {
  Operator op = ops_begin(b, "unsqueeze", out);
  Dims input = ops_shape(&op, x);
  if (!axes || axes->count < 0 || axes->count > OPS_MAX_RANK - input.rank) {
    ops_fail(&op, "it takes a list of axes, for a result of at most %d dimensions", OPS_MAX_RANK);
    return NULL;
  }
  Dims shape = {input.rank + axes->count};
  unsigned added = ops_axes(&op, axes, shape.rank);
  for (int d = 0, next = 0; d < shape.rank && !ops_failed(&op); d++)
    shape.at[d] = added >> d & 1 ? INT(1) : input.at[next++];
  ops_place_result(&op, ft_var_type(x), shape, OPERANDS(x));
  Dims index = ops_open_loops(&op, 'L', shape);
  ops_store(&op, index, ops_load(&op, x, ops_pick(index, ~added)));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

const ft_var *ft_ops_expand(ft_builder *b, const ft_var *x, const ft_expr *const *extents, int rank,
                            const ft_var *out) {
  Operator op = ops_begin(b, "expand", out);
  Dims input = ops_shape(&op, x), shape = ops_dims(&op, extents, rank);
  for (int d = 0; d < shape.rank; d++) {
    int64_t extent;
    int own = d - shape.rank + input.rank;
    if (own >= 0 && ops_is(shape.at[d], -1))
      shape.at[d] = input.at[own];
    else if (shape.at[d] && ft_expr_is_int(shape.at[d], &extent) && extent < 0)
      ops_require(&op, INT(0), input, shape, "include a negative extent");
  }
  ops_require_broadcasts_to(&op, input, shape);
  ops_place_result(&op, ft_var_type(x), shape, OPERANDS(x));
  Dims index = ops_open_loops(&op, 'L', shape);
  ops_store(&op, index, ops_load_broadcast(&op, x, index, shape));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

const ft_var *ft_ops_transpose(ft_builder *b, const ft_var *x, const ft_axes *order,
                               const ft_var *out) {
  Operator op = ops_begin(b, "transpose", out);
  Dims input = ops_shape(&op, x), shape = input, element = input;
  if (ops_axes(&op, order, input.rank) != ops_axes(&op, NULL, input.rank))
    ops_fail(&op, "the order must list each of the %d axes", input.rank);
  if (ops_failed(&op))
    return NULL;
  int source[OPS_MAX_RANK] = {0};
  for (int d = 0; d < input.rank; d++) {
    source[d] = order ? ops_axis(&op, order->at[d], input.rank) : input.rank - 1 - d;
    shape.at[d] = input.at[source[d]];
  }
  ops_place_result(&op, ft_var_type(x), shape, OPERANDS(x));
  Dims index = ops_open_loops(&op, 'L', shape);
  for (int d = 0; d < input.rank; d++)
    element.at[source[d]] = index.at[d];
  ops_store(&op, index, ops_load(&op, x, element));
  ops_close_loops(&op, index);
  return ops_end(&op);
}

// Gives FT_VOID after a failure.
static ft_type joined_type(const Operator *op, const ft_var *const *operands, int count) {
  if (!operands || count < 1)
    ops_fail(op, "there are no operands");
  ft_type type = FT_BOOL;
  for (int k = 0; operands && k < count && ops_require_rank(op, operands[k], 0); k++)
    type = ops_common_type(type, ft_var_type(operands[k]));
  return ops_failed(op) ? FT_VOID : type;
}

const ft_var *ft_ops_concat(ft_builder *b, const ft_var *const *operands, int count, int axis,
                            const ft_var *out) {
  Operator op = ops_begin(b, "concat", out);
  ft_type type = joined_type(&op, operands, count);
  if (!type)
    return NULL;
  Dims first = ops_shape(&op, operands[0]), shape = first;
  axis = ops_axis(&op, axis, shape.rank);
  for (int k = 1; k < count; k++) {
    Dims next = ops_shape(&op, operands[k]);
    ops_require(&op, INT(next.rank == first.rank), first, next, "differ in rank");
    for (int d = 0; d < first.rank; d++)
      if (d != axis)
        ops_require(&op, ops_equal(b, first.at[d], next.at[d]), first, next,
                    "differ in a dimension that is not joined");
    shape.at[axis] = OP(ADD, shape.at[axis], next.at[axis]);
  }
  ops_place_result(&op, type, shape, operands, count);
  const ft_expr *start = INT(0);
  for (int k = 0; k < count; k++) {
    Dims part = ops_shape(&op, operands[k]);
    Dims index = ops_open_loops(&op, 'L', part), cell = index;
    cell.at[axis] = OP(ADD, start, index.at[axis]);
    ops_store(&op, cell, ops_load(&op, operands[k], index));
    ops_close_loops(&op, index);
    start = OP(ADD, start, part.at[axis]);
  }
  return ops_end(&op);
}

static Dims inserted(const Operator *op, Dims dims, int position, const ft_expr *e) {
  Dims result = ops_range(dims, 0, position);
  ops_push(op, &result, e);
  for (int d = position; d < dims.rank; d++)
    ops_push(op, &result, dims.at[d]);
  return result;
}

const ft_var *ft_ops_stack(ft_builder *b, const ft_var *const *operands, int count, int axis,
                           const ft_var *out) {
  Operator op = ops_begin(b, "stack", out);
  ft_type type = joined_type(&op, operands, count);
  if (!type)
    return NULL;
  Dims part = ops_shape(&op, operands[0]);
  axis = ops_axis(&op, axis, part.rank + 1);
  for (int k = 1; k < count; k++)
    ops_require_same(&op, part, ops_shape(&op, operands[k]), "differ");
  ops_place_result(&op, type, inserted(&op, part, axis, INT(count)), operands, count);
  for (int k = 0; k < count; k++) {
    Dims index = ops_open_loops(&op, 'L', part);
    ops_store(&op, inserted(&op, index, axis, INT(k)), ops_load(&op, operands[k], index));
    ops_close_loops(&op, index);
  }
  return ops_end(&op);
}
