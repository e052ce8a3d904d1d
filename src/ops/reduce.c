// Reductions and softmax. The dimensions that stay are outermost, and each element of the result is
// finished before the next is begun, so a consumer's loops can be fused with them.
#include "ops/common.h"

#include <math.h>

static const ft_expr *least_value(ft_builder *b, ft_type type) {
  if (ops_is_float(type))
    return ft_build_float(b, type, -INFINITY);
  uint64_t sign_bits = ops_is_signed(type) ? UINT64_MAX << (8 * ft_type_size(type) - 1) : 0;
  return ft_build_constant(b, type, (ft_value){.u = sign_bits});
}

static const ft_expr *greatest_value(ft_builder *b, ft_type type) {
  if (ops_is_float(type))
    return ft_build_float(b, type, INFINITY);
  return ft_build_cast(b, type, OP(BIT_NOT, least_value(b, type)));
}

static const ft_var *scalar_local(ft_builder *b, const char *name, const ft_expr *value) {
  const ft_var *local = ft_build_local(b, name, ft_expr_type(value), NULL, 0);
  ft_build_store(b, local, NULL, 0, value);
  return local;
}

// The minimum and the maximum of the language pass a NaN over, so a second reduction looks for one.
Extremum ops_extremum_start(ft_builder *b, ft_op how, ft_type type) {
  Extremum extremum = {how};
  extremum.best =
      scalar_local(b, "best", how == FT_OP_MAX ? least_value(b, type) : greatest_value(b, type));
  if (ops_is_float(type))
    extremum.has_nan = scalar_local(b, "has_nan", INT(0));
  return extremum;
}

void ops_extremum_add(ft_builder *b, Extremum extremum, const ft_expr *value) {
  ft_build_reduce(b, extremum.how, extremum.best, NULL, 0, value);
  if (extremum.has_nan)
    ft_build_reduce(b, FT_OP_BIT_OR, extremum.has_nan, NULL, 0, OP(ISNAN, value));
}

const ft_expr *ops_extremum_value(ft_builder *b, Extremum extremum) {
  if (!extremum.has_nan)
    return VALUE_OF(extremum.best);
  return OP(SELECT, VALUE_OF(extremum.has_nan), ft_build_float(b, ft_var_type(extremum.best), NAN),
            VALUE_OF(extremum.best));
}

// A reduction, with its loops over the dimensions that stay open.
typedef struct {
  Operator op;
  const ft_var *x;
  ft_type type;
  unsigned axes;
  Dims reduced; // the extents along `axes`
  Dims outer;   // the iterators of the open loops
  Dims cell;    // the subscripts of the result
} Reduction;

// Takes from `inside` at the reduced axes, and from `outside` at the others.
static Dims interleave(unsigned axes, Dims outside, Dims inside) {
  Dims all = {outside.rank + inside.rank};
  for (int d = 0, next_outside = 0, next_inside = 0; d < all.rank; d++)
    all.at[d] = axes >> d & 1 ? inside.at[next_inside++] : outside.at[next_outside++];
  return all;
}

static Dims repeated(const ft_expr *e, int count) {
  Dims dims = {count};
  for (int d = 0; d < count; d++)
    dims.at[d] = e;
  return dims;
}

static Reduction open_reduction(Operator op, const ft_var *x, ft_type type, const ft_axes *axes,
                                bool keep) {
  ft_builder *b = op.b;
  Dims shape = ops_shape(&op, x);
  Reduction r = {op, x, type, ops_axes(&op, axes, shape.rank)};
  r.reduced = ops_pick(shape, r.axes);
  Dims kept = ops_pick(shape, ~r.axes);
  Dims ones = repeated(INT(1), r.reduced.rank), zeros = repeated(INT(0), r.reduced.rank);
  r.type = ops_place_sum(&r.op, type, keep ? interleave(r.axes, kept, ones) : kept, OPERANDS(x));
  r.outer = ops_open_loops(&r.op, 'L', kept);
  r.cell = keep ? interleave(r.axes, r.outer, zeros) : r.outer;
  return r;
}

