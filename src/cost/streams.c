// How each access of a nest moves through its array.
#include "arith/digits.h"
#include "ast/walk.h"
#include "cost/nest_reader.h"

#include <math.h>

LoopSet varies_with(const NestReader *r, Expr *e) {
  if (!e)
    return 0;
  LoopSet set = e->kind == EXPR_LOAD ? (LoopSet)map_get_int(&r->scalars, e->var) : 0;
  for (int l = 0; l < r->nest->count && e->kind == EXPR_SYMBOL; l++)
    if (r->nest->loops[l].stmt->var == e->var)
      set |= 1U << l;
  EACH (arg, e->args)
    set |= varies_with(r, arg);
  return set;
}

static double coefficient_of(const NestReader *r, Expr *subscript, int l, bool *is_constant) {
  const NestLoop *loop = &r->nest->loops[l];
  Var *iterator = loop->stmt->var;
  double sum = 0;
  EACH (term, linear_of(r->sc->arena, subscript).terms) {
    if (!has_loop(varies_with(r, term.atom), l))
      continue;
    double factor = 1;
    if (!expr_is_symbol(term.atom, iterator)) {
      *is_constant = false;
      if (!expr_is_op(term.atom, FT_OP_MUL))
        return NAN;
      int side = expr_is_symbol(term.atom->args.at[0], iterator);
      if (!expr_is_symbol(term.atom->args.at[!side], iterator))
        return NAN;
      factor = estimate(r->sc, (StmtList){0}, term.atom->args.at[side]);
    }
    sum += factor * (double)term.coefficient * (double)loop->stmt->step;
  }
  return sum;
}

// How far a quotient, a remainder, a minimum or a sum of them moves in a trip of loop l.
static double mean_slope(const NestReader *r, Expr *e, int l) {
  if (!has_loop(varies_with(r, e), l))
    return 0;
  if (e->kind == EXPR_SYMBOL)
    return (double)r->nest->loops[l].stmt->step;
  if (e->kind != EXPR_OP)
    return NAN;
  Expr *x = e->args.at[0], *y = LAST(e->args);
  bool x_varies = has_loop(varies_with(r, x), l), y_varies = has_loop(varies_with(r, y), l);
  switch (e->op) {
  case FT_OP_CAST:
  case FT_OP_FIT:
  case FT_OP_ABS: return mean_slope(r, x, l);
  case FT_OP_NEG: return -mean_slope(r, x, l);
  case FT_OP_ADD: return mean_slope(r, x, l) + mean_slope(r, y, l);
  case FT_OP_SUB: return mean_slope(r, x, l) - mean_slope(r, y, l);
  case FT_OP_MUL:
    return x_varies && y_varies
               ? NAN
               : mean_slope(r, x_varies ? x : y, l) * trip_value(&r->middle, x_varies ? y : x);
  case FT_OP_DIV:
  case FT_OP_FLOOR_DIV:
  case FT_OP_CEIL_DIV:
    return y_varies ? NAN : mean_slope(r, x, l) / fmax(trip_value(&r->middle, y), 1);
  case FT_OP_SHR: return y_varies ? NAN : mean_slope(r, x, l) / exp2(trip_value(&r->middle, y));
  case FT_OP_REM:
  case FT_OP_FLOOR_MOD: return y_varies ? NAN : mean_slope(r, x, l);
  case FT_OP_MIN:
  case FT_OP_MAX: {
    double excess =
        (trip_value(&r->middle, x) - trip_value(&r->middle, y)) * (e->op == FT_OP_MAX ? 1 : -1);
    return mean_slope(r, (isnan(excess) ? x_varies : excess >= 0) ? x : y,
                      l); // whichever counts halfway
  }
  case FT_OP_SELECT: return mean_slope(r, y_varies ? y : e->args.at[1], l);
  default: return NAN;
  }
}

static double period_of(const NestReader *r, Expr *e, int l) {
  if (!has_loop(varies_with(r, e), l))
    return 1;
  if (expr_is_op(e, FT_OP_REM) || expr_is_op(e, FT_OP_FLOOR_MOD))
    return fmin(trip_value(&r->middle, e->args.at[1]) / fabs(mean_slope(r, e->args.at[0], l)),
                INFINITY);
  double period = e->kind == EXPR_OP ? 1 : INFINITY;
  EACH (arg, e->args)
    period = fmax(period, period_of(r, arg, l));
  return period;
}

// A loop whose two bounds move with an outer one, as over a window, takes its subscripts along.
static void follow_windows(const NestReader *r, StreamDim *dim) {
  for (int l = r->nest->count - 1; l > 0; l--) {
    const NestLoop *loop = &r->nest->loops[l];
    for (int outer = 0; outer < l && dim->reach[l] != 0 && !loop->bounds_load; outer++) {
      double begin = mean_slope(r, loop->stmt->begin, outer),
             end = mean_slope(r, loop->stmt->end, outer);
      if (begin != 0 && begin == end)
        dim->reach[outer] += dim->reach[l] * begin / (double)loop->stmt->step;
    }
  }
}

