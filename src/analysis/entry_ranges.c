// The range of memory that a kernel accesses through a buffer.
#include "analysis/box.h"
#include "analysis/entry.h"
#include "analysis/express.h"
#include "analysis/scan.h"
#include "analysis/stale.h"
#include "arith/digits.h"
#include "arith/simplify.h"
#include "ast/rewrite.h"
#include "ast/walk.h"

// Adds one dimension's share to both ends of the range, which are included so far.
static void add_dimension(Model *m, const Box *box, Expr *stride, Expr *low, Expr *high,
                          BufferRange *range) {
  Arena *a = m->results;
  Affine step = frame_value(side_frame(m->side, link_at_depth(m->survey->region, 0)), 0, stride);
  bool ascends = model_implies(m, box->known, formula_le(m->arena, affine_constant(0), step));
  low = expr_mul(a, low, stride);
  high = expr_mul(a, high, stride);
  range->begin = expr_add(a, range->begin, ascends ? low : expr_min(a, low, high));
  range->end = expr_add(a, range->end, ascends ? high : expr_max(a, low, high));
}

// A subscript such as a `uint16_t` from memory may reach 65535, but an array that is declared
// shorter likely has other arguments within that distance, which would seem to overlap it.
static bool is_bounded_by_type_alone(Model *m, const Buffer *buffer, const Box *box, int dim) {
  Affine high = box->high[dim].value;
  Expr *declared = buffer->extents.at[dim];
  int64_t extent;
  return !box->is_certain && !high.terms.count && high.constant >= INT8_MAX && declared &&
         !survey_extent(m->survey, buffer->var, dim) &&
         !(expr_is_int(declared, &extent) && extent > high.constant);
}

static BufferRange range_of_sites(Tags *tags, Model *m, const Buffer *buffer, SiteList sites,
                                  bool may_scan) {
  Arena *a = tags->arena;
  Expr *offset = buffer->offset ? buffer->offset : expr_int(a, 0);
  BufferRange range = {true, .accessed = expr_bool(a, false), .begin = offset, .end = offset,
                       .is_exact = true};
  if (!sites.count)
    return range;
  Box box = box_of(m, buffer->var, sites);
  if (box.nonempty->kind == FORMULA_FALSE)
    return range;
  box_clip(m, buffer->var, &box);
  range.accessed = formula_expr(m, box.nonempty);
  for (int d = buffer->table ? buffer->table->rank : 0; d < buffer->var->rank; d++) {
    Scanned ends = {0};
    bool is_bounded = box.low[d].exists && box.high[d].exists;
    if (may_scan && (!is_bounded || is_bounded_by_type_alone(m, buffer, &box, d)))
      ends = scan_subscript(tags, m->survey, sites, d, &range.scan);
    if (ends.least)
      range.accessed =
          expr_and(a, range.accessed, expr_compare(a, FT_OP_LE, ends.least, ends.greatest));
    else if (is_bounded)
      ends = (Scanned){affine_expr(m, box.low[d].value), affine_expr(m, box.high[d].value)};
    if (!ends.least)
      return (BufferRange){0};
    range.is_exact &= d || ends.is_exact || box.is_certain;
    add_dimension(m, &box, buffer->strides.at[d], ends.least, ends.greatest, &range);
  }
  range.begin = simplify_expr(a, NULL, range.begin);
  range.end = simplify_expr(a, NULL, expr_offset(a, range.end, 1));
  return range;
}

typedef struct {
  AccessKinds kinds;
  bool may_scan, in_part;
  Caution *caution;
} RangeQuery;

static BufferRange range_of_box(Tags *tags, Func *f, const Buffer *buffer, RangeQuery query) {
  SCRATCH(scratch, arena_context(tags->arena));
  Model *m = entry_model(scratch, tags->arena, f, query.caution);
  SiteList sites = sites_of(m, buffer->var, query.kinds), bounded = {0};
  BufferRange range = range_of_sites(tags, m, buffer, sites, query.may_scan);
  if (range.is_known || !query.in_part)
    return range;
  StmtList strays = {0};
  for (int i = 0; i < sites.count; i++)
    if (sites.count > 1 && range_of_sites(tags, m, buffer, SLICE(sites, i, i + 1), true).is_known)
      PUSH(scratch, bounded, sites.at[i]);
    else
      add_stray(m, sites.at[i], sites, &strays);
  range = range_of_sites(tags, m, buffer, bounded, true);
  range.strays = strays;
  return range;
}

