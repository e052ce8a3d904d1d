// The ranges and conditions that a kernel's entry tests.
#include "analysis/entry.h"

#include "analysis/box.h"
#include "analysis/express.h"
#include "analysis/hoist.h"
#include "analysis/scan.h"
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

static BufferRange range_of_box(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                                bool may_scan) {
  Arena *a = tags->arena;
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, STMTS(f->root));
  Expr *offset = buffer->offset ? buffer->offset : expr_int(a, 0);
  BufferRange range = {true, .accessed = expr_bool(a, false), .begin = offset, .end = offset};
  SiteList sites = sites_of(m, buffer->var, kinds);
  if (!sites.count)
    return range;
  Box box = box_of(m, buffer->var, sites);
  if (box.nonempty->kind == FORMULA_FALSE)
    return range;
  box_clip(m, buffer->var, &box);
  range.accessed = formula_expr(m, box.nonempty);
  for (int d = 0; d < buffer->var->rank; d++) {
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
    add_dimension(m, &box, buffer->strides.at[d], ends.least, ends.greatest, &range);
  }
  range.begin = simplify_expr(a, NULL, range.begin);
  range.end = simplify_expr(a, NULL, expr_offset(a, range.end, 1));
  return range;
}

// Accesses that were cut into digits, joined again. Each gets a view of the buffer without extents,
// one for each number of dimensions that are left, so that its box is tight.
typedef struct {
  const Buffer *buffer;
  Var *views[MAX_RANK];
} Joiner;

