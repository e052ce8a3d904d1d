// Shapes and types, by NumPy's rules.
//
// An extent may be known only in a call, and may then turn out to be 1. So two extents that are not
// plainly the same are broadcast in full generality: the call tests them, and a subscript is
// `extent == 1 ? 0 : i`. Extents that are the same expression, or the constant 1, cost nothing.
#include "ops/common.h"

void ops_push(const Operator *op, Dims *dims, const ft_expr *e) {
  if (dims->rank == OPS_MAX_RANK)
    ops_fail(op, "there are more than %d dimensions", OPS_MAX_RANK);
  else
    dims->at[dims->rank++] = e;
}

Dims ops_shape(const Operator *op, const ft_var *x) {
  Dims shape = {0};
  if (!x)
    ops_fail(op, "an operand is null");
  for (int d = 0; d < ft_var_rank(x); d++)
    ops_push(op, &shape, ft_build_extent(op->b, x, d));
  return shape;
}

Dims ops_dims(const Operator *op, const ft_expr *const *list, int count) {
  Dims dims = {0};
  if (count < 0 || (count && !list))
    ops_fail(op, "the list of extents is missing");
  for (int d = 0; d < count && !ops_failed(op); d++) {
    if (!list[d] || ops_is_float(ft_expr_type(list[d])))
      ops_fail(op, "an extent must be an integer");
    ops_push(op, &dims, ft_build_cast(op->b, FT_I64, list[d]));
  }
  return dims;
}

Dims ops_pick(Dims dims, unsigned mask) {
  Dims picked = {0};
  for (int d = 0; d < dims.rank; d++)
    if (mask >> d & 1)
      picked.at[picked.rank++] = dims.at[d];
  return picked;
}

Dims ops_range(Dims dims, int begin, int end) {
  return end > begin ? ops_pick(dims, (1u << end) - (1u << begin)) : (Dims){0};
}

const ft_expr *ops_product(ft_builder *b, Dims shape) {
  const ft_expr *product = shape.rank ? shape.at[0] : INT(1);
  for (int d = 1; d < shape.rank; d++)
    product = OP(MUL, product, shape.at[d]);
  return product;
}

bool ops_is(const ft_expr *e, int64_t wanted) {
  int64_t value;
  return e && ft_expr_is_int(e, &value) && value == wanted;
}

const ft_expr *ops_equal(ft_builder *b, const ft_expr *x, const ft_expr *y) {
  return ft_build_same(b, x, y) ? ft_build_cast(b, FT_BOOL, INT(1)) : OP(EQ, x, y);
}

static const ft_expr *ops_either(ft_builder *b, const ft_expr *x, const ft_expr *y) {
  if (ops_is(x, 1) || ops_is(y, 0))
    return x;
  return ops_is(y, 1) || ops_is(x, 0) ? y : OP(OR, x, y);
}

void ops_require_same(const Operator *op, Dims x, Dims y, const char *problem) {
  ops_require(op, ft_build_int(op->b, x.rank == y.rank), x, y, problem);
  for (int d = 0; d < x.rank && d < y.rank; d++)
    ops_require(op, ops_equal(op->b, x.at[d], y.at[d]), x, y, problem);
}

const ft_expr *ops_broadcast_extent(const Operator *op, const ft_expr *m, const ft_expr *n, Dims x,
                                    Dims y) {
  ft_builder *b = op->b;
  const ft_expr *m_is_one = OP(EQ, m, INT(1)), *n_is_one = OP(EQ, n, INT(1));
  const ft_expr *same = ops_equal(b, m, n);
  ops_require(op, ops_either(b, same, ops_either(b, m_is_one, n_is_one)), x, y, "do not broadcast");
  if (ops_is(same, 1) || ops_is(n_is_one, 1) || ops_is(m_is_one, 0))
    return m;
  return ops_is(m_is_one, 1) || ops_is(n_is_one, 0) ? n : OP(SELECT, m_is_one, n, m);
}

Dims ops_broadcast(const Operator *op, Dims x, Dims y) {
  Dims shape = x.rank > y.rank ? x : y;
  for (int back = 1; back <= x.rank && back <= y.rank; back++)
    shape.at[shape.rank - back] =
        ops_broadcast_extent(op, x.at[x.rank - back], y.at[y.rank - back], x, y);
  return shape;
}

void ops_require_broadcasts_to(const Operator *op, Dims from, Dims to) {
  ft_builder *b = op->b;
  const char *problem = "differ, and the first does not broadcast to the second";
  ops_require(op, INT(from.rank <= to.rank), from, to, problem);
  for (int back = 1; back <= from.rank && back <= to.rank; back++) {
    const ft_expr *m = from.at[from.rank - back], *n = to.at[to.rank - back];
    ops_require(op, ops_either(b, ops_equal(b, m, n), OP(EQ, m, INT(1))), from, to, problem);
  }
}

const ft_expr *ops_broadcast_subscript(ft_builder *b, const ft_expr *i, const ft_expr *extent,
                                       const ft_expr *whole) {
  if (ft_build_same(b, extent, whole))
    return i;
  if (extent && ft_expr_is_int(extent, NULL))
    return ops_is(extent, 1) ? INT(0) : i;
  return OP(SELECT, OP(EQ, extent, INT(1)), INT(0), i);
}

const ft_expr *ops_load_broadcast(const Operator *op, const ft_var *x, Dims index, Dims shape) {
  Dims own = ops_shape(op, x);
  int skipped = shape.rank - own.rank;
  for (int d = 0; d < own.rank && skipped >= 0; d++)
    own.at[d] =
        ops_broadcast_subscript(op->b, index.at[skipped + d], own.at[d], shape.at[skipped + d]);
  return ops_load(op, x, own);
}

bool ops_is_float(ft_type type) {
  return ft_type_kind(type) == FT_KIND_FLOAT;
}

bool ops_is_signed(ft_type type) {
  return ft_type_kind(type) == FT_KIND_SIGNED;
}

// The first type of that kind and size, or else double.
static ft_type sized(ft_kind kind, size_t size) {
  for (ft_type type = FT_VOID; ft_type_name(type); type++)
    if (ft_type_kind(type) == kind && ft_type_size(type) == size)
      return type;
  return FT_F64;
}

ft_type ops_float_type(ft_type type) {
  return ops_is_float(type) ? type : ft_type_size(type) <= 2 ? FT_F32 : FT_F64;
}

// A type of another kind has the values of an integer type only if it is twice as wide.
ft_type ops_common_type(ft_type x, ft_type y) {
  if (!x || !y) // after a failure
    return FT_VOID;
  if (x == y || x == FT_BOOL || y == FT_BOOL)
    return x == FT_BOOL ? y : x;
  if (ft_type_kind(x) == ft_type_kind(y) && ft_type_size(x) == ft_type_size(y))
    return FT_F32;
  if (ft_type_kind(x) == ft_type_kind(y))
    return ft_type_size(x) > ft_type_size(y) ? x : y;
  if (ops_is_float(y) || (ops_is_signed(y) && !ops_is_float(x)))
    return ops_common_type(y, x);
  return ft_type_size(x) > ft_type_size(y) ? x : sized(ft_type_kind(x), 2 * ft_type_size(y));
}

const ft_expr *ops_number(ft_builder *b, ft_type type, int value) {
  return ft_build_cast(b, type, INT(value));
}
