// The frame of an operator: its call, its result, its refusals and its loops.
#include "ops/common.h"

#include <stdarg.h>
#include <stdio.h>

enum { MESSAGE_BYTES = 1024, SHAPE_BYTES = 400 };

Operator ops_begin(ft_builder *b, const char *name, const ft_var *out) {
  ft_build_call(b, name);
  return (Operator){b, name, out};
}

void ops_place_result(Operator *op, ft_type type, Dims shape, const ft_var *const *operands,
                      int count) {
  bool is_direct = op->out && ft_var_type(op->out) == type;
  for (int k = 0; k < count; k++)
    is_direct = is_direct && !(operands[k] && ft_build_same_memory(op->b, op->out, operands[k]));
  if (op->out)
    ops_require_same(op, shape, ops_shape(op, op->out), "of the result and its destination differ");
  char name[64];
  snprintf(name, sizeof name, "%s_result", op->name);
  op->result = is_direct ? op->out : ft_build_local(op->b, name, type, shape.at, shape.rank);
}

ft_type ops_place_sum(Operator *op, ft_type type, Dims shape, const ft_var *const *operands,
                      int count) {
  op->rounded = ops_is_float(type) && ft_type_size(type) < sizeof(float) ? type : FT_VOID;
  type = op->rounded ? FT_F32 : type;
  ops_place_result(op, type, shape, operands, count);
  return type;
}

const ft_var *ops_end(Operator *op) {
  if (op->rounded && !op->out) {
    Dims shape = ops_shape(op, op->result);
    op->out = ft_build_local(op->b, "rounded", op->rounded, shape.at, shape.rank);
  }
  if (op->out && op->result != op->out) {
    const ft_var *local = op->result;
    op->result = op->out;
    Dims index = ops_open_loops(op, 'C', ops_shape(op, local));
    ops_store(op, index, ops_load(op, local, index));
    ops_close_loops(op, index);
  }
  ft_build_end(op->b);
  return ops_failed(op) ? NULL : op->result;
}

bool ops_failed(const Operator *op) {
  return ft_builder_status(op->b) != FT_OK;
}

void ops_fail(const Operator *op, const char *format, ...) {
  char message[MESSAGE_BYTES];
  int length = snprintf(message, sizeof message, "%s: ", op->name);
  va_list args;
  va_start(args, format);
  vsnprintf(message + length, sizeof message - length, format, args);
  va_end(args);
  ft_builder_fail(op->b, message);
}

// "m, 3", cut short if it does not fit.
static const char *shape_text(ft_builder *b, Dims shape, char text[SHAPE_BYTES]) {
  int length = 0;
  text[0] = 0;
  for (int d = 0; d < shape.rank && length < SHAPE_BYTES; d++) {
    const char *extent = ft_build_text(b, shape.at[d]);
    length +=
        snprintf(text + length, SHAPE_BYTES - length, "%s%s", d ? ", " : "", extent ? extent : "?");
  }
  return text;
}

void ops_require(const Operator *op, const ft_expr *cond, Dims x, Dims y, const char *problem) {
  int64_t holds = 0;
  bool is_constant = cond && ft_expr_is_int(cond, &holds);
  if (holds)
    return;
  char message[MESSAGE_BYTES], x_text[SHAPE_BYTES], y_text[SHAPE_BYTES];
  snprintf(message, sizeof message, "%s: the shapes (%s) and (%s) %s", op->name,
           shape_text(op->b, x, x_text), shape_text(op->b, y, y_text), problem);
  if (is_constant)
    ft_builder_fail(op->b, message);
  else
    ft_build_assert_with(op->b, cond, message);
}

bool ops_require_rank(const Operator *op, const ft_var *x, int least) {
  char text[SHAPE_BYTES];
  Dims shape = ops_shape(op, x);
  if (shape.rank < least)
    ops_fail(op, "an operand has the shape (%s), and must have at least %d dimensions",
             shape_text(op->b, shape, text), least);
  return !ops_failed(op);
}

int ops_axis(const Operator *op, int axis, int rank) {
  if (axis >= -rank && axis < rank)
    return axis < 0 ? axis + rank : axis;
  ops_fail(op, "there is no axis %d in %d dimensions", axis, rank);
  return 0;
}

unsigned ops_axes(const Operator *op, const ft_axes *axes, int rank) {
  if (!axes)
    return (1u << rank) - 1;
  if (axes->count < 0 || (axes->count && !axes->at))
    ops_fail(op, "the list of axes is missing");
  unsigned mask = 0;
  for (int k = 0; k < axes->count && !ops_failed(op); k++) {
    unsigned bit = 1u << ops_axis(op, axes->at[k], rank);
    if (mask & bit)
      ops_fail(op, "the axis %d is given twice", axes->at[k]);
    mask |= bit;
  }
  return mask;
}

Dims ops_open_loops(const Operator *op, char kind, Dims shape) {
  Dims index = {shape.rank};
  for (int d = 0; d < shape.rank; d++) {
    char label[16], iterator[16];
    snprintf(label, sizeof label, "%c%d", kind, d);
    snprintf(iterator, sizeof iterator, "%c%d", kind == 'R' ? 'r' : 'i', d);
    ft_build_label(op->b, label);
    index.at[d] = ft_build_for(op->b, iterator, ft_build_int(op->b, 0), shape.at[d], 1);
  }
  return index;
}

void ops_close_loops(const Operator *op, Dims index) {
  for (int d = 0; d < index.rank; d++)
    ft_build_end(op->b);
}

const ft_expr *ops_load(const Operator *op, const ft_var *x, Dims index) {
  return ft_build_load(op->b, x, index.at, index.rank);
}

void ops_store(const Operator *op, Dims index, const ft_expr *value) {
  ft_build_store(op->b, op->result, index.at, index.rank, value);
}

void ops_accumulate(const Operator *op, ft_op how, Dims index, const ft_expr *value) {
  ft_build_reduce(op->b, how, op->result, index.at, index.rank, value);
}
