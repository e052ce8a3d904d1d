#include "autosched/site.h"
#include "arith/digits.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autosched/estimate.h"
#include "autosched/neighbours.h"
#include "support/number.h"

#include <math.h>

enum { LINE_BYTES = 64 };

typedef struct {
  const Auto *au;
  Site *site;
  Facts *facts;
  Map scalars;   // the LoopSet that each local scalar varies with
  ExprList seen; // loads and operations, which count once however often they are written
} Reader;

static LoopSet varies_with(const Reader *r, Expr *e) {
  if (!e)
    return 0;
  LoopSet set = e->kind == EXPR_LOAD ? (LoopSet)map_get_int(&r->scalars, e->var) : 0;
  for (int l = 0; l < r->site->count && e->kind == EXPR_SYMBOL; l++)
    if (r->site->loops[l].stmt->var == e->var)
      set |= 1U << l;
  EACH (arg, e->args)
    set |= varies_with(r, arg);
  return set;
}

// A local that is declared or set anew inside some loops is a different one in each of their trips.
static void note_locals(Reader *r, StmtList list, LoopSet around) {
  EACH (s, list) {
    if (s->kind == FT_STMT_VAR_DEF && s->var->rank)
      map_put_int(r->au->arena, &r->scalars, s->var, around);
    if (s->kind == FT_STMT_STORE && s->var->kind == VAR_LOCAL && !s->var->rank) {
      LoopSet set = s->value->kind == EXPR_CONST || !type_is_integer(s->var->type)
                        ? around
                        : varies_with(r, s->value);
      map_put_int(r->au->arena, &r->scalars, s->var, map_get_int(&r->scalars, s->var) | set);
    }
    if (s->kind != FT_STMT_FOR) {
      note_locals(r, s->body, around);
      note_locals(r, s->orelse, around);
    }
  }
}

static double coefficient_of(const Reader *r, Expr *subscript, int l, bool *is_constant) {
  const SiteLoop *loop = &r->site->loops[l];
  Var *iterator = loop->stmt->var;
  double sum = 0;
  EACH (term, linear_of(r->au->arena, subscript).terms) {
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
      factor = estimate(r->au, (StmtList){0}, term.atom->args.at[side]);
    }
    sum += factor * (double)term.coefficient * (double)loop->stmt->step;
  }
  return sum;
}

static bool last_dimension_is_dense(const Auto *au, Var *var) {
  const Buffer *buffer = func_buffer(auto_func(au), var);
  return !buffer || LAST(buffer->strides)->kind == EXPR_CONST;
}