// One box around `x[b][t]` and `x[0][bt]` would reach twice as far as either. So accesses get a
// view of the buffer, without extents, for each dimension in which they start to vary. Those that
// were cut into digits are joined first.
typedef struct {
  const Buffer *buffer;
  Var *views[MAX_RANK];
} Joiner;

static Var *view_for(const Rewriter *r, Var *var, ExprList *index) {
  Joiner *j = r->data;
  if (var != j->buffer->var)
    return var;
  ExprList joined = join_digits(r->arena, *index, j->buffer->strides);
  int first = 0;
  if (j->buffer->recovered)
    for (int d = 0; d < joined.count; d++)
      first = joined.at[d] != index->at[d] ? d : first;
  else
    while (first + 1 < joined.count && expr_is(joined.at[first], 0))
      first++;
  *index = joined;
  if (first && !j->views[first])
    j->views[first] = var_new(r->arena, VAR_BUFFER, var->name, var->type, var->rank);
  return first ? j->views[first] : var;
}

static Expr *join_in_load(const Rewriter *r, Expr *e) {
  ExprList index = e->args;
  Var *var = e->kind == EXPR_LOAD ? view_for(r, e->var, &index) : e->var;
  return var == e->var ? e : expr_load(r->arena, var, index);
}

static void join_in_store(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  struct ft_stmt joined = *s;
  if (stmt_is_write(s))
    joined.var = view_for(r, s->var, &joined.index);
  PUSH(r->arena, *out, joined.var == s->var ? s : stmt_new(r->arena, joined));
}

static Expr *leave_view(const Rewriter *r, Expr *e) {
  const Joiner *j = r->data;
  for (int d = 0; d < MAX_RANK && e->kind == EXPR_LOAD; d++)
    if (e->var == j->views[d])
      return expr_load(r->arena, j->buffer->var, e->args);
  return e;
}

// A range may depend on the contents of a buffer that is only read, and the entry knows nothing of
// the views.
static BufferRange without_views(Arena *a, Joiner *j, BufferRange range) {
  Rewriter r = {a, j, leave_view};
  range.scan = rewrite_stmts(&r, range.scan);
  range.accessed = rewrite_expr(&r, range.accessed);
  range.begin = rewrite_expr(&r, range.begin);
  range.end = rewrite_expr(&r, range.end);
  return range;
}

static BufferRange either_range(Arena *a, BufferRange x, BufferRange y) {
  if (!x.is_known || !y.is_known)
    return (BufferRange){0};
  APPEND(a, x.scan, y.scan);
  APPEND(a, x.strays, y.strays);
  Expr *begin = expr_select(a, y.accessed, expr_min(a, x.begin, y.begin), x.begin);
  Expr *end = expr_select(a, y.accessed, expr_max(a, x.end, y.end), x.end);
  return (BufferRange){true,
                       x.scan,
                       expr_or(a, x.accessed, y.accessed),
                       expr_select(a, x.accessed, begin, y.begin),
                       expr_select(a, x.accessed, end, y.end),
                       .strays = x.strays};
}

static BufferRange range_of_views(Tags *tags, Func *f, const Buffer *buffer, RangeQuery query) {
  if (buffer->is_memory)
    return (BufferRange){0};
  if (buffer->table)
    return range_of_box(tags, f, buffer, query);
  Arena *a = tags->arena;
  bool rows_may_overlap = buffer->var->rank > 1 && !buffer->extents.at[1];
  if (!buffer->recovered && !rows_may_overlap)
    return range_of_box(tags, f, buffer, query);
  Joiner joiner = {buffer};
  struct Func *joined = func_copy(a, f);
  joined->root = rewrite_parts(&(Rewriter){a, &joiner, join_in_load, join_in_store}, f->root);
  for (int d = 0; d < buffer->var->rank; d++) {
    Buffer view = *buffer;
    view.var = joiner.views[d];
    view.extents.at = NEW_ARRAY(a, Expr *, view.extents.count);
    view.recovered = false;
    view.view_of = buffer->var;
    if (view.var)
      PUSH(a, joined->buffers, view);
  }
  BufferRange range = range_of_box(tags, joined, buffer, query);
  for (int k = f->buffers.count; k < joined->buffers.count; k++)
    range = either_range(a, range, range_of_box(tags, joined, &joined->buffers.at[k], query));
  return without_views(a, &joiner, range);
}