static Var *view_for(const Rewriter *r, Var *var, ExprList *index) {
  Joiner *j = r->data;
  if (var != j->buffer->var)
    return var;
  ExprList joined = join_digits(r->arena, *index, j->buffer->strides);
  int changed = 0;
  for (int d = 0; d < joined.count; d++)
    changed = joined.at[d] != index->at[d] ? d : changed;
  *index = joined;
  if (changed && !j->views[changed])
    j->views[changed] = var_new(r->arena, VAR_BUFFER, var->name, var->type, var->rank);
  return changed ? j->views[changed] : var;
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

static BufferRange either_range(Arena *a, BufferRange x, BufferRange y) {
  if (!x.is_known || !y.is_known)
    return (BufferRange){0};
  APPEND(a, x.scan, y.scan);
  Expr *begin = expr_select(a, y.accessed, expr_min(a, x.begin, y.begin), x.begin);
  Expr *end = expr_select(a, y.accessed, expr_max(a, x.end, y.end), x.end);
  return (BufferRange){true, x.scan, expr_or(a, x.accessed, y.accessed),
                       expr_select(a, x.accessed, begin, y.begin),
                       expr_select(a, x.accessed, end, y.end)};
}

BufferRange buffer_range(Tags *tags, Func *f, const Buffer *buffer, AccessKinds kinds,
                         bool may_scan) {
  Arena *a = tags->arena;
  if (!buffer->recovered)
    return range_of_box(tags, f, buffer, kinds, may_scan);
  Joiner joiner = {buffer};
  struct Func *joined = func_copy(a, f);
  joined->root = rewrite_parts(&(Rewriter){a, &joiner, join_in_load, join_in_store}, f->root);
  for (int d = 0; d < buffer->var->rank; d++) {
    Buffer view = *buffer;
    view.var = joiner.views[d];
    view.extents.at = NEW_ARRAY(a, Expr *, view.extents.count);
    view.recovered = false;
    if (view.var)
      PUSH(a, joined->buffers, view);
  }
  BufferRange range = range_of_box(tags, joined, buffer, kinds, may_scan);
  for (int k = f->buffers.count; k < joined->buffers.count; k++)
    range =
        either_range(a, range, range_of_box(tags, joined, &joined->buffers.at[k], kinds, may_scan));
  return range;
}

// The condition on the parameters under which one subscript of one site stays inside; null if that
// takes a scan.
static Formula *stays_inside(Model *m, Site *site, int dim, Affine last) {
  Arena *a = m->arena;
  Instance *x = side_instance(m->side, site);
  Formula *inside = formula_between(a, affine_constant(0), x->index[dim], last);
  if (model_implies(m, x->frame->known, inside))
    return formula_bool(true);
  int region = m->survey->region->depth;
  Formula *strays = formula_and(a, x->frame->inner, formula_not(a, inside));
  if (affine_doubt(x->index[dim]) > region)
    return NULL;
  Formula *ever = formula_project(m, strays, (Kept){0});
  if (!ever)
    return NULL;
  Formula *never = formula_not(a, ever);
  // With a bound from memory, as in `j < length[i]`, the projection says that it always may stray.
  Formula *runs = formula_and(a, x->frame->known, never);
  return x->frame->doubt <= region || model_may_hold(m, runs) ? never : NULL;
}

static Expr *scanned_inside(Model *m, Scanned ends, Affine last) {
  Arena *a = m->results;
  return expr_or(a, expr_compare(a, FT_OP_GT, ends.least, ends.greatest),
                 expr_and(a, expr_compare(a, FT_OP_GE, ends.least, expr_int(a, 0)),
                          expr_compare(a, FT_OP_LE, ends.greatest, affine_expr(m, last))));
}

// C forbids a subscript to leave a declared row, so here a test is only for code that does it all
// the same. It must not send valid calls to the plain loops, and so has to be exact.
static Expr *stay_in_declared_rows(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                                   StmtList *scan) {
  Arena *a = m->results;
  EACH (site, sites) {
    Instance *x = side_instance(m->side, site);
    Formula *inside = formula_between(m->arena, affine_constant(0), x->index[dim], last);
    if (!model_may_hold(m, formula_and(m->arena, x->frame->known, inside)))
      return expr_bool(a, false);
  }
  if (!survey_usage(m->survey, sites.at[0]->var)->writes.count)
    return expr_bool(a, true);
  StmtList own = {0};
  Scanned ends = scan_subscript(tags, m->survey, sites, dim, &own);
  if (!ends.is_exact)
    return expr_bool(a, true);
  APPEND(a, *scan, own);
  return scanned_inside(m, ends, last);
}

// By a scan if there can be one, and else by their box.
static Expr *stay_in_recovered_rows(Tags *tags, Model *m, SiteList sites, int dim, Affine last,
                                    StmtList *scan) {
  Arena *a = m->results;
  Scanned ends = scan_subscript(tags, m->survey, sites, dim, scan);
  if (ends.least)
    return scanned_inside(m, ends, last);
  Box box = box_of(m, sites.at[0]->var, sites);
  if (!box.low[dim].exists || !box.high[dim].exists)
    return expr_bool(a, box.nonempty->kind == FORMULA_FALSE);
  Formula *inside =
      formula_and(m->arena, formula_le(m->arena, affine_constant(0), box.low[dim].value),
                  formula_le(m->arena, box.high[dim].value, last));
  return formula_expr(m, formula_or(m->arena, formula_not(m->arena, box.nonempty), inside));
}

static bool has_inner_extents(const Buffer *buffer) {
  for (int d = 1; d < buffer->var->rank; d++)
    if (buffer_promised_extent(buffer, d))
      return !buffer->data;
  return false;
}

EntryTest subscripts_within_extents(Tags *tags, Func *f, const Buffer *buffer) {
  Arena *a = tags->arena;
  if (!buffer->recovered && !has_inner_extents(buffer))
    return (EntryTest){.holds = expr_bool(a, true)};
  SCRATCH(scratch, arena_context(a));
  Model *m = box_model(scratch, a, f, STMTS(f->root));
  SiteList sites = sites_of(m, buffer->var, ACCESS_ALL);
  EACH (site, sites)
    side_instance(m->side, site);
  EntryTest test = {.holds = expr_bool(a, hoist_terms(m))};
  Formula *all = formula_bool(true);
  for (int d = 1; d < buffer->var->rank && sites.count; d++) {
    Bound last = declared_bound(m, buffer->var, d);
    if (!last.exists && buffer->recovered)
      return (EntryTest){.holds = expr_bool(a, false)};
    if (!last.exists)
      continue;
    SiteList left = {0};
    EACH (site, sites) {
      Formula *inside = site->any_cell ? formula_bool(true) : stays_inside(m, site, d, last.value);
      if (inside)
        all = formula_and(scratch, all, inside);
      else
        PUSH(scratch, left, site);
    }
    if (left.count)
      test.holds = expr_and(a, test.holds,
                            (buffer->recovered ? stay_in_recovered_rows : stay_in_declared_rows)(
                                tags, m, left, d, last.value, &test.scan));
  }
  all = formula_simplify(m, model_region(m)->known, all);
  test.holds = expr_and(a, formula_expr(m, all), test.holds);
  return test;
}

bool buffers_may_overlap(const Buffer *x, const Buffer *y) {
  bool are_fields =
      x->is_field && y->is_field && x->base && y->base && expr_equal(x->base, y->base);
  return x != y && !x->is_restrict && !y->is_restrict && !x->data && !y->data && !are_fields;
}

bool types_keep_apart(const Buffer *x, const Buffer *y) {
  Type first = x->var->type, second = y->var->type;
  size_t size = ft_type_size(first), other_size = ft_type_size(second);
  return size > 1 && other_size > 1 &&
         (size != other_size || type_is_float(first) != type_is_float(second));
}

typedef struct {
  bool is_used, is_written, was_examined, has_range;
} InRegion;

static bool has_range(Tags *tags, Func *f, InRegion *notes, int i) {
  if (!notes[i].was_examined)
    notes[i].has_range = buffer_range(tags, f, &f->buffers.at[i], ACCESS_ALL, true).is_known;
  notes[i].was_examined = true;
  return notes[i].has_range;
}

Untestable find_untestable(Arena *a, Func *f, StmtList region) {
  SCRATCH(scratch, arena_context(a));
  Tags tags = {scratch, f->next_id};
  VarList read = vars_read(scratch, region), written = vars_written(scratch, region);
  InRegion *notes = NEW_ARRAY(scratch, InRegion, f->buffers.count);
  for (int i = 0; i < f->buffers.count; i++) {
    const Buffer *x = &f->buffers.at[i];
    notes[i].is_written = CONTAINS(written, x->var);
    notes[i].is_used = notes[i].is_written || CONTAINS(read, x->var);
    if (notes[i].is_used && expr_is(subscripts_within_extents(&tags, f, x).holds, 0))
      return (Untestable){x->var};
    for (int k = 0; k < i && notes[i].is_used; k++) {
      const Buffer *y = &f->buffers.at[k];
      if (!notes[k].is_used || !(notes[i].is_written || notes[k].is_written) ||
          !buffers_may_overlap(x, y) || types_keep_apart(x, y))
        continue;
      if (!has_range(&tags, f, notes, i))
        return (Untestable){x->var, y->var};
      if (!has_range(&tags, f, notes, k))
        return (Untestable){y->var, x->var};
    }
  }
  return (Untestable){0};
}
