#include "cost/nest.h"
#include "arith/digits.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "cost/estimate.h"
#include "support/number.h"

#include <math.h>

enum { LINE_BYTES = 64 };

typedef struct {
  const Scenario *sc;
  Nest *nest;
  Facts *facts;
  Map scalars;   // the LoopSet that each local scalar varies with
  ExprList seen; // loads and operations, which count once however often they are written
} Reader;

static LoopSet varies_with(const Reader *r, Expr *e) {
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

// A local that is declared or set anew inside some loops is a different one in each of their trips.
static void note_locals(Reader *r, StmtList list, LoopSet around) {
  EACH (s, list) {
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank)
      map_put_int(r->sc->arena, &r->scalars, s->var, around);
    if (s->kind == FT_STMT_STORE && s->var->kind == VAR_LOCAL && !s->var->rank) {
      LoopSet set = s->value->kind == EXPR_CONST || !type_is_integer(s->var->type)
                        ? around
                        : varies_with(r, s->value);
      map_put_int(r->sc->arena, &r->scalars, s->var, map_get_int(&r->scalars, s->var) | set);
    }
    if (s->kind != FT_STMT_FOR) {
      note_locals(r, s->body, around);
      note_locals(r, s->orelse, around);
    }
  }
}

static double coefficient_of(const Reader *r, Expr *subscript, int l, bool *is_constant) {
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

static bool last_dimension_is_dense(const Scenario *sc, Var *var) {
  const Buffer *buffer = func_buffer(sc->func, var);
  return !buffer || LAST(buffer->strides)->kind == EXPR_CONST;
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
      outer |= 1U << rows;
    }
  }
  return outer;
}

static Stream new_stream(Reader *r, Var *var, ExprList index) {
  Stream stream = {var, index, .reduces = true,
                   .is_read_only = !stmts_write(STMTS(r->nest->loops[0].stmt), var)};
  const double *strides = estimate_strides(r->sc, var);
  ExprList extents = func_extents(r->sc->func, var);
  LoopSet loose = last_dimension_is_dense(r->sc, var) ? 0 : ~0U;
  for (int d = 0; d < var->rank; d++) {
    StreamDim *dim = &stream.dims[d];
    dim->stride = strides[d];
    dim->extent =
        fmin(extents.at[d] ? estimate(r->sc, (StmtList){0}, extents.at[d]) : NAN, INFINITY);
    dim->low = dim->high = (double)linear_of(r->sc->arena, index.at[d]).constant;
    LoopSet varies = varies_with(r, index.at[d]);
    for (int l = 0; l < r->nest->count; l++) {
      bool is_constant = d == var->rank - 1;
      dim->coefficients[l] =
          has_loop(varies, l) ? coefficient_of(r, index.at[d], l, &is_constant) : 0;
      if (has_loop(varies, l) && !is_constant)
        loose |= 1U << l;
    }
    stream.varies |= varies | follow_rows(r->nest, dim);
  }
  stream.unit = var->rank ? varies_with(r, LAST(index)) & ~loose : 0;
  return stream;
}

static bool differs_by_constants(Arena *a, ExprList x, ExprList y) {
  for (int d = 0; d < x.count; d++)
    if (linear_of(a, expr_sub(a, x.at[d], y.at[d])).terms.count)
      return false;
  return true;
}

static Stream *stream_for(Reader *r, Var *var, ExprList index) {
  Arena *a = r->sc->arena;
  const Buffer *buffer = func_buffer(r->sc->func, var);
  index = LIST_COPY(a, buffer ? join_digits(a, index, buffer->strides) : index);
  for (int d = 0; d < index.count; d++)
    index.at[d] = simplify_expr(a, r->facts, index.at[d]); // as lowering will
  Nest *nest = r->nest;
  int i = 0;
  while (i < nest->streams.count && !(nest->streams.at[i].var == var &&
                                      differs_by_constants(a, nest->streams.at[i].index, index)))
    i++;
  if (i == nest->streams.count)
    PUSH(a, nest->streams, new_stream(r, var, index));
  Stream *stream = &nest->streams.at[i];
  for (int d = 0; d < var->rank; d++) {
    double constant = (double)linear_of(a, index.at[d]).constant;
    stream->dims[d].low = fmin(stream->dims[d].low, constant);
    stream->dims[d].high = fmax(stream->dims[d].high, constant);
  }
  return stream;
}