// The dimension along which cells are certain to be near each other, whatever the parameters; or
// -1.
static int dense_dimension(const NestReader *r, Var *var, ExprList index) {
  const Buffer *buffer = func_buffer(r->sc->func, var);
  if (!buffer || !var->rank)
    return var->rank - 1;
  int d = last_moving_dimension(index);
  Interval stride = expr_interval(r->sc->arena, r->facts, buffer->strides.at[d]);
  return stride.low == stride.high &&
                 (d == var->rank - 1 || (stride.low > 0 && stride.low <= WIDEST_SHUFFLE))
             ? d
             : -1;
}

// A loop that starts where memory says, as over a row of a sparse matrix, is taken to go on from
// where it last stopped. Returns the loops that the dimension varies with in that way.
static LoopSet follow_rows(const Nest *nest, StreamDim *dim) {
  LoopSet outer = 0;
  for (int l = nest->count - 1; l > 0; l--) {
    const NestLoop *loop = &nest->loops[l];
    if (dim->coefficients[l] != 0 && loop->bounds_load && expr_reads_memory(loop->stmt->begin)) {
      int rows = 31 - __builtin_clz(loop->bounds);
      dim->coefficients[rows] += dim->coefficients[l] * loop->trips;
      dim->reach[rows] = dim->coefficients[rows];
      outer |= 1U << rows;
    }
  }
  return outer;
}

static Stream new_stream(NestReader *r, Var *var, ExprList index) {
  Stream stream = {var, index, .reduces = true,
                   .writing_loops = (int)map_get_int(&r->writing_loops, var)};
  stream.is_read_only = !CONTAINS(r->written, var);
  stream.renewed = (LoopSet)map_get_int(&r->scalars, var);
  const double *strides = estimate_strides(r->sc, var);
  const double *extents = estimate_extents(r->sc, var);
  int dense = dense_dimension(r, var, index);
  LoopSet loose = 0;
  for (int d = 0; d < var->rank; d++) {
    StreamDim *dim = &stream.dims[d];
    dim->stride = strides[d];
    dim->extent = extents[d];
    dim->low = dim->high = (double)linear_of(r->sc->arena, index.at[d]).constant;
    dim->centre = trip_value(&r->middle, index.at[d]) - dim->low;
    LoopSet varies = varies_with(r, index.at[d]);
    for (int l = 0; l < r->nest->count; l++) {
      bool is_constant = d == dense;
      dim->coefficients[l] =
          has_loop(varies, l) ? coefficient_of(r, index.at[d], l, &is_constant) : 0;
      dim->reach[l] =
          isnan(dim->coefficients[l]) ? mean_slope(r, index.at[d], l) : dim->coefficients[l];
      dim->period[l] = isnan(dim->coefficients[l]) ? period_of(r, index.at[d], l) : INFINITY;
      if (has_loop(varies, l) && !is_constant)
        loose |= 1U << l;
    }
    follow_windows(r, dim);
    stream.varies |= varies | follow_rows(r->nest, dim);
  }
  stream.unit = dense >= 0 ? varies_with(r, index.at[dense]) & ~loose : 0;
  return stream;
}

static bool differs_by_constants(Arena *a, ExprList x, ExprList y) {
  for (int d = 0; d < x.count; d++)
    if (linear_of(a, expr_sub(a, x.at[d], y.at[d])).terms.count)
      return false;
  return true;
}

// The same for subscripts that differ by constants, and seldom for others.
static uint64_t shape_hash(Arena *a, ExprList index) {
  uint64_t hash = 0;
  for (int d = 0; d < index.count; d++)
    EACH (term, linear_of(a, index.at[d]).terms)
      hash += hash_mix(hash_mix(d, (uint64_t)term.coefficient), term.atom->hash);
  return hash;
}

Stream *stream_for(NestReader *r, Var *var, ExprList index) {
  Arena *a = r->sc->arena;
  scenario_spend(r->sc, EFFORT_OF_ACCESS);
  const Buffer *buffer = func_buffer(r->sc->func, var);
  index = LIST_COPY(a, buffer ? join_digits(a, index, buffer->strides) : index);
  for (int d = 0; d < index.count; d++)
    index.at[d] = simplify_expr(a, r->facts, index.at[d]); // as lowering will
  Nest *nest = r->nest;
  uint64_t hash = shape_hash(a, index);
  int i = 0;
  while (i < nest->streams.count && !(r->shapes.at[i] == hash && nest->streams.at[i].var == var &&
                                      differs_by_constants(a, nest->streams.at[i].index, index)))
    i++;
  if (i == nest->streams.count) {
    PUSH(a, nest->streams, new_stream(r, var, index));
    PUSH(a, r->shapes, hash);
  }
  Stream *stream = &nest->streams.at[i];
  for (int d = 0; d < var->rank; d++) {
    double constant = (double)linear_of(a, index.at[d]).constant;
    stream->dims[d].low = fmin(stream->dims[d].low, constant);
    stream->dims[d].high = fmax(stream->dims[d].high, constant);
  }
  return stream;
}

double stream_stride(const Stream *stream, int loop) {
  double stride = 0;
  for (int d = 0; d < stream->var->rank; d++)
    stride += stream->dims[d].coefficients[loop] * stream->dims[d].stride;
  return stride;
}

bool stream_moves_with(const Stream *stream, int l) {
  for (int d = 0; d < stream->var->rank && l >= 0; d++)
    if (stream->dims[d].reach[l] != 0)
      return true;
  return false;
}
