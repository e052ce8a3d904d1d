// What the operators share: shapes, their rules, loop nests, and where a result goes.
//
// The operators are clients of the public builder. Its first failure sticks and makes every later
// call do nothing, so they go on after one, and only take care to stay within their own arrays.
#pragma once

#include <ft/ops.h>

enum { OPS_MAX_RANK = 16 };

// A shape, or the subscripts of an element.
typedef struct {
  int rank;
  const ft_expr *at[OPS_MAX_RANK];
} Dims;

// One use of an operator.
typedef struct {
  ft_builder *b;
  const char *name;
  const ft_var *out;    // as the caller gave it
  const ft_var *result; // where the loops write: `out`, or a local
  ft_type rounded;      // the 16-bit type that ops_end rounds a result in float to; or FT_VOID
} Operator;

// Opens the call. ops_end closes it, and gives the result, or null after a failure.
Operator ops_begin(ft_builder *b, const char *name, const ft_var *out);
const ft_var *ops_end(Operator *op);
// Chooses `op->result`. It is a local, which ops_end copies to `out`, unless the loops can write
// `out` directly: that has the type, and shares no memory with `operands`. Null ones are left out.
void ops_place_result(Operator *op, ft_type type, Dims shape, const ft_var *const *operands,
                      int count);
// Likewise for a result that is summed in place, which for a 16-bit float is done in float. Gives
// the type to sum in.
ft_type ops_place_sum(Operator *op, ft_type type, Dims shape, const ft_var *const *operands,
                      int count);

bool ops_failed(const Operator *op);
__attribute__((format(printf, 2, 3))) void ops_fail(const Operator *op, const char *format, ...);
// Unless `cond` holds, the builder or the call fails: "the shapes X and Y `problem`".
void ops_require(const Operator *op, const ft_expr *cond, Dims x, Dims y, const char *problem);
// True if there is an operand, and it has at least this rank.
bool ops_require_rank(const Operator *op, const ft_var *x, int least);
// Counts from 0. After a failure it is 0.
int ops_axis(const Operator *op, int axis, int rank);
// A bit for each.
unsigned ops_axes(const Operator *op, const ft_axes *axes, int rank);

Dims ops_shape(const Operator *op, const ft_var *x);
Dims ops_dims(const Operator *op, const ft_expr *const *list, int count);
void ops_push(const Operator *op, Dims *dims, const ft_expr *e);
// Those from `begin` up to `end`; and those whose bit is set.
Dims ops_range(Dims dims, int begin, int end);
Dims ops_pick(Dims dims, unsigned mask);
const ft_expr *ops_product(ft_builder *b, Dims shape);

bool ops_is(const ft_expr *e, int64_t wanted);
// Conditions, which are constants where that is plain.
const ft_expr *ops_equal(ft_builder *b, const ft_expr *x, const ft_expr *y);
void ops_require_same(const Operator *op, Dims x, Dims y, const char *problem);

// The extent that two broadcast to. The shapes are for the message.
const ft_expr *ops_broadcast_extent(const Operator *op, const ft_expr *m, const ft_expr *n, Dims x,
                                    Dims y);
Dims ops_broadcast(const Operator *op, Dims x, Dims y);
void ops_require_broadcasts_to(const Operator *op, Dims from, Dims to);
// The subscript into `extent` elements that are broadcast to `whole`.
const ft_expr *ops_broadcast_subscript(ft_builder *b, const ft_expr *i, const ft_expr *extent,
                                       const ft_expr *whole);
// The element of x that stands at `index`, once x is broadcast to `shape`.
const ft_expr *ops_load_broadcast(const Operator *op, const ft_var *x, Dims index, Dims shape);

// Opens a loop for each extent, and gives their iterators. `kind` is 'L' or 'R', for the labels.
Dims ops_open_loops(const Operator *op, char kind, Dims shape);
void ops_close_loops(const Operator *op, Dims index);
const ft_expr *ops_load(const Operator *op, const ft_var *x, Dims index);
void ops_store(const Operator *op, Dims index, const ft_expr *value);
void ops_accumulate(const Operator *op, ft_op how, Dims index, const ft_expr *value);

// NumPy's result_type; and the type in which it does maths.
ft_type ops_common_type(ft_type x, ft_type y);
ft_type ops_float_type(ft_type type);
bool ops_is_float(ft_type type);
bool ops_is_signed(ft_type type);
const ft_expr *ops_number(ft_builder *b, ft_type type, int value);

// A running minimum or maximum that respects NaNs, in scalar locals.
typedef struct {
  ft_op how;
  const ft_var *best, *has_nan;
} Extremum;

Extremum ops_extremum_start(ft_builder *b, ft_op how, ft_type type);
void ops_extremum_add(ft_builder *b, Extremum extremum, const ft_expr *value);
const ft_expr *ops_extremum_value(ft_builder *b, Extremum extremum);

// Short forms, for the builder `b` that is in scope.
#define OP(NAME, ...) ft_build_op(b, FT_OP_##NAME, FT_EXPRS(__VA_ARGS__))
#define INT(value) ft_build_int(b, value)
#define VALUE_OF(scalar) ft_build_load(b, scalar, NULL, 0)
// Stands for a list of operands and its count.
#define OPERANDS(...)                                                                              \
  (const ft_var *const[]){__VA_ARGS__},                                                            \
      (int)(sizeof((const ft_var *const[]){__VA_ARGS__}) / sizeof(const ft_var *))