// A loop that starts where memory says, as over a row of a sparse matrix, is taken to go on from
// where it last stopped. Returns the loops that the dimension varies with in that way.
static LoopSet follow_rows(const Site *site, StreamDim *dim) {
  LoopSet outer = 0;
  for (int l = site->count - 1; l > 0; l--) {
    const SiteLoop *loop = &site->loops[l];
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
                   .is_read_only = !stmts_write(STMTS(r->site->loops[0].stmt), var)};
  const double *strides = estimate_strides(r->au, var);
  ExprList extents = func_extents(auto_func(r->au), var);
  LoopSet loose = last_dimension_is_dense(r->au, var) ? 0 : ~0U;
  for (int d = 0; d < var->rank; d++) {
    StreamDim *dim = &stream.dims[d];
    dim->stride = strides[d];
    dim->extent =
        fmin(extents.at[d] ? estimate(r->au, (StmtList){0}, extents.at[d]) : NAN, INFINITY);
    dim->low = dim->high = (double)linear_of(r->au->arena, index.at[d]).constant;
    LoopSet varies = varies_with(r, index.at[d]);
    for (int l = 0; l < r->site->count; l++) {
      bool is_constant = d == var->rank - 1;
      dim->coefficients[l] =
          has_loop(varies, l) ? coefficient_of(r, index.at[d], l, &is_constant) : 0;
      if (has_loop(varies, l) && !is_constant)
        loose |= 1U << l;
    }
    stream.varies |= varies | follow_rows(r->site, dim);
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
  Arena *a = r->au->arena;
  const Buffer *buffer = func_buffer(auto_func(r->au), var);
  index = LIST_COPY(a, buffer ? join_digits(a, index, buffer->strides) : index);
  for (int d = 0; d < index.count; d++)
    index.at[d] = simplify_expr(a, r->facts, index.at[d]); // as lowering will
  Site *site = r->site;
  int i = 0;
  while (i < site->streams.count && !(site->streams.at[i].var == var &&
                                      differs_by_constants(a, site->streams.at[i].index, index)))
    i++;
  if (i == site->streams.count)
    PUSH(a, site->streams, new_stream(r, var, index));
  Stream *stream = &site->streams.at[i];
  for (int d = 0; d < var->rank; d++) {
    double constant = (double)linear_of(a, index.at[d]).constant;
    stream->dims[d].low = fmin(stream->dims[d].low, constant);
    stream->dims[d].high = fmax(stream->dims[d].high, constant);
  }
  return stream;
}

static void add_work(Reader *r, Work work) {
  Site *site = r->site;
  for (int i = 0; i < site->work.count; i++) {
    if (site->work.at[i].varies == work.varies) {
      site->work.at[i].scalar += work.scalar;
      site->work.at[i].vector += work.vector;
      return;
    }
  }
  PUSH(r->au->arena, site->work, work);
}

// Indexes say nothing of how many lanes the data needs.
static void note_type(Site *site, Type type) {
  bool wider = ft_type_size(type) > ft_type_size(site->type);
  if (type_is_float(type) ? wider || !type_is_float(site->type)
                          : wider && !type_is_float(site->type))
    site->type = type;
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
    PUSH(r->au->arena, r->seen, e);
  if (e->kind == EXPR_LOAD) {
    Stream *stream = stream_for(r, e->var, e->args);
    stream->loads++;
    stream->reduces = false;
  } else if (!in_subscript && e->kind != EXPR_ADDRESS) {
    add_work(r, (Work){varies_with(r, e), op_cycles(e, false), op_cycles(e, true)});
  }
  if (!in_subscript && (e->kind == EXPR_LOAD || e->type != FT_I64))
    note_type(r->site, e->type);
  EACH (arg, e->args)
    read_expr(r, arg, in_subscript || e->kind == EXPR_LOAD);
}

static LoopSet dense_in_result(Reader *r, Var *sum) {
  EACH (s, stmts_flatten(r->au->arena, STMTS(r->site->loops[0].stmt)))
    if (stmt_is_write(s) && s->index.count && expr_uses(s->value, sum))
      return varies_with(r, LAST(s->index));
  return ~0U;
}

static void read_write(Reader *r, Stmt *s) {
  Site *site = r->site;
  LoopSet varies = varies_with(r, expr_load(r->au->arena, s->var, s->index));
  if (s->var->rank) {
    Stream *stream = stream_for(r, s->var, s->index);
    stream->stores++;
    stream->loads += s->kind == FT_STMT_REDUCE_TO;
    stream->reduces &= s->kind == FT_STMT_REDUCE_TO;
    note_type(site, s->var->type);
  }
  if (s->kind != FT_STMT_REDUCE_TO)
    return;
  PUSH(r->au->arena, site->sums,
       (Sum){s->var, varies, s->var->rank ? 0 : dense_in_result(r, s->var)});
  site->has_float_sum |= type_is_float(s->value->type);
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
    EACH (term, linear_of(r->au->arena, side).terms)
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
      PUSH(r->au->arena, r->site->stmts, s);
    EACH (subscript, s->index)
      read_expr(r, subscript, true);
    read_expr(
        r, s->op == FT_OP_ADD && expr_is_op(s->value, FT_OP_NEG) ? s->value->args.at[0] : s->value,
        false);
    if (s->cond && tests_borders(r, s->cond))
      r->site->borders |= varies_with(r, s->cond);
    else
      read_expr(r, s->cond, false);

    if (stmt_is_write(s))
      read_write(r, s);
    read_stmts(r, s->body);
    read_stmts(r, s->orelse);
  }
}

static bool spans_rows(const Site *site) {
  EACH (stream, site->streams)
    for (int d = 0; d < stream.var->rank; d++)
      if (stream.dims[d].coefficients[site->count - 2] != 0 &&
          stream.dims[d].high > stream.dims[d].low)
        return true;
  return false;
}

static void note_overlap_of_rows(Reader *r) {
  Arena *a = r->au->arena;
  Site *site = r->site;
  Stmt *row = site->loops[site->count - 2].stmt;
  LoopSet both = 3U << (site->count - 2);
  ExprList values = {0};
  EACH (e, r->seen)
    if ((varies_with(r, e) & both) == both && expr_reads_memory(e) && !stmts_change(row->body, e))
      PUSH(a, values, simplify_expr(a, NULL, e));
  Expr *next = expr_add(a, expr_symbol(a, row->var), expr_int(a, row->step));
  EACH (e, values) {
    if (!is_among(values, simplify_expr(a, NULL, expr_substitute(a, e, row->var, next))))
      continue;
    site->rows_overlap = true;
    if (e->kind == EXPR_LOAD)
      stream_for(r, e->var, e->args)->shared_loads++;
    else
      site->shared_cycles += op_cycles(e, true);
  }
}