// A box takes `for (i = 0; i < n; i += 8)` up to n - 1, so `x[i + 7]` would seem to reach into the
// array after it. Such a loop is given its exact last value, in terms of a symbol for its trips.
typedef struct {
  VarList symbols;
  ExprList trips;
} TripCounts;

static void end_at_last_trip(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  TripCounts *counts = r->data;
  s = s->body.count || s->orelse.count ? rewrite_parts(r, s) : s;
  Expr *trips = s->kind == FT_STMT_FOR && (s->step > 1 || s->step < -1) ? loop_trips(a, s) : NULL;
  if (trips && trips->kind != EXPR_CONST && expr_is_known_at_entry(trips)) {
    PUSH(a, counts->symbols, var_new(a, VAR_PARAM, "trips", FT_I64, 0));
    PUSH(a, counts->trips, trips);
    struct ft_stmt loop = *s;
    Expr *last = loop_value(a, s, expr_offset(a, expr_symbol(a, LAST(counts->symbols)), -1));
    loop.end = expr_offset(a, last, s->step > 0 ? 1 : -1);
    s = stmt_new(a, loop);
  }
  PUSH(a, *out, s);
}

static BufferRange range_to_last_trips(Tags *tags, const Buffer *buffer, RangeQuery query) {
  Arena *a = tags->arena;
  Func *f = query.caution->func;
  TripCounts counts = {0};
  Stmt *root = rewrite_parts(&(Rewriter){a, &counts, .stmt = end_at_last_trip}, f->root);
  if (!counts.symbols.count)
    return range_of_views(tags, f, buffer, query);
  BufferRange range = range_of_views(tags, func_with_root(a, f, root, f->next_id), buffer, query);
  if (!range.is_known || range.strays.count) // those must be statements of the kernel itself
    return range_of_views(tags, f, buffer, query);
  range.scan = stmts_substitute_all(a, range.scan, counts.symbols, counts.trips);
  range.accessed = expr_substitute_all(a, range.accessed, counts.symbols, counts.trips);
  range.begin = expr_substitute_all(a, range.begin, counts.symbols, counts.trips);
  range.end = expr_substitute_all(a, range.end, counts.symbols, counts.trips);
  return range;
}

static BufferRange find_range(Tags *tags, const Buffer *buffer, RangeQuery query) {
  BufferRange range = range_to_last_trips(tags, buffer, query);
  range.follows = range.is_known && query.caution->follows;
  return range;
}

bool range_reads(const BufferRange *range, Var *var) {
  return stmts_read(range->scan, var) ||
         exprs_use(EXPRS(range->accessed, range->begin, range->end), var);
}

BufferRange buffer_range(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                         bool may_scan) {
  return find_range(tags, buffer,
                    (RangeQuery){kinds, may_scan, .caution = &(Caution){tags->arena, f}});
}

BufferRange buffer_whole_range(Tags *tags, Func *f, const Buffer *buffer) {
  if (!buffer->recovered)
    return buffer_range(tags, f, buffer, ACCESS_ALL, true);
  struct Func *unbounded = func_copy(tags->arena, f);
  Buffer *copy = &unbounded->buffers.at[buffer - f->buffers.at];
  copy->extents.at = NEW_ARRAY(tags->arena, Expr *, copy->extents.count);
  return buffer_range(tags, unbounded, copy, ACCESS_ALL, true);
}

BufferRange cautious_range(Tags *tags, const Buffer *buffer, Caution *caution) {
  return find_range(tags, buffer,
                    (RangeQuery){ACCESS_ALL, .may_scan = true, .in_part = true, caution});
}

BufferRange buffer_range_in_part(Tags *tags, Func *f, const Buffer *buffer) {
  return cautious_range(tags, buffer, &(Caution){tags->arena, f});
}