static void add_work(Reader *r, Work work) {
  Nest *nest = r->nest;
  for (int i = 0; i < nest->work.count; i++) {
    if (nest->work.at[i].varies == work.varies) {
      nest->work.at[i].scalar += work.scalar;
      nest->work.at[i].vector += work.vector;
      return;
    }
  }
  PUSH(r->sc->arena, nest->work, work);
}

// Indexes say nothing of how many lanes the data needs.
static void note_type(Nest *nest, Type type) {
  bool wider = ft_type_size(type) > ft_type_size(nest->type);
  if (type_is_float(type) ? wider || !type_is_float(nest->type)
                          : wider && !type_is_float(nest->type))
    nest->type = type;
}

static bool is_among(ExprList list, Expr *e) {
  EACH (old, list)
    if (expr_equal(old, e))
      return true;
  return false;
}

static void read_expr(Reader *r, Expr *e, bool in_subscript) {
  if (!e || !e->args.count || is_among(r->seen, e))
    return;
  if (r->seen.count < 256)
    PUSH(r->sc->arena, r->seen, e);
  if (e->kind == EXPR_LOAD) {
    Stream *stream = stream_for(r, e->var, e->args);
    stream->loads++;
    stream->reduces = false;
  } else if (!in_subscript && e->kind != EXPR_ADDRESS) {
    add_work(r, (Work){varies_with(r, e), op_cycles(e, false), op_cycles(e, true)});
  }
  if (!in_subscript && (e->kind == EXPR_LOAD || e->type != FT_I64))
    note_type(r->nest, e->type);
  EACH (arg, e->args)
    read_expr(r, arg, in_subscript || e->kind == EXPR_LOAD);
}

static LoopSet dense_in_result(Reader *r, Var *sum) {
  EACH (s, stmts_flatten(r->sc->arena, STMTS(r->nest->loops[0].stmt)))
    if (stmt_is_write(s) && s->index.count && expr_uses(s->value, sum))
      return varies_with(r, LAST(s->index));
  return ~0U;
}

static void read_write(Reader *r, Stmt *s) {
  Nest *nest = r->nest;
  LoopSet varies = varies_with(r, expr_load(r->sc->arena, s->var, s->index));
  if (s->var->rank) {
    Stream *stream = stream_for(r, s->var, s->index);
    stream->stores++;
    stream->loads += s->kind == FT_STMT_REDUCE_TO;
    stream->reduces &= s->kind == FT_STMT_REDUCE_TO;
    note_type(nest, s->var->type);
  }
  if (s->kind != FT_STMT_REDUCE_TO)
    return;
  PUSH(r->sc->arena, nest->sums,
       (Sum){s->var, varies, s->var->rank ? 0 : dense_in_result(r, s->var)});
  nest->has_float_sum |= type_is_float(s->value->type);
  Expr *term = expr_is_op(s->value, FT_OP_NEG) ? s->value->args.at[0] : s->value;
  double cycles = s->op == FT_OP_ADD && expr_is_op(term, FT_OP_MUL) ? 0 : 0.5;
  add_work(r, (Work){varies | varies_with(r, s->value), cycles, cycles});
}

// Lowering clears tests of linear bounds out of whole tiles, and no others.
static bool is_irregular(Expr *test) {
  EACH (arg, test->args)
    if (is_irregular(arg))
      return true;

  return test->kind == EXPR_LOAD || expr_is_op(test, FT_OP_SELECT);
}

// Such a test costs something only at the edges.
static bool tests_borders(const Reader *r, Expr *test) {
  if (expr_is_op(test, FT_OP_AND) || expr_is_op(test, FT_OP_OR) || expr_is_op(test, FT_OP_NOT))
    return tests_borders(r, test->args.at[0]) && tests_borders(r, LAST(test->args));
  if (test->kind != EXPR_OP || test->op < FT_OP_LT || test->op > FT_OP_GE)
    return false;
  EACH (side, test->args) {
    if (side->type != FT_I64)
      return false;
    EACH (term, linear_of(r->sc->arena, side).terms)
      if (term.atom->kind != EXPR_SYMBOL && varies_with(r, term.atom))
        return false;
  }
  return !is_irregular(test);
}