static const ft_var *close_reduction(Reduction *r) {
  ops_close_loops(&r->op, r->outer);
  return ops_end(&r->op);
}

static const ft_expr *element(const Reduction *r, Dims inner) {
  return ft_build_cast(r->op.b, r->type,
                       ops_load(&r->op, r->x, interleave(r->axes, r->outer, inner)));
}

static void accumulate(const Reduction *r, ft_op how, int identity) {
  ops_store(&r->op, r->cell, ft_build_int(r->op.b, identity));
  Dims inner = ops_open_loops(&r->op, 'R', r->reduced);
  ops_accumulate(&r->op, how, r->cell, element(r, inner));
  ops_close_loops(&r->op, inner);
}

static const ft_var *fold(Reduction r, ft_op how, int identity) {
  accumulate(&r, how, identity);
  return close_reduction(&r);
}

static ft_type widened(const ft_var *x) {
  ft_type type = ft_var_type(x);
  return ops_is_float(type) ? type : type == FT_BOOL || ops_is_signed(type) ? FT_I64 : FT_U64;
}

const ft_var *ft_ops_sum(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                         const ft_var *out) {
  return fold(open_reduction(ops_begin(b, "sum", out), x, widened(x), axes, keep), FT_OP_ADD, 0);
}

const ft_var *ft_ops_prod(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                          const ft_var *out) {
  return fold(open_reduction(ops_begin(b, "prod", out), x, widened(x), axes, keep), FT_OP_MUL, 1);
}

const ft_var *ft_ops_all(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                         const ft_var *out) {
  return fold(open_reduction(ops_begin(b, "all", out), x, FT_BOOL, axes, keep), FT_OP_AND, 1);
}

const ft_var *ft_ops_any(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                         const ft_var *out) {
  return fold(open_reduction(ops_begin(b, "any", out), x, FT_BOOL, axes, keep), FT_OP_OR, 0);
}

static const ft_var *mean(Operator op, const ft_var *x, const ft_axes *axes, bool keep) {
  ft_builder *b = op.b;
  Reduction r =
      open_reduction(op, x, ops_is_float(ft_var_type(x)) ? ft_var_type(x) : FT_F64, axes, keep);
  const ft_var *total = scalar_local(b, "total", ops_number(b, r.type, 0));
  Dims inner = ops_open_loops(&op, 'R', r.reduced);
  ft_build_reduce(b, FT_OP_ADD, total, NULL, 0, element(&r, inner));
  ops_close_loops(&op, inner);
  ops_store(&r.op, r.cell, OP(DIV, VALUE_OF(total), ops_product(b, r.reduced)));
  return close_reduction(&r);
}

const ft_var *ft_ops_mean(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                          const ft_var *out) {
  return mean(ops_begin(b, "mean", out), x, axes, keep);
}

const ft_var *ft_ops_global_avg_pool(ft_builder *b, const ft_var *x, const ft_var *out) {
  Operator op = ops_begin(b, "global_avg_pool", out);
  int spatial[OPS_MAX_RANK], count = ops_require_rank(&op, x, 3) ? ft_var_rank(x) - 2 : 0;
  for (int d = 0; d < count; d++)
    spatial[d] = d + 2;
  return mean(op, x, &(ft_axes){spatial, count}, false);
}

static const ft_var *extremum(Operator op, ft_op how, const ft_var *x, const ft_axes *axes,
                              bool keep) {
  Reduction r = open_reduction(op, x, ft_var_type(x), axes, keep);
  Extremum running = ops_extremum_start(op.b, how, r.type);
  Dims inner = ops_open_loops(&op, 'R', r.reduced);
  ops_extremum_add(op.b, running, element(&r, inner));
  ops_close_loops(&op, inner);
  ops_store(&r.op, r.cell, ops_extremum_value(op.b, running));
  return close_reduction(&r);
}

const ft_var *ft_ops_min(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                         const ft_var *out) {
  return extremum(ops_begin(b, "min", out), FT_OP_MIN, x, axes, keep);
}