static void add_loop(Reader *r, StmtList path) {
  Arena *a = r->au->arena;
  Stmt *s = LAST(path);
  SiteLoop *loop = &r->site->loops[r->site->count++];
  *loop = (SiteLoop){s, estimate_trips(r->au, path), trips_are_known(r->au, s),
                     loop_max_trips(a, NULL, s)};
  loop->bounds = varies_with(r, s->begin) | varies_with(r, s->end);
  loop->bounds_load = loop->bounds && (expr_reads_memory(s->begin) || expr_reads_memory(s->end));
  loop->has_sibling_loops = outermost_loops(a, s->body).count > 1;
  loop->kind = LOOP_SERIAL;
  EACH (child, s->body) {
    loop->has_others |= child->kind != FT_STMT_FOR && child->kind != FT_STMT_VAR_DEF;
    if (child->kind == FT_STMT_VAR_DEF && child->var->rank)
      loop->array_bytes +=
          fmax(estimate(r->au, path, child->index.at[0]) * estimate_strides(r->au, child->var)[0],
               1) *
          (double)ft_type_size(child->var->type);
  }
  loop->has_others |= loop->has_sibling_loops;
  note_locals(r, s->body, (1U << r->site->count) - 1);
}

// C promotes narrow integers, but LLVM narrows much of that work again.
static Type integer_lane_type(const Site *site) {
  size_t widest = site->sums.count ? 1 : site->streams.count ? 2 : 4;
  EACH (stream, site->streams)
    widest = max64(widest, ft_type_size(stream.var->type));
  EACH (sum, site->sums)
    widest = max64(widest, ft_type_size(sum.var->type));
  return widest == 1                    ? FT_I8
         : widest == 2                  ? FT_I16
         : ft_type_size(site->type) > 4 ? site->type
                                        : FT_I32;
}

Site *site_of(const Auto *au, Stmt *loop) {
  Site *site = NEW(au->arena, Site);
  Reader r = {au, site};
  StmtList path = auto_path(au, loop->tag->id);
  r.facts = facts_in_loop(au->arena, facts_at(au->arena, path), loop);
  int loops = 0;
  EACH (s, path)
    loops += s->kind == FT_STMT_FOR;
  site->hidden_loops = loops > MAX_SITE_LOOPS ? loops - MAX_SITE_LOOPS : 0;
  for (int depth = 0, skip = site->hidden_loops; depth < path.count; depth++)
    if (path.at[depth]->kind == FT_STMT_FOR && skip-- <= 0)
      add_loop(&r, SLICE(path, 0, depth + 1));
  EACH (s, path)
    if (s->kind == FT_STMT_IF && is_irregular(s->cond))
      site->guards |= varies_with(&r, s->cond);
  site->executions = estimate_executions(au, site->loops[0].stmt->tag->id);
  site->is_innermost = !stmts_contain_kind(loop->body, FT_STMT_FOR);
  read_stmts(&r, loop->body);
  if (site->count > 1 && site->is_innermost && spans_rows(site))
    note_overlap_of_rows(&r);
  if (!type_is_float(site->type))
    site->type = integer_lane_type(site);
  return site->stmts.count ? site : NULL;
}

void site_classify(const Auto *au, Site *site) {
  for (int l = 0; l < site->count; l++) {
    SiteLoop *loop = &site->loops[l];
    // A recurrence through the loops beside this site is as good as one through the site itself.
    bool is_held =
        loop->has_sibling_loops && loop_kind(au, loop->stmt, (StmtList){0}) == LOOP_SERIAL;
    loop->kind = is_held ? LOOP_SERIAL : loop_kind(au, loop->stmt, site->stmts);
    loop->free_from = l;
    while (loop->kind == LOOP_FREE && loop->free_from > 0) {
      const SiteLoop *outer = &site->loops[loop->free_from - 1];
      if (has_loop(loop->bounds, loop->free_from - 1) || outer->array_bytes ||
          (outer->kind == LOOP_SERIAL &&
           !loop_stays_free(au, loop->stmt, outer->stmt, site->stmts)))
        break;
      loop->free_from--;
    }
  }
}

// Several short rows at once defeat the hardware's prefetching, and cannot be streamed. Out of
// memory that costs more than sharing saves.
bool site_shares_rows(const Auto *au, const Site *site) {
  return site->rows_overlap && !arguments_overflow_caches(au);
}

double stream_stride(const Stream *stream, int loop) {
  double stride = 0;
  for (int d = 0; d < stream->var->rank; d++)
    stride += stream->dims[d].coefficients[loop] * stream->dims[d].stride;
  return stride;
}

// How many different subscripts a dimension takes, and how far apart the nearest two are.
static double dimension_count(const StreamDim *dim, const Site *site, const double *spans,
                              double *gap) {
  double points = dim->high - dim->low + 1, range = dim->high - dim->low;
  *gap = range > 0 ? 1 : INFINITY;
  for (int l = 0; l < site->count; l++) {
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

Extent stream_extent(const Stream *stream, const Site *site, const double *spans) {
  double size = (double)ft_type_size(stream->var->type), rows = 1;
  Extent extent = {.run = size};
  for (int d = stream->var->rank - 1; d >= 0; d--) {
    double gap, count = dimension_count(&stream->dims[d], site, spans, &gap);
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