static void read_stmts(Reader *r, StmtList list) {
  EACH (s, list) {
    if (s->kind == FT_STMT_FOR || s->kind == FT_STMT_VAR_DEF)
      continue;
    if (!stmts_contain_kind(STMTS(s), FT_STMT_FOR))
      PUSH(r->sc->arena, r->nest->stmts, s);
    EACH (subscript, s->index)
      read_expr(r, subscript, true);
    read_expr(
        r, s->op == FT_OP_ADD && expr_is_op(s->value, FT_OP_NEG) ? s->value->args.at[0] : s->value,
        false);
    if (s->cond && tests_borders(r, s->cond))
      r->nest->borders |= varies_with(r, s->cond);
    else
      read_expr(r, s->cond, false);

    if (stmt_is_write(s))
      read_write(r, s);
    read_stmts(r, s->body);
    read_stmts(r, s->orelse);
  }
}

static bool spans_rows(const Nest *nest) {
  EACH (stream, nest->streams)
    for (int d = 0; d < stream.var->rank; d++)
      if (stream.dims[d].coefficients[nest->count - 2] != 0 &&
          stream.dims[d].high > stream.dims[d].low)
        return true;
  return false;
}

static void note_overlap_of_rows(Reader *r) {
  Arena *a = r->sc->arena;
  Nest *nest = r->nest;
  Stmt *row = nest->loops[nest->count - 2].stmt;
  LoopSet both = 3U << (nest->count - 2);
  ExprList values = {0};
  EACH (e, r->seen)
    if ((varies_with(r, e) & both) == both && expr_reads_memory(e) && !stmts_change(row->body, e))
      PUSH(a, values, simplify_expr(a, NULL, e));
  Expr *next = expr_add(a, expr_symbol(a, row->var), expr_int(a, row->step));
  EACH (e, values) {
    if (!is_among(values, simplify_expr(a, NULL, expr_substitute(a, e, row->var, next))))
      continue;
    nest->rows_overlap = true;
    if (e->kind == EXPR_LOAD)
      stream_for(r, e->var, e->args)->shared_loads++;
    else
      nest->shared_cycles += op_cycles(e, true);
  }
}

static void add_loop(Reader *r, StmtList path) {
  Arena *a = r->sc->arena;
  Stmt *s = LAST(path);
  NestLoop *loop = &r->nest->loops[r->nest->count++];
  *loop = (NestLoop){s, estimate_trips(r->sc, path), trips_are_known(r->sc, s),
                     loop_max_trips(a, NULL, s)};
  loop->bounds = varies_with(r, s->begin) | varies_with(r, s->end);
  loop->bounds_load = loop->bounds && (expr_reads_memory(s->begin) || expr_reads_memory(s->end));
  loop->has_sibling_loops = outermost_loops(a, s->body).count > 1;
  loop->kind = LOOP_SERIAL;
  EACH (child, s->body) {
    loop->has_others |= child->kind != FT_STMT_FOR && child->kind != FT_STMT_VAR_DEF;
    if (child->kind == FT_STMT_VAR_DEF && child->var->rank)
      loop->array_bytes +=
          fmax(estimate(r->sc, path, child->index.at[0]) * estimate_strides(r->sc, child->var)[0],
               1) *
          (double)ft_type_size(child->var->type);
  }
  loop->has_others |= loop->has_sibling_loops;
  note_locals(r, s->body, (1U << r->nest->count) - 1);
}

// C promotes narrow integers, but LLVM narrows much of that work again.
static Type integer_lane_type(const Nest *nest) {
  size_t widest = nest->sums.count ? 1 : nest->streams.count ? 2 : 4;
  EACH (stream, nest->streams)
    widest = max64(widest, ft_type_size(stream.var->type));
  EACH (sum, nest->sums)
    widest = max64(widest, ft_type_size(sum.var->type));
  return widest == 1                    ? FT_I8
         : widest == 2                  ? FT_I16
         : ft_type_size(nest->type) > 4 ? nest->type
                                        : FT_I32;
}