const ft_var *ft_ops_max(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                         const ft_var *out) {
  return extremum(ops_begin(b, "max", out), FT_OP_MAX, x, axes, keep);
}

// Opens the reduced loops, with a label of its own on the outermost.
static Dims open_pass(const Reduction *r, const char *label) {
  if (r->reduced.rank)
    ft_build_label(r->op.b, label);
  return ops_open_loops(&r->op, 'R', r->reduced);
}

// What to take from each element so that no exponential overflows. A NaN shows in the sum anyway.
static const ft_expr *greatest_element(const Reduction *r) {
  ft_builder *b = r->op.b;
  const ft_var *most = scalar_local(b, "most", least_value(b, r->type));
  Dims inner = open_pass(r, "Rmax");
  ft_build_reduce(b, FT_OP_MAX, most, NULL, 0, element(r, inner));
  ops_close_loops(&r->op, inner);
  return VALUE_OF(most);
}

// With `stores`, each exponential is also left in the result, which then has the shape of x.
static const ft_expr *sum_of_exponentials(const Reduction *r, const ft_expr *shift, bool stores) {
  ft_builder *b = r->op.b;
  const ft_var *total = scalar_local(b, "total", ops_number(b, r->type, 0));
  Dims inner = open_pass(r, "Rsum"), index = interleave(r->axes, r->outer, inner);
  const ft_expr *term = OP(EXP, OP(SUB, element(r, inner), shift));
  if (stores) {
    ops_store(&r->op, index, term);
    term = ops_load(&r->op, r->op.result, index);
  }
  ft_build_reduce(b, FT_OP_ADD, total, NULL, 0, term);
  ops_close_loops(&r->op, inner);
  return VALUE_OF(total);
}

const ft_var *ft_ops_logsumexp(ft_builder *b, const ft_var *x, const ft_axes *axes, bool keep,
                               const ft_var *out) {
  Reduction r =
      open_reduction(ops_begin(b, "logsumexp", out), x, ops_float_type(ft_var_type(x)), axes, keep);
  const ft_expr *most = greatest_element(&r);
  const ft_expr *shift =
      VALUE_OF(scalar_local(b, "shift", OP(SELECT, OP(ISFINITE, most), most, INT(0))));
  ops_store(&r.op, r.cell, OP(ADD, OP(LOG, sum_of_exponentials(&r, shift, false)), shift));
  return close_reduction(&r);
}

static const ft_var *normalize(Operator op, const ft_var *x, int axis, bool as_logarithms) {
  ft_builder *b = op.b;
  Dims shape = ops_shape(&op, x);
  Reduction r = {op, x, ops_float_type(ft_var_type(x)), 1u << ops_axis(&op, axis, shape.rank)};
  r.reduced = ops_pick(shape, r.axes);
  r.type = ops_place_sum(&r.op, r.type, shape, OPERANDS(x == op.out ? NULL : x));
  r.outer = ops_open_loops(&op, 'L', ops_pick(shape, ~r.axes));
  const ft_expr *most = greatest_element(&r);
  const ft_expr *total = sum_of_exponentials(&r, most, !as_logarithms);
  if (as_logarithms)
    total = VALUE_OF(scalar_local(b, "log_total", OP(LOG, total)));
  Dims inner = open_pass(&r, "Rscale"), index = interleave(r.axes, r.outer, inner);
  ops_store(&r.op, index,
            as_logarithms ? OP(SUB, OP(SUB, element(&r, inner), most), total)
                          : OP(DIV, ops_load(&op, r.op.result, index), total));
  ops_close_loops(&op, inner);
  return close_reduction(&r);
}

const ft_var *ft_ops_softmax(ft_builder *b, const ft_var *x, int axis, const ft_var *out) {
  return normalize(ops_begin(b, "softmax", out), x, axis, false);
}

const ft_var *ft_ops_log_softmax(ft_builder *b, const ft_var *x, int axis, const ft_var *out) {
  return normalize(ops_begin(b, "log_softmax", out), x, axis, true);
}