Nest *nest_of(const Scenario *sc, Stmt *loop) {
  Nest *nest = NEW(sc->arena, Nest);
  Reader r = {sc, nest};
  StmtList path = scenario_path(sc, loop->tag->id);
  r.facts = facts_in_loop(sc->arena, facts_at(sc->arena, path), loop);
  int loops = 0;
  EACH (s, path)
    loops += s->kind == FT_STMT_FOR;
  nest->hidden_loops = loops > MAX_NEST_LOOPS ? loops - MAX_NEST_LOOPS : 0;
  for (int depth = 0, skip = nest->hidden_loops; depth < path.count; depth++)
    if (path.at[depth]->kind == FT_STMT_FOR && skip-- <= 0)
      add_loop(&r, SLICE(path, 0, depth + 1));
  EACH (s, path)
    if (s->kind == FT_STMT_IF && is_irregular(s->cond))
      nest->guards |= varies_with(&r, s->cond);
  nest->executions = estimate_executions(sc, nest->loops[0].stmt->tag->id);
  nest->is_innermost = !stmts_contain_kind(loop->body, FT_STMT_FOR);
  read_stmts(&r, loop->body);
  if (nest->count > 1 && nest->is_innermost && spans_rows(nest))
    note_overlap_of_rows(&r);
  if (!type_is_float(nest->type))
    nest->type = integer_lane_type(nest);
  return nest->stmts.count ? nest : NULL;
}

void nest_classify(const Scenario *sc, Nest *nest) {
  for (int l = 0; l < nest->count; l++) {
    NestLoop *loop = &nest->loops[l];
    // A recurrence through the loops beside this nest is as good as one through the nest itself.
    bool is_held =
        loop->has_sibling_loops && loop_kind(sc, loop->stmt, (StmtList){0}) == LOOP_SERIAL;
    loop->kind = is_held ? LOOP_SERIAL : loop_kind(sc, loop->stmt, nest->stmts);
    loop->free_from = l;
    while (loop->kind == LOOP_FREE && loop->free_from > 0) {
      const NestLoop *outer = &nest->loops[loop->free_from - 1];
      if (has_loop(loop->bounds, loop->free_from - 1) || outer->array_bytes ||
          (outer->kind == LOOP_SERIAL &&
           !loop_stays_free(sc, loop->stmt, outer->stmt, nest->stmts)))
        break;
      loop->free_from--;
    }
  }
}

double stream_stride(const Stream *stream, int loop) {
  double stride = 0;
  for (int d = 0; d < stream->var->rank; d++)
    stride += stream->dims[d].coefficients[loop] * stream->dims[d].stride;
  return stride;
}

// How many different subscripts a dimension takes, and how far apart the nearest two are.
static double dimension_count(const StreamDim *dim, const Nest *nest, const double *spans,
                              double *gap) {
  double points = dim->high - dim->low + 1, range = dim->high - dim->low;
  *gap = range > 0 ? 1 : INFINITY;
  for (int l = 0; l < nest->count; l++) {
    double c = fabs(dim->coefficients[l]);
    if (spans[l] <= 1 || c == 0)
      continue;
    points *= spans[l];
    range += isnan(c) ? INFINITY : c * (spans[l] - 1);
    *gap = fmin(*gap, isnan(c) ? LINE_BYTES : c);
  }
  // Scattered subscripts spread over the whole dimension.
  if (isinf(range) && isfinite(dim->extent))
    *gap = fmax(dim->extent / points, 1);
  range = fmin(range, dim->extent - 1);
  return range > 0 ? fmin(points, 1 + range / *gap) : 1;
}

Extent stream_extent(const Stream *stream, const Nest *nest, const double *spans) {
  double size = (double)ft_type_size(stream->var->type), rows = 1;
  Extent extent = {.run = size};
  for (int d = stream->var->rank - 1; d >= 0; d--) {
    double gap, count = dimension_count(&stream->dims[d], nest, spans, &gap);
    if (count <= 1)
      continue;
    double step = gap * stream->dims[d].stride * size;
    if (!extent.row_stride && step <= extent.run * 1.25 + LINE_BYTES / 2.0) {
      extent.run += step * (count - 1);
    } else {
      rows *= count;
      extent.row_stride = extent.row_stride ? extent.row_stride : step;
    }
  }
  extent.bytes = rows * ceil(extent.run / LINE_BYTES) * LINE_BYTES;
  return extent;
}
